//! A bridge blocks nothing that the hooks would not block in their own agent.

use serde_json::{Value, json};

use crate::{
    project::{OMP_GUARD, Project, assert_holds, settings, stdout},
    window::{HOSTS, SETTINGS, Window, guarded, is_stopped, migrated, said},
};

fn edit_settings(project: &Project, edit: impl FnOnce(&mut Value)) {
    let mut all: Value = serde_json::from_str(&project.read(SETTINGS)).unwrap();
    edit(&mut all);
    project.write(SETTINGS, all.to_string());
}

fn group(command: &str) -> Value {
    json!([{"hooks": [{"type": "command", "command": command}]}])
}

#[test]
fn a_plugin_that_is_not_installed_is_named_and_the_other_hooks_run() {
    for host in HOSTS {
        let project = guarded();
        edit_settings(&project, |all| all["enabledPlugins"] = json!({"lint@team": true}));
        let project = migrated(project, host);
        let window = Window::new(&project, host);
        assert_holds(window.start("startup"), &["lint@team"]);
        assert!(!is_stopped(&window.prompt()) && window.is_guarded(), "{host}");
        assert_holds(
            project.json("status", 1)["bridges"][0]["warnings"].to_string(),
            &["lint@team"],
        );
    }
}

#[test]
fn a_new_stop_hook_runs_without_another_migration() {
    for host in HOSTS {
        let project = migrated(guarded(), host);
        edit_settings(&project, |all| all["hooks"]["Stop"] = group("echo done >> log"));
        let window = Window::new(&project, host);
        assert!(!is_stopped(&window.prompt()), "{host}");
        window.send("Stop", json!({}));
        assert_eq!(project.read("log"), "done\n", "{host}");
    }
}

#[test]
fn a_new_hook_on_an_unregistered_event_blocks_prompts_only_if_a_call_could_get_past_it() {
    let redactor = r#"echo '{"hookSpecificOutput": {"updatedToolOutput": ""}}'"#;
    for (event, command, blocks) in [
        ("PreCompact", "exit 2", false),
        ("SubagentStop", "exit 2", false),
        ("PostToolUse", "echo done >> log", false),
        ("PostToolUse", redactor, true),
    ] {
        let project = migrated(guarded(), "copilot");
        edit_settings(&project, |all| all["hooks"][event] = group(command));
        let window = Window::new(&project, "copilot");
        assert_holds(window.start("startup"), &["does not call hookspan yet"]);
        assert_eq!(is_stopped(&window.prompt()), blocks, "{event} {command}");
    }
}

#[test]
fn an_agent_that_nobody_migrated_to_works_as_before_and_is_told_once() {
    let vs_code = json!({
        "timestamp": "2026-01-01T00:00:00.000Z", "hook_event_name": "PreToolUse", "session_id": "v",
        "tool_name": "run_in_terminal", "tool_input": {"command": "forbidden"}, "cwd": "/",
    });
    let cursor = json!({
        "cursor_version": "2.0", "hook_event_name": "preToolUse", "conversation_id": "c",
        "tool_name": "Shell", "tool_input": {"command": "forbidden"}, "cwd": "",
    });
    for (host, agent, payload) in [("copilot", "VS Code", vs_code), ("claude", "Cursor", cursor)] {
        let project = migrated(Project::with(&[(".omp/hooks/pre/guard.ts", OMP_GUARD)]), host);
        let window =
            Window::new(&project, host).with("COPILOT_PROJECT_DIR", "").with("COPILOT_CLI", "");
        let first = window.send_as_it_is("PreToolUse", &payload);
        assert!(first.status.success() && !is_stopped(&first), "{agent}");
        assert_holds(said(&first), &[&format!("do not run in {agent}")]);
        assert_eq!(said(&window.send_as_it_is("PreToolUse", &payload)), "");

        assert!(is_stopped(&window.send_as_it_is("PreToolUse", &json!({"what": 1}))), "{agent}");
        let without_binary = window.with("HOOKSPAN_BIN", "/nonexistent");
        assert!(!is_stopped(&without_binary.send_as_it_is("PreToolUse", &payload)), "{agent}");
        assert!(is_stopped(&without_binary.run("true")), "{agent}");
    }
}

#[test]
fn a_command_that_stands_in_both_claude_s_and_codex_s_settings_runs_once() {
    let hooks = settings("PreToolUse", "Bash", "sh .claude/hooks/note.sh");
    for host in ["gemini", "codex", "claude"] {
        let project = Project::with(&[
            (SETTINGS, &hooks),
            (".codex/hooks.json", &hooks),
            (".claude/hooks/note.sh", "echo ran >> log"),
            (".omp/hooks/pre/guard.ts", OMP_GUARD),
        ]);
        let project = migrated(project, host);
        let window = Window::new(&project, host);
        window.run("true");
        let by_bridge = if project.has("log") { project.read("log").lines().count() } else { 0 };
        let by_host = project.read(&window.file).matches("note.sh").count();
        assert_eq!(by_bridge + by_host, 1, "{host}: {}", stdout(&project.run("list")));
    }
}
