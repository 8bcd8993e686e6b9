//! What the bridge remembers between opencode's events.

use std::{
    collections::{BTreeMap, HashMap},
    sync::{Arc, Mutex, MutexGuard, PoisonError},
};

use hookspan_core::{Message, Session, ToolCall, ToolResult, adapter::Link};

use crate::turn::origins::Origins;

/// One opencode, in one project.
pub(super) struct Process {
    pub link: Arc<dyn Link>,
    state: Mutex<State>,
}

#[derive(Default)]
pub(super) struct State {
    pub version: Option<String>,
    /// The main sessions whose start hooks have been told of, and whose end they have not.
    pub open: Vec<Session>,
    /// By the id of opencode's session.
    pub agents: HashMap<String, Progress>,
    pub origins: Origins,
}

/// How far one of opencode's sessions has come.
#[derive(Default)]
pub(super) struct Progress {
    pub is_in_turn: bool,
    /// Whether the hooks are being told of the session's end.
    pub is_over: bool,
    /// Whether a hook has kept this turn going.
    pub is_continued: bool,
    /// A subagent's task.
    pub task: String,
    /// What hooks have added to the system prompt of this turn.
    pub system: Option<String>,
    /// The variables that hooks have set for every command.
    pub env: BTreeMap<String, String>,
    /// Context that waits for something with which it can reach the model.
    pub context: Vec<String>,
    /// The conversation at the end of the last turn, for hooks that run once opencode has gone.
    pub history: Vec<Message>,
    pub running: Vec<Running>,
    /// The calls that have ended since the last request.
    pub batch: Vec<(ToolCall, ToolResult)>,
}

/// A call that the hooks have let through.
pub(super) struct Running {
    /// opencode's name for the tool.
    pub tool: String,
    pub call: ToolCall,
    pub is_granted: bool,
    /// Whether the permission hooks have had it. opencode may ask more than once about a call.
    pub is_asked: bool,
}

impl Process {
    pub(super) fn new(link: Arc<dyn Link>) -> Self {
        Self { link, state: Mutex::default() }
    }

    pub(super) fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Looks at the progress of the session with this id. No hook may run meanwhile.
    pub(super) fn progress<T>(&self, id: &str, look: impl FnOnce(&mut Progress) -> T) -> T {
        look(self.state().agents.entry(id.into()).or_default())
    }
}
