//! Finds the project that a folder is part of.

use std::path::Path;

use crate::{agents::ADAPTERS, own_files};

/// The nearest folder from `start` upwards that has an agent's files or a bridge, or else `start`.
/// It is never above the root of a git repository, and never the home folder or above it.
pub fn find_project<'a>(start: &'a Path, home: &Path) -> &'a Path {
    let marks: Vec<_> = ADAPTERS
        .iter()
        .flat_map(|adapter| adapter.locations())
        .chain(&[own_files::FOLDER])
        .collect();
    for folder in start.ancestors().take_while(|folder| !home.starts_with(folder)) {
        if marks.iter().any(|mark| folder.join(mark).exists()) {
            return folder;
        } else if folder.join(".git").exists() {
            break;
        }
    }
    start
}
