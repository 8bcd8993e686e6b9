//! Reads Gemini CLI's record of a session, and strips the text that it wraps around results.

use std::{collections::HashSet, path::Path};

use hookspan_core::{Message, Role, Session, Subagent, ToolCall, Usage};
use serde_json::Value;

use super::tools::TOOLS;
use crate::{
    command::{host::transcript::Transcript, tools::rows::texts},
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

/// The last `count` messages. Gemini writes a message again whenever it grows.
pub(super) fn messages(transcript: &Transcript, _: &Session, count: usize) -> Vec<Message> {
    let Some(path) = transcript.path() else { return Vec::new() };
    let mut seen = HashSet::new();
    let records =
        backwards(path, &["user", "gemini"]).filter(|record| seen.insert(record["id"].to_string()));
    let mut last: Vec<_> = records.flat_map(|record| messages_in(&record)).take(count).collect();
    last.reverse();
    last
}

/// The message in a record and the results of its calls, last first.
fn messages_in(record: &Value) -> Vec<Message> {
    let role = if record["type"] == "user" { Role::User } else { Role::Assistant };
    let mut message = Message::new(role, text(&record["content"]));
    message.model = record["model"].as_str().map(String::from);
    message.time = record["timestamp"].as_str().and_then(milliseconds);
    message.usage = record.get("tokens").map(usage);
    let mut results = Vec::new();
    for call in record["toolCalls"].as_array().into_iter().flatten() {
        let name = text(&call["name"]);
        let response = &call["result"][0]["functionResponse"]["response"];
        let (output, code) =
            bare(&name, &text(response.get("output").unwrap_or(&response["error"])));
        let mut result = Message::result_of(
            text(&call["id"]),
            output,
            call["status"] == "error" || code > Some(0),
        );
        result.time = call["timestamp"].as_str().and_then(milliseconds).or(message.time);
        results.extend(response.is_object().then_some(result));
        message.calls.push(ToolCall::new(name, call["args"].clone()).with_id(text(&call["id"])));
    }
    let is_said = !message.calls.is_empty()
        || !message.text.is_empty() && !message.text.starts_with("<session_context>");
    results.into_iter().rev().chain(is_said.then_some(message)).collect()
}

fn usage(tokens: &Value) -> Usage {
    let count = |key: &str| tokens[key].as_u64().unwrap_or_default();
    let cache_read = count("cached");
    let input = count("input").saturating_sub(cache_read);
    Usage { input, output: count("output"), cache_read, cache_write: 0 }
}

/// The agents that may have made the event's call, the likeliest first. `None` is the main agent.
pub(super) fn callers(event: &Value) -> Vec<Option<Subagent>> {
    let path = event["transcript_path"].as_str().filter(|_| event.get("tool_name").is_some());
    let reply = path.and_then(|path| backwards(Path::new(path), &["gemini"]).next());
    let calls = reply.as_ref().and_then(|reply| reply["toolCalls"].as_array());
    let open = calls.into_iter().flatten().filter(|call| call["result"].is_null());
    let alike: Vec<_> = open.clone().filter(|call| call["name"] == event["tool_name"]).collect();
    // Gemini's subagents start none of their own.
    if event["tool_name"] == "invoke_agent"
        || alike.iter().any(|call| call["args"] == event["tool_input"])
    {
        return vec![None];
    }
    let subagents = open.filter(|call| call["name"] == "invoke_agent").map(|call| {
        let name = TOOLS.core_agent(call["args"]["agent_name"].as_str().unwrap_or_default());
        Some(Subagent { id: text(&call["id"]), name: name.into() })
    });
    // Gemini or a hook may have changed the arguments of the main agent's call.
    (!alike.is_empty()).then_some(None).into_iter().chain(subagents).collect()
}
