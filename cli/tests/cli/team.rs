//! `check`, `list`, `status` and `test` answer for a whole team, and do not flatter.

use assert_cmd::assert::OutputAssertExt;
use serde_json::json;

use crate::project::{Project, assert_holds, settings, stderr, stdout};

const SETTINGS: &str = ".claude/settings.json";
const TESTS: &str = "hookspan-tests.toml";
const GUARD: &str = "! grep -q forbidden || exit 2";

fn guarded() -> Project {
    Project::with(&[(SETTINGS, &settings("PreToolUse", "Bash", GUARD))])
}

fn checked(project: &Project, more: &str) -> String {
    stdout(&project.run(&format!("check {more}")))
}

#[test]
fn a_registration_that_git_ignores_is_named() {
    for host in ["opencode", "codex", "gemini"] {
        let project = guarded();
        project.git("init");
        project.write(".gitignore", format!(".{host}/\n"));
        let warned = stderr(&project.run(&format!("migrate --to {host}")).success());
        assert_holds(warned, &[&format!("git ignores .{host}/"), "teammates"]);
        assert_holds(
            checked(&project, ""),
            &["bridge-ignored-by-git", "teammates will get no guard"],
        );
        project.write(".gitignore", "");
        assert!(!checked(&project, "").contains("bridge-ignored-by-git"));
    }
}

#[test]
fn an_event_that_is_not_registered_and_a_plugin_outside_the_project_are_named() {
    let project = guarded();
    project.write("~/plugin/hooks/hooks.json", settings("PreToolUse", "Bash", "true"));
    project.run("migrate --to gemini --plugin-dir ~/plugin").success();
    project.write(SETTINGS, settings("Notification", "", "true"));
    assert_holds(
        checked(&project, ""),
        &["bridge-event-not-registered", "bridge-plugin-not-shared"],
    );
}

#[test]
fn in_a_sub_folder_each_command_says_that_claude_code_loads_no_hook_there() {
    let project = guarded();
    project.write("apps/web/a.txt", "");
    let run = |args: &[&str]| {
        stdout(&project.command(args).current_dir(project.path("apps/web")).assert())
    };
    for args in [&["list"][..], &["check"], &["fire", "PreToolUse"]] {
        assert_holds(
            run(args),
            &["Claude Code does not load these hooks when it starts in apps/web"],
        );
        assert!(!stdout(&project.command(args).assert()).contains("does not load"));
    }
    assert_holds(run(&["list", "--format", "json"]), &[r#""loaded_by": []"#]);
}

#[test]
fn plain_text_from_a_codex_stop_hook_is_a_finding() {
    let with = |command| {
        checked(&Project::with(&[(".codex/hooks.json", &settings("Stop", "", command))]), "")
    };
    assert_holds(with("echo done"), &["codex-void-answer"]);
    assert_holds(with("echo done >&2; echo '{}'"), &["no findings"]);
}

#[test]
fn a_relative_path_is_found_behind_a_runner() {
    for runner in ["uv run --no-project --script", "uv run python", "poetry run python"] {
        let command = format!("{runner} .claude/hooks/guard.py");
        let project = Project::with(&[
            (SETTINGS, &settings("PreToolUse", "", &command)),
            (".claude/hooks/guard.py", ""),
        ]);
        assert_holds(checked(&project, ""), &["claude-relative-path"]);
    }
}

#[test]
fn a_field_that_no_result_has_is_a_finding_in_every_language() {
    for (interpreter, name, text) in [
        (
            "python3",
            "a.py",
            "import json, sys\nevent = json.load(sys.stdin)\nif event['tool_response'].get('KEY'): pass\n",
        ),
        (
            "bun",
            "a.js",
            "const event = JSON.parse(require('fs').readFileSync(0));\nif (event.tool_response.KEY) {}\n",
        ),
        ("sh", "a.sh", "jq -r .tool_response.KEY\n"),
    ] {
        for (key, is_wrong) in [("exit_code", true), ("stdout", false)] {
            let command = format!("{interpreter} \"$CLAUDE_PROJECT_DIR\"/{name}");
            let project = Project::with(&[
                (SETTINGS, &settings("PostToolUse", "Bash", &command)),
                (name, &text.replace("KEY", key)),
            ]);
            assert_eq!(
                checked(&project, "").contains("claude-unknown-field"),
                is_wrong,
                "{name} {key}"
            );
        }
    }
}

#[test]
fn a_missing_program_is_a_finding() {
    let project =
        Project::with(&[(SETTINGS, &settings("PreToolUse", "", "no-such-guard --strict"))]);
    assert_holds(checked(&project, ""), &["claude-missing-program", "`no-such-guard`"]);
}

#[test]
fn hooks_that_cannot_be_carried_are_named_for_what_they_are() {
    let plugin = Project::with(&[
        (".claude-plugin/plugin.json", r#"{"name": "p"}"#),
        ("hooks/hooks.json", r#"{"modules": ["./register.ts"]}"#),
        ("hooks/register.ts", "export function register(on) {}"),
    ]);
    for text in [
        checked(&plugin, ""),
        stdout(&plugin.run("list --plugin-dir .")),
        stderr(&plugin.run("migrate --to omp --plugin-dir .")),
    ] {
        assert_holds(text, &["the mod \"./register.ts\""]);
    }
    let project = guarded();
    project.write(
        ".cursor/hooks.json",
        r#"{"version": 1, "hooks": {"beforeShellExecution": [{"command": "./audit.sh"}]}}"#,
    );
    for line in ["check", "list", "migrate --to omp"] {
        assert_holds(stdout(&project.run(line).success()), &["of Cursor", "./audit.sh"]);
    }
    project.write(
        "guard.ts",
        "export const Guard = async () => ({ 'tool.execute.before': async () => {} });",
    );
    let text = checked(&project, "guard.ts");
    assert!(text.contains("this is a plugin of opencode") && !text.contains("omp-"), "{text}");
}

#[test]
fn a_hook_that_crashes_or_times_out_fails_a_test_unless_that_is_expected() {
    for (script, timeout) in [("exit 1", 60), ("sleep 30", 1)] {
        let hook = json!({"type": "command", "command": "sh guard.sh", "timeout": timeout});
        let project = Project::with(&[
            (SETTINGS, &json!({"hooks": {"PreToolUse": [{"hooks": [hook]}]}}).to_string()),
            ("guard.sh", script),
        ]);
        let test = "[[test]]\nname = 'a'\nwrite = 'a.txt'\nexpect = 'allowed'\n";
        project.write(TESTS, test);
        assert_holds(stdout(&project.run("test").code(1)), &["guard.sh", "runs without failing"]);
        project.write(TESTS, format!("{test}fails = 'guard.sh'\n"));
        project.run("test").success();
        project.write("guard.sh", "true");
        assert_holds(stdout(&project.run("test").code(1)), &["guard.sh crashes or times out"]);
    }
}

/// A guard that lets only the first two calls through.
const COUNTS: &str = "echo >> calls; [ $(wc -l < calls) -le 2 ] || exit 2";
const STEPS: &str = "[[test]]\nname = 'a'
[[test.step]]\nrun = 'echo one'\nexpect = 'allowed'
[[test.step]]\nwrite = 'a.txt'\nexpect = 'allowed'
[[test.step]]\nrun = 'echo three'\nexpect = 'denied'
[[test.step]]\nread = 'a.txt'\nexpect = 'denied'\n";

#[test]
fn a_test_may_have_steps_and_a_plugin() {
    let project = Project::with(&[
        ("plugin/hooks/hooks.json", &settings("PreToolUse", "", COUNTS)),
        (TESTS, STEPS),
    ]);
    project.run("test --plugin-dir plugin").success();
    project.write(
        "plugin/hooks/hooks.json",
        settings("PreToolUse", "", &COUNTS.replace("-le 2", "-le 3")),
    );
    let text = stdout(&project.run("test --plugin-dir plugin").code(1));
    assert!(text.contains("step 3: denied") && !text.contains("step 4"), "{text}");
}

#[test]
#[ignore = "needs the real agents: run `cargo xtask test`"]
fn a_session_start_hook_does_not_change_a_test_s_result_on_any_agent() {
    let hook = |command| json!([{"hooks": [{"type": "command", "command": command}]}]);
    let hooks = json!({"hooks": {"PreToolUse": hook(GUARD), "SessionStart": hook("true")}});
    let tests = "[[test]]\nname = 'a'\n[[test.step]]\nrun = 'echo forbidden'\nexpect = 'denied'\n[[test.step]]\nrun = 'echo fine'\nexpect = 'allowed'\n";
    let project = Project::with(&[(SETTINGS, &hooks.to_string()), (TESTS, tests)]);
    project.run("migrate --to all").success();
    assert_holds(stdout(&project.run("test --on all").success()), &["7 passed"]);
}

#[test]
fn status_leads_with_a_line_for_each_host_and_names_a_loss_once() {
    let hooks: Vec<_> = (0..19)
        .map(|number| json!({"type": "command", "command": format!("exit 2 # {number}")}))
        .collect();
    let project = Project::with(&[(
        SETTINGS,
        &json!({"hooks": {"ConfigChange": [{"hooks": hooks}]}}).to_string(),
    )]);
    project.run("migrate --to aru,opencode").code(1);
    let text = stdout(&project.run("status").code(1));
    let lines: Vec<_> = text.lines().collect();
    assert!(
        lines[0].starts_with("aru") && lines[1].starts_with("opencode") && lines.len() < 12,
        "{text}"
    );
    assert!(!stdout(&project.run("status --on aru")).contains("opencode"));
    assert_holds(stdout(&project.run("status --on codex").code(1)), &["codex: no bridge"]);
}

#[test]
fn status_is_green_for_someone_who_has_only_one_of_the_agents() {
    let project = guarded();
    project.run("migrate --to opencode,gemini,copilot").success();
    let status = |agent: &str| {
        project.write(&format!("~/{agent}/{agent}"), "#!/bin/sh\n");
        let path = format!("{}:/usr/bin:/bin", project.path(&format!("~/{agent}")).display());
        project.command(&["status"]).env("PATH", path).assert()
    };
    assert_holds(stdout(&status("opencode").success()), &["not installed here"]);
    assert_holds(stdout(&status("gemini").code(1)), &["trust"]);
}

#[test]
fn a_second_migration_repeats_no_warning_and_a_dry_run_prints_no_whole_manifest() {
    let project = guarded();
    assert!(!stdout(&project.run("migrate --to gemini --dry-run")).contains("\"links\""));
    assert_holds(stderr(&project.run("migrate --to gemini").success()), &["trust"]);
    assert_eq!(stderr(&project.run("migrate --to gemini").success()), "");
}

#[test]
fn explain_knows_the_requirements() {
    assert_holds(
        stdout(&guarded().run("explain CLAUDE-CHAIN-5").success()),
        &["CLAUDE-CHAIN-5: a requirement"],
    );
}
