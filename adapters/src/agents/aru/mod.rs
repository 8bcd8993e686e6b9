//! Aru: Python plugins, and the agent that loads them.

pub(crate) mod home;
mod host;
pub(crate) mod source;
pub(crate) mod tools;

use hookspan_core::{Adapter, System, adapter::OwnHooks};

use self::host::capabilities;

/// Aru in all its parts.
pub(crate) struct Aru;

pub(crate) static ADAPTER: Adapter = Adapter {
    system: System::Aru,
    own_hooks: OwnHooks::Portable { source: &Aru, home: &Aru },
    tools: &Aru,
    host: &Aru,
    losses: capabilities::LOSSES,
};
