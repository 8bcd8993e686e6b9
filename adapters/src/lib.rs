//! An adapter for each agent, and what is built on all of them: reading a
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
//! hold a guard. Only the names that these two programs use are a stable API. The rest of this
//! crate is hidden from the documentation: it serves the `hookspan` binary and may change at any time.

mod agents;
#[doc(hidden)]
pub mod bridge;
#[doc(hidden)]
pub mod check;
mod command;
mod disk;
mod evidence;
mod fire;
#[cfg(test)]
mod fixture;
mod git;
mod installed;
#[doc(hidden)]
pub mod log;
mod loss;
#[doc(hidden)]
pub mod migrate;
mod module;
mod own_files;
#[doc(hidden)]
pub mod pack;
mod package;
#[doc(hidden)]
pub mod probe;
mod project;
mod rule;
mod state;
mod status;
mod syntax;
mod turn;

#[doc(hidden)]
pub use crate::{
    agents::adapter,
    evidence::Evidence,
    fire::{FireRequest, Fired, fire},
    installed::{confirmed_versions, is_installed},
    project::{
        grade::{Consent, Row},
        health::{find_binary, lasting_path},
        model::Model,
        root::find_project,
        secrets,
    },
    status::{Status, bridged_scopes, status, why_not_called},
};
pub use crate::{
    agents::adapters,
    project::inventory::{Found, Inventory},
};
