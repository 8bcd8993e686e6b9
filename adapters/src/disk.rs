//! Reads untrusted files without blocking, and only up to a size limit.
//!
//! A cloned repository can hold a link to a device, a terminal or an endless file in `/proc`.

use std::{
    fs::{self, File},
    io::{self, ErrorKind, Read},
    os::unix::fs::OpenOptionsExt,
    path::{Path, PathBuf},
    thread,
    time::Duration,
};

use hookspan_core::Places;
use ignore::gitignore::{Gitignore, GitignoreBuilder};
use rustix::{fs::OFlags, io::Errno};

/// Far above any real list of plugins, package manifest or ignore file.
pub(crate) const SMALL: u64 = 1 << 20;

/// Calls `open`, and retries for a few seconds while running hooks hold all file descriptors. Otherwise
/// a reader could mistake that error for a missing file.
fn retry_without_descriptors<T>(open: impl Fn() -> io::Result<T>) -> io::Result<T> {
    for _ in 0..500 {
        match open() {
            Err(error)
                if matches!(Errno::from_io_error(&error), Some(Errno::MFILE | Errno::NFILE)) =>
            {
                thread::sleep(Duration::from_millis(20))
            }
            opened => return opened,
        }
    }
    open()
}

/// A folder's entries, in the file system's order.
pub(crate) fn list(folder: &Path) -> io::Result<Vec<PathBuf>> {
    retry_without_descriptors(|| fs::read_dir(folder))?.map(|entry| Ok(entry?.path())).collect()
}

/// The first `limit` bytes of a regular file.
pub(crate) fn head(path: &Path, limit: u64) -> io::Result<Vec<u8>> {
    head_of(path, &path.metadata()?, limit)
}

/// Opening a device can have side effects, so the file's type is checked first.
fn head_of(path: &Path, found: &fs::Metadata, limit: u64) -> io::Result<Vec<u8>> {
    if !found.is_file() {
        let why = if found.is_dir() { "it is a folder" } else { "it is not a regular file" };
        return Err(io::Error::other(why));
    }
    let file = retry_without_descriptors(|| {
        File::options().read(true).custom_flags(OFlags::NONBLOCK.bits() as i32).open(path)
    })?;
    let mut bytes = Vec::with_capacity(found.len().min(limit) as usize + 1);
    file.take(limit).read_to_end(&mut bytes)?;
    Ok(bytes)
}

/// A regular file of at most `limit` bytes, which is a whole number of MiB.
pub(crate) fn read(path: &Path, limit: u64) -> io::Result<Vec<u8>> {
    let too_large = || {
        io::Error::new(ErrorKind::FileTooLarge, format!("it is larger than {} MiB", limit >> 20))
    };
    let found = path.metadata()?;
    if found.len() > limit {
        return Err(too_large());
    }
    // A file in `/proc` claims to be empty.
    Some(head_of(path, &found, limit + 1)?)
        .filter(|bytes| bytes.len() as u64 <= limit)
        .ok_or_else(too_large)
}

/// Parses a small JSON file as Bun does, skipping a byte order mark.
pub(crate) fn json(path: &Path) -> Option<serde_json::Value> {
    let bytes = read(path, SMALL).ok()?;
    hookspan_core::json::parse(bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&bytes)).ok()
}

/// Whether reading failed because there is no such file.
pub(crate) fn is_absent(error: &io::Error) -> bool {
    matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory)
}

/// The start of a file's text, which is enough to tell its kind. Empty if it cannot be read.
pub(crate) fn start_of_text(path: &Path) -> String {
    String::from_utf8_lossy(&head(path, SMALL).unwrap_or_default()).into_owned()
}

/// The portable paths of a folder's entries.
pub(crate) fn entries(places: &Places, folder: &str) -> Vec<String> {
    list(&places.resolve(folder)).into_iter().flatten().map(|path| places.portable(&path)).collect()
}

/// The patterns that `file` has for `folder`. Like git, it skips a line that is not a valid pattern.
pub(crate) fn ignore_rules(folder: &Path, file: &str) -> Gitignore {
    let mut builder = GitignoreBuilder::new(folder);
    for line in start_of_text(&folder.join(file)).trim_start_matches('\u{feff}').lines() {
        let _ = builder.add_line(None, line);
    }
    builder.build().unwrap_or_else(|_| Gitignore::empty())
}
