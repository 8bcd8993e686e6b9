//! Code shared by the agents that run shell commands from a settings file. Each agent describes itself in a [`table`].

pub(crate) mod answer;
pub(crate) mod home;
pub(crate) mod host;
pub(crate) mod registration;
pub(crate) mod source;
pub(crate) mod table;
pub(crate) mod tools;
