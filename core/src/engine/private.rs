//! The folder for sockets and scratch files, which no other user can open.

use std::{
    fs::{self, DirBuilder},
    io,
    os::unix::fs::{DirBuilderExt, MetadataExt},
    path::PathBuf,
};

use rustix::process::{Pid, geteuid, test_kill_process};

use super::Setup;

/// A socket's whole path must fit in 104 bytes on macOS.
const LONGEST_BASE: usize = 56;

/// The user's private folder, made if need be.
pub(super) fn root(setup: &Setup) -> io::Result<PathBuf> {
    let usable = |base: &PathBuf| {
        base.is_absolute() && base.as_os_str().len() <= LONGEST_BASE && base.is_dir()
    };
    let mut bases = ["XDG_RUNTIME_DIR", "TMPDIR"]
        .into_iter()
        .filter_map(|name| setup.var(name))
        .map(PathBuf::from);
    let user = geteuid().as_raw();
    let root = bases.find(usable).unwrap_or_else(|| "/tmp".into()).join(format!("hookspan-{user}"));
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

/// A new scratch folder. Those of processes that were killed are removed first.
pub(super) fn scratch(setup: &Setup) -> io::Result<tempfile::TempDir> {
    let root = root(setup)?;
    for entry in fs::read_dir(&root)?.flatten() {
        let name = entry.file_name();
        let owner = name
            .to_str()
            .and_then(|name| name.strip_prefix("scratch-")?.split('-').next()?.parse().ok());
        if owner.and_then(Pid::from_raw).is_some_and(|owner| test_kill_process(owner).is_err()) {
            let _ = fs::remove_dir_all(entry.path());
        }
    }
    tempfile::Builder::new().prefix(&format!("scratch-{}-", std::process::id())).tempdir_in(root)
}
