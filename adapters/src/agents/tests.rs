//! What holds for the table of every agent that runs commands.

use std::{fs, process::Command};

use hookspan_core::{Decision, Scope, adapter::Registration};
use serde_json::json;

use super::TABLES;
use crate::{
    command::{
        answer::HookAnswer,
        registration::{entry_line, launcher},
    },
    fixture::Project,
};

#[test]
fn an_answer_is_read_as_it_was_written() {
    for row in TABLES.iter().flat_map(|table| table.rows) {
        let keys = row.keys;
        for decision in keys.words.iter().map(|(decision, _)| *decision).chain([Decision::None]) {
            let text = |key: Option<&str>| key.map(String::from);
            let answer = HookAnswer {
                decision,
                reason: text(keys.reason),
                input: keys.input.map(|_| json!({"a": 1})),
                result: keys.result.map(|_| json!([2])),
                prompt: text(keys.prompt),
                context: text(keys.context),
                notice: text(keys.notice),
                halt: text(keys.halt.map(|(_, why)| why)),
            };
            assert_eq!(keys.read(&keys.write(row.name, answer.clone())), answer, "{}", row.name);
        }
    }
}

#[test]
fn without_a_working_binary_or_launcher_gates_block_and_nothing_else_does() {
    for table in TABLES {
        let manifest = format!(".hookspan/{}.json", table.system);
        let project = Project::with(&[]);
        let bridge = Registration::new(Scope::Project, &manifest, &project.places);
        let script = launcher::of_bridge(table, &bridge);
        // A shell that is given `hook` as its script fails, as a binary that refuses its arguments would.
        let launchers = [
            Some(script.replace('\n', "\r\n")),
            Some(script),
            Some(String::new()),
            Some("<<<<<<< (".into()),
            None,
        ];
        for (text, binary) in
            launchers.iter().flat_map(|text| [(text, "/nonexistent"), (text, "/bin/sh")])
        {
            match text {
                Some(text) => project.write(&launcher::path(table, &bridge), text),
                None => {
                    drop(fs::remove_file(project.places.resolve(&launcher::path(table, &bridge))))
                }
            }
            for row in table.registered(None) {
                let handler = entry_line::handler(table, &bridge, row);
                let run = |off: &str| {
                    let mut shell = Command::new("/bin/sh");
                    shell
                        .args(["-c", handler["command"].as_str().unwrap()])
                        .env_clear()
                        .current_dir(&project.places.project);
                    shell.envs(
                        ["CLAUDE_PROJECT_DIR", "COPILOT_PROJECT_DIR"]
                            .map(|name| (name, &project.places.project)),
                    );
                    shell.envs([("HOOKSPAN_BIN", binary), ("HOOKSPAN_OFF", off)]).output().unwrap()
                };
                let output = run("");
                let kind = row.kind;
                let answer =
                    row.keys.read(&serde_json::from_slice(&output.stdout).unwrap_or_default());
                let objects = output.status.code() == Some(2)
                    || answer.decision == Decision::Deny
                    || answer.result.is_some()
                    || !output.status.success() && handler["onFailure"] == "block";
                let is_gate = kind.fails_closed() || kind == hookspan_core::EventKind::AfterTool;
                assert_eq!(objects, is_gate, "{} {} {binary} {text:?}", table.system, row.name);
                assert!(run("1").status.success(), "{}", row.name);
            }
        }
    }
}
