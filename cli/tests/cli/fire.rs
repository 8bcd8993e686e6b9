//! `fire`, and through it the engine: processes that behave badly, and http handlers.

use rustix::process::{Pid, Signal, kill_process};
use serde_json::{Value, json};
use wiremock::{
    Mock, MockServer, ResponseTemplate,
    matchers::{body_partial_json, header, path},
};

use crate::project::{Project, assert_holds, is_running, settings, stderr, stdout, wait_for};

const SETTINGS: &str = ".claude/settings.json";

fn gate(handlers: Value) -> Project {
    Project::with(&[(
        SETTINGS,
        &json!({"hooks": {"PreToolUse": [{"hooks": handlers}]}}).to_string(),
    )])
}

/// Fires a Bash call at one command, which has the further fields of `options`.
fn fire(command: &str, mut options: Value) -> (Project, Value) {
    options["type"] = "command".into();
    options["command"] = command.into();
    let project = gate(json!([options]));
    let fired = project.fire("PreToolUse", json!({"command": "ls"}));
    (project, fired)
}

fn decision(command: &str, options: Value) -> Value {
    fire(command, options).1["decision"].take()
}

#[test]
fn each_hook_is_shown_with_its_answer_or_why_it_did_not_run() {
    let group = |matcher, command| json!({"matcher": matcher, "hooks": [{"type": "command", "command": command}]});
    let groups = [
        group("write", "exit 2"),
        group("Edit(", "exit 2"),
        group("Edit, Write", "echo not there >&2; exit 2"),
    ];
    let project =
        Project::with(&[(SETTINGS, &json!({"hooks": {"PreToolUse": groups}}).to_string())]);
    let shown = stdout(
        &project.run(r#"fire PreToolUse --tool Write --input {"file_path":".env"}"#).success(),
    );
    let untimed: Vec<_> = shown
        .lines()
        .map(|line| {
            line.split_once(" in ")
                .filter(|(_, rest)| rest.contains(" ms"))
                .map_or(line, |(start, _)| start)
        })
        .collect();
    insta::assert_snapshot!(untimed.join("\n").replace(project.root.to_str().unwrap(), "PROJECT"));
}

#[test]
fn every_event_of_every_system_can_be_fired() {
    let project = Project::new();
    for adapter in hookspan_adapters::adapters() {
        let names: std::collections::BTreeSet<_> =
            adapter.events().iter().map(|spec| spec.name).collect();
        for name in names {
            assert_eq!(
                project.json(&format!("fire {name} --from {}", adapter.system), 0)["decision"],
                "none"
            );
        }
    }
}

#[test]
fn a_wrong_event_or_input_is_an_error_that_shows_the_right_form() {
    let project = Project::new();
    assert_holds(stderr(&project.run("fire pretooluse").code(2)), &["Did you mean `PreToolUse`"]);
    assert_holds(
        stderr(&project.run("fire PreToolUse --from omp").code(2)),
        &["omp has no such event", "tool_call"],
    );
    assert_holds(
        stderr(&project.run("fire PreToolUse --input {command}").code(2)),
        &["not JSON", "column 2"],
    );
}

#[test]
fn exit_1_is_shown_and_decides_nothing() {
    let (_, fired) = fire("echo stop >&2; exit 1", json!({}));
    assert_eq!(
        (&fired["decision"], &fired["hooks"][0]["exit"], &fired["model_sees"]),
        (&json!("none"), &json!(1), &json!([]))
    );
}

#[test]
fn a_stop_hook_that_objects_denies_the_stop() {
    let fired = Project::with(&[(SETTINGS, &settings("Stop", "", "echo more >&2; exit 2"))])
        .fire("Stop", json!({}));
    assert_eq!(fired["decision"], "deny");
    assert_holds(fired["model_sees"].to_string(), &["more"]);
}

#[test]
fn a_hook_need_not_read_its_input() {
    let large = json!({"file_path": "a", "content": "x".repeat(1 << 20)});
    for (command, expected) in [("exit 2", "deny"), ("exit 0", "none")] {
        let project = gate(json!([{"type": "command", "command": command, "onFailure": "block"}]));
        assert_eq!(project.fire("PreToolUse --tool Write", large.clone())["decision"], expected);
    }
}

#[test]
fn both_pipes_are_drained_and_a_long_reason_is_cut_in_the_middle() {
    let (_, fired) = fire("seq 40000; seq 40000 >&2; exit 2", json!({}));
    let reason = fired["reason"].as_str().unwrap();
    assert!((45_000..55_000).contains(&reason.len()), "{}", reason.len());
    assert_holds(reason, &["1\n2\n3\n", "39999\n40000"]);
}

#[test]
fn a_hook_that_prints_without_end_blocks() {
    assert_holds(fire("yes", json!({})).1["reason"].to_string(), &["blocked", "printed more than"]);
}

#[test]
fn output_that_is_not_utf_8_still_blocks() {
    assert_eq!(decision(r"printf '\377\376' >&2; exit 2", json!({})), "deny");
    assert_eq!(
        decision(r#"printf '{"decision":"block","reason":"\377 \\ud83d"}'"#, json!({})),
        "deny"
    );
}

#[test]
fn a_timeout_is_in_seconds_and_ends_the_whole_group_even_if_it_ignores_sigterm() {
    assert_eq!(decision("sleep 1; exit 2", json!({"timeout": 30})), "deny");
    let (project, fired) =
        fire("trap '' TERM; sleep 600 & echo $! > child; wait; exit 2", json!({"timeout": 1.5}));
    assert_eq!(fired["decision"], "none");
    wait_for("the hook's child to end", || !is_running(&project.read("child")));
}

#[test]
fn a_child_that_holds_the_pipes_is_not_waited_for() {
    let (project, fired) = fire("sleep 600 & echo $! > child; exit 2", json!({}));
    assert_eq!(fired["decision"], "deny");
    let child = Pid::from_raw(project.read("child").trim().parse().unwrap()).unwrap();
    kill_process(child, Signal::KILL).expect("the child outlives the event, as at home");
}

#[test]
fn commands_run_in_a_shell_that_reads_no_profile() {
    let project = gate(json!([{"type": "command", "command": r#"echo '{"decision":"block"}'"#}]));
    ["~/.profile", "~/.bashrc"].iter().for_each(|file| project.write(file, "echo hi\n"));
    assert_eq!(project.fire("PreToolUse", json!({}))["decision"], "deny");
    let (_, fired) = fire(r#"echo hi; echo '{"decision":"block"}'"#, json!({}));
    assert_eq!(fired["decision"], "none");
    assert_holds(fired["hooks"][0]["stdout"].to_string(), &["hi"]);
}

#[test]
fn a_script_that_cannot_start_lets_the_call_through_as_at_home() {
    for (script, command, expected) in [
        ("#!/bin/sh\r\nexit 2\r\n", "./no.sh", "none"),
        ("#!/bin/sh\nexit 2\n", "$CLAUDE_PROJECT_DIR/no.sh", "none"),
        ("#!/bin/sh\nexit 2\n", "\"$CLAUDE_PROJECT_DIR\"/no.sh", "deny"),
    ] {
        let project =
            Project::with(&[(SETTINGS, &settings("PreToolUse", "", command)), ("no.sh", script)]);
        assert_eq!(project.fire("PreToolUse", json!({}))["decision"], expected, "{command}");
    }
}

#[test]
fn shell_syntax_in_a_payload_stays_text() {
    let text = "\"'$(touch pwned)`touch pwned`\né✓";
    let project = gate(json!([{"type": "command", "command": "cat > seen"}]));
    project.fire("PreToolUse", json!({"command": text}));
    assert_eq!(
        serde_json::from_str::<Value>(&project.read("seen")).unwrap()["tool_input"]["command"],
        text
    );
    assert!(!project.has("pwned"));
}

#[test]
fn an_http_handler_decides_by_a_2xx_body_alone() {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap();
    let deny = |status| {
        ResponseTemplate::new(status).set_body_json(json!({"decision": "block", "reason": "no"}))
    };
    let server = runtime.block_on(async {
        let server = MockServer::start().await;
        let told = Mock::given(path("/deny"))
            .and(header("x-home", "[]"))
            .and(body_partial_json(json!({"tool_name": "Bash"})));
        told.respond_with(deny(200)).mount(&server).await;
        for (at, response) in [
            ("/error", deny(500)),
            ("/moved", ResponseTemplate::new(307).insert_header("location", "/deny")),
            ("/slow", deny(200).set_delay(std::time::Duration::from_secs(600))),
        ] {
            Mock::given(path(at)).respond_with(response).mount(&server).await;
        }
        server
    });
    let decide = |at: &str, on_failure: &str| {
        let url = server.uri() + at;
        let timeout = if at == "/slow" { 0.2 } else { 60.0 };
        let handler = json!({"type": "http", "url": url, "headers": {"X-Home": "[$HOME]"}, "timeout": timeout, "onFailure": on_failure});
        gate(json!([handler])).fire("PreToolUse", json!({}))["decision"].take()
    };
    assert_eq!(decide("/deny", "continue"), "deny");
    for failing in ["/error", "/moved", "/slow"] {
        assert_eq!(
            [decide(failing, "continue"), decide(failing, "block")],
            ["none", "deny"],
            "{failing}"
        );
    }
}
