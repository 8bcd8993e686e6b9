//! What is bridged where, and whether it would work now.

use std::{collections::BTreeSet, path::PathBuf};

use hookspan_core::{
    Fault, Hook, Places, Scope, System,
    adapter::{Damage, Selection},
    engine::{find_programs, find_runtime},
};

use crate::{
    Inventory, Row, adapter, grade,
    inventory::identity,
    manifest::{self, Manifest},
    migrate::Staged,
    stored,
};

/// The state of one bridge.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Status {
    /// The agent that it is registered with.
    pub host: System,
    /// Whose it is.
    pub scope: Scope,
    /// Its manifest, as a portable path.
    pub manifest: String,
    /// The systems whose files it reads at hook time.
    pub linked: Vec<System>,
    /// The systems whose hooks it stores.
    pub detached: Vec<System>,
    /// A row for each handler that it carries now.
    pub rows: Vec<Row>,
    /// What is missing, broken or has drifted, each with the way out.
    pub problems: Vec<String>,
}

/// Every bridge of the project and the user, and every registration that has lost its manifest.
pub fn status(places: &Places) -> Vec<Status> {
    let bridges =
        System::ALL.iter().flat_map(|&host| Scope::ALL.iter().map(move |&scope| (host, scope)));
    bridges.filter_map(|(host, scope)| inspect(places, host, scope)).collect()
}

fn inspect(places: &Places, host: System, scope: Scope) -> Option<Status> {
    let file = manifest::path(host, scope);
    let mut status = Status {
        host,
        scope,
        manifest: file.clone(),
        linked: Vec::new(),
        detached: Vec::new(),
        rows: Vec::new(),
        problems: Vec::new(),
    };
    let mut staged = Staged::new(places, scope);
    let manifest = match Manifest::load(places, host, scope) {
        Ok(Some(manifest)) if manifest.carries_hooks() => manifest,
        Ok(_) => {
            // In the home folder the project's files are the user's, and so is what is registered there.
            if scope != Scope::User && places.project == places.home {
                return None;
            }
            adapter(host)
                .host
                .unregister(&Manifest::new(host, scope).registration(&file, places), &mut staged)
                .ok()?;
            staged.changes().ok().filter(|changes| !changes.is_empty())?;
            status.problems.push(missing_manifest(host, scope).to_string());
            return Some(status);
        }
        Err(fault) => {
            status.problems.push(fault.to_string());
            return Some(status);
        }
    };
    let again = format!("Run `hookspan migrate --to {host} --scope {scope}` again.");
    match adapter(host)
        .host
        .register(&manifest.registration(&file, places), &mut staged)
        .and_then(|_| staged.changes())
    {
        Ok(changes) => status.problems.extend(changes.iter().map(|change| {
            let state = if change.before.is_some() {
                "is not as this version writes it"
            } else {
                "is missing, so no bridged hook runs"
            };
            format!("{}: the registration {state}. {again}", change.path)
        })),
        Err(fault) => status.problems.push(fault.to_string()),
    }
    let inventory = Inventory::of_bridge(places, &manifest);
    status.linked = manifest.links.keys().copied().collect();
    status.detached = manifest
        .hooks
        .iter()
        .map(|hook| hook.system)
        .collect::<BTreeSet<_>>()
        .into_iter()
        .collect();
    status
        .problems
        .extend(source_fault(places, &manifest, &inventory).map(|fault| fault.to_string()));
    status.problems.extend(missing_programs(inventory.hooks.iter().map(|found| &found.hook)));
    status.rows = graded(places, &manifest, &inventory);
    status.problems.extend(status.rows.iter().filter(|row| row.is_finding()).map(unaccepted));
    if !manifest.has_tools && status.rows.iter().any(|row| row.event.starts_with("tool:")) {
        status.problems.push(format!("A module now registers tools. {again}"));
    }
    status
        .problems
        .extend(status.detached.iter().filter_map(|&system| drift(places, &manifest, system)));
    Some(status)
}

pub(crate) fn missing_manifest(host: System, scope: Scope) -> Fault {
    let way_out = format!(
        "Migrate again, or remove the bridge with `hookspan migrate --to {host} --scope {scope} --undo`."
    );
    Fault::new(manifest::path(host, scope), "the manifest is missing", way_out)
}

/// Why a bridge cannot know its hooks, if it cannot.
pub(crate) fn source_fault(
    places: &Places,
    manifest: &Manifest,
    inventory: &Inventory,
) -> Option<Fault> {
    if let Some(fault) = inventory.fault(Damage::File, None) {
        return Some(fault);
    }
    let (host, scope) = (manifest.host, manifest.scope);
    let undo = |from: &str| {
        format!(
            "Restore it, or remove the bridge with `hookspan migrate {from}--to {host} --scope {scope} --undo`."
        )
    };
    for (&system, selection) in &manifest.links {
        if inventory.hooks.iter().any(|found| found.hook.system == system) {
            continue;
        }
        let mut selection = selection.clone();
        selection.scope = Some(scope);
        let mut looked = adapter(system).source.read(places, &selection).looked;
        looked.retain(|looked| looked.scope == scope);
        // hookspan's own shim keeps a folder alive, but then the hooks were taken out on purpose.
        if !looked.iter().any(|looked| looked.exists) {
            let paths: Vec<_> = looked.iter().map(|looked| looked.path.as_str()).collect();
            let cause = format!("the source of the bridged {} hooks is gone", system.title());
            return Some(Fault::new(paths.join(", "), cause, undo(&format!("--from {system} "))));
        }
    }
    let mut copies = manifest.copies.values().flat_map(|copies| copies.values());
    copies
        .find(|copy| !places.resolve(copy).is_file())
        .map(|copy| Fault::new(copy, "this copy of a module's file is gone", undo("")))
}

/// A row for each handler that a bridge carries now.
pub(crate) fn graded(places: &Places, manifest: &Manifest, inventory: &Inventory) -> Vec<Row> {
    let rows = inventory
        .hooks
        .iter()
        .flat_map(|found| grade::rows(&found.hook, &found.scan(places), manifest.host, places));
    let mut rows: Vec<_> = rows.collect();
    grade::add_surroundings(&mut rows, manifest.host, manifest.scope, places);
    rows.iter_mut().for_each(|row| row.recall(&manifest.accepted));
    rows
}

/// The warning for a gate that is weaker without the user's consent.
pub(crate) fn unaccepted(row: &Row) -> String {
    let codes: Vec<_> = row.weakenings().into_iter().collect();
    let (file, line) =
        (&row.hook.origin.file, row.line.map(|line| format!(":{line}")).unwrap_or_default());
    format!(
        "{file}{line}: the gate on {} is {} under {} ({}). See `hookspan migrate --to {} --dry-run`; `--allow-weaker` accepts it.",
        row.event,
        row.grade().name(),
        row.target.title(),
        codes.join(", "),
        row.target,
    )
}

/// Says so if a detached system's own files are still there and have moved on.
fn drift(places: &Places, manifest: &Manifest, system: System) -> Option<String> {
    let mut at_home = adapter(system).source.read(places, &Selection::default()).hooks;
    at_home.retain(|hook| {
        hook.origin.scope == manifest.scope && !manifest.links.contains_key(&system)
    });
    let kept: BTreeSet<_> = manifest.hooks.iter().map(identity).collect();
    let new = at_home
        .iter()
        .find(|hook| !kept.contains(&identity(hook)))
        .map(|hook| hook.origin.file.as_str());
    let read = |path| stored::read(places, path).ok().flatten();
    let copies = manifest.copies.get(&system).into_iter().flatten();
    let edited = copies
        .filter(|(home, copy)| read(home).is_some_and(|text| Some(text) != read(copy)))
        .map(|(home, _)| home.as_str());
    let file = new.into_iter().chain(edited).next()?;
    Some(format!(
        "{file} differs from the detached copy, which is what runs. Run `hookspan migrate --from {system} --to {} --detach` again.",
        manifest.host
    ))
}

/// A warning for each program that these hooks need under a bridge and that is not there.
pub(crate) fn missing_programs<'a>(hooks: impl IntoIterator<Item = &'a Hook>) -> Vec<String> {
    let systems: BTreeSet<_> =
        hooks.into_iter().filter(|hook| hook.module().is_some()).map(|hook| hook.system).collect();
    let runtimes =
        systems.into_iter().filter_map(|system| find_runtime(adapter(system).home.worker()?).err());
    let binary = find_binary().is_none().then(|| {
        "Agents will not find `hookspan`. Put it on PATH, or name it in HOOKSPAN_BIN".into()
    });
    runtimes
        .chain(binary)
        .map(|what: String| format!("{what}. Until then, tool calls and prompts are blocked."))
        .collect()
}

/// The binary that registrations would run from this environment.
pub fn find_binary() -> Option<PathBuf> {
    let name = std::env::var_os("HOOKSPAN_BIN")
        .filter(|name| !name.is_empty())
        .unwrap_or_else(|| "hookspan".into());
    find_programs(name.as_ref(), &std::env::var_os("PATH").unwrap_or_default()).next()
}
