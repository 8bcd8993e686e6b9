//! The folder that `pack` generates, held in memory, and written whole or not at all.

use std::{
    collections::BTreeMap,
    fs,
    io::{self, Write},
    os::unix::fs::{OpenOptionsExt, PermissionsExt},
    path::{Path, PathBuf},
};

use crate::{disk, syntax::text::is_same_text};

/// The largest file that is copied.
const FILE_LIMIT: u64 = 256 << 20;

/// The files below a folder, by their paths in it.
pub(super) type Tree = BTreeMap<PathBuf, File>;

#[derive(Clone, Debug)]
pub(super) struct File {
    bytes: Vec<u8>,
    is_executable: bool,
}

impl File {
    pub(super) fn of_text(text: String) -> Self {
        Self { bytes: text.into_bytes(), is_executable: false }
    }

    pub(super) fn read(path: &Path) -> io::Result<Self> {
        let is_executable = path.metadata()?.permissions().mode() & 0o100 != 0;
        Ok(Self { bytes: disk::read(path, FILE_LIMIT)?, is_executable })
    }

    /// A checkout may have changed the line ends.
    pub(super) fn is_same(&self, other: &Self) -> bool {
        let texts = str::from_utf8(&self.bytes).ok().zip(str::from_utf8(&other.bytes).ok());
        self.is_executable == other.is_executable
            && (self.bytes == other.bytes || texts.is_some_and(|(a, b)| is_same_text(a, b)))
    }
}

/// Makes `folder` hold `tree` alone, or removes it if that is empty.
pub(super) fn replace(folder: &Path, tree: &Tree) -> io::Result<()> {
    let parent = folder.parent().unwrap_or(folder);
    fs::create_dir_all(parent)?;
    // Dropping this removes the old folder, or else a new one that was not finished.
    let drafts = tempfile::Builder::new().prefix("draft-").tempdir_in(parent)?;
    let new = drafts.path().join("new");
    let old = drafts.path().join("old");
    for (path, file) in tree {
        let path = new.join(path);
        fs::create_dir_all(path.parent().unwrap_or(&new))?;
        let mode = if file.is_executable { 0o777 } else { 0o666 };
        let mut open = fs::File::options().write(true).create_new(true).mode(mode).open(path)?;
        open.write_all(&file.bytes)?;
    }
    if folder.exists() {
        fs::rename(folder, &old)?;
    }
    if tree.is_empty() {
        return Ok(());
    }
    fs::rename(new, folder).inspect_err(|_| drop(fs::rename(old, folder)))
}
