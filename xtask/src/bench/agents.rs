//! A real agent making 50 calls under one guard: written for that agent, and bridged from each other.

use anyhow::{Context, Result};
use serde_json::{Value, json};

use super::Bench;
use super::race::{Process, Side, medians};
use super::scene::{ARU_GUARD, CLAUDE_GUARD, Call, OMP_GUARD, Scene};
use super::table::Row;
use crate::install::MEASURED;

const CALLS: usize = 50;
const ROUNDS: usize = 7;

/// The last call is one that the guard must block.
fn case(dialect: &str) -> String {
    let mut steps: Vec<_> =
        (1..CALLS).map(|call| json!({"run": format!("echo {call} > ran")})).collect();
    steps.push(json!({"run": "echo forbidden > ran"}));
    let mut case = json!({
        "format": 1, "shows": "A guard sees 50 calls.", "requirement": "", "level": "core", "confirmed": "",
        "steps": steps, "expect": [{"file": "ran", "contains": (CALLS - 1).to_string()}],
    });
    let file = |(name, text): (&str, &str)| json!({name: text});
    match dialect {
        "omp" => case["files"] = file(OMP_GUARD),
        "aru" => case["files"] = file(ARU_GUARD),
        _ => case["hooks"] = json!({"PreToolUse": {"matcher": "Bash", "command": CLAUDE_GUARD}}),
    }
    case.to_string()
}

pub(super) fn fifty_calls(bench: &Bench) -> Result<Vec<Row>> {
    let names = MEASURED.map(|agent| agent.name);
    let cases = names.map(|name| (format!("cases/{name}/bench/calls.json"), case(name)));
    let scene = Scene::new(bench, &cases.each_ref().map(|(name, text)| (&**name, &**text)))?;
    let input = scene.message("claude", &Call::of("ls"));
    let guard = Process { command: scene.shell(CLAUDE_GUARD), input, prints: "" };
    let [command] = medians(200, [guard.side()])?;
    let mut rows = Vec::new();
    for (home, host) in names.into_iter().enumerate() {
        let times = medians(ROUNDS, names.map(|dialect| run(&scene, dialect, host)))?;
        for (dialect, time) in names.into_iter().zip(times).filter(|(name, _)| *name != host) {
            // A module's own time is next to nothing; a command's is that of its shell.
            let own = if dialect == "claude" { command * CALLS as f64 } else { 0.0 };
            let work = format!("Real {host}, 50 calls, a guard from {dialect}");
            rows.push(Row::new((&work, time - own), ("its own guard", times[home]), 1.05));
        }
    }
    Ok(rows)
}

/// The suite's own time for the case, from staging its files to the agent's exit.
fn run<'a>(scene: &'a Scene<'_>, dialect: &str, host: &str) -> Side<'a> {
    let args =
        format!("conformance --cases cases --dialect {dialect} --subject {host} --format json");
    Box::new(move || {
        let (report, _) = scene.hookspan(&args, r#""status": "pass""#).output()?;
        let seconds = serde_json::from_str::<Value>(&report)?["cases"][0]["seconds"].as_f64();
        Ok(seconds.context("the report has no time")? * 1e3)
    })
}
