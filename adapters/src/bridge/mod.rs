//! `hookspan hook`: runs the hooks of one manifest under its host.

mod background;
mod mcp_names;
mod new_messages;
mod notices;
mod one_event;
mod plugin_claim;
mod protection;
mod real_paths;
mod setup;
mod sources;
mod stream;
mod unforeseen;
mod variables;
mod verifying;

use std::{
    io,
    panic::{AssertUnwindSafe, catch_unwind},
    path::{Path, PathBuf},
    sync::{Arc, Mutex, MutexGuard, PoisonError},
    time::Duration,
};

use hookspan_core::{
    ActionKind, Decision, Event, EventKind, Fault, Loss, Outcome, Places, Policy, Scope, Session,
    System, ToolCall, ToolDefinition, ToolResult,
    adapter::{Dispatch, EventError, Failure, HostSession, Link},
    combine,
    engine::{Engine, State, serve_tools},
};
use serde_json::Value;

pub use self::{background::is_child as is_background_child, one_event::Exit};
use self::{setup::SessionSetup, sources::Sources, verifying::Verifying};
use crate::{
    agents::{adapter, table},
    log::{Entry, Log, MOST_SKIPPED},
    project::{accepted::Acceptance, manifest, packed},
    state::{
        kept::Kept,
        modules::OpenSessions,
        {self},
    },
};

/// The largest message from an agent. Past it the event fails closed.
const MESSAGE_LIMIT: u64 = 256 << 20;

/// One bridge, as a registration names it.
#[derive(Clone, Debug)]
pub struct Address {
    host: System,
    scope: Scope,
    places: Places,
    /// The manifest's absolute path.
    manifest: PathBuf,
}

impl Address {
    /// The bridge whose manifest is at the absolute path `manifest`. `places` counts for what the
    /// manifest's own place does not tell: a user's bridge serves whatever project the agent is in.
    pub fn new(host: System, manifest: &Path, mut places: Places) -> Result<Self, Fault> {
        let is_packed = packed::is_manifest(manifest);
        let named = |scope: &Scope| match is_packed {
            true => *scope == Scope::User,
            false => manifest.ends_with(manifest::path(host, *scope).trim_start_matches("~/")),
        };
        let (Some(scope), Some(root)) =
            (Scope::ALL.iter().copied().find(named), manifest.ancestors().nth(2))
        else {
            return Err(Fault::new(
                manifest.display(),
                format!("this is not the name of a manifest for {host}"),
                "Migrate again.",
            ));
        };
        match scope {
            _ if is_packed => {}
            Scope::User => places.home = root.into(),
            _ => places.project = root.into(),
        }
        // A shim gives the folder as its agent spells it in calls. A registered line gives the shell's spelling.
        if table(host).is_some() {
            places.project = places.project.canonicalize().unwrap_or(places.project);
        }
        Ok(Self { host, scope, places, manifest: manifest.into() })
    }

    /// Whether the bridge is that of a packed plugin.
    fn is_packed(&self) -> bool {
        packed::is_manifest(&self.manifest)
    }

    /// A name that no other bridge of the session has.
    fn name(&self) -> String {
        match self.is_packed() {
            true => self.manifest.to_string_lossy().into(),
            false => format!("{} {}", self.host, self.scope),
        }
    }

    /// Answers the agent on this process's stdio, until it has no more to ask.
    ///
    /// An error means that an event got no answer, and the caller must make the host block.
    /// `is_framed` puts the answer between two marks, as a registered line expects.
    pub fn serve(self, is_framed: bool) -> io::Result<Exit> {
        match table(self.host) {
            Some(table) => one_event::serve(self, table, is_framed),
            None => stream::serve(self).map(|()| Exit::Answered),
        }
    }

    /// Serves the modules' own tools over MCP on this process's stdio.
    pub fn serve_tools(self) -> io::Result<()> {
        let session = Session::new("", &self.places.project);
        let agent = adapter(self.host).host.open(Arc::new(NoLink));
        let mut bridge = self.for_tools(&agent, |_| Some(String::new()));
        if table(self.host).is_some_and(|table| table.quirks.hides_variables_from_servers) {
            // A hook must start the session's worker then, so a second worker lists the tools and ends.
            bridge.listed = Some(self.for_tools(&agent, |_| None).tools(&session));
        }
        serve_tools(Arc::new(bridge), session)
    }

    /// A bridge for the modules' own tools. `modules` gives [`SessionSetup::modules`].
    fn for_tools(
        &self,
        agent: &Arc<dyn HostSession>,
        modules: impl FnOnce(OpenSessions) -> Option<String>,
    ) -> Bridge {
        let session = table(self.host).map(|table| {
            let state = state::of_session(table, "");
            let modules = modules(self.open_sessions(&state));
            let switch = table.quirks.shared_switch.and_then(|look| look());
            SessionSetup { state, modules, switch, environment: None }
        });
        Bridge::new(self.clone(), agent, session)
    }

    fn open_sessions(&self, state: &State) -> OpenSessions {
        OpenSessions::of(state, self.scope)
    }
}

fn read_message(bytes: &[u8]) -> Result<Value, EventError> {
    if bytes.len() as u64 > MESSAGE_LIMIT {
        return Err(EventError::Unexpected(format!(
            "the event is larger than {} MiB",
            MESSAGE_LIMIT >> 20
        )));
    }
    hookspan_core::json::parse(bytes)
        .map_err(|cause| EventError::Unreadable { what: "the event", cause })
}

/// The link of a host that starts a process for each event.
struct NoLink;

impl Link for NoLink {
    fn request(&self, _: Value, _: Duration) -> Result<Value, Failure> {
        Err(Failure::Error("this agent cannot be asked anything".into()))
    }

    fn notify(&self, _: Value) {}
}

/// Runs the hooks that a manifest names, and fails closed when it cannot read them.
struct Bridge {
    address: Address,
    agent: Arc<dyn HostSession>,
    engine: Engine,
    off: bool,
    /// Whether `hookspan verify` has started the agent.
    is_verifying: bool,
    /// Whether `HOOKSPAN_OFF` is set somewhere, and cannot be told to be meant for this session.
    is_switch_ignored: bool,
    /// What the user has accepted, under a host with a sandbox.
    acceptance: Option<Acceptance>,
    /// The session's state, if each event has a process of its own.
    state: Option<State>,
    sources: Mutex<Sources>,
    /// The modules' tools, if they are known without the worker.
    listed: Option<Vec<ToolDefinition>>,
}

impl Bridge {
    /// Fails if the hooks' code has changed while they ran.
    fn check_after_run(&self) -> Result<(), Fault> {
        self.acceptance.iter().filter(|_| !self.off).try_for_each(Acceptance::check_after_run)
    }

    /// Adds the bridge's own checks to the outcome of the hooks.
    fn complete(&self, event: &Event, mut outcome: Outcome) -> Outcome {
        if let (EventKind::BeforeTool, Some(call)) = (event.kind, event.call())
            && outcome.decision < Decision::Ask
        {
            let changed =
                outcome.rewrites.input.clone().map(|input| ToolCall::new(&call.name, input));
            // The settings of a plugin's home have no say in a packed plugin.
            let hooks =
                if self.address.is_packed() { Arc::default() } else { self.sources().hooks() };
            let question = protection::question(
                &self.address,
                &hooks,
                event,
                changed.as_ref().unwrap_or(call),
            );
            outcome = combine(&Policy::GROUPS, [outcome].into_iter().chain(question));
        }
        if outcome.decision < Decision::Ask && self.filters_new_messages(event.kind, &event.session)
        {
            self.filter_new_message(event, &mut outcome);
        }
        if event.kind == EventKind::SessionStart && event.session.subagent.is_none() {
            // At home, what a hook has set stays set when the session is resumed or compacted.
            let topic = format!("variables {}", self.address.name());
            let kept = Kept::about(&self.address.places, &event.session.id, &topic);
            if let Err(error) = kept.merge(&mut outcome.rewrites.env) {
                outcome.notices.push(format!("hookspan: a resumed session will lack the variables that hooks have set: {error}"));
            }
        }
        outcome
    }

    /// A panic is a failure like any other: it must close gates, not skip them.
    fn answer(&self, message: Value) -> Result<Value, EventError> {
        let answer = || self.with_hooks(|hooks| self.agent.answer(message, hooks));
        catch_unwind(AssertUnwindSafe(answer)).unwrap_or(Err(EventError::Bug))
    }

    /// Calls `work` with the bridge's hooks, or with their stand-in during `hookspan verify`.
    fn with_hooks<T>(&self, work: impl FnOnce(&dyn Dispatch) -> T) -> T {
        if self.is_verifying { work(&Verifying(self)) } else { work(self) }
    }

    fn sources(&self) -> MutexGuard<'_, Sources> {
        self.sources.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Whether there are hooks to run, which are read if they are stale. The error is why they cannot be known.
    fn ready(&self) -> Result<bool, Fault> {
        if self.off {
            Ok(false)
        } else {
            self.sources().refresh(&self.address, &self.engine, self.acceptance.as_ref())
        }
    }
}

impl Dispatch for Bridge {
    fn dispatch(&self, event: &Event) -> Outcome {
        let Address { scope, places, .. } = &self.address;
        let log = Some(Log::of(places)).filter(Log::is_on);
        let ready = self.ready();
        let respelled = table(self.address.host)
            .filter(|table| table.quirks.drops_hyphens)
            .and_then(|_| mcp_names::respell(event, &self.sources().hooks(), places));
        let event = respelled.as_ref().unwrap_or(event);
        let (mut outcome, runs) = match &ready {
            Ok(true) => match self.unregistered_gate(event) {
                Some(cause) => (Outcome::unavailable(event.kind, &cause, false), Vec::new()),
                None => self.engine.trace(event, if log.is_some() { MOST_SKIPPED } else { 0 }),
            },
            Ok(false) => Default::default(),
            Err(cause) => (
                Outcome::unavailable(
                    event.kind,
                    &cause.to_string(),
                    self.sources().may_have_modules(),
                ),
                Vec::new(),
            ),
        };
        if ready == Ok(true) {
            outcome = self.complete(event, outcome);
        }
        let unforeseen = self.unforeseen(event, &runs);
        if let Some(log) = log.filter(|_| ready != Ok(false))
            && let Some(mut entry) =
                Entry::new(places.project.clone(), *scope, event, &outcome, &runs)
        {
            unforeseen.iter().for_each(|one| entry.add_loss(one.run, one.loss.code));
            log.append(&entry).ok();
        }
        outcome.notices.extend(unforeseen.into_iter().map(|one| one.notice));
        if ready.is_ok() {
            outcome.notices.extend(self.notices(event));
        }
        outcome
    }

    fn listens(&self, kind: EventKind, session: &Session) -> bool {
        kind == EventKind::SessionStart
            || match self.ready() {
                Ok(on) => {
                    on && (self.engine.listens(kind, session)
                        || self.filters_new_messages(kind, session))
                        || kind.fails_closed() && self.sources().has_news()
                }
                Err(_) => kind.fails_closed() || kind.follows_tool(),
            }
    }

    fn watches(&self, kinds: &[ActionKind], session: &Session) -> bool {
        self.ready().map_or(true, |on| on && self.engine.watches(kinds, session))
    }

    fn may_suffer(&self, loss: &Loss) -> bool {
        self.ready().map_or(true, |on| on && self.sources().may_suffer(loss, &self.address))
    }

    fn tools(&self, session: &Session) -> Vec<ToolDefinition> {
        match &self.listed {
            Some(listed) => listed.clone(),
            None if self.ready() == Ok(true) => self.engine.tools(session),
            None => Vec::new(),
        }
    }

    fn call_tool(&self, name: &str, input: &Value, session: &Session) -> ToolResult {
        if self.listed.is_some() {
            // Each session has modules of its own, and the accepted hooks may have changed since the last call.
            let bridge = self.address.for_tools(&self.agent, |sessions| {
                sessions.called_modules().or(Some(String::new()))
            });
            return bridge.call_tool(name, input, session);
        }
        match self.ready() {
            Ok(true) => self.engine.call_tool(name, input, session),
            Ok(false) => ToolResult::new("hookspan is off, and so are the modules' tools.", true),
            Err(cause) => ToolResult::new(cause.to_string(), true),
        }
    }

    fn end_session(&self) {
        let _ = self.ready();
        self.engine.end_session();
        self.sources().expire();
    }

    fn cancel(&self) {
        self.engine.cancel();
    }

    fn await_background(&self, limit: Duration) {
        self.engine.await_background(limit);
    }
}
