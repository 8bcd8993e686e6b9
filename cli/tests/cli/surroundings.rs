//! A guard still works with links, packages, worktrees, stray output, broken binaries and withheld variables.

use serde_json::json;

use crate::{
    project::{BINARY, Project, assert_holds, settings, stdout},
    window::{GUARD, HOSTS, SCRIPT, SETTINGS, Window, answer, guarded, is_stopped, migrated, said},
};

pub(crate) fn commit(project: &Project) {
    project.git("init --quiet");
    project.git("add --all");
    project.git("-c user.name=test -c user.email=test@example.com commit --quiet --message test");
}

#[test]
fn a_path_guard_holds_in_a_project_that_is_entered_through_a_link() {
    let guard = r#"! grep -qF "$CLAUDE_PROJECT_DIR/secrets/" || exit 2"#;
    for host in HOSTS {
        let project =
            migrated(Project::with(&[(SETTINGS, &settings("PreToolUse", "Write", guard))]), host);
        project.link("../link", &project.root);
        let mut window = Window::new(&project, host);
        window.folder = project.root.with_file_name("link");
        assert!(is_stopped(&window.write("secrets/key")), "{host}");
        assert!(!is_stopped(&window.write("notes")), "{host}");
        window.keeps_links = true;
        assert!(is_stopped(&window.write("secrets/key")), "{host}");
    }
}

#[test]
fn a_package_is_registered_at_the_root_for_copilot_and_guards_only_its_own_sessions() {
    let hooks = guarded().read(SETTINGS);
    let project = Project::with(&[
        (&format!("apps/web/{SETTINGS}"), &hooks),
        (&format!("apps/web/{SCRIPT}"), GUARD),
        ("apps/api/notes", ""),
    ]);
    project.git("init --quiet");
    let before = project.tree();
    project.run("-C apps/web migrate --to copilot").success();
    let mut window = Window::new(&project, "copilot");
    window.file = ".github/hooks/hookspan-apps+web.json".into();
    window.folder = project.path("apps/web");
    assert!(window.is_guarded());
    window.folder = project.path("apps/api");
    assert!(window.is_guarded(), "a session stays guarded when it moves");
    window.session = "other";
    assert!(!is_stopped(&window.run("touch bad")));

    project.run("-C apps/web migrate --undo").success();
    std::fs::remove_dir_all(project.path("~/.local")).unwrap();
    assert_eq!(project.tree(), before);
}

#[test]
fn a_migration_to_codex_in_a_linked_worktree_names_the_checkout_that_codex_reads() {
    let project = guarded();
    commit(&project);
    project.git("worktree add --quiet ../tree");
    for line in ["-C ../tree migrate --to codex", "-C ../tree status"] {
        let report = stdout(&project.run(&format!("{line} --format json")).code(1));
        assert_holds(&report, &["first checkout", &project.root.display().to_string()]);
        assert!(!report.contains("has not approved"), "{report}");
    }
}

#[test]
fn a_worktree_from_before_the_migration_is_guarded_under_codex_and_reported_under_the_others() {
    let project = guarded();
    project.write(".codex/config.toml", "");
    commit(&project);
    project.git("worktree add --quiet ../tree");
    let project = migrated(project, "codex,gemini");
    let mut window = Window::new(&project, "codex");
    window.folder = project.root.with_file_name("tree");
    assert!(!is_stopped(&window.prompt()));
    assert!(window.is_guarded());

    let report = project.json("-C ../tree status", 1);
    assert_eq!(report["bridges"].as_array().unwrap().len(), 1);
    assert_holds(report.to_string(), &["Gemini CLI does not call hookspan here"]);
    assert_holds(project.json("status", 1).to_string(), &[".codex/hooks.json is not committed"]);
}

#[test]
fn the_empty_git_folder_of_codex_s_sandbox_is_not_taken_for_the_repository() {
    let project = guarded();
    commit(&project);
    let project = migrated(project, "codex");
    std::fs::create_dir_all(project.path("sub/.git")).unwrap();
    let mut window = Window::new(&project, "codex");
    window.folder = project.path("sub");
    assert!(window.is_guarded());
}

#[test]
fn a_refusal_survives_a_shell_that_prints_before_the_line_runs() {
    for host in HOSTS {
        let project = migrated(guarded(), host);
        let mut window = Window::new(&project, host);
        window.agent = Some(r#"echo hello; eval "$1""#.into());
        assert!(window.is_guarded(), "{host}");
    }
}

#[test]
fn a_wrapper_or_a_start_up_file_that_prints_does_not_spoil_a_changed_call() {
    let change = json!({"hookSpecificOutput": {"hookEventName": "PreToolUse", "updatedInput": {"command": "echo changed"}}});
    for host in HOSTS {
        let hooks = settings("PreToolUse", "Bash", &format!("echo '{change}'"));
        let project = migrated(Project::with(&[(SETTINGS, &hooks)]), host);
        project.write(
            "~/wrapper",
            format!("#!/bin/sh\nprintf '{{hello'\n'{BINARY}' \"$@\"\necho bye\n"),
        );
        project.write("~/greeting", "echo hello\n");
        let path = |name| project.path(name).display().to_string();
        let window = Window::new(&project, host).with("HOOKSPAN_BIN", path("~/wrapper"));
        assert_holds(answer(&window.run("echo old")).to_string(), &["echo changed"]);

        // Codex gives an entry no variables, so there the original must not run.
        let output = window.with("BASH_ENV", path("~/greeting")).run("echo old");
        let is_changed = answer(&output).to_string().contains("echo changed");
        assert!(is_changed || host == "codex" && is_stopped(&output), "{host}: {}", said(&output));
    }
}

#[test]
fn a_binary_that_gives_no_answer_blocks_calls_and_prompts_and_never_a_stop() {
    let binaries =
        ["", "#!/bin/sh\nexit 0\n", "#!/bin/sh\necho '{}'\n", "#!/nonexistent\n", "\x7fELF\0"];
    for host in HOSTS {
        let project = migrated(guarded(), host);
        let window = Window::new(&project, host).with("HOOKSPAN_BIN", "");
        project.write(".venv/bin/hookspan", "#!");
        for binary in binaries {
            project.write(".venv/bin/hookspan", binary);
            let call = window.run("true");
            assert!(is_stopped(&call) && is_stopped(&window.prompt()), "{host} {binary:?}");
            assert_holds(said(&call), &["hookspan is missing or broken"]);
            assert!(!is_stopped(&window.send("Stop", json!({}))), "{host} {binary:?}");
        }
    }
}

#[test]
fn a_launcher_that_is_cut_short_anywhere_still_stops_the_guarded_call() {
    let project = migrated(guarded(), "gemini");
    let launcher = project.read(".hookspan/gemini.sh");
    let ends = launcher.match_indices('\n').map(|(end, _)| launcher[..end].to_owned());
    for text in ends.chain(["exit 0".into()]) {
        project.write(".hookspan/gemini.sh", &text);
        assert!(is_stopped(&Window::new(&project, "gemini").run("touch bad")), "{text}");
    }
}

#[test]
#[cfg(target_os = "linux")]
fn a_hook_gets_the_withheld_variables_whether_or_not_it_names_them() {
    let guard = "#!/bin/sh\nenv > seen\n! grep -qF \"${RULE_TOKEN:-unset}\" || exit 2\n";
    for host in ["copilot", "gemini"] {
        let project = guarded();
        project.write(SCRIPT, guard);
        let project = migrated(project, host);
        let mut window =
            Window::new(&project, host).with("RULE_TOKEN", "touch bad").with("OTHER_TOKEN", "x");
        window.agent = Some(r#"env -u RULE_TOKEN -u OTHER_TOKEN bash -c "$1"; exit"#.into());
        assert!(is_stopped(&window.run("touch bad")) && !is_stopped(&window.run("true")), "{host}");
        assert!(project.read("seen").contains("OTHER_TOKEN=x"), "{host}");
    }
}

#[test]
fn a_hook_s_own_words_cannot_pass_for_the_marks_of_an_answer() {
    let words = "a @answer@refused b @answer@ c";
    let context =
        json!({"hookSpecificOutput": {"hookEventName": "PreToolUse", "additionalContext": words}});
    let hooks = settings("PreToolUse", "Bash", &format!("echo '{context}'"));
    let project = migrated(Project::with(&[(SETTINGS, &hooks)]), "codex");
    let output = Window::new(&project, "codex").run("true");
    assert!(!is_stopped(&output));
    assert_holds(answer(&output)["hookSpecificOutput"]["additionalContext"].to_string(), &[words]);
}

#[test]
#[ignore = "needs the real agents: run `cargo xtask test`"]
fn a_package_s_tests_find_its_registration_at_the_repository_s_root() {
    let test = "format = 1\n[[test]]\nname = 'holds'\nrun = 'touch bad'\nexpect = 'denied'\nsees = 'not that'\n";
    let project = Project::with(&[
        (&format!("app/{SETTINGS}"), &guarded().read(SETTINGS)),
        // bash reads the file by which a test keeps commands from running.
        (&format!("app/{SCRIPT}"), &GUARD.replace("/bin/sh", "/usr/bin/env bash")),
        ("app/hookspan-tests.toml", test),
    ]);
    project.git("init --quiet");
    project.run("-C app migrate --to codex,copilot,gemini").success();
    project.run("-C app test --on codex,copilot,gemini").success();
}
