//! A simulated agent that plays a case around a hook engine, and the two traits that such an engine meets.
//!
//! The simulation raises events, performs the tools' effects and acts on outcomes. It never runs a hook.

mod agent;
mod call;
mod conversation;
mod dialect;
mod effect;
mod features;
mod mcp;
mod permission;
mod request;
mod services;
mod session;
mod shell;
mod turn;

use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use hookspan_core::adapter::Services;
use hookspan_core::{Event, Outcome, Session, System, ToolDefinition, ToolResult};
use serde_json::Value;

use self::dialect::Dialect;
use super::Subject;
use super::programs::Programs;
use crate::error::Fault;
use crate::model::Tools;
use crate::stage::Stage;
use crate::{Case, Error};

/// A hook engine that a simulated agent can start.
pub(crate) trait Implementation: Sync {
    /// As [`Subject::is_original`].
    fn is_original(&self) -> bool {
        true
    }

    /// As [`Subject::version`].
    fn version(&self) -> Option<String> {
        None
    }

    /// Starts it for one run of the agent's process, with no hooks loaded yet.
    fn start<'a>(
        &'a self,
        stage: &'a Stage,
        services: Arc<dyn Services>,
    ) -> Result<Box<dyn Hooks + 'a>, Fault>;
}

/// A running hook engine.
pub(crate) trait Hooks: Sync {
    /// Reads the hooks, at the start and whenever the agent would again. `settings` are further files of them.
    fn load(&self, settings: &[&Path]) -> Result<(), Fault>;

    /// Runs the hooks of an event.
    fn raise(&self, event: &Event) -> Result<Outcome, Fault>;

    /// The tools that modules register.
    fn tools(&self, _session: &Session) -> Vec<ToolDefinition> {
        Vec::new()
    }

    /// Calls one of [`Hooks::tools`].
    fn call_tool(&self, name: &str, _input: &Value, _session: &Session) -> ToolResult {
        ToolResult::new(format!("There is no tool `{name}`."), true)
    }

    /// Ends the hooks that `raise` is waiting for in another thread, because the user has interrupted.
    fn cancel(&self) {}

    /// Waits, for at most `limit`, until no background hook that may start a turn is running.
    fn await_background(&self, _limit: Duration) {}

    /// Ends whatever still runs. At the deadline it is called while another thread waits in `raise`.
    fn stop(&self);
}

/// An engine in a simulated agent, as a subject. It runs every dialect itself.
pub(crate) struct Simulation<I> {
    engine: I,
    programs: Programs,
}

impl<I> Simulation<I> {
    pub(crate) fn of(engine: I) -> Result<Self, Error> {
        Ok(Self { engine, programs: Programs::new()? })
    }
}

impl<I: Implementation> Subject for Simulation<I> {
    fn version(&self) -> Option<String> {
        self.engine.version()
    }

    fn system(&self) -> Option<System> {
        None
    }

    fn jobs_per_core(&self) -> usize {
        // Most of a simulated case's time is spent waiting for hooks that sleep.
        4
    }

    fn is_original(&self) -> bool {
        self.engine.is_original()
    }

    fn tools(&self, case: &Case) -> Result<Box<dyn Tools>, Fault> {
        let system = case.dialect;
        super::require_tools(case, system)?;
        Ok((Dialect::of(system)?.tools)(case))
    }

    fn prepare(&self, stage: &mut Stage) -> Result<(), Fault> {
        stage.env.push(("PATH", self.programs.path()));
        Ok(())
    }

    /// The simulated shell takes the command from the variable that every subject is given.
    fn disarm(&self, _stage: &mut Stage, _instead: &str) -> Result<(), Fault> {
        Ok(())
    }

    fn converse(&self, stage: &Stage) -> Result<(), Fault> {
        session::play(stage, &self.engine)
    }
}
