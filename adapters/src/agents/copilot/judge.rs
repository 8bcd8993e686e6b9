//! Puts a handler's question to Copilot CLI's model, in a headless run.

use std::{env, fs, io, os::unix::fs::symlink, path::PathBuf, process::Command};

use hookspan_core::{Places, Scope, System, adapter::Failure};
use serde_json::{Map, Value};

use super::{settings, tools::TOOLS};
use crate::{
    command::{
        host::judge::{JudgeRun, Progress},
        source::settings::setting,
    },
    disk,
};

/// How the names start of what the run does not share with the user's Copilot.
const UNSHARED: [&str; 3] = ["session-", "logs", "mcp-config"];
/// Where a project lists its MCP servers.
const SERVER_LISTS: [&str; 2] = [".mcp.json", ".github/mcp.json"];

pub(super) fn ask(judge: &JudgeRun<'_>) -> Result<String, Failure> {
    let mut command = command(judge).map_err(|error| judge.unavailable(error))?;
    // Only a slash at the very start would make a command of it.
    let input = format!("{}\n\n{}", judge.question.system, judge.question.prompt);
    judge.ask_headless(&mut command, &input, progress)
}

fn command(judge: &JudgeRun<'_>) -> io::Result<Command> {
    let places = judge.places();
    let mut command = judge.command()?;
    command.env("COPILOT_HOME", own_folder(judge, &places)?);
    command.args(["--output-format=json", "--no-auto-update", "--no-custom-instructions"]);
    command.args(["--no-remote-export", "--disable-builtin-mcps"]);
    // An empty list would offer every tool.
    let tools = if judge.question.tools { TOOLS.for_judge().join(",") } else { "none".into() };
    command.arg(format!("--available-tools={tools}"));
    for list in SERVER_LISTS.iter().filter_map(|file| setting(&places, file, "/mcpServers")) {
        let names = list.as_object().into_iter().flat_map(Map::keys);
        command.args(names.map(|name| format!("--disable-mcp-server={name}")));
    }
    for name in ["--model", "--deny-tool"] {
        command.args(judge.options(&[name]).iter().map(|value| format!("{name}={value}")));
    }
    if judge.question.tools && is_projects_bridge() {
        command.arg("--trust-folder");
    }
    Ok(command)
}

/// Whether the user's session has loaded the project's hooks, which it may do without saved trust.
fn is_projects_bridge() -> bool {
    let users = format!("{}.{}.json", System::Copilot, Scope::User);
    !env::args_os().any(|word| word.to_string_lossy().ends_with(&users))
}

/// A folder with the user's settings, sign-in and hooks, and sessions of its own. Otherwise
/// `--continue` would open the judge's session, and the user's model could search it.
fn own_folder(judge: &JudgeRun<'_>, places: &Places) -> io::Result<PathBuf> {
    let folder = judge.folder().join("copilot");
    fs::create_dir(&folder)?;
    for path in disk::list(&places.resolve(&settings::user_folder(places)))? {
        let name = path.file_name().unwrap_or_default();
        if !UNSHARED.iter().any(|start| name.to_string_lossy().starts_with(start)) {
            symlink(&path, folder.join(name))?;
        }
    }
    Ok(folder)
}

fn progress(line: &Value) -> Progress {
    let text = |key: &str| line["data"][key].as_str().unwrap_or_default().to_owned();
    match line["type"].as_str() {
        Some("assistant.turn_start") => Progress::Asking,
        Some("assistant.message") => Progress::Said(text("content")),
        Some("session.error") => Progress::Failed(text("message")),
        Some("result") => Progress::Finished,
        _ => Progress::Nothing,
    }
}
