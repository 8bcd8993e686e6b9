//! The settings from which an engine is made.

use std::{collections::BTreeMap, ffi::OsString, sync::Arc};

use super::{State, private};
use crate::{
    Adapter, Hook, Places, Session, System,
    adapter::{NoAgent, Services},
};

/// What an [`Engine`](super::Engine) is made from.
#[non_exhaustive]
pub struct Setup {
    /// The adapters of the host and of every home.
    pub adapters: Vec<Adapter>,
    /// The project and the home folder.
    pub places: Places,
    /// What the host offers to handlers; by default nothing.
    pub services: Arc<dyn Services>,
    /// The whole environment of handlers; by default this process's.
    pub environment: Option<BTreeMap<OsString, OsString>>,
    /// The agent's process; by default this one.
    pub agent_pid: u32,
    /// Whether MCP servers are shared with the session's other processes. The process that starts one
    /// must then stay, in [`Engine::await_all`](super::Engine::await_all).
    #[doc(hidden)]
    pub keeps_servers: bool,
    /// Set this when a new process answers each event: workers then outlive the engine, and are
    /// shared by all engines with this key and `agent_pid`.
    pub worker_key: Option<String>,
    /// The session's state, when a new process answers each event; by default one for `agent_pid`.
    pub state: Option<State>,
    /// Whether a module that has been loaded stays until the session ends, with its state, although
    /// a later list of hooks lacks it or has others too. That is how agents treat their own.
    pub keeps_modules: bool,
    /// Why a hook that matches an event is left to another engine of the session, if it is.
    #[doc(hidden)]
    pub why_elsewhere: Box<WhyElsewhere>,
}

type WhyElsewhere = dyn Fn(&Hook, &Session) -> Option<String> + Send + Sync;

impl Setup {
    /// A set-up with the defaults.
    pub fn new(adapters: impl Into<Vec<Adapter>>, places: Places) -> Self {
        Self {
            adapters: adapters.into(),
            places,
            services: Arc::new(NoAgent),
            environment: None,
            agent_pid: std::process::id(),
            keeps_servers: false,
            worker_key: None,
            state: None,
            keeps_modules: false,
            why_elsewhere: Box::new(|_, _| None),
        }
    }

    pub(super) fn var(&self, name: &str) -> Option<OsString> {
        match &self.environment {
            Some(environment) => environment.get(std::ffi::OsStr::new(name)).cloned(),
            None => std::env::var_os(name),
        }
    }

    pub(super) fn session_state(&self) -> State {
        let usual = || State::new(private::usual_base(&self.places), self.agent_pid, ());
        self.state.clone().unwrap_or_else(usual)
    }

    /// What is recorded about the modules. It lasts as long as they do, which may be several sessions.
    pub(super) fn module_state(&self) -> State {
        self.session_state().sibling(("modules", &self.worker_key, &self.places.project))
    }

    pub(super) fn adapter(&self, system: System) -> Option<&Adapter> {
        self.adapters.iter().find(|adapter| adapter.system == system)
    }
}
