//! `migrate` on bad input and in hostile folders: a clear error, and nothing lost or half written.

use std::{
    fs,
    os::unix::{fs::PermissionsExt, process::CommandExt},
    process::Stdio,
};

use assert_cmd::assert::OutputAssertExt;
use serde_json::json;

use crate::project::{ARU_GUARD, BINARY, OMP_GUARD, Project, assert_holds, settings, stderr};

const SETTINGS: &str = ".claude/settings.json";
const GUARD: (&str, &str) = (".omp/hooks/pre/guard.ts", OMP_GUARD);

#[track_caller]
pub(crate) fn assert_refused(project: &Project, line: &str, says: &[&str]) {
    let before = project.tree();
    assert_holds(stderr(&project.run(line).code(2)), says);
    assert_eq!(project.tree(), before);
}

#[test]
fn settings_that_do_not_parse_are_named_with_their_position() {
    let project = Project::with(&[(SETTINGS, r#"{"env": {"A": "1"},}"#), GUARD]);
    for line in [
        "migrate --from claude --to omp",
        "migrate --from omp --to claude",
        "migrate --from omp --to claude --undo",
        "list",
        "export",
    ] {
        assert_refused(&project, line, &[".claude/settings.json:1:"]);
    }
}

#[test]
fn settings_that_claude_code_would_drop_are_said_to_be_dead_at_home() {
    let hooks = json!([{"type": "command", "command": "true"}]);
    let text = json!({"hooks": {"PreToolUse": [{"matcher": ["Bash"], "hooks": hooks}], "Stop": [{"hooks": hooks}]}});
    let project = Project::with(&[(SETTINGS, &text.to_string())]);
    assert_refused(
        &project,
        "migrate --from claude --to omp",
        &[".claude/settings.json:1:", "matcher", "Claude Code"],
    );
    let listed = project.json("list", 0);
    assert_eq!(listed["hooks"], json!([]));
    assert_eq!(listed["dead"].as_array().unwrap().len(), 2);
}

#[test]
fn a_file_that_hookspan_did_not_write_is_never_replaced() {
    for theirs in [".omp/hooks/pre/hookspan.ts", ".aru/plugins/hookspan.py", ".hookspan/omp.json"] {
        let project =
            Project::with(&[(SETTINGS, &settings("Stop", "", "true")), (theirs, "mine\n")]);
        assert_refused(&project, "migrate --from claude --to aru,omp", &[theirs]);
        project.run("migrate --undo").success();
        assert_eq!(project.read(theirs), "mine\n");
    }
}

#[test]
fn undo_removes_the_registration_of_a_broken_manifest() {
    let project = Project::with(&[(SETTINGS, &settings("Stop", "", "true"))]);
    project.run("migrate --to omp").success();
    project.write(".hookspan/omp.json", "<<<<<<< HEAD");
    project.run("migrate --to omp --undo").success();
    assert!(!project.has(".omp/hooks/pre/hookspan.ts"));
}

#[test]
fn a_newer_format_is_refused_by_name() {
    let project = Project::with(&[
        GUARD,
        (".hookspan/aru.json", r#"{"format": 99}"#),
        ("model.json", r#"{"format": 99}"#),
    ]);
    for line in [
        "migrate --from omp --to aru",
        "migrate --to aru --undo",
        "migrate --from model.json --to claude",
    ] {
        assert_refused(&project, line, &["format 99", "Upgrade"]);
    }
}

#[test]
fn a_symlinked_settings_file_is_written_through_and_keeps_its_mode() {
    let project =
        Project::with(&[GUARD, ("~/dotfiles/claude.json", "{\n\t\"model\": \"opus\"\n}\n")]);
    fs::set_permissions(project.path("~/dotfiles/claude.json"), fs::Permissions::from_mode(0o640))
        .unwrap();
    project.link(SETTINGS, project.path("~/dotfiles/claude.json"));
    let before = project.tree();
    project.run("migrate --from omp --to claude").success();
    assert!(project.path(SETTINGS).is_symlink());
    assert_holds(project.read("~/dotfiles/claude.json"), &["hookspan"]);
    project.run("migrate --undo").success();
    assert_eq!(project.tree(), before);
}

#[test]
fn links_that_came_with_a_clone_lead_no_write_out_of_the_project() {
    for (link, target) in [
        (".hookspan", "~/elsewhere"),
        (".aru", "~/elsewhere"),
        (".claude", "~/elsewhere"),
        (SETTINGS, "~/elsewhere/other.json"),
    ] {
        let project = Project::with(&[GUARD, ("~/elsewhere/other.json", "{}")]);
        project.link(link, project.path(target));
        project.git("init -q");
        project.git("add .");
        assert_refused(&project, "migrate --from omp --to aru,claude", &[link]);
    }
}

#[test]
fn a_model_or_manifest_cannot_name_files_outside_the_project() {
    let path = "../../../outside.ts";
    let hook = json!({"system": "omp", "handler": {"type": "typescript", "path": path}, "origin": {"scope": "project", "file": path}});
    let model = json!({"format": 1, "hooks": [hook], "files": {"omp": {path: OMP_GUARD}}});
    let project = Project::with(&[
        ("model.json", &model.to_string()),
        ("~/precious", "keep"),
        ("src/precious", "keep"),
        GUARD,
    ]);
    assert_refused(&project, "migrate --from model.json --to claude,omp", &[path]);
    for precious in ["~/precious", "src/precious", ".hookspan/aru/../../src/precious"] {
        let manifest = json!({"format": 1, "host": "aru", "scope": "project", "copies": {"omp": {"a.ts": precious}}});
        project.write(".hookspan/aru.json", manifest.to_string());
        assert_refused(&project, "migrate --from omp --to aru", &[precious]);
    }
}

#[test]
fn when_one_file_cannot_be_written_none_is() {
    let project = Project::with(&[GUARD, (SETTINGS, "{}")]);
    let before = project.tree();
    // Manifests fit under this limit and the shim does not: to `migrate`, the disk fills up half way.
    let script = r#"trap '' XFSZ; ulimit -f 4; exec "$0" migrate --from omp --to claude,aru"#;
    let ran = project.program("/bin/sh").args(["-c", script, BINARY]).assert().code(2);
    assert_holds(stderr(&ran), &["cannot be written", "Nothing was changed"]);
    assert_eq!(project.tree(), before);
}

#[test]
fn a_read_only_folder_is_named_and_nothing_is_changed() {
    const NOBODY: u32 = 65534;
    let is_root = rustix::process::geteuid().is_root();
    // With the second, the manifests are ready before a write fails.
    for folder in [".", ".claude"] {
        let project = Project::with(&[GUARD, (SETTINGS, "{}")]);
        let mut binary = BINARY.into();
        // Modes mean nothing to root, so another user gets the project and a binary within reach.
        if is_root {
            binary = project.runtime.path().join("hookspan");
            project.program("cp").arg(BINARY).arg(&binary).assert().success();
            let folders = [project.base.path(), project.runtime.path()];
            project
                .program("chown")
                .args(["-R", &NOBODY.to_string()])
                .args(folders)
                .assert()
                .success();
        }
        let migrate = |mode| {
            fs::set_permissions(project.path(folder), fs::Permissions::from_mode(mode)).unwrap();
            let before = project.tree();
            let mut command = project.program(binary.to_str().unwrap());
            if is_root {
                command.uid(NOBODY).gid(NOBODY);
            }
            let ran = command.args(["migrate", "--from", "omp", "--to", "aru,claude"]).assert();
            (ran, project.tree() != before)
        };
        let (refused, changed) = migrate(0o555);
        let (allowed, changed_then) = migrate(0o755);
        let says = [folder, ": cannot be written: Permission denied", "Nothing was changed"];
        assert_holds(stderr(&refused.code(2)), &says);
        allowed.success();
        assert_eq!((changed, changed_then), (false, true), "{folder}");
    }
}

#[test]
fn a_migration_that_is_killed_while_writing_changes_no_file_and_can_be_repeated() {
    let project = Project::with(&[GUARD, (SETTINGS, "{}")]);
    let script = r#"ulimit -c 0; ulimit -f 4; exec "$0" migrate --from omp --to claude,aru"#;
    project.program("/bin/sh").args(["-c", script, BINARY]).assert().interrupted();
    assert_eq!(project.read(SETTINGS), "{}");
    assert!(!project.has(".aru/plugins/hookspan.py"));
    project.run("migrate --from omp --to claude,aru").success();
    project.run("status").success();
    assert!(project.tree().keys().all(|path| !path.to_string_lossy().contains("draft")));
}

#[test]
fn migrations_at_the_same_time_lose_none_of_each_others_work() {
    for _ in 0..5 {
        let project = Project::with(&[GUARD, (".aru/plugins/guard.py", ARU_GUARD)]);
        let start = |from| {
            project
                .command(&["migrate", "--from", from, "--to", "claude"])
                .stdout(Stdio::null())
                .spawn()
                .unwrap()
        };
        for mut migration in [start("omp"), start("aru")] {
            assert!(migration.wait().unwrap().success());
        }
        assert_eq!(project.json("list --from claude", 0)["hooks"].as_array().unwrap().len(), 2);
    }
}
