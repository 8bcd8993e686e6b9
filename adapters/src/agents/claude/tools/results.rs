//! Turns a result into a `tool_response` of its tool's shape, and back into the text that the model sees.

use hookspan_core::{Image, ToolCall, ToolResult};
use serde_json::{Value, json};

pub(crate) use super::shapes::joined;
use super::{TOOLS, shapes::blocks};
use crate::command::tools::rows::{Replace, mcp_parts};

/// The `tool_response` of a call, without the fields whose values are not known.
pub(crate) fn of_result(call: &ToolCall, result: &ToolResult) -> Value {
    if mcp_parts(&call.name).is_some() {
        let block = |image: &Image| {
            let source =
                json!({"type": "base64", "media_type": image.media_type, "data": image.data});
            json!({"type": "image", "source": source})
        };
        let text = blocks(&result.text)[0].take();
        return [text].into_iter().chain(result.images.iter().map(block)).collect();
    }
    let shape = TOOLS.result_shape(&call.name);
    let mut response = (shape.build)(call, &result.text);
    (shape.complete)(&mut response, call, result);
    response
}

/// Whether Claude Code takes `response` in place of a result of the tool `name`.
pub(crate) fn fits(name: &str, response: &Value) -> bool {
    let required = TOOLS.result_shape(name).required;
    required.map_or(!response.is_null(), |required| has_shape(response, &required()))
}

fn has_shape(value: &Value, shape: &Value) -> bool {
    match shape.as_object() {
        Some(fields) => fields.iter().all(|(key, shape)| has_shape(&value[key], shape)),
        None => std::mem::discriminant(value) == std::mem::discriminant(shape),
    }
}

/// The text that the model is shown for a `tool_response`.
pub(crate) fn text(name: &str, response: &Value) -> String {
    if response.is_object() { (TOOLS.result_shape(name).text)(response) } else { joined(response) }
}

/// A response that takes the place of another.
pub(crate) struct Replacement {
    /// It has the tool's shape, and none of the old text that the new text lacks.
    pub response: Value,
    /// Whether the model is shown the new text. Some tools answer with a fixed sentence.
    pub shows_text: bool,
}

/// Drops the bulk of a response where [`replacement`] has no use for it.
pub(crate) fn keep_shape(name: &str, response: &mut Value) {
    let bulk = TOOLS.result_shape(name).bulk;
    match response {
        Value::Object(fields) => fields.retain(|key, _| !bulk.contains(&key.as_str())),
        other => *other = Value::Null,
    }
}

/// The response that replaces `old` when a hook has changed its text to `new`.
pub(crate) fn replacement(call: &ToolCall, old: &Value, new: &str) -> Replacement {
    let shown = |response| Replacement { response, shows_text: true };
    let hidden = |response| Replacement { response, shows_text: false };
    let Some(fields) = old.as_object().filter(|_| mcp_parts(&call.name).is_none()) else {
        return shown(new.into());
    };
    let with = |changes: Value| {
        let mut response = fields.clone();
        response.extend(changes.as_object().cloned().unwrap_or_default());
        Value::Object(response)
    };
    let shape = TOOLS.result_shape(&call.name);
    match shape.replace {
        Replace::Build { keeps } => {
            let mut response = (shape.build)(call, new);
            for (key, value) in keeps.iter().filter_map(|&key| Some((key, old.get(key)?))) {
                response[key] = value.clone();
            }
            shown(response)
        }
        Replace::Set(changes) if let Some(changes) = changes(old, new) => shown(with(changes)),
        Replace::Blank(changes) => hidden(with(changes())),
        _ => match hookspan_core::json::parse(new.as_bytes()) {
            Ok(response @ Value::Object(_)) => shown(response),
            _ => hidden(without_lost_text(old, new)),
        },
    }
}

/// `value` with every string emptied that `kept` does not hold. One-word values of the keys that
/// tell shapes apart stay, since a response of the wrong shape lets the original out.
fn without_lost_text(value: &Value, kept: &str) -> Value {
    match value {
        Value::String(text) if !kept.contains(text.as_str()) => "".into(),
        Value::Array(items) => items.iter().map(|item| without_lost_text(item, kept)).collect(),
        Value::Object(fields) => {
            let field = |(key, value): (&String, &Value)| match key.as_str() {
                "type" | "status" | "mode" | "action" if value.is_string() => {
                    (key.clone(), value.clone())
                }
                _ => (key.clone(), without_lost_text(value, kept)),
            };
            fields.iter().map(field).collect()
        }
        other => other.clone(),
    }
}

/// The `error` of a failed call.
pub(crate) fn error(text: &str, exit_code: Option<i32>) -> String {
    match exit_code {
        Some(code) if !text.starts_with("Exit code ") => {
            format!("Exit code {code}\n{text}").trim_end().into()
        }
        _ => text.into(),
    }
}

/// The text and the exit status in the `error` of a failed call.
pub(crate) fn split_error(error: &str) -> (&str, Option<i32>) {
    let (first, rest) = error.split_once('\n').unwrap_or((error, ""));
    match first.strip_prefix("Exit code ").and_then(|code| code.parse().ok()) {
        Some(code) => (rest, Some(code)),
        None => (error, None),
    }
}
