//! Gemini CLI's events: a row for each, their payloads under the usual keys, and their answers.

use hookspan_core::{
    Decision, EventKind as Kind, Subagent, ToolCall, ToolResult, adapter::EventError,
};
use serde_json::Value;

use super::{
    capabilities::CALLER_UNKNOWN,
    commands, judge, long_result,
    transcript::{self, bare, callers, text},
};
use crate::{
    command::{
        answer::Keys,
        host::{agent::Handlers, agent_process, call_ids::new_id, incoming::Incoming},
        table::Row,
        tools::rows::mcp_name,
    },
    turn::{self, Abilities},
};

const NOTICE: Keys = Keys { halt: None, ..Keys::PLAIN };
/// `ask` would end a headless run without a word, and `allow` grants nothing.
const DENY: Keys = Keys { words: &[(Decision::Deny, "deny")], ..Keys::BLOCK };
const CONTEXT: Keys = Keys { context: Keys::CONTEXT.context, ..DENY };
const CALL: Keys = Keys { input: Some("/hookSpecificOutput/tool_input"), ..DENY };

pub(super) const ROWS: &[Row] = &[
    // Its context waits for the prompt. A headless Gemini would make it a part of that.
    Row { name: "SessionStart", keys: &NOTICE, ..Row::SESSION_START },
    Row { name: "BeforeAgent", keys: &CONTEXT, ..Row::PROMPT },
    Row { name: "BeforeTool", keys: &CALL, ..Row::BEFORE_TOOL },
    // It is always registered, since it delivers the context and the halt of the hooks before a call.
    Row {
        name: "AfterTool",
        keys: &CONTEXT,
        also_raises: &[Kind::ToolFailed, Kind::BeforeTool],
        ..Row::AFTER_TOOL
    },
    Row { name: "AfterAgent", keys: &DENY, ..Row::STOP },
    Row { name: "PreCompress", kind: Kind::BeforeCompaction, keys: &NOTICE, ..Row::DEFAULT },
    Row { name: "Notification", kind: Kind::Notification, keys: &NOTICE, ..Row::DEFAULT },
    Row { name: "SessionEnd", kind: Kind::SessionEnd, keys: &NOTICE, ..Row::DEFAULT },
];

pub(super) static HANDLERS: Handlers = Handlers {
    is_own: |event| event["timestamp"].is_string(),
    translate,
    prepare: |event| {
        super::mode::fill(event);
        (Handlers::DEFAULT.prepare)(event)
    },
    answer,
    messages: transcript::messages,
    judge: Some(judge::ask),
    ..Handlers::DEFAULT
};

fn translate(event: &mut Value) -> Result<(), EventError> {
    if let Some(Some(subagent)) = callers(event).into_iter().next() {
        event["agent_id"] = subagent.id.into();
        event["agent_type"] = subagent.name.into();
    }
    let mcp = &event["mcp_context"];
    if let Some((server, tool)) = mcp["server_name"].as_str().zip(mcp["tool_name"].as_str()) {
        event["tool_name"] = mcp_name(server, tool).into();
    }
    event["last_assistant_message"] = event["prompt_response"].take();
    if event["notification_type"] == "ToolPermission" {
        event["notification_type"] = "permission_prompt".into();
    }
    Ok(())
}

fn answer(event: &mut Incoming<'_>) -> Result<(), EventError> {
    let lost = EventError::cannot("end the turn");
    let kind = event.row.kind;
    match kind {
        // That is how a subagent says that it is done.
        _ if event.message["tool_name"] == "complete_task" => {}
        // Gemini reports this before every request, whether it compacts or not.
        Kind::BeforeCompaction if event.message["trigger"] == "auto" => {}
        Kind::SessionEnd if event.message["reason"] == "exit" => exit(event)?,
        Kind::SessionStart => event.session_start_sourcing(),
        Kind::PromptSubmit if event.is_objection() => {}
        Kind::PromptSubmit if serves_an_editor(event) => event.draft.block(
            "hookspan blocked this because Gemini CLI shows no call to any hook in ACP mode. Use it in a terminal, or set HOOKSPAN_OFF=1.".into(),
        ),
        Kind::PromptSubmit => {
            // The call that was to deliver this halt never ran.
            event.note("halt").ok().and_then(|note| note.take());
            event.handle()?;
            // With a halt, Gemini would keep even a blocked prompt in the history.
            if event.draft.answer.reason.is_some() {
                event.draft.answer.halt.take().into_iter().for_each(|why| event.draft.notify(why));
            }
        }
        Kind::BeforeTool if commands::refuses(event) || is_refused_for_another(event) => {}
        Kind::BeforeTool => {
            event.before_tool_without_id(event.message["tool_name"] == commands::SHELL, "")?;
            // A halt there would keep the call from running.
            if let Some(why) = event.draft.answer.halt.clone().filter(|_| event.draft.answer.reason.is_none()) {
                event.draft.answer.halt = None;
                event.note("halt").and_then(|note| note.write(&why)).map_err(lost)?;
            }
        }
        Kind::AfterTool => after(event)?,
        Kind::Stop => event.stop_and_keep_objection()?,
        _ => event.handle()?,
    }
    // A refusal is all that the model is then shown.
    if kind.concerns_tool()
        && let Some(reason) = event.draft.answer.reason.take()
    {
        event.draft.answer.reason =
            Some([vec![reason], event.draft.take_context()].concat().join("\n\n"));
    }
    Ok(())
}

/// Refuses a call that a hook would refuse to any other agent that may have made it.
fn is_refused_for_another(event: &mut Incoming<'_>) -> bool {
    let mut others = callers(&event.message);
    let name = |subagent: &Option<Subagent>| subagent.as_ref().map(|one| one.name.clone());
    others.retain(|other| name(other) != name(&event.session.subagent));
    if others.is_empty() || event.session.judging || !event.hooks.may_suffer(&CALLER_UNKNOWN) {
        return false;
    }
    let call = ToolCall::new(event.text("tool_name"), event.message["tool_input"].clone());
    others.into_iter().any(|subagent| {
        let mut session = event.session.clone();
        session.subagent = subagent;
        let call = call.clone().with_id(new_id());
        let (checked, _) = turn::run(event.table.system, &session, event.hooks, |turn| {
            turn.before_tool(call, Abilities::default())
        });
        let is_refused = checked.verdict.is_refusal();
        event.draft.decide(checked.verdict);
        is_refused
    })
}

/// In a terminal Gemini reports its exit twice.
fn exit(event: &mut Incoming<'_>) -> Result<(), EventError> {
    let note = event.note("ended").ok();
    if note.as_ref().and_then(|note| note.take()).is_none() {
        // This clears all notes away, so it comes first.
        event.handle()?;
        note.map(|note| note.write(""));
    }
    Ok(())
}

/// Whether Gemini runs in ACP mode, although a hook needs to see its calls.
fn serves_an_editor(event: &Incoming<'_>) -> bool {
    let listens = |kind| event.hooks.listens(kind, &event.session);
    (listens(Kind::BeforeTool) || listens(Kind::AfterTool))
        && asks_for_acp(&agent_process::own_arguments(event.table))
}

/// Reads the two flags as Gemini's parser does: in any style of name, with a value after `=` or as
/// the next word, negated by `--no-`, and with the last mention counting.
fn asks_for_acp(arguments: &[String]) -> bool {
    ["acp", "experimentalacp"].into_iter().any(|flag| {
        let said = arguments.iter().enumerate().rev().find_map(|(index, word)| {
            let option = word.strip_prefix("--")?;
            let next = arguments.get(index + 1).map_or("", String::as_str);
            let (name, value) = option.split_once('=').unwrap_or((option, next));
            let name = name.replace(['-', '_'], "").to_lowercase();
            if name == flag {
                Some(value != "false")
            } else {
                (name.strip_prefix("no") == Some(flag)).then_some(false)
            }
        });
        said == Some(true)
    })
}

fn after(event: &mut Incoming<'_>) -> Result<(), EventError> {
    let call = event.ended_call()?;
    let response = event.response();
    let error = response["error"]["message"].as_str();
    let shown = error.map_or_else(|| text(&response["llmContent"]), String::from);
    let (output, exit_code) = bare(&call.name, &shown);
    let result =
        ToolResult { exit_code, ..ToolResult::new(output, error.is_some() || exit_code > Some(0)) };
    let tool = call.name.clone();
    if let Some(new) = commands::ended(event, call, result) {
        let text = long_result::shortened(new.text, &tool, event);
        let status = exit_code.filter(|&code| code != 0).map(|code| format!("\nExit Code: {code}"));
        event
            .draft
            .block(format!("a hook changed it to this:\n{text}{}", status.unwrap_or_default()));
    }
    event.show_late();
    let halt = event.note("halt").ok().and_then(|note| note.take());
    event.draft.answer.halt = event.draft.answer.halt.take().or(halt);
    // Gemini drops the result that ends a turn, so its context waits for the next prompt.
    if let Some(why) = event.draft.answer.halt.clone() {
        event.draft.show(why);
        event.keep_context();
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn acp_mode_is_known_in_every_spelling_of_its_flags() {
        let asks =
            |line: &str| asks_for_acp(&line.split(' ').map(String::from).collect::<Vec<_>>());
        for line in [
            "--acp",
            "--acp=true",
            "--acp true -m x",
            "--experimental-acp",
            "--experimentalAcp",
            "--experimentalAcp=true",
            "--no-acp --acp",
            "--experimental-acp --acp=false",
        ] {
            assert!(asks(line), "{line}");
        }
        for line in ["-p acp", "--acp=false", "--acp false", "--no-acp", "--acp --no-acp"] {
            assert!(!asks(line), "{line}");
        }
    }
}
