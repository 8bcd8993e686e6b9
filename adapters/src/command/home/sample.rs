//! A realistic occurrence of each event, for `hookspan fire`.

use std::time::Duration;

use hookspan_core::{
    Event, EventKind as Kind, Message, Payload, Role, Subagent, System, ToolCall, ToolResult,
    adapter::Sample,
};
use serde_json::Value;

/// An event of `system`. `call` makes a call of the sample's tool, with the defaults of its input.
pub(crate) fn event(
    system: System,
    kind: Kind,
    sample: Sample<'_>,
    call: impl Fn(Sample<'_>) -> ToolCall,
) -> Event {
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
            calls: vec![(
                call(Sample {
                    session: sample.session,
                    places: sample.places,
                    tool: sample.tool,
                    input: None,
                }),
                result(false),
            )],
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
            let (id, name) = (word("agent_id", "a1"), word("agent_type", "general-purpose"));
            let task = "Find the failing test.".into();
            Payload::Subagent { subagent: Subagent::new(id, name), task, continued, last_message }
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
    let mut event = Event::new(kind, system, sample.session.clone(), payload);
    event.fields.extend(given.as_object().cloned().unwrap_or_default());
    event
}

/// A call whose input is the user's, over `defaults`.
pub(crate) fn call(name: &str, mut defaults: Value, sample: Sample<'_>) -> ToolCall {
    match (sample.input, defaults.as_object_mut()) {
        (Some(Value::Object(given)), Some(defaults)) => defaults.extend(given.clone()),
        (Some(other), _) => defaults = other.clone(),
        (None, _) => {}
    }
    ToolCall::new(name, defaults)
}

fn result(failed: bool) -> ToolResult {
    let mut result = ToolResult::new(if failed { "not found" } else { "hello" }, failed);
    result.duration = Some(Duration::from_millis(12));
    result.exit_code = failed.then_some(1);
    result
}
