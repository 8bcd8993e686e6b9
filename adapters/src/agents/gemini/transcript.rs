//! Gemini CLI's results without their frames, and its record of a session.

use std::{collections::HashSet, path::Path};

use hookspan_core::{Message, Role, Session, ToolCall, Usage};
use serde_json::Value;

use crate::{
    command::tools::texts,
    syntax::records::{backwards, milliseconds},
};

/// The text of a part, or of a list of them.
pub(super) fn text(parts: &Value) -> String {
    texts(parts, "text").join("\n")
}

/// What a tool has said, and a command's exit status.
pub(super) fn bare(tool: &str, shown: &str) -> (String, Option<i32>) {
    let text = shown.replace("<untrusted_context>\n", "").replace("\n</untrusted_context>", "");
    if let Some((_, files)) = text.split_once("(newest first):\n").filter(|_| tool == "glob") {
        return (files.into(), None);
    }
    let parts =
        text.strip_prefix("Output: ").and_then(|rest| rest.rsplit_once("\nProcess Group PGID: "));
    let Some((output, _)) = parts.filter(|_| tool == "run_shell_command") else {
        return (text, None);
    };
    let failed = output
        .rsplit_once("\nExit Code: ")
        .and_then(|(output, code)| Some((output, code.parse().ok()?)));
    let (output, code) = failed.unwrap_or((output, 0));
    (if output == "(empty)" { String::new() } else { format!("{output}\n") }, Some(code))
}

/// A message is written again whenever it grows, and a reply holds the results of its calls.
pub(super) fn messages(path: &Path, _: &Session, count: usize) -> Vec<Message> {
    let mut seen = HashSet::new();
    let records =
        backwards(path, &["user", "gemini"]).filter(|record| seen.insert(record["id"].to_string()));
    let all = records.flat_map(|record| {
        let role = if record["type"] == "user" { Role::User } else { Role::Assistant };
        let (mut message, mut results) = (Message::new(role, text(&record["content"])), Vec::new());
        (message.model, message.time) = (
            record["model"].as_str().map(String::from),
            record["timestamp"].as_str().and_then(milliseconds),
        );
        message.usage = record.get("tokens").map(usage);
        for call in record["toolCalls"].as_array().into_iter().flatten() {
            let (name, response) =
                (text(&call["name"]), &call["result"][0]["functionResponse"]["response"]);
            let (output, code) =
                bare(&name, &text(response.get("output").unwrap_or(&response["error"])));
            let mut result = Message::new(Role::Tool, output);
            (result.call_id, result.is_error) =
                (Some(text(&call["id"])), call["status"] == "error" || code > Some(0));
            result.time = call["timestamp"].as_str().and_then(milliseconds).or(message.time);
            results.extend(response.is_object().then_some(result));
            message
                .calls
                .push(ToolCall::new(name, call["args"].clone()).with_id(text(&call["id"])));
        }
        let is_said = !message.calls.is_empty()
            || !message.text.is_empty() && !message.text.starts_with("<session_context>");
        results.into_iter().rev().chain(is_said.then_some(message))
    });
    all.take(count).collect()
}

fn usage(tokens: &Value) -> Usage {
    let (count, mut usage) =
        (|key: &str| tokens[key].as_u64().unwrap_or_default(), Usage::default());
    (usage.cache_read, usage.output) = (count("cached"), count("output"));
    usage.input = count("input").saturating_sub(usage.cache_read);
    usage
}

/// The call of `invoke_agent` that is under way, if the event's call is none of the main agent's own.
pub(super) fn delegation(event: &Value) -> Option<Value> {
    let (tool, path) = (event.get("tool_name")?, event["transcript_path"].as_str()?);
    let reply = backwards(Path::new(path), &["gemini"]).next()?;
    let mut open = reply["toolCalls"].as_array()?.iter().filter(|call| call["result"].is_null());
    let is_own = open.clone().any(|call| call["name"] == *tool);
    open.find(|call| call["name"] == "invoke_agent" && !is_own).cloned()
}
