//! How often in a row each system's hooks have kept each agent going, which their home may cap.

use std::{collections::HashMap, io, sync::Mutex};

use super::{Note, Setup, lock};
use crate::{Event, EventKind, Outcome, Payload, System};

#[derive(Default)]
pub(super) struct Streaks(Mutex<HashMap<(System, Option<String>), u64>>);

impl Streaks {
    pub(super) fn end(&self, setup: &Setup, event: &Event) {
        let fresh = matches!(
            event.payload,
            Payload::Stop { continued: false, .. } | Payload::Subagent { continued: false, .. }
        );
        if fresh || event.kind == EventKind::BeforeTool {
            let agent = agent_of(event);
            lock(&self.0).retain(|(_, other), _| *other != agent);
            for &system in System::SOURCES {
                if let Some(Ok(tally)) = tally(setup, system, event) {
                    tally.take();
                }
            }
        }
    }

    pub(super) fn cap(&self, setup: &Setup, system: System, event: &Event, outcome: &mut Outcome) {
        let Some(cap) = outcome.keep_going.as_ref().and_then(|going| going.cap) else { return };
        let notice = match self.count(setup, system, event) {
            Ok(streak) if streak <= cap.into() => return,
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
        let Some(tally) = tally(setup, system, event).transpose()? else {
            let mut streaks = lock(&self.0);
            let streak = streaks.entry((system, agent_of(event))).or_default();
            *streak += 1;
            return Ok(*streak);
        };
        tally.append("|")?;
        Ok(tally.path().metadata()?.len())
    }
}

/// The note with one byte for each round, if a new process answers each event.
fn tally(setup: &Setup, system: System, event: &Event) -> Option<io::Result<Note>> {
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
