//! A hook's own question to the user.

use serde::{Deserialize, Serialize};

/// What a hook asks.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "lowercase")]
#[non_exhaustive]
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
#[non_exhaustive]
pub enum Answer {
    /// The user agreed.
    Yes,
    /// The user refused, or closed the dialog.
    No,
    /// The option that they chose, or the text that they wrote.
    Text(String),
    /// The agent runs with nobody to ask.
    NobodyThere,
}
