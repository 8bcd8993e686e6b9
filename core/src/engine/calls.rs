//! What is known only before a call runs, kept for the hooks that run after it.

use std::{
    collections::VecDeque,
    fs, io,
    path::{Path, PathBuf},
    sync::Mutex,
    time::{Duration, Instant},
};

use super::lock;
use crate::{Action, Original};

/// A call that the user refuses never ends, so the oldest are forgotten.
const MOST_CALLS: usize = 64;
/// Of a larger file, hooks are not told what it held.
const MOST_BYTES: u64 = 16 << 20;

/// The calls that have been let through and have not ended.
#[derive(Default)]
pub(super) struct Calls(Mutex<VecDeque<(String, Instant, Originals)>>);

/// The files that one call changes, as they were before it.
#[derive(Default)]
pub(super) struct Originals(Vec<(PathBuf, Option<Original>)>);

impl Originals {
    /// The file that `action` changes, if it is known.
    pub(super) fn of(&self, action: &Action) -> Option<Original> {
        let path = changed_file(action)?;
        self.0.iter().find(|(known, _)| known == path)?.1.clone()
    }
}

fn changed_file(action: &Action) -> Option<&PathBuf> {
    match action {
        Action::Write { path, .. } | Action::Edit { path, .. } | Action::Delete { path } => {
            Some(path)
        }
        Action::Move { from, .. } => Some(from),
        _ => None,
    }
}

fn read(path: &Path) -> Option<Original> {
    match path.metadata() {
        Ok(found) if found.is_file() && found.len() <= MOST_BYTES => {
            Some(Original::Text(String::from_utf8_lossy(&fs::read(path).ok()?).into_owned()))
        }
        Err(error) if error.kind() == io::ErrorKind::NotFound => Some(Original::Absent),
        _ => None,
    }
}

impl Calls {
    pub(super) fn begin(&self, key: String, actions: &[Action]) {
        let mut paths: Vec<_> = actions.iter().filter_map(changed_file).collect();
        paths.dedup();
        let files = Originals(paths.into_iter().map(|path| (path.clone(), read(path))).collect());
        let mut calls = lock(&self.0);
        if calls.len() == MOST_CALLS {
            calls.pop_front();
        }
        calls.push_back((key, Instant::now(), files));
    }

    /// How long the call took, and what it changed.
    pub(super) fn end(&self, key: &str) -> Option<(Duration, Originals)> {
        let mut calls = lock(&self.0);
        let index = calls.iter().rposition(|(known, ..)| known == key)?;
        let (_, began, files) = calls.remove(index)?;
        // omp lets all the calls of one reply through before it runs the first.
        for (path, original) in calls.iter_mut().flat_map(|(.., later)| &mut later.0) {
            if files.0.iter().any(|(changed, _)| changed == path) {
                *original = read(path);
            }
        }
        Some((began.elapsed(), files))
    }
}
