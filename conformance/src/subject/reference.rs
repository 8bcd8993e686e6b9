//! hookspan's own engine, in this process, as the engine of a simulated agent.

use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use hookspan_core::adapter::{Dispatch, Services};
use hookspan_core::engine::{Engine, Setup};
use hookspan_core::{Adapter, Event, Outcome, Session, ToolDefinition, ToolResult};
use serde_json::Value;

use super::hook_files::{Variables, places, read_hooks, variables};
use super::simulation::{Hooks, Implementation};
use crate::error::Fault;
use crate::stage::Stage;

/// The engine with the adapters as they are shipped.
pub(crate) struct Reference;

impl Implementation for Reference {
    fn version(&self) -> Option<String> {
        Some(env!("CARGO_PKG_VERSION").into())
    }

    fn start<'a>(
        &'a self,
        stage: &'a Stage,
        services: Arc<dyn Services>,
    ) -> Result<Box<dyn Hooks + 'a>, Fault> {
        Ok(Box::new(InProcess::new(
            stage,
            hookspan_adapters::adapters(),
            services,
            variables(stage),
        )))
    }
}

/// An engine whose handlers see the given variables alone.
pub(crate) struct InProcess<'a> {
    stage: &'a Stage,
    pub(crate) engine: Engine,
}

impl<'a> InProcess<'a> {
    pub(crate) fn new(
        stage: &'a Stage,
        adapters: Vec<Adapter>,
        services: Arc<dyn Services>,
        variables: Variables,
    ) -> Self {
        let mut setup = Setup::new(adapters, places(stage, variables.clone()));
        setup.environment = Some(variables);
        setup.services = services;
        Self { stage, engine: Engine::new(setup) }
    }
}

impl Hooks for InProcess<'_> {
    fn load(&self, settings: &[&Path]) -> Result<(), Fault> {
        self.engine.load(read_hooks(self.stage, settings)?);
        Ok(())
    }

    fn raise(&self, event: &Event) -> Result<Outcome, Fault> {
        Ok(self.engine.dispatch(event))
    }

    fn tools(&self, session: &Session) -> Vec<ToolDefinition> {
        self.engine.tools(session)
    }

    fn call_tool(&self, name: &str, input: &Value, session: &Session) -> ToolResult {
        self.engine.call_tool(name, input, session)
    }

    fn cancel(&self) {
        self.engine.cancel();
    }

    fn await_background(&self, limit: Duration) {
        self.engine.await_background(limit);
    }

    fn stop(&self) {
        self.engine.shut_down();
    }
}
