//! Tells which agent sent an event that was meant for another's hooks.

use std::env;

use hookspan_core::System;
use serde_json::Value;

const UNKNOWN: &str = "another agent";
const VS_CODE: &str = "VS Code";

/// Whether `event` names the session of the Claude Code that started this process.
pub(crate) fn is_of_claude_session(event: &Value) -> bool {
    env::var("CLAUDE_CODE_SESSION_ID").is_ok_and(|id| event["session_id"] == id)
}

/// The agent that `event` is from, if it is positively known to be another than `host`.
pub(crate) fn stranger(host: System, event: &Value) -> Option<&'static str> {
    let is_set = |name| env::var_os(name).is_some();
    // Copilot CLI's own events have a number there, and no name.
    let is_timed_and_named = event["timestamp"].is_string() && event["hook_event_name"].is_string();
    match host {
        System::Claude | System::Copilot if event["cursor_version"].is_string() => Some("Cursor"),
        System::Claude if is_timed_and_named && !is_of_claude_session(event) => {
            Some(guess(event)).filter(|name| *name != UNKNOWN)
        }
        System::Copilot if is_timed_and_named && !is_set("COPILOT_CLI") => Some(VS_CODE),
        _ => None,
    }
}

/// The agent that `event` seems to be from. Variables alone prove nothing, since any agent may have
/// been started from another's shell, so ask only once the event is known to be a stranger's.
pub(crate) fn guess(event: &Value) -> &'static str {
    let (has, is_set) = (|key| event.get(key).is_some(), |name| env::var_os(name).is_some());
    if has("cursor_version") {
        "Cursor"
    } else if has("toolName") || has("timestamp") && is_set("COPILOT_CLI") {
        "Copilot CLI"
    } else if event["hook_event_name"] == "BeforeTool" || event["hook_event_name"] == "BeforeAgent"
    {
        "Gemini CLI"
    } else if has("timestamp") && is_set("VSCODE_PID") {
        VS_CODE
    } else if !has("timestamp") && (has("prompt_id") || is_set("CLAUDE_PROJECT_DIR")) {
        "Claude Code"
    } else {
        UNKNOWN
    }
}
