//! Completes a sample event for `hookspan fire` with what only Claude Code's events have.

use hookspan_core::{Event, EventKind as Kind, Original, Payload, ToolCall, adapter::Sample};
use serde_json::{Value, json};

use crate::syntax::text::text_of;

pub(crate) fn complete(event: &mut Event, given: Sample<'_>) {
    let kind = event.kind;
    let word =
        |key: &str, default| event.fields.get(key).and_then(Value::as_str).unwrap_or(default);
    let file = |key, default, cause: &str| Payload::File {
        path: given.places.resolve(word(key, default)),
        cause: cause.into(),
    };
    match (kind, &mut event.payload) {
        (Kind::ConfigChanged, payload) => {
            *payload =
                file("file_path", ".claude/settings.json", word("source", "project_settings"));
        }
        (Kind::InstructionsLoaded, payload) => {
            *payload = file("file_path", "CLAUDE.md", word("load_reason", "session_start"));
        }
        (Kind::WorktreeCreate | Kind::WorktreeRemove, payload) => {
            *payload = file("worktree_path", ".claude/worktrees/feature", "");
        }
        (Kind::AfterTool, Payload::ToolResult { call, result }) => {
            result.original = original(call, given)
        }
        (Kind::SessionStart, _) => {
            event.session.model.get_or_insert_with(|| "claude-opus-5-6".into());
        }
        _ => {}
    }
    for (key, value) in own_fields(kind, given).as_object().into_iter().flatten() {
        event.fields.entry(key).or_insert_with(|| value.clone());
    }
}

/// The fields of the events that no other system has.
fn own_fields(kind: Kind, sample: Sample<'_>) -> Value {
    match kind {
        Kind::Setup => json!({"trigger": "init"}),
        Kind::SkillShellCommand => json!({
            "tool_name": "Bash", "tool_input": {"command": "git status"}, "tool_use_id": "toolu_01",
            "command_name": "review", "command_source": "projectSettings", "invoked_by": "user",
        }),
        Kind::BeforeModelSwitch | Kind::AfterModelSwitch => json!({
            "from_model": "claude-opus-5-6", "to_model": "claude-sonnet-4-5",
            "requested_model": "sonnet", "source": "command",
        }),
        Kind::DirectoryAdded => json!({
            "directory": sample.places.resolve("../library").to_string_lossy(),
            "source": "register_repo_root",
        }),
        Kind::TaskCreated | Kind::TaskCompleted => json!({
            "task_id": "1", "task_subject": "Fix the failing test", "task_description": "",
        }),
        Kind::Elicitation => json!({
            "mcp_server_name": "example", "message": "Go ahead?", "mode": "form",
            "requested_schema": {"type": "object", "properties": {}},
        }),
        Kind::ElicitationResult => json!({
            "mcp_server_name": "example", "mode": "form", "action": "accept", "content": {},
        }),
        Kind::TeammateIdle => json!({"teammate_name": "reviewer", "team_name": "team"}),
        _ => Value::Null,
    }
}

/// The file that a call changes, as that is now.
fn original(call: &ToolCall, sample: Sample<'_>) -> Option<Original> {
    let file =
        call.input["file_path"].as_str().filter(|_| matches!(&*call.name, "Edit" | "Write"))?;
    let text = text_of(&sample.places.resolve(file));
    let text = match call.input["old_string"].as_str() {
        Some(old) => text.filter(|text| text.contains(old)).or_else(|| Some(format!("{old}\n"))),
        None => text,
    };
    Some(text.map_or(Original::Absent, Original::Text))
}
