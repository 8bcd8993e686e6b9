//! Keeps a sandboxed model from changing the hooks that run outside its sandbox.
//!
//! The hooks that a bridge finds at its first call count as accepted, and are recorded where the
//! model cannot write. After a change in the checkout the bridge goes on running those, until the
//! user accepts the change with `hookspan migrate`.

mod compare;
mod record;
mod scripts;
mod settings;
mod stamps;
mod stand_in;
mod store;

use std::{
    collections::BTreeSet,
    io,
    path::{Path, PathBuf},
};

use hookspan_core::{Fault, Hook, Places, Scope, System, copy_of};

use self::{
    compare::{Checkout, Comparison},
    record::Record,
    stamps::Stamps,
    store::RecordStore,
};
use super::{
    inventory::{Found, Inventory},
    manifest::Manifest,
    worktree,
};
use crate::disk;

const ACCEPT: &str = "Review the change, then accept it with `hookspan migrate` in a terminal of your own, or take it back.";
const MAX_NAMED: usize = 5;

/// One bridge's record of accepted hooks, with the checkout's current state.
pub(crate) struct Acceptance {
    folder: PathBuf,
    places: Places,
    /// An error says why the record cannot be read.
    record: Result<Option<Record>, Fault>,
    /// The scripts that differ from the accepted ones.
    changed_scripts: Vec<PathBuf>,
}

/// The hooks that are to run.
pub(crate) struct Chosen {
    pub(crate) manifest: Manifest,
    pub(crate) hooks: Vec<Hook>,
    /// A message for the user, if these are not the checkout's current hooks.
    pub(crate) notice: Option<String>,
}

impl Acceptance {
    /// The acceptance of a bridge whose host has a sandbox. A user-scope bridge has one for each folder
    /// in which a session starts, since the model could change what counts as the project.
    pub(crate) fn of(host: System, scope: Scope, places: &Places, start: &Path) -> Option<Self> {
        let key = if scope == Scope::User { start } else { &places.project };
        Some(Self::at(RecordStore::of(host, scope, places)?.folder(key), places))
    }

    fn at(folder: PathBuf, places: &Places) -> Self {
        let record = Record::load(&folder).map_err(|error| {
            let cause = format!("this record of accepted hooks cannot be read: {error}");
            Fault::new(folder.display(), cause, "Write it anew with `hookspan migrate`.")
        });
        let mut acceptance =
            Self { folder, places: places.clone(), record, changed_scripts: Vec::new() };
        if let Ok(Some(record)) = &acceptance.record {
            acceptance.places.project = record.levels.first().unwrap_or(&places.project).clone();
            acceptance.changed_scripts = acceptance.changed_scripts(record);
        }
        acceptance
    }

    /// The existing acceptances of one bridge in the project of `places`.
    pub(crate) fn all(host: System, scope: Scope, places: &Places) -> Vec<Self> {
        let Some(store) = RecordStore::of(host, scope, places) else { return Vec::new() };
        let mut folders = store.folders_below(&places.project);
        folders.retain(|folder| scope == Scope::User || *folder == store.folder(&places.project));
        folders.into_iter().map(|folder| Self::at(folder, places)).collect()
    }

    /// Removes the records of a bridge that is undone.
    pub(crate) fn forget(host: System, scope: Scope, places: &Places) -> Result<(), Fault> {
        let Some(store) = RecordStore::of(host, scope, places) else { return Ok(()) };
        let folders = match scope {
            Scope::User => store.folders_below(Path::new("/")),
            _ => Self::all(host, scope, places).into_iter().map(|one| one.folder).collect(),
        };
        folders.iter().try_for_each(|folder| {
            let fault = |error| Fault::new(folder.display(), error, "Remove that folder yourself.");
            store.remove(folder).map_err(fault)
        })
    }

    fn record(&self) -> Option<&Record> {
        self.record.as_ref().ok()?.as_ref()
    }

    pub(crate) fn has_record(&self) -> bool {
        self.record().is_some()
    }

    pub(crate) fn project(&self) -> &Path {
        &self.places.project
    }

    /// The manifest and the hooks that were accepted, if any were.
    pub(crate) fn accepted(&self) -> Option<(&Manifest, Vec<Hook>)> {
        let record = self.record()?;
        Some((&record.manifest, record.hooks.iter().map(|one| one.hook.clone()).collect()))
    }

    /// The places in which hooks run. Settings, and any folder that has changed, come from the accepted copy.
    pub(crate) fn places_for_hooks(&self) -> Places {
        let Some(record) = self.record() else { return self.places.clone() };
        let mut copied = settings::read_at_run_time(&record.levels);
        copied.extend(self.changed_folders(record).into_iter().cloned());
        self.places.clone().with_copies(copied, self.folder.join(record::COPIES))
    }

    /// The folder for Python's cache, if hooks might otherwise read one that the model has written.
    pub(crate) fn python_cache(&self) -> Option<PathBuf> {
        let scripts = self.record()?.scripts.keys();
        let mut caches = scripts.map(|script| script.with_file_name(scripts::PYTHON_CACHE));
        caches.any(|cache| cache.exists()).then(|| self.folder.join(scripts::PYTHON_CACHE))
    }

    fn changed_scripts(&self, record: &Record) -> Vec<PathBuf> {
        let copies = self.folder.join(record::COPIES);
        let now = record.watched.stamps();
        let differing = stamps::differing(&record.scripts, &now);
        // `git checkout` rewrites files without changing them, so compare the content too.
        let changed = differing.filter(|file| !is_same_file(file, &copy_of(file, &copies)));
        changed.map(Path::to_owned).collect()
    }

    fn changed_folders<'a>(&self, record: &'a Record) -> BTreeSet<&'a PathBuf> {
        let has_changed =
            |folder: &&PathBuf| self.changed_scripts.iter().any(|file| file.starts_with(folder));
        record.watched.folders.iter().filter(has_changed).collect()
    }

    /// Chooses between the accepted hooks and those that the checkout has `now`, which may be unreadable.
    pub(crate) fn choose(
        &self,
        now: Result<(Manifest, Vec<Hook>), Fault>,
    ) -> Result<Chosen, Fault> {
        let as_they_are = |(manifest, hooks)| Chosen { manifest, hooks, notice: None };
        let Some(record) = self.record.as_ref().map_err(Fault::clone)? else {
            return self.accept_first(now?).map(as_they_are);
        };
        let stamps = settings::stamps(&record.levels);
        match self.compare(record, now.as_ref().ok().map(|(_, hooks)| &hooks[..]), &stamps) {
            Comparison::Unaccepted(files) => self.use_accepted(record, &files),
            Comparison::ChangedElsewhere => {
                let now = now?;
                self.accept(&now.0, &now.1).map(|()| as_they_are(now))
            }
            Comparison::SwitchedOffElsewhere => now.map(as_they_are),
            Comparison::Same => {
                if stamps != record.settings {
                    // If this fails, the files are compared again at the next event.
                    self.update(|record| record.settings = stamps).ok();
                }
                now.map(as_they_are)
            }
        }
    }

    fn compare(&self, record: &Record, now: Option<&[Hook]>, settings: &Stamps) -> Comparison {
        let checkout = Checkout {
            record,
            places: &self.places,
            accepted_places: self.places_for_hooks(),
            changed_scripts: &self.changed_scripts,
            settings,
        };
        checkout.compare(now)
    }

    fn named(&self, files: &[PathBuf]) -> String {
        let mut names: Vec<_> =
            files.iter().take(MAX_NAMED).map(|file| self.places.portable(file)).collect();
        names
            .extend((files.len() > MAX_NAMED).then(|| format!("{} more", files.len() - MAX_NAMED)));
        if names.is_empty() { "the list of hooks".into() } else { names.join(", ") }
    }

    fn use_accepted(&self, record: &Record, changed: &[PathBuf]) -> Result<Chosen, Fault> {
        let files = self.named(changed);
        let folders = self.changed_folders(record);
        let runnable = |accepted: &record::AcceptedHook| {
            if accepted.folders.iter().all(|folder| !folders.contains(folder)) {
                return Ok(accepted.hook.clone());
            }
            accepted.from_copy.clone().ok_or_else(|| {
                let name = accepted.hook.handler.name();
                let cause = format!(
                    "changed since the hooks were accepted, and `{name}` cannot run from the accepted copy"
                );
                Fault::new(&files, cause, ACCEPT)
            })
        };
        Ok(Chosen {
            manifest: record.manifest.clone(),
            hooks: record.hooks.iter().map(runnable).collect::<Result<_, _>>()?,
            notice: Some(unaccepted_notice(&files, record.manifest.host)),
        })
    }

    /// The message for `status`, if the checkout's hooks have an unaccepted change.
    pub(crate) fn problem(&self, host: System, scope: Scope) -> Option<String> {
        match (&self.record, self.unaccepted_files(host, scope)) {
            (Err(fault), _) => Some(fault.to_string()),
            (_, files) => files.map(|files| unaccepted_notice(&files, host)),
        }
    }

    /// The files with an unaccepted change, as a phrase.
    pub(crate) fn unaccepted_files(&self, host: System, scope: Scope) -> Option<String> {
        let record = self.record()?;
        let hooks = self.read_now(host, scope).map(|(_, hooks)| hooks);
        match self.compare(record, hooks.as_deref(), &settings::stamps(&record.levels)) {
            Comparison::Unaccepted(files) => Some(self.named(&files)),
            _ => None,
        }
    }

    fn read_now(&self, host: System, scope: Scope) -> Option<(Manifest, Vec<Hook>)> {
        let own = Manifest::load(&self.places, host, scope).ok()?.filter(Manifest::carries_hooks);
        let manifest = own.or_else(|| borrowed_manifest(host, scope, &self.places))?;
        let hooks = Inventory::at_hook_time(&self.places, &manifest).hooks;
        Some((manifest, hooks.into_iter().map(Found::into_runnable).collect()))
    }

    /// Accepts what the checkout has now.
    pub(crate) fn accept_current(&self, host: System, scope: Scope) -> Result<(), Fault> {
        self.read_now(host, scope)
            .map_or(Ok(()), |(manifest, hooks)| self.accept(&manifest, &hooks))
    }

    fn accept(&self, manifest: &Manifest, hooks: &[Hook]) -> Result<(), Fault> {
        let written = self.record().map(|old| old.written_by_hooks.clone()).unwrap_or_default();
        let take = |_lock| Record::take(&self.folder, &self.places, manifest, hooks, written);
        record::lock(&self.folder).and_then(take).map(drop).map_err(|error| self.unwritable(&error))
    }

    /// Writes the first record. If several events arrive at once, only one of them does.
    fn accept_first(&self, now: (Manifest, Vec<Hook>)) -> Result<(Manifest, Vec<Hook>), Fault> {
        let take = |_lock| match Record::load(&self.folder)? {
            Some(record) => Ok(record),
            None => Record::take(&self.folder, &self.places, &now.0, &now.1, BTreeSet::new()),
        };
        record::lock(&self.folder).and_then(take).map_err(|error| self.unwritable(&error))?;
        Ok(now)
    }

    fn unwritable(&self, error: &io::Error) -> Fault {
        let cause = format!("the accepted hooks cannot be recorded: {error}");
        let way_out = "Make that folder writable, and work outside the sandbox.";
        Fault::new(self.folder.display(), cause, way_out)
    }

    fn update(&self, change: impl FnOnce(&mut Record)) -> io::Result<()> {
        let _lock = record::lock(&self.folder)?;
        let Some(mut record) = Record::load(&self.folder)? else { return Ok(()) };
        change(&mut record);
        record.save(&self.folder)
    }

    /// Checks the scripts again after the hooks have run in place. A data file that changed meanwhile
    /// is the hooks' own state. If code changed, their answer cannot be trusted.
    pub(crate) fn check_after_run(&self) -> Result<(), Fault> {
        let first =
            self.record().is_none().then(|| Record::load(&self.folder).ok()).flatten().flatten();
        let Some(record) = self.record().or(first.as_ref()) else { return Ok(()) };
        if !self.changed_scripts.is_empty() {
            return Ok(());
        }
        let changed = self.changed_scripts(record).into_iter();
        let (data, code): (Vec<_>, Vec<_>) =
            changed.partition(|file| record.watched.data.contains(file));
        if !data.is_empty() {
            let learn = |record: &mut Record| {
                record.watched.data.retain(|file| !data.contains(file));
                record.scripts.retain(|file, _| !data.contains(file));
                record.written_by_hooks.extend(data);
            };
            self.update(learn).map_err(|error| self.unwritable(&error))?;
        }
        match code.is_empty() {
            true => Ok(()),
            false => Err(Fault::new(self.named(&code), "changed while the hooks ran", ACCEPT)),
        }
    }
}

/// The places for a packed plugin's hooks, in which the project has no settings. Nobody has accepted
/// those for the plugin, and a variable in them could make its hooks run any code.
pub(crate) fn without_project_settings(places: &Places) -> Places {
    let settings = settings::read_at_run_time(&settings::levels(&places.project));
    places.clone().with_copies(settings, "/dev/null".into())
}

/// The manifest for a worktree whose branch predates the migration: the first checkout's, as it was
/// accepted there.
pub(crate) fn borrowed_manifest(host: System, scope: Scope, places: &Places) -> Option<Manifest> {
    let first = worktree::first_checkout(scope, places)?;
    let manifest = match Acceptance::of(host, scope, &first, &first.project)?.accepted() {
        Some((accepted, _)) => accepted.clone(),
        None => Manifest::load(&first, host, scope).ok()??,
    };
    Some(worktree::adapt(manifest, places))
}

fn unaccepted_notice(files: &str, host: System) -> String {
    format!(
        "{files}: changed since the hooks were accepted, so {} goes on running the accepted ones. {ACCEPT}",
        host.title()
    )
}

fn is_same_file(file: &Path, copy: &Path) -> bool {
    let content = |path: &Path| {
        Some((path.metadata().ok()?.permissions(), disk::read(path, record::COPY_LIMIT).ok()?))
    };
    content(copy).is_some_and(|copied| content(file) == Some(copied))
}
