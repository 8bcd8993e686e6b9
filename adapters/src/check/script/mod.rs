//! Rules about the script of a command hook. They apply to every agent that runs commands.

pub(super) mod fields;
pub(super) mod guards;
pub(super) mod program;
