//! Fetches what running handlers need from Aru, through the shim.

use std::{
    sync::{Arc, Mutex, OnceLock, atomic::AtomicBool},
    time::Duration,
};

use hookspan_core::{
    Message, Outcome, Session, System, ToolDefinition,
    adapter::{Failure, Judgement, Link, Part, Question, Services, UserResponse},
};
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use super::wire::{Function, Instructions};
use crate::{
    module,
    turn::{Extras, origins::Origins},
};

/// A dialog stays open until the person answers it or interrupts the turn.
const DIALOG_TIMEOUT: Duration = Duration::from_secs(24 * 60 * 60);

/// One Aru process. The shim holds its state, so that a restarted bridge can carry on.
pub(in crate::agents::aru) struct Shim {
    link: Arc<dyn Link>,
    pub(super) version: OnceLock<String>,
    /// Whether the hooks have been told that Aru has started.
    pub(super) has_started: AtomicBool,
    pub(super) origins: Mutex<Origins>,
}

impl Shim {
    pub(in crate::agents::aru) fn new(link: Arc<dyn Link>) -> Self {
        Self {
            link,
            version: OnceLock::new(),
            has_started: AtomicBool::new(false),
            origins: Mutex::default(),
        }
    }

    fn request<T: DeserializeOwned>(&self, request: Value, limit: Duration) -> Result<T, Failure> {
        serde_json::from_value(self.link.request(request, limit)?)
            .map_err(|error| Failure::Error(format!("Aru's shim was not understood ({error})")))
    }

    fn fact<T: DeserializeOwned>(&self, about: &str) -> Option<T> {
        self.request(json!({"about": about}), module::LOOKUP_LIMIT).ok()
    }
}

impl Services for Shim {
    fn judge(&self, question: &Judgement, _: &Session, limit: Duration) -> Result<String, Failure> {
        self.request(json!({"question": question, "seconds": limit.as_secs_f64()}), limit)
    }

    fn history(&self, session: &Session, part: Part) -> Result<Vec<Message>, Failure> {
        // The shim slices as Python does: a negative place counts from the end.
        let skip = match part {
            Part::All => 0,
            Part::Last(0) => return Ok(Vec::new()),
            Part::Last(count) => -i64::try_from(count).unwrap_or(i64::MAX),
        };
        let subagent = session.subagent.as_ref().map(|subagent| &subagent.id);
        module::history(System::Aru, &*self.link, json!({"skip": skip, "subagent": subagent}))
    }

    fn is_attended(&self, _: &Session) -> Option<bool> {
        Some(true)
    }

    fn ask(&self, question: &Question, _: &Session) -> Result<UserResponse, Failure> {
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
        let Outcome { context, notices, halt, rewrites, keep_going, .. } = outcome;
        let answer =
            Instructions::default().with("keep_going", keep_going.map(|going| going.message));
        let extras = Extras { context, notices, halt, env: rewrites.env };
        self.link.notify(answer.with_extras(extras).into());
    }
}
