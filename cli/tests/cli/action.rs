//! The script of the GitHub Action, started as a runner starts it.

use std::fs;

use assert_cmd::assert::{Assert, OutputAssertExt};

use crate::{
    docs::repository,
    project::{BINARY, Project, assert_holds, settings, stdout},
    scenarios::{FILE, tests},
};

fn step(project: &Project, inputs: &[(&str, &str)]) -> Assert {
    let mut step = project.program(repository().join("action/run.sh").to_str().unwrap());
    step.current_dir(project.path("~/")).env_remove("HOOKSPAN_BIN");
    step.env("RUNNER_TEMP", project.path("~/"))
        .env("INPUT_BINARY", BINARY)
        .env("INPUT_DIRECTORY", &project.root);
    step.env("GITHUB_OUTPUT", project.path("~/output"))
        .env("GITHUB_STEP_SUMMARY", project.path("~/summary"));
    step.envs(inputs.iter().map(|(name, value)| (format!("INPUT_{name}"), value))).assert()
}

#[test]
fn a_project_is_checked_inspected_and_tested_and_each_can_fail_the_step() {
    let project = Project::example("env-guard");
    project.run("migrate --to omp").success();
    assert_holds(
        stdout(&step(&project, &[]).success()),
        &["no findings", ": ok", "No test was run"],
    );
    project.write(FILE, tests(&["write = '.env'; expect = 'allowed'"]));
    assert_holds(stdout(&step(&project, &[]).code(1)), &["0 passed, 1 failed"]);
    project.write(FILE, tests(&["write = 'a'; expect = 'allowed'"]));
    step(&project, &[]).success();

    project.write(".claude/settings.local.json", settings("Stop", "", "ls $CLAUDE_PROJECT_DIR/"));
    step(&project, &[]).success();
    assert_holds(
        stdout(&step(&project, &[("DENY_WARNINGS", "true")]).code(1)),
        &["::warning ", "1 passed"],
    );
    fs::remove_file(project.path(".omp/hooks/pre/hookspan.ts")).unwrap();
    assert_holds(stdout(&step(&project, &[]).code(1)), &["is missing"]);
}

#[test]
fn an_annotation_names_its_file_from_the_workspace() {
    let project = Project::with(&[("~/web/.claude/settings.json", &settings("Stpo", "", "true"))]);
    let printed = stdout(&step(&project, &[("DIRECTORY", "web")]).code(1));
    assert_holds(printed, &["::error file=web/.claude/settings.json,"]);
}

#[test]
fn the_binary_is_built_outside_the_projects_folder() {
    let project = Project::with(&[("~/bin/cargo", "#!/bin/sh\npwd -P; exit 1\n")]);
    let mut step = project.program(repository().join("action/run.sh").to_str().unwrap());
    step.env("PATH", format!("{}:/usr/bin:/bin", project.path("~/bin").display()));
    step.env("GITHUB_ACTION_PATH", &project.home).env("RUNNER_TEMP", &project.home);
    assert_eq!(stdout(&step.assert().failure()).trim(), project.home.to_str().unwrap());
}

#[test]
fn stale_packages_of_a_plugin_fail_the_step() {
    let project = Project::example("lock-plugin");
    project.run("pack --to gemini").success();
    step(&project, &[]).success();
    project.write("README.md", "New.");
    assert_holds(stdout(&step(&project, &[]).code(1)), &["Stale:"]);
}

#[test]
fn a_subject_is_scored_and_its_reports_are_named() {
    let project = Project::new();
    let inputs = [("SUBJECT", "command:exit 3"), ("DIALECT", "codex"), ("LEVEL", "extended")];
    step(&project, &inputs).code(1);
    assert_holds(
        project.read("~/summary"),
        &["\n    Cases of codex on command:exit 3", "score 0%"],
    );
    let reports = project.read("~/output").trim().replace("reports=", "");
    for file in ["report.json", "report.html", "report.xml", "badge.svg"] {
        assert!(project.has(&format!("{reports}/{file}")), "{file}");
    }
    step(&project, &[&inputs[..], &[("MIN_SCORE", "0")]].concat()).success();
}

#[test]
fn a_wrong_input_is_named_and_never_run() {
    let project = Project::new();
    assert_holds(stdout(&step(&project, &[("BINARY", "absent")]).code(2)), &["names no program"]);
    step(&project, &[("DIRECTORY", "absent")]).code(2);
    assert_holds(
        stdout(&step(&project, &[("SUBJECT", "$(touch ran) a")]).code(2)),
        &["$(touch ran) a"],
    );
    assert!(!project.has("ran"));
}
