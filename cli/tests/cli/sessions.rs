//! State belongs to a session: it survives a resume and the end of another session in the same process.

use serde_json::json;

use crate::{
    hook::OMP_COUNTER,
    project::{Project, settings},
    window::{HOSTS, SETTINGS, Window, answer, migrated, said},
};

fn setting_a_variable(host: &str) -> Project {
    let hook = r#"echo 'export FROM_START=yes' >> "$CLAUDE_ENV_FILE""#;
    migrated(Project::with(&[(SETTINGS, &settings("SessionStart", "startup", hook))]), host)
}

/// Whether a command of this session would find the variable set.
fn has_variable(project: &Project, window: &Window<'_>) -> bool {
    let answer = answer(&window.run("echo $FROM_START"));
    let keys =
        ["/hookSpecificOutput/updatedInput", "/hookSpecificOutput/tool_input", "/modifiedArgs"];
    let command = keys.iter().find_map(|key| answer.pointer(key)?["command"].as_str());
    command.is_some_and(|command| {
        project.program("/bin/sh").args(["-c", command]).output().unwrap().stdout == b"yes\n"
    })
}

#[test]
fn a_variable_from_the_first_start_is_still_set_in_the_resumed_session_alone() {
    for host in HOSTS {
        let project = setting_a_variable(host);
        let mut window = Window::new(&project, host);
        window.start("startup");
        assert!(has_variable(&project, &window), "{host}");
        // As after a restart of the machine.
        for entry in std::fs::read_dir(project.runtime.path()).unwrap() {
            std::fs::remove_dir_all(entry.unwrap().path()).unwrap();
        }
        if host == "codex" {
            window.send("SessionEnd", json!({"reason": "other"}));
        }
        window.start("resume");
        assert!(has_variable(&project, &window), "{host}");
        window.session = "another";
        window.start("resume");
        assert!(!has_variable(&project, &window), "{host}");
    }
}

#[test]
fn the_end_of_one_codex_window_leaves_the_other_its_variables_and_its_modules() {
    let project = setting_a_variable("codex");
    project.write(OMP_COUNTER.0, OMP_COUNTER.1);
    let project = migrated(project, "codex");
    let first = Window::new(&project, "codex");
    let mut second = first.clone();
    second.session = "second";
    for window in [&first, &second] {
        window.start("startup");
        assert!(has_variable(&project, window));
    }
    first.send("SessionEnd", json!({"reason": "other"}));
    assert!(has_variable(&project, &second));
    assert!(said(&second.run("true")).contains("third"));
    second.send("SessionEnd", json!({"reason": "other"}));
}

#[test]
fn modules_keep_their_state_when_the_only_codex_window_starts_afresh() {
    let project = migrated(Project::with(&[OMP_COUNTER]), "codex");
    let old = Window::new(&project, "codex");
    let mut new = old.clone();
    new.session = "new";
    old.start("startup");
    old.run("true");
    new.start("clear");
    new.run("true");
    old.send("SessionEnd", json!({"reason": "other"}));
    assert!(said(&new.run("true")).contains("third"));
    new.send("SessionEnd", json!({"reason": "other"}));
}

#[test]
#[cfg(target_os = "linux")]
fn a_switch_that_codex_s_daemon_has_inherited_does_not_turn_a_later_session_off() {
    use crate::window::{guarded, is_stopped};

    let project = migrated(guarded(), "codex");
    let mut window = Window::new(&project, "codex").with("HOOKSPAN_OFF", "1");
    assert!(!is_stopped(&window.run("touch bad")));
    window.agent = Some(r#"exec bash -c 'bash -c "$1"; exit' --managed-daemon "$1""#.into());
    window.start("startup");
    assert!(window.is_guarded());
}
