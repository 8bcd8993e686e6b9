//! The steps of a tool call: before it runs, when it needs approval, and after it has run.

use std::{collections::BTreeMap, path::PathBuf};

use hookspan_core::{EventKind, Payload, ToolCall, ToolResult};
use serde_json::Value;

use super::{Abilities, Blocked, Turn, Verdict};

/// A call that hooks have decided on.
pub(crate) struct CheckedCall {
    /// The call as the host gave it. Its input may be large, so it is handed back and not copied.
    pub call: ToolCall,
    /// The input to run it with, if hooks have changed that.
    pub new_input: Option<Value>,
    pub verdict: Verdict,
}

/// A shell command that is about to start.
pub(crate) struct Shell {
    pub command: String,
    pub cwd: PathBuf,
    /// The variables that hooks have added.
    pub env: BTreeMap<String, String>,
}

/// A call whose result the hooks have seen.
pub(crate) struct FinishedCall {
    pub call: ToolCall,
    /// The result as the host gave it.
    pub result: ToolResult,
    /// The result for the model, if hooks have changed its text or whether it is an error.
    pub new_result: Option<ToolResult>,
}

impl CheckedCall {
    /// The input that the call will run with.
    pub(crate) fn input(&self) -> &Value {
        self.new_input.as_ref().unwrap_or(&self.call.input)
    }

    /// The call as it will run.
    pub(crate) fn into_call(mut self) -> ToolCall {
        self.call.input = self.new_input.unwrap_or(self.call.input);
        self.call
    }

    pub(crate) fn block(&mut self, reason: String) {
        self.verdict = Verdict::Block(reason);
        self.new_input = None;
    }
}

impl FinishedCall {
    /// The new result, for a host that can replace only its text.
    pub(crate) fn with_new_text(&self) -> Option<&ToolResult> {
        self.new_result.as_ref().filter(|new| new.text != self.result.text)
    }
}

impl Turn<'_> {
    pub(crate) fn before_tool(&mut self, call: ToolCall, can: Abilities) -> CheckedCall {
        self.check_call(EventKind::BeforeTool, call, can)
    }

    /// Checks a call that the user is about to be asked about. A hook that asks leaves it to that dialog.
    pub(crate) fn permission(&mut self, call: ToolCall, can: Abilities) -> CheckedCall {
        let mut checked =
            self.check_call(EventKind::PermissionAsked, call, Abilities { ask: true, ..can });
        // The dialog would show, and then run, the input that a hook has rejected.
        let can_change = can.change_input && checked.verdict == Verdict::Allow;
        if checked.new_input.is_some() && !can_change {
            let host = self.host.title();
            checked.block(format!(
                "A hook changed this call, which {host} does not take while it asks."
            ));
        }
        checked
    }

    /// The user is being asked about a call of `tool`.
    pub(crate) fn waiting_for_approval(&mut self, tool: &str) {
        let message = format!("{} needs your permission to use {tool}", self.host.title());
        let kind = "permission_prompt".into();
        self.report(EventKind::Notification, Payload::Notification { kind, message });
    }

    pub(crate) fn approval_answered(&mut self, call: ToolCall, is_granted: bool) {
        let kind =
            if is_granted { EventKind::PermissionGranted } else { EventKind::PermissionDenied };
        self.report(kind, Payload::Tool { call });
    }

    fn check_call(&mut self, kind: EventKind, call: ToolCall, can: Abilities) -> CheckedCall {
        let event = self.event(kind, Payload::Tool { call });
        let outcome = self.dispatch_event(&event);
        let call = event.into_call().unwrap_or_default();
        let verdict = self.verdict(&outcome, can);
        let new_input =
            outcome.rewrites.input.filter(|new| *new != call.input && !verdict.is_refusal());
        CheckedCall { call, new_input, verdict }
    }

    /// Lets hooks change a command and its variables just before it starts.
    pub(crate) fn shell(&mut self, mut shell: Shell) -> Result<Shell, Blocked> {
        let payload = Payload::ShellEnv {
            command: shell.command.clone(),
            cwd: shell.cwd.clone(),
            env: shell.env.clone(),
        };
        let outcome = self.dispatch(EventKind::ShellEnv, payload);
        self.pass_or_block(&outcome)?;
        shell.command = outcome.rewrites.command.unwrap_or(shell.command);
        shell.env.extend(outcome.rewrites.env);
        Ok(shell)
    }

    /// As [`Turn::shell`], for a host that has no event of its own for that and must change the
    /// `command` of the call. Returns the command's variables, or `None` if it will not run.
    pub(crate) fn shell_of_call(
        &mut self,
        checked: &mut CheckedCall,
        cwd: PathBuf,
    ) -> Option<BTreeMap<String, String>> {
        let old = checked.input()["command"].as_str().filter(|_| !checked.verdict.is_refusal())?;
        match self.shell(Shell { command: old.into(), cwd, env: BTreeMap::new() }) {
            Ok(shell) => {
                if shell.command != old {
                    let mut input = checked.input().clone();
                    input["command"] = shell.command.into();
                    checked.new_input = Some(input);
                }
                Some(shell.env)
            }
            Err(Blocked(reason)) => {
                checked.block(reason);
                None
            }
        }
    }

    /// Shows hooks the result of a call. If that holds the output of earlier calls, such as a command
    /// in the background, those `origins` come first: the hooks that would redact it listen for them.
    pub(crate) fn after_tool(
        &mut self,
        call: ToolCall,
        result: ToolResult,
        origins: Vec<ToolCall>,
    ) -> FinishedCall {
        let mut changed: Option<ToolResult> = None;
        for origin in origins {
            let latest = changed.as_ref().unwrap_or(&result);
            // A hook that changes results may not run for a failure, so this is shown as a success.
            let output = ToolResult {
                exit_code: latest.exit_code.filter(|&code| code == 0),
                ..ToolResult::new(&latest.text, false)
            };
            if let Some(new) = self.show_result(origin, output).new_result {
                let changed = changed.get_or_insert_with(|| result.clone());
                changed.text = new.text;
                changed.is_error |= new.is_error;
            }
        }
        let Some(changed) = changed else { return self.show_result(call, result) };
        let finished = self.show_result(call, changed);
        let new_result = finished.new_result.or(Some(finished.result));
        FinishedCall { call: finished.call, result, new_result }
    }

    fn show_result(&mut self, call: ToolCall, result: ToolResult) -> FinishedCall {
        let kind = if result.is_error { EventKind::ToolFailed } else { EventKind::AfterTool };
        let event = self.event(kind, Payload::ToolResult { call, result });
        let outcome = self.dispatch_event(&event);
        let Payload::ToolResult { call, result } = event.payload else {
            unreachable!("dispatching does not change an event")
        };
        let differs = |new: &ToolResult| new.text != result.text || new.is_error != result.is_error;
        let new_result = outcome.rewrites.result.filter(differs);
        FinishedCall { call, result, new_result }
    }
}
