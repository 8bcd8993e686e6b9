//! Turns a case's actions into the tool calls that a profile's templates describe.

use std::collections::BTreeMap;
use std::path::Path;

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::template;
use crate::case::{Action, Call, Change, Step};
use crate::model::{Tools, View};
use crate::subject::patch::{envelope, shell};

/// The actions for which a profile can give a template.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(super) enum ToolKind {
    Run,
    Read,
    Write,
    Edit,
    Grep,
    Glob,
    Delegate,
    Mcp,
}

impl ToolKind {
    /// The kind of one of Claude Code's tools, with the values that its name holds.
    pub(super) fn of_claude(name: &str) -> Option<(Self, Vec<(&'static str, Value)>)> {
        if let Some((server, tool)) =
            name.strip_prefix("mcp__").and_then(|rest| rest.split_once("__"))
        {
            return Some((Self::Mcp, vec![("server", server.into()), ("tool", tool.into())]));
        }
        let kind = match name {
            "Bash" => Self::Run,
            "Read" => Self::Read,
            "Write" => Self::Write,
            "Edit" => Self::Edit,
            "Grep" => Self::Grep,
            "Glob" => Self::Glob,
            "Agent" => Self::Delegate,
            _ => return None,
        };
        Some((kind, Vec::new()))
    }

    pub(super) fn placeholders(self) -> &'static [&'static str] {
        match self {
            Self::Run => &["command", "timeout", "timeout_ms"],
            Self::Read => &["path"],
            Self::Write => &["path", "content", "patch"],
            Self::Edit => &["path", "old", "new", "patch"],
            Self::Grep => &["pattern", "path"],
            Self::Glob => &["pattern"],
            Self::Delegate => &["task"],
            Self::Mcp => &["server", "tool", "input"],
        }
    }
}

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Template {
    pub(super) name: String,
    pub(super) input: Value,
}

/// One call: its kind, and a value for each of that kind's placeholders, in their order.
pub(super) type Use = (ToolKind, Vec<Value>);

/// The calls that carry out `action`, unless only one agent's own tool or subagent can.
pub(super) fn uses(action: &Action, project: &Path) -> Option<Vec<Use>> {
    let absolute = |path: &str| json!(project.join(path).to_string_lossy());
    let run = |command: &str, timeout: Option<u64>| {
        let milliseconds = timeout.map(|seconds| seconds.saturating_mul(1000));
        (ToolKind::Run, vec![json!(command), json!(timeout), json!(milliseconds)])
    };
    let change = |change: &Change| {
        let patch = json!(envelope(std::slice::from_ref(change), project));
        match change {
            Change::Write { path, content } => {
                (ToolKind::Write, vec![absolute(path), json!(content), patch])
            }
            Change::Edit { path, old, new } => {
                (ToolKind::Edit, vec![absolute(path), json!(old), json!(new), patch])
            }
            // As on Claude Code, whose hooks these are.
            Change::Move { path, to } => run(&shell("mv", &[path, to]), None),
            Change::Delete { path } => run(&shell("rm", &[path]), None),
        }
    };
    Some(vec![match action {
        Action::Run { command, timeout } => run(command, *timeout),
        Action::Read(path) => (ToolKind::Read, vec![absolute(path)]),
        Action::Change(one) => change(one),
        Action::Patch(changes) => return Some(changes.iter().map(change).collect()),
        Action::Grep { pattern, path } => {
            (ToolKind::Grep, vec![json!(pattern), json!(path.as_deref().map(absolute))])
        }
        Action::Glob(pattern) => (ToolKind::Glob, vec![json!(pattern)]),
        Action::Delegate { task, agent: None, .. } => (ToolKind::Delegate, vec![json!(task)]),
        Action::Mcp { server, tool, input } => {
            (ToolKind::Mcp, vec![json!(server), json!(tool), input.clone()])
        }
        Action::Delegate { .. } | Action::Tool(_) => return None,
    }])
}

pub(super) struct Templates(pub(super) BTreeMap<ToolKind, Template>);

impl Tools for Templates {
    fn calls(&self, step: &Step, view: &View<'_>) -> Vec<Call> {
        let call = |(kind, values): Use| {
            let Template { name, input } = self.0.get(&kind)?;
            let values: Vec<_> = kind.placeholders().iter().copied().zip(values).collect();
            Some(Call {
                name: template::text(name, &values),
                input: template::json(input, &values),
            })
        };
        let uses = step.action.as_ref().and_then(|action| uses(action, view.project));
        uses.into_iter().flatten().filter_map(call).collect()
    }
}
