//! Parses the YAML at the top of a Markdown file into nodes.

use std::{collections::HashMap, ops::Range};

use serde_json::Value;
use yaml_rust2::{
    Event, Yaml,
    parser::Parser,
    scanner::{Marker, TScalarStyle},
};

use super::{Cause, Member, Node, Shape, bom_length, parse::Refusal};

const MAX_DEPTH: usize = 40;
/// Aliases can make a short text expand hugely. The size counts both nodes and bytes of text.
const MAX_SIZE: usize = 4 << 20;

/// The top-level keys that affect hooks.
const WANTED: [&str; 2] = ["name", "hooks"];

/// The bytes between the two `---` lines that `text` starts with.
pub(crate) fn block(text: &str) -> Option<Range<usize>> {
    let mut lines = text[bom_length(text)..].split_inclusive('\n');
    let start = bom_length(text) + lines.next().filter(|line| line.trim_end() == "---")?.len();
    let mut end = start;
    for line in lines {
        if line.starts_with("---") {
            return Some(start..end);
        }
        end += line.len();
    }
    None
}

/// Claude Code tolerates tabs, and any text in a value such as `description`. So if the block is not
/// valid YAML, only the wanted keys are parsed.
pub(super) fn read(text: &str, block: Range<usize>) -> Result<Node, Refusal> {
    let body = &text[block.clone()];
    let parse = |yaml: &str| Builder::new(text, &block, yaml).document();
    parse(body).or_else(|_| parse(&only_wanted(body)))
}

fn only_wanted(body: &str) -> String {
    let mut kept = String::new();
    let mut is_wanted = false;
    for line in body.split_inclusive('\n') {
        if line.starts_with(|c: char| c.is_alphanumeric()) {
            is_wanted = line.split_once(':').is_some_and(|(key, _)| WANTED.contains(&key.trim()));
        }
        let rest = line.trim_start_matches('\t');
        kept += &"  ".repeat(line.len() - rest.len());
        kept += if is_wanted { rest } else { "\n" };
    }
    kept
}

struct Builder<'a> {
    /// The file's text, and where each line of the YAML is in it.
    text: &'a str,
    lines: Vec<Range<usize>>,
    parser: Parser<std::str::Chars<'a>>,
    /// Each anchor's value and its size.
    anchors: HashMap<usize, (Node, usize)>,
    size: usize,
}

impl<'a> Builder<'a> {
    fn new(text: &'a str, block: &Range<usize>, yaml: &'a str) -> Self {
        let mut start = block.start;
        let mut lines = Vec::new();
        for line in text[block.clone()].split_inclusive('\n') {
            lines.push(start..start + line.trim_end().len());
            start += line.len();
        }
        lines.push(start..start);
        Self { text, lines, parser: Parser::new_from_str(yaml), anchors: HashMap::new(), size: 0 }
    }

    /// From a mark to the end of its line.
    fn span(&self, mark: Marker) -> Range<usize> {
        let line = self.lines[mark.line().saturating_sub(1).min(self.lines.len() - 1)].clone();
        let column = self.text[line.clone()].char_indices().nth(mark.col());
        column.map_or(line.end, |(at, _)| line.start + at)..line.end
    }

    fn next(&mut self) -> Result<(Event, Range<usize>), Refusal> {
        match self.parser.next_token() {
            Ok((event, mark)) => Ok((event, self.span(mark))),
            Err(error) => Err(Refusal {
                cause: Cause::Syntax,
                span: self.span(*error.marker()),
                why: format!("this is not YAML: {}", error.info()),
            }),
        }
    }

    fn document(mut self) -> Result<Node, Refusal> {
        let mut root = Node { span: self.lines[0].clone(), shape: Shape::Object(Vec::new()) };
        loop {
            match self.next()? {
                (Event::StreamEnd, _) => return Ok(root),
                (event, span) => root = self.node(event, span, 0)?.unwrap_or(root),
            }
        }
    }

    /// The value that `event` starts, if it starts one.
    fn node(
        &mut self,
        event: Event,
        span: Range<usize>,
        depth: usize,
    ) -> Result<Option<Node>, Refusal> {
        let before = self.size;
        self.size += size_of::<Node>();
        if depth > MAX_DEPTH || self.size > MAX_SIZE {
            let why = "the frontmatter is too deep or too large".into();
            return Err(Refusal { cause: Cause::PastALimit, span, why });
        }
        let (anchor, shape) = match event {
            Event::Scalar(text, style, anchor, _) => {
                self.size += text.len();
                (anchor, Shape::Scalar(scalar(text, style)))
            }
            Event::SequenceStart(anchor, _) => (anchor, Shape::Array(self.children(depth)?)),
            Event::MappingStart(anchor, _) => (anchor, object(self.children(depth)?)),
            Event::Alias(anchor) => match self.anchors.get(&anchor) {
                Some((node, size)) if depth + height(node) <= MAX_DEPTH => {
                    self.size += size;
                    (0, node.shape.clone())
                }
                _ => (0, Shape::Scalar(Value::Null)),
            },
            _ => return Ok(None),
        };
        // The parser marks a block's mapping at its first colon.
        let span = match &shape {
            Shape::Object(members) if !members.is_empty() => {
                members[0].key_span.start.min(span.start)..span.end
            }
            _ => span,
        };
        let node = Node { span, shape };
        if anchor > 0 {
            self.anchors.insert(anchor, (node.clone(), self.size - before));
        }
        Ok(Some(node))
    }

    fn children(&mut self, depth: usize) -> Result<Vec<Node>, Refusal> {
        let mut children = Vec::new();
        loop {
            let (event, span) = self.next()?;
            match self.node(event, span, depth + 1)? {
                Some(child) => children.push(child),
                None => return Ok(children),
            }
        }
    }
}

fn height(node: &Node) -> usize {
    let below = match &node.shape {
        Shape::Object(members) => members.iter().map(|member| height(&member.value)).max(),
        Shape::Array(items) => items.iter().map(height).max(),
        Shape::Scalar(_) => None,
    };
    below.map_or(0, |below| below + 1)
}

fn scalar(text: String, style: TScalarStyle) -> Value {
    match (style == TScalarStyle::Plain).then(|| Yaml::from_str(&text)) {
        Some(Yaml::Null) => Value::Null,
        Some(Yaml::Boolean(flag)) => flag.into(),
        Some(Yaml::Integer(number)) => number.into(),
        Some(real @ Yaml::Real(_)) => real.as_f64().into(),
        _ => text.into(),
    }
}

/// `children` are keys and values in turn.
fn object(children: Vec<Node>) -> Shape {
    let mut children = children.into_iter();
    let mut members = Vec::new();
    while let (Some(name), Some(value)) = (children.next(), children.next()) {
        let key = name.as_str().map_or_else(|| name.to_value().to_string(), String::from);
        match value.shape {
            // Merged keys go first, so that keys that are written out override them.
            Shape::Object(merged) if key == "<<" => drop(members.splice(..0, merged)),
            _ => {
                let key_span = name.span.start..name.span.end.min(name.span.start + key.len());
                members.push(Member { key, key_span, value });
            }
        }
    }
    Shape::Object(members)
}
