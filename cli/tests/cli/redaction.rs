//! Text that a hook takes out does not go to the model, where the host cannot replace it.

use serde_json::{Value, json};

use crate::{
    claude_host::{Claude, bash},
    project::{Project, assert_holds, settings},
    window::{SETTINGS, Window, answer, is_stopped, migrated, said},
};

/// Replaces a command's result with `text`, an expression in which `old` is the result.
fn result_module(text: &str) -> String {
    format!(
        r#"export default function (pi) {{
  pi.on("tool_result", (event) => {{
    const old = event.content[0].text;
    if (event.toolName === "bash") return {{ content: [{{ type: "text", text: {text} }}] }};
  }});
}}
"#
    )
}

fn prompt_plugin(text: &str) -> Project {
    let plugin = format!(
        "from aru.plugins import Hooks
def plugin(ctx, options):
    hooks = Hooks()
    @hooks.on('chat.message')
    def change(event): event.message = {text}
    return hooks
"
    );
    Project::with(&[(".aru/plugins/a.py", &plugin)])
}

fn after(mut call: Value, response: Value) -> Value {
    call["tool_response"] = response;
    call
}

#[test]
fn a_prompt_that_loses_text_is_blocked_and_the_text_that_is_shown_can_be_sent() {
    for host in ["claude", "codex", "gemini"] {
        // This hook would change its own output again.
        let project = migrated(prompt_plugin("event.message.replace('KEY', 'K').swapcase()"), host);
        let window = Window::new(&project, host).with("CLAUDE_PID", std::process::id().to_string());
        let send = |text| window.send("UserPromptSubmit", json!({"prompt": text}));
        let refused = send("use KEY1");
        assert!(is_stopped(&refused), "{host}");
        assert_holds(said(&refused), &["Send this instead", "USE k1"]);
        assert!(!said(&refused).contains("KEY1"), "{host}");
        assert!(!is_stopped(&send("USE k1")), "{host}");
        window.send("SessionEnd", json!({"reason": "other"}));
    }
}

#[test]
fn saved_output_that_the_model_reads_later_passes_the_hooks_of_its_command() {
    let claude = Claude::with_module(&result_module(r#"old.replace("KEY", "[hidden]")"#));
    let read = |path| {
        let call = json!({"tool_name": "Read", "tool_input": {"file_path": path}});
        let response = json!({"type": "text", "file": {"filePath": path, "content": "a KEY"}});
        claude.answer("PostToolUse", after(call, response))
    };
    for (key, path) in
        [("backgroundOutputPath", "/t/b1.output"), ("persistedOutputPath", "/t/b2.txt")]
    {
        assert_eq!(read(path), Value::Null);
        claude.answer("PostToolUse", after(bash(), json!({"stdout": "", "stderr": "", key: path})));
        let new = &read(path)["hookSpecificOutput"]["updatedToolOutput"];
        assert_eq!(new["file"]["content"], "a [hidden]");
    }
}

#[test]
fn added_text_does_not_take_the_place_of_a_redaction_by_claude_code_s_own_hook() {
    let claude = Claude::with_module(&result_module(r#"old + " (checked)""#));
    let ended = || after(bash(), json!({"stdout": "a KEY", "stderr": ""}));
    assert_holds(claude.answer("PostToolUse", ended()).to_string(), &["updatedToolOutput"]);
    let own = settings("PostToolUse", "Bash", "jq '{hookSpecificOutput: {updatedToolOutput: 1}}'");
    claude.project.write(".claude/settings.local.json", own);
    let said = claude.answer("PostToolUse", ended());
    assert_eq!(said["hookSpecificOutput"]["additionalContext"], "(checked)");
    assert!(!said.to_string().contains("KEY"), "{said}");
}

#[test]
fn codex_s_output_is_held_only_for_a_hook_that_may_change_it() {
    let is_held = |command| {
        let hooks = settings("PostToolUse", "Bash", command);
        let project = migrated(Project::with(&[(SETTINGS, &hooks)]), "codex");
        let said = answer(&Window::new(&project, "codex").run("ls"));
        said.to_string().contains("no output until it has ended")
    };
    assert!(is_held("jq '{hookSpecificOutput: {updatedToolOutput: 1}}'"));
    assert!(!is_held("cat >> log"));
}

#[test]
fn an_encrypted_task_is_refused_only_where_a_guard_reads_tasks() {
    let is_refused = |guard, task| {
        let hooks = settings("PreToolUse", "Agent", guard);
        let project = migrated(Project::with(&[(SETTINGS, &hooks)]), "codex");
        let input = json!({"task_name": "a", "message": task});
        let call = json!({"tool_name": "collaborationspawn_agent", "tool_input": input, "tool_use_id": "c"});
        is_stopped(&Window::new(&project, "codex").send("PreToolUse", call))
    };
    let reader = "! grep -q '\"prompt\":\"delete' || exit 2";
    assert!(is_refused(reader, "gAAAAABpZ3J5cHRlZA=="));
    assert!(!is_refused(reader, "Read the notes"));
    assert!(!is_refused("cat >> log", "gAAAAABpZ3J5cHRlZA=="));
}

#[test]
fn a_blocked_goal_stops_the_session_and_its_fork_and_no_other() {
    let project = migrated(prompt_plugin("event.message.replace('KEY', 'K')"), "claude");
    let reply = json!({"type": "assistant", "timestamp": "2026-01-01T00:00:00.000Z", "message": {"id": "m", "content": "done"}});
    project.write("transcript", format!("{reply}\n"));
    let replied = std::time::UNIX_EPOCH + std::time::Duration::from_secs(1_767_225_600);
    let mut window =
        Window::new(&project, "claude").with("CLAUDE_PID", std::process::id().to_string());
    let goal = json!({"prompt": "/goal use KEY", "transcript_path": project.path("transcript")});
    assert!(is_stopped(&window.send("UserPromptSubmit", goal)));
    assert!(is_stopped(&window.prompt()));
    for (session, is_its_fork) in [("fork", true), ("another fork", false)] {
        window.session = session;
        let age = if is_its_fork { replied.elapsed().unwrap().as_secs() } else { 0 };
        window.send("SessionStart", json!({"source": "fork", "seconds_since_last_response": age}));
        assert_eq!(is_stopped(&window.prompt()), is_its_fork, "{session}");
    }
    window.send("SessionEnd", json!({"reason": "other"}));
}
