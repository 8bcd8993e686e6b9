//! The packages that `omp plugin install` and `omp plugin link` have put in place.

use std::path::{Path, PathBuf};

use hookspan_core::{
    Places, Scope, absolute,
    adapter::{Reading, SearchedPath},
};
use serde_json::Value;

use super::{
    entries,
    folders::Folders,
    settings::{load_or_report, texts},
};
use crate::{agents::omp::messages::list, disk};

/// The project's folders in which `plugin-overrides.json` may be. The first one counts.
const OVERRIDES: [&str; 4] = [".omp", ".claude", ".codex", ".gemini"];

/// A package that omp loads.
pub(super) struct Plugin {
    pub(super) scope: Scope,
    pub(super) folder: PathBuf,
    name: String,
    /// The `omp` or `pi` object of its `package.json`.
    manifest: Value,
    /// The list of features that are on, or null for its default ones.
    features: Value,
}

impl Plugin {
    /// The files that it and its enabled features declare under `key`.
    pub(super) fn modules(&self, key: &str) -> Vec<PathBuf> {
        let features = self.manifest["features"].as_object().into_iter().flatten();
        let enabled = features.filter(|(name, feature)| match self.features.as_array() {
            Some(names) => names.iter().any(|one| one == *name),
            None => feature["default"] == true,
        });
        let parts = [&self.manifest].into_iter().chain(enabled.map(|(_, feature)| feature));
        let files =
            |entry: String| match absolute(&format!("./{entry}"), &self.folder, &self.folder) {
                path if path.is_file() => vec![path],
                path => entries::below(&path, entries::PLUGIN_ENDINGS),
            };
        parts.flat_map(|part| texts(&part[key])).flat_map(files).collect()
    }
}

/// The user's plugins and then the project's. A project plugin replaces a user plugin of the same name.
pub(super) fn enabled(places: &Places, folders: &Folders, reading: &mut Reading) -> Vec<Plugin> {
    let overrides = |folder| disk::json(&places.project.join(folder).join("plugin-overrides.json"));
    let overrides = OVERRIDES.into_iter().find_map(overrides).unwrap_or_default();
    let mut plugins = in_folder(Scope::User, &folders.plugins, &overrides, places, reading);
    let own = project_root(places, folders).map(|root| root.join(&folders.name).join("plugins"));
    for folder in own.iter().filter(|folder| **folder != folders.plugins) {
        for plugin in in_folder(Scope::Project, folder, &overrides, places, reading) {
            match plugins.iter_mut().find(|other| other.name == plugin.name) {
                Some(same_name) => *same_name = plugin,
                None => plugins.push(plugin),
            }
        }
    }
    plugins
}

/// The folder whose plugins count as the project's. omp searches upwards for it, which it does not do
/// for hooks.
pub(super) fn project_root<'a>(places: &'a Places, folders: &Folders) -> Option<&'a Path> {
    let mut upwards = places.project.ancestors().take_while(|folder| *folder != places.home);
    let marked = upwards.clone().find(|folder| folder.join(&folders.name).is_dir());
    marked.or_else(|| upwards.find(|folder| folder.join(".git").exists()))
}

fn in_folder(
    scope: Scope,
    root: &Path,
    overrides: &Value,
    places: &Places,
    reading: &mut Reading,
) -> Vec<Plugin> {
    if !root.join("node_modules").exists() {
        return Vec::new();
    }
    reading.searched.push(SearchedPath { scope, path: places.portable(root), exists: true });
    let mut load = |path: PathBuf| load_or_report(&path, scope, places, reading);
    let package = load(root.join("package.json"));
    let lock = load(root.join("omp-plugins.lock.json"));
    let names = |of: &Value| -> Vec<String> {
        of.as_object().into_iter().flatten().map(|(name, _)| name.clone()).collect()
    };
    let declared = names(&package["dependencies"]);
    let mut locked = names(&lock["plugins"]);
    let folder = |name: &str| root.join("node_modules").join(name);
    // A locked plugin that `package.json` does not declare is left over from an uninstall, unless it is a link.
    locked.retain(|name| {
        !declared.contains(name) && (package.is_null() || folder(name).is_symlink())
    });
    let plugin = |name: String| {
        let state = &lock["plugins"][&name];
        let is_off = !state.is_null() && state["enabled"] != true;
        if is_off || list(&overrides["disabled"]).iter().any(|one| *one == name) {
            return None;
        }
        let package = load(folder(&name).join("package.json"));
        let manifest = package.get("omp").or(package.get("pi"))?.clone();
        let features =
            overrides["features"].get(&name).unwrap_or(&state["enabledFeatures"]).clone();
        Some(Plugin { scope, folder: folder(&name), name, manifest, features })
    };
    declared.iter().cloned().chain(locked).filter_map(plugin).collect()
}
