//! The steps that start, compact and end a session.

use hookspan_core::{EventKind, Payload};

use super::{Blocked, Turn};

/// How a session ends.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum End {
    /// Another session takes its place.
    Replaced,
    /// It is closed, and the agent may still have others.
    Closed,
    /// The agent exits.
    Exit,
}

/// Who has started a compaction.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Trigger {
    User,
    Agent,
}

impl Trigger {
    fn payload(self, text: String) -> Payload {
        let trigger = if self == Self::User { "manual" } else { "auto" };
        Payload::Compaction { trigger: trigger.into(), text }
    }
}

impl Turn<'_> {
    /// The agent has started. Modules load once, so this comes only before its first session.
    pub(crate) fn agent_started(&mut self) {
        self.report(EventKind::ConfigLoaded, Payload::None);
    }

    /// `source` is one of the words that [`Payload::SessionStart`] lists.
    pub(crate) fn session_started(&mut self, source: &str) {
        self.report(EventKind::SessionStart, Payload::SessionStart { source: source.into() });
    }

    pub(crate) fn session_ended(&mut self, end: End) {
        let reason = if end == End::Replaced { "clear" } else { "other" };
        self.report(EventKind::SessionEnd, Payload::SessionEnd { reason: reason.into() });
        // At home a module lives as long as the agent's process, through any number of sessions.
        if end == End::Exit {
            self.hooks.end_session();
        }
    }

    /// The context of this step is for the summary, and not for the conversation.
    pub(crate) fn before_compaction(
        &mut self,
        trigger: Trigger,
        instructions: String,
    ) -> Result<(), Blocked> {
        let outcome = self.dispatch(EventKind::BeforeCompaction, trigger.payload(instructions));
        self.pass_or_block(&outcome)
    }

    /// The main session starts again from its summary, as it does in Claude Code.
    pub(crate) fn after_compaction(&mut self, trigger: Trigger, summary: String) {
        if self.session.subagent.is_none() {
            self.session_started("compact");
        }
        self.report(EventKind::AfterCompaction, trigger.payload(summary));
    }

    /// The agent has been waiting for a prompt for a while.
    pub(crate) fn idle(&mut self) {
        let message = format!("{} is waiting for your input", self.host.title());
        let kind = "idle_prompt".into();
        self.report(EventKind::Notification, Payload::Notification { kind, message });
    }
}
