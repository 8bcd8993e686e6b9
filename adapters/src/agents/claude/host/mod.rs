//! Answers Claude Code's events, for other agents' hooks.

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

use std::{env, io, path::Path};

use hookspan_core::{
    Decision, EventKind as Kind, Message, Places, Role, ToolResult,
    adapter::{Dispatch, EventError, Selection, Source},
};
use serde_json::Value;

use self::{agent::places, shell_env::Exports};
use super::{TABLE, source::code, tools::results};
use crate::{
    command::host::{
        agent::Handlers,
        incoming::{Incoming, call_in},
        transcript::Transcript,
        variables::script,
    },
    turn::{FinishedCall, only_adds},
};

pub(super) static HANDLERS: Handlers = Handlers {
    intercept,
    prepare,
    answer,
    // Context that an event cannot carry is shown to the user instead.
    delays_context: |_| false,
    messages: agent::messages,
    is_attended: |_| agent::is_attended(),
    system_prompt: agent::system_prompt,
    offered_tools: agent::offered_tools,
    version: |_| agent::running_version(),
    ..Handlers::DEFAULT
};

fn intercept(
    message: &Value,
    transcript: &Transcript,
    hooks: &dyn Dispatch,
) -> Option<Result<Value, EventError>> {
    if other_agent::is_foreign(message) {
        return Some(Ok(other_agent::answer(message, hooks)));
    }
    let answer = || failed_command::answer_trap(transcript, message, hooks).map(|()| Value::Null);
    failed_command::is_from_trap(message).then(answer)
}

fn prepare(event: &mut Incoming<'_>) -> Result<(), EventError> {
    agent::join(event);
    match event.row.kind {
        Kind::SessionStart => stopped::inherit(event).map_err(cannot_stop),
        _ => Ok(()),
    }
}

fn answer(event: &mut Incoming<'_>) -> Result<(), EventError> {
    if stopped::refuse(event) || late_output::hold_notification(event) {
        return Ok(());
    }
    let exports = Exports::of(&event.session.id);
    match event.row.kind {
        Kind::SessionStart => {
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
            stopped::after_prompt(event).map_err(cannot_stop)?;
        }
        Kind::BeforeTool => before_tool(event, exports)?,
        Kind::PermissionAsked => {
            let call = event.call()?;
            if !approval::replay(event, &call) {
                event.permission(call);
            }
        }
        Kind::AfterTool => after_tool(event)?,
        Kind::ToolFailed => tool_failed(event)?,
        Kind::ToolBatch => batch(event),
        _ => event.handle()?,
    }
    Ok(())
}

fn before_tool(event: &mut Incoming<'_>, exports: Option<Exports>) -> Result<(), EventError> {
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
        approval::decide_early(event, &call)?;
    }
    if trap.is_some() && event.draft.answer.decision < Decision::Defer {
        failed_command::remember(event, call.input).ok();
    }
    Ok(())
}

fn after_tool(event: &mut Incoming<'_>) -> Result<(), EventError> {
    let call = event.call()?;
    let mut old = event.response();
    let result = result::succeeded(&call.name, &event.message, &old);
    // Claude Code takes some exit statuses for success, such as that of `grep` without a match.
    if failed_command::replay(event, &call, &result.text) {
        return Ok(());
    }
    late_output::remember(event, &call, &old)
        .map_err(EventError::cannot("keep track of the call's later output"))?;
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
    let hooks = TABLE.read(places, &Selection::default()).hooks;
    hooks.iter().filter(|hook| hook.event.as_deref() == Some("PostToolUse")).any(|hook| {
        let code = code::read_any(hook, places);
        code.may_name("updatedToolOutput") || code.may_name("updatedMCPToolOutput")
    })
}

fn tool_failed(event: &mut Incoming<'_>) -> Result<(), EventError> {
    let call = event.call()?;
    let result = result::failed(&event.message);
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

fn cannot_stop(error: io::Error) -> EventError {
    EventError::cannot("record that this conversation must not be sent")(error)
}

fn batch(event: &mut Incoming<'_>) {
    let mut message = Message::new(Role::Assistant, "");
    let mut all = Vec::new();
    for entry in event.message["tool_calls"].as_array_mut().into_iter().flatten() {
        message.calls.extend(call_in(&TABLE, entry));
        let result = Message {
            call_id: entry["tool_use_id"].as_str().map(String::from),
            ..Message::new(Role::Tool, results::joined(&entry["tool_response"]))
        };
        all.push(result);
    }
    event.transcript.lag().expected = [message.clone()].into_iter().chain(all.clone()).collect();
    event.step(|turn| {
        turn.reply_ended(message, all);
        turn.request_started();
    });
}

#[cfg(test)]
mod tests;
