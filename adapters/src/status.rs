//! Reports which hooks are bridged to which agents, and whether each bridge would work now.

use std::{
    collections::BTreeSet,
    path::{Path, PathBuf},
};

use hookspan_core::{
    Places, Scope, System,
    adapter::{AnswerWords, Damage},
    engine::check_runtime,
};

use crate::{
    agents::{self, adapter, table},
    command::registration::entry_line,
    installed::is_installed,
    loss::BRIDGE_IGNORED,
    module::shim,
    project::{
        accepted::Acceptance,
        copies,
        detached::{self, Record},
        events,
        grade::Row,
        health::{
            find_binary, graded, is_registered, missing_manifest, missing_programs, obstacles,
            own_binary, source_fault, unaccepted, unconfirmed,
        },
        inventory::{Found, Inventory, identity},
        manifest::{self, Manifest},
        staged::{Change, Staged},
        stored, worktree,
    },
    syntax::{code, text::is_same_text},
};

/// The state of one bridge.
#[derive(Clone, Debug)]
pub struct Status {
    /// The agent that it is registered with.
    pub host: System,
    /// Its scope.
    pub scope: Scope,
    /// Its manifest, as a portable path.
    pub manifest: String,
    /// The systems whose files it reads at hook time.
    pub linked: Vec<System>,
    /// The systems whose hooks it stores.
    pub detached: Vec<System>,
    /// A row for each handler that it carries now.
    pub rows: Vec<Row>,
    /// Parts that are missing, broken or out of date, each with its remedy.
    pub problems: Vec<String>,
    /// Parts that are not known to work, and faults of hooks that cannot block.
    pub warnings: Vec<String>,
    /// Whether the person has other agents and not this one. What it needs on a machine is then not checked.
    pub is_unused: bool,
    /// Why the agent would not call the bridge, as far as its files show.
    silencers: Vec<String>,
}

/// Every bridge of the project and the user, and every registration that has lost its manifest.
/// If `hosts` names any agents, only theirs are given.
pub fn status(places: &Places, hosts: &[System]) -> Vec<Status> {
    let hosts = System::ALL.iter().filter(|host| hosts.is_empty() || hosts.contains(host));
    let bridges = hosts.flat_map(|&host| Scope::ALL.iter().map(move |&scope| (host, scope)));
    bridges.filter_map(|(host, scope)| inspect(places, host, scope, true)).collect()
}

/// The scopes at which `host` has a bridge or a registration, each with the binary that would be started.
/// A worktree that lacks the bridge of its first checkout counts as having it.
pub fn bridged_scopes(places: &Places, host: System) -> Vec<(Scope, Option<PathBuf>)> {
    let is_bridged = |&scope: &Scope| match Manifest::load(places, host, scope) {
        Ok(Some(manifest)) if manifest.carries_hooks() => true,
        _ => {
            inspect(places, host, scope, false).is_some()
                || worktree::first_bridge(host, scope, places).is_some()
        }
    };
    let scopes = Scope::ALL.iter().copied().filter(is_bridged);
    scopes.map(|scope| (scope, own_binary(places, scope).or_else(find_binary))).collect()
}

/// The likeliest reason why `host`, started in `folder`, does not call its bridge of `scope`, with
/// the way out. This does not start the agent, which would write to the person's files.
pub fn why_not_called(
    places: &Places,
    host: System,
    scope: Scope,
    folder: &Path,
) -> Option<String> {
    let below = (scope != Scope::User && folder != places.project).then(|| {
        let root = places.project.display();
        format!(
            "{} does not load the project's hooks in this sub-folder. Start it in {root}.",
            host.title()
        )
    });
    let in_files = || inspect(places, host, scope, false)?.silencers.into_iter().next();
    let in_settings =
        || Some(format!("Likely cause: {}.", adapter(host).host.ignores(scope, places)?));
    let approval = || Some(table(host)?.settings.approval?.how.into());
    let surely_below = below.clone().filter(|_| !agents::looks_upwards(host));
    switched_off(places)
        .or(surely_below)
        .or_else(in_files)
        .or_else(in_settings)
        .or_else(approval)
        .or(below)
}

fn switched_off(places: &Places) -> Option<String> {
    let is_off = places.var("HOOKSPAN_OFF").is_some_and(|value| value == "1");
    is_off.then(|| "HOOKSPAN_OFF=1 is set, which turns every bridge off. Unset it.".into())
}

/// With `checks_machine`, the agent may be started, to ask what the person has approved.
fn inspect(places: &Places, host: System, scope: Scope, checks_machine: bool) -> Option<Status> {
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
        is_unused: !is_installed(places, host)
            && System::ALL.iter().any(|&other| is_installed(places, other)),
        silencers: Vec::new(),
    };
    let manifest = match Manifest::load(places, host, scope) {
        Ok(Some(manifest)) if manifest.carries_hooks() => manifest,
        Ok(_) => {
            // In the home folder, the project's files are the user's, so a registration there belongs
            // to user scope.
            if scope != Scope::User && places.project == places.home {
                return None;
            }
            if !is_registered(places, host, scope) {
                status.add_silencer(worktree::missing_bridge(host, scope, places)?);
                return Some(status);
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
    let loaded = copies::loaded(host, scope, places);
    let mut changes =
        changes.map_err(|fault| status.problems.push(fault.to_string())).unwrap_or_default();
    changes.retain(|change| loaded.as_ref().is_none_or(|(first, _)| first.file != change.path));
    for change in &changes {
        status.add_stale_file(change, &manifest, &again);
    }
    let inventory = Inventory::of_bridge(places, &manifest);
    let hooks = inventory.hooks.iter().map(|found| &found.hook);
    status.linked = manifest.links.keys().copied().collect();
    let stored = manifest.hooks.iter().map(|hook| &hook.system);
    status.detached = Vec::from_iter(BTreeSet::from_iter(stored.chain(&manifest.follows).copied()));
    status
        .problems
        .extend(source_fault(places, &manifest, &inventory, &[]).map(|fault| fault.to_string()));
    status.problems.extend(missing_programs(places, scope, hooks.clone(), check_runtime));
    let skipped = inventory.problems.iter().filter(|problem| problem.damage == Damage::Entry);
    status.warnings.extend(skipped.map(|problem| problem.diagnostic.to_string()));
    status.rows = graded(places, &manifest, &inventory);
    if status.is_unused {
        status
            .rows
            .iter_mut()
            .for_each(|row| row.unaccepted.retain(|&code| code != BRIDGE_IGNORED.code));
    } else if checks_machine {
        status.add_machine_problems(&inventory, places);
    }
    for (is_gate, obstacle) in obstacles(places, &inventory, &status.rows) {
        if is_gate { &mut status.problems } else { &mut status.warnings }.push(obstacle);
    }
    status.problems.extend(status.rows.iter().filter(|row| row.is_finding()).map(unaccepted));
    let unregistered = events::unregistered(&manifest, &status.rows, places);
    status.problems.extend(unregistered.into_iter().map(|(_, why)| why));
    for copy in copies::at_host(host, hooks.clone(), places) {
        status.problems.push(format!(
            "{}: this is a copy of a bridged hook, so that runs twice. {again}",
            copy.origin
        ));
    }
    status.problems.extend(copies::repeated(host, hooks, places));
    status.problems.extend(loaded.map(|(first, why)| format!("{first}: {why}")));
    if !manifest.has_tools && status.rows.iter().any(|row| row.event.starts_with("tool:")) {
        status.problems.push(format!("A module now registers tools. {again}"));
    }
    status
        .problems
        .extend(status.detached.iter().filter_map(|&system| drift(places, &manifest, system)));
    Some(status)
}

impl Status {
    /// The problems that are not about a loss of one hook.
    pub fn other_problems(&self) -> Vec<&String> {
        let losses =
            BTreeSet::from_iter(self.rows.iter().filter(|row| row.is_finding()).map(unaccepted));
        self.problems.iter().filter(|problem| !losses.contains(*problem)).collect()
    }

    fn add_silencer(&mut self, problem: String) {
        self.silencers.push(problem.clone());
        self.problems.push(problem);
    }

    /// Reports what on this machine keeps the agent from using its bridge.
    fn add_machine_problems(&mut self, inventory: &Inventory, places: &Places) {
        let Self { host, scope, .. } = *self;
        self.problems.extend(switched_off(places));
        // With a gate among the hooks, this is a loss that needs consent.
        let ignored = adapter(host)
            .host
            .ignores(scope, places)
            .filter(|_| self.rows.iter().all(|row| !row.gate));
        self.warnings.extend(ignored.map(|why| format!("No bridged hook runs: {why}.")));
        let version = adapter(host).host.installed_version(places);
        self.warnings.extend(version.and_then(|version| unconfirmed(host, &version)));
        let Some(table) = table(host) else { return };
        self.warnings.extend((table.quirks.warning)(scope, places));
        let records = Acceptance::all(host, scope, places);
        self.problems
            .extend(BTreeSet::from_iter(records.iter().filter_map(|one| one.problem(host, scope))));
        if let Some(approval) = table.settings.approval
            && let Some(why) = (approval.missing)(scope, places)
        {
            self.problems.push(format!("{why}. {}", approval.how));
        }
        let binary = find_binary().filter(|_| own_binary(places, scope).is_none());
        self.problems.extend((table.quirks.obstacle)(places, scope, binary.as_deref()));
        let Some(why) = (table.quirks.spoils_answers)(places) else { return };
        let says_more = |found: &Found| {
            let Some(settings) = adapter(found.hook.system).settings() else { return true };
            let AnswerWords { rewrite_input, add_context, .. } = settings.answer_words();
            let words = agents::read_any(&found.hook, places).words;
            rewrite_input.iter().chain(*add_context).any(|word| words.contains(*word))
        };
        let list = if inventory.hooks.iter().any(says_more) {
            &mut self.problems
        } else {
            &mut self.warnings
        };
        list.push(why);
    }

    /// Reports a registration file that this version would write differently.
    fn add_stale_file(&mut self, change: &Change, manifest: &Manifest, again: &str) {
        let Change { path, before, after, .. } = change;
        let is_older = manifest.revision < manifest::REVISION;
        let is_launcher = path.ends_with(".sh");
        let is_whole = |text: &String| code::syntax_error(path, text).is_none();
        match before {
            // A registration of a lower revision may have no launcher, or have it in another place.
            _ if is_older && is_launcher => {}
            _ if is_older && after.is_none() => {}
            None if is_launcher => {
                self.problems.push(format!("{path}: the registration has lost its launcher. {again}"));
            }
            None => self.add_silencer(format!(
                "{path}: the registration is missing, so no bridged hook runs. {again}"
            )),
            Some(_) if manifest.revision > manifest::REVISION => self.warnings.push(format!(
                "{path}: a newer hookspan has written the registration, so this one cannot check it. {}",
                stored::UPGRADE
            )),
            Some(text) if is_older && is_registration(text, self.host) && is_whole(text) => {
                let (is_grave, lack) = what_older_lacks(self.host, manifest.revision);
                let list = if is_grave { &mut self.problems } else { &mut self.warnings };
                list.push(format!("{path}: the registration is an earlier release's, {lack}. {again}"));
            }
            Some(_) => self.add_silencer(format!(
                "{path}: the registration is not as this version writes it. {again}"
            )),
        }
    }
}

fn is_registration(text: &str, host: System) -> bool {
    shim::is_shim(text) || text.contains(&entry_line::mark(host))
}

/// Whether an earlier release's registration can let a call past a guard on a healthy machine, and what
/// it lacks.
fn what_older_lacks(host: System, revision: u32) -> (bool, &'static str) {
    match table(host) {
        // The faults below were corrected in revision 2.
        _ if revision >= 2 => (false, "which lacks the later corrections"),
        Some(table) if table.quirks.sandbox.is_some() => {
            (true, "whose launcher the model can rewrite to leave its sandbox")
        }
        Some(table) if !table.launching.uses_sh => {
            (true, "under which a call runs if the shell prints something as it starts")
        }
        Some(_) => (false, "under which a call runs if the binary is damaged"),
        None => (false, "which shows hooks less of what the agent does"),
    }
}

/// A message if the originals of a detached system still exist and have changed.
fn drift(places: &Places, manifest: &Manifest, system: System) -> Option<String> {
    let Manifest { host, scope, .. } = *manifest;
    let file = match manifest.follows.contains(&system) {
        true => {
            Record::load(places, scope).ok()?.systems.get(&system)?.drift(system, scope, places)
        }
        false => drift_from_stored(places, manifest, system),
    }?;
    Some(format!(
        "{file} has changed, and the detached copy is what runs. Make the change there, or run `hookspan migrate --from {system} --to {host} --scope {scope} --detach` again."
    ))
}

fn drift_from_stored(places: &Places, manifest: &Manifest, system: System) -> Option<String> {
    let kept: BTreeSet<_> = manifest.hooks.iter().map(identity).collect();
    let mut at_home = detached::at_home(system, manifest.scope, places).into_iter();
    let new = at_home
        .find(|hook| !manifest.links.contains_key(&system) && !kept.contains(&identity(hook)));
    let read = |path| stored::read(places, path).ok().flatten();
    let mut copies = manifest.copies.get(&system).into_iter().flatten();
    let edited = copies.find(|(home, copy)| {
        read(home).is_some_and(|text| !is_same_text(&text, &read(copy).unwrap_or_default()))
    });
    new.map(|hook| hook.origin.file).or(edited.map(|(home, _)| home.clone()))
}
