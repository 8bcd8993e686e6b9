//! Shows each prompt and result to the hooks on the history, under a host that cannot change its history.
//!
//! Such a hook may be a redactor. What it does to a message as that arrives becomes a change of the
//! prompt or of the result, which the host can deal with.

use hookspan_core::{
    Decision, Event, EventKind, Message, Outcome, Payload, Role, Session, ToolResult,
    adapter::Dispatch,
};

use super::Bridge;
use crate::project::events;

const REMOVED: &str = "[removed by a hook]";

impl Bridge {
    /// Whether events of this kind stand in for the history, and a hook listens for that.
    pub(super) fn filters_new_messages(&self, kind: EventKind, session: &Session) -> bool {
        events::in_place_of_history(self.address.host).contains(&kind)
            && self.engine.listens(EventKind::History, session)
    }

    /// Adds to `outcome` what the hooks on the history make of the message that `event` brings.
    pub(super) fn filter_new_message(&self, event: &Event, outcome: &mut Outcome) {
        let last_prompt = self.state.as_ref().and_then(|state| state.note("last prompt").ok());
        let mut messages = match &event.payload {
            Payload::Prompt { text, .. } => {
                vec![Message::new(Role::User, outcome.rewrites.prompt.as_ref().unwrap_or(text))]
            }
            Payload::ToolResult { call, result } => {
                let result = outcome.rewrites.result.as_ref().unwrap_or(result);
                let prompt = last_prompt.as_ref().and_then(|note| note.read());
                let reply = Message::calling(call.clone());
                let answer = Message::result_of(call.id.clone(), &result.text, result.is_error);
                vec![Message::new(Role::User, prompt.unwrap_or_default()), reply, answer]
            }
            _ => return,
        };
        messages.iter_mut().enumerate().for_each(|(index, message)| message.index = Some(index));
        let old = messages[messages.len() - 1].clone();
        let payload = Payload::History { messages };
        let history = Event::new(EventKind::History, event.system, event.session.clone(), payload);
        let mut said = self.engine.dispatch(&history);
        outcome.notices.append(&mut said.notices);
        // A handler that ends the turn keeps the request from being sent. For a prompt, that is a block.
        if let Some(why) = said.halt.take() {
            if old.role == Role::User {
                said.decision = Decision::Deny;
                said.reason.get_or_insert(why);
            } else {
                outcome.halt.get_or_insert(why);
            }
        }
        let new = said.rewrites.history.map(|messages| text_of(&old, messages));
        let new = new.filter(|new| *new != old.text);
        match (old.role, said.decision) {
            (Role::User, Decision::Deny) => {
                outcome.decision = Decision::Deny;
                outcome.reason = said.reason;
            }
            (Role::User, _) => {
                // Without the note, hooks are shown an empty prompt before each result.
                last_prompt.map(|note| note.write(new.as_ref().unwrap_or(&old.text)));
                outcome.rewrites.prompt = new.or(outcome.rewrites.prompt.take());
            }
            (_, Decision::Deny) => {
                outcome.rewrites.result =
                    Some(ToolResult::new(said.reason.unwrap_or_default(), true));
            }
            _ => {
                let new = new.map(|text| ToolResult::new(text, old.is_error));
                outcome.rewrites.result = new.or(outcome.rewrites.result.take());
            }
        }
    }
}

/// The text that `old` has in a rewritten history. A hook may have put a new message in its place.
fn text_of(old: &Message, mut messages: Vec<Message>) -> String {
    let is_successor =
        |new: &Message| new.index.is_none() && new.role == old.role && new.call_id == old.call_id;
    let place = messages.iter().position(|new| new.index == old.index);
    let place = place.or_else(|| messages.iter().rposition(is_successor));
    place.map_or_else(|| REMOVED.into(), |place| messages.swap_remove(place).text)
}
