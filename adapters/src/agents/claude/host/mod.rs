//! Claude Code as a host: its hook payloads as events, one process for each.

pub(super) mod agent;
mod approval;
pub(super) mod capabilities;
mod failed_command;
mod late_output;
pub(super) mod other_agent;
mod records;
#[cfg(test)]
mod registration_tests;
mod result;
pub(super) mod servers;
mod shell_env;
pub(super) mod start;
mod stopped;

use std::{env, io, path::Path, sync::Arc};

use hookspan_core::{
    Decision, EventKind as Kind, Message, Places, Role, ToolResult,
    adapter::{Dispatch, HostSession, Selection, Source},
};
use serde_json::Value;

use self::{
    agent::{Process, places},
    shell_env::Exports,
};
use super::{Claude, TABLE, tools::results};
use crate::{
    command::{
        host::{
            exports::script,
            incoming::{Agent, Incoming, call_in},
        },
        source::words,
    },
    turn::{FinishedCall, only_adds},
};

pub(super) fn open() -> Arc<dyn HostSession> {
    Arc::new(Process::default())
}

impl HostSession for Process {
    fn answer(&self, message: Value, hooks: &dyn Dispatch) -> Result<Value, String> {
        if other_agent::is_foreign(&message) {
            return Ok(other_agent::answer(&message, hooks));
        }
        if failed_command::is_from_trap(&message) {
            return failed_command::answer_trap(self, &message, hooks).map(|()| Value::Null);
        }
        let Some(mut event) = Incoming::open(&TABLE, self, message, hooks)? else {
            return Ok(Value::Null);
        };
        self.join(&event.message, &mut event.session);
        if stopped::refuse(&mut event) || late_output::hold_notification(&mut event) {
            return Ok(event.finish());
        }
        let exports = Exports::of(&event.session.id);
        match event.row.kind {
            Kind::SessionStart => {
                stopped::inherit(&event).map_err(cannot_stop)?;
                event.join_other_scopes()?;
                let variables = event.session_start();
                if let Some((file, exports)) = env::var_os("CLAUDE_ENV_FILE").zip(exports)
                    && let Err(error) = exports.install(Path::new(&file), &variables)
                {
                    event.draft.notify(format!("hookspan cannot set variables for Bash: {error}"));
                }
            }
            Kind::SessionEnd => {
                event.handle()?;
                exports.inspect(|exports| exports.remove());
            }
            Kind::PromptSubmit => {
                event.handle()?;
                stopped::after_prompt(&mut event).map_err(cannot_stop)?;
            }
            Kind::BeforeTool => before_tool(self, &mut event, exports)?,
            Kind::PermissionAsked => {
                let call = event.call()?;
                if let Some(answer) = approval::kept_answer(&event, &call) {
                    return Ok(answer);
                }
                event.permission(call);
            }
            Kind::AfterTool => after_tool(&mut event)?,
            Kind::ToolFailed => tool_failed(&mut event)?,
            Kind::ToolBatch => batch(self, &mut event),
            _ => event.handle()?,
        }
        Ok(event.finish())
    }
}

fn before_tool(
    agent: &Process,
    event: &mut Incoming<'_>,
    exports: Option<Exports>,
) -> Result<(), String> {
    let call = event.call()?;
    let is_shell = matches!(call.name.as_str(), "Bash" | "Monitor");
    // Without the trap, a result that a hook changes stops the session.
    let trap = if is_shell { failed_command::trap(event).unwrap_or_default() } else { None };
    let is_approval_guarded = approval::is_guarded(event);
    let copy = (trap.is_some() || is_approval_guarded).then(|| call.clone());
    event.before_tool(call, is_shell, |variables, _| {
        let code = script(variables) + trap.as_deref().unwrap_or_default();
        let written = exports
            .map_or_else(|| Err(io::Error::other("HOME is not set")), |exports| exports.set(&code));
        if variables.is_empty() { Ok(None) } else { written.map(|()| None) }
    });
    let Some(mut call) = copy else { return Ok(()) };
    call.input = event.draft.answer.input.clone().unwrap_or(call.input);
    if is_approval_guarded {
        approval::decide_early(agent, event, &call)?;
    }
    if trap.is_some() && event.draft.answer.decision < Decision::Defer {
        failed_command::remember(event, call.input).ok();
    }
    Ok(())
}

fn after_tool(event: &mut Incoming<'_>) -> Result<(), String> {
    let (call, mut old) = (event.call()?, event.response());
    let result = result::succeeded(&call.name, &event.message, &old);
    // Claude Code takes some exit statuses for success, such as that of `grep` without a match.
    if failed_command::replay(event, &call, &result.text) {
        return Ok(());
    }
    late_output::remember(event, &call, &old)
        .map_err(|error| format!("it cannot keep track of the call's later output: {error}"))?;
    results::keep_shape(&call.name, &mut old);
    let origins = Vec::from_iter(late_output::read_by(&call));
    let is_late = !origins.is_empty();
    let FinishedCall { call, result: ToolResult { text, .. }, new_result } =
        event.step(|turn| turn.after_tool(call, result, origins));
    if let Some(new) = new_result.map(|new| new.text) {
        // Claude Code takes the last replacement alone, which would undo a redaction by its own hook.
        if !is_late && only_adds(&text, &new) && has_own_redactor(&places()) {
            event.show_rewritten("result", &text, Some(new));
            return Ok(());
        }
        let replacement = results::replacement(&call, &old, &new);
        event.draft.answer.result = Some(replacement.response);
        if !replacement.shows_text {
            event.show_rewritten("result", &text, Some(new));
        }
    }
    Ok(())
}

fn has_own_redactor(places: &Places) -> bool {
    let hooks = Claude.read(places, &Selection::default()).hooks;
    hooks.iter().filter(|hook| hook.event.as_deref() == Some("PostToolUse")).any(|hook| {
        let code = words::read_any(hook, places);
        code.may_name("updatedToolOutput") || code.may_name("updatedMCPToolOutput")
    })
}

fn tool_failed(event: &mut Incoming<'_>) -> Result<(), String> {
    let (call, result) = (event.call()?, result::failed(&event.message));
    if failed_command::replay(event, &call, &result.text) {
        return Ok(());
    }
    // A file tool's error is Claude Code's own sentence about what the model asked for.
    let shows_output = !matches!(&*call.name, "Read" | "Write" | "Edit" | "Glob" | "Grep");
    let old = result.text.clone();
    let new = event.tool_ended(call, result).map(|new| new.text);
    if shows_output && new.as_ref().is_some_and(|new| !only_adds(&old, new)) {
        return stopped::after_failure(event).map_err(cannot_stop);
    }
    event.show_rewritten("result", &old, new);
    Ok(())
}

fn cannot_stop(error: io::Error) -> String {
    format!("it cannot record that this conversation must not be sent: {error}")
}

fn batch(agent: &Process, event: &mut Incoming<'_>) {
    let (mut message, mut all) = (Message::new(Role::Assistant, ""), Vec::new());
    for entry in event.message["tool_calls"].as_array_mut().into_iter().flatten() {
        message.calls.extend(call_in(&TABLE, entry));
        let mut result = Message::new(Role::Tool, results::joined(&entry["tool_response"]));
        result.call_id = entry["tool_use_id"].as_str().map(String::from);
        all.push(result);
    }
    agent.expect([message.clone()].into_iter().chain(all.clone()).collect());
    event.step(|turn| {
        turn.reply_ended(message, all);
        turn.request_started();
    });
}

#[cfg(test)]
mod tests;
