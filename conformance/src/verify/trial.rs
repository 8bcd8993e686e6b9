//! What is to be tried, and the words by which a bridge that cannot work is recognized.

use std::path::Path;
use std::sync::atomic::AtomicBool;

use hookspan_core::{Places, Scope, System};

/// Words of the messages with which a registration or a bridge blocks when it cannot work.
pub(super) const BRIDGE_FAILURES: [&str; 3] =
    ["cannot run your hooks", "hookspan blocked this", "hookspan is missing or broken"];

/// One agent to try.
pub struct Trial<'a> {
    /// The agent.
    pub host: System,
    /// The scopes at which it has a bridge.
    pub scopes: &'a [Scope],
    /// The project and the person's home folder.
    pub places: &'a Places,
    /// The folder in which the agent starts.
    pub folder: &'a Path,
    /// Once this is set, the trial ends and cleans up.
    pub interrupted: &'a AtomicBool,
}
