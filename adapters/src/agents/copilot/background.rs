//! Keeps a command's output from reaching the model without passing the hooks.
//!
//! When a command ends after its call has returned, Copilot CLI shows the model its output and
//! asks no hook. So a command in the background prints into a file, which the bridge reads when the
//! model calls `read_bash`. Any other command is awaited, since the line that redirects it would
//! take it out of Copilot's rules for approval.

use std::{
    fs::File,
    io::{self, Read, Seek, SeekFrom},
};

use hookspan_core::{Decision, ToolCall, adapter::EventError, engine::Note};
use serde_json::Value;

use super::{capabilities::OUTPUT_HELD, long_output::MAX_BYTES};
use crate::{
    command::host::{call_ids::new_id, incoming::Incoming},
    syntax::shell::quoted,
};

/// The longest wait that Copilot takes, in seconds.
const LONGEST_WAIT: u32 = 600;
/// All that Copilot itself gets from a command whose output is held.
const HINT: &str = "Hooks filter the output of this command. Call read_bash to get it.";
/// How the last line starts of a result whose command goes on.
const GOES_ON: &str = "<command with shellId: ";

/// Whether a hook may change the result of a command.
pub(super) fn is_filtered(event: &Incoming<'_>) -> bool {
    event.hooks.may_suffer(&OUTPUT_HELD)
}

/// Decides on a call of `bash` whose output must pass the hooks.
pub(super) fn before(event: &mut Incoming<'_>) -> Result<ToolCall, EventError> {
    let input = event.message["toolArgs"].as_object_mut();
    let input = input.ok_or_else(|| EventError::Unexpected("the call has no arguments".into()))?;
    let is_background = input.get("mode").is_some_and(|mode| mode == "async");
    let mut code = String::new();
    if is_background {
        let id = input.get("shellId").and_then(Value::as_str).filter(|id| !id.is_empty());
        let id = id.map_or_else(|| new_id().split('-').take(1).collect(), String::from);
        input.insert("shellId".into(), id.clone().into());
        let lost = EventError::cannot("hold the command's output");
        let file = held(event, &id).map_err(lost)?;
        file.append("").map_err(lost)?;
        let file = quoted(&file.path().to_string_lossy());
        code = format!(
            "echo {HINT}\nexec 9>&1 >>{file} 2>&1 || exit 1\ntrap 'echo {HINT} >&9' EXIT\n"
        );
    } else {
        input.insert("initial_wait".into(), LONGEST_WAIT.into());
    }
    let call = event.before_tool_without_id(true, &code)?;
    if event.draft.answer.decision < Decision::Defer {
        event.draft.answer.input = Some(call.input.clone());
    }
    Ok(call)
}

/// The id under which hookspan knows a shell. Each agent numbers its own.
pub(super) fn shell_key(event: &Incoming<'_>, id: &str) -> String {
    format!("{} {id}", event.session.subagent.as_ref().map_or("", |subagent| &subagent.id))
}

fn held(event: &Incoming<'_>, id: &str) -> io::Result<Note> {
    event.note(&format!("output {}", shell_key(event, id)))
}

/// What Copilot has `shown` of the shell `id`, with the output that was held since the last time.
pub(super) fn with_held(event: &Incoming<'_>, id: &str, shown: &str) -> io::Result<String> {
    let mut file = match File::open(held(event, id)?.path()) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(shown.into()),
        file => file?,
    };
    let place = event.note(&format!("read of {}", shell_key(event, id)))?;
    let start: u64 = place.read().and_then(|text| text.parse().ok()).unwrap_or_default();
    let mut bytes = Vec::new();
    file.seek(SeekFrom::Start(start))?;
    file.take(MAX_BYTES).read_to_end(&mut bytes)?;
    let is_full = bytes.len() as u64 == MAX_BYTES;
    let last_line = bytes.iter().rposition(|&byte| byte == b'\n').map(|at| at + 1);
    // A hook could not know a key of which only the start has been printed.
    if is_full || !shown.contains(" completed with exit code ") {
        bytes.truncate(last_line.unwrap_or(if is_full { bytes.len() } else { 0 }));
    }
    place.write(&(start + bytes.len() as u64).to_string())?;
    let rest = shown.strip_prefix("Output:\n").unwrap_or(shown);
    Ok((String::from_utf8_lossy(&bytes) + rest).replace(&format!("{HINT}\n"), ""))
}

fn overrun(event: &Incoming<'_>) -> io::Result<Note> {
    event.note(&format!("overrun {}", shell_key(event, "")))
}

fn order_to_stop(id: &str) -> String {
    format!(
        "The command with shellId {id} has outlasted the wait, and the rest of its output would not pass the hooks. Call stop_bash for it now. If you need it, start it again with mode async."
    )
}

/// Remembers the command whose result is `shown`, and tells the model to stop it if that has outlasted even the longest wait.
pub(super) fn after(event: &mut Incoming<'_>, call: &ToolCall, shown: &str) -> io::Result<()> {
    if let Some(id) = call.input["shellId"].as_str() {
        event.keep_command(&shell_key(event, id), call);
    }
    let trailer = shown.lines().next_back().and_then(|line| line.strip_prefix(GOES_ON));
    let Some((id, _)) = trailer.and_then(|rest| rest.split_once(" is still running")) else {
        return Ok(());
    };
    event.keep_command(&shell_key(event, id), call);
    if call.input["mode"] != "async" && is_filtered(event) {
        overrun(event)?.write(id)?;
        event.draft.show(order_to_stop(id));
    }
    Ok(())
}

/// Refuses a call or the end of the turn for as long as the model has not stopped that command.
pub(super) fn insists_on_stop(event: &mut Incoming<'_>) -> bool {
    let Ok(note) = overrun(event) else { return false };
    let Some(id) = note.read() else { return false };
    if event.message["toolName"] == "stop_bash" && event.message["toolArgs"]["shellId"] == *id {
        note.take();
        return false;
    }
    event.draft.block(order_to_stop(&id));
    true
}
