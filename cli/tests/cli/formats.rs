//! What users stored with a released version, kept in `fixtures/formats`, must open whole in this one.
//!
//! Never regenerate those files. A new format gets a new folder beside them.

use std::fs;

use serde_json::{Value, json};

use crate::{
    project::{Project, assert_holds, stdout},
    window::{HOSTS, Window, is_stopped},
};

const SETTINGS: &str = ".claude/settings.json";
const SHIM: &str = ".omp/hooks/pre/hookspan.ts";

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
fn a_bare_migrate_renews_a_registration_from_before_events_were_chosen() {
    for project in released() {
        let events = || {
            let settings: Value = serde_json::from_str(&project.read(SETTINGS)).unwrap();
            settings["hooks"].as_object().unwrap().len()
        };
        let shim = project.read(SHIM) + "// my own line\n";
        project.write(SHIM, &shim);
        let before = events();
        let report = project.json("migrate", 0);
        assert!(events() < before / 2, "{} of {before} events are left", events());
        assert!(is_stopped(&Window::new(&project, "claude").run("echo not-in-omp")));
        assert!(!project.json("status", 0).to_string().contains("earlier release's"));
        let kept = report["kept"].as_array().unwrap().iter().find(|one| one["from"] == SHIM);
        assert_eq!(project.read(kept.unwrap()["path"].as_str().unwrap()), shim);
    }
}

#[test]
fn a_bare_migrate_keeps_all_events_where_the_user_asked_for_them() {
    let [project, _] = second_release();
    let manifest =
        || serde_json::from_str::<Value>(&project.read(".hookspan/gemini.json")).unwrap();
    let mut with_all_events = manifest();
    with_all_events.as_object_mut().unwrap().remove("events").unwrap();
    project.write(".hookspan/gemini.json", with_all_events.to_string());
    for _ in 0..2 {
        project.run("migrate").success();
        assert_eq!(manifest().get("events"), None);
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

/// What commit 158da9a wrote for one guard of each system, migrated to all seven hosts.
fn second_release() -> [Project; 2] {
    ["linked", "detached"].map(|kind| Project::copy_of(&format!("formats/2-158da9a/{kind}")))
}

fn assert_guards(project: &Project) {
    for host in HOSTS.into_iter().chain(["claude"]) {
        let window = Window::new(project, host);
        assert!(is_stopped(&window.run("echo not-in-omp")), "{host}");
        assert!(!is_stopped(&window.run("echo fine")), "{host}");
    }
}

#[test]
fn the_second_release_s_bridges_still_guard_and_can_be_undone() {
    for project in second_release() {
        project.run("test").success();
        assert_guards(&project);
        project.run("migrate --undo").success();
        assert_eq!(project.read(".claude/settings.json"), project.read("settings-before.json"));
        assert_eq!(project.read(".codex/hooks.json"), project.read("codex-hooks-before.json"));
        let written =
            [".hookspan", ".mcp.json", ".codex/config.toml", ".github", ".gemini", ".opencode"];
        assert_eq!(written.iter().find(|path| project.has(path)), None);
    }
}

#[test]
fn status_sends_the_owners_of_the_second_release_s_bridges_to_migrate_which_renews_them() {
    for project in second_release() {
        let bridges = project.json("status", 1)["bridges"].take();
        for host in HOSTS {
            let bridge =
                bridges.as_array().unwrap().iter().find(|one| one["target"] == host).unwrap();
            assert_holds(
                bridge["problems"].to_string(),
                &["earlier release's", "hookspan migrate"],
            );
        }
        project.write("~/old-entries.json", project.read(".gemini/settings.json"));
        project.run("migrate").success();
        assert!(!project.json("status", 1).to_string().contains("earlier release's"));
        assert!(project.has(".codex/hookspan.sh") && !project.has(".hookspan/codex.sh"));
        assert_guards(&project);

        // A session that is running keeps its old lines, which now meet the new launcher.
        let mut running = Window::new(&project, "gemini");
        running.file = "~/old-entries.json".into();
        assert!(is_stopped(&running.run("echo not-in-omp")) && !is_stopped(&running.run("true")));
    }
}

#[test]
#[ignore = "needs the real agents: run `cargo xtask test`"]
fn the_second_release_s_registrations_still_guard_the_real_agents() {
    let [linked, _] = second_release();
    let test = "[[test]]\nname = 'a guard holds'\nrun = 'echo not-in-omp'\nexpect = 'denied'\n";
    linked.write("hookspan-tests.toml", format!("format = 1\n{test}"));
    linked.run("test --on claude,aru,codex,opencode,copilot,gemini").success();
    linked.write("hookspan-tests.toml", format!("format = 1\n{}", test.replace("omp", "aru")));
    linked.run("test --on omp").success();
}

#[test]
fn the_second_release_s_log_still_opens() {
    let project = Project::copy_of("formats/2-158da9a");
    project.write("~/.local/state/hookspan/log.jsonl", project.read("log.jsonl"));
    assert_eq!(project.json("log --all", 0)["entries"].as_array().unwrap().len(), 2);
    assert_holds(stdout(&project.run("log --all --blocked").success()), &["omp says no"]);
}
