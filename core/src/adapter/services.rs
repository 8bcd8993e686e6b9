//! What a host offers to handlers while they run: its model, its conversation and its user.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::Failure;
use crate::{Message, Outcome, Session, ToolDefinition};

/// What handlers need from the host while they run.
pub trait Services: Send + Sync {
    /// The last message of the host's model when it is asked `question`.
    fn judge(
        &self,
        _question: &Judgement,
        _session: &Session,
        _timeout: Duration,
    ) -> Result<String, Failure> {
        Err(Failure::Error("there is no model to ask here".into()))
    }

    /// A part of the conversation, oldest message first.
    fn history(&self, session: &Session, part: Part) -> Result<Vec<Message>, Failure>;

    /// Whether a person is there to be asked, where the host can tell.
    fn is_attended(&self, _session: &Session) -> Option<bool> {
        None
    }

    /// Puts a hook's own question to the user. An error means that this host cannot.
    fn ask(&self, _question: &Question, _session: &Session) -> Result<UserResponse, Failure> {
        Err(Failure::Error("a hook cannot ask anything here".into()))
    }

    /// The system prompt of the current turn, where the host tells it.
    fn system_prompt(&self, _session: &Session) -> Option<String> {
        None
    }

    /// The tools that the model is offered, in the host's vocabulary, where it tells them.
    fn offered_tools(&self, _session: &Session) -> Option<Vec<ToolDefinition>> {
        None
    }

    /// The version of the agent that is running, where it tells it.
    fn agent_version(&self, _session: &Session) -> Option<String> {
        None
    }

    /// Whether a tool comes with the agent, and not from a module or a server, where it tells that.
    fn is_built_in(&self, _tool: &str, _session: &Session) -> Option<bool> {
        None
    }

    /// Shows a line to the user while a handler runs; `None` takes it away.
    fn show_status(&self, session: &Session, text: Option<&str>);

    /// Takes the outcome of a hook that nobody waited for: its context goes to the model at the
    /// next chance, and `keep_going` starts a turn.
    fn deliver(&self, session: &Session, outcome: Outcome);
}

/// A part of a conversation.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Part {
    /// All of it.
    All,
    /// At most this many messages at its end.
    Last(usize),
}

impl Part {
    /// Cuts this part out of `messages`, which must hold at least all of it.
    pub fn of<T>(self, mut messages: Vec<T>) -> Vec<T> {
        match self {
            Self::All => messages,
            Self::Last(count) => messages.split_off(messages.len().saturating_sub(count)),
        }
    }
}

/// The services where there is no agent: the conversation is empty, and nobody is shown anything.
pub struct NoAgent;

impl Services for NoAgent {
    fn history(&self, _: &Session, _: Part) -> Result<Vec<Message>, Failure> {
        Ok(Vec::new())
    }

    fn show_status(&self, _: &Session, _: Option<&str>) {}

    fn deliver(&self, _: &Session, _: Outcome) {}
}

/// A question for the host's model.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Judgement {
    /// The system prompt, which says what form the answer must have.
    pub system: String,
    /// The question.
    pub prompt: String,
    /// The model that the hook asks for; the host uses its own if it has no such model.
    pub model: Option<String>,
    /// Whether the model may use the host's tools, under its gates.
    pub tools: bool,
}

/// What a hook asks.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "lowercase")]
#[allow(missing_docs, reason = "each variant's sentence covers its fields")]
pub enum Question {
    /// Yes or no.
    Confirm { title: String, text: String },
    /// One of `options`.
    Select { title: String, options: Vec<String> },
    /// A text, which starts as `initial`; `hint` is shown while there is none.
    Input { title: String, hint: String, initial: String },
}

/// What came of a [`Question`].
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum UserResponse {
    /// The user agreed.
    Yes,
    /// The user refused, or closed the dialog.
    No,
    /// The option that they chose, or the text that they wrote.
    Text(String),
    /// The agent runs with nobody to ask.
    NobodyThere,
}
