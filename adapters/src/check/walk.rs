//! Lists the user's own files below a folder.
//!
//! The walker of the `ignore` crate would read a `.gitignore` that is a link to a device.

use std::{
    fs, io,
    path::{Path, PathBuf},
};

use ignore::gitignore::Gitignore;

use crate::disk;

/// Folders that hold other people's files.
const FOREIGN: [&str; 4] = [".git", "node_modules", "site-packages", ".hookspan"];
/// The ignore files of a folder in a git repository, weakest first. Elsewhere only the last counts.
const IGNORE_FILES: [&str; 3] = [".git/info/exclude", ".gitignore", ".ignore"];

/// A path, or a folder that cannot be listed.
type Entry = Result<PathBuf, (PathBuf, io::Error)>;

/// `folder` and everything below it that is not ignored, sorted. Links are not followed.
pub(super) fn below(folder: &Path) -> Vec<Entry> {
    let mut found = vec![Ok(folder.into())];
    let in_git = crate::git::root(folder).is_some();
    descend(folder, in_git, &mut Vec::new(), &mut found);
    found
}

fn descend(folder: &Path, in_git: bool, rules: &mut Vec<Gitignore>, found: &mut Vec<Entry>) {
    let mut entries = match fs::read_dir(folder).and_then(Iterator::collect::<io::Result<Vec<_>>>) {
        Ok(entries) => entries,
        Err(error) => return found.push(Err((folder.into(), error))),
    };
    entries.retain(|entry| !FOREIGN.iter().any(|name| entry.file_name() == *name));
    entries.sort_by_key(fs::DirEntry::file_name);
    let outer = rules.len();
    let in_git = in_git || folder.join(".git").exists();
    let files = if in_git { &IGNORE_FILES[..] } else { &IGNORE_FILES[2..] };
    rules.extend(files.iter().map(|file| disk::ignore_rules(folder, file)));
    for entry in entries {
        let path = entry.path();
        let is_folder = entry.file_type().is_ok_and(|kind| kind.is_dir());
        let mut verdicts = rules.iter().rev().map(|rules| rules.matched(&path, is_folder));
        if verdicts.find(|verdict| !verdict.is_none()).is_some_and(|verdict| verdict.is_ignore()) {
            continue;
        }
        found.push(Ok(path.clone()));
        if is_folder {
            descend(&path, in_git, rules, found);
        }
    }
    rules.truncate(outer);
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::fixture::Project;

    #[test]
    fn the_nearest_ignore_file_decides_and_other_peoples_folders_are_left_out() {
        let project = Project::with(&[
            (".git/info/exclude", "mine"),
            (".gitignore", "*.ts\n/build/"),
            ("a/.gitignore", "!kept.ts"),
        ]);
        for file in
            ["mine", "a.ts", "a/kept.ts", "a/b.ts", "b/kept.ts", "build/a", "node_modules/a"]
        {
            project.write(file, "");
        }
        let found = below(&project.places.project).into_iter().flatten();
        let found: Vec<_> = found.map(|path| project.places.portable(&path)).collect();
        assert_eq!(found, [".", ".gitignore", "a", "a/.gitignore", "a/kept.ts", "b"]);
    }
}
