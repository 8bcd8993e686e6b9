//! Runs steps of the turn for one of opencode's events, and collects the answer.

use hookspan_core::{
    EventKind, Message, Session, System,
    adapter::{Dispatch, Part, Services},
};

use super::{
    state::{Process, Progress},
    wire::{Agent, Instructions},
};
use crate::{
    module::own_id,
    turn::{self, Abilities, Blocked, Turn},
};

/// A plugin cannot open a dialog, nor change a call while opencode's own dialog is open.
pub(super) const ABILITIES: Abilities =
    Abilities { ask: false, defer: false, change_input: false, halt: true };

/// The event that is being answered.
pub(super) struct Incoming<'a> {
    pub process: &'a Process,
    pub hooks: &'a dyn Dispatch,
    pub session: Session,
    pub answer: Instructions,
}

impl<'a> Incoming<'a> {
    pub(super) fn new(process: &'a Process, hooks: &'a dyn Dispatch, agent: &Agent) -> Self {
        process.state().version.clone_from(&agent.version);
        Self { process, hooks, session: agent.session(), answer: Instructions::default() }
    }

    pub(super) fn progress<T>(&self, look: impl FnOnce(&mut Progress) -> T) -> T {
        self.process.progress(own_id(&self.session), look)
    }

    pub(super) fn listens(&self, kinds: &[EventKind]) -> bool {
        kinds.iter().any(|&kind| self.hooks.listens(kind, &self.session))
    }

    /// The last `count` messages, for the bridge's own use. It does without them if opencode fails.
    pub(super) fn last_messages(&self, count: usize) -> Vec<Message> {
        self.process.history(&self.session, Part::Last(count)).unwrap_or_default()
    }

    /// Runs a step of the turn. Its context waits until an answer can show it to the model.
    pub(super) fn step<T>(&mut self, step: impl FnOnce(&mut Turn<'_>) -> T) -> T {
        let (verdict, mut extras) = turn::run(System::Opencode, &self.session, self.hooks, step);
        extras.context.extend(extras.halt.clone());
        self.progress(|own| own.context.append(&mut extras.context));
        self.process.progress(&self.session.id, |main| main.env.append(&mut extras.env));
        extras.notices.retain(|notice| !self.answer.notices.contains(notice));
        self.answer.notices.append(&mut extras.notices);
        self.answer.halt = extras.halt.or(self.answer.halt.take());
        verdict
    }

    pub(super) fn unless_blocked<T>(&mut self, verdict: Result<T, Blocked>) -> Option<T> {
        verdict.map_err(|Blocked(reason)| self.answer.block = Some(reason)).ok()
    }

    /// Sends the context that is waiting along with this answer.
    pub(super) fn show_context(&mut self) {
        let mut texts = self.progress(|own| std::mem::take(&mut own.context));
        texts.retain(|text| !text.trim().is_empty());
        self.answer.context = (!texts.is_empty()).then(|| texts.join("\n\n"));
    }
}
