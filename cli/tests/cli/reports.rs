//! Snapshots of each command's text report. That of `fire` is in `fire.rs`.
//!
//! `INSTA_UPDATE=always cargo test --test cli snapshot` renews them. Read the diff before you commit it.

use std::time::SystemTime;

use assert_cmd::assert::OutputAssertExt;
use serde_json::json;

use crate::project::{OMP_GUARD, Project, stderr, stdout};

const SETTINGS: &str = ".claude/settings.json";

/// A guard, a hook on an event that few agents have, a permission rule, and a hook of the user's.
fn project() -> Project {
    let group = |matcher: &str, command: &str| json!([{"matcher": matcher, "hooks": [{"type": "command", "command": command}]}]);
    let hooks = json!({
        "PreToolUse": group("Bash", r#""$CLAUDE_PROJECT_DIR"/.claude/hooks/guard.sh"#),
        "ConfigChange": group("", "echo frozen >&2; exit 2"),
    });
    let guard =
        "#!/bin/sh\nread -r call\ncase $call in *forbidden*) echo 'not here' >&2; exit 2;; esac\n";
    Project::with(&[
        (
            SETTINGS,
            &format!("{:#}\n", json!({"permissions": {"deny": ["Read(.env)"]}, "hooks": hooks})),
        ),
        (".claude/hooks/guard.sh", guard),
        ("~/.claude/settings.json", &json!({"hooks": {"Stop": group("", "true")}}).to_string()),
    ])
}

/// The commands with what each prints and its exit status. No agent is on `PATH`, so the result
/// does not depend on what is installed.
fn transcript(project: &Project, commands: &[&str]) -> String {
    let mut text = String::new();
    for line in commands {
        let mut command = project.command(&line.split(' ').collect::<Vec<_>>());
        let ran = command.env("PATH", project.path("no-programs")).assert();
        let status = ran.get_output().status.code().unwrap();
        text += &format!("$ hookspan {line}\n{}{}[exit {status}]\n\n", stdout(&ran), stderr(&ran));
    }
    text.replace(project.root.to_str().unwrap(), "PROJECT")
}

macro_rules! assert_report {
    ($name:literal, $text:expr) => {
        insta::with_settings!({omit_expression => true}, { insta::assert_snapshot!($name, $text) })
    };
}

#[test]
fn migrate_matches_its_snapshot() {
    let commands = [
        "migrate",
        "migrate --to omp --dry-run",
        "migrate --to omp,gemini",
        "migrate --to omp,gemini --allow-weaker",
        "migrate --to omp --verbose",
        "migrate",
        "migrate --undo",
    ];
    assert_report!("migrate", transcript(&project(), &commands));
}

#[test]
fn pack_matches_its_snapshot() {
    let project = Project::example("lock-plugin");
    project.write("commands/update.md", "Update the lock file.");
    let commands =
        ["pack", "pack --to all --check", "pack --to all", "pack --check", "pack --undo"];
    assert_report!("pack", transcript(&project, &commands));
}

#[test]
fn status_matches_its_snapshot() {
    let project = project();
    let mut text = transcript(&project, &["status"]);
    project.run("migrate --to omp --allow-weaker").success();
    project.run("migrate --to aru").code(1);
    text += &transcript(&project, &["status"]);
    std::fs::remove_file(project.path(".omp/hooks/pre/hookspan.ts")).unwrap();
    assert_report!("status", text + &transcript(&project, &["status"]));
}

#[test]
fn list_and_export_match_their_snapshot() {
    let project = project();
    project.write(".omp/hooks/pre/guard.ts", OMP_GUARD);
    project.write(".omp/hooks/pre/skipped.mjs", OMP_GUARD);
    project.write(".gemini/settings.json", crate::project::settings("BeforeTool", "", "./own.sh"));
    assert_report!("list", transcript(&project, &["list", "export"]));
}

#[test]
fn check_and_explain_match_their_snapshot() {
    let project = project();
    let mut text = transcript(&project, &["check"]);
    let faulty =
        project.read(SETTINGS).replace("Bash", "bash").replace("exit 2", "echo $TOOL_INPUT");
    project.write(SETTINGS, faulty);
    let commands =
        ["check", "check --fix", "explain claude-exit-1", "explain no-such-event", "explain exit1"];
    text += &transcript(&project, &commands);
    assert_report!("check", text);
}

#[test]
fn log_matches_its_snapshot() {
    let project = project();
    let mut text = transcript(&project, &["log"]);
    let time = SystemTime::UNIX_EPOCH.elapsed().unwrap().as_secs() - 3 * 3600;
    let entry = |verdict: &str, why: Option<&str>, ms: u32| {
        let run = json!({"name": "guard.sh", "source": format!("{SETTINGS}:12"), "verdict": verdict, "why": why, "ms": ms});
        let entry = json!({
            "time": time, "project": project.root, "host": "omp", "scope": "project",
            "event": "before_tool", "tool": "bash", "hooks": [run],
        });
        format!("{entry}\n")
    };
    let entries = entry("passed", None, 4) + &entry("blocked", Some("not here"), 6);
    project.write("~/.local/state/hookspan/log.jsonl", entries);
    text += &transcript(&project, &["log", "log --blocked"]);
    assert_report!("log", text);
}

#[test]
fn test_matches_its_snapshot() {
    let project = project();
    let test = |name: &str, command: &str| {
        format!("[[test]]\nname = '{name}'\nrun = '{command}'\nexpect = 'denied'\n")
    };
    let tests = test("the guard holds", "echo forbidden") + &test("a gap", "echo other");
    project.write("hookspan-tests.toml", format!("format = 1\n{tests}"));
    assert_report!("test", transcript(&project, &["test"]));
}

#[test]
fn conformance_matches_its_snapshot() {
    let ran = Project::copy_of("formats/1").run("conformance --cases cases").success();
    let text = stdout(&ran).replace(env!("CARGO_PKG_VERSION"), "VERSION");
    let (before, rest) = text.split_once(" (").unwrap();
    let (_seconds, after) = rest.split_once(" s)").unwrap();
    assert_report!("conformance", format!("{before} (TIME){after}"));
}

#[test]
fn the_help_matches_its_snapshot() {
    assert_report!("help", transcript(&Project::new(), &["--help"]));
}
