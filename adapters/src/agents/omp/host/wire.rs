//! What the shim and the host say to each other. `shim/common.ts` holds the other half.

use std::{collections::BTreeMap, path::PathBuf};

use hookspan_core::{Fields, Session, Subagent, ToolDefinition, Usage};
use serde::{Deserialize, Serialize, Serializer};
use serde_json::Value;

use crate::agents::omp::tools::agent_in_core;

/// One of omp's events.
#[derive(Deserialize)]
pub(super) struct Envelope {
    pub(super) agent: Agent,
    pub(super) event: Value,
    #[serde(default)]
    pub(super) whole: bool,
    #[serde(default)]
    pub(super) tail: bool,
}

/// The omp session in which an event happened.
#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct Agent {
    pub(super) id: String,
    /// The main session's id.
    main: String,
    /// As omp spells it, which may be through a link.
    pub(super) cwd: PathBuf,
    /// omp's version. A shim that `migrate` has not renewed leaves it out, with the next five.
    pub(super) version: Option<String>,
    provider: Option<String>,
    context_window: Option<f64>,
    usage: Value,
    pub(super) approval_mode: Option<String>,
    /// Whether nobody has chosen that mode.
    pub(super) has_default_approvals: bool,
    /// Whether omp's settings say what to do about approval of the event's tool.
    pub(super) has_tool_policy: bool,
    /// Whether the hooks have seen the prompt with which a turn starts.
    pub(super) is_admitted: bool,
    /// Whether the event's tool comes with omp.
    pub(super) built_in: Option<bool>,
    /// Whether the shim has failed to watch for prompts, late output and interruptions.
    pub(super) unwatched: bool,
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
        // A hook's home knows the project by its real path.
        let cwd = self.cwd.canonicalize().unwrap_or_else(|_| self.cwd.clone());
        let mut session = Session::new(&self.main, cwd);
        session.provider.clone_from(&self.provider);
        session.context_window = self.context_window.map(|tokens| tokens as u64);
        session.usage = self.usage();
        session.model.clone_from(&self.model);
        let mode = self.approval_mode.as_deref().or(self.skips_permissions.then_some("yolo"));
        session.skips_permissions = mode == Some("yolo");
        session.permission_mode = mode.map(|mode| match mode {
            "yolo" => "bypassPermissions".into(),
            "write" => "acceptEdits".into(),
            _ => "default".into(),
        });
        session.judging = self.judging;
        session.subagent = (self.subagent.as_deref())
            .map(|name| Subagent { id: self.id.clone(), name: agent_in_core(name).into() });
        session
    }

    fn usage(&self) -> Option<Usage> {
        let count = |key| self.usage[key].as_u64();
        Some(Usage {
            input: count("input")?,
            output: count("output")?,
            cache_read: count("cacheRead")?,
            cache_write: count("cacheWrite")?,
        })
    }
}

/// What the shim is to do.
#[derive(Default, Serialize)]
pub(super) struct Instructions {
    /// Send the event again with its heavy fields.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub(super) more: bool,
    /// Of its messages, those from the last reply on are enough.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub(super) tail: bool,
    /// Make these changes to the event's messages, and return them.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) overlay: Option<Value>,
    /// Leave the files that omp has attached for an `@path` out of the event's messages.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub(super) drops_files: bool,
    /// Give omp's shells these variables, in place of the last ones.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) env: Option<BTreeMap<String, String>>,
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
