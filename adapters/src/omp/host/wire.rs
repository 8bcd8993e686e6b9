//! What the shim and the host say to each other. `shim.ts` holds the other half.

use std::path::PathBuf;

use hookspan_core::{Fields, Session, Subagent, ToolDefinition};
use serde::{Deserialize, Serialize, Serializer};
use serde_json::Value;

use crate::omp::tools::agent_in_core;

/// One of omp's events.
#[derive(Deserialize)]
pub(super) struct Incoming {
    pub(super) agent: Agent,
    pub(super) event: Value,
    #[serde(default)]
    pub(super) whole: bool,
}

/// The omp session in which an event happened.
#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct Agent {
    pub(super) id: String,
    /// The main session's id.
    main: String,
    cwd: PathBuf,
    model: Option<String>,
    pub(super) has_ui: bool,
    skips_permissions: bool,
    /// omp's name for the subagent's type.
    subagent: Option<String>,
    pub(super) judging: bool,
    pub(super) has_messages: bool,
    /// The custom slash commands.
    pub(super) commands: Vec<String>,
    /// The server and the tool behind the event's MCP tool, as they spell themselves.
    pub(super) mcp: Option<(String, String)>,
}

impl Agent {
    pub(super) fn session(&self) -> Session {
        let mut session = Session::new(&self.main, &self.cwd);
        session.model.clone_from(&self.model);
        session.skips_permissions = self.skips_permissions;
        session.judging = self.judging;
        session.subagent = (self.subagent.as_deref())
            .map(|name| Subagent::new(self.id.clone(), agent_in_core(name).into()));
        session
    }
}

/// What the shim is to do.
#[derive(Default, Serialize)]
pub(super) struct Answer {
    /// Send the event again with its heavy fields.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub(super) more: bool,
    /// Return this to omp.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) result: Option<Value>,
    /// Change an object of the event in place.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) assign: Option<Assignment>,
    /// Show this to the model.
    #[serde(skip_serializing_if = "Vec::is_empty", serialize_with = "joined")]
    pub(super) context: Vec<String>,
    /// Start a turn with this.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) wake: Option<String>,
    /// Show these to the user.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub(super) notices: Vec<String>,
    /// End the turn.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub(super) abort: bool,
    /// Fail the approval that omp is about to ask for, with this reason.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) refuse: Option<String>,
    /// Send `idle` if no turn starts within this many milliseconds.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) idle_after: Option<u32>,
    /// Register these.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub(super) tools: Vec<ToolDefinition>,
    /// Report changes in these folders.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub(super) watch: Vec<PathBuf>,
}

#[derive(Serialize)]
pub(super) struct Assignment {
    pub(super) target: &'static str,
    pub(super) set: Fields,
    pub(super) unset: Vec<String>,
}

fn joined<S: Serializer>(texts: &[String], serializer: S) -> Result<S::Ok, S::Error> {
    serializer.serialize_str(&texts.join("\n\n"))
}
