//! Implements [`Tools`] from an agent's rows of tools.

use std::{
    collections::{HashMap, HashSet},
    sync::OnceLock,
};

use hookspan_core::{
    Action, ActionKind as Kind, ToolCall,
    adapter::{Analysis, CallError, Opaque, PathBase, ToolSpec, Tools, ToolsInfo},
};
use serde_json::Value;

use super::{
    patch,
    rows::{self, Actions, Field, ResultShape, Tool},
};

/// All the tools of one agent. A call of an MCP tool must come with the name `mcp__SERVER__TOOL`.
pub(crate) struct Toolbox {
    /// Of several rows with one name, the first whose required keys are all there counts.
    pub rows: &'static [Tool],
    /// The tools that touch no file and run nothing.
    pub others: &'static [&'static str],
    /// The agent's name for a type of subagent, and the name that the core uses for it.
    pub agents: &'static [(&'static str, &'static str)],
    pub info: ToolsInfo,
    /// `None` if hookspan runs no hooks that were written for this agent.
    pub showing: Option<Showing>,
    /// Whether some of the tools take `~` for a folder like any other.
    pub tilde_may_be_literal: bool,
    /// Whether a rewritten call is read back, and refused unless it gives exactly the action that was meant.
    pub verifies_rewrites: bool,
    pub index: OnceLock<Index>,
}

/// How an agent's own hooks are shown an action. By default it is a call of the first tool of its kind.
pub(crate) struct Showing {
    /// The calls for an action that is shown in another way.
    pub special: fn(&Action, PathBase<'_>) -> Option<Vec<ToolCall>>,
    /// Tools that the agent does not have, which stand for what other agents' tools do.
    pub invented: &'static [Tool],
}

/// The lists that are worked out from the rows on first use.
pub(crate) struct Index {
    specs: &'static [ToolSpec],
    shown_as: HashMap<Kind, &'static [&'static str]>,
}

impl Toolbox {
    pub(crate) fn core_agent<'a>(&self, name: &'a str) -> &'a str {
        self.agents.iter().find(|(own, _)| *own == name).map_or(name, |(_, core)| core)
    }

    pub(crate) fn own_agent<'a>(&self, name: &'a str) -> &'a str {
        self.agents.iter().find(|(_, core)| *core == name).map_or(name, |(own, _)| own)
    }

    /// The first row of the tool `name`.
    pub(crate) fn row(&self, name: &str) -> Option<&'static Tool> {
        self.rows.iter().find(|row| row.name == name || row.former_name == Some(name))
    }

    pub(crate) fn result_shape(&self, name: &str) -> &'static ResultShape {
        self.row(name).map_or(&ResultShape::TEXT, |row| row.result)
    }

    /// The names by which a matcher selects a call of the tool `name`.
    pub(crate) fn names_of<'a>(&self, name: &'a str) -> Vec<&'a str> {
        let row = self.rows.iter().find(|row| row.name == name);
        row.map_or_else(|| vec![name], |row| row.names().collect())
    }

    /// Every name that a matcher can select, except those of MCP tools.
    pub(crate) fn names(&self) -> Vec<&'static str> {
        self.table().iter().flat_map(|tool| self.names_of(tool.name)).collect()
    }

    /// The tools that the model of an `agent` handler may call.
    pub(crate) fn for_judge(&self) -> Vec<&'static str> {
        self.rows.iter().filter(|row| row.for_judge).map(|row| row.name).collect()
    }

    /// The rows as which the agent's hooks can be shown an action.
    fn shown_rows(&self) -> impl Iterator<Item = &'static Tool> {
        self.showing.iter().flat_map(|showing| self.rows.iter().chain(showing.invented))
    }

    fn index(&self) -> &Index {
        self.index.get_or_init(|| {
            let mut specs: Vec<_> = self
                .rows
                .iter()
                .map(|row| ToolSpec { name: row.name, kinds: row.kinds() })
                .collect();
            specs.dedup_by_key(|spec| spec.name);
            specs.extend(self.others.iter().map(|name| ToolSpec { name, kinds: &[Kind::Other] }));
            let names = |kind: Kind| {
                let first = self.shown_rows().find(|row| row.kinds().contains(&kind));
                let further = self.shown_rows().filter(|row| row.also_shown_for.contains(&kind));
                let mut names: Vec<_> =
                    first.into_iter().chain(further).flat_map(Tool::names).collect();
                names.extend((kind == Kind::Mcp && self.showing.is_some()).then_some("mcp__"));
                (kind, &*names.leak())
            };
            let kinds =
                self.shown_rows().flat_map(|row| row.kinds().iter().chain(row.also_shown_for));
            let kinds: HashSet<_> = kinds.copied().chain([Kind::Mcp]).collect();
            Index { specs: specs.leak(), shown_as: kinds.into_iter().map(names).collect() }
        })
    }

    /// The row whose keys fit `call`, with the action that they give.
    fn fitting_row(
        &self,
        call: &ToolCall,
        at: PathBase<'_>,
    ) -> Option<Result<(&Tool, Action), Opaque>> {
        let name = self.row(&call.name)?.name;
        let named = self.rows.iter().filter(|row| row.name == name);
        named.map(|row| Ok((row, row.action(&call.input, at)?))).reduce(Result::or)
    }

    fn read(&self, row: &Tool, call: &ToolCall, at: PathBase<'_>) -> Actions {
        if let Some(read) = row.read {
            return read(row, &call.input, at);
        }
        if row.key(Field::Patch).is_some() {
            return patch::read(row, &call.input, at);
        }
        Ok(Vec::from_iter(self.fitting_row(call, at).transpose()?.map(|(_, action)| action)))
    }

    /// The call of `row` that does `action`, with the agent's own name for a subagent.
    fn call(&self, row: Option<&Tool>, action: &Action, at: PathBase<'_>) -> Option<ToolCall> {
        match (row.filter(|row| row.kind == action.kind()), action) {
            (Some(row), Action::Delegate { task, agent: Some(name) }) => {
                let agent = Some(self.own_agent(name).into());
                Some(row.call(&Action::Delegate { task: task.clone(), agent }, at))
            }
            (Some(row), _) => Some(row.call(action, at)),
            (None, _) => rows::unlisted_call(action),
        }
    }

    /// Whether `call` does all that is `meant`. Only a time limit may be dropped.
    fn does(&self, call: &ToolCall, meant: &[Action], at: PathBase<'_>) -> bool {
        let Ok(Analysis { mut actions, .. }) = self.analyse(call, at) else { return false };
        if let ([Action::Run { timeout, .. }], [Action::Run { timeout: wanted, .. }]) =
            (&mut actions[..], meant)
        {
            *timeout = *wanted;
        }
        actions == meant
    }
}

/// Whether a text in `input` has both `~/` and `..`. If `~` is a plain folder, `~/..` is the session's own.
fn climbs_from_tilde(input: &Value) -> bool {
    let values = input.as_object().into_iter().flat_map(|fields| fields.values()).chain([input]);
    let items = values
        .flat_map(|value| value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice));
    items.filter_map(Value::as_str).any(|text| text.contains("~/") && text.contains(".."))
}

impl Tools for Toolbox {
    fn info(&self) -> ToolsInfo {
        self.info
    }

    fn table(&self) -> &'static [ToolSpec] {
        self.index().specs
    }

    fn analyse(&self, call: &ToolCall, at: PathBase<'_>) -> Result<Analysis, Opaque> {
        let Some(row) = self.row(&call.name) else { return Ok(rows::unlisted(call).into()) };
        let with_kinds = |opaque: Opaque| match opaque.kinds {
            [] => Opaque::new(row.kinds(), opaque.why),
            _ => opaque,
        };
        let mut actions = self.read(row, call, at).map_err(with_kinds)?;
        if self.tilde_may_be_literal
            && climbs_from_tilde(&call.input)
            && self.read(row, call, PathBase::new(at.cwd, &at.cwd.join("~"))).as_ref()
                != Ok(&actions)
        {
            return Err(Opaque::new(
                row.kinds(),
                CallError::unclear("a path starts with `~`. Spell it in full"),
            ));
        }
        if let [Action::Delegate { agent: Some(name), .. }] = &mut actions[..] {
            *name = self.core_agent(name).into();
        }
        Ok(Analysis { actions, approximate: row.is_approximate })
    }

    fn present(&self, action: &Action, at: PathBase<'_>) -> Vec<ToolCall> {
        let Some(showing) = &self.showing else { return Vec::new() };
        let row = self.shown_rows().find(|row| row.kind == action.kind());
        (showing.special)(action, at).unwrap_or_else(|| Vec::from_iter(self.call(row, action, at)))
    }

    fn shown_as(&self, kind: Kind) -> &'static [&'static str] {
        self.index().shown_as.get(&kind).copied().unwrap_or_default()
    }

    fn rewrite(
        &self,
        call: &ToolCall,
        index: usize,
        new: &Action,
        at: PathBase<'_>,
    ) -> Result<Value, CallError> {
        let why = format!("{} cannot do what the hook changed the call to", call.name);
        let cannot = || CallError::Inexpressible(why.clone());
        let mut meant = self.analyse(call, at)?.actions;
        let old = std::mem::replace(meant.get_mut(index).ok_or_else(cannot)?, new.clone());
        if old == *new {
            return Ok(call.input.clone());
        }
        let input = match self.row(&call.name) {
            Some(Tool { rewrite: Some(rewrite), .. }) => rewrite(call, &old, new, at),
            Some(row) if row.key(Field::Patch).is_some() => {
                patch::rewrite(row, &call.input, &meant, at)
            }
            _ => {
                let row = self.fitting_row(call, at).and_then(Result::ok).map(|(row, _)| row);
                let is_as_meant = |input: &Value| {
                    self.does(&ToolCall::new(&call.name, input.clone()), &meant, at)
                };
                let input = rows::rewritten(call, &old, new, |action| self.call(row, action, at));
                input.filter(|input| !self.verifies_rewrites || is_as_meant(input))
            }
        };
        input.ok_or_else(cannot)
    }
}
