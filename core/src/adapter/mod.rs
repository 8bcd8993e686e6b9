//! What hookspan needs to know about one hook system.
//!
//! A system plays three parts. As a [`Source`] its files are read and written. As a [`Home`] it
//! says what its hooks are told and what their answers mean. As a [`Host`] it raises events for
//! other systems' hooks and acts on the outcome. Its [`Tools`] serve both of the latter.
//!
//! This module is internal to hookspan and may change at any time. Only [`Damage`], [`Dispatch`]
//! and [`Selection`] are a stable API, and an [`Adapter`] as a value that is handed to the engine.

mod capability;
mod error;
mod fact;
mod home;
mod host;
mod permissions;
mod services;
mod source;
mod tools;

pub use capability::{Capabilities, Capability, Limit, When};
pub use error::{CallError, EventError, Failure};
pub use fact::{Fact, Gap};
pub use home::{
    Context, EventSpec, Exchange, Home, HomeInfo, Job, Launch, Reply, Sample, WorkerSpec,
};
pub use host::{Dispatch, Host, HostInfo, HostSession, Link, Registration};
pub use permissions::{Permissions, Stage, Tested};
pub use services::{Judgement, NoAgent, Part, Question, Services, UserResponse};
pub use source::{
    AnswerWords, Damage, DeadHook, Files, HookForm, Layout, Listener, Problem, Reading, Scan,
    SearchedPath, Selection, SettingsSource, Source, UnbridgedGuard,
};
pub use tools::{Analysis, Opaque, PathBase, ToolSpec, Tools, ToolsInfo};

use crate::{Fault, Hook, Loss, Matcher, Origin, Places, Scope, System};

/// One hook system, in all its parts.
#[derive(Clone, Copy)]
pub struct Adapter {
    /// Which system.
    pub system: System,
    /// What hookspan can do with the hooks that were written for it.
    pub own_hooks: OwnHooks,
    /// Its tools.
    pub tools: &'static dyn Tools,
    /// Its agent.
    pub host: &'static dyn Host,
    /// Every loss that any of its parts can report.
    pub losses: &'static [&'static Loss],
}

/// What hookspan can do with a system's own hooks.
#[derive(Clone, Copy)]
pub enum OwnHooks {
    /// It can read them and run them under other agents.
    Portable {
        /// Their files.
        source: &'static dyn Source,
        /// Their protocol.
        home: &'static dyn Home,
    },
    /// It can only list them. The function gives each one's place, and its command or name.
    Listed(fn(Scope, &Places) -> Vec<(Origin, String)>),
}

impl Adapter {
    /// Its files, or the refusal to migrate hooks that can only be listed.
    pub fn source(&self) -> Result<&'static dyn Source, Fault> {
        if let OwnHooks::Portable { source, .. } = self.own_hooks {
            return Ok(source);
        }
        let names: Vec<_> = System::SOURCES.iter().map(|system| system.name()).collect();
        let way_out = format!("Take hooks from {}.", names.join(", "));
        Err(Fault::new(self.system.title(), "its own hooks cannot be migrated yet", way_out))
    }

    /// Its hooks' protocol, if hookspan can run them.
    pub fn home(&self) -> Option<&'static dyn Home> {
        match self.own_hooks {
            OwnHooks::Portable { home, .. } => Some(home),
            OwnHooks::Listed(_) => None,
        }
    }

    /// Where and how its hooks are written down, if hookspan can run them.
    pub fn layout(&self) -> Option<Layout> {
        self.source().ok().map(Source::layout)
    }

    /// Its files, if its hooks are entries in settings files.
    pub fn settings(&self) -> Option<&'static dyn SettingsSource> {
        match self.layout()?.form {
            HookForm::Settings(settings) => Some(settings),
            HookForm::Modules(_) => None,
        }
    }

    /// As [`Source::read`]. Hooks that can only be listed are reported as unbridged.
    pub fn read(&self, places: &Places, selection: &Selection) -> Reading {
        let list = match self.own_hooks {
            OwnHooks::Portable { source, .. } => return source.read(places, selection),
            OwnHooks::Listed(list) => list,
        };
        let hooks = Scope::ALL.iter().flat_map(|&scope| list(scope, places));
        let guard =
            |(origin, what)| UnbridgedGuard { origin, what, hook_of: Some(self.system.name()) };
        Reading { unbridged: hooks.map(guard).collect(), ..Reading::default() }
    }

    /// What a module's text tells about it. The scan of any other hook is empty.
    pub fn scan(&self, hook: &Hook, places: &Places) -> Scan {
        match (self.layout().map(|layout| layout.form), hook.module()) {
            (Some(HookForm::Modules(scan)), Some(module)) => scan(module, places),
            _ => Scan::default(),
        }
    }

    /// The files and folders at a project's root that hold hooks which hookspan can run.
    pub fn locations(&self) -> &'static [&'static str] {
        self.layout().map_or(&[], |layout| layout.locations)
    }

    /// The events on which hookspan can run its hooks.
    pub fn events(&self) -> &'static [EventSpec] {
        self.home().map_or(&[], |home| home.info().events)
    }

    /// The system whose hooks the agent's own importer copies into its files.
    pub fn imports(&self) -> Option<System> {
        self.settings()?.imports()
    }

    /// The worker that runs its modules, if it has modules.
    pub fn worker(&self) -> Option<&'static WorkerSpec> {
        self.home()?.info().worker
    }

    /// What its permission rules mean, if hookspan carries them.
    pub fn permissions(&self) -> Option<&'static dyn Permissions> {
        self.home()?.info().permissions
    }

    /// Whether `hook` is a permission rule that keeps files out of the results of searches.
    pub fn hides_files(&self, hook: &Hook) -> bool {
        hook.rule().is_some() && self.permissions().is_some_and(|all| all.hides_files(hook))
    }

    /// The matcher of `hook` as this system reads it. For a permission rule, the tools that it is about.
    pub fn matcher(&self, hook: &Hook) -> Matcher {
        if let Some(permissions) = hook.rule().and(self.permissions()) {
            return permissions.tools(hook);
        }
        let written = hook.matcher.as_deref();
        self.home().map_or_else(|| Matcher::new(written), |home| home.matcher(written))
    }
}
