//! Outcomes as the JSON that Claude Code reads from a hook.

use hookspan_core::{Decision, Fields, Outcome};
use serde_json::{Value, json};

use crate::agents::claude::home::payload::present_fields;

/// The answer to one of Claude Code's events, under construction.
pub(super) struct Answer<'a> {
    event: &'a str,
    top: Fields,
    specific: Fields,
    context: Vec<String>,
    notices: Vec<String>,
}

impl<'a> Answer<'a> {
    pub(super) fn new(event: &'a str) -> Self {
        let (top, specific) = (Fields::new(), Fields::new());
        Self { event, top, specific, context: Vec::new(), notices: Vec::new() }
    }

    /// Takes what every outcome may hold: context, notices and a halt.
    pub(super) fn take(&mut self, outcome: &mut Outcome) {
        self.context.append(&mut outcome.context);
        outcome.notices.drain(..).for_each(|notice| self.notify(notice));
        if let Some(why) = outcome.halt.take() {
            self.top.extend(present_fields(json!({"continue": false, "stopReason": why})));
        }
    }

    /// Shows text to the model.
    pub(super) fn show(&mut self, text: String) {
        self.context.push(text);
    }

    /// Tells the user, once: one of Claude Code's events is several of the core's.
    pub(super) fn notify(&mut self, notice: String) {
        if !self.notices.contains(&notice) {
            self.notices.push(notice);
        }
    }

    /// Sets a field of the event's own.
    pub(super) fn set(&mut self, key: &str, value: impl Into<Value>) {
        self.specific.insert(key.into(), value.into());
    }

    /// Blocks a prompt or a compaction, or objects to stopping.
    pub(super) fn block(&mut self, reason: String) {
        self.top.extend(present_fields(json!({"decision": "block", "reason": reason})));
    }

    /// Blocks unless `outcome` lets things go ahead, on an event where nobody can be asked.
    pub(super) fn block_if_refused(&mut self, outcome: &mut Outcome) -> bool {
        let refused = outcome.decision > Decision::Allow;
        if refused {
            self.block(reason(outcome));
        }
        refused
    }

    /// Hands over the context so far, for an event that takes it in another field.
    pub(super) fn take_context(&mut self) -> Vec<String> {
        std::mem::take(&mut self.context)
    }

    /// The JSON to print, or null if there is nothing to say.
    pub(super) fn finish(mut self) -> Value {
        self.context.retain(|text| !text.trim().is_empty());
        // On other events the field would void the whole answer, or force another round.
        let takes_context = matches!(
            self.event,
            "SessionStart"
                | "UserPromptSubmit"
                | "UserPromptExpansion"
                | "PreToolUse"
                | "PostToolUse"
                | "PostToolUseFailure"
                | "PostToolBatch"
                | "SubagentStart"
        );
        if self.event == "PreCompact" && !self.context.is_empty() {
            // All that a hook prints there, JSON or not, is added to the summary's instructions.
            self.top.insert("instructions".into(), self.context.join("\n\n").into());
        } else if !takes_context {
            self.notices.append(&mut self.context);
        } else if !self.context.is_empty() {
            self.set("additionalContext", self.context.join("\n\n"));
        }
        if !self.notices.is_empty() {
            self.top.insert("systemMessage".into(), self.notices.join("\n").into());
        }
        if !self.specific.is_empty() {
            self.specific.shift_insert(0, "hookEventName".into(), self.event.into());
            self.top.insert("hookSpecificOutput".into(), self.specific.into());
        }
        if self.top.is_empty() { Value::Null } else { self.top.into() }
    }
}

/// Why an outcome refuses, with a default: a null would void the whole answer.
pub(super) fn reason(outcome: &mut Outcome) -> String {
    outcome
        .reason
        .take()
        .filter(|why| !why.is_empty())
        .unwrap_or_else(|| "Blocked by a hook".into())
}
