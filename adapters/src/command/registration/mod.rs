//! Registers the bridge in an agent's settings.

pub(crate) mod entry_line;
pub(crate) mod launcher;
pub(crate) mod package;
pub(crate) mod receipt;
mod register;
