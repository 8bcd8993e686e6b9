//! Tool results in each tool's own shape, to and from the text that the model sees.

use hookspan_core::{Original, ToolCall, ToolResult};
use serde_json::{Value, json};

use super::diff;
use crate::{command::tools::rows::mcp_parts, syntax::text::text_of};

/// The `tool_response` of a call, without the fields whose values are not known.
pub(crate) fn of_result(call: &ToolCall, result: &ToolResult) -> Value {
    let (mut response, input) = (shaped(call, &result.text), &call.input);
    let text = |key: &str| input[key].as_str().unwrap_or_default();
    let millis = result.duration.map(|duration| duration.as_millis() as u64);
    let mut set = |key: &str, value: Option<Value>| match (response.as_object_mut(), value) {
        (Some(fields), Some(value)) => drop(fields.insert(key.into(), value)),
        (Some(fields), None) => drop(fields.shift_remove(key)),
        (None, _) => {}
    };
    match (call.name.as_str(), &result.original) {
        ("Write", Some(Original::Absent)) => {}
        ("Write", Some(Original::Text(old))) => {
            set("type", Some("update".into()));
            set("structuredPatch", Some(diff::hunks(old, text("content"))));
            set("originalFile", Some(old.as_str().into()));
        }
        ("Edit", Some(Original::Absent)) => {
            set("structuredPatch", Some(diff::hunks("", text("new_string"))));
        }
        ("Edit", Some(Original::Text(old))) => {
            let (from, to) = (text("old_string"), text("new_string"));
            // Another agent's edit may match loosely, or by line numbers.
            let new = match old.matches(from).count() {
                1 => old.replacen(from, to, 1),
                2.. if input["replace_all"] == true && !from.is_empty() => old.replace(from, to),
                _ => text_of(text("file_path").as_ref()).unwrap_or_default(),
            };
            set("structuredPatch", Some(diff::hunks(old, &new)));
            set("originalFile", Some(old.as_str().into()));
        }
        ("Write" | "Edit", _) => {
            ["type", "structuredPatch", "originalFile"].into_iter().for_each(|key| set(key, None));
        }
        ("Glob" | "WebFetch", _) => set("durationMs", millis.map(Value::from)),
        ("WebSearch", _) => {
            set("durationSeconds", result.duration.map(|one| one.as_secs_f64().into()))
        }
        ("Agent", _) => {
            set("agentId", None);
            set("totalDurationMs", millis.map(Value::from));
        }
        ("Read", _) => {
            if let Some(whole) = text_of(text("file_path").as_ref()) {
                // An agent that numbers the lines does not show whether the last one is ended.
                if whole.strip_suffix('\n') == Some(&result.text) {
                    response = shaped(call, &whole);
                }
                response["file"]["totalLines"] = whole.split('\n').count().into();
            }
        }
        _ => {}
    }
    match result.images.as_slice() {
        [image, ..] if call.name == "Read" => {
            json!({"type": "image", "file": {"base64": image.data, "type": image.media_type}})
        }
        images => {
            let block = |image: &hookspan_core::Image| {
                let source =
                    json!({"type": "base64", "media_type": image.media_type, "data": image.data});
                json!({"type": "image", "source": source})
            };
            response
                .as_array_mut()
                .into_iter()
                .for_each(|all| all.extend(images.iter().map(block)));
            response
        }
    }
}

/// A response of the tool's whole shape, for a result that is `text`.
fn shaped(call: &ToolCall, text: &str) -> Value {
    let input = &call.input;
    let names = || {
        let lines = text.lines().filter(|line| !line.is_empty());
        lines.map(|line| line.trim_start_matches("./")).collect::<Vec<_>>()
    };
    match call.name.as_str() {
        "Bash" | "PowerShell" => json!({
            "stdout": text.trim_end_matches('\n'), "stderr": "", "interrupted": false,
            "isImage": false, "noOutputExpected": false,
        }),
        "Read" => {
            let (lines, start) = (text.split('\n').count(), input["offset"].as_u64().unwrap_or(1));
            json!({"type": "text", "file": {
                "filePath": input["file_path"], "content": text,
                "numLines": lines, "startLine": start, "totalLines": lines,
            }})
        }
        "Write" => json!({
            "type": "create", "filePath": input["file_path"], "content": input["content"],
            "structuredPatch": [], "originalFile": null, "userModified": false,
        }),
        "Edit" => json!({
            "filePath": input["file_path"],
            "oldString": input["old_string"], "newString": input["new_string"],
            "originalFile": "", "structuredPatch": [], "userModified": false,
            "replaceAll": input["replace_all"] == true,
        }),
        "Glob" => json!({
            "filenames": names(), "durationMs": 0, "numFiles": names().len(), "truncated": false,
            "totalMatches": names().len(), "countIsComplete": true,
        }),
        "Grep" => json!({
            "mode": "content", "numFiles": 0, "filenames": [], "content": text,
            "numLines": text.lines().count(), "totalLines": text.lines().count(),
        }),
        "Agent" => json!({
            "status": "completed", "prompt": input["prompt"], "agentId": call.id,
            "agentType": input["subagent_type"].as_str().unwrap_or("general-purpose"),
            "content": blocks(text),
        }),
        "WebFetch" => json!({
            "bytes": text.len(), "code": 200, "codeText": "OK", "result": text,
            "durationMs": 0, "url": input["url"],
        }),
        "WebSearch" => json!({"query": input["query"], "results": [text], "durationSeconds": 0}),
        name if mcp_parts(name).is_some() => blocks(text),
        _ => text.into(),
    }
}

/// Whether Claude Code takes `response` in place of a result of the tool `name`.
pub(crate) fn fits(name: &str, response: &Value) -> bool {
    let shape = match name {
        "Bash" | "PowerShell" => json!({"stdout": "", "stderr": "", "interrupted": false}),
        "Read" => json!({"type": "", "file": {
            "filePath": "", "content": "", "numLines": 0, "startLine": 0, "totalLines": 0,
        }}),
        "Write" => json!({"type": "", "filePath": "", "content": "", "structuredPatch": []}),
        "Edit" => json!({
            "filePath": "", "oldString": "", "newString": "", "structuredPatch": [],
            "userModified": false, "replaceAll": false,
        }),
        "Glob" => json!({"filenames": [], "durationMs": 0, "numFiles": 0, "truncated": false}),
        "Grep" => json!({"numFiles": 0, "filenames": []}),
        "Agent" => json!({"status": "", "content": []}),
        "WebFetch" => json!({"result": "", "url": "", "code": 0}),
        "WebSearch" => json!({"query": "", "results": []}),
        _ => return !response.is_null(),
    };
    has_shape(response, &shape)
}

fn has_shape(value: &Value, shape: &Value) -> bool {
    match shape.as_object() {
        Some(fields) => fields.iter().all(|(key, shape)| has_shape(&value[key], shape)),
        None => std::mem::discriminant(value) == std::mem::discriminant(shape),
    }
}

/// The text that the model is shown for a `tool_response`.
pub(crate) fn text(name: &str, response: &Value) -> String {
    let field = |key: &str| response[key].as_str().unwrap_or_default();
    match name {
        _ if !response.is_object() => joined(response),
        "Bash" | "PowerShell" if field("stderr").is_empty() => field("stdout").into(),
        "Bash" | "PowerShell" if field("stdout").is_empty() => field("stderr").into(),
        "Bash" | "PowerShell" => format!("{}\n{}", field("stdout"), field("stderr")),
        "Read" if field("type") == "notebook" => {
            let cells = response["file"]["cells"].as_array().into_iter().flatten();
            let parts = cells.flat_map(|cell| [joined(&cell["source"]), joined(&cell["outputs"])]);
            parts.filter(|part| !part.is_empty()).collect::<Vec<_>>().join("\n")
        }
        "Read" => joined(&response["file"]["content"]),
        "Write" if field("type") == "create" => {
            format!("File created successfully at: {}", field("filePath"))
        }
        "Write" | "Edit" => {
            format!("The file {} has been updated successfully.", field("filePath"))
        }
        "NotebookEdit" => field("new_source").into(),
        "Grep" if response["content"].is_string() => field("content").into(),
        "Grep" | "Glob" => joined(&response["filenames"]),
        "Agent" if response["content"].is_array() => joined(&response["content"]),
        "WebFetch" => field("result").into(),
        "WebSearch" => joined(&response["results"]),
        _ => response.to_string(),
    }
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
    let bulk: &[&str] = match name {
        "Bash" | "PowerShell" => &["stdout", "stderr"],
        "Read" => &["file"],
        "Write" | "Edit" | "Grep" => {
            &["content", "oldString", "newString", "originalFile", "structuredPatch"]
        }
        _ => &[],
    };
    match response {
        Value::Object(fields) => fields.retain(|key, _| !bulk.contains(&key.as_str())),
        other => *other = Value::Null,
    }
}

/// The response that replaces `old` when a hook has changed its text to `new`.
pub(crate) fn replacement(call: &ToolCall, old: &Value, new: &str) -> Replacement {
    let with = |changes: Value| {
        let mut response = old.as_object().cloned().unwrap_or_default();
        response.extend(changes.as_object().cloned().unwrap_or_default());
        Value::Object(response)
    };
    let (response, shows_text) = match call.name.as_str() {
        name if mcp_parts(name).is_some() || !old.is_object() => (new.into(), true),
        "Bash" | "PowerShell" => {
            let mut response = shaped(call, new);
            for key in ["interrupted", "backgroundTaskId", "backgroundOutputPath"] {
                if let Some(value) = old.get(key) {
                    response[key] = value.clone();
                }
            }
            (response, true)
        }
        "Read" | "Grep" | "Glob" | "WebFetch" | "WebSearch" => (shaped(call, new), true),
        "Agent" if old["content"].is_array() => {
            (with(json!({"prompt": "", "content": blocks(new)})), true)
        }
        "NotebookEdit" => {
            let changes = json!({"new_source": new, "old_source": "", "original_file": "", "updated_file": ""});
            (with(changes), true)
        }
        "Write" => {
            (with(json!({"content": "", "structuredPatch": [], "originalFile": null})), false)
        }
        "Edit" => {
            let changes = json!({"oldString": "", "newString": "", "originalFile": "", "structuredPatch": []});
            (with(changes), false)
        }
        _ => match hookspan_core::json::parse(new.as_bytes()) {
            Ok(response @ Value::Object(_)) => (response, true),
            _ => (without_lost_text(old, new), false),
        },
    };
    Replacement { response, shows_text }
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

fn blocks(text: &str) -> Value {
    json!([{"type": "text", "text": text}])
}

/// The text of a string, or of a list of strings and content blocks.
pub(crate) fn joined(content: &Value) -> String {
    match content {
        Value::Null => String::new(),
        Value::String(text) => text.clone(),
        Value::Array(items) => {
            let parts = items.iter().map(joined).filter(|part| !part.is_empty());
            parts.collect::<Vec<_>>().join("\n")
        }
        block if block["type"] == "image" || block["type"] == "audio" => String::new(),
        block => block["text"].as_str().map_or_else(|| block.to_string(), String::from),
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
