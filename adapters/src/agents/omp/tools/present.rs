//! Shows another agent's action as the omp call that a guard would most likely look for.
//!
//! Paths are relative to the agent's directory, as models write them, and never carry a selector,
//! which would defeat a guard that tests how they end.

use std::path::{Path, PathBuf};

use hookspan_core::{Action, ActionKind, ToolCall, adapter::PathBase};
use serde_json::{Value, json};

use super::{agent_in_omp, mcp, path};

pub(super) fn names(kind: ActionKind) -> &'static [&'static str] {
    match kind {
        ActionKind::Run => &["bash"],
        ActionKind::Read | ActionKind::Fetch | ActionKind::Skill => &["read"],
        ActionKind::Write => &["write"],
        ActionKind::Edit | ActionKind::Delete | ActionKind::Move => &["edit"],
        ActionKind::Grep => &["grep"],
        ActionKind::Glob => &["glob"],
        ActionKind::WebSearch => &["web_search"],
        ActionKind::Delegate => &["task"],
        ActionKind::Mcp => &[mcp::PREFIX],
        ActionKind::Todos => &["todo"],
        ActionKind::Question => &["ask"],
        ActionKind::EnterPlan => &["enter_plan"],
        ActionKind::ExitPlan => &["propose"],
        _ => &[],
    }
}

pub(super) fn calls(action: &Action, at: PathBase<'_>) -> Vec<ToolCall> {
    let spelled = |path: &Path| path::spelled(path, at);
    let inputs = match action {
        Action::Mcp { server, tool, arguments } => {
            return vec![ToolCall::new(mcp::minted(server, tool), arguments.clone())];
        }
        Action::Other { name, input } => return vec![ToolCall::new(name, input.clone())],
        Action::Move { from, to } => {
            let from = spelled(from);
            let to = spelled(to);
            vec![
                json!({"path": from, "paths": [from, to], "edits": [{"op": "update", "rename": to}]}),
                json!({"path": to, "paths": [from, to], "edits": [{"op": "update"}]}),
            ]
        }
        action => vec![input(action, at)],
    };
    let name = names(action.kind()).first().copied().unwrap_or("unknown");
    inputs.into_iter().map(|input| ToolCall::new(name, input)).collect()
}

/// The input of the one call that shows `action`.
pub(super) fn input(action: &Action, at: PathBase<'_>) -> Value {
    let spelled = |path: &PathBuf| path::spelled(path, at);
    let scope = |path: &Option<PathBuf>, glob: Option<&String>| match (path.as_ref(), glob) {
        (Some(path), Some(glob)) if path != at.cwd && !glob.starts_with('/') => {
            Some(format!("{}/{glob}", spelled(path)))
        }
        (_, Some(glob)) => Some(glob.clone()),
        (path, None) => path.map(spelled),
    };
    let mut input = match action {
        Action::Run { command, cwd, timeout, background } => json!({
            "command": command,
            "cwd": cwd.as_ref().map(spelled),
            "timeout": timeout.map(|limit| match limit.subsec_nanos() {
                0 => json!(limit.as_secs()),
                _ => json!(limit.as_secs_f64()),
            }),
            "async": background.then_some(true),
        }),
        Action::Read { path, first_line, lines } => {
            json!({"path": spelled(path), "offset": first_line, "limit": lines})
        }
        Action::Write { path, content } => json!({"path": spelled(path), "content": content}),
        Action::Edit { path, old, new, all } => json!({
            "path": spelled(path),
            "paths": [spelled(path)],
            "old_string": old,
            "new_string": new,
            "replace_all": all.then_some(true),
        }),
        Action::Delete { path } => {
            json!({"path": spelled(path), "paths": [spelled(path)], "edits": [{"op": "delete"}]})
        }
        Action::Grep { pattern, path, glob } => {
            json!({"pattern": pattern, "path": scope(path, glob.as_ref())})
        }
        Action::Glob { pattern, path } => json!({"path": scope(path, Some(pattern))}),
        Action::Fetch { url } => json!({"path": url}),
        Action::Skill { name, .. } => json!({"path": format!("skill://{name}")}),
        Action::WebSearch { query } => json!({"query": query}),
        Action::Delegate { task, agent } => {
            let agent = agent.as_deref().map_or("task", agent_in_omp);
            json!({"context": "", "tasks": [{"task": task, "agent": agent}]})
        }
        Action::Todos { items } => {
            json!({"op": "init", "list": [{"phase": "Tasks", "items": items}]})
        }
        Action::Question { text } => json!({"questions": [{"question": text, "options": []}]}),
        Action::ExitPlan { plan } => json!({"plan": plan}),
        _ => json!({}),
    };
    if let Some(fields) = input.as_object_mut() {
        fields.retain(|_, value| !value.is_null());
    }
    input
}
