//! Puts a handler's question to Gemini CLI's model, in a headless run.

use std::{fs, io, process::Command};

use hookspan_core::{
    Scope,
    adapter::{Failure, Tools},
};
use serde_json::{Value, json};

use super::{settings, tools};
use crate::command::{
    home::payload::uuid,
    host::judge::{JudgeRun, Progress},
    source::settings::setting,
    tools::rows::texts,
};

/// Without any tool Gemini sends an empty declaration, which Google's API may refuse. So a `prompt`
/// handler's model is offered this one, which has nothing to list there. The bridge refuses a call of it.
const IDLE_TOOL: &str = "list_background_processes";

pub(super) fn ask(judge: &JudgeRun<'_>) -> Result<String, Failure> {
    let session_id = uuid(&judge.folder());
    let mut command = command(judge).map_err(|error| judge.unavailable(error))?;
    command.args(["--session-id", &session_id]);
    let input = format!("{}\n\n{}", judge.question.system, as_text(&judge.question.prompt));
    let answer = judge.ask_headless(&mut command, &input, progress);
    // `--resume latest` would open this session in place of the user's. Its file ends in a part of its id.
    let ending = format!("-{}.jsonl", &session_id[..8]);
    if let Some(file) = judge.transcript().filter(|file| file.to_string_lossy().ends_with(&ending))
    {
        fs::remove_file(file).ok();
    }
    answer
}

/// Gemini attaches the file, resource or agent that follows an `@`, unless a backslash comes before it.
fn as_text(prompt: &str) -> String {
    if !prompt.contains('@') {
        return prompt.into();
    }
    let escaped = prompt.replace('@', r"\@");
    format!("One backslash was added before each at sign below. Read it without them.\n\n{escaped}")
}

fn command(judge: &JudgeRun<'_>) -> io::Result<Command> {
    let mut command = judge.command()?;
    command.args(["--approval-mode", "default", "--output-format", "stream-json", "--prompt", " "]);
    // An empty list would allow every server.
    command.args(["--allowed-mcp-server-names", "hookspan-allows-none"]);
    command.args(judge.options(&["-m", "--model"]).pop().map(|model| format!("--model={model}")));
    let policy = judge.folder().join("policy.toml");
    fs::write(&policy, denials(judge.question.tools))?;
    command.arg("--policy").arg(policy);
    for own in users_policies(judge) {
        command.args(["--policy", &own]);
    }
    Ok(command)
}

/// A policy that hides tools. It allows none, since that would outrank the user's own rules.
fn denials(has_tools: bool) -> String {
    let kept = if has_tools { tools::TOOLS.for_judge() } else { vec![IDLE_TOOL] };
    let all = tools::TOOLS.table().iter().map(|spec| spec.name);
    let denied = json!(all.filter(|name| !kept.contains(name)).collect::<Vec<_>>());
    format!("[[rule]]\ntoolName = {denied}\ndecision = \"deny\"\npriority = 999\n")
}

/// The policies of the user's session, which `--policy` would replace.
fn users_policies(judge: &JudgeRun<'_>) -> Vec<String> {
    let places = judge.places();
    let mut paths: Vec<_> = judge.options(&["--policy"]).into_iter().map(String::from).collect();
    if paths.is_empty() {
        let files = [Scope::User, Scope::Project].map(|scope| settings::file(scope, &places));
        let lists =
            files.iter().flatten().filter_map(|file| setting(&places, file, "/policyPaths"));
        paths.extend(lists.flat_map(|list| texts(&list, "")));
    }
    if paths.is_empty() {
        let usual = places.resolve(&settings::user_folder(&places)).join("policies");
        paths.push(usual.to_string_lossy().into());
    }
    paths
}

fn progress(line: &Value) -> Progress {
    match line["type"].as_str() {
        Some("message") if line["role"] == "user" => Progress::Asking,
        Some("message") => Progress::Added(line["content"].as_str().unwrap_or_default().into()),
        Some("tool_use") => Progress::Said(String::new()),
        Some("result") if line["status"] == "success" => Progress::Finished,
        Some("result") => {
            Progress::Failed(line["error"]["message"].as_str().unwrap_or("it failed").into())
        }
        _ => Progress::Nothing,
    }
}
