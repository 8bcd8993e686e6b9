//! What handlers get from omp while they run, by way of the shim.

use std::time::Duration;

use hookspan_core::{
    Message, Outcome, Session,
    adapter::{Failure, Judgement, Services},
};
use serde_json::json;

use super::{Process, wire::Answer};
use crate::omp::messages::{self, content_text, list, text};

const HISTORY_LIMIT: Duration = Duration::from_secs(10);

/// The id of omp's own session behind `session`.
fn agent(session: &Session) -> &str {
    session.subagent.as_ref().map_or(&session.id, |subagent| &subagent.id)
}

impl Services for Process {
    fn judge(
        &self,
        question: &Judgement,
        session: &Session,
        timeout: Duration,
    ) -> Result<String, Failure> {
        let mut request = json!(question);
        (request["op"], request["agent"]) = (json!("judge"), json!(agent(session)));
        request["milliseconds"] = json!(u32::try_from(timeout.as_millis()).unwrap_or(u32::MAX));
        let reply = self.link.request(request, timeout)?;
        match text(&reply["stopReason"]) {
            "aborted" => Err(Failure::Timeout(timeout)),
            "error" => Err(Failure::Error(text(&reply["errorMessage"]).into())),
            _ => Ok(content_text(&reply["content"])),
        }
    }

    fn history(&self, session: &Session, skip: usize) -> Vec<Message> {
        let request = json!({"op": "history", "agent": agent(session), "skip": skip});
        let reply = self.link.request(request, HISTORY_LIMIT).unwrap_or_default();
        list(&reply)
            .iter()
            .zip(skip..)
            .map(|(one, index)| messages::read(one, Some(index)))
            .collect()
    }

    fn show_status(&self, session: &Session, text: Option<&str>) {
        self.link.notify(json!({"op": "status", "agent": agent(session), "text": text}));
    }

    fn deliver(&self, session: &Session, mut outcome: Outcome) {
        self.state().env.append(&mut outcome.rewrites.env);
        let wake = outcome.keep_going.map(|going| going.message);
        if wake.is_some() {
            self.progress(agent(session), |own| own.turn.resumed_with.clone_from(&wake));
        }
        let answer = Answer {
            context: outcome.context,
            notices: outcome.notices,
            wake,
            ..Answer::default()
        };
        self.link.notify(json!({"op": "act", "agent": agent(session), "answer": answer}));
    }
}
