//! Claude Code's tools, to and from actions.

mod diff;
pub(super) mod results;

use std::path::Path;

use hookspan_core::{
    Action, ActionKind as Kind, ToolCall,
    adapter::{Analysis, Opaque, PathBase, ToolSpec, Tools, ToolsInfo},
};
use serde_json::{Value, json};

use super::Claude;
use crate::command::tools::{rows, rows::Tool};

/// The first of a kind is the one that hooks are shown.
static MAPPED: &[Tool] = &[
    Tool::new("Bash", Kind::Run, &["command", "", "timeout", "run_in_background"]),
    Tool::new("PowerShell", Kind::Run, &["command", "", "timeout", "run_in_background"]),
    Tool::new("Read", Kind::Read, &["file_path", "offset", "limit"]),
    Tool::new("Write", Kind::Write, &["file_path", "content"]),
    Tool::new("Edit", Kind::Edit, &["file_path", "old_string", "new_string", "replace_all"]),
    Tool::new("Glob", Kind::Glob, &["pattern", "path"]),
    Tool::new("Grep", Kind::Grep, &["pattern", "path", "glob"]),
    Tool::new("Agent", Kind::Delegate, &["prompt", "subagent_type"]),
    Tool::new("Task", Kind::Delegate, &["prompt", "subagent_type"]),
    Tool::new("WebFetch", Kind::Fetch, &["url"]),
    Tool::new("WebSearch", Kind::WebSearch, &["query"]),
    Tool::new("Skill", Kind::Skill, &["skill", "args"]),
    Tool::new("EnterPlanMode", Kind::EnterPlan, &[]),
    Tool::new("ExitPlanMode", Kind::ExitPlan, &["plan"]),
];

const fn tool(name: &'static str, kinds: &'static [Kind]) -> ToolSpec {
    ToolSpec::new(name, kinds)
}

static TABLE: &[ToolSpec] = &[
    tool("Bash", &[Kind::Run]),
    tool("Monitor", &[Kind::Run]),
    tool("PowerShell", &[Kind::Run]),
    tool("Read", &[Kind::Read]),
    tool("Write", &[Kind::Write]),
    tool("Edit", &[Kind::Edit]),
    tool("NotebookEdit", &[Kind::Edit]),
    tool("Glob", &[Kind::Glob]),
    tool("Grep", &[Kind::Grep]),
    tool("Agent", &[Kind::Delegate]),
    tool("WebFetch", &[Kind::Fetch]),
    tool("WebSearch", &[Kind::WebSearch]),
    tool("Skill", &[Kind::Skill]),
    tool("EnterPlanMode", &[Kind::EnterPlan]),
    tool("ExitPlanMode", &[Kind::ExitPlan]),
    tool("TodoWrite", &[Kind::Todos]),
    tool("AskUserQuestion", &[Kind::Question]),
    tool("ToolSearch", &[Kind::Other]),
    tool("Workflow", &[Kind::Other]),
    tool("EnterWorktree", &[Kind::Other]),
    tool("ExitWorktree", &[Kind::Other]),
    tool("CronCreate", &[Kind::Other]),
    tool("CronDelete", &[Kind::Other]),
    tool("CronList", &[Kind::Other]),
    tool("ListAgents", &[Kind::Other]),
    tool("SendMessage", &[Kind::Other]),
    tool("TaskCreate", &[Kind::Other]),
    tool("TaskUpdate", &[Kind::Other]),
    tool("TaskStop", &[Kind::Other]),
    tool("ScheduleWakeup", &[Kind::Other]),
    tool("ReportFindings", &[Kind::Other]),
];

/// A call's input as hooks are shown it: paths absolute, and defaults filled in.
pub(super) fn normalised(call: &ToolCall, at: PathBase<'_>) -> Value {
    let mut input = call.input.clone();
    let Some(fields) = input.as_object_mut() else { return input };
    let key = match call.name.as_str() {
        "Read" | "Write" | "Edit" => "file_path",
        "NotebookEdit" => "notebook_path",
        _ => return input,
    };
    if let Some(Value::String(path)) = fields.get_mut(key) {
        *path = at.absolute(path).to_string_lossy().into_owned();
    }
    if call.name == "Edit" {
        fields.entry("replace_all").or_insert(false.into());
    }
    input
}

impl Tools for Claude {
    fn info(&self) -> ToolsInfo {
        ToolsInfo { cd_lasts: true, reports_originals: true, ..ToolsInfo::DEFAULT }
    }

    fn table(&self) -> &'static [ToolSpec] {
        TABLE
    }

    fn analyse(&self, call: &ToolCall, at: PathBase<'_>) -> Result<Analysis, Opaque> {
        let action = action(call, at).map_err(|field| {
            Opaque::new(
                TABLE.iter().find(|row| row.name == call.name).map_or(&[], |row| row.kinds),
                format!("the required parameter `{field}` is missing"),
            )
        })?;
        let approximate = matches!(call.name.as_str(), "NotebookEdit" | "Monitor" | "PowerShell");
        Ok(Analysis::new(vec![action], approximate))
    }

    fn present(&self, action: &Action, at: PathBase<'_>) -> Vec<ToolCall> {
        // No tool deletes or moves, so guards on either of the two that change files see both.
        let touch = |path: &Path| {
            let edit = json!({"file_path": text(path), "old_string": "", "new_string": "", "replace_all": false});
            let write = json!({"file_path": text(path), "content": ""});
            [ToolCall::new("Edit", edit), ToolCall::new("Write", write)]
        };
        match action {
            Action::Delete { path } => touch(path).into(),
            Action::Move { from, to } => touch(from).into_iter().chain(touch(to)).collect(),
            other => call(other, at).into_iter().collect(),
        }
    }

    fn shown_as(&self, kind: Kind) -> &'static [&'static str] {
        match kind {
            Kind::Run => &["Bash"],
            Kind::Read => &["Read"],
            Kind::Write => &["Write"],
            Kind::Edit => &["Edit"],
            Kind::Delete | Kind::Move => &["Edit", "Write"],
            Kind::Grep => &["Grep"],
            Kind::Glob => &["Glob"],
            Kind::Fetch => &["WebFetch"],
            Kind::WebSearch => &["WebSearch"],
            Kind::Delegate => &["Agent", "Task"],
            Kind::Mcp => &["mcp__"],
            Kind::Skill => &["Skill"],
            Kind::EnterPlan => &["EnterPlanMode"],
            Kind::ExitPlan => &["ExitPlanMode"],
            Kind::Todos => &["TodoWrite"],
            Kind::Question => &["AskUserQuestion"],
            _ => &[],
        }
    }

    fn rewrite(
        &self,
        original: &ToolCall,
        _index: usize,
        new: &Action,
        at: PathBase<'_>,
    ) -> Result<Value, String> {
        let cannot = || format!("{} cannot do what the hook changed the call to", original.name);
        let old = action(original, at).map_err(|_| cannot())?;
        match (&old, new) {
            _ if original.name != "NotebookEdit" || old == *new => {
                rows::rewritten(original, &old, new, |action| call(action, at)).ok_or_else(cannot)
            }
            (Action::Edit { old: was, .. }, Action::Edit { path, old, new, .. }) if was == old => {
                let mut input = original.input.clone();
                input["notebook_path"] = text(path).into();
                input["new_source"] = new.as_str().into();
                Ok(input)
            }
            _ => Err(cannot()),
        }
    }
}

fn text(path: &Path) -> String {
    path.to_string_lossy().into_owned()
}

/// What a call does, or the name of a field that it lacks.
fn action(call: &ToolCall, at: PathBase<'_>) -> Result<Action, &'static str> {
    let input = &call.input;
    if let Some(tool) = MAPPED.iter().find(|tool| tool.name == call.name) {
        return tool.action(input, at);
    }
    let each = |list: &str, key: &str| -> Vec<String> {
        let items = input[list].as_array().into_iter().flatten();
        items.filter_map(|item| item[key].as_str().map(String::from)).collect()
    };
    Ok(match (call.name.as_str(), input["command"].as_str()) {
        ("Monitor", Some(command)) => {
            Action::Run { command: command.into(), cwd: None, timeout: None, background: true }
        }
        ("NotebookEdit", _) => Action::Edit {
            path: at.absolute(input["notebook_path"].as_str().ok_or("notebook_path")?),
            old: String::new(),
            new: input["new_source"].as_str().unwrap_or_default().into(),
            all: false,
        },
        ("TodoWrite", _) => Action::Todos { items: each("todos", "content") },
        ("AskUserQuestion", _) => {
            Action::Question { text: each("questions", "question").join("\n") }
        }
        _ => rows::unlisted(call),
    })
}

/// The one call that does `action`, if a tool can.
fn call(action: &Action, at: PathBase<'_>) -> Option<ToolCall> {
    let mapped = MAPPED.iter().find(|tool| tool.kind == action.kind());
    let (mut call, (key, value)) = match (mapped.map(|tool| tool.call(action, at)), action) {
        // Other agents' searches show the lines, which Claude Code's does only when asked.
        (Some(call), Action::Grep { .. }) => (call, ("output_mode", json!("content"))),
        (Some(call), Action::Fetch { .. }) => (call, ("prompt", json!(""))),
        (Some(call), Action::Delegate { task, .. }) => {
            let words: Vec<_> = task.split_whitespace().take(5).collect();
            (call, ("description", json!(words.join(" "))))
        }
        (None, Action::Todos { items }) => {
            let todo = |item| json!({"content": item, "status": "pending", "activeForm": item});
            (ToolCall::new("TodoWrite", json!({})), ("todos", items.iter().map(todo).collect()))
        }
        (None, Action::Question { text }) => {
            let question =
                json!({"question": text, "header": "", "options": [], "multiSelect": false});
            (ToolCall::new("AskUserQuestion", json!({})), ("questions", json!([question])))
        }
        (call, _) => return call.or_else(|| rows::unlisted_call(action)),
    };
    call.input[key] = value;
    Some(call)
}

#[cfg(test)]
mod tests;
