//! A repository that was just cloned cannot make a command that reads run code, hang, or write where it should not.

use std::fs;

use assert_cmd::assert::OutputAssertExt;
use serde_json::json;

use crate::{
    migrate_safety::assert_refused,
    project::{ARU_GUARD, OMP_GUARD, Project, assert_holds, settings, stderr, stdout},
};

const SETTINGS: &str = ".claude/settings.json";
const MODULE: &str = ".omp/hooks/pre/guard.ts";
const READERS: [&str; 5] = ["check .", "list", "export", "migrate --to claude,aru,omp", "status"];

fn guarded() -> Project {
    let project = Project::with(&[
        (SETTINGS, &settings("PreToolUse", "", r#"sh "$CLAUDE_PROJECT_DIR"/guard.sh"#)),
        (MODULE, &format!("import 'package';\n{OMP_GUARD}")),
        (".aru/plugins/guard.py", &format!("import _rules\n{ARU_GUARD}")),
    ]);
    project.git("init -q");
    project
}

#[test]
fn reading_starts_no_program_but_for_status_to_ask_a_runtime_its_version() {
    let project = guarded();
    project.write("bin/trap", "#!/bin/sh\necho \"$*\" >> \"$HOME/ran\"\n");
    for program in ["git", "sh", "bash", "bun", "node", "python3", "python"] {
        project.link(&format!("bin/{program}"), "trap");
    }
    project.link(".claude/settings.local.json", project.path("~/local.json"));
    project.write("~/local.json", "{}");
    project.git("config core.fsmonitor bin/trap");
    let local = "migrate --from omp --to claude --scope local --hook .omp/hooks/pre/guard.ts";
    for line in READERS.into_iter().chain(["check", local]) {
        let mut command = project.command(&line.split(' ').collect::<Vec<_>>());
        command.env("PATH", project.path("bin")).output().unwrap();
        if line == "status" {
            assert!(project.read("~/ran").lines().all(|arguments| arguments == "--version"));
            fs::remove_file(project.path("~/ran")).unwrap();
        }
        assert!(!project.has("~/ran"), "`{line}` started a program");
    }
    assert!(project.has(".hookspan/omp.json"));
    project.git("status");
    assert!(project.has("~/ran"), "git would have sprung the trap");
}

#[test]
fn a_pipe_a_device_a_loop_or_a_huge_file_in_any_place_keeps_no_command_waiting() {
    let groups: [&[&str]; 6] = [
        &[SETTINGS, ".claude/hooks.json", ".claude-plugin/plugin.json", "hooks/hooks.json"],
        &[".omp/config.yml", "aru.json", ".aru/config.json"],
        &[".hookspan/omp.json"],
        &[".mcp.json", ".aru/plugins/hookspan.py", ".omp/hooks/pre/hookspan.ts"],
        &[".omp/extensions/a.ts", ".omp/hooks/a.ts", ".aru/plugins/b.py", ".aru/plugins/_rules.py"],
        &[
            "guard.sh",
            "tsconfig.json",
            ".gitignore",
            "sub/.ignore",
            ".hookspan-ignore",
            ".omp/extensions/b/package.json",
            ".venv/lib/python3/site-packages/a.dist-info/entry_points.txt",
        ],
    ];
    let kinds: [fn(&Project, &str); 4] = [
        |project, file| drop(project.program("mkfifo").arg(file).assert().success()),
        |project, file| project.link(file, "/dev/zero"),
        |project, file| project.link(file, project.path(file)),
        |project, file| fs::File::create(project.path(file)).unwrap().set_len(4 << 30).unwrap(),
    ];
    for (files, (kind, put)) in
        groups.iter().flat_map(|files| kinds.iter().enumerate().map(move |kind| (files, kind)))
    {
        let project = guarded();
        project.write(".omp/extensions/c.ts", OMP_GUARD);
        project.write(".venv/lib/python3/site-packages/aru/plugins/__init__.py", "");
        for file in *files {
            project.write(file, "");
            fs::remove_file(project.path(file)).unwrap();
            put(&project, file);
        }
        for line in READERS {
            let ran = project.run_confined(line);
            let answered = matches!(ran.get_output().status.code(), Some(0..=2));
            assert!(answered, "`{line}` on kind {kind} of {files:?}: {}", stderr(&ran));
        }
    }
}

#[test]
fn settings_that_cannot_be_read_are_never_taken_as_empty() {
    let project = guarded();
    project.link(".omp/config.yml", "/dev/zero");
    assert_holds(
        stderr(&project.run_confined("list").code(2)),
        &["config.yml", "not a regular file"],
    );

    let project = Project::with(&[("listed.ts", OMP_GUARD)]);
    project.write(".omp/config.yml", b"# caf\xe9\nextensions: [listed.ts]");
    assert_eq!(project.json("list", 0)["hooks"][0]["source"], "listed.ts");
}

#[test]
fn imports_through_links_that_loop_come_to_an_end() {
    let project = Project::with(&[
        (MODULE, &format!("import './a/guard.ts'; import './b/guard.ts';\n{OMP_GUARD}")),
        (".aru/plugins/guard.py", &format!("import _x\n{ARU_GUARD}")),
        (".aru/plugins/_x.py", "from .a import _x\nfrom .b import _x"),
    ]);
    for link in [".omp/hooks/pre/a", ".omp/hooks/pre/b", ".aru/plugins/a", ".aru/plugins/b"] {
        project.link(link, ".");
    }
    let said = stderr(&project.run_confined("list").success());
    assert_eq!(said.matches("more than 1000 imports").count(), 2, "{said}");
}

#[test]
fn folders_of_cases_or_of_hooks_that_link_to_themselves_come_to_an_end() {
    let project = Project::copy_of("formats/1");
    for link in ["cases/a", "cases/b", ".codex", ".agents"] {
        project.link(link, ".");
    }
    let listed = stdout(&project.run_confined("conformance --cases cases --list").success());
    assert_eq!(listed.lines().count(), 1);
    project.run_confined("test").success();
}

#[test]
fn a_committed_link_is_not_written_through_however_git_keeps_it() {
    for (link, afterwards) in [
        ("kept/settings.json", "status"),
        (SETTINGS, "update-index --index-version 4"),
        (SETTINGS, "update-index --split-index"),
    ] {
        let project = Project::with(&[(MODULE, OMP_GUARD), ("~/other.json", "{}")]);
        project.link(link, project.path("~/other.json"));
        // In version 4 of the index, the link's path is spelt as a change to this one's.
        project.write(&link.replace("settings.json", "a"), "");
        if link != SETTINGS {
            project.link(".claude", "kept");
        }
        ["init -q", "add .", afterwards].into_iter().for_each(|line| project.git(line));
        assert_refused(&project, "migrate --from omp --to claude", &[SETTINGS, "symbolic link"]);
    }
}

#[test]
fn a_link_that_the_user_made_in_a_repository_is_written_through() {
    let project = Project::with(&[(MODULE, OMP_GUARD), ("~/mine.json", "{}")]);
    ["init -q", "add ."].into_iter().for_each(|line| project.git(line));
    project.link(SETTINGS, project.path("~/mine.json"));
    project.run("migrate --from omp --to claude").success();
    assert_holds(project.read("~/mine.json"), &["hookspan"]);
}

#[test]
fn no_link_or_manifest_leads_a_write_into_gits_own_folder() {
    let importer = format!("import '../../../config';\n{OMP_GUARD}");
    let project = Project::with(&[(MODULE, &importer), ("config", "[core]\nfsmonitor = ./trap\n")]);
    project.git("init -q");
    project.link(".hookspan/aru", "../.git");
    let copies = json!({"omp": {"config": ".hookspan/aru/config"}});
    let manifest = json!({"format": 1, "host": "aru", "scope": "project", "copies": copies});
    project.write(".hookspan/aru.json", manifest.to_string());
    for line in ["migrate --from omp --to aru --detach", "migrate --to aru --undo"] {
        assert_refused(&project, line, &["git's own"]);
    }

    let path = ".git/hooks/a.ts";
    let hook = json!({"system": "omp", "handler": {"type": "typescript", "path": path}, "origin": {"scope": "project", "file": path}});
    let model = json!({"format": 1, "hooks": [hook], "files": {"omp": {path: OMP_GUARD}}});
    project.write("model.json", model.to_string());
    assert_refused(&project, "migrate --from model.json --to omp", &[path, "git's own"]);
}
