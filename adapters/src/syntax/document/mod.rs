//! A JSON or TOML file, or the frontmatter of a Markdown file, with the place of every value.

mod frontmatter;
mod node;
mod parse;
mod toml;

use std::{cell::OnceCell, io, ops::Range, path::Path};

use hookspan_core::{Diagnostic, Fault, Places, Position, Rule};

pub(crate) use self::{
    frontmatter::block as frontmatter_block,
    node::{Member, Node, Shape},
    parse::Cause,
};
use crate::{disk, syntax::text};

/// Far above any real settings file, and low enough to read at every event.
const MAX_BYTES: u64 = 16 << 20;
/// The interval, in bytes, at which character counts are cached.
const STRIDE: usize = 1024;

/// A parsed file.
#[derive(Debug)]
pub(crate) struct Document {
    /// Its portable path.
    pub file: String,
    pub text: String,
    /// For a blank file, an object without members.
    pub root: Node,
    line_starts: Vec<usize>,
    /// How many characters come before each stride, so that a finding on a long line costs little.
    characters: OnceCell<Vec<usize>>,
}

/// Why a file could not be parsed into a [`Document`].
#[derive(Debug)]
pub(crate) struct Unparsed {
    pub cause: Cause,
    pub file: String,
    pub position: Position,
    pub why: String,
}

impl From<Unparsed> for Fault {
    fn from(Unparsed { file, position, why, .. }: Unparsed) -> Self {
        let place = format!("{file}:{}:{}", position.line, position.column);
        Self::new(place, why, "Correct the file, then try again.")
    }
}

impl Document {
    /// Parses strict JSON, after an optional byte order mark.
    pub(crate) fn parse(file: &str, text: String) -> Result<Self, Unparsed> {
        let parsed = parse::strictly(&text);
        Self::of(file, text, parsed)
    }

    /// Parses JSON that may have comments.
    pub(crate) fn parse_with_comments(file: &str, text: String) -> Result<Self, Unparsed> {
        let parsed = parse::with_comments(&text);
        Self::of(file, text, parsed)
    }

    /// Parses the YAML at the top of a Markdown file. Without any, the root has no members.
    pub(crate) fn parse_frontmatter(file: &str, text: String) -> Result<Self, Unparsed> {
        let parsed = frontmatter::read(&text, frontmatter::block(&text).unwrap_or_default());
        Self::of(file, text, parsed)
    }

    pub(crate) fn parse_toml(file: &str, text: String) -> Result<Self, Unparsed> {
        let parsed = toml::read(&text);
        Self::of(file, text, parsed)
    }

    /// Parses TOML, frontmatter or strict JSON, as the file's name says.
    pub(crate) fn parse_by_suffix(file: &str, text: String) -> Result<Self, Unparsed> {
        match file.rsplit('.').next() {
            Some("toml") => Self::parse_toml(file, text),
            Some("md") => Self::parse_frontmatter(file, text),
            _ => Self::parse(file, text),
        }
    }

    /// Whether it is frontmatter, where a value's place is known only by its start and its line.
    pub(crate) fn is_frontmatter(&self) -> bool {
        self.file.ends_with(".md")
    }

    fn of(
        file: &str,
        text: String,
        parsed: Result<Node, parse::Refusal>,
    ) -> Result<Self, Unparsed> {
        match parsed {
            Ok(root) => Ok(Self::new(file, text, root)),
            Err(parse::Refusal { cause, span, why }) => {
                Err(Unparsed { cause, file: file.into(), position: Position::of(&text, span), why })
            }
        }
    }

    /// Parses JSON with comments, trailing commas and the like, as its author meant it.
    pub(crate) fn parse_loosely(file: &str, text: String) -> Option<Self> {
        let root = parse::loosely(&text)?;
        Some(Self::new(file, text, root))
    }

    fn new(file: &str, text: String, root: Node) -> Self {
        let line_starts = text.match_indices('\n').map(|(at, _)| at + 1).collect();
        Self { file: file.into(), text, root, line_starts, characters: OnceCell::new() }
    }

    /// The line on which `node` starts, counted from 1.
    pub(crate) fn line(&self, node: &Node) -> u32 {
        let before = self.line_starts.partition_point(|&start| start <= node.span.start);
        u32::try_from(before + 1).unwrap_or(u32::MAX)
    }

    /// A finding about the bytes `span`.
    pub(crate) fn finding(
        &self,
        rule: &'static Rule,
        span: &Range<usize>,
        message: impl Into<String>,
    ) -> Diagnostic {
        let start = self.text.floor_char_boundary(span.start);
        let line = self.line_starts.partition_point(|&line_start| line_start <= start);
        let line_start =
            line.checked_sub(1).map_or(bom_length(&self.text), |at| self.line_starts[at]);
        let column =
            self.characters_before(start).saturating_sub(self.characters_before(line_start));
        let number = |before: usize| u32::try_from(before + 1).unwrap_or(u32::MAX);
        let Position { width, .. } =
            Position::of(&self.text[start..], 0..span.end.saturating_sub(start));
        let position = Position { line: number(line), column: number(column), width };
        Diagnostic::new(rule, &self.file, position, message)
    }

    fn characters_before(&self, byte: usize) -> usize {
        let bytes = self.text.as_bytes();
        let count = |part: &[u8]| part.iter().filter(|&&byte| byte & 0xc0 != 0x80).count();
        let counts = self.characters.get_or_init(|| {
            let sums = bytes.chunks(STRIDE).scan(0, |sum, part| {
                *sum += count(part);
                Some(*sum)
            });
            [0].into_iter().chain(sums).collect()
        });
        counts[byte / STRIDE] + count(&bytes[byte - byte % STRIDE..byte])
    }
}

fn bom_length(text: &str) -> usize {
    text.strip_prefix('\u{feff}').map_or(0, |rest| text.len() - rest.len())
}

/// The text of the file at `path`, which is called `file` in findings; `None` if there is none.
pub(crate) fn read_text(path: &Path, file: &str) -> Result<Option<String>, Unparsed> {
    let (cause, why) = match disk::read(path, MAX_BYTES).map(decode) {
        Ok(Ok(text)) => return Ok(Some(text)),
        Ok(Err(why)) => (Cause::Unreadable, why.into()),
        Err(error) if disk::is_absent(&error) => return Ok(None),
        Err(error) => match error.kind() {
            io::ErrorKind::FileTooLarge => (Cause::PastALimit, error.to_string()),
            io::ErrorKind::Other => (Cause::Unreadable, error.to_string()),
            _ => (Cause::Unreadable, format!("it cannot be read: {error}")),
        },
    };
    Err(Unparsed { cause, file: file.into(), position: Position::START, why })
}

fn decode(bytes: Vec<u8>) -> Result<String, &'static str> {
    match bytes.as_slice() {
        [0xff, 0xfe, ..] => Ok(text::decode(bytes)),
        [0xfe, 0xff, ..] | [0, _, ..] | [_, 0, ..] => Err("it is saved as UTF-16, not as UTF-8"),
        _ => Ok(text::decode(bytes)),
    }
}

/// The document at `path`, if there is one that parses.
pub(crate) fn load(path: &Path) -> Option<Document> {
    Document::parse("", read_text(path, "").ok()??).ok()
}

/// hookspan could not read a file that the agent itself can, as when it has run out of descriptors.
#[derive(Debug, thiserror::Error)]
#[error("{file} cannot be read: {cause}")]
pub(crate) struct ReadError {
    file: String,
    cause: String,
}

/// As [`load`], but it fails where the agent would have read the file.
pub(crate) fn try_load(path: &Path, places: &Places) -> Result<Option<Document>, ReadError> {
    let Some(text) = try_text(path)? else { return Ok(None) };
    match Document::parse(&places.portable(path), text) {
        Err(Unparsed { cause: Cause::PastALimit, file, why, .. }) => {
            Err(ReadError { file, cause: why })
        }
        parsed => Ok(parsed.ok()),
    }
}

/// The text of a file, or `None` if the agent cannot read it either.
pub(crate) fn try_text(path: &Path) -> Result<Option<String>, ReadError> {
    match disk::read(path, MAX_BYTES) {
        Err(error) if is_own_trouble(&error) => {
            Err(ReadError { file: path.display().to_string(), cause: error.to_string() })
        }
        read => Ok(read.ok().and_then(|bytes| decode(bytes).ok())),
    }
}

/// Whether `error` is hookspan's own problem, such as a lack of descriptors, so that the agent could
/// have read the file.
pub(crate) fn is_own_trouble(error: &io::Error) -> bool {
    use rustix::io::Errno;
    let of_the_file = [Errno::LOOP, Errno::NAMETOOLONG].map(|one| Some(one.raw_os_error()));
    !(disk::is_absent(error)
        || of_the_file.contains(&error.raw_os_error())
        || matches!(
            error.kind(),
            io::ErrorKind::PermissionDenied | io::ErrorKind::Other | io::ErrorKind::InvalidInput
        ))
}

#[cfg(test)]
mod tests {
    use super::*;

    static RULE: Rule =
        Rule { code: "any", severity: hookspan_core::Severity::Error, consequence: "", fix: "" };

    #[test]
    fn a_finding_is_placed_by_characters_on_a_line_of_any_length() {
        let long = "é".repeat(3000);
        let document =
            Document::parse("f", format!("\u{feff}[1, \"{long}\", 22,\r\n \"{long}\", 333]"))
                .unwrap();
        let places = document.root.items().unwrap().iter().map(|item| {
            let at = document.finding(&RULE, &item.span, "").position;
            (at.line, at.column, at.width)
        });
        let expected = [(1, 2, 1), (1, 5, 3002), (1, 3009, 2), (2, 2, 3002), (2, 3006, 3)];
        assert_eq!(places.collect::<Vec<_>>(), expected);
    }
}
