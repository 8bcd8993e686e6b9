//! How often in a row each system's hooks have kept each agent going, which their home may cap.

use std::{
    collections::HashMap,
    fs::{self, File},
    io::{self, Write},
    sync::Mutex,
};

use super::{Setup, lock, private, worker::digest};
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
            if let Some(name) = folder_name(setup, event) {
                let _ =
                    private::agent_path(setup).and_then(|all| fs::remove_dir_all(all.join(name)));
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
        let Some(name) = folder_name(setup, event) else {
            let mut streaks = lock(&self.0);
            let streak = streaks.entry((system, agent_of(event))).or_default();
            *streak += 1;
            return Ok(*streak);
        };
        let folder = private::agent_folder(setup)?.join(name);
        fs::create_dir_all(&folder)?;
        let mut tally =
            File::options().create(true).append(true).open(folder.join(system.name()))?;
        tally.write_all(b"|")?;
        Ok(tally.metadata()?.len())
    }
}

/// Where the rounds are counted, if a new process answers each event.
fn folder_name(setup: &Setup, event: &Event) -> Option<String> {
    let whose = (setup.worker_key.as_ref()?, &event.session.id, agent_of(event));
    Some(format!("rounds-{}", digest(whose)))
}

/// The subagent that an event concerns; `None` is the main agent.
fn agent_of(event: &Event) -> Option<String> {
    match &event.payload {
        Payload::Subagent { subagent, .. } => Some(subagent.id.clone()),
        _ => event.session.subagent.as_ref().map(|subagent| subagent.id.clone()),
    }
}
