//! A project's hooks and bridges. Every command builds on this.

pub(crate) mod accepted;
pub(crate) mod copies;
pub(crate) mod detached;
pub(crate) mod elsewhere;
pub(crate) mod events;
pub(crate) mod grade;
pub(crate) mod health;
pub(crate) mod inventory;
pub(crate) mod manifest;
pub(crate) mod model;
pub(crate) mod observed;
pub(crate) mod other_agents;
pub(crate) mod packed;
pub(crate) mod reversal;
pub(crate) mod root;
pub mod secrets;
pub(crate) mod staged;
pub(crate) mod stored;
pub(crate) mod team;
pub(crate) mod withheld;
pub(crate) mod worktree;
