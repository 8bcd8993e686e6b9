//! Finds what makes a project's bridge work on this machine alone, and not for teammates.

use hookspan_core::{Hook, Places, Scope, System};

use super::manifest;
use crate::{agents::adapter, git, git::tracking::Tracking};

/// The files of `host`'s project bridge that git ignores, among those for which `exists` holds.
pub(crate) fn ignored_files(
    places: &Places,
    host: System,
    exists: impl Fn(&str) -> bool,
) -> Vec<String> {
    if git::root(&places.project).is_none() {
        return Vec::new();
    }
    let tracking = Tracking::new(places, &places.project);
    let mut files = adapter(host).host.files(Scope::Project, places);
    files.push(manifest::path(host, Scope::Project));
    files.retain(|file| exists(file) && tracking.is_private(&places.resolve(file)));
    files
}

/// Says what `files` of [`ignored_files`] mean for a team.
pub(crate) fn no_guard_for_teammates(host: System, files: &[String]) -> String {
    format!(
        "git ignores {}, so teammates will get no guard in {}",
        files.join(" and "),
        host.title()
    )
}

/// The name of the hook's plugin, if that is installed outside the project.
pub(crate) fn plugin_elsewhere<'a>(hook: &'a Hook, places: &Places) -> Option<&'a str> {
    let plugin = hook.origin.plugin.as_ref()?;
    (!places.resolve(&plugin.root).starts_with(&places.project)).then_some(&plugin.name)
}
