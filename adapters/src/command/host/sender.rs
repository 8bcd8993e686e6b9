//! Tells which agent sent an event, since some agents load the hooks that were registered for others.

use std::env;

use serde_json::Value;

pub(crate) const UNKNOWN: &str = "another agent";
pub(crate) const VS_CODE: &str = "VS Code";

/// Cursor's name, if `event` is Cursor's.
pub(crate) fn cursor(event: &Value) -> Option<&'static str> {
    event["cursor_version"].is_string().then_some("Cursor")
}

/// Whether `event` has its name and a time in text, as the events of VS Code and Gemini CLI do.
pub(crate) fn is_timed_and_named(event: &Value) -> bool {
    event["timestamp"].is_string() && event["hook_event_name"].is_string()
}

/// The agent that `event` seems to be from. Variables alone prove nothing, since any agent may have
/// been started from another's shell, so ask only once the event is known to come from another agent.
pub(crate) fn guess(event: &Value) -> &'static str {
    let has = |key| event.get(key).is_some();
    let is_set = |name| env::var_os(name).is_some();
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
