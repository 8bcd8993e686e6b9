//! Finds the code that a Codex handler runs.

use hookspan_core::{Fault, Hook, Places};

use crate::command::source::{
    line::{self, Folders},
    obstacles::Search,
    words::{self, Code},
};

/// Codex sets no variable for the project, so commands ask git for it.
pub(crate) fn folders(hook: &Hook, places: &Places) -> Folders {
    let asks_git = hook.handler.summary().contains("git rev-parse --show-toplevel");
    let root = asks_git.then(|| crate::git::root(&places.project)).flatten();
    let named = Vec::from_iter(root.map(|root| ("", root.into())));
    Folders { project: places.project.clone(), home: places.home.clone(), named }
}

pub(crate) fn read(hook: &Hook, places: &Places) -> Code {
    words::read(hook, folders(hook, places))
}

pub(crate) fn obstacles(hook: &Hook, places: &Places) -> Vec<Fault> {
    let mut search = Search::new(hook, places, folders(hook, places), None);
    line::line(hook).inspect(|script| search.line(script));
    search.found
}
