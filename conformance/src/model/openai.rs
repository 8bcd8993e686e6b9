//! The OpenAI Chat Completions API.

use serde_json::{Value, json};

use super::request::{content_text, items};
use super::{Api, ModelReply, Request, Role};

pub(super) const API: Api = Api { path_end: "/chat/completions", read, whole, stream };

fn read(body: Value) -> Request {
    let tools =
        items(&body["tools"]).iter().map(|tool| content_text(&tool["function"]["name"])).collect();
    let mut request = Request { tools, ..Request::default() };
    for message in items(&body["messages"]) {
        let text = content_text(&message["content"]);
        match message["role"].as_str() {
            Some("system" | "developer") if request.messages.is_empty() => request.system += &text,
            Some("tool") => request.push(
                Role::Result { id: content_text(&message["tool_call_id"]), error: None },
                text,
            ),
            Some("assistant") => request.push(Role::Assistant, text),
            _ => request.push(Role::User, text),
        }
        for call in items(&message["tool_calls"]) {
            request.push(
                Role::Call { id: content_text(&call["id"]) },
                content_text(&call["function"]["arguments"]),
            );
        }
    }
    Request { body, ..request }
}

fn completion(answer: &ModelReply, model: &Value, object: &str, key: &str) -> Value {
    let mut message = json!({ "role": "assistant", "content": answer.text });
    if !answer.calls.is_empty() {
        let calls = answer.calls.iter().enumerate().map(|(index, (id, call))| {
            let function = json!({ "name": call.name, "arguments": call.input.to_string() });
            json!({ "index": index, "id": id, "type": "function", "function": function })
        });
        message["tool_calls"] = calls.collect();
    }
    let finish = if answer.calls.is_empty() { "stop" } else { "tool_calls" };
    json!({
        "id": format!("chatcmpl-{}", answer.number),
        "object": object,
        "created": 0,
        "model": model,
        "choices": [{ "index": 0, key: message, "finish_reason": finish }],
        "usage": { "prompt_tokens": answer.tokens, "completion_tokens": 1, "total_tokens": answer.tokens.saturating_add(1) },
    })
}

fn whole(answer: &ModelReply, model: &Value) -> Value {
    completion(answer, model, "chat.completion", "message")
}

fn stream(answer: &ModelReply, model: &Value) -> String {
    format!(
        "data: {}\n\ndata: [DONE]\n\n",
        completion(answer, model, "chat.completion.chunk", "delta")
    )
}
