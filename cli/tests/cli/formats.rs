//! What users stored with a released version, kept in `fixtures/formats`, must open whole in this one.
//!
//! Never regenerate those files. A new format gets a new folder beside them.

use std::fs;

use serde_json::json;

use crate::project::{Project, assert_holds, stdout};

fn stored() -> Project {
    Project::copy_of("formats/1")
}

#[test]
fn linked_and_detached_manifests_of_format_1_still_carry_their_hooks() {
    let project = stored();
    for (event, host) in
        [("PreToolUse", "claude"), ("tool_call", "omp"), ("tool.execute.before", "aru")]
    {
        let fired =
            project.fire(&format!("{event} --from {host}"), json!({"command": "echo forbidden"}));
        let runs =
            fired["hooks"].as_array().unwrap().iter().filter(|run| run["decision"] == "deny");
        let denying: Vec<_> = runs.map(|run| run["system"].as_str().unwrap()).collect();
        assert_eq!(denying, ["claude", "aru"], "under {host}");
    }
    let report = project.json("migrate --from claude --to omp --dry-run", 0);
    assert_eq!(report["hooks"][0]["accepted"], true);
}

#[test]
fn a_registration_of_format_1_still_reaches_the_bridge_and_can_be_undone() {
    let project = stored();
    let settings: serde_json::Value =
        serde_json::from_str(&project.read(".claude/settings.json")).unwrap();
    let mut hook = project.program("/bin/sh");
    hook.args(["-c", settings["hooks"]["PreToolUse"][1]["hooks"][0]["command"].as_str().unwrap()]);
    hook.env("CLAUDE_PROJECT_DIR", &project.root);
    let event = json!({"session_id": "s", "cwd": project.root, "hook_event_name": "PreToolUse", "tool_name": "Bash", "tool_input": {"command": "forbidden"}});
    assert_holds(
        stdout(&assert_cmd::Command::from_std(hook).write_stdin(event.to_string()).assert()),
        &["aru says no"],
    );

    project.run("migrate --undo").success();
    assert_eq!(project.read(".claude/settings.json"), project.read("settings-before.json"));
    assert!(
        [".hookspan", ".omp", ".aru/plugins/hookspan.py"].iter().all(|path| !project.has(path))
    );
}

#[test]
#[ignore = "needs the real agents: run `cargo xtask test`"]
fn shims_of_format_1_still_talk_to_the_bridge() {
    stored().run("test --on omp,aru").success();
}

/// What the first release wrote for one guard of each system, migrated to all three.
fn released() -> [Project; 2] {
    ["linked", "detached"].map(|kind| Project::copy_of(&format!("formats/1-92cfb2e/{kind}")))
}

#[test]
fn the_first_release_s_bridges_still_carry_their_hooks_and_can_be_undone() {
    for project in released() {
        project.run("test").success();
        assert_eq!(project.json("status", 0)["bridges"].as_array().unwrap().len(), 3);
        project.run("migrate --undo").success();
        assert_eq!(project.read(".claude/settings.json"), project.read("settings-before.json"));
        let written =
            [".hookspan", ".mcp.json", ".omp/hooks/pre/hookspan.ts", ".aru/plugins/hookspan.py"];
        assert!(written.iter().all(|path| !project.has(path)));
    }
}

#[test]
#[ignore = "needs the real agents: run `cargo xtask test`"]
fn the_first_release_s_registrations_still_guard_the_real_agents() {
    let [linked, _] = released();
    linked.run("test --on claude,omp,aru").success();
}

#[test]
fn a_model_scenario_case_baseline_and_profile_of_format_1_still_open() {
    let project = stored();
    project.run("test").success();
    project.run("conformance --cases cases --baseline baseline.json").success();
    let ran = project.run("conformance --cases cases --subject profile:profile.toml").code(2);
    assert_holds(
        crate::project::stderr(&ran),
        &["`an-agent-that-is-not-installed` is not on PATH"],
    );

    project.run("migrate --undo").success();
    fs::remove_dir_all(project.path(".claude")).unwrap();
    assert_eq!(
        project.json("migrate --from model.json --to omp --allow-weaker", 0)["hooks"]
            .as_array()
            .unwrap()
            .len(),
        3
    );
}

#[test]
fn a_detached_copy_and_a_manifest_of_format_3_still_carry_their_hooks() {
    let project = Project::copy_of("formats/3");
    let fired = project.fire("tool.execute.before --from aru", json!({"command": "forbidden"}));
    assert_holds(fired["hooks"].to_string(), &["claude says no", "omp says no"]);
    project.run("migrate --from aru --to claude,omp").success();
    assert!(project.has(".claude/hooks/guard.sh") && project.has(".omp/hooks/pre/guard.ts"));
}
