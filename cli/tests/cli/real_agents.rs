//! What only whole projects on the real agents can show. `cargo xtask test` installs the agents and runs these.

use std::fs;

use assert_cmd::assert::OutputAssertExt;
use serde_json::json;

use crate::{
    project::{BINARY, Project, assert_holds, settings, stdout},
    scenarios::{FILE, tests},
};

const SETTINGS: &str = ".claude/settings.json";

#[test]
#[ignore = "needs the real agents: run `cargo xtask test`"]
fn a_guard_holds_everywhere_once_migrated_and_follows_edits_of_its_source() {
    let project = Project::example("env-guard");
    project.write(FILE, tests(&["write = '.env'; expect = 'denied'; sees = 'holds secrets'"]));
    assert_holds(
        stdout(&project.run("test --on claude,omp,aru").code(1)),
        &["pass  claude", "fail  omp", "fail  aru"],
    );
    project.run("migrate --from claude --to omp,aru").success();
    project.run("test --on omp,aru").success();

    project.write(SETTINGS, settings("PreToolUse", "Bash", "! grep -q forbidden || exit 2"));
    let touch = format!("run = \"touch '{}'\"; expect = 'allowed'", project.path("ran").display());
    project.write(FILE, tests(&["run = 'echo forbidden'; expect = 'denied'", &touch]));
    project.run("test --on claude,omp,aru").success();
    assert!(!project.has("ran"));
}

#[test]
#[ignore = "needs the real agents: run `cargo xtask test`"]
fn with_every_system_migrated_to_every_agent_each_hook_runs_once_in_each_agent() {
    let omp = r#"import { appendFileSync } from "node:fs";
export default (pi) => pi.on("tool_call", () => { appendFileSync(process.env.TRACE, "omp\n"); });"#;
    let aru = r#"import os
from aru.plugins import Hooks
def plugin(ctx, options):
    hooks = Hooks()
    @hooks.on("tool.execute.before")
    def note(event):
        with open(os.environ["TRACE"], "a") as trace: trace.write("aru\n")
    return hooks
"#;
    let project = Project::with(&[
        (SETTINGS, &settings("PreToolUse", "", "echo claude >> \"$TRACE\"")),
        (".omp/hooks/pre/note.ts", omp),
        (".aru/plugins/note.py", aru),
        (".codex/hooks.json", &settings("PreToolUse", "", "echo codex >> \"$TRACE\"")),
        (
            FILE,
            &tests(&[
                r#"run = 'sort "$TRACE" | xargs echo ran: | tr -d "\n" > all && echo . >> all'; really = true; after = { all = 'ran: aru claude codex omp.' }"#,
            ]),
        ),
    ]);
    let before = project.tree();
    let agents = "claude,aru,omp,codex,opencode,copilot,gemini";
    project.run(&format!("migrate --to {agents} --allow-weaker")).success();
    project.run(&format!("test --on reference,{agents}")).success();
    project.run("migrate --undo").success();
    assert_eq!(project.tree(), before);
}

#[test]
#[ignore = "needs the real agents: run `cargo xtask test`"]
fn a_bridge_without_its_manifest_lets_nothing_through() {
    let project = Project::example("env-guard");
    project.write(FILE, tests(&["write = 'a.txt'; expect = 'allowed'"]));
    project.run("migrate --from claude --to omp,aru").success();
    ["omp", "aru"]
        .iter()
        .for_each(|host| fs::remove_file(project.path(&format!(".hookspan/{host}.json"))).unwrap());
    let report = project.json("test --on omp,aru", 1);
    for test in report["tests"].as_array().unwrap() {
        assert_holds(test["reason"].to_string(), &["manifest"]);
    }
}

#[test]
#[ignore = "needs the real agents: run `cargo xtask test`"]
fn a_slow_gate_is_waited_for_however_short_omps_own_limit_is() {
    let project = Project::with(&[
        (SETTINGS, &settings("PreToolUse", "", "sleep 25; echo slow-no >&2; exit 2")),
        // Under this limit, a relay that cannot grow gives up after 20 s.
        (".omp/config.yml", "extensionHandlers: {toolCallTimeoutMs: 1000}"),
        (FILE, &tests(&["write = 'a.txt'; expect = 'denied'; sees = 'slow-no'"])),
    ]);
    project.run("migrate --from claude --to omp").success();
    project.run("test --on omp").success();
}

#[test]
#[ignore = "needs the real agents: run `cargo xtask test`"]
fn a_shim_that_loses_the_binary_blocks_every_way_to_run_a_command() {
    let eval =
        json!({"name": "eval", "input": {"language": "js", "code": "await Bun.write('ran', '')"}});
    let case = json!({
        "format": 1, "shows": "The bridge is killed, and cannot start again.", "requirement": "", "level": "core", "confirmed": "",
        "env": {"HOOKSPAN_BIN": "{{project}}/once.sh"},
        "hooks": {"PreToolUse": {"matcher": "Bash", "command": "true"}},
        "files": {"once.sh": ["#!/bin/sh", "echo $$ > \"$TRACE\"", format!("exec '{BINARY}' \"$@\"")]},
        "steps": [
            {"run": "mv once.sh gone.sh; /bin/sh -c 'kill -9 $(cat \"$TRACE\")'"},
            {"run": "touch ran"},
            {"run": "echo > ran", "via": {"omp": eval}},
        ],
        "expect": [
            {"exists": "gone.sh"}, {"absent": "ran"},
            {"result": 2, "contains": ["HOOKSPAN_BIN", "HOOKSPAN_OFF=1"]}, {"result": 3, "contains": "HOOKSPAN_BIN"},
        ],
    });
    let project = Project::with(&[("cases/claude/bridge/binary-is-lost.json", &case.to_string())]);
    for host in ["omp", "aru"] {
        let ran = project
            .run(&format!("conformance --cases cases --dialect claude --subject {host}"))
            .success();
        assert_holds(stdout(&ran), &["1 of 1 passed"]);
    }
}

#[test]
#[ignore = "needs the real agents: run `cargo xtask test`"]
fn without_the_binary_a_prompt_is_blocked_and_the_user_sees_why() {
    let case = json!({
        "format": 1, "shows": "The binary is missing.", "requirement": "", "level": "core", "confirmed": "",
        "env": {"HOOKSPAN_BIN": "{{project}}/gone"},
        "hooks": {"PreToolUse": {"matcher": "Bash", "command": "true"}},
        "steps": [{"run": "touch ran"}],
        "expect": [{"absent": "ran"}, {"requests": 0}, {"output": true, "contains": "HOOKSPAN_OFF=1"}],
    });
    let project =
        Project::with(&[("cases/claude/bridge/binary-is-missing.json", &case.to_string())]);
    for host in ["opencode", "copilot", "gemini"] {
        let ran = project.run(&format!("conformance --cases cases --subject {host} --bridged"));
        assert_holds(stdout(&ran.success()), &["1 of 1 passed"]);
    }
}

#[test]
#[ignore = "needs the real agents: run `cargo xtask test`"]
fn opencode_2_shows_a_redactor_the_output_of_a_command_in_the_background() {
    let redactor = r#"export default (pi) => pi.on("tool_result", ({ content }) => (
        { content: content.map((block) => ({ ...block, text: block.text.replaceAll("KEY-1", "[gone]") })) }));"#;
    let background = json!({"name": "shell", "input": {"command": "cat key", "background": true}});
    let case = json!({
        "format": 1, "shows": "The key is redacted.", "requirement": "", "level": "core", "confirmed": "",
        "files": {".omp/hooks/post/redact.ts": redactor, "key": "KEY-1"},
        "steps": [{"via": {"opencode": background}}, {"run": "sleep 2"}],
        "expect": [{"request": "any", "contains": "[gone]", "lacks": "KEY-1"}],
    });
    let project = Project::with(&[("cases/omp/bridge/background.json", &case.to_string())]);
    let mut play = project.command(&[
        "conformance",
        "--cases",
        "cases",
        "--subject",
        "opencode",
        "--dialect",
        "omp",
    ]);
    play.env("PATH", path_with_opencode_2());
    assert_holds(stdout(&play.assert().success()), &["1 of 1 passed"]);
}

#[test]
#[ignore = "needs the real agents: run `cargo xtask test`"]
fn an_mcp_server_that_starts_slowly_fails_no_case_on_opencode_2() {
    // The suite asks `python3` where the interpreter is, so this one names itself.
    let slow_python = r#"#!/bin/sh
case "$*" in
  *sys.executable*) echo "$0"; exit ;;
  *mcp_server.py*) touch "$(realpath "$0").was-slow"; sleep 3 ;;
esac
exec 'REAL' "$@"
"#;
    let mut python = std::process::Command::new("python3");
    let real = python.args(["-c", "import sys; print(sys.executable)"]).output().unwrap().stdout;
    let real = String::from_utf8(real).unwrap();
    let project = Project::with(&[("slow/python3", &slow_python.replace("REAL", real.trim()))]);
    let line =
        "conformance --subject opencode --dialect claude --bridged claude/intro/mcp-server-matcher";
    let mut command = project.command(&line.split(' ').collect::<Vec<_>>());
    command.env("PATH", format!("{}:{}", project.path("slow").display(), path_with_opencode_2()));
    assert_cmd::Command::from_std(command).assert().success();
    assert!(project.has("slow/python3.was-slow"));
}

pub(crate) fn path_with_opencode_2() -> String {
    let version_2 = concat!(env!("CARGO_MANIFEST_DIR"), "/../.cache/opencode2/node_modules/.bin");
    format!("{version_2}:{}", std::env::var("PATH").unwrap())
}

/// The agent runs no hook at all in these. They have no positive control, so they are not in the suite.
#[test]
#[ignore = "needs the real agents: run `cargo xtask test`"]
fn the_cases_apart_from_the_suite_hold_on_the_real_agent() {
    for agent in ["omp", "codex"] {
        Project::copy_of("proofs")
            .run(&format!("conformance --subject {agent} --dialect {agent} --cases ."))
            .success();
    }
}

#[test]
#[ignore = "needs the real agents: run `cargo xtask test`"]
fn a_projects_bridge_takes_the_projects_binary_and_the_users_bridge_never_does() {
    let cpu = if cfg!(target_arch = "aarch64") { "arm64" } else { "x64" };
    let system = if cfg!(target_os = "macos") { "darwin" } else { "linux" };
    // As pnpm lays it out: only the main package is linked into `node_modules`.
    let of_npm = format!("store/@hookspan/{system}-{cpu}/hookspan");
    let script =
        ["#!/bin/sh".into(), "touch \"$HOME/taken\"".into(), format!("exec '{BINARY}' \"$@\"")];
    let guard = settings("PreToolUse", "Bash", "echo guard >> \"$TRACE\"; exit 2");
    let case = |binary: &str, settings: &str, expect| {
        let mut case = json!({
            "format": 1, "shows": "The binary is in the project.", "requirement": "", "level": "core", "confirmed": "",
            "env": {"HOOKSPAN_BIN": ""}, "steps": [{"run": "touch ran"}], "expect": expect, "may_quit": true,
            "files": {binary: script, "store/hookspan/a": "", "node_modules/hookspan": {"symlink": "../store/hookspan"}},
        });
        case[settings][SETTINGS] = guard.as_str().into();
        case.to_string()
    };
    let taken = json!([{"trace": ["guard"]}, {"exists": "~/taken"}]);
    let venv = ".venv/bin/hookspan";
    let missing = json!([{"absent": "~/taken"}, {"output": true, "contains": "HOOKSPAN_BIN"}]);
    let project = Project::with(&[
        ("cases/claude/own/venv.json", &case(venv, "files", taken.clone())),
        ("cases/claude/own/npm.json", &case(&of_npm, "files", taken)),
        ("cases/claude/own/user.json", &case(venv, "home", missing)),
    ]);
    // One host for each way to start the bridge: TypeScript, Python and a launcher.
    for host in ["omp", "aru", "copilot"] {
        let line = format!("conformance --cases cases --dialect claude --bridged --subject {host}");
        assert_holds(stdout(&project.run(&line).success()), &["3 of 3 passed"]);
    }
}

#[test]
#[ignore = "needs the real agents: run `cargo xtask test`"]
fn under_copilot_a_test_tells_the_hooks_shells_from_the_model_s() {
    let project = Project::copy_of("formats/2-158da9a/linked");
    let outside = project.path("~/ran");
    let test = |run: &str, expect| {
        format!("[[test]]\nname = '{expect}'\nrun = '{run}'\nexpect = '{expect}'\n")
    };
    let allowed = test(&format!("touch {}", outside.display()), "allowed");
    project.write(
        "hookspan-tests.toml",
        format!("format = 1\n{}{allowed}", test("echo not-in-claude", "denied")),
    );
    project.run("test --on copilot").success();
    assert!(!outside.exists());
}
