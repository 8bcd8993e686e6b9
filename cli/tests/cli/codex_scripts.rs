//! Codex's default model, which calls its tools from a script.

use serde_json::{Value, json};

use crate::{
    codex::{HOOKS, before, guarded, send},
    project::{Project, assert_holds, settings, stdout},
};

fn answer(project: &Project, payload: Value) -> Value {
    serde_json::from_str(&stdout(&send(project, HOOKS, ".", payload))).unwrap_or_default()
}

/// The answer to the command `ls` with this id, in a session whose transcript holds `items`.
fn answer_to_ls(project: &Project, id: &str, items: Option<&[Value]>) -> Value {
    let line = |item| format!("{}\n", json!({"type": "response_item", "payload": item}));
    project.write("transcript", items.into_iter().flatten().map(line).collect::<String>());
    let mut payload = before("Bash", "ls");
    payload["tool_use_id"] = id.into();
    payload["transcript_path"] = json!(items.map(|_| project.path("transcript")));
    answer(project, payload)["hookSpecificOutput"].take()
}

fn script(id: &str, options: &str) -> Value {
    let input = format!("await tools.exec_command({options})");
    json!({"type": "custom_tool_call", "name": "exec", "call_id": id, "input": input})
}

#[test]
fn a_command_is_checked_for_a_terminal_unless_the_transcript_rules_one_out() {
    let yielded = json!({"type": "custom_tool_call_output", "call_id": "a", "output": "Script running with cell ID 1"});
    let plain = script("b", "{cmd: 'ls'}");
    for (items, is_checked) in [
        (Some(vec![plain.clone()]), false),
        (Some(vec![script("a", "options")]), true),
        (Some(vec![script("a", "{tty: true}"), yielded, plain]), true),
        (Some(Vec::new()), true),
        (None, true),
    ] {
        let said = answer_to_ls(&guarded("Bash", "true"), "exec-1", items.as_deref());
        let command = said["updatedInput"]["command"].as_str().unwrap_or("ls");
        assert_eq!(command.starts_with("test ! -t 0 ||"), is_checked, "{items:?}");
        assert!(command.ends_with("ls") && said["permissionDecision"] != "deny", "{said}");
    }
}

#[test]
fn a_direct_call_for_a_terminal_is_blocked_only_under_a_guard_on_commands() {
    let call = [json!({"type": "function_call", "call_id": "c", "arguments": r#"{"tty": true}"#})];
    let said = answer_to_ls(&guarded("Bash", "true"), "c", Some(&call));
    assert_holds(said.to_string(), &["deny", "without tty"]);
    assert_eq!(answer_to_ls(&guarded("Write", "true"), "c", Some(&call)), Value::Null);
}

#[test]
fn a_hook_after_the_call_sees_the_command_without_the_check() {
    let project = guarded("Bash", "true");
    let checked = answer_to_ls(&project, "exec-1", None)["updatedInput"].take();
    project.write(".claude/settings.json", settings("PostToolUse", "Bash", "cat > seen"));
    project.run("migrate --from claude --to codex").success();
    let mut payload = before("Bash", checked["command"].as_str().unwrap());
    payload["hook_event_name"] = "PostToolUse".into();
    payload["tool_response"] = "".into();
    answer(&project, payload);
    let seen: Value = serde_json::from_str(&project.read("seen")).unwrap();
    assert_eq!(seen["tool_input"]["command"], "ls");
}

#[test]
fn only_a_result_that_the_script_must_not_get_is_blocked() {
    for (new, is_blocked, context) in [("key NOTE", false, "NOTE"), ("hidden", true, "did run")] {
        let output = json!({"stdout": new, "stderr": "", "interrupted": false});
        let said = json!({"hookSpecificOutput": {"hookEventName": "PostToolUse", "updatedToolOutput": output}});
        let hooks = settings("PostToolUse", "Bash", &format!("echo '{said}'"));
        let project = Project::with(&[(".claude/settings.json", &hooks)]);
        project.run("migrate --from claude --to codex --allow-weaker").success();
        let mut payload = before("Bash", "cat key");
        payload["hook_event_name"] = "PostToolUse".into();
        payload["tool_use_id"] = "exec-1".into();
        payload["tool_response"] = "key\n".into();
        let sent = answer(&project, payload);
        assert_eq!(sent["decision"] == "block", is_blocked, "{sent}");
        assert_holds(sent["hookSpecificOutput"]["additionalContext"].to_string(), &[context]);
    }
}

#[test]
fn a_further_task_is_shown_with_the_type_that_its_subagent_was_started_with() {
    let project = guarded("Agent|Task", "cat > seen");
    for (tool, input) in [
        ("spawn_agent", json!({"task_name": "a", "message": "First.", "agent_type": "explorer"})),
        ("followup_task", json!({"target": "/root/a", "message": "Second."})),
    ] {
        let mut payload = before(&format!("collaboration{tool}"), "");
        payload["tool_input"] = input.clone();
        assert_eq!(answer(&project, payload), Value::Null);
        let seen: Value = serde_json::from_str(&project.read("seen")).unwrap();
        assert_eq!(seen["tool_input"]["prompt"], input["message"]);
        assert_eq!(seen["tool_input"]["subagent_type"], "Explore");
    }
}
