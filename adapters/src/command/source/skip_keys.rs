//! The keys that make a host skip a handler which it loads by itself from another agent's settings.
//!
//! The handler's own agent ignores these keys. Three other ways do not work:
//!
//! - A test of the environment in each command fails when one agent is started from the other's shell.
//! - An entry that the host rejects makes it drop the whole file, with all its other settings.
//! - Switching the host's hooks off stops the bridge too.

use serde_json::{Value, json};

use crate::syntax::document::Node;

pub(crate) const KEYS: [&str; 2] = ["bash", "timeoutSec"];

/// The key and the value for a handler of its type, if the host would run that.
pub(crate) fn key_for(handler: &Node) -> Option<(&'static str, Value)> {
    match handler.get("type")?.as_str()? {
        // The host runs this in place of `command`.
        "command" => Some((KEYS[0], json!(": hookspan runs this hook"))),
        // The host gives up before it sends anything, and goes on.
        "http" => Some((KEYS[1], json!(1e-9))),
        _ => None,
    }
}

/// That key and its node, if the handler has it.
pub(crate) fn found_in(handler: &Node) -> Option<(&'static str, &Node)> {
    let (key, value) = key_for(handler)?;
    Some((key, handler.get(key).filter(|node| node.to_value() == value)?))
}
