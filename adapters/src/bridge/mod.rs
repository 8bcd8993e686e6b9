//! `hookspan hook`: runs the hooks of one manifest under its host.

mod linger;
mod notices;
mod sources;
mod stream;

use std::{
    io::{self, Read, Write},
    panic::{AssertUnwindSafe, catch_unwind},
    path::Path,
    sync::{Arc, Mutex, MutexGuard, PoisonError},
    time::Duration,
};

use hookspan_core::{
    ActionKind, Event, EventKind, Fault, Outcome, Places, Scope, Session, System, ToolDefinition,
    ToolResult,
    adapter::{Dispatch, Failure, HostSession, Link, Transport},
    engine::{Engine, Setup, serve_tools},
};
use serde_json::Value;

use self::sources::Sources;
use crate::{
    agents::{adapter, adapters},
    command::answer::printed,
    log::{Entry, Log, MOST_SKIPPED},
    project::manifest,
};

/// The largest message from an agent. Past it the event fails closed.
const MESSAGE_LIMIT: u64 = 256 << 20;

/// One bridge, as a registration names it.
#[derive(Clone, Debug)]
pub struct Address {
    host: System,
    scope: Scope,
    places: Places,
}

impl Address {
    /// The bridge whose manifest is at the absolute path `manifest`. `places` counts for what the
    /// manifest's own place does not tell: a user's bridge serves whatever project the agent is in.
    pub fn new(host: System, manifest: &Path, mut places: Places) -> Result<Self, Fault> {
        let named = |scope: &Scope| {
            manifest.ends_with(manifest::path(host, *scope).trim_start_matches("~/"))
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
        *(if scope == Scope::User { &mut places.home } else { &mut places.project }) = root.into();
        Ok(Self { host, scope, places })
    }

    /// Answers the agent on this process's stdio, until it has no more to ask.
    ///
    /// An error means that an event got no answer, and the caller must make the host block.
    pub fn serve(self) -> io::Result<()> {
        let host = adapter(self.host).host;
        if host.transport() == Transport::Stream {
            return stream::serve(self);
        }
        let mut bytes = Vec::new();
        io::stdin().take(MESSAGE_LIMIT + 1).read_to_end(&mut bytes)?;
        let bridge = Bridge::new(self, &host.open(Arc::new(NoLink)));
        let is_child = linger::is_child();
        let answer = if !is_child && bridge.ready() == Ok(true) && bridge.sources().has_background {
            serde_json::from_str(&linger::ask_child(&bytes)?)?
        } else {
            read_message(bytes)
                .and_then(|message| bridge.answer(message))
                .map_err(io::Error::other)?
        };
        let text = if is_child { format!("{answer}\n") } else { printed(&answer) };
        io::stdout().write_all(text.as_bytes())?;
        if is_child {
            bridge.engine.await_all();
        }
        Ok(())
    }

    /// Serves the modules' own tools over MCP on this process's stdio.
    pub fn serve_tools(self) -> io::Result<()> {
        let session = Session::new("", &self.places.project);
        let host = adapter(self.host).host;
        let agent = host.open(Arc::new(NoLink));
        // The session's worker must be started by a hook then, so another one lists the tools and ends.
        let apart = host
            .hides_environment_from_servers()
            .then(|| Bridge::sharing(self.clone(), &agent, false));
        let listed = apart.map(|apart| apart.tools(&session));
        serve_tools(Arc::new(Bridge { listed, ..Bridge::new(self, &agent) }), session)
    }
}

fn read_message(bytes: Vec<u8>) -> Result<Value, String> {
    if bytes.len() as u64 > MESSAGE_LIMIT {
        return Err(format!("the event is larger than {} MiB", MESSAGE_LIMIT >> 20));
    }
    hookspan_core::json::parse(&bytes).map_err(|error| format!("the event cannot be read: {error}"))
}

/// The link of a host that starts a process for each event.
struct NoLink;

impl Link for NoLink {
    fn request(&self, _: Value, _: Duration) -> Result<Value, Failure> {
        Err(Failure::Error("this agent cannot be asked anything".into()))
    }

    fn notify(&self, _: Value) {}
}

/// An engine that follows a manifest and its sources, and fails closed when it cannot.
struct Bridge {
    address: Address,
    agent: Arc<dyn HostSession>,
    engine: Engine,
    off: bool,
    sources: Mutex<Sources>,
    /// The modules' tools, if they are known without the worker.
    listed: Option<Vec<ToolDefinition>>,
}

impl Bridge {
    fn new(address: Address, agent: &Arc<dyn HostSession>) -> Self {
        Self::sharing(address, agent, true)
    }

    /// `shares` says whether its workers are those of the agent's other events.
    fn sharing(address: Address, agent: &Arc<dyn HostSession>, shares: bool) -> Self {
        let mut setup = Setup::new(adapters(), address.places.clone());
        (setup.services, setup.modules_last) = (Arc::clone(agent) as _, shares);
        if let Transport::PerEvent { pid_variable } = adapter(address.host).host.transport()
            && shares
        {
            let named = std::env::var(pid_variable).ok().and_then(|pid| pid.parse().ok());
            setup.agent_pid = named.unwrap_or_else(std::os::unix::process::parent_id);
            setup.worker_key = Some(manifest::path(address.host, address.scope));
        }
        let off = std::env::var_os("HOOKSPAN_OFF").is_some_and(|value| value == "1");
        let (agent, engine) = (Arc::clone(agent), Engine::new(setup));
        Self { address, agent, engine, off, sources: Mutex::default(), listed: None }
    }

    /// A panic is a failure like any other: it must close gates, not skip them.
    fn answer(&self, message: Value) -> Result<Value, String> {
        catch_unwind(AssertUnwindSafe(|| self.agent.answer(message, self)))
            .unwrap_or_else(|_| Err("hookspan hit a bug; please report it".into()))
    }

    fn sources(&self) -> MutexGuard<'_, Sources> {
        self.sources.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Whether there are hooks to run, which are read if they are stale. The error is why they cannot be known.
    fn ready(&self) -> Result<bool, String> {
        if self.off { Ok(false) } else { self.sources().refresh(&self.address, &self.engine) }
    }
}

impl Dispatch for Bridge {
    fn dispatch(&self, event: &Event) -> Outcome {
        let Address { scope, places, .. } = &self.address;
        let log = Some(Log::of(places)).filter(Log::is_on);
        let ready = self.ready();
        let (mut outcome, runs) = match &ready {
            Ok(true) => match self.unregistered_gate(event) {
                Some(cause) => (Outcome::unavailable(event.kind, &cause, false), Vec::new()),
                None if log.is_some() => self.engine.trace_briefly(event, MOST_SKIPPED),
                None => (self.engine.dispatch(event), Vec::new()),
            },
            Ok(false) => Default::default(),
            Err(cause) => (
                Outcome::unavailable(event.kind, cause, self.sources().may_have_modules()),
                Vec::new(),
            ),
        };
        if let Some(log) = log.filter(|_| ready != Ok(false))
            && let Some(entry) = Entry::new(places.project.clone(), *scope, event, &outcome, &runs)
        {
            log.append(&entry).ok();
        }
        if ready.is_ok() {
            outcome.notices.extend(self.notices(event));
        }
        outcome
    }

    fn listens(&self, kind: EventKind, session: &Session) -> bool {
        kind == EventKind::SessionStart
            || match self.ready() {
                Ok(on) => {
                    on && self.engine.listens(kind, session)
                        || kind.fails_closed() && self.sources().has_news()
                }
                Err(_) => kind.fails_closed() || kind.follows_tool(),
            }
    }

    fn watches(&self, kinds: &[ActionKind], session: &Session) -> bool {
        self.ready().map_or(true, |on| on && self.engine.watches(kinds, session))
    }

    fn is_bridged_to(&self, host: System) -> bool {
        self.address.places.resolve(&manifest::path(host, self.address.scope)).is_file()
    }

    fn tools(&self, session: &Session) -> Vec<ToolDefinition> {
        match &self.listed {
            Some(listed) => listed.clone(),
            None if self.ready() == Ok(true) => self.engine.tools(session),
            None => Vec::new(),
        }
    }

    fn call_tool(&self, name: &str, input: &Value, session: &Session) -> ToolResult {
        match self.ready() {
            Ok(true) => self.engine.call_tool(name, input, session),
            Ok(false) => ToolResult::new("hookspan is off, and so are the modules' tools.", true),
            Err(cause) => ToolResult::new(cause, true),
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
