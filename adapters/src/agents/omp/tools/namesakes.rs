//! Finds the files that omp may open in place of one that is missing.
//!
//! Where this search and omp's could differ, this one finds more. So if it finds one file, omp
//! opens that one or none.

use std::{
    collections::HashMap,
    path::{Path, PathBuf},
};

use super::path;

/// How many entries are looked at. omp itself gives up after five seconds.
pub(super) const SEARCH_LIMIT: usize = 500_000;

/// At how many places a missing path is cut, to find the file before a member or a selector.
const CUTS: usize = 8;

/// How a tool looks for a missing file.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Search {
    /// By the end of its path, outside ignored folders and `node_modules`.
    Read,
    /// The same, but inside `node_modules` too.
    Edit,
    /// By its name alone, among all files that the model may have read.
    Hashline,
}

/// For each of the `missing` files, those below `cwd` that omp may take for it; or `None` if
/// there are more than `limit` entries to look at.
pub(super) fn find(
    missing: &[PathBuf],
    search: Search,
    cwd: &Path,
    limit: usize,
) -> Option<Vec<Vec<PathBuf>>> {
    let mut found = vec![Vec::new(); missing.len()];
    let mut by_name: HashMap<String, Vec<(usize, PathBuf)>> = HashMap::new();
    for (index, file) in missing.iter().enumerate() {
        for ending in endings(file, search, cwd) {
            let name = ending.file_name().unwrap_or_default().to_string_lossy().into_owned();
            by_name.entry(name).or_default().push((index, ending));
        }
    }
    if by_name.is_empty() {
        return Some(found);
    }
    let names_packages = |file: &PathBuf| file.to_string_lossy().contains("node_modules");
    let in_packages = search != Search::Read || missing.iter().any(names_packages);
    for (count, entry) in walk(cwd, search, in_packages).flatten().enumerate() {
        if count == limit {
            return None;
        }
        let whole = entry.path().to_string_lossy();
        let whole = path::plain_spaces(&whole);
        let untagged = without_tag(&whole).filter(|_| search == Search::Edit);
        for spelling in [&*whole].into_iter().chain(untagged.as_deref()) {
            let name = spelling.rsplit('/').next().unwrap_or(spelling);
            for (index, ending) in by_name.get(name).into_iter().flatten() {
                if Path::new(spelling).ends_with(ending) {
                    found[*index].push(entry.path().to_owned());
                }
            }
        }
    }
    Some(found)
}

/// `a/[b]` for `a/[b#ABCD]`. A missing path has lost its tag by now, and omp searches with it.
fn without_tag(path: &str) -> Option<String> {
    Some(format!("{}]", path::before_tag(path.strip_suffix(']')?)?))
}

/// How the path of a file that stands in for `file` may end.
fn endings(file: &Path, search: Search, cwd: &Path) -> Vec<PathBuf> {
    let ending = match file.strip_prefix(cwd) {
        Ok(ending) => ending,
        Err(_) if search == Search::Hashline => file,
        Err(_) => return Vec::new(),
    };
    let ending = ending.to_string_lossy().replace('\\', "/");
    let ending = ending.trim_start_matches("./").trim_end_matches('/');
    let cuts = ending.match_indices([':', '?']).take(if search == Search::Read { CUTS } else { 0 });
    let heads = cuts.map(|(cut, _)| &ending[..cut]).chain([ending]);
    let name = |head| if search == Search::Hashline { str::rsplit(head, '/').next() } else { None };
    // `edit` takes `[slug]` for `slug`, but if that is missing it searches for the path as written.
    let written = (search == Search::Edit).then(|| format!("[{ending}]").into());
    heads.map(|head| name(head).unwrap_or(head).into()).chain(written).collect()
}

fn walk(cwd: &Path, search: Search, in_packages: bool) -> ignore::Walk {
    let ignores = search != Search::Hashline;
    let in_repository = crate::git::root(cwd).is_some();
    let mut walk = ignore::WalkBuilder::new(cwd);
    walk.standard_filters(ignores).hidden(false).require_git(in_repository);
    walk.parents(ignores && in_repository).git_global(ignores && in_repository);
    walk.filter_entry(move |entry| {
        entry.file_name() != ".git" && (in_packages || entry.file_name() != "node_modules")
    });
    walk.build()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::agents::omp::Project;

    #[test]
    fn a_search_that_is_cut_short_says_so() {
        let project = Project::with(&[("a/x", ""), ("b/y", "")]);
        let missing = [project.places.resolve("x")];
        let cwd = &project.places.project;
        assert_eq!(find(&missing, Search::Read, cwd, 3), None);
        assert_eq!(find(&missing, Search::Read, cwd, 9), Some(vec![vec![cwd.join("a/x")]]));
    }
}
