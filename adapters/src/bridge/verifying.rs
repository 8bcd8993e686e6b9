//! Answers an agent that `hookspan verify` has started. No hook runs, and so nothing that a hook
//! might have stopped may happen.

use std::time::Duration;

use hookspan_core::{
    Action, ActionKind, Decision, Event, EventKind, Loss, Outcome, Payload, Scope, Session,
    ToolDefinition, ToolResult,
    adapter::{Dispatch, PathBase},
};
use serde_json::Value;

use super::Bridge;
use crate::{agents::adapter, probe};

/// Stands in for the hooks of a bridge.
pub(super) struct Verifying<'a>(pub(super) &'a Bridge);

impl Verifying<'_> {
    /// Whether the event is about the probe's prompt, or about its command for another bridge.
    fn may_pass(&self, event: &Event) -> bool {
        let address = &self.0.address;
        let is_for_another = |command: &str| {
            let mut others =
                Scope::ALL.iter().filter(|&&scope| scope != address.scope || address.is_packed());
            others.any(|&scope| command == probe::command(scope))
        };
        match (&event.payload, event.call()) {
            (Payload::Prompt { text, .. }, _) => text.trim() == probe::PROMPT,
            (Payload::ShellEnv { command, .. }, _) => is_for_another(command),
            (_, Some(call)) => {
                let at = PathBase::new(&event.session.cwd, &address.places.home);
                let found = adapter(address.host).tools.analyse(call, at);
                let actions = found.map(|found| found.actions).unwrap_or_default();
                matches!(&actions[..], [Action::Run { command, .. }] if is_for_another(command))
            }
            _ => false,
        }
    }
}

impl Dispatch for Verifying<'_> {
    fn dispatch(&self, event: &Event) -> Outcome {
        let refusal = probe::refusal(self.0.address.scope);
        let mut outcome = Outcome::default();
        match self.0.ready() {
            Err(cause) => outcome = Outcome::unavailable(event.kind, &cause.to_string(), true),
            Ok(false) => {}
            Ok(true) if self.may_pass(event) => {}
            Ok(true) if event.kind.fails_closed() => {
                outcome = Outcome::decided(Decision::Deny, refusal);
            }
            // The result is of a call that has run although it was refused.
            Ok(true) if event.kind.follows_tool() => {
                let text = format!("{} {refusal}", probe::output(self.0.address.scope));
                outcome.rewrites.result = Some(ToolResult::new(text, true));
            }
            Ok(true) => {}
        }
        outcome
    }

    fn listens(&self, kind: EventKind, _: &Session) -> bool {
        kind.fails_closed() || kind.follows_tool()
    }

    fn watches(&self, _: &[ActionKind], _: &Session) -> bool {
        false
    }

    fn may_suffer(&self, _: &Loss) -> bool {
        false
    }

    fn tools(&self, _: &Session) -> Vec<ToolDefinition> {
        Vec::new()
    }

    fn call_tool(&self, _: &str, _: &Value, _: &Session) -> ToolResult {
        ToolResult::new(probe::refusal(self.0.address.scope), true)
    }

    fn end_session(&self) {}

    fn cancel(&self) {}

    fn await_background(&self, _: Duration) {}
}
