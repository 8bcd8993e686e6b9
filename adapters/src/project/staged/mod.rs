//! The files that a migration changes: staged in memory, and written all or none.

mod confine;
mod mask;

use std::{
    collections::{BTreeMap, BTreeSet},
    fs::{self, File, OpenOptions},
    io::{self, Write},
    os::unix::fs::{OpenOptionsExt, PermissionsExt},
    path::{Path, PathBuf},
};

use hookspan_core::{Adapter, Fault, Places, Scope, adapter::Files};

use super::stored;
use crate::{agents::ADAPTERS, git, module::shim, own_files::is_own};

/// One file that changes.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Change {
    /// The file, as a [portable path](Places::resolve).
    pub path: String,
    /// Its text now; `None` if it does not exist.
    pub before: Option<String>,
    /// Its text afterwards; `None` if it is removed.
    pub after: Option<String>,
}

impl Change {
    /// The texts before and after, fit for a report: header values and variables are masked. There
    /// are none for a file that holds only secrets, or for a shim, which is the same everywhere.
    pub fn shown(&self) -> Option<(String, String)> {
        let texts = [&self.before, &self.after].map(|text| text.as_deref().unwrap_or_default());
        if self.is_secret() || texts.iter().any(|text| shim::is_shim(text)) {
            return None;
        }
        Some(
            texts
                .map(
                    |text| {
                        if self.path.ends_with(".json") { mask::secrets(text) } else { text.into() }
                    },
                )
                .into(),
        )
    }

    /// Whether the file holds nothing but header values.
    fn is_secret(&self) -> bool {
        is_own(&self.path) && self.path.ends_with(".headers.json")
    }
}

/// Changes that have not reached the disk.
#[derive(Debug)]
pub(crate) struct Staged {
    places: Places,
    /// The folder that the scope may write in.
    root: PathBuf,
    files: Vec<(String, Option<String>)>,
    /// The modes of the new files that are copies.
    modes: BTreeMap<String, u32>,
}

impl Files for Staged {
    fn read(&self, path: &str) -> Result<Option<String>, Fault> {
        match self.files.iter().find(|(staged, _)| staged == path) {
            Some((_, text)) => Ok(text.clone()),
            None => stored::read(&self.places, path),
        }
    }

    fn write(&mut self, path: &str, text: String) {
        self.stage(path, Some(text));
    }

    fn remove(&mut self, path: &str) {
        self.stage(path, None);
    }

    fn places(&self) -> Option<&Places> {
        Some(&self.places)
    }
}

impl Staged {
    pub(crate) fn new(places: &Places, scope: Scope) -> Self {
        let root = if scope == Scope::User { &places.home } else { &places.project };
        Self {
            places: places.clone(),
            root: root.clone(),
            files: Vec::new(),
            modes: BTreeMap::new(),
        }
    }

    /// If `path` is new, it will be as runnable and as private as `original`.
    pub(crate) fn take_mode(&mut self, path: &str, original: &Path) {
        if let Ok(found) = original.metadata() {
            self.modes.insert(path.into(), found.permissions().mode() & 0o777 | 0o600);
        }
    }

    fn mode(&self, change: &Change) -> u32 {
        let usual = if change.is_secret() { 0o600 } else { 0o666 };
        self.modes.get(&change.path).copied().unwrap_or(usual)
    }

    fn stage(&mut self, path: &str, text: Option<String>) {
        match self.files.iter_mut().find(|(staged, _)| staged == path) {
            Some((_, slot)) => *slot = text,
            None => self.files.push((path.into(), text)),
        }
    }

    /// Keeps every other migration out of this scope's folder until the result is dropped.
    pub(crate) fn lock(&self) -> Result<File, Fault> {
        let folder = File::open(&self.root).map_err(|error| {
            Fault::new(
                self.root.display(),
                format!("cannot be opened: {error}"),
                "Name a folder that exists.",
            )
        })?;
        // Some network file systems have no locks; there, each file is still replaced whole.
        let _ = folder.lock();
        Ok(folder)
    }

    /// The folders above the staged files and `also` that `made` names or that do not exist yet.
    pub(crate) fn new_folders(&self, also: &str, made: &BTreeSet<String>) -> BTreeSet<String> {
        let files = self
            .files
            .iter()
            .filter(|(_, text)| text.is_some())
            .map(|(path, _)| path.as_str())
            .chain([also]);
        let folders = files.flat_map(|file| file.match_indices('/').map(|(end, _)| &file[..end]));
        folders
            .filter(|folder| made.contains(*folder) || !self.places.resolve(folder).exists())
            .map(String::from)
            .collect()
    }

    /// What differs from the disk, in an order that is safe to stop at any point: a registration
    /// never outlives its manifest, nor precedes it.
    pub(crate) fn changes(&self) -> Result<Vec<Change>, Fault> {
        let mut changes = Vec::new();
        for (path, after) in &self.files {
            let change = Change {
                path: path.clone(),
                before: stored::read(&self.places, path)?,
                after: after.clone(),
            };
            if change.before != change.after {
                self.destination(&change)?;
                changes.push(change);
            }
        }
        changes.sort_by_key(|change| match (is_own(&change.path), change.after.is_some()) {
            (true, true) => 0,
            (false, _) => 1,
            (true, false) => 2,
        });
        Ok(changes)
    }

    fn destination(&self, change: &Change) -> Result<PathBuf, Fault> {
        // The user's own environment may have moved an agent's folder out of the home folder.
        let mut moved =
            ADAPTERS.iter().flat_map(|agent| agent.host.files_at(Scope::User, &self.places));
        let is_moved = change.path.starts_with('/')
            && self.root == self.places.home
            && moved.any(|file| file == change.path);
        let root = if is_moved { Path::new("/") } else { self.root_for(&change.path) };
        confine::destination(change, root, &self.places)
    }

    /// The folder that `path` must stay in. An agent that loads hooks at a repository's root alone
    /// needs a package's registration there, with the folders and the ignore file that go with it.
    fn root_for(&self, path: &str) -> &Path {
        let is_for = |file: String| {
            let folder = Path::new(&file).parent().unwrap_or(Path::new(""));
            file == path || folder.starts_with(path) || folder.join(".gitignore") == Path::new(path)
        };
        let registrations = |agent: &&Adapter| {
            [Scope::Project, Scope::Local].map(|scope| agent.host.files_at(scope, &self.places))
        };
        let is_at_root = path.starts_with("../")
            && self.root == self.places.project
            && ADAPTERS.iter().flat_map(registrations).flatten().any(is_for);
        git::root(&self.root).filter(|_| is_at_root).unwrap_or(&self.root)
    }

    /// Writes `changes`, or leaves everything as it was. Then removes those of `folders` that are empty.
    pub(crate) fn commit(
        &self,
        changes: &[Change],
        folders: &BTreeSet<String>,
    ) -> Result<(), Fault> {
        let destinations =
            changes.iter().map(|change| self.destination(change)).collect::<Result<Vec<_>, _>>()?;
        let made = self.new_folders("", &BTreeSet::new());
        let steps = || changes.iter().zip(&destinations);
        let mut done = 0;
        let written = steps().try_for_each(|(change, to)| {
            prepare(to, change.after.as_deref(), self.mode(change)).map_err(|error| (change, error))
        });
        let written = written.and_then(|()| {
            steps().try_for_each(|(change, to)| {
                place(to, change.after.is_some())
                    .map(|()| done += 1)
                    .map_err(|error| (change, error))
            })
        });
        if written.is_err() {
            for (change, to) in steps().take(done) {
                let _ = prepare(to, change.before.as_deref(), self.mode(change))
                    .and_then(|()| place(to, change.before.is_some()));
            }
            destinations.iter().for_each(|to| drop(fs::remove_file(draft(to))));
        }
        for folder in if written.is_ok() { folders } else { &made }.iter().rev() {
            let root = self.root_for(folder);
            let folder = self.places.resolve(folder);
            if folder
                .canonicalize()
                .is_ok_and(|real| root.canonicalize().is_ok_and(|root| real.starts_with(root)))
            {
                let _ = fs::remove_dir(folder);
            }
        }
        written.map_err(|(change, error)| {
            Fault::new(
                &change.path,
                format!("cannot be written: {error}"),
                "Nothing was changed. Correct that, then migrate again.",
            )
        })
    }
}

/// A file's next version. Agents skip its name, and the next migration replaces one that a kill left behind.
fn draft(file: &Path) -> PathBuf {
    file.with_file_name(format!(
        ".{}.hookspan-draft",
        file.file_name().unwrap_or_default().to_string_lossy()
    ))
}

fn prepare(file: &Path, text: Option<&str>, mode: u32) -> io::Result<()> {
    let Some(text) = text else { return Ok(()) };
    let (draft, replaced) = (draft(file), file.metadata().ok());
    fs::create_dir_all(file.parent().unwrap_or(file))?;
    let _ = fs::remove_file(&draft);
    let mode = if replaced.is_some() { 0o600 } else { mode };
    let mut open = OpenOptions::new().write(true).create_new(true).mode(mode).open(draft)?;
    open.write_all(text.as_bytes())?;
    if let Some(replaced) = replaced {
        open.set_permissions(replaced.permissions())?;
        open.sync_all()?;
    }
    Ok(())
}

fn place(file: &Path, exists: bool) -> io::Result<()> {
    if exists { fs::rename(draft(file), file) } else { fs::remove_file(file) }
}
