//! The model's side of a case's conversation: its replies, in terms of actions.

use std::collections::BTreeMap;

use hookspan_core::System;
use serde::Deserialize;
use serde_json::{Value, json};

use super::json::{exactly_one, refuse_unused};
use crate::error::FormatError;

const MOST_REPEATS: usize = 1 << 21;
const MOST_BYTES: usize = 256 << 20;

/// One answer of the model.
#[derive(Clone, Debug, Deserialize)]
#[serde(try_from = "StoredStep")]
pub(crate) enum Reply {
    /// Text, which ends the turn. `tokens` is the size to report for the request.
    Say {
        text: String,
        tokens: Option<u64>,
    },
    Calls(Vec<Step>),
    /// An HTTP error, for this request and its retries.
    Fail(u16),
}

/// One scripted call.
#[derive(Clone, Debug)]
pub(crate) struct Step {
    /// Counted from 1; a read that the harness adds has none.
    pub(crate) number: Option<usize>,
    /// Absent when the step exists only as native calls.
    pub(crate) action: Option<Action>,
    pub(crate) via: BTreeMap<System, Call>,
    pub(super) unread: bool,
}

/// A tool call in one agent's own terms.
#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Call {
    pub(crate) name: String,
    #[serde(default = "no_input")]
    pub(crate) input: Value,
}

impl Call {
    /// A call whose optional fields, given as null, are left out.
    pub(crate) fn new(name: &str, mut input: Value) -> Self {
        if let Some(fields) = input.as_object_mut() {
            fields.retain(|_, field| !field.is_null());
        }
        Self { name: name.into(), input }
    }
}

fn no_input() -> Value {
    json!({})
}

/// What a call does, whatever the agent names it.
#[derive(Clone, Debug)]
pub(crate) enum Action {
    Run { command: String, timeout: Option<u64> },
    Read(String),
    Change(Change),
    Patch(Vec<Change>),
    Grep { pattern: String, path: Option<String> },
    Glob(String),
    Delegate { task: String, agent: Option<String>, replies: Vec<Reply> },
    Mcp { server: String, tool: String, input: Value },
    Tool(Call),
}

/// A change to one file.
#[derive(Clone, Debug)]
pub(crate) enum Change {
    Write { path: String, content: String },
    Edit { path: String, old: String, new: String },
    Move { path: String, to: String },
    Delete { path: String },
}

impl Change {
    pub(crate) fn path(&self) -> &str {
        let (Self::Write { path, .. }
        | Self::Edit { path, .. }
        | Self::Move { path, .. }
        | Self::Delete { path }) = self;
        path
    }
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct StoredStep {
    say: Option<String>,
    tokens: Option<u64>,
    fail: Option<u16>,
    together: Option<Vec<Reply>>,
    run: Option<String>,
    timeout: Option<u64>,
    read: Option<String>,
    write: Option<String>,
    content: Option<String>,
    repeat: Option<usize>,
    edit: Option<String>,
    old: Option<String>,
    new: Option<String>,
    #[serde(rename = "move")]
    rename: Option<String>,
    to: Option<String>,
    delete: Option<String>,
    patch: Option<Vec<Reply>>,
    grep: Option<String>,
    path: Option<String>,
    glob: Option<String>,
    delegate: Option<String>,
    agent: Option<String>,
    steps: Option<Vec<Reply>>,
    mcp: Option<String>,
    tool: Option<String>,
    input: Option<Value>,
    via: Option<BTreeMap<System, Call>>,
    unread: Option<bool>,
}

impl StoredStep {
    /// Removes the first action's keys, so that any key that is left is a mistake.
    fn take_action(&mut self) -> Result<Option<Action>, FormatError> {
        Ok(Some(if let Some(command) = self.run.take() {
            Action::Run { command, timeout: self.timeout.take() }
        } else if let Some(path) = self.read.take() {
            Action::Read(path)
        } else if let Some(path) = self.write.take() {
            let content = self.content.take().unwrap_or_else(|| "written\n".into());
            Action::Change(Change::Write {
                path,
                content: content.repeat(self.repeat.take().unwrap_or(1)),
            })
        } else if let Some(path) = self.edit.take() {
            let (old, new) =
                self.old.take().zip(self.new.take()).ok_or("`edit` needs `old` and `new`")?;
            Action::Change(Change::Edit { path, old, new })
        } else if let Some(path) = self.rename.take() {
            Action::Change(Change::Move { path, to: self.to.take().ok_or("`move` needs `to`")? })
        } else if let Some(path) = self.delete.take() {
            Action::Change(Change::Delete { path })
        } else if let Some(parts) = self.patch.take() {
            let change = |step: Step| match step.action {
                Some(Action::Change(change)) if step.via.is_empty() => Ok(change),
                _ => Err("a `patch` holds plain `write`, `edit`, `move` and `delete` steps"),
            };
            Action::Patch(only_calls(parts)?.into_iter().map(change).collect::<Result<_, _>>()?)
        } else if let Some(pattern) = self.grep.take() {
            Action::Grep { pattern, path: self.path.take() }
        } else if let Some(pattern) = self.glob.take() {
            Action::Glob(pattern)
        } else if let Some(task) = self.delegate.take() {
            Action::Delegate {
                task,
                agent: self.agent.take(),
                replies: self.steps.take().unwrap_or_default(),
            }
        } else if let Some(name) = self.mcp.take() {
            let (server, tool) = name.split_once('/').ok_or("`mcp` reads SERVER/TOOL")?;
            Action::Mcp {
                server: server.into(),
                tool: tool.into(),
                input: self.input.take().unwrap_or_else(no_input),
            }
        } else if let Some(name) = self.tool.take() {
            Action::Tool(Call { name, input: self.input.take().unwrap_or_else(no_input) })
        } else {
            return Ok(None);
        }))
    }
}

fn only_calls(replies: Vec<Reply>) -> Result<Vec<Step>, FormatError> {
    let mut calls = Vec::new();
    for reply in replies {
        let Reply::Calls(steps) = reply else {
            return Err("only tool calls can share a reply".into());
        };
        calls.extend(steps);
    }
    if calls.is_empty() { Err("the list of calls is empty".into()) } else { Ok(calls) }
}

impl TryFrom<StoredStep> for Reply {
    type Error = FormatError;

    fn try_from(mut stored: StoredStep) -> Result<Self, FormatError> {
        if stored.repeat.is_some_and(|times| times > MOST_REPEATS) {
            return Err(FormatError::TooManyRepeats(MOST_REPEATS));
        }
        if stored
            .content
            .as_ref()
            .zip(stored.repeat)
            .is_some_and(|(text, times)| text.len().saturating_mul(times) > MOST_BYTES)
        {
            return Err(FormatError::TooLarge(MOST_BYTES >> 20));
        }
        let action = stored.take_action()?;
        if stored.take_action()?.is_some() {
            return Err("a step holds one action; put several in `together`".into());
        }
        if stored.fail.is_some_and(|status| !(400..600).contains(&status)) {
            return Err("`fail` takes an HTTP status from 400 to 599".into());
        }
        let call = (action.is_some() || stored.via.is_some()).then(|| {
            let via = stored.via.take().unwrap_or_default();
            let unread = stored.unread.take().unwrap_or(false);
            Self::Calls(vec![Step { number: None, action, via, unread }])
        });
        let say = stored.say.map(|text| Self::Say { text, tokens: stored.tokens.take() });
        let together = stored.together.map(only_calls).transpose()?.map(Self::Calls);
        refuse_unused(&[
            ("tokens", stored.tokens.is_some()),
            ("timeout", stored.timeout.is_some()),
            ("content", stored.content.is_some()),
            ("repeat", stored.repeat.is_some()),
            ("old", stored.old.is_some()),
            ("new", stored.new.is_some()),
            ("to", stored.to.is_some()),
            ("path", stored.path.is_some()),
            ("agent", stored.agent.is_some()),
            ("steps", stored.steps.is_some()),
            ("input", stored.input.is_some()),
            ("unread", stored.unread.is_some()),
        ])?;
        exactly_one(
            [call, say, together, stored.fail.map(Self::Fail)],
            "an action, `say`, `together` and `fail`",
        )
    }
}

/// The calls in `replies`, each followed by those of its subagent.
pub(super) fn calls(replies: &[Reply]) -> Vec<&Step> {
    let mut all = Vec::new();
    for reply in replies {
        let Reply::Calls(steps) = reply else { continue };
        for step in steps {
            all.push(step);
            if let Some(Action::Delegate { replies, .. }) = &step.action {
                all.extend(calls(replies));
            }
        }
    }
    all
}
