//! A command that fails or is killed while it writes leaves every file as it was.

use std::{
    fs,
    os::unix::fs::{MetadataExt, PermissionsExt, chown},
    process::{Command, Output},
    thread,
};

use assert_cmd::assert::OutputAssertExt;

use crate::project::{BINARY, OMP_GUARD, Project, assert_holds, settings, stderr};

const SETTINGS: &str = ".claude/settings.json";
const MODULE: (&str, &str) = (".omp/hooks/pre/guard.ts", OMP_GUARD);

pub(crate) fn set_mode(project: &Project, path: &str, mode: u32) {
    fs::set_permissions(project.path(path), fs::Permissions::from_mode(mode)).unwrap();
}

/// Runs `command` so that modes bind it, even if the tests run as root.
fn bound_by_modes(mut command: Command) -> Output {
    // A capability is given up by one thread, and by what that starts.
    let run = move || {
        #[cfg(target_os = "linux")]
        if rustix::process::geteuid().is_root() {
            let overriding = rustix::thread::CapabilitySet::DAC_OVERRIDE;
            rustix::thread::remove_capability_from_bounding_set(overriding).unwrap();
        }
        command.output().unwrap()
    };
    thread::spawn(run).join().unwrap()
}

/// Runs `hookspan` with the words of `line` while `folder` is read-only.
pub(crate) fn run_with_read_only(project: &Project, folder: &str, line: &str) -> Output {
    let mode = project.path(folder).metadata().unwrap().mode();
    set_mode(project, folder, 0o555);
    let ran = bound_by_modes(project.command(&line.split_whitespace().collect::<Vec<_>>()));
    set_mode(project, folder, mode);
    ran
}

/// Runs it where no file may pass 2 KiB. The system kills it at that point, or else the write fails.
pub(crate) fn run_with_small_files(project: &Project, line: &str, is_killed: bool) -> Output {
    let trap = if is_killed { "" } else { "trap '' XFSZ;" };
    let script = format!(r#"{trap} ulimit -c 0; ulimit -f 4; exec "$0" {line}"#);
    project.program("/bin/sh").args(["-c", &script, BINARY]).output().unwrap()
}

#[track_caller]
fn assert_nothing_changes(project: &Project, folder: &str, line: &str) {
    let before = project.tree();
    let ran = run_with_read_only(project, folder, line).assert().code(2);
    assert_holds(stderr(&ran), &["Permission denied", "Nothing was changed"]);
    assert_eq!(project.tree(), before);
}

#[test]
fn an_undo_that_fails_half_way_restores_modes_too() {
    let command = "sh .claude/hooks/a.sh; sh .claude/other/z.sh";
    let project = Project::with(&[
        (SETTINGS, &settings("PreToolUse", "Bash", command)),
        (".claude/hooks/a.sh", "#!/bin/sh\n"),
        (".claude/other/z.sh", "#!/bin/sh\n"),
    ]);
    set_mode(&project, SETTINGS, 0o600);
    project.run("migrate --to omp --detach").success();
    assert_nothing_changes(&project, ".hookspan/other", "migrate --undo");
}

#[test]
fn a_bare_migrate_that_fails_at_one_scope_has_written_no_other() {
    let guard = settings("PreToolUse", "Bash", "true");
    let project = Project::with(&[(SETTINGS, &guard), ("~/.claude/settings.json", &guard)]);
    project.run("migrate --to omp").success();
    project.run("migrate --to omp --scope user").success();
    let folders = [".omp/hooks/pre", "~/.omp/agent/hooks/pre"];
    for shim in folders.iter().flat_map(|folder| fs::read_dir(project.path(folder)).unwrap()) {
        fs::remove_file(shim.unwrap().path()).unwrap();
    }
    for folder in folders {
        assert_nothing_changes(&project, folder, "migrate");
    }
}

#[test]
fn a_fix_that_fails_in_a_later_round_takes_back_the_earlier_ones() {
    let project = Project::with(&[
        (SETTINGS, &settings("PreTooluse", "Bash", r#""$CLAUDE_PROJECT_DIR"/tools/a.sh"#)),
        ("tools/a.sh", "#!/bin/sh\r\nexit 0\r\n"),
    ]);
    assert_nothing_changes(&project, "tools", "check --fix");
}

#[test]
fn any_command_clears_away_what_a_killed_one_has_left() {
    for next in ["migrate --undo", "status"] {
        let project = Project::with(&[MODULE, (SETTINGS, "{}")]);
        let before = project.tree();
        run_with_small_files(&project, "migrate --from omp --to claude,aru", true)
            .assert()
            .interrupted();
        assert_ne!(project.tree(), before);
        project.run(next);
        assert_eq!(project.tree(), before, "{next}");
    }
}

#[test]
fn a_rewritten_file_keeps_its_other_names_its_owner_and_its_mode() {
    for is_linked in [true, false] {
        let project = Project::with(&[MODULE, (SETTINGS, "{}")]);
        let file = project.path(SETTINGS);
        if is_linked {
            fs::hard_link(&file, project.path("other.json")).unwrap();
        }
        if rustix::process::geteuid().is_root() {
            chown(&file, Some(65534), Some(65534)).unwrap();
        }
        set_mode(&project, SETTINGS, 0o646);
        let facts =
            || file.metadata().map(|it| (it.nlink(), it.uid(), it.gid(), it.mode())).unwrap();
        let before = facts();
        project.run("migrate --from omp --to claude").success();
        assert_holds(project.read(SETTINGS), &["hookspan"]);
        assert_eq!(facts(), before);
        assert_nothing_changes(&project, ".hookspan", "migrate --undo");
        assert_eq!(facts(), before);
        project.run("migrate --undo").success();
        assert_eq!((project.read(SETTINGS), facts()), ("{}".into(), before));
    }
}
