//! Shows hooks the result of a call under omp, and gives omp the result that they leave.

use super::{
    Incoming,
    call::{device, key, wraps},
    numbering,
};
use crate::agents::omp::messages::{content_images, content_text, text, with_text};
use hookspan_core::{Image, ToolResult};
use serde_json::{Value, json};

impl Incoming<'_> {
    pub(super) fn after_tool(&mut self, mut event: Value) {
        let remembered = self.progress(|own| own.calls.running.remove(&key(&event)));
        let input = Some(event["input"].take()).filter(|_| remembered.is_none());
        let call = remembered.unwrap_or_else(|| self.call_of(&event, input.unwrap_or_default()));
        let failed = event["isError"] == true;
        let calls = match device(&call) {
            _ if wraps(&call) || call.name == "yield" => return,
            Some("resolve") if !failed => self.resolve(),
            Some("reject") if !failed => return drop(self.resolve()),
            _ if call.name == "ast_edit" && !failed => vec![self.stage(call, &event["details"])],
            _ => vec![call],
        };
        let whole = content_text(&event["content"]);
        let origins = calls.first().map(|call| self.origins(call, &whole, &event["details"]));
        let mut origins = origins.unwrap_or_default();
        event["content"] = with_text(&event["content"], "");
        let (mut result, trailer) = result_of(text(&event["toolName"]), &whole, &event);
        let trailer = trailer.to_owned();
        let numbered = Some(whole).filter(|_| event["toolName"] == "read");
        let mut changed = false;
        for call in calls {
            let finished =
                self.step(|turn| turn.after_tool(call, result, std::mem::take(&mut origins)));
            changed |= finished.new_result.is_some();
            result = finished.new_result.unwrap_or(finished.result);
        }
        if changed {
            let content = if result.is_error == failed {
                let new = match numbered {
                    Some(whole) => numbering::restore(&whole, &result.text),
                    None => result.text,
                };
                with_text(&event["content"], &format!("{new}{trailer}"))
            } else {
                with_text(&Value::Null, &result.text)
            };
            self.answer.result = Some(json!({"content": content, "isError": result.is_error}));
        }
    }

    pub(super) fn own_tool(&mut self, event: &Value) {
        let result = self.hooks.call_tool(text(&event["toolName"]), &event["input"], &self.session);
        let image =
            |it: &Image| json!({"type": "image", "data": it.data, "mimeType": it.media_type});
        let said = (!result.text.is_empty() || result.images.is_empty())
            .then(|| json!({"type": "text", "text": result.text}));
        let content: Value = said.into_iter().chain(result.images.iter().map(image)).collect();
        self.answer.result = Some(json!({"content": content, "isError": result.is_error}));
    }
}

/// A tool's result, and the lines that omp put after a command's output.
pub(super) fn result_of<'a>(tool: &str, whole: &'a str, event: &Value) -> (ToolResult, &'a str) {
    let is_trailer = |start: &usize| {
        let mut lines = whole[*start..].lines().filter(|line| !line.is_empty()).skip(1);
        tool == "bash" && lines.all(|line| line.starts_with("Command exited with code "))
    };
    let end = whole.rfind("\n\nWall time: ").filter(is_trailer).unwrap_or(whole.len());
    let (output, trailer) = whole.split_at(end);
    let silent = tool == "bash" && output == "(no output)";
    let mut result = ToolResult::new(if silent { "" } else { output }, event["isError"] == true);
    result.images = content_images(&event["content"]);
    if tool == "read" {
        result.text = numbering::strip(output);
    }
    if tool == "bash" {
        let code = event["details"]["exitCode"].as_i64().and_then(|code| code.try_into().ok());
        result.exit_code = code.or((!result.is_error).then_some(0));
    }
    (result, trailer)
}
