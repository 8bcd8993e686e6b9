//! Tracks which skills, commands and agents are active, since the hooks in their frontmatter run only then.
//!
//! As in Claude Code, a skill or command stays active until the session ends, and for the main
//! agent alone, whoever invoked it. An agent's hooks run inside that subagent.

use std::{collections::HashSet, sync::Mutex};

use super::lock;
use crate::{
    Action, Decision, Event, EventKind, Hook, Outcome, Owner, OwnerKind, Payload,
    adapter::{PathBase, Tools},
};

#[derive(Default)]
pub(super) struct ActiveOwners(Mutex<State>);

#[derive(Default)]
struct State {
    invoked: HashSet<String>,
    /// The `once` hooks that have succeeded, each with its owner.
    spent: Vec<(Owner, String)>,
}

/// Whether an event of this kind can change whether `hook` is active.
pub(super) fn is_affected_by(hook: &Hook, kind: EventKind) -> bool {
    hook.origin.owner.as_ref().is_some_and(|owner| owner.kind != OwnerKind::Agent)
        && matches!(kind, EventKind::SessionStart | EventKind::AfterTool | EventKind::SlashCommand)
}

fn key(hook: &Hook) -> String {
    format!("{} {:?} {:?} {:?}", hook.origin, hook.event, hook.matcher, hook.handler)
}

impl ActiveOwners {
    /// Takes in what counts for the event's own hooks: a skill's `PostToolUse` hook sees its own call.
    pub(super) fn before(&self, event: &Event, host: &dyn Tools, at: PathBase<'_>) {
        match (&event.payload, event.kind) {
            (Payload::SessionStart { source }, _)
                if source != "compact" && event.session.subagent.is_none() =>
            {
                *lock(&self.0) = State::default();
            }
            (Payload::ToolResult { call, .. }, EventKind::AfterTool) => {
                for action in host.analyse(call, at).into_iter().flat_map(|found| found.actions) {
                    if let Action::Skill { name, .. } = action {
                        self.invoke(&name);
                    }
                }
            }
            _ => {}
        }
    }

    /// Takes in what counts from the next event on.
    pub(super) fn after(&self, event: &Event, outcome: &Outcome) {
        if let Payload::SlashCommand { name, .. } = &event.payload
            && outcome.decision != Decision::Deny
        {
            self.invoke(name);
        }
    }

    fn invoke(&self, name: &str) {
        let mut state = lock(&self.0);
        state.spent.retain(|(owner, _)| !owner.is_called(name));
        state.invoked.insert(name.into());
    }

    /// Why `hook` does not run on `event`, as a phrase. `None` means that it runs.
    pub(super) fn why_skipped(&self, hook: &Hook, event: &Event) -> Option<String> {
        let owner = hook.origin.owner.as_ref()?;
        let subagent = match &event.payload {
            Payload::Subagent { subagent, .. } => {
                Some(subagent).filter(|_| event.kind == EventKind::SubagentStop)
            }
            _ => event.session.subagent.as_ref(),
        };
        let state = lock(&self.0);
        let active = match (owner.kind, subagent) {
            (OwnerKind::Agent, subagent) => subagent.is_some_and(|one| owner.is_called(&one.name)),
            (_, Some(_)) => false,
            (_, None) => state.invoked.iter().any(|name| owner.is_called(name)),
        };
        if !active {
            Some(format!("it runs only while the {} `{}` is active", owner.kind.name(), owner.name))
        } else if owner.once && state.spent.iter().any(|(_, spent)| *spent == key(hook)) {
            Some("it is marked `once`, and has run".into())
        } else {
            None
        }
    }

    /// Notes that `hook` has succeeded. Claude Code then takes a `once` hook out by looking for the
    /// group whose matcher spells the event's subject, so under any other matcher it stays.
    pub(super) fn succeeded(&self, hook: &Hook, subject: impl FnOnce() -> String) {
        if let Some(owner) = hook.origin.owner.as_ref().filter(|owner| owner.once)
            && hook.matcher.as_deref().unwrap_or_default() == subject()
        {
            lock(&self.0).spent.push((owner.clone(), key(hook)));
        }
    }
}
