//! Tests whether a file matches the pattern of a rule such as `Write(src/**)`.

use std::path::Path;

use hookspan_core::adapter::PathBase;

use crate::agents::claude::permissions::{
    pattern::{Pattern, names},
    rule::wildcard,
};

/// Claude Code tests the file by the name that it is given and by its real one, in any case.
pub(super) fn matches(written: &str, path: &str, at: PathBase<'_>, project: &Path) -> bool {
    let (base, pattern) = match written.as_bytes() {
        [b'/', b'/', ..] => (Path::new("/"), &written[1..]),
        [b'~', b'/', ..] => (at.home, &written[1..]),
        [b'/', ..] => (project, written),
        [b'.', b'/', ..] => (at.cwd, &written[2..]),
        _ => (at.cwd, written),
    };
    let Some(pattern) = Pattern::new([pattern]) else { return true };
    // Claude Code knows its folders by their real names, where another agent may not.
    let bases = names(base.into());
    names(at.absolute(path.trim())).iter().any(|name| {
        let mut below = bases.iter().filter_map(|base| name.strip_prefix(base).ok());
        // So `*.md` also matches outside the project.
        below.any(|rest| pattern.matches(rest))
            || written.starts_with('*') && wildcard(written, &name.to_string_lossy())
    })
}
