//! Lets hooks change the output of a command that fails, before Claude Code reads it.
//!
//! Claude Code takes no new result for a failed call. But a command's output goes to a file, which
//! it reads once the shell has exited. So the shell gets an exit trap that calls the bridge, and the
//! bridge rewrites that file. The command stays as it is, and so do the permission rules for it.
//! Where the trap does not run, as after `exec` or in the sandbox, `stopped` keeps the result back.

use std::{
    env,
    fs::{self, File},
    io::{self, Read},
    path::{Path, PathBuf},
};

use hookspan_core::{
    EventKind as Kind, ToolCall, ToolResult,
    adapter::{Dispatch, EventError},
    engine::Note,
};
use serde_json::{Value, json};

use super::{agent, capabilities::FAILED_RESULT_KEPT};
use crate::{
    agents::claude::TABLE,
    command::{
        answer::Keys,
        host::{incoming::Incoming, transcript::Transcript},
    },
    state,
    syntax::shell::quoted,
};

/// The key of the exit status in the trap's message, which no event of Claude Code's has.
const STATUS: &str = "hookspan_exit_status";
/// The variable that holds the shell's whole command line. The model's command is one of its words.
const LINE: &str = "HOOKSPAN_SHELL_LINE";
/// Far more than Claude Code reads of a failed command's output.
const MAX_BYTES: u64 = 1 << 20;

/// The shell code that sets the trap, if a hook may change the result of a failed call.
pub(super) fn trap(event: &Incoming<'_>) -> io::Result<Option<String>> {
    if !event.hooks.listens(Kind::ToolFailed, &event.session)
        || !event.hooks.may_suffer(&FAILED_RESULT_KEPT)
    {
        return Ok(None);
    }
    let words = [env::current_exe()?.into()].into_iter().chain(env::args_os().skip(1));
    let bridge: Vec<_> = words.map(|word| quoted(&word.to_string_lossy())).collect();
    let folder = state::of_session(&TABLE, &event.session.id).folder()?;
    let folder = quoted(&folder.to_string_lossy());
    let session = quoted(&json!(event.session.id).to_string());
    // The bridge gets the output file as its stderr. In the sandbox it could not write its state.
    let call = format!(
        r#"[ ! -w {folder} ] || printf '{{"session_id": %s, "{STATUS}": %s}}' {session} "$hookspan_status" | {LINE}="${{BASH_EXECUTION_STRING:-${{ZSH_EXECUTION_STRING:-}}}}" {} 2>&1 >/dev/null || :; "#,
        bridge.join(" ")
    );
    // A shell has one exit trap, which the bridges of several scopes share.
    Ok(Some(format!(
        r#"hookspan_on_failure="${{hookspan_on_failure:-}}"{}
trap 'hookspan_status=$?; [ "$hookspan_status" = 0 ] || eval "$hookspan_on_failure"' EXIT
"#,
        quoted(&call)
    )))
}

/// Where the event of a running command is kept, since the shell does not know the call's id.
fn running(session_id: &str, command: &str) -> io::Result<Note> {
    state::of_session(&TABLE, session_id).note(("running", command))
}

fn answered(event: &Incoming<'_>, call: &ToolCall) -> io::Result<Note> {
    event.note(&format!("answered in the shell {}", call.id))
}

/// Keeps the event of a command that is about to run with `input`, for the trap.
pub(super) fn remember(event: &Incoming<'_>, input: Value) -> io::Result<()> {
    let note = running(&event.session.id, input["command"].as_str().unwrap_or_default())?;
    let mut message = event.message.clone();
    message["hook_event_name"] = "PostToolUseFailure".into();
    message["tool_input"] = input;
    note.write(&message.to_string())
}

pub(super) fn is_from_trap(message: &Value) -> bool {
    message[STATUS].is_i64()
}

/// Runs the hooks on the output of the command whose shell is exiting, and rewrites that output.
pub(super) fn answer_trap(
    transcript: &Transcript,
    from_trap: &Value,
    hooks: &dyn Dispatch,
) -> Result<(), EventError> {
    let session_id = from_trap["session_id"].as_str().unwrap_or_default();
    let Some(path) = output_file(session_id) else { return Ok(()) };
    let words = env::var(LINE).ok().and_then(|line| shlex::split(&line)).unwrap_or_default();
    let kept = words.iter().find_map(|word| running(session_id, word).ok()?.take());
    let Some(message) = kept.and_then(|text| serde_json::from_str(&text).ok()) else {
        return Ok(());
    };
    let Some(mut event) = Incoming::open(&TABLE, transcript, message, hooks)? else {
        return Ok(());
    };
    agent::join(&mut event);
    let doing = format!("filter {}", path.display());
    let cannot = EventError::cannot(&doing);
    let mut bytes = Vec::new();
    File::open(&path)
        .and_then(|file| file.take(MAX_BYTES).read_to_end(&mut bytes))
        .map_err(cannot)?;
    let old = String::from_utf8_lossy(&bytes).trim_end().to_owned();
    let result = ToolResult {
        exit_code: from_trap[STATUS].as_i64().and_then(|status| status.try_into().ok()),
        ..ToolResult::new(&old, true)
    };
    let call = event.call()?;
    let note = answered(&event, &call).map_err(cannot)?;
    let new = event.tool_ended(call, result).map(|new| new.text);
    if let Some(new) = &new {
        fs::write(&path, new).map_err(cannot)?;
    }
    let record = json!({"output": new.unwrap_or(old), "answer": event.finish()});
    note.write(&record.to_string()).map_err(cannot)
}

/// The file in which Claude Code collects the command's output. The command may have pointed the
/// shell's output at a file of the user's, and that must never be rewritten.
fn output_file(session_id: &str) -> Option<PathBuf> {
    let tasks = Path::new(session_id).join("tasks");
    path_of_stderr().filter(|path| path.parent().is_some_and(|folder| folder.ends_with(tasks)))
}

#[cfg(not(target_vendor = "apple"))]
fn path_of_stderr() -> Option<PathBuf> {
    fs::read_link("/proc/self/fd/2").ok()
}

#[cfg(target_vendor = "apple")]
fn path_of_stderr() -> Option<PathBuf> {
    rustix::fs::getpath(io::stderr()).ok()?.into_string().ok().map(PathBuf::from)
}

/// Returns whether the hooks have seen all of the result `text` from the trap, and if so passes on what they said.
pub(super) fn replay(event: &mut Incoming<'_>, call: &ToolCall, text: &str) -> bool {
    let Some(command) = call.input["command"].as_str() else { return false };
    // A command in the background must not raise a second result when it exits.
    running(&event.session.id, command).map(|note| note.take()).ok();
    let kept = answered(event, call).ok().and_then(|note| note.take());
    let Some(record) = kept.and_then(|text| serde_json::from_str::<Value>(&text).ok()) else {
        return false;
    };
    // A process that the command left running may have printed more since.
    let seen = record["output"].as_str().unwrap_or_default();
    let is_cut = |line: &str| line.starts_with("... [") && line.ends_with(" truncated] ...");
    if !text.lines().all(|line| is_cut(line) || seen.contains(line)) {
        return false;
    }
    let said = Keys::CONTEXT.read(&record["answer"]);
    said.context.into_iter().for_each(|context| event.draft.show(context));
    said.notice.into_iter().for_each(|notice| event.draft.notify(notice));
    event.draft.answer.halt = said.halt;
    true
}
