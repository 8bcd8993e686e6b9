//! Takes each tool call of a reply through validation, hooks, approval and execution.

use std::fs;
use std::time::Instant;

use hookspan_core::{
    Action, Decision, EventKind, Message, Original, Outcome, Payload, Role, ToolCall, ToolResult,
};

use super::agent::Agent;
use super::conversation::Conversation;
use super::effect::{self, Stopped};
use crate::error::Fault;

/// A call in progress.
pub(super) struct PendingCall {
    pub(super) call: ToolCall,
    /// The decision of its gates, and the reason.
    pub(super) decision: Decision,
    pub(super) reason: Option<String>,
    pub(super) stopped: Option<Stopped>,
    /// Why the turn ends after this call.
    pub(super) halt: Option<String>,
}

impl PendingCall {
    /// Acts on a gate's rewrite, block and halt.
    pub(super) fn obey(&mut self, outcome: Outcome) {
        if let Some(input) = outcome.rewrites.input {
            self.call.input = input;
        }
        self.halt = self.halt.take().or(outcome.halt);
        self.decision = outcome.decision;
        self.reason = outcome.reason;
        self.stopped = match self.decision {
            Decision::Deny => {
                Some(Stopped::Blocked(self.reason.take().unwrap_or_else(|| "Blocked.".into())))
            }
            Decision::Defer => Some(Stopped::Deferred),
            _ => None,
        };
    }
}

impl Agent<'_> {
    /// Runs the calls of one reply and adds their results. Says whether the turn goes on.
    pub(super) fn run_calls(
        &self,
        talk: &mut Conversation,
        calls: &[ToolCall],
    ) -> Result<bool, Fault> {
        let mut done = Vec::new();
        let mut halts = Vec::new();
        let mut deferred = false;
        let together = if self.dialect.calls.gates_first { calls.len().max(1) } else { 1 };
        for group in calls.chunks(together) {
            let gated: Result<Vec<_>, _> = group.iter().map(|call| self.gate(talk, call)).collect();
            for (mut pending, asked) in gated?.into_iter().zip(group) {
                let result = self.finish(talk, &mut pending)?;
                halts.extend(pending.halt);
                let Some(result) = result else {
                    deferred = true;
                    continue;
                };
                let mut message = Message::new(Role::Tool, &result.text);
                // The simulated model is sent text alone, and so gets each picture as a data URL.
                for image in &result.images {
                    message.text += &format!("\ndata:{};base64,{}", image.media_type, image.data);
                }
                message.call_id = Some(asked.id.clone());
                message.is_error = result.is_error;
                self.append(talk, message.clone());
                self.raise(talk, EventKind::MessageEnd, Payload::Message { message })?;
                self.watch_settings(talk)?;
                done.push((asked.clone(), result));
            }
        }
        if !done.is_empty() && halts.is_empty() && !deferred {
            halts.extend(
                self.raise(talk, EventKind::ToolBatch, Payload::ToolBatch { calls: done })?.halt,
            );
        }
        let goes_on = halts.is_empty() && !deferred;
        talk.pending.extend(halts);
        Ok(goes_on)
    }

    fn gate(&self, talk: &mut Conversation, call: &ToolCall) -> Result<PendingCall, Fault> {
        let stopped = self.validate(talk, call).err();
        let mut pending = PendingCall {
            call: call.clone(),
            decision: Decision::None,
            reason: None,
            stopped,
            halt: None,
        };
        if pending.stopped.is_none() {
            let mut call = call.clone();
            (self.dialect.calls.complete)(&mut call);
            pending.obey(self.raise(talk, EventKind::BeforeTool, Payload::Tool { call })?);
        }
        Ok(pending)
    }

    /// The actions of a call, or why the agent would refuse it as invalid.
    pub(super) fn actions(
        &self,
        talk: &Conversation,
        call: &ToolCall,
    ) -> Result<Vec<Action>, Stopped> {
        let analysis = self.tools().analyse(call, self.workplace(talk));
        Ok(analysis
            .map_err(|opaque| {
                Stopped::Blocked(format!("Invalid call of {}: {}", call.name, opaque.why))
            })?
            .actions)
    }

    fn validate(&self, talk: &Conversation, call: &ToolCall) -> Result<(), Stopped> {
        let built_in = self.tools().table().iter().any(|tool| tool.name == call.name);
        for action in self.actions(talk, call)? {
            match action {
                Action::Other { .. } if !built_in && !self.is_modules(talk, &call.name) => {
                    return Err(Stopped::Blocked(format!("There is no tool named {}.", call.name)));
                }
                Action::Edit { path, old, new, all } if self.dialect.calls.rehearses_edits => {
                    effect::edited(&path, &old, &new, all)
                        .map_err(|error| Stopped::Blocked(error.to_string()))?;
                }
                _ => {}
            }
        }
        Ok(())
    }

    pub(super) fn is_modules(&self, talk: &Conversation, name: &str) -> bool {
        self.hooks.tools(&talk.session).iter().any(|tool| tool.name == name)
    }

    /// Completes a call that has passed its gates, and returns what the model is shown. A deferred call
    /// has no result.
    fn finish(
        &self,
        talk: &mut Conversation,
        pending: &mut PendingCall,
    ) -> Result<Option<ToolResult>, Fault> {
        if pending.stopped.is_none() {
            self.approve(talk, pending)?;
        }
        let original = self.original(talk, &pending.call);
        let began = Instant::now();
        let ran = match pending.stopped.take() {
            Some(stopped) => Err(stopped),
            None => self.execute(talk, pending)?,
        };
        let mut result = match ran {
            Ok(result) => result,
            Err(Stopped::Refused(why)) if self.dialect.calls.reports_refusals => {
                ToolResult::new(why, true)
            }
            Err(Stopped::Refused(why) | Stopped::Blocked(why)) => {
                return Ok(Some(ToolResult::new(why, true)));
            }
            Err(Stopped::Deferred) => return Ok(None),
        };
        result.original = original;
        result.duration = Some(began.elapsed());
        let kind = if result.is_error { EventKind::ToolFailed } else { EventKind::AfterTool };
        let mut shown = ToolResult::new(self.dialect.spell(&result), result.is_error);
        shown.images.clone_from(&result.images);
        let payload = Payload::ToolResult { call: pending.call.clone(), result };
        let outcome = self.raise(talk, kind, payload)?;
        pending.halt = pending.halt.take().or(outcome.halt);
        Ok(Some(outcome.rewrites.result.unwrap_or(shown)))
    }

    /// The content of the file that a call is about to change.
    fn original(&self, talk: &Conversation, call: &ToolCall) -> Option<Original> {
        match self.actions(talk, call).ok()?.first()? {
            Action::Write { path, .. } | Action::Edit { path, .. } | Action::Delete { path } => {
                Some(fs::read_to_string(path).map_or(Original::Absent, Original::Text))
            }
            _ => None,
        }
    }

    fn execute(
        &self,
        talk: &mut Conversation,
        pending: &mut PendingCall,
    ) -> Result<Result<ToolResult, Stopped>, Fault> {
        if let Some(call) = (self.dialect.calls.inner)(&pending.call) {
            let mut inner = self.gate(talk, &call)?;
            let result = self.finish(talk, &mut inner)?;
            pending.halt = pending.halt.take().or(inner.halt);
            return Ok(result.ok_or(Stopped::Deferred));
        }
        match self.actions(talk, &pending.call) {
            Ok(actions) => self.perform(talk, &pending.call, actions),
            Err(stopped) => Ok(Err(stopped)),
        }
    }
}
