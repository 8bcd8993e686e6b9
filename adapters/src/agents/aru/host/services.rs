//! What handlers may ask of Aru, which its shim answers.

use std::{
    sync::{
        Arc, Mutex, OnceLock,
        atomic::{AtomicU64, Ordering},
    },
    time::Duration,
};

use hookspan_core::{
    Message, Outcome, Session, ToolDefinition,
    adapter::{self, Failure, Judgement, Link, Question, Services},
};
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use super::wire::{Answer, Function};
use crate::module::{AGENT_GONE, origins::Origins};

/// How long the shim may take to hand over what it already holds.
const FACT_TIMEOUT: Duration = Duration::from_secs(10);
/// A dialog stays open until the person answers it or interrupts the turn.
const DIALOG_TIMEOUT: Duration = Duration::from_secs(24 * 60 * 60);

/// One Aru process. The shim holds its state, so that a restarted bridge can carry on.
pub(in crate::agents::aru) struct Shim {
    link: Arc<dyn Link>,
    pub(super) version: OnceLock<String>,
    /// How often the shim has failed to give the conversation.
    pub(super) lost_histories: AtomicU64,
    pub(super) origins: Mutex<Origins>,
}

impl Shim {
    pub(in crate::agents::aru) fn new(link: Arc<dyn Link>) -> Self {
        Self {
            link,
            version: OnceLock::new(),
            lost_histories: AtomicU64::new(0),
            origins: Mutex::default(),
        }
    }

    fn request<T: DeserializeOwned>(&self, request: Value, limit: Duration) -> Result<T, Failure> {
        serde_json::from_value(self.link.request(request, limit)?)
            .map_err(|error| Failure::Error(format!("Aru's shim was not understood ({error})")))
    }

    /// The messages from `skip` on. The shim slices as Python does: a negative place counts from the end.
    fn messages(&self, session: &Session, skip: i64) -> Result<Vec<Message>, Failure> {
        let subagent = session.subagent.as_ref().map(|subagent| &subagent.id);
        match self.request(json!({"skip": skip, "subagent": subagent}), FACT_TIMEOUT) {
            // An agent that has gone runs no call, and the events that it left are still answered.
            Err(failure) if failure.to_string() == AGENT_GONE => Ok(Vec::new()),
            Err(why) => Err(Failure::Error(format!("Aru did not give the conversation ({why})"))),
            messages => messages,
        }
    }

    /// Counts a failure, so that a gate does not pass on it.
    fn noting_failure(&self, messages: Result<Vec<Message>, Failure>) -> Vec<Message> {
        if messages.is_err() {
            self.lost_histories.fetch_add(1, Ordering::Relaxed);
        }
        messages.unwrap_or_default()
    }

    fn fact<T: DeserializeOwned>(&self, about: &str) -> Option<T> {
        self.request(json!({"about": about}), FACT_TIMEOUT).ok()
    }
}

impl Services for Shim {
    fn judge(&self, question: &Judgement, _: &Session, limit: Duration) -> Result<String, Failure> {
        self.request(json!({"question": question, "seconds": limit.as_secs_f64()}), limit)
    }

    fn history(&self, session: &Session, skip: usize) -> Vec<Message> {
        self.noting_failure(self.try_history(session, skip))
    }

    fn try_history(&self, session: &Session, skip: usize) -> Result<Vec<Message>, Failure> {
        self.messages(session, i64::try_from(skip).unwrap_or(i64::MAX))
    }

    fn recent(&self, session: &Session, count: usize) -> Vec<Message> {
        match i64::try_from(count).unwrap_or(i64::MAX) {
            0 => Vec::new(),
            count => self.noting_failure(self.messages(session, -count)),
        }
    }

    fn is_attended(&self, _: &Session) -> Option<bool> {
        Some(true)
    }

    fn ask(&self, question: &Question, _: &Session) -> Result<adapter::Answer, Failure> {
        if self.version.get().is_none() {
            let why = "Aru's shim is too old to show a dialog (`hookspan migrate` renews it)";
            return Err(Failure::Error(why.into()));
        }
        self.request(json!({"dialog": question}), DIALOG_TIMEOUT)
    }

    fn system_prompt(&self, _: &Session) -> Option<String> {
        self.fact("system_prompt")
    }

    fn offered_tools(&self, _: &Session) -> Option<Vec<ToolDefinition>> {
        Some(self.fact::<Vec<Function>>("tools")?.into_iter().map(Into::into).collect())
    }

    fn agent_version(&self, _: &Session) -> Option<String> {
        self.version.get().cloned()
    }

    fn is_built_in(&self, tool: &str, _: &Session) -> Option<bool> {
        Some(self.fact::<Vec<String>>("built_in")?.iter().any(|name| name == tool))
    }

    fn show_status(&self, _: &Session, text: Option<&str>) {
        self.link.notify(json!({"status": text}));
    }

    fn deliver(&self, _: &Session, outcome: Outcome) {
        self.link.notify(Answer::from(outcome).into());
    }
}
