//! The services that hooks can ask of the simulated agent. They own their data, since a hook may outlive its event.

use std::collections::HashMap;
use std::sync::Mutex;
use std::sync::mpsc::{Receiver, Sender, channel};
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use hookspan_core::adapter::{self, Failure, Judgement, Part, Services, UserResponse};
use hookspan_core::{Message, Outcome, Session, ToolDefinition};

use crate::lock;

/// A handler's question, with the channel for the answer.
pub(super) enum Question {
    ForModel {
        judgement: Judgement,
        session: Box<Session>,
        answer: Sender<Result<String, Failure>>,
    },
    /// The answer is whether the user approves.
    ForUser(Sender<bool>),
}

/// The ids of a session and of a subagent in it.
type Speaker = (String, Option<String>);

#[derive(Default)]
pub(super) struct HostServices {
    attended: bool,
    /// The system prompt and tools of the last request.
    offered: Mutex<Option<(String, Vec<ToolDefinition>)>>,
    /// Every message so far. Compaction takes nothing out of it.
    records: Mutex<HashMap<Speaker, Vec<Message>>>,
    delivered: Mutex<Vec<Outcome>>,
    questions: Mutex<Option<Sender<Question>>>,
}

impl HostServices {
    pub(super) fn new(attended: bool) -> Self {
        Self { attended, ..Self::default() }
    }

    pub(super) fn offer(&self, system_prompt: &str, tools: &[ToolDefinition]) {
        *lock(&self.offered) = Some((system_prompt.into(), tools.into()));
    }

    fn put(&self, question: Question) -> Result<(), Failure> {
        let asked = lock(&self.questions).as_ref().and_then(|open| open.send(question).ok());
        asked.ok_or_else(quit)
    }

    /// The questions that handlers put until [`HostServices::close`].
    pub(super) fn open(&self) -> Receiver<Question> {
        let (sender, receiver) = channel();
        *lock(&self.questions) = Some(sender);
        receiver
    }

    pub(super) fn is_open(&self) -> bool {
        lock(&self.questions).is_some()
    }

    /// Ends one run of the agent's process, and drops the pending questions and answers.
    pub(super) fn close(&self) {
        *lock(&self.questions) = None;
        lock(&self.delivered).clear();
    }

    pub(super) fn record(&self, session: &Session, message: &Message) {
        if session.judging {
            return;
        }
        let mut records = lock(&self.records);
        let mut message = message.clone();
        let record = records.entry(key(session)).or_default();
        let now = SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default();
        message.time = now.as_millis().try_into().ok();
        record.push(message);
    }

    /// The outcomes of background hooks that have ended since the last call.
    pub(super) fn take_delivered(&self) -> Vec<Outcome> {
        std::mem::take(&mut lock(&self.delivered))
    }
}

impl Services for HostServices {
    fn judge(
        &self,
        judgement: &Judgement,
        session: &Session,
        timeout: Duration,
    ) -> Result<String, Failure> {
        let (answer, answered) = channel();
        self.put(Question::ForModel {
            judgement: judgement.clone(),
            session: Box::new(session.clone()),
            answer,
        })?;
        answered.recv_timeout(timeout).unwrap_or(Err(Failure::Timeout(timeout)))
    }

    fn history(&self, session: &Session, part: Part) -> Result<Vec<Message>, Failure> {
        Ok(part.of(lock(&self.records).get(&key(session)).cloned().unwrap_or_default()))
    }

    /// No case looks at the status line.
    fn show_status(&self, _: &Session, _: Option<&str>) {}

    fn is_attended(&self, _session: &Session) -> Option<bool> {
        Some(self.attended)
    }

    /// The user takes the first option or the last, and types nothing.
    fn ask(
        &self,
        question: &adapter::Question,
        _session: &Session,
    ) -> Result<UserResponse, Failure> {
        let approves = || {
            let (answer, answered) = channel();
            self.put(Question::ForUser(answer))?;
            answered.recv().map_err(|_| quit())
        };
        Ok(match question {
            _ if !self.attended => UserResponse::NobodyThere,
            adapter::Question::Confirm { .. } if approves()? => UserResponse::Yes,
            adapter::Question::Select { options, .. } => {
                let option = if approves()? { options.first() } else { options.last() };
                option.cloned().map_or(UserResponse::No, UserResponse::Text)
            }
            _ => UserResponse::No,
        })
    }

    fn system_prompt(&self, _session: &Session) -> Option<String> {
        lock(&self.offered).as_ref().map(|(system_prompt, _)| system_prompt.clone())
    }

    fn offered_tools(&self, _session: &Session) -> Option<Vec<ToolDefinition>> {
        lock(&self.offered).as_ref().map(|(_, tools)| tools.clone())
    }

    fn deliver(&self, _session: &Session, outcome: Outcome) {
        lock(&self.delivered).push(outcome);
    }
}

fn quit() -> Failure {
    Failure::Error("the agent has quit".into())
}

fn key(session: &Session) -> Speaker {
    (session.id.clone(), session.subagent.as_ref().map(|subagent| subagent.id.clone()))
}
