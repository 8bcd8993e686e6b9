//! What a Claude Code hook reads on its stdin.

use std::path::Path;

use hookspan_core::{
    Event, EventKind, Fields, Payload, System, ToolCall, ToolResult,
    adapter::{Context, Workplace},
};
use serde_json::{Value, json};

use super::{events::Row, response, tools, transcript};

/// The members of an object that are not null.
pub(super) fn present_fields(object: Value) -> impl Iterator<Item = (String, Value)> {
    let fields = if let Value::Object(fields) = object { fields } else { Fields::new() };
    fields.into_iter().filter(|(_, value)| !value.is_null())
}

/// The whole payload, in the order in which Claude Code writes it.
pub(super) fn build(row: &Row, event: &Event, context: &dyn Context, prompt_id: &str) -> Value {
    let (session, kind) = (&event.session, event.kind);
    let in_turn = kind.concerns_tool()
        || matches!(kind, EventKind::ToolBatch | EventKind::Stop | EventKind::SubagentStop);
    let has_mode = in_turn || matches!(kind, EventKind::PromptSubmit | EventKind::SlashCommand);
    let has_prompt = !matches!(kind, EventKind::SessionStart | EventKind::Setup);
    let mode = if session.skips_permissions { "bypassPermissions" } else { "default" };
    let subagent = match &event.payload {
        Payload::Subagent { subagent, .. } => Some(subagent),
        _ => session.subagent.as_ref(),
    };
    let mut fields: Fields = present_fields(json!({
        "session_id": session.id,
        "transcript_path": text(&transcript::path(context, &session.id, None)),
        "cwd": text(&session.cwd),
        "prompt_id": has_prompt.then_some(prompt_id),
        "permission_mode": has_mode.then_some(mode),
        "agent_id": subagent.map(|one| &one.id),
        "agent_type": subagent.map(|one| &one.name),
        "model": session.model.as_ref().filter(|_| in_turn),
        "hook_event_name": row.spec.name,
    }))
    .collect();
    if let Value::Object(own) = own_fields(event, context) {
        fields.extend(own);
    }
    if event.system == System::Claude {
        fields.extend(event.fields.clone());
    }
    fields.into()
}

/// The value that matchers are tested against, found without building the payload.
pub(super) fn subject<'a>(row: &Row, event: &'a Event) -> Option<&'a str> {
    let key = row.subject?;
    let given = event.fields.get(key).filter(|_| event.system == System::Claude);
    let subject = given.and_then(Value::as_str).or(match &event.payload {
        Payload::Tool { call } | Payload::ToolResult { call, .. } => Some(call.name.as_str()),
        Payload::SessionStart { source: word }
        | Payload::SessionEnd { reason: word }
        | Payload::SlashCommand { name: word, .. }
        | Payload::Compaction { trigger: word, .. }
        | Payload::Notification { kind: word, .. } => Some(word),
        Payload::Failure { error } => Some(failure_word(error)),
        Payload::Subagent { subagent, .. } => Some(&subagent.name),
        Payload::File { path, .. } if key == "file_path" => path.to_str(),
        Payload::File { cause, .. } => Some(cause),
        _ if event.kind == EventKind::Interrupt => Some("user"),
        _ => None,
    })?;
    if key == "file_path" { subject.rsplit('/').next() } else { Some(subject) }
}

/// StopFailure names its error by one word, where other agents give a sentence.
fn failure_word(error: &str) -> &str {
    let is_word = !error.is_empty() && error.chars().all(|c| c.is_ascii_lowercase() || c == '_');
    if is_word { error } else { "unknown" }
}

fn text(path: &Path) -> Value {
    path.to_string_lossy().into()
}

fn own_fields(event: &Event, context: &dyn Context) -> Value {
    let at = Workplace::new(&event.session.cwd, &context.places().home);
    match &event.payload {
        Payload::SessionStart { source } => json!({"source": source}),
        Payload::SessionEnd { reason } => json!({"reason": reason}),
        Payload::Prompt { text, .. } => json!({"prompt": text}),
        Payload::SlashCommand { name, arguments } => json!({
            "expansion_type": "slash_command",
            "command_name": name,
            "command_args": arguments,
            "command_source": "projectSettings",
            "prompt": format!("/{name} {arguments}").trim_end(),
        }),
        Payload::Tool { call } => tool_fields(event, call, None, at),
        Payload::ToolResult { call, result } => tool_fields(event, call, Some(result), at),
        Payload::ToolBatch { calls } => {
            let shown = calls.iter().flat_map(|(call, result)| {
                transcript::as_claude(call, context, at).into_iter().map(|call| {
                    json!({
                        "tool_name": call.name, "tool_input": call.input,
                        "tool_use_id": call.id, "tool_response": result.text,
                    })
                })
            });
            json!({"tool_calls": shown.collect::<Vec<_>>()})
        }
        Payload::Stop { continued, last_message } => json!({
            "stop_hook_active": continued,
            "last_assistant_message": last_message,
            "background_tasks": [],
            "session_crons": [],
        }),
        Payload::Subagent { subagent, continued, last_message, .. }
            if event.kind == EventKind::SubagentStop =>
        {
            let path = transcript::path(context, &event.session.id, Some(&subagent.id));
            json!({
                "stop_hook_active": continued,
                "agent_transcript_path": text(&path),
                "last_assistant_message": last_message,
                "background_tasks": [],
                "session_crons": [],
            })
        }
        Payload::Failure { error } => {
            json!({"error": failure_word(error), "last_assistant_message": error})
        }
        Payload::Compaction { trigger, text } if event.kind == EventKind::BeforeCompaction => {
            json!({"trigger": trigger, "custom_instructions": (!text.is_empty()).then_some(text)})
        }
        Payload::Compaction { trigger, text } => {
            json!({"trigger": trigger, "compact_summary": text})
        }
        Payload::Notification { kind, message } => {
            json!({"message": message, "notification_type": kind})
        }
        Payload::CwdChanged { old, new } => json!({"old_cwd": text(old), "new_cwd": text(new)}),
        Payload::File { path, cause } => match event.kind {
            EventKind::ConfigChanged => json!({"source": cause, "file_path": text(path)}),
            EventKind::InstructionsLoaded => {
                let in_project = path.starts_with(&context.places().project);
                let memory = if in_project { "Project" } else { "User" };
                json!({"file_path": text(path), "memory_type": memory, "load_reason": cause})
            }
            EventKind::WorktreeCreate => {
                json!({"name": path.file_name().unwrap_or_default().to_string_lossy()})
            }
            EventKind::WorktreeRemove => json!({"worktree_path": text(path)}),
            _ => json!({"file_path": text(path), "event": cause}),
        },
        Payload::Message { message } => {
            let id = transcript::uuid(&(&event.session.id, message.index, &message.text));
            json!({"turn_id": id, "message_id": id, "index": 0, "final": true, "delta": message.text})
        }
        _ if event.kind == EventKind::Interrupt => json!({"source": "user"}),
        _ => json!({}),
    }
}

fn tool_fields(
    event: &Event,
    call: &ToolCall,
    result: Option<&ToolResult>,
    at: Workplace<'_>,
) -> Value {
    let mut fields = json!({"tool_name": call.name});
    fields["tool_input"] = tools::normalised(call, at);
    if let Some(result) = result.filter(|_| event.kind == EventKind::AfterTool) {
        let native = result.native.clone().filter(|_| event.system == System::Claude);
        fields["tool_response"] = native.unwrap_or_else(|| response::shaped(call, &result.text));
    }
    if event.kind == EventKind::PermissionAsked {
        fields["permission_suggestions"] = json!([]);
    } else if call.id.is_empty() {
        fields["tool_use_id"] = format!("toolu_{}", transcript::uuid(&call.input)).into();
    } else {
        fields["tool_use_id"] = call.id.as_str().into();
    }
    if event.kind == EventKind::PermissionDenied {
        fields["reason"] = "Permission denied".into();
    }
    if let Some(result) = result {
        if event.kind == EventKind::ToolFailed {
            fields["error"] = response::error(&result.text, result.exit_code).into();
            fields["is_interrupt"] = false.into();
        }
        fields["duration_ms"] = 0.into();
    }
    if let Some((server, _)) = tools::mcp_parts(&call.name) {
        fields["mcp_server"] = json!({"name": server, "source": "project"});
    }
    fields
}
