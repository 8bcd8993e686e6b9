//! Every hook that a project's agents would load: their own, and those that bridges bring.

use std::{
    cell::OnceCell,
    collections::{BTreeMap, BTreeSet, HashMap, HashSet},
    fmt::Debug,
    sync::Arc,
};

use hookspan_core::{
    Fault, Hook, Places, Scope, System,
    adapter::{Damage, DeadHook, Problem, Reading, Scan, SearchedPath, Selection, UnbridgedGuard},
};

use super::{
    copies,
    detached::{Part, Record},
    manifest::Manifest,
};
use crate::agents::adapter;

/// A project's hooks, found without running any of them.
#[derive(Clone, Debug, Default)]
pub struct Inventory {
    /// The hooks that load, in run order. One that several agents load is here once.
    pub hooks: Vec<Found>,
    /// Hooks that are configured but do not load at home.
    #[doc(hidden)]
    pub dead: Vec<DeadHook>,
    /// The faults in the files.
    #[doc(hidden)]
    pub problems: Vec<Problem>,
    /// Where hooks were looked for.
    #[doc(hidden)]
    pub searched: Vec<SearchedPath>,
    /// The protections that no bridge carries.
    #[doc(hidden)]
    pub unbridged: Vec<UnbridgedGuard>,
    /// Why a detached copy that a bridge follows cannot be read.
    broken_copy: Option<Fault>,
}

/// A hook, with the agents that load it.
#[derive(Clone, Debug)]
pub struct Found {
    /// The hook, as it is at home.
    pub hook: Hook,
    /// The agents that load it: its home, and hosts that it is bridged to.
    pub loaded_by: BTreeSet<System>,
    pub(crate) location: Location,
}

/// Where a hook is defined.
#[derive(Clone, Debug)]
pub(crate) enum Location {
    /// In its home agent's files, where this selection finds it.
    Home(Selection),
    /// In the detached copy. The hook's paths lead into the copy.
    Copy(Arc<Part>),
    /// In a manifest or a model. The map gives the copy of each module file, by its path at home.
    Stored(BTreeMap<String, String>),
}

impl Found {
    /// Whether `agent` loads it in the project's folder, and not if it starts in `start` below that.
    #[doc(hidden)]
    pub fn is_passed_over(&self, agent: System, start: &std::path::Path, places: &Places) -> bool {
        start != places.project
            && self.hook.origin.scope != Scope::User
            && self.loaded_by.contains(&agent)
            && !crate::agents::looks_upwards(agent)
    }

    /// The hook as it runs: a detached module is loaded from its copy.
    pub fn runnable(&self) -> Hook {
        let mut hook = self.hook.clone();
        if let Some(module) = hook.module_mut() {
            module.path = self.location.file(&module.path).into();
        }
        hook
    }

    /// As [`Found::runnable`], without cloning.
    pub(crate) fn into_runnable(self) -> Hook {
        if self.hook.module().is_some() { self.runnable() } else { self.hook }
    }

    /// The scan of a module. It is empty for any other hook.
    #[doc(hidden)]
    pub fn scan(&self, places: &Places) -> Scan {
        adapter(self.hook.system).scan(&self.runnable(), places)
    }

    /// The reasons why it cannot start on this machine. No hook code runs.
    #[doc(hidden)]
    pub fn obstacles(&self, places: &Places) -> Vec<Fault> {
        match adapter(self.hook.system).source() {
            Ok(source) => source.obstacles(&self.runnable(), places),
            Err(fault) => vec![fault],
        }
    }
}

impl Location {
    /// Where the file that was at `path` at home is now.
    pub(crate) fn file<'a>(&'a self, path: &'a str) -> &'a str {
        match self {
            Location::Stored(copies) => copies.get(path).map_or(path, String::as_str),
            Location::Home(_) | Location::Copy(_) => path,
        }
    }

    /// The [`identity`] of a hook at this location. A detached copy has that of its original.
    fn identity(&self, hook: &Hook) -> String {
        match self {
            Location::Copy(part) => identity(&part.home_hook(hook)),
            _ => identity(hook),
        }
    }
}

impl Inventory {
    /// Reads what the agents of `systems` would load, at every scope.
    ///
    /// A bridge contributes the hooks that it carries and not its own registration, so bridges do not
    /// stack. A hook's detached copy replaces the original.
    pub fn read(places: &Places, systems: &[System], selection: &Selection) -> Result<Self, Fault> {
        let mut inventory = Self::without_detached(places, systems, selection)?;
        for &scope in Scope::ALL {
            for (system, (part, followers)) in detached_for(places, systems, scope)? {
                // The copy also counts for its home agent if that agent's own files are gone.
                if !followers.is_empty() || !inventory.has_at_home(system, scope) {
                    let reading = part.read(system, scope, places)?;
                    inventory.absorb(reading, None, &Location::Copy(part.into()), &followers);
                }
            }
        }
        Ok(inventory)
    }

    /// For each agent that would load none of the project's hooks if it were started in `start`: the
    /// first of those hooks, and a sentence that says so.
    #[doc(hidden)]
    pub fn not_loaded_in(
        &self,
        start: &std::path::Path,
        places: &Places,
    ) -> Vec<(hookspan_core::Origin, String)> {
        let of_agent = |agent: System| {
            let first =
                self.hooks.iter().find(|found| found.is_passed_over(agent, start, places))?;
            let why = format!(
                "{} does not load these hooks when it starts in {}, but only in {}",
                agent.title(),
                places.portable(start),
                places.project.display()
            );
            Some((first.hook.origin.clone(), why))
        };
        System::ALL.iter().copied().filter_map(of_agent).collect()
    }

    pub(crate) fn has_at_home(&self, system: System, scope: Scope) -> bool {
        self.hooks.iter().any(|Found { hook, location, .. }| {
            (hook.system, hook.origin.scope) == (system, scope)
                && matches!(location, Location::Home(_))
        })
    }

    pub(crate) fn without_detached(
        places: &Places,
        systems: &[System],
        selection: &Selection,
    ) -> Result<Self, Fault> {
        let mut inventory =
            Self { unbridged: super::other_agents::hooks(places), ..Self::default() };
        for &system in systems {
            let reading = adapter(system).read(places, selection);
            inventory.absorb(reading, None, &Location::Home(selection.clone()), &[system]);
        }
        for &host in systems {
            for &scope in Scope::ALL {
                if let Some(mut manifest) = Manifest::load(places, host, scope)? {
                    // Skip the links whose hooks were just read at home.
                    let is_plain = selection.plugin_dirs.is_empty() && selection.modules.is_empty();
                    let again = |system: &System, linked: &mut Selection| {
                        is_plain && linked == selection && systems.contains(system)
                    };
                    for (system, _) in Vec::from_iter(manifest.links.extract_if(.., again)) {
                        inventory.share(system, selection, &manifest);
                    }
                    manifest.follows.clear();
                    inventory.add_bridge(places, &manifest, false);
                }
            }
        }
        Ok(inventory)
    }

    /// The hooks that one bridge carries.
    pub(crate) fn of_bridge(places: &Places, manifest: &Manifest) -> Self {
        let mut inventory = Self::default();
        inventory.add_bridge(places, manifest, false);
        inventory.without_copies(places, Some(manifest.host))
    }

    /// As [`Inventory::of_bridge`], but skips the work that answering an event does not need.
    pub(crate) fn at_hook_time(places: &Places, manifest: &Manifest) -> Self {
        let mut inventory = Self::default();
        inventory.add_bridge(places, manifest, true);
        inventory.without_copies(places, Some(manifest.host))
    }

    /// Leaves out each hook that an importer has copied from another hook in the inventory or from one
    /// of the host's own.
    pub(crate) fn without_copies(mut self, places: &Places, host: Option<System>) -> Self {
        let sources: BTreeSet<_> =
            self.hooks.iter().filter_map(|found| adapter(found.hook.system).imports()).collect();
        let here = self
            .hooks
            .iter()
            .map(|found| &found.hook)
            .filter(|hook| sources.contains(&hook.system));
        let of_host =
            host.filter(|host| sources.contains(host)).map(|host| copies::own_hooks(host, places));
        let originals: Vec<_> = here.cloned().chain(of_host.into_iter().flatten()).collect();
        self.hooks.retain(|found| !copies::is_among(&found.hook, &originals, places));
        self
    }

    /// The first problem with at least this `damage`, at `scope` or at any scope.
    pub fn fault(&self, damage: Damage, scope: Option<Scope>) -> Option<Fault> {
        let counts = |problem: &&Problem| {
            problem.damage >= damage && scope.is_none_or(|scope| problem.scope == scope)
        };
        let first = || self.problems.iter().find(counts).map(|one| Fault::from(&one.diagnostic));
        self.broken_copy.clone().or_else(first)
    }

    /// Notes that a bridge's host too loads the hooks that `selection` has found at `system`'s home.
    fn share(&mut self, system: System, selection: &Selection, manifest: &Manifest) {
        for Found { hook, loaded_by, location } in &mut self.hooks {
            let at_home = matches!(location, Location::Home(by) if by == selection);
            if at_home
                && (hook.system, hook.origin.scope) == (system, manifest.scope)
                && manifest.carries(hook)
            {
                loaded_by.insert(manifest.host);
            }
        }
    }

    fn add_bridge(&mut self, places: &Places, manifest: &Manifest, at_hook_time: bool) {
        for (&system, selection) in &manifest.links {
            let mut selection = selection.clone();
            selection.scope = Some(manifest.scope);
            selection.at_hook_time = at_hook_time;
            let mut reading = adapter(system).read(places, &selection);
            reading.hooks.retain(|hook| manifest.carries(hook));
            self.absorb(
                reading,
                Some(manifest.scope),
                &Location::Home(selection),
                &[manifest.host],
            );
        }
        if !manifest.follows.is_empty() {
            self.broken_copy = self.add_copy(places, manifest).err();
        }
        let stored = manifest.hooks.iter().map(|hook| {
            let copies = hook.module().and(manifest.copies.get(&hook.system));
            (hook.clone(), Location::Stored(copies.cloned().unwrap_or_default()))
        });
        self.add(stored, &[manifest.host]);
    }

    fn add_copy(&mut self, places: &Places, manifest: &Manifest) -> Result<(), Fault> {
        let mut record = Record::load(places, manifest.scope)?;
        for &system in &manifest.follows {
            let part = record.take(system, manifest.scope)?;
            let reading = part.read(system, manifest.scope, places)?;
            self.absorb(reading, None, &Location::Copy(part.into()), &[manifest.host]);
        }
        Ok(())
    }

    /// Adds a reading whose hooks `agents` load. With `only`, it adds just that scope.
    pub(crate) fn absorb(
        &mut self,
        reading: Reading,
        only: Option<Scope>,
        location: &Location,
        agents: &[System],
    ) {
        let wanted = |scope| only.is_none_or(|only| only == scope);
        let hooks = reading.hooks.into_iter().filter(|hook| wanted(hook.origin.scope));
        self.add(hooks.map(|hook| (hook, location.clone())), agents);
        extend(&mut self.dead, reading.dead.into_iter().filter(|dead| wanted(dead.origin.scope)));
        extend(
            &mut self.problems,
            reading.problems.into_iter().filter(|problem| wanted(problem.scope)),
        );
        extend(
            &mut self.searched,
            reading.searched.into_iter().filter(|searched| wanted(searched.scope)),
        );
        extend(
            &mut self.unbridged,
            reading.unbridged.into_iter().filter(|one| wanted(one.origin.scope)),
        );
    }

    /// Adds one reading's hooks. Each is merged with at most one that is already here, so a hook that
    /// its home loads twice is listed twice.
    fn add(&mut self, hooks: impl Iterator<Item = (Hook, Location)>, agents: &[System]) {
        self.hooks.reserve(hooks.size_hint().1.unwrap_or(0));
        let mut hooks = hooks.peekable();
        let mut known: HashMap<String, Vec<usize>> = HashMap::new();
        if hooks.peek().is_some() {
            for (index, found) in self.hooks.iter().enumerate().rev() {
                known.entry(found.location.identity(&found.hook)).or_default().push(index);
            }
        }
        for (hook, location) in hooks {
            let twin = if known.is_empty() {
                None
            } else {
                known.get_mut(&location.identity(&hook)).and_then(Vec::pop)
            };
            let Some(twin) = twin.map(|index| &mut self.hooks[index]) else {
                self.hooks.push(Found {
                    hook,
                    loaded_by: agents.iter().copied().collect(),
                    location,
                });
                continue;
            };
            twin.loaded_by.extend(agents);
            if matches!(location, Location::Copy(_))
                || hook.module().is_some_and(|module| module.as_documented)
            {
                twin.hook = hook;
                twin.location = location;
            }
        }
    }
}

/// The parts of a scope's detached copy that belong to one of `systems` or that one of them follows,
/// each with its followers.
pub(crate) fn detached_for(
    places: &Places,
    systems: &[System],
    scope: Scope,
) -> Result<BTreeMap<System, (Part, Vec<System>)>, Fault> {
    let mut followers: BTreeMap<System, Vec<System>> = BTreeMap::new();
    for &host in systems {
        for system in Manifest::load(places, host, scope)?.into_iter().flat_map(|one| one.follows) {
            followers.entry(system).or_default().push(host);
        }
    }
    let mut record = Record::load(places, scope)?;
    for &system in record.systems.keys().filter(|system| systems.contains(system)) {
        followers.entry(system).or_default();
    }
    followers.into_iter().map(|(one, hosts)| Ok((one, (record.take(one, scope)?, hosts)))).collect()
}

/// A key that is equal for two definitions of the same hook.
pub(crate) fn identity(hook: &Hook) -> String {
    let Hook { system, event, matcher, options, origin, .. } = hook;
    match hook.module() {
        Some(module) => format!("{system} {} {:?}", module.path, module.options),
        None => format!(
            "{system} {} {event:?} {matcher:?} {:?} {options:?} {:?}",
            origin.scope, hook.handler, origin.owner
        ),
    }
}

/// Adds those of `more` that are not `known`.
fn extend<T: Debug>(known: &mut Vec<T>, more: impl Iterator<Item = T>) {
    let seen = OnceCell::<HashSet<_>>::new();
    let count = known.len();
    for one in more {
        let seen = seen.get_or_init(|| known.iter().map(|one| format!("{one:?}")).collect());
        if count == 0 || !seen.contains(&format!("{one:?}")) {
            known.push(one);
        }
    }
}
