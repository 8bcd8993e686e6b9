//! omp's messages and content blocks, to and from the core's.

use hookspan_core::{Image, Message, Role, ToolCall, Usage};
use serde_json::{Value, json};

/// A field's text; empty if it holds none.
pub(super) fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

/// A field's items; none if it is not a list.
pub(super) fn list(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

/// The text of a `content`, which is a string or a list of blocks.
pub(super) fn content_text(content: &Value) -> String {
    let blocks = list(content).iter().filter(|block| block["type"] == "text");
    let texts: Vec<_> = blocks.map(|block| text(&block["text"])).collect();
    content.as_str().map_or_else(|| texts.join("\n"), String::from)
}

/// The pictures among the blocks of `content`.
pub(super) fn content_images(content: &Value) -> Vec<Image> {
    let image = |block: &Value| Image {
        media_type: text(&block["mimeType"]).into(),
        data: text(&block["data"]).into(),
    };
    list(content).iter().filter(|block| block["type"] == "image").map(image).collect()
}

/// `content` with one block of `new` in place of its text, and its other blocks kept.
pub(super) fn with_text(content: &Value, new: &str) -> Value {
    let is_text = |block: &Value| block["type"] == "text";
    let place =
        list(content).iter().position(|block| is_text(block) || block["type"] == "toolCall");
    let mut blocks: Vec<_> =
        list(content).iter().filter(|block| !is_text(block)).cloned().collect();
    blocks.insert(place.unwrap_or(blocks.len()), json!({"type": "text", "text": new}));
    blocks.into()
}

/// The field that holds a message's text.
fn text_field(message: &Value) -> &'static str {
    ["summary", "output"].into_iter().find(|key| message[key].is_string()).unwrap_or("content")
}

/// One of omp's messages in the core's form.
pub(super) fn read(message: &Value, index: Option<usize>) -> Message {
    let role = match text(&message["role"]) {
        "assistant" => Role::Assistant,
        "toolResult" => Role::Tool,
        "developer" => Role::System,
        _ => Role::User,
    };
    let calls = list(&message["content"]).iter().filter(|block| block["type"] == "toolCall");
    let mut read = Message::new(role, content_text(&message[text_field(message)]));
    read.calls = calls
        .map(|call| {
            ToolCall::new(text(&call["name"]), call["arguments"].clone()).with_id(text(&call["id"]))
        })
        .collect();
    read.call_id = message["toolCallId"].as_str().map(String::from);
    read.is_error = message["isError"] == true;
    read.index = index;
    let word = |key: &str| Some(text(&message[key]).to_owned()).filter(|word| !word.is_empty());
    read.model = word("model");
    read.provider = word("provider");
    read.time = message["timestamp"].as_u64().filter(|time| *time > 0);
    read.usage = message["usage"].is_object().then(|| {
        let count = |key: &str| message["usage"][key].as_u64().unwrap_or_default();
        Usage {
            input: count("input"),
            output: count("output"),
            cache_read: count("cacheRead"),
            cache_write: count("cacheWrite"),
        }
    });
    read
}

/// omp's name for the API that a provider usually speaks.
pub(super) fn api_of(provider: &str) -> &'static str {
    match provider {
        "anthropic" | "amazon-bedrock" | "google-vertex" => "anthropic-messages",
        _ => "openai-completions",
    }
}

/// A message in omp's form.
pub(super) fn write(message: &Message) -> Value {
    let said = (!message.text.is_empty() || message.calls.is_empty())
        .then(|| json!({"type": "text", "text": message.text}));
    let calls = message.calls.iter().map(
        |call| json!({"type": "toolCall", "id": call.id, "name": call.name, "arguments": call.input}),
    );
    let content: Vec<_> = said.into_iter().chain(calls).collect();
    let mut written = match message.role {
        Role::Assistant => {
            let Usage { input, output, cache_read, cache_write, .. } =
                message.usage.unwrap_or_default();
            let provider = message.provider.as_deref();
            json!({
                "role": "assistant",
                "api": provider.map_or("", api_of),
                "provider": provider.unwrap_or_default(),
                "model": message.model.as_deref().unwrap_or_default(),
                "usage": {
                    "input": input, "output": output, "cacheRead": cache_read, "cacheWrite": cache_write,
                    "totalTokens": input + output + cache_read + cache_write,
                    "cost": {"input": 0, "output": 0, "cacheRead": 0, "cacheWrite": 0, "total": 0},
                },
                "stopReason": if message.calls.is_empty() { "stop" } else { "toolUse" },
            })
        }
        Role::Tool => json!({
            "role": "toolResult", "toolCallId": message.call_id, "toolName": "", "isError": message.is_error,
        }),
        Role::System => json!({"role": "developer"}),
        _ => json!({"role": "user"}),
    };
    written["content"] = content.into();
    written["timestamp"] = message.time.unwrap_or(0).into();
    written
}

/// A rewritten history in omp's form. What the core's form leaves out, such as images and
/// signed thinking, is kept from `originals`.
pub(super) fn merge(originals: &[Value], rewritten: &[Message]) -> Vec<Value> {
    let merge = |message: &Message| {
        let Some(original) = message.index.and_then(|index| originals.get(index)) else {
            return write(message);
        };
        let before = read(original, message.index);
        let mut kept = original.clone();
        if (before.role, &before.calls) != (message.role, &message.calls) || !kept.is_object() {
            return write(message);
        }
        if before.text != message.text {
            match text_field(original) {
                "content" => kept["content"] = with_text(&original["content"], &message.text),
                field => kept[field] = json!(message.text),
            }
        }
        kept
    };
    rewritten.iter().map(merge).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_rewritten_message_keeps_its_images() {
        let image = json!({"type": "image", "data": "AA=="});
        let originals =
            [json!({"role": "user", "content": [{"type": "text", "text": "a"}, image]})];
        let mut message = read(&originals[0], Some(0));
        message.text = "b".into();
        let merged = merge(&originals, &[message, Message::new(Role::User, "c")]);
        assert_eq!(merged[0]["content"], json!([{"type": "text", "text": "b"}, image]));
        assert_eq!(content_text(&merged[1]["content"]), "c");
    }
}
