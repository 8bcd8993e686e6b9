//! A system's tools, to and from actions.

use std::path::{Path, PathBuf};

use serde_json::Value;

use super::CallError;
use crate::{Action, ActionKind, ToolCall, absolute};

/// Translates one system's tool calls.
///
/// The engine shows a host's call to a foreign hook as `home.present(host.analyse(call))`, and
/// maps a rewritten input back with `host.rewrite(call, home.analyse(rewritten))`.
pub trait Tools: Sync {
    /// Every built-in tool.
    fn table(&self) -> &'static [ToolSpec];

    /// The fixed facts about how the agent's tools behave.
    fn info(&self) -> ToolsInfo;

    /// What a call does. A tool that is not in the table is [`Action::Other`].
    fn analyse(&self, call: &ToolCall, at: PathBase<'_>) -> Result<Analysis, Opaque>;

    /// The calls that this system's hooks must see for an action: one, or one for each path that
    /// it touches. The engine fills in the id, and shows [`Action::Other`] by itself.
    fn present(&self, action: &Action, at: PathBase<'_>) -> Vec<ToolCall>;

    /// The tool names under which [`Tools::present`] shows a kind of action. For
    /// [`ActionKind::Mcp`] it is the prefix that such names share.
    fn shown_as(&self, kind: ActionKind) -> &'static [&'static str];

    /// The input that makes `call` do `new` in place of its action number `index`.
    fn rewrite(
        &self,
        call: &ToolCall,
        index: usize,
        new: &Action,
        at: PathBase<'_>,
    ) -> Result<Value, CallError>;
}

/// The fixed facts about how an agent's tools behave.
#[derive(Clone, Copy, Debug)]
pub struct ToolsInfo {
    /// Whether a `cd` in the shell tool moves the agent, and so changes what later paths mean.
    pub cd_lasts: bool,
    /// Whether the agent loads a project's hooks when it is started in a folder below the project.
    pub starts_below: bool,
    /// Whether a tool's result tells what the file held before, and how long the call took.
    pub reports_originals: bool,
}

impl ToolsInfo {
    /// An agent that always works in the project's own folder, and reports only a result's text.
    pub const DEFAULT: Self =
        Self { cd_lasts: false, starts_below: false, reports_originals: false };
}

/// A row in a system's table of tools.
#[derive(Clone, Copy, Debug)]
pub struct ToolSpec {
    /// Its name.
    pub name: &'static str,
    /// What a call of it can do.
    pub kinds: &'static [ActionKind],
}

/// The folders against which a call's paths are read.
#[derive(Clone, Copy, Debug)]
pub struct PathBase<'a> {
    /// The agent's directory.
    pub cwd: &'a Path,
    /// The user's home folder.
    pub home: &'a Path,
}

impl<'a> PathBase<'a> {
    /// Both paths must be absolute.
    pub const fn new(cwd: &'a Path, home: &'a Path) -> Self {
        Self { cwd, home }
    }

    /// The file that a call means by `path`.
    pub fn absolute(&self, path: &str) -> PathBuf {
        absolute(path, self.cwd, self.home)
    }
}

/// What a call does.
#[derive(Clone, Debug, PartialEq)]
pub struct Analysis {
    /// Its actions, in order.
    pub actions: Vec<Action>,
    /// Whether they only come close (code shown as a shell command, say), so that a hook's
    /// `allow` must grant nothing.
    pub approximate: bool,
}

impl From<Action> for Analysis {
    fn from(action: Action) -> Self {
        Self { actions: vec![action], approximate: false }
    }
}

/// A call that writes or runs something, and cannot be understood.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Opaque {
    /// What it may do. It is blocked if a gate listens for any of these.
    pub kinds: &'static [ActionKind],
    /// Why it cannot be understood.
    pub why: CallError,
}

impl Opaque {
    /// A call that may do any of `kinds`.
    pub fn new(kinds: &'static [ActionKind], why: CallError) -> Self {
        Self { kinds, why }
    }
}

impl From<Opaque> for CallError {
    fn from(opaque: Opaque) -> Self {
        opaque.why
    }
}
