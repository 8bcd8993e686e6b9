//! Answers Codex's events before a call, at its approval, and after it.

use hookspan_core::{
    ActionKind, Decision, EventKind as Kind, Message, ToolCall, ToolResult, adapter::EventError,
    engine::Note,
};
use serde_json::{Value, json};

use super::{
    capabilities::TASK_ENCRYPTED,
    held_output,
    history::{is_in_script, split_header},
    terminal::{self, Terminal},
    transcript,
};
use crate::{
    agents::codex::tools::{AGENT_TYPE, FOLLOW_UP, SPAWN, WORKDIR, shell, shell_patch},
    command::host::incoming::Incoming,
};

const SCRIPT_ENDED: &str = "The last call of your script did run. Its result has passed through hooks, and Codex can only hand that over as an error: the text between `Script error:` and this note is that result. Do not repeat the call, and go on with what the script had left to do.";

const NO_SUBAGENT: &str = "hookspan blocked this call because the subagent's task is encrypted, and a hook must read it. Do the work yourself, without a subagent.";
/// How the text starts that Codex gives hooks in place of a long output.
const CUT: &str = "Warning: truncated output";

/// The call as the model made it, with its folder or its type of subagent in its input.
pub(super) fn call(event: &mut Incoming<'_>) -> Result<ToolCall, EventError> {
    let mut call = event.call()?;
    if call.name == FOLLOW_UP
        && let Some(kind) = type_note(event, &call.input["target"]).as_ref().and_then(Note::read)
    {
        call.input[AGENT_TYPE] = kind.into();
    }
    if !matches!(&*call.name, "Bash" | "apply_patch") || !call.input.is_object() {
        return Ok(call);
    }
    if event.session.cwd.as_os_str() != event.text("cwd").as_str() {
        call.input[WORKDIR] = event.text("cwd").into();
    }
    let checked = call.input["command"].as_str().filter(|_| event.row.kind != Kind::BeforeTool);
    if let Some(command) = checked.and_then(|text| text.strip_prefix(&shell::terminal_check())) {
        call.input["command"] = command.into();
    }
    event.hide_sourcing(&mut call);
    Ok(call)
}

/// Where the type of the subagent with this name is kept, since a further task does not give it.
fn type_note(event: &Incoming<'_>, name: &Value) -> Option<Note> {
    event.note(&format!("subagent {}", name.as_str()?.rsplit('/').next()?)).ok()
}

pub(super) fn before(event: &mut Incoming<'_>) -> Result<(), EventError> {
    let call = call(event)?;
    if is_in_script(&call.id) {
        // Codex records such a call only once it has ended.
        let reply = Message::calling(call.clone());
        event.transcript.lag().unwritten.push(reply);
    }
    if has_encrypted_task(&call) && event.hooks.may_suffer(&TASK_ENCRYPTED) {
        event.draft.block(NO_SUBAGENT.into());
        return Ok(());
    }
    let is_shell = call.name == "Bash";
    let command = call.input["command"].as_str().unwrap_or_default();
    // Codex starts no shell for a patch that it applies itself.
    let is_command = is_shell && !shell_patch::is_patch(command);
    if is_command {
        // The hooks may have changed since the session began.
        held_output::announce(event);
    }
    let is_held = is_command && held_output::is_needed(event);
    let is_guarded = is_held
        || is_command
            && event.hooks.listens(Kind::BeforeTool, &event.session)
            && event.hooks.watches(&[ActionKind::Run], &event.session);
    let terminal = if is_guarded { terminal::asked_for(&call.id, event) } else { Terminal::No };
    if terminal == Terminal::Yes {
        event.draft.block(shell::NO_TERMINAL.into());
        return Ok(());
    }
    let unchecked = (terminal == Terminal::Unknown).then(|| json!({"command": command}));
    let added = match &*call.name {
        "Bash" | "apply_patch" => Some(WORKDIR),
        FOLLOW_UP => Some(AGENT_TYPE),
        _ => None,
    };
    let spawned = (call.name == SPAWN).then(|| call.input.clone());
    event.before_tool_sourcing(call, is_shell, |variables, command| match command {
        // Behind another command, Codex would no longer report a patch.
        _ if shell_patch::is_patch(command) => String::new(),
        _ if is_held => variables + &held_output::script(command),
        _ => variables,
    });
    if event.draft.answer.decision >= Decision::Defer {
        return Ok(());
    }
    if is_held {
        event.draft.is_call_changed = true;
        held_output::explain(event);
    }
    let answer = &mut event.draft.answer;
    if let (Some(Value::Object(input)), Some(key)) = (&mut answer.input, added) {
        input.shift_remove(key);
    }
    if let Some(original) = unchecked {
        let input = answer.input.get_or_insert(original);
        if let Some(command) = input["command"].as_str().filter(|new| !shell_patch::is_patch(new)) {
            input["command"] = (shell::terminal_check() + command).into();
            event.draft.is_call_changed = true;
        }
    }
    match spawned {
        Some(input) => keep_type(event, event.draft.answer.input.as_ref().unwrap_or(&input)),
        None => Ok(()),
    }
}

/// Whether the call gives a subagent a task that OpenAI's API has encrypted, as a Fernet token.
fn has_encrypted_task(call: &ToolCall) -> bool {
    let task = call.input["message"].as_str().unwrap_or_default();
    [SPAWN, FOLLOW_UP].contains(&&*call.name) && task.starts_with("gAAAA") && !task.contains(' ')
}

fn keep_type(event: &Incoming<'_>, spawn: &Value) -> Result<(), EventError> {
    let Some(note) = type_note(event, &spawn["task_name"]) else { return Ok(()) };
    note.write(spawn[AGENT_TYPE].as_str().unwrap_or("default"))
        .map_err(EventError::cannot("keep the type of the subagent"))
}

pub(super) fn after(event: &mut Incoming<'_>) -> Result<(), EventError> {
    let call = call(event)?;
    let response = event.response();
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
    result.exit_code =
        (call.name == "Bash").then(|| transcript::exit_code(event.transcript, &call.id)).flatten();
    result.is_error |= result.exit_code.is_some_and(|code| code != 0);
    let code = result.exit_code.filter(|&code| code != 0);
    // A patch in the shell is a call of its own, under the command's.
    let is_scripted = is_in_script(&call.id) || is_in_script(&event.text("parent_tool_use_id"));
    let is_silent = call.name == "apply_patch" && is_in_script(&call.id);
    let is_text = |block: &Value| block["type"] == "text";
    let is_all_text = matches!(&*call.name, "Bash" | "apply_patch")
        || response["content"].as_array().is_some_and(|blocks| blocks.iter().all(is_text));
    // A script would get all of a long output, and so the part that no hook has seen.
    let is_cut = is_scripted && text.starts_with(CUT) && held_output::is_needed(event);
    let unchanged = is_cut.then(|| result.clone());
    let Some(new) = event.tool_ended(call, result).or(unchanged) else { return Ok(()) };
    // A block throws in a script, and would repeat what one of Codex's own hooks takes out.
    // So it is kept for a result that the model must not get.
    match new.text.strip_prefix(text.trim_end()) {
        Some(added) if is_all_text && !is_cut => event.draft.show(added.trim().into()),
        None if is_silent => event.draft.show(new.text),
        _ => {
            // The reason of a block takes the result's place, and must not be blank.
            let status =
                code.map(|code| format!("\nProcess exited with code {code}")).unwrap_or_default();
            let shown = if new.text.trim().is_empty() { "(no output)".into() } else { new.text };
            event.draft.block(shown + &status);
            if is_scripted {
                event.draft.show(SCRIPT_ENDED.into());
            }
        }
    }
    Ok(())
}
