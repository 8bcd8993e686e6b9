//! Reads Claude Code's own transcript from its end, so that the last messages cost the same in any session.

use std::{collections::HashMap, path::Path};

use hookspan_core::{Message, Role, ToolCall, Usage};
use serde_json::Value;

use crate::{
    agents::claude::tools::results,
    syntax::records::{backwards, milliseconds},
};

/// The system prompt and tools of the last request that changed them.
pub(super) fn request_shape(path: &Path) -> Option<Value> {
    backwards(path, &["api-request-shape"]).next()?.get_mut("shape").map(Value::take)
}

/// The last `count` messages, oldest first.
pub(super) fn last(path: &Path, count: usize) -> Vec<Message> {
    let mut records = Vec::new();
    // Each block of a reply is a record of its own, with the reply's id.
    let mut replies: HashMap<String, Option<usize>> = HashMap::new();
    let mut found = 0;
    for record in backwards(path, &["assistant", "user"]) {
        let id = record["message"]["id"].as_str();
        found += usize::from(id.is_none_or(|id| replies.insert(id.into(), None).is_none()));
        if found > count {
            break;
        }
        records.push((id.map(String::from), messages_in(&record)));
    }
    let mut all: Vec<Message> = Vec::new();
    for (id, messages) in records.into_iter().rev() {
        let mut place = id.and_then(|id| replies.get_mut(&id));
        for mut message in messages {
            match place.as_deref_mut() {
                Some(&mut Some(place)) => {
                    all[place].text.push_str(&message.text);
                    all[place].calls.append(&mut message.calls);
                    all[place].usage = message.usage;
                }
                first => {
                    first.into_iter().for_each(|place| *place = Some(all.len()));
                    all.push(message);
                }
            }
        }
    }
    all.split_off(all.len().saturating_sub(count))
}

fn messages_in(record: &Value) -> Vec<Message> {
    let body = &record["message"];
    let mut messages = Vec::new();
    let role = if record["type"] == "assistant" { Role::Assistant } else { Role::User };
    let mut message = Message::new(role, body["content"].as_str().unwrap_or_default());
    for block in body["content"].as_array().into_iter().flatten() {
        let field = |key: &str| block[key].as_str().unwrap_or_default();
        match field("type") {
            "text" => message.text.push_str(field("text")),
            "tool_use" => {
                let call = ToolCall::new(field("name"), block["input"].clone());
                message.calls.push(call.with_id(field("id")));
            }
            "tool_result" => {
                let result = Message::result_of(
                    field("tool_use_id"),
                    results::joined(&block["content"]),
                    block["is_error"] == true,
                );
                messages.push(result);
            }
            _ => {}
        }
    }
    message.model = body["model"].as_str().map(String::from);
    message.usage = body["usage"].is_object().then(|| {
        let count = |key: &str| body["usage"][key].as_u64().unwrap_or_default();
        Usage {
            input: count("input_tokens"),
            output: count("output_tokens"),
            cache_read: count("cache_read_input_tokens"),
            cache_write: count("cache_creation_input_tokens"),
        }
    });
    if !message.text.is_empty() || !message.calls.is_empty() {
        messages.push(message);
    }
    let time = record["timestamp"].as_str().and_then(milliseconds);
    messages.iter_mut().for_each(|message| message.time = time);
    messages
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn file(lines: &[String]) -> tempfile::NamedTempFile {
        let file = tempfile::NamedTempFile::new().unwrap();
        std::fs::write(&file, lines.join("\n") + "\n").unwrap();
        file
    }

    #[test]
    fn the_blocks_of_one_reply_are_one_message_however_long_the_lines() {
        let reply = |block: Value| {
            let usage = json!({"input_tokens": 7});
            let message = json!({"id": "m", "model": "a", "usage": usage, "content": [block]});
            json!({"type": "assistant", "message": message, "timestamp": "2026-12-25T08:33:12.850Z"})
        };
        let long = "x".repeat(200_000);
        let result = json!({"type": "tool_result", "tool_use_id": "c", "content": long});
        let records = [
            json!({"type": "user", "message": {"content": "hi"}}),
            reply(json!({"type": "text", "text": "Looking."})),
            reply(json!({"type": "tool_use", "id": "c", "name": "Bash", "input": {}})),
            json!({"type": "attachment", "note": "user"}),
            json!({"type": "user", "message": {"content": [result]}}),
        ];
        let file = file(&records.map(|record| record.to_string()));
        let all = last(file.path(), usize::MAX);
        assert_eq!(all.iter().map(|one| &*one.text).collect::<Vec<_>>(), ["hi", "Looking.", &long]);
        assert_eq!((all[1].calls.len(), all[1].usage.unwrap().input), (1, 7));
        assert_eq!((all[1].model.as_deref(), all[1].time), (Some("a"), Some(1_798_187_592_850)));
        assert_eq!(last(file.path(), 2), all[1..]);
    }

    #[test]
    fn a_message_that_was_cut_inside_an_emoji_is_kept() {
        let file = file(&[r#"{"type": "user", "message": {"content": "cut \ud83d"}}"#.into()]);
        assert_eq!(last(file.path(), 1), [Message::new(Role::User, "cut \u{fffd}")]);
    }
}
