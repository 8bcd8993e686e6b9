//! Copilot CLI's events: a row for each, their payloads under the usual keys, and their answers.

use std::{env, path::Path};

use hookspan_core::{
    Action, Decision, EventKind as Kind, ToolCall, ToolResult,
    adapter::{EventError, PathBase, Tools},
};
use serde_json::{Value, json};

use super::{background, context, judge, long_output, session_names, tools::TOOLS, transcript};
use crate::{
    command::{
        answer::Keys,
        host::{agent::Handlers, incoming::Incoming, sender},
        table::{IfBroken::*, Row},
    },
    turn::{End, only_adds},
};

/// A payload does not name its event, so each entry puts that in this variable.
pub(super) const VARIABLE: &str = "HOOKSPAN_EVENT";

const PLAIN: Keys =
    Keys { notice: None, halt: None, nested: None, has_progress: true, ..Keys::PLAIN };
const CONTEXT: Keys = Keys { context: Some("/additionalContext"), ..PLAIN };
const STOP: Keys = Keys {
    decision: Some("/decision"),
    words: Keys::BLOCK.words,
    reason: Some("/reason"),
    ..PLAIN
};
const PROMPT: Keys = Keys { context: CONTEXT.context, prompt: Some("/modifiedPrompt"), ..STOP };
const RESULT: Keys = Keys { result: Some("/modifiedResult"), ..CONTEXT };
const CALL: Keys = Keys {
    decision: Some("/permissionDecision"),
    words: &[(Decision::Allow, "allow"), (Decision::Deny, "deny"), (Decision::Ask, "ask")],
    reason: Some("/permissionDecisionReason"),
    input: Some("/modifiedArgs"),
    ..CONTEXT
};
const APPROVAL: Keys = Keys {
    decision: Some("/behavior"),
    words: Keys::PERMISSION.words,
    reason: Some("/message"),
    ..PLAIN
};

pub(super) const ROWS: &[Row] = &[
    Row { name: "sessionStart", keys: &CONTEXT, ..Row::SESSION_START },
    Row { name: "userPromptSubmitted", keys: &PROMPT, ..Row::PROMPT },
    Row { name: "preToolUse", keys: &CALL, ..Row::BEFORE_TOOL },
    Row {
        name: "permissionRequest",
        kind: Kind::PermissionAsked,
        keys: &APPROVAL,
        if_broken: Denies,
        ..Row::DEFAULT
    },
    Row { name: "postToolUse", keys: &RESULT, ..Row::AFTER_TOOL },
    Row {
        name: "postToolUseFailure",
        kind: Kind::ToolFailed,
        keys: &CONTEXT,
        if_broken: Warns,
        ..Row::DEFAULT
    },
    Row { name: "agentStop", keys: &STOP, ..Row::STOP },
    Row { name: "subagentStart", kind: Kind::SubagentStart, keys: &CONTEXT, ..Row::DEFAULT },
    Row { name: "subagentStop", kind: Kind::SubagentStop, keys: &STOP, ..Row::DEFAULT },
    Row { name: "preCompact", kind: Kind::BeforeCompaction, keys: &PLAIN, ..Row::DEFAULT },
    Row { name: "notification", kind: Kind::Notification, keys: &PLAIN, ..Row::DEFAULT },
    Row { name: "sessionEnd", kind: Kind::SessionEnd, keys: &PLAIN, ..Row::DEFAULT },
];

/// The agent that sent `event`, if that is certainly another one. Copilot's own events have no name,
/// and a number for their time.
pub(super) fn other_sender(event: &Value) -> Option<&'static str> {
    let is_vs_code = sender::is_timed_and_named(event) && env::var_os("COPILOT_CLI").is_none();
    sender::cursor(event).or(is_vs_code.then_some(sender::VS_CODE))
}

pub(super) static HANDLERS: Handlers = Handlers {
    is_own: |event| event["timestamp"].is_number(),
    translate,
    prepare: |event| {
        super::mode::fill(event);
        (Handlers::DEFAULT.prepare)(event)
    },
    answer: |event| event.unless_halted(HALT, answer),
    messages: transcript::messages,
    judge: Some(judge::ask),
    ..Handlers::DEFAULT
};

/// The note that a hook has ended the turn.
const HALT: &str = "halt";

fn translate(event: &mut Value) -> Result<(), EventError> {
    event["hook_event_name"] = env::var(VARIABLE)
        .map_err(|_| EventError::Unexpected(format!("{VARIABLE} does not name the event")))?
        .into();
    // A subagent's events carry its own id as the session's.
    event["session_id"] = event.get("parentAgentId").unwrap_or(&event["sessionId"]).clone();
    event["transcript_path"] =
        json!(transcript::path(event["session_id"].as_str().unwrap_or_default()));
    for (own, usual) in [
        ("agentId", "agent_id"),
        ("agentType", "agent_type"),
        ("response", "last_assistant_message"),
        ("customInstructions", "custom_instructions"),
    ] {
        event[usual] = event[own].take();
    }
    if event["source"] == "new" {
        event["source"] = "startup".into();
    }
    if event["toolInput"].is_null()
        && event["toolName"].as_str().is_some_and(|name| name.contains('-'))
    {
        event["toolName"] = transcript::mcp_tool(event)?.into();
    }
    Ok(())
}

fn answer(event: &mut Incoming<'_>) -> Result<(), EventError> {
    let kind = event.row.kind;
    match kind {
        // A subagent's task is not the user's prompt, and its end has an event of its own.
        Kind::PromptSubmit | Kind::Stop if event.session.subagent.is_some() => {}
        Kind::PromptSubmit if event.is_objection() => {}
        Kind::PromptSubmit => {
            event.note(HALT).ok().and_then(|note| note.take());
            event.handle()?;
            session_names::after_prompt(event)
                .map_err(EventError::cannot("keep the session's state"))?;
        }
        Kind::BeforeTool | Kind::Stop | Kind::SubagentStop
            if background::insists_on_stop(event) => {}
        Kind::BeforeTool if session_names::refuses_query(event) => {}
        Kind::SessionStart => event.session_start_sourcing(),
        Kind::BeforeTool => before(event)?,
        Kind::PermissionAsked => permission(event),
        Kind::AfterTool | Kind::ToolFailed => after(event)?,
        Kind::Stop => {
            session_names::after_turn(event);
            event.message["last_assistant_message"] = transcript::last_reply(event).into();
            event.stop_and_keep_objection()?;
        }
        // In an editor this comes after every turn, so the modules must keep their state.
        Kind::SessionEnd if event.message["reason"] == "complete" => {
            transcript::last_reply(event);
            event.step(|turn| turn.session_ended(End::Closed));
        }
        _ => event.handle()?,
    }
    Ok(())
}

/// A request for permission has only a part of its call, so the call is kept under that part.
fn before(event: &mut Incoming<'_>) -> Result<(), EventError> {
    let is_shell = event.message["toolName"] == "bash";
    let call = match is_shell && background::is_filtered(event) {
        true => background::before(event)?,
        false => event.before_tool_without_id(is_shell, "")?,
    };
    if !event.hooks.listens(Kind::PermissionAsked, &event.session) {
        return Ok(());
    }
    let found = TOOLS.analyse(&call, PathBase::new(&event.session.cwd, Path::new("/")));
    for action in found.map(|found| found.actions).unwrap_or_default() {
        let part = match action {
            Action::Run { command: text, .. } | Action::Fetch { url: text } => text,
            Action::Mcp { server, tool, .. } => format!("{server}/{tool}"),
            Action::Write { path, .. } | Action::Edit { path, .. } | Action::Read { path, .. } => {
                path.display().to_string()
            }
            _ => continue,
        };
        let kept = event
            .note(&format!("asked {part}"))
            .and_then(|note| note.write(&json!(call).to_string()));
        kept.map_err(EventError::cannot("keep the call for its approval"))?;
    }
    Ok(())
}

fn permission(event: &mut Incoming<'_>) {
    let part = ["command", "file_path", "path", "url"]
        .iter()
        .find_map(|key| event.message["toolInput"][key].as_str());
    let note =
        event.note(&format!("asked {}", part.map_or_else(|| event.text("toolName"), String::from)));
    if let Some(mut call) =
        note.ok().and_then(|note| serde_json::from_str::<ToolCall>(&note.take()?).ok())
    {
        event.hide_sourcing(&mut call);
        event.permission(call);
    }
}

fn after(event: &mut Incoming<'_>) -> Result<(), EventError> {
    let call = event.ended_call()?;
    let mut response = event.response();
    let Some(shown) = response["textResultForLlm"].as_str().map(String::from) else {
        failed(event, call);
        return Ok(());
    };
    let lost = EventError::cannot("pass on the call's output");
    let shell = call.input["shellId"].as_str().unwrap_or_default().to_owned();
    let is_late = call.name == "read_bash" && background::is_filtered(event);
    let mut whole = shown.clone();
    if is_late {
        whole = background::with_held(event, &shell, &shown).map_err(lost)?;
    } else if call.name == "bash" {
        background::after(event, &call, &shown).map_err(lost)?;
    }
    let (text, exit_code) = transcript::split_trailer(&whole);
    let trailer = &whole[text.len()..];
    let saved = long_output::saved(text).map_err(lost)?;
    let text = saved.as_ref().map_or(text, |saved| &saved.text);
    let has_failed = response["resultType"] != "success" || exit_code.is_some_and(|code| code != 0);
    let old = ToolResult { exit_code, ..ToolResult::new(text, has_failed) };
    let new = match is_late {
        true => event.output_fetched("bash", &background::shell_key(event, &shell), call, old),
        false => event.tool_ended(call, old),
    };
    let added = context::take_if_long(event).unwrap_or_default();
    let has_unseen_end =
        saved.as_ref().is_some_and(|saved| saved.is_cut) && background::is_filtered(event);
    let shorten = |text: String| match saved.is_some() || is_late {
        true => long_output::shortened(text, saved.as_ref()).map_err(lost),
        false => Ok(text),
    };
    if let Some(new) = new {
        event.draft.answer.result =
            Some(result(&(shorten(new.text)? + &added + trailer), new.is_error));
    } else if whole != shown || has_unseen_end {
        response["textResultForLlm"] = (shorten(text.into())? + &added + trailer).into();
        event.draft.answer.result = Some(response);
    } else if !added.is_empty() {
        response["textResultForLlm"] =
            [&shown[..shown.len() - trailer.len()], &added, trailer].concat().into();
        event.draft.answer.result = Some(response);
    }
    Ok(())
}

/// Copilot takes no new text for the error of a call.
fn failed(event: &mut Incoming<'_>, call: ToolCall) {
    let error = event.text("error");
    let new = event.tool_ended(call, ToolResult::new(&error, true)).map(|new| new.text);
    if new.as_ref().is_some_and(|new| !only_adds(&error, new)) {
        event.draft.notify("hookspan: a hook took text out of this call's error, but Copilot CLI has sent the model all of it.".into());
    }
    event.show_rewritten("result", &error, new);
    context::defer_overflow(event);
}

pub(super) fn result(text: &str, is_error: bool) -> Value {
    json!({"resultType": if is_error { "failure" } else { "success" }, "textResultForLlm": text})
}
