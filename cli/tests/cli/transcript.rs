//! The transcript that Claude Code's hooks get under an agent that starts a process for each event.

use std::fs;

use assert_cmd::Command;
use serde_json::{Value, json};

use crate::project::{Project, settings};

fn reply(number: usize, result: Option<&str>) -> Value {
    let result = result.map(|text| json!([{"functionResponse": {"response": {"output": text}}}]));
    let call = json!({"name": "glob", "id": format!("c{number}"), "args": {"pattern": "*"}, "result": result});
    json!({"type": "gemini", "id": number, "timestamp": "2026-01-01T00:00:00.000Z", "toolCalls": [call]})
}

/// The path and the text of the transcript that a hook finds when Gemini's record holds `records`.
fn seen(project: &Project, agent: u32, records: &[Value]) -> (String, String) {
    project.write("record", records.iter().map(|one| format!("{one}\n")).collect::<String>());
    let event = json!({
        "session_id": "s", "timestamp": "", "hook_event_name": "BeforeTool", "cwd": project.root,
        "transcript_path": project.path("record"), "tool_name": "glob", "tool_input": {"pattern": "*"},
    });
    let hook =
        project.command(&["hook", "--host", "gemini", "--manifest", ".hookspan/gemini.json"]);
    let mut hook = Command::from_std(hook);
    hook.env("HOOKSPAN_AGENT_PID", agent.to_string())
        .write_stdin(event.to_string())
        .assert()
        .success();
    let payload: Value = serde_json::from_str(&project.read("payload")).unwrap();
    let path = payload["transcript_path"].as_str().unwrap();
    (path.into(), fs::read_to_string(path).unwrap())
}

#[test]
fn a_transcript_that_grows_event_by_event_is_the_same_as_one_written_at_once() {
    let project =
        Project::with(&[(".claude/settings.json", &settings("PreToolUse", "", "cat > payload"))]);
    project.run("migrate --to gemini --allow-weaker").success();
    let agent = std::process::id();
    let other = std::os::unix::process::parent_id();
    let done = |numbers: std::ops::Range<usize>| numbers.map(|number| reply(number, Some("found")));
    let mut records = Vec::new();
    let steps: [Vec<Value>; 4] = [
        vec![reply(0, None)],
        done(0..1).chain([reply(1, None)]).collect(),
        vec![],
        done(1..100).collect(),
    ];
    let mut states = steps
        .map(|step| {
            records.extend(step);
            records.clone()
        })
        .to_vec();
    // A record that has been replaced, as by a rewind.
    states.push(done(200..202).collect());
    for (records, lines) in states.iter().zip([1, 3, 3, 200, 4]) {
        let (_, grown) = seen(&project, agent, records);
        let (path, whole) = seen(&project, other, records);
        assert_eq!((grown.lines().count(), &grown), (lines, &whole));
        fs::remove_file(path).unwrap();
    }
}
