//! What the agents that load code have in common.

pub(crate) mod approval;
pub(crate) mod origins;
pub(crate) mod shim;

/// Why a request to a shim fails once its pipe has closed.
pub(crate) const AGENT_GONE: &str = "the agent has gone";
