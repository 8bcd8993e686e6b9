//! Where Claude Code keeps its files, which its environment can move.

use std::{
    io,
    path::{Path, PathBuf},
};

use hookspan_core::{
    Diagnostic, Places, Position, Scope,
    adapter::{Damage, Problem, Reading},
};

use super::rules;
use crate::{disk, syntax::document};

const MANAGED: &str = if cfg!(target_os = "macos") {
    "/Library/Application Support/ClaudeCode"
} else {
    "/etc/claude-code"
};

fn named_by(variable: &str, places: &Places) -> Option<PathBuf> {
    places.var(variable).map(|folder| places.resolve(&folder.to_string_lossy()))
}

/// The user's settings, skills, commands and agents.
pub(crate) fn user(places: &Places) -> PathBuf {
    named_by("CLAUDE_CONFIG_DIR", places).unwrap_or_else(|| places.home.join(".claude"))
}

/// The portable path of the file that holds the user's MCP servers and each project's state.
pub(crate) fn state_file(places: &Places) -> String {
    let folder = named_by("CLAUDE_CONFIG_DIR", places).unwrap_or_else(|| places.home.clone());
    in_home(&folder.join(".claude.json"), places)
}

/// Installed plugins and their marketplaces.
pub(crate) fn plugins(places: &Places) -> PathBuf {
    named_by("CLAUDE_CODE_PLUGIN_CACHE_DIR", places).unwrap_or_else(|| user(places).join("plugins"))
}

/// What an administrator has set for the whole machine.
pub(crate) fn managed(places: &Places) -> PathBuf {
    named_by("HOOKSPAN_CLAUDE_MANAGED_DIR", places).unwrap_or_else(|| MANAGED.into())
}

/// The portable path of a file of the user's, which must not depend on the project.
pub(crate) fn in_home(path: &Path, places: &Places) -> String {
    match path.strip_prefix(&places.home) {
        Ok(rest) => format!("~/{}", rest.to_string_lossy()),
        Err(_) => path.to_string_lossy().into_owned(),
    }
}

/// The folders above the project up to the root of its repository, nearest first.
pub(crate) fn above(places: &Places) -> Vec<&Path> {
    let mut folders: Vec<_> = places.project.ancestors().collect();
    let root = folders.iter().position(|folder| folder.join(".git").exists());
    folders.truncate(root.map_or(0, |root| root + 1));
    folders.into_iter().skip(1).filter(|folder| *folder != places.home).collect()
}

/// The entries of a folder, sorted. A folder that hookspan fails to list is a problem of `all`.
pub(crate) fn list(
    folder: &Path,
    scope: Scope,
    places: &Places,
    all: &mut Reading,
) -> Vec<PathBuf> {
    try_list(folder).unwrap_or_else(|error| {
        all.problems.push(unreadable(folder, &error, scope, places));
        Vec::new()
    })
}

/// As [`list`], but a failure of hookspan's own is an error.
pub(crate) fn try_list(folder: &Path) -> io::Result<Vec<PathBuf>> {
    match disk::list(folder) {
        Ok(mut paths) => {
            paths.sort();
            Ok(paths)
        }
        Err(error) if document::is_own_trouble(&error) => Err(error),
        Err(_) => Ok(Vec::new()),
    }
}

/// The problem of a place that may hold hooks and could not be read.
pub(crate) fn unreadable(path: &Path, error: &io::Error, scope: Scope, places: &Places) -> Problem {
    let why = format!("it cannot be read: {error}");
    let found = Diagnostic::new(&rules::NOT_READ, places.portable(path), Position::START, why);
    Problem { scope, damage: Damage::Unreadable, diagnostic: found }
}
