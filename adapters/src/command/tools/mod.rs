//! Describes an agent's tools, and what their calls do.

pub(crate) mod changes;
pub(crate) mod patch;
pub(crate) mod rows;
pub(crate) mod toolbox;
