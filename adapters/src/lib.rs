//! The adapters for Claude Code, Aru and omp, and what is built on all of them: reading a
//! project's hooks, migrating them, and the bridge that runs them under another agent.
//!
//! ```
//! use hookspan_adapters::{Found, Inventory, adapters};
//! use hookspan_core::adapter::{Dispatch, Selection};
//! use hookspan_core::engine::{Engine, Setup};
//! use hookspan_core::{Decision, Event, EventKind, Payload, Places, Session, System, ToolCall};
//! # let (project, home) = (tempfile::tempdir()?, tempfile::tempdir()?);
//! # let guard = serde_json::json!({"type": "command", "command": "exit 2"});
//! # let settings = serde_json::json!({"hooks": {"PreToolUse": [{"matcher": "Bash", "hooks": [guard]}]}});
//! # std::fs::create_dir(project.path().join(".claude"))?;
//! # std::fs::write(project.path().join(".claude/settings.json"), settings.to_string())?;
//!
//! // This project has a Claude Code hook that blocks `Bash`.
//! let places = Places::new(project.path(), home.path());
//! let inventory = Inventory::read(&places, System::ALL, &Selection::default())?;
//! let engine = Engine::new(Setup::new(adapters(), places));
//! engine.load(inventory.hooks.iter().map(Found::runnable).collect());
//!
//! // It stops omp's `bash` too.
//! let call = ToolCall::new("bash", serde_json::json!({"command": "ls"}));
//! let session = Session::new("example", project.path());
//! let event = Event::new(EventKind::BeforeTool, System::Omp, session, Payload::Tool { call });
//! assert_eq!(engine.dispatch(&event).decision, Decision::Deny);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! `examples/embed.rs` does the same as a whole program, and stops at a broken file, which may
//! hold a guard. [`check`], [`migrate`], [`status()`] and [`fire()`] are the commands of those names.

mod aru;
pub mod bridge;
pub mod check;
mod claude;
mod code;
mod disk;
mod elsewhere;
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
mod root;
mod shim;
mod status;
mod stored;

pub use fire::{Fired, Shot, fire};
pub use grade::Row;
use hookspan_core::{Adapter, System};
pub use inventory::{Found, Inventory};
pub use model::Model;
pub use root::find_project;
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
