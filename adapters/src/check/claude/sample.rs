//! Test helpers that put one hook in a project.

use serde_json::{Value, json};

use crate::check::sample::codes;

/// The codes for settings with one handler, beside other `files`.
pub(crate) fn with_files(
    event: &str,
    matcher: &str,
    handler: Value,
    files: &[(&str, &str)],
) -> String {
    let settings =
        json!({"hooks": {event: [{"matcher": matcher, "hooks": [handler]}]}}).to_string();
    codes(&[&[(".claude/settings.json", settings.as_str())], files].concat())
}

pub(crate) fn handler(event: &str, matcher: &str, handler: Value) -> String {
    with_files(event, matcher, handler, &[])
}

pub(crate) fn command(event: &str, matcher: &str, command: &str) -> String {
    handler(event, matcher, json!({"type": "command", "command": command}))
}

/// The codes for a script that a hook runs by its full path.
pub(crate) fn script(event: &str, matcher: &str, name: &str, text: &str) -> String {
    let handler = json!({"type": "command", "command": format!("\"$CLAUDE_PROJECT_DIR\"/{name}")});
    with_files(event, matcher, handler, &[(name, text)])
}

/// The codes for a command handler that has one further key.
pub(crate) fn with_key(event: &str, matcher: &str, key: &str, value: Value) -> String {
    handler(event, matcher, json!({"type": "command", "command": "true", key: value}))
}
