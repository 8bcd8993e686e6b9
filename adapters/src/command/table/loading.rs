//! The part of a table that says how the agent reads its own hooks.

use std::ops::Range;

use hookspan_core::{
    Fault, Fields, Hook, Origin, Places, Rule, Scope, System,
    adapter::{Damage, Files, Layout, Reading, Selection},
};

use crate::{
    command::source::{handler::Flaw, words::Code},
    syntax::document::{Document, Node, Unparsed},
};

/// How the agent reads its files of hooks.
pub(crate) struct Loading {
    pub layout: Layout,
    /// The hooks of all scopes.
    pub find: fn(&Places, &Selection) -> Reading,
    /// What can be read of the code that a hook runs.
    pub code: fn(&Hook, &Places) -> Code,
    /// What keeps a hook from starting on this machine.
    pub obstacles: fn(&Hook, &Places) -> Vec<Fault>,
    /// The system whose hooks the agent's own importer copies into its files.
    pub imports: Option<System>,
    /// The settings of a scope that a detached copy of its hooks needs.
    pub copied_settings: fn(Scope, &Places) -> Fields,
    /// Whether a hook that comes back to the agent goes into a settings file. It fails if the hook has no place.
    pub goes_in_settings: fn(&Hook, &dyn Files) -> Result<bool, Fault>,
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
