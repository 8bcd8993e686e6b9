//! How Codex finds hooks in a linked git worktree.
//!
//! It reads the `.codex/hooks.json` of the repository's first checkout, and only if the worktree
//! has a `.codex` folder of its own.

use hookspan_core::{Places, Scope, System};

use crate::{command::registration::entry_line, disk, git};

const HOOKS: &str = ".codex/hooks.json";

/// The file from which Codex loads the project's hooks, if the project is in a linked worktree.
pub(super) fn hooks_file(places: &Places) -> Option<String> {
    Some(git::in_first_checkout(&places.project)?.join(HOOKS).to_string_lossy().into_owned())
}

/// Why Codex would not call a bridge that is registered in this worktree, as a phrase.
pub(crate) fn unread(scope: Scope, places: &Places) -> Option<String> {
    let first = git::in_first_checkout(&places.project).filter(|_| scope == Scope::Project)?;
    let is_bridged =
        disk::start_of_text(&first.join(HOOKS)).contains(&entry_line::mark(System::Codex));
    (!is_bridged).then(|| {
        format!(
            "in a linked worktree Codex reads the hooks of the first checkout, {}; migrate there too",
            first.display()
        )
    })
}

/// Whether Codex calls the first checkout's bridge from this worktree.
pub(crate) fn calls_first_checkout(places: &Places) -> bool {
    places.resolve(".codex").is_dir() && unread(Scope::Project, places).is_none()
}

/// The warning that a new worktree would have no `.codex` folder, and so no guard.
pub(crate) fn uncommitted(scope: Scope, places: &Places) -> Option<String> {
    git::root(&places.project).filter(|_| scope == Scope::Project)?;
    (!git::may_track(&places.project.join(HOOKS))).then(|| {
        format!(
            "{HOOKS} is not committed. Until it is, Codex runs no hook in a new worktree, such as that of `codex --worktree`."
        )
    })
}
