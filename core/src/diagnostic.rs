//! What is wrong with a user's files: findings that point at a place, and faults that stop work.

use std::{fmt, ops::Range};

use serde::Serialize;

/// How sure a finding is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Severity {
    /// Worth knowing.
    Note,
    /// Likely wrong.
    Warning,
    /// The agent drops, skips or never fires the hook.
    Error,
}

impl Severity {
    /// The name in reports.
    pub const fn name(self) -> &'static str {
        match self {
            Severity::Note => "note",
            Severity::Warning => "warning",
            Severity::Error => "error",
        }
    }
}

/// One kind of finding, with a code that never changes its meaning.
#[derive(Debug, PartialEq, Eq)]
pub struct Rule {
    /// Lower-case words joined by hyphens.
    pub code: &'static str,
    /// How sure it is.
    pub severity: Severity,
    /// What the agent does, as a sentence.
    pub consequence: &'static str,
    /// What to change, as a sentence.
    pub fix: &'static str,
}

/// A stretch of a text file.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Position {
    /// Counted from 1.
    pub line: u32,
    /// Counted from 1, in characters.
    pub column: u32,
    /// Its length in characters, as far as it is on that line.
    pub width: u32,
}

impl Position {
    /// The start of a file.
    pub const START: Self = Self { line: 1, column: 1, width: 0 };

    /// The start of a line, or of the file if the line is unknown.
    pub fn of_line(line: Option<u32>) -> Self {
        Self { line: line.unwrap_or(1), ..Self::START }
    }

    /// Where the bytes `span` are in `text`.
    pub fn of(text: &str, span: Range<usize>) -> Self {
        let start = text.floor_char_boundary(span.start);
        let (before, rest) = text.split_at(start);
        let lead = before.rsplit('\n').next().unwrap_or_default().trim_start_matches('\u{feff}');
        let marked = &rest[..rest.floor_char_boundary(span.end.saturating_sub(start))];
        let count = |n: usize| u32::try_from(n).unwrap_or(u32::MAX);
        Self {
            line: count(before.bytes().filter(|&byte| byte == b'\n').count() + 1),
            column: count(lead.chars().count() + 1),
            width: count(marked.chars().take_while(|c| !"\r\n".contains(*c)).count()),
        }
    }
}

/// A finding at a place.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Diagnostic {
    /// Which kind.
    pub rule: &'static Rule,
    /// The file, as a [portable path](crate::Places::resolve).
    pub file: String,
    /// The place in it.
    pub position: Position,
    /// What was found, as a phrase that quotes the user's own text.
    pub message: String,
    /// For a finding in a script, the file and place of each entry that runs it.
    pub run_by: Vec<(String, Position)>,
    /// How `check --fix` corrects it, if there is only one right way.
    pub fix: Option<Fix>,
}

/// A correction that needs no decision from the user.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Fix {
    /// Replaces text within the finding's position.
    Replace {
        /// The text as it is spelt in the file.
        old: String,
        /// What takes its place.
        new: String,
    },
    /// Corrects the event's name at the finding's position, unless the file has the right name too.
    RenameEvent {
        /// The misspelt name.
        old: String,
        /// The event that was meant.
        new: &'static str,
    },
    /// Changes the file's line ends from CRLF to LF.
    UseLineFeeds,
    /// Makes the script at this portable path executable.
    MakeExecutable(String),
}

impl Diagnostic {
    /// A finding about a file as a whole.
    pub fn of_file(rule: &'static Rule, file: &str, message: impl Into<String>) -> Self {
        Self::new(rule, file, Position::START, message)
    }

    /// A finding.
    pub fn new(
        rule: &'static Rule,
        file: impl Into<String>,
        position: Position,
        message: impl Into<String>,
    ) -> Self {
        Self {
            rule,
            file: file.into(),
            position,
            message: message.into(),
            run_by: Vec::new(),
            fix: None,
        }
    }
}

impl fmt::Display for Diagnostic {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { rule, file, position, message, .. } = self;
        write!(
            f,
            "{file}:{}:{}: {message}. {} {}",
            position.line, position.column, rule.consequence, rule.fix
        )
    }
}

/// Why work on a file cannot go on.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{place}: {cause}. {way_out}")]
#[non_exhaustive]
pub struct Fault {
    /// The file, with line and column where they are known.
    pub place: String,
    /// What is wrong, as a phrase.
    pub cause: String,
    /// What to do, as a sentence.
    pub way_out: String,
}

impl Fault {
    /// A fault.
    pub fn new(
        place: impl fmt::Display,
        cause: impl fmt::Display,
        way_out: impl Into<String>,
    ) -> Self {
        Self { place: place.to_string(), cause: cause.to_string(), way_out: way_out.into() }
    }
}

impl From<&Diagnostic> for Fault {
    fn from(Diagnostic { rule, file, position, message, .. }: &Diagnostic) -> Self {
        let place = format!("{file}:{}:{}", position.line, position.column);
        Self::new(place, message, format!("{} {}", rule.consequence, rule.fix))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_position_counts_characters_and_ignores_a_byte_order_mark() {
        assert_eq!(Position::of("\u{feff}ab", 4..5), Position { line: 1, column: 2, width: 1 });
        assert_eq!(
            Position::of("a\r\né xy\r\nz", 6..99),
            Position { line: 2, column: 3, width: 2 }
        );
    }

    #[test]
    fn a_finding_and_its_fault_name_the_place_the_cause_and_the_way_out() {
        static RULE: Rule = Rule {
            code: "a-rule",
            severity: Severity::Error,
            consequence: "It is dropped.",
            fix: "Mend it.",
        };
        let found = Diagnostic::new(&RULE, "a.json", Position::of("\nab", 2..3), "`b` is wrong");
        let expected = "a.json:2:2: `b` is wrong. It is dropped. Mend it.";
        assert_eq!(found.to_string(), expected);
        assert_eq!(Fault::from(&found).to_string(), expected);
    }

    #[test]
    fn a_severity_has_one_name_in_text_and_in_json() {
        for severity in [Severity::Note, Severity::Warning, Severity::Error] {
            assert_eq!(serde_json::json!(severity), severity.name());
        }
    }
}
