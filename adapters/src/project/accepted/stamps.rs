//! Tells whether files have changed, without reading them.

use std::{
    collections::BTreeMap,
    fs::Metadata,
    os::unix::fs::MetadataExt,
    path::{Path, PathBuf},
};

use serde::{Deserialize, Serialize};

/// A file's inode, size and ctime. No program can set the ctime, so every write changes the stamp.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(super) struct Stamp(u64, u64, i64, i64);

impl Stamp {
    pub(super) fn of(file: &Metadata) -> Self {
        Self(file.ino(), file.len(), file.ctime(), file.ctime_nsec())
    }
}

pub(super) type Stamps = BTreeMap<PathBuf, Stamp>;

/// The files that are new, removed or changed.
pub(super) fn differing<'a>(old: &'a Stamps, new: &'a Stamps) -> impl Iterator<Item = &'a Path> {
    let gone_or_changed = old.iter().filter(|(path, stamp)| new.get(*path) != Some(stamp));
    let added = new.iter().filter(|(path, _)| !old.contains_key(*path));
    gone_or_changed.chain(added).map(|(path, _)| path.as_path())
}
