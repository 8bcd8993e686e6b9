//! The interface that each model API implements.

use serde_json::Value;

use super::{ModelReply, Request};

/// One model API: how its requests are read and its answers written.
pub(super) struct Api {
    pub(super) path_end: &'static str,
    pub(super) read: fn(Value) -> Request,
    pub(super) whole: fn(&ModelReply, &Value) -> Value,
    pub(super) stream: fn(&ModelReply, &Value) -> String,
}
