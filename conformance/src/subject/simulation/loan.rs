//! What the simulated agent lends to handlers, which may outlive any borrow of it.

use std::collections::HashMap;
use std::sync::Mutex;
use std::sync::mpsc::{Receiver, Sender, channel};
use std::time::Duration;

use hookspan_core::adapter::{Failure, Judgement, Services};
use hookspan_core::{Message, Outcome, Session};

use crate::lock;

/// A handler's question for the model, with the way back.
pub(super) struct Question {
    pub(super) judgement: Judgement,
    pub(super) session: Session,
    pub(super) answer: Sender<Result<String, Failure>>,
}

/// The ids of a session and of a subagent in it.
type Speaker = (String, Option<String>);

#[derive(Default)]
pub(super) struct Loan {
    /// Every message so far. Compaction takes nothing out of it.
    records: Mutex<HashMap<Speaker, Vec<Message>>>,
    delivered: Mutex<Vec<Outcome>>,
    questions: Mutex<Option<Sender<Question>>>,
}

impl Loan {
    /// The questions that handlers put until [`Loan::close`].
    pub(super) fn open(&self) -> Receiver<Question> {
        let (sender, receiver) = channel();
        *lock(&self.questions) = Some(sender);
        receiver
    }

    pub(super) fn is_open(&self) -> bool {
        lock(&self.questions).is_some()
    }

    /// Ends one run of the agent's process, and with it what was still on its way.
    pub(super) fn close(&self) {
        *lock(&self.questions) = None;
        lock(&self.delivered).clear();
    }

    pub(super) fn record(&self, session: &Session, message: &Message) {
        if !session.judging {
            lock(&self.records).entry(key(session)).or_default().push(message.clone());
        }
    }

    /// The outcomes of background hooks that have ended since the last call.
    pub(super) fn take_delivered(&self) -> Vec<Outcome> {
        std::mem::take(&mut lock(&self.delivered))
    }
}

impl Services for Loan {
    fn judge(
        &self,
        judgement: &Judgement,
        session: &Session,
        timeout: Duration,
    ) -> Result<String, Failure> {
        let (answer, answered) = channel();
        let question = Question { judgement: judgement.clone(), session: session.clone(), answer };
        let asked = lock(&self.questions).as_ref().and_then(|open| open.send(question).ok());
        asked.ok_or_else(|| Failure::Error("the agent has quit".into()))?;
        answered.recv_timeout(timeout).unwrap_or(Err(Failure::Timeout(timeout)))
    }

    fn history(&self, session: &Session, skip: usize) -> Vec<Message> {
        lock(&self.records).get(&key(session)).into_iter().flatten().skip(skip).cloned().collect()
    }

    fn deliver(&self, _session: &Session, outcome: Outcome) {
        lock(&self.delivered).push(outcome);
    }
}

fn key(session: &Session) -> Speaker {
    (session.id.clone(), session.subagent.as_ref().map(|subagent| subagent.id.clone()))
}
