//! The Gemini API, in which the path says whether the answer is streamed.

use serde_json::{Value, json};

use super::request::{content_text, items};
use super::{Api, ModelReply, Request, Role};
use crate::case::text_of;

pub(super) const API: Api = Api { path_end: ":generateContent", read, whole, stream };
pub(super) const STREAMING_API: Api = Api { path_end: ":streamGenerateContent", ..API };

fn read(body: Value) -> Request {
    let declared =
        items(&body["tools"]).iter().flat_map(|tool| items(&tool["functionDeclarations"]));
    let tools = declared.map(|tool| content_text(&tool["name"])).collect();
    let system = content_text(&body["systemInstruction"]["parts"]);
    let mut request = Request { tools, system, ..Request::default() };
    for content in items(&body["contents"]) {
        let speaker = if content["role"] == "model" { Role::Assistant } else { Role::User };
        for part in items(&content["parts"]) {
            if let Some(call) = part.get("functionCall") {
                request
                    .push(Role::Call { id: content_text(&call["id"]) }, call["args"].to_string());
            } else if let Some(result) = part.get("functionResponse") {
                // A response is free-form, so a case cannot rely on its `error` key.
                let role = Role::Result { id: content_text(&result["id"]), error: None };
                let fields = result["response"].as_object().into_iter().flatten();
                let texts: Vec<_> = fields.map(|(_, value)| text_of(value)).collect();
                request.push(role, texts.join("\n"));
            } else {
                request.push(speaker.clone(), content_text(&part["text"]));
            }
        }
    }
    Request { body, ..request }
}

fn whole(answer: &ModelReply, _model: &Value) -> Value {
    let text = answer.text.iter().map(|text| json!({ "text": text }));
    let calls = answer.calls.iter().map(
        |(id, call)| json!({ "functionCall": { "id": id, "name": call.name, "args": call.input } }),
    );
    let content = json!({ "role": "model", "parts": text.chain(calls).collect::<Value>() });
    json!({
        "responseId": format!("response-{}", answer.number),
        "candidates": [{ "index": 0, "content": content, "finishReason": "STOP" }],
        "usageMetadata": {
            "promptTokenCount": answer.tokens,
            "candidatesTokenCount": 1,
            "totalTokenCount": answer.tokens.saturating_add(1),
        },
    })
}

fn stream(answer: &ModelReply, model: &Value) -> String {
    format!("data: {}\n\n", whole(answer, model))
}
