//! Finds hooks in the wrong place in a file, for which Claude Code drops that whole file.

use hookspan_core::adapter::Damage;

use super::rules;
use crate::{
    agents::claude::TABLE,
    command::{
        source::{entries::Entries, handler::Flaw},
        table::Cost,
    },
    syntax::document::{Member, Node},
};

/// How many objects and lists deep Claude Code looks for a gate in the wrong place.
const STRAY_DEPTH: u8 = 4;

/// Settings whose keys are the user's own names, and so are not searched.
const FREE_MAPS: &[&str] = &["env", "mcpServers", "pluginConfigs", "enabledPlugins"];

/// Reads an object of events.
pub(crate) fn read_events(entries: &mut Entries<'_>, hooks: &Node) {
    let listed = hooks.items().is_some_and(|items| items.iter().any(Node::is_object));
    if listed || holds_group_without_event(hooks, STRAY_DEPTH) {
        let why = "`hooks` must be an object of events, and holds hooks that have no event";
        entries.mark_dead(None, hooks, why);
        entries.report(&rules::EVENT_MISSING, Damage::File, &hooks.span, why.into());
    } else {
        entries.read(hooks);
    }
}

/// Reads a member beside `hooks`, which must not hold a gate.
pub(crate) fn read_beside(entries: &mut Entries<'_>, member: &Member) {
    let searched = !FREE_MAPS.contains(&member.key.as_str());
    let Some(gate) = stray_gate(member, STRAY_DEPTH).filter(|_| searched) else { return };
    let why = format!("`{}` is outside `hooks`", gate.key);
    entries.mark_dead(Some(&gate.key), &gate.value, &why);
    entries.report(&rules::STRAY_GATE, Damage::File, &gate.key_span, why);
}

/// Claude Code drops an entry with a flaw, or the whole file if the flaw may hide a guard.
pub(crate) fn cost(event: Option<&str>, node: &Node, flaw: Flaw) -> Cost {
    if event.is_some_and(is_gate) && !flaw.is_well_typed {
        (&rules::INVALID_GATE, Damage::File, flaw.span, flaw.why)
    } else if let Some(gate) = stray_gate_within(node, STRAY_DEPTH) {
        let why = format!("`{}` is not directly under `hooks`", gate.key);
        (&rules::STRAY_GATE, Damage::File, gate.key_span.clone(), why)
    } else {
        (&rules::INVALID_ENTRY, Damage::Entry, flaw.span, flaw.why)
    }
}

fn is_gate(event: &str) -> bool {
    matches!(event, "PreToolUse" | "PermissionRequest")
}

/// Claude Code takes any such key that holds something for a guard that failed to load.
fn stray_gate(member: &Member, depth: u8) -> Option<&Member> {
    let value = &member.value;
    let empty = value.is_null() || value.items().is_some_and(<[_]>::is_empty);
    if is_gate(&member.key) && !empty { Some(member) } else { stray_gate_within(value, depth) }
}

fn stray_gate_within(node: &Node, depth: u8) -> Option<&Member> {
    let depth = depth.checked_sub(1)?;
    let in_items = || node.items()?.iter().find_map(|item| stray_gate_within(item, depth));
    node.members().into_iter().find_map(|member| stray_gate(member, depth)).or_else(in_items)
}

/// Whether an object is a group, or holds one that no event's name leads to. A list of groups
/// directly under an unknown name is an event of a newer version, and does not count.
fn holds_group_without_event(node: &Node, depth: u8) -> bool {
    let is_group =
        |node: &Node| node.get("hooks").and_then(Node::items).is_some_and(|list| !list.is_empty());
    let within = |value: &Node| match value.items() {
        Some(items) => depth < STRAY_DEPTH && items.iter().any(is_group),
        None => depth > 1 && holds_group_without_event(value, depth - 1),
    };
    let mut unnamed = node.members().into_iter().filter(|one| TABLE.row(&one.key).is_none());
    is_group(node) || unnamed.any(|member| within(&member.value))
}
