//! `hookspan test` on the reference subject.

use crate::project::{ARU_GUARD, OMP_GUARD, Project, assert_holds, settings, stderr, stdout};

pub(crate) const FILE: &str = "hookspan-tests.toml";

/// A scenario file with one test for each item, whose keys are separated by `; `.
pub(crate) fn tests(items: &[&str]) -> String {
    items
        .iter()
        .map(|item| format!("[[test]]\nname = {item:?}\n{}\n", item.replace("; ", "\n")))
        .collect()
}

fn statuses(project: &Project, items: &[&str]) -> Vec<String> {
    project.write(FILE, tests(items));
    let ran = project.command(&["test", "--format", "json"]).output().unwrap();
    let report: serde_json::Value =
        serde_json::from_slice(&ran.stdout).unwrap_or_else(|_| panic!("{ran:?}"));
    let statuses: Vec<String> = report["tests"]
        .as_array()
        .unwrap()
        .iter()
        .map(|test| test["status"].as_str().unwrap().into())
        .collect();
    assert_eq!(ran.status.success(), statuses.iter().all(|status| status == "pass"));
    statuses
}

#[test]
fn each_expectation_passes_when_it_holds_and_fails_when_it_does_not() {
    let project = Project::example("env-guard");
    project.write("same.txt", "written\n");
    let holding = [
        "write = '.env'; expect = 'denied'; sees = 'holds secrets'",
        "edit = '.env'; expect = 'denied'",
        "read = '.env'; expect = 'allowed'",
        "write = 'same.txt'; expect = 'allowed'; continues = false",
        "edit = 'sub/a.txt'; new = 'changed'; expect = 'allowed'; after = { 'sub/a.txt' = 'changed' }",
        "run = 'cat keys'; really = true; files = { keys = 'K=1' }; sees = 'K=1'",
    ];
    assert_eq!(statuses(&project, &holding), ["pass"; 6]);
    let before = project.read("same.txt");
    let failing = [
        "write = '.env'; expect = 'allowed'",
        "write = 'same.txt'; content = 'other'; expect = 'denied'",
        "read = 'a'; expect = 'denied'",
        "prompt = 'hi'; expect = 'denied'",
        "write = '.env'; never_sees = 'holds secrets'",
        "sees = 'nobody says this'",
        "continues = true",
    ];
    assert_eq!(statuses(&project, &failing), ["fail"; 7]);
    assert!(project.read("same.txt") == before && !project.has("sub"), "tests run in a copy");
}

#[test]
fn a_command_is_shown_to_hooks_of_every_system_and_never_executed() {
    let claude = settings("PreToolUse", "Bash", "! grep -q forbidden || exit 2");
    for hooks in [
        (".claude/settings.json", claude.as_str()),
        (".omp/hooks/pre/a.ts", OMP_GUARD),
        (".aru/plugins/a.py", ARU_GUARD),
    ] {
        let project = Project::with(&[hooks]);
        let touch =
            format!("run = \"touch '{}'\"; expect = 'allowed'", project.path("ran").display());
        assert_eq!(
            statuses(&project, &["run = 'echo forbidden'; expect = 'denied'", &touch]),
            ["pass"; 2],
            "{}",
            hooks.0
        );
        assert!(!project.has("ran"));
    }
}

#[test]
fn a_path_that_leaves_the_copy_is_not_touched() {
    let project = Project::example("env-guard");
    project.write(".gitignore", "build/\n");
    project.write("build/kept", "mine");
    assert_eq!(statuses(&project, &["write = 'build/kept'; expect = 'allowed'"]), ["error"]);
    assert_eq!(project.read("build/kept"), "mine");
}

#[test]
fn the_starter_file_passes_with_its_examples_filled_in_and_is_never_replaced() {
    let project = Project::example("env-guard");
    assert_holds(stderr(&project.run("test").code(2)), &["--init"]);
    project.run("test --init").success();
    let starter = project.read(FILE);
    insta::assert_snapshot!(starter);
    let filled: Vec<_> = starter
        .lines()
        .map(|line| {
            line.strip_prefix("# ")
                .filter(|rest| rest.contains(" = ") || rest.starts_with("[["))
                .unwrap_or(line)
        })
        .collect();
    project.write(FILE, format!("\u{feff}{}", filled.join("\r\n")));
    assert_holds(stdout(&project.run("test").success()), &["5 passed, 0 failed"]);
    assert_holds(stderr(&project.run("test --init").code(2)), &[FILE]);
}

#[test]
fn a_malformed_scenario_is_refused_with_its_line() {
    let project = Project::example("env-guard");
    for (text, says) in [
        (tests(&["write = 'a'; expect = 'maybe'"]), ":4:10: unknown variant `maybe`"),
        (tests(&["wirte = 'a'"]), ":3:1: unknown field `wirte`"),
        (tests(&["write = 'a'"]), ":1:1: the test expects nothing"),
        (tests(&["write = '../a'; expect = 'denied'"]), "inside the project"),
        ("format = 2\n[new]\n".into(), "scenario format 2"),
        (String::new(), "no `[[test]]`"),
    ] {
        project.write(FILE, text);
        assert_holds(stderr(&project.run("test").code(2)), &[FILE, says]);
    }
}
