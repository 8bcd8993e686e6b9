//! One folder for each agent, and the list of them all.

mod aru;
mod claude;
mod codex;
mod copilot;
mod gemini;
mod omp;
mod opencode;

use hookspan_core::{Adapter, System};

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

/// Every adapter, as an [engine](hookspan_core::engine::Setup::new) takes them.
pub fn adapters() -> Vec<Adapter> {
    ADAPTERS.into_iter().copied().collect()
}

#[cfg(test)]
mod tests;
