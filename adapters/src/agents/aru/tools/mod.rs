//! Aru's tools, to and from actions.

pub(super) mod results;
mod table;

use std::{
    path::{Path, PathBuf},
    time::Duration,
};

use hookspan_core::{
    Action, ActionKind as Kind, ToolCall,
    adapter::{Analysis, CallError, Opaque, PathBase, ToolSpec, Tools, ToolsInfo},
};
use serde_json::{Value, json};

use self::table::{SHELL_SECONDS, SPECS, actions, shown_as};
pub(super) use self::table::{own_agent_name, shared_agent_name};
use super::Aru;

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
    let input = match action {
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
            input
        }
        Action::Read { path, first_line, lines } => {
            let before = first_line.map_or(0, |line| line.saturating_sub(1));
            json!({
                "file_path": spelled(path, at),
                "start_line": first_line.unwrap_or(0),
                "end_line": lines.map_or(0, |lines| before.saturating_add(lines)),
                "max_size": 12000,
            })
        }
        Action::Write { path, content } => {
            json!({"file_path": spelled(path, at), "content": content})
        }
        Action::Edit { path, old, new, all } => {
            let mut input =
                json!({"file_path": spelled(path, at), "old_string": old, "new_string": new});
            if *all {
                input["replace_all"] = true.into();
            }
            input
        }
        Action::Grep { pattern, path, glob } => {
            let glob = glob.as_deref().unwrap_or_default();
            json!({
                "pattern": pattern, "directory": folder(path), "file_glob": glob, "context_lines": 10,
            })
        }
        Action::Glob { pattern, path } => {
            json!({"pattern": pattern, "directory": folder(path)})
        }
        Action::Fetch { url } => json!({"url": url, "max_chars": 8000}),
        Action::WebSearch { query } => json!({"query": query, "max_results": 5}),
        Action::Delegate { task, agent } => {
            let agent = own_agent_name(agent.as_deref().unwrap_or_default());
            json!({
                "task": task, "context": "", "agent_name": agent, "task_id": "",
                "run_in_background": false, "worktree": "",
            })
        }
        Action::Mcp { server, tool, arguments } => {
            let name = format!("{server}__{tool}").replace('-', "_");
            json!({"tool_name": name, "arguments": arguments})
        }
        Action::Skill { name, arguments } => {
            json!({"name": name, "arguments": arguments})
        }
        Action::EnterPlan => json!({}),
        Action::ExitPlan { plan } => json!({"plan": plan}),
        Action::Todos { items } => json!({"tasks": items}),
        Action::Question { text } => json!({"question": text}),
        Action::Other { name, input } => return Some(ToolCall::new(name, input.clone())),
        Action::Delete { .. } | Action::Move { .. } => return None,
    };
    Some(ToolCall::new(*shown_as(action.kind()).first()?, input))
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
        &SPECS
    }

    fn analyse(&self, call: &ToolCall, at: PathBase<'_>) -> Result<Analysis, Opaque> {
        // Aru takes `~` for an ordinary folder name.
        let home = at.cwd.join("~");
        let at = PathBase::new(at.cwd, &home);
        let name = call.name.as_str();
        match actions(name, &call.input, at) {
            Ok(actions) => Ok(Analysis { actions, approximate: name.starts_with("lsp_") }),
            Err(why) => {
                let spec = SPECS.iter().find(|spec| spec.name == name);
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
        shown_as(kind)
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
        let understood = actions(&call.name, &input, at);
        understood
            .map(|_| input)
            .map_err(|why| CallError::Inexpressible(format!("{refusal}: {why}")))
    }
}

#[cfg(test)]
mod tests;
