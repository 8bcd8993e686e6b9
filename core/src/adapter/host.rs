//! A system as a host: registering the bridge with its agent, and answering that agent.

use std::{sync::Arc, time::Duration};

use serde_json::Value;

use super::{Capabilities, EventError, Failure, Files, Services};
use crate::{
    ActionKind, Event, EventKind, Fault, Loss, Outcome, Places, Scope, Session, ToolDefinition,
    ToolResult,
};

/// An agent under which other systems' hooks run.
pub trait Host: Sync {
    /// The fixed facts about the agent.
    fn info(&self) -> HostInfo;

    /// The files that [`Host::register`] may write at `scope`, as portable paths.
    fn files(&self, scope: Scope, places: &Places) -> Vec<String>;

    /// The version of the agent on `PATH`, if it can be found without starting the agent.
    fn installed_version(&self, places: &Places) -> Option<String>;

    /// Makes the agent call `hookspan hook`. Doing it twice changes nothing, and a file that
    /// hookspan did not write is never replaced.
    ///
    /// Returns a receipt with whatever [`Host::unregister`] needs to restore every byte.
    fn register(&self, bridge: &Registration<'_>, files: &mut dyn Files) -> Result<Value, Fault>;

    /// Undoes [`Host::register`], keeping what the user has changed since.
    fn unregister(&self, bridge: &Registration<'_>, files: &mut dyn Files) -> Result<(), Fault>;

    /// Why the agent would not run a registration at `scope` although it is in place, as a phrase.
    fn ignores(&self, scope: Scope, places: &Places) -> Option<String>;

    /// Begins answering the agent.
    fn open(&self, link: Arc<dyn Link>) -> Arc<dyn HostSession>;
}

/// The fixed facts about a host.
#[derive(Clone, Copy, Debug)]
pub struct HostInfo {
    /// Which events it raises, and what it cannot do with their outcomes.
    pub capabilities: &'static Capabilities,
    /// The files and folders at a project's root which show that the agent is used there.
    pub marks: &'static [&'static str],
}

/// A bridge to register.
#[derive(Clone, Copy, Debug)]
pub struct Registration<'a> {
    /// The scope that it is for.
    pub scope: Scope,
    /// Its manifest, as a portable path.
    pub manifest: &'a str,
    /// The project, the home folder, and the variables that can move the agent's folders.
    pub places: &'a Places,
    /// Whether one of its modules may register tools.
    pub has_tools: bool,
    /// Whether it has a guard on web access that the agent's own web search would bypass.
    pub guards_web: bool,
    /// The receipt of the registration that is in place, or null if there is none.
    pub receipt: &'a Value,
    /// The events that it must raise. `None` means all.
    pub events: Option<&'a [EventKind]>,
    /// Whether it carries the hooks that the agent also loads by itself, from another agent's settings.
    pub carries_loaded: bool,
    /// How this project tells its people to get hookspan, if it has a way of its own.
    pub install_hint: Option<&'a str>,
}

impl<'a> Registration<'a> {
    /// A first registration for all events, without tools.
    pub fn new(scope: Scope, manifest: &'a str, places: &'a Places) -> Self {
        Self {
            scope,
            manifest,
            places,
            has_tools: false,
            guards_web: false,
            receipt: &Value::Null,
            events: None,
            carries_loaded: false,
            install_hint: None,
        }
    }
}

/// Answers one process of an agent. Messages may arrive on several threads at once.
pub trait HostSession: Services {
    /// Turns the agent's message into events, dispatches them, and returns the agent's answer.
    ///
    /// An error means that the message was not understood; the caller then fails closed.
    fn answer(&self, message: Value, hooks: &dyn Dispatch) -> Result<Value, EventError>;

    /// Under a shim, raises what is left to raise once the agent has gone.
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

/// The way back to a shim, which keeps one bridge for the whole session.
pub trait Link: Send + Sync {
    /// Asks the shim something and waits for its reply.
    fn request(&self, request: Value, timeout: Duration) -> Result<Value, Failure>;

    /// Tells the shim something.
    fn notify(&self, notice: Value);
}
