//! Finding the faults in a system's files without running any of them.

use std::path::Path;

use hookspan_core::{Diagnostic, Places, Rule, adapter::Selection};

/// One system's part of `hookspan check`.
pub(super) trait Linter: Sync {
    /// Every rule that reading, scanning or checking this system's files can raise.
    fn rules(&self) -> Vec<&'static Rule>;

    /// Checks all that the agent would look at in a project, at every scope.
    fn project(&self, places: &Places, selection: &Selection) -> Checked;

    /// Whether a file is this system's. `text` is called only where the name is not enough.
    fn claim(&self, path: &Path, text: &dyn Fn() -> String) -> Claim;

    /// Checks a claimed file that no project loads, so nothing is expected to be beside it.
    fn file(&self, file: &str, places: &Places, selection: &Selection) -> Checked;
}

/// How sure a system is that a file is one of its own. Later variants are surer.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Claim {
    /// It is not.
    None,
    /// Its suffix fits.
    Possible,
    /// Its text speaks this system's language.
    Likely,
    /// It holds hooks, and is worth checking even if nobody named it.
    Sure,
}

/// The result of a check.
#[derive(Clone, Debug, Default)]
pub(super) struct Checked {
    /// What is wrong.
    pub diagnostics: Vec<Diagnostic>,
    /// The files that were judged, as portable paths.
    pub files: Vec<String>,
}
