//! Adds and removes values in a JSON file, in its own layout, leaving every other byte alone.

use std::ops::Range;

use hookspan_core::Fault;
use serde::Serialize;
use serde_json::{Value, ser::PrettyFormatter};

use super::document::{Document, Node, Shape, Unparsed};

/// A file that is being edited. Removing what was appended gives back the bytes from before,
/// except for the white space of a container that was empty: see [`Editor::blank`].
pub(crate) struct Editor {
    pub document: Document,
    newline: &'static str,
    /// One level of indentation; `None` in a file of one line.
    indent: Option<String>,
    parse: Parse,
}

/// The bytes to replace, and their new text.
type Edit = (Range<usize>, String);

type Parse = fn(&str, String) -> Result<Document, Unparsed>;

impl Editor {
    /// Opens a file's text for editing. A blank file becomes an empty object.
    pub(crate) fn open(file: &str, text: &str) -> Result<Self, Fault> {
        Self::open_as(file, text, Document::parse)
    }

    /// The same, for an agent that allows comments.
    pub(crate) fn open_with_comments(file: &str, text: &str) -> Result<Self, Fault> {
        Self::open_as(file, text, Document::parse_with_comments)
    }

    fn open_as(file: &str, text: &str, parse: Parse) -> Result<Self, Fault> {
        let text = if is_blank(text) { "{}\n" } else { text };
        let document = parse(file, text.into())?;
        let first = children(&document.root).next();
        let indent = match first {
            Some(first) if text[..first.start].trim_end_matches([' ', '\t']).ends_with('\n') => {
                Some(margin(text, first.start).to_owned())
            }
            Some(_) if !text[document.root.span.clone()].contains('\n') => None,
            _ => Some("  ".into()),
        };
        Ok(Self {
            document,
            newline: if text.contains("\r\n") { "\r\n" } else { "\n" },
            indent,
            parse,
        })
    }

    /// The value that a path of keys leads to.
    pub(crate) fn find(&self, path: &[&str]) -> Option<&Node> {
        path.iter().try_fold(&self.document.root, |node, key| node.get(key))
    }

    /// The white space inside the container at `path`, if it is there and empty.
    pub(crate) fn blank(&self, path: &[&str]) -> Option<&str> {
        let node = self.find(path).filter(|node| node.scalar().is_none())?;
        Some(&self.document.text[inside(node)]).filter(|inside| is_blank(inside))
    }

    /// Puts back what [`Editor::blank`] returned.
    pub(crate) fn set_blank(&mut self, path: &[&str], blank: &str) -> Result<(), Fault> {
        match self.find(path).filter(|_| self.blank(path).is_some() && is_blank(blank)) {
            Some(node) => self.splice(inside(node), blank),
            None => Ok(()),
        }
    }

    /// Appends `value` to the list at `path`, or with `key` to the object there, which is made if
    /// it is missing.
    pub(crate) fn append(
        &mut self,
        path: &[&str],
        key: Option<&str>,
        value: Value,
    ) -> Result<(), Fault> {
        let Some(node) = self.find(path) else {
            let made = match key {
                Some(key) => [(key, value)].into_iter().collect(),
                None => Value::Array(vec![value]),
            };
            let (last, above) = path.split_last().unwrap_or((&"", &[]));
            return self.append(above, Some(last), made);
        };
        let wanted = if key.is_some() { "an object" } else { "a list" };
        if node.type_name() != wanted {
            let place = format!("{}:{}", self.document.file, self.document.line(node));
            let name = path.last().map_or("the file".into(), |key| format!("`{key}`"));
            let cause = format!("{name} must be {wanted}, and is {}", node.type_name());
            return Err(Fault::new(place, cause, "Correct or remove it, then try again."));
        }
        let (range, text) = self.appending(node, key, &value);
        self.splice(range, &text)
    }

    /// Appends `values` to the list at `path`, which is made if it is missing.
    pub(crate) fn append_all(&mut self, path: &[&str], values: Vec<Value>) -> Result<(), Fault> {
        let mut values = values.into_iter();
        let Some(first) = values.next() else { return Ok(()) };
        self.append(path, None, first)?;
        // The list has an item now, so each of the others is an insertion at its end.
        let Some(list) = self.find(path) else { return Ok(()) };
        let edits = values.map(|value| self.appending(list, None, &value)).collect();
        self.apply(edits)
    }

    /// The edit that appends a member to the object `node`.
    pub(crate) fn member_edit(&self, node: &Node, key: &str, value: &Value) -> Edit {
        self.appending(node, Some(key), value)
    }

    /// The bytes to replace, and with what, so that the container `node` ends with `value`.
    fn appending(&self, node: &Node, key: Option<&str>, value: &Value) -> Edit {
        let text = &self.document.text;
        let outer = if self.indent.is_some() { margin(text, node.span.start) } else { "" };
        let last = children(node).next_back();
        // An object that is written on one line stays on one line.
        if let (Some(last), Some(key), false) = (&last, key, value.is_object() || value.is_array())
            && !text[node.span.clone()].contains('\n')
        {
            return (last.end..last.end, format!(", {}: {value}", Value::from(key)));
        }
        let inner = match &last {
            Some(last)
                if self.indent.is_some() && text[node.span.start..last.start].contains('\n') =>
            {
                margin(text, last.start).to_owned()
            }
            _ => format!("{outer}{}", self.indent.as_deref().unwrap_or_default()),
        };
        let label = key.map(|key| format!("{}: ", Value::from(key))).unwrap_or_default();
        let item = format!("{}{label}{}", self.line(&inner), self.render(value, &inner));
        match last {
            Some(last) => (last.end..last.end, format!(",{item}")),
            None if is_blank(&text[inside(node)]) => (inside(node), item + &self.line(outer)),
            // It holds a comment, which stays.
            None => (node.span.start + 1..node.span.start + 1, item),
        }
    }

    /// Replaces the bytes `span` with `value`.
    pub(crate) fn replace(&mut self, span: Range<usize>, value: &Value) -> Result<(), Fault> {
        let rendered = self.render(value, margin(&self.document.text, span.start));
        self.splice(span, &rendered)
    }

    /// Removes the item or member whose value is spelled by the bytes `span`.
    pub(crate) fn remove(&mut self, span: &Range<usize>) -> Result<(), Fault> {
        match cut(&self.document.text, &self.document.root, span) {
            Some(cut) => self.splice(cut, ""),
            None => Ok(()),
        }
    }

    /// The edit that removes the member of the object `node` whose value is at `span`.
    pub(crate) fn removal_edit(&self, node: &Node, span: &Range<usize>) -> Option<Edit> {
        Some((cut(&self.document.text, node, span)?, String::new()))
    }

    fn splice(&mut self, range: Range<usize>, with: &str) -> Result<(), Fault> {
        self.apply(vec![(range, with.into())])
    }

    /// Makes edits that do not overlap, and parses the file once. Insertions at one place keep their order.
    pub(crate) fn apply(&mut self, mut edits: Vec<Edit>) -> Result<(), Fault> {
        edits.sort_by_key(|(range, _)| range.start);
        let old = &self.document.text;
        let mut new = String::with_capacity(old.len());
        let mut copied = 0;
        for (range, text) in edits {
            new += &old[copied..range.start];
            new += &text;
            copied = range.end;
        }
        new += &old[copied..];
        self.document = (self.parse)(&self.document.file, new)?;
        Ok(())
    }

    fn line(&self, margin: &str) -> String {
        self.indent.as_ref().map(|_| format!("{}{margin}", self.newline)).unwrap_or_default()
    }

    fn render(&self, value: &Value, margin: &str) -> String {
        let Some(indent) = &self.indent else { return value.to_string() };
        let mut bytes = Vec::new();
        let formatter = PrettyFormatter::with_indent(indent.as_bytes());
        match value.serialize(&mut serde_json::Serializer::with_formatter(&mut bytes, formatter)) {
            Ok(()) => String::from_utf8_lossy(&bytes).replace('\n', &self.line(margin)),
            Err(_) => value.to_string(),
        }
    }
}

/// Whether a file holds nothing but white space.
pub(crate) fn is_blank(text: &str) -> bool {
    text.trim_start_matches('\u{feff}').trim().is_empty()
}

/// The bytes of each item, or of each member with its key.
fn children(node: &Node) -> impl DoubleEndedIterator<Item = Range<usize>> {
    let members = if let Shape::Object(members) = &node.shape { &members[..] } else { &[] };
    let items = node.items().unwrap_or_default().iter().map(|item| item.span.clone());
    members.iter().map(|member| member.key_span.start..member.value.span.end).chain(items)
}

fn inside(node: &Node) -> Range<usize> {
    node.span.start + 1..node.span.end - 1
}

/// The bytes to delete so that the value at `span` is gone, with its key and one comma.
fn cut(text: &str, node: &Node, span: &Range<usize>) -> Option<Range<usize>> {
    let all: Vec<_> = children(node).collect();
    let index = all.iter().position(|child| child.contains(&span.start))?;
    let value = match &node.shape {
        Shape::Object(members) => &members[index].value,
        Shape::Array(items) => &items[index],
        Shape::Scalar(_) => return None,
    };
    if value.span != *span {
        return cut(text, value, span);
    }
    Some(match (index.checked_sub(1), all.get(index + 1)) {
        (Some(before), _) => all[before].end..span.end,
        (None, Some(next)) => all[index].start..next.start,
        (None, None) if is_blank(&text[span.end..inside(node).end]) => inside(node),
        (None, None) => inside(node).start..span.end,
    })
}

/// The indentation of the line that holds the byte `at`.
fn margin(text: &str, at: usize) -> &str {
    let line = &text[text[..at].rfind('\n').map_or(0, |end| end + 1)..at];
    &line[..line.len() - line.trim_start_matches([' ', '\t']).len()]
}
