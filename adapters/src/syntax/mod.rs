//! Reads the files and the code that hooks are written in. Nothing here knows an agent.

pub(crate) mod code;
pub(crate) mod culprit;
pub(crate) mod document;
pub(crate) mod mentions;
pub(crate) mod operands;
pub(crate) mod outline;
pub(crate) mod program;
pub(crate) mod records;
pub(crate) mod search_output;
pub(crate) mod secrets;
pub(crate) mod shell;
pub(crate) mod spelling;
pub(crate) mod splice;
pub(crate) mod target;
pub(crate) mod text;
pub(crate) mod toml_editor;
pub(crate) mod wrappers;
pub(crate) mod yaml;
