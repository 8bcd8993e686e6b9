//! Tests of the `hookspan` binary, as one target because each target costs a link.

#![allow(clippy::unwrap_used, reason = "a test fails by panicking")]

mod action;
mod check;
mod claude_host;
mod claude_source;
mod codex;
mod codex_scripts;
mod conformance;
mod detach;
mod diff;
mod docs;
mod explain;
mod fire;
mod fix;
mod formats;
mod hook;
mod hostile;
mod hosts;
mod limits;
mod log;
mod migrate;
mod migrate_safety;
mod modules;
mod odd_text;
mod omp_host;
mod profile;
mod project;
mod protocol;
mod reading_limits;
mod real_agents;
mod registrations;
mod round_trips;
mod scenarios;
mod status;
mod stream;
mod terminal;
mod transcript;
mod trouble;
mod upgrades;
