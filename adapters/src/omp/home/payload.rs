//! The object that omp would give to a handler.

use std::time::{SystemTime, UNIX_EPOCH};

use hookspan_core::{
    Event, EventKind, Message, Payload, Role, System, ToolCall, ToolResult,
    adapter::{Context, EventSpec},
};
use serde_json::{Value, json};

use super::history;
use crate::omp::messages::{self, text, with_text};

/// The key of what is meant for the worker, which takes it out.
const HINTS: &str = "hookspan";

/// The event `spec` for this occurrence, or `None` if omp would not raise it.
pub(super) fn of(spec: &EventSpec, event: &Event, context: &dyn Context) -> Option<Value> {
    // An event in omp's own words says which of the rows of its kind it is.
    let named = event.fields.get("type").map(text);
    if named.is_some_and(|name| name != spec.name) {
        return None;
    }
    let away = context.host().system != System::Omp;
    let session = &event.session;
    let conversation = || history::shown(&context.services().history(session, 0), event, context);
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
        ("turn_start", _) => {
            let now = SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default();
            json!({"turnIndex": replies(event, context), "timestamp": now.as_millis()})
        }
        ("turn_end", Payload::Message { message }) => {
            let all = conversation();
            let results = all
                .iter()
                .filter(|result| message.calls.iter().any(|call| result["toolCallId"] == call.id));
            json!({
                "turnIndex": replies(event, context).saturating_sub(1),
                "message": history::shown(std::slice::from_ref(message), event, context)[0],
                "toolResults": results.collect::<Vec<_>>(),
            })
        }
        (_, Payload::Message { message }) => {
            json!({"message": history::shown(std::slice::from_ref(message), event, context)[0]})
        }
        (name, Payload::Tool { call }) => before_tool(name, call, event, away),
        (name, Payload::ToolResult { call, result }) => after_tool(name, call, result),
        ("session_stop", Payload::Stop { continued, last_message }) => json!({
            "messages": conversation(),
            "turn_id": replies(event, context).saturating_sub(1),
            "last_assistant_message": messages::write(&Message::new(Role::Assistant, last_message)),
            "session_id": session.id,
            "stop_hook_active": continued,
        }),
        ("agent_end", _) => json!({"messages": conversation()}),
        ("auto_compaction_start" | "auto_compaction_end", Payload::Compaction { trigger, .. }) => {
            let fields = json!({"reason": "threshold", "action": "context-full", "aborted": false});
            (trigger == "auto").then_some(fields)?
        }
        ("session_before_compact", Payload::Compaction { text, .. }) => json!({
            "preparation": {"messagesToSummarize": conversation(), "turnPrefixMessages": []},
            "branchEntries": [],
            "customInstructions": (!text.is_empty()).then_some(text),
        }),
        ("session.compacting", _) => json!({"sessionId": session.id, "messages": conversation()}),
        ("session_compact", Payload::Compaction { text, .. }) => {
            json!({"compactionEntry": {"type": "compaction", "summary": text}, "fromExtension": false})
        }
        _ => json!({}),
    };
    let fields = shown.as_object_mut()?;
    fields.retain(|_, value| !value.is_null());
    fields.shift_insert(0, "type".into(), spec.name.into());
    fields.extend(event.fields.clone());
    Some(shown)
}

/// How many replies the model has given since the last prompt.
fn replies(event: &Event, context: &dyn Context) -> usize {
    let all = context.services().history(&event.session, 0);
    let turn = all.iter().rev().take_while(|message| message.role != Role::User);
    turn.filter(|message| message.role == Role::Assistant).count()
}

fn before_tool(name: &str, call: &ToolCall, event: &Event, away: bool) -> Value {
    let mut shown = json!({"toolName": call.name, "toolCallId": call.id});
    match name {
        // Another agent can ask its user, so a guard that needs a dialog must not stand down.
        "tool_call" => {
            (shown["input"], shown[HINTS]) = (call.input.clone(), json!({"can_ask": away}))
        }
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

fn after_tool(name: &str, call: &ToolCall, result: &ToolResult) -> Value {
    let content = with_text(&Value::Null, &result.text);
    let details = match result.exit_code.filter(|code| *code != 0) {
        Some(code) => json!({"exitCode": code}),
        None => json!({}),
    };
    let mut shown =
        json!({"toolName": call.name, "toolCallId": call.id, "isError": result.is_error});
    if name == "tool_result" {
        (shown["input"], shown["content"], shown["details"]) =
            (call.input.clone(), content, details);
    } else {
        shown["result"] = [("content", content), ("details", details)].into_iter().collect();
    }
    shown
}
