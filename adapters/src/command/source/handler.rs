//! Reads the fields of one handler, and says what is wrong with them.

use std::ops::Range;

use hookspan_core::{Fields, Handler, Hook, Options, Origin, System};
use serde_json::Value;

use crate::syntax::document::{Node, Shape};

/// What is wrong, and where.
pub(crate) struct Flaw {
    pub span: Range<usize>,
    pub why: String,
    /// Whether every value has its right type, and the agent only has no use for them.
    pub is_well_typed: bool,
}

impl Flaw {
    pub(crate) fn of(node: &Node, why: String) -> Self {
        Self { span: node.span.clone(), why, is_well_typed: false }
    }

    pub(crate) fn mistyped(what: &str, wanted: &str, node: &Node) -> Self {
        Self::of(node, format!("{what} must be {wanted}, and is {}", node.type_name()))
    }
}

/// The members of `object` that are not among `taken`.
pub(crate) fn others(object: &Node, taken: &[&str]) -> Fields {
    let Shape::Object(members) = &object.shape else { return Fields::new() };
    let members = members.iter().filter(|one| !taken.contains(&one.key.as_str()));
    members.map(|member| (member.key.clone(), member.value.to_value())).collect()
}

/// A handler's fields, and those of them that the model has a place for.
pub(crate) struct Form<'a> {
    node: &'a Node,
    taken: Vec<&'static str>,
}

impl<'a> Form<'a> {
    pub(crate) fn of(node: &'a Node) -> Result<Self, Flaw> {
        if !node.is_object() {
            return Err(Flaw::mistyped("a handler", "an object", node));
        }
        // That key is hookspan's, and not part of the hook.
        Ok(Self {
            node,
            taken: Vec::from_iter(super::skip_keys::found_in(node).map(|(key, _)| key)),
        })
    }

    /// The hook, with the fields that were not taken as its extra ones.
    pub(crate) fn finish(
        self,
        system: System,
        handler: Handler,
        options: Options,
        origin: Origin,
    ) -> Hook {
        let mut hook = Hook::new(system, handler, origin);
        hook.options = options;
        hook.extra = others(self.node, &self.taken);
        hook
    }

    /// Checks a field and leaves it among the extra ones.
    pub(crate) fn peek<T>(
        &self,
        key: &str,
        wanted: &str,
        read: impl FnOnce(Value) -> Option<T>,
    ) -> Result<Option<T>, Flaw> {
        let Some(node) = self.node.get(key) else { return Ok(None) };
        let flaw = || Flaw::of(node, format!("`{key}` must be {wanted}"));
        read(node.to_value()).map(Some).ok_or_else(flaw)
    }

    pub(crate) fn take<T: serde::de::DeserializeOwned>(
        &mut self,
        key: &'static str,
        wanted: &str,
    ) -> Result<Option<T>, Flaw> {
        self.taken.push(key);
        self.peek(key, wanted, |value| serde_json::from_value(value).ok())
    }

    /// As `take`, but an empty value stays among the extra fields, so that it comes home again.
    pub(crate) fn take_filled<T: serde::de::DeserializeOwned + Default + PartialEq>(
        &mut self,
        key: &'static str,
        wanted: &str,
    ) -> Result<T, Flaw> {
        let value = self.take(key, wanted)?.unwrap_or_default();
        if value == T::default() {
            self.taken.pop();
        }
        Ok(value)
    }

    pub(crate) fn require(&mut self, key: &'static str) -> Result<String, Flaw> {
        self.take(key, "a string")?
            .ok_or_else(|| Flaw::of(self.node, format!("this handler has no `{key}`")))
    }

    pub(crate) fn check_flag(&self, key: &str) -> Result<(), Flaw> {
        self.peek(key, "true or false", |value| value.as_bool()).map(drop)
    }
}
