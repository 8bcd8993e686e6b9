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
pub(crate) use self::claude::source::plugins::about::about_plugin;
use crate::{command::table::HostTable, package::Packaging};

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

/// The whole table of `system`, if its hooks are commands that can be migrated.
pub(crate) fn home_table(system: System) -> Option<&'static crate::command::table::Table> {
    [&claude::TABLE, &codex::TABLE].into_iter().find(|table| table.system == system)
}

/// Whether the agent finds a project's hooks when it starts in a sub-folder of a repository.
pub(crate) fn looks_upwards(system: System) -> bool {
    matches!(system, System::Codex | System::Copilot | System::Opencode)
}

/// The agent whose plugins can be packed for the others.
pub const PLUGIN_HOME: System = System::Claude;

/// How `system` takes a packed plugin, if it does.
pub(crate) fn packaging(system: System) -> Option<&'static Packaging> {
    match system {
        System::Omp => Some(&omp::package::PACKAGING),
        System::Codex => Some(&codex::package::PACKAGING),
        System::Opencode => Some(&opencode::package::PACKAGING),
        System::Copilot => Some(&copilot::package::PACKAGING),
        System::Gemini => Some(&gemini::package::PACKAGING),
        _ => None,
    }
}

/// Whether the project is itself a plugin.
pub(crate) fn is_plugin(places: &hookspan_core::Places) -> bool {
    places.resolve(claude::source::plugins::MANIFEST).is_file()
}

/// The agent whose plugin `file` is, if hookspan is only a host to that agent.
pub(crate) fn host_of_plugin(file: &str, text: &str) -> Option<System> {
    opencode::is_plugin(file, text).then_some(System::Opencode)
}

/// Every adapter, as an [engine](hookspan_core::engine::Setup::new) takes them.
pub fn adapters() -> Vec<Adapter> {
    ADAPTERS.into_iter().copied().collect()
}

#[cfg(test)]
mod tests;
