//! Builds the data that Aru's handlers are shown for an event.

use hookspan_core::{
    Action, Event, Fields, Message, Payload, Role, System, ToolCall, ToolResult,
    adapter::{Context, Part, PathBase, Tools},
};
use serde_json::{Value, json};

use super::events;
use crate::{
    agents::aru::{
        Aru,
        tools::{own_agent_name, results, with_defaults},
    },
    disk,
};

pub(super) fn workplace<'a>(event: &'a Event, context: &'a dyn Context) -> PathBase<'a> {
    PathBase::new(&event.session.cwd, &context.places().home)
}

/// What the handlers of `topic` are shown, or `None` if this occurrence does not raise it.
pub(super) fn data(topic: &str, event: &Event, context: &dyn Context) -> Option<Fields> {
    let mut data = Fields::new();
    if events::on_bus(topic) {
        data.insert("event_type".into(), topic.into());
    }
    let own = match event.call() {
        Some(call) => tool_data(topic, call, event, context)?,
        None => other_data(topic, event, context)?,
    };
    if let Value::Object(own) = own {
        data.extend(own);
    }
    data.extend(event.fields.clone());
    Some(data)
}

/// What Aru calls an agent in its chat hooks, which only the main and built-in ones raise.
fn agent_title(event: &Event) -> Option<&'static str> {
    let Some(subagent) = &event.session.subagent else { return Some("Aru") };
    title(own_agent_name(&subagent.name))
}

fn title(built_in: &str) -> Option<&'static str> {
    match built_in {
        "explorer" => Some("Explorer"),
        "verification" => Some("Verifier"),
        "reviewer" => Some("Reviewer"),
        "guide" => Some("Guide"),
        _ => None,
    }
}

fn tool_data(topic: &str, call: &ToolCall, event: &Event, context: &dyn Context) -> Option<Value> {
    let at = workplace(event, context);
    let name = call.name.as_str();
    let subagent = event.session.subagent.as_ref();
    let result = || match &event.payload {
        Payload::ToolResult { result, .. } => match &result.native {
            Some(Value::String(text)) => text.clone(),
            _ => {
                confirmation(call, result, at)
                    + &results::spell(call, result)
                    + last_line_end(call, result, at)
            }
        },
        _ => String::new(),
    };
    if topic.starts_with("tool.execute.") && context.host().system == System::Aru {
        // These are Aru's own blind spots. Under another agent, a guard sees every call.
        let built_in = Aru.table().iter().any(|tool| tool.name == name) && name != "use_mcp_tool";
        agent_title(event).filter(|_| built_in)?;
    }
    // `json!` would copy what may be large.
    let execution = |texts: &[&str]| {
        let own = [("tool_name", name.into()), ("args", with_defaults(call, at))];
        own.into_iter().chain(texts.iter().map(|&key| (key, result().into()))).collect()
    };
    Some(match (topic, subagent) {
        ("tool.execute.before", _) => execution(&[]),
        ("tool.execute.after", _) => execution(&["result"]),
        ("tool.execute.failure", _) => execution(&["result", "error"]),
        ("tool.called", None) => {
            json!({"tool_id": call.id, "tool_name": name, "args": as_sent(call, context)})
        }
        ("tool.completed", None) => {
            json!({"tool_id": call.id, "tool_name": name, "result_length": result().chars().count()})
        }
        ("subagent.tool.started", Some(subagent)) => {
            let preview: String = call.input.to_string().chars().take(80).collect();
            json!({"task_id": subagent.id, "tool_id": call.id, "tool_name": name, "tool_args_preview": preview})
        }
        ("subagent.tool.completed", Some(subagent)) => {
            let Payload::ToolResult { result, .. } = &event.payload else { return None };
            let took = result.duration.unwrap_or_default();
            let error = result.is_error.then_some(&result.text);
            json!({"task_id": subagent.id, "tool_id": call.id, "tool_name": name, "duration_ms": took.as_secs_f64() * 1e3, "error": error})
        }
        ("permission.ask", _) => {
            let (category, subject) = permission(call, at)?;
            json!({"category": category, "subject": subject})
        }
        ("permission.denied", _) => {
            let (category, subject) = permission(call, at)?;
            json!({"category": category, "subject": subject, "feedback": ""})
        }
        ("file.changed", _) => match name {
            "bash" => json!({"path": null, "mutation_type": "unknown"}),
            _ if results::read(name, &result(), false).is_error => return None,
            "edit_files" | "apply_patch" => json!({"path": null, "mutation_type": "unknown"}),
            "write_file" | "edit_file" => {
                let (category, path) = permission(call, at)?;
                json!({"path": path, "mutation_type": category})
            }
            _ => return None,
        },
        _ => return None,
    })
}

/// The line with which Aru confirms a change to a file. The host's own words follow it, since the
/// model will see those, and so a redactor must.
fn confirmation(call: &ToolCall, result: &ToolResult, at: PathBase<'_>) -> String {
    let words = match call.name.as_str() {
        "write_file" => "Successfully wrote to",
        "edit_file" => "Edited",
        _ => return String::new(),
    };
    match call.input["file_path"].as_str().filter(|_| !result.is_error) {
        Some(path) if !result.text.starts_with(&format!("{words} /")) => {
            format!("{words} {}\n", at.absolute(path).display())
        }
        _ => String::new(),
    }
}

/// The final line break of a file that was read, if the host has left it off.
fn last_line_end(call: &ToolCall, result: &ToolResult, at: PathBase<'_>) -> &'static str {
    let lacks_one = call.name == "read_file" && !result.is_error && !result.text.ends_with('\n');
    let path = call.input["file_path"].as_str().filter(|_| lacks_one);
    let file = path.and_then(|path| disk::read(&at.absolute(path), disk::SMALL).ok());
    if file.is_some_and(|file| file.ends_with(b"\n")) { "\n" } else { "" }
}

/// A call's arguments as the model would have sent them, without those that have their defaults.
fn as_sent(call: &ToolCall, context: &dyn Context) -> Value {
    let is_default = |key: &str, value: &Value| match key {
        "timeout" => *value == 60,
        "context_lines" => *value == 10,
        "max_size" => *value == 12000,
        "directory" => *value == ".",
        "start_line" | "end_line" => *value == 0,
        "run_in_background" => *value == false,
        _ => {
            *value == ""
                && [
                    "working_directory",
                    "file_glob",
                    "context",
                    "agent_name",
                    "task_id",
                    "worktree",
                ]
                .contains(&key)
        }
    };
    let mut input = call.input.clone();
    let is_translated = context.host().system != System::Aru
        && Aru.table().iter().any(|tool| tool.name == call.name);
    if let Some(input) = input.as_object_mut().filter(|_| is_translated) {
        input.retain(|key, value| !is_default(key, value));
    }
    input
}

/// A call as Aru's interface shows it, such as `Bash(ls)`.
fn label(call: &ToolCall) -> String {
    let (title, key) = match call.name.as_str() {
        "bash" => ("Bash", "command"),
        "read_file" => ("Read", "file_path"),
        "write_file" => ("Write", "file_path"),
        "edit_file" => ("Edit", "file_path"),
        "glob_search" => ("Glob", "pattern"),
        "grep_search" => ("Grep", "pattern"),
        "list_directory" => ("List", "directory"),
        "delegate_task" if call.input["agent_name"] == "explorer" => ("Explorer", "task"),
        "delegate_task" => ("SubAgent", "task"),
        other => return other.into(),
    };
    match call.input[key].as_str().unwrap_or_default() {
        long if long.chars().count() > 60 => {
            format!("{title}({}...)", long.chars().take(57).collect::<String>())
        }
        short => format!("{title}({short})"),
    }
}

/// The category and subject under which Aru asks about a call, if it ever does.
fn permission(call: &ToolCall, at: PathBase<'_>) -> Option<(&'static str, String)> {
    let mut paths = Vec::new();
    for action in Aru.analyse(call, at).ok()?.actions {
        match action {
            Action::Run { command, .. } => return Some(("bash", command)),
            Action::Delegate { agent, .. } => {
                let name = own_agent_name(agent.as_deref().unwrap_or_default());
                return Some((
                    "delegate_task",
                    if name.is_empty() { "generic" } else { name }.into(),
                ));
            }
            Action::Write { path, .. } | Action::Edit { path, .. } | Action::Delete { path } => {
                paths.push(path);
            }
            Action::Move { from, to } => paths.extend([from, to]),
            _ => return None,
        }
    }
    let base = if call.name == "apply_patch" { at.cwd } else { "".as_ref() };
    let paths: Vec<_> = paths
        .iter()
        .map(|path| path.strip_prefix(base).unwrap_or(path).to_string_lossy())
        .collect();
    Some((if call.name == "write_file" { "write" } else { "edit" }, paths.join(", ")))
}

fn other_data(topic: &str, event: &Event, context: &dyn Context) -> Option<Value> {
    let session = &event.session;
    let model = session.model.as_deref().unwrap_or("unknown");
    let project = &context.places().project;
    let main = session.subagent.is_none();
    Some(match (topic, &event.payload) {
        ("config", _) => json!({"directory": project.to_string_lossy(), "model_ref": model}),
        ("session.start", Payload::SessionStart { source }) if main && source != "compact" => {
            json!({"session_id": null, "model_ref": model, "directory": project.to_string_lossy()})
        }
        (_, Payload::SystemPrompt { text }) => {
            json!({"system_prompt": text, "agent": agent_title(event)?})
        }
        (_, Payload::ModelParams { params }) => {
            agent_title(event)?;
            json!({"model": params.get("model").unwrap_or(&model.into()), "temperature": null})
        }
        ("turn.start", Payload::Prompt { text, .. }) if main => {
            json!({"user_message": text, "session_id": null})
        }
        (_, Payload::Prompt { text, .. }) if main => json!({"message": text, "session_id": null}),
        (_, Payload::SlashCommand { name, arguments }) => {
            json!({"command": name, "command_args": arguments, "blocked": false})
        }
        (_, Payload::History { messages }) if main && current_turn(messages) > 0 => {
            let earlier = messages[..current_turn(messages)].iter().enumerate();
            let shown: Vec<_> =
                earlier.map(|(index, one)| message(index, one, event, context)).collect();
            json!({"messages": shown, "session_id": null})
        }
        (_, Payload::ToolList { tools }) => {
            let tools = tools.iter().map(|tool| {
                json!({"name": tool.name, "description": tool.description, "parameters": tool.schema})
            });
            json!({"tools": tools.collect::<Vec<_>>()})
        }
        (_, Payload::ShellEnv { command, cwd, .. }) => {
            json!({"cwd": cwd.to_string_lossy(), "command": command, "env": {}})
        }
        ("session.compact.after", Payload::Compaction { text, .. }) => {
            json!({"summary_chars": text.chars().count()})
        }
        (_, Payload::Compaction { .. }) => json!({"history": history(event, context)}),
        ("message.assistant", Payload::Stop { last_message, .. }) => {
            json!({"content": last_message, "tool_calls": turn_calls(event, context), "session_id": null})
        }
        (_, Payload::Stop { last_message, .. }) => json!({
            "assistant_message": last_message, "tool_calls": turn_calls(event, context),
            "tokens_in": session.usage.map(|usage| usage.input), "tokens_out": session.usage.map(|usage| usage.output),
            "session_id": null,
        }),
        ("subagent.start", Payload::Subagent { subagent, task, .. }) => {
            let task =
                Some(task.chars().take(500).collect::<String>()).filter(|task| !task.is_empty());
            let own = own_agent_name(&subagent.name);
            let name = format!(
                "{}-{}",
                title(own).unwrap_or(if own.is_empty() { "SubAgent" } else { own }),
                subagent.id
            );
            json!({"task_id": subagent.id, "agent_name": name, "task": task})
        }
        (_, Payload::Subagent { subagent, .. }) => {
            json!({"task_id": subagent.id, "status": "completed"})
        }
        (_, Payload::CwdChanged { old, new }) => json!({
            "old_cwd": old.to_string_lossy(), "new_cwd": new.to_string_lossy(), "reason": "chdir", "branch": null,
        }),
        (_, Payload::File { path, .. }) => json!({"path": path.to_string_lossy(), "branch": null}),
        (_, Payload::None) => json!({}),
        _ => return None,
    })
}

/// Where the prompt that is being answered begins, with any context that came beside it.
pub(super) fn current_turn(messages: &[Message]) -> usize {
    let last = messages.iter().rposition(|message| message.role == Role::User).unwrap_or(0);
    let answered = |message: &Message| matches!(message.role, Role::Assistant | Role::Tool);
    messages[..last].iter().rposition(answered).map_or(0, |before| before + 1)
}

/// A call from the host's history, as the Aru tool that does the first of its actions.
fn own_call(call: &ToolCall, event: &Event, context: &dyn Context) -> ToolCall {
    let host = context.host();
    let at = workplace(event, context);
    let found = host.tools.analyse(call, at).ok().filter(|_| host.system != System::Aru);
    let shown = found.and_then(|found| Aru.present(found.actions.first()?, at).into_iter().next());
    shown.map_or_else(
        || call.clone(),
        |shown| ToolCall::new(&shown.name, as_sent(&shown, context)).with_id(&call.id),
    )
}

fn turn_calls(event: &Event, context: &dyn Context) -> Vec<String> {
    let messages = context.history(&event.session, Part::All);
    let calls = messages[current_turn(&messages)..].iter().flat_map(|message| &message.calls);
    calls.map(|call| label(&own_call(call, event, context))).collect()
}

/// A message in the form of the model's request.
fn message(index: usize, message: &Message, event: &Event, context: &dyn Context) -> Value {
    let calls = message.calls.iter().map(|call| {
        let ToolCall { id, name, input, .. } = own_call(call, event, context);
        json!({"id": id, "type": "function", "function": {"name": name, "arguments": input.to_string()}})
    });
    let calls = Some(calls.collect::<Vec<_>>()).filter(|calls| !calls.is_empty());
    let content = Some(&message.text).filter(|text| !text.is_empty() || calls.is_none());
    json!({"role": message.role, "content": content, "tool_calls": calls, "tool_call_id": message.call_id, "index": index})
}

/// The conversation in the form of Aru's session, which holds a prompt before its hooks run.
pub(super) fn history(event: &Event, context: &dyn Context) -> Vec<Value> {
    let mut messages = context.history(&event.session, Part::All);
    if let Payload::Prompt { text, .. } = &event.payload
        && messages.last().is_none_or(|last| last.role != Role::User || last.text != *text)
    {
        messages.push(Message::new(Role::User, text));
    }
    let blocks = |message: &Message| {
        let text = match &message.call_id {
            Some(id) => {
                Some(json!({"type": "tool_result", "tool_use_id": id, "content": message.text}))
            }
            None => {
                (!message.text.is_empty()).then(|| json!({"type": "text", "text": message.text}))
            }
        };
        let calls = message.calls.iter().map(|call| {
            let ToolCall { id, name, input, .. } = own_call(call, event, context);
            json!({"type": "tool_use", "id": id, "name": name, "input": input})
        });
        text.into_iter().chain(calls).collect::<Vec<_>>()
    };
    // All that the model said in a turn is one message, and the turn's results follow it.
    let mut items: Vec<(Role, Vec<Value>)> = Vec::new();
    for message in &messages {
        let said = items.iter_mut().rfind(|(role, _)| *role != Role::Tool);
        match said.filter(|(role, _)| *role == Role::Assistant && message.role == Role::Assistant) {
            Some((_, said)) => said.extend(blocks(message)),
            None => items.push((message.role, blocks(message))),
        }
    }
    items.into_iter().map(|(role, content)| json!({"role": role, "content": content})).collect()
}
