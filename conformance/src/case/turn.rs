//! The user's side of a case's conversation.

use serde::Deserialize;
use serde_json::Value;

use super::Reply;
use super::json::exactly_one;
use crate::error::FormatError;

pub(super) const DEFAULT_PROMPT: &str = "Please do the task.";

/// One thing that the user does.
#[derive(Clone, Debug, Deserialize)]
#[serde(try_from = "StoredTurn")]
pub(crate) enum Turn {
    Prompt {
        text: String,
        replies: Vec<Reply>,
    },
    Compact,
    NewSession,
    Resume,
    /// Opens another session beside this one, sends it a prompt, and ends it.
    SecondSession,
    /// Waits until a file exists, for hooks that run in the background.
    WaitFor(String),
    /// A message in the home agent's own control protocol.
    Send(Value),
}

impl Turn {
    pub(crate) fn replies(&self) -> &[Reply] {
        match self {
            Self::Prompt { replies, .. } => replies,
            _ => &[],
        }
    }

    /// Whether this is a move in omp's session tree, to just before the last prompt.
    pub(crate) fn navigates_tree(&self) -> bool {
        matches!(self, Self::Send(command) if command["type"] == "navigate_tree")
    }
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct StoredTurn {
    prompt: Option<String>,
    steps: Option<Vec<Reply>>,
    control: Option<Control>,
    wait_for: Option<String>,
    send: Option<Value>,
}

#[derive(Deserialize)]
#[serde(rename_all = "snake_case")]
enum Control {
    Compact,
    NewSession,
    Resume,
    SecondSession,
}

impl TryFrom<StoredTurn> for Turn {
    type Error = FormatError;

    fn try_from(stored: StoredTurn) -> Result<Self, FormatError> {
        let prompt = (stored.prompt.is_some() || stored.steps.is_some()).then(|| Self::Prompt {
            text: stored.prompt.unwrap_or_else(|| DEFAULT_PROMPT.into()),
            replies: stored.steps.unwrap_or_default(),
        });
        let control = stored.control.map(|control| match control {
            Control::Compact => Self::Compact,
            Control::NewSession => Self::NewSession,
            Control::Resume => Self::Resume,
            Control::SecondSession => Self::SecondSession,
        });
        let forms =
            [prompt, control, stored.wait_for.map(Self::WaitFor), stored.send.map(Self::Send)];
        exactly_one(forms, "`prompt` with `steps`, `control`, `wait_for` and `send`")
    }
}
