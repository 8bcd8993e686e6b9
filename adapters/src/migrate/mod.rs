//! Plans a migration, or its undoing, and carries the plan out.

mod changes;
mod ignore;
mod load;
mod mask;
mod reversal;
mod undo;

use std::{
    collections::{BTreeMap, BTreeSet, HashSet},
    fs::File,
};

pub use changes::Change;
pub(crate) use changes::Staged;
use hookspan_core::{
    Fault, Handler, Hook, Places, Scope, System,
    adapter::{Dead, Files, Selection},
};
pub(crate) use reversal::Reversal;
use serde_json::Value;
pub use undo::undo;

use self::{load::Load, reversal::Recorder};
use crate::{
    Row, adapter, grade,
    inventory::identity,
    manifest::{self, Manifest},
    status,
};

/// The folders, under a bridge's copies, for files from the home folder and from elsewhere.
const HOME_COPIES: &str = "_home";
const ROOT_COPIES: &str = "_root";

/// Where a migration takes its hooks from.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Source {
    /// What these agents load; none means all of them.
    Systems(Vec<System>),
    /// A [`Model`](crate::Model) file, as a portable path.
    File(String),
}

/// A migration that the user asks for.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Request {
    /// Where the hooks come from.
    pub from: Source,
    /// The agents that are to run them.
    pub to: Vec<System>,
    /// Whose hooks move, and where the bridge is registered.
    pub scope: Scope,
    /// Further plugins and modules.
    pub selection: Selection,
    /// Store the hooks in the manifest instead of reading their source at hook time.
    pub detach: bool,
    /// Accept every loss that is reported now.
    pub allow_weaker: bool,
}

impl Request {
    /// A linked migration of the project's hooks.
    pub fn new(from: Source, to: Vec<System>) -> Self {
        Self {
            from,
            to,
            scope: Scope::Project,
            selection: Selection::default(),
            detach: false,
            allow_weaker: false,
        }
    }
}

/// All that a migration will do. While it lives, other migrations of the same folder wait.
#[derive(Debug)]
#[non_exhaustive]
pub struct Plan {
    /// A row for each handler and target, worst first.
    pub rows: Vec<Row>,
    /// Hooks of other scopes, which stay behind.
    pub staying: Vec<Hook>,
    /// What is written down and does not load at home.
    pub dead: Vec<Dead>,
    /// What the user should put right.
    pub warnings: Vec<String>,
    /// What the user should know.
    pub notes: Vec<String>,
    /// The files that change.
    pub changes: Vec<Change>,
    staged: Staged,
    /// Folders that go if they end up empty.
    spent_folders: BTreeSet<String>,
    _lock: File,
}

impl Plan {
    fn new(places: &Places, scope: Scope) -> Result<Self, Fault> {
        let staged = Staged::new(places, scope);
        Ok(Self {
            rows: Vec::new(),
            staying: Vec::new(),
            dead: Vec::new(),
            warnings: Vec::new(),
            notes: Vec::new(),
            changes: Vec::new(),
            spent_folders: BTreeSet::new(),
            _lock: staged.lock()?,
            staged,
        })
    }

    /// Writes every change, or none.
    pub fn apply(&self) -> Result<(), Fault> {
        self.staged.commit(&self.changes, &self.spent_folders)
    }
}

/// Plans a migration. Nothing is written, and no hook code runs.
pub fn plan(places: &Places, request: &Request) -> Result<Plan, Fault> {
    let mut plan = Plan::new(places, request.scope)?;
    let loads = load::gather(places, request, &mut plan)?;
    for &target in request.to.iter().collect::<BTreeSet<_>>() {
        let manifest = Manifest::load(places, target, request.scope)?
            .unwrap_or_else(|| Manifest::new(target, request.scope));
        Move { places, request, plan: &mut plan, manifest }.make(&loads)?;
    }
    if request.detach {
        plan.notes.extend(
            loads
                .values()
                .flat_map(|load| &load.stored)
                .filter_map(still_needed)
                .collect::<BTreeSet<_>>(),
        );
    }
    let abroad: Vec<_> =
        plan.rows.iter().filter(|row| row.hook.system != row.target).map(|row| &row.hook).collect();
    if !abroad.is_empty() {
        plan.warnings.extend(status::missing_programs(abroad));
    }
    plan.rows.sort_by_key(|row| std::cmp::Reverse((row.is_finding(), row.grade(), row.gate)));
    plan.changes = plan.staged.changes()?;
    Ok(plan)
}

/// The part of a migration that concerns one target.
struct Move<'a> {
    places: &'a Places,
    request: &'a Request,
    plan: &'a mut Plan,
    manifest: Manifest,
}

impl Move<'_> {
    fn make(mut self, loads: &BTreeMap<System, Load>) -> Result<(), Fault> {
        let (target, scope) = (self.manifest.host, self.manifest.scope);
        let (host, file) = (adapter(target).host, manifest::path(target, scope));
        let first_row = self.plan.rows.len();
        for (&system, load) in loads {
            if system == target {
                self.bring_home(load, &file)?;
            } else {
                self.carry(system, load)?;
            }
            // Without `--from` every system is a source, and a target's own hooks are no news.
            if system != target
                || !load.stored.is_empty()
                || self.request.from != Source::Systems(Vec::new())
            {
                self.plan.rows.extend(
                    load.hooks
                        .iter()
                        .flat_map(|(hook, scan)| grade::rows(hook, scan, target, self.places)),
                );
            }
        }
        let Self { plan, mut manifest, places, request } = self;
        grade::add_surroundings(&mut plan.rows[first_row..], target, scope, places);
        for row in &mut plan.rows[first_row..] {
            if request.allow_weaker && row.is_finding() {
                manifest.accepted.entry(row.key()).or_default().extend(row.weakenings());
            }
            row.recall(&manifest.accepted);
            row.accepted |= request.allow_weaker && row.is_finding();
        }
        if manifest.carries_hooks() {
            manifest.receipt = host.register(&manifest.registration(&file), &mut plan.staged)?;
            plan.notes.extend(host.capabilities().caveats.iter().map(|caveat| (*caveat).into()));
            if scope == Scope::Local {
                plan.warnings.extend(ignore::add(target, &mut plan.staged));
            }
        }
        // A folder that another bridge made is shared: whichever is undone last removes it.
        let others =
            System::ALL.iter().flat_map(|&host| Scope::ALL.iter().map(move |&scope| (host, scope)));
        let made = others
            .filter_map(|(host, scope)| Manifest::load(places, host, scope).ok()?)
            .flat_map(|other| other.folders);
        let own = |folder: &String| {
            let files = host
                .files(scope)
                .into_iter()
                .chain([file.clone()])
                .chain(manifest.returned.iter().map(|one| one.path.clone()));
            let mut files =
                files.chain(manifest.copies.values().flat_map(|copies| copies.values().cloned()));
            files.any(|file| file.starts_with(&format!("{folder}/")))
        };
        let folders: Vec<_> =
            plan.staged.new_folders(&file, &made.collect()).into_iter().filter(own).collect();
        plan.spent_folders.extend(manifest.folders.iter().filter(|folder| !own(folder)).cloned());
        manifest.folders.extend(folders);
        manifest.save(&mut plan.staged);
        Ok(())
    }

    /// Makes the bridge carry another system's hooks, in place of those that it had of that system.
    fn carry(&mut self, system: System, load: &Load) -> Result<(), Fault> {
        let (manifest, files) = (&mut self.manifest, &mut self.plan.staged);
        let coming: HashSet<_> = load.hooks.iter().map(|(hook, _)| identity(hook)).collect();
        for gone in manifest
            .hooks
            .iter()
            .filter(|hook| hook.system == system && !coming.contains(&identity(hook)))
        {
            let (what, host) = (gone.handler.summary(), manifest.host.title());
            self.plan.warnings.push(format!("`{what}` was stored for {host} and is no longer in the source, so it stops running there."));
        }
        // Plugins and modules that an earlier migration named stay, unless they are gone from the disk.
        let mut link = load.link.clone();
        if let Some(mut earlier) = manifest.links.get(&system).cloned() {
            earlier.plugin_dirs.retain(|path| self.places.resolve(path).exists());
            earlier.modules.retain(|path| self.places.resolve(path).exists());
            match &mut link {
                Some(link) => {
                    load::add_missing(&mut earlier.plugin_dirs, &link.plugin_dirs);
                    load::add_missing(&mut earlier.modules, &link.modules);
                    (link.plugin_dirs, link.modules) = (earlier.plugin_dirs, earlier.modules);
                    link.as_documented |= earlier.as_documented;
                }
                // Stored hooks from elsewhere join a linked source, and do not push it out.
                None if !self.request.detach => link = Some(earlier),
                None => {}
            }
        }
        let earlier_copies = manifest.copies.get(&system).cloned().unwrap_or_default();
        manifest.forget(system, files);
        manifest.links.extend(link.map(|link| (system, link)));
        manifest.hooks.extend(load.stored.iter().cloned());
        manifest.hooks.sort_by_key(|hook| hook.system);
        let stem = manifest::stem(manifest.host, manifest.scope);
        for (path, text) in &load.files {
            let copy = copy_path(&stem, path, path)?;
            if !earlier_copies.contains_key(path)
                && files.read(&copy)?.is_some_and(|present| present != *text)
            {
                return Err(Fault::new(
                    copy,
                    "hookspan did not write this file and will not replace it",
                    "Move it away, then migrate again.",
                ));
            }
            files.write(&copy, text.clone());
            manifest.copies.entry(system).or_default().insert(path.clone(), copy);
        }
        manifest.via.entry(system).or_default().extend(load.via.iter().cloned());
        manifest.has_tools |=
            load.hooks.iter().any(|(_, scan)| !scan.tools.is_empty() || scan.incomplete);
        Ok(())
    }

    /// Writes stored hooks of the target's own system in its own form.
    fn bring_home(&mut self, load: &Load, file: &str) -> Result<(), Fault> {
        let (manifest, files) = (&mut self.manifest, &mut self.plan.staged);
        let home = adapter(manifest.host);
        let present = home.source.read(self.places, &Selection::default()).hooks;
        let present: HashSet<_> = present.iter().map(identity).collect();
        let absent: Vec<_> =
            load.stored.iter().filter(|hook| !present.contains(&identity(hook))).cloned().collect();
        if absent.is_empty() {
            return Ok(());
        }
        // The registration is laid on again afterwards, so that undoing goes in the reverse order.
        if manifest.carries_hooks() {
            home.host.unregister(&manifest.registration(file), files)?;
            manifest.receipt = Value::Null;
        }
        manifest.via.entry(manifest.host).or_default().extend(load.via.iter().cloned());
        let mut recorder = Recorder { files, reversals: &mut manifest.returned };
        home.source.write(&absent, &load.files, manifest.scope, &mut recorder)
    }
}

/// Where the copy of the file at `path` goes under `base`. `source` is the file to blame.
fn copy_path(base: &str, path: &str, source: &str) -> Result<String, Fault> {
    if path.split('/').any(|part| part == "..") {
        return Err(Fault::new(
            source,
            format!("the path `{path}` climbs out of its folder"),
            "Export the hooks again.",
        ));
    }
    Ok(match (path.strip_prefix("~/"), path.strip_prefix('/')) {
        (Some(rest), _) => format!("{base}/{HOME_COPIES}/{rest}"),
        (_, Some(rest)) => format!("{base}/{ROOT_COPIES}/{rest}"),
        _ => format!("{base}/{path}"),
    })
}

/// A note on the files that a detached hook still names, and that must therefore stay.
fn still_needed(hook: &Hook) -> Option<String> {
    let Handler::Command { command, args } = &hook.handler else { return None };
    let words = match args {
        Some(args) => [command].into_iter().chain(args).cloned().collect(),
        None => shlex::split(command)
            .unwrap_or_else(|| command.split_whitespace().map(String::from).collect()),
    };
    let files: Vec<_> = words
        .into_iter()
        .filter(|word| {
            word.contains('/') && !word.starts_with('/') && !word.contains(['>', '<', ':'])
        })
        .collect();
    (!files.is_empty())
        .then(|| format!("A detached command still names {}; keep that.", files.join(", ")))
}
