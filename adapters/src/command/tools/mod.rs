//! Describes an agent's tools, and what their calls do.

pub(crate) mod changes;
pub(crate) mod patch;
pub(crate) mod reads;
pub(crate) mod rows;
mod searches;
pub(crate) mod shell_patch;
pub(crate) mod toolbox;
