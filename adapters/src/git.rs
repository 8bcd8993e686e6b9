//! Reads what git's own files say about a checkout.
//!
//! A bridge needs this on every event, so git itself is not run. Only [`tracking`] runs it.

pub(crate) mod tracking;

use std::{
    fs,
    path::{Path, PathBuf},
};

use hookspan_core::absolute;

use crate::disk;

/// Far above the index of a very large repository.
const INDEX_LIMIT: u64 = 512 << 20;

/// The root of the checkout that holds `path`. A sandbox may leave an empty `.git`, which does not count.
pub(crate) fn root(path: &Path) -> Option<&Path> {
    path.ancestors().find(|folder| {
        let git = folder.join(".git");
        git.join("HEAD").exists() || git.metadata().is_ok_and(|it| it.is_file() && it.len() > 0)
    })
}

/// The path of `folder` relative to its checkout's root. `None` at the root or outside a checkout.
pub(crate) fn below_root(folder: &Path) -> Option<&Path> {
    folder.strip_prefix(root(folder)?).ok().filter(|rest| !rest.as_os_str().is_empty())
}

/// The same folder in the repository's first checkout, if `folder` is in a linked worktree.
pub(crate) fn in_first_checkout(folder: &Path) -> Option<PathBuf> {
    let worktree = root(folder)?;
    let pointer = disk::start_of_text(&worktree.join(".git"));
    let (first, _) = pointer.strip_prefix("gitdir: ")?.rsplit_once("/.git/worktrees/")?;
    let first = absolute(first, worktree, worktree);
    Some(first.join(folder.strip_prefix(worktree).ok()?).components().collect())
}

/// Whether git may track `file`, whose folder has no link in its path.
///
/// The usual index lists every path in full. With any other form, assume that the file is tracked.
pub(crate) fn may_track(file: &Path) -> bool {
    let Some(top) = file.parent().and_then(root) else { return false };
    let git = top.join(".git");
    let index = match disk::read(&git.join("index"), INDEX_LIMIT) {
        Ok(index) => index,
        Err(error) => return !(git.is_dir() && disk::is_absent(&error)),
    };
    let mut beside = fs::read_dir(git).into_iter().flatten().flatten();
    let is_split =
        beside.any(|file| file.file_name().to_string_lossy().starts_with("sharedindex."));
    let name = file.strip_prefix(top).unwrap_or(file).as_os_str().as_encoded_bytes();
    // Version 4 leaves out what a path shares with the one before, and macOS ignores case.
    is_split
        || !matches!(index.get(4..8), Some([0, 0, 0, 2 | 3]))
        || index.windows(name.len()).any(|spelt| spelt.eq_ignore_ascii_case(name))
}
