//! One folder for each agent, and the list of them all.

pub(crate) mod aru;
pub(crate) mod claude;
pub(crate) mod codex;
mod copilot;
mod gemini;
pub(crate) mod omp;
mod opencode;

use hookspan_core::{Adapter, System};

pub(crate) use self::claude::source::code::{PROJECT_VARIABLE, any_folders, read_any};
use crate::command::table::HostTable;

/// The agents that start a process for each event.
pub(crate) static TABLES: [&HostTable; 4] =
    [&claude::TABLE.host, &codex::TABLE.host, &copilot::TABLE, &gemini::TABLE];

pub(crate) static ADAPTERS: [&Adapter; System::ALL.len()] = [
    &claude::ADAPTER,
    &aru::ADAPTER,
    &omp::ADAPTER,
    &codex::ADAPTER,
    &opencode::ADAPTER,
    &copilot::ADAPTER,
    &gemini::ADAPTER,
];

/// The adapter of one system.
pub fn adapter(system: System) -> &'static Adapter {
    ADAPTERS
        .into_iter()
        .find(|adapter| adapter.system == system)
        .expect("every system has an adapter")
}

/// The table of an agent that starts a process for each event.
pub(crate) fn table(system: System) -> Option<&'static HostTable> {
    TABLES.into_iter().find(|table| table.system == system)
}

/// Every adapter, as an [engine](hookspan_core::engine::Setup::new) takes them.
pub fn adapters() -> Vec<Adapter> {
    ADAPTERS.into_iter().copied().collect()
}

#[cfg(test)]
mod tests;
