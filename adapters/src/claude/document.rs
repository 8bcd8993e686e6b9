//! A JSON file as Claude Code parses it, with the place of every value.

use std::{cell::OnceCell, io, ops::Range, path::Path};

use hookspan_core::{Diagnostic, Position, Rule};
use jsonc_parser::{CollectOptions, ParseOptions, ast, common::Ranged, errors::ParseErrorKind};
use serde_json::Value;

use super::rules;
use crate::disk;

/// Far above any real settings file, and low enough to read at every event.
const MAX_BYTES: u64 = 16 << 20;
/// What is read must fit into a manifest, which is read up to 128 deep.
const MAX_DEPTH: usize = 100;
/// The bytes between two counts of characters.
const STRIDE: usize = 1024;

const STRICT: ParseOptions = ParseOptions {
    allow_comments: false,
    allow_loose_object_property_names: false,
    allow_trailing_commas: false,
    allow_missing_commas: false,
    allow_single_quoted_strings: false,
    allow_hexadecimal_numbers: false,
    allow_unary_plus_numbers: false,
    allow_bare_decimal_point_numbers: false,
    allow_non_finite_numbers: false,
    allow_extended_string_escapes: false,
};

/// A parsed file.
#[derive(Debug)]
pub(super) struct Document {
    /// Its portable path.
    pub file: String,
    pub text: String,
    /// For a blank file, an object without members.
    pub root: Node,
    line_starts: Vec<usize>,
    /// How many characters come before each stride, so that a finding on a long line costs little.
    characters: OnceCell<Vec<usize>>,
}

/// A value and the bytes that spell it.
#[derive(Debug)]
pub(super) struct Node {
    pub span: Range<usize>,
    pub shape: Shape,
}

#[derive(Debug)]
pub(super) enum Shape {
    /// Every member as written, duplicates included.
    Object(Vec<Member>),
    Array(Vec<Node>),
    Scalar(Value),
}

#[derive(Debug)]
pub(super) struct Member {
    pub key: String,
    pub key_span: Range<usize>,
    pub value: Node,
}

impl Document {
    /// Parses strict JSON, after an optional byte order mark.
    pub(super) fn parse(file: &str, text: String) -> Result<Self, Diagnostic> {
        let root = match tree(&text, &STRICT) {
            Err(flaw) if flaw.1 != too_deep() => Err(flaw),
            // Whether a text is JSON can be told at any depth.
            root => reject_what_json_forbids(&text).and(root),
        };
        match root {
            Ok(root) => Ok(Self::new(file, text, root)),
            Err((span, why)) => {
                let rule =
                    if why == too_deep() { &rules::PAST_A_LIMIT } else { &rules::INVALID_JSON };
                Err(Diagnostic::new(rule, file, Position::of(&text, span), why))
            }
        }
    }

    /// Parses what the author meant by a file that is not strict JSON.
    pub(super) fn parse_loosely(file: &str, text: String) -> Option<Self> {
        let root = tree(&text, &ParseOptions::default()).ok()?;
        Some(Self::new(file, text, root))
    }

    fn new(file: &str, text: String, root: Node) -> Self {
        let line_starts = text.match_indices('\n').map(|(at, _)| at + 1).collect();
        Self { file: file.into(), text, root, line_starts, characters: OnceCell::new() }
    }

    /// The line on which `node` starts, counted from 1.
    pub(super) fn line(&self, node: &Node) -> u32 {
        let before = self.line_starts.partition_point(|&start| start <= node.span.start);
        u32::try_from(before + 1).unwrap_or(u32::MAX)
    }

    /// A finding about the bytes `span`.
    pub(super) fn finding(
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
        let mut position = Position::of(&self.text[start..], 0..span.end.saturating_sub(start));
        [position.line, position.column] =
            [line, column].map(|before| u32::try_from(before + 1).unwrap_or(u32::MAX));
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

impl Node {
    /// An object's members, without those that a later duplicate replaces.
    pub(super) fn members(&self) -> Vec<&Member> {
        let Shape::Object(members) = &self.shape else { return Vec::new() };
        let mut seen = std::collections::BTreeSet::new();
        let mut kept: Vec<_> = members.iter().rev().filter(|one| seen.insert(&one.key)).collect();
        kept.reverse();
        kept
    }

    /// The value of the last member named `key`.
    pub(super) fn get(&self, key: &str) -> Option<&Node> {
        let Shape::Object(members) = &self.shape else { return None };
        members.iter().rev().find(|member| member.key == key).map(|member| &member.value)
    }

    pub(super) fn items(&self) -> Option<&[Node]> {
        if let Shape::Array(items) = &self.shape { Some(items) } else { None }
    }

    pub(super) fn scalar(&self) -> Option<&Value> {
        if let Shape::Scalar(value) = &self.shape { Some(value) } else { None }
    }

    pub(super) fn as_str(&self) -> Option<&str> {
        self.scalar()?.as_str()
    }

    pub(super) fn is_object(&self) -> bool {
        matches!(self.shape, Shape::Object(_))
    }

    /// Its type, with an article.
    pub(super) fn type_name(&self) -> &'static str {
        match &self.shape {
            Shape::Object(_) => "an object",
            Shape::Array(_) => "a list",
            Shape::Scalar(Value::String(_)) => "a string",
            Shape::Scalar(Value::Number(_)) => "a number",
            Shape::Scalar(Value::Bool(_)) => "true or false",
            Shape::Scalar(_) => "null",
        }
    }

    pub(super) fn to_value(&self) -> Value {
        match &self.shape {
            Shape::Object(members) => {
                members.iter().map(|member| (member.key.clone(), member.value.to_value())).collect()
            }
            Shape::Array(items) => items.iter().map(Node::to_value).collect(),
            Shape::Scalar(value) => value.clone(),
        }
    }
}

type Flaw = (Range<usize>, String);

fn bom_length(text: &str) -> usize {
    text.strip_prefix('\u{feff}').map_or(0, |rest| text.len() - rest.len())
}

fn tree(text: &str, options: &ParseOptions) -> Result<Node, Flaw> {
    let skip = bom_length(text);
    match jsonc_parser::parse_to_ast(&text[skip..], &CollectOptions::default(), options) {
        Ok(parsed) => Ok(match parsed.value {
            Some(value) => convert(value, skip, 1)?,
            None => Node { span: 0..0, shape: Shape::Object(Vec::new()) },
        }),
        Err(error) => {
            let mut why = match error.kind() {
                ParseErrorKind::NestingDepthExceeded => too_deep(),
                other => other.to_string(),
            };
            why.get_mut(..1).map(str::make_ascii_lowercase);
            Err((error.range().start + skip..error.range().end + skip, why))
        }
    }
}

/// The parser of positions lets raw control characters and unusual spaces through.
fn reject_what_json_forbids(text: &str) -> Result<(), Flaw> {
    let skip = bom_length(text);
    let body = &text[skip..];
    match serde_json::from_str::<serde::de::IgnoredAny>(body) {
        Err(error) if !body.trim().is_empty() => {
            let lines = body.split_inclusive('\n').take(error.line().saturating_sub(1));
            let at = skip + lines.map(str::len).sum::<usize>() + error.column().saturating_sub(1);
            let why = error.to_string();
            Err((at..at + 1, why.split(" at line ").next().unwrap_or_default().into()))
        }
        _ => Ok(()),
    }
}

fn too_deep() -> String {
    format!("it is nested more than {MAX_DEPTH} deep")
}

fn convert<'a>(value: ast::Value<'a>, skip: usize, depth: usize) -> Result<Node, Flaw> {
    let span = value.start() + skip..value.end() + skip;
    let within = |value| convert(value, skip, depth + 1);
    let shape = match value {
        ast::Value::Object(_) | ast::Value::Array(_) if depth > MAX_DEPTH => {
            return Err((span.start..span.start + 1, too_deep()));
        }
        ast::Value::Object(object) => {
            let member = |property: ast::ObjectProp<'a>| {
                Ok(Member {
                    key_span: property.name.start() + skip..property.name.end() + skip,
                    key: property.name.into_string(),
                    value: within(property.value)?,
                })
            };
            Shape::Object(object.properties.into_iter().map(member).collect::<Result<_, _>>()?)
        }
        ast::Value::Array(array) => {
            Shape::Array(array.elements.into_iter().map(within).collect::<Result<_, _>>()?)
        }
        ast::Value::StringLit(text) => Shape::Scalar(text.value.into_owned().into()),
        ast::Value::NumberLit(number) => Shape::Scalar(number.value.parse().unwrap_or_default()),
        ast::Value::BooleanLit(flag) => Shape::Scalar(flag.value.into()),
        ast::Value::NullKeyword(_) => Shape::Scalar(Value::Null),
    };
    Ok(Node { span, shape })
}

/// The text of the file at `path`, which is called `file` in findings; `None` if there is none.
pub(super) fn read_text(path: &Path, file: &str) -> Result<Option<String>, Diagnostic> {
    let (rule, why) = match disk::read(path, MAX_BYTES).map(decode) {
        Ok(Ok(text)) => return Ok(Some(text)),
        Ok(Err(why)) => (&rules::UNREADABLE, why.into()),
        Err(error) if disk::is_absent(&error) => return Ok(None),
        Err(error) => match error.kind() {
            io::ErrorKind::FileTooLarge => (&rules::PAST_A_LIMIT, error.to_string()),
            io::ErrorKind::Other => (&rules::UNREADABLE, error.to_string()),
            _ => (&rules::UNREADABLE, format!("it cannot be read: {error}")),
        },
    };
    Err(Diagnostic::new(rule, file, Position::START, why))
}

fn decode(bytes: Vec<u8>) -> Result<String, &'static str> {
    match bytes.as_slice() {
        [0xff, 0xfe, rest @ ..] => {
            let units = rest.as_chunks().0.iter().map(|pair| u16::from_le_bytes(*pair));
            Ok(String::from_utf16_lossy(&units.collect::<Vec<_>>()))
        }
        [0xfe, 0xff, ..] | [0, _, ..] | [_, 0, ..] => Err("it is saved as UTF-16, not as UTF-8"),
        _ => Ok(String::from_utf8(bytes)
            .unwrap_or_else(|error| String::from_utf8_lossy(error.as_bytes()).into_owned())),
    }
}

/// The document at `path`, if there is one that parses.
pub(super) fn load(path: &Path) -> Option<Document> {
    Document::parse("", read_text(path, "").ok()??).ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_finding_is_placed_by_characters_on_a_line_of_any_length() {
        let long = "é".repeat(3000);
        let document =
            Document::parse("f", format!("\u{feff}[1, \"{long}\", 22,\r\n \"{long}\", 333]"))
                .unwrap();
        let places = document.root.items().unwrap().iter().map(|item| {
            let at = document.finding(&rules::INVALID_JSON, &item.span, "").position;
            (at.line, at.column, at.width)
        });
        let expected = [(1, 2, 1), (1, 5, 3002), (1, 3009, 2), (2, 2, 3002), (2, 3006, 3)];
        assert_eq!(places.collect::<Vec<_>>(), expected);
    }
}
