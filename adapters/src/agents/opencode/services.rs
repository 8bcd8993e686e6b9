//! What handlers get from opencode while they run, by way of the shim.

use std::{collections::HashMap, fmt::Display, time::Duration};

use hookspan_core::{
    Message, Outcome, Session,
    adapter::{Failure, Judgement, Services},
};
use serde_json::json;

use super::{
    calls::bare,
    state::{Process, own_id},
    wire::Answer,
};

/// How long opencode has for what it only needs to look up.
const LOOKUP_LIMIT: Duration = Duration::from_secs(10);

impl Process {
    /// As [`Process::fetch`]. A failure is noted, so that a gate does not pass on it.
    fn messages(&self, session: &Session, count: Option<usize>) -> Vec<Message> {
        self.fetch(session, count).unwrap_or_else(|failure| {
            self.progress(own_id(session), |own| {
                own.failure = Some(format!("{failure}; try again"));
                own.history.clone()
            })
        })
    }

    /// The conversation, or as much of its end as holds `count` messages.
    fn fetch(&self, session: &Session, count: Option<usize>) -> Result<Vec<Message>, Failure> {
        let lost = |why: &dyn Display| {
            Failure::Error(format!("opencode did not give the conversation ({why})"))
        };
        let request = json!({"op": "history", "agent": own_id(session), "count": count});
        let reply = self.link.request(request, LOOKUP_LIMIT).map_err(|why| lost(&why))?;
        let mut messages: Vec<Message> = serde_json::from_value(reply).map_err(|why| lost(&why))?;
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
        timeout: Duration,
    ) -> Result<String, Failure> {
        let mut request = json!(question);
        (request["op"], request["agent"]) = (json!("judge"), json!(own_id(session)));
        request["milliseconds"] = json!(i32::try_from(timeout.as_millis()).unwrap_or(i32::MAX));
        Ok(self.link.request(request, timeout)?.as_str().unwrap_or_default().into())
    }

    fn history(&self, session: &Session, skip: usize) -> Vec<Message> {
        self.messages(session, None).into_iter().skip(skip).collect()
    }

    fn try_history(&self, session: &Session, skip: usize) -> Result<Vec<Message>, Failure> {
        let messages = self.fetch(session, None).or_else(|failure| {
            // The hooks on a session's end may run once opencode has gone.
            self.progress(own_id(session), |own| own.is_over.then(|| own.history.clone()))
                .ok_or(failure)
        })?;
        Ok(messages.into_iter().skip(skip).collect())
    }

    fn recent(&self, session: &Session, count: usize) -> Vec<Message> {
        let mut last = self.messages(session, Some(count));
        last.split_off(last.len().saturating_sub(count))
    }

    fn agent_version(&self, _: &Session) -> Option<String> {
        self.state().version.clone()
    }

    fn deliver(&self, session: &Session, mut outcome: Outcome) {
        self.progress(&session.id, |main| main.env.append(&mut outcome.rewrites.env));
        self.progress(own_id(session), |own| own.context.append(&mut outcome.context));
        let resume = outcome.keep_going.map(|going| going.message);
        let answer = Answer { notices: outcome.notices, resume, ..Answer::default() };
        self.link.notify(json!({"op": "act", "agent": own_id(session), "answer": answer}));
    }
}
