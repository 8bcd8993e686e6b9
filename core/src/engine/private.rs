//! The folder for sockets and scratch files, which no other user can open.

use std::{
    fs::{self, DirBuilder},
    io,
    os::unix::fs::{DirBuilderExt, MetadataExt},
    path::{Path, PathBuf},
};

use rustix::process::{Pid, geteuid, test_kill_process};

use super::Setup;
use crate::Places;

/// A socket's whole path must fit in 104 bytes on macOS.
const LONGEST_BASE: usize = 56;

/// The folder for hookspan's own state that only this user can open, made if need be. It does not
/// outlast the machine's temporary files.
pub fn private_folder(places: &Places) -> io::Result<PathBuf> {
    let usable = |base: &PathBuf| {
        base.is_absolute() && base.as_os_str().len() <= LONGEST_BASE && base.is_dir()
    };
    let mut bases = ["XDG_RUNTIME_DIR", "TMPDIR"]
        .into_iter()
        .filter_map(|name| places.var(name))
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

/// The private folder, without what processes that are gone have left in it.
fn swept(setup: &Setup) -> io::Result<PathBuf> {
    let root = private_folder(&setup.places)?;
    for entry in fs::read_dir(&root)?.flatten() {
        let name = entry.file_name();
        let owner = name.to_str().and_then(|name| {
            let rest = name.strip_prefix("scratch-").or(name.strip_prefix("agent-"))?;
            Pid::from_raw(rest.split('-').next()?.parse().ok()?)
        });
        if owner.is_some_and(|owner| test_kill_process(owner).is_err()) {
            let _ = fs::remove_dir_all(entry.path());
        }
    }
    Ok(root)
}

/// A new scratch folder.
pub(super) fn scratch(setup: &Setup) -> io::Result<tempfile::TempDir> {
    let prefix = format!("scratch-{}-", std::process::id());
    tempfile::Builder::new().prefix(&prefix).tempdir_in(swept(setup)?)
}

/// Makes a scratch folder again if a cleaner of temporary files has removed it.
pub(super) fn restore(setup: &Setup, scratch: &Path) -> io::Result<()> {
    if !scratch.is_dir() {
        private_folder(&setup.places)?;
        DirBuilder::new().recursive(true).mode(0o700).create(scratch)?;
    }
    Ok(())
}

pub(super) fn agent_path(setup: &Setup) -> io::Result<PathBuf> {
    Ok(private_folder(&setup.places)?.join(format!("agent-{}", setup.agent_pid)))
}

/// A folder that all the engines of the agent's process share, made if need be.
pub(super) fn agent_folder(setup: &Setup) -> io::Result<PathBuf> {
    let folder = agent_path(setup)?;
    if !folder.is_dir() {
        swept(setup)?;
        fs::create_dir_all(&folder)?;
    }
    Ok(folder)
}

/// Whether this is the first time that an engine of the agent's process asks about `name`. Where
/// that cannot be recorded, it is each time.
pub(super) fn is_first_time(setup: &Setup, name: &str) -> bool {
    let mark = agent_folder(setup).and_then(|folder| fs::File::create_new(folder.join(name)));
    !mark.is_err_and(|error| error.kind() == io::ErrorKind::AlreadyExists)
}
