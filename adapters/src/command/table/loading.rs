//! The part of a table that says how the agent reads its own hooks.

use std::ops::Range;

use hookspan_core::{
    Hook, Origin, Rule, Scope,
    adapter::{Damage, Reading},
};

use crate::{
    command::source::handler::Flaw,
    syntax::document::{Document, Node, Unparsed},
};

/// How the agent reads its files of hooks.
pub(crate) struct Loading {
    /// The hooks of a file, and what is wrong with it.
    pub read: fn(&Document, Scope) -> Reading,
    /// Reads one handler.
    pub handler: fn(&Node, Origin) -> Result<Hook, Flaw>,
    /// What the agent does about a flaw in a part of `hooks`. It is given the event above that part, if any.
    pub cost: fn(Option<&str>, &Node, Flaw) -> Cost,
    /// Whether null counts as absent, and a group may lack its hooks.
    pub is_lenient: bool,
    /// The rule for a file that cannot be parsed.
    pub unparsed: fn(&Unparsed) -> &'static Rule,
    pub unknown_event: &'static Rule,
}

/// A finding, with how much of the file the agent drops because of it.
pub(crate) type Cost = (&'static Rule, Damage, Range<usize>, String);
