//! Checks whether a bridge would work now: its sources, its programs, and the grades of its hooks.

use std::{
    collections::{BTreeSet, HashMap},
    env,
    ffi::OsString,
    path::PathBuf,
};

use hookspan_core::{
    Fault, Grade, Hook, Places, Scope, System,
    adapter::{Damage, WorkerSpec},
    engine::{RuntimeError, find_programs, is_executable},
};

use super::{
    detached, elsewhere,
    grade::{self, Row},
    inventory::{Inventory, Location, identity},
    manifest::{self, Manifest},
    staged::Staged,
};
use crate::{
    agents::adapter, installed::confirmed_versions, loss::NOT_DETACHED, own_files::INSTALL_HINT,
};

/// Whether the host's files hold a registration, with or without a manifest.
pub(crate) fn is_registered(places: &Places, host: System, scope: Scope) -> bool {
    let file = manifest::path(host, scope);
    let mut staged = Staged::new(places, scope);
    let removed = adapter(host)
        .host
        .unregister(&Manifest::new(host, scope).registration(&file, places), &mut staged);
    removed.and_then(|()| staged.changes()).is_ok_and(|changes| !changes.is_empty())
}

/// The warning for a version of the agent on which the suite has not passed.
pub(crate) fn unconfirmed(host: System, version: &str) -> Option<String> {
    let confirmed = confirmed_versions(host);
    (!confirmed.contains(&version)).then(|| {
        format!("{} {version} is not a version that hookspan was confirmed on ({}). `hookspan test --on {host}` shows whether your guards hold there.", host.title(), confirmed.join(", "))
    })
}

/// A message for each reason why a live hook cannot start on this machine, and whether that hook is a gate.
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
        let origin = &found.hook.origin;
        let noun = if is_gate { "gate" } else { "hook" };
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

/// Why a bridge cannot read its hooks, if it cannot. The modules of the `loaded` systems are in memory
/// already, and no longer need their files.
pub(crate) fn source_fault(
    places: &Places,
    manifest: &Manifest,
    inventory: &Inventory,
    loaded: &[System],
) -> Option<Fault> {
    let host = manifest.host;
    let scope = manifest.scope;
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
        if loaded.contains(&system)
            || inventory.hooks.iter().any(|found| found.hook.system == system)
        {
            continue;
        }
        let mut selection = selection.clone();
        selection.scope = Some(scope);
        let mut searched = adapter(system).read(places, &selection).searched;
        searched.retain(|searched| searched.scope == scope);
        // If a searched folder exists but is empty, perhaps apart from hookspan's shim, the hooks were
        // removed on purpose.
        if !searched.iter().any(|searched| searched.exists) {
            let paths: Vec<_> = searched.iter().map(|searched| searched.path.as_str()).collect();
            let cause = format!("the source of the bridged {} hooks is gone", system.title());
            return Some(Fault::new(paths.join(", "), cause, undo(&format!("--from {system} "))));
        }
    }
    let stored = manifest.copies.iter().filter(|(system, _)| !loaded.contains(system));
    let copied = inventory.hooks.iter().filter(|found| {
        matches!(found.location, Location::Copy(_)) && !loaded.contains(&found.hook.system)
    });
    let copied = copied.filter_map(|found| found.hook.module()).filter(|module| !module.by_name);
    stored
        .flat_map(|(_, copies)| copies.values())
        .chain(copied.map(|module| &module.path))
        .find(|copy| !places.resolve(copy).is_file())
        .map(|copy| Fault::new(copy, "this copy of a module's file is gone", undo("")))
}

/// A row for each handler that a bridge carries now.
pub(crate) fn graded(places: &Places, manifest: &Manifest, inventory: &Inventory) -> Vec<Row> {
    let grader = grade::Grader::new(manifest.host, places);
    let rows =
        inventory.hooks.iter().flat_map(|found| grader.rows(&found.hook, &found.scan(places)));
    let mut rows: Vec<_> = rows.collect();
    detached::add_missing_files(&mut rows, manifest, places);
    grade::add_setup_losses(&mut rows, manifest.host, manifest.scope, places);
    rows.iter_mut().for_each(|row| row.apply_consent(&manifest.accepted));
    rows
}

/// The warning for a gate that is weaker without the user's consent.
pub(crate) fn unaccepted(row: &Row) -> String {
    let codes = Vec::from_iter(row.unaccepted.iter().copied());
    let evidence = codes.iter().find_map(|code| row.evidence_of(code).first());
    let missing =
        row.losses.iter().find(|(loss, _)| **loss == NOT_DETACHED).map(|(_, what)| what.clone());
    let shown = missing.or(evidence.map(ToString::to_string));
    format!(
        "{}: the {} {} on {} is {} under {} ({}){}. See `hookspan migrate --dry-run`; `--allow-weaker={}` accepts it.",
        row.place(),
        if row.gate { "gate" } else { "hook" },
        row.hook.handler.name(),
        row.event,
        row.grade().name(),
        row.target.title(),
        codes.join(", "),
        shown.map(|shown| format!(": {shown}")).unwrap_or_default(),
        codes.join(","),
    )
}

/// A warning for each program that these hooks need under a bridge and that is not there.
pub(crate) fn missing_programs<'a>(
    places: &Places,
    scope: Scope,
    hooks: impl IntoIterator<Item = &'a Hook>,
    find: fn(&'static WorkerSpec, &Places) -> Result<PathBuf, RuntimeError>,
) -> Vec<String> {
    let systems: BTreeSet<_> =
        hooks.into_iter().filter(|hook| hook.module().is_some()).map(|hook| hook.system).collect();
    let runtimes =
        systems.into_iter().filter_map(|system| find(adapter(system).worker()?, places).err());
    let binary = own_binary(places, scope).or_else(find_binary).is_none().then(|| {
        format!("Agents will not find `hookspan`: a bridge needs a lasting install, which `npx` and `uvx` do not make. {INSTALL_HINT} It must be on PATH or in the project's .venv or node_modules, or be named in HOOKSPAN_BIN")
    });
    runtimes
        .map(|error| error.to_string())
        .chain(binary)
        .map(|what: String| format!("{what}. Until then, tool calls and prompts are blocked."))
        .collect()
}

/// The binary that a bridge of this scope would take from the project, as shims and launchers look for it.
pub(crate) fn own_binary(places: &Places, scope: Scope) -> Option<PathBuf> {
    let packages = places.project.join("node_modules/hookspan/../@hookspan").read_dir();
    let of_npm = packages.into_iter().flatten().flatten().map(|one| one.path().join("hookspan"));
    let mut all = of_npm.chain([places.project.join(".venv/bin/hookspan")]);
    let may_be_own = scope != Scope::User && places.var("HOOKSPAN_BIN").is_none();
    all.find(|file| may_be_own && is_executable(file))
}

/// Parts of the paths of the folders in which `npx`, `uvx`, `pipx run`, `bunx`, `pnpm dlx` and Yarn put a
/// program on `PATH` for the length of one command.
const FOR_ONE_COMMAND: [&str; 7] =
    ["/_npx/", "/uv/archive-v", "/uv/environments-v", "/.cache/pipx/", "/bunx-", "/dlx/", "/xfs-"];

/// `PATH` as an agent will have it, without the folders that are there for this command alone.
pub fn lasting_path() -> OsString {
    let path = env::var_os("PATH").unwrap_or_default();
    let moved_cache = env::var_os("UV_CACHE_DIR").filter(|folder| !folder.is_empty());
    let lasts = |folder: &PathBuf| {
        !FOR_ONE_COMMAND.iter().any(|part| folder.to_string_lossy().contains(part))
            && moved_cache.as_ref().is_none_or(|cache| !folder.starts_with(cache))
    };
    env::join_paths(env::split_paths(&path).filter(lasts)).unwrap_or_default()
}

/// The binary that `HOOKSPAN_BIN` or the [lasting](lasting_path) `PATH` gives.
pub fn find_binary() -> Option<PathBuf> {
    let name = env::var_os("HOOKSPAN_BIN")
        .filter(|name| !name.is_empty())
        .unwrap_or_else(|| "hookspan".into());
    find_programs(name.as_ref(), &lasting_path()).next()
}
