//! A simulated agent that plays a case around a hook engine.
//!
//! The simulation raises events, performs the tools' effects and acts on outcomes. It never runs a hook.

mod agent;
mod call;
mod conversation;
mod dialect;
mod effect;
mod engine;
mod features;
mod mcp;
mod permission;
mod request;
mod services;
mod session;
mod shell;
mod turn;

use hookspan_core::System;

use self::dialect::Dialect;
pub(crate) use self::engine::{Hooks, Implementation};
use super::Subject;
use super::programs::Programs;
use crate::error::Fault;
use crate::model::Tools;
use crate::stage::Stage;
use crate::{Case, Error};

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
