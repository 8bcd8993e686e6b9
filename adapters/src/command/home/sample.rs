//! Builds a realistic example of each event, for `hookspan fire`.

use std::time::Duration;

use hookspan_core::{
    Event, EventKind as Kind, Message, Payload, Role, Subagent, ToolCall, ToolResult,
    adapter::Sample,
};
use serde_json::{Value, json};

use crate::command::table::Table;

/// An event of this kind, with the user's tool and input in it.
pub(super) fn event(table: &Table, kind: Kind, sample: Sample<'_>) -> Event {
    let call = |sample| call(table, sample);
    let given = sample.input.filter(|_| !kind.concerns_tool()).unwrap_or(&Value::Null);
    let word = |key: &str, default: &str| given[key].as_str().unwrap_or(default).to_owned();
    let file = |key: &str, default: &str| sample.places.resolve(&word(key, default));
    let continued = given["stop_hook_active"] == true;
    let last_message = word("last_assistant_message", "Done.");
    let payload = match kind {
        Kind::AfterTool => Payload::ToolResult { call: call(sample), result: result(false) },
        Kind::ToolFailed => Payload::ToolResult { call: call(sample), result: result(true) },
        _ if kind.concerns_tool() => Payload::Tool { call: call(sample) },
        Kind::ToolBatch => Payload::ToolBatch {
            calls: vec![(call(Sample { input: None, ..sample }), result(false))],
        },
        Kind::SessionStart => Payload::SessionStart { source: word("source", "startup") },
        Kind::SessionEnd => Payload::SessionEnd { reason: word("reason", "other") },
        Kind::PromptSubmit => {
            Payload::Prompt { text: word("prompt", "Fix the failing test."), system_prompt: None }
        }
        Kind::SlashCommand => Payload::SlashCommand {
            name: word("command_name", "review"),
            arguments: word("command_args", ""),
        },
        Kind::Stop => Payload::Stop { continued, last_message },
        Kind::StopFailed => Payload::Failure { error: word("error", "rate_limit") },
        Kind::SubagentStart | Kind::SubagentStop => {
            let id = word("agent_id", "a1");
            let name = word("agent_type", "general-purpose");
            let task = "Find the failing test.".into();
            Payload::Subagent { subagent: Subagent { id, name }, task, continued, last_message }
        }
        Kind::BeforeCompaction => Payload::Compaction {
            trigger: word("trigger", "manual"),
            text: word("custom_instructions", ""),
        },
        Kind::AfterCompaction => Payload::Compaction {
            trigger: word("trigger", "manual"),
            text: word("compact_summary", "The failing test was fixed."),
        },
        Kind::Notification => Payload::Notification {
            kind: word("notification_type", "permission_prompt"),
            message: word("message", "The agent needs your permission to use Bash"),
        },
        Kind::CwdChanged => {
            Payload::CwdChanged { old: file("old_cwd", "."), new: file("new_cwd", "src") }
        }
        Kind::FileChanged => {
            Payload::File { path: file("file_path", ".envrc"), cause: word("event", "change") }
        }
        Kind::MessageEnd => {
            Payload::Message { message: Message::new(Role::Assistant, word("delta", "Done.")) }
        }
        _ => Payload::None,
    };
    let mut event = Event::new(kind, table.system, sample.session.clone(), payload);
    event.fields.extend(given.as_object().cloned().unwrap_or_default());
    event
}

/// A call of the user's tool, or else of the first one. The user's input overrides that tool's sample.
fn call(table: &Table, sample: Sample<'_>) -> ToolCall {
    let rows = table.tools.rows;
    let name = sample.tool.unwrap_or(rows[0].name);
    // No payload has a name that only matchers take.
    let by_alias = || rows.iter().find(|row| row.names().any(|other| other == name));
    let row = table.tools.row(name).or_else(by_alias);
    let mut defaults = row.map_or_else(|| json!({}), |row| (row.sample)(sample.places));
    match (sample.input, defaults.as_object_mut()) {
        (Some(Value::Object(given)), Some(defaults)) => defaults.extend(given.clone()),
        (Some(other), _) => defaults = other.clone(),
        (None, _) => {}
    }
    ToolCall::new(row.map_or(name, |row| row.name), defaults).with_id(table.running.sample_call_id)
}

fn result(failed: bool) -> ToolResult {
    ToolResult {
        duration: Some(Duration::from_millis(12)),
        exit_code: failed.then_some(1),
        ..ToolResult::new(if failed { "not found" } else { "hello" }, failed)
    }
}
