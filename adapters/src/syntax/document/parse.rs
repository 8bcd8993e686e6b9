//! Parses JSON into nodes, either strictly as an agent does, or loosely as its author meant it.

use std::ops::Range;

use hookspan_core::json;
use jsonc_parser::{CollectOptions, ParseOptions, ast, common::Ranged, errors::ParseErrorKind};
use serde::de::IgnoredAny;

use super::{Member, Node, Shape, bom_length};
use crate::syntax::text::json_error;

/// The result must fit into a manifest, which is parsed to a depth of 128.
const MAX_DEPTH: usize = 100;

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

/// Why a file is not parsed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Cause {
    Unreadable,
    PastALimit,
    Syntax,
}

/// A parse error, with its place.
#[derive(Debug)]
pub(super) struct Refusal {
    pub cause: Cause,
    pub span: Range<usize>,
    pub why: String,
}

impl Refusal {
    pub(super) fn invalid(span: Range<usize>, mut why: String) -> Self {
        why.get_mut(..1).map(str::make_ascii_lowercase);
        Self { cause: Cause::Syntax, span, why }
    }

    fn too_deep(at: usize) -> Self {
        let why = format!("it is nested more than {MAX_DEPTH} deep");
        Self { cause: Cause::PastALimit, span: at..at + 1, why }
    }
}

/// Strict JSON, after an optional byte order mark.
pub(super) fn strictly(text: &str) -> Result<Node, Refusal> {
    let skip = bom_length(text);
    let body = &text[skip..];
    if body.trim().is_empty() {
        return Ok(blank());
    }
    // Skipping values has no depth limit, so this validates JSON of any depth.
    let Err(error) = serde_json::from_str::<IgnoredAny>(body) else {
        return Outline { text, at: skip }.node(1);
    };
    // jsonc-parser has the better messages, but accepts raw control characters and unusual spaces.
    let explained = with_options(text, &STRICT).err();
    Err(explained.filter(|one| one.cause == Cause::Syntax).unwrap_or_else(|| {
        let (at, why) = json_error(body, &error);
        Refusal::invalid(skip + at..skip + at + 1, why)
    }))
}

pub(super) fn with_comments(text: &str) -> Result<Node, Refusal> {
    strictly(text).or_else(|_| with_options(text, &ParseOptions { allow_comments: true, ..STRICT }))
}

/// JSON with comments, trailing commas and the like.
pub(super) fn loosely(text: &str) -> Option<Node> {
    with_options(text, &ParseOptions::default()).ok()
}

fn blank() -> Node {
    Node { span: 0..0, shape: Shape::Object(Vec::new()) }
}

/// Builds the nodes of a text that is known to be valid JSON. The settings are read for every event
/// that starts a process, and a full parser's own tree would be a fifth of that cost.
struct Outline<'a> {
    text: &'a str,
    at: usize,
}

impl Outline<'_> {
    /// Goes to the next value, key or closing bracket, and gives its first byte.
    fn peek(&mut self) -> u8 {
        loop {
            match self.text.as_bytes()[self.at] {
                b' ' | b'\t' | b'\r' | b'\n' | b',' | b':' => self.at += 1,
                first => return first,
            }
        }
    }

    fn node(&mut self, depth: usize) -> Result<Node, Refusal> {
        let first = self.peek();
        let start = self.at;
        let shape = match first {
            b'{' | b'[' if depth > MAX_DEPTH => return Err(Refusal::too_deep(start)),
            b'{' => Shape::Object(self.until(b'}', |outline| outline.member(depth + 1))?),
            b'[' => Shape::Array(self.until(b']', |outline| outline.node(depth + 1))?),
            b'"' => Shape::Scalar(self.string().into()),
            _ => {
                let word = self.text[start..].split([',', '}', ']', ' ', '\t', '\r', '\n']).next();
                self.at += word.map_or(0, str::len);
                Shape::Scalar(self.text[start..self.at].parse().unwrap_or_default())
            }
        };
        Ok(Node { span: start..self.at, shape })
    }

    fn until<T>(
        &mut self,
        closing: u8,
        read: impl Fn(&mut Self) -> Result<T, Refusal>,
    ) -> Result<Vec<T>, Refusal> {
        // A handler and a group have two members, and a group one handler.
        let mut parts = Vec::with_capacity(if closing == b'}' { 2 } else { 1 });
        self.at += 1;
        while self.peek() != closing {
            parts.push(read(self)?);
        }
        self.at += 1;
        Ok(parts)
    }

    fn member(&mut self, depth: usize) -> Result<Member, Refusal> {
        let start = self.at;
        let key = self.string();
        Ok(Member { key, key_span: start..self.at, value: self.node(depth)? })
    }

    fn string(&mut self) -> String {
        let bytes = self.text.as_bytes();
        let start = self.at;
        let mut is_plain = true;
        self.at += 1;
        while bytes[self.at] != b'"' {
            is_plain &= bytes[self.at] != b'\\';
            self.at += if bytes[self.at] == b'\\' { 2 } else { 1 };
        }
        self.at += 1;
        if is_plain {
            self.text[start + 1..self.at - 1].into()
        } else {
            json::parse(&bytes[start..self.at]).unwrap_or_default()
        }
    }
}

fn with_options(text: &str, options: &ParseOptions) -> Result<Node, Refusal> {
    let skip = bom_length(text);
    let body = json::mend(&text[skip..]);
    match jsonc_parser::parse_to_ast(&body, &CollectOptions::default(), options) {
        Ok(parsed) => parsed.value.map_or_else(|| Ok(blank()), |value| convert(value, skip, 1)),
        Err(error) => {
            let span = error.range().start + skip..error.range().end + skip;
            Err(match error.kind() {
                ParseErrorKind::NestingDepthExceeded => Refusal::too_deep(span.start),
                other => Refusal::invalid(span, other.to_string()),
            })
        }
    }
}

fn convert<'a>(value: ast::Value<'a>, skip: usize, depth: usize) -> Result<Node, Refusal> {
    let span = value.start() + skip..value.end() + skip;
    let within = |value| convert(value, skip, depth + 1);
    let shape = match value {
        ast::Value::Object(_) | ast::Value::Array(_) if depth > MAX_DEPTH => {
            return Err(Refusal::too_deep(span.start));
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
        ast::Value::NullKeyword(_) => Shape::Scalar(().into()),
    };
    Ok(Node { span, shape })
}

#[cfg(test)]
mod tests {
    use proptest::{prelude::*, test_runner::RngSeed};

    use super::*;

    /// JSON in every spelling, with equal keys, and with brackets and commas inside strings.
    fn texts() -> impl Strategy<Value = String> {
        let string = r#""([ab ,:\[\]{}é😀]|\\["\\/nt]|\\u(00e9|0000|d83d|de00)){0,5}""#;
        let spaced = |part: BoxedStrategy<String>| {
            ("[ \t\r\n]{0,2}", part, "[ \t\r\n]{0,2}").prop_map(|(a, b, c)| a + &b + &c)
        };
        let scalar = prop_oneof![
            string,
            r"true|false|null|-?(0|[1-9][0-9]{0,22})(\.5)?([eE][-+]?[0-9]{1,3})?"
        ];
        spaced(scalar.boxed()).prop_recursive(4, 32, 4, move |value| {
            let member = (spaced(string.boxed()), value.clone())
                .prop_map(|(key, value)| format!("{key}:{value}"));
            let array =
                prop::collection::vec(value, 0..4).prop_map(|all| format!("[{}]", all.join(",")));
            let object = prop::collection::vec(member, 0..4)
                .prop_map(|all| format!("{{{}}}", all.join(",")));
            spaced(prop_oneof![array, object].boxed())
        })
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(7), failure_persistence: None, ..ProptestConfig::with_cases(1000) })]

        #[test]
        fn an_outline_has_the_values_and_places_that_a_full_parser_finds(mark in "\u{feff}?", text in texts()) {
            let text = mark + &text;
            let [outline, full] = [strictly(&text), with_options(&text, &STRICT)].map(Result::unwrap);
            prop_assert_eq!(format!("{outline:?}"), format!("{full:?}"));
        }
    }

    #[test]
    fn half_a_surrogate_pair_is_not_blamed_for_another_fault() {
        let text = r#"["\ud83d", 1,]"#;
        assert_eq!(strictly(text).unwrap_err().why, "trailing commas are not allowed");
        assert_eq!(loosely(text).unwrap().to_value(), serde_json::json!(["\u{fffd}", 1]));
    }
}
