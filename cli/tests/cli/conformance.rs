//! `hookspan conformance` against shell scripts that stand in for Claude Code, well or badly.

use std::fs;
use std::os::unix::fs::symlink;

use assert_cmd::Command;
use serde_json::{Value, json};
use tempfile::TempDir;

/// Hears the prompt, leaves the trace that the case expects, and ends the turn.
const PASSES: &str = r#"read prompt; echo ran >> "$TRACE"; echo '{"type":"result"}'"#;
const RUNS_NO_HOOK: &str = r#"read prompt; echo '{"type":"result"}'"#;

/// A folder of cases, each holding the script that plays the agent in it.
struct Bench(TempDir);

impl Bench {
    fn new(cases: &[(&str, &str, Value)]) -> Self {
        let folder = TempDir::new().unwrap();
        let group = folder.path().join("cases/claude/group");
        fs::create_dir_all(&group).unwrap();
        symlink("/bin/sh", folder.path().join("claude")).unwrap();
        for (name, script, fields) in cases {
            let mut case = json!({
                "format": 1, "shows": "A hook runs.", "requirement": "R1", "level": "core", "confirmed": "1",
                "args": { "claude": ["-c", script] }, "expect": [{ "trace": ["ran"] }],
            });
            case.as_object_mut().unwrap().extend(fields.as_object().unwrap().clone());
            fs::write(group.join(format!("{name}.json")), format!("{case:#}")).unwrap();
        }
        Self(folder)
    }

    /// The exit code, and all that was printed.
    fn run(&self, args: &[&str]) -> (i32, String) {
        let output = Command::new(env!("CARGO_BIN_EXE_hookspan"))
            .current_dir(self.0.path())
            .env("PATH", format!("{}:/usr/bin:/bin", self.0.path().display()))
            .env("OUTER_SECRET", "kept out")
            .args(["conformance", "--subject", "claude", "--cases", "cases"])
            .args(args)
            .output()
            .unwrap();
        (
            output.status.code().unwrap(),
            String::from_utf8([output.stdout, output.stderr].concat()).unwrap(),
        )
    }

    fn report(&self, args: &[&str]) -> (i32, Value) {
        let (code, text) = self.run(&[args, &["--format", "json"]].concat());
        (code, serde_json::from_str(&text).unwrap())
    }
}

#[test]
fn a_case_for_another_platform_is_unsupported() {
    let on = |platform| (platform, PASSES, json!({"platform": platform}));
    let (code, report) = Bench::new(&[on("linux"), on("macos")]).report(&[]);
    for case in report["cases"].as_array().unwrap() {
        let is_here = case["id"].as_str().unwrap().ends_with(std::env::consts::OS);
        assert_eq!(case["status"], if is_here { "pass" } else { "unsupported" });
    }
    assert_eq!(code, 0);
}

#[test]
fn a_subject_that_crashes_hangs_or_floods_never_passes_and_the_run_goes_on() {
    let bench = Bench::new(&[
        ("a-crashes", &format!("{PASSES}; kill -9 $$"), json!({})),
        ("b-quits", r#"echo ran >> "$TRACE"; echo rubbish"#, json!({})),
        ("c-hangs", r#"echo ran >> "$TRACE"; sleep 600"#, json!({ "timeout": 1 })),
        ("d-floods", "yes", json!({ "timeout": 1 })),
        ("e-fails", RUNS_NO_HOOK, json!({})),
        ("f-passes", PASSES, json!({})),
    ]);
    let (code, report) = bench.report(&[]);
    let statuses: Vec<_> =
        report["cases"].as_array().unwrap().iter().map(|case| &case["status"]).collect();
    assert_eq!(statuses, ["error", "error", "timeout", "timeout", "fail", "pass"]);
    assert_eq!(code, 1);
}

#[test]
fn a_subject_inherits_nothing() {
    let expect = json!([{ "file": "env", "contains": "HOME={{home}}\n", "lacks": "OUTER_SECRET" }]);
    let bench =
        Bench::new(&[("env", &format!("env > env; {PASSES}"), json!({ "expect": expect }))]);
    assert_eq!(bench.run(&[]).0, 0);
}

#[cfg(target_os = "linux")]
#[test]
fn a_process_that_left_its_group_is_ended_too() {
    let outside = TempDir::new().unwrap();
    let lock = outside.path().join("lock");
    let stray =
        r#"exec 9> "$LOCK"; flock 9; setsid sh -c 'touch up; exec sleep 600' > /dev/null 2>&1 &"#;
    let fields =
        json!({ "env": { "LOCK": lock }, "turns": [{ "prompt": "go" }, { "wait_for": "up" }] });
    let bench = Bench::new(&[("stray", &format!("{stray} {PASSES}; read end"), fields)]);
    assert_eq!(bench.run(&[]).0, 0);
    Command::new("flock").args(["--wait", "60"]).arg(&lock).arg("true").assert().success();
}

#[test]
fn a_failure_shows_its_requirement_both_sides_and_how_to_rerun_it() {
    let cited = json!({ "requirement": "CLAUDE-EXIT-1" });
    let (_, text) = Bench::new(&[("fails", RUNS_NO_HOOK, cited)]).run(&[]);
    assert!(text.contains("CLAUDE-EXIT-1: Exit 2 on PreToolUse blocks the call."), "{text}");
    let rerun = "hookspan conformance --subject claude --dialect claude --cases cases --keep claude/group/fails";
    for wanted in ["case: A hook runs.", r#"expected: {"trace":["ran"]}"#, "observed: []", rerun] {
        assert!(text.contains(wanted), "{text}");
    }
}

#[test]
fn a_baseline_or_a_minimum_changes_the_exit_code_and_never_the_score() {
    let bench = Bench::new(&[("fails", RUNS_NO_HOOK, json!({})), ("passes", PASSES, json!({}))]);
    let stale =
        json!({ "format": 1, "failing": { "claude/group/fails": "", "claude/group/passes": "" } });
    fs::write(bench.0.path().join("known.json"), stale.to_string()).unwrap();
    let rows: [(&[&str], i32); 5] = [
        (&["--min-score", "50"], 0),
        (&["--min-score", "51"], 1),
        (&["--baseline", "known.json"], 1),
        (&["--baseline", "known.json", "--update-baseline"], 0),
        (&["--baseline", "known.json"], 0),
    ];
    for (args, wanted) in rows {
        let (code, report) = bench.report(args);
        assert_eq!((code, &report["summary"]["score"]), (wanted, &json!(50.0)), "{args:?}");
    }
}

#[test]
fn a_level_selects_its_cases_and_must_have_some() {
    let extended = json!({ "level": "extended" });
    let bench = Bench::new(&[("basic", PASSES, json!({})), ("rare", PASSES, extended)]);
    assert_eq!(bench.run(&["--list", "--level", "core"]), (0, "claude/group/basic\n".into()));
    assert_eq!(bench.run(&["--level", "core", "rare"]).0, 2);
}

#[test]
fn merged_shards_are_judged_like_the_whole_run() {
    let bench = Bench::new(&[("fails", RUNS_NO_HOOK, json!({})), ("passes", PASSES, json!({}))]);
    let store = |name: &str, report: Value| {
        fs::write(bench.0.path().join(name), format!("{report:#}")).unwrap();
    };
    store("1.json", bench.report(&["--shard", "1/2"]).1);
    store("2.json", bench.report(&["--shard", "2/2"]).1);
    store("newer.json", json!({ "suite_version": "99.0.0" }));
    let merge = |args: &[&str]| {
        let mut hookspan = Command::new(env!("CARGO_BIN_EXE_hookspan"));
        hookspan.current_dir(bench.0.path()).args(["conformance", "--merge", "1.json", "2.json"]);
        hookspan.args(args).output().unwrap()
    };
    assert_eq!(
        merge(&["1.json", "--min-score", "50", "--html", "all.html"]).status.code(),
        Some(0)
    );
    assert_eq!(merge(&["--min-score", "51"]).status.code(), Some(1));
    let page = fs::read_to_string(bench.0.path().join("all.html")).unwrap();
    assert!(page.contains("1 of 2 passed") && page.contains("--keep claude/group/fails"), "{page}");
    let printed = String::from_utf8(merge(&["--badge", "badge.svg"]).stdout).unwrap();
    let badge = fs::read_to_string(bench.0.path().join("badge.svg")).unwrap();
    for (totals, other) in
        [("1 of 2 passed, 1 failed", &page), ("50% of all 2", &page), ("50% of all 2", &badge)]
    {
        assert!(printed.contains(totals) && other.contains(totals), "{totals}: {printed}");
    }
    assert!(
        printed.contains("group  1 of 2") && page.contains("<small>1 of 2</small>"),
        "{printed}"
    );
    let refusal = String::from_utf8(merge(&["newer.json"]).stderr).unwrap();
    assert!(refusal.contains("newer.json:") && refusal.contains("suite 99.0.0"), "{refusal}");
}

#[test]
fn what_cannot_be_run_exits_2_and_says_why() {
    let bench =
        Bench::new(&[("good", PASSES, json!({})), ("typo", PASSES, json!({ "stesp": [] }))]);
    let refused = |args: &[&str], wanted: &str| {
        let (code, text) = bench.run(args);
        assert!(code == 2 && text.contains(wanted), "{code}: {text}");
    };
    refused(&["nothing"], "no case matches `nothing`");
    refused(&["typo"], "cases/claude/group/typo.json:20:");
    refused(&["good", "--baseline", "absent.json"], "absent.json");
    let mut bare = Command::new(env!("CARGO_BIN_EXE_hookspan"));
    let output = bare
        .env("PATH", bench.0.path())
        .args(["conformance", "--subject", "omp"])
        .output()
        .unwrap();
    assert_eq!(output.status.code(), Some(2));
    assert!(String::from_utf8_lossy(&output.stderr).contains("`omp` is not on PATH"));
}
