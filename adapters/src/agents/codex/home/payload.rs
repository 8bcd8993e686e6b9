//! Builds the JSON that a Codex hook reads on its stdin.

use hookspan_core::{Event, Fields, Payload, System, ToolCall, ToolResult};
use serde_json::{Value, json};

use crate::{
    agents::codex::tools::{TOOLS, WORKDIR},
    command::{
        home::payload::{self, permission_mode, present_fields},
        table::Row,
        tools::rows::mcp_parts,
    },
};

pub(super) fn build(row: &Row, event: &Event) -> Value {
    let session = &event.session;
    let subagent = payload::subagent(event);
    let mut cwd = json!(session.cwd.to_string_lossy());
    let mut own = json!({
        "model": session.model,
        "permission_mode": permission_mode(session),
        "agent_id": subagent.map(|one| &one.id),
        "agent_type": subagent.map(|one| TOOLS.own_agent(&one.name)),
    });
    if let Some(call) = event.call() {
        let mut input = call.input.clone();
        let is_built_in = matches!(&*call.name, "Bash" | "apply_patch");
        cwd = input
            .as_object_mut()
            .filter(|_| is_built_in)
            .and_then(|input| input.shift_remove(WORKDIR))
            .unwrap_or(cwd);
        own["tool_name"] = json!(call.name);
        own["tool_input"] = input;
        own["tool_use_id"] =
            if call.id.is_empty() { payload::uuid(&call.input) } else { call.id.clone() }.into();
        own["tool_target_is_remote"] = json!((call.name == "apply_patch").then_some(false));
    }
    if let Payload::ToolResult { call, result } = &event.payload {
        own["tool_response"] = response(call, result);
    }
    let mut own: Fields =
        present_fields(own).chain(present_fields(payload::usual_fields(event))).collect();
    own.extend(event.fields.clone().into_iter().filter(|_| event.system == System::Codex));
    own.retain(|key, _| row.field_names().any(|name| name == key));
    // Codex too has no transcript for some sessions.
    let mut all = json!({"session_id": session.id, "transcript_path": null, "cwd": cwd, "hook_event_name": row.name});
    own.into_iter().for_each(|(key, value)| all[key] = value);
    all
}

fn response(call: &ToolCall, result: &ToolResult) -> Value {
    if mcp_parts(&call.name).is_some() {
        return json!({"content": [{"type": "text", "text": result.text}], "isError": result.is_error});
    }
    (TOOLS.result_shape(&call.name).build)(call, &result.text)
}
