//! Times a call late in a long session against an early one.
//!
//! The agent is left out, since its own time grows with the session. Where it starts the bridge for each event, a made-up
//! record of the session stands in for it. Where it loads a shim, a driver does: it loads the installed shim, holds a
//! made-up conversation, and for each line that it reads makes a call and prints the milliseconds and the refusal.

use std::fs::{self, File};
use std::io::Write;

use anyhow::{Result, ensure};
use serde_json::{Value, json};

use super::Bench;
use super::dialogue::Dialogue;
use super::race::{Side, medians};
use super::scene::{OMP_GUARD, SETTINGS, Scene, settings};
use super::table::Row;

const LATE: usize = 10_000;
const ROUNDS: usize = 100;

/// A program that stands in for a host which loads a shim.
struct Driver {
    host: &'static str,
    runtime: &'static str,
    file: &'static str,
    source: &'static str,
}

const DRIVERS: [Driver; 3] = [
    Driver {
        host: "omp",
        runtime: "bun",
        file: "driver.ts",
        source: include_str!("omp_driver.ts"),
    },
    Driver {
        host: "aru",
        runtime: "python3",
        file: "driver.py",
        source: include_str!("aru_driver.py"),
    },
    Driver {
        host: "opencode",
        runtime: "bun",
        file: "driver.ts",
        source: include_str!("opencode_driver.ts"),
    },
];

/// What `host` records for one call and its result.
fn records(host: &str, number: usize) -> String {
    let id = format!("call-{number}");
    let input = json!({"command": "ls"});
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
    event["session_id"] = id.into();
    event["tool_input"] = input;
    event["cwd"] = json!(scene.project);
    event["transcript_path"] = json!(path);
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

/// As [`session`], through the host's shim.
fn driven_session<'a>(scene: &Scene<'_>, driver: &Driver, calls: usize) -> Result<Side<'a>> {
    fs::write(scene.project.join(driver.file), driver.source)?;
    let line = format!("exec {} {} {calls}", driver.runtime, driver.file);
    let mut running = Dialogue::start(scene.shell(&line))?;
    Ok(Box::new(move || {
        let (time, refusal): (f64, String) = serde_json::from_str(&running.exchange("call\n")?)?;
        // A bridge that fails blocks too, but in other words.
        ensure!(refusal.contains("the guard objects"), "the guard did not object: {refusal}");
        Ok(time)
    }))
}

pub(super) fn call(bench: &Bench, host: &'static str) -> Result<Row> {
    let hooks = settings(0, &["echo the guard objects >&2; exit 2".into()]);
    let guard = if host == "claude" { OMP_GUARD } else { (SETTINGS, &*hooks) };
    let early_scene = Scene::bridged(bench, &[guard], host)?;
    let late_scene = Scene::bridged(bench, &[guard], host)?;
    let after = |scene, calls| match DRIVERS.iter().find(|driver| driver.host == host) {
        Some(driver) => driven_session(scene, driver, calls),
        None => session(scene, host, calls),
    };
    let sides = [after(&early_scene, 0)?, after(&late_scene, LATE)?];
    let [early, late] = medians(bench.scaled(ROUNDS), sides)?;
    let work = format!("Under {host}, a call after 10,000 others");
    Ok(Row::new((&work, late), ("one of the first 110", early), 1.2))
}
