//! Codex's events about a call: before it, at its approval, and after it.

use std::{collections::BTreeMap, io};

use hookspan_core::{ActionKind, EventKind as Kind, Payload, ToolCall, ToolResult};
use serde_json::{Value, json};

use super::transcript::{Transcript, split_header};
use crate::{
    agents::codex::{
        TABLE,
        tools::{WORKDIR, shell},
    },
    command::{exports, incoming::Incoming, notes::Note},
    syntax::shell::quoted,
};

/// Ends the line that gives a command its variables, and by which that is known again.
const SOURCED: &str = " # hookspan\n";

/// The variables that hooks have set for every command of the event's session.
pub(super) fn session_variables(event: &Incoming<'_>) -> io::Result<Note> {
    Note::about(&TABLE, &format!("variables {}", event.session.id))
}

/// The call as the model made it, with its folder in its input.
pub(super) fn call(event: &mut Incoming<'_>) -> Result<ToolCall, String> {
    let mut call = event.call()?;
    if !matches!(&*call.name, "Bash" | "apply_patch") || !call.input.is_object() {
        return Ok(call);
    }
    if event.session.cwd.as_os_str() != event.text("cwd").as_str() {
        call.input[WORKDIR] = event.text("cwd").into();
    }
    let own = session_variables(event).ok().and_then(|note| Some(note.0.parent()?.to_owned()));
    if let Some((line, rest)) =
        call.input["command"].as_str().and_then(|text| text.split_once(SOURCED))
        && let Some([dot, file]) = shlex::split(line).as_deref()
        && own.is_some_and(|own| {
            dot == "."
                && std::path::Path::new(file).parent() == Some(&own)
                && line == format!(". {}", quoted(file))
        })
        && event.row.spec.kind != Kind::BeforeTool
    {
        call.input["command"] = rest.to_owned().into();
    }
    Ok(call)
}

pub(super) fn before(transcript: &Transcript, event: &mut Incoming<'_>) -> Result<(), String> {
    let call = call(event)?;
    let (is_shell, hooks, session) = (call.name == "Bash", event.hooks, &event.session);
    if is_shell
        && hooks.listens(Kind::BeforeTool, session)
        && hooks.watches(&[ActionKind::Run], session)
        && transcript.has_terminal(&call.id)
    {
        let why = "hookspan blocked this call because no hook would see what is typed into its terminal. Run it without `tty`.";
        event.draft.block(why.into());
        return Ok(());
    }
    let (fixed, is_built_in) = (
        session_variables(event).ok().and_then(|note| note.read()),
        is_shell || call.name == "apply_patch",
    );
    event.before_tool(call, is_shell, |variables, input| {
        export(fixed.unwrap_or_default(), variables, input)
    });
    if let Some(Value::Object(input)) = event.draft.answer.input.as_mut().filter(|_| is_built_in) {
        input.shift_remove(WORKDIR);
    }
    Ok(())
}

/// Has the command read its variables from a private file, so that no value reaches the conversation.
fn export(
    fixed: String,
    variables: &BTreeMap<String, String>,
    input: &Value,
) -> io::Result<Option<Value>> {
    let (script, command) =
        (fixed + &exports::script(variables), input["command"].as_str().unwrap_or_default());
    // Behind another command, Codex would no longer report a patch.
    if script.is_empty() || shell::is_patch(command) {
        return Ok(None);
    }
    let note = Note::about(&TABLE, &script)?;
    note.write(&script)?;
    Ok(Some(
        json!({"command": format!(". {}{SOURCED}{command}", quoted(&note.0.to_string_lossy()))}),
    ))
}

pub(super) fn after(transcript: &Transcript, event: &mut Incoming<'_>) -> Result<(), String> {
    let (call, response) = (call(event)?, event.response());
    let blocks = response["content"]
        .as_array()
        .map(|blocks| blocks.iter().filter_map(|block| block["text"].as_str()));
    let text = match (&response, blocks) {
        (Value::String(text), _) if call.name == "apply_patch" => split_header(text).1.into(),
        (Value::String(text), _) => text.clone(),
        (_, Some(texts)) if response["structuredContent"].is_null() => {
            texts.collect::<Vec<_>>().join("\n")
        }
        (other, _) => other.to_string(),
    };
    let mut result = ToolResult::new(&text, response["isError"] == true);
    result.exit_code = (call.name == "Bash").then(|| transcript.exit_code(&call.id)).flatten();
    result.is_error |= result.exit_code.is_some_and(|code| code != 0);
    let (failed, code) = (result.is_error, result.exit_code.filter(|&code| code != 0));
    let outcome = event.raise(
        if failed { Kind::ToolFailed } else { Kind::AfterTool },
        Payload::ToolResult { call, result },
    );
    if let Some(new) = outcome.rewrites.result.filter(|new| new.text != text) {
        // The reason of a block takes the result's place, and must not be blank.
        let status =
            code.map(|code| format!("\nProcess exited with code {code}")).unwrap_or_default();
        event.draft.block(
            if new.text.trim().is_empty() { "(no output)".into() } else { new.text } + &status,
        );
    }
    Ok(())
}
