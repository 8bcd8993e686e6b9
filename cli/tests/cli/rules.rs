//! Permission rules in the commands. What they match is in the cases of `claude/rules`.

use serde_json::json;

use crate::{
    project::{Project, assert_holds, settings, stderr, stdout},
    scenarios::{FILE, tests},
    window::{HOSTS, SETTINGS, Window, is_stopped, migrated},
};

fn with_rules() -> Project {
    let rules = json!({"deny": ["Bash(touch bad)", "Read(.env)"], "allow": ["Bash(ls)"]});
    Project::with(&[(SETTINGS, &format!("{:#}", json!({"permissions": rules})))])
}

#[test]
fn rules_are_listed_fired_tested_and_logged() {
    let project = with_rules();
    assert_holds(stdout(&project.run("list").success()), &["deny Read(.env)", "settings.json:5"]);
    let fired = project.fire("PreToolUse --tool Bash", json!({"command": "cat .env"}));
    assert_eq!(
        fired["reason"],
        "Permission denied by the rule `Read(.env)` in .claude/settings.json."
    );
    project.write(
        FILE,
        tests(&["read = '.env'; expect = 'denied'", "read = 'a'; expect = 'allowed'"]),
    );
    project.run("test").success();

    let report = stdout(&project.run("migrate --to codex").success());
    assert_holds(report, &["Codex: 2 permission rules", "`allow` rules are not"]);
    assert!(is_stopped(&Window::new(&project, "codex").run("touch bad")));
    assert_holds(
        stdout(&project.run("log --blocked").success()),
        &["deny-rule", "Bash(touch bad)"],
    );
}

#[test]
fn detached_rules_hold_without_their_source_and_go_home_again() {
    for host in HOSTS {
        let project = with_rules();
        project.run(&format!("migrate --to {host} --detach")).success();
        std::fs::remove_dir_all(project.path(".claude")).unwrap();
        let window = Window::new(&project, host);
        assert!(is_stopped(&window.run("cat .env")) && !is_stopped(&window.run("ls")), "{host}");
        project.run("migrate --to claude").success();
        assert_holds(project.read(SETTINGS), &["\"deny\"", "Bash(touch bad)", "Read(.env)"]);
    }
}

#[test]
fn an_older_bridge_takes_rules_up_with_migrate() {
    let hooks = settings("PreToolUse", "", "true");
    let project = migrated(Project::with(&[(SETTINGS, &hooks)]), "gemini");
    let manifest = project.read(".hookspan/gemini.json");
    project.write(".hookspan/gemini.json", manifest.replace("\"revision\": 2", "\"revision\": 1"));
    project
        .write(SETTINGS, hooks.replacen('{', r#"{"permissions": {"deny": ["Bash(touch *)"]},"#, 1));
    assert!(!is_stopped(&Window::new(&project, "gemini").run("touch a")));
    project.run("migrate").success();
    assert!(is_stopped(&Window::new(&project, "gemini").run("touch a")));
}

#[test]
fn a_rule_that_does_not_parse_is_named_with_its_line_and_the_others_hold() {
    let text = "{\"permissions\": {\"deny\": [\n\"Bash(touch a\",\n\"Bash(touch b)\"]}}";
    let project = Project::with(&[(SETTINGS, text)]);
    assert_holds(
        stderr(&project.run("migrate --to codex").success()),
        &["settings.json:2", "bracket"],
    );
    let window = Window::new(&project, "codex");
    assert!(!is_stopped(&window.run("touch a")) && is_stopped(&window.run("touch b")));
}
