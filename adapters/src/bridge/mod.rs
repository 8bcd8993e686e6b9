//! `hookspan hook`: runs the hooks of one manifest under its host.

mod stream;

use std::{
    io::{self, Read, Write},
    panic::{AssertUnwindSafe, catch_unwind},
    path::Path,
    sync::{Arc, Mutex, PoisonError},
    time::{Duration, Instant},
};

use hookspan_core::{
    Event, EventKind, Fault, Hook, Outcome, Places, Scope, Session, System, ToolDefinition,
    ToolResult,
    adapter::{Dispatch, Failure, HostSession, Link, Transport},
    engine::{Engine, Setup, serve_tools},
};
use serde_json::Value;

use crate::{
    Inventory, adapter, adapters,
    inventory::Found,
    manifest::{self, Manifest},
    status,
};

/// The largest message from an agent. Past it the event fails closed.
const MESSAGE_LIMIT: u64 = 256 << 20;
/// How long a reading of the sources is trusted, so that edits take effect in a running session.
const FRESH_FOR: Duration = Duration::from_secs(1);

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
        let message = read_message(bytes).map_err(io::Error::other)?;
        let agent = host.open(Arc::new(NoLink));
        let answer =
            Bridge::new(self, &agent).answer(agent.as_ref(), message).map_err(io::Error::other)?;
        if answer.is_null() {
            Ok(())
        } else {
            io::stdout().write_all(format!("{answer}\n").as_bytes())
        }
    }

    /// Serves the modules' own tools over MCP on this process's stdio.
    pub fn serve_tools(self) -> io::Result<()> {
        let session = Session::new("", &self.places.project);
        let agent = adapter(self.host).host.open(Arc::new(NoLink));
        serve_tools(Arc::new(Bridge::new(self, &agent)), session)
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
    engine: Engine,
    off: bool,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    read_at: Option<Instant>,
    /// Why the hooks cannot be known.
    fault: Option<String>,
    /// Whether the bridge carries modules, or may.
    has_modules: bool,
}

impl Bridge {
    fn new(address: Address, agent: &Arc<dyn HostSession>) -> Self {
        let mut setup = Setup::new(adapters(), address.places.clone());
        setup.services = Arc::clone(agent) as _;
        if let Transport::PerEvent { pid_variable } = adapter(address.host).host.transport() {
            let named = std::env::var(pid_variable).ok().and_then(|pid| pid.parse().ok());
            setup.agent_pid = named.unwrap_or_else(std::os::unix::process::parent_id);
            setup.worker_key = Some(manifest::path(address.host, address.scope));
        }
        let off = std::env::var_os("HOOKSPAN_OFF").is_some_and(|value| value == "1");
        Self { address, engine: Engine::new(setup), off, state: Mutex::default() }
    }

    /// A panic is a failure like any other: it must close gates, not skip them.
    fn answer(&self, agent: &dyn HostSession, message: Value) -> Result<Value, String> {
        catch_unwind(AssertUnwindSafe(|| agent.answer(message, self)))
            .unwrap_or_else(|_| Err("hookspan hit a bug; please report it".into()))
    }

    /// Reads the hooks if they are stale. The error is the cause, and whether modules may be among them.
    fn ready(&self) -> Result<(), (String, bool)> {
        let mut state = self.state.lock().unwrap_or_else(PoisonError::into_inner);
        if !self.off && state.read_at.is_none_or(|at| at.elapsed() > FRESH_FOR) {
            state.has_modules = true;
            state.fault = self.read(&mut state.has_modules).err().map(|fault| fault.to_string());
            state.read_at = Some(Instant::now());
        }
        state.fault.clone().map_or(Ok(()), |cause| Err((cause, state.has_modules)))
    }

    fn read(&self, has_modules: &mut bool) -> Result<(), Fault> {
        let Address { host, scope, ref places } = self.address;
        let manifest = Manifest::load(places, host, scope)?
            .filter(Manifest::carries_hooks)
            .ok_or_else(|| status::missing_manifest(host, scope))?;
        let mut systems =
            manifest.links.keys().chain(manifest.hooks.iter().map(|hook| &hook.system));
        *has_modules = systems.any(|&system| adapter(system).home.worker().is_some());
        let inventory = Inventory::of_bridge(places, &manifest);
        if let Some(fault) = status::source_fault(places, &manifest, &inventory) {
            return Err(fault);
        }
        let hooks: Vec<_> = inventory.hooks.into_iter().map(Found::into_runnable).collect();
        let later = if hooks.iter().any(|hook| hook.module().is_none()) {
            self.later_hooks()
        } else {
            Vec::new()
        };
        self.engine.load_beside(hooks, later);
        Ok(())
    }

    /// The hooks of this host's narrower bridges. A handler that is in two settings files runs
    /// once at home, so it must run in one bridge alone.
    fn later_hooks(&self) -> Vec<Hook> {
        let Address { host, scope, ref places } = self.address;
        let registered = |scope| {
            adapter(host)
                .host
                .files(scope)
                .first()
                .is_some_and(|file| places.resolve(file).is_file())
        };
        let later = Scope::ALL.iter().filter(|&&other| other > scope && registered(other));
        let manifests = later.filter_map(|&other| Manifest::load(places, host, other).ok()?);
        manifests
            .flat_map(|manifest| Inventory::of_bridge(places, &manifest).hooks)
            .map(|found| found.hook)
            .collect()
    }

    /// Warnings for what a linked source has come to lose since it was migrated.
    fn new_losses(&self) -> Vec<String> {
        let Address { host, scope, ref places } = self.address;
        let Ok(Some(manifest)) = Manifest::load(places, host, scope) else { return Vec::new() };
        let inventory = Inventory::of_bridge(places, &manifest);
        let rows = status::graded(places, &manifest, &inventory);
        let losses = rows.iter().filter(|row| row.is_finding()).map(status::unaccepted);
        let dead = inventory.problems.iter().map(|problem| problem.diagnostic.to_string());
        losses.chain(dead).map(|warning| format!("hookspan: {warning}")).collect()
    }
}

impl Dispatch for Bridge {
    fn dispatch(&self, event: &Event) -> Outcome {
        let mut outcome = match self.ready() {
            Ok(()) => self.engine.dispatch(event),
            Err((cause, has_modules)) => {
                return Outcome::unavailable(event.kind, &cause, has_modules);
            }
        };
        match event.kind {
            EventKind::SessionStart if self.off => outcome
                .notices
                .push("hookspan is off (HOOKSPAN_OFF=1): no bridged hook runs.".into()),
            EventKind::SessionStart => outcome.notices.extend(self.new_losses()),
            _ => {}
        }
        outcome
    }

    fn listens(&self, kind: EventKind, session: &Session) -> bool {
        match self.ready() {
            Ok(()) => kind == EventKind::SessionStart || self.engine.listens(kind, session),
            Err(_) => kind.fails_closed() || kind.follows_tool() || kind == EventKind::SessionStart,
        }
    }

    fn tools(&self, session: &Session) -> Vec<ToolDefinition> {
        self.ready().map(|()| self.engine.tools(session)).unwrap_or_default()
    }

    fn call_tool(&self, name: &str, input: &Value, session: &Session) -> ToolResult {
        self.ready().map_or_else(
            |(cause, _)| ToolResult::new(cause, true),
            |()| self.engine.call_tool(name, input, session),
        )
    }

    fn end_session(&self) {
        let _ = self.ready();
        self.engine.end_session();
    }
}
