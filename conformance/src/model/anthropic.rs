//! The Anthropic Messages API.

use serde_json::{Value, json};

use super::request::{content_text, items};
use super::{Api, ModelReply, Request, Role};

pub(super) const API: Api = Api { path_end: "/v1/messages", read, whole, stream };

fn read(body: Value) -> Request {
    let tools = items(&body["tools"]).iter().map(|tool| content_text(&tool["name"])).collect();
    let mut request =
        Request { tools, system: content_text(&body["system"]), ..Request::default() };
    for message in items(&body["messages"]) {
        let speaker = if message["role"] == "assistant" { Role::Assistant } else { Role::User };
        if let Some(text) = message["content"].as_str() {
            request.push(speaker.clone(), text.into());
        }
        for block in items(&message["content"]) {
            match block["type"].as_str() {
                Some("tool_use") => request.push(
                    Role::Call { id: content_text(&block["id"]) },
                    block["input"].to_string(),
                ),
                Some("tool_result") => {
                    let id = content_text(&block["tool_use_id"]);
                    let error = Some(block["is_error"] == true);
                    request.push(Role::Result { id, error }, content_text(&block["content"]));
                }
                _ => request.push(speaker.clone(), content_text(&block["text"])),
            }
        }
    }
    Request { body, ..request }
}

fn whole(answer: &ModelReply, model: &Value) -> Value {
    let text = answer.text.iter().map(|text| json!({ "type": "text", "text": text }));
    let calls = answer.calls.iter();
    let calls = calls.map(|(id, call)| json!({ "type": "tool_use", "id": id, "name": call.name, "input": call.input }));
    json!({
        "id": format!("msg_{}", answer.number),
        "type": "message",
        "role": "assistant",
        "model": model,
        "content": text.chain(calls).collect::<Value>(),
        "stop_reason": if answer.calls.is_empty() { "end_turn" } else { "tool_use" },
        "usage": { "input_tokens": answer.tokens, "output_tokens": 1 },
    })
}

fn stream(answer: &ModelReply, model: &Value) -> String {
    let mut message = whole(answer, model);
    let blocks = std::mem::replace(&mut message["content"], json!([]));
    let stop_reason = message["stop_reason"].take();
    let mut events = vec![json!({ "type": "message_start", "message": message })];
    for (index, block) in items(&blocks).iter().enumerate() {
        let mut empty = block.clone();
        let delta = if block["type"] == "text" {
            json!({ "type": "text_delta", "text": std::mem::replace(&mut empty["text"], json!("")) })
        } else {
            let input = std::mem::replace(&mut empty["input"], json!({}));
            json!({ "type": "input_json_delta", "partial_json": input.to_string() })
        };
        events
            .push(json!({ "type": "content_block_start", "index": index, "content_block": empty }));
        events.push(json!({ "type": "content_block_delta", "index": index, "delta": delta }));
        events.push(json!({ "type": "content_block_stop", "index": index }));
    }
    events.push(json!({ "type": "message_delta", "delta": { "stop_reason": stop_reason }, "usage": message["usage"] }));
    events.push(json!({ "type": "message_stop" }));
    events
        .iter()
        .map(|event| format!("event: {}\ndata: {event}\n\n", content_text(&event["type"])))
        .collect()
}
