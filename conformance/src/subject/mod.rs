//! What a case is played on: a real agent, a profile of one, or an engine in a simulated agent.

mod acp;
mod agent;
pub(crate) mod aru;
mod claude;
mod codex;
mod command;
mod copilot;
mod gemini;
mod hook_files;
mod omp;
mod opencode;
mod patch;
mod profile;
mod programs;
mod reference;
mod registry;
mod sandbox;
mod simulation;
#[cfg(test)]
mod wrong;

use hookspan_core::System;

pub(crate) use self::registry::{is_profile, open, tools_of};
use crate::Case;
use crate::error::Fault;
use crate::model::Tools;
use crate::stage::Stage;

/// An implementation of hooks, judged from outside.
///
/// The runner lays the case out and checks the expectations. A subject only holds the conversation: it calls
/// `Script::begin` at each turn, and takes the model's replies over HTTP at `Stage::url` or from `Script::answer`.
pub(crate) trait Subject: Sync {
    /// The one system that it implements, to which other dialects are migrated. None if it runs every dialect itself.
    fn system(&self) -> Option<System>;

    /// Its version, if it can tell.
    fn version(&self) -> Option<String> {
        None
    }

    /// Whether it is an installed agent that has a driver of its own, rather than a profile or a simulation.
    fn is_real_agent(&self) -> bool {
        false
    }

    /// Whether cases that only watch may share one start of it. An agent that confirms cases plays each alone.
    fn shares_starts(&self) -> bool {
        false
    }

    /// Its own name for the tool that Claude Code calls `name`, if hooks may be told that instead.
    fn own_name(&self, _name: &str) -> Option<String> {
        None
    }

    /// How many cases one core can play at a time.
    fn jobs_per_core(&self) -> usize {
        1
    }

    /// Whether it is held to the exact words of the dialect's own agent.
    fn is_original(&self) -> bool {
        true
    }

    /// Its table from actions to tool calls, or why it cannot play `case`.
    fn tools(&self, case: &Case) -> Result<Box<dyn Tools>, Fault>;

    /// Adds its variables, `PATH` among them, and its own configuration.
    fn prepare(&self, stage: &mut Stage) -> Result<(), Fault>;

    /// Makes its shell run `instead` in place of each command that the hooks have let through.
    fn disarm(&self, _stage: &mut Stage, _instead: &str) -> Result<(), Fault> {
        Err(Fault::Broken("this subject has no way to wrap its shell".into()))
    }

    /// Plays the user's turns to the end.
    fn converse(&self, stage: &Stage) -> Result<(), Fault>;
}

/// Refuses a case with a call that exists only in other agents' own terms.
fn require_tools(case: &Case, system: System) -> Result<(), Fault> {
    if case.calls().iter().any(|step| step.action.is_none() && !step.via.contains_key(&system)) {
        return Err(Fault::Unsupported(format!("the case calls a tool that {system} lacks")));
    }
    Ok(())
}
