//! Reads and writes the hooks in an agent's settings files.

pub(crate) mod copies;
pub(crate) mod entries;
pub(crate) mod file;
pub(crate) mod handler;
pub(crate) mod line;
pub(crate) mod obstacles;
mod of_table;
mod reach;
pub(crate) mod settings;
pub(crate) mod signs;
pub(crate) mod skip_keys;
pub(crate) mod words;
pub(crate) mod write;
