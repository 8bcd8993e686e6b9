//! `check --fix`, `--deny-warnings`, and findings that repeat.

use std::{fs, os::unix::fs::PermissionsExt};

use serde_json::json;

use crate::project::{ARU_GUARD, OMP_GUARD, Project, assert_holds, settings, stdout};

const SETTINGS: &str = ".claude/settings.json";
const WRONG: &str = r#"{"é": 1, "hooks": {
  "PreTooluse" :[{"matcher":"edit|Write|bash", "hooks": [
    {"type": "command", "command": "echo \"é\"; $CLAUDE_PROJECT_DIR/a.sh ${CLAUDE_PROJECT_DIR}/b"}]}]
}}"#;
const RIGHT: &str = r#"{"é": 1, "hooks": {
  "PreToolUse" :[{"matcher":"Edit|Write|Bash", "hooks": [
    {"type": "command", "command": "echo \"é\"; \"$CLAUDE_PROJECT_DIR\"/a.sh \"${CLAUDE_PROJECT_DIR}\"/b"}]}]
}}"#;

#[test]
fn each_fix_keeps_every_other_byte_however_the_file_is_saved() {
    let saved: [fn(&str) -> String; 3] = [
        |text| text.into(),
        |text| format!("\u{feff}{}", text.replace('\n', "\r\n")),
        |text| format!("\u{feff}{}", text.replace('\n', "\t")),
    ];
    for save in saved {
        let project =
            Project::with(&[(SETTINGS, &save(WRONG)), ("a.sh", "#!/bin/sh\r\nexit 0\r\n")]);
        fs::set_permissions(project.path("a.sh"), fs::Permissions::from_mode(0o640)).unwrap();
        project.run("check").code(1);
        assert_holds(
            stdout(&project.run("check --fix --deny-warnings").success()),
            &["fixed a.sh:1", "no findings"],
        );
        assert_eq!(
            (project.read(SETTINGS), project.read("a.sh")),
            (save(RIGHT), "#!/bin/sh\nexit 0\n".into())
        );
        assert_eq!(project.path("a.sh").metadata().unwrap().permissions().mode() & 0o777, 0o750);
        assert_eq!(project.json("check --fix", 0)["fixed"], json!([]));
    }
}

#[test]
fn what_has_no_one_right_answer_or_is_not_the_projects_is_left_alone() {
    let groups = json!([{"hooks": [{"type": "command", "command": "true"}]}]);
    let twice = json!({"hooks": {"Stop": groups, "stop": groups, "Elsewhen": groups}}).to_string();
    let project = Project::with(&[
        (SETTINGS, &twice),
        (".claude/settings.local.json", &settings("SessionStart", "bash", "true")),
        ("~/.claude/settings.json", &settings("PreToolUse", "bash", "true")),
    ]);
    let before = project.tree();
    assert_eq!(project.json("check --fix", 1)["fixed"], json!([]));
    assert_eq!(project.tree(), before);
}

#[test]
fn a_repeated_finding_is_shown_once_and_a_warning_fails_only_on_request() {
    let handler =
        |name| json!({"type": "command", "command": format!("ls $CLAUDE_PROJECT_DIR/{name}")});
    let hooks = json!({"hooks": {"Stop": [{"hooks": (["a", "b", "c"].map(handler))}]}});
    let project = Project::with(&[(SETTINGS, &format!("{hooks:#}"))]);
    let text = stdout(&project.run("check").success());
    assert_eq!(text.matches("[claude-unquoted-path]").count(), 1, "{text}");
    assert_holds(text, &["And 2 more times at .claude/settings.json:12, 16", "3 warnings"]);
    assert_eq!(
        project.json("check --deny-warnings", 1)["diagnostics"].as_array().unwrap().len(),
        3
    );
}

#[test]
fn a_misspelt_event_is_corrected_in_a_module_too() {
    let modules = [
        (".omp/hooks/pre/a.ts", OMP_GUARD, "tool_call", "tool_cal"),
        (".aru/plugins/a.py", ARU_GUARD, "tool.execute.before", "tool.execute.befor"),
    ];
    for (file, text, right, wrong) in modules {
        let project = Project::with(&[(file, &text.replace(right, wrong))]);
        project.run("check").code(1);
        project.run("check --fix").success();
        assert_eq!(project.read(file), text);
    }
}
