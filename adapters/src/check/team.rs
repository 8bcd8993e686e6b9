//! Checks whether a project's hooks will work for the whole team, and names the hooks that no bridge carries.

use std::collections::BTreeSet;

use hookspan_core::{
    Diagnostic, Origin, Places, Position, Scope, System,
    adapter::{Selection, UnbridgedGuard},
};

use super::linter::Checked;
use crate::{
    agents::{self, adapter},
    project::{
        events, health,
        inventory::Inventory,
        manifest::{self, Manifest},
        other_agents, team,
    },
    rule::rules,
};

rules! {
    IGNORED: "bridge-ignored-by-git", Warning,
        "The bridge works on this machine, and whoever clones the project gets no guard in that agent.",
        "Take the file out of git's ignore rules, or add it with `git add --force`.";
    PLUGIN_ELSEWHERE: "bridge-plugin-not-shared", Warning,
        "The plugin is installed on this machine alone. A teammate who lacks it does not get its hooks.",
        "Have everybody install it, or copy it into the project with `hookspan migrate --detach`.";
    UNREGISTERED: "bridge-event-not-registered", Error,
        "The agent does not call the bridge for this event, so the hook does not run there.",
        "Run `hookspan migrate`, and commit what it changes.";
    NOT_CARRIED: "hook-not-carried", Note,
        "hookspan neither checks this hook nor runs it under another agent.",
        "To guard other agents too, write it as a command hook in Claude Code's settings.";
    NOT_LOADED_HERE: "not-loaded-here", Warning,
        "The agent loads a project's hooks only when it starts in the project's own folder.",
        "Start the agent in the folder that holds the hooks.";
}

fn at(rule: &'static hookspan_core::Rule, origin: &Origin, message: String) -> Diagnostic {
    Diagnostic::new(rule, &origin.file, Position::of_line(origin.line), message)
}

pub(super) fn check_bridges(places: &Places, hosts: &[System]) -> Checked {
    let mut checked = Checked::default();
    for &host in hosts {
        let Ok(Some(manifest)) = Manifest::load(places, host, Scope::Project) else { continue };
        let file = manifest::path(host, Scope::Project);
        let ignored = team::ignored_files(places, host, |file| places.resolve(file).exists());
        if let Some(first) = ignored.first().filter(|_| manifest.carries_hooks()) {
            checked.report(&IGNORED, first, &team::no_guard_for_teammates(host, &ignored));
        }
        let inventory = Inventory::of_bridge(places, &manifest);
        let plugins =
            inventory.hooks.iter().filter_map(|found| team::plugin_elsewhere(&found.hook, places));
        for name in BTreeSet::from_iter(plugins) {
            checked.report(
                &PLUGIN_ELSEWHERE,
                &file,
                &format!("the plugin `{name}` is outside the project"),
            );
        }
        for row in health::graded(places, &manifest, &inventory) {
            let Some(kind) = events::missing(&manifest, &row).first().map(|kind| kind.name())
            else {
                continue;
            };
            let message = format!("{} does not call the bridge for the event {kind}", host.title());
            checked.diagnostics.push(at(
                &UNREGISTERED,
                &Origin { line: row.line, ..row.hook.origin },
                message,
            ));
        }
    }
    checked
}

/// Names the project's hooks that hookspan cannot carry.
pub(super) fn name_other_hooks(
    places: &Places,
    systems: &[System],
    selection: &Selection,
) -> Checked {
    let mut selection = selection.clone();
    selection.plugin_dirs.extend(agents::is_plugin(places).then(|| ".".into()));
    let own = systems.iter().flat_map(|&system| adapter(system).read(places, &selection).unbridged);
    let mut checked = Checked::default();
    for hook in own.chain(other_agents::hooks(places)).filter(|one| one.origin.scope != Scope::User)
    {
        let UnbridgedGuard { origin, what, .. } = &hook;
        if let Some(agent) = hook.agent_title() {
            let what = crate::syntax::secrets::hide(what);
            checked.diagnostics.push(at(
                &NOT_CARRIED,
                origin,
                format!("{what}: a hook of {agent}"),
            ));
            checked.files.push(origin.file.clone());
        }
    }
    checked
}

/// The note for a named file that is a plugin of an agent whose hooks hookspan cannot carry.
pub(super) fn name_plugin(file: &str, text: &str) -> Option<Diagnostic> {
    let agent = agents::host_of_plugin(file, text)?;
    Some(Diagnostic::of_file(&NOT_CARRIED, file, format!("this is a plugin of {}", agent.title())))
}

/// The warning for an agent that would load none of the project's hooks if it were started in `start`.
pub(super) fn check_start(
    places: &Places,
    systems: &[System],
    start: &std::path::Path,
) -> Vec<Diagnostic> {
    let inventory = Inventory::read(places, systems, &Selection::default()).unwrap_or_default();
    let found = inventory.not_loaded_in(start, places).into_iter();
    found.map(|(origin, why)| at(&NOT_LOADED_HERE, &origin, why)).collect()
}
