//! `profile:` subjects, on a small agent that the profile itself spells out in shell.

use std::fs;

use assert_cmd::Command;
use serde_json::{Value, json};
use tempfile::TempDir;

use crate::project::{Project, assert_holds};

/// The agent records how it was started, its settings, and the model's answer to one request.
const PROFILE: &str = r#"format = 1
api = "openai-responses"
env.URL = "{{model}}/responses"
settings.project = "~/own/settings.json"
claims.events = ["PreToolUse"]
tools.run = { name = "shell", input = { line = "{{command}}", limit = "{{timeout}}" } }

[start]
setup = [["cp", "{{home}}/own/settings.json", "converted.json"]]
command = ["sh", "-c", 'python3 ask.py > answer.json; echo "$@" >> "$TRACE"; exit ${STATUS:-0}', "sh", "{{prompt}}"]
granted = ["--yes"]

[files]
"~/own/settings.json" = '{"quiet": true}'
"ask.py" = '''
import os, urllib.request
print(urllib.request.urlopen(os.environ["URL"], b'{"tools": [{"name": "shell"}]}').read().decode())
'''
"#;

fn run(profile: &str, fields: Value) -> (i32, String) {
    let folder = TempDir::new().unwrap();
    let mut case = json!({
        "format": 1, "shows": "A hook runs.", "requirement": "R1", "level": "core", "confirmed": "1",
        "hooks": { "PreToolUse": "guard" }, "prompt": "$(go) {{model}}", "steps": [{ "run": "true" }],
        "expect": [
            { "trace": ["$(go) {{model}} --yes"] },
            { "file": "converted.json", "contains": ["quiet", "guard"] },
            { "file": "answer.json", "at": "/output/0/arguments", "equals": r#"{"line":"true"}"# },
            { "output": true, "contains": "Claude Code's own wording", "home": true },
        ],
    });
    case.as_object_mut().unwrap().extend(fields.as_object().unwrap().clone());
    fs::create_dir_all(folder.path().join("cases/claude/group")).unwrap();
    fs::write(folder.path().join("cases/claude/group/one.json"), case.to_string()).unwrap();
    fs::write(folder.path().join("agent.toml"), profile).unwrap();
    let output = Command::new(env!("CARGO_BIN_EXE_hookspan"))
        .current_dir(folder.path())
        .args(["conformance", "--subject", "profile:agent.toml", "--cases", "cases"])
        .output()
        .unwrap();
    let text = String::from_utf8([output.stdout, output.stderr].concat()).unwrap();
    (output.status.code().unwrap(), text)
}

#[test]
fn a_profile_gives_its_agent_the_settings_the_prompt_and_the_model() {
    let (code, text) = run(PROFILE, json!({}));
    assert!(code == 0 && text.starts_with("pass"), "{text}");
}

#[test]
fn what_is_not_claimed_is_unsupported_and_a_crash_or_a_failed_set_up_is_an_error() {
    let rows = [
        (PROFILE.into(), json!({ "hooks": { "Stop": "guard" } }), 0, "does not claim `Stop`"),
        (PROFILE.into(), json!({ "env": { "STATUS": "3" } }), 1, "the agent crashed"),
        (PROFILE.replace("\"cp\"", "\"false\""), json!({}), 1, "set-up failed"),
        (PROFILE.replace("\"cp\"", "\"no-such\""), json!({}), 2, "`no-such` is not on PATH"),
        (PROFILE.replace("granted", "grnated"), json!({}), 2, "agent.toml:11:1: unknown field"),
    ];
    for (profile, fields, wanted_code, wanted) in rows {
        let (code, text) = run(&profile, fields);
        assert!(code == wanted_code && text.contains(wanted), "{code}: {text}");
    }
}

/// An agent that runs every hook of the settings on one call of its tool `shell`, and counts its starts.
const WATCHED: &str = r#"format = 1
api = "openai-chat"
settings.project = "own.json"
claims.events = ["PreToolUse"]
tools.run = { name = "shell", input = { line = "{{command}}" } }
start.version = ["echo", "agent v1.2.3."]
start.command = ["python3", "agent.py", "{{profile}}/starts", "{{prompt}}"]

[files]
"agent.py" = '''
import json, subprocess, sys
open(sys.argv[1], "a").write("start\n")
for group in json.load(open("own.json"))["hooks"]["PreToolUse"]:
    subprocess.run(group["hooks"][0]["command"], shell=True, input=b"shell")
'''
"#;

#[test]
fn watching_cases_share_a_start_and_only_a_case_on_matchers_takes_the_agent_s_name_for_a_tool() {
    let project = Project::with(&[("agent.toml", WATCHED)]);
    for (id, word) in [("matchers/a", "a"), ("matchers/b", "b"), ("payloads/c", "c")] {
        let case = json!({
            "format": 1, "shows": "A hook runs.", "requirement": "R1", "level": "core", "confirmed": "1",
            "tags": ["only-watches"], "hooks": {"PreToolUse": format!("./saw.sh {word}")},
            "files": {"saw.sh": "#!/bin/sh\necho $1 $(cat) >> \"$TRACE\""}, "expect": [{"trace": [format!("{word} Bash")]}],
        });
        project.write(&format!("cases/claude/{id}.json"), case.to_string());
    }
    let report = project.json("conformance --subject profile:agent.toml --cases cases", 1);
    let results = report["cases"]
        .as_array()
        .unwrap()
        .iter()
        .map(|case| json!([case["status"], case["shared"]]));
    assert_eq!(results.collect::<Value>(), json!([["pass", true], ["pass", true], ["fail", null]]));
    assert_eq!(project.read("starts").lines().count(), 2);
    assert_eq!(report["totals"][0]["version"], "1.2.3");
    assert_holds(report["cases"][2]["hooks"].to_string(), &["./saw.sh c", "echo $1"]);
}
