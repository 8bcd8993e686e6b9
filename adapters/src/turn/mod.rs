//! The steps of a session, written once for every host.
//!
//! A host reads its agent's message, calls the step that the message reports, and writes the verdict
//! in its agent's form. A step knows which events to dispatch and in what order. Where hooks ask for
//! something that the host cannot do, the step replaces that with a safe answer.

pub(crate) mod approval;
mod call;
pub(crate) mod origins;
mod prompt;
mod request;
mod session;
mod stop;
#[cfg(test)]
mod tests;
mod verdict;

use std::collections::BTreeMap;

use hookspan_core::{Event, EventKind, Outcome, Payload, Session, System, adapter::Dispatch};

pub(crate) use self::{
    call::{CheckedCall, FinishedCall, Shell},
    prompt::{Prompt, PromptChanges, only_adds, slash_command},
    request::last_reply,
    session::{End, Trigger},
    stop::Stop,
    verdict::{Abilities, Blocked, Verdict},
};

/// The hooks of a session, while one step of a turn runs.
pub(crate) struct Turn<'a> {
    pub host: System,
    pub session: &'a Session,
    pub hooks: &'a dyn Dispatch,
    /// Runs the hooks of one event. Most hosts pass it straight to `hooks`.
    pub dispatch: &'a dyn Fn(&Event) -> Outcome,
    pub extras: Extras,
}

/// What hooks can add at any step, beside its verdict. The host passes it on when it can.
#[derive(Debug, Default, PartialEq)]
pub(crate) struct Extras {
    /// Text for the model.
    pub context: Vec<String>,
    /// Text for the user.
    pub notices: Vec<String>,
    /// Why the turn must end.
    pub halt: Option<String>,
    /// Variables for every later shell command.
    pub env: BTreeMap<String, String>,
}

/// Runs one step, and returns its verdict and the extras.
pub(crate) fn run<T>(
    host: System,
    session: &Session,
    hooks: &dyn Dispatch,
    step: impl FnOnce(&mut Turn<'_>) -> T,
) -> (T, Extras) {
    let dispatch = &|event: &Event| hooks.dispatch(event);
    Turn { host, session, hooks, dispatch, extras: Extras::default() }.run(step)
}

impl Turn<'_> {
    pub(crate) fn run<T>(mut self, step: impl FnOnce(&mut Self) -> T) -> (T, Extras) {
        let verdict = step(&mut self);
        (verdict, self.extras)
    }

    /// Tells the hooks of something that they can neither stop nor change.
    pub(crate) fn report(&mut self, kind: EventKind, payload: Payload) {
        self.dispatch(kind, payload);
    }

    /// Takes the context so far, for a host that has a special place for it at this step.
    pub(crate) fn take_context(&mut self) -> Vec<String> {
        std::mem::take(&mut self.extras.context)
    }

    fn dispatch(&mut self, kind: EventKind, payload: Payload) -> Outcome {
        self.dispatch_event(&self.event(kind, payload))
    }

    fn event(&self, kind: EventKind, payload: Payload) -> Event {
        Event::new(kind, self.host, self.session.clone(), payload)
    }

    /// Runs the hooks of an event, keeps their extras, and returns the rest of their outcome.
    fn dispatch_event(&mut self, event: &Event) -> Outcome {
        let mut outcome = (self.dispatch)(event);
        let extras = &mut self.extras;
        extras.context.append(&mut outcome.context);
        // Only a stop can be turned into another round, so elsewhere the message is just context.
        if !matches!(event.kind, EventKind::Stop | EventKind::SubagentStop) {
            extras.context.extend(outcome.keep_going.take().map(|going| going.message));
        }
        extras.context.retain(|text| !text.trim().is_empty());
        // One step can be several events, and the user need not read the same notice for each.
        for notice in outcome.notices.drain(..) {
            if !extras.notices.contains(&notice) {
                extras.notices.push(notice);
            }
        }
        extras.halt = outcome.halt.take().or(extras.halt.take());
        if event.kind != EventKind::ShellEnv {
            extras.env.append(&mut outcome.rewrites.env);
        }
        outcome
    }
}
