//! Claude Code's tools, to and from actions.

mod diff;
pub(super) mod response;

use std::{path::Path, time::Duration};

use hookspan_core::{
    Action, ActionKind as Kind, Scope, ToolCall,
    adapter::{Analysis, Opaque, ToolSpec, Tools, Workplace},
};
use serde_json::{Value, json};

use super::{Claude, home::payload::present_fields, host::register};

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

/// The server and the tool in the name of an MCP tool.
pub(super) fn mcp_parts(name: &str) -> Option<(&str, &str)> {
    name.strip_prefix("mcp__")?.split_once("__")
}

/// A call's input as hooks are shown it: paths absolute, and defaults filled in.
pub(super) fn normalised(call: &ToolCall, at: Workplace<'_>) -> Value {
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
    fn cd_lasts(&self) -> bool {
        true
    }

    fn table(&self) -> &'static [ToolSpec] {
        TABLE
    }

    fn analyse(&self, call: &ToolCall, at: Workplace<'_>) -> Result<Analysis, Opaque> {
        let action = action(call, at).map_err(|field| {
            Opaque::new(
                TABLE.iter().find(|row| row.name == call.name).map_or(&[], |row| row.kinds),
                format!("the required parameter `{field}` is missing"),
            )
        })?;
        let approximate = matches!(call.name.as_str(), "NotebookEdit" | "Monitor" | "PowerShell");
        Ok(Analysis::new(vec![action], approximate))
    }

    fn present(&self, action: &Action, at: Workplace<'_>) -> Vec<ToolCall> {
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
        at: Workplace<'_>,
    ) -> Result<Value, String> {
        let cannot = || format!("{} cannot do what the hook changed the call to", original.name);
        let old = action(original, at).map_err(|_| cannot())?;
        match (&old, new) {
            (old, new) if old == new => return Ok(original.input.clone()),
            // Claude Code takes only an object as a call's new input.
            (_, Action::Other { input, .. } | Action::Mcp { arguments: input, .. })
                if !input.is_object() =>
            {
                return Err(cannot());
            }
            (Action::Other { name: a, .. }, Action::Other { name: b, input }) if a == b => {
                return Ok(input.clone());
            }
            (Action::Edit { old: was, .. }, Action::Edit { path, old, new, .. })
                if original.name == "NotebookEdit" && was == old =>
            {
                let mut input = original.input.clone();
                input["notebook_path"] = text(path).into();
                input["new_source"] = new.as_str().into();
                return Ok(input);
            }
            _ if original.name == "NotebookEdit" => return Err(cannot()),
            _ => {}
        }
        let (Some(before), Some(after)) = (call(&old, at), call(new, at)) else {
            return Err(cannot());
        };
        if before.name != after.name {
            return Err(cannot());
        }
        // Only what differs is touched, so that fields which no action holds survive.
        let mut input = original.input.as_object().cloned().unwrap_or_default();
        let (was, now) = (fields(before.input), fields(after.input));
        input.retain(|key, _| now.contains_key(key) || !was.contains_key(key));
        input.extend(now.into_iter().filter(|(key, value)| was.get(key) != Some(value)));
        Ok(input.into())
    }
}

fn fields(input: Value) -> hookspan_core::Fields {
    if let Value::Object(fields) = input { fields } else { hookspan_core::Fields::new() }
}

fn text(path: &Path) -> String {
    path.to_string_lossy().into_owned()
}

/// What a call does, or the name of a field that it lacks.
fn action(call: &ToolCall, at: Workplace<'_>) -> Result<Action, &'static str> {
    let input = &call.input;
    let maybe = |key: &str| input[key].as_str().map(String::from);
    let need = |key: &'static str| maybe(key).ok_or(key);
    let path = |key| need(key).map(|path| at.absolute(&path));
    let each = |list: &str, key: &str| -> Vec<String> {
        let items = input[list].as_array().into_iter().flatten();
        items.filter_map(|item| item[key].as_str().map(String::from)).collect()
    };
    let other = |name: &str| Action::Other { name: name.into(), input: input.clone() };
    Ok(match call.name.as_str() {
        "Bash" | "PowerShell" => Action::Run {
            command: need("command")?,
            cwd: None,
            timeout: input["timeout"]
                .as_f64()
                .and_then(|millis| Duration::try_from_secs_f64(millis / 1000.0).ok()),
            background: input["run_in_background"] == true,
        },
        "Monitor" if input["command"].is_string() => {
            Action::Run { command: need("command")?, cwd: None, timeout: None, background: true }
        }
        "Read" => Action::Read {
            path: path("file_path")?,
            first_line: input["offset"].as_u64().map(|line| line.max(1)),
            lines: input["limit"].as_u64(),
        },
        "Write" => Action::Write { path: path("file_path")?, content: need("content")? },
        "Edit" => Action::Edit {
            path: path("file_path")?,
            old: need("old_string")?,
            new: need("new_string")?,
            all: input["replace_all"] == true,
        },
        "NotebookEdit" => Action::Edit {
            path: path("notebook_path")?,
            old: String::new(),
            new: maybe("new_source").unwrap_or_default(),
            all: false,
        },
        "Glob" => Action::Glob { pattern: need("pattern")?, path: path("path").ok() },
        "Grep" => {
            Action::Grep { pattern: need("pattern")?, path: path("path").ok(), glob: maybe("glob") }
        }
        "Agent" | "Task" => {
            Action::Delegate { task: need("prompt")?, agent: maybe("subagent_type") }
        }
        "WebFetch" => Action::Fetch { url: need("url")? },
        "WebSearch" => Action::WebSearch { query: need("query")? },
        "Skill" => {
            Action::Skill { name: need("skill")?, arguments: maybe("args").unwrap_or_default() }
        }
        "EnterPlanMode" => Action::EnterPlan,
        "ExitPlanMode" => Action::ExitPlan { plan: maybe("plan").unwrap_or_default() },
        "TodoWrite" => Action::Todos { items: each("todos", "content") },
        "AskUserQuestion" => Action::Question { text: each("questions", "question").join("\n") },
        name => match mcp_parts(name) {
            Some((server, tool))
                if Scope::ALL.iter().any(|&scope| register::server_name(scope) == server) =>
            {
                other(tool)
            }
            Some((server, tool)) => {
                Action::Mcp { server: server.into(), tool: tool.into(), arguments: input.clone() }
            }
            None => other(name),
        },
    })
}

/// The one call that does `action`, if a tool can.
fn call(action: &Action, at: Workplace<'_>) -> Option<ToolCall> {
    let (name, input) = match action {
        Action::Run { command, cwd, timeout, background } => {
            let quoter = shlex::Quoter::new().allow_nul(true);
            // Bash has no field for a directory, and a guard must know where the command runs.
            let command = match cwd.as_deref().filter(|cwd| *cwd != at.cwd) {
                Some(cwd) => &format!("cd {} && {command}", quoter.quote(&text(cwd)).ok()?),
                None => command,
            };
            let timeout = timeout.and_then(|limit| u64::try_from(limit.as_millis()).ok());
            let background = background.then_some(true);
            (
                "Bash",
                json!({"command": command, "timeout": timeout, "run_in_background": background}),
            )
        }
        Action::Read { path, first_line, lines } => {
            ("Read", json!({"file_path": text(path), "offset": first_line, "limit": lines}))
        }
        Action::Write { path, content } => {
            ("Write", json!({"file_path": text(path), "content": content}))
        }
        Action::Edit { path, old, new, all } => (
            "Edit",
            json!({"file_path": text(path), "old_string": old, "new_string": new, "replace_all": all}),
        ),
        Action::Grep { pattern, path, glob } => {
            // Other agents' searches show the lines, which Claude Code's does only when asked.
            let path = path.as_deref().map(text);
            (
                "Grep",
                json!({"pattern": pattern, "path": path, "glob": glob, "output_mode": "content"}),
            )
        }
        Action::Glob { pattern, path } => {
            ("Glob", json!({"pattern": pattern, "path": path.as_deref().map(text)}))
        }
        Action::Fetch { url } => ("WebFetch", json!({"url": url, "prompt": ""})),
        Action::WebSearch { query } => ("WebSearch", json!({"query": query})),
        Action::Delegate { task, agent } => {
            let description = task.split_whitespace().take(5).collect::<Vec<_>>().join(" ");
            ("Agent", json!({"description": description, "prompt": task, "subagent_type": agent}))
        }
        Action::Skill { name, arguments } => {
            ("Skill", json!({"skill": name, "args": (!arguments.is_empty()).then_some(arguments)}))
        }
        Action::EnterPlan => ("EnterPlanMode", json!({})),
        Action::ExitPlan { plan } => ("ExitPlanMode", json!({"plan": plan})),
        Action::Todos { items } => {
            let todo = |item| json!({"content": item, "status": "pending", "activeForm": item});
            ("TodoWrite", json!({"todos": items.iter().map(todo).collect::<Vec<_>>()}))
        }
        Action::Question { text } => {
            let question =
                json!({"question": text, "header": "", "options": [], "multiSelect": false});
            ("AskUserQuestion", json!({"questions": [question]}))
        }
        Action::Mcp { server, tool, arguments } => {
            let odd = |c: char| !c.is_ascii_alphanumeric() && !"_-".contains(c);
            let name = format!("mcp__{server}__{tool}").replace(odd, "_");
            return Some(ToolCall::new(name, arguments.clone()));
        }
        Action::Other { name, input } => return Some(ToolCall::new(name, input.clone())),
        _ => return None,
    };
    Some(ToolCall::new(name, present_fields(input).collect()))
}

#[cfg(test)]
mod tests;
