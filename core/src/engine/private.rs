//! The folder for sockets and scratch files, which no other user can open.

use std::{
    fs::{self, DirBuilder},
    io,
    os::unix::fs::{DirBuilderExt, MetadataExt},
    path::{Path, PathBuf},
};

use rustix::{
    io::Errno,
    process::{Pid, geteuid, test_kill_process},
};

use crate::Places;

/// A socket's whole path must fit in 104 bytes on macOS.
const LONGEST_BASE: usize = 56;

/// Whether the private folder can be made in `base`, with room for the path of a socket.
pub fn is_usable_base(base: &Path) -> bool {
    base.is_absolute() && base.as_os_str().len() <= LONGEST_BASE
}

/// The folder in which the private folder usually lies.
pub fn usual_base(places: &Places) -> PathBuf {
    let named = ["XDG_RUNTIME_DIR", "TMPDIR"].into_iter().filter_map(|name| places.var(name));
    named
        .map(PathBuf::from)
        .find(|base| is_usable_base(base) && base.is_dir())
        .unwrap_or_else(|| "/tmp".into())
}

/// The folder for hookspan's own state that only this user can open, made if need be. It does not
/// outlast the machine's temporary files.
pub fn private_folder(places: &Places) -> io::Result<PathBuf> {
    folder_in(&usual_base(places))
}

pub(super) fn folder_in(base: &Path) -> io::Result<PathBuf> {
    let user = geteuid().as_raw();
    let root = base.join(format!("hookspan-{user}"));
    let found = fs::symlink_metadata(&root).or_else(|_| {
        DirBuilder::new().recursive(true).mode(0o700).create(&root)?;
        fs::symlink_metadata(&root)
    });
    let cause = match found {
        Ok(found) if found.is_dir() && found.uid() == user && found.mode() & 0o077 == 0 => {
            return Ok(root);
        }
        Ok(_) => "it is not a folder that only you can open".into(),
        Err(error) => error.to_string(),
    };
    Err(io::Error::other(format!(
        "{}: {cause}. Remove it, or set XDG_RUNTIME_DIR to a folder of your own",
        root.display()
    )))
}

/// Removes what processes that are gone have left in the private folder `root`.
pub(super) fn sweep(root: &Path) -> io::Result<()> {
    for entry in fs::read_dir(root)?.flatten() {
        let name = entry.file_name();
        let owner = name.to_str().and_then(|name| {
            let rest = name.strip_prefix("scratch-").or(name.strip_prefix("session-"))?;
            Pid::from_raw(rest.split('-').next()?.parse().ok()?)
        });
        // A sandbox may forbid asking about a process that is running.
        if owner.is_some_and(|owner| test_kill_process(owner) == Err(Errno::SRCH)) {
            let _ = fs::remove_dir_all(entry.path());
        }
    }
    Ok(())
}

/// A new scratch folder in the private folder `root`.
pub(super) fn scratch(root: &Path) -> io::Result<tempfile::TempDir> {
    sweep(root)?;
    let prefix = format!("scratch-{}-", std::process::id());
    tempfile::Builder::new().prefix(&prefix).tempdir_in(root)
}

/// Makes a scratch folder again if a cleaner of temporary files has removed it.
pub(super) fn restore(scratch: &Path) -> io::Result<()> {
    DirBuilder::new().recursive(true).mode(0o700).create(scratch)
}
