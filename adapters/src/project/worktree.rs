//! Handles a linked git worktree whose branch lacks a bridge that the first checkout has.

use hookspan_core::{Places, Scope, System, adapter::Selection};

use super::manifest::{self, Manifest};
use crate::{
    agents::{adapter, table},
    git,
};

/// The same project in the first checkout, if this one is in a linked worktree.
pub(crate) fn first_checkout(scope: Scope, places: &Places) -> Option<Places> {
    let mut first = places.clone();
    first.project = git::in_first_checkout(&places.project).filter(|_| scope == Scope::Project)?;
    Some(first)
}

/// Makes the first checkout's manifest carry the hooks that this worktree's own branch has, as
/// their home agents would load them here.
pub(crate) fn adapt(mut manifest: Manifest, places: &Places) -> Manifest {
    for system in std::mem::take(&mut manifest.follows) {
        manifest.links.entry(system).or_default();
    }
    manifest.links.retain(|&system, selection| {
        selection.plugin_dirs.retain(|folder| places.resolve(folder).exists());
        selection.modules.retain(|module| places.resolve(module).exists());
        has_hooks(system, selection, places)
    });
    manifest
}

fn has_hooks(system: System, selection: &Selection, places: &Places) -> bool {
    let reading = adapter(system).read(places, selection);
    reading.hooks.iter().any(|hook| hook.origin.scope == Scope::Project)
        || reading.problems.iter().any(|problem| problem.scope == Scope::Project)
}

/// The first checkout, if it bridges hooks that this worktree has too.
pub(crate) fn first_bridge(host: System, scope: Scope, places: &Places) -> Option<Places> {
    let first = first_checkout(scope, places)?;
    let manifest = adapt(Manifest::load(&first, host, scope).ok()??, places);
    manifest.carries_hooks().then_some(first)
}

/// A message if the first checkout bridges hooks that this worktree has too, but `host` does not call
/// the bridge here.
pub(crate) fn missing_bridge(host: System, scope: Scope, places: &Places) -> Option<String> {
    let first = first_bridge(host, scope, places)?;
    let is_called = table(host).is_some_and(|table| (table.quirks.calls_first_checkout)(places));
    (!is_called).then(|| {
        format!(
            "{} is in the first checkout, {}, and not in this worktree, so {} does not call hookspan here. Commit the bridge there and merge it into this branch, or run `hookspan migrate --to {host}` here.",
            manifest::path(host, scope),
            first.project.display(),
            host.title()
        )
    })
}
