//! Lists the files of a plugin that its users get: those that git does not ignore.

use std::{
    collections::BTreeSet,
    path::{Path, PathBuf},
};

use ignore::WalkBuilder;

use crate::{git::tracking::Tracking, own_files::FOLDER};

/// Folders that are no part of what a plugin runs, or that running it leaves behind.
const LEFT_OUT: [&str; 4] = [".git", ".github", FOLDER, "__pycache__"];

/// The paths of the files below `root`, from there. Outside a repository, `.gitignore` still counts.
pub(super) fn published(root: &Path, tracking: &Tracking) -> BTreeSet<PathBuf> {
    let mut walk = WalkBuilder::new(root);
    walk.hidden(false).ignore(false).require_git(false);
    // An ignore file further up may be that of another repository, such as a home folder's.
    walk.parents(crate::git::root(root).is_some());
    walk.filter_entry(|entry| entry.file_name() != ".git");
    let found = walk.build().flatten().map(ignore::DirEntry::into_path);
    // A file that was added by force is published although a rule ignores it.
    let mut all: BTreeSet<_> = found.chain(tracking.tracked_below(root)).collect();
    for link in
        Vec::from_iter(all.iter().filter(|path| path.is_symlink() && path.is_dir()).cloned())
    {
        let Ok(target) = link.canonicalize() else { continue };
        let below = all.iter().filter_map(|path| path.strip_prefix(&target).ok());
        all.extend(Vec::from_iter(below.map(|rest| link.join(rest))));
    }
    // A link must not bring in a file that is not published itself.
    let is_published = |path: &&PathBuf| {
        path.is_file() && path.canonicalize().is_ok_and(|real| all.contains(&real))
    };
    let relative = all.iter().filter(is_published).filter_map(|path| path.strip_prefix(root).ok());
    let wanted =
        relative.filter(|path| path.iter().all(|part| LEFT_OUT.iter().all(|out| part != *out)));
    wanted.map(Path::to_owned).collect()
}

/// The paths of all files below `folder`, from there, but for what running the hooks leaves behind.
pub(super) fn present(folder: &Path) -> BTreeSet<PathBuf> {
    let mut walk = WalkBuilder::new(folder);
    walk.standard_filters(false).filter_entry(|entry| entry.file_name() != "__pycache__");
    let files = walk.build().flatten().filter(|entry| !entry.path().is_dir());
    files.filter_map(|entry| Some(entry.path().strip_prefix(folder).ok()?.into())).collect()
}
