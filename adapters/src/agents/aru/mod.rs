//! Aru: Python plugins, and the agent that loads them.

mod checks;
mod home;
mod host;
mod source;
mod tools;

use hookspan_core::{Adapter, System};

use self::host::capabilities;

/// Aru in all its parts.
struct Aru;

pub(crate) static ADAPTER: Adapter =
    Adapter::new(System::Aru, &Aru, &Aru, &Aru, &Aru, capabilities::LOSSES);
