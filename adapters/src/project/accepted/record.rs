//! The record of one bridge's accepted hooks, with the copy of their files and of the binary.

use std::{
    collections::BTreeSet,
    fs::{self, DirBuilder, File},
    io::{self, Write},
    os::unix::fs::{DirBuilderExt, symlink},
    path::{Path, PathBuf},
};

use hookspan_core::{Hook, Places, copy_of};
use serde::{Deserialize, Serialize};

use super::{
    scripts::{self, HookCode, Watched},
    settings,
    stamps::Stamps,
    stand_in,
};
use crate::{disk, project::manifest::Manifest};

const FORMAT: u32 = 1;
/// The launcher relies on these two names too.
pub(super) const FILE: &str = "record.json";
const BINARY: &str = "hookspan";
pub(super) const COPIES: &str = "files";
/// A larger file is watched and not copied.
pub(super) const COPY_LIMIT: u64 = 16 << 20;
/// The prefix of the names that `tempfile` generates.
const DRAFT_PREFIX: &[u8] = b".tmp";
const RECORD_LIMIT: u64 = 64 << 20;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Record {
    format: u32,
    /// The project, and the folders above it in its checkout.
    pub(super) levels: Vec<PathBuf>,
    pub(super) manifest: Manifest,
    pub(super) hooks: Vec<AcceptedHook>,
    pub(super) settings: Stamps,
    pub(super) watched: Watched,
    pub(super) scripts: Stamps,
    /// The data files that the hooks were seen to write themselves.
    pub(super) written_by_hooks: BTreeSet<PathBuf>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct AcceptedHook {
    pub(super) hook: Hook,
    /// The agents' folders from which it may run something.
    pub(super) folders: BTreeSet<PathBuf>,
    /// The hook as it runs from the accepted copy after one of those folders changes, if it can.
    pub(super) from_copy: Option<Hook>,
}

impl Record {
    pub(super) fn load(folder: &Path) -> io::Result<Option<Self>> {
        let bytes = match disk::read(&folder.join(FILE), RECORD_LIMIT) {
            Err(error) if disk::is_absent(&error) => return Ok(None),
            bytes => bytes?,
        };
        let record: Self = serde_json::from_slice(&bytes)?;
        if record.format > FORMAT {
            return Err(io::Error::other("a newer hookspan has written it"));
        }
        Ok(Some(record))
    }

    pub(super) fn save(&self, folder: &Path) -> io::Result<()> {
        let mut draft = tempfile::NamedTempFile::new_in(folder)?;
        draft.write_all(&serde_json::to_vec(self)?)?;
        draft.persist(folder.join(FILE)).map(drop).map_err(|refused| refused.error)
    }

    /// Records the hooks and their files as they are now. `written_by_hooks` is from the last record.
    pub(super) fn take(
        folder: &Path,
        places: &Places,
        manifest: &Manifest,
        hooks: &[Hook],
        written_by_hooks: BTreeSet<PathBuf>,
    ) -> io::Result<Self> {
        let levels = settings::levels(&places.project);
        let settings = settings::stamps(&levels);
        let code: Vec<_> = hooks.iter().map(|hook| (hook, HookCode::read(hook, places))).collect();
        let mut watched = Watched::choose(&code, places);
        watched.data.retain(|file| !written_by_hooks.contains(file));
        let scripts = watched.stamps();

        let run_time = settings::read_at_run_time(&levels);
        let own_scripts = scripts.keys().filter(|path| !scripts::is_in_package(path));
        let is_small = |path: &&Path| {
            path.metadata().is_ok_and(|file| file.is_file() && file.len() <= COPY_LIMIT)
        };
        let copied = own_scripts.chain(&run_time).map(PathBuf::as_path).filter(is_small).collect();
        replace_copies(folder, &copied, &places.project)?;
        keep_binary(folder, levels.last().unwrap_or(&places.project))?;

        let has_packages = scripts.keys().any(|path| scripts::is_in_package(path));
        let accepted = |(hook, code): &(&Hook, HookCode)| {
            let from_copy = stand_in::from_copy(hook, code, &copied, &folder.join(COPIES), places);
            AcceptedHook {
                hook: (*hook).clone(),
                folders: code.folders(places),
                from_copy: from_copy.filter(|_| !has_packages),
            }
        };
        let hooks = code.iter().map(accepted).collect();
        let manifest = manifest.clone();
        let record = Self {
            format: FORMAT,
            levels,
            manifest,
            hooks,
            settings,
            watched,
            scripts,
            written_by_hooks,
        };
        record.save(folder).map(|()| record)
    }
}

/// Makes the record's folder, and keeps other processes from writing it until the result is dropped.
pub(super) fn lock(folder: &Path) -> io::Result<File> {
    DirBuilder::new().recursive(true).mode(0o700).create(folder)?;
    let lock = File::open(folder)?;
    // Some network file systems have no locks; there, the record is still replaced whole.
    if lock.lock().is_ok() {
        remove_drafts(folder)?;
    }
    Ok(lock)
}

/// Removes the temporary files of a killed writer, which may hold copies of the settings.
fn remove_drafts(folder: &Path) -> io::Result<()> {
    for entry in fs::read_dir(folder)?.flatten() {
        if entry.file_name().as_encoded_bytes().starts_with(DRAFT_PREFIX) {
            fs::remove_dir_all(entry.path()).or_else(|_| fs::remove_file(entry.path()))?;
        }
    }
    Ok(())
}

fn replace_copies(folder: &Path, files: &BTreeSet<&Path>, project: &Path) -> io::Result<()> {
    let new = tempfile::tempdir_in(folder)?;
    for file in files {
        let copy = copy_of(file, new.path());
        fs::create_dir_all(copy.parent().unwrap_or(&copy))?;
        fs::copy(file, copy)?;
    }
    // A script finds the project's packages by going up from its own folder.
    let packages = project.join("node_modules");
    fs::create_dir_all(copy_of(project, new.path()))?;
    symlink(&packages, copy_of(&packages, new.path()))?;
    let old = tempfile::tempdir_in(folder)?;
    match fs::rename(folder.join(COPIES), old.path()) {
        Err(error) if !disk::is_absent(&error) => return Err(error),
        _ => {}
    }
    fs::rename(new.path(), folder.join(COPIES))
}

/// Keeps this binary for the launcher: a copy if the model can replace it, and otherwise a link,
/// which follows upgrades.
fn keep_binary(folder: &Path, checkout: &Path) -> io::Result<()> {
    let running = std::env::current_exe()?.canonicalize()?;
    let kept = folder.join(BINARY);
    if kept.canonicalize().is_ok_and(|kept| kept == running) {
        return Ok(());
    }
    let drafts = tempfile::tempdir_in(folder)?;
    let draft = drafts.path().join(BINARY);
    if running.starts_with(checkout) {
        fs::copy(&running, &draft)?;
    } else {
        symlink(&running, &draft)?;
    }
    fs::rename(draft, kept)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_next_writer_removes_the_drafts_of_one_that_was_killed() {
        let folder = tempfile::tempdir().unwrap();
        fs::write(folder.path().join(FILE), "{}").unwrap();
        tempfile::NamedTempFile::new_in(&folder).unwrap().keep().unwrap();
        fs::write(tempfile::tempdir_in(&folder).unwrap().keep().join("a"), "").unwrap();
        lock(folder.path()).unwrap();
        assert_eq!(disk::list(folder.path()).unwrap(), [folder.path().join(FILE)]);
    }
}
