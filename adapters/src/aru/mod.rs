//! Aru: Python plugins, and the agent that loads them.

mod capabilities;
mod checks;
mod events;
mod home;
mod host;
mod installation;
mod payload;
mod read;
mod register;
mod results;
mod rules;
mod sample;
mod scan;
mod shim;
mod tools;
mod wire;
mod write;

use hookspan_core::{Adapter, System};

/// Aru in all its parts.
struct Aru;

pub(crate) static ADAPTER: Adapter =
    Adapter::new(System::Aru, &Aru, &Aru, &Aru, &Aru, capabilities::LOSSES);
