//! `hookspan check`: whole projects, named files, bad input, silencing and formats.

use std::{fs, os::unix::fs::symlink, path::Path};

use serde_json::Value;

use crate::project::{ARU_GUARD, OMP_GUARD, Project, assert_holds, settings, stderr, stdout};

const SETTINGS: &str = ".claude/settings.json";
const GUARD: &str = r#""$CLAUDE_PROJECT_DIR"/no.sh"#;

/// A stored project, in which `dot-` stands for a leading dot so that no agent loads it in place.
fn stored(name: &str) -> Project {
    fn copy(from: &Path, to: &Path) {
        fs::create_dir_all(to).unwrap();
        for entry in fs::read_dir(from).unwrap().map(Result::unwrap) {
            let target = to.join(entry.file_name().to_str().unwrap().replace("dot-", "."));
            if entry.path().is_dir() {
                copy(&entry.path(), &target);
            } else {
                fs::copy(entry.path(), target).unwrap();
            }
        }
    }
    let project = Project::new();
    copy(
        &Path::new(env!("CARGO_MANIFEST_DIR")).join("../fixtures/projects").join(name),
        &project.root,
    );
    project
}

/// The errors and warnings of a run that exits with `code`, each as `file:line code`.
fn found(project: &Project, line: &str, code: i32) -> Vec<String> {
    let text = |value: &Value| value.as_str().unwrap().to_owned();
    let report = project.json(line, code);
    let all =
        report["diagnostics"].as_array().unwrap().iter().filter(|one| one["severity"] != "note");
    all.map(|one| format!("{}:{} {}", text(&one["file"]), one["line"], text(&one["code"])))
        .collect()
}

#[test]
fn eleven_planted_faults_are_each_found_at_their_line() {
    let expected = [
        ".claude/hooks/exits-1.sh:4 claude-exit-1",
        ".claude/hooks/wrong-field.py:5 claude-unknown-field",
        ".claude/settings.json:3 claude-unknown-event",
        ".claude/settings.json:5 claude-dead-matcher",
        ".claude/settings.json:6 claude-dead-matcher",
        ".claude/settings.json:7 claude-invalid-regex",
        ".claude/settings.json:8 claude-permission-matcher",
        ".claude/settings.json:9 claude-timeout-in-milliseconds",
        ".claude/settings.json:10 claude-missing-script",
        ".claude/settings.json:11 claude-script-not-executable",
        ".claude/settings.json:15 claude-dead-matcher",
    ];
    let project = stored("planted-faults");
    for line in ["check", "check .", "check .claude", "check .claude/settings.json"] {
        assert_eq!(found(&project, line, 1), expected, "{line}");
    }
    assert_eq!(found(&project, "check .claude/hooks/exits-1.sh", 0), expected[..1]);
}

#[test]
fn a_clean_project_gives_no_finding_before_or_after_a_migration() {
    let project = stored("clean");
    let report = project.json("check", 0);
    assert_eq!(
        (&report["diagnostics"], report["files"].as_array().unwrap().len()),
        (&Value::Array(vec![]), 5)
    );
    project.run("migrate --from claude --to omp,aru --allow-weaker").success();
    project.run("migrate --from omp --to claude --allow-weaker").success();
    for line in ["check", "check ."] {
        assert_eq!(found(&project, line, 0), [""; 0]);
    }
}

#[test]
fn a_fault_in_a_script_is_shown_with_the_hook_that_runs_it() {
    let project = Project::with(&[
        (SETTINGS, &settings("PreToolUse", "Bash", GUARD)),
        ("no.sh", "#!/bin/sh\ntouch ran\nexit 1\n"),
    ]);
    insta::assert_snapshot!(stdout(&project.run("check").success()));
    let report = project.json("check", 0);
    assert_holds(
        report["diagnostics"][0]["message"].to_string(),
        &["run by .claude/settings.json:1"],
    );
    assert_eq!(report["diagnostics"][1]["file"], SETTINGS);
    assert!(!project.has("ran"));
}

#[test]
fn line_ends_quotes_and_relative_paths_of_scripts_are_reported() {
    for (command, script, expected, code) in [
        (GUARD, "#!/bin/sh\r\nexit 2\r\n", "no.sh:1 claude-script-crlf", 1),
        (
            "$CLAUDE_PROJECT_DIR/no.sh",
            "#!/bin/sh\n",
            ".claude/settings.json:1 claude-unquoted-path",
            0,
        ),
        ("sh no.sh", "", ".claude/settings.json:1 claude-relative-path", 0),
    ] {
        let project =
            Project::with(&[(SETTINGS, &settings("PreToolUse", "", command)), ("no.sh", script)]);
        assert_eq!(found(&project, "check", code), [expected]);
    }
}

#[test]
fn a_matcher_given_as_a_list_costs_the_whole_file() {
    let hooks = r#""hooks": [{"type": "command", "command": "true"}]"#;
    let text = format!(
        "{{\"hooks\": {{\"Stop\": [{{{hooks}}}],\n\"PreToolUse\": [{{\n\"matcher\": [\"Bash\"], {hooks}}}]}}}}"
    );
    let project = Project::with(&[(SETTINGS, &text)]);
    assert_holds(
        stdout(&project.run("check").code(1)),
        &["settings.json:3:12", "drop the whole file"],
    );
    assert_eq!(project.json("list", 0)["hooks"], Value::Array(vec![]));
}

#[test]
fn omp_modules_outside_their_folder_or_behind_a_link_are_not_listed_and_check_says_why() {
    let project = Project::with(&[(".omp/hooks/a.ts", OMP_GUARD), (".omp/hooks/pre/.keep", "")]);
    symlink("../a.ts", project.path(".omp/hooks/pre/b.ts")).unwrap();
    let expected =
        [".omp/hooks/a.ts:1 omp-misplaced-hook", ".omp/hooks/pre/b.ts:1 omp-symlinked-hook"];
    assert_eq!(found(&project, "check", 1), expected);
    assert_eq!(found(&project, "check .omp/hooks/pre/b.ts", 1), expected[1..]);
    assert_eq!(project.json("list", 0)["hooks"], Value::Array(vec![]));
}

#[test]
fn a_file_outside_a_project_is_told_by_its_name_and_content_and_misses_no_scripts() {
    let project = Project::with(&[
        ("a/settings.json", &settings("PreToolUse", "bash", GUARD)),
        ("a/hooks/hooks.json", &settings("Stop", "", r#""${CLAUDE_PLUGIN_ROOT}"/no.sh"#)),
        ("a/b.ts", &format!("import './gone.ts';\n{}", OMP_GUARD.replace("tool_call", "tool_cal"))),
        ("a/c.py", &ARU_GUARD.replace("ctx, options", "ctx")),
        ("a/package.json", "{,"),
    ]);
    let expected = [
        "a/b.ts:3 omp-unknown-event",
        "a/c.py:3 aru-wrong-arity",
        "a/settings.json:1 claude-dead-matcher",
    ];
    assert_eq!(
        found(&project, "check a/settings.json a/hooks/hooks.json a/b.ts a/c.py", 1),
        expected
    );
    assert_eq!(found(&project, "check a --from aru,claude", 1), expected[1..]);
    project.write("a/.claude-plugin/plugin.json", r#"{"name": "a"}"#);
    for line in ["check a/hooks/hooks.json", "check --plugin-dir a"] {
        assert_eq!(found(&project, line, 1), ["a/hooks/hooks.json:1 claude-missing-script"]);
    }
}

#[test]
fn a_file_in_another_projects_folder_is_checked_with_that_project() {
    let project = Project::with(&[("sub/.claude/settings.json", &settings("Stop", "", GUARD))]);
    let expected = ["sub/.claude/settings.json:1 claude-missing-script"];
    assert_eq!(found(&project, "check sub/.claude/settings.json", 1), expected);
    assert_eq!(found(&project, "check .", 1), expected);
    project.write("sub/no.sh", "#!/bin/sh\n");
    assert_eq!(found(&project, "check sub", 0), [""; 0]);
}

#[test]
fn files_as_people_save_them_give_the_clean_result_or_name_the_cause() {
    let clean = settings("PreToolUse", "bash", "true").replace(',', ",\n");
    let wide = |unit: fn(u16) -> [u8; 2]| {
        format!("\u{feff}{clean}").encode_utf16().flat_map(unit).collect()
    };
    let forms: [(Vec<u8>, &str); 8] = [
        (format!("\u{feff}{clean}").into(), "is not a tool"),
        (clean.replace('\n', "\r\n\t").into(), "is not a tool"),
        (wide(u16::to_le_bytes), "is not a tool"),
        (wide(u16::to_be_bytes), "UTF-16"),
        (format!("// mine\n{clean}").into(), "comments"),
        (clean.replace("}]}]", "},]}]").into(), "trailing commas"),
        (clean[9..clean.len() - 1].into(), "outside `hooks`"),
        ("[".repeat(100_000).into(), "claude-invalid-json"),
    ];
    let project = Project::new();
    for (bytes, cause) in forms {
        project.write(SETTINGS, bytes);
        assert_holds(stdout(&project.run("check").code(1)), &[cause]);
    }
    project.write(SETTINGS, "");
    project.run("check").success();
    project.write("real.json", &clean);
    fs::remove_file(project.path(SETTINGS)).unwrap();
    symlink("../real.json", project.path(SETTINGS)).unwrap();
    assert_eq!(found(&project, "check", 1), [".claude/settings.json:1 claude-dead-matcher"]);
    fs::remove_file(project.path("real.json")).unwrap();
    assert_holds(stdout(&project.run("check").code(1)), &["leads nowhere"]);
}

#[test]
fn omp_loads_a_module_in_utf_16_and_aru_does_not() {
    let wide = |text: &str| -> Vec<_> {
        format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_le_bytes).collect()
    };
    let project = Project::new();
    project.write(".omp/hooks/pre/a.ts", wide(OMP_GUARD));
    project.run("check").success();
    project.write(".aru/plugins/a.py", wide(ARU_GUARD));
    assert_holds(stdout(&project.run("check").code(1)), &["aru-syntax-error", "UTF-16"]);
}

#[test]
fn one_bad_file_hides_nothing() {
    let project = Project::with(&[
        (".claude/settings.local.json/a", ""),
        (SETTINGS, &format!("// mine\n{}", settings("PreToolUse", "bash", "true"))),
        (".omp/hooks/pre/a.ts", "export default ("),
        ("aru.json", "\u{feff}{}"),
    ]);
    let expected = [
        ".claude/settings.json:1 claude-invalid-json",
        ".claude/settings.json:2 claude-dead-matcher",
        ".claude/settings.local.json:1 claude-file-unreadable",
        ".omp/hooks/pre/a.ts:1 omp-syntax-error",
        "aru.json:1 aru-config-unreadable",
    ];
    assert_eq!(found(&project, "check", 1), expected);
    assert_eq!(found(&project, "check gone.json .", 2), expected);
    assert_holds(stdout(&project.run("check aru.json")), &["byte order mark"]);
    assert_holds(stderr(&project.run("check gone.json").code(2)), &["gone.json", "no such file"]);
}

#[test]
fn a_code_is_silenced_by_a_flag_a_file_or_a_comment() {
    let project = Project::with(&[
        (SETTINGS, &settings("PreToolUse", "bash", GUARD)),
        ("no.sh", "#!/bin/sh\n# hookspan: ignore[claude-exit-1]\na && exit 1\nb && exit 1\n"),
    ]);
    let expected = [".claude/settings.json:1 claude-dead-matcher", "no.sh:4 claude-exit-1"];
    assert_eq!(found(&project, "check", 1), expected);
    assert_eq!(found(&project, "check --ignore claude-dead-matcher", 0), expected[1..]);
    project.write(".hookspan-ignore", "# ours\nclaude-dead-matcher other/\nclaude-exit-1 *.sh\n");
    assert_eq!(found(&project, "check", 1), expected[..1]);
    project.write(".hookspan-ignore", "claude-dead-matcher\n");
    assert_holds(stdout(&project.run("check").success()), &["1 warning, 2 silenced"]);
    project.write(".hookspan-ignore", "claude-dead\n");
    assert_holds(
        stderr(&project.run("check").code(2)),
        &[".hookspan-ignore:1", "`claude-dead-matcher`"],
    );
}

#[test]
fn sarif_and_annotations_carry_the_place_and_belong_to_check_alone() {
    let project = Project::with(&[("a, b/settings.json", &settings("Stop", "100%\n", "true"))]);
    let sarif: Value =
        serde_json::from_str(&stdout(&project.run("check . --format sarif").success())).unwrap();
    let result = &sarif["runs"][0]["results"][0];
    assert_eq!(
        (&result["ruleId"], &result["level"]),
        (&"claude-ignored-matcher".into(), &"warning".into())
    );
    assert_eq!(
        result["locations"][0]["physicalLocation"]["artifactLocation"]["uri"],
        "a%2C%20b/settings.json"
    );
    let line = "::warning file=a%2C b/settings.json,line=1,col=30,endColumn=38,title=claude-ignored-matcher::Stop takes no matcher%0A";
    assert_holds(stdout(&project.run("check . --format github").success()), &[line]);
    assert_holds(stderr(&project.run("list --format sarif").code(2)), &["only `check`"]);
}
