//! What is bridged where, and whether it would work now.

use std::{
    collections::{BTreeSet, HashMap},
    path::PathBuf,
};

use hookspan_core::{
    Fault, Grade, Hook, Places, Scope, System,
    adapter::{Damage, Selection, WorkerSpec},
    engine::{check_runtime, find_programs},
};

use crate::{
    Inventory, Row, adapter, elsewhere, grade,
    inventory::identity,
    manifest::{self, Manifest},
    migrate::{Change, Staged},
    shim, stored,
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
    /// What is not known to work, or concerns a hook that is no gate.
    pub warnings: Vec<String>,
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
        warnings: Vec::new(),
    };
    let manifest = match Manifest::load(places, host, scope) {
        Ok(Some(manifest)) if manifest.carries_hooks() => manifest,
        Ok(_) => {
            // In the home folder the project's files are the user's, and so is what is registered there.
            if scope != Scope::User && places.project == places.home {
                return None;
            }
            if !is_registered(places, host, scope) {
                return None;
            }
            status.problems.push(missing_manifest(host, scope).to_string());
            return Some(status);
        }
        Err(fault) => {
            status.problems.push(fault.to_string());
            return Some(status);
        }
    };
    let again = format!("Run `hookspan migrate --to {host} --scope {scope}` again.");
    let mut staged = Staged::new(places, scope);
    let registered =
        adapter(host).host.register(&manifest.registration(&file, places), &mut staged);
    let changes = registered.and_then(|_| staged.changes());
    for Change { path, before, .. } in
        changes.map_err(|fault| status.problems.push(fault.to_string())).unwrap_or_default()
    {
        let (list, state) = match before {
            None => (&mut status.problems, "is missing, so no bridged hook runs"),
            Some(text) if shim::is_released(&path, &text) => {
                (&mut status.warnings, "is an earlier release's, which tells hooks less")
            }
            Some(_) => (&mut status.problems, "is not as this version writes it"),
        };
        list.push(format!("{path}: the registration {state}. {again}"));
    }
    let version = adapter(host).host.installed_version(places);
    status.warnings.extend(version.and_then(|version| unconfirmed(host, &version)));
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
        .extend(source_fault(places, &manifest, &inventory, &[]).map(|fault| fault.to_string()));
    status
        .problems
        .extend(missing_programs(inventory.hooks.iter().map(|found| &found.hook), |spec| {
            check_runtime(spec, places)
        }));
    status.rows = graded(places, &manifest, &inventory);
    for (is_gate, obstacle) in obstacles(places, &inventory, &status.rows) {
        if is_gate { &mut status.problems } else { &mut status.warnings }.push(obstacle);
    }
    status.problems.extend(status.rows.iter().filter(|row| row.is_finding()).map(unaccepted));
    if !manifest.has_tools && status.rows.iter().any(|row| row.event.starts_with("tool:")) {
        status.problems.push(format!("A module now registers tools. {again}"));
    }
    status
        .problems
        .extend(status.detached.iter().filter_map(|&system| drift(places, &manifest, system)));
    Some(status)
}

/// Whether the host's files hold a registration, whatever became of its manifest.
pub(crate) fn is_registered(places: &Places, host: System, scope: Scope) -> bool {
    let (file, mut staged) = (manifest::path(host, scope), Staged::new(places, scope));
    let removed = adapter(host)
        .host
        .unregister(&Manifest::new(host, scope).registration(&file, places), &mut staged);
    removed.and_then(|()| staged.changes()).is_ok_and(|changes| !changes.is_empty())
}

/// The warning for a version of the agent on which the suite has not passed.
pub(crate) fn unconfirmed(host: System, version: &str) -> Option<String> {
    let confirmed = adapter(host).host.confirmed();
    (!confirmed.contains(&version)).then(|| {
format!("{} {version} is not a version that hookspan was confirmed on ({}). `hookspan test --on {host}` shows whether your guards hold there.", host.title(), confirmed.join(", "))
})
}

/// What keeps the hooks that would fire from starting on this machine, and whether each is a gate.
pub(crate) fn obstacles(
    places: &Places,
    inventory: &Inventory,
    rows: &[Row],
) -> Vec<(bool, String)> {
    let mut gates = HashMap::new();
    for row in rows.iter().filter(|row| row.grade() != Grade::Inert) {
        *gates.entry(identity(&row.hook)).or_default() |= row.gate;
    }
    let live = inventory
        .hooks
        .iter()
        .filter_map(|found| Some((found, *gates.get(&identity(&found.hook))?)));
    live.flat_map(|(found, is_gate)| {
        let (origin, noun) = (&found.hook.origin, if is_gate { "gate" } else { "hook" });
        let faults = found.obstacles(places).into_iter();
        faults.map(move |fault| {
            (
                is_gate,
                format!("{origin}: this {noun} cannot start: {}. {}", fault.cause, fault.way_out),
            )
        })
    })
    .collect()
}

pub(crate) fn missing_manifest(host: System, scope: Scope) -> Fault {
    let way_out = format!(
        "Migrate again, or remove the bridge with `hookspan migrate --to {host} --scope {scope} --undo`."
    );
    Fault::new(manifest::path(host, scope), "the manifest is missing", way_out)
}

/// Why a bridge cannot know its hooks, if it cannot. The modules of the `lasting` systems are loaded
/// already, and need their files no more.
pub(crate) fn source_fault(
    places: &Places,
    manifest: &Manifest,
    inventory: &Inventory,
    lasting: &[System],
) -> Option<Fault> {
    let (host, scope) = (manifest.host, manifest.scope);
    let stem = manifest::stem(host, scope);
    for (system, link) in &manifest.links {
        for (flag, paths) in [("--plugin-dir", &link.plugin_dirs), ("--hook", &link.modules)] {
            if let Some(name) = paths.iter().find_map(|path| elsewhere::name(path, &stem)) {
                let cause = format!(
                    "`{name}` is outside the project, and its place on this machine is not known"
                );
                let way_out = format!(
                    "Name it with `hookspan migrate --from {system} --to {host} {flag} PATH`."
                );
                return Some(Fault::new(manifest::path(host, scope), cause, way_out));
            }
        }
    }
    if let Some(fault) = inventory.fault(Damage::File, None) {
        return Some(fault);
    }
    let undo = |from: &str| {
        format!(
            "Restore it, or remove the bridge with `hookspan migrate {from}--to {host} --scope {scope} --undo`."
        )
    };
    for (&system, selection) in &manifest.links {
        if lasting.contains(&system)
            || inventory.hooks.iter().any(|found| found.hook.system == system)
        {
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
    let needed = manifest.copies.iter().filter(|(system, _)| !lasting.contains(system));
    needed
        .flat_map(|(_, copies)| copies.values())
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
    format!(
        "{}: the gate on {} is {} under {} ({}). See `hookspan migrate --to {} --dry-run`; `--allow-weaker` accepts it.",
        row.place(),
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
pub(crate) fn missing_programs<'a>(
    hooks: impl IntoIterator<Item = &'a Hook>,
    find: impl Fn(&WorkerSpec) -> Result<PathBuf, String>,
) -> Vec<String> {
    let systems: BTreeSet<_> =
        hooks.into_iter().filter(|hook| hook.module().is_some()).map(|hook| hook.system).collect();
    let runtimes =
        systems.into_iter().filter_map(|system| find(adapter(system).home.worker()?).err());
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
