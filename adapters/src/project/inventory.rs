//! Every hook that a project's agents would load: their own, and those that bridges bring.

use std::{
    cell::OnceCell,
    collections::{BTreeMap, BTreeSet, HashMap, HashSet},
    fmt::Debug,
};

use hookspan_core::{
    Fault, Hook, Places, Scope, System,
    adapter::{Damage, Dead, Looked, Problem, Scan, Selection, Unmoved},
};

use super::{copies, manifest::Manifest};
use crate::agents::adapter;

/// What was found, without running any of it.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Inventory {
    /// The hooks that load, in run order. One that several agents load is here once.
    pub hooks: Vec<Found>,
    /// What is written down and does not load at home.
    pub dead: Vec<Dead>,
    /// What is wrong with the files.
    pub problems: Vec<Problem>,
    /// Where hooks were looked for.
    pub looked: Vec<Looked>,
    /// The guards beside the hooks that are no hooks.
    pub unmoved: Vec<Unmoved>,
}

/// A hook, and how it was come by.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Found {
    /// The hook, as it is at home.
    pub hook: Hook,
    /// The agents that load it: its home, and hosts that it is bridged to.
    pub loaded_by: BTreeSet<System>,
    pub(crate) location: Location,
}

/// Where a hook's text is.
#[derive(Clone, Debug)]
pub(crate) enum Location {
    /// In its home's files, where this selection finds it.
    Home(Selection),
    /// In a manifest or a model. The map leads from its system's module files at home to their copies.
    Stored(BTreeMap<String, String>),
}

impl Found {
    /// The hook as it runs: a detached module is loaded from its copy.
    pub fn runnable(&self) -> Hook {
        let mut hook = self.hook.clone();
        if let Some(module) = hook.module_mut() {
            module.path = self.location.file(&module.path).into();
        }
        hook
    }

    /// As [`Found::runnable`], without a copy.
    pub(crate) fn into_runnable(self) -> Hook {
        if self.hook.module().is_some() { self.runnable() } else { self.hook }
    }

    /// What a module's text tells; for any other hook, nothing.
    pub fn scan(&self, places: &Places) -> Scan {
        self.hook
            .module()
            .map(|_| adapter(self.hook.system).source.scan(&self.runnable(), places))
            .unwrap_or_default()
    }

    /// What would keep it from starting on this machine. No hook code runs.
    pub fn obstacles(&self, places: &Places) -> Vec<Fault> {
        adapter(self.hook.system).source.obstacles(&self.runnable(), places)
    }
}

impl Location {
    /// Where the file that was at `path` at home is now.
    pub(crate) fn file<'a>(&'a self, path: &'a str) -> &'a str {
        match self {
            Location::Stored(copies) => copies.get(path).map_or(path, String::as_str),
            Location::Home(_) => path,
        }
    }
}

impl Inventory {
    /// Reads what the agents of `systems` would load, at every scope.
    ///
    /// A bridge yields the hooks behind it, never its own registration, so bridges do not stack.
    pub fn read(places: &Places, systems: &[System], selection: &Selection) -> Result<Self, Fault> {
        let mut inventory = Self::default();
        for &system in systems {
            inventory.add_home(places, system, selection, None, system);
        }
        for &host in systems {
            for &scope in Scope::ALL {
                if let Some(mut manifest) = Manifest::load(places, host, scope)? {
                    // What a link would read again is here already.
                    let is_plain = selection.plugin_dirs.is_empty() && selection.modules.is_empty();
                    let again = |system: &System, linked: &mut Selection| {
                        is_plain && linked == selection && systems.contains(system)
                    };
                    for (system, _) in manifest.links.extract_if(.., again) {
                        inventory.share(system, scope, selection, host);
                    }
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

    /// As [`Inventory::of_bridge`], as quickly as an event needs it.
    pub(crate) fn at_hook_time(places: &Places, manifest: &Manifest) -> Self {
        let mut inventory = Self::default();
        inventory.add_bridge(places, manifest, true);
        inventory.without_copies(places, Some(manifest.host))
    }

    /// Leaves out each hook that an importer has copied from another that is here, or is the host's own.
    pub(crate) fn without_copies(mut self, places: &Places, host: Option<System>) -> Self {
        let sources: BTreeSet<_> = self
            .hooks
            .iter()
            .filter_map(|found| adapter(found.hook.system).source.imports())
            .collect();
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

    /// The first problem that costs at least `damage`, at `scope` or at any.
    pub fn fault(&self, damage: Damage, scope: Option<Scope>) -> Option<Fault> {
        let counts = |problem: &&Problem| {
            problem.damage >= damage && scope.is_none_or(|scope| problem.scope == scope)
        };
        self.problems.iter().find(counts).map(|problem| Fault::from(&problem.diagnostic))
    }

    /// Notes that `host` too loads the hooks that `selection` has found at `system`'s home.
    fn share(&mut self, system: System, scope: Scope, selection: &Selection, host: System) {
        for Found { hook, loaded_by, location } in &mut self.hooks {
            let at_home = matches!(location, Location::Home(by) if by == selection);
            if at_home && (hook.system, hook.origin.scope) == (system, scope) {
                loaded_by.insert(host);
            }
        }
    }

    fn add_bridge(&mut self, places: &Places, manifest: &Manifest, at_hook_time: bool) {
        for (&system, selection) in &manifest.links {
            let mut selection = selection.clone();
            (selection.scope, selection.at_hook_time) = (Some(manifest.scope), at_hook_time);
            self.add_home(places, system, &selection, Some(manifest.scope), manifest.host);
        }
        let stored = manifest.hooks.iter().map(|hook| {
            let copies = hook.module().and(manifest.copies.get(&hook.system));
            (hook.clone(), Location::Stored(copies.cloned().unwrap_or_default()))
        });
        self.add(stored, manifest.host);
    }

    fn add_home(
        &mut self,
        places: &Places,
        system: System,
        selection: &Selection,
        only: Option<Scope>,
        agent: System,
    ) {
        let reading = adapter(system).source.read(places, selection);
        let wanted = |scope| only.is_none_or(|only| only == scope);
        let hooks = reading.hooks.into_iter().filter(|hook| wanted(hook.origin.scope));
        self.add(hooks.map(|hook| (hook, Location::Home(selection.clone()))), agent);
        extend(&mut self.dead, reading.dead.into_iter().filter(|dead| wanted(dead.origin.scope)));
        extend(
            &mut self.problems,
            reading.problems.into_iter().filter(|problem| wanted(problem.scope)),
        );
        extend(&mut self.looked, reading.looked.into_iter().filter(|looked| wanted(looked.scope)));
        extend(
            &mut self.unmoved,
            reading.unmoved.into_iter().filter(|one| wanted(one.origin.scope)),
        );
    }

    /// Adds one reading's hooks. Each pairs off with at most one that is already here, so a hook
    /// that its home loads twice stays twice.
    fn add(&mut self, hooks: impl Iterator<Item = (Hook, Location)>, agent: System) {
        self.hooks.reserve(hooks.size_hint().1.unwrap_or(0));
        let mut hooks = hooks.peekable();
        let mut known: HashMap<String, Vec<usize>> = HashMap::new();
        if hooks.peek().is_some() {
            for (index, found) in self.hooks.iter().enumerate().rev() {
                known.entry(identity(&found.hook)).or_default().push(index);
            }
        }
        for (hook, location) in hooks {
            let twin = if known.is_empty() {
                None
            } else {
                known.get_mut(&identity(&hook)).and_then(Vec::pop)
            };
            let Some(twin) = twin.map(|index| &mut self.hooks[index]) else {
                self.hooks.push(Found { hook, loaded_by: BTreeSet::from([agent]), location });
                continue;
            };
            twin.loaded_by.insert(agent);
            if hook.module().is_some_and(|module| module.as_documented) {
                (twin.hook, twin.location) = (hook, location);
            }
        }
    }
}

/// What makes two hooks the same one, wherever they are written down.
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
    let (seen, count) = (OnceCell::<HashSet<_>>::new(), known.len());
    for one in more {
        let seen = seen.get_or_init(|| known.iter().map(|one| format!("{one:?}")).collect());
        if count == 0 || !seen.contains(&format!("{one:?}")) {
            known.push(one);
        }
    }
}
