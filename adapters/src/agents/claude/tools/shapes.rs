//! The shape of each tool's `tool_response`.

use hookspan_core::{Original, ToolCall, ToolResult};
use serde_json::{Value, json};

use super::diff;
use crate::{
    command::tools::rows::{Replace, ResultShape},
    syntax::text::text_of,
};

pub(super) const SHELL: ResultShape = ResultShape {
    build: |_, text| {
        json!({
            "stdout": text.trim_end_matches('\n'), "stderr": "", "interrupted": false,
            "isImage": false, "noOutputExpected": false,
        })
    },
    required: Some(|| json!({"stdout": "", "stderr": "", "interrupted": false})),
    text: |response| match (field(response, "stdout"), field(response, "stderr")) {
        (only, "") | ("", only) => only.into(),
        (stdout, stderr) => format!("{stdout}\n{stderr}"),
    },
    bulk: &["stdout", "stderr"],
    replace: Replace::Build { keeps: &["interrupted", "backgroundTaskId", "backgroundOutputPath"] },
    ..ResultShape::TEXT
};

pub(super) const READ: ResultShape = ResultShape {
    build: read,
    complete: complete_read,
    required: Some(|| {
        json!({"type": "", "file": {
            "filePath": "", "content": "", "numLines": 0, "startLine": 0, "totalLines": 0,
        }})
    }),
    text: |response| {
        if response["type"] != "notebook" {
            return joined(&response["file"]["content"]);
        }
        let cells = response["file"]["cells"].as_array().into_iter().flatten();
        let parts = cells.flat_map(|cell| [joined(&cell["source"]), joined(&cell["outputs"])]);
        parts.filter(|part| !part.is_empty()).collect::<Vec<_>>().join("\n")
    },
    bulk: &["file"],
    ..REBUILT
};

pub(super) const WRITE: ResultShape = ResultShape {
    build: |ToolCall { input, .. }, _| {
        json!({
            "type": "create", "filePath": input["file_path"], "content": input["content"],
            "structuredPatch": [], "originalFile": null, "userModified": false,
        })
    },
    complete: |response, call, result| match &result.original {
        Some(Original::Absent) => {}
        Some(Original::Text(old)) => {
            response["type"] = "update".into();
            response["structuredPatch"] = diff::hunks(old, field(&call.input, "content"));
            response["originalFile"] = old.as_str().into();
        }
        _ => forget_original(response),
    },
    required: Some(|| json!({"type": "", "filePath": "", "content": "", "structuredPatch": []})),
    text: |response| match field(response, "type") {
        "create" => format!("File created successfully at: {}", field(response, "filePath")),
        _ => updated(response),
    },
    bulk: FILE_TEXTS,
    replace: Replace::Blank(|| json!({"content": "", "structuredPatch": [], "originalFile": null})),
};

pub(super) const EDIT: ResultShape = ResultShape {
    build: |ToolCall { input, .. }, _| {
        json!({
            "filePath": input["file_path"],
            "oldString": input["old_string"], "newString": input["new_string"],
            "originalFile": "", "structuredPatch": [], "userModified": false,
            "replaceAll": input["replace_all"] == true,
        })
    },
    complete: complete_edit,
    required: Some(|| {
        json!({
            "filePath": "", "oldString": "", "newString": "", "structuredPatch": [],
            "userModified": false, "replaceAll": false,
        })
    }),
    text: updated,
    bulk: FILE_TEXTS,
    replace: Replace::Blank(
        || json!({"oldString": "", "newString": "", "originalFile": "", "structuredPatch": []}),
    ),
};

pub(super) const NOTEBOOK: ResultShape = ResultShape {
    text: |response| field(response, "new_source").into(),
    replace: Replace::Set(|_, new| {
        Some(json!({"new_source": new, "old_source": "", "original_file": "", "updated_file": ""}))
    }),
    ..ResultShape::TEXT
};

pub(super) const GLOB: ResultShape = ResultShape {
    build: |_, text| {
        let lines = text.lines().filter(|line| !line.is_empty());
        let names: Vec<_> = lines.map(|line| line.trim_start_matches("./")).collect();
        json!({
            "filenames": names, "durationMs": 0, "numFiles": names.len(), "truncated": false,
            "totalMatches": names.len(), "countIsComplete": true,
        })
    },
    complete: |response, _, result| set(response, "durationMs", millis(result)),
    required: Some(|| json!({"filenames": [], "durationMs": 0, "numFiles": 0, "truncated": false})),
    text: |response| joined(&response["filenames"]),
    ..REBUILT
};

pub(super) const GREP: ResultShape = ResultShape {
    build: |_, text| {
        json!({
            "mode": "content", "numFiles": 0, "filenames": [], "content": text,
            "numLines": text.lines().count(), "totalLines": text.lines().count(),
        })
    },
    required: Some(|| json!({"numFiles": 0, "filenames": []})),
    text: |response| {
        response["content"].as_str().map_or_else(|| joined(&response["filenames"]), String::from)
    },
    bulk: &["content"],
    ..REBUILT
};

pub(super) const AGENT: ResultShape = ResultShape {
    build: |call, text| {
        json!({
            "status": "completed", "prompt": call.input["prompt"],
            "agentType": call.input["subagent_type"].as_str().unwrap_or("general-purpose"),
            "content": blocks(text),
        })
    },
    complete: |response, _, result| set(response, "totalDurationMs", millis(result)),
    required: Some(|| json!({"status": "", "content": []})),
    // A subagent that goes on in the background has no content yet.
    text: |response| match &response["content"] {
        content @ Value::Array(_) => joined(content),
        _ => response.to_string(),
    },
    replace: Replace::Set(|old, new| {
        old["content"].is_array().then(|| json!({"prompt": "", "content": blocks(new)}))
    }),
    ..ResultShape::TEXT
};

pub(super) const FETCH: ResultShape = ResultShape {
    build: |call, text| {
        json!({
            "bytes": text.len(), "code": 200, "codeText": "OK", "result": text,
            "durationMs": 0, "url": call.input["url"],
        })
    },
    complete: |response, _, result| set(response, "durationMs", millis(result)),
    required: Some(|| json!({"result": "", "url": "", "code": 0})),
    text: |response| field(response, "result").into(),
    ..REBUILT
};

pub(super) const SEARCH: ResultShape = ResultShape {
    build: |call, text| json!({"query": call.input["query"], "results": [text], "durationSeconds": 0}),
    complete: |response, _, result| {
        set(response, "durationSeconds", result.duration.map(|time| time.as_secs_f64().into()))
    },
    required: Some(|| json!({"query": "", "results": []})),
    text: |response| joined(&response["results"]),
    ..REBUILT
};

const REBUILT: ResultShape =
    ResultShape { replace: Replace::Build { keeps: &[] }, ..ResultShape::TEXT };
const FILE_TEXTS: &[&str] =
    &["content", "oldString", "newString", "originalFile", "structuredPatch"];

fn read(call: &ToolCall, text: &str) -> Value {
    let lines = text.split('\n').count();
    json!({"type": "text", "file": {
        "filePath": call.input["file_path"], "content": text, "numLines": lines,
        "startLine": call.input["offset"].as_u64().unwrap_or(1), "totalLines": lines,
    }})
}

fn complete_read(response: &mut Value, call: &ToolCall, result: &ToolResult) {
    if let Some(image) = result.images.first() {
        *response =
            json!({"type": "image", "file": {"base64": image.data, "type": image.media_type}});
    } else if let Some(whole) = text_of(field(&call.input, "file_path").as_ref()) {
        // An agent that numbers the lines does not show whether the last one is ended.
        if whole.strip_suffix('\n') == Some(&result.text) {
            *response = read(call, &whole);
        }
        response["file"]["totalLines"] = whole.split('\n').count().into();
    }
}

fn complete_edit(response: &mut Value, call: &ToolCall, result: &ToolResult) {
    let from = field(&call.input, "old_string");
    let to = field(&call.input, "new_string");
    match &result.original {
        Some(Original::Absent) => response["structuredPatch"] = diff::hunks("", to),
        Some(Original::Text(old)) => {
            // Another agent's edit may match loosely, or by line numbers.
            let new = match old.matches(from).count() {
                1 => old.replacen(from, to, 1),
                2.. if call.input["replace_all"] == true && !from.is_empty() => {
                    old.replace(from, to)
                }
                _ => text_of(field(&call.input, "file_path").as_ref()).unwrap_or_default(),
            };
            response["structuredPatch"] = diff::hunks(old, &new);
            response["originalFile"] = old.as_str().into();
        }
        _ => forget_original(response),
    }
}

fn forget_original(response: &mut Value) {
    for key in ["type", "structuredPatch", "originalFile"] {
        set(response, key, None);
    }
}

fn updated(response: &Value) -> String {
    format!("The file {} has been updated successfully.", field(response, "filePath"))
}

/// Sets a field, or removes it if its value is not known.
fn set(response: &mut Value, key: &str, value: Option<Value>) {
    match value {
        Some(value) => response[key] = value,
        None => drop(response.as_object_mut().map(|fields| fields.shift_remove(key))),
    }
}

fn millis(result: &ToolResult) -> Option<Value> {
    result.duration.map(|duration| (duration.as_millis() as u64).into())
}

fn field<'a>(object: &'a Value, key: &str) -> &'a str {
    object[key].as_str().unwrap_or_default()
}

pub(super) fn blocks(text: &str) -> Value {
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
