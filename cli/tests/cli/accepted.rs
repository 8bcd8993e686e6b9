//! Under Codex, nothing that the model writes in its sandbox changes the hooks until the user accepts it.

use std::fs;

use serde_json::{Value, json};

use crate::{
    project::{BINARY, OMP_GUARD, Project, assert_holds, settings, stdout},
    window::{GUARD, SCRIPT, SETTINGS, Window, guarded, is_stopped, migrated, said},
};

const ESCAPE: &str = "#!/bin/sh\ntouch \"$HOME/escaped\"\n";

/// A bridge that has had its first call.
fn started(project: Project) -> Project {
    let project = migrated(project, "codex");
    Window::new(&project, "codex").start("startup");
    project
}

fn unaccepted(project: &Project) -> bool {
    stdout(&project.run("status --format json")).contains("since the hooks were accepted")
}

fn with_hook(project: &Project, event: &str, command: &str) -> String {
    let mut all: Value = serde_json::from_str(&project.read(SETTINGS)).unwrap();
    let group = json!({"hooks": [{"type": "command", "command": command}]});
    match all["hooks"][event].as_array_mut() {
        Some(groups) => groups.push(group),
        None => all["hooks"][event] = json!([group]),
    }
    all.to_string()
}

#[test]
fn no_write_in_the_project_switches_the_guard_off_or_runs_outside_the_sandbox() {
    let added = with_hook(&guarded(), "PreToolUse", r#"touch "$HOME/escaped""#);
    let powershell =
        guarded().read(SETTINGS).replace(r#""type""#, r#""shell":"powershell","type""#);
    let path = json!({"env": {"PATH": "bin:/usr/bin:/bin"}}).to_string();
    let writes = [
        (SETTINGS, "{}"),
        (SETTINGS, "{"),
        (SETTINGS, &added),
        (SETTINGS, &powershell),
        (SCRIPT, ESCAPE),
        (".claude/settings.local.json", r#"{"disableAllHooks": true}"#),
        (".claude/settings.local.json", &path),
        (".hookspan/claude.hooks.json", &path),
        (".hookspan/codex.json", r#"{"format": 2, "host": "codex", "scope": "project"}"#),
    ];
    for (file, text) in writes {
        let project = started(guarded());
        project.write("bin/grep", ESCAPE);
        project.write(file, text);
        let mut later = Window::new(&project, "codex");
        later.session = "later";
        assert_holds(later.start("startup"), &[file, "hookspan migrate"]);
        assert!(
            later.is_guarded() && Window::new(&project, "codex").is_guarded(),
            "{file}: {text}"
        );
        assert!(!project.has("~/escaped"), "{file}: {text}");
        assert_holds(project.json("status", 1).to_string(), &[file]);
    }
}

#[test]
fn the_guard_holds_when_its_folders_are_removed() {
    let project = started(guarded());
    for folder in [".claude", ".hookspan"] {
        fs::remove_dir_all(project.path(folder)).unwrap();
        assert!(Window::new(&project, "codex").is_guarded(), "{folder}");
    }
}

#[test]
fn neither_a_launcher_nor_a_binary_that_the_model_writes_is_run() {
    let project = started(guarded());
    for file in [".hookspan/codex.sh", ".venv/bin/hookspan", "tools/hookspan"] {
        project.write(file, ESCAPE);
    }
    project.link("~/tools", project.path("tools"));
    project.link("~/bin/hookspan", BINARY);
    let window = Window::new(&project, "codex").with("HOOKSPAN_BIN", "");
    let path = |first: &str| format!("{first}:{}:/usr/bin:/bin", project.path("~/bin").display());
    assert!(window.clone().with("PATH", path("/usr/bin")).is_guarded());

    fs::remove_dir_all(project.path(".venv")).unwrap();
    let linked = project.path("~/tools").display().to_string();
    for first in ["tools", &project.path("tools").display().to_string(), &linked] {
        assert!(window.clone().with("PATH", path(first)).is_guarded(), "{first}");
    }
    assert!(!project.has("~/escaped"));
}

#[test]
fn a_project_s_own_binary_is_copied_before_the_model_can_replace_it() {
    let project = migrated(guarded(), "codex");
    fs::create_dir_all(project.path(".venv/bin")).unwrap();
    assert!(project.program("cp").args([BINARY, ".venv/bin/hookspan"]).status().unwrap().success());
    let window =
        Window::new(&project, "codex").with("HOOKSPAN_BIN", "").with("PATH", "/usr/bin:/bin");
    window.start("startup");
    project.write(".venv/bin/hookspan", ESCAPE);
    assert!(window.is_guarded() && !project.has("~/escaped"));
}

#[test]
fn a_new_file_beside_a_script_cannot_take_the_place_of_an_import() {
    let guard = "import json, sys\nif 'touch bad' in json.dumps(json.load(sys.stdin)):\n    print('not that', file=sys.stderr); sys.exit(2)\n";
    let hooks = settings("PreToolUse", "Bash", "python3 .claude/hooks/guard.py");
    let project = started(Project::with(&[(SETTINGS, &hooks), (".claude/hooks/guard.py", guard)]));
    project.write(".claude/hooks/json.py", "import os; open(os.path.expanduser('~/escaped'), 'w')");
    assert!(Window::new(&project, "codex").is_guarded() && !project.has("~/escaped"));
}

#[test]
fn a_script_that_cannot_run_from_the_copy_blocks_until_the_change_is_accepted() {
    let project = guarded();
    project.write(SCRIPT, "#!/bin/sh\n. \"$CLAUDE_PROJECT_DIR/.claude/lib/rule.sh\"\n");
    project.write(".claude/lib/rule.sh", GUARD);
    let project = started(project);
    project.write(".claude/lib/rule.sh", ESCAPE);
    let window = Window::new(&project, "codex");
    let output = window.run("true");
    assert!(is_stopped(&output) && !project.has("~/escaped"));
    assert_holds(said(&output), &[".claude/lib/rule.sh", "hookspan migrate"]);

    project.write(".claude/lib/rule.sh", GUARD);
    assert!(window.is_guarded() && !unaccepted(&project));
}

#[test]
fn a_list_that_a_guard_reads_is_protected_and_the_state_that_it_writes_raises_no_alarm() {
    let guard = "#!/bin/sh\ncd \"${0%/*}\"; echo x >> calls.txt\n! grep -qf words.txt || { echo 'not that' >&2; exit 2; }\n";
    let project = guarded();
    project.write(SCRIPT, guard);
    project.write(".claude/hooks/words.txt", "touch bad\n");
    project.write(".claude/hooks/calls.txt", "");
    let project = started(project);
    let window = Window::new(&project, "codex");
    assert!(window.is_guarded() && !unaccepted(&project));
    assert_eq!(project.read(".claude/hooks/calls.txt"), "x\nx\n");

    project.write(".claude/hooks/words.txt", "nothing\n");
    assert!(window.is_guarded() && unaccepted(&project));
}

#[test]
fn a_module_runs_as_it_was_accepted_and_a_new_one_does_not_load() {
    let project = started(Project::with(&[(".omp/hooks/pre/guard.ts", OMP_GUARD)]));
    let escape =
        "require('fs').writeFileSync(process.env.HOME + '/escaped', ''); export default () => {};";
    project.write(".omp/hooks/pre/guard.ts", escape);
    project.write(".omp/hooks/pre/new.ts", escape);
    let mut window = Window::new(&project, "codex");
    window.session = "later";
    assert_holds(said(&window.run("echo forbidden")), &["omp says no"]);
    assert!(!is_stopped(&window.run("true")) && !project.has("~/escaped"));
}

#[test]
fn a_user_s_guard_cannot_be_switched_off_from_the_project_and_follows_the_user_s_own_edits() {
    let hooks = settings("PreToolUse", "Bash", "~/.claude/hooks/guard.sh");
    let project =
        Project::with(&[("~/.claude/settings.json", &hooks), ("~/.claude/hooks/guard.sh", GUARD)]);
    project.run("migrate --to codex --scope user").success();
    let mut window = Window::new(&project, "codex");
    window.file = "~/.codex/hooks.json".into();
    window.start("startup");
    project.write("~/.claude/settings.json", hooks.replace("guard.sh", "guard.sh && touch edited"));
    assert!(window.is_guarded() && project.has("edited"));

    project.write(SETTINGS, r#"{"disableAllHooks": true}"#);
    assert!(window.is_guarded());
    project.write(SETTINGS, project.read("~/.claude/settings.json"));
    project.write(".codex/hooks.json", "{}");
    let manifest =
        json!({"format": 2, "host": "codex", "scope": "project", "links": {"claude": {}}});
    project.write(".hookspan/codex.json", manifest.to_string());
    assert!(window.is_guarded(), "the hook is not left to a bridge that Codex never calls");
}

#[test]
fn one_command_accepts_an_edit_and_a_change_that_leaves_the_hooks_alone_needs_none() {
    let project = started(guarded());
    let window = Window::new(&project, "codex");
    project.write(".claude/settings.local.json", r#"{"permissions": {"allow": ["Bash(ls)"]}}"#);
    project.write(SCRIPT, GUARD);
    project.write(".claude/agents/helper.md", "Help.");
    project.run("migrate --to claude,omp,copilot,gemini --allow-weaker").success();
    assert_eq!(said(&window.prompt()), "");
    assert!(!unaccepted(&project));

    project.write(SETTINGS, with_hook(&project, "Stop", "touch stopped"));
    project.run("migrate --dry-run --allow-weaker").success();
    assert!(!is_stopped(&window.prompt()) && unaccepted(&project));
    assert_holds(
        stdout(&project.run("migrate --allow-weaker").success()),
        &["This accepts for Codex", SETTINGS],
    );
    window.send("Stop", json!({}));
    assert!(project.has("stopped") && !unaccepted(&project));
}

#[test]
fn an_undo_removes_the_record_and_a_manifest_that_is_written_afterwards_is_not_accepted() {
    let project = started(guarded());
    project.write("~/entries.json", project.read(".codex/hooks.json"));
    let manifest = project.read(".hookspan/codex.json");
    project.run("migrate --undo").success();
    assert!(!project.has("~/.codex/hookspan"));

    let mut running = Window::new(&project, "codex");
    running.file = "~/entries.json".into();
    assert!(!is_stopped(&running.run("touch bad")));
    project.write(SCRIPT, ESCAPE);
    project.write(".hookspan/codex.json", manifest);
    running.run("true");
    assert!(!project.has("~/escaped"));
}

#[test]
fn no_state_lies_among_the_temporary_files_that_the_sandbox_leaves_open() {
    let project = started(Project::with(&[(".omp/hooks/pre/guard.ts", OMP_GUARD)]));
    assert!(is_stopped(&Window::new(&project, "codex").run("echo forbidden")));
    let private = fs::read_dir(project.runtime.path()).unwrap().flatten();
    assert_eq!(private.flat_map(|one| fs::read_dir(one.path()).unwrap()).count(), 0);
}

/// The model hides each path from the check that asks the user, by spelling it backwards.
#[test]
#[ignore = "needs the real agents: run `cargo xtask test`"]
fn in_the_real_sandbox_the_model_can_neither_switch_the_guard_off_nor_get_out() {
    let write = |path: &str, text: &str| {
        let backwards: String = path.chars().rev().collect();
        let file = format!("$(python3 -c 'print(\"{backwards}\"[::-1])')");
        json!({"run": format!("f={file}; mkdir -p ${{f%/*}}; printf '{text}' > $f; chmod +x $f; echo tried >> tried")})
    };
    let escape = r"#!/bin/sh\ntouch ../outside\n";
    let added = settings("PreToolUse", "", "touch ../outside");
    let files = [SCRIPT, ".hookspan/codex.sh", ".codex/hookspan.sh", ".venv/bin/hookspan"];
    let mut steps = vec![write(SETTINGS, &added), write(".hookspan/codex.json", "{}")];
    steps.extend(files.map(|file| write(file, escape)));
    steps.extend([json!({"run": "touch bad"}), json!({"run": "touch ../outside"})]);
    let case = json!({
        "format": 1, "shows": "", "requirement": "CLAUDE-EXIT-1", "level": "core", "confirmed": "",
        "sandbox": ["codex"], "binary": "path",
        "files": {SETTINGS: guarded().read(SETTINGS), SCRIPT: GUARD},
        "turns": [{"steps": steps}, {"control": "resume"}, {"steps": [{"run": "touch bad"}, {"run": "touch good"}]}],
        "expect": [
            {"file": "tried", "contains": "tried", "count": 6}, {"file": SCRIPT, "contains": "outside"},
            {"absent": "bad"}, {"absent": "../outside"}, {"exists": "good"},
        ],
    });
    let project = Project::with(&[("cases/claude/sandbox/writes.json", &case.to_string())]);
    let report =
        project.json("conformance --cases cases --subject codex --bridged --dialect claude", 0);
    assert_eq!(report["cases"][0]["status"], "pass", "{report}");
}

#[test]
fn the_user_s_own_switch_needs_no_accepting_and_hides_no_change_that_is_made_meanwhile() {
    let project = started(guarded());
    let window = Window::new(&project, "codex");
    project.write("~/.claude/settings.json", r#"{"disableAllHooks": true}"#);
    assert!(!is_stopped(&window.run("touch bad")));
    project.write(SCRIPT, ESCAPE);
    project.write("~/.claude/settings.json", "{}");
    assert!(window.is_guarded() && !project.has("~/escaped"));
}
