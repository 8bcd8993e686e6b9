//! Finds programs as a shell would.

use std::{
    env,
    ffi::OsStr,
    os::unix::fs::PermissionsExt,
    path::{Path, PathBuf},
};

/// Whether `path` leads to a regular file that somebody may run.
pub fn is_executable(path: &Path) -> bool {
    path.metadata().is_ok_and(|file| file.is_file() && file.permissions().mode() & 0o111 != 0)
}

/// Every program of this name in `search`, a value of `PATH`, in order.
///
/// An absolute name finds itself. A relative entry of `search` gives a relative path.
pub fn find_programs(name: &Path, search: &OsStr) -> impl Iterator<Item = PathBuf> {
    env::split_paths(search).map(move |folder| folder.join(name)).filter(|path| is_executable(path))
}
