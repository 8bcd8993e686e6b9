//! All the tools of an agent that is no home, as rows.

use std::sync::OnceLock;

use hookspan_core::{
    Action, ActionKind as Kind, ToolCall,
    adapter::{Analysis, Opaque, PathBase, ToolSpec, Tools, ToolsInfo},
};
use serde_json::Value;

use super::{patch, rows, rows::Tool};

const CHANGES: &[Kind] = &[Kind::Write, Kind::Edit, Kind::Delete, Kind::Move];

/// A call of an MCP tool must have been given the name `mcp__SERVER__TOOL`.
pub(crate) struct Toolbox {
    /// Of rows with one name, the first that has all its required keys counts.
    pub rows: &'static [Tool],
    /// The tools that take a patch, and the keys that may hold it unless it is the whole input.
    pub patches: (&'static [&'static str], &'static [&'static str]),
    /// The tools that a row cannot describe.
    pub special: &'static [Special],
    /// The tools that touch no file and run nothing, with spaces between.
    pub others: &'static str,
    /// The agent's names for the types of subagent that have another in the core.
    pub agents: &'static [(&'static str, &'static str)],
    pub starts_below: bool,
    pub specs: OnceLock<&'static [ToolSpec]>,
}

/// A tool, what it may do, and what a call does or why that cannot be told. Where it has a row too,
/// that spells a rewritten call.
pub(crate) type Special =
    (&'static str, &'static [Kind], fn(&Value, PathBase<'_>) -> Result<Vec<Action>, String>);

/// The name under which a toolbox takes a call of an MCP tool.
pub(crate) fn mcp_name(server: &str, tool: &str) -> String {
    format!("mcp__{server}__{tool}")
}

pub(crate) fn lacks(key: &str) -> String {
    format!("the required parameter `{key}` is missing")
}

impl Toolbox {
    pub(crate) fn core_agent<'a>(&self, name: &'a str) -> &'a str {
        self.agents.iter().find(|(own, _)| *own == name).map_or(name, |(_, core)| core)
    }

    /// The row that fits a call with what it does, or the key that the call lacks.
    fn row(&self, call: &ToolCall, at: PathBase<'_>) -> Option<Result<(&Tool, Action), &str>> {
        let named = self.rows.iter().filter(|row| row.name == call.name);
        named.map(|row| Ok((row, row.action(&call.input, at)?))).reduce(Result::or)
    }

    /// Where the patch of a call is, as a JSON pointer, if its tool takes one.
    fn patch_in(&self, call: &ToolCall) -> Option<String> {
        let (names, keys) = self.patches;
        let key = keys.iter().find(|key| call.input[key].is_string());
        names.contains(&&*call.name).then(|| key.map(|key| format!("/{key}")).unwrap_or_default())
    }
}

impl Tools for Toolbox {
    fn info(&self) -> ToolsInfo {
        ToolsInfo { starts_below: self.starts_below, ..ToolsInfo::DEFAULT }
    }

    fn table(&self) -> &'static [ToolSpec] {
        self.specs.get_or_init(|| {
            let special = self.special.iter().map(|&(name, kinds, _)| (name, kinds));
            let rows = self.rows.iter().map(|row| (row.name, std::slice::from_ref(&row.kind)));
            let patches = self.patches.0.iter().map(|&name| (name, CHANGES));
            let others = self.others.split_whitespace().map(|name| (name, &[Kind::Other][..]));
            let mut specs: Vec<ToolSpec> = Vec::new();
            for (name, kinds) in special.chain(rows).chain(patches).chain(others) {
                if specs.iter().all(|spec| spec.name != name) {
                    specs.push(ToolSpec::new(name, kinds));
                }
            }
            specs.leak()
        })
    }

    fn analyse(&self, call: &ToolCall, at: PathBase<'_>) -> Result<Analysis, Opaque> {
        let Some(spec) = self.table().iter().find(|spec| spec.name == call.name) else {
            return Ok(rows::unlisted(call).into());
        };
        let read = |at: PathBase<'_>| {
            if let Some((.., read)) = self.special.iter().find(|one| one.0 == call.name) {
                read(&call.input, at)
            } else if let Some(pointer) = self.patch_in(call) {
                let text = call.input.pointer(&pointer).and_then(Value::as_str);
                hookspan_core::patch::actions(text.unwrap_or_default(), at)
            } else {
                let found = self.row(call, at).transpose().map_err(lacks);
                found
                    .map(|found| vec![found.map_or_else(|| rows::unlisted(call), |(_, does)| does)])
            }
        };
        let mut actions = read(at).map_err(|why| Opaque::new(spec.kinds, why))?;
        // To some of these tools `~` is a folder like any other, and `~/..` is the session's own.
        let climbs = |text: &str| text.contains("~/") && text.contains("..");
        let texts = call
            .input
            .as_object()
            .into_iter()
            .flat_map(|fields| fields.values())
            .chain([&call.input]);
        if texts
            .flat_map(|value| value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice))
            .filter_map(Value::as_str)
            .any(climbs)
            && read(PathBase::new(at.cwd, &at.cwd.join("~"))).as_ref() != Ok(&actions)
        {
            return Err(Opaque::new(spec.kinds, "a path starts with `~`. Spell it in full".into()));
        }
        if let [Action::Delegate { agent: Some(name), .. }] = &mut actions[..] {
            *name = self.core_agent(name).into();
        }
        Ok(Analysis::new(actions, false))
    }

    /// No hook is written for these tools, so none is shown them.
    fn present(&self, _: &Action, _: PathBase<'_>) -> Vec<ToolCall> {
        Vec::new()
    }

    fn shown_as(&self, _: Kind) -> &'static [&'static str] {
        &[]
    }

    fn rewrite(
        &self,
        call: &ToolCall,
        index: usize,
        new: &Action,
        at: PathBase<'_>,
    ) -> Result<Value, String> {
        let cannot = || format!("{} cannot do what the hook changed the call to", call.name);
        let analyse = |call: &ToolCall| self.analyse(call, at).map_err(|opaque| opaque.why);
        let mut meant = analyse(call)?.actions;
        let old = std::mem::replace(meant.get_mut(index).ok_or_else(cannot)?, new.clone());
        if old == *new {
            return Ok(call.input.clone());
        }
        if let Some(pointer) = self.patch_in(call) {
            let (mut input, text) = (call.input.clone(), patch::rewritten(&meant, at));
            *input.pointer_mut(&pointer).ok_or_else(cannot)? = text.ok_or_else(cannot)?.into();
            return Ok(input);
        }
        let row = self.row(call, at).and_then(Result::ok).map(|(row, _)| row);
        let spell = |action: &Action| match (row, action) {
            (Some(row), Action::Delegate { task, agent: Some(name) }) => {
                let own = self.agents.iter().find(|(_, core)| core == name);
                let agent = Some(own.map_or(&**name, |(own, _)| own).into());
                Some(row.call(&Action::Delegate { task: task.clone(), agent }, at))
            }
            (Some(row), _) if row.kind == action.kind() => Some(row.call(action, at)),
            _ => rows::unlisted_call(action),
        };
        let input = rows::rewritten(call, &old, new, spell).ok_or_else(cannot)?;
        // What the tool has no key for must not be dropped in silence. A time limit may be.
        let mut does = analyse(&ToolCall::new(&call.name, input.clone()))?.actions;
        if let ([Action::Run { timeout, .. }], Action::Run { timeout: wanted, .. }) =
            (&mut does[..], new)
        {
            *timeout = *wanted;
        }
        if does == meant { Ok(input) } else { Err(cannot()) }
    }
}
