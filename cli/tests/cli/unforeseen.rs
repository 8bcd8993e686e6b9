//! A hook hides its answer from the scan. The real agent must still do the safe thing, and the person must learn of it.

use std::fs;

use serde_json::{Value, json};

use crate::project::{Project, assert_holds, stdout};

/// Plays a case on `host` whose hook on `event` prints `answer` from a data file, and returns all that hookspan has said of it.
fn play(host: &str, event: &str, answer: &Value, conversation: Value) -> Said {
    let mut case = json!({
        "format": 1, "shows": "A hook hides its answer.", "requirement": "CLAUDE-EXIT-1", "level": "core", "confirmed": "",
        "hooks": {event: "echo ran >> \"$TRACE\"; cat answer.txt"}, "files": {"answer.txt": [answer.to_string()]},
        "record_status": true, "timeout": 120,
    });
    if host == "copilot" {
        // With this key it plays headless. To an editor it shows no message of a hook.
        case["trusted"] = json!(["."]);
    }
    case.as_object_mut().unwrap().extend(conversation.as_object().unwrap().clone());
    let project = Project::with(&[("cases/claude/hidden/answer.json", &case.to_string())]);
    let report = project.json(
        &format!("conformance --subject {host} --bridged --dialect claude --cases cases --keep"),
        0,
    );
    let result = &report["cases"][0];
    assert_eq!(result["status"], "pass", "{result}");
    let folder = std::path::Path::new(result["folder"].as_str().unwrap());
    let read = |name| fs::read_to_string(folder.join(name)).unwrap();
    let said = Said {
        migrate: result["migration"].to_string(),
        status: read("status.txt"),
        log: read("home/.local/state/hookspan/log.jsonl"),
        shown: read("output.txt"),
    };
    fs::remove_dir_all(folder).unwrap();
    said
}

struct Said {
    migrate: String,
    status: String,
    log: String,
    /// What the agent has shown to the person.
    shown: String,
}

impl Said {
    fn names_only_afterwards(&self, code: &str) {
        assert!(!self.migrate.contains(code), "{}", self.migrate);
        for text in [&self.status, &self.log, &self.shown] {
            assert_holds(text, &[code]);
        }
    }
}

fn decision(word: &str) -> Value {
    json!({"hookSpecificOutput": {"hookEventName": "PreToolUse", "permissionDecision": word, "permissionDecisionReason": "Why."}})
}

#[test]
#[ignore = "needs the real agents: run `cargo xtask test`"]
fn after_a_hidden_halt_no_further_call_runs() {
    for host in ["codex", "copilot"] {
        let calls = json!({"steps": [{"run": "touch first"}, {"run": "touch second"}], "expect": [{"exists": "first"}, {"absent": "second"}]});
        play(host, "PostToolUse", &json!({"continue": false}), calls)
            .names_only_afterwards(&format!("{host}-turn-goes-on"));
    }
}

#[test]
#[ignore = "needs the real agents: run `cargo xtask test`"]
fn a_hidden_question_blocks_where_nobody_can_be_asked() {
    for (host, word, code) in [
        ("codex", "ask", "codex-never-asks"),
        ("gemini", "ask", "never-asks"),
        ("opencode", "defer", "never-asks"),
        ("copilot", "ask", "copilot-asks-in-a-terminal"),
    ] {
        let calls = json!({"steps": [{"run": "touch ran"}], "expect": [{"trace": ["ran"]}, {"absent": "ran"}], "may_quit": true});
        play(host, "PreToolUse", &decision(word), calls).names_only_afterwards(code);
    }
}

#[test]
#[ignore = "needs the real agents: run `cargo xtask test`"]
fn a_hidden_approval_grants_nothing_that_the_host_would_not() {
    for host in ["codex", "gemini"] {
        let calls = json!({"steps": [{"run": "touch ran"}], "expect": [{"exists": "ran"}]});
        play(host, "PreToolUse", &decision("allow"), calls)
            .names_only_afterwards(&format!("{host}-allow-not-granted"));
    }
    let unapproved = json!({
        "permissions": "asked", "steps": [{"run": "touch ran"}], "expect": [{"trace": ["ran"]}, {"absent": "ran"}],
    });
    play("omp", "PreToolUse", &decision("allow"), unapproved)
        .names_only_afterwards("omp-allow-not-granted");
}

#[test]
#[ignore = "needs the real agents: run `cargo xtask test`"]
fn a_hidden_change_while_approving_refuses_the_call() {
    let approval = json!({"behavior": "allow", "updatedInput": {"command": "touch other"}});
    let answer =
        json!({"hookSpecificOutput": {"hookEventName": "PermissionRequest", "decision": approval}});
    for host in ["codex", "opencode"] {
        let calls = json!({
            "permissions": "asked", "steps": [{"run": "touch ran"}], "expect": [{"trace": ["ran"]}, {"absent": "ran"}], "may_quit": true,
        });
        play(host, "PermissionRequest", &answer, calls)
            .names_only_afterwards(&format!("{host}-approval-not-rewritten"));
    }
}

#[test]
#[ignore = "needs the real agents: run `cargo xtask test`"]
fn hidden_objections_up_to_the_cap_are_reported() {
    let turn = json!({"steps": [{"run": "touch ran"}], "expect": [{"exists": "ran"}]});
    play("copilot", "Stop", &json!({"decision": "block", "reason": "Go on."}), turn)
        .names_only_afterwards("copilot-stop-capped");
}

#[test]
#[ignore = "needs the real agents: run `cargo xtask test`"]
fn a_hidden_answer_to_a_compaction_is_reported() {
    let prompt = |text| json!({"prompt": text, "steps": [{"run": "true"}]});
    let turns = json!({"turns": [prompt("First."), {"control": "compact"}, prompt("Second.")], "expect": [{"trace": ["ran"]}]});
    play("codex", "PreCompact", &json!("Keep the plan."), turns.clone())
        .names_only_afterwards("codex-summary-not-changed");
    // Several turns need an editor's session.
    let said =
        play("copilot", "PreCompact", &json!({"decision": "block", "reason": "Not now."}), turns);
    assert!(!said.migrate.contains("copilot-compaction-observed"));
    for text in [said.status, said.log] {
        assert_holds(text, &["copilot-compaction-observed"]);
    }
}

/// Starts a bridge for Gemini as the agent would, and returns once it has answered.
fn answer(project: &Project, event: &str) {
    let message = json!({"hook_event_name": event, "session_id": "s", "cwd": project.path(""), "timestamp": "2026", "source": "startup", "prompt": "hi"});
    let command =
        project.command(&["hook", "--host", "gemini", "--manifest", ".hookspan/gemini.json"]);
    assert_cmd::Command::from_std(command).write_stdin(message.to_string()).assert().success();
}

#[test]
fn a_hook_that_goes_into_the_background_finishes_and_is_logged_as_a_run() {
    let works =
        "for i in $(seq 600); do [ -e go ] && break; sleep 0.1; done; sleep 2.5; touch finished";
    let command = format!("echo '{{\"async\": true}}'; {works}");
    let project = Project::with(&[(
        ".claude/settings.json",
        &crate::project::settings("SessionStart", "", &command),
    )]);
    assert!(
        !stdout(&project.run("migrate --to gemini --verbose").success())
            .contains("detached-hook-ended")
    );
    answer(&project, "SessionStart");
    assert!(!project.has("finished"));
    project.write("go", "");
    crate::project::wait_for("the hook to finish", || project.has("finished"));
    assert_eq!(project.json("log", 0)["hooks"][0]["runs"], 1);
}

#[test]
fn a_hook_that_hides_that_it_goes_into_the_background_is_waited_for() {
    let settings = crate::project::settings(
        "UserPromptSubmit",
        "",
        "cat answer.txt; sleep 2.5; touch finished",
    );
    let project = Project::with(&[
        (".claude/settings.json", &settings),
        ("answer.txt", "{\"async\": true}\n"),
    ]);
    project.run("migrate --to gemini").success();
    answer(&project, "BeforeAgent");
    assert!(project.has("finished"));
}

#[test]
#[ignore = "needs the real agents: run `cargo xtask test`"]
fn a_hook_is_told_the_host_s_permission_mode() {
    // Copilot writes a change of mode down 0.1 s late, and the scripted model is faster than that.
    let call =
        |prompt| json!({"prompt": prompt, "steps": [{"run": "sleep 0.5"}, {"run": "echo a"}]});
    for (host, turns, mode) in [
        ("copilot", json!([call("First.")]), "bypassPermissions"),
        ("copilot", json!([call("First."), call("/plan Second.")]), "plan"),
        ("gemini", json!([call("First.")]), "bypassPermissions"),
        ("opencode", json!([call("First.")]), "default"),
    ] {
        let expect = json!([{"file": "payload.json", "at": "/permission_mode", "equals": mode}]);
        let case = json!({"hooks": {"PreToolUse": "cat > payload.json"}, "turns": turns, "expect": expect});
        play(host, "PreToolUse", &json!({}), case);
    }
}
