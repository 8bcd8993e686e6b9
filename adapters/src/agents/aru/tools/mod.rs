//! Aru's tools, to and from actions.

pub(super) mod results;

use std::{
    path::{Path, PathBuf},
    time::Duration,
};

use hookspan_core::{
    Action, ActionKind as Kind, ToolCall,
    adapter::{Analysis, CallError, Opaque, PathBase, ToolSpec, Tools, ToolsInfo},
    patch,
};
use serde_json::{Value, json};

use super::Aru;

/// The seconds that `bash` is given when the model names none.
const SHELL_SECONDS: u64 = 60;
const FILE_CHANGES: &[Kind] = &[Kind::Write, Kind::Edit, Kind::Delete, Kind::Move];

const fn tool(name: &'static str, kinds: &'static [Kind]) -> ToolSpec {
    ToolSpec::new(name, kinds)
}

static TABLE: &[ToolSpec] = &[
    tool("bash", &[Kind::Run]),
    tool("write_file", &[Kind::Write]),
    tool("edit_file", &[Kind::Edit]),
    tool("edit_files", &[Kind::Edit]),
    tool("apply_patch", FILE_CHANGES),
    tool("lsp_rename", &[Kind::Edit]),
    tool("read_file", &[Kind::Read]),
    tool("read_files", &[Kind::Read]),
    tool("lsp_definition", &[Kind::Read]),
    tool("lsp_hover", &[Kind::Read]),
    tool("lsp_references", &[Kind::Read]),
    tool("lsp_diagnostics", &[Kind::Read]),
    tool("grep_search", &[Kind::Grep]),
    tool("glob_search", &[Kind::Glob]),
    tool("list_directory", &[Kind::Glob]),
    tool("web_fetch", &[Kind::Fetch]),
    tool("web_search", &[Kind::WebSearch]),
    tool("delegate_task", &[Kind::Delegate]),
    tool("use_mcp_tool", &[Kind::Mcp]),
    tool("invoke_skill", &[Kind::Skill]),
    tool("enter_plan_mode", &[Kind::EnterPlan]),
    tool("exit_plan_mode", &[Kind::ExitPlan]),
    tool("create_task_list", &[Kind::Todos]),
    tool("update_task", &[Kind::Other]),
    tool("update_plan_step", &[Kind::Other]),
    tool("worktree_info", &[Kind::Other]),
    tool("memory_search", &[Kind::Other]),
    tool("memory_write", &[Kind::Other]),
    tool("rank_files", &[Kind::Other]),
];

/// The name that every system knows a subagent by.
pub(super) fn shared_agent_name(name: &str) -> String {
    match name.trim() {
        "" => "general-purpose".into(),
        name if name.eq_ignore_ascii_case("explorer") => "Explore".into(),
        name => name.into(),
    }
}

/// What `delegate_task` calls a subagent.
pub(super) fn own_agent_name(name: &str) -> &str {
    match name {
        "general-purpose" => "",
        "Explore" => "explorer",
        name => name,
    }
}

/// A call's arguments, read as leniently as Aru's validation reads them.
#[derive(Clone, Copy)]
struct Arguments<'a> {
    input: &'a Value,
    at: PathBase<'a>,
}

impl Arguments<'_> {
    fn text(self, key: &str) -> Result<String, CallError> {
        let text = self.input[key].as_str();
        text.map(Into::into)
            .ok_or_else(|| CallError::unclear(format!("`{key}` is missing or is not a string")))
    }

    fn optional(self, key: &str) -> Option<String> {
        self.text(key).ok().filter(|text| !text.is_empty())
    }

    fn path(self, key: &str) -> Result<PathBuf, CallError> {
        self.text(key).map(|path| self.at.absolute(&path))
    }

    fn folder(self, key: &str) -> Option<PathBuf> {
        self.path(key).ok().filter(|path| path != self.at.cwd)
    }

    fn seconds(self, key: &str) -> Option<Duration> {
        let value = &self.input[key];
        let number = value.as_f64().or_else(|| value.as_str()?.trim().parse().ok())?;
        Duration::try_from_secs_f64(number).ok()
    }

    fn line(self, key: &str) -> Option<u64> {
        let value = &self.input[key];
        value.as_u64().or_else(|| value.as_str()?.trim().parse().ok()).filter(|&line| line > 0)
    }

    fn each<T>(
        self,
        key: &str,
        read: impl Fn(Arguments<'_>) -> Result<T, CallError>,
    ) -> Result<Vec<T>, CallError> {
        let items = self.input[key].as_array().filter(|items| !items.is_empty());
        let items = items
            .ok_or_else(|| CallError::unclear(format!("`{key}` is empty or is not a list")))?;
        items.iter().map(|input| read(Arguments { input, at: self.at })).collect()
    }

    fn own_text(self) -> Result<String, CallError> {
        self.input
            .as_str()
            .map(Into::into)
            .ok_or_else(|| CallError::unclear("an item is not a string"))
    }

    fn edit(self, path_key: &str) -> Result<Action, CallError> {
        Ok(Action::Edit {
            path: self.path(path_key)?,
            old: self.text("old_string")?,
            new: self.text("new_string").unwrap_or_default(),
            all: self.input["replace_all"] == true,
        })
    }
}

fn whole_file(path: PathBuf) -> Action {
    Action::Read { path, first_line: None, lines: None }
}

fn actions(name: &str, args: Arguments<'_>) -> Result<Vec<Action>, CallError> {
    let other = || Action::Other { name: name.into(), input: args.input.clone() };
    Ok(vec![match name {
        "bash" => Action::Run {
            command: args.text("command")?,
            cwd: args.folder("working_directory"),
            timeout: args.seconds("timeout").filter(|&t| t != Duration::from_secs(SHELL_SECONDS)),
            background: args.input["run_in_background"] == true,
        },
        "write_file" => {
            Action::Write { path: args.path("file_path")?, content: args.text("content")? }
        }
        "edit_file" => args.edit("file_path")?,
        "edit_files" => return args.each("edits", |edit| edit.edit("path")),
        "apply_patch" => return patch::actions(&args.text("patch")?, args.at),
        "lsp_rename" => {
            return Err(CallError::unclear(
                "a rename changes files that it does not name; use edit_files",
            ));
        }
        "read_file" => {
            let first_line = args.line("start_line");
            let before = first_line.map_or(0, |line| line - 1);
            let lines = args.line("end_line").map(|last| last.saturating_sub(before));
            Action::Read { path: args.path("file_path")?, first_line, lines }
        }
        "read_files" => {
            return args.each("paths", |path| Ok(whole_file(args.at.absolute(&path.own_text()?))));
        }
        "lsp_definition" | "lsp_hover" | "lsp_references" | "lsp_diagnostics" => {
            whole_file(args.path("file_path")?)
        }
        "grep_search" => Action::Grep {
            pattern: args.text("pattern")?,
            path: args.folder("directory"),
            glob: args.optional("file_glob"),
        },
        "glob_search" => {
            Action::Glob { pattern: args.text("pattern")?, path: args.folder("directory") }
        }
        "list_directory" => Action::Glob { pattern: "*".into(), path: args.folder("directory") },
        "web_fetch" => Action::Fetch { url: args.text("url")? },
        "web_search" => Action::WebSearch { query: args.text("query")? },
        "delegate_task" => Action::Delegate {
            task: args.text("task")?,
            agent: Some(shared_agent_name(&args.text("agent_name").unwrap_or_default())),
        },
        "use_mcp_tool" => match args.text("tool_name")?.split_once("__") {
            Some((server, tool)) => Action::Mcp {
                server: server.into(),
                tool: tool.into(),
                arguments: match &args.input["arguments"] {
                    Value::Null => json!({}),
                    arguments => arguments.clone(),
                },
            },
            None => other(),
        },
        "invoke_skill" => Action::Skill {
            name: args.text("name")?,
            arguments: args.optional("arguments").unwrap_or_default(),
        },
        "enter_plan_mode" => Action::EnterPlan,
        "exit_plan_mode" => Action::ExitPlan { plan: args.text("plan")? },
        "create_task_list" => Action::Todos { items: args.each("tasks", |task| task.own_text())? },
        _ => other(),
    }])
}

/// A path as a model would write it.
fn spelled(path: &Path, at: PathBase<'_>) -> String {
    match path.strip_prefix(at.cwd) {
        Ok(rest) if rest.as_os_str().is_empty() => ".".into(),
        rest => rest.unwrap_or(path).to_string_lossy().into_owned(),
    }
}

/// The call that does `action`, with Aru's defaults filled in.
fn call_for(action: &Action, at: PathBase<'_>) -> Option<ToolCall> {
    let folder = |path: &Option<PathBuf>| spelled(path.as_deref().unwrap_or(at.cwd), at);
    let (name, input) = match action {
        Action::Run { command, cwd, timeout, background } => {
            let timeout = match timeout.unwrap_or(Duration::from_secs(SHELL_SECONDS)) {
                whole if whole.subsec_nanos() == 0 => json!(whole.as_secs()),
                fraction => json!(fraction.as_secs_f64()),
            };
            let folder = cwd.as_deref().map(|cwd| spelled(cwd, at)).unwrap_or_default();
            let mut input =
                json!({"command": command, "timeout": timeout, "working_directory": folder});
            // Aru has no such argument, but a plugin that changes another must not lose this one.
            if *background {
                input["run_in_background"] = true.into();
            }
            ("bash", input)
        }
        Action::Read { path, first_line, lines } => {
            let before = first_line.map_or(0, |line| line.saturating_sub(1));
            let input = json!({
                "file_path": spelled(path, at),
                "start_line": first_line.unwrap_or(0),
                "end_line": lines.map_or(0, |lines| before.saturating_add(lines)),
                "max_size": 12000,
            });
            ("read_file", input)
        }
        Action::Write { path, content } => {
            ("write_file", json!({"file_path": spelled(path, at), "content": content}))
        }
        Action::Edit { path, old, new, all } => {
            let mut input =
                json!({"file_path": spelled(path, at), "old_string": old, "new_string": new});
            if *all {
                input["replace_all"] = true.into();
            }
            ("edit_file", input)
        }
        Action::Grep { pattern, path, glob } => {
            let glob = glob.as_deref().unwrap_or_default();
            let input = json!({
                "pattern": pattern, "directory": folder(path), "file_glob": glob, "context_lines": 10,
            });
            ("grep_search", input)
        }
        Action::Glob { pattern, path } => {
            ("glob_search", json!({"pattern": pattern, "directory": folder(path)}))
        }
        Action::Fetch { url } => ("web_fetch", json!({"url": url, "max_chars": 8000})),
        Action::WebSearch { query } => ("web_search", json!({"query": query, "max_results": 5})),
        Action::Delegate { task, agent } => {
            let agent = own_agent_name(agent.as_deref().unwrap_or_default());
            let input = json!({
                "task": task, "context": "", "agent_name": agent, "task_id": "",
                "run_in_background": false, "worktree": "",
            });
            ("delegate_task", input)
        }
        Action::Mcp { server, tool, arguments } => {
            let name = format!("{server}__{tool}").replace('-', "_");
            ("use_mcp_tool", json!({"tool_name": name, "arguments": arguments}))
        }
        Action::Skill { name, arguments } => {
            ("invoke_skill", json!({"name": name, "arguments": arguments}))
        }
        Action::EnterPlan => ("enter_plan_mode", json!({})),
        Action::ExitPlan { plan } => ("exit_plan_mode", json!({"plan": plan})),
        Action::Todos { items } => ("create_task_list", json!({"tasks": items})),
        Action::Question { text } => ("ask_user", json!({"question": text})),
        Action::Other { name, input } => (name.as_str(), input.clone()),
        _ => return None,
    };
    Some(ToolCall::new(name, input))
}

/// A call's input with the defaults that Aru fills in before a plugin sees it.
pub(super) fn with_defaults(call: &ToolCall, at: PathBase<'_>) -> Value {
    let first = Aru.analyse(call, at).ok().and_then(|found| found.actions.into_iter().next());
    let full = first.and_then(|action| call_for(&action, at)).filter(|full| full.name == call.name);
    match (full.map(|full| full.input), &call.input) {
        (Some(Value::Object(mut defaults)), Value::Object(given)) => {
            defaults.retain(|key, _| !given.contains_key(key));
            given.clone().into_iter().chain(defaults).collect()
        }
        _ => call.input.clone(),
    }
}

impl Tools for Aru {
    fn info(&self) -> ToolsInfo {
        ToolsInfo::DEFAULT
    }

    fn table(&self) -> &'static [ToolSpec] {
        TABLE
    }

    fn analyse(&self, call: &ToolCall, at: PathBase<'_>) -> Result<Analysis, Opaque> {
        // Aru takes `~` for an ordinary folder name.
        let home = at.cwd.join("~");
        let at = PathBase::new(at.cwd, &home);
        let name = call.name.as_str();
        match actions(name, Arguments { input: &call.input, at }) {
            Ok(actions) => Ok(Analysis { actions, approximate: name.starts_with("lsp_") }),
            Err(why) => {
                let spec = TABLE.iter().find(|spec| spec.name == name);
                Err(Opaque::new(spec.map_or(&[], |spec| spec.kinds), why))
            }
        }
    }

    fn present(&self, action: &Action, at: PathBase<'_>) -> Vec<ToolCall> {
        // Only `apply_patch` deletes and moves, and few guards read patches.
        let emptied = |path: &PathBuf| {
            call_for(&Action::Write { path: path.clone(), content: String::new() }, at)
        };
        match action {
            Action::Delete { path } => emptied(path).into_iter().collect(),
            Action::Move { from, to } => [from, to].into_iter().filter_map(emptied).collect(),
            _ => call_for(action, at).into_iter().collect(),
        }
    }

    fn shown_as(&self, kind: Kind) -> &'static [&'static str] {
        match kind {
            Kind::Run => &["bash"],
            Kind::Read => &["read_file"],
            Kind::Write | Kind::Delete | Kind::Move => &["write_file"],
            Kind::Edit => &["edit_file"],
            Kind::Grep => &["grep_search"],
            Kind::Glob => &["glob_search"],
            Kind::Fetch => &["web_fetch"],
            Kind::WebSearch => &["web_search"],
            Kind::Delegate => &["delegate_task"],
            Kind::Mcp => &["use_mcp_tool"],
            Kind::Skill => &["invoke_skill"],
            Kind::EnterPlan => &["enter_plan_mode"],
            Kind::ExitPlan => &["exit_plan_mode"],
            Kind::Todos => &["create_task_list"],
            Kind::Question => &["ask_user"],
            _ => &[],
        }
    }

    fn rewrite(
        &self,
        call: &ToolCall,
        index: usize,
        new: &Action,
        at: PathBase<'_>,
    ) -> Result<Value, CallError> {
        let found = self.analyse(call, at)?;
        let old =
            found.actions.get(index).ok_or(CallError::unclear("the call has no such part"))?;
        if old == new {
            return Ok(call.input.clone());
        }
        let refusal = format!("Aru's `{}` cannot do what the hook asks for", call.name);
        let cannot = || CallError::Inexpressible(refusal.clone());
        let mut new = new.clone();
        match (&mut new, old) {
            (Action::Edit { all: true, .. } | Action::Run { background: true, .. }, _) => {
                return Err(cannot());
            }
            (Action::Run { cwd, timeout, .. }, Action::Run { cwd: before, .. }) => {
                // A home whose shell tool has no directory argument cannot have meant to drop it.
                *cwd = cwd.take().or_else(|| before.clone());
                let whole = |t: Duration| t.as_secs().saturating_add((t.subsec_nanos() > 0).into());
                *timeout = timeout.map(whole).map(Duration::from_secs);
            }
            _ => {}
        }
        let (Some(before), Some(after)) = (call_for(old, at), call_for(&new, at)) else {
            return Err(cannot());
        };
        let (Value::Object(changed), true) = (after.input, after.name == before.name) else {
            return Err(cannot());
        };
        if matches!(new, Action::Other { .. }) {
            return Ok(changed.into());
        }
        let mut input = Value::from(call.input.as_object().cloned().unwrap_or_default());
        for (key, value) in changed {
            // The shim shows an MCP tool under its configured name, which Aru does not know it by.
            if before.input[&key] == value && key != "tool_name" {
                continue;
            }
            let slot = match (call.name.as_str(), key.as_str()) {
                (name, _) if name == after.name => &mut input[&key],
                ("edit_files", "file_path") => &mut input["edits"][index]["path"],
                ("edit_files", _) => &mut input["edits"][index][&key],
                ("read_files", "file_path") => &mut input["paths"][index],
                ("list_directory", "directory") => &mut input[&key],
                (name, "file_path") if name.starts_with("lsp_") => &mut input[&key],
                ("apply_patch", _) => {
                    let why = format!("{refusal}; use write_file or edit_file");
                    return Err(CallError::Inexpressible(why));
                }
                _ => return Err(cannot()),
            };
            *slot = value;
        }
        let understood = actions(&call.name, Arguments { input: &input, at });
        understood
            .map(|_| input)
            .map_err(|why| CallError::Inexpressible(format!("{refusal}: {why}")))
    }
}

#[cfg(test)]
mod tests;
