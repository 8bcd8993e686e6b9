//! The steps that end a turn, and those that start and end a subagent.

use hookspan_core::{EventKind, Payload};

use super::Turn;

/// The model has given its last reply.
pub(crate) struct Stop {
    pub last_message: String,
    /// Whether a hook has already kept this turn going.
    pub continued: bool,
    /// A subagent's task; empty in the main session.
    pub task: String,
}

impl Turn<'_> {
    pub(crate) fn subagent_started(&mut self, task: String) {
        let subagent = self.session.subagent.clone().unwrap_or_default();
        let last_message = String::new();
        let payload = Payload::Subagent { subagent, task, continued: false, last_message };
        self.report(EventKind::SubagentStart, payload);
    }

    /// Asks whether the session's agent or subagent may stop. If it must go on, returns what to tell
    /// the model, which includes the context so far.
    pub(crate) fn stop(&mut self, Stop { last_message, continued, task }: Stop) -> Option<String> {
        let outcome = match self.session.subagent.clone() {
            Some(subagent) => {
                let payload = Payload::Subagent { subagent, task, continued, last_message };
                self.dispatch(EventKind::SubagentStop, payload)
            }
            None => self.dispatch(EventKind::Stop, Payload::Stop { continued, last_message }),
        };
        let message = outcome.keep_going?.message;
        let is_blank = message.trim().is_empty();
        self.extras.context.extend((!is_blank).then_some(message));
        if self.extras.halt.is_some() {
            return None;
        }
        let texts = self.take_context();
        Some(if texts.is_empty() { "Go on.".into() } else { texts.join("\n\n") })
    }

    /// The turn has ended with an error. Matchers test the word that the HTTP `status` gives.
    pub(crate) fn failed(&mut self, error: &str, status: Option<u64>) {
        let error = match status {
            Some(401 | 403) => format!("authentication_failed: {error}"),
            Some(402) => format!("billing_error: {error}"),
            Some(429) => format!("rate_limit: {error}"),
            Some(400..500) => format!("invalid_request: {error}"),
            Some(500..) => format!("server_error: {error}"),
            _ => error.into(),
        };
        self.report(EventKind::StopFailed, Payload::Failure { error });
    }

    /// The user has interrupted the turn, which also ends the hooks that it was waiting for.
    pub(crate) fn interrupted(&mut self) {
        self.hooks.cancel();
        self.report(EventKind::Interrupt, Payload::None);
    }
}
