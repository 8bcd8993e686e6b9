//! Events as Aru would raise them, for `hookspan fire`.

use std::collections::BTreeMap;

use hookspan_core::{
    Event, EventKind as Kind, Fields, Message, Payload, Role, Subagent, System, ToolCall,
    ToolDefinition, ToolResult,
    adapter::{EventSpec, Sample},
};
use serde_json::{Value, json};

fn usual_input(tool: &str) -> Value {
    match tool {
        "bash" => json!({"command": "echo hello"}),
        "write_file" => json!({"file_path": "notes.txt", "content": "hello\n"}),
        "edit_file" => {
            json!({"file_path": "notes.txt", "old_string": "hello", "new_string": "bye"})
        }
        "read_file" => json!({"file_path": "notes.txt"}),
        "grep_search" | "glob_search" => json!({"pattern": "hello"}),
        "delegate_task" => json!({"task": "Look around."}),
        _ => json!({}),
    }
}

pub(super) fn event(spec: &EventSpec, sample: Sample<'_>) -> Event {
    let kind = spec.kind;
    let mut session = sample.session.clone();
    let tool =
        sample.tool.unwrap_or(if spec.name == "file.changed" { "write_file" } else { "bash" });
    let call = || {
        let input = sample.input.cloned().unwrap_or_else(|| usual_input(tool));
        ToolCall::new(tool, input).with_id("call_1")
    };
    let mut fields = match sample.input {
        Some(Value::Object(fields)) if !kind.concerns_tool() => fields.clone(),
        _ => Fields::new(),
    };
    // A field that the payload holds is taken out, so that it does not undo a hook's change.
    let mut take = |key: &str, usual: &str| match fields.shift_remove(key) {
        Some(Value::String(text)) => text,
        _ => usual.into(),
    };
    let subagent = Subagent { id: "1".into(), name: "Explore".into() };
    if spec.name.starts_with("subagent.tool.") {
        session.subagent = Some(subagent.clone());
    }
    let payload = match kind {
        Kind::BeforeTool | Kind::PermissionAsked | Kind::PermissionDenied => {
            Payload::Tool { call: call() }
        }
        Kind::AfterTool => {
            Payload::ToolResult { call: call(), result: ToolResult::new("hello", false) }
        }
        Kind::ToolFailed => {
            Payload::ToolResult { call: call(), result: ToolResult::new("it failed", true) }
        }
        Kind::SessionStart => Payload::SessionStart { source: "startup".into() },
        Kind::PromptSubmit => {
            let usual = take("user_message", "Say hello.");
            Payload::Prompt { text: take("message", &usual), system_prompt: None }
        }
        Kind::SlashCommand => Payload::SlashCommand {
            name: take("command", "review"),
            arguments: take("command_args", ""),
        },
        Kind::SystemPrompt => Payload::SystemPrompt { text: take("system_prompt", "You are Aru.") },
        Kind::ModelParams => {
            let model = take("model", session.model.as_deref().unwrap_or("openai/gpt-4o"));
            Payload::ModelParams { params: Fields::from_iter([("model".into(), model.into())]) }
        }
        Kind::History => {
            let turns =
                [(Role::User, "Say hello."), (Role::Assistant, "Hello."), (Role::User, "Again.")];
            Payload::History { messages: turns.map(|(role, text)| Message::new(role, text)).into() }
        }
        Kind::ToolList => {
            let schema = json!({"type": "object", "properties": {"command": {"type": "string"}}});
            let description = "Run a shell command.".into();
            Payload::ToolList {
                tools: vec![ToolDefinition { name: "bash".into(), description, schema }],
            }
        }
        Kind::ShellEnv => Payload::ShellEnv {
            command: take("command", "echo hello"),
            cwd: session.cwd.clone(),
            env: BTreeMap::new(),
        },
        Kind::Stop => {
            Payload::Stop { continued: false, last_message: take("assistant_message", "Done.") }
        }
        Kind::SubagentStart | Kind::SubagentStop => {
            let task = take("task", "Look around.");
            let last_message = String::new();
            Payload::Subagent { subagent, task, continued: false, last_message }
        }
        Kind::BeforeCompaction => {
            Payload::Compaction { trigger: "auto".into(), text: String::new() }
        }
        Kind::AfterCompaction => {
            Payload::Compaction { trigger: "auto".into(), text: "A summary.".into() }
        }
        Kind::CwdChanged => {
            Payload::CwdChanged { old: session.cwd.clone(), new: session.cwd.join("fix") }
        }
        Kind::WorktreeCreate | Kind::WorktreeRemove => {
            Payload::File { path: session.cwd.join("fix"), cause: "change".into() }
        }
        _ => Payload::None,
    };
    let step = json!([{"index": 1, "description": "Say hello.", "status": "pending"}]);
    let usual = match kind {
        Kind::PermissionModeChanged => json!({"old_mode": "default", "new_mode": "acceptEdits"}),
        Kind::TasksUpdated => json!({"tasks": step}),
        Kind::PlanUpdated => json!({"steps": step}),
        Kind::MetricsUpdated => json!({
            "session_id": session.id, "total_input_tokens": 10, "total_output_tokens": 1, "estimated_cost": 0.0,
            "input_tokens": 10, "output_tokens": 1, "cache_read_tokens": 0, "cache_write_tokens": 0,
            "total_cache_read_tokens": 0, "total_cache_write_tokens": 0,
        }),
        _ => json!({}),
    };
    let mut event = Event::new(kind, System::Aru, session, payload);
    event.fields = usual.as_object().cloned().unwrap_or_default();
    event.fields.extend(fields);
    event
}
