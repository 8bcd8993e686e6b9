//! The evidence for a loss: a line of the hook's code, or an answer that it has given.

use std::fmt;

use serde::Serialize;

use crate::syntax::{secrets, text};

/// The most characters of a line that are shown. A bundle may be one line.
const WIDTH: usize = 120;

/// One reason to believe that a hook has a loss.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub struct Evidence {
    /// The file, as a portable path.
    pub file: String,
    /// The line in it.
    pub line: Option<u32>,
    /// The code there, or what the hook has answered.
    pub text: String,
    /// When a bridge first got that answer, in seconds since 1970. `None` for code.
    pub seen: Option<u64>,
}

impl Evidence {
    /// The line of `text` that holds the offset `at`.
    pub(crate) fn at(file: &str, text: &str, at: usize) -> Self {
        let (before, after) = text.split_at(text.floor_char_boundary(at));
        let start = before.rsplit('\n').next().unwrap_or_default().trim_start();
        let start = &start[start.ceil_char_boundary(start.len().saturating_sub(WIDTH / 2))..];
        let end = after.chars().take_while(|&c| c != '\n');
        let shown: String = start.chars().chain(end).take(WIDTH).collect();
        let line = u32::try_from(before.matches('\n').count() + 1).ok();
        Self { file: file.into(), line, text: secrets::hide(shown.trim()), seen: None }
    }

    /// Whether `other` is on this line or on one next to it.
    pub(crate) fn is_beside(&self, other: &Self) -> bool {
        self.file == other.file
            && self.line.zip(other.line).is_some_and(|(a, b)| a.abs_diff(b) <= 1)
    }

    /// Stays the same while the line only moves, so that consent to it does too.
    pub(crate) fn fingerprint(&self) -> String {
        let words: Vec<_> = self.text.split_whitespace().collect();
        text::digest(&words.join(" "))[..8].into()
    }
}

impl fmt::Display for Evidence {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.file)?;
        self.line.map_or(Ok(()), |line| write!(f, ":{line}"))?;
        write!(f, ": {}", self.text)?;
        let time =
            self.seen.and_then(|seen| jiff::Timestamp::from_second(seen.try_into().ok()?).ok());
        time.map_or(Ok(()), |time| write!(f, ", first at {time}"))
    }
}
