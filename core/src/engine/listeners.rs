//! Tells whether a group of hooks wants an event or an action, without running any of them.

use super::{Entry, Group};
use crate::{ActionKind, Effect, EventKind, Session, adapter::EventSpec};

pub(super) fn specs(
    group: &Group,
    kind: EventKind,
) -> impl Iterator<Item = &'static EventSpec> + use<> {
    group.adapter.events().iter().filter(move |spec| spec.kind == kind)
}

pub(super) fn configured<'a>(
    group: &'a Group,
    spec: &'a EventSpec,
) -> impl Iterator<Item = &'a Entry> {
    group.entries.iter().filter(|entry| entry.hook.event.as_deref() == Some(spec.name))
}

/// Whether the group could have a hook for this kind of event, without asking its worker.
pub(super) fn may_listen(group: &Group, kind: EventKind) -> bool {
    has_rule(group, kind)
        || specs(group, kind)
            .any(|spec| group.worker.is_some() || configured(group, spec).next().is_some())
}

/// Whether the group has a hook or a permission rule for this kind of event, or may have.
pub(super) fn listens(group: &Group, kind: EventKind, session: &Session) -> bool {
    has_rule(group, kind) || has_hook(group, kind, session)
}

fn has_rule(group: &Group, kind: EventKind) -> bool {
    kind == EventKind::BeforeTool && !group.rules.is_empty()
        || kind.follows_tool() && group.rules.iter().any(|rule| group.adapter.hides_files(rule))
}

/// Whether the group has a permission rule about one of these kinds of action.
fn has_rule_about(group: &Group, kinds: &[ActionKind]) -> bool {
    let mut matchers = group.rules.iter().map(|rule| group.adapter.matcher(rule));
    matchers.any(|matcher| kinds.iter().any(|&kind| matcher.may_see(kind, group.adapter.tools)))
}

/// Whether the group has a hook for this kind of event, or may have.
pub(super) fn has_hook(group: &Group, kind: EventKind, session: &Session) -> bool {
    specs(group, kind).any(|spec| {
        configured(group, spec).next().is_some() || module_listens(group, spec, session)
    })
}

/// Whether the group has a hook or a rule that could block one of these kinds of action.
pub(super) fn guards(group: &Group, kinds: &[ActionKind], session: &Session) -> bool {
    specs(group, EventKind::BeforeTool).filter(|spec| spec.effects.contains(&Effect::Block)).any(
        |spec| {
            let sees = |entry: &Entry| entry.may_see(kinds, &group.adapter);
            configured(group, spec).any(|entry| !entry.hook.options.in_background() && sees(entry))
                || module_listens(group, spec, session)
        },
    ) || has_rule_about(group, kinds)
}

/// Whether the group has a hook or a rule that may be shown one of these kinds of action.
pub(super) fn watches(group: &Group, kinds: &[ActionKind], session: &Session) -> bool {
    let mut specs = group
        .adapter
        .events()
        .iter()
        .filter(|spec| spec.kind.concerns_tool() || spec.kind == EventKind::ToolBatch);
    specs.any(|spec| {
        let sees = |entry: &Entry| !spec.uses_matcher || entry.may_see(kinds, &group.adapter);
        configured(group, spec).any(sees) || module_listens(group, spec, session)
    }) || has_rule_about(group, kinds)
}

fn module_listens(group: &Group, spec: &EventSpec, session: &Session) -> bool {
    let connection = group.worker.as_ref().map(|worker| worker.connect(session));
    connection.is_some_and(|connection| {
        connection.map_or(true, |open| {
            !open.handlers(spec).is_empty()
                || open.broken().is_some() && (spec.kind.fails_closed() || spec.kind.follows_tool())
        })
    })
}
