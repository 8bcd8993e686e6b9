//! `hookspan log`, and what bridges write for it.

use std::{fs, os::unix::fs::PermissionsExt};

use assert_cmd::assert::OutputAssertExt;
use serde_json::{Value, json};

use crate::{
    hook::{Agent, bridged},
    project::{BINARY, OMP_GUARD, Project, assert_holds, stderr, stdout, wait_for},
};

const FOLDER: &str = "~/.local/state/hookspan";
const FILE: &str = "~/.local/state/hookspan/log.jsonl";
const MODULE: (&str, &str) = (".omp/hooks/pre/guard.ts", OMP_GUARD);

/// Claude Code's `hooks`, bridged to Gemini CLI.
fn under_gemini(hooks: Value) -> Project {
    let project = Project::with(&[
        (".claude/settings.json", &json!({"hooks": hooks}).to_string()),
        ("guard.sh", "#!/bin/sh\necho 'not here' >&2; exit 2\n"),
        ("crash.sh", "#!/bin/sh\ncat >&2; exit 1\n"),
    ]);
    project.run("migrate --to gemini --allow-weaker").success();
    project
}

fn group(matcher: &str, command: &str) -> Value {
    json!({"matcher": matcher, "hooks": [{"type": "command", "command": command}]})
}

/// What the bridge answers. `limits` is shell code that runs first.
fn send(project: &Project, name: &str, limits: &str) -> String {
    let event = json!({
        "session_id": "s", "timestamp": "2026-01-01T00:00:00.000Z", "cwd": project.root, "hook_event_name": name,
        "prompt": "SECRET-PROMPT", "tool_name": "run_shell_command", "tool_input": {"command": "echo SECRET-INPUT"},
    });
    let mut shell = assert_cmd::Command::from_std(project.program("/bin/sh"));
    let line =
        format!(r#"{limits}; exec "$0" hook --host gemini --manifest .hookspan/gemini.json"#);
    stdout(&shell.args(["-c", &line, BINARY]).write_stdin(event.to_string()).assert().success())
}

#[test]
fn the_log_says_what_blocked_what_failed_and_why_a_hook_did_not_run() {
    let groups =
        [group("Bash", "./guard.sh"), group("", "./crash.sh"), group("Write", "./other.sh")];
    let project = under_gemini(json!({"PreToolUse": groups}));
    assert_holds(stdout(&project.run("log").success()), &["No agent has called"]);
    assert_holds(stdout(&project.run("status")), &["no call in the log yet"]);
    send(&project, "BeforeTool", ":");

    let blocked = stdout(&project.run("log --blocked").success());
    assert_holds(
        &blocked,
        &["gemini: before tool run_shell_command", "blocked  guard.sh", "not here"],
    );
    assert!(!blocked.contains("crash.sh"), "{blocked}");
    assert_holds(stdout(&project.run("log")), &["failed   crash.sh", "it exited with status 1"]);
    assert_holds(
        stdout(&project.run("log --skipped")),
        &["other.sh", "`Write` does not match `Bash`"],
    );
    assert_holds(stdout(&project.run("log --summary")), &["MEDIAN", "gemini last called"]);
    let hooks = project.json("log", 0)["hooks"].take();
    let counts = |name: &str| {
        let hook = hooks.as_array().unwrap().iter().find(|hook| hook["name"] == name).unwrap();
        json!([hook["runs"], hook["blocked"], hook["failed"]])
    };
    assert_eq!(
        ["guard.sh", "crash.sh", "other.sh"].map(counts),
        [json!([1, 1, 0]), json!([1, 0, 1]), json!([0, 0, 0])]
    );
    assert_holds(stdout(&project.run("status")), &["last called"]);

    project.write("../other/a", "");
    assert_holds(stdout(&project.run("log -C ../other")), &["No agent has called"]);
    assert_holds(stdout(&project.run("log -C ../other --all")), &["guard.sh", "my app"]);
}

#[test]
fn the_log_is_private_and_holds_no_payload_and_no_argument_of_a_hook() {
    let failing =
        json!({"type": "command", "command": "./crash.sh SECRET-FLAG", "onFailure": "block"});
    let answer =
        r#"echo '{"decision": "block", "reason": "no"}' # https://example.com/SECRET-PATH"#;
    let project = under_gemini(json!({
        "PreToolUse": [group("", "KEY='SECRET A' ./guard.sh SECRET-B"), group("", "./crash.sh"), {"hooks": [failing]}],
        "UserPromptSubmit": [group("", answer), group("", "exit 2 # SECRET-C")],
    }));
    ["BeforeTool", "BeforeAgent"].into_iter().for_each(|name| drop(send(&project, name, ":")));
    let log = project.read(FILE);
    assert!(log.lines().count() == 2 && !log.contains("SECRET"), "{log}");
    let mode = |path| project.path(path).metadata().unwrap().permissions().mode() & 0o777;
    assert_eq!([FOLDER, FILE].map(mode), [0o700, 0o600]);
}

#[test]
fn a_module_is_named_and_so_is_hookspan_where_it_blocks_by_itself() {
    let project = bridged(&[MODULE]);
    let agent = Agent::start(&project);
    assert!(agent.blocks("forbidden"));
    project.write(".hookspan/claude.json", "{");
    assert!(Agent::start(&project).blocks("fine"));
    let says =
        ["blocked  guard.ts", "omp says no", "blocked  hookspan", "it cannot run your hooks"];
    assert_holds(stdout(&project.run("log --blocked")), &says);
}

#[test]
fn a_log_that_cannot_be_written_changes_no_answer() {
    let project = under_gemini(json!({"PreToolUse": [group("", "./guard.sh")]}));
    let answer = send(&project, "BeforeTool", ":");
    assert_holds(&answer, &["deny", "not here"]);
    let file = format!("'{}'", project.path(FILE).display());
    for spoil in [
        format!("head -c 200000 /dev/zero > {file}; ulimit -f 100"),
        format!("rm {file}; mkfifo {file}"),
        format!("rm {file}; mkdir {file}"),
        "export XDG_STATE_HOME=/dev/null".into(),
    ] {
        assert_eq!(send(&project, "BeforeTool", &spoil), answer, "{spoil}");
    }
    assert_holds(stderr(&project.run("log").code(2)), &["hookspan: the log cannot be used"]);
}

#[test]
fn the_log_is_rotated_and_a_damaged_line_hides_no_other() {
    let project = under_gemini(json!({"PreToolUse": [group("", "./guard.sh")]}));
    let entries = || project.json("log", 0)["entries"].as_array().unwrap().len();
    for round in [2, 2] {
        send(&project, "BeforeTool", ":");
        let last = project.read(FILE).lines().last().unwrap().to_owned();
        project.write(FILE, format!("{last}\n{}\n", "x".repeat(2 << 20)));
        send(&project, "BeforeTool", ":");
        assert_eq!((entries(), project.read(FILE).lines().count()), (round, 1));
    }
    assert_eq!(fs::read_dir(project.path(FOLDER)).unwrap().count(), 2);
    assert_holds(stderr(&project.run("log").success()), &["1 line left out"]);
}

#[test]
fn turning_the_log_off_removes_it_and_leaves_the_named_one_working() {
    let project = under_gemini(json!({"PreToolUse": [group("", "./guard.sh")]}));
    send(&project, "BeforeTool", ":");
    assert_holds(stdout(&project.run("log --off").success()), &["The log is off"]);
    send(&project, "BeforeTool", "export HOOKSPAN_LOG=named");
    assert!(!project.has(FILE));
    assert_holds(project.read("named"), &[r#""decision":"deny""#]);
    project.command(&["log", "--on"]).assert().success();
    send(&project, "BeforeTool", ":");
    assert!(project.has(FILE));
}

#[test]
fn many_hooks_that_do_not_match_neither_fill_the_log_nor_hide_one_that_ran() {
    let mut groups = vec![group("Write", "true"); 200];
    groups.push(group("Bash", "./guard.sh"));
    let project = under_gemini(json!({"PreToolUse": groups}));
    send(&project, "BeforeTool", ":");
    assert!(project.read(FILE).len() < 2000);
    assert_holds(stdout(&project.run("log --blocked")), &["guard.sh"]);
}

#[test]
fn following_shows_the_last_events_and_then_each_new_one_once() {
    let project = under_gemini(json!({
        "PreToolUse": [group("", "./guard.sh")], "UserPromptSubmit": [group("", "./guard.sh")],
    }));
    ["BeforeAgent", "BeforeTool"].into_iter().for_each(|name| drop(send(&project, name, "true")));
    let mut follow = project.command(&["log", "--follow", "--last", "1", "--format", "json"]);
    let mut follow =
        follow.stdout(fs::File::create(project.path("seen")).unwrap()).spawn().unwrap();
    let wait_for_lines =
        |count| wait_for("the event", || project.read("seen").matches('\n').count() >= count);
    wait_for_lines(1);
    send(&project, "BeforeAgent", "true");
    wait_for_lines(2);
    follow.kill().and_then(|()| follow.wait()).unwrap();
    let event = |line: &str| serde_json::from_str::<Value>(line).unwrap()["event"].clone();
    assert_eq!(
        project.read("seen").lines().map(event).collect::<Value>(),
        json!(["before_tool", "prompt_submit"])
    );
}
