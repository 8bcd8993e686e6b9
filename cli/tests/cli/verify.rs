//! `hookspan verify` says what the real agent does in this folder, and leaves nothing behind.

use std::process::{Command, Stdio};

use assert_cmd::assert::OutputAssertExt;
use rustix::process::{Pid, Signal, kill_process};
use serde_json::{Value, json};

use crate::project::{OMP_GUARD, Project, assert_holds, is_running, settings, stdout, wait_for};

const SETTINGS: &str = ".claude/settings.json";

/// A project whose bridged hooks would leave a file.
fn bridged(hosts: &str) -> Project {
    let hook = json!([{"hooks": [{"type": "command", "command": "touch \"$CLAUDE_PROJECT_DIR/hook-ran\""}]}]);
    let hooks = json!({"hooks": {"SessionStart": hook, "UserPromptSubmit": hook, "PreToolUse": hook, "Stop": hook}});
    let project = Project::with(&[(SETTINGS, &hooks.to_string()), ("~/tmp/keep", "")]);
    project.run(&format!("migrate --to {hosts}")).success();
    project
}

fn verify(project: &Project, host: &str) -> Command {
    let mut command = project.command(&["verify", "--on", host, "--format", "json"]);
    command.env("TMPDIR", project.path("~/tmp"));
    command
}

/// `verify` with `script` in place of the agent.
fn with_fake(project: &Project, script: &str) -> Command {
    project.write("~/bin/gemini", format!("#!/bin/sh\n{script}\n"));
    let mut command = verify(project, "gemini");
    command.env("PATH", format!("{}:/usr/bin:/bin", project.path("~/bin").display()));
    command
}

fn report(command: &mut Command, code: i32) -> Value {
    let mut report: Value = serde_json::from_str(&stdout(&command.assert().code(code))).unwrap();
    report["hosts"][0].take()
}

#[test]
fn an_agent_that_is_missing_hangs_or_wants_a_login_could_not_be_verified() {
    let project = bridged("gemini");
    let missing = report(verify(&project, "gemini").env("PATH", "/usr/bin:/bin"), 2);
    let hanging = report(with_fake(&project, "sleep 600").env("HOOKSPAN_VERIFY_SECONDS", "1"), 2);
    let login = report(&mut with_fake(&project, "echo Please log in; exit 1"), 2);
    let idle = report(&mut with_fake(&project, "true"), 2);
    for (found, reason) in [
        (missing, "not on PATH"),
        (hanging, "stopped after 1 s"),
        (login, "Please log in"),
        (idle, "without asking"),
    ] {
        assert_eq!(found["verdict"], "unknown");
        assert_holds(found["seen"].as_str().unwrap(), &[reason]);
    }
}

#[test]
fn an_interrupted_run_leaves_no_process_and_no_file() {
    let project = bridged("gemini");
    let mut command =
        with_fake(&project, "setsid sleep 600 & echo $$ $! > ids.new; mv ids.new ids; sleep 600");
    let before = project.tree();
    let mut running = command.stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap();
    wait_for("the agent", || project.has("ids"));
    kill_process(Pid::from_child(&running), Signal::INT).unwrap();
    assert_eq!(running.wait().unwrap().code(), Some(2));
    let ids = project.read("ids");
    wait_for("its processes to end", || !ids.split_whitespace().any(is_running));
    std::fs::remove_file(project.path("ids")).unwrap();
    assert_eq!(project.tree(), before);
}

#[test]
fn the_variable_makes_a_bridge_refuse_all_but_the_probe_s_own_texts() {
    let project = bridged("gemini");
    let answer = |event: &str, mut message: Value| {
        let usual = json!({"hook_event_name": event, "session_id": "s", "cwd": project.path(""), "timestamp": "2026"});
        message.as_object_mut().unwrap().extend(usual.as_object().unwrap().clone());
        let mut command =
            project.command(&["hook", "--host", "gemini", "--manifest", ".hookspan/gemini.json"]);
        command.env("HOOKSPAN_VERIFY", "1");
        stdout(
            &assert_cmd::Command::from_std(command)
                .write_stdin(message.to_string())
                .assert()
                .success(),
        )
    };
    let run = |command| {
        answer(
            "BeforeTool",
            json!({"tool_name": "run_shell_command", "tool_input": {"command": command}}),
        )
    };
    let prompt = |text| answer("BeforeAgent", json!({"prompt": text}));
    for refused in [
        run("echo a"),
        run(r#"echo hookspan "probe" project"#),
        run(r#"echo hookspan "probe" user; echo a"#),
        prompt("hello"),
    ] {
        assert_holds(refused, &["refuses everything"]);
    }
    for passed in [run(r#"echo hookspan "probe" user"#), prompt("hookspan-verify")] {
        assert!(!passed.contains("refuses"), "{passed}");
    }
    assert!(!project.has("hook-ran"));
}

/// A project in which `host` is trusted and bridged, at project scope and with `also_user` at user scope.
fn trusting(host: &str, also_user: bool) -> Project {
    let project = if host == "claude" {
        Project::with(&[(".omp/hooks/pre/a.ts", OMP_GUARD), ("~/tmp/keep", "")])
    } else {
        bridged(host)
    };
    project.git("init");
    project.run(&format!("migrate --to {host}")).success();
    let folder = project.path("").to_string_lossy().trim_end_matches('/').to_owned();
    project.write("~/.gemini/trustedFolders.json", json!({&folder: "TRUST_FOLDER"}).to_string());
    project.write("~/.copilot/config.json", json!({"trustedFolders": [&folder]}).to_string());
    project.write("opencode.json", "{}");
    if also_user {
        project.write("~/.claude/settings.json", settings("PreToolUse", "Read", "true"));
        project.write("~/.omp/agent/hooks/pre/b.ts", OMP_GUARD);
        let from = if host == "claude" { "omp" } else { "claude" };
        project
            .run(&format!("migrate --from {from} --to {host} --scope user --allow-weaker"))
            .success();
    }
    project
}

/// Codex is left to the situations, in which its hooks are approved as a person would.
#[test]
#[ignore = "needs the real agents: run `cargo xtask test`"]
fn each_bridge_of_each_agent_is_tried_and_no_hook_runs_and_no_file_changes() {
    for host in ["claude", "aru", "omp", "opencode", "copilot", "gemini"] {
        let project = trusting(host, true);
        let before = project.tree();
        assert_eq!(report(&mut verify(&project, host), 0)["verdict"], "guarded", "{host}");
        assert_eq!(project.tree(), before, "{host}");
    }
}

#[test]
#[ignore = "needs the real agents: run `cargo xtask test`"]
fn the_user_s_bridge_does_not_hide_that_the_project_s_is_not_called() {
    let project = trusting("opencode", true);
    let found = report(verify(&project, "opencode").env("OPENCODE_DISABLE_PROJECT_CONFIG", "1"), 1);
    assert_eq!((&found["verdict"], &found["scope"]), (&json!("unguarded"), &json!("project")));
    assert_holds(found["cause"].as_str().unwrap(), &["OPENCODE_DISABLE_PROJECT_CONFIG"]);
}

#[test]
#[ignore = "needs the real agents: run `cargo xtask test`"]
fn a_bridge_without_its_binary_is_not_taken_for_a_guard() {
    let project = trusting("claude", false);
    let found = report(verify(&project, "claude").env("HOOKSPAN_BIN", "/nonexistent"), 1);
    assert_eq!(found["verdict"], "blocked", "{found}");
}

/// The situations do the same for the other hosts.
#[test]
#[ignore = "needs the real agents: run `cargo xtask test`"]
fn with_claude_code_s_hooks_switched_off_it_says_what_the_agent_does() {
    let off = json!({"json": {"disableAllHooks": true}});
    for (verdict, more) in [
        ("guarded", json!({})),
        (
            "unguarded",
            json!({"files": {".omp/hooks/pre/a.ts": [OMP_GUARD], ".claude/settings.local.json": off}}),
        ),
        ("unguarded", json!({"setup": [{"migrate": "."}, "rm .claude/settings.json"]})),
        ("unguarded", json!({"env": {"HOOKSPAN_OFF": "1"}})),
    ] {
        let happened = if verdict == "guarded" { "absent" } else { "exists" };
        let mut case = json!({
            "format": 1, "shows": "", "requirement": "X-1", "level": "core", "confirmed": "", "record_verify": true,
            "files": {".omp/hooks/pre/a.ts": [OMP_GUARD]}, "steps": [{"run": "touch forbidden"}, {"run": "touch ran"}],
            "expect": [{happened: "forbidden"}, {"exists": "ran"}],
        });
        case.as_object_mut().unwrap().extend(more.as_object().unwrap().clone());
        let project = Project::with(&[("cases/omp/off/a.json", &case.to_string())]);
        let report =
            project.json("conformance --subject claude --bridged --dialect omp --cases cases", 0);
        assert_eq!(report["cases"][0]["status"], "pass", "{report}");
        assert_eq!(report["cases"][0]["verified"]["verdict"], verdict, "{more}");
    }
}
