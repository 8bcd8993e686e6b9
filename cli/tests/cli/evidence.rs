//! A loss needs evidence and shows it, and consent covers only the evidence that was shown.

use serde_json::{Value, json};

use crate::project::{Project, assert_holds, settings, stderr, stdout};

const SETTINGS: &str = ".claude/settings.json";
const ALL: &str = "migrate --from claude --to codex,copilot,gemini,opencode,omp,aru";
const READS: &str =
    "import json, sys\nevent = json.load(sys.stdin)\nif event['tool_name'] == 'X': sys.exit(2)\n";
const HALTS: &str = "grep -q forbidden || exit 0\necho '{\"continue\": false}'\n";

fn with_script(event: &str, name: &str, text: &str) -> Project {
    let interpreter = match name.rsplit('.').next() {
        Some("py") => "python3",
        Some("sh") => "sh",
        _ => "bun",
    };
    let command = format!("{interpreter} \"$CLAUDE_PROJECT_DIR\"/.claude/{name}");
    Project::with(&[(SETTINGS, &settings(event, "", &command)), (&format!(".claude/{name}"), text)])
}

fn loss<'a>(report: &'a Value, code: &str) -> Option<&'a Value> {
    let hooks = report["hooks"].as_array().unwrap().iter();
    hooks.flat_map(|hook| hook["losses"].as_array().unwrap()).find(|loss| loss["code"] == code)
}

#[test]
fn what_a_hook_only_might_answer_is_not_a_loss() {
    for (event, command) in
        [("Stop", "true"), ("Stop", "npm run lint"), ("PostToolUse", "npm run lint")]
    {
        Project::with(&[(SETTINGS, &settings(event, "", command))]).run(ALL).success();
    }
    let looping = format!("{READS}for word in event:\n    if word: continue\nstrict = False\n");
    with_script("PreToolUse", "guard.py", &looping).run(ALL).success();
}

#[test]
fn a_field_that_is_only_logged_or_named_in_a_type_is_not_a_loss() {
    let logs = format!(
        "{READS}print({{'mode': event.get('permission_mode'), 'effort': event.get('effort')}}, file=sys.stderr)\n"
    );
    with_script("PreToolUse", "guard.py", &logs).run(ALL).success();
    let typed = "interface Input { permission_mode: string; effort: string }\nprocess.exit(2);\n";
    with_script("PreToolUse", "guard.ts", typed).run(ALL).success();
}

#[test]
fn a_field_with_a_common_name_counts_if_it_is_taken_from_stdin() {
    for (file, code, status) in [
        ("guard.py", "a = json.load(sys.stdin)\nif a['effort']: sys.exit(2)", 1),
        ("guard.py", "if json.load(sys.stdin).get('effort'): sys.exit(2)", 1),
        ("guard.js", "const a = JSON.parse(readFileSync(0));\nif (a.effort) process.exit(2);", 1),
        ("guard.py", "data = json.load(sys.stdin)\na = {}\nif a['effort']: sys.exit(2)", 0),
    ] {
        with_script("PreToolUse", file, code).run("migrate --to omp").code(status);
    }
}

#[test]
fn a_program_that_cannot_be_read_is_named_once() {
    let hook = |command| json!({"type": "command", "command": command});
    let hooks =
        json!({"hooks": {"PreToolUse": [{"hooks": [hook("npm run a"), hook("npm run b")]}]}});
    let project = Project::with(&[(SETTINGS, &hooks.to_string())]);
    let text = stdout(&project.run(ALL).success());
    assert_eq!(text.matches("Not read: npm.").count(), 1, "{text}");
    assert_eq!(project.json(ALL, 0)["hooks"][0]["not_read"], json!(["npm"]));
}

#[test]
fn a_loss_shows_its_file_and_line() {
    let project = with_script("PreToolUse", "guard.sh", HALTS);
    let text = stdout(&project.run("migrate --to codex").code(1));
    assert_holds(
        text,
        &["codex-turn-goes-on", r#"--> .claude/guard.sh:2: echo '{"continue": false}'"#],
    );
    let report = project.json("migrate --to codex", 1);
    assert_eq!(loss(&report, "codex-turn-goes-on").unwrap()["evidence"][0]["line"], 2);
}

#[test]
fn only_the_part_of_a_library_that_a_hook_uses_is_evidence() {
    let library =
        "def greet():\n    return 'hello'\n\ndef stop():\n    print({'continue': False})\n";
    for (used, status) in [("greet", 0), ("stop", 1)] {
        let project = with_script(
            "PreToolUse",
            "guard.py",
            &format!("{READS}from library import {used}\n{used}()\n"),
        );
        project.write(".claude/library.py", library);
        project.run("migrate --to codex").code(status);
    }
}

#[test]
fn a_hook_that_cannot_refuse_is_not_a_gate_and_its_loss_is_still_shown() {
    let project = with_script("SubagentStop", "note.sh", "cat >> notes.txt\n");
    let text = stdout(&project.run("migrate --to gemini").success());
    assert_holds(text, &["inert in gemini (no-such-event): note.sh (SubagentStop)"]);
    for refusal in ["exit 2", "exit $((1 + 1))", "exec ./unknown"] {
        with_script("SubagentStop", "guard.sh", refusal).run("migrate --to gemini").code(1);
    }
}

#[test]
fn neither_an_approval_nor_a_function_that_is_never_called_makes_a_gate() {
    let answer = |behavior| format!("print({{'decision': {{'behavior': '{behavior}'}}}})\n");
    let unused = format!("def refuse():\n    {}", answer("deny"));
    for (text, status) in [(answer("allow"), 0), (unused.clone(), 0), (unused + "refuse()\n", 1)] {
        with_script("PermissionRequest", "a.py", &text).run("migrate --to gemini").code(status);
    }
}

#[test]
fn a_stop_hook_is_capped_only_if_it_may_object_again() {
    with_script("Stop", "once.sh", "jq -e .stop_hook_active || exit 2\n")
        .run("migrate --to copilot")
        .success();
    let ends = r#"echo '{"decision": "block", "continue": false}'"#;
    with_script("Stop", "ends.sh", ends).run("migrate --to copilot").success();
    with_script("Stop", "loop.sh", "[ -e done ] || exit 2\n").run("migrate --to copilot").code(1);
}

#[test]
fn consent_is_for_the_codes_and_the_hook_that_are_named() {
    let hook = |name| json!({"type": "command", "command": format!("sh .claude/{name}.sh")});
    let hooks = json!({"hooks": {
        "PreToolUse": [{"hooks": [hook("a"), hook("b")]}], "ConfigChange": [{"hooks": [hook("c")]}],
    }});
    let files = [
        (SETTINGS, &*hooks.to_string()),
        (".claude/a.sh", HALTS),
        (".claude/b.sh", HALTS),
        (".claude/c.sh", "exit 2"),
    ];
    let project = Project::with(&files);
    let accepted = |flag: &str, status| {
        let report = project.json(&format!("migrate --to codex --allow-weaker={flag}"), status);
        let hooks =
            report["hooks"].as_array().unwrap().iter().filter(|hook| hook["accepted"] == true);
        let mut names: Vec<_> =
            hooks.map(|hook| hook["name"].as_str().unwrap().to_owned()).collect();
        names.sort();
        names.join(" ")
    };
    assert_eq!(accepted("codex-turn-goes-on:a.sh", 1), "a.sh");
    assert_eq!(accepted("no-such-event", 1), "a.sh c.sh");
    assert_eq!(accepted("codex-turn-goes-on", 0), "a.sh b.sh c.sh");
    let refused = project.run("migrate --to codex --allow-weaker=no-such-evnt").code(2);
    assert_holds(stderr(&refused), &["`no-such-event`"]);
}

#[test]
fn a_new_use_of_a_missing_field_is_reported_anew() {
    let project =
        with_script("PreToolUse", "guard.py", &format!("{READS}log(event.get('effort'))\n"));
    project.run("migrate --to omp --allow-weaker").success();
    let decides = format!("{READS}if event.get('effort') == 'low': sys.exit(2)\n");
    project.write(".claude/guard.py", &decides);
    assert_holds(stdout(&project.run("status").code(1)), &["field-missing", ".claude/guard.py:4"]);

    project.run("migrate --allow-weaker=field-missing").success();
    project.write(".claude/guard.py", format!("# The line moves.\n{decides}"));
    project.run("status").success();
    project.write(
        ".claude/guard.py",
        format!("{decides}if event.get('effort') == 'max': sys.exit(0)\n"),
    );
    project.run("status").code(1);
}

#[test]
fn a_code_that_was_accepted_without_evidence_holds_until_migrate_narrows_it() {
    let decides = format!("{READS}if event.get('effort') == 'low': sys.exit(2)\n");
    let project = with_script("PreToolUse", "guard.py", &decides);
    project.run("migrate --to omp --allow-weaker").success();
    let mut manifest: Value = serde_json::from_str(&project.read(".hookspan/omp.json")).unwrap();
    manifest["accepted"]
        .as_object_mut()
        .unwrap()
        .values_mut()
        .for_each(|codes| *codes = json!(["field-missing"]));
    project.write(".hookspan/omp.json", manifest.to_string());
    project.run("status").success();
    project.run("migrate").success();
    project.write(".claude/guard.py", decides.replace("low", "max"));
    project.run("status").code(1);
}

#[test]
fn a_file_that_was_not_detached_is_reported_until_somebody_acts() {
    let guard = "import os, sys\nwords = open(os.path.join('.claude', 'words' + '.txt')).read()\nif words.strip() in sys.stdin.read(): sys.exit(2)\n";
    let project = with_script("PreToolUse", "hooks/guard.py", guard);
    project.write(".claude/words.txt", "forbidden\n");
    project.write(
        "hookspan-tests.toml",
        "[[test]]\nname = 'a'\nrun = 'echo fine'\nexpect = 'allowed'\n",
    );
    assert!(loss(&project.json("migrate --to omp --detach", 1), "not-detached").is_some());
    std::fs::remove_dir_all(project.path(".claude")).unwrap();
    assert_holds(stdout(&project.run("status").code(1)), &["not-detached"]);
    project.run("migrate").code(1);
    assert_holds(stdout(&project.run("test").code(1)), &["guard.py", "runs without failing"]);
    project.run("migrate --allow-weaker=not-detached").success();
    project.run("status").success();
}
