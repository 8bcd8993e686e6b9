//! A realistic occurrence of each event, for `hookspan fire`.

use std::time::Duration;

use hookspan_core::{
    Event, EventKind as Kind, Message, Original, Payload, Role, Subagent, System, ToolCall,
    ToolResult,
    adapter::{EventSpec, Sample},
};
use serde_json::{Value, json};

pub(super) fn event(spec: &EventSpec, sample: Sample<'_>) -> Event {
    let kind = spec.kind;
    let given = sample.input.filter(|_| !kind.concerns_tool()).unwrap_or(&Value::Null);
    let word = |key: &str, default: &str| given[key].as_str().unwrap_or(default).to_owned();
    let file = |key: &str, default: &str| sample.places.resolve(&word(key, default));
    let continued = given["stop_hook_active"] == true;
    let last_message = word("last_assistant_message", "Done.");
    let payload = match kind {
        Kind::AfterTool => Payload::ToolResult { call: call(sample), result: changed(sample) },
        Kind::ToolFailed => Payload::ToolResult { call: call(sample), result: result(true) },
        _ if kind.concerns_tool() => Payload::Tool { call: call(sample) },
        Kind::ToolBatch => Payload::ToolBatch {
            calls: vec![(
                call(Sample::new(sample.session, sample.places, sample.tool, None)),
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
            message: word("message", "Claude needs your permission to use Bash"),
        },
        Kind::CwdChanged => {
            Payload::CwdChanged { old: file("old_cwd", "."), new: file("new_cwd", "src") }
        }
        Kind::FileChanged => {
            Payload::File { path: file("file_path", ".envrc"), cause: word("event", "change") }
        }
        Kind::ConfigChanged => Payload::File {
            path: file("file_path", ".claude/settings.json"),
            cause: word("source", "project_settings"),
        },
        Kind::InstructionsLoaded => Payload::File {
            path: file("file_path", "CLAUDE.md"),
            cause: word("load_reason", "session_start"),
        },
        Kind::WorktreeCreate | Kind::WorktreeRemove => Payload::File {
            path: file("worktree_path", ".claude/worktrees/feature"),
            cause: String::new(),
        },
        Kind::MessageEnd => {
            Payload::Message { message: Message::new(Role::Assistant, word("delta", "Done.")) }
        }
        _ => Payload::None,
    };
    let mut event = Event::new(kind, System::Claude, sample.session.clone(), payload);
    if kind == Kind::SessionStart {
        event.session.model.get_or_insert_with(|| "claude-opus-5-6".into());
    }
    for fields in [&own_fields(kind, sample), given] {
        event.fields.extend(fields.as_object().cloned().unwrap_or_default());
    }
    event
}

/// The fields of the events that no other system has.
fn own_fields(kind: Kind, sample: Sample<'_>) -> Value {
    match kind {
        Kind::Setup => json!({"trigger": "init"}),
        Kind::SkillShellCommand => json!({
            "tool_name": "Bash", "tool_input": {"command": "git status"}, "tool_use_id": "toolu_01",
            "command_name": "review", "command_source": "projectSettings", "invoked_by": "user",
        }),
        Kind::BeforeModelSwitch | Kind::AfterModelSwitch => json!({
            "from_model": "claude-opus-5-6", "to_model": "claude-sonnet-4-5",
            "requested_model": "sonnet", "source": "command",
        }),
        Kind::DirectoryAdded => json!({
            "directory": sample.places.resolve("../library").to_string_lossy(),
            "source": "register_repo_root",
        }),
        Kind::TaskCreated | Kind::TaskCompleted => json!({
            "task_id": "1", "task_subject": "Fix the failing test", "task_description": "",
        }),
        Kind::Elicitation => json!({
            "mcp_server_name": "example", "message": "Go ahead?", "mode": "form",
            "requested_schema": {"type": "object", "properties": {}},
        }),
        Kind::ElicitationResult => json!({
            "mcp_server_name": "example", "mode": "form", "action": "accept", "content": {},
        }),
        Kind::TeammateIdle => json!({"teammate_name": "reviewer", "team_name": "team"}),
        _ => Value::Null,
    }
}

/// The user's input, with defaults for the fields that the tool requires.
fn call(sample: Sample<'_>) -> ToolCall {
    let name = match sample.tool.unwrap_or("Bash") {
        // Matchers still take the former name, and no payload has it.
        "Task" => "Agent",
        name => name,
    };
    let path = |name: &str| sample.places.resolve(name).to_string_lossy().into_owned();
    let file = path("example.txt");
    let mut input = match name {
        "Bash" => json!({"command": "echo hello"}),
        "Read" => json!({"file_path": file}),
        "Write" => json!({"file_path": file, "content": "hello\n"}),
        "Edit" => json!({"file_path": file, "old_string": "hello", "new_string": "goodbye"}),
        "NotebookEdit" => json!({"notebook_path": path("example.ipynb"), "new_source": "print(1)"}),
        "Glob" => json!({"pattern": "*.txt"}),
        "Grep" => json!({"pattern": "hello"}),
        "Agent" => json!({"description": "Find the test", "prompt": "Find the failing test."}),
        "WebFetch" => json!({"url": "https://example.com/", "prompt": "Summarise this page."}),
        "WebSearch" => json!({"query": "hello"}),
        "Skill" => json!({"skill": "review"}),
        _ => json!({}),
    };
    match (sample.input, input.as_object_mut()) {
        (Some(Value::Object(given)), Some(defaults)) => defaults.extend(given.clone()),
        (Some(other), _) => input = other.clone(),
        (None, _) => {}
    }
    ToolCall::new(name, input).with_id("toolu_01")
}

/// The result of a call, with the file that it changes as that is now.
fn changed(sample: Sample<'_>) -> ToolResult {
    let (call, mut result) = (call(sample), result(false));
    if let ("Edit" | "Write", Some(file)) = (call.name.as_str(), call.input["file_path"].as_str()) {
        let text = crate::syntax::text::text_of(&sample.places.resolve(file));
        let text = match call.input["old_string"].as_str() {
            Some(old) => {
                text.filter(|text| text.contains(old)).or_else(|| Some(format!("{old}\n")))
            }
            None => text,
        };
        result.original = Some(text.map_or(Original::Absent, Original::Text));
    }
    result
}

fn result(failed: bool) -> ToolResult {
    let mut result = ToolResult::new(if failed { "not found" } else { "hello" }, failed);
    result.duration = Some(Duration::from_millis(12));
    result.exit_code = failed.then_some(1);
    result
}
