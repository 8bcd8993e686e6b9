//! Works out every package of a plugin, and which files must change for them.

use std::{
    collections::BTreeSet,
    path::{Path, PathBuf},
};

use hookspan_core::{
    Fault, Hook, Places, System,
    adapter::{Damage, Files, Reading, Scan},
};

use super::{
    Packed, Plan, Request,
    additions::Additions,
    copy, places_of,
    record::{self, Record},
    tree::{File, Tree},
};
use crate::{
    agents::{PLUGIN_HOME, about_plugin, adapter, packaging, read_any, table},
    git::tracking::Tracking,
    own_files::PACK_FOLDER,
    package::{Installs, Package, Packaging},
    project::{
        events,
        grade::{Grader, Row, consent},
        packed::{self, PackageManifest},
        staged::Staged,
        stored,
    },
};

/// The folder for the plugin's copy, in a package that needs one.
const COPY: &str = "copy";
/// The plugin's own folder, from a package's.
const ORIGINAL: &str = "../../..";

/// Plans the packages of the plugin in `root`, which is a real path. Nothing is written, and no hook code runs.
pub fn plan(root: &Path, request: &Request) -> Result<Plan, Fault> {
    let places = &places_of(root);
    let staged = Staged::new(places, hookspan_core::Scope::Project);
    let lock = staged.lock()?;
    let mut record = Record::load(places)?;
    choose_targets(&mut record, request, root)?;
    let mut plan = Plan {
        packages: Vec::new(),
        rows: Vec::new(),
        dead: Vec::new(),
        unbridged: Vec::new(),
        warnings: Vec::new(),
        changes: Vec::new(),
        staged,
        tree: Tree::new(),
        folders: record.folders.clone(),
        _lock: lock,
    };
    let copies = write_packages(&mut plan, &mut record, request, places)?;
    let tracking = Tracking::new(places, root);
    for folder in copies {
        add_copy(&mut plan, &folder, &record, &tracking)?;
    }
    let outside = Vec::from_iter(record.added.keys().cloned());
    if !record.targets.is_empty() {
        record.folders.retain(|folder| plan.staged.will_exist(folder));
        record.folders.extend(plan.staged.new_folders(PACK_FOLDER, &plan.folders));
        plan.tree.insert(record::NAME.into(), File::of_text(record.into_text()));
        let own = format!("{PACK_FOLDER}/{}", record::NAME);
        let mut ignored = outside.into_iter().chain([own]);
        plan.warnings.extend(ignored.find(|file| tracking.is_private(&root.join(file))).map(|file| {
            format!("git ignores {file}, so the plugin's users will not get it. Take it out of git's ignore rules.")
        }));
    }
    plan.changes = changes(&plan, root)?;
    plan.rows.sort_by_key(|row| std::cmp::Reverse((row.is_finding(), row.grade(), row.gate)));
    Ok(plan)
}

fn choose_targets(record: &mut Record, request: &Request, root: &Path) -> Result<(), Fault> {
    if let Some(other) = request.to.iter().find(|&&host| packaging(host).is_none()) {
        let names: Vec<_> = super::targets().iter().map(|host| host.name()).collect();
        let way_out = format!("`--to` takes {} or all.", names.join(", "));
        return Err(Fault::new(other.title(), "a plugin cannot be packed for it", way_out));
    }
    if request.undo {
        record.targets.retain(|host, _| !request.to.is_empty() && !request.to.contains(host));
        return Ok(());
    }
    for &host in &request.to {
        record.targets.entry(host).or_default();
    }
    if record.targets.is_empty() {
        let way_out = "Name the agents with `--to SYSTEM`, or take `--to all`.";
        return Err(Fault::new(root.display(), "this folder has no packages yet", way_out));
    }
    let hint = request.install_hint.clone().or(record.install_hint.take());
    record.install_hint = hint.filter(|hint| !hint.is_empty());
    Ok(())
}

/// Returns the folders in the tree that need a copy of the plugin.
fn write_packages(
    plan: &mut Plan,
    record: &mut Record,
    request: &Request,
    places: &Places,
) -> Result<Vec<PathBuf>, Fault> {
    let mut copies = Vec::new();
    let added = std::mem::take(&mut record.added);
    let mut keys = Additions { files: &mut plan.staged, added };
    if record.targets.is_empty() {
        return keys.finish().map(|_| copies);
    }
    let about = &about_plugin(&places.project)?;
    let reading = read_hooks(places)?;
    for (&host, accepted) in &mut record.targets {
        let Some(packaging) = packaging(host) else { continue };
        let mut rows = graded(&reading.hooks, host, packaging, places);
        consent::record(&mut rows, &request.consent, accepted);
        let needed: Vec<_> = rows.iter().flat_map(events::needed).collect();
        let events = table(host).map(|table| table.reach(&needed));
        let mut package = Package {
            host,
            about,
            root: &places.project,
            events: events.as_deref(),
            install_hint: record.install_hint.as_deref(),
            keys: &mut keys,
            files: Vec::new(),
        };
        let installation = (packaging.write)(&mut package)?;
        let names_plugin = |hook| read_any(hook, places).words.contains(&about.name);
        let needs_copy = match packaging.installs {
            Installs::Folder => false,
            Installs::RenamedFolder => reading.hooks.iter().any(names_plugin),
            Installs::PackageAlone => true,
        };
        let copy = format!("{COPY}/{}", about.name);
        copies.extend(needs_copy.then(|| Path::new(host.name()).join(&copy)));
        let manifest = PackageManifest::new(&package, if needs_copy { &copy } else { ORIGINAL });
        package.add_starter("json", stored::print(&manifest));
        for (path, text) in package.files {
            plan.tree.insert(Path::new(host.name()).join(path), File::of_text(text));
        }
        let mut not_loaded = about.parts.clone();
        not_loaded.retain(|part| !installation.loads.contains(part));
        plan.packages.push(Packed { target: host, installation, not_loaded });
        plan.rows.extend(rows);
    }
    record.added = keys.finish()?;
    plan.warnings.extend(reading.problems.iter().map(|problem| problem.diagnostic.to_string()));
    plan.dead = reading.dead;
    plan.unbridged = reading.unbridged;
    Ok(copies)
}

fn read_hooks(places: &Places) -> Result<Reading, Fault> {
    let reading = adapter(PLUGIN_HOME).read(places, &packed::selection(".".into()));
    if let Some(problem) = reading.problems.iter().find(|problem| problem.damage >= Damage::File) {
        return Err(Fault::from(&problem.diagnostic));
    }
    if reading.hooks.is_empty() {
        let cause = "this plugin has no hooks that hookspan can run";
        let way_out = "There is nothing to pack. `hookspan check` says why a hook does not load.";
        return Err(Fault::new(places.project.display(), cause, way_out));
    }
    Ok(reading)
}

fn graded(hooks: &[Hook], host: System, packaging: &Packaging, places: &Places) -> Vec<Row> {
    let grader = Grader::new(host, places);
    let mut rows: Vec<_> =
        hooks.iter().flat_map(|hook| grader.rows(hook, &Scan::default())).collect();
    for (loss, _) in rows.iter_mut().flat_map(|row| &mut row.losses) {
        let mut replaced = packaging.replaced_losses.iter();
        *loss = replaced.find(|(old, _)| old == loss).map_or(loss, |(_, new)| new);
    }
    rows
}

/// Copies the plugin as it will be, without the manifests for the other agents.
fn add_copy(
    plan: &mut Plan,
    folder: &Path,
    record: &Record,
    tracking: &Tracking,
) -> Result<(), Fault> {
    let root = plan.staged.root();
    for path in copy::published(root, tracking) {
        let name = path.to_string_lossy();
        let is_created = record.added.get(&*name).is_some_and(|added| added.created);
        let file = match plan.staged.is_touched(&name) {
            _ if is_created => None,
            true => plan.staged.read(&name)?.map(File::of_text),
            false => Some(File::read(&root.join(&path)).map_err(|error| {
                Fault::new(&name, format!("cannot be copied: {error}"), "Have git ignore it.")
            })?),
        };
        plan.tree.extend(file.map(|file| (folder.join(&path), file)));
    }
    Ok(())
}

fn changes(plan: &Plan, root: &Path) -> Result<Vec<(String, &'static str)>, Fault> {
    let verb = |was_there: bool, will_be: bool| match (was_there, will_be) {
        (false, _) => "create",
        (_, false) => "remove",
        _ => "update",
    };
    let folder = root.join(PACK_FOLDER);
    let is_same = |path: &&PathBuf| {
        let files = plan.tree.get(*path).zip(File::read(&folder.join(path)).ok());
        files.is_some_and(|(new, old)| new.is_same(&old))
    };
    let present = copy::present(&folder);
    let differing = present.iter().chain(plan.tree.keys()).filter(|path| !is_same(path));
    // A package's files change together, so its folder stands for them.
    let tops: BTreeSet<_> = differing.filter_map(|path| path.iter().next()).collect();
    let own = tops.into_iter().map(|top| {
        let will_be = plan.tree.keys().any(|path| path.starts_with(top));
        (format!("{PACK_FOLDER}/{}", top.display()), verb(folder.join(top).exists(), will_be))
    });
    let outside = plan.staged.changes()?.into_iter();
    let outside = outside.map(|it| (it.path, verb(it.before.is_some(), it.after.is_some())));
    Ok(outside.chain(own).collect())
}
