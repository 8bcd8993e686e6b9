//! The manifest of a packed plugin, from which its bridge starts.

use std::path::Path;

use hookspan_core::{EventKind, Fault, Places, Scope, System, absolute, adapter::Selection};
use serde::{Deserialize, Serialize};

use super::{manifest::Manifest, stored};
use crate::{agents::PLUGIN_HOME, own_files::PLUGIN_STEM};

const FORMAT: u32 = 1;
const REPAIR: &str = "Install the plugin again, or ask its author to run `hookspan pack`.";

/// One agent's package of a plugin.
#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct PackageManifest {
    format: u32,
    host: System,
    /// The plugin's name, by which opencode's shim tells itself from the others.
    name: String,
    /// The plugin's folder, from this file's.
    plugin: String,
    /// The kinds of event that the package raises, unless it raises all.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    events: Option<Vec<EventKind>>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    install_hint: Option<String>,
}

impl PackageManifest {
    pub(crate) fn new(package: &crate::package::Package<'_>, plugin: &str) -> Self {
        Self {
            format: FORMAT,
            host: package.host,
            name: package.about.name.clone(),
            plugin: plugin.into(),
            events: package.events.map(<[_]>::to_vec),
            install_hint: package.install_hint.map(String::from),
        }
    }
}

/// Whether `file` is named as a package's manifest is.
pub(crate) fn is_manifest(file: &Path) -> bool {
    file.ends_with(format!("{PLUGIN_STEM}.json"))
}

/// The hooks of the plugin at the portable path `root`, and no others.
pub(crate) fn selection(root: String) -> Selection {
    let mut selection = Selection::default();
    selection.plugin_dirs.push(root);
    selection.only_named = true;
    selection
}

/// The bridge that the package with the manifest `file` stands for. Like the user's own, it serves
/// whatever project the agent is in.
pub(crate) fn load(file: &Path, places: &Places) -> Result<Manifest, Fault> {
    let name = file.to_string_lossy();
    let missing = || Fault::new(&name, "the plugin's manifest is missing", REPAIR);
    let text = stored::read(places, &name)?.ok_or_else(missing)?;
    let package: PackageManifest = stored::parse(&name, &text, "package", FORMAT, REPAIR)?;
    let root = absolute(&package.plugin, file.parent().unwrap_or(file), &places.home);
    let mut manifest = Manifest::new(package.host, Scope::User);
    manifest.links.insert(PLUGIN_HOME, selection(root.to_string_lossy().into()));
    manifest.events = package.events;
    manifest.is_packed = true;
    Ok(manifest)
}
