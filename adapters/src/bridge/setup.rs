//! Sets a bridge up for one session: its state, its variables, and the places from which its hooks run.

use std::{
    collections::BTreeMap,
    env,
    ffi::OsString,
    sync::{Arc, Mutex},
};

use hookspan_core::{
    adapter::HostSession,
    engine::{Engine, Setup, State},
};

use super::{Address, Bridge};
use crate::{
    agents::{adapters, table},
    command::{host::agent_process, table::Switch},
    project::{accepted::Acceptance, manifest},
};

/// What is particular to the session that one event is from.
pub(super) struct SessionSetup {
    pub(super) state: State,
    /// The name of its modules, where the agent's process has several sets of them.
    pub(super) modules: String,
    /// What the agent's windows say of `HOOKSPAN_OFF`, where this process's variable is not the session's.
    pub(super) switch: Option<Switch>,
    /// The environment of its hooks, where that is not this process's.
    pub(super) environment: Option<BTreeMap<OsString, OsString>>,
}

impl Bridge {
    /// For a host whose shim keeps this process for the session.
    pub(super) fn new(address: Address, agent: &Arc<dyn HostSession>) -> Self {
        Self::with(address, agent, None, true, |_| {})
    }

    /// For a host that starts a process for each event.
    pub(super) fn for_event(
        address: Address,
        agent: &Arc<dyn HostSession>,
        session: SessionSetup,
    ) -> Self {
        let worker_key =
            format!("{} {}", manifest::path(address.host, address.scope), session.modules);
        let agent_pid = table(address.host).map(agent_process::id);
        let mut bridge = Self::with(address, agent, session.environment, true, |setup| {
            setup.agent_pid = agent_pid.unwrap_or(setup.agent_pid);
            setup.worker_key = Some(worker_key);
            setup.state = Some(session.state);
        });
        if let Some(switch) = session.switch {
            bridge.off = switch == Switch::All;
            bridge.is_switch_ignored = switch == Switch::Some;
        }
        bridge
    }

    /// `modules_last` says whether its modules are those of the agent's other events.
    pub(super) fn with(
        mut address: Address,
        agent: &Arc<dyn HostSession>,
        mut environment: Option<BTreeMap<OsString, OsString>>,
        modules_last: bool,
        complete: impl FnOnce(&mut Setup),
    ) -> Self {
        if let Some(environment) = &environment {
            address.places = address.places.with_vars(environment);
        }
        let start = env::current_dir().unwrap_or_else(|_| address.places.project.clone());
        let acceptance = Acceptance::of(address.host, address.scope, &address.places, &start);
        let mut places = address.places.clone();
        if let Some(acceptance) = &acceptance {
            address.places.project = acceptance.project().into();
            places = acceptance.places_for_hooks();
            if let Some(cache) = acceptance.python_cache() {
                let all = environment.get_or_insert_with(|| env::vars_os().collect());
                all.insert("PYTHONPYCACHEPREFIX".into(), cache.into());
            }
        }
        let mut setup = Setup::new(adapters(), places);
        setup.services = Arc::clone(agent) as _;
        setup.modules_last = modules_last;
        setup.environment = environment;
        complete(&mut setup);
        Self {
            off: address.places.var("HOOKSPAN_OFF").is_some_and(|value| value == "1"),
            is_switch_ignored: false,
            state: setup.state.clone(),
            engine: Engine::new(setup),
            agent: Arc::clone(agent),
            sources: Mutex::default(),
            listed: None,
            acceptance,
            address,
        }
    }
}
