//! `status`, `check` and `test` say ok only where the guards would work, and raise no false alarm.

use assert_cmd::assert::OutputAssertExt;
use serde_json::{Value, json};

use crate::{
    project::{ARU_GUARD, Project, assert_holds, settings, stdout},
    stream::{Shim, bridged},
};

const SHIMS: [&str; 2] = [".omp/hooks/pre/hookspan.ts", ".aru/plugins/hookspan.py"];

fn bridged_to_both() -> Project {
    let project = bridged("exit 2");
    project.run("migrate --to aru").success();
    project
}

#[test]
fn a_gate_whose_script_is_gone_fails_status_and_is_an_error_in_test() {
    let project = bridged(r#"python3 "$CLAUDE_PROJECT_DIR"/guard.py"#);
    project.write("guard.py", "raise SystemExit(2)");
    project
        .write("hookspan-tests.toml", "[[test]]\nname = 'a'\nrun = 'echo a'\nexpect = 'denied'\n");
    project.run("status").success();
    project.run("test").success();
    // Python exits 2 for a script that is missing, so the call is still denied.
    std::fs::remove_file(project.path("guard.py")).unwrap();
    assert_holds(stdout(&project.run("status").code(1)), &["this gate cannot start", "guard.py"]);
    assert_eq!(project.json("test", 1)["tests"][0]["status"], "error");
}

#[test]
fn a_hook_that_is_no_gate_and_cannot_start_is_a_warning_and_fails_a_test() {
    let project =
        Project::with(&[(".claude/settings.json", &settings("SessionEnd", "", "no-such-program"))]);
    project.run("migrate --to omp").success();
    assert_holds(
        project.json("status", 0)["bridges"][0]["warnings"].to_string(),
        &["no-such-program"],
    );
    project
        .write("hookspan-tests.toml", "[[test]]\nname = 'a'\nrun = 'echo a'\nexpect = 'allowed'\n");
    assert_holds(stdout(&project.run("test").code(1)), &["no-such-program"]);
}

#[test]
fn a_python_that_is_too_old_fails_status() {
    let project = Project::with(&[
        (".aru/plugins/guard.py", ARU_GUARD),
        ("~/old/python3", "#!/bin/sh\necho Python 3.9.18\n"),
    ]);
    project.run("migrate --to omp").success();
    let status = project.command(&["status"]).env("PATH", project.path("~/old")).assert().code(1);
    assert_holds(stdout(&status), &["is version 3.9", "Python 3.11"]);
}

#[test]
fn a_command_in_a_sub_folder_takes_the_project_but_never_the_home_folder_or_another_repository() {
    let project = bridged("exit 2");
    project.write("~/.claude/settings.json", settings("Stop", "", "true"));
    let bridges = |folder: &str, args: &[&str]| {
        std::fs::create_dir_all(project.path(folder)).unwrap();
        stdout(&project.command(args).current_dir(project.path(folder)).assert().success())
    };
    assert_holds(bridges("src/deep", &["status"]), &["omp, project scope"]);
    assert_holds(bridges("src/deep", &["status", "-C", "."]), &["Nothing is bridged"]);
    project.write("vendor/other/.git/HEAD", "");
    assert_holds(bridges("vendor/other/src", &["status"]), &["Nothing is bridged"]);
    assert_holds(bridges("~/notes", &["list", "--format", "json"]), &[r#""scope": "user""#]);
    assert!(!bridges("~/notes", &["list", "--format", "json"]).contains(r#""scope": "project""#));
}

#[test]
fn conflict_markers_in_a_shim_or_a_manifest_are_found_and_an_undo_removes_the_shim() {
    for file in [SHIMS[0], SHIMS[1], ".hookspan/omp.json"] {
        let project = bridged_to_both();
        let text = project.read(file);
        project.write(file, format!("<<<<<<< HEAD\n{text}=======\n{text}>>>>>>> other\n"));
        let found = &project.json("check", 1)["diagnostics"][0];
        assert_eq!([&found["code"], &found["file"]], [&json!("bridge-file-broken"), &json!(file)]);
        project.run("status").code(1);
        project.run("migrate --undo").success();
        assert!(SHIMS.iter().all(|shim| !project.has(shim)));
    }
}

#[test]
fn a_shim_with_a_licence_header_or_another_layout_is_still_the_shim() {
    let changes: [fn(&str, String) -> String; 4] = [
        |_, text| text.replace('\n', "\r\n"),
        |lead, text| {
            format!("{lead} Licensed under the terms of the MIT licence.\n").repeat(20) + &text
        },
        |lead, text| {
            format!(
                "{}\n{text}",
                if lead == "#" { "# -*- coding: utf-8 -*-" } else { "/*\n * Copyright\n */" }
            )
        },
        |lead, text| {
            if lead == "#" { text.replace("\n\n\n", "\n\n") } else { text.replace("= {", "=\n\t{") }
        },
    ];
    for change in changes {
        let project = bridged_to_both();
        for (shim, lead) in SHIMS.into_iter().zip(["//", "#"]) {
            project.write(shim, change(lead, project.read(shim)));
        }
        project.run("status").success();
        assert_eq!(project.json("list", 0)["hooks"].as_array().unwrap().len(), 1);
        assert_eq!(project.json("migrate --from claude --to omp,aru", 0)["files"], json!([]));
        project.run("migrate --undo").success();
        assert!(SHIMS.iter().all(|shim| !project.has(shim)));
    }
}

#[test]
fn a_shim_whose_code_was_changed_fails_status() {
    let project = bridged_to_both();
    for (shim, more) in SHIMS.into_iter().zip(["process.exit(0);\n", "del plugin\n"]) {
        project.write(shim, project.read(shim) + more);
    }
    assert_holds(stdout(&project.run("status").code(1)), &SHIMS);
}

#[test]
fn a_path_of_this_machine_stays_out_of_the_committed_manifest_and_a_teammate_is_asked_for_theirs() {
    let project = Project::new();
    let migrate = |place: &str| {
        let plugin = project.runtime.path().join(place).join("guards");
        project.write(
            &format!("{}/hooks/hooks.json", plugin.display()),
            settings("PreToolUse", "", "exit 2"),
        );
        project
            .run(&format!("migrate --from claude --to omp --plugin-dir {}", plugin.display()))
            .success();
        assert!(!project.read(".hookspan/omp.json").contains(place));
        assert_eq!(
            project.fire("tool_call --from omp", json!({"command": "ls"}))["decision"],
            "deny"
        );
        project.read(".hookspan/omp.json")
    };
    let committed = migrate("first-machine");
    std::fs::remove_dir_all(project.path(".hookspan/omp.elsewhere")).unwrap();
    assert_holds(
        stdout(&project.run("status").code(1)),
        &["`guards` is outside the project", "--plugin-dir"],
    );
    assert_eq!(migrate("second-machine"), committed);
    project.run("migrate --undo").success();
    assert_eq!(std::fs::read_dir(&project.root).unwrap().count(), 0);
}

#[test]
fn arus_permission_rules_are_listed_as_staying_behind() {
    let rules = r#"{"permission": {"read": {"*.env": "deny"}}}"#;
    let project = Project::with(&[(".aru/plugins/guard.py", ARU_GUARD), ("aru.json", rules)]);
    assert_eq!(project.json("migrate --to omp", 0)["not_hooks"][0]["source"], "aru.json");
}

#[test]
fn a_field_that_the_host_cannot_tell_is_a_loss_of_the_handler_that_names_it_alone() {
    let plugin = "from aru.plugins import Hooks
def plugin(ctx, options):
    hooks = Hooks()
    @hooks.on('event')
    def cost(event):
        if event['event_type'] == 'subagent.complete': print(event['duration'])
    @hooks.on('event')
    def other(event):
        if event['event_type'] == 'subagent.complete': print(event['task_id'])
    return hooks
";
    let report = Project::with(&[(".aru/plugins/a.py", plugin)]).json("migrate --to omp", 0);
    let rows = report["hooks"].as_array().unwrap();
    let lost =
        |line: u32| rows.iter().find(|row| row["line"] == line).unwrap()["notes"].to_string();
    assert_holds(lost(4), &["field-missing (duration)"]);
    assert!(!lost(7).contains("field-"), "{}", lost(7));
}

#[test]
fn a_users_bridge_follows_a_profile_outside_the_home_folder() {
    let project = Project::with(&[("~/.aru/plugins/guard.py", ARU_GUARD)]);
    let settings = project.runtime.path().join("profile/settings.json");
    for (line, is_there) in [
        ("migrate --to claude --scope user", true),
        ("status", true),
        ("migrate --undo --scope user", false),
    ] {
        let mut command = project.command(&line.split(' ').collect::<Vec<_>>());
        command.env("CLAUDE_CONFIG_DIR", settings.parent().unwrap()).assert().success();
        assert_eq!(settings.exists(), is_there, "after {line}");
    }
}

/// What omp's shim is answered for an event, when it tells `about` its agent.
fn answer(shim: &mut Shim, project: &Project, mut about: Value, event: Value) -> String {
    about["id"] = "s".into();
    about["main"] = "s".into();
    about["cwd"] = json!(project.root);
    shim.send(&format!("{}\n", json!({"id": 1, "message": {"agent": about, "event": event}})));
    shim.next_answer().to_string()
}

#[test]
fn the_switch_of_opencode_1_raises_no_alarm_under_version_2() {
    let project = bridged("exit 2");
    project.run("migrate --from claude --to opencode").success();
    project.write("~/opencode/opencode", "#!/bin/sh\n");
    for (name, version, code) in [("opencode-ai", "1.19.5", 1), ("@opencode/cli", "2.2.5", 0)] {
        project.write(
            "~/opencode/package.json",
            json!({"name": name, "version": version}).to_string(),
        );
        let mut status = project.command(&["status"]);
        status
            .env("PATH", project.path("~/opencode"))
            .env("OPENCODE_PURE", "1")
            .assert()
            .code(code);
    }
}

#[test]
fn a_version_that_the_suite_has_not_confirmed_is_named_by_status_and_as_a_session_starts() {
    let project = bridged("true");
    for (version, is_new) in [("18.2.3", false), ("99.0.0", true)] {
        let package = json!({"name": "@oh-my-pi/pi-coding-agent", "version": version});
        project.write("~/omp/package.json", package.to_string());
        project.write("~/omp/omp", "#!/bin/sh\n");
        let status =
            project.command(&["status"]).env("PATH", project.path("~/omp")).assert().success();
        let start = answer(
            &mut Shim::start(&project),
            &project,
            json!({"version": version}),
            json!({"type": "session_start"}),
        );
        for said in [stdout(&status), start] {
            assert_eq!(said.contains(&format!("omp {version} is not a version")), is_new, "{said}");
        }
        assert_eq!(stdout(&status).contains(": ok,"), !is_new);
    }
}

#[test]
fn a_built_in_tool_that_is_new_is_named_once_with_the_guards_that_miss_it() {
    let project =
        Project::with(&[(".claude/settings.json", &settings("PreToolUse", "Bash", "exit 2"))]);
    project.run("migrate --to omp").success();
    let mut shim = Shim::start(&project);
    let mut call = |tool: &str, built_in: bool| {
        let event = json!({"type": "tool_call", "toolName": tool, "toolCallId": "1", "input": {}});
        answer(&mut shim, &project, json!({"built_in": built_in}), event)
    };
    assert_holds(
        call("teleport", true),
        &["`teleport` that hookspan does not know", ".claude/settings.json:1"],
    );
    for quiet in [call("teleport", true), call("from_a_module", false), call("todo", true)] {
        assert!(!quiet.contains("does not know"), "{quiet}");
    }
}

#[test]
fn a_guard_is_not_graded_for_what_a_tool_beside_it_loses_or_an_event_that_never_comes() {
    let module = "export default function (pi) {
  pi.on('tool_call', () => ({ block: true }));
  pi.on('session_switch', () => {});
  pi.registerTool({ name: 'pick', execute: () => pi.setModel('other') });
}";
    let report = Project::with(&[(".omp/hooks/pre/a.ts", module)]).json("migrate --to aru", 0);
    let rows = report["hooks"].as_array().unwrap();
    let notes =
        |event: &str| rows.iter().find(|row| row["event"] == event).unwrap()["notes"].to_string();
    assert_holds(notes("tool:pick"), &["pi.setModel"]);
    assert!(!notes("tool_call").contains("pi.setModel"));
    assert_holds(notes("session_switch"), &["no-such-subject"]);
}
