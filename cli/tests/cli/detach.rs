//! Leaving an agent for good: the one copy under `.hookspan/`.

use std::fs;

use serde_json::{Value, json};

use crate::{
    project::{ARU_GUARD, OMP_GUARD, Project, assert_holds, settings, stderr, stdout},
    scenarios::{FILE, tests},
};

const SETTINGS: &str = ".claude/settings.json";
const LIST: &str = ".hookspan/claude.hooks.json";
const DETACH: &str = "migrate --from claude --to omp,aru --detach";
const COMMAND: &str = r#""$CLAUDE_PROJECT_DIR"/.claude/hooks/guard.sh"#;

/// A guard that takes its reason from a second file, which it reaches by `source`.
fn guarded(source: &str) -> Project {
    let guard =
        format!("#!/bin/sh\n{source}\ngrep -q forbidden || exit 0\necho \"$WHY\" >&2\nexit 2\n");
    Project::with(&[
        (SETTINGS, &settings("PreToolUse", "Bash", COMMAND)),
        (".claude/hooks/guard.sh", &guard),
        (".claude/hooks/lib.sh", "WHY=beside\n"),
        (".claude/shared/lib.sh", "WHY=neighbour\n"),
        ("tools/lib.sh", "WHY=project\n"),
    ])
}

fn plain() -> Project {
    guarded(r#". "$(dirname "$0")/lib.sh""#)
}

fn leave(project: &Project, folder: &str) {
    fs::remove_dir_all(project.path(folder)).unwrap();
}

fn edit(project: &Project, file: &str, old: &str, new: &str) {
    assert_holds(project.read(file), &[old]);
    project.write(file, project.read(file).replace(old, new));
}

/// What the hooks that `host` loads make of the forbidden command.
fn fired(project: &Project, host: &str) -> Value {
    let event = match host {
        "omp" => "tool_call",
        "aru" => "tool.execute.before",
        _ => "PreToolUse",
    };
    project.fire(&format!("{event} --from {host}"), json!({"command": "forbidden"}))
}

/// Why `host` refuses the forbidden command.
fn reason(project: &Project, host: &str) -> String {
    let fired = fired(project, host);
    assert_eq!(fired["decision"], "deny", "{fired}");
    fired["reason"].as_str().unwrap().trim().rsplit(' ').next().unwrap().into()
}

/// The details of the loss `not-detached`.
fn missing(report: &Value) -> String {
    let losses = report["hooks"][0]["losses"].as_array().unwrap().iter();
    losses.filter(|loss| loss["code"] == "not-detached").map(Value::to_string).collect()
}

#[test]
fn a_script_finds_its_second_file_by_every_usual_path_once_the_folder_is_gone() {
    for (source, why) in [
        (r#". "$(dirname "$0")/lib.sh""#, "beside"),
        (r#". "$CLAUDE_PROJECT_DIR/.claude/hooks/lib.sh""#, "beside"),
        (r#"HERE=.claude/hooks; NAME=lib; . "$HERE/$NAME.sh""#, "beside"),
        (r#". "$(dirname "$0")/../shared/lib.sh""#, "neighbour"),
        (". ./.claude/shared/lib.sh", "neighbour"),
        (r#". "$(dirname "$0")/../../tools/lib.sh""#, "project"),
    ] {
        let project = guarded(source);
        project.run(DETACH).success();
        leave(&project, ".claude");
        assert_eq!(reason(&project, "omp"), why, "{source}");
        project.run("status").success();
    }
}

#[test]
fn every_target_and_every_command_follows_an_edit_of_the_one_copy() {
    let project = plain();
    project.run(DETACH).success();
    assert_eq!(project.json("list", 0)["hooks"].as_array().unwrap().len(), 1);
    leave(&project, ".claude");
    edit(&project, ".hookspan/hooks/lib.sh", "beside", "edited");
    project.run("migrate --from claude --to opencode").success();
    assert_eq!(project.json("list --from opencode", 0)["hooks"][0]["source"], LIST);
    for host in ["omp", "aru", "claude"] {
        assert_eq!(reason(&project, host), "edited", "{host}");
    }
    project.write(FILE, tests(&["run = 'echo forbidden'; expect = 'denied'; sees = 'edited'"]));
    project.run("test").success();
    project.run("status").success();

    edit(&project, LIST, "Bash", "bash");
    let listed = &project.json("list", 0)["hooks"][0];
    assert_eq!((&listed["source"], &listed["matcher"]), (&json!(LIST), &json!("bash")));
    assert_holds(stdout(&project.run("check").code(1)), &[LIST, "claude-dead-matcher"]);
    project.run("check --fix").success();
    edit(&project, ".hookspan/hooks/guard.sh", "exit 2", "exit 1");
    assert_holds(
        stdout(&project.run("check --deny-warnings").code(1)),
        &[".hookspan/hooks/guard.sh"],
    );
}

#[test]
fn a_copy_that_cannot_be_read_blocks() {
    for (file, text) in [(LIST, None), (LIST, Some("{")), (".hookspan/detached.json", None)] {
        let project = plain();
        project.run(DETACH).success();
        match text {
            Some(text) => project.write(file, text),
            None => fs::remove_file(project.path(file)).unwrap(),
        }
        assert_holds(stdout(&project.run("status").code(1)), &[file]);
        assert_holds(crate::limits::answer(&project, "bash"), &[crate::limits::BLOCKS, file]);
    }
}

#[test]
fn what_is_not_copied_is_a_finding_even_on_a_hook_that_is_no_gate() {
    for (line, what) in [
        ("cat .claude/settings.json", "`.claude/settings.json`"),
        ("echo x >> .claude/logs/all", "`.claude/logs/all`"),
        ("sh ~/.claude/hooks/lib.sh", "`.claude/hooks/lib.sh`"),
        (r#""$(dirname "$0")/model.bin""#, "model.bin is not copied: it is not text"),
        (r#". "$(dirname "$0")/private.sh""#, "private.sh is not copied: git ignores it"),
        (r#"cat "$(dirname "$0")/key""#, "key is not copied: it is a link"),
        ("sh tools/run.sh", "tools/run.sh names `.claude/hooks/lib.sh`"),
    ] {
        let project = guarded(line);
        project.write(SETTINGS, settings("SessionEnd", "", COMMAND));
        project.write(".claude/hooks/model.bin", [0xff, 0]);
        project.write(".gitignore", ".claude/hooks/private.sh");
        project.write(".claude/hooks/private.sh", "TOKEN=1");
        project.write("~/key", "secret");
        project.link(".claude/hooks/key", project.path("~/key"));
        project.write("tools/run.sh", ". .claude/hooks/lib.sh");
        assert_holds(missing(&project.json(DETACH, 1)), &[what]);
        assert!(
            ["key", "private.sh"].iter().all(|it| !project.has(&format!(".hookspan/hooks/{it}")))
        );
        project.run(&format!("{DETACH} --allow-weaker")).success();
        project.run(DETACH).success();
    }
}

#[test]
fn a_guard_goes_on_protecting_the_data_file_that_it_names() {
    let project = guarded("grep -q .claude/keys.json && exit 2");
    project.write(".claude/keys.json", "{}");
    assert_holds(missing(&project.json(DETACH, 1)), &[".claude/keys.json"]);
    assert_holds(project.read(".hookspan/hooks/guard.sh"), &[".claude/keys.json"]);
    assert!(!project.has(".hookspan/keys.json"));
}

#[test]
fn the_variables_that_the_settings_give_to_hooks_come_along() {
    let project = guarded("");
    edit(&project, SETTINGS, r#"{"hooks""#, r#"{"model": "opus", "env": {"WHY": "set"}, "hooks""#);
    project.run(DETACH).success();
    leave(&project, ".claude");
    assert_eq!(reason(&project, "omp"), "set");
    assert!(!project.read(LIST).contains("opus"));
}

#[test]
fn detaching_again_takes_changes_at_home_and_keeps_edits_of_the_copy() {
    let project = plain();
    project.run(DETACH).success();
    edit(&project, ".hookspan/hooks/lib.sh", "beside", "mine");
    project.run("status").success();
    edit(&project, ".claude/hooks/guard.sh", "exit 0", "exit 0 # new");
    assert_holds(stdout(&project.run("status").code(1)), &[".claude/hooks/guard.sh", "--detach"]);
    project.run(DETACH).success();
    assert_holds(project.read(".hookspan/hooks/guard.sh"), &["# new"]);
    assert_eq!(reason(&project, "omp"), "mine");

    edit(&project, ".claude/hooks/lib.sh", "beside", "theirs");
    let before = project.tree();
    assert_holds(stderr(&project.run(DETACH).code(2)), &[".hookspan/hooks/lib.sh", "both"]);
    assert_eq!(project.tree(), before);

    leave(&project, ".claude");
    project.write(SETTINGS, settings("Stop", "", "true"));
    assert_holds(stderr(&project.run(DETACH).code(2)), &[LIST, "none of these hooks"]);
}

#[test]
fn undoing_removes_the_copy_only_if_nothing_is_lost_with_it() {
    let project = plain();
    let before = project.tree();
    project.run(DETACH).success();
    project.run("migrate --undo --to omp").success();
    assert_eq!(reason(&project, "aru"), "beside");
    project.run("migrate --undo").success();
    assert_eq!(project.tree(), before);

    let changes: [&dyn Fn(&Project); 2] = [&|project| leave(project, ".claude"), &|project| {
        edit(project, ".hookspan/hooks/guard.sh", "exit 0", "exit 0 # mine")
    }];
    for change in changes {
        let project = plain();
        project.run(DETACH).success();
        change(&project);
        assert_holds(stderr(&project.run("migrate --undo").success()), &[LIST, "stay"]);
        project.run("migrate --to omp").success();
        assert_holds(project.read(".hookspan/omp.json"), &["follows"]);
        assert_eq!(reason(&project, "omp"), "beside");
    }
}

#[test]
fn scripts_come_home_as_they_were_and_still_run() {
    let project = guarded(r#". "$CLAUDE_PROJECT_DIR/.claude/shared/lib.sh""#);
    let guard = project.read(".claude/hooks/guard.sh");
    project.run(DETACH).success();
    leave(&project, ".claude");
    project.run("migrate --from omp --to claude").success();
    assert_eq!(project.read(".claude/hooks/guard.sh"), guard);
    leave(&project, ".hookspan");
    assert_eq!(reason(&project, "claude"), "neighbour");
}

#[test]
fn a_module_takes_its_whole_package_and_names_the_packages_that_it_needs() {
    let module = r#"import { readFileSync } from "node:fs";
export default (pi) => pi.on("tool_call", () => ({ block: true, reason: readFileSync(`${import.meta.dir}/../${"why"}.txt`, "utf8") }));"#;
    let project = Project::with(&[
        (".omp/extensions/guard/package.json", r#"{"omp": {"extensions": ["src/main.ts"]}}"#),
        (".omp/extensions/guard/src/main.ts", module),
        (".omp/extensions/guard/why.txt", "packaged"),
        (".aru/plugins/guard.py", ARU_GUARD),
    ]);
    project.run("migrate --to claude --detach").success();
    project.write(".omp/extensions/guard/node_modules/x/index.js", "");
    let report = project.json("migrate --from omp --to claude --detach", 1);
    assert_holds(missing(&report), &["guard/node_modules is not copied"]);
    [".omp", ".aru"].iter().for_each(|folder| leave(&project, folder));
    let fired = fired(&project, "claude");
    assert_holds(fired["hooks"].to_string(), &["packaged", "aru says no"]);

    edit(&project, ".hookspan/plugins/guard.py", "def plugin(", "def plugin((");
    assert_holds(stdout(&project.run("check").code(1)), &[".hookspan/plugins/guard.py"]);
    fs::remove_file(project.path(".hookspan/plugins/guard.py")).unwrap();
    assert_holds(stdout(&project.run("status").code(1)), &["guard.py", "is gone"]);
}

#[test]
fn a_plugin_and_a_module_from_outside_are_copied_and_no_path_of_this_machine_is_stored() {
    let project = Project::with(&[
        ("../kit/.claude-plugin/plugin.json", r#"{"name": "kit"}"#),
        (
            "../kit/hooks/hooks.json",
            &settings("PreToolUse", "", r#"sh "${CLAUDE_PLUGIN_ROOT}/bin/no.sh""#),
        ),
        ("../kit/bin/no.sh", "echo plugin >&2; exit 2"),
        ("../far/pre/guard.ts", &format!("import '../lib/a.ts';\n{OMP_GUARD}")),
        ("../far/lib/a.ts", "export {};"),
        ("../far/pre/unrelated.txt", ""),
    ]);
    project.run("migrate --to aru --plugin-dir ../kit --hook ../far/pre/guard.ts").success();
    project.run("migrate --to aru --detach").success();
    ["../kit", "../far"].iter().for_each(|folder| leave(&project, folder));
    let fired = fired(&project, "aru");
    assert_holds(fired["hooks"].to_string(), &["plugin", "omp says no"]);
    let base = project.root.parent().unwrap().to_str().unwrap();
    assert!(project.tree().values().all(|(_, text)| !text.contains(base)));
    assert!(!project.has(".hookspan/outside/far/pre/unrelated.txt"));
}

#[test]
fn each_scope_has_its_own_copy_and_git_sees_no_private_one() {
    let project = Project::with(&[
        (".claude/settings.local.json", &settings("PreToolUse", "", "sh .claude/mine.sh")),
        (".claude/mine.sh", "echo local >&2; exit 2"),
        ("~/.claude/settings.json", &settings("PreToolUse", "", "sh ~/.claude/hooks/mine.sh")),
        ("~/.claude/hooks/mine.sh", "echo user >&2; exit 2"),
        ("~/.claude/.credentials.json", "{}"),
    ]);
    for scope in ["local", "user"] {
        project.run(&format!("{DETACH} --scope {scope}")).success();
    }
    [".claude", "~/.claude"].iter().for_each(|folder| leave(&project, folder));
    let fired = fired(&project, "omp");
    assert_holds(fired["hooks"].to_string(), &[r#""stderr":"local"#, r#""stderr":"user"#]);
    assert!(!project.has("~/.hookspan/.credentials.json"));
    project.git("init -q");
    for line in ["status", "migrate --undo --scope local"] {
        project.run(line).success();
        let seen = project.program("git").args(["status", "--porcelain"]).output().unwrap();
        assert_eq!(String::from_utf8_lossy(&seen.stdout), "", "after {line}");
    }
}

#[test]
fn a_file_whose_name_a_bridge_needs_is_refused_and_nothing_is_written() {
    let project = Project::with(&[
        (SETTINGS, &settings("PreToolUse", "", "sh .claude/codex.sh")),
        (".claude/codex.sh", "exit 2"),
    ]);
    let before = project.tree();
    assert_holds(stderr(&project.run(DETACH).code(2)), &[".claude/codex.sh", "Rename"]);
    assert_eq!(project.tree(), before);
}

#[test]
fn a_bridge_that_still_reads_the_agent_s_files_is_named() {
    let project = plain();
    project.run("migrate --to opencode").success();
    assert_holds(stderr(&project.run(DETACH).success()), &["opencode still reads"]);
}

#[test]
#[ignore = "needs the real agents: run `cargo xtask test`"]
fn a_detached_guard_blocks_on_every_other_agent_and_follows_an_edit_of_its_copy() {
    let project = plain();
    let agents = "aru,omp,codex,opencode,copilot,gemini";
    project.run(&format!("migrate --from claude --to {agents} --detach")).success();
    leave(&project, ".claude");
    edit(&project, ".hookspan/hooks/lib.sh", "beside", "edited-in-the-copy");
    let test = "run = 'echo forbidden'; expect = 'denied'; sees = 'edited-in-the-copy'";
    project.write(FILE, tests(&[test]));
    project.run(&format!("test --on {agents}")).success();
}
