//! Guesses which agent sent an event that was meant for another's hooks.

use std::env;

use serde_json::Value;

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
        "VS Code"
    } else if !has("timestamp") && (has("prompt_id") || is_set("CLAUDE_PROJECT_DIR")) {
        "Claude Code"
    } else {
        "another agent"
    }
}
