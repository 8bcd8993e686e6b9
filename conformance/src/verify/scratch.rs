//! The temporary folder that takes all that an agent writes during a trial, in place of the person's own folders.

use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};
use std::time::SystemTime;
use std::{fs, io};

use hookspan_core::Places;
use tempfile::TempDir;

use crate::process;

/// Parts of the names of files that are not settings: sign-ins, records and lists of MCP servers.
const NOT_SETTINGS: [&str; 10] =
    ["auth", "credentials", "creds", "token", "history", "mcp", ".db", ".sqlite", ".jsonl", ".log"];
const LARGEST_SETTINGS_FILE: u64 = 8 << 20;

/// Dropping it ends the trial's remaining processes, and removes all that the trial has made.
pub(super) struct Scratch {
    folder: TempDir,
    places: Places,
    /// Paths in the project that the agent may create, and that are not there yet.
    absent: Vec<PathBuf>,
    saved: Vec<Saved>,
}

/// A file in the project to which the agent may add a key.
struct Saved {
    path: PathBuf,
    key: &'static str,
    text: String,
    modified: SystemTime,
}

impl Saved {
    fn restore(&self) -> io::Result<()> {
        if !fs::read_to_string(&self.path)?.contains(self.key) {
            return Ok(());
        }
        fs::write(&self.path, &self.text)?;
        fs::File::open(&self.path)?.set_modified(self.modified)
    }
}

impl Scratch {
    pub(super) fn new(places: &Places) -> io::Result<Self> {
        process::earlier_processes();
        let folder = tempfile::Builder::new().prefix("hookspan-").tempdir()?;
        Ok(Self { folder, places: places.clone(), absent: Vec::new(), saved: Vec::new() })
    }

    pub(super) fn root(&self) -> &Path {
        self.folder.path()
    }

    pub(super) fn path(&self, name: &str) -> PathBuf {
        self.root().join(name)
    }

    /// The person's folder that `variable` names, or else `usual` in their home folder.
    pub(super) fn real_folder(&self, variable: &str, usual: &str) -> PathBuf {
        let named = self.places.var(variable).filter(|named| !named.is_empty());
        named.map_or_else(|| self.places.home.join(usual), PathBuf::from)
    }

    /// Makes the folder `name`, with a link to each entry of `real` but those `left_out`. Version
    /// managers and shells then find their files, and the agent does not find its own.
    pub(super) fn mirror(&self, real: &Path, name: &str, left_out: &[&str]) -> io::Result<PathBuf> {
        let mirror = self.path(name);
        fs::create_dir_all(&mirror)?;
        for entry in entries(real)? {
            if !left_out.iter().any(|name| entry.file_name() == *name) {
                symlink(entry.path(), mirror.join(entry.file_name()))?;
            }
        }
        Ok(mirror)
    }

    /// Makes the folder `name`, with a copy of the settings files in `real` and of its `sub_folders`.
    pub(super) fn copy_settings(
        &self,
        real: &Path,
        name: &str,
        sub_folders: &[&str],
    ) -> io::Result<PathBuf> {
        let copy = self.path(name);
        fs::create_dir_all(&copy)?;
        for entry in entries(real)? {
            let name = entry.file_name();
            let is_small_file =
                |found: fs::Metadata| found.is_file() && found.len() <= LARGEST_SETTINGS_FILE;
            if entry.path().metadata().is_ok_and(is_small_file)
                && !NOT_SETTINGS.iter().any(|part| name.to_string_lossy().contains(part))
            {
                // The person's file may be read-only, and the copy must not be.
                fs::write(copy.join(name), fs::read(entry.path())?)?;
            }
        }
        for folder in sub_folders {
            copy_tree(&real.join(folder), &copy.join(folder))?;
        }
        Ok(copy)
    }

    /// Has each of `paths` restored afterwards if it has gained `key`.
    pub(super) fn restore_if_given(
        &mut self,
        key: &'static str,
        paths: impl IntoIterator<Item = PathBuf>,
    ) {
        let save = |path: PathBuf| {
            let text = fs::read_to_string(&path).ok().filter(|text| !text.contains(key))?;
            Some(Saved { modified: path.metadata().ok()?.modified().ok()?, path, key, text })
        };
        self.saved.extend(paths.into_iter().filter_map(save));
    }

    /// Has those of `paths` removed afterwards that do not exist now.
    pub(super) fn remove_if_created(&mut self, paths: impl IntoIterator<Item = PathBuf>) {
        self.absent.extend(paths.into_iter().filter(|path| path.symlink_metadata().is_err()));
    }
}

impl Drop for Scratch {
    fn drop(&mut self) {
        process::end_stage_processes(self.folder.path());
        // What cannot be written now, the agent could not write either.
        self.saved.iter().for_each(|saved| drop(saved.restore()));
        for path in &self.absent {
            // Both fail if the agent has not created it.
            fs::remove_file(path).or_else(|_| fs::remove_dir_all(path)).ok();
        }
    }
}

/// The entries of a folder, which need not exist.
pub(super) fn entries(folder: &Path) -> io::Result<Vec<fs::DirEntry>> {
    match fs::read_dir(folder) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(Vec::new()),
        listed => listed?.collect(),
    }
}

/// Copies files and folders, and links to what is a link or holds installed packages.
fn copy_tree(from: &Path, to: &Path) -> io::Result<()> {
    for entry in entries(from)? {
        fs::create_dir_all(to)?;
        let kind = entry.file_type()?;
        let copy = to.join(entry.file_name());
        if kind.is_file() {
            fs::copy(entry.path(), copy)?;
        } else if kind.is_dir() && entry.file_name() != "node_modules" {
            copy_tree(&entry.path(), &copy)?;
        } else {
            symlink(entry.path(), copy)?;
        }
    }
    Ok(())
}
