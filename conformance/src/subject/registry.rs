//! Finds a subject by its name.

use hookspan_core::System;

use super::agent::{self, Agent};
use super::command::Program;
use super::reference::Reference;
use super::simulation::Simulation;
use super::{Subject, aru, claude, codex, copilot, gemini, omp, opencode, profile};
use crate::model::Tools;
use crate::{Case, Error};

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

/// The table from actions to tool calls with which `case` is played on the real agent of its dialect.
pub(crate) fn tools_of(case: &Case) -> Option<Box<dyn Tools>> {
    AGENTS.into_iter().find(|kind| kind.system == case.dialect).map(|kind| (kind.tools)(case))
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
