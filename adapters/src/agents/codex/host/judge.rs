//! Puts a handler's question to Codex's model, in a thread that cannot write and leaves no record.

use std::{fs, io, path::PathBuf};

use hookspan_core::{System, adapter::Failure};
use serde_json::{Map, Value, json};

use super::program::{greet, listed_hooks, request};
use crate::command::{
    host::{
        judge::{JudgeRun, Progress, TIME_TO_START},
        run::Run,
    },
    registration::entry_line::mark,
};

/// The features that give a model tools or text of their own.
const FEATURES: [&str; 18] = [
    "apps",
    "browser_use",
    "code_mode",
    "code_mode_only",
    "computer_use",
    "goals",
    "image_generation",
    "memories",
    "multi_agent",
    "multi_agent_v2",
    "plugins",
    "request_permissions_tool",
    "shell_snapshot",
    "sleep_tool",
    "standalone_web_search",
    "tool_suggest",
    "unified_exec_tty",
    "view_image",
];
/// The other switches that do.
const SWITCHES: [&str; 4] = [
    "agents.enabled",
    "skills.include_instructions",
    "tools.experimental_request_user_input.enabled",
    "tools.update_plan.enabled",
];
const WAIVES_APPROVAL: &str = "--dangerously-bypass-hook-trust";

pub(super) fn ask(judge: &JudgeRun<'_>) -> Result<String, Failure> {
    let server = start_turn(judge).map_err(|error| judge.unavailable(error))?;
    judge.last_message(server, progress)
}

fn start_turn(judge: &JudgeRun<'_>) -> io::Result<Run> {
    let JudgeRun { question, session, .. } = judge;
    let mut command = judge.command()?;
    command.arg("app-server");
    // They may define the session's provider.
    for setting in judge.options(&["-c", "--config"]) {
        command.args(["--config", setting]);
    }
    command.arg("--config").arg(format!("model_catalog_json={}", json!(catalog(judge)?)));
    let mut server = Run::start(&mut command, TIME_TO_START)?;
    greet(&mut server)?;
    let thread = json!({
        "config": settings(&mut server, judge)?,
        "model": session.model,
        "modelProvider": session.provider,
        "baseInstructions": question.system,
        "ephemeral": true,
        "sandbox": "read-only",
        "approvalPolicy": "never",
    });
    let thread = request(&mut server, "thread/start", thread)?["thread"]["id"].take();
    // In a turn's own input, Codex would put a skill's text in place of `$name`.
    let text = json!({"type": "input_text", "text": question.prompt});
    let items = json!([{"type": "message", "role": "user", "content": [text]}]);
    request(&mut server, "thread/inject_items", json!({"threadId": thread, "items": items}))?;
    let input = json!([{"type": "text", "text": "Give your verdict."}]);
    request(&mut server, "turn/start", json!({"threadId": thread, "input": input}))?;
    Ok(server)
}

/// Writes Codex's list of models without the tools that it gives them, which no setting turns off.
fn catalog(judge: &JudgeRun<'_>) -> io::Result<PathBuf> {
    let run = Run::start(judge.command()?.args(["debug", "models"]), TIME_TO_START)?;
    let lines: Vec<_> = std::iter::from_fn(|| run.line().transpose()).collect::<io::Result<_>>()?;
    let mut catalog: Value = serde_json::from_str(&lines.concat())
        .map_err(|_| io::Error::other("`codex debug models` lists no models"))?;
    let models = catalog.get_mut("models").and_then(Value::as_array_mut).into_iter().flatten();
    for model in models.filter(|model| model.is_object()) {
        model["apply_patch_tool_type"] = Value::Null;
        model["experimental_supported_tools"] = json!([]);
        if !judge.question.tools {
            model["tool_mode"] = "direct".into();
        }
    }
    let file = judge.folder().join("models.json");
    fs::write(&file, catalog.to_string())?;
    Ok(file)
}

/// The thread's settings: a shell and the hooks for an `agent` handler, and neither for a `prompt` handler.
fn settings(server: &mut Run, judge: &JudgeRun<'_>) -> io::Result<Value> {
    let has_tools = judge.question.tools;
    let is_waived = judge.arguments.iter().any(|word| word == WAIVES_APPROVAL);
    let guards = |hook: &Value| {
        hook["eventName"] == "preToolUse"
            && hook["command"].as_str().is_some_and(|line| line.contains(&mark(System::Codex)))
            && hook["enabled"] != false
            && (is_waived || hook["trustStatus"] == "trusted" || hook["isManaged"] == true)
    };
    let folder = &judge.session.cwd;
    if has_tools && !listed_hooks(server, folder)?.as_array().into_iter().flatten().any(guards) {
        return Err(io::Error::other("it runs no hooks there, so no guard would see its calls"));
    }
    let stored = request(server, "config/read", json!({"cwd": folder.to_string_lossy()}))?;
    let names = stored["config"]["mcp_servers"].as_object().into_iter().flat_map(Map::keys);
    let servers: Map<_, _> = names.map(|name| (name.clone(), json!({"enabled": false}))).collect();
    let mut settings = json!({
        "features.hooks": has_tools,
        "features.shell_tool": has_tools,
        "bypass_hook_trust": is_waived,
        "mcp_servers": servers,
        "notify": [],
        "project_doc_max_bytes": 0,
        "web_search": "disabled",
    });
    for feature in FEATURES {
        settings[format!("features.{feature}")] = false.into();
    }
    for switch in SWITCHES {
        settings[switch] = false.into();
    }
    Ok(settings)
}

fn progress(line: &Value) -> Progress {
    let item = &line["params"]["item"];
    let turn = &line["params"]["turn"];
    match line["method"].as_str() {
        Some("item/completed") if item["type"] == "agentMessage" => {
            Progress::Said(item["text"].as_str().unwrap_or_default().into())
        }
        Some("turn/completed") if turn["status"] == "completed" => Progress::Finished,
        Some("turn/completed") => {
            Progress::Failed(turn["error"]["message"].as_str().unwrap_or("it failed").into())
        }
        _ => Progress::Nothing,
    }
}
