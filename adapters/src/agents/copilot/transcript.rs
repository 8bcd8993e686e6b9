//! Reads Copilot CLI's record of a session, which is written about 0.1 s late.

use std::{
    env,
    path::{Path, PathBuf},
};

use hookspan_core::{Message, Places, Role, Session, ToolCall, Usage, adapter::EventError};
use serde_json::Value;

use super::settings;
use crate::{
    command::{
        home::payload::file_name,
        host::{incoming::Incoming, transcript::Transcript},
        tools::rows::mcp_name,
    },
    syntax::records::{awaited, backwards, milliseconds},
};

const USAGE: &str = "session.usage_record";

pub(super) fn path(session: &str) -> PathBuf {
    let places = Places::new("/", env::home_dir().unwrap_or_default());
    places.resolve(&format!(
        "{}/session-state/{}/events.jsonl",
        settings::user_folder(&places),
        file_name(session)
    ))
}

/// The full name of the event's tool. Copilot joins a server's name and its tool's with a hyphen, which both may hold.
pub(super) fn mcp_tool(event: &Value) -> Result<String, EventError> {
    let path = event["transcript_path"].as_str().unwrap_or_default();
    let name = event["toolName"].as_str().unwrap_or_default();
    let request = |record: Value| {
        record["data"]["toolRequests"].as_array()?.iter().find(|one| one["name"] == name).cloned()
    };
    let found = awaited(Path::new(path), &["assistant.message"], request);
    let found = found.ok_or_else(|| {
        EventError::Unexpected(format!("{path} does not say which server has the tool `{name}`"))
    })?;
    let parts = found["mcpServerName"].as_str().zip(found["mcpToolName"].as_str());
    Ok(parts.map_or_else(|| name.into(), |(server, tool)| mcp_name(server, tool)))
}

/// The text with which the model has ended the turn, once the record has caught up with the event.
pub(super) fn last_reply(event: &Incoming<'_>) -> String {
    let path = PathBuf::from(event.text("transcript_path"));
    let now = event.message["timestamp"].as_u64();
    awaited(&path, &["hook.start"], |record| {
        (milliseconds(record["timestamp"].as_str()?) >= now).then_some(())
    });
    event.last_messages(1).pop().map(|last| last.text).unwrap_or_default()
}

/// A command's output without the line that tells its status, and that status.
pub(super) fn split_trailer(text: &str) -> (&str, Option<i32>) {
    let Some((output, trailer)) = text.rsplit_once("\n<shellId: ") else { return (text, None) };
    let code = trailer
        .strip_suffix('>')
        .and_then(|rest| rest.split_once(" completed with exit code ")?.1.parse().ok());
    (if code.is_some() { output } else { text }, code)
}

/// The last `count` messages of the main agent or of the session's subagent.
pub(super) fn messages(transcript: &Transcript, session: &Session, count: usize) -> Vec<Message> {
    let Some(path) = transcript.path() else { return Vec::new() };
    let types = &["user.message", "assistant.message", "tool.execution_complete", USAGE];
    let agent = session.subagent.as_ref().map(|one| &*one.id);
    let mut all: Vec<Message> = Vec::new();
    for record in backwards(path, types).filter(|record| record["agentId"].as_str() == agent) {
        let is_full = all.len() == count;
        match all.last_mut().filter(|last| last.role == Role::Assistant && last.usage.is_none()) {
            // The tokens of a request stand before its reply.
            Some(reply) if record["type"] == USAGE => {
                reply.usage = Some(usage(&record["data"]["usage"]))
            }
            _ if is_full => break,
            _ => all.extend((record["type"] != USAGE).then(|| message(&record))),
        }
    }
    all.reverse();
    all
}

fn usage(tokens: &Value) -> Usage {
    let count = |key: &str| tokens[key].as_u64().unwrap_or_default();
    let cache_read = count("cacheReadTokens");
    let cache_write = count("cacheWriteTokens");
    let input = count("inputTokens").saturating_sub(cache_read + cache_write);
    Usage { input, output: count("outputTokens"), cache_read, cache_write }
}

fn message(record: &Value) -> Message {
    let data = &record["data"];
    let text = |value: &Value| value.as_str().map(String::from);
    let mut message = Message::new(Role::User, data["content"].as_str().unwrap_or_default());
    if record["type"] == "assistant.message" {
        let call = |one: &Value| {
            Some(
                ToolCall::new(text(&one["name"])?, one["arguments"].clone())
                    .with_id(text(&one["toolCallId"])?),
            )
        };
        message.calls =
            data["toolRequests"].as_array().into_iter().flatten().filter_map(call).collect();
        message.role = Role::Assistant;
        message.model = text(&data["model"]);
    } else if record["type"] != "user.message" {
        let shown = text(&data["result"]["content"])
            .or(text(&data["error"]["message"]))
            .unwrap_or_default();
        let (output, code) = split_trailer(&shown);
        message = Message::new(Role::Tool, output);
        message.call_id = text(&data["toolCallId"]);
        message.is_error = data["success"] != true || code > Some(0);
    }
    message.time = record["timestamp"].as_str().and_then(milliseconds);
    message
}
