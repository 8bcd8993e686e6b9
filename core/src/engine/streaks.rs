//! How often in a row each system's hooks have kept each agent going, which their home may cap.

use std::{collections::HashMap, sync::Mutex};

use super::lock;
use crate::{Event, EventKind, Outcome, Payload, System};

#[derive(Default)]
pub(super) struct Streaks(Mutex<HashMap<(System, Option<String>), u32>>);

impl Streaks {
    pub(super) fn end(&self, event: &Event) {
        let fresh = matches!(
            event.payload,
            Payload::Stop { continued: false, .. } | Payload::Subagent { continued: false, .. }
        );
        if fresh || event.kind == EventKind::BeforeTool {
            let agent = agent_of(event);
            lock(&self.0).retain(|(_, other), _| *other != agent);
        }
    }

    pub(super) fn cap(&self, system: System, event: &Event, outcome: &mut Outcome) {
        let Some(cap) = outcome.keep_going.as_ref().and_then(|going| going.cap) else { return };
        let mut streaks = lock(&self.0);
        let streak = streaks.entry((system, agent_of(event))).or_default();
        *streak += 1;
        if *streak > cap {
            outcome.keep_going = None;
            outcome.notices.push(format!(
                "A hook kept the turn going {cap} times in a row, which is all that {} allows.",
                system.title()
            ));
        }
    }
}

/// The subagent that an event concerns; `None` is the main agent.
fn agent_of(event: &Event) -> Option<String> {
    match &event.payload {
        Payload::Subagent { subagent, .. } => Some(subagent.id.clone()),
        _ => event.session.subagent.as_ref().map(|subagent| subagent.id.clone()),
    }
}
