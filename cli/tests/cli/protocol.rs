//! `command:` subjects: the example engine, and shell scripts that break the protocol in each way.

use std::fs;
use std::path::Path;

use assert_cmd::Command;
use serde_json::{Value, json};
use tempfile::TempDir;

use crate::docs::repository;

const EXAMPLE: &str = "command:python3 conformance/examples/engine.py";
/// Answers `hello` and `load`, and hears the first event, which is UserPromptSubmit.
const OPENING: &str = r#"
    read -r _; echo '{"id":1,"protocol":1,"dialects":["claude"],"features":["command"],"events":["UserPromptSubmit"]}'
    read -r _; echo '{"id":2}'
"#;

fn results(folder: &Path, subject: &str, args: &[&str]) -> Vec<Value> {
    let mut hookspan = Command::new(env!("CARGO_BIN_EXE_hookspan"));
    hookspan.current_dir(folder).args(["conformance", "--format", "json", "--subject", subject]);
    let report: Value =
        serde_json::from_slice(&hookspan.args(args).output().unwrap().stdout).unwrap();
    report["cases"].as_array().unwrap().clone()
}

/// The results of cases that each hold the script which plays the engine in it, and further fields.
fn scripted(cases: &[(String, Value)]) -> Vec<Value> {
    let folder = TempDir::new().unwrap();
    let group = folder.path().join("claude/group");
    fs::create_dir_all(&group).unwrap();
    for (index, (script, fields)) in cases.iter().enumerate() {
        let mut case = json!({
            "format": 1, "shows": "A hook runs.", "requirement": "R1", "level": "core", "confirmed": "1",
            "hooks": { "UserPromptSubmit": "true" }, "expect": [{ "trace": ["ran"] }],
            "env": { "ENGINE": format!(r#"echo ran >> "$TRACE"; {script}"#) },
        });
        case.as_object_mut().unwrap().extend(fields.as_object().unwrap().clone());
        fs::write(group.join(format!("{index:02}.json")), case.to_string()).unwrap();
    }
    results(folder.path(), r#"command:eval "$ENGINE""#, &["--cases", "."])
}

#[test]
fn the_example_engine_passes_the_core_cases_of_the_four_main_groups() {
    let groups =
        ["claude/exit-codes/", "claude/first-block/", "claude/chaining/", "claude/matchers/"];
    let results = results(&repository(), EXAMPLE, &groups);
    let core: Vec<_> = results.iter().filter(|result| result["level"] == "core").collect();
    let others: Vec<_> = core.iter().filter(|result| result["status"] != "pass").collect();
    assert!(core.len() > 60 && others.is_empty(), "{others:#?}");
}

#[test]
fn what_an_engine_does_not_offer_is_unsupported() {
    let rows = [
        ("claude/exit-codes/exit-2-cancels-compaction", "the event `PreCompact`"),
        ("claude/first-block/different-if-makes-a-distinct-handler", "the feature `if`"),
        ("omp/exit-codes/throw-blocks", "the dialect `omp`"),
    ];
    let results = results(&repository(), EXAMPLE, &rows.map(|(id, _)| id));
    let seen: Vec<_> = results.iter().map(|one| json!([one["status"], one["reason"]])).collect();
    assert_eq!(
        seen,
        rows.map(|(_, what)| json!(["unsupported", format!("the engine lacks {what}")]))
    );
}

#[test]
fn an_engine_that_crashes_hangs_floods_or_talks_rubbish_never_passes_and_the_run_goes_on() {
    let after = |rest: &str| format!("{OPENING} read -r _; {rest}");
    let brief = json!({ "timeout": 2 });
    let long = json!({});
    let rows = [
        (after("kill -9 $$"), json!({ "may_quit": true }), "error", "ended (signal: 9"),
        ("no-such-program".into(), long.clone(), "error", "no-such-program"),
        (after("sleep 600"), brief.clone(), "timeout", "timed out"),
        // The prompt is more than a pipe holds, and is never read.
        (
            format!("{OPENING} sleep 600"),
            json!({ "timeout": 2, "prompt": "x".repeat(1 << 20) }),
            "timeout",
            "timed out",
        ),
        (after("yes >&2"), brief, "timeout", "timed out"),
        (after("yes '{}'"), long.clone(), "error", "with the id 3"),
        (after("cat /dev/zero"), long.clone(), "error", "with the id 3"),
        (after("echo rubbish"), long.clone(), "error", "rubbish"),
        (after(r#"echo '{"id":3,"decison":"deny"}'"#), long.clone(), "error", "`decison`"),
        (after(r#"echo '{"id":3,"error":"out of ink"}'"#), long.clone(), "error", "out of ink"),
        (r#"read -r _; echo '{"id":1,"protocol":2}'"#.into(), long.clone(), "error", "protocol 2"),
        (
            after(r#"echo '{"id":3,"unsupported":"not yet"}'"#),
            long.clone(),
            "unsupported",
            "not yet",
        ),
        (after(r#"echo '{"id":3}'"#), long, "pass", ""),
    ];
    let results = scripted(&rows.clone().map(|(script, fields, ..)| (script, fields)));
    assert_eq!(results.len(), rows.len());
    for (result, (script, _, status, reason)) in results.iter().zip(rows) {
        let told = result["reason"].as_str().unwrap_or_default();
        assert!(result["status"] == status && told.contains(reason), "{script}: {result}");
    }
}

#[cfg(target_os = "linux")]
#[test]
fn no_process_of_an_engine_is_left() {
    let outside = TempDir::new().unwrap();
    let lock = outside.path().join("lock");
    // Each process that is left would hold the lock.
    let script = format!(
        "exec 9> '{}'; flock 9; sleep 600 & setsid sleep 600 & {OPENING} read -r _; echo '{{\"id\":3}}'; trap '' TERM; sleep 600",
        lock.display()
    );
    assert_eq!(scripted(&[(script, json!({}))])[0]["status"], "pass");
    Command::new("flock").args(["--wait", "60"]).arg(&lock).arg("true").assert().success();
}
