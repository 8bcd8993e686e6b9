//! A system's permission rules, which the engine tests before and after that system's hooks.

use std::fmt::Debug;

use super::PathBase;
use crate::{Hook, Matcher, Places, ToolCall};

/// What one system's permission rules mean. Every hook that is passed in is such a rule.
pub trait Permissions: Sync + Debug {
    /// The tools whose calls `rule` may match.
    fn tools(&self, rule: &Hook) -> Matcher;

    /// The rule that decides about a call at this stage, if any does.
    fn deciding<'r>(&self, rules: &'r [Hook], call: Tested<'_>, stage: Stage) -> Option<&'r Hook>;

    /// Whether `rule` keeps files out of the results of searches.
    fn hides_files(&self, rule: &Hook) -> bool;

    /// The result `text` of a call without the files that the rules hide, and one of those rules.
    /// `None` if they hide nothing in it.
    fn filter<'r>(
        &self,
        rules: &'r [Hook],
        call: Tested<'_>,
        text: &str,
    ) -> Option<(&'r Hook, String)>;
}

/// A call that rules are tested against.
#[derive(Clone, Copy, Debug)]
pub struct Tested<'a> {
    /// The call, in the vocabulary of the rules' own system.
    pub call: &'a ToolCall,
    /// Whether it only spells out what a shell command searches, fetches or reads.
    pub is_part_of_command: bool,
    /// Where its paths start.
    pub at: PathBase<'a>,
    /// The project and the home folder.
    pub places: &'a Places,
}

/// When rules are tested.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stage {
    /// On the call as the model made it. If a rule refuses it now, no hook runs.
    BeforeHooks,
    /// On the call as the hooks have left it.
    AfterHooks,
}
