//! Keeps a call's start time and the old contents of its files, for the hooks that run after it.

use std::{
    collections::VecDeque,
    fs, io,
    path::{Path, PathBuf},
    sync::Mutex,
    time::{Duration, SystemTime},
};

use super::{Note, Setup, lock};
use crate::{Action, Original};

/// A call that the user refuses never ends, so the oldest are forgotten.
const MOST_CALLS: usize = 64;
/// Hooks are not given the old contents of a larger file.
const MOST_BYTES: u64 = 16 << 20;

/// The calls that have been let through and have not ended.
#[derive(Default)]
pub(super) struct Calls(Mutex<VecDeque<(String, SystemTime, Originals)>>);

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
    pub(super) fn begin(&self, setup: &Setup, key: String, actions: &[Action]) {
        let mut paths: Vec<_> = actions.iter().filter_map(changed_file).collect();
        paths.dedup();
        let files = Originals(paths.into_iter().map(|path| (path.clone(), read(path))).collect());
        if setup.worker_key.is_some() {
            // Without the record, hooks are told less.
            return drop(store(setup, &key, &files));
        }
        let mut calls = lock(&self.0);
        if calls.len() == MOST_CALLS {
            calls.pop_front();
        }
        calls.push_back((key, SystemTime::now(), files));
    }

    /// How long the call took, and what it changed.
    pub(super) fn end(&self, setup: &Setup, key: &str) -> Option<(Duration, Originals)> {
        if setup.worker_key.is_some() {
            return take(setup, key);
        }
        let mut calls = lock(&self.0);
        let index = calls.iter().rposition(|(known, ..)| known == key)?;
        let (_, began, files) = calls.remove(index)?;
        // omp lets all the calls of one reply through before it runs the first.
        for (path, original) in calls.iter_mut().flat_map(|(.., later)| &mut later.0) {
            if files.0.iter().any(|(changed, _)| changed == path) {
                *original = read(path);
            }
        }
        Some((began.elapsed().unwrap_or_default(), files))
    }
}

/// When a call began, and the text of each known file, or none if it was not there.
type Record = (SystemTime, Vec<(PathBuf, Option<String>)>);

fn note(setup: &Setup, key: &str) -> io::Result<Note> {
    setup.session_state().note(("call", &setup.worker_key, key))
}

/// Leaves a call for the process that answers the event after it.
fn store(setup: &Setup, key: &str, files: &Originals) -> io::Result<()> {
    let text = |original: &Original| {
        if let Original::Text(text) = original { Some(text.clone()) } else { None }
    };
    let known = files
        .0
        .iter()
        .filter_map(|(path, original)| Some((path.clone(), text(original.as_ref()?))));
    let record: Record = (SystemTime::now(), known.collect());
    note(setup, key)?.write(&serde_json::to_string(&record)?)
}

fn take(setup: &Setup, key: &str) -> Option<(Duration, Originals)> {
    let (began, files): Record = serde_json::from_str(&note(setup, key).ok()?.take()?).ok()?;
    let files = files
        .into_iter()
        .map(|(path, text)| (path, Some(text.map_or(Original::Absent, Original::Text))));
    Some((began.elapsed().unwrap_or_default(), Originals(files.collect())))
}
