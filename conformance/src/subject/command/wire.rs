//! Converts an event to its dialect's own JSON, and an engine's answer to an outcome.

use std::collections::BTreeMap;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use hookspan_core::adapter::{Context, EventSpec, Failure, Services};
use hookspan_core::{
    Adapter, Decision, Event, Fields, KeepGoing, Message, Outcome, Places, ToolResult,
};
use serde::Deserialize;
use serde_json::Value;

use crate::stage::Stage;

/// The key under which a payload holds what is meant for hookspan's own workers.
const PRIVATE: &str = "hookspan";

/// The context that an adapter needs to build a payload.
pub(super) struct PayloadContext {
    places: Places,
    scratch: PathBuf,
    adapter: &'static Adapter,
    services: Arc<dyn Services>,
}

impl PayloadContext {
    pub(super) fn new(stage: &Stage, services: Arc<dyn Services>) -> Self {
        Self {
            places: Places::new(&stage.project, &stage.home),
            scratch: stage.root.join("tmp"),
            adapter: hookspan_adapters::adapter(stage.case.dialect),
            services,
        }
    }

    /// The payload that the hooks of `spec` get at home, or `None` if `event` does not raise it.
    pub(super) fn payload(&self, spec: &'static EventSpec, event: &Event) -> Option<Value> {
        let mut payload = self.adapter.home()?.open(spec, event, self)?.payload().into_owned();
        let fields = payload.as_object_mut()?;
        fields.shift_remove(PRIVATE);
        let listed = fields.get_mut("messages").and_then(Value::as_array_mut).into_iter().flatten();
        for message in listed.filter_map(Value::as_object_mut) {
            message.shift_remove(PRIVATE);
        }
        Some(payload)
    }
}

impl Context for PayloadContext {
    fn places(&self) -> &Places {
        &self.places
    }

    fn var(&self, _name: &str) -> Option<String> {
        None
    }

    fn agent_pid(&self) -> u32 {
        std::process::id()
    }

    fn scratch(&self) -> io::Result<&Path> {
        Ok(&self.scratch)
    }

    fn shared_folder(&self) -> Option<io::Result<std::path::PathBuf>> {
        None
    }

    fn services(&self) -> &dyn Services {
        &*self.services
    }

    fn fail(&self, why: Failure) {
        unreachable!("the simulated agent always has its conversation: {why}");
    }

    fn host(&self) -> &Adapter {
        self.adapter
    }
}

/// The answer to an event. An unknown key is refused, since a misspelt one would look like no objection.
#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(super) struct EngineAnswer {
    decision: Decision,
    reason: Option<String>,
    context: Vec<String>,
    notices: Vec<String>,
    keep_going: Option<String>,
    halt: Option<String>,
    input: Option<Fields>,
    result: Option<NewResult>,
    prompt: Option<String>,
    system_prompt: Option<String>,
    history: Option<Vec<Message>>,
    command: Option<String>,
    params: Fields,
    env: BTreeMap<String, String>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct NewResult {
    text: String,
    is_error: bool,
}

impl From<EngineAnswer> for Outcome {
    fn from(answer: EngineAnswer) -> Self {
        let mut outcome = Self::default();
        outcome.decision = answer.decision;
        outcome.reason = answer.reason;
        outcome.context = answer.context;
        outcome.notices = answer.notices;
        outcome.keep_going = answer.keep_going.map(|message| KeepGoing { message, cap: None });
        outcome.halt = answer.halt;
        let rewrites = &mut outcome.rewrites;
        rewrites.input = answer.input.map(Value::Object);
        rewrites.result = answer.result.map(|new| ToolResult::new(new.text, new.is_error));
        rewrites.prompt = answer.prompt;
        rewrites.system_prompt = answer.system_prompt;
        rewrites.history = answer.history;
        rewrites.command = answer.command;
        rewrites.params = answer.params;
        rewrites.env = answer.env;
        outcome
    }
}
