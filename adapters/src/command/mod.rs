//! What the agents that run commands from a settings file have in common. Each gives a [`table::Table`].

pub(crate) mod answer;
pub(crate) mod copies;
pub(crate) mod draft;
pub(crate) mod entries;
pub(crate) mod exports;
pub(crate) mod fields;
pub(crate) mod file;
pub(crate) mod guards;
pub(crate) mod handler;
pub(crate) mod incoming;
pub(crate) mod launcher;
pub(crate) mod line;
pub(crate) mod notes;
pub(crate) mod obstacles;
pub(crate) mod patch;
pub(crate) mod payload;
pub(crate) mod program;
pub(crate) mod register;
pub(crate) mod sample;
pub(crate) mod sender;
pub(crate) mod table;
pub(crate) mod toolbox;
pub(crate) mod tools;
pub(crate) mod words;
pub(crate) mod write;
