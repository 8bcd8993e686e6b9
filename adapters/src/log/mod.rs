//! The user's log of what bridged hooks have done, which `hookspan log` reads.

mod entry;

use std::{
    fs::{self, DirBuilder, File},
    io::{self, Write},
    os::unix::fs::{DirBuilderExt, MetadataExt, OpenOptionsExt},
    path::{Path, PathBuf},
};

use hookspan_core::{Fault, Places};
use rustix::{
    fs::OFlags,
    process::{Resource, getrlimit},
};

pub(crate) use self::entry::MOST_SKIPPED;
pub use self::entry::{Entry, HookRun, Verdict};
use crate::disk;

/// Above this size the newer file replaces the older one.
const FILE_LIMIT: u64 = 2 << 20;
const NEWER: &str = "log.jsonl";
const OLDER: &str = "log.1.jsonl";
/// While a file of this name exists, nothing is logged.
const OFF: &str = "off";

/// One user's log, for all their projects.
#[derive(Clone, Debug)]
pub struct Log {
    folder: PathBuf,
    /// A folder that must already exist, so that no log is created for a user without a home folder.
    base: PathBuf,
}

impl Log {
    /// The log in the user's state folder.
    pub fn of(places: &Places) -> Self {
        match places.var("XDG_STATE_HOME").map(PathBuf::from).filter(|state| state.is_absolute()) {
            Some(state) => Self { folder: state.join("hookspan"), base: "/".into() },
            None => Self {
                folder: places.home.join(".local/state/hookspan"),
                base: places.home.clone(),
            },
        }
    }

    /// Where its files are.
    pub fn folder(&self) -> &Path {
        &self.folder
    }

    /// Whether bridges write to it.
    pub fn is_on(&self) -> bool {
        self.folder.join(OFF).symlink_metadata().is_err()
    }

    /// Turns the log on, or turns it off and deletes its entries.
    pub fn switch(&self, is_on: bool) -> Result<(), Fault> {
        let remove = |name| match fs::remove_file(self.folder.join(name)) {
            Err(error) if disk::is_absent(&error) => Ok(()),
            removed => removed,
        };
        let turn_off = || self.open(OFF).and_then(|_| remove(NEWER)).and_then(|()| remove(OLDER));
        if is_on { remove(OFF) } else { turn_off() }.map_err(|error| self.fault(&error))
    }

    /// Its entries, oldest first, and the number of lines that cannot be parsed.
    pub fn read(&self) -> Result<(Vec<Entry>, usize), Fault> {
        let mut entries = Vec::new();
        let mut unread = 0;
        for name in [OLDER, NEWER] {
            let bytes = match disk::read(&self.folder.join(name), 8 * FILE_LIMIT) {
                Err(error) if disk::is_absent(&error) => continue,
                read => read.map_err(|error| self.fault(&error))?,
            };
            for line in bytes.split(|&byte| byte == b'\n').filter(|line| !line.is_empty()) {
                serde_json::from_slice(line).map_or_else(|_| unread += 1, |one| entries.push(one));
            }
        }
        Ok((entries, unread))
    }

    /// The caller ignores the error, since no answer may depend on the log.
    pub(crate) fn append(&self, entry: &Entry) -> io::Result<()> {
        // A write past this limit would end the process with a signal.
        if getrlimit(Resource::Fsize).current.is_some_and(|limit| limit < 8 * FILE_LIMIT) {
            return Err(io::ErrorKind::FileTooLarge.into());
        }
        let mut file = self.open(NEWER)?;
        let opened = file.metadata()?;
        if opened.len() > FILE_LIMIT {
            // If two bridges get here at once, the second must not rotate the fresh file again.
            let path = self.folder.join(NEWER);
            if file.try_lock().is_ok() && path.metadata()?.ino() == opened.ino() {
                fs::rename(path, self.folder.join(OLDER))?;
            }
            file = self.open(NEWER)?;
        }
        file.write_all((serde_json::to_string(entry)? + "\n").as_bytes())
    }

    fn open(&self, name: &str) -> io::Result<File> {
        // A pipe at this path must not block the hooks.
        let flags = (OFlags::NONBLOCK | OFlags::NOFOLLOW).bits().cast_signed();
        let open = || {
            let mut options = File::options();
            options.create(true).append(true).mode(0o600).custom_flags(flags);
            options.open(self.folder.join(name))
        };
        open().or_else(|_| {
            self.base.metadata()?;
            DirBuilder::new().recursive(true).mode(0o700).create(&self.folder)?;
            open()
        })
    }

    fn fault(&self, error: &io::Error) -> Fault {
        let way_out = "Remove that folder, or set XDG_STATE_HOME to another.";
        Fault::new(self.folder.display(), format!("the log cannot be used: {error}"), way_out)
    }
}
