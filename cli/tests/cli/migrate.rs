//! What `migrate` writes and reports, and what `list`, `export` and `status` make of it.

use std::fs;

use serde_json::{Value, json};

use crate::project::{ARU_GUARD, OMP_GUARD, Project, assert_holds, settings, stderr, stdout};

const SETTINGS: &str = ".claude/settings.json";

fn guarded() -> Project {
    Project::with(&[(SETTINGS, &settings("PreToolUse", "Edit|Write", "exit 2"))])
}

fn column<'a>(report: &'a Value, key: &str) -> Vec<&'a str> {
    report["hooks"].as_array().unwrap().iter().map(|hook| hook[key].as_str().unwrap()).collect()
}

#[test]
fn a_migration_writes_a_manifest_and_a_shim_for_each_target() {
    let project = guarded();
    let report = project.json("migrate --from claude --to omp,aru", 0);
    assert_eq!(column(&report, "target"), ["aru", "omp"]);
    assert_eq!(column(&report, "source"), [SETTINGS, SETTINGS]);
    assert_eq!(report["hooks"][0]["gate"], true);
    assert!(project.has(".omp/hooks/pre/hookspan.ts") && project.has(".aru/plugins/hookspan.py"));
    insta::assert_snapshot!(project.read(".hookspan/omp.json"));
    project.run("status").success();
}

#[test]
fn a_dry_run_shows_the_changes_and_writes_nothing() {
    let project = guarded();
    let before = project.tree();
    let ran = project.run("migrate --from claude --to omp --dry-run").success();
    assert_holds(stdout(&ran), &["+++ .hookspan/omp.json", "create .hookspan/omp.json, .omp/"]);
    assert_eq!(project.tree(), before);
}

#[test]
fn an_inert_gate_is_a_finding_until_it_is_accepted_and_a_new_one_is_a_finding_again() {
    let project = Project::with(&[(SETTINGS, &settings("TaskCreated", "", "exit 2"))]);
    let ran = project.run("migrate --from claude --to omp").code(1);
    assert_holds(stdout(&ran), &["inert", "no-such-event", "--allow-weaker"]);
    project.run("status").code(1);
    project.run("migrate --from claude --to omp --allow-weaker").success();
    project.run("migrate --from claude --to omp").success();
    project.run("status").success();
    project.write(SETTINGS, settings("TaskCompleted", "", "exit 2"));
    assert_holds(stdout(&project.run("status").code(1)), &["TaskCompleted", "inert"]);
}

#[test]
fn no_hooks_found_says_where_it_looked() {
    let project = Project::with(&[("~/.claude/settings.json", &settings("Stop", "", "true"))]);
    let ran = project.run("migrate --from claude --to omp").code(2);
    assert_holds(stderr(&ran), &[SETTINGS, "--scope user"]);
    assert_holds(
        stdout(&Project::new().run("list").success()),
        &[SETTINGS, ".omp/hooks/pre", ".aru/plugins"],
    );
}

#[test]
fn private_hooks_stay_behind_and_have_bridges_of_their_own() {
    let project = guarded();
    project.write(".claude/settings.local.json", settings("Stop", "", "echo local-secret"));
    project.write("~/.claude/settings.json", settings("Stop", "", "echo user-secret"));
    let before = project.tree();
    let report = project.json("migrate --from claude --to omp --detach", 0);
    assert_eq!(report["staying"].as_array().unwrap().len(), 2);
    assert!(!project.read(".hookspan/claude.hooks.json").contains("secret"));
    project.run("migrate --from claude --to omp --scope local --detach").success();
    project.run("migrate --from claude --to omp --scope user --detach").success();
    assert_holds(project.read(".hookspan/claude.hooks.local.json"), &["local-secret"]);
    assert_holds(project.read("~/.hookspan/claude.hooks.user.json"), &["user-secret"]);
    assert!(project.has("~/.omp/agent/hooks/pre/hookspan.user.ts"));

    assert!(project.program("git").args(["init", "-q"]).status().unwrap().success());
    let untracked = project
        .program("git")
        .args(["ls-files", "--others", "--exclude-standard", ".omp", ".hookspan"])
        .output()
        .unwrap();
    assert_eq!(
        String::from_utf8(untracked.stdout).unwrap(),
        ".hookspan/claude.hooks.json\n.hookspan/detached.json\n.hookspan/omp.json\n.omp/hooks/pre/hookspan.ts\n"
    );
    fs::remove_dir_all(project.path(".git")).unwrap();

    for scope in ["project", "user", "local"] {
        project.run(&format!("migrate --undo --scope {scope}")).success();
    }
    assert_eq!(project.tree(), before);
}

#[test]
fn bridges_never_stack() {
    let project = Project::with(&[(".omp/hooks/pre/guard.ts", OMP_GUARD)]);
    project.run("migrate --from omp --to claude").success();
    let once = project.tree();
    project.run("migrate --from omp --to claude").success();
    project.run("status").success();
    project.run("migrate --from claude --to omp").success();
    assert_eq!(project.tree(), once);
    for agent in ["claude", "omp"] {
        assert_eq!(
            column(&project.json(&format!("list --from {agent}"), 0), "source"),
            [".omp/hooks/pre/guard.ts"]
        );
    }
}

#[test]
fn with_three_systems_migrated_every_way_each_agent_loads_each_hook_once() {
    let project = guarded();
    project.write(".omp/hooks/pre/guard.ts", OMP_GUARD);
    project.write(".aru/plugins/guard.py", ARU_GUARD);
    let before = project.tree();
    let moves = ["claude --to omp,aru", "omp --to claude,aru", "aru --to claude,omp"];
    for line in moves {
        project.run(&format!("migrate --from {line}")).success();
    }
    for agent in ["claude", "aru", "omp"] {
        let report = project.json(&format!("list --from {agent}"), 0);
        let mut homes = column(&report, "system");
        homes.sort_unstable();
        assert_eq!(homes, ["aru", "claude", "omp"], "under {agent}");
    }
    for line in moves {
        project.run(&format!("migrate --undo --from {line}")).success();
    }
    assert_eq!(project.tree(), before);
}

#[test]
fn undoing_one_source_keeps_the_others() {
    let project = guarded();
    project.write(".aru/plugins/guard.py", ARU_GUARD);
    project.run("migrate --to omp").success();
    project.run("migrate --from aru --to omp --undo").success();
    assert_eq!(column(&project.json("list --from omp", 0), "system"), ["claude"]);
}

#[test]
fn a_detached_module_runs_with_its_imports_once_its_home_folder_is_gone() {
    let guard = r#"import { WHY } from "../lib/why";
export default (pi) => pi.on("tool_call", () => ({ block: true, reason: WHY }));"#;
    let project = Project::with(&[
        (".omp/hooks/pre/guard.ts", guard),
        (".omp/hooks/lib/why.ts", "export const WHY = 'imported';"),
    ]);
    project.run("migrate --from omp --to claude --detach").success();
    project.write(".omp/hooks/lib/why.ts", "export const WHY = 'edited';");
    assert_holds(stdout(&project.run("status").code(1)), &["why.ts", "--detach"]);
    fs::remove_dir_all(project.path(".omp")).unwrap();
    project.run("status").success();
    assert_eq!(
        project.fire("PreToolUse --from claude", json!({"command": "ls"}))["reason"],
        "imported"
    );

    let detached = project.tree();
    project.run("migrate --from omp --to claude --detach").success();
    assert_eq!(project.tree(), detached, "an empty source must not overwrite the copy");

    project.run("migrate --from claude --to omp").success();
    assert_eq!(project.read(".omp/hooks/pre/guard.ts"), guard);
    assert_holds(project.read(".omp/hooks/lib/why.ts"), &["imported"]);
}

#[test]
fn a_hook_comes_home_with_every_field_even_unknown_ones() {
    let handler = json!({"type": "command", "command": "exit 1", "if": "Bash(ls *)", "onFailure": "block", "note": 7});
    let original = json!({"hooks": {"PreToolUse": [{"matcher": "Bash", "hooks": [handler]}], "FutureEvent": [{"hooks": [handler]}]}});
    let project = Project::with(&[(SETTINGS, &original.to_string())]);
    let report = project.json("migrate --from claude --to omp --detach", 0);
    assert_eq!(report["hooks"][0]["losses"][0]["code"], "unknown-event");
    fs::remove_dir_all(project.path(".claude")).unwrap();
    assert_eq!(
        project.fire("tool_call --from omp", json!({"command": "ls -l"}))["decision"],
        "deny"
    );
    assert_eq!(project.fire("tool_call --from omp", json!({"command": "pwd"}))["decision"], "none");
    project.run("migrate --from omp --to claude").success();
    assert_eq!(serde_json::from_str::<Value>(&project.read(SETTINGS)).unwrap(), original);
}

#[test]
fn header_values_reach_no_manifest_report_or_log() {
    let handler = json!({"type": "http", "url": "http://127.0.0.1:1/x?key=s3cret", "headers": {"Authorization": "Bearer t0ken"}});
    let text = json!({"env": {"KEY": "t0ken"}, "hooks": {"PreToolUse": [{"hooks": [handler]}]}})
        .to_string();
    let project = Project::with(&[(SETTINGS, &text), (".omp/hooks/pre/guard.ts", OMP_GUARD)]);
    for line in [
        "migrate --to aru,claude --detach --dry-run",
        "migrate --to aru --detach",
        "list",
        "status",
        "fire PreToolUse",
    ] {
        for format in ["text", "json"] {
            let args: Vec<_> = line.split(' ').chain(["--format", format]).collect();
            let ran =
                project.command(&args).env("HOOKSPAN_LOG", project.path("log")).output().unwrap();
            let printed = String::from_utf8_lossy(&[ran.stdout, ran.stderr].concat()).into_owned();
            assert!(ran.status.success() && !printed.contains("t0ken"), "{line}: {printed}");
        }
    }
    assert!(!project.read(".hookspan/aru.json").contains("t0ken"));
    assert!(!project.read("log").contains("t0ken") && !project.read("log").contains("s3cret"));
    assert_holds(stdout(&project.run("export --from aru")), &["Bearer t0ken"]);
}

#[test]
fn reading_runs_no_hook_code() {
    let project = Project::with(&[
        (SETTINGS, &settings("SessionStart", "", "touch ran")),
        (
            ".omp/hooks/pre/a.ts",
            &format!("require('node:fs').writeFileSync('ran', '');\n{OMP_GUARD}"),
        ),
        (".aru/plugins/a.py", &format!("open('ran', 'w').close()\n{ARU_GUARD}")),
    ]);
    for line in [
        "list",
        "export",
        "migrate --to claude,aru,omp",
        "status",
        "migrate --to claude,aru,omp --detach",
        "status",
    ] {
        project.run(line).success();
        assert!(!project.has("ran"), "`{line}` ran a hook");
    }
    for (event, from) in [("tool_call", "omp"), ("tool.execute.before", "aru")] {
        project.fire(&format!("{event} --from {from}"), json!({}));
        fs::remove_file(project.path("ran")).expect("the module writes the file when it is loaded");
    }
}

#[test]
fn a_module_that_does_not_load_is_named_with_its_line_and_the_others_still_run() {
    for (broken, sound, guard, event) in [
        (".omp/hooks/pre/a.ts", ".omp/hooks/pre/b.ts", OMP_GUARD, "tool_call"),
        (".aru/plugins/a.py", ".aru/plugins/b.py", ARU_GUARD, "tool.execute.before"),
    ] {
        let project = Project::with(&[(broken, "\n\n)(\n"), (sound, guard)]);
        assert_holds(
            stdout(&project.run("migrate --to claude").code(1)),
            &[&format!("{broken}:3"), "does-not-load"],
        );
        let fired = project.fire(event, json!({"command": "echo forbidden"}));
        assert_eq!(fired["decision"], "deny");
        assert_holds(fired["notices"].to_string(), &[broken, "failed to load"]);
    }
}

#[test]
fn a_missing_runtime_is_reported_and_blocks() {
    let project = Project::with(&[(".omp/hooks/pre/guard.ts", OMP_GUARD)]);
    let without_bun =
        |args: &[&str]| project.command(args).env("PATH", "/nonexistent").output().unwrap();
    assert_holds(
        String::from_utf8(without_bun(&["migrate", "--to", "claude"]).stderr).unwrap(),
        &["Bun", "HOOKSPAN_BUN"],
    );
    assert_eq!(without_bun(&["status"]).status.code(), Some(1));
    assert_holds(
        String::from_utf8(without_bun(&["fire", "tool_call"]).stdout).unwrap(),
        &["decision: deny", "Bun"],
    );
}

#[test]
fn status_notices_a_missing_shim_manifest_or_source() {
    for (gone, says) in [
        (".omp/hooks/pre/hookspan.ts", "registration is missing"),
        (".hookspan/omp.json", "manifest is missing"),
        (SETTINGS, "is gone"),
    ] {
        let project = guarded();
        project.run("migrate --to omp").success();
        fs::remove_file(project.path(gone)).unwrap();
        assert_holds(stdout(&project.run("status").code(1)), &[gone, says]);
    }
}

#[test]
fn a_bridge_that_its_host_would_not_run_is_a_finding() {
    for (hosts, file, text) in [
        ("aru --to claude", "~/.claude/settings.json", r#"{"disableAllHooks": true}"#),
        (
            "aru --to omp",
            ".omp/config.yml",
            "disabledExtensions: ['hook:pre:hookspan:hookspan.ts']",
        ),
        ("omp --to aru", "~/.aru/plugins/hookspan.py", ARU_GUARD),
    ] {
        let project =
            Project::with(&[(".omp/hooks/pre/a.ts", OMP_GUARD), (".aru/plugins/a.py", ARU_GUARD)]);
        project.run(&format!("migrate --from {hosts}")).success();
        project.write(file, text);
        assert_holds(stdout(&project.run("status").code(1)), &["bridge-ignored"]);
        assert_holds(
            stdout(&project.run(&format!("migrate --from {hosts}")).code(1)),
            &["bridge-ignored"],
        );
    }
}

#[test]
fn the_short_report_fits_a_terminal_and_leaves_out_what_needs_no_decision() {
    let said = |project: &Project, line: &str, code| {
        let ran = project.run(line).code(code);
        let text = stdout(&ran) + &stderr(&ran);
        assert!(text.lines().all(|line| line.chars().count() <= 100), "{text}");
        text
    };
    for targets in ["omp,aru", "codex,gemini", "opencode,copilot"] {
        let text = said(&Project::example("env-guard"), &format!("migrate --to {targets}"), 0);
        assert!(text.lines().count() <= 15 && !text.contains("To decide"), "{text}");
    }
    let command = format!("cat {} | {}/ask-first.sh", "x".repeat(80), "/deep".repeat(30));
    let project =
        Project::with(&[(".claude/settings.json", &settings("PermissionRequest", "", &command))]);
    let says = [
        "Gemini CLI: 1 hook (1 inert)",
        "inert in gemini: no-such-event",
        "ask-first.sh (PermissionRequest)",
    ];
    assert_holds(said(&project, "migrate --to gemini", 1), &says);
    assert_holds(
        stdout(&project.run("migrate --to gemini --verbose")),
        &["…ask-first.sh", "ACP mode"],
    );
}

#[test]
fn a_note_about_an_answer_is_only_for_a_command_whose_code_shows_it() {
    let notes = ["omp-halt-aborts", "aru-patch-not-rewritten"];
    let answers = r#"echo '{"continue": false, "updatedInput": {}}'"#;
    for (command, has) in [("exit 2", false), (answers, true), ("guard", false)] {
        let project = Project::with(&[(SETTINGS, &settings("PreToolUse", "Edit", command))]);
        let report = stdout(&project.run("migrate --to omp,aru --verbose").success());
        assert_eq!(notes.map(|note| report.contains(note)), [has; 2], "{command}");
        assert!(report.lines().all(|line| line.chars().count() <= 100), "{report}");
    }
}
