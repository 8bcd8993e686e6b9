//! The trait that each system's linter implements, and what a linter returns.

use std::path::Path;

use hookspan_core::{
    Diagnostic, Places, Rule,
    adapter::{DeadHook, Reading, Selection},
};

/// One system's part of `hookspan check`.
pub(super) trait Linter: Sync {
    /// Every rule that reading, scanning or checking this system's files can raise.
    fn rules(&self) -> Vec<&'static Rule>;

    /// Checks every file that the agent would read in a project, at every scope.
    fn project(&self, places: &Places, selection: &Selection) -> Checked;

    /// Whether a file is this system's. `text` is called only where the name is not enough.
    fn claim(&self, path: &Path, text: &dyn Fn() -> String) -> Claim;

    /// Checks a claimed file that no project loads. Its scripts and imports may be missing.
    fn file(&self, file: &str, places: &Places, selection: &Selection) -> Checked;
}

/// How sure a linter is that a file belongs to its system, from least to most.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Claim {
    /// It is not.
    None,
    /// Its suffix fits.
    Possible,
    /// Its text uses this system's names.
    Likely,
    /// It holds hooks, so it is checked even if the user only named a folder above it.
    Sure,
}

/// The result of a check.
#[derive(Clone, Debug, Default)]
pub(super) struct Checked {
    /// The findings.
    pub diagnostics: Vec<Diagnostic>,
    /// The files that were checked, as portable paths.
    pub files: Vec<String>,
}

impl Checked {
    /// Adds a finding about a file as a whole.
    pub(super) fn report(&mut self, rule: &'static Rule, file: &str, message: &str) {
        self.diagnostics.push(Diagnostic::of_file(rule, file, message));
    }

    /// Adds the files that `reading` has searched, and the files of its dead hooks.
    pub(super) fn add_files_of(&mut self, reading: &Reading, places: &Places) {
        let dead = reading.dead.iter().map(|dead| &dead.origin.file);
        let searched = reading.searched.iter().map(|searched| &searched.path);
        let searched = searched.filter(|path| places.resolve(path).is_file());
        self.files.extend(dead.chain(searched).cloned());
    }

    pub(super) fn merge(&mut self, other: Self) {
        self.diagnostics.extend(other.diagnostics);
        self.files.extend(other.files);
    }
}

/// The dead hooks in files for which the reader has reported no problem.
pub(super) fn unexplained_dead(reading: &Reading) -> impl Iterator<Item = &DeadHook> {
    let is_reported = |file: &str| reading.problems.iter().any(|one| one.diagnostic.file == file);
    reading.dead.iter().filter(move |dead| !is_reported(&dead.origin.file))
}
