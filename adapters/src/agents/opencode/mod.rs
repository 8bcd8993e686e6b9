//! opencode, in versions 1 and 2, as a host: one plugin passes its events to the bridge.

mod calls;
mod capabilities;
mod files;
mod incoming;
pub(super) mod package;
mod places;
mod services;
mod state;
mod tools;
mod turns;
mod wire;

pub(crate) use self::files::is_plugin;

use std::sync::Arc;

use hookspan_core::{
    Adapter, Fault, Places, Scope, System,
    adapter::{
        Dispatch, EventError, Files, Host, HostInfo, HostSession, Link, OwnHooks, Registration,
    },
};
use serde_json::{Value, json};

use self::{
    incoming::Incoming,
    state::Process,
    wire::{Agent, Envelope, Report},
};
use crate::{installed, module::shim};

struct Opencode;

pub(crate) static ADAPTER: Adapter = Adapter {
    system: System::Opencode,
    own_hooks: OwnHooks::Listed(files::plugins),
    tools: &tools::TOOLS,
    host: &Opencode,
    losses: capabilities::LOSSES,
};

const SHIM: [&str; 10] = [
    include_str!("shim.ts"),
    shim::LINK,
    include_str!("shim/gate.ts"),
    include_str!("shim/rules.ts"),
    include_str!("shim/consent.ts"),
    include_str!("shim/revision.ts"),
    include_str!("shim/goals.ts"),
    include_str!("shim/late.ts"),
    include_str!("shim/version1.ts"),
    include_str!("shim/version2.ts"),
];

impl Host for Opencode {
    fn info(&self) -> HostInfo {
        HostInfo {
            capabilities: &capabilities::CAPABILITIES,
            marks: &[".opencode", "opencode.json", "opencode.jsonc"],
        }
    }

    fn files(&self, scope: Scope, places: &Places) -> Vec<String> {
        vec![files::shim(scope, places)]
    }

    fn installed_version(&self, places: &Places) -> Option<String> {
        installed::npm_version(places, "opencode", &["opencode-ai", "@opencode/cli"])
    }

    fn register(&self, bridge: &Registration<'_>, files: &mut dyn Files) -> Result<Value, Fault> {
        shim::install(&files::shim(bridge.scope, bridge.places), &shim::join(&SHIM), files)?;
        Ok(Value::Null)
    }

    fn unregister(&self, bridge: &Registration<'_>, files: &mut dyn Files) -> Result<(), Fault> {
        shim::remove(&files::shim(bridge.scope, bridge.places), files)
    }

    fn ignores(&self, scope: Scope, places: &Places) -> Option<String> {
        files::switched_off(scope, places, self.installed_version(places).as_deref())
    }

    fn open(&self, link: Arc<dyn Link>) -> Arc<dyn HostSession> {
        Arc::new(Process::new(link))
    }
}

impl HostSession for Process {
    fn answer(&self, message: Value, hooks: &dyn Dispatch) -> Result<Value, EventError> {
        let Envelope { agent, event } = serde_json::from_value(message)
            .map_err(|cause| EventError::Unreadable { what: "the shim's message", cause })?;
        let mut incoming = Incoming::new(self, hooks, &agent);
        match event {
            Report::Prompt { text, is_first } => incoming.prompt(text, is_first),
            Report::Request => incoming.request(),
            Report::History { messages } => incoming.history(messages),
            Report::Before { call, servers } => incoming.before(call, &servers),
            Report::Permission(dialog) => incoming.permission(&dialog),
            Report::After { call, result } => incoming.after(&call, result),
            Report::Stop => incoming.stop(),
            Report::Failed { error } => incoming.failed(error),
            Report::Compacting => incoming.compacting(),
            Report::Compacted { summary } => incoming.compacted(summary),
            Report::End => incoming.end(),
        }
        Ok(json!(incoming.answer))
    }

    /// Version 2 may end its server without a word to the plugins.
    fn close(&self, hooks: &dyn Dispatch) {
        Incoming::new(self, hooks, &Agent::default()).end();
    }
}
