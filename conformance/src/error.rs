//! The errors that stop a run, and those that stop one case.

use std::io;
use std::path::{Path, PathBuf};

use hookspan_core::Position;

/// A reason why the suite could not be run at all.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// A case, a profile, a baseline or a report is malformed.
    #[error("{}:{line}:{column}: {message}", file.display())]
    Malformed {
        /// The file at fault.
        file: PathBuf,
        /// The line, from 1.
        line: usize,
        /// The column, from 1.
        column: usize,
        /// What is wrong there.
        message: String,
    },
    /// A file or folder could not be used.
    #[error("cannot use {}: {cause}", path.display())]
    Io {
        /// The file or folder.
        path: PathBuf,
        /// What the system said.
        cause: io::Error,
    },
    /// The subject's name is not known.
    #[error("there is no subject named `{name}`; choose one of: {known}")]
    UnknownSubject {
        /// The name given.
        name: String,
        /// The names that exist.
        known: String,
    },
    /// A program that the subject needs is not installed.
    #[error("`{program}` is not on PATH; install it with `{install}`")]
    MissingProgram {
        /// The program's name.
        program: String,
        /// A command that installs it.
        install: String,
    },
    /// An agent cannot be kept from executing the commands of a user's tests.
    #[error(
        "no test was run, because the agent could not be kept from executing their `run` commands: {0}"
    )]
    Armed(String),
    /// A filter selects nothing.
    #[error("no case matches `{0}`; `hookspan conformance --list` shows the ids")]
    NoMatch(String),
    /// None of the selected cases has the chosen level.
    #[error("none of the selected cases is {0}; leave out `--level`, or widen the selection")]
    NoneAtLevel(crate::Level),
}

impl Error {
    pub(crate) fn io(path: impl Into<PathBuf>) -> impl FnOnce(io::Error) -> Self {
        move |cause| Self::Io { path: path.into(), cause }
    }

    /// A fault at the byte `offset` of a file's `text`.
    pub(crate) fn at(file: &Path, text: &str, offset: usize, message: String) -> Self {
        let Position { line, column, .. } = Position::of(text, offset..offset);
        Self::Malformed { file: file.into(), line: line as usize, column: column as usize, message }
    }

    pub(crate) fn json(file: impl Into<PathBuf>, error: &serde_json::Error) -> Self {
        let line = error.line();
        let column = error.column();
        let text = error.to_string();
        let message =
            text.strip_suffix(&format!(" at line {line} column {column}")).unwrap_or(&text);
        Self::Malformed {
            file: file.into(),
            line: line.max(1),
            column: column.max(1),
            message: message.into(),
        }
    }
}

/// How a case, a user's test or a profile breaks its format. The caller adds the file and the line.
#[derive(Debug, thiserror::Error)]
pub(crate) enum FormatError {
    /// A rule of the format is broken. The text states the rule.
    #[error("{0}")]
    Rule(&'static str),
    #[error("expected exactly one of {0}")]
    NotExactlyOne(&'static str),
    #[error("`{0}` has no meaning here")]
    UnusedKey(&'static str),
    #[error("`{key}` has no meaning without `{needs}`")]
    MissingKey { key: &'static str, needs: &'static str },
    #[error("`{path}` {rule}")]
    Path { path: String, rule: &'static str },
    #[error("`{name}` cannot be claimed; choose from {known}")]
    UnknownClaim { name: String, known: String },
    #[error("`{{{{{name}}}}}` has no meaning here; choose from {known}")]
    UnknownPlaceholder { name: String, known: String },
    #[error("beside `hooks`, {0} must be a `json` object without hooks of its own")]
    HooksTwice(&'static str),
    #[error("`repeat` is at most {0}")]
    TooManyRepeats(usize),
    #[error("`repeat` makes more than {0} MiB")]
    TooLarge(usize),
    #[error("{0} needs `contains`, `lacks`, `equals`, `matches` or `present`")]
    MissingTest(serde_json::Value),
    #[error("{0} takes no test of text")]
    UnusedTest(serde_json::Value),
    #[error("`matches`: {0}")]
    Pattern(regress::Error),
    #[error("in {part}: {cause}")]
    Part { part: String, cause: serde_json::Error },
    #[error(transparent)]
    Json(#[from] serde_json::Error),
    /// Each field is valid alone, but they do not fit together.
    #[error("{0}")]
    Inconsistent(String),
}

impl From<&'static str> for FormatError {
    fn from(rule: &'static str) -> Self {
        Self::Rule(rule)
    }
}

/// Why one case ended before its expectations could be checked. The run goes on.
#[derive(Debug, thiserror::Error)]
pub(crate) enum Fault {
    /// The subject cannot play this case.
    #[error("{0}")]
    Unsupported(String),
    /// The deadline passed.
    #[error("timed out waiting for {0}")]
    Timeout(String),
    /// A file that the conversation waits for never came, which fails the case like any expectation.
    #[error("the file {0} appears")]
    Missing(String),
    /// The subject ended before the conversation did.
    #[error("{0}")]
    Quit(String),
    /// Anything else.
    #[error("{0}")]
    Broken(String),
}

impl From<io::Error> for Fault {
    fn from(error: io::Error) -> Self {
        Self::Broken(error.to_string())
    }
}

impl From<rustix::io::Errno> for Fault {
    fn from(error: rustix::io::Errno) -> Self {
        io::Error::from(error).into()
    }
}
