//! A system as a host: registering the bridge with its agent, and answering that agent.

use std::{sync::Arc, time::Duration};

use serde_json::Value;

use super::{Answer, Capabilities, Failure, Files, Judgement, Question};
use crate::{
    ActionKind, Event, EventKind, Fault, Loss, Message, Origin, Outcome, Places, Scope, Session,
    System, ToolDefinition, ToolResult,
};

/// One system's agent, as a place where other systems' hooks run.
pub trait Host: Sync {
    /// Which events it raises, and what it cannot do with their outcomes.
    fn capabilities(&self) -> &'static Capabilities;

    /// The files that [`Host::register`] may write at `scope`, as portable paths.
    fn files(&self, scope: Scope) -> Vec<String>;

    /// As [`Host::files`], for an agent whose folders the environment of `places` may have moved.
    fn files_at(&self, scope: Scope, _places: &Places) -> Vec<String> {
        self.files(scope)
    }

    /// The files and folders at a project's root by which the agent is known to be in use there.
    /// With none, its [locations](super::Layout::locations) count.
    fn marks(&self) -> &'static [&'static str] {
        &[]
    }

    /// The system whose hooks the agent runs by itself, with payloads that they do not expect.
    fn also_loads(&self) -> Option<System> {
        None
    }

    /// The hooks that the agent runs that way at `scope`, which no bridge has made step aside.
    fn loaded_hooks(&self, _scope: Scope, _places: &Places) -> Vec<Origin> {
        Vec::new()
    }

    /// The agent's versions on which the suite has passed.
    fn confirmed(&self) -> &'static [&'static str] {
        &[]
    }

    /// The version of the agent that is on `PATH`, if there is one and it can be told.
    fn installed_version(&self, _places: &Places) -> Option<String> {
        None
    }

    /// Makes the agent call `hookspan hook`. Doing it twice changes nothing, and a file that
    /// hookspan did not write is never replaced.
    ///
    /// Returns a receipt with whatever [`Host::unregister`] needs to restore every byte.
    fn register(
        &self,
        registration: &Registration<'_>,
        files: &mut dyn Files,
    ) -> Result<Value, Fault>;

    /// Undoes [`Host::register`], keeping what the user has changed since.
    fn unregister(
        &self,
        registration: &Registration<'_>,
        files: &mut dyn Files,
    ) -> Result<(), Fault>;

    /// Why the agent would not run a registration at `scope` although it is in place, as a phrase.
    fn ignores(&self, _scope: Scope, _places: &Places) -> Option<String> {
        None
    }

    /// All the kinds of event that a registration for `needed` raises, or `None` if every
    /// registration raises all.
    fn registered_events(&self, _needed: &[EventKind]) -> Option<Vec<EventKind>> {
        None
    }

    /// Whether the agent starts an MCP server without the environment that it gives to hooks.
    fn hides_environment_from_servers(&self) -> bool {
        false
    }

    /// How the user approves a registration, as a sentence, if the agent needs that.
    fn how_to_approve(&self) -> Option<&'static str> {
        None
    }

    /// Why the registration at `scope` is not known to be approved, as a phrase. The agent may be asked.
    fn unapproved(&self, _scope: Scope, _places: &Places) -> Option<String> {
        None
    }

    /// Whether the agent calls the bridge of the repository's first checkout, from the linked
    /// worktree at `places`.
    fn calls_first_checkout(&self, _places: &Places) -> bool {
        false
    }

    /// What on this machine keeps a registration at `scope` from working in full, each with the way out.
    fn warnings(&self, _scope: Scope, _places: &Places) -> Vec<String> {
        Vec::new()
    }

    /// How the agent and `hookspan hook` talk.
    fn transport(&self) -> Transport;

    /// Begins answering the agent.
    fn open(&self, link: Arc<dyn Link>) -> Arc<dyn HostSession>;
}

/// A bridge to register.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Registration<'a> {
    /// Whose it is.
    pub scope: Scope,
    /// Its manifest, as a portable path.
    pub manifest: &'a str,
    /// Whether a module that it carries registers tools, or may.
    pub has_tools: bool,
    /// Whether it carries a guard on the web that a search of the agent's would get past.
    pub guards_web: bool,
    /// The receipt of the registration that is in place; null if there is none.
    pub receipt: &'a Value,
    /// Where the agent's folders are, if the environment may have moved them.
    pub places: Option<&'a Places>,
    /// The events that it must raise, from [`Host::registered_events`]; `None` means all.
    pub events: Option<&'a [EventKind]>,
    /// Whether it carries the hooks in the files of [`Host::also_loads`].
    pub carries_loaded: bool,
}

impl<'a> Registration<'a> {
    /// A bridge.
    pub fn new(scope: Scope, manifest: &'a str, has_tools: bool, receipt: &'a Value) -> Self {
        Self {
            scope,
            manifest,
            has_tools,
            guards_web: false,
            receipt,
            places: None,
            events: None,
            carries_loaded: false,
        }
    }

    /// The same, for the agent at `places`.
    #[must_use]
    pub fn at(mut self, places: &'a Places) -> Self {
        self.places = Some(places);
        self
    }
}

/// How an agent and `hookspan hook` talk.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Transport {
    /// A shim keeps one child for the session and exchanges JSON Lines with it.
    Stream,
    /// The agent starts a process for each event: the message is its stdin, and the answer, unless
    /// it is null, its stdout. Workers live as long as the process that the named variable holds
    /// the id of, or else the parent.
    PerEvent {
        /// The variable that holds the id of the agent's process.
        pid_variable: &'static str,
    },
}

/// Answers one process of an agent. Messages may arrive on several threads at once.
pub trait HostSession: Services {
    /// Turns the agent's message into events, dispatches them, and returns the agent's answer.
    ///
    /// An error means that the message was not understood; the caller then fails closed.
    fn answer(&self, message: Value, hooks: &dyn Dispatch) -> Result<Value, String>;

    /// Under [`Transport::Stream`], raises what is left to raise once the agent has gone.
    fn close(&self, _hooks: &dyn Dispatch) {}
}

/// The hooks behind a bridge. When they cannot run, outcomes are [`Outcome::unavailable`].
pub trait Dispatch {
    /// Runs the hooks of an event. Rewrites in the outcome are in the event's own vocabulary.
    fn dispatch(&self, event: &Event) -> Outcome;

    /// Whether any hook may want this kind of event, so that costly ones can be left out.
    fn listens(&self, kind: EventKind, session: &Session) -> bool;

    /// Whether any hook may be shown one of these kinds of action, so that costly work on a call can
    /// be left out.
    fn watches(&self, kinds: &[ActionKind], session: &Session) -> bool;

    /// Whether the host's table gives `loss` to any hook, or would if its code could be read. A host
    /// takes a precaution that has a cost only for the hooks whose grade names it.
    fn may_suffer(&self, loss: &Loss) -> bool;

    /// The tools that modules register.
    fn tools(&self, session: &Session) -> Vec<ToolDefinition>;

    /// Calls one of [`Dispatch::tools`].
    fn call_tool(&self, name: &str, input: &Value, session: &Session) -> ToolResult;

    /// Ends the workers, and with them the modules' state. A later event starts them again.
    fn end_session(&self);

    /// Ends the hooks that events are waiting for, because the user has interrupted the turn.
    /// Those events are blocked.
    fn cancel(&self);

    /// Waits, for at most `limit`, until no background hook that may start a turn is running.
    fn await_background(&self, limit: Duration);
}

/// What handlers need from the host while they run.
pub trait Services: Send + Sync {
    /// The last message of the host's model when it is asked `question`.
    fn judge(
        &self,
        _question: &Judgement,
        _session: &Session,
        _timeout: Duration,
    ) -> Result<String, Failure> {
        Err(Failure::Error("there is no model to ask here".into()))
    }

    /// A part of the conversation, oldest message first. The conversation only ever grows.
    fn history(&self, session: &Session, part: Part) -> Result<Vec<Message>, Failure>;

    /// Whether a person is there to be asked, where the host can tell.
    fn is_attended(&self, _session: &Session) -> Option<bool> {
        None
    }

    /// Puts a hook's own question to the user. An error means that this host cannot.
    fn ask(&self, _question: &Question, _session: &Session) -> Result<Answer, Failure> {
        Err(Failure::Error("a hook cannot ask anything here".into()))
    }

    /// The system prompt of the current turn, where the host tells it.
    fn system_prompt(&self, _session: &Session) -> Option<String> {
        None
    }

    /// The tools that the model is offered, in the host's vocabulary, where it tells them.
    fn offered_tools(&self, _session: &Session) -> Option<Vec<ToolDefinition>> {
        None
    }

    /// The version of the agent that is running, where it tells it.
    fn agent_version(&self, _session: &Session) -> Option<String> {
        None
    }

    /// Whether a tool comes with the agent, and not from a module or a server, where it tells that.
    fn is_built_in(&self, _tool: &str, _session: &Session) -> Option<bool> {
        None
    }

    /// Shows a line to the user while a handler runs; `None` takes it away.
    fn show_status(&self, session: &Session, text: Option<&str>);

    /// Takes the outcome of a hook that nobody waited for: its context goes to the model at the
    /// next chance, and `keep_going` starts a turn.
    fn deliver(&self, session: &Session, outcome: Outcome);
}

/// A part of a conversation.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Part {
    /// All but this many messages at its start.
    After(usize),
    /// At most this many messages at its end.
    Last(usize),
}

impl Part {
    /// The whole conversation.
    pub const ALL: Self = Self::After(0);

    /// Cuts this part out of `messages`, which must hold at least all of it.
    pub fn of<T>(self, mut messages: Vec<T>) -> Vec<T> {
        let start = match self {
            Self::After(count) => count.min(messages.len()),
            Self::Last(count) => messages.len().saturating_sub(count),
        };
        messages.split_off(start)
    }
}

/// The services where there is no agent: the conversation is empty, and nobody is shown anything.
pub struct NoAgent;

impl Services for NoAgent {
    fn history(&self, _: &Session, _: Part) -> Result<Vec<Message>, Failure> {
        Ok(Vec::new())
    }

    fn show_status(&self, _: &Session, _: Option<&str>) {}

    fn deliver(&self, _: &Session, _: Outcome) {}
}

/// The way back to a shim under [`Transport::Stream`].
pub trait Link: Send + Sync {
    /// Asks the shim something and waits for its reply.
    fn request(&self, request: Value, timeout: Duration) -> Result<Value, Failure>;

    /// Tells the shim something.
    fn notify(&self, notice: Value);
}
