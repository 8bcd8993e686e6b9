//! Plans a migration, or its undoing, and carries the plan out.

mod detach;
mod ignore;
mod keep;
mod load;
mod remaining;
mod target;
mod undo;

use std::{
    collections::{BTreeMap, BTreeSet},
    fs::File,
    path::PathBuf,
};

use hookspan_core::{
    Fault, Hook, Places, Scope, System,
    adapter::{DeadHook, Selection, UnbridgedGuard},
    engine::find_runtime,
};

use self::target::TargetMigration;
pub use self::{keep::Kept, undo::undo};
pub use crate::project::staged::Change;
use crate::{
    agents::adapter,
    git::tracking::Tracking,
    installed,
    project::{
        accepted::Acceptance,
        grade::{Consent, Row},
        health,
        manifest::{self, Manifest},
        staged::{
            Staged,
            transaction::{self, Transaction},
        },
    },
};

/// The folders, under a bridge's copies, for files from the home folder and from elsewhere.
const HOME_COPIES: &str = "_home";
const ROOT_COPIES: &str = "_root";

const ALLOW_RULES_STAY: &str = "The `deny` and `ask` rules are carried. `allow` rules are not, since they would loosen the other agents.";

/// Where a migration takes its hooks from.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Source {
    /// What these agents load; none means all of them.
    Systems(Vec<System>),
    /// A [`Model`](crate::Model) file, as a portable path.
    File(String),
}

/// A migration that the user asks for.
#[derive(Clone, Debug)]
pub struct Request {
    /// Where the hooks come from.
    pub from: Source,
    /// The agents that are to run them.
    pub to: Vec<System>,
    /// Whose hooks move, and where the bridge is registered.
    pub scope: Scope,
    /// Further plugins and modules.
    pub selection: Selection,
    /// Copy the hooks and their files under `.hookspan/`, and read that copy at hook time.
    pub detach: bool,
    /// Which of the losses that are reported now to accept.
    pub consent: Consent,
    /// Register for every event, so that a hook which is added later needs no second migration.
    pub all_events: bool,
    /// What somebody without the binary is to be told about getting it. An empty text restores the usual one.
    pub install_hint: Option<String>,
}

/// Everything that a migration will do. While a plan exists, other migrations of the same folder wait.
#[derive(Debug)]
pub struct Plan {
    /// A row for each handler and target, worst first.
    pub rows: Vec<Row>,
    /// Hooks of other scopes, which are not migrated.
    pub staying: Vec<Hook>,
    /// The protections that no bridge carries.
    pub unbridged: Vec<UnbridgedGuard>,
    /// Hooks that are configured but do not load at home.
    pub dead: Vec<DeadHook>,
    /// Problems that the user should correct.
    pub warnings: Vec<String>,
    /// Information for the user.
    pub notes: Vec<String>,
    /// The files that change.
    pub changes: Vec<Change>,
    /// The backups among those files.
    pub kept: Vec<Kept>,
    staged: Staged,
    /// Each manifest that is written or removed, as it will be.
    manifests: BTreeMap<System, Manifest>,
    /// The model that the request names.
    model: Option<String>,
    tracking: Tracking,
    /// The paths that git must ignore, and in `public` the copies that it need no longer ignore.
    private: BTreeSet<String>,
    public: BTreeSet<String>,
    /// Folders that are removed if they end up empty.
    folders_to_prune: BTreeSet<String>,
    /// The marker files that tell running sessions about an undo.
    undone: Vec<PathBuf>,
    /// The hosts whose bridge is written or removed. Their records of accepted hooks are updated too.
    hosts: Vec<System>,
    scope: Scope,
    places: Places,
    /// `None` if the caller holds the lock.
    _lock: Option<File>,
}

impl Plan {
    fn new(places: &Places, request: &Request) -> Result<Self, Fault> {
        let mut plan = Self::unlocked(places, request.scope);
        plan._lock = Some(plan.staged.lock()?);
        if let Source::File(model) = &request.from {
            plan.model = Some(model.clone());
        }
        Ok(plan)
    }

    fn unlocked(places: &Places, scope: Scope) -> Self {
        let staged = Staged::new(places, scope);
        Self {
            kept: Vec::new(),
            manifests: BTreeMap::new(),
            model: None,
            tracking: Tracking::new(places, staged.root()),
            private: BTreeSet::new(),
            public: BTreeSet::new(),
            rows: Vec::new(),
            staying: Vec::new(),
            unbridged: Vec::new(),
            undone: Vec::new(),
            hosts: Vec::new(),
            scope,
            places: places.clone(),
            dead: Vec::new(),
            warnings: Vec::new(),
            notes: Vec::new(),
            changes: Vec::new(),
            folders_to_prune: BTreeSet::new(),
            _lock: None,
            staged,
        }
    }

    /// Writes every change, or none.
    pub fn apply(&self) -> Result<(), Fault> {
        Transaction::run(|transaction| {
            self.staged.commit(&self.changes, &self.folders_to_prune, transaction)?;
            self.accept_all()
        })?;
        // If a marker cannot be written, a running session just keeps its guards until it ends.
        self.undone.iter().for_each(|mark| drop(File::create(mark)));
        Ok(())
    }

    fn accept_all(&self) -> Result<(), Fault> {
        self.hosts.iter().try_for_each(|&host| self.accept(host))
    }

    fn save(&mut self, manifest: Manifest) {
        self.manifests.insert(manifest.host, manifest.clone());
        manifest.save(&mut self.staged);
    }

    /// Whether git keeps the file at a portable path out.
    fn is_private(&self, path: &str) -> bool {
        self.tracking.is_private(&self.places.resolve(path))
    }

    /// Makes git ignore a copy, or stop ignoring it.
    fn set_private(&mut self, path: &str, is_private: bool) {
        if is_private { &mut self.private } else { &mut self.public }.insert(path.into());
    }

    /// Backs up what would be lost, updates the ignore files, and lists the changes.
    fn finalize(&mut self) -> Result<(), Fault> {
        keep::hooks::keep_lost(self)?;
        keep::registrations::keep_edited(self)?;
        ignore::finalize(self)?;
        self.changes = self.staged.changes()?;
        Ok(())
    }

    /// Records that `host`'s bridge is written, which also accepts any change to its hooks.
    fn writes_bridge(&mut self, host: System) {
        self.hosts.push(host);
        let records = Acceptance::all(host, self.scope, &self.places);
        let changed = records.iter().filter_map(|one| one.unaccepted_files(host, self.scope));
        for files in BTreeSet::from_iter(changed) {
            self.notes
                .push(format!("This accepts for {} what has changed in {files}.", host.title()));
        }
    }

    fn accept(&self, host: System) -> Result<(), Fault> {
        let manifest = Manifest::load(&self.places, host, self.scope).ok().flatten();
        let is_bridged = manifest.is_some_and(|manifest| manifest.carries_hooks());
        if !is_bridged {
            return Acceptance::forget(host, self.scope, &self.places);
        }
        let records = Acceptance::all(host, self.scope, &self.places);
        records.iter().try_for_each(|record| record.accept_current(host, self.scope))
    }
}

/// The agents that are installed, or that the project has files or a bridge for, each with a phrase
/// that says which.
pub fn agents_in_use(places: &Places) -> Vec<(System, String)> {
    let reason = |system: System| {
        let agent = adapter(system);
        let own = agent.host.info().marks;
        let manifest = manifest::path(system, Scope::Project);
        let mark =
            own.iter().copied().chain([&*manifest]).find(|mark| places.resolve(mark).exists());
        let is_installed = || installed::program(places, system.name()).map(|_| "on PATH".into());
        mark.map(String::from).or_else(is_installed)
    };
    System::ALL.iter().filter_map(|&system| Some((system, reason(system)?))).collect()
}

/// Plans a migration. Nothing is written, and no hook code runs.
pub fn plan(places: &Places, request: &Request) -> Result<Plan, Fault> {
    let mut plan = Plan::new(places, request)?;
    let loads = load::gather(places, request, &mut plan)?;
    let stored: Vec<_> = loads.values().flat_map(|load| load.stored.iter().cloned()).collect();
    for &target in request.to.iter().collect::<BTreeSet<_>>() {
        let manifest = Manifest::load_with(places, target, request.scope, &stored)?
            .unwrap_or_else(|| Manifest::new(target, request.scope));
        TargetMigration { places, request, plan: &mut plan, manifest }.make(&loads)?;
    }
    for &host in System::ALL.iter().filter(|host| request.detach && !request.to.contains(host)) {
        let links =
            Manifest::load(places, host, request.scope)?.into_iter().flat_map(|one| one.links);
        for (system, _) in links.filter(|(system, _)| loads.contains_key(system)) {
            plan.warnings.push(format!(
                "{} still reads {}'s own files. Add `{host}` to `--to`, so that it follows the copy too.",
                host.title(),
                system.title()
            ));
        }
    }
    detach::release(places, request.scope, &mut plan)?;
    finish(&mut plan, places, request.scope)?;
    Ok(plan)
}

/// Rewrites every bridge of `scopes` for the hooks that it carries now, in one transaction. Returns a
/// plan for each scope that has a bridge. The request's source, targets and scope are ignored.
pub fn refresh(
    places: &Places,
    request: &Request,
    scopes: &[Scope],
    dry_run: bool,
) -> Result<Vec<Plan>, Fault> {
    let is_bridged = |scope: &Scope| {
        System::ALL.iter().any(|&host| places.resolve(&manifest::path(host, *scope)).exists())
    };
    let scopes = scopes.iter().copied().filter(is_bridged);
    let mut plans: Vec<_> = scopes.map(|scope| Plan::unlocked(places, scope)).collect();
    let roots: BTreeSet<_> = plans.iter().map(|plan| plan.staged.root()).collect();
    let _locks = roots.into_iter().map(transaction::lock).collect::<Result<Vec<_>, _>>()?;
    Transaction::run(|transaction| {
        // Scopes share files, so each is planned after the previous one is written.
        for plan in &mut plans {
            renew(places, request, plan)?;
            if !dry_run {
                plan.staged.commit(&plan.changes, &plan.folders_to_prune, transaction)?;
            }
        }
        plans.iter().filter(|_| !dry_run).try_for_each(Plan::accept_all)
    })?;
    Ok(plans)
}

/// Removes the drafts that a killed command has left in the project or the home folder.
pub fn clear_leftovers(places: &Places) {
    transaction::clear_leftovers(&places.project);
    transaction::clear_leftovers(&places.home);
}

fn renew(places: &Places, request: &Request, plan: &mut Plan) -> Result<(), Fault> {
    let mut request = request.clone();
    request.scope = plan.scope;
    let all_events = request.all_events;
    for &host in System::ALL {
        let manifest = Manifest::load(places, host, request.scope)?;
        let Some(manifest) = manifest.filter(Manifest::carries_hooks) else { continue };
        if let Err(newer) = manifest.require_no_newer() {
            plan.warnings.push(format!("{newer} The bridge is left as it is."));
            continue;
        }
        request.all_events = all_events || manifest.wants_all_events();
        TargetMigration { places, request: &request, plan, manifest }.make(&BTreeMap::new())?;
    }
    finish(plan, places, request.scope)
}

fn finish(plan: &mut Plan, places: &Places, scope: Scope) -> Result<(), Fault> {
    let is_bridged: Vec<_> =
        plan.rows.iter().filter(|row| row.hook.system != row.target).map(|row| &row.hook).collect();
    if !is_bridged.is_empty() {
        plan.warnings.extend(health::missing_programs(places, scope, is_bridged, find_runtime));
    }
    if plan.rows.iter().any(|row| row.hook.rule().is_some()) {
        plan.notes.push(ALLOW_RULES_STAY.into());
    }
    plan.rows.sort_by_key(|row| std::cmp::Reverse((row.is_finding(), row.grade(), row.gate)));
    plan.finalize()?;
    plan.tracking.require_answers()
}

/// The path under `base` for the copy of the file at `path`. An error names the file `source`.
fn copy_path(base: &str, path: &str, source: &str) -> Result<String, Fault> {
    if path.split('/').any(|part| part == "..") {
        let cause = format!("the path `{path}` climbs out of its folder");
        return Err(Fault::new(source, cause, "Export the hooks again."));
    }
    Ok(match (path.strip_prefix("~/"), path.strip_prefix('/')) {
        (Some(rest), _) => format!("{base}/{HOME_COPIES}/{rest}"),
        (_, Some(rest)) => format!("{base}/{ROOT_COPIES}/{rest}"),
        _ => format!("{base}/{path}"),
    })
}
