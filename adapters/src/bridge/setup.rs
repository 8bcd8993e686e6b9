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

use super::{Address, Bridge, plugin_claim};
use crate::{
    agents::{adapters, table},
    command::{host::agent_process, table::Switch},
    probe,
    project::accepted::{self, Acceptance},
};

/// The session that an event is from, under a host that starts a process for each event.
pub(super) struct SessionSetup {
    pub(super) state: State,
    /// The name of its modules, where the agent's process has several sets of them. Without one, the
    /// bridge has modules of its own, which end with it.
    pub(super) modules: Option<String>,
    /// What the agent's windows say of `HOOKSPAN_OFF`, where this process's variable is not the session's.
    pub(super) switch: Option<Switch>,
    /// The environment of its hooks, where that is not this process's.
    pub(super) environment: Option<BTreeMap<OsString, OsString>>,
}

impl Bridge {
    /// `session` is `None` under a host whose shim keeps this process for the whole session.
    pub(super) fn new(
        mut address: Address,
        agent: &Arc<dyn HostSession>,
        mut session: Option<SessionSetup>,
    ) -> Self {
        let mut environment = session.as_mut().and_then(|session| session.environment.take());
        if let Some(environment) = &environment {
            address.places = address.places.with_vars(environment);
        }
        let start = env::current_dir().unwrap_or_else(|_| address.places.project.clone());
        let (acceptance, mut places) = match address.is_packed() {
            true => (None, accepted::without_project_settings(&address.places)),
            false => (
                Acceptance::of(address.host, address.scope, &address.places, &start),
                address.places.clone(),
            ),
        };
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
        setup.environment = environment;
        let own = address.clone();
        setup.why_elsewhere =
            Box::new(move |hook, session| plugin_claim::why_elsewhere(&own, hook, session));
        setup.keeps_servers = super::background::is_child();
        setup.keeps_modules = session.as_ref().is_none_or(|session| session.modules.is_some());
        let switch = session.as_ref().and_then(|session| session.switch);
        if let Some(SessionSetup { state, modules, .. }) = session {
            setup.state = Some(state);
            if let Some((modules, table)) = modules.zip(table(address.host)) {
                setup.worker_key = Some(format!("{} {modules}", address.name()));
                setup.agent_pid = agent_process::id(table);
            }
        }
        let is_set = address.places.var("HOOKSPAN_OFF").is_some_and(|value| value == "1");
        Self {
            off: switch.map_or(is_set, |switch| switch == Switch::All),
            is_verifying: address.places.var(probe::VARIABLE).is_some(),
            is_switch_ignored: switch == Some(Switch::Some),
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
