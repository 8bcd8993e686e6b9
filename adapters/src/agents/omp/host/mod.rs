//! omp as a host: turns the shim's messages into steps of the turn, and their verdicts into its instructions.

mod approval;
mod call;
pub(super) mod capabilities;
mod late;
mod lifecycle;
mod numbering;
pub(super) mod register;
mod request;
mod result;
mod services;
#[cfg(test)]
mod tests;
mod turns;
mod version;
mod wire;

use std::{
    collections::{BTreeMap, HashMap},
    path::PathBuf,
    sync::{Arc, Mutex, MutexGuard, PoisonError},
};

use hookspan_core::{
    EventKind, Fault, Places, Scope, Session, System,
    adapter::{
        Dispatch, EventError, Files, Host, HostInfo, HostSession, Link, PathBase, Registration,
    },
};
use serde_json::Value;

use self::{
    capabilities::CAPABILITIES,
    wire::{Agent, Envelope, Instructions},
};
use super::messages::text;
use crate::turn::{self, Abilities, Turn, origins::Origins};

/// omp cannot keep a call waiting, and would store a halted prompt.
const ABILITIES: Abilities = Abilities { ask: true, defer: false, change_input: true, halt: false };

pub(super) struct OmpHost;

impl Host for OmpHost {
    fn info(&self) -> HostInfo {
        HostInfo { capabilities: &CAPABILITIES, marks: &[".omp"] }
    }

    fn files(&self, scope: Scope, places: &Places) -> Vec<String> {
        vec![register::shim_path(scope, places)]
    }

    fn installed_version(&self, places: &Places) -> Option<String> {
        version::installed(places)
    }

    fn register(&self, bridge: &Registration<'_>, files: &mut dyn Files) -> Result<Value, Fault> {
        register::register(bridge, files)
    }

    fn unregister(&self, bridge: &Registration<'_>, files: &mut dyn Files) -> Result<(), Fault> {
        register::unregister(bridge, files)
    }

    fn ignores(&self, scope: Scope, places: &Places) -> Option<String> {
        register::why_ignored(scope, places)
    }

    fn open(&self, link: Arc<dyn Link>) -> Arc<dyn HostSession> {
        let home = std::env::home_dir().unwrap_or_else(|| "/".into());
        Arc::new(Process { link, home, state: Mutex::default() })
    }
}

/// One omp process, with all its sessions.
struct Process {
    link: Arc<dyn Link>,
    home: PathBuf,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    /// By the id of omp's session.
    agents: HashMap<String, Progress>,
    /// The variables that hooks have set for every shell command.
    env: BTreeMap<String, String>,
    /// The main session as it was last seen.
    main: Option<Session>,
    version: Option<String>,
    /// Whether each tool that has been called comes with omp.
    built_in: HashMap<String, bool>,
    /// All sessions share omp's jobs, services and artifacts.
    origins: Origins,
}

/// What one of omp's sessions has under way.
#[derive(Default)]
struct Progress {
    calls: call::Calls,
    turn: turns::TurnState,
    overlays: request::Overlays,
    compaction: lifecycle::Compaction,
    has_ui: bool,
    system_prompt: Option<String>,
}

impl Process {
    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn progress<T>(&self, agent: &str, work: impl FnOnce(&mut Progress) -> T) -> T {
        work(self.state().agents.entry(agent.into()).or_default())
    }
}

impl HostSession for Process {
    fn answer(&self, message: Value, hooks: &dyn Dispatch) -> Result<Value, EventError> {
        let Envelope { agent, event, whole, tail } =
            serde_json::from_value(message).map_err(|error| {
                EventError::Unexpected(format!("the shim's message is not understood ({error})"))
            })?;
        self.progress(&agent.id, |own| own.has_ui = agent.has_ui);
        let mut state = self.state();
        state.version.clone_from(&agent.version);
        state.built_in.extend(agent.built_in.map(|is| (text(&event["toolName"]).into(), is)));
        drop(state);
        let session = agent.session();
        let answer = Instructions::default();
        let mut incoming = Incoming { process: self, hooks, agent, session, whole, tail, answer };
        incoming.handle(event)?;
        serde_json::to_value(incoming.answer).map_err(|_| EventError::Bug)
    }
}

/// The event that is being answered.
struct Incoming<'a> {
    process: &'a Process,
    hooks: &'a dyn Dispatch,
    agent: Agent,
    session: Session,
    /// Whether the event has its heavy fields.
    whole: bool,
    /// Whether its messages are only those from the last reply on.
    tail: bool,
    answer: Instructions,
}

impl Incoming<'_> {
    fn handle(&mut self, event: Value) -> Result<(), EventError> {
        // These two may be large, so their parts are moved and never copied.
        match text(&event["type"]) {
            "tool_call" => self.before_tool(event),
            "tool_result" => self.after_tool(event),
            _ => self.handle_other(&event)?,
        }
        Ok(())
    }

    fn handle_other(&mut self, event: &Value) -> Result<(), EventError> {
        match text(&event["type"]) {
            "tool_approval_requested" => self.approval_requested(event),
            "tool_approval_resolved" => self.approval_resolved(event),
            "own_tool" => self.own_tool(event),
            "late_output" => self.late_output(event),
            "turn_end" => self.request_end(event),
            "session_shutdown" => self.shutdown(),
            // A judge's run is gated, and is not part of the conversation.
            _ if self.agent.judging => {}
            "session_start" => self.start(),
            "session_switch" => self.switch(text(&event["reason"])),
            "session_branch" => self.switch("fork"),
            "session_before_compact" => self.before_compaction(event),
            "session.compacting" => self.compacting(),
            "session_compact" => self.after_compaction(event),
            "auto_compaction_start" => self.progress(|own| own.compaction.automatic = true),
            "auto_compaction_end" => self.progress(|own| own.compaction.automatic = false),
            "file" => self.file_changed(text(&event["path"]).as_ref()),
            "input" => self.input(text(&event["text"])),
            "submit" => self.submit(event),
            "before_agent_start" => self.prompt(event),
            "session_stop" => self.stop(event),
            "agent_end" => self.turn_over(event),
            "interrupt" => self.hooks.cancel(),
            "idle" => self.step(|turn| turn.idle()),
            "turn_start" => self.step(|turn| turn.request_started()),
            "message_end" => self.message_end(event),
            "context" => self.history(event),
            "before_provider_request" => self.provider_request(event),
            other => {
                return Err(EventError::Unexpected(format!(
                    "the shim sent the unknown event `{other}`"
                )));
            }
        }
        Ok(())
    }

    fn at(&self) -> PathBase<'_> {
        PathBase::new(&self.session.cwd, &self.process.home)
    }

    fn progress<T>(&self, work: impl FnOnce(&mut Progress) -> T) -> T {
        self.process.progress(&self.agent.id, work)
    }

    fn listens(&self, kind: EventKind) -> bool {
        self.hooks.listens(kind, &self.session)
    }

    /// Whether the event's heavy fields are here; if not, the shim is asked to send it again.
    fn has_whole_event(&mut self) -> bool {
        self.answer.more = !self.whole;
        self.whole
    }

    /// Runs a step of the turn. Its context goes to the model at the next chance, and a halt takes
    /// effect before the next request.
    fn step<T>(&mut self, step: impl FnOnce(&mut Turn<'_>) -> T) -> T {
        let (verdict, mut extras) = turn::run(System::Omp, &self.session, self.hooks, step);
        self.answer.context.append(&mut extras.context);
        self.answer.notices.append(&mut extras.notices);
        self.process.state().env.append(&mut extras.env);
        self.progress(|own| own.turn.halt = extras.halt.or(own.turn.halt.take()));
        verdict
    }
}
