//! Asks permission hooks, and then the user, whether a call may run under omp.

use super::{ABILITIES, Incoming};
use crate::{
    agents::omp::{messages::text, tools, tools::OmpTools},
    turn::{Abilities, Blocked, CheckedCall, Verdict, approval::is_usually_asked},
};
use hookspan_core::{
    EventKind, ToolCall,
    adapter::{Question, Services, UserResponse},
};
use serde_json::{Value, json};

impl Incoming<'_> {
    /// Whether permission hooks must hear of calls that omp runs unasked although the user has not chosen
    /// that: on its defaults, or in a subagent. A hook that refuses such a call would never be heard.
    pub(super) fn hears_unasked_calls(&self, tool: &str) -> bool {
        let is_exempt_as_subagent = self.session.subagent.is_some()
            && match self.agent.approval_mode.as_deref() {
                Some("always-ask") => true,
                Some("write") => !["write", "edit", "ast_edit"].contains(&tool),
                _ => false,
            };
        (self.agent.has_default_approvals || is_exempt_as_subagent)
            && !self.agent.has_tool_policy
            && self.listens(EventKind::PermissionAsked)
    }

    /// Returns the input that permission hooks have given the call. No dialog opens.
    pub(super) fn ask_permission_hooks(
        &mut self,
        call: ToolCall,
    ) -> Result<Option<Value>, Blocked> {
        if !is_usually_asked(&OmpTools, &call, self.at()) {
            return Ok(None);
        }
        let checked = self.step(|turn| turn.permission(call, ABILITIES));
        if let Verdict::Block(reason) = checked.verdict {
            return Err(Blocked(reason));
        }
        self.progress(|own| own.calls.consented.insert(checked.call.id));
        Ok(checked.new_input)
    }

    /// Returns the input that permission hooks have given the call, if they approve it in the user's place.
    pub(super) fn ask_user(&mut self, call: ToolCall, why: &str) -> Result<Option<Value>, Blocked> {
        let CheckedCall { call, new_input, verdict } = self.permission(call, ABILITIES);
        match verdict {
            Verdict::Allow => return Ok(new_input),
            Verdict::Block(reason) | Verdict::Defer(reason) => return Err(Blocked(reason)),
            Verdict::Pass | Verdict::Ask(_) => {}
        }
        let mut shown = call.input.clone();
        tools::unpin(&mut shown);
        let title = format!("A hook asks before `{}` runs", call.name);
        let question = Question::Confirm { title, text: format!("{why}\n\n{shown}") };
        let answer = self.process.ask(&question, &self.session);
        self.step(|turn| turn.approval_answered(call, answer == Ok(UserResponse::Yes)));
        match answer {
            Ok(UserResponse::Yes) => Ok(None),
            Ok(_) => Err(Blocked(format!("The user refused this call: {why}"))),
            Err(failure) => Err(Blocked(format!("The user gave no answer ({failure}): {why}"))),
        }
    }

    fn permission(&mut self, call: ToolCall, can: Abilities) -> CheckedCall {
        let checked = self.step(|turn| turn.permission(call, can));
        if self.agent.has_ui && checked.verdict == Verdict::Pass {
            self.step(|turn| turn.waiting_for_approval(&checked.call.name));
        }
        checked
    }

    /// The call that an approval is for. omp asks about a device's wrapper in place of its tool.
    fn awaiting_approval(&self, event: &Value) -> ToolCall {
        self.running(event).unwrap_or_else(|| self.call_of(event, json!({"path": "xd://device"})))
    }

    pub(super) fn approval_requested(&mut self, event: &Value) {
        // On any setting, omp asks about the few commands that it deems dangerous.
        if self.progress(|own| own.calls.consented.contains(text(&event["toolCallId"]))) {
            return;
        }
        let can = Abilities { change_input: false, ..ABILITIES };
        match self.permission(self.awaiting_approval(event), can).verdict {
            Verdict::Block(reason) if self.agent.has_ui => self.answer.refuse = Some(reason),
            Verdict::Block(reason) => self.answer.context.push(reason),
            _ => {}
        }
    }

    pub(super) fn approval_resolved(&mut self, event: &Value) {
        let call = self.awaiting_approval(event);
        self.step(|turn| turn.approval_answered(call, event["approved"] == true));
    }
}
