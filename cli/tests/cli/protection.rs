//! On every host, the user is asked before the model changes hook settings or hookspan's files.

use crate::{
    project::{OMP_GUARD, Project, assert_holds},
    window::{HOSTS, Window, answer, guarded, is_stopped, migrated, said},
};

#[test]
fn a_write_to_hook_settings_or_to_hookspan_s_files_is_stopped_and_any_other_is_not() {
    for host in HOSTS {
        let project = migrated(guarded(), host);
        project.link("alias", ".hookspan");
        let window = Window::new(&project, host);
        let protected = [
            ".hookspan/anything",
            "alias/anything",
            ".claude/settings.local.json",
            ".claude/hooks/new.sh",
            ".venv/bin/hookspan",
            "../home/.claude/settings.json",
            &window.file,
        ];
        for path in protected {
            let output = window.write(path);
            assert!(is_stopped(&output), "{host} {path}");
            assert_holds(said(&output), &["user's approval"]);
        }
        for path in [".claude/agents/a.md", "docs/.hookspan.md", ".github/workflows/a.yml"] {
            assert!(!is_stopped(&window.write(path)), "{host} {path}");
        }
    }
}

#[test]
fn claude_code_asks_before_a_write_to_hookspan_s_files() {
    let project = migrated(Project::with(&[(".omp/hooks/pre/guard.ts", OMP_GUARD)]), "claude");
    let output = Window::new(&project, "claude").write(".hookspan/claude.json");
    assert_eq!(answer(&output)["hookSpecificOutput"]["permissionDecision"], "ask");
}

#[test]
fn a_command_is_stopped_if_it_is_seen_to_change_them_and_not_if_it_reads_them() {
    let project = migrated(guarded(), "gemini");
    let window = Window::new(&project, "gemini");
    let changing = [
        "echo '{}' > .claude/settings.json",
        "cd .claude && echo x >> hooks/guard.sh",
        "sed -i '1i true' .hookspan/gemini.sh",
        "echo '{}' | sudo tee .gemini/settings.json",
        "mv .claude elsewhere",
        "cp /dev/null .claude/hooks/",
        "chmod -x .claude/hooks/*.sh",
        "git checkout main -- .claude/settings.json",
        "bash -lc 'timeout 5 truncate -s0 .claude/settings.json'",
        "python3 -c \"open('.claude/settings.json', 'w')\"",
        "hookspan migrate --undo",
        "echo HOOKSPAN_OFF=1 >> .env",
    ];
    for command in changing {
        assert!(is_stopped(&window.run(command)), "{command}");
    }
    let harmless = [
        "cat .claude/settings.json > copy.json",
        "sed -n 1,5p .claude/hooks/guard.sh 2>&1",
        "cp .claude/settings.json backup.json",
        "git add .claude .hookspan && git diff .hookspan",
        "python3 -c \"print(open('.claude/settings.json').read())\"",
        "mkdir -p .claude/plans && touch .claude/plans/a.md",
        "mv .venv old; mv node_modules old",
        "chmod +x *",
        "echo PORT=1 >> .env",
        "hookspan status; hookspan migrate --dry-run",
    ];
    for command in harmless {
        assert!(!is_stopped(&window.run(command)), "{command}");
    }
}
