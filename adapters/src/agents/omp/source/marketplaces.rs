//! The plugins that omp or Claude Code has installed from a marketplace.

use std::path::{Path, PathBuf};

use hookspan_core::{Places, Scope, adapter::Reading};
use serde_json::Value;

use super::{
    folders::{self, Folders},
    plugins::project_root,
    settings::{Settings, load_or_report},
};
use crate::{
    agents::omp::messages::{list, text},
    disk,
};

const REGISTRY: &str = "installed_plugins.json";

/// One installed and enabled plugin.
pub(super) struct Installed {
    pub(super) scope: Scope,
    pub(super) folder: PathBuf,
    /// Whether its hooks load. A Claude Code plugin at user scope loads only if the user opts in.
    pub(super) loads: bool,
    id: String,
}

/// Lists omp's project plugins, then Claude Code's plugins, then omp's user plugins. An omp plugin
/// hides a Claude Code plugin with the same id.
pub(super) fn installed(
    places: &Places,
    folders: &Folders,
    settings: &Settings,
    reading: &mut Reading,
) -> Vec<Installed> {
    let root = project_root(places, folders);
    let mut omps = |scope, folder: &Path| {
        let registry = load_or_report(&folder.join(REGISTRY), scope, places, reading);
        let plugin = |(id, entry): (&str, &Value)| Installed {
            scope,
            folder: places.resolve(text(&entry["installPath"])),
            loads: true,
            id: id.into(),
        };
        entries(&registry).map(plugin).collect::<Vec<_>>()
    };
    let users = omps(Scope::User, &folders.plugins);
    let own = root.map(|root| omps(Scope::Project, &root.join(&folders.name).join("plugins")));
    let mut plugins = own.unwrap_or_default();
    let mut others = of_claude(places, root.unwrap_or(&places.project), settings);
    others.retain(|other| !users.iter().any(|plugin| plugin.id == other.id));
    others.extend(users);
    others.retain(|other| !plugins.iter().any(|plugin| plugin.id == other.id));
    plugins.extend(others);
    plugins
}

fn of_claude(places: &Places, root: &Path, settings: &Settings) -> Vec<Installed> {
    let folder = folders::of_claude(places);
    let Some(registry) = disk::json(&folder.join("plugins").join(REGISTRY)) else {
        return Vec::new();
    };
    let in_project = [root, &places.project].into_iter().flat_map(|folder| {
        ["settings.json", "settings.local.json"].map(|file| folder.join(".claude").join(file))
    });
    let files = [folder.join("settings.json")].into_iter().chain(in_project);
    let switches: Vec<_> = files.filter_map(|file| disk::json(&file)).collect();
    let opted_in = ["claude", "claude-plugins"].iter().any(|name| settings.opts_in(name, places));
    let plugin = |(id, entry): (&str, &Value)| {
        let switch = switches.iter().rev().find_map(|file| file["enabledPlugins"][id].as_bool());
        let of_a_project = matches!(text(&entry["scope"]), "local" | "project");
        let real = |path: &Path| path.canonicalize().ok();
        let is_here = || real(Path::new(text(&entry["projectPath"]))) == real(root);
        switch.unwrap_or_else(|| !of_a_project || is_here()).then(|| Installed {
            scope: if of_a_project { Scope::Project } else { Scope::User },
            folder: places.resolve(text(&entry["installPath"])),
            loads: of_a_project || opted_in,
            id: id.into(),
        })
    };
    entries(&registry).filter_map(plugin).collect()
}

/// A registry's installations that are not turned off, each with its plugin's id.
fn entries(registry: &Value) -> impl Iterator<Item = (&str, &Value)> {
    let plugins = registry["plugins"].as_object().filter(|_| registry["version"].is_number());
    let plugins = plugins.into_iter().flatten().filter(|(id, _)| id.contains('@'));
    plugins
        .flat_map(|(id, entries)| list(entries).iter().map(move |entry| (&**id, entry)))
        .filter(|(_, entry)| entry["enabled"] != false && !text(&entry["installPath"]).is_empty())
}
