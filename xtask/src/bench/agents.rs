//! Times 50 calls on a real agent with a bridged guard, against the same guard in the agent's own form.

use anyhow::{Context, Result};
use serde_json::{Value, json};

use super::Bench;
use super::race::{Process, Side, medians};
use super::scene::{ARU_GUARD, CLAUDE_GUARD, Call, OMP_GUARD, Scene};
use super::table::Row;

const CALLS: usize = 50;
const ROUNDS: usize = 5;

const OPENCODE_GUARD: (&str, &str) =
    (".opencode/plugins/guard.ts", include_str!("../../../fixtures/bench/opencode.ts"));

/// Every form of the guard looks at a call and at its result. The last call is one that it must block.
fn case(dialect: &str) -> String {
    let mut steps: Vec<_> =
        (1..CALLS).map(|call| json!({"run": format!("echo {call} > ran")})).collect();
    steps.push(json!({"run": "echo forbidden > ran"}));
    let mut case = json!({
        "format": 1, "shows": "A guard sees 50 calls.", "requirement": "", "level": "core", "confirmed": "",
        "steps": steps, "expect": [{"file": "ran", "contains": (CALLS - 1).to_string()}],
    });
    let file = |(name, text): (&str, &str)| json!({name: text});
    let groups = json!([{"hooks": [{"type": "command", "command": CLAUDE_GUARD}]}]);
    let entries = json!([{"type": "command", "bash": CLAUDE_GUARD}]);
    let usual = json!({"hooks": {"PreToolUse": groups, "PostToolUse": groups}});
    case["files"] = match dialect {
        "omp" => file(OMP_GUARD),
        "aru" => file(ARU_GUARD),
        "opencode" => file(OPENCODE_GUARD),
        "codex" => json!({".codex/hooks.json": usual.to_string()}),
        "copilot" => {
            let hooks =
                json!({"version": 1, "hooks": {"preToolUse": entries, "postToolUse": entries}});
            json!({".github/hooks/guard.json": hooks.to_string()})
        }
        "gemini" => {
            let hooks = json!({"hooks": {"BeforeTool": groups, "AfterTool": groups}});
            json!({".gemini/settings.json": hooks.to_string()})
        }
        _ => json!({".claude/settings.json": usual.to_string()}),
    };
    case.to_string()
}

/// Codex plays its default model.
pub(super) fn fifty_calls(bench: &Bench, host: &'static str) -> Result<Row> {
    let dialect = if host == "claude" { "omp" } else { "claude" };
    let cases = [host, dialect].map(|name| (format!("cases/{name}/bench/calls.json"), case(name)));
    let scene = Scene::new(bench, &cases.each_ref().map(|(name, text)| (&**name, &**text)))?;
    let input = scene.message("claude", &Call::of("ls"));
    let guard = Process { command: scene.shell(CLAUDE_GUARD), input, prints: "" };
    let [command] = medians(bench.scaled(200), [guard.side()])?;
    let sides = [host, dialect].map(|one| run(&scene, one, host));
    let [own, bridged] = medians(bench.scaled(ROUNDS), sides)?;
    // The agent's own guard is a module there, which starts no shell. That difference is not hookspan's.
    let has_modules = ["aru", "omp", "opencode"].contains(&host);
    let shells = if has_modules { command * 2.0 * CALLS as f64 } else { 0.0 };
    let work = format!("Real {host}, 50 calls, a guard from {dialect}");
    Ok(Row::new((&work, bridged - shells), ("its own guard", own), 1.15))
}

/// The suite's own time for the case, from staging its files to the agent's exit.
fn run<'a>(scene: &'a Scene<'_>, dialect: &str, host: &str) -> Side<'a> {
    let args = format!(
        "conformance --cases cases --dialect {dialect} --subject {host} --bridged --format json"
    );
    Box::new(move || {
        let (report, _) = scene.hookspan(&args, r#""status": "pass""#).output()?;
        let seconds = serde_json::from_str::<Value>(&report)?["cases"][0]["seconds"].as_f64();
        Ok(seconds.context("the report has no time")? * 1e3)
    })
}
