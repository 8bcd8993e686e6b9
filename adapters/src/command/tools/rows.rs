//! One row of an agent's tools, which maps a call to an action and back.

use std::{path::PathBuf, time::Duration};

use hookspan_core::{
    Action, ActionKind as Kind, Places, Scope, ToolCall, ToolResult,
    adapter::{CallError, Opaque, PathBase},
};
use serde_json::{Value, json};

use self::Field::*;

/// A part of an action that a tool's input holds under a key of its own.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Field {
    Command,
    /// Where a command runs, where a search looks, or where the paths of a patch start.
    Folder,
    /// In milliseconds.
    Timeout,
    Background,
    File,
    FirstLine,
    Lines,
    Content,
    OldText,
    NewText,
    ReplaceAll,
    Pattern,
    /// The glob that limits a search to some files.
    Filter,
    /// The action's one text: a URL, a query, a subagent's task, a skill's name or a plan.
    Text,
    AgentType,
    Arguments,
    /// A list of tasks or questions.
    Items,
    /// The key of the text inside each of those items.
    ItemText,
    /// A tool may take its patch under one of several keys, or as its whole input.
    Patch,
}

/// What a call does, or why that cannot be told.
pub(crate) type Actions = Result<Vec<Action>, Opaque>;

/// The input that makes a call do the second action in place of the first, if the tool can express that.
pub(crate) type Rewrite = fn(&ToolCall, &Action, &Action, PathBase<'_>) -> Option<Value>;

/// All that hookspan knows about one of an agent's tools.
#[derive(Clone, Copy)]
pub(crate) struct Tool {
    pub name: &'static str,
    pub kind: Kind,
    pub keys: &'static [(Field, &'static str)],
    /// All that a call may do, if that is more than `kind`.
    pub may_do: &'static [Kind],
    /// Reads a call for which `keys` are not enough.
    pub read: Option<fn(&Tool, &Value, PathBase<'_>) -> Actions>,
    /// Changes a call for which `keys` are not enough.
    pub rewrite: Option<Rewrite>,
    /// Whether its action only comes close to what it does.
    pub is_approximate: bool,
    /// Whether the model of an `agent` handler may call it.
    pub for_judge: bool,
    /// A name under which it can still be called and matched.
    pub former_name: Option<&'static str>,
    /// Further names by which a matcher selects it.
    pub aliases: &'static [&'static str],
    /// The kinds of action that no tool does, and that the agent's hooks are shown as calls of this one.
    pub also_shown_for: &'static [Kind],
    /// Adds to an input what the agent's hooks expect beside `keys`.
    pub complete: fn(&Action, &mut Value),
    /// Every key that its input can have, if all are known. `check` reports a hook that reads another.
    pub all_keys: &'static [&'static str],
    /// An input for `hookspan fire`.
    pub sample: fn(&Places) -> Value,
    pub result: &'static ResultShape,
}

/// The form in which an agent's hooks get a tool's result, and in which they can replace it.
pub(crate) struct ResultShape {
    /// The response for a result of which only the text is known.
    pub build: fn(&ToolCall, &str) -> Value,
    /// Adds to that response what else the result tells, and removes what is not known.
    pub complete: fn(&mut Value, &ToolCall, &ToolResult),
    /// The fields that the agent requires of a new response, each with a value of the right type.
    pub required: Option<fn() -> Value>,
    /// The text that the model is shown for a response that is an object.
    pub text: fn(&Value) -> String,
    /// The large fields, which `replace` does not need.
    pub bulk: &'static [&'static str],
    pub replace: Replace,
}

/// How a response gets a new text, and loses all of its old one.
pub(crate) enum Replace {
    /// It is built anew, and keeps these fields of the old response.
    Build { keeps: &'static [&'static str] },
    /// The function gives the fields to set, from the old response and the new text.
    Set(fn(&Value, &str) -> Option<Value>),
    /// These fields are emptied. The model is shown a fixed sentence, and so not the new text.
    Blank(fn() -> Value),
    /// The shape is not known.
    Unknown,
}

impl ResultShape {
    /// The result is just its text.
    pub(crate) const TEXT: Self = Self {
        build: |_, text| text.into(),
        complete: |_, _, _| {},
        required: None,
        text: Value::to_string,
        bulk: &[],
        replace: Replace::Unknown,
    };
}

impl Tool {
    /// A tool whose input holds the fields of one action.
    pub(crate) const fn new(
        name: &'static str,
        kind: Kind,
        keys: &'static [(Field, &'static str)],
    ) -> Self {
        Self {
            name,
            kind,
            keys,
            may_do: &[],
            read: None,
            rewrite: None,
            is_approximate: false,
            for_judge: false,
            former_name: None,
            aliases: &[],
            also_shown_for: &[],
            complete: |_, _| {},
            all_keys: &[],
            sample: |_| json!({}),
            result: &ResultShape::TEXT,
        }
    }

    /// A tool that takes a patch.
    pub(crate) const fn patch(name: &'static str, keys: &'static [(Field, &'static str)]) -> Self {
        let may_do = &[Kind::Write, Kind::Edit, Kind::Delete, Kind::Move];
        Self { may_do, ..Self::new(name, Kind::Edit, keys) }
    }

    pub(crate) fn kinds(&'static self) -> &'static [Kind] {
        if self.may_do.is_empty() { std::slice::from_ref(&self.kind) } else { self.may_do }
    }

    /// All the names by which a matcher selects it.
    pub(crate) fn names(&self) -> impl Iterator<Item = &'static str> + use<> {
        [self.name].into_iter().chain(self.former_name).chain(self.aliases.iter().copied())
    }

    pub(crate) fn key(&self, field: Field) -> Option<&'static str> {
        self.keys.iter().find(|(other, _)| *other == field).map(|(_, key)| *key)
    }

    /// The error for a call that cannot be understood. The toolbox fills in what the tool may do.
    pub(crate) fn unreadable(why: impl Into<String>) -> Opaque {
        Opaque::new(&[], CallError::unclear(why.into()))
    }

    pub(crate) fn lacks(key: &str) -> Opaque {
        Opaque::new(&[], CallError::MissingParameter(key.into()))
    }

    /// What a call with this input does, as far as `keys` tell.
    pub(crate) fn action(&self, input: &Value, at: PathBase<'_>) -> Result<Action, Opaque> {
        let key = |field| self.key(field).unwrap_or_default();
        let value = |field| self.key(field).map_or(&Value::Null, |key| &input[key]);
        let maybe = |field| value(field).as_str().map(String::from);
        let need = |field| maybe(field).ok_or_else(|| Self::lacks(key(field)));
        let file = || need(File).map(|path| at.absolute(&path));
        let folder = maybe(Folder).map(|path| at.absolute(&path));
        let items = || texts(value(Items), key(ItemText));
        Ok(match self.kind {
            Kind::Run => {
                let seconds = value(Timeout).as_f64().map(|millis| millis / 1000.0);
                Action::Run {
                    command: need(Command)?,
                    cwd: folder,
                    timeout: seconds.and_then(|seconds| Duration::try_from_secs_f64(seconds).ok()),
                    background: value(Background) == true,
                }
            }
            Kind::Read => Action::Read {
                path: file()?,
                first_line: value(FirstLine).as_u64().map(|line| line.max(1)),
                lines: value(Lines).as_u64(),
            },
            Kind::Write => Action::Write { path: file()?, content: need(Content)? },
            Kind::Edit => Action::Edit {
                path: file()?,
                old: need(OldText)?,
                new: need(NewText)?,
                all: value(ReplaceAll) == true,
            },
            Kind::Grep => {
                Action::Grep { pattern: need(Pattern)?, path: folder, glob: maybe(Filter) }
            }
            Kind::Glob => Action::Glob { pattern: need(Pattern)?, path: folder },
            Kind::Fetch => Action::Fetch { url: need(Text)? },
            Kind::WebSearch => Action::WebSearch { query: need(Text)? },
            Kind::Delegate => Action::Delegate { task: need(Text)?, agent: maybe(AgentType) },
            Kind::Skill => {
                Action::Skill { name: need(Text)?, arguments: maybe(Arguments).unwrap_or_default() }
            }
            Kind::EnterPlan => Action::EnterPlan,
            Kind::ExitPlan => Action::ExitPlan { plan: maybe(Text).unwrap_or_default() },
            Kind::Todos => Action::Todos { items: items() },
            Kind::Question => Action::Question { text: items().join("\n") },
            _ => Action::Other { name: self.name.into(), input: input.clone() },
        })
    }

    /// The call that does `action`, which is of this tool's kind.
    pub(crate) fn call(&self, action: &Action, at: PathBase<'_>) -> ToolCall {
        let mut input = json!({});
        for (field, key) in self.keys {
            let value = self.value_of(*field, action, at);
            if !value.is_null() {
                input[*key] = value;
            }
        }
        (self.complete)(action, &mut input);
        ToolCall::new(self.name, input)
    }

    /// One field of `action`, or null if it has none.
    fn value_of(&self, field: Field, action: &Action, at: PathBase<'_>) -> Value {
        let spelt = |path: &PathBuf| path.to_string_lossy().into_owned();
        let elsewhere =
            |cwd: &Option<PathBuf>| cwd.as_ref().filter(|cwd| *cwd != at.cwd).map(spelt);
        match (field, action) {
            // A guard must know where the command runs, even if the tool has no key for that.
            (Command, Action::Run { command, cwd, .. }) => match elsewhere(cwd) {
                Some(cwd) if self.key(Folder).is_none() => {
                    json!(format!("cd {} && {command}", word(&cwd)))
                }
                _ => json!(command),
            },
            (Folder, Action::Run { cwd, .. }) => json!(elsewhere(cwd)),
            (Folder, Action::Grep { path, .. } | Action::Glob { path, .. }) => {
                json!(path.as_ref().map(spelt))
            }
            (Timeout, Action::Run { timeout: Some(limit), .. }) => {
                json!(u64::try_from(limit.as_millis()).ok())
            }
            (Background, Action::Run { background: true, .. }) => json!(true),
            (
                File,
                Action::Read { path, .. } | Action::Write { path, .. } | Action::Edit { path, .. },
            ) => json!(spelt(path)),
            (FirstLine, Action::Read { first_line, .. }) => json!(first_line),
            (Lines, Action::Read { lines, .. }) => json!(lines),
            (ReplaceAll, Action::Edit { all, .. }) => json!(all),
            (Filter, Action::Grep { glob, .. }) => json!(glob),
            (AgentType, Action::Delegate { agent, .. }) => json!(agent),
            (Arguments, Action::Skill { arguments, .. }) if !arguments.is_empty() => {
                json!(arguments)
            }
            (Items, Action::Todos { items }) => json!(items),
            (Items, Action::Question { text })
            | (Content, Action::Write { content: text, .. })
            | (OldText, Action::Edit { old: text, .. })
            | (NewText, Action::Edit { new: text, .. })
            | (Pattern, Action::Grep { pattern: text, .. } | Action::Glob { pattern: text, .. })
            | (Text, Action::Fetch { url: text } | Action::WebSearch { query: text })
            | (Text, Action::Delegate { task: text, .. } | Action::Skill { name: text, .. })
            | (Text, Action::ExitPlan { plan: text }) => json!(text),
            _ => Value::Null,
        }
    }
}

/// The server and the tool in the name of an MCP tool.
pub(crate) fn mcp_parts(name: &str) -> Option<(&str, &str)> {
    name.strip_prefix("mcp__")?.split_once("__")
}

/// The MCP server that offers a scope's tools. Servers of one name would hide each other.
pub(crate) fn server_name(scope: Scope) -> &'static str {
    match scope {
        Scope::User => "hookspan-user",
        Scope::Local => "hookspan-local",
        Scope::Project => "hookspan",
    }
}

/// The name under which a toolbox takes a call of an MCP tool.
pub(crate) fn mcp_name(server: &str, tool: &str) -> String {
    format!("mcp__{server}__{tool}")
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
            Some(ToolCall::new(mcp_name(server, tool).replace(odd, "_"), arguments.clone()))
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
    let mut input = original.input.as_object().cloned().unwrap_or_default();
    let was = before.input;
    input.retain(|key, _| now.contains_key(key) || was.get(key).is_none());
    input.extend(now.into_iter().filter(|(key, value)| was.get(key) != Some(value)));
    Some(input.into())
}
