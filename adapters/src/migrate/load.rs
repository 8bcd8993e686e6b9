//! Reads the hooks to migrate, and sorts them into linked, detached and stored ones.

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
};

use hookspan_core::{
    Fault, Hook, Places, Scope, System,
    adapter::{Damage, Files, Scan, Selection},
};

use super::{
    Plan, Request, Source,
    detach::{self, Copied, Detacher},
};
use crate::{
    agents::adapter,
    project::{
        detached::{Part, Record, record_path},
        inventory::{Found, Inventory, Location, detached_for},
        manifest::{self, Manifest},
        model::{Model, require_imports},
        staged::{Staged, transaction::Transaction},
        withheld,
    },
};

/// The hooks that a migration takes from one system.
#[derive(Default)]
pub(super) struct SystemHooks {
    /// How to find the linked ones at hook time.
    pub(super) link: Option<Selection>,
    /// Whether the bridge is to follow the detached copy.
    pub(super) follows: bool,
    /// The record of that copy, if the hooks come from it.
    pub(super) from_copy: Option<Arc<Part>>,
    /// The copied form of each hook that is being detached now, by its index in `hooks`.
    pub(super) copied: BTreeMap<usize, Copied>,
    /// The hooks that are stored in the manifest.
    pub(super) stored: Vec<Hook>,
    /// The text of the stored modules' files, by their paths at home.
    pub(super) files: BTreeMap<String, String>,
    /// Whether the stored ones come from a file that git keeps out.
    pub(super) is_private: bool,
    /// All the hooks, each with its scan.
    pub(super) hooks: Vec<(Hook, Scan)>,
    /// The values of `--from` that lead to them.
    pub(super) via: BTreeSet<String>,
}

/// The value of `--from` that a manifest records for a model file.
pub(super) const VIA_FILE: &str = "file";

/// Reads the request's source, and records in `plan` what is not migrated.
pub(super) fn gather(
    places: &Places,
    request: &Request,
    plan: &mut Plan,
) -> Result<BTreeMap<System, SystemHooks>, Fault> {
    match &request.from {
        Source::File(file) => from_file(places, file, request, plan),
        Source::Systems(systems) if systems.is_empty() => {
            from_agents(places, System::ALL, request, plan)
        }
        Source::Systems(systems) => {
            for &system in systems {
                adapter(system).source()?;
            }
            from_agents(places, systems, request, plan)
        }
    }
}

fn from_agents(
    places: &Places,
    systems: &[System],
    request: &Request,
    plan: &mut Plan,
) -> Result<BTreeMap<System, SystemHooks>, Fault> {
    let mut inventory = read(places, systems, request)?;
    // `status` reports a teammate's plugin outside the project. It must not stop the user from naming
    // its path here.
    inventory
        .problems
        .retain(|problem| !crate::project::elsewhere::is_stand_in(&problem.diagnostic.file));
    if let Some(fault) = inventory.fault(Damage::File, Some(request.scope)) {
        return Err(fault);
    }
    let (chosen, others): (Vec<&Found>, Vec<&Found>) =
        inventory.hooks.iter().partition(|found| found.hook.origin.scope == request.scope);
    plan.staying = others.into_iter().map(|found| found.hook.clone()).collect();
    plan.unbridged.extend(
        inventory.unbridged.iter().filter(|one| one.origin.scope == request.scope).cloned(),
    );
    plan.warnings.extend(inventory.problems.iter().map(|problem| problem.diagnostic.to_string()));
    plan.dead
        .extend(inventory.dead.iter().filter(|dead| dead.origin.scope == request.scope).cloned());
    if chosen.is_empty() {
        let searched = inventory.searched.iter().filter(|searched| searched.scope == request.scope);
        let searched: Vec<_> = searched.map(|searched| searched.path.as_str()).collect();
        return Err(nothing_found(
            places.project.display().to_string(),
            &searched,
            request.scope,
            plan,
        ));
    }
    let (mut loads, mut stored) = (BTreeMap::<System, SystemHooks>::new(), Vec::new());
    for found in &chosen {
        let load = loads.entry(found.hook.system).or_default();
        load.hooks.push((found.hook.clone(), found.scan(places)));
        // Without `--from`, a hook that is found at home is not also credited to the bridges that carry it.
        let only_home = systems == System::ALL && found.loaded_by.contains(&found.hook.system);
        let via = found.loaded_by.iter().filter(|&&agent| !only_home || agent == found.hook.system);
        load.via.extend(via.map(|agent| agent.name().into()));
        match &found.location {
            Location::Home(selection) if !request.detach => {
                extend_link(load.link.get_or_insert_default(), selection, &found.hook, places);
            }
            Location::Home(_) => {
                let missing = BTreeSet::from_iter(detach::why_not_copied(&found.hook, places));
                stored.extend((!missing.is_empty()).then_some(*found));
                load.copied
                    .insert(load.hooks.len() - 1, Copied { hook: found.hook.clone(), missing });
            }
            Location::Copy(part) => {
                load.follows = true;
                load.from_copy = Some(part.clone());
                let system = found.hook.system;
                load.via.extend(systems.contains(&system).then(|| system.name().into()));
            }
            Location::Stored(_) => stored.push(*found),
        }
    }
    for found in stored.iter().filter(|found| is_private(found, plan)) {
        loads.entry(found.hook.system).or_default().is_private = true;
    }
    store(Model::of_some(stored.into_iter(), places)?, &mut loads);
    if request.detach {
        let all: Vec<_> = chosen.iter().map(|found| &found.hook).collect();
        let detacher =
            Detacher { places, scope: request.scope, all: &all, searched: &inventory.searched };
        make_copy(&detacher, &request.to, &mut loads, plan)?;
    }
    Ok(loads)
}

/// Whether git keeps out any of the text of a hook that is about to be stored.
fn is_private(found: &Found, plan: &Plan) -> bool {
    let Location::Stored(copies) = &found.location else {
        return plan.is_private(&found.hook.origin.file);
    };
    let hides_it = |&host: &System| {
        let manifest = Manifest::load(&plan.places, host, plan.scope).ok().flatten();
        manifest.filter(|manifest| manifest.hooks.contains(&found.hook)).is_some_and(|manifest| {
            manifest.private.contains(&found.hook.system)
                || plan.is_private(&manifest::path(host, plan.scope))
        })
    };
    withheld::has_secret(&found.hook)
        || System::ALL.iter().any(hides_it)
        || copies.values().any(|copy| plan.is_private(copy))
}

/// The hooks of `systems`. A detached copy replaces its system's own files, unless the request asks for those.
fn read(places: &Places, systems: &[System], request: &Request) -> Result<Inventory, Fault> {
    let mut selection = request.selection.clone();
    let scope = request.scope;
    selection.scope = Some(scope);
    // The copy replaces the targets' links, so it must include their plugins and modules.
    for &host in request.to.iter().filter(|_| request.detach) {
        for link in Manifest::load(places, host, scope)?.iter().flat_map(|one| one.links.values()) {
            let is_there = |path: &&String| places.resolve(path).exists();
            add_missing(&mut selection.plugin_dirs, link.plugin_dirs.iter().filter(is_there));
            add_missing(&mut selection.modules, link.modules.iter().filter(is_there));
            selection.as_documented |= link.as_documented;
        }
    }
    let mut inventory = Inventory::without_detached(places, systems, &selection)?;
    for (system, (part, followers)) in detached_for(places, systems, scope)? {
        let is_named = matches!(&request.from, Source::Systems(named) if named.contains(&system));
        let adds = !(selection.plugin_dirs.is_empty() && selection.modules.is_empty());
        if !(inventory.has_at_home(system, scope) && (request.detach || is_named || adds)) {
            inventory.hooks.retain(|Found { hook, location, .. }| {
                (hook.system, hook.origin.scope) != (system, scope)
                    || matches!(location, Location::Stored(_))
            });
            let reading = part.read(system, scope, places)?;
            inventory.absorb(reading, None, &Location::Copy(part.into()), &followers);
        }
    }
    Ok(inventory)
}

/// For each system that is migrated to another agent, copies the hooks that can be copied.
fn make_copy(
    detacher: &Detacher<'_>,
    targets: &[System],
    loads: &mut BTreeMap<System, SystemHooks>,
    plan: &mut Plan,
) -> Result<(), Fault> {
    let mut record = Record::load(detacher.places, detacher.scope)?;
    for (&system, load) in
        loads.iter_mut().filter(|(system, _)| targets.iter().any(|to| to != *system))
    {
        let whole = load.copied.iter_mut().filter(|(_, one)| one.missing.is_empty());
        let (hooks, slots): (Vec<_>, Vec<_>) =
            whole.map(|(&at, one)| (load.hooks[at].clone(), one)).unzip();
        if !hooks.is_empty() {
            let copies = detacher.copy(system, &hooks, &mut record, plan)?;
            slots.into_iter().zip(copies).for_each(|(slot, copy)| *slot = copy);
            load.follows = true;
        }
    }
    // The record holds the copies' names and digests. If they are all private, it is useless to others.
    let mut copies = record.systems.values().flat_map(|part| part.files.keys());
    let is_private = !record.systems.is_empty() && copies.all(|copy| plan.private.contains(copy));
    plan.set_private(&record_path(detacher.scope), is_private);
    record.save(detacher.scope, &mut plan.staged);
    Ok(())
}

/// Adds to `link` the part of `selection` that leads to `hook`, so that no system's link names another's files.
fn extend_link(link: &mut Selection, selection: &Selection, hook: &Hook, places: &Places) {
    // `--plugin-dir` may name a folder of plugins.
    let holds = |dir: &str, root: &str| {
        places.resolve(root).ancestors().take(2).any(|folder| folder == places.resolve(dir))
    };
    let plugins = selection
        .plugin_dirs
        .iter()
        .filter(|dir| hook.origin.plugin.as_ref().is_some_and(|plugin| holds(dir, &plugin.root)));
    let modules = selection.modules.iter().filter(|named| {
        hook.module()
            .is_some_and(|module| places.resolve(&module.path).starts_with(places.resolve(named)))
    });
    add_missing(&mut link.plugin_dirs, plugins);
    add_missing(&mut link.modules, modules);
    link.as_documented |= hook.module().is_some_and(|module| module.as_documented);
}

pub(super) fn add_missing<'a>(list: &mut Vec<String>, more: impl IntoIterator<Item = &'a String>) {
    for one in more {
        if !list.contains(one) {
            list.push(one.clone());
        }
    }
}

fn from_file(
    places: &Places,
    file: &str,
    request: &Request,
    plan: &mut Plan,
) -> Result<BTreeMap<System, SystemHooks>, Fault> {
    let mut model = Model::load(places, file)?;
    plan.staying = model.hooks.extract_if(.., |hook| hook.origin.scope != request.scope).collect();
    if model.hooks.is_empty() {
        return Err(nothing_found(file.into(), &[file], request.scope, plan));
    }
    // A scan reads from the disk, so the model's modules are laid out in a folder of their own for it.
    let unpacked = |error| {
        let cause = format!("its modules cannot be unpacked: {error}");
        Fault::new(file, cause, "Make room in the temporary folder.")
    };
    let folder = tempfile::tempdir().map_err(unpacked)?;
    let mut staged = Staged::new(&Places::new(folder.path(), folder.path()), Scope::Project);
    for (path, text) in model.files.values().flatten() {
        staged.write(&super::copy_path("modules", path, file)?, text.clone());
    }
    Transaction::run(|writes| staged.commit(&staged.changes()?, &BTreeSet::new(), writes))?;
    let beside = Places::new(
        folder.path().join("modules"),
        folder.path().join("modules").join(super::HOME_COPIES),
    );
    // Let the scan find the project's packages, as the copies will.
    let _ = std::os::unix::fs::symlink(
        places.project.join("node_modules"),
        folder.path().join("node_modules"),
    );
    let mut loads: BTreeMap<System, SystemHooks> = BTreeMap::new();
    for hook in &mut model.hooks {
        let mut there = hook.clone();
        if let Some(module) = hook.module_mut().filter(|module| !module.by_name) {
            module.as_documented |= request.selection.as_documented;
            let mut copy = module.clone();
            copy.path = beside.portable(&folder.path().join(super::copy_path(
                "modules",
                &module.path,
                file,
            )?));
            there.module_mut().into_iter().for_each(|module| *module = copy.clone());
        }
        let scan = adapter(hook.system).scan(&there, &beside);
        require_imports(&scan)?;
        let load = loads.entry(hook.system).or_default();
        load.hooks.push((hook.clone(), scan));
        load.via.insert(VIA_FILE.into());
        load.is_private = plan.is_private(file);
    }
    // Only the chosen modules' files come along: the others may be private.
    for (system, files) in &mut model.files {
        let hooks = loads.get(system).map_or(&[][..], |load| &load.hooks);
        let needed = hooks.iter().flat_map(|(hook, scan)| {
            hook.module().map(|module| &module.path).into_iter().chain(&scan.imports)
        });
        let needed: BTreeSet<_> =
            needed.filter_map(|path| super::copy_path("", path, file).ok()).collect();
        files.retain(|path, _| {
            super::copy_path("", path, file).is_ok_and(|copy| needed.contains(&copy))
        });
    }
    store(model, &mut loads);
    Ok(loads)
}

fn store(mut model: Model, loads: &mut BTreeMap<System, SystemHooks>) {
    for (system, load) in loads {
        load.stored = model.hooks.extract_if(.., |hook| hook.system == *system).collect();
        load.files = model.files.remove(system).unwrap_or_default();
    }
}

fn nothing_found(place: String, searched: &[&str], scope: Scope, plan: &Plan) -> Fault {
    let mut way_out = match searched {
        [] => String::new(),
        searched => format!("Looked in {}. ", searched.join(", ")),
    };
    for dead in &plan.dead {
        way_out += &format!("{} does not load at home: {}. ", dead.origin, dead.why);
    }
    if let Some((one, system)) =
        plan.unbridged.iter().find_map(|one| Some((one, one.agent_title()?)))
    {
        way_out += &format!(
            "{} is a hook of {system}, which cannot be migrated yet: {}. ",
            one.origin,
            crate::syntax::secrets::hide(&one.what)
        );
    }
    way_out += &match plan.staying.first() {
        Some(other) => format!("There are hooks at {0} scope: use `--scope {0}`.", other.origin.scope),
        None => "Name the project with `-C DIR`, a plugin with `--plugin-dir DIR` or a module with `--hook PATH`.".into(),
    };
    Fault::new(place, format!("no hooks were found at {scope} scope"), way_out)
}
