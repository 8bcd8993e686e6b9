//! A realistic occurrence of each event, for `hookspan fire`.

use std::time::Duration;

use hookspan_core::{
    Event, EventKind as Kind, Message, Original, Payload, Role, System, ToolCall, ToolResult,
    Usage,
    adapter::{EventSpec, Sample},
};
use serde_json::{Value, json};

use crate::agents::omp::messages::{self, list, text};

const MODEL: &str = "claude-sonnet-4-5";
const PROMPT: &str = "Fix the failing test.";

pub(super) fn event(spec: &EventSpec, sample: Sample<'_>) -> Event {
    let given = sample.input.filter(|_| !spec.kind.concerns_tool()).unwrap_or(&Value::Null);
    let word = |key: &str, default: &str| given[key].as_str().unwrap_or(default).to_owned();
    let payload = match spec.kind {
        Kind::AfterTool | Kind::ToolFailed => {
            let call = call(sample);
            Payload::ToolResult { result: result(&call, spec.kind == Kind::ToolFailed), call }
        }
        kind if kind.concerns_tool() => Payload::Tool { call: call(sample) },
        Kind::SessionStart => {
            let source = if spec.name == "session_switch" { "clear" } else { "startup" };
            Payload::SessionStart { source: source.into() }
        }
        Kind::SessionEnd => Payload::SessionEnd { reason: "other".into() },
        Kind::PromptSubmit => Payload::Prompt {
            text: word("prompt", &word("text", PROMPT)),
            system_prompt: Some("You are a coding agent.".into()),
        },
        Kind::History => {
            let opening = [json!({"role": "user", "content": PROMPT})];
            let all = given.get("messages").map_or(&opening[..], list).iter().enumerate();
            Payload::History {
                messages: all.map(|(n, one)| messages::read(one, Some(n))).collect(),
            }
        }
        Kind::ModelParams => {
            let usual = json!({"model": MODEL, "max_tokens": 8192});
            let params = given["payload"].as_object().or(usual.as_object());
            Payload::ModelParams { params: params.cloned().unwrap_or_default() }
        }
        Kind::MessageEnd | Kind::RequestEnd => {
            let mut message = Message::new(Role::Assistant, "Done.");
            message.usage = Some(Usage { input: 1200, output: 3, ..Usage::default() });
            Payload::Message { message }
        }
        Kind::Stop => Payload::Stop {
            continued: given["stop_hook_active"] == true,
            last_message: "Done.".into(),
        },
        Kind::BeforeCompaction | Kind::AfterCompaction => Payload::Compaction {
            trigger: if spec.name.starts_with("auto_") { "auto" } else { "manual" }.into(),
            text: if spec.kind == Kind::AfterCompaction { "The test was fixed." } else { "" }
                .into(),
        },
        _ => Payload::None,
    };
    let mut session = sample.session.clone();
    session.model.get_or_insert_with(|| MODEL.into());
    session.provider.get_or_insert_with(|| "anthropic".into());
    session.context_window.get_or_insert(200_000);
    let mut event = Event::new(spec.kind, System::Omp, session, payload);
    for fields in [&own_fields(spec.name, sample), given, &json!({"type": spec.name})] {
        event.fields.extend(fields.as_object().cloned().unwrap_or_default());
    }
    event
}

fn result(call: &ToolCall, failed: bool) -> ToolResult {
    ToolResult {
        duration: Some(Duration::from_millis(20)),
        exit_code: (call.name == "bash").then_some(failed.into()),
        original: call.input["old_string"].as_str().map(|old| Original::Text(old.into())),
        ..ToolResult::new(if failed { "It failed." } else { "It worked." }, failed)
    }
}

fn call(sample: Sample<'_>) -> ToolCall {
    let tool = sample.tool.unwrap_or("bash");
    let usual = match tool {
        "bash" => json!({"command": "echo hello"}),
        "read" => json!({"path": "README.md"}),
        "write" => json!({"path": "notes.txt", "content": "hello\n"}),
        "edit" => json!({"path": "notes.txt", "old_string": "hello", "new_string": "goodbye"}),
        "grep" => json!({"pattern": "TODO"}),
        "glob" => json!({"path": "**/*.md"}),
        "eval" => json!({"language": "py", "code": "print('hello')"}),
        "task" => json!({"context": "", "tasks": [{"task": "Find the failing test."}]}),
        _ => json!({}),
    };
    let mut input = sample.input.cloned().unwrap_or(usual);
    if tool == "edit" && input.is_object() && input["path"].is_null() {
        derive_paths(&mut input);
    }
    ToolCall::new(tool, input).with_id("toolu_sample")
}

/// Adds the `paths` and `path` that omp derives from the headers of a hashline edit.
fn derive_paths(input: &mut Value) {
    let headers = text(&input["input"]).lines().filter_map(|line| {
        let inside = line.strip_prefix('[')?.strip_suffix(']')?;
        Some(inside.rsplit_once('#').map_or(inside, |(path, _)| path).to_owned())
    });
    let paths: Vec<_> = headers.collect();
    if let [only] = &*paths {
        input["path"] = json!(only);
    }
    if !paths.is_empty() {
        input["paths"] = json!(paths);
    }
}

/// The fields of the events that omp alone has.
fn own_fields(name: &str, sample: Sample<'_>) -> Value {
    let cwd = sample.session.cwd.to_string_lossy();
    match name {
        "session_before_switch" => json!({"reason": "new"}),
        "session_before_branch" => json!({"entryId": "e1"}),
        "session_before_tree" => json!({"preparation": {"targetId": "e1", "oldLeafId": "e2"}}),
        "session_branch" => json!({"previousSessionFile": "session.jsonl"}),
        "session_tree" => json!({"newLeafId": "e1", "oldLeafId": "e2"}),
        "after_provider_response" => json!({"status": 200, "requestId": null,
            "headers": {"content-type": "text/event-stream", "content-length": "512", "date": "Thu, 01 Jan 2026 00:00:00 GMT"},
        }),
        "message_update" => json!({
            "message": messages::write(&Message::new(Role::Assistant, "Do")),
            "assistantMessageEvent": {"type": "text_delta", "delta": "Do"},
        }),
        "tool_execution_update" => json!({
            "toolCallId": "toolu_sample", "toolName": "bash", "args": {"command": "echo hello"},
            "partialResult": {"content": []},
        }),
        "user_bash" => json!({"command": "ls", "cwd": cwd, "excludeFromContext": false}),
        "user_python" => json!({"code": "1 + 1", "cwd": cwd, "excludeFromContext": false}),
        "auto_retry_start" => {
            json!({"attempt": 1, "maxAttempts": 3, "delayMs": 2000, "errorMessage": "overloaded"})
        }
        "auto_retry_end" => json!({"success": true, "attempt": 1}),
        "retry_fallback_applied" => json!({"from": "a/large", "to": "a/small", "role": "default"}),
        "retry_fallback_succeeded" => json!({"model": "a/small", "role": "default"}),
        "ttsr_triggered" => json!({"rules": []}),
        "todo_reminder" => json!({"todos": [], "attempt": 1, "maxAttempts": 3}),
        "goal_updated" => json!({"goal": null}),
        "credential_disabled" => json!({"provider": "anthropic", "disabledCause": "invalid_grant"}),
        "mcp_notification" => {
            json!({"server": "docs", "method": "notifications/tools/list_changed", "params": {}})
        }
        "resources_discover" => json!({"cwd": cwd, "reason": "startup"}),
        _ => json!({}),
    }
}
