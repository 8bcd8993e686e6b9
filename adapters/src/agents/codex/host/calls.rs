//! Codex's events about a call: before it, at its approval, and after it.

use hookspan_core::{ActionKind, EventKind as Kind, ToolCall, ToolResult};
use serde_json::Value;

use super::transcript::{Transcript, split_header};
use crate::{
    agents::codex::tools::{WORKDIR, shell},
    command::incoming::Incoming,
};

/// The call as the model made it, with its folder in its input.
pub(super) fn call(event: &mut Incoming<'_>) -> Result<ToolCall, String> {
    let mut call = event.call()?;
    if !matches!(&*call.name, "Bash" | "apply_patch") || !call.input.is_object() {
        return Ok(call);
    }
    if event.session.cwd.as_os_str() != event.text("cwd").as_str() {
        call.input[WORKDIR] = event.text("cwd").into();
    }
    event.hide_sourcing(&mut call);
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
    let is_built_in = is_shell || call.name == "apply_patch";
    // Behind another command, Codex would no longer report a patch.
    event.before_tool_sourcing(call, is_shell, shell::is_patch);
    if let Some(Value::Object(input)) = event.draft.answer.input.as_mut().filter(|_| is_built_in) {
        input.shift_remove(WORKDIR);
    }
    Ok(())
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
    let code = result.exit_code.filter(|&code| code != 0);
    if let Some(new) = event.tool_ended(call, result) {
        // The reason of a block takes the result's place, and must not be blank.
        let status =
            code.map(|code| format!("\nProcess exited with code {code}")).unwrap_or_default();
        event.draft.block(
            if new.text.trim().is_empty() { "(no output)".into() } else { new.text } + &status,
        );
    }
    Ok(())
}
