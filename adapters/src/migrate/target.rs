//! Plans one target's part of a migration: its manifest, its registration, and its own hooks' files.

use std::collections::{BTreeMap, BTreeSet, HashSet};

use hookspan_core::{
    Fault, Hook, Places, Scope, System,
    adapter::{Files, Selection},
};
use serde_json::Value;

use super::{
    Plan, Request, Source, copy_path, detach,
    load::{self, SystemHooks},
};
use crate::{
    agents::{adapter, table},
    own_files::list_path,
    project::{
        copies,
        detached::{self, Part},
        elsewhere, events, grade, health,
        inventory::{Inventory, identity},
        manifest::{self, Manifest},
        reversal::Recorder,
        stored, team,
    },
    syntax::text::is_same_text,
};

pub(super) struct TargetMigration<'a> {
    pub(super) places: &'a Places,
    pub(super) request: &'a Request,
    pub(super) plan: &'a mut Plan,
    pub(super) manifest: Manifest,
}

impl TargetMigration<'_> {
    pub(super) fn make(mut self, loads: &BTreeMap<System, SystemHooks>) -> Result<(), Fault> {
        let target = self.manifest.host;
        let scope = self.manifest.scope;
        let host = adapter(target).host;
        let file = manifest::path(target, scope);
        self.manifest.require_no_newer()?;
        self.manifest.revision = manifest::REVISION;
        self.manifest.install_hint = self.install_hint();
        self.plan.writes_bridge(target);
        let first_row = self.plan.rows.len();
        let earlier_returns = self.manifest.returned.len();
        if loads.is_empty() {
            self.regrade()?;
        }
        let coming = || loads.values().flat_map(|load| &load.hooks).map(|(hook, _)| hook);
        self.remove_copies(&copies::at_host(target, coming(), self.places), loads, &file)?;
        self.plan.warnings.extend(copies::repeated(target, coming(), self.places));
        let mut originals = Vec::new();
        if loads.keys().any(|&system| adapter(system).imports() == Some(target)) {
            originals = copies::own_hooks(target, self.places);
        }
        let grader = grade::Grader::new(target, self.places);
        for (&system, load) in loads {
            if system == target {
                self.write_native(load, &file)?;
            } else {
                self.carry(system, load)?;
            }
            // Without `--from` every system is a source, and a target's own hooks are not worth reporting.
            if system != target
                || !load.stored.is_empty()
                || self.request.from != Source::Systems(Vec::new())
            {
                for (at, (hook, scan)) in load.hooks.iter().enumerate() {
                    if copies::is_among(hook, coming().chain(&originals), self.places) {
                        self.plan.notes.push(format!(
                            "{} is a copy of another agent's hook, which runs in its place.",
                            hook.origin
                        ));
                    } else {
                        let mut rows = grader.rows(hook, scan);
                        if let Some(copied) = load.copied.get(&at).filter(|_| system != target) {
                            rows.iter_mut().for_each(|row| copied.update_row(row));
                        }
                        self.plan.rows.extend(rows);
                    }
                }
            }
        }
        let Self { plan, mut manifest, places, request } = self;
        grade::add_setup_losses(&mut plan.rows[first_row..], target, scope, places);
        if !request.detach {
            detached::add_missing_files(&mut plan.rows[first_row..], &manifest, places);
        }
        grade::consent::record(
            &mut plan.rows[first_row..],
            &request.consent,
            &mut manifest.accepted,
        );
        if manifest.carries_hooks() {
            manifest.events = None;
            if let Some(table) = table(target) {
                // The bridge may carry more than this migration names.
                let earlier =
                    health::graded(places, &manifest, &Inventory::of_bridge(places, &manifest));
                let all = || earlier.iter().chain(&plan.rows[first_row..]);
                let needed: Vec<_> = all().flat_map(events::needed).collect();
                manifest.events = (!request.all_events).then(|| table.reach(&needed));
                manifest.guards_web = all().any(events::guards_web);
            }
            manifest.receipt =
                host.register(&manifest.registration(&file, places), &mut plan.staged)?;
            // The step is news only when the registration is, and `status` names it for as long as it is missing.
            let registration = host.files(scope, places).into_iter().next();
            let is_new = registration
                .is_some_and(|file| plan.staged.read(&file) != stored::read(places, &file));
            let approval =
                table(target).and_then(|table| table.settings.approval).filter(|_| is_new);
            plan.warnings.extend(approval.map(|approval| approval.how.into()));
            if let Some((first, why)) = copies::loaded(target, scope, places) {
                match manifest.registration(&file, places).carries_loaded {
                    true => plan.notes.push(format!(
                        "{} runs the hooks in {} by itself, with other payloads. Each gets a key that makes it step aside there and that its own agent ignores. `--undo` takes the keys out.",
                        target.title(),
                        first.file
                    )),
                    false => plan.warnings.push(format!("{first}: {why}")),
                }
            }
            plan.notes
                .extend(host.info().capabilities.caveats.iter().map(|caveat| (*caveat).into()));
        }
        // A folder that another bridge created is shared, and the last bridge to be undone removes it.
        let others =
            System::ALL.iter().flat_map(|&host| Scope::ALL.iter().map(move |&scope| (host, scope)));
        let made = others
            .filter_map(|(host, scope)| Manifest::load(places, host, scope).ok()?)
            .flat_map(|other| other.folders);

        let own = |folder: &String| {
            let files = host
                .files(scope, places)
                .into_iter()
                .chain([file.clone()])
                .chain(manifest.returned.iter().map(|one| one.path.clone()));
            let mut files =
                files.chain(manifest.copies.values().flat_map(|copies| copies.values().cloned()));
            files.any(|file| file.starts_with(&format!("{folder}/")))
        };
        let folders: Vec<_> =
            plan.staged.new_folders(&file, &made.collect()).into_iter().filter(own).collect();
        plan.folders_to_prune.insert(elsewhere::folder(&manifest::stem(target, scope)));
        plan.folders_to_prune
            .extend(manifest.folders.iter().filter(|folder| !own(folder)).cloned());
        manifest.folders.extend(folders);
        // An absolute path must not go into a file that the team commits.
        manifest.models.extend(plan.model.clone().filter(|model| !model.starts_with('/')));
        for reversal in &mut manifest.returned[earlier_returns..] {
            let has_text = !reversal.replaced_text().trim().is_empty();
            reversal.private = has_text && plan.is_private(&reversal.path);
        }
        let is_shared = scope == Scope::Project && manifest.carries_hooks();
        plan.save(manifest);
        let is_written =
            |file: &str| is_shared && plan.staged.read(file).is_ok_and(|text| text.is_some());
        let ignored = team::ignored_files(places, target, is_written);
        if !ignored.is_empty() {
            let why = team::no_guard_for_teammates(target, &ignored);
            plan.warnings.push(format!(
                "{why}. Take that out of git's ignore rules, or add it with `git add --force`."
            ));
        }
        Ok(())
    }

    /// The hint that was asked for, or else the bridge's own. A new bridge takes that of another.
    fn install_hint(&self) -> Option<String> {
        let Manifest { scope, install_hint, .. } = &self.manifest;
        let of_another = || {
            let mut hosts = System::ALL.iter().filter(|_| !self.manifest.carries_hooks());
            hosts.find_map(|&host| Manifest::load(self.places, host, *scope).ok()??.install_hint)
        };
        let hint = self.request.install_hint.clone().or(install_hint.clone()).or_else(of_another);
        hint.filter(|hint| !hint.is_empty())
    }

    /// Grades the hooks that the bridge already carries. Fails if their source is gone, since the
    /// bridge would then be registered for too few events.
    fn regrade(&mut self) -> Result<(), Fault> {
        let inventory = Inventory::of_bridge(self.places, &self.manifest);
        if let Some(fault) = health::source_fault(self.places, &self.manifest, &inventory, &[]) {
            return Err(fault);
        }
        let grader = grade::Grader::new(self.manifest.host, self.places);
        for found in &inventory.hooks {
            let scan = found.scan(self.places);
            self.manifest.has_tools |= !scan.tools.is_empty() || scan.incomplete;
            self.plan.rows.extend(grader.rows(&found.hook, &scan));
        }
        Ok(())
    }

    /// Makes the bridge carry a system's hooks, replacing any that it had from that system.
    fn carry(&mut self, system: System, load: &SystemHooks) -> Result<(), Fault> {
        let manifest = &mut self.manifest;
        let files = &mut self.plan.staged;
        let coming: HashSet<_> = load.hooks.iter().map(|(hook, _)| identity(hook)).collect();
        for gone in manifest
            .hooks
            .iter()
            .filter(|hook| hook.system == system && !coming.contains(&identity(hook)))
        {
            let what = gone.handler.summary();
            let host = manifest.host.title();
            self.plan.warnings.push(format!("`{what}` was stored for {host} and is no longer in the source, so it stops running there."));
        }
        // Plugins and modules that an earlier migration named stay, unless they are gone from the disk.
        // One that a teammate has outside the project stays too, until it is named here.
        let mut link = load.link.clone();
        let stem = manifest::stem(manifest.host, manifest.scope);
        if let Some(mut earlier) = manifest.links.get(&system).cloned() {
            let named: Vec<_> =
                link.iter().flat_map(|link| link.plugin_dirs.iter().chain(&link.modules)).collect();
            let mut stays = |path: &String| match elsewhere::name(path, &stem) {
                Some(name) => !named
                    .iter()
                    .any(|new| new.rsplit('/').next() == Some(name.trim_end_matches('_'))),
                None if self.places.resolve(path).exists() => true,
                None => {
                    self.plan.warnings.push(format!(
                        "{path} is gone, so its hooks stop running in {}.",
                        manifest.host.title()
                    ));
                    false
                }
            };
            earlier.plugin_dirs.retain(&mut stays);
            earlier.modules.retain(stays);
            match &mut link {
                Some(link) => {
                    load::add_missing(&mut earlier.plugin_dirs, &link.plugin_dirs);
                    load::add_missing(&mut earlier.modules, &link.modules);
                    link.plugin_dirs = earlier.plugin_dirs;
                    link.modules = earlier.modules;
                    link.as_documented |= earlier.as_documented;
                }
                // Hooks from a file are added to a linked source, and do not replace it.
                None if !self.request.detach && !load.follows => link = Some(earlier),
                None => {}
            }
        }
        let earlier_copies = manifest.copies.get(&system).cloned().unwrap_or_default();
        // They do not replace a detached copy either.
        let follows = load.follows || link.is_none() && manifest.follows.contains(&system);
        manifest.forget(system, files);
        manifest.follows.extend(follows.then_some(system));
        manifest.links.extend(link.map(|link| (system, link)));
        manifest.hooks.extend(load.stored.iter().cloned());
        manifest.hooks.sort_by_key(|hook| hook.system);
        manifest.private.extend(load.is_private.then_some(system));
        for (path, text) in &load.files {
            let copy = copy_path(&stem, path, path)?;
            if !earlier_copies.contains_key(path)
                && files.read(&copy)?.is_some_and(|present| present != *text)
            {
                let cause = "hookspan did not write this file and will not replace it";
                return Err(Fault::new(copy, cause, "Move it away, then migrate again."));
            }
            files.write(&copy, text.clone());
            let kind = if load.is_private { &mut self.plan.private } else { &mut self.plan.public };
            kind.insert(copy.clone());
            manifest.copies.entry(system).or_default().insert(path.clone(), copy);
        }
        manifest.via.entry(system).or_default().extend(load.via.iter().cloned());
        manifest.has_tools |=
            load.hooks.iter().any(|(_, scan)| !scan.tools.is_empty() || scan.incomplete);
        Ok(())
    }

    /// Writes stored hooks of the target's own system in its own form.
    fn write_native(&mut self, load: &SystemHooks, file: &str) -> Result<(), Fault> {
        let home = adapter(self.manifest.host);
        if let Some(part) = &load.from_copy {
            return self.write_native_from_copy(part, load, file);
        }
        let present = home.read(self.places, &Selection::default()).hooks;
        let present: HashSet<_> = present.iter().map(identity).collect();
        let absent: Vec<_> =
            load.stored.iter().filter(|hook| !present.contains(&identity(hook))).cloned().collect();
        if absent.is_empty() {
            return Ok(());
        }
        let scope = self.manifest.scope;
        let earlier = self.manifest.returned.len();
        home.source()?.write(&absent, &load.files, scope, &mut self.recorder(&load.via, file)?)?;
        if load.is_private {
            self.keep_private_from(earlier);
        }
        Ok(())
    }

    /// Makes git ignore the files that were written at the target's home, from the write number `first` on.
    fn keep_private_from(&mut self, first: usize) {
        let written = self.manifest.returned[first..].iter();
        self.plan.private.extend(written.map(|reversal| reversal.path.clone()));
    }

    /// Writes the detached copy of the target's own hooks back, unless the target has hooks again.
    fn write_native_from_copy(
        &mut self,
        part: &Part,
        load: &SystemHooks,
        file: &str,
    ) -> Result<(), Fault> {
        let Manifest { host, scope, .. } = self.manifest;
        if !detached::at_home(host, scope, self.places).is_empty() {
            let note = format!(
                "{} has hooks of its own, so it does not run their detached copy.",
                host.title()
            );
            self.plan.notes.push(note);
            return Ok(());
        }
        let (hooks, files) = detach::native_form(part, &load.hooks, self.places)?;
        for (home, (copy, _)) in &files {
            self.plan.staged.take_mode(home, &self.places.resolve(copy));
            if self.plan.is_private(copy) && !self.places.resolve(home).exists() {
                self.plan.private.insert(home.clone());
            }
        }
        let mut recorder = self.recorder(&load.via, file)?;
        for (home, (copy, text)) in files {
            if recorder.read(&home)?.is_some_and(|present| !is_same_text(&present, &text)) {
                let cause = format!("it differs from its detached copy, {copy}");
                return Err(Fault::new(home, cause, "Rename or remove it, then migrate again."));
            }
            if recorder.read(&home)?.is_none() {
                recorder.write(&home, text);
            }
        }
        let earlier = recorder.reversals.len();
        adapter(host).source()?.write(&hooks, &BTreeMap::new(), scope, &mut recorder)?;
        if self.plan.is_private(&list_path(host, scope)) {
            self.keep_private_from(earlier);
        }
        Ok(())
    }

    /// Takes out of the target's own files the copies of hooks that the bridge is about to run.
    fn remove_copies(
        &mut self,
        copies: &[Hook],
        loads: &BTreeMap<System, SystemHooks>,
        file: &str,
    ) -> Result<(), Fault> {
        let Some(source) = adapter(self.manifest.host).settings() else { return Ok(()) };
        let load = source.imports().and_then(|from| loads.get(&from));
        let Some(load) = load.filter(|_| !copies.is_empty()) else { return Ok(()) };
        self.plan.warnings.extend(copies.iter().map(|copy| {
            format!("{} is a copy of a hook that is now bridged, so it is taken out. `--undo` puts it back.", copy.origin)
        }));
        let mut recorder = self.recorder(&load.via, file)?;
        for copy in copies {
            source.remove(std::slice::from_ref(copy), &mut recorder)?;
            if let Some(reversal) = recorder.reversals.last_mut() {
                reversal.taken.push(copy.clone());
            }
        }
        Ok(())
    }

    /// A writer for the target's own files that records each change, so that undoing the sources `via`
    /// reverts it.
    fn recorder(&mut self, via: &BTreeSet<String>, file: &str) -> Result<Recorder<'_>, Fault> {
        let manifest = &mut self.manifest;
        let files = &mut self.plan.staged;
        // Unregister first and register again later, so that an undo can revert the changes in reverse order.
        if manifest.carries_hooks() {
            adapter(manifest.host)
                .host
                .unregister(&manifest.registration(file, self.places), files)?;
            manifest.receipt = Value::Null;
        }
        manifest.via.entry(manifest.host).or_default().extend(via.iter().cloned());
        Ok(Recorder { files, reversals: &mut manifest.returned })
    }
}
