//! Which events a bridge is registered for, and what happens when its hooks later need more.

use serde_json::{Value, json};

use crate::{
    hook::Agent,
    project::{OMP_GUARD, Project, assert_holds, stdout},
};

const SETTINGS: &str = ".claude/settings.json";
const MIGRATE: &str = "migrate --from omp --to claude --allow-weaker";

fn migrated(flags: &str) -> Project {
    let project = Project::with(&[(".omp/hooks/pre/guard.ts", OMP_GUARD)]);
    project.run(&format!("{MIGRATE} {flags}")).success();
    project
}

fn events(project: &Project) -> Vec<String> {
    let settings: Value = serde_json::from_str(&project.read(SETTINGS)).unwrap();
    settings["hooks"].as_object().unwrap().keys().cloned().collect()
}

#[test]
fn one_guard_is_registered_for_one_event_of_each_call_in_under_3000_bytes() {
    let project = migrated("");
    assert_eq!(
        events(&project),
        ["PreToolUse", "UserPromptSubmit", "Stop", "SessionStart", "SessionEnd"]
    );
    assert!(project.read(SETTINGS).len() <= 3000, "{}", project.read(SETTINGS).len());
    assert_eq!(events(&migrated("--all-events")).len(), 18);
}

#[test]
fn a_new_gate_on_another_event_blocks_the_prompt_until_the_advice_is_followed() {
    let project = migrated("");
    let redactor = "export default (pi) => pi.on('tool_result', () => ({content: []}));";
    project.write(".omp/hooks/pre/redact.ts", redactor);
    let agent = Agent::start(&project);
    let advice = "hookspan migrate --from omp --to claude --scope project";
    assert_holds(agent.send("SessionStart", "", |_| {}).1, &["redact.ts:1", advice]);
    assert_holds(agent.send("UserPromptSubmit", "", |_| {}).1, &[r#""decision":"block""#, advice]);
    assert_holds(stdout(&project.run("status").code(1)), &[advice]);

    project.run(advice.trim_start_matches("hookspan "));
    assert!(events(&project).contains(&"PostToolUse".into()));
    assert!(!agent.send("UserPromptSubmit", "", |_| {}).1.contains("block"));
}

#[test]
fn a_new_hook_that_only_watches_is_named_and_blocks_nothing() {
    let project = migrated("");
    project.write(
        ".omp/hooks/pre/watch.ts",
        "export default (pi) => pi.on('session_compact', () => {});",
    );
    let agent = Agent::start(&project);
    assert_holds(agent.send("SessionStart", "", |_| {}).1, &["watch.ts:1", "after_compaction"]);
    assert_eq!(agent.send("UserPromptSubmit", "", |_| {}), (0, String::new()));
}

#[test]
fn a_guard_holds_without_its_launcher_and_status_names_the_file() {
    let project = migrated("");
    let launcher = ".hookspan/claude.sh";
    project.write(launcher, project.read(launcher).replace('\n', "\r\n"));
    project.run("status").success();
    std::fs::remove_file(project.path(launcher)).unwrap();
    assert!(Agent::start(&project).blocks("forbidden"));
    assert_holds(stdout(&project.run("status").code(1)), &[launcher]);
}

#[test]
fn migrating_again_narrows_a_registration_of_the_first_release() {
    let project = Project::copy_of("formats/1-92cfb2e/linked");
    let before = events(&project).len();
    project.run("migrate --to claude --allow-weaker").success();
    assert!(events(&project).len() < before && project.has(".hookspan/claude.sh"));
    let manifest: Value = serde_json::from_str(&project.read(".hookspan/claude.json")).unwrap();
    assert_eq!(manifest["format"], json!(4));
    project.run("migrate --undo").success();
    assert_eq!(project.read(SETTINGS), project.read("settings-before.json"));
}
