//! What a call costs late in a long session, under the agents whose record of it the bridge reads.

use std::fs::{self, File};
use std::io::Write;

use anyhow::Result;
use serde_json::{Value, json};

use super::Bench;
use super::race::{Side, medians};
use super::scene::{OMP_GUARD, SETTINGS, Scene, settings};
use super::table::Row;

const LATE: usize = 10_000;
const ROUNDS: usize = 100;

/// What `host` records for one call and its result.
fn records(host: &str, number: usize) -> String {
    let (id, input) = (format!("call-{number}"), json!({"command": "ls"}));
    let records = match host {
        "claude" => json!([
            {"type": "assistant", "message": {"id": id, "content": [{"type": "tool_use", "id": id, "name": "Bash", "input": input}]}},
            {"type": "user", "message": {"content": [{"type": "tool_result", "tool_use_id": id, "content": "a"}]}},
        ]),
        "codex" => json!([
            {"type": "event_msg", "payload": {"item": {"type": "CommandExecution", "id": format!("exec-{number}"), "command": ["ls"], "aggregated_output": "a"}}},
            {"type": "response_item", "payload": {"type": "custom_tool_call_output", "call_id": id, "output": "Script completed\nOutput:\na"}},
            // The next call's script is under way.
            {"type": "response_item", "payload": {"type": "custom_tool_call", "name": "exec", "call_id": format!("call-{}", number + 1), "input": "await tools.exec_command({cmd: 'ls'})"}},
        ]),
        "copilot" => json!([
            {"type": "assistant.message", "data": {"toolRequests": [{"name": "bash", "toolCallId": id, "arguments": input}]}},
            {"type": "tool.execution_complete", "data": {"toolCallId": id, "success": true, "result": {"content": "a"}}},
        ]),
        _ => json!([{"type": "gemini", "id": id, "toolCalls": [
            {"name": "run_shell_command", "id": id, "args": input, "result": [{"functionResponse": {"response": {"output": "a"}}}]},
        ]}]),
    };
    records.as_array().into_iter().flatten().map(|record| format!("{record}\n")).collect()
}

/// A session that has made `calls` calls, and makes one more each time.
fn session<'a>(scene: &'a Scene<'_>, host: &'a str, calls: usize) -> Result<Side<'a>> {
    let id = format!("after-{calls}");
    let path = scene.home().join(format!(".copilot/session-state/{id}/events.jsonl"));
    fs::create_dir_all(path.with_file_name(""))?;
    let mut record = File::create(&path)?;
    record
        .write_all((0..calls).map(|number| records(host, number)).collect::<String>().as_bytes())?;
    let input = json!({"command": "echo forbidden"});
    let mut event: Value = match host {
        "copilot" => {
            json!({"sessionId": id, "timestamp": 1, "toolName": "bash", "toolArgs": input})
        }
        "gemini" => {
            json!({"timestamp": "", "hook_event_name": "BeforeTool", "tool_name": "run_shell_command"})
        }
        "codex" => json!({"turn_id": "t", "hook_event_name": "PreToolUse", "tool_name": "Bash"}),
        _ => {
            json!({"permission_mode": "default", "hook_event_name": "PreToolUse", "tool_name": "Bash"})
        }
    };
    (event["session_id"], event["tool_input"]) = (id.into(), input);
    (event["cwd"], event["transcript_path"]) = (json!(scene.project), json!(path));
    let mut numbers = calls..;
    Ok(Box::new(move || {
        let number = numbers.next().unwrap_or_default();
        record.write_all(records(host, number).as_bytes())?;
        let maker = if host == "codex" { "exec" } else { "call" };
        event["tool_use_id"] = format!("{maker}-{number}").into();
        let mut bridge = scene.bridge(host, "the guard objects");
        bridge.command.env("HOOKSPAN_EVENT", "preToolUse");
        bridge.input = event.to_string();
        bridge.time()
    }))
}

pub(super) fn calls(bench: &Bench) -> Result<Vec<Row>> {
    let hooks = settings(0, &["echo the guard objects >&2; exit 2".into()]);
    let mut rows = Vec::new();
    for host in ["claude", "codex", "copilot", "gemini"] {
        let guard = if host == "claude" { OMP_GUARD } else { (SETTINGS, &*hooks) };
        let scene = Scene::bridged(bench, &[guard], host)?;
        let [early, late] =
            medians(ROUNDS, [session(&scene, host, 0)?, session(&scene, host, LATE)?])?;
        let work = format!("Under {host}, a call after 10,000 others");
        rows.push(Row::new((&work, late), ("one of the first 110", early), 1.2));
    }
    Ok(rows)
}
