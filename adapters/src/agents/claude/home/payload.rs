//! Builds the JSON that a Claude Code hook reads on its stdin.

use std::path::Path;

use hookspan_core::{
    Event, EventKind, Fields, Payload, Places, System, ToolCall, ToolResult,
    adapter::{Context, PathBase},
};
use serde_json::{Value, json};

use super::{OpenEvent, mcp, transcript};
use crate::{
    agents::claude::{source::folders, tools, tools::results},
    command::{
        home::{
            payload,
            payload::{permission_mode, present_fields},
        },
        table::Row,
        tools::rows::mcp_parts,
    },
};

/// The whole payload, in the order in which Claude Code writes it.
pub(crate) fn build(open: &OpenEvent<'_>, prompt_id: &str) -> Value {
    let OpenEvent { row, event, context, .. } = *open;
    let session = &event.session;
    let kind = event.kind;
    let in_turn = kind.concerns_tool()
        || matches!(kind, EventKind::ToolBatch | EventKind::Stop | EventKind::SubagentStop);
    let is_compacted =
        matches!(&event.payload, Payload::SessionStart { source } if source == "compact");
    let has_model = in_turn || kind == EventKind::StopFailed;
    let has_mode = in_turn || matches!(kind, EventKind::PromptSubmit | EventKind::SlashCommand);
    let has_prompt = match &event.payload {
        Payload::SessionStart { .. } => is_compacted,
        Payload::File { cause, .. } => cause != "session_start",
        _ => kind != EventKind::Setup,
    };
    let window = session.context_window.map(|size| json!({"context_window_size": size}));
    let subagent = payload::subagent(event);
    let mut fields: Fields = present_fields(json!({
        "session_id": session.id,
        "transcript_path": text(&transcript::path(context, event, None)),
        "cwd": text(&session.cwd),
        "prompt_id": has_prompt.then_some(prompt_id),
        "permission_mode": has_mode.then_some(permission_mode(session)),
        "agent_id": subagent.map(|one| &one.id),
        "agent_type": subagent.map(|one| &one.name).or(open.run_settings().agent.as_ref()),
        "model": session.model.as_ref().filter(|_| has_model || is_compacted),
        "context_window": window.filter(|_| has_model),
        "hook_event_name": row.name,
    }))
    .collect();
    if let Value::Object(own) = own_fields(event, context) {
        fields.extend(own);
    }
    // Only Claude Code knows these. A sample of its own events has them.
    if context.host().system != System::Claude {
        fields.retain(|key, _| {
            !["background_tasks", "permission_suggestions"].contains(&key.as_str())
        });
    }
    if let Some((server, _)) = event.call().and_then(|call| mcp_parts(&call.name)) {
        let source = mcp::source(server, context.places());
        let source = source.or((context.host().system == System::Claude).then_some("project"));
        fields.insert(
            "mcp_server".into(),
            present_fields(json!({"name": server, "source": source})).collect(),
        );
    }
    if event.system == System::Claude {
        fields.extend(event.fields.clone());
    }
    fields.into()
}

/// The value that matchers are tested against, found without building the payload.
pub(crate) fn subject<'a>(row: &Row, event: &'a Event) -> Option<&'a str> {
    let key = row.subject?;
    let given = event.fields.get(key).filter(|_| event.system == System::Claude);
    let subject = given.and_then(Value::as_str).or(match &event.payload {
        Payload::Failure { error } => Some(failure_word(error)),
        Payload::File { path, .. } if key == "file_path" => path.to_str(),
        _ if event.kind == EventKind::Interrupt => Some("user"),
        _ => payload::subject(event),
    })?;
    if key == "file_path" { subject.rsplit('/').next() } else { Some(subject) }
}

/// The word of `word` or `word: sentence`, and the sentence.
fn named_failure(error: &str) -> Option<(&str, &str)> {
    let (word, sentence) = error.split_once(": ").unwrap_or((error, error));
    let is_word = word.chars().all(|c| c.is_ascii_lowercase() || c == '_');
    (is_word && (word.contains('_') || word == "unknown")).then_some((word, sentence))
}

fn failure_text(error: &str) -> &str {
    named_failure(error).map_or(error, |(_, sentence)| sentence)
}

/// StopFailure names its error by one word, where other agents give a sentence with the HTTP status.
fn failure_word(error: &str) -> &str {
    let words = error.split(|c: char| !c.is_ascii_alphanumeric() && c != '.');
    let mut numbers = words.filter_map(|word| word.trim_end_matches('.').parse::<u16>().ok());
    match (named_failure(error), numbers.find(|status| (400..600).contains(status))) {
        (Some((word, _)), _) => word,
        (_, Some(401 | 403)) => "authentication_failed",
        (_, Some(404)) => "model_not_found",
        (_, Some(429)) => "rate_limit",
        (_, Some(500..)) => "server_error",
        _ => "unknown",
    }
}

/// A command that is not the user's is taken for the project's, as the host's own commands are.
fn command_source(name: &str, places: &Places) -> &'static str {
    let user = folders::user(places);
    let path = name.replace(':', "/");
    let files = [format!("skills/{path}/SKILL.md"), format!("commands/{path}.md")];
    if files.iter().any(|file| user.join(file).is_file()) {
        "userSettings"
    } else {
        "projectSettings"
    }
}

fn text(path: &Path) -> Value {
    path.to_string_lossy().into()
}

fn own_fields(event: &Event, context: &dyn Context) -> Value {
    let at = PathBase::new(&event.session.cwd, &context.places().home);
    match &event.payload {
        Payload::SlashCommand { name, arguments } => json!({
            "expansion_type": "slash_command",
            "command_name": name,
            "command_args": arguments,
            "command_source": command_source(name, context.places()),
            "prompt": format!("/{name} {arguments}").trim_end(),
        }),
        Payload::Tool { call } => tool_fields(event, call, None, at),
        Payload::ToolResult { call, result } => tool_fields(event, call, Some(result), at),
        Payload::ToolBatch { calls } => {
            let shown = calls.iter().flat_map(|(call, result)| {
                transcript::as_claude(call, context, at).into_iter().map(|call| {
                    let response = match mcp_parts(&call.name) {
                        Some(_) if !result.is_error => results::of_result(&call, result),
                        _ if call.name == "Bash" => result.text.trim_end_matches('\n').into(),
                        _ => result.text.as_str().into(),
                    };
                    json!({
                        "tool_name": call.name, "tool_input": call.input,
                        "tool_use_id": call.id, "tool_response": response,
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
            let path = transcript::path(context, event, Some(&subagent.id));
            json!({
                "stop_hook_active": continued,
                "agent_transcript_path": text(&path),
                "last_assistant_message": last_message,
                "background_tasks": [],
                "session_crons": [],
            })
        }
        Payload::Failure { error } => {
            json!({"error": failure_word(error), "last_assistant_message": failure_text(error)})
        }
        Payload::Compaction { trigger, text } if event.kind == EventKind::BeforeCompaction => {
            json!({"trigger": trigger, "custom_instructions": (!text.is_empty()).then_some(text)})
        }
        Payload::Compaction { trigger, text } => {
            json!({"trigger": trigger, "compact_summary": text})
        }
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
            let id = payload::uuid(&(&event.session.id, message.index, &message.text));
            json!({"turn_id": id, "message_id": id, "index": 0, "final": true, "delta": message.text})
        }
        _ if event.kind == EventKind::Interrupt => json!({"source": "user"}),
        Payload::Subagent { .. } => json!({}),
        _ => payload::usual_fields(event),
    }
}

fn tool_fields(
    event: &Event,
    call: &ToolCall,
    result: Option<&ToolResult>,
    at: PathBase<'_>,
) -> Value {
    let mut fields = json!({"tool_name": call.name});
    fields["tool_input"] = tools::normalised(call, at);
    if let Some(result) = result.filter(|_| event.kind == EventKind::AfterTool) {
        let native = result.native.clone().filter(|_| event.system == System::Claude);
        fields["tool_response"] = native.unwrap_or_else(|| results::of_result(call, result));
    }
    if event.kind == EventKind::PermissionAsked {
        fields["permission_suggestions"] = json!([]);
    } else if call.id.is_empty() {
        fields["tool_use_id"] = format!("toolu_{}", payload::uuid(&call.input)).into();
    } else {
        fields["tool_use_id"] = call.id.as_str().into();
    }
    if event.kind == EventKind::PermissionDenied {
        fields["reason"] = "Permission denied".into();
    }
    if let Some(result) = result {
        if event.kind == EventKind::ToolFailed {
            fields["error"] = results::error(&result.text, result.exit_code).into();
            fields["is_interrupt"] = false.into();
        }
        if let Some(duration) = result.duration {
            fields["duration_ms"] = (duration.as_millis() as u64).into();
        }
    }
    fields
}
