//! Tool calls, and what they do whatever the tool is called.

use std::{path::PathBuf, time::Duration};

use serde::{Deserialize, Serialize};
use serde_json::Value;

/// A call of a tool, in one system's vocabulary.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct ToolCall {
    /// The host's id for the call; empty where it has none.
    pub id: String,
    /// The tool's name.
    pub name: String,
    /// Its arguments.
    pub input: Value,
}

impl ToolCall {
    /// A call without an id.
    pub fn new(name: impl Into<String>, input: Value) -> Self {
        Self { id: String::new(), name: name.into(), input }
    }

    /// The same call with an id.
    #[must_use]
    pub fn with_id(mut self, id: impl Into<String>) -> Self {
        self.id = id.into();
        self
    }
}

/// What came of a tool call.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct ToolResult {
    /// All the text that the model would see, less the host's own trailers (times, exit codes).
    pub text: String,
    /// Whether the tool failed.
    pub is_error: bool,
    /// A command's exit status, where it is known.
    pub exit_code: Option<i32>,
    /// The result in the shape of the event's own system, for that system's hooks alone.
    pub native: Option<Value>,
    /// How long the call took, where that is known.
    pub duration: Option<Duration>,
    /// The file that the call wrote or edited, as it was before, where that is known.
    pub original: Option<Original>,
    /// The pictures that the model would see.
    pub images: Vec<Image>,
}

/// A file as it was before a call wrote or edited it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Original {
    /// There was none.
    Absent,
    /// It held this text.
    Text(String),
}

/// A picture in a tool's result.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Image {
    /// Such as `image/png`.
    pub media_type: String,
    /// Its bytes, in base64.
    pub data: String,
}

impl ToolResult {
    /// A result of text alone.
    pub fn new(text: impl Into<String>, is_error: bool) -> Self {
        Self { text: text.into(), is_error, ..Self::default() }
    }
}

/// A tool as it is offered to the model.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct ToolDefinition {
    /// The name that the model calls.
    pub name: String,
    /// What the model is told about it.
    pub description: String,
    /// The JSON Schema of its input.
    pub schema: Value,
}

/// One thing that a tool call does. Paths are absolute and normalised.
#[derive(Clone, Debug, PartialEq)]
#[allow(missing_docs, reason = "each variant's sentence covers its fields")]
pub enum Action {
    /// Runs a shell command, in `cwd` if that is not the session's directory.
    Run { command: String, cwd: Option<PathBuf>, timeout: Option<Duration>, background: bool },
    /// Shows a file, or `lines` lines of it from `first_line` (counted from 1).
    Read { path: PathBuf, first_line: Option<u64>, lines: Option<u64> },
    /// Creates or replaces a file.
    Write { path: PathBuf, content: String },
    /// Replaces `old` with `new` in a file, once or everywhere.
    Edit { path: PathBuf, old: String, new: String, all: bool },
    /// Removes a file.
    Delete { path: PathBuf },
    /// Renames a file, which touches both paths.
    Move { from: PathBuf, to: PathBuf },
    /// Searches the text of the files under `path` whose names match `glob`.
    Grep { pattern: String, path: Option<PathBuf>, glob: Option<String> },
    /// Lists the files under `path` whose names match.
    Glob { pattern: String, path: Option<PathBuf> },
    /// Fetches a page.
    Fetch { url: String },
    /// Searches the web.
    WebSearch { query: String },
    /// Starts a subagent, named as in [`Subagent::name`](crate::Subagent::name).
    Delegate { task: String, agent: Option<String> },
    /// Calls an MCP tool. The names are as configured, as far as the host keeps them.
    Mcp { server: String, tool: String, arguments: Value },
    /// Loads a skill.
    Skill { name: String, arguments: String },
    /// Starts planning.
    EnterPlan,
    /// Submits a plan for approval.
    ExitPlan { plan: String },
    /// Writes the agent's own task list.
    Todos { items: Vec<String> },
    /// Asks the user something.
    Question { text: String },
    /// Anything else: every system sees it under the host's own name.
    Other { name: String, input: Value },
}

macro_rules! action_kinds {
    ($($kind:ident),*) => {
        /// An [`Action`] without its fields.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        pub enum ActionKind {
            $(#[doc = concat!("[`Action::", stringify!($kind), "`].")] $kind),*
        }

        impl Action {
            /// Which kind of action this is.
            pub const fn kind(&self) -> ActionKind {
                match self {
                    $(Action::$kind { .. } => ActionKind::$kind),*
                }
            }
        }
    };
}

action_kinds!(
    Run, Read, Write, Edit, Delete, Move, Grep, Glob, Fetch, WebSearch, Delegate, Mcp, Skill,
    EnterPlan, ExitPlan, Todos, Question, Other
);
