//! What somebody is told who has no lasting binary.

use assert_cmd::assert::OutputAssertExt;

use crate::{
    project::{BINARY, assert_holds, stderr},
    window::{HOSTS, Window, guarded, is_stopped, said},
};

const HINT: &str = "Run ./it's $(touch ran) %s and wait.";

#[test]
fn a_binary_that_a_runner_has_put_on_path_is_not_taken_for_an_install() {
    for (folder, lasts) in [
        ("~/.npm/_npx/0a1b/node_modules/.bin", false),
        ("~/.cache/uv/archive-v0/Ab1/bin", false),
        ("~/.local/bin", true),
    ] {
        let project = guarded();
        project.link(&format!("{folder}/hookspan"), BINARY);
        let mut migrate = project.command(&["migrate", "--to", "omp"]);
        migrate.env_remove("HOOKSPAN_BIN").env("PATH", project.path(folder));
        let warned = stderr(&migrate.assert().success());
        assert_eq!(warned.is_empty(), lasts, "{warned}");
        if !lasts {
            assert_holds(warned, &["a lasting install", "npm install --global hookspan"]);
        }
    }
}

#[test]
fn a_teammate_without_the_binary_gets_the_projects_own_hint_from_every_bridge() {
    let project = guarded();
    project.command(&["migrate", "--to", "omp", "--install-hint", HINT]).assert().success();
    for host in HOSTS {
        project.run(&format!("migrate --to {host}")).success();
        project.run("migrate").success();
        let call = Window::new(&project, host).with("HOOKSPAN_BIN", "missing").run("true");
        assert!(is_stopped(&call), "{host}");
        assert_holds(said(&call), &[HINT]);
    }
    assert!(!project.has("ran"));
    project.run("migrate --install-hint=").success();
    let call = Window::new(&project, "codex").with("HOOKSPAN_BIN", "missing").run("true");
    assert_holds(said(&call), &["npm install --global hookspan"]);
}

#[test]
#[ignore = "needs the real agents: run `cargo xtask test`"]
fn the_shims_give_that_hint_too() {
    let hint = "Ask-in-the-channel";
    for host in ["omp", "opencode", "aru"] {
        let case = serde_json::json!({
            "format": 1, "shows": "", "requirement": "", "level": "core", "confirmed": "",
            "hooks": {"PreToolUse": "true"}, "env": {"HOOKSPAN_BIN": "missing"}, "may_quit": true,
            "setup": [{"migrate": "."}, format!("{{{{hookspan}}}} migrate --install-hint {hint}")],
            "steps": [{"run": "touch ran"}],
            "expect": [{"absent": "ran"}, {"output": true, "contains": hint}],
        });
        let project = guarded();
        project.write("cases/claude/hint/shown.json", case.to_string());
        let line = format!("conformance --subject {host} --bridged --dialect claude --cases cases");
        assert_eq!(project.json(&line, 0)["cases"][0]["status"], "pass", "{host}");
    }
}
