//! A conversation's messages, in the form that every system can be shown.

use serde::{Deserialize, Serialize};

use crate::ToolCall;

/// Who a message is from.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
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

/// One message.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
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
}

impl Message {
    /// A message of text alone.
    pub fn new(role: Role, text: impl Into<String>) -> Self {
        Self { role, text: text.into(), ..Self::default() }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_message_that_is_made_up_has_no_place_in_the_hosts_list() {
        let Message { role, text, index, .. } = Message::new(Role::Tool, "a");
        assert_eq!((role, &*text, index), (Role::Tool, "a", None));
    }
}
