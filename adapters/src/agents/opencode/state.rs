//! What is kept between opencode's events, and the answer to one while it is put together.

use std::{
    collections::{BTreeMap, HashMap},
    sync::{Arc, Mutex, MutexGuard, PoisonError},
};

use hookspan_core::{
    Decision, Event, EventKind as Kind, Message, Outcome, Payload, Session, System, ToolCall,
    ToolResult,
    adapter::{Dispatch, Link},
};

use super::wire::{Agent, Answer};
use crate::module::origins::Origins;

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
    /// Why a hook was not given what it asked for. A gate must not pass on that.
    pub failure: Option<String>,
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

/// The id of opencode's own session behind `session`.
pub(super) fn own_id(session: &Session) -> &str {
    session.subagent.as_ref().map_or(&session.id, |subagent| &subagent.id)
}

/// An event, while it is answered.
pub(super) struct Answering<'a> {
    pub process: &'a Process,
    pub hooks: &'a dyn Dispatch,
    pub session: Session,
    pub answer: Answer,
}

impl<'a> Answering<'a> {
    pub(super) fn new(process: &'a Process, hooks: &'a dyn Dispatch, agent: &Agent) -> Self {
        process.state().version.clone_from(&agent.version);
        Self { process, hooks, session: agent.session(), answer: Answer::default() }
    }

    pub(super) fn progress<T>(&self, look: impl FnOnce(&mut Progress) -> T) -> T {
        self.process.progress(own_id(&self.session), look)
    }

    pub(super) fn listens(&self, kinds: &[Kind]) -> bool {
        kinds.iter().any(|&kind| self.hooks.listens(kind, &self.session))
    }

    /// Dispatches an event, and takes what any outcome may hold. The rest is returned.
    pub(super) fn raise(&mut self, kind: Kind, payload: Payload) -> Outcome {
        let event = Event::new(kind, System::Opencode, self.session.clone(), payload);
        let mut outcome = self.hooks.dispatch(&event);
        if let Some(why) = self.progress(|own| own.failure.take()).filter(|_| kind.fails_closed()) {
            outcome = Outcome::unavailable(kind, &why, false);
        }
        let is_stop = matches!(kind, Kind::Stop | Kind::SubagentStop);
        let remark = outcome.keep_going.take_if(|_| !is_stop).map(|going| going.message);
        let said = outcome.context.drain(..).chain(remark).chain(outcome.halt.clone());
        self.progress(|own| own.context.extend(said));
        for notice in outcome.notices.drain(..) {
            if !self.answer.notices.contains(&notice) {
                self.answer.notices.push(notice);
            }
        }
        self.answer.halt = outcome.halt.take().or(self.answer.halt.take());
        outcome
    }

    /// Blocks if `outcome` keeps things from going ahead, and says so. Nobody can be asked.
    pub(super) fn is_refused(&mut self, outcome: &mut Outcome) -> bool {
        if outcome.decision > Decision::Allow {
            let reason = outcome.reason.take().filter(|why| !why.trim().is_empty());
            self.answer.block = Some(reason.unwrap_or_else(|| "Blocked by a hook".into()));
        }
        self.answer.block.is_some()
    }

    /// Sends the context that is waiting along with this answer.
    pub(super) fn show_context(&mut self) {
        let mut texts = self.progress(|own| std::mem::take(&mut own.context));
        texts.retain(|text| !text.trim().is_empty());
        self.answer.context = (!texts.is_empty()).then(|| texts.join("\n\n"));
    }
}
