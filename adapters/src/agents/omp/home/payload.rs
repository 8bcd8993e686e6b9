//! Builds the event object that omp would give to a handler.

use hookspan_core::{
    Event, EventKind, Payload, Role, System, ToolCall, ToolResult,
    adapter::{Context, EventSpec, PathBase},
};
use serde_json::{Value, json};

use super::{details, history, session};
use crate::agents::omp::messages::text;

/// The key for data that is meant for the worker, which removes it before any handler runs.
const HINTS: &str = "hookspan";

/// The event `spec` for this occurrence, or `None` if omp would not raise it.
pub(super) fn of(spec: &EventSpec, event: &Event, context: &dyn Context) -> Option<Value> {
    // Several of omp's events may share a kind. An event that comes from omp names the one that it is.
    let named = event.fields.get("type").map(text);
    if named.is_some_and(|name| name != spec.name) {
        return None;
    }
    let away = context.host().system != System::Omp;
    let session = &event.session;
    let mut shown = match (spec.name, &event.payload) {
        ("session_start", Payload::SessionStart { source }) => {
            // A new session is a switch, except to modules that have only just been loaded.
            (source != "compact").then(|| json!({HINTS: {"if_first": source == "clear"}}))?
        }
        ("session_switch", Payload::SessionStart { source }) => {
            (source == "clear").then(|| json!({"reason": "new"}))?
        }
        ("session_shutdown", Payload::SessionEnd { reason }) => {
            (reason != "clear").then(|| json!({}))?
        }
        ("input", Payload::Prompt { text, .. }) => {
            (away || named.is_some()).then(|| json!({"text": text, "source": "interactive"}))?
        }
        ("before_agent_start", Payload::Prompt { text, system_prompt }) => {
            let parts: Vec<_> = system_prompt.iter().filter(|part| !part.is_empty()).collect();
            json!({"prompt": text, "systemPrompt": parts})
        }
        ("context", Payload::History { messages }) => {
            let mut shown = history::shown(messages, event, context);
            for (place, message) in shown.iter_mut().enumerate() {
                message[HINTS] = place.into();
            }
            json!({"messages": shown})
        }
        ("before_provider_request", Payload::ModelParams { params }) => json!({"payload": params}),
        ("turn_start", _) => json!({"timestamp": history::now()}),
        (_, Payload::Message { message })
            if matches!(message.role, Role::User | Role::System) || message.usage.is_some() =>
        {
            json!({"message": history::shown(std::slice::from_ref(message), event, context)[0]})
        }
        (name, Payload::Tool { call }) => before_tool(name, call, event),
        (name, Payload::ToolResult { call, result }) => {
            after_tool(name, call, result, history::workplace(event, context))
        }
        ("session_stop", Payload::Stop { continued, .. }) => {
            json!({"session_id": session.id, "stop_hook_active": continued})
        }
        ("auto_compaction_start" | "auto_compaction_end", Payload::Compaction { trigger, .. }) => {
            let fields = json!({"reason": "threshold", "action": "context-full", "aborted": false});
            (trigger == "auto").then_some(fields)?
        }
        ("session_before_compact", Payload::Compaction { text, .. }) => json!({
            "customInstructions": (!text.is_empty()).then_some(text),
        }),
        ("session.compacting", _) => json!({"sessionId": session.id}),
        ("session_compact", Payload::Compaction { text, .. }) => {
            json!({"compactionEntry": {"type": "compaction", "summary": text, "fromExtension": false}, "fromExtension": false})
        }
        _ => json!({}),
    };
    let fields = shown.as_object_mut()?;
    fields.retain(|_, value| !value.is_null());
    fields.shift_insert(0, "type".into(), spec.name.into());
    fields.extend(event.fields.clone());
    let wanting = on_demand(spec.name).iter().filter(|name| !fields.contains_key(**name));
    let wanting: Value = wanting.copied().collect();
    shown[HINTS]["on_demand"] = wanting;
    shown[HINTS]["model"] = session::model(session).into();
    Some(shown)
}

/// The fields that come from the host's record of the conversation, unless the event has them.
fn on_demand(event: &str) -> &'static [&'static str] {
    match event {
        "turn_start" => &["turnIndex"],
        "turn_end" => &["turnIndex", "message", "toolResults"],
        "message_start" | "message_end" => &["message"],
        "session_stop" => &["messages", "turn_id", "last_assistant_message", "session_file"],
        "agent_end" | "session.compacting" => &["messages"],
        "session_before_compact" => &["preparation", "branchEntries"],
        _ => &[],
    }
}

fn before_tool(name: &str, call: &ToolCall, event: &Event) -> Value {
    let mut shown = json!({"toolName": call.name, "toolCallId": call.id});
    match name {
        "tool_call" => shown["input"] = call.input.clone(),
        "tool_execution_start" => shown["args"] = call.input.clone(),
        "tool_execution_end" => shown[HINTS] = json!({"if_blocked": true}),
        _ => {
            shown["sessionId"] = json!(event.session.id);
            match event.kind {
                EventKind::PermissionAsked => shown["approvalMode"] = json!("always-ask"),
                kind => shown["approved"] = json!(kind == EventKind::PermissionGranted),
            }
        }
    }
    shown
}

fn after_tool(name: &str, call: &ToolCall, result: &ToolResult, at: PathBase<'_>) -> Value {
    let images = result.images.iter();
    let images = images
        .map(|image| json!({"type": "image", "data": image.data, "mimeType": image.media_type}));
    let said =
        json!({"type": "text", "text": result.text.clone() + &exit_trailer(&call.name, result)});
    let content: Value = [said].into_iter().chain(images).collect();
    let details = details::of(call, result, at);
    let mut shown =
        json!({"toolName": call.name, "toolCallId": call.id, "isError": result.is_error});
    if name == "tool_result" {
        shown["input"] = call.input.clone();
        shown["content"] = content;
        shown["details"] = details;
    } else {
        shown["result"] = [("content", content), ("details", details)].into_iter().collect();
        if result.is_error {
            shown["result"]["isError"] = true.into();
        }
    }
    shown
}

/// What omp adds to the output of a command that failed.
pub(super) fn exit_trailer(tool: &str, result: &ToolResult) -> String {
    match result.exit_code {
        Some(code) if code != 0 && tool == "bash" => format!("\n\nCommand exited with code {code}"),
        _ => String::new(),
    }
}
