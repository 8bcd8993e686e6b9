//! Aru: Python plugins, and the agent that loads them.

pub(crate) mod home;
mod host;
pub(crate) mod source;
pub(crate) mod tools;

use hookspan_core::{Adapter, System};

use self::host::capabilities;

/// Aru in all its parts.
pub(crate) struct Aru;

pub(crate) static ADAPTER: Adapter =
    Adapter::new(System::Aru, &Aru, &Aru, &Aru, &Aru, capabilities::LOSSES);
