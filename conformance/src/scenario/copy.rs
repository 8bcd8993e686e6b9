//! Copies a project for one test, and links its large ignored folders instead of copying them.

use std::collections::HashSet;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};
use std::{fs, io};

/// Folders that hold hooks, which are copied even where git ignores them.
const AGENT_FOLDERS: &[&str] = &[
    ".claude",
    ".omp",
    ".aru",
    ".agents",
    ".codex",
    ".opencode",
    ".github",
    ".gemini",
    ".hookspan",
];
/// Folders of installed packages, which are linked even where git does not ignore them.
const PACKAGE_FOLDERS: [&str; 2] = ["node_modules", ".venv"];

/// Copies `from` into `to`, keeping files that are already there. A folder that git ignores is
/// linked, so that hooks still find installed tools.
pub(super) fn project(from: &Path, to: &Path) -> io::Result<()> {
    let mut walk = ignore::WalkBuilder::new(from);
    walk.hidden(false).require_git(false).git_global(false).ignore(false).parents(false);
    walk.filter_entry(|entry| {
        entry.file_name() != ".git" && !is_among(entry.path(), &PACKAGE_FOLDERS)
    });
    let kept = walk.build().flatten().map(ignore::DirEntry::into_path).collect();
    Copy { from, to, kept }.folder(Path::new(""), false)
}

/// Makes `to` the root of an empty repository, with the hooks that the repository at `from` has for its packages.
pub(super) fn repository_hooks(from: &Path, to: &Path) -> io::Result<()> {
    const HOOKS: &str = ".github/hooks";
    for folder in [".git/objects", ".git/refs"] {
        fs::create_dir_all(to.join(folder))?;
    }
    fs::write(to.join(".git/HEAD"), "ref: refs/heads/main\n")?;
    if !from.join(HOOKS).is_dir() {
        return Ok(());
    }
    Copy { from, to, kept: HashSet::new() }.folder(Path::new(HOOKS), true)
}

fn is_among(path: &Path, names: &[&str]) -> bool {
    names.iter().any(|name| path.ends_with(name))
}

/// Whether a link leads back to a folder on the path to it.
fn loops(link: &Path) -> bool {
    let target = link.canonicalize().ok();
    link.ancestors().skip(1).any(|above| above.canonicalize().ok() == target)
}

struct Copy<'a> {
    from: &'a Path,
    to: &'a Path,
    /// The paths that git does not ignore.
    kept: HashSet<PathBuf>,
}

impl Copy<'_> {
    fn folder(&self, folder: &Path, whole: bool) -> io::Result<()> {
        fs::create_dir_all(self.to.join(folder))?;
        for entry in fs::read_dir(self.from.join(folder))? {
            let entry = entry?;
            let is_git = folder.ends_with(".git");
            let kind = entry.file_type()?;
            let source = entry.path();
            let path = folder.join(entry.file_name());
            let copy = self.to.join(&path);
            let holds_hooks = is_among(&path, AGENT_FOLDERS);
            if is_git && path.ends_with("objects") {
                // The copy borrows the repository's objects, and keeps any new ones to itself.
                fs::create_dir_all(copy.join("info"))?;
                fs::write(copy.join("info/alternates"), source.as_os_str().as_encoded_bytes())?;
            } else if kind.is_dir() || (holds_hooks && source.is_dir() && !loops(&source)) {
                let whole = whole || holds_hooks || path.ends_with(".git");
                let is_stage = self.to.starts_with(&source) && !whole;
                if (whole || self.kept.contains(&source))
                    && !is_among(&path, &PACKAGE_FOLDERS)
                    && !is_stage
                {
                    self.folder(&path, whole)?;
                } else if !copy.exists() {
                    symlink(&source, &copy)?;
                }
            } else if copy.exists() || path.ends_with(".git") {
                // A worktree's `.git` file would lead the copy's commits into the real repository.
            } else if kind.is_symlink() {
                let target = source.canonicalize().or_else(|_| fs::read_link(&source))?;
                symlink(
                    target
                        .strip_prefix(self.from)
                        .map_or_else(|_| target.clone(), |inside| self.to.join(inside)),
                    &copy,
                )?;
            } else if kind.is_file() {
                let _no_forks = crate::process::hold_forks();
                fs::copy(&source, &copy).map_err(|error| {
                    io::Error::other(format!("cannot copy {}: {error}", source.display()))
                })?;
            }
        }
        Ok(())
    }
}
