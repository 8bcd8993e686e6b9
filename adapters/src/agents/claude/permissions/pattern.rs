//! Patterns for files, which Claude Code reads like the lines of a `.gitignore`, in any case.

use std::{
    fs,
    path::{Path, PathBuf},
};

use hookspan_core::absolute;
use ignore::gitignore::{Gitignore, GitignoreBuilder};

/// The most symbolic links that the system follows in one path.
const MAX_LINKS: usize = 40;

pub(crate) struct Pattern(Gitignore);

impl Pattern {
    /// `None` if a line is not a valid pattern.
    pub(crate) fn new<'a>(lines: impl IntoIterator<Item = &'a str>) -> Option<Self> {
        let mut builder = GitignoreBuilder::new("");
        for line in lines {
            // A pattern has no alternatives in braces.
            let line = line.to_lowercase().replace('{', "[{]").replace('}', "[}]");
            builder.add_line(None, &line).ok()?;
        }
        builder.build().ok().map(Self)
    }

    /// Whether it matches the relative `path` or a folder on the way there.
    pub(crate) fn matches(&self, path: &Path) -> bool {
        let path = PathBuf::from(path.to_string_lossy().to_lowercase());
        let parts = path.ancestors().filter(|part| !part.as_os_str().is_empty());
        parts.enumerate().any(|(up, part)| self.0.matched(part, up > 0).is_ignore())
    }
}

/// `path`, and what it becomes when its links are followed, even to a file that is not there.
pub(crate) fn names(path: PathBuf) -> Vec<PathBuf> {
    let follow = |path: &PathBuf| {
        let ancestors: Vec<_> = path.ancestors().collect();
        let (link, target) =
            ancestors.iter().rev().find_map(|part| Some((*part, fs::read_link(part).ok()?)))?;
        let followed = link.parent()?.join(target).join(path.strip_prefix(link).ok()?);
        Some(absolute(&followed.to_string_lossy(), Path::new("/"), Path::new("/")))
    };
    let real = std::iter::successors(follow(&path), follow).take(MAX_LINKS).last();
    [path].into_iter().chain(real).collect()
}
