//! Fetches what running handlers need from opencode, through the shim.

use std::{collections::HashMap, time::Duration};

use hookspan_core::{
    Message, Outcome, Session, System,
    adapter::{Failure, Judgement, Part, Services},
};
use serde_json::json;

use super::{calls::bare, state::Process, wire::Instructions};
use crate::module::{self, own_id};

impl Process {
    /// At least the messages of `part`.
    fn fetch(&self, session: &Session, part: Part) -> Result<Vec<Message>, Failure> {
        let count = match part {
            Part::Last(count) if count < usize::MAX => Some(count),
            _ => None,
        };
        let request = json!({"op": "history", "agent": own_id(session), "count": count});
        let mut messages: Vec<Message> = module::history(System::Opencode, &*self.link, request)?;
        let mut tools = HashMap::new();
        for message in &mut messages {
            tools.extend(message.calls.iter().map(|call| (call.id.clone(), call.name.clone())));
            if let Some(tool) = message.call_id.as_ref().and_then(|id| tools.get(id)) {
                message.text = bare(tool, &message.text);
            }
        }
        Ok(messages)
    }
}

impl Services for Process {
    fn judge(
        &self,
        question: &Judgement,
        session: &Session,
        limit: Duration,
    ) -> Result<String, Failure> {
        let reply = module::judge(&*self.link, question, session, limit)?;
        Ok(reply.as_str().unwrap_or_default().into())
    }

    fn history(&self, session: &Session, part: Part) -> Result<Vec<Message>, Failure> {
        let fetched = self.fetch(session, part);
        // The hooks on a session's end may run once opencode has gone.
        let is_missing = !fetched.as_ref().is_ok_and(|messages| !messages.is_empty());
        let kept = self.progress(own_id(session), |own| {
            (own.is_over && is_missing).then(|| own.history.clone())
        });
        Ok(part.of(kept.map_or(fetched, Ok)?))
    }

    /// A plugin has no status line to write to.
    fn show_status(&self, _: &Session, _: Option<&str>) {}

    fn agent_version(&self, _: &Session) -> Option<String> {
        self.state().version.clone()
    }

    fn deliver(&self, session: &Session, mut outcome: Outcome) {
        self.progress(&session.id, |main| main.env.append(&mut outcome.rewrites.env));
        self.progress(own_id(session), |own| own.context.append(&mut outcome.context));
        let resume = outcome.keep_going.map(|going| going.message);
        let answer = Instructions { notices: outcome.notices, resume, ..Instructions::default() };
        self.link.notify(json!({"op": "act", "agent": own_id(session), "answer": answer}));
    }
}
