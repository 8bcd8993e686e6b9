//! The adapters for Claude Code, Aru and omp, and what is built on all of them: reading a
//! project's hooks, migrating them, and the bridge that runs them under another agent.

mod aru;
pub mod bridge;
pub mod check;
mod claude;
mod fire;
#[cfg(test)]
mod fixture;
mod grade;
mod inventory;
mod loss;
mod manifest;
pub mod migrate;
mod model;
mod omp;
mod shim;
mod status;
mod stored;

pub use fire::{Fired, Shot, fire};
pub use grade::Row;
use hookspan_core::{Adapter, Loss, System};
pub use inventory::{Found, Inventory};
pub use model::{Model, Outline};
pub use status::{Status, find_binary, status};

static ADAPTERS: [&Adapter; 3] = [&claude::ADAPTER, &aru::ADAPTER, &omp::ADAPTER];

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

/// Every loss that a migration can report, by code.
pub fn losses() -> Vec<&'static Loss> {
    let mut all: Vec<_> =
        ADAPTERS.iter().flat_map(|adapter| adapter.losses).chain(loss::LOSSES).copied().collect();
    all.sort_by_key(|loss| loss.code);
    all
}
