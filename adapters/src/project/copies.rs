//! Finds hooks that an agent's importer has copied, so that a copy does not run beside its original.

use hookspan_core::{
    Handler, Hook, Origin, Places, Scope, System,
    adapter::{Selection, UnbridgedGuard},
};

use crate::{
    agents::{adapter, table},
    command::source::copies::is_copy,
};

/// Whether `hook` is a copy of one of `others`.
pub(crate) fn is_among<'a>(
    hook: &Hook,
    others: impl IntoIterator<Item = &'a Hook>,
    places: &Places,
) -> bool {
    adapter(hook.system).imports().is_some_and(|from| {
        others.into_iter().any(|other| other.system == from && is_copy(hook, other, places))
    })
}

/// The hooks that `system` loads by itself.
pub(crate) fn own_hooks(system: System, places: &Places) -> Vec<Hook> {
    let mut selection = Selection::default();
    selection.at_hook_time = true;
    adapter(system).read(places, &selection).hooks
}

/// The copies of `bridged` hooks in the host's own files.
pub(crate) fn at_host<'a>(
    host: System,
    bridged: impl Iterator<Item = &'a Hook> + Clone,
    places: &Places,
) -> Vec<Hook> {
    let own = adapter(host).imports().map(|_| own_hooks(host, places));
    own.into_iter().flatten().filter(|hook| is_among(hook, bridged.clone(), places)).collect()
}

/// A warning for each of the host's own hooks that has the same command as a `bridged` one, as after
/// the host's importer has run. This is for the hosts whose hooks hookspan can list but not migrate.
pub(crate) fn repeated<'a>(
    host: System,
    bridged: impl Iterator<Item = &'a Hook> + Clone,
    places: &Places,
) -> Vec<String> {
    // The importer renames the variable that holds the project's folder.
    let variable = |system: System| format!("{}_PROJECT_DIR", system.name().to_uppercase());
    let is_repeat = |own: &UnbridgedGuard| {
        bridged.clone().any(|hook| {
            let Handler::Command { command, .. } = &hook.handler else { return false };
            *command == own.what.replace(&variable(host), &variable(hook.system))
        })
    };
    let mut own = Vec::new();
    if !System::SOURCES.contains(&host) {
        own = adapter(host).read(places, &Selection::default()).unbridged;
    }
    let said = |own: UnbridgedGuard| {
        format!(
            "{}: this is a copy of a bridged hook, so that runs twice. Remove the copy.",
            own.origin
        )
    };
    own.into_iter().filter(is_repeat).map(said).collect()
}

/// The hooks that `host` runs by itself from another agent's settings, with payloads of its own.
pub(crate) fn loaded(host: System, scope: Scope, places: &Places) -> Option<(Origin, String)> {
    let loaded = table(host)?.settings.also_loads?;
    let title = host.title();
    let home = loaded.system;
    let hooks = (loaded.hooks)(scope, places);
    let what = match hooks.len() {
        1 => "this hook".into(),
        count => format!("this hook and {} more", count.checked_sub(1)?),
    };
    let why = format!(
        "{title} runs {what} by itself, with payloads that are not {}'s. Run `hookspan migrate --from {home} --to {host} --scope {scope}`.",
        home.title()
    );
    Some((hooks.into_iter().next()?, why))
}
