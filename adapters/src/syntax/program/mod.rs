//! Describes what a hook's code visibly does, in the same terms for every language.

mod javascript;
mod python;
mod shell;

use std::ops::Range;

use serde_json::Value;

/// Bundles and binaries are larger, and are not read.
pub(crate) const MAX_BYTES: u64 = 256 << 10;
/// The most exits, reads and answers. Each is checked against the others and the whole text.
const MAX_FACTS: usize = 1000;

/// The placeholder for a computed value in an answer.
pub(crate) const COMPUTED: &str = "\u{1}\u{2}";

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Language {
    /// Run by `/bin/sh`.
    Posix,
    Bash,
    Python,
    JavaScript,
}

impl Language {
    /// The language of an interpreter, given by name or path.
    pub(crate) fn run_by(program: &str) -> Option<Self> {
        let name = program.rsplit('/').next()?;
        match name.trim_end_matches(|c: char| c.is_ascii_digit() || c == '.') {
            "sh" | "dash" => Some(Self::Posix),
            "bash" | "zsh" => Some(Self::Bash),
            "python" | "uv" => Some(Self::Python),
            "node" | "bun" | "deno" | "tsx" | "ts-node" => Some(Self::JavaScript),
            _ => None,
        }
    }

    /// The language that a script's first line names.
    pub(crate) fn of_first_line(text: &str) -> Option<Self> {
        text.lines().next()?.strip_prefix("#!")?.split_whitespace().find_map(Self::run_by)
    }

    pub(crate) fn of_suffix(path: &str) -> Option<Self> {
        match path.rsplit_once('.')?.1 {
            "sh" | "bash" => Some(Self::Bash),
            "py" => Some(Self::Python),
            "js" | "mjs" | "cjs" | "ts" | "mts" => Some(Self::JavaScript),
            _ => None,
        }
    }
}

/// A read of the payload.
#[derive(Debug)]
pub(crate) struct Read {
    pub path: Vec<String>,
    pub span: Range<usize>,
    /// Reads that are each other's fallbacks share this number.
    pub choice: usize,
}

/// A JSON object that is printed.
#[derive(Debug)]
pub(crate) struct PrintedObject {
    /// Null if what is printed does not parse.
    pub json: Value,
    pub span: Range<usize>,
}

/// A read of the environment.
#[derive(Debug)]
pub(crate) struct Variable {
    pub name: String,
    pub span: Range<usize>,
    pub has_default: bool,
}

#[derive(Debug, Default)]
pub(crate) struct Program {
    pub text: String,
    pub language: Option<Language>,
    /// Each exit with a fixed status, outside handlers of exceptions.
    pub exits: Vec<(u8, Range<usize>)>,
    /// Whether some exit's status is computed.
    pub computes_status: bool,
    pub reads: Vec<Read>,
    pub variables: Vec<Variable>,
    pub answers: Vec<PrintedObject>,
    /// Text that is printed just before an answer.
    pub preambles: Vec<Range<usize>>,
    /// Text that is printed on stdout just before `exit 2`.
    pub stdout_before_refusal: Vec<Range<usize>>,
    /// The first piece of bash-only syntax, if `/bin/sh` runs the program.
    pub bash_syntax: Option<Range<usize>>,
}

impl Program {
    /// `None` if the text exceeds a limit. Text that does not parse gives an empty program.
    pub(crate) fn read(text: &str, language: Language) -> Option<Self> {
        let program = match language {
            _ if text.len() as u64 > MAX_BYTES => return None,
            Language::Posix | Language::Bash => shell::read(text, language),
            Language::Python => python::read(text).ok()?,
            Language::JavaScript => javascript::read(text).ok()?,
        };
        let facts = program.exits.len() + program.reads.len() + program.answers.len();
        (facts <= MAX_FACTS).then(|| Self {
            text: text.into(),
            language: Some(language),
            ..program
        })
    }

    pub(crate) fn exits_with(&self, status: u8) -> impl Iterator<Item = &Range<usize>> {
        self.exits.iter().filter(move |exit| exit.0 == status).map(|exit| &exit.1)
    }
}

/// What is known about a value in Python or JavaScript.
#[derive(Clone, Debug)]
enum Known {
    /// The text of stdin.
    Input,
    /// The part of the payload at this path.
    Payload(Vec<String>),
    /// An object as it was written.
    Object(Value, Range<usize>),
    /// One of these exit statuses.
    Status(Vec<(u8, Range<usize>)>),
}

impl Known {
    fn member(&self, key: &str) -> Option<Self> {
        let Self::Payload(path) = self else { return None };
        Some(Self::Payload([path.as_slice(), &[key.into()]].concat()))
    }
}
