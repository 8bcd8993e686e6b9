//! What the shim and the host say to each other. `shim/gate.ts` holds the other half.

use std::{collections::BTreeMap, path::PathBuf};

use hookspan_core::{Message, Session, Subagent, ToolCall, Usage};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::tools::TOOLS;

#[derive(Deserialize)]
pub(super) struct Envelope {
    pub agent: Agent,
    pub event: Report,
}

/// One of opencode's sessions: a main one, a subagent's or a judge's.
#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct Agent {
    pub id: String,
    /// The id of the session at the top.
    main: String,
    cwd: PathBuf,
    /// opencode's name for a subagent's type.
    subagent: Option<String>,
    judging: bool,
    /// The name of the agent that has the turn, such as `build` or `plan`.
    role: Option<String>,
    /// Whether opencode was started with a flag that approves every call.
    approves_all: bool,
    model: Option<String>,
    provider: Option<String>,
    usage: Option<Usage>,
    pub version: Option<String>,
}

impl Agent {
    pub(super) fn session(&self) -> Session {
        // A hook's home knows the project by its real path.
        let cwd = self.cwd.canonicalize().unwrap_or_else(|_| self.cwd.clone());
        let mut session = Session::new(&self.main, cwd);
        let subagent =
            |name: &String| Subagent { id: self.id.clone(), name: TOOLS.core_agent(name).into() };
        session.subagent = self.subagent.as_ref().map(subagent);
        session.model = self.model.clone();
        session.provider = self.provider.clone();
        session.judging = self.judging;
        session.usage = self.usage;
        let mode = match self.role.as_deref() {
            Some("plan") => "plan",
            _ if self.approves_all => "bypassPermissions",
            _ => "default",
        };
        session.permission_mode = Some(mode.into());
        session
    }
}

#[derive(Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub(super) enum Report {
    /// The user's prompt, or a subagent's task. `is_first` says that the session has no message yet.
    Prompt {
        text: String,
        is_first: bool,
    },
    /// The model is about to be asked.
    Request,
    /// The conversation of that request.
    History {
        messages: Vec<Message>,
    },
    /// `servers` are the names of the MCP servers.
    Before {
        call: ToolCall,
        servers: Vec<String>,
    },
    Permission(Dialog),
    After {
        call: ToolCall,
        result: Finished,
    },
    Stop,
    /// The turn has ended with this error, or without one because the user interrupted it.
    Failed {
        error: Option<String>,
    },
    Compacting,
    Compacted {
        summary: String,
    },
    /// opencode is closing.
    End,
}

/// The user is asked about a call, or would be by an agent that asks on its defaults.
#[derive(Deserialize)]
pub(super) struct Dialog {
    /// The call's id, which the calls that code makes share.
    pub id: String,
    /// The permission, which for such a call is the name of its tool.
    pub action: Option<String>,
    /// Whether opencode's defaults allow the call, so that no dialog opens.
    #[serde(default)]
    pub is_unasked: bool,
}

#[derive(Deserialize)]
pub(super) struct Finished {
    pub text: String,
    #[serde(default)]
    pub is_error: bool,
    pub exit_code: Option<i32>,
}

/// What the shim is to do.
#[derive(Default, Serialize)]
pub(super) struct Instructions {
    pub block: Option<String>,
    /// Approve the call without asking.
    pub allow: bool,
    pub input: Option<Value>,
    pub env: BTreeMap<String, String>,
    /// In place of the prompt or the result.
    pub text: Option<String>,
    /// For the model, beside what the event is about.
    pub context: Option<String>,
    /// To add to the system prompt of this request.
    pub system: Option<String>,
    pub notices: Vec<String>,
    /// Go on with this message.
    pub resume: Option<String>,
    /// Ask the model no more in this turn, and why.
    pub halt: Option<String>,
    /// Leave out the files that opencode has attached to the prompt or to a subagent's task.
    pub drops_files: bool,
    /// Whether a hook may keep the turn from ending.
    pub gates_stop: bool,
    /// Whether a hook listens for dialogs.
    pub hears_dialogs: bool,
    /// Whether a hook listens for the conversation of this request.
    pub wants_history: bool,
    /// In place of that conversation.
    pub history: Option<Vec<Message>>,
}
