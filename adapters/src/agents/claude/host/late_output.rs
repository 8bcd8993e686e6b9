//! Shows hooks the output that reaches the model after its call has ended, as the result of that call.
//!
//! Claude Code saves long output, and that of a command in the background, to a file that the model
//! reads later. What a monitor prints, and the report of a subagent in the background, come as a prompt.

use std::io;

use hookspan_core::{EventKind as Kind, ToolCall, ToolResult};
use serde_json::{Value, json};

use super::{agent::places, capabilities::LATE_OUTPUT};
use crate::{command::host::incoming::Incoming, state::kept::Kept, turn::only_adds};

/// The fields of a response that name such a file or task.
const PLACES: [&str; 5] =
    ["backgroundOutputPath", "persistedOutputPath", "outputFile", "taskId", "agentId"];

/// Where the call is kept that has left a file or task. A resumed session may still read that file.
fn origin(name: &str) -> Kept {
    Kept::about(&places(), name, "late output")
}

/// Keeps `call` under the names of the files and tasks in its response.
pub(super) fn remember(event: &Incoming<'_>, call: &ToolCall, response: &Value) -> io::Result<()> {
    let names: Vec<_> = PLACES.iter().filter_map(|key| response[key].as_str()).collect();
    let has_ended = response["status"] == "completed";
    if names.is_empty() || has_ended || !event.hooks.may_suffer(&LATE_OUTPUT) {
        return Ok(());
    }
    let record = json!(call).to_string();
    names.into_iter().try_for_each(|name| origin(last_part(name)).write(&record))
}

/// The names of those files are random, so they are known however the model spells the path.
fn last_part(path: &str) -> &str {
    path.rsplit('/').next().unwrap_or_default()
}

fn kept_call(name: &str) -> Option<ToolCall> {
    serde_json::from_str(&origin(name).read()?).ok()
}

/// The call whose saved output `call` reads.
pub(super) fn read_by(call: &ToolCall) -> Option<ToolCall> {
    let path = match call.name.as_str() {
        "Read" => call.input["file_path"].as_str()?,
        "Grep" => call.input["path"].as_str()?,
        _ => return None,
    };
    kept_call(last_part(path))
}

/// Holds back the notification of a task if hooks take text out of it, and says whether it did.
/// The model then gets the changed text with the next call or prompt.
pub(super) fn hold_notification(event: &mut Incoming<'_>) -> bool {
    let prompt = event.text("prompt");
    let between = |tag: &str| {
        let (_, rest) = prompt.split_once(&format!("<{tag}>"))?;
        Some(rest.rsplit_once(&format!("</{tag}>"))?.0)
    };
    let is_notification =
        event.row.kind == Kind::PromptSubmit && prompt.starts_with("<task-notification>");
    let (true, Some(task)) = (is_notification, between("task-id")) else { return false };
    let Some(output) = between("event").or_else(|| between("result")) else { return false };
    let old = output.replace("&lt;", "<").replace("&gt;", ">").replace("&amp;", "&");
    let new = kept_call(task).and_then(|call| event.tool_ended(call, ToolResult::new(&old, false)));
    let Some(ToolResult { text: new, .. }) = new else { return false };
    if only_adds(&old, &new) {
        event.show_rewritten("task's output", &old, Some(new));
        return false;
    }
    event.draft.show(format!("Output of the task {task}:\n{new}"));
    event.keep_context();
    event.draft.block("A hook changed the output of a task in the background. The model gets the changed text with its next call or prompt.".into());
    true
}
