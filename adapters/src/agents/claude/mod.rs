//! Claude Code: handlers in settings files, which are told about events as JSON.

pub(crate) mod checks;
pub(crate) mod home;
mod host;
pub(crate) mod source;
mod tools;

use hookspan_core::{Adapter, System};

use self::host::capabilities;

/// Implements every part of the adapter.
struct Claude;

pub(crate) static ADAPTER: Adapter =
    Adapter::new(System::Claude, &Claude, &Claude, &Claude, &Claude, capabilities::LOSSES);
