//! What a case is played on, and how a subject is found by name.

mod acp;
mod agent;
mod aru;
mod claude;
mod codex;
mod command;
mod copilot;
mod gemini;
pub(crate) mod login_shell;
mod omp;
mod opencode;
mod patch;
mod profile;
mod programs;
mod reference;
mod sandbox;
mod simulation;
#[cfg(test)]
mod wrong;

use hookspan_core::System;

use crate::error::Fault;
use crate::model::Tools;
use crate::stage::Stage;
use crate::{Case, Error};
use agent::Agent;
use command::Program;
use reference::Reference;
use simulation::Simulation;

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

const AGENTS: [&agent::Kind; System::ALL.len()] = [
    &claude::KIND,
    &aru::KIND,
    &omp::KIND,
    &codex::KIND,
    &opencode::KIND,
    &copilot::KIND,
    &gemini::KIND,
];

/// Whether `name` means a built-in profile, unless the cases are bridged.
pub(crate) fn is_profile(name: &str) -> bool {
    profile::names().any(|other| other == name)
}

/// The subject that `--subject` names, with the programs that it needs found.
pub(crate) fn open(name: &str) -> Result<Box<dyn Subject>, Error> {
    if name == "reference" {
        return Ok(Box::new(Simulation::of(Reference)?));
    }
    if let Some(line) = name.strip_prefix("command:").filter(|line| !line.trim().is_empty()) {
        return Ok(Box::new(Simulation::of(Program(line.into()))?));
    }
    if let Some(agent) = profile::Profiled::open(name)? {
        return Ok(Box::new(agent));
    }
    // A profile may have the same name, which then means the agent on Claude Code's files.
    let system = name.strip_prefix("agent:").unwrap_or(name);
    match AGENTS.into_iter().find(|kind| kind.system.name() == system) {
        Some(kind) => Ok(Box::new(Agent::find(kind)?)),
        None => Err(Error::UnknownSubject {
            name: name.into(),
            known: {
                let mut agents: Vec<_> = System::ALL.iter().map(|system| system.name()).collect();
                agents.retain(|name| !is_profile(name));
                let agents = [agents, profile::names().collect()].concat().join(", ");
                format!("reference, {agents}, profile:FILE, command:CMD")
            },
        }),
    }
}
