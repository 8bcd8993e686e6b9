//! The files that a migration changes: staged in memory, and written all or none.

mod confine;
pub(crate) mod transaction;

use std::{
    collections::{BTreeMap, BTreeSet},
    fs::File,
    io,
    os::unix::fs::PermissionsExt,
    path::{Path, PathBuf},
};

use hookspan_core::{Adapter, Fault, Places, Scope, System, adapter::Files};

use self::transaction::{Transaction, UNCHANGED};
use super::{stored, withheld};
use crate::{
    agents::ADAPTERS,
    disk, git,
    log::Log,
    module::shim,
    own_files::{self, is_own},
    syntax::secrets,
};

/// One file that changes.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Change {
    /// The file, as a [portable path](Places::resolve).
    pub path: String,
    /// Its text now; `None` if it does not exist.
    pub before: Option<String>,
    /// Its text afterwards; `None` if it is removed.
    pub after: Option<String>,
    is_private: bool,
}

impl Change {
    /// The texts before and after for a report, with possible secrets masked. `None` for a private
    /// file, and for a shim, which is the same everywhere.
    pub fn shown(&self) -> Option<(String, String)> {
        let texts = [&self.before, &self.after].map(|text| text.as_deref().unwrap_or_default());
        // A whole file of hookspan's own bookkeeping would bury the changes that matter.
        let folder = self.path.trim_start_matches("~/").rsplit_once('/').map(|(folder, _)| folder);
        let is_own = folder == Some(crate::own_files::FOLDER)
            && (self.before.is_none() || self.after.is_none());
        if self.is_private || is_own || texts.iter().any(|text| shim::is_shim(text)) {
            return None;
        }
        Some(texts.map(|text| secrets::hide_in_file(text.trim_start_matches('\u{feff}'))).into())
    }

    /// Whether it only removes lines from an ignore file, and so lets git see more.
    fn uncovers(&self) -> bool {
        let before = self.before.as_deref().unwrap_or_default();
        let mut after = self.after.as_deref().unwrap_or_default().lines();
        self.is_ignore_file() && after.all(|line| before.lines().any(|old| old == line))
    }

    fn is_ignore_file(&self) -> bool {
        self.path.rsplit('/').next() == Some(".gitignore")
    }
}

/// Whether a file exists only to hold a bridge's secrets.
fn holds_secrets(path: &str) -> bool {
    is_own(path) && [withheld::ENDING, ".headers.json"].iter().any(|end| path.ends_with(end))
}

fn is_manifest(path: &str) -> bool {
    let stem = path.strip_suffix(".json").unwrap_or_default();
    let is_hosts =
        |host: &System| Scope::ALL.iter().any(|&scope| own_files::stem(host.name(), scope) == stem);
    System::ALL.iter().any(is_hosts)
}

/// The portable path of the folder, beside the log, for the files that another release wrote.
pub(crate) fn backup_folder(places: &Places) -> Option<String> {
    places.home.is_dir().then(|| places.portable(&Log::of(places).folder().join("kept")))
}

/// Changes that have not reached the disk.
#[derive(Debug)]
pub(crate) struct Staged {
    places: Places,
    /// The folder that the scope may write in.
    root: PathBuf,
    /// Each file's new text, or `None` to remove it, in the order in which they were first staged.
    files: Vec<(String, Option<String>)>,
    /// The place of each path in `files`.
    index: BTreeMap<String, usize>,
    /// The modes of the new files that are copies.
    modes: BTreeMap<String, u32>,
    /// The backups, which are written before the changes that need them.
    first: BTreeSet<String>,
    /// The files and folders whose text no report shows.
    hidden: BTreeSet<String>,
}

impl Files for Staged {
    fn read(&self, path: &str) -> Result<Option<String>, Fault> {
        match self.staged(path) {
            Some(text) => Ok(text.clone()),
            None => stored::read(&self.places, path),
        }
    }

    fn write(&mut self, path: &str, text: String) {
        self.stage(path, Some(text));
    }

    fn remove(&mut self, path: &str) {
        self.stage(path, None);
    }

    fn places(&self) -> &Places {
        &self.places
    }
}

impl Staged {
    pub(crate) fn new(places: &Places, scope: Scope) -> Self {
        let root = if scope == Scope::User { &places.home } else { &places.project };
        Self {
            places: places.clone(),
            root: root.clone(),
            files: Vec::new(),
            index: BTreeMap::new(),
            modes: BTreeMap::new(),
            first: BTreeSet::new(),
            hidden: BTreeSet::new(),
        }
    }

    /// If `path` is new, it gets the permissions of `original`.
    pub(crate) fn take_mode(&mut self, path: &str, original: &Path) {
        if let Ok(found) = original.metadata() {
            self.modes.insert(path.into(), found.permissions().mode() & 0o777 | 0o600);
        }
    }

    /// If `path` is new, it gets the owner's permissions of `original`, and none for anybody else.
    pub(crate) fn restrict(&mut self, path: &str, original: &Path) {
        let mode = original.metadata().map_or(0, |found| found.permissions().mode());
        self.modes.insert(path.into(), mode & 0o700 | 0o600);
    }

    /// Writes a file before anything else is changed. No report shows its text.
    pub(crate) fn write_first(&mut self, path: &str, text: String) {
        self.write(path, text);
        self.first.insert(path.into());
        self.hide(path);
    }

    /// Keeps the text of a file, or of every file in a folder, out of reports.
    pub(crate) fn hide(&mut self, path: &str) {
        self.hidden.insert(path.into());
    }

    pub(crate) fn root(&self) -> &Path {
        &self.root
    }

    /// Whether the file at `path` will differ from what is on the disk.
    pub(crate) fn is_touched(&self, path: &str) -> bool {
        let staged = self.staged(path);
        staged.is_some_and(|text| stored::read(&self.places, path).ok().as_ref() != Some(text))
    }

    /// Whether there will be a file at `path`, or below it.
    pub(crate) fn will_exist(&self, path: &str) -> bool {
        if let Some(text) = self.staged(path) {
            return text.is_some();
        }
        let is_below = |(staged, text): &(String, Option<String>)| {
            text.is_some() && Path::new(staged).starts_with(path)
        };
        match self.places.resolve(path).symlink_metadata() {
            _ if self.files.iter().any(is_below) => true,
            Ok(found) if found.is_dir() => {
                disk::entries(&self.places, path).iter().any(|entry| self.will_exist(entry))
            }
            found => found.is_ok(),
        }
    }

    fn mode(&self, change: &Change) -> u32 {
        let usual = if holds_secrets(&change.path) { 0o600 } else { 0o666 };
        self.modes.get(&change.path).copied().unwrap_or(usual)
    }

    fn stage(&mut self, path: &str, text: Option<String>) {
        let at = *self.index.entry(path.into()).or_insert(self.files.len());
        match self.files.get_mut(at) {
            Some((_, slot)) => *slot = text,
            None => self.files.push((path.into(), text)),
        }
    }

    fn staged(&self, path: &str) -> Option<&Option<String>> {
        self.index.get(path).map(|&at| &self.files[at].1)
    }

    /// Keeps every other migration out of this scope's folder until the result is dropped.
    pub(crate) fn lock(&self) -> Result<File, Fault> {
        transaction::lock(&self.root)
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

    /// The changes, in an order that is safe to interrupt: a registration never exists without its
    /// manifest, and git never sees a private file.
    pub(crate) fn changes(&self) -> Result<Vec<Change>, Fault> {
        let mut changes = Vec::new();
        for (path, after) in &self.files {
            let is_hidden = self.hidden.iter().any(|hidden| Path::new(path).starts_with(hidden));
            let change = Change {
                path: path.clone(),
                before: stored::read(&self.places, path)?,
                after: after.clone(),
                is_private: is_hidden || holds_secrets(path),
            };
            if change.before != change.after {
                self.destination(&change)?;
                changes.push(change);
            }
        }
        changes.sort_by_key(|change| match change {
            _ if change.uncovers() => 8,
            _ if change.is_ignore_file() => 0,
            _ if self.first.contains(&change.path) => 1,
            _ if !is_own(&change.path) => 4,
            // While a manifest is there, an undo that was killed can be repeated.
            _ if change.after.is_none() && holds_secrets(&change.path) => 7,
            _ if change.after.is_none() && is_manifest(&change.path) => 6,
            _ if change.after.is_none() => 5,
            _ if change.before.is_none() => 2,
            _ => 3,
        });
        Ok(changes)
    }

    fn destination(&self, change: &Change) -> Result<PathBuf, Fault> {
        // The user's own environment may have moved an agent's folder out of the home folder.
        let mut moved =
            ADAPTERS.iter().flat_map(|agent| agent.host.files(Scope::User, &self.places));
        let is_moved = change.path.starts_with('/')
            && self.root == self.places.home
            && moved.any(|file| file == change.path);
        let is_outside = is_moved || self.is_backup(&change.path);
        let root = if is_outside { Path::new("/") } else { self.root_for(&change.path) };
        confine::destination(change, root, &self.places)
    }

    fn is_backup(&self, path: &str) -> bool {
        self.first.contains(path) && !is_own(path)
    }

    /// The folder that `path` must stay in. Some agents load hooks only at a repository's root, so a
    /// package's registration may go there, with its folders and its ignore file.
    fn root_for(&self, path: &str) -> &Path {
        let is_for = |file: String| {
            let folder = Path::new(&file).parent().unwrap_or(Path::new(""));
            file == path || folder.starts_with(path) || folder.join(".gitignore") == Path::new(path)
        };
        let registrations = |agent: &&Adapter| {
            [Scope::Project, Scope::Local].map(|scope| agent.host.files(scope, &self.places))
        };
        let is_at_root = path.starts_with("../")
            && self.root == self.places.project
            && ADAPTERS.iter().flat_map(registrations).flatten().any(is_for);
        git::root(&self.root).filter(|_| is_at_root).unwrap_or(&self.root)
    }

    /// Writes `changes`. Any of `folders` that is empty when the transaction ends is removed.
    pub(crate) fn commit(
        &self,
        changes: &[Change],
        folders: &BTreeSet<String>,
        transaction: &mut Transaction,
    ) -> Result<(), Fault> {
        let unwritable = |change: &Change, error: io::Error| {
            let way_out = format!("{UNCHANGED} Correct that, then try again.");
            Fault::new(&change.path, format!("cannot be written: {error}"), way_out)
        };
        // Write all drafts first, so that a full disk is noticed before any file has changed.
        let mut steps = Vec::new();
        for change in changes {
            let file = self.destination(change)?;
            let write = |text| transaction.draft(&self.root, text, self.mode(change));
            let draft = change.after.as_deref().map(write).transpose();
            steps.push((change, file, draft.map_err(|error| unwritable(change, error))?));
        }
        for (change, file, draft) in steps {
            let folder_mode = if self.is_backup(&change.path) { 0o700 } else { 0o777 };
            let done = match draft {
                Some(draft) => transaction
                    .make_folders(file.parent().unwrap_or(&file), folder_mode)
                    .and_then(|()| transaction.place(&self.root, &draft, &file)),
                None => transaction.remove(&self.root, &file),
            };
            done.map_err(|error| unwritable(change, error))?;
        }
        for folder in folders {
            let root = self.root_for(folder).canonicalize().ok();
            let folder = self.places.resolve(folder);
            if folder.canonicalize().ok().zip(root).is_some_and(|(it, root)| it.starts_with(root)) {
                transaction.remove_if_empty(folder);
            }
        }
        Ok(())
    }
}
