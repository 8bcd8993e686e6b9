//! The events that a bridge's hooks need, and those of them that its registration lacks.

use hookspan_core::{EventKind, Places, System};

use super::{grade::Row, manifest::Manifest};
use crate::{
    agents::{adapter, table},
    loss::{NOT_READABLE, WEB_SEARCH_OFF},
};

/// If `host` cannot change the history: the events whose new message is shown to hooks on the history instead.
pub(crate) fn in_place_of_history(host: System) -> &'static [EventKind] {
    match table(host) {
        Some(_) => &[EventKind::PromptSubmit, EventKind::AfterTool, EventKind::ToolFailed],
        None => &[],
    }
}

/// The kinds of event that one handler needs and its host has.
pub(crate) fn needed(row: &Row) -> Vec<EventKind> {
    if row.hook.system == row.target {
        return Vec::new();
    }
    let module = row.hook.module();
    let may_be_any = row.losses.iter().any(|(loss, _)| **loss == NOT_READABLE);
    let is_live = |is_dead: bool| !is_dead || module.is_some_and(|module| module.as_documented);
    let specs = adapter(row.hook.system).events().iter();
    let specs = specs.filter(|spec| (may_be_any || spec.name == row.event) && is_live(spec.dead));
    let host = adapter(row.target).host.info().capabilities;
    let mut kinds: Vec<_> =
        specs.map(|spec| spec.kind).filter(|&kind| host.event(kind).is_some()).collect();
    let stand_ins = in_place_of_history(row.target);
    if !stand_ins.is_empty() && kinds.contains(&EventKind::History) {
        kinds.retain(|&kind| kind != EventKind::History);
        kinds.extend(stand_ins);
    }
    if adapter(row.hook.system).hides_files(&row.hook) {
        let results = [EventKind::AfterTool, EventKind::ToolFailed];
        kinds.extend(results.into_iter().filter(|&kind| host.event(kind).is_some()));
    }
    // A module's worker ends with the session.
    kinds.extend(module.map(|_| EventKind::SessionEnd));
    kinds
}

/// Those of the [`needed`] events that the registration does not raise.
pub(crate) fn missing(manifest: &Manifest, row: &Row) -> Vec<EventKind> {
    let mut missing = needed(row);
    missing.retain(|kind| {
        manifest.events.as_ref().is_some_and(|registered| !registered.contains(kind))
    });
    missing
}

/// Whether the handler needs its host's web search switched off.
pub(crate) fn guards_web(row: &Row) -> bool {
    row.losses.iter().any(|(loss, _)| **loss == WEB_SEARCH_OFF)
}

/// A message for each handler that needs something that the registration lacks, and whether a call
/// could get past that handler.
pub(crate) fn unregistered(
    manifest: &Manifest,
    rows: &[Row],
    places: &Places,
) -> Vec<(bool, String)> {
    let host = manifest.host;
    let scope = manifest.scope;
    let is_open = !manifest.guards_web && !manifest.is_packed;
    let past_search = rows.iter().filter(|row| guards_web(row) && is_open).map(|row| {
        let message = format!(
            "{}: {}'s web search gets past this guard. Run `hookspan migrate` to switch that search off.",
            row.place(),
            host.title()
        );
        (true, message)
    });
    let lacking = |row: &Row| {
        let missing = missing(manifest, row);
        let way_out = match manifest.is_packed {
            true => "The plugin's author must run `hookspan pack` again".into(),
            false => format!(
                "Run `hookspan migrate --from {} --to {host} --scope {scope}`",
                row.hook.system
            ),
        };
        let message = format!(
            "{}: this hook needs the event {}, for which {} does not call hookspan yet. {way_out}.",
            row.place(),
            missing.first()?.name(),
            host.title(),
        );
        let guards = |kind: &EventKind| {
            kind.fails_closed() || kind.follows_tool() && may_redact(row, places)
        };
        Some((row.may_gate && missing.iter().any(guards), message))
    };
    rows.iter().filter_map(lacking).chain(past_search).collect()
}

/// Whether a hook that runs after a call may keep the result from the model.
fn may_redact(row: &Row, places: &Places) -> bool {
    let home = adapter(row.hook.system);
    let Some(settings) = home.settings().filter(|_| !home.hides_files(&row.hook)) else {
        return true;
    };
    let hiding = settings.answer_words().hide_result;
    settings
        .words(&row.hook, places)
        .is_none_or(|all| hiding.iter().any(|word| all.contains(*word)))
}
