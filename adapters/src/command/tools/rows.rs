//! A row for each of an agent's tools, which maps its calls to actions and back.

use std::{path::PathBuf, time::Duration};

use hookspan_core::{Action, ActionKind as Kind, Scope, ToolCall, adapter::PathBase};
use serde_json::{Value, json};

/// The server and the tool in the name of an MCP tool.
pub(crate) fn mcp_parts(name: &str) -> Option<(&str, &str)> {
    name.strip_prefix("mcp__")?.split_once("__")
}

/// The MCP server that offers a scope's tools. Servers of one name would hide each other.
pub(crate) fn server_name(scope: Scope) -> &'static str {
    match scope {
        Scope::User => "hookspan-user",
        Scope::Local => "hookspan-local",
        _ => "hookspan",
    }
}

/// A tool whose input holds one action's fields, each under a key of its own.
#[derive(Clone, Copy)]
pub(crate) struct Tool {
    pub name: &'static str,
    pub kind: Kind,
    /// A key for each of the action's fields, in their order; empty where the tool has none.
    /// A timeout is in milliseconds. After the key of a list of tasks or questions comes that of an item's text.
    pub keys: &'static [&'static str],
}

impl Tool {
    pub(crate) const fn new(name: &'static str, kind: Kind, keys: &'static [&'static str]) -> Self {
        Self { name, kind, keys }
    }

    /// What a call with this input does, or the key that it lacks.
    pub(crate) fn action(&self, input: &Value, at: PathBase<'_>) -> Result<Action, &'static str> {
        let key = |index: usize| self.keys.get(index).copied().unwrap_or_default();
        let value = |index| if key(index).is_empty() { &Value::Null } else { &input[key(index)] };
        let maybe = |index| value(index).as_str().map(String::from);
        let need = |index| maybe(index).ok_or(key(index));
        let path = |index| need(index).map(|path| at.absolute(&path));
        let millis = |index| Duration::try_from_secs_f64(value(index).as_f64()? / 1000.0).ok();
        Ok(match self.kind {
            Kind::Run => Action::Run {
                command: need(0)?,
                cwd: path(1).ok(),
                timeout: millis(2),
                background: value(3) == true,
            },
            Kind::Read => Action::Read {
                path: path(0)?,
                first_line: value(1).as_u64().map(|line| line.max(1)),
                lines: value(2).as_u64(),
            },
            Kind::Write => Action::Write { path: path(0)?, content: need(1)? },
            Kind::Edit => {
                Action::Edit { path: path(0)?, old: need(1)?, new: need(2)?, all: value(3) == true }
            }
            Kind::Grep => Action::Grep { pattern: need(0)?, path: path(1).ok(), glob: maybe(2) },
            Kind::Glob => Action::Glob { pattern: need(0)?, path: path(1).ok() },
            Kind::Fetch => Action::Fetch { url: need(0)? },
            Kind::WebSearch => Action::WebSearch { query: need(0)? },
            Kind::Delegate => Action::Delegate { task: need(0)?, agent: maybe(1) },
            Kind::Skill => {
                Action::Skill { name: need(0)?, arguments: maybe(1).unwrap_or_default() }
            }
            Kind::EnterPlan => Action::EnterPlan,
            Kind::ExitPlan => Action::ExitPlan { plan: maybe(0).unwrap_or_default() },
            Kind::Todos => Action::Todos { items: texts(value(0), key(1)) },
            Kind::Question => Action::Question { text: texts(value(0), key(1)).join("\n") },
            _ => Action::Other { name: self.name.into(), input: input.clone() },
        })
    }

    /// The call that does `action`, which is of this tool's kind.
    pub(crate) fn call(&self, action: &Action, at: PathBase<'_>) -> ToolCall {
        let text = |path: &PathBuf| path.to_string_lossy().into_owned();
        let values = match action {
            Action::Run { command, cwd, timeout, background } => {
                let (mut command, mut cwd) =
                    (command.clone(), cwd.as_ref().filter(|cwd| *cwd != at.cwd).map(text));
                // A guard must know where the command runs, also if the tool has no key for that.
                if let Some(cwd) =
                    cwd.take_if(|_| self.keys.get(1).is_none_or(|key| key.is_empty()))
                {
                    command = format!("cd {} && {command}", word(&cwd));
                }
                let timeout = timeout.and_then(|limit| u64::try_from(limit.as_millis()).ok());
                json!([command, cwd, timeout, background.then_some(true)])
            }
            Action::Read { path, first_line, lines } => json!([text(path), first_line, lines]),
            Action::Write { path, content } => json!([text(path), content]),
            Action::Edit { path, old, new, all } => json!([text(path), old, new, all]),
            Action::Grep { pattern, path, glob } => json!([pattern, path.as_ref().map(text), glob]),
            Action::Glob { pattern, path } => json!([pattern, path.as_ref().map(text)]),
            Action::Delegate { task, agent } => json!([task, agent]),
            Action::Skill { name, arguments } => {
                json!([name, (!arguments.is_empty()).then_some(arguments)])
            }
            Action::Fetch { url: only }
            | Action::WebSearch { query: only }
            | Action::ExitPlan { plan: only }
            | Action::Question { text: only } => json!([only]),
            Action::Todos { items } => json!([items]),
            _ => Value::Null,
        };
        let values = if let Value::Array(values) = values { values } else { Vec::new() };
        let fields =
            self.keys.iter().zip(values).filter(|(key, value)| !key.is_empty() && !value.is_null());
        ToolCall::new(self.name, fields.map(|(key, value)| (*key, value)).collect())
    }
}

/// The texts in a list, or under `key` in its items; or the one text that `value` is.
pub(crate) fn texts(value: &Value, key: &str) -> Vec<String> {
    let items = value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice);
    items.iter().filter_map(|item| item.as_str().or(item[key].as_str())).map(String::from).collect()
}

/// `text` as one word for a shell, in quotes only if it needs them.
pub(crate) fn word(text: &str) -> String {
    shlex::Quoter::new().allow_nul(true).quote(text).unwrap_or_default().into_owned()
}

/// What a call of a tool that is in no table does.
pub(crate) fn unlisted(call: &ToolCall) -> Action {
    let input = call.input.clone();
    match mcp_parts(&call.name) {
        // A server's name may have lost its hyphen.
        Some((server, tool))
            if Scope::ALL.iter().any(|&scope| server_name(scope) == server.replace('_', "-")) =>
        {
            Action::Other { name: tool.into(), input }
        }
        Some((server, tool)) => {
            Action::Mcp { server: server.into(), tool: tool.into(), arguments: input }
        }
        None => Action::Other { name: call.name.clone(), input },
    }
}

/// The call for an action that no built-in tool does, if it is an MCP tool's or goes by its own name.
pub(crate) fn unlisted_call(action: &Action) -> Option<ToolCall> {
    match action {
        Action::Mcp { server, tool, arguments } => {
            let odd = |c: char| !c.is_ascii_alphanumeric() && !"_-".contains(c);
            Some(ToolCall::new(
                format!("mcp__{server}__{tool}").replace(odd, "_"),
                arguments.clone(),
            ))
        }
        Action::Other { name, input } => Some(ToolCall::new(name, input.clone())),
        _ => None,
    }
}

/// The input of `original`, which does `old`, changed to do `new`; `call` spells an action. Only what
/// differs is touched, so that fields which no action holds survive.
pub(crate) fn rewritten(
    original: &ToolCall,
    old: &Action,
    new: &Action,
    call: impl Fn(&Action) -> Option<ToolCall>,
) -> Option<Value> {
    if old == new {
        return Some(original.input.clone());
    }
    let (before, after) =
        call(old).zip(call(new)).filter(|(before, after)| before.name == after.name)?;
    // An agent takes only an object as a call's new input.
    let Value::Object(now) = after.input else { return None };
    let (mut input, was) = (original.input.as_object().cloned().unwrap_or_default(), before.input);
    input.retain(|key, _| now.contains_key(key) || was.get(key).is_none());
    input.extend(now.into_iter().filter(|(key, value)| was.get(key) != Some(value)));
    Some(input.into())
}
