//! Answers the events that an agent sends to the bridge.

pub(crate) mod agent;
pub(crate) mod agent_process;
pub(crate) mod call_ids;
pub(crate) mod changed_text;
pub(crate) mod draft;
pub(crate) mod heading;
pub(crate) mod incoming;
pub(crate) mod judge;
pub(crate) mod late_output;
pub(crate) mod limits;
pub(crate) mod notes;
pub(crate) mod other_scopes;
pub(crate) mod reply;
pub(crate) mod run;
pub(crate) mod sender;
pub(crate) mod transcript;
mod turn_end;
pub(crate) mod variables;
