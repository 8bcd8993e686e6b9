//! Counts how often in a row stop hooks have kept an agent going, since their home may limit that.

use std::{collections::HashMap, io, sync::Mutex};

use super::{Note, Setup, lock};
use crate::{Event, EventKind, Outcome, Payload, System};

#[derive(Default)]
pub(super) struct Continuations(Mutex<HashMap<(System, Option<String>), u64>>);

impl Continuations {
    /// Starts the count again at a new turn, and at a tool call.
    pub(super) fn reset(&self, setup: &Setup, event: &Event) {
        let fresh = matches!(
            event.payload,
            Payload::Stop { continued: false, .. } | Payload::Subagent { continued: false, .. }
        );
        if fresh || event.kind == EventKind::BeforeTool {
            let agent = agent_of(event);
            lock(&self.0).retain(|(_, other), _| *other != agent);
            for &system in System::SOURCES {
                if let Some(Ok(counter)) = counter(setup, system, event) {
                    counter.take();
                }
            }
        }
    }

    /// Counts a request to keep going, and drops it if the limit has been reached.
    pub(super) fn cap(&self, setup: &Setup, system: System, event: &Event, outcome: &mut Outcome) {
        let Some(cap) = outcome.keep_going.as_ref().and_then(|going| going.cap) else { return };
        let notice = match self.count(setup, system, event) {
            Ok(count) if count <= cap.into() => return,
            Ok(_) => format!(
                "A hook kept the turn going {cap} times in a row, which is all that {} allows.",
                system.title()
            ),
            Err(error) => {
                format!("hookspan ended the turn, because it cannot count its rounds: {error}")
            }
        };
        outcome.keep_going = None;
        outcome.notices.push(notice);
    }

    /// Adds a round, and gives their number.
    fn count(&self, setup: &Setup, system: System, event: &Event) -> io::Result<u64> {
        let Some(counter) = counter(setup, system, event).transpose()? else {
            let mut continuations = lock(&self.0);
            let count = continuations.entry((system, agent_of(event))).or_default();
            *count += 1;
            return Ok(*count);
        };
        counter.append("|")?;
        Ok(counter.path().metadata()?.len())
    }
}

/// The note with one byte for each round, if a new process answers each event.
fn counter(setup: &Setup, system: System, event: &Event) -> Option<io::Result<Note>> {
    let whose = (setup.worker_key.as_ref()?, &event.session.id, agent_of(event));
    Some(setup.session_state().note(("rounds", system, whose)))
}

/// The subagent that an event concerns; `None` is the main agent.
fn agent_of(event: &Event) -> Option<String> {
    match &event.payload {
        Payload::Subagent { subagent, .. } => Some(subagent.id.clone()),
        _ => event.session.subagent.as_ref().map(|subagent| subagent.id.clone()),
    }
}
