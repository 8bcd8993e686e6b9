//! A conversation's messages, in the form that every system can be shown.

use serde::{Deserialize, Serialize};

use crate::ToolCall;

/// Who a message is from.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Role {
    /// The user, or a hook that speaks as the user.
    #[default]
    User,
    /// The model.
    Assistant,
    /// A tool's result.
    Tool,
    /// The agent itself.
    System,
}

/// The tokens of one request to a model.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Usage {
    /// Those sent, without the cached ones.
    pub input: u64,
    /// Those received.
    pub output: u64,
    /// Those read from the provider's cache.
    pub cache_read: u64,
    /// Those written to it.
    pub cache_write: u64,
}

/// One message.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Message {
    /// Who it is from.
    pub role: Role,
    /// Its text blocks, joined.
    pub text: String,
    /// The tools that an assistant message calls, in the host's vocabulary.
    pub calls: Vec<ToolCall>,
    /// The call that a tool message answers.
    pub call_id: Option<String>,
    /// Whether that call failed.
    pub is_error: bool,
    /// Its place in the host's own list. A rewritten history keeps it, so that the host can keep
    /// what this form leaves out, such as images; a message that a hook made up has none.
    pub index: Option<usize>,
    /// The model that wrote an assistant message, where the host tells it. Likewise the next three.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub model: Option<String>,
    /// Who served that model.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub provider: Option<String>,
    /// The tokens of the request that it answered.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub usage: Option<Usage>,
    /// When it was made, in milliseconds since 1970.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub time: Option<u64>,
}

impl Message {
    /// A message of text alone.
    pub fn new(role: Role, text: impl Into<String>) -> Self {
        Self { role, text: text.into(), ..Self::default() }
    }

    /// A reply of the model that holds one call and no text.
    pub fn calling(call: ToolCall) -> Self {
        Self { role: Role::Assistant, calls: vec![call], ..Self::default() }
    }

    /// The result of the call with this id.
    pub fn result_of(call_id: impl Into<String>, text: impl Into<String>, is_error: bool) -> Self {
        Self { call_id: Some(call_id.into()), is_error, ..Self::new(Role::Tool, text) }
    }
}
