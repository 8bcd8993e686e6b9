//! The scripted services of a case: judges, HTTP endpoints and MCP tools.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::Reply;

/// The model's part in a prompt or agent handler whose prompt holds `marker`.
#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Judge {
    pub(crate) marker: String,
    #[serde(default)]
    pub(crate) steps: Vec<Reply>,
    pub(crate) answers: Vec<Value>,
}

/// The answer of a scripted http endpoint.
#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Endpoint {
    pub(crate) status: Option<u16>,
    #[serde(default)]
    pub(crate) headers: BTreeMap<String, String>,
    pub(crate) body: Option<Value>,
    #[serde(default)]
    pub(crate) delay_ms: u64,
}

/// The answer of a tool on a scripted MCP server.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct McpTool {
    pub(crate) reply: Option<Value>,
    #[serde(default)]
    pub(crate) error: bool,
}
