//! Tests whether a file matches the pattern of a rule such as `Write(src/**)`.

use std::{
    fs,
    path::{Path, PathBuf},
};

use hookspan_core::{absolute, adapter::PathBase};
use ignore::gitignore::GitignoreBuilder;

use super::wildcard;

/// The most symbolic links that the system follows in one path.
const MAX_LINKS: usize = 40;

/// Claude Code tests the file by the name that it is given and by its real one, in any case.
pub(super) fn matches(written: &str, path: &str, at: PathBase<'_>, project: &Path) -> bool {
    let (base, pattern) = match written.as_bytes() {
        [b'/', b'/', ..] => (Path::new("/"), &written[1..]),
        [b'~', b'/', ..] => (at.home, &written[1..]),
        [b'/', ..] => (project, written),
        [b'.', b'/', ..] => (at.cwd, &written[2..]),
        _ => (at.cwd, written),
    };
    // A pattern has no alternatives in braces.
    let pattern = pattern.to_lowercase().replace('{', "[{]").replace('}', "[}]");
    let mut builder = GitignoreBuilder::new("");
    let Ok(rules) = builder.add_line(None, &pattern).and_then(|builder| builder.build()) else {
        return true;
    };
    // Claude Code knows its folders by their real names, where another agent may not.
    let bases = names(base.into());
    names(at.absolute(path.trim())).iter().any(|name| {
        let mut below = bases.iter().filter_map(|base| name.strip_prefix(base).ok());
        let fits = |rest: &Path| {
            let rest = rest.to_string_lossy().to_lowercase();
            rules.matched_path_or_any_parents(rest, false).is_ignore()
        };
        // So `*.md` also matches outside the project.
        below.any(fits) || written.starts_with('*') && wildcard(written, &name.to_string_lossy())
    })
}

/// `path`, and what it becomes when its links are followed, even to a file that is not there.
fn names(path: PathBuf) -> Vec<PathBuf> {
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
