//! Whether a simulated call needs approval, and getting it from hooks or from the user.

use std::fs;

use hookspan_core::{Action, Decision, EventKind, Payload, ToolCall};
use serde_json::Value;

use super::agent::Agent;
use super::call::PendingCall;
use super::conversation::Conversation;
use super::effect::Stopped;
use crate::case::Permissions;
use crate::error::Fault;

impl Agent<'_> {
    /// Stops a call that its gates let through, unless it is approved or need not be.
    pub(super) fn approve(
        &self,
        talk: &mut Conversation,
        pending: &mut PendingCall,
    ) -> Result<(), Fault> {
        let approval = &self.dialect.approval;
        let somebody = self.stage.case.dialog.is_some() || approval.always_opens;
        let input = &pending.call.input;
        let subject = input["command"].as_str().or(input["file_path"].as_str());
        let refusal = (approval.refusal)(subject.unwrap_or_default());
        let refused = || Some(Stopped::Refused(refusal.clone()));
        let asks = pending.decision == Decision::Ask;
        if asks && !(somebody && (approval.covers_ask || self.stage.answer_dialog()?)) {
            pending.stopped = Some(Stopped::Blocked(pending.reason.take().unwrap_or_default()));
            return Ok(());
        }
        let needed = asks && approval.covers_ask
            || pending.decision != Decision::Allow && !self.is_approved(talk, &pending.call);
        if !needed {
            return Ok(());
        }
        let about = |pending: &PendingCall| Payload::Tool { call: pending.call.clone() };
        pending.obey(self.raise(talk, EventKind::PermissionAsked, about(pending))?);
        if let Some(Stopped::Blocked(why)) = &mut pending.stopped {
            pending.stopped = Some(Stopped::Refused(std::mem::take(why)));
        } else if pending.decision != Decision::Allow {
            // The agent calls for the user only when a dialog stays open.
            if somebody && self.stage.case.dialog_after.is_some() {
                let message =
                    format!("The agent needs your permission to use {}", pending.call.name);
                let payload = Payload::Notification { kind: "permission_prompt".into(), message };
                self.raise(talk, EventKind::Notification, payload)?;
            }
            let approved = somebody && self.stage.answer_dialog()?;
            if !approved {
                // If the call is refused, a gate's request to end the turn after it is dropped too.
                pending.stopped = refused();
                pending.halt = None;
            }
            if approval.announced {
                let kind = if approved {
                    EventKind::PermissionGranted
                } else {
                    EventKind::PermissionDenied
                };
                self.raise(talk, kind, about(pending))?;
            }
        }
        Ok(())
    }

    fn is_approved(&self, talk: &Conversation, call: &ToolCall) -> bool {
        let harmless = |action: &Action| match action {
            Action::Run { command, .. } => {
                let program = command.split(' ').next().unwrap_or_default();
                self.dialect.approval.harmless.contains(&program)
                    && !command.contains(['>', ';', '&', '|', '$', '`', '\n'])
            }
            Action::Read { .. } | Action::Grep { .. } | Action::Glob { .. } => true,
            Action::Delegate { .. } => true,
            _ => false,
        };
        self.stage.case.permissions == Permissions::Granted
            || self.has_allow_rule(call)
            || self.actions(talk, call).is_ok_and(|actions| actions.iter().all(harmless))
    }

    /// The engine tests the rules that deny or ask. Those that allow are the agent's own.
    fn has_allow_rule(&self, call: &ToolCall) -> bool {
        self.dialect.files.settings.iter().any(|(file, _)| {
            let bytes = fs::read(self.stage.path(file)).unwrap_or_default();
            let settings: Value = serde_json::from_slice(&bytes).unwrap_or_default();
            let rules = settings["permissions"]["allow"].as_array().into_iter().flatten();
            rules.filter_map(Value::as_str).any(|rule| covers(rule, call))
        })
    }
}

/// Only a tool's name, a whole command and a command's prefix are simulated.
fn covers(rule: &str, call: &ToolCall) -> bool {
    let Some((tool, pattern)) = rule.strip_suffix(')').and_then(|rule| rule.split_once('(')) else {
        return rule == call.name;
    };
    let command = call.input["command"].as_str().filter(|_| tool == call.name);
    command.is_some_and(|command| match pattern.strip_suffix('*') {
        Some(prefix) => command.starts_with(prefix.trim_end_matches([':', ' '])),
        None => command == pattern,
    })
}
