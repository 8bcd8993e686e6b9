//! Reads a finished call's result from Claude Code's event.

use std::time::Duration;

use hookspan_core::{Image, Original, ToolResult};
use serde_json::Value;

use crate::agents::claude::tools::results;

pub(super) fn succeeded(tool: &str, event: &Value, response: &Value) -> ToolResult {
    let mut result = ToolResult::new(results::text(tool, response), false);
    result.duration = duration(event);
    result.original = match &response["originalFile"] {
        Value::String(text) => Some(Original::Text(text.clone())),
        _ => (tool == "Write" && response["type"] == "create").then_some(Original::Absent),
    };
    let blocks = response.as_array().map_or(std::slice::from_ref(response), Vec::as_slice);
    result.images =
        blocks.iter().filter(|block| block["type"] == "image").filter_map(image).collect();
    result
}

pub(super) fn failed(event: &Value) -> ToolResult {
    let (text, exit_code) = results::split_error(event["error"].as_str().unwrap_or_default());
    ToolResult { exit_code, duration: duration(event), ..ToolResult::new(text, true) }
}

fn duration(event: &Value) -> Option<Duration> {
    event["duration_ms"].as_u64().map(Duration::from_millis)
}

/// A picture that was read from a file, or that an MCP tool gave.
fn image(block: &Value) -> Option<Image> {
    let file = &block["file"];
    let source = &block["source"];
    let media_type = file["type"].as_str().or(source["media_type"].as_str())?;
    Some(Image {
        media_type: media_type.into(),
        data: file["base64"].as_str().or(source["data"].as_str())?.into(),
    })
}
