//! Why an event cannot be answered, a call cannot be translated, or a handler gave no answer.

use std::{borrow::Cow, io, time::Duration};

/// Why a host cannot answer its agent's message.
#[derive(Debug, thiserror::Error)]
#[allow(missing_docs, reason = "each variant's message says what it is")]
pub enum EventError {
    #[error("the event has no `{0}`")]
    MissingKey(String),
    #[error("{what} cannot be read: {cause}")]
    Unreadable { what: &'static str, cause: serde_json::Error },
    #[error("they were migrated to {host}, and this event seems to come from {sender}")]
    WrongAgent { host: &'static str, sender: String },
    #[error("it cannot {doing}: {cause}")]
    Io { doing: String, cause: io::Error },
    /// The message, or something that it refers to, is not as the host expects.
    #[error("{0}")]
    Unexpected(String),
    #[error("hookspan hit a bug; please report it")]
    Bug,
}

impl EventError {
    /// Makes [`EventError::Io`] from the error that came up while `doing` something.
    pub fn cannot(doing: &str) -> impl Fn(io::Error) -> Self + Copy {
        move |cause| Self::Io { doing: doing.into(), cause }
    }
}

/// Why a tool call cannot be understood or rewritten. The model is shown the message.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum CallError {
    /// The input lacks this key.
    #[error("the required parameter `{0}` is missing")]
    MissingParameter(String),
    /// The input does not tell what the call will do.
    #[error("{0}")]
    Unclear(Cow<'static, str>),
    /// The tool cannot do what a hook changed the call to.
    #[error("{0}")]
    Inexpressible(String),
}

impl CallError {
    /// [`CallError::Unclear`], with a phrase that helps the model to try another way.
    pub fn unclear(why: impl Into<Cow<'static, str>>) -> Self {
        Self::Unclear(why.into())
    }
}

/// Why a handler gave no answer.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Failure {
    /// It ran out of time.
    #[error("timed out after {0:?}")]
    Timeout(Duration),
    /// It could not start, or reported an error.
    #[error("{0}")]
    Error(String),
    /// hookspan could not put the question at all. That is its own failure, so a gate stays closed.
    #[error("{0}")]
    Unavailable(String),
}
