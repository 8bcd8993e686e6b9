//! Runs hooks. This is the one part of the core that does I/O: processes, HTTP, MCP and workers.
//!
//! Only [`Engine`] and [`Setup`] are a stable API. The rest of this module is internal to hookspan.

mod calls;
mod completion;
mod context;
mod continuations;
mod frontmatter;
mod group;
mod http;
mod job;
mod kept_servers;
mod listeners;
mod log;
mod mcp;
mod private;
mod process;
mod program;
mod round;
mod rules;
mod running;
mod servers;
mod setup;
mod state;
mod translate;
mod worker;

use std::{
    borrow::Cow,
    collections::BTreeMap,
    path::PathBuf,
    sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError},
    time::{Duration, Instant},
};

use serde_json::Value;

use self::{
    calls::{Calls, Originals},
    continuations::Continuations,
    frontmatter::ActiveOwners,
    round::Round,
    running::Processes,
    servers::Servers,
    worker::{Batches, Worker},
};
pub use self::{
    mcp::serve_tools,
    private::{is_usable_base, private_folder, usual_base},
    program::{find_programs, is_executable},
    setup::Setup,
    state::{Note, State},
    worker::{RuntimeError, check_runtime, find_runtime},
};
use crate::{
    ActionKind, Adapter, Decision, Event, EventKind, Hook, Loss, Matcher, Outcome, Payload, Policy,
    Rewrites, Session, System, ToolDefinition, ToolResult,
    adapter::{Dispatch, Home, PathBase, Reply},
    combine,
};

/// How long hooks that nobody waits for may still run when the engine is dropped.
const SHUTDOWN_GRACE: Duration = Duration::from_millis(1500);
const BUG: &str = "it hit a bug of its own; please report it";

/// What became of one hook on one event.
#[derive(Clone, Debug)]
pub struct Run {
    /// The hook.
    pub hook: Hook,
    /// The event, as the hook's home names it.
    pub event: &'static str,
    /// Why the event got no answer from it, as a phrase.
    pub skipped: Option<String>,
    /// What came back.
    pub reply: Option<Reply>,
    /// What that means.
    pub outcome: Outcome,
    /// How long it took.
    pub duration: Duration,
    /// The words after which the outcome's reason quotes the user's prompt, which a log must leave out.
    pub before_quoted_prompt: Option<&'static str>,
}

impl Run {
    /// The value of `skipped` for a hook that does run.
    #[doc(hidden)]
    pub const IN_BACKGROUND: &str = "it runs in the background, and nobody waits for it";
}

/// Runs a set of hooks on events, from any number of threads. Dropping it ends its processes.
pub struct Engine {
    shared: Arc<Shared>,
    groups: Mutex<Arc<[Group]>>,
    batches: Batches,
    calls: Calls,
    continuations: Continuations,
}

/// What the threads of handlers that are still running share with the engine.
struct Shared {
    setup: Setup,
    processes: Processes,
    servers: Servers,
    owners: ActiveOwners,
    scratch: OnceLock<tempfile::TempDir>,
    log: Option<PathBuf>,
}

/// One system's configured hooks, or a batch of its modules.
struct Group {
    adapter: Adapter,
    home: &'static dyn Home,
    entries: Vec<Entry>,
    /// Its permission rules, which are not among the `entries`.
    rules: Vec<Hook>,
    worker: Option<Arc<Worker>>,
}

struct Entry {
    hook: Hook,
    matcher: OnceLock<Matcher>,
}

impl Entry {
    fn matcher(&self, home: &Adapter) -> &Matcher {
        self.matcher.get_or_init(|| home.matcher(&self.hook))
    }

    fn may_see(&self, kinds: &[ActionKind], home: &Adapter) -> bool {
        kinds.iter().any(|&kind| self.matcher(home).may_see(kind, home.tools))
    }
}

impl Engine {
    /// An engine with no hooks.
    pub fn new(mut setup: Setup) -> Self {
        let log = setup.var("HOOKSPAN_LOG").filter(|path| !path.is_empty()).map(PathBuf::from);
        if let Some(environment) = &setup.environment {
            setup.places = setup.places.with_vars(environment);
        }
        let shared = Shared {
            setup,
            processes: Processes::default(),
            servers: Servers::default(),
            owners: ActiveOwners::default(),
            scratch: OnceLock::new(),
            log,
        };
        Self {
            shared: Arc::new(shared),
            groups: Mutex::default(),
            batches: Batches::default(),
            calls: Calls::default(),
            continuations: Continuations::default(),
        }
    }

    /// Replaces the hooks. Modules keep their state if the list of them is unchanged.
    pub fn load(&self, mut hooks: Vec<Hook>) {
        let mut batches = Vec::new();
        if self.shared.setup.keeps_modules {
            let modules = hooks.extract_if(.., |hook| hook.module().is_some()).collect();
            batches = self.batches.add(&self.shared.setup, modules);
        }
        let mut by_system: BTreeMap<(System, usize), Vec<Entry>> = BTreeMap::new();
        for (batch, hooks) in [hooks].into_iter().chain(batches).enumerate() {
            for hook in hooks {
                let entry = Entry { hook, matcher: OnceLock::new() };
                by_system.entry((entry.hook.system, batch)).or_default().push(entry);
            }
        }
        let mut groups = lock(&self.groups);
        let group = |((system, _), mut entries): ((System, usize), Vec<Entry>)| {
            let adapter = *self.shared.setup.adapter(system)?;
            let rules = entries.extract_if(.., |entry| entry.hook.rule().is_some());
            let rules = rules.map(|entry| entry.hook).collect();
            let modules: Vec<_> =
                entries.iter().filter_map(|entry| entry.hook.module().cloned()).collect();
            let worker = adapter.worker().filter(|_| !modules.is_empty()).map(|spec| {
                let running = groups.iter().filter(|old| old.adapter.system == system);
                let same =
                    running.filter_map(|old| old.worker.clone()).find(|old| old.hosts(&modules));
                same.unwrap_or_else(|| {
                    Arc::new(Worker::new(spec, modules, Arc::clone(&self.shared)))
                })
            });
            Some(Group { adapter, home: adapter.home()?, entries, rules, worker })
        };
        let loaded = by_system.into_iter().filter_map(group).collect();
        *groups = loaded;
    }

    /// The systems of which the session has [modules that it keeps](Setup::keeps_modules).
    pub fn systems_with_modules(&self) -> Vec<System> {
        self.batches.all(&self.shared.setup).iter().flatten().map(|hook| hook.system).collect()
    }

    /// Whether no engine of the session has been asked about `topic` before, so that the
    /// user is told of a thing once. Where that cannot be recorded, they are told again.
    pub fn is_first_time(&self, topic: &str) -> bool {
        self.shared.setup.session_state().is_first_time(topic)
    }

    /// As [`Dispatch::dispatch`], and says what became of each hook. Of the hooks whose matcher does
    /// not fit, at most `most_unmatched` are listed.
    pub fn trace(&self, event: &Event, most_unmatched: usize) -> (Outcome, Vec<Run>) {
        let mut runs = Some(Vec::new());
        let started = Instant::now();
        let outcome = self.run(event, &mut runs, most_unmatched);
        let runs = runs.unwrap_or_default();
        log::event(&self.shared, event, &outcome, &runs, started.elapsed());
        (outcome, runs)
    }

    /// Whether a hook is still running in the background.
    pub fn is_busy(&self) -> bool {
        self.shared.processes.has_background()
    }

    /// Waits until every hook in the background has ended or run out of time.
    pub fn await_all(&self) {
        self.shared.processes.await_background();
    }

    /// Does what dropping the engine does, while other threads may still hold it: gives running
    /// handlers a moment, then ends them and the workers.
    pub fn shut_down(&self) {
        self.shared.servers.end_all(&self.shared);
        self.shared.processes.end_all(SHUTDOWN_GRACE);
        if self.shared.setup.worker_key.is_none() {
            self.end_session();
        }
        if let Some(scratch) = self.shared.scratch.get() {
            let _ = std::fs::remove_dir_all(scratch.path());
        }
    }

    fn groups(&self) -> Arc<[Group]> {
        Arc::clone(&lock(&self.groups))
    }

    /// Runs system after system, each on the event as those before it have left it.
    fn run(&self, event: &Event, runs: &mut Option<Vec<Run>>, most_unmatched: usize) -> Outcome {
        let Some(host) = self.shared.setup.adapter(event.system) else {
            return Outcome::unavailable(
                event.kind,
                &format!("it has no adapter for {}", event.system),
                true,
            );
        };
        self.continuations.reset(&self.shared.setup, event);
        let groups = self.groups();
        let since = self.shared.processes.interruptions();
        let at = PathBase::new(&event.session.cwd, &self.shared.setup.places.home);
        if self.follows_owners(event.kind) {
            self.shared.owners.before(event, host.tools, at);
        }
        let mut event = Cow::Borrowed(event);
        let originals = self.end_call(&mut event);
        let mut outcomes: Vec<Outcome> = Vec::new();
        for group in groups.iter() {
            carry_over(&mut event, outcomes.last());
            let mut round =
                Round { shared: &self.shared, host, group, runs, most_unmatched, since };
            let mut outcome = translate::run(&mut round, &event, &originals);
            self.continuations.cap(&self.shared.setup, group.adapter.system, &event, &mut outcome);
            outcomes.push(outcome);
        }
        let outcome = combine(&Policy::GROUPS, outcomes);
        self.shared.owners.after(&event, &outcome);
        if event.kind == EventKind::BeforeTool
            && outcome.decision != Decision::Deny
            && self.follows_calls(host, &event.session)
        {
            carry_over(&mut event, Some(&outcome));
            if let Some(call) = event.call() {
                let actions = host.tools.analyse(call, at).map(|found| found.actions);
                self.calls.begin(
                    &self.shared.setup,
                    format!("{} {}", call.id, call.name),
                    &actions.unwrap_or_default(),
                );
            }
        }
        outcome
    }

    fn follows_owners(&self, kind: EventKind) -> bool {
        let groups = self.groups();
        let mut entries = groups.iter().flat_map(|group| &group.entries);
        entries.any(|entry| frontmatter::is_affected_by(&entry.hook, kind))
    }

    /// Whether a hook of another system than `host` runs after calls, and needs what is known only before.
    fn follows_calls(&self, host: &Adapter, session: &Session) -> bool {
        let listens = |group: &Group| {
            [EventKind::AfterTool, EventKind::ToolFailed]
                .into_iter()
                .any(|kind| listeners::has_hook(group, kind, session))
        };
        !(self.shared.setup.worker_key.is_some() && host.tools.info().reports_originals)
            && self
                .groups()
                .iter()
                .any(|group| group.adapter.system != host.system && listens(group))
    }

    /// Gives a result its duration, where the host has not, and returns the files that the call changed.
    fn end_call(&self, event: &mut Cow<'_, Event>) -> Originals {
        let Payload::ToolResult { call, result } = &event.payload else {
            return Originals::default();
        };
        let (took, originals) =
            self.calls.end(&self.shared.setup, &format!("{} {}", call.id, call.name)).unzip();
        if took.is_some()
            && result.duration.is_none()
            && let Payload::ToolResult { result, .. } = &mut event.to_mut().payload
        {
            result.duration = took;
        }
        originals.unwrap_or_default()
    }

    fn workers(&self) -> Vec<Arc<Worker>> {
        self.groups().iter().filter_map(|group| group.worker.clone()).collect()
    }
}

impl Dispatch for Engine {
    fn dispatch(&self, event: &Event) -> Outcome {
        if self.shared.log.is_some() {
            self.trace(event, 0).0
        } else {
            self.run(event, &mut None, 0)
        }
    }

    fn listens(&self, kind: EventKind, session: &Session) -> bool {
        let listens =
            |kind| self.groups().iter().any(|group| listeners::listens(group, kind, session));
        // What a call changes can be seen only before it runs.
        let prepares = || {
            kind == EventKind::BeforeTool
                && self.shared.setup.worker_key.is_none()
                && (listens(EventKind::AfterTool) || listens(EventKind::ToolFailed))
        };
        listens(kind) || self.follows_owners(kind) || prepares()
    }

    fn watches(&self, kinds: &[ActionKind], session: &Session) -> bool {
        self.follows_owners(EventKind::AfterTool)
            || self.groups().iter().any(|group| listeners::watches(group, kinds, session))
    }

    /// The engine does not grade hooks, so it assumes the worst.
    fn may_suffer(&self, _: &Loss) -> bool {
        true
    }

    fn tools(&self, session: &Session) -> Vec<ToolDefinition> {
        let workers = self.workers();
        workers
            .iter()
            .filter_map(|worker| worker.connect(session).ok())
            .flat_map(|open| open.tools())
            .collect()
    }

    fn call_tool(&self, name: &str, input: &Value, session: &Session) -> ToolResult {
        let result = self
            .workers()
            .iter()
            .rev()
            .find_map(|worker| worker.connect(session).ok()?.call_tool(name, input, session));
        result.unwrap_or_else(|| {
            ToolResult::new(format!("No module that loaded has a tool `{name}`."), true)
        })
    }

    fn end_session(&self) {
        self.workers().iter().for_each(|worker| worker.end());
        if self.shared.setup.keeps_modules {
            self.batches.forget(&self.shared.setup);
            self.shared.setup.session_state().clear();
        }
    }

    fn cancel(&self) {
        self.shared.processes.interrupt();
    }

    fn await_background(&self, limit: Duration) {
        self.shared.processes.await_waking(limit);
    }
}

impl Drop for Engine {
    fn drop(&mut self) {
        self.shut_down();
    }
}

/// Applies the rewrites of the step before, copying the event only if there are any.
fn carry_over(event: &mut Cow<'_, Event>, before: Option<&Outcome>) {
    if let Some(before) = before.filter(|before| before.rewrites != Rewrites::default()) {
        event.to_mut().apply(&before.rewrites);
    }
}

/// Locks a mutex whose data stays sound even if a holder panicked.
fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
