//! The part of a table that says how the agent starts a hook and reads its exit status.

use std::time::Duration;

use hookspan_core::EventKind;
use serde_json::Value;

use super::row::Row;

/// The variable in which a launcher passes on the id of the process that started it.
pub(crate) const PARENT_VARIABLE: &str = "HOOKSPAN_AGENT_PID";

/// How the agent starts the bridge.
pub(crate) struct Launching {
    /// Further arguments for `hookspan hook`.
    pub arguments: &'static str,
    /// Whether the agent runs a command with `/bin/sh`, and not with the user's own shell.
    pub uses_sh: bool,
    /// The unit of a handler's `timeout`.
    pub timeout_unit: Duration,
    /// The longest time that a hook can get on an interrupt, and at the end of a session.
    /// A handler that does not ask for it may get less than two seconds there.
    pub time_at_end: Duration,
    /// Whether `"onFailure": "block"` makes a handler fail closed when it fails or times out.
    pub has_on_failure: bool,
    /// Adds the agent's own keys to the handler that is registered for a row.
    pub complete: fn(&Row, &mut Value),
    /// The variable that holds the id of the agent's process.
    pub pid_variable: &'static str,
    /// The variable that names the event, if a payload does not.
    pub event_variable: Option<&'static str>,
    /// The events on which exit status 2 refuses, even if stdout holds more than the answer.
    pub refuses_by_status: &'static [EventKind],
    /// Whether the agent then reads stderr alone.
    pub drops_answer_with_status: bool,
    /// A shell test of whether the event on stdin comes from another agent that loads this one's hooks.
    pub other_agent_test: Option<&'static str>,
}

impl Launching {
    pub(crate) const DEFAULT: Self = Self {
        arguments: "",
        uses_sh: false,
        timeout_unit: Duration::from_secs(1),
        time_at_end: Duration::from_secs(30),
        has_on_failure: false,
        complete: |_, _| {},
        pid_variable: PARENT_VARIABLE,
        event_variable: None,
        refuses_by_status: &[],
        drops_answer_with_status: false,
        other_agent_test: None,
    };
}
