//! Claude Code: handlers in settings files, which are told about events as JSON.

mod ambient;
mod answer;
mod capabilities;
mod checks;
mod condition;
mod diff;
mod document;
mod entries;
mod env_file;
mod events;
mod folders;
mod frontmatter;
mod gaps;
mod handler;
mod home;
mod host;
mod job;
mod launcher;
mod mcp;
mod output;
mod payload;
mod plugins;
mod policy;
mod read;
mod register;
mod reply;
mod response;
mod rules;
mod sample;
mod settings;
mod shell_env;
mod splice;
mod tools;
mod transcript;
mod write;

use hookspan_core::{Adapter, System};

/// Implements every part of the adapter.
struct Claude;

pub(crate) static ADAPTER: Adapter =
    Adapter::new(System::Claude, &Claude, &Claude, &Claude, &Claude, capabilities::LOSSES);
