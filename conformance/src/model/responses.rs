//! The OpenAI Responses API.

use serde_json::{Value, json};

use super::request::{Message, content_text, declared_tools, items};
use super::{Api, ModelReply, Request, Role};
use crate::case::Call;

pub(super) const API: Api = Api { path_end: "/responses", read, whole, stream };

/// The name of a tool, or of a namespace and the tools in it.
fn names(tool: &Value) -> impl Iterator<Item = String> {
    [tool].into_iter().chain(items(&tool["tools"])).map(|tool| content_text(&tool["name"]))
}

/// A message between agents. The real API would have encrypted a part of it.
fn mail(item: &Value) -> String {
    items(&item["content"])
        .iter()
        .filter_map(|part| part["text"].as_str().or(part["encrypted_content"].as_str()))
        .collect()
}

fn read(body: Value) -> Request {
    let tools = declared_tools(&body).flat_map(names).collect();
    let mut request =
        Request { tools, system: content_text(&body["instructions"]), ..Request::default() };
    if let Some(text) = body["input"].as_str() {
        request.push(Role::User, text.into());
    }
    for item in items(&body["input"]) {
        let id = content_text(&item["call_id"]);
        let text = content_text(&item["content"]);
        match (item["type"].as_str(), item["role"].as_str()) {
            (Some("function_call"), _) => {
                request.push(Role::Call { id }, content_text(&item["arguments"]));
            }
            (Some("custom_tool_call"), _) => {
                request.push(Role::Call { id }, content_text(&item["input"]));
            }
            (Some("function_call_output" | "custom_tool_call_output"), _) => {
                request.push(Role::Result { id, error: None }, content_text(&item["output"]));
            }
            (Some("additional_tools"), _) => {}
            (Some("agent_message"), _) => match request.messages.last_mut() {
                // A subagent's report arrives behind the result of the call that waited for it.
                Some(Message { role: Role::Result { .. }, text }) => {
                    text.push('\n');
                    text.push_str(&mail(item));
                }
                _ => request.push(Role::User, mail(item)),
            },
            (_, Some("system" | "developer")) if request.messages.is_empty() => {
                request.system += &text;
            }
            (_, Some("assistant")) => request.push(Role::Assistant, text),
            _ => request.push(Role::User, text),
        }
    }
    Request { body, ..request }
}

/// An input that is plain text goes to a custom tool, and `NAMESPACE.NAME` to a tool in a namespace.
fn call_item((id, call): &(String, Call)) -> Value {
    let mut item = match call.input.as_str() {
        Some(text) => json!({ "type": "custom_tool_call", "input": text }),
        None => json!({ "type": "function_call", "arguments": call.input.to_string() }),
    };
    item["id"] = format!("fc_{id}").into();
    item["call_id"] = id.as_str().into();
    item["status"] = "completed".into();
    item["name"] = call.name.as_str().into();
    if let Some((namespace, name)) = call.name.split_once('.') {
        item["namespace"] = namespace.into();
        item["name"] = name.into();
    }
    item
}

fn whole(answer: &ModelReply, model: &Value) -> Value {
    let text = answer.text.iter().map(|text| {
        json!({
            "type": "message", "id": format!("msg_{}", answer.number), "role": "assistant", "status": "completed",
            "content": [{ "type": "output_text", "text": text, "annotations": [] }],
        })
    });
    json!({
        "id": format!("resp_{}", answer.number),
        "object": "response",
        "created_at": 0,
        "status": "completed",
        "model": model,
        "output": text.chain(answer.calls.iter().map(call_item)).collect::<Value>(),
        "usage": { "input_tokens": answer.tokens, "output_tokens": 1, "total_tokens": answer.tokens.saturating_add(1) },
    })
}

fn stream(answer: &ModelReply, model: &Value) -> String {
    let response = whole(answer, model);
    let mut begun = response.clone();
    begun["status"] = json!("in_progress");
    begun["output"] = json!([]);
    let mut events = vec![json!({ "type": "response.created", "response": begun })];
    for (index, item) in items(&response["output"]).iter().enumerate() {
        let event = |kind: &str, mut fields: Value| {
            fields["type"] = format!("response.{kind}").into();
            fields["output_index"] = index.into();
            fields["item_id"] = item["id"].clone();
            fields
        };
        let mut empty = item.clone();
        let mut take = |key: &str, nothing| std::mem::replace(&mut empty[key], nothing);
        let growth = match item["type"].as_str() {
            Some("message") => {
                let text = content_text(&take("content", json!([])));
                let part = json!({ "type": "output_text", "text": "", "annotations": [] });
                vec![
                    event("content_part.added", json!({ "content_index": 0, "part": part })),
                    event("output_text.delta", json!({ "content_index": 0, "delta": text })),
                ]
            }
            Some("function_call") => {
                let delta = take("arguments", json!(""));
                vec![event("function_call_arguments.delta", json!({ "delta": delta }))]
            }
            _ => {
                let delta = take("input", json!(""));
                vec![event("custom_tool_call_input.delta", json!({ "delta": delta }))]
            }
        };
        events.push(event("output_item.added", json!({ "item": empty })));
        events.extend(growth);
        events.push(event("output_item.done", json!({ "item": item })));
    }
    events.push(json!({ "type": "response.completed", "response": response }));
    let framed = events.into_iter().enumerate().map(|(number, mut event)| {
        event["sequence_number"] = number.into();
        format!("event: {}\ndata: {event}\n\n", content_text(&event["type"]))
    });
    framed.collect()
}
