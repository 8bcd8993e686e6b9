//! The two traits that a hook engine implements, so that the simulated agent can run it.

use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use hookspan_core::adapter::Services;
use hookspan_core::{Event, Outcome, Session, ToolDefinition, ToolResult};
use serde_json::Value;

use crate::error::Fault;
use crate::stage::Stage;

/// A hook engine that a simulated agent can start.
pub(crate) trait Implementation: Sync {
    /// As `Subject::is_original`.
    fn is_original(&self) -> bool {
        true
    }

    /// As `Subject::version`.
    fn version(&self) -> Option<String> {
        None
    }

    /// Starts it for one run of the agent's process, with no hooks loaded yet.
    fn start<'a>(
        &'a self,
        stage: &'a Stage,
        services: Arc<dyn Services>,
    ) -> Result<Box<dyn Hooks + 'a>, Fault>;
}

/// A running hook engine.
pub(crate) trait Hooks: Sync {
    /// Reads the hooks, at the start and whenever the agent would again. `settings` are further files of them.
    fn load(&self, settings: &[&Path]) -> Result<(), Fault>;

    /// Runs the hooks of an event.
    fn raise(&self, event: &Event) -> Result<Outcome, Fault>;

    /// The tools that modules register.
    fn tools(&self, _session: &Session) -> Vec<ToolDefinition> {
        Vec::new()
    }

    /// Calls one of [`Hooks::tools`].
    fn call_tool(&self, name: &str, _input: &Value, _session: &Session) -> ToolResult {
        ToolResult::new(format!("There is no tool `{name}`."), true)
    }

    /// Ends the hooks that `raise` is waiting for in another thread, because the user has interrupted.
    fn cancel(&self) {}

    /// Waits, for at most `limit`, until no background hook that may start a turn is running.
    fn await_background(&self, _limit: Duration) {}

    /// Ends whatever still runs. At the deadline it is called while another thread waits in `raise`.
    fn stop(&self);
}
