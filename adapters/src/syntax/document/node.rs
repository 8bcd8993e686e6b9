//! A JSON value with its place in a file.

use std::ops::Range;

use serde_json::Value;

/// A value and the bytes that spell it.
#[derive(Clone, Debug)]
pub(crate) struct Node {
    pub span: Range<usize>,
    pub shape: Shape,
}

#[derive(Clone, Debug)]
pub(crate) enum Shape {
    /// Every member as written, duplicates included.
    Object(Vec<Member>),
    Array(Vec<Node>),
    Scalar(Value),
}

#[derive(Clone, Debug)]
pub(crate) struct Member {
    pub key: String,
    pub key_span: Range<usize>,
    pub value: Node,
}

impl Node {
    /// An object's members, without those that a later duplicate replaces.
    pub(crate) fn members(&self) -> Vec<&Member> {
        let Shape::Object(members) = &self.shape else { return Vec::new() };
        let mut seen = std::collections::BTreeSet::new();
        let mut kept: Vec<_> = members.iter().rev().filter(|one| seen.insert(&one.key)).collect();
        kept.reverse();
        kept
    }

    /// The value of the last member named `key`.
    pub(crate) fn get(&self, key: &str) -> Option<&Node> {
        let Shape::Object(members) = &self.shape else { return None };
        members.iter().rev().find(|member| member.key == key).map(|member| &member.value)
    }

    pub(crate) fn items(&self) -> Option<&[Node]> {
        if let Shape::Array(items) = &self.shape { Some(items) } else { None }
    }

    pub(crate) fn scalar(&self) -> Option<&Value> {
        if let Shape::Scalar(value) = &self.shape { Some(value) } else { None }
    }

    pub(crate) fn as_str(&self) -> Option<&str> {
        self.scalar()?.as_str()
    }

    pub(crate) fn is_null(&self) -> bool {
        self.scalar() == Some(&Value::Null)
    }

    pub(crate) fn is_object(&self) -> bool {
        matches!(self.shape, Shape::Object(_))
    }

    /// Its type, with an article.
    pub(crate) fn type_name(&self) -> &'static str {
        match &self.shape {
            Shape::Object(_) => "an object",
            Shape::Array(_) => "a list",
            Shape::Scalar(Value::String(_)) => "a string",
            Shape::Scalar(Value::Number(_)) => "a number",
            Shape::Scalar(Value::Bool(_)) => "true or false",
            Shape::Scalar(_) => "null",
        }
    }

    pub(crate) fn to_value(&self) -> Value {
        match &self.shape {
            Shape::Object(members) => {
                members.iter().map(|member| (member.key.clone(), member.value.to_value())).collect()
            }
            Shape::Array(items) => items.iter().map(Node::to_value).collect(),
            Shape::Scalar(value) => value.clone(),
        }
    }
}
