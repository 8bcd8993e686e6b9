//! Reloads a bridge's hooks when they may have changed, as after an edit, a checkout or an undo.

use std::{
    collections::HashMap,
    fs,
    path::Path,
    sync::Arc,
    thread,
    time::{Duration, Instant},
};

use hookspan_core::{Fault, Hook, Loss, Scope, engine::Engine};

use super::Address;
use crate::{
    agents::{adapter, table},
    git,
    project::{
        accepted::{
            Acceptance, {self},
        },
        grade, health,
        inventory::{Found, Inventory},
        manifest::{
            Manifest, undo_mark, {self},
        },
        packed,
    },
};

/// How long the hooks are cached. It is short, so that edits take effect in a running session.
const FRESH_FOR: Duration = Duration::from_secs(1);
/// How long an editor may take between emptying or removing a file and writing it again.
const SAVING: Duration = Duration::from_millis(300);

#[derive(Default)]
pub(super) struct Sources {
    /// When the hooks were read, and whether there are any to run.
    last: Option<(Instant, bool)>,
    /// Whether a file seemed to be half written then, so that the next event must read again.
    saw_empty_file: bool,
    /// The last manifest that could be read.
    manifest: Option<Manifest>,
    /// The hooks in the engine.
    hooks: Arc<[Hook]>,
    /// By its code, whether any of them has a loss. Finding that out means reading their code.
    losses: HashMap<&'static str, bool>,
    /// What the user must be told if those are the accepted hooks, and the checkout has others.
    pub(super) unaccepted: Option<String>,
    /// What has become of the manifest, and whether the user is yet to be told.
    news: Option<(String, bool)>,
}

/// What a bridge's files hold.
enum Reading {
    Undone,
    /// A file is being saved, so the hooks stay as they were.
    Unfinished,
    Hooks(Box<Manifest>, Vec<Hook>),
}

impl Sources {
    /// Reads the hooks if they are stale, and says whether there are any to run.
    pub(super) fn refresh(
        &mut self,
        address: &Address,
        engine: &Engine,
        acceptance: Option<&Acceptance>,
    ) -> Result<bool, Fault> {
        self.last.take_if(|(read_at, _)| self.saw_empty_file || read_at.elapsed() > FRESH_FOR);
        if let Some((_, has_hooks)) = self.last {
            return Ok(has_hooks);
        }
        let has_hooks = self.load(address, engine, acceptance)?;
        self.last = Some((Instant::now(), has_hooks));
        Ok(has_hooks)
    }

    pub(super) fn expire(&mut self) {
        self.last = None;
    }

    pub(super) fn manifest(&self) -> Option<&Manifest> {
        self.manifest.as_ref()
    }

    pub(super) fn hooks(&self) -> Arc<[Hook]> {
        Arc::clone(&self.hooks)
    }

    pub(super) fn may_suffer(&mut self, loss: &Loss, address: &Address) -> bool {
        let grader = grade::Grader::new(address.host, &address.places);
        let suffers = |hook| grader.may_suffer(hook, loss);
        *self.losses.entry(loss.code).or_insert_with(|| self.hooks.iter().any(suffers))
    }

    pub(super) fn may_have_modules(&self) -> bool {
        self.manifest
            .as_ref()
            .is_none_or(|manifest| manifest.systems().any(|one| adapter(one).worker().is_some()))
    }

    pub(super) fn has_news(&self) -> bool {
        self.news.as_ref().is_some_and(|(_, untold)| *untold)
    }

    pub(super) fn take_news(&mut self) -> Option<String> {
        let (news, untold) = self.news.as_mut()?;
        std::mem::take(untold).then(|| news.clone())
    }

    fn announce(&mut self, news: String) {
        if self.news.as_ref().is_none_or(|(told, _)| *told != news) {
            self.news = Some((news, true));
        }
    }

    /// Gives the engine the hooks that are to run, and says whether there are any.
    fn load(
        &mut self,
        address: &Address,
        engine: &Engine,
        acceptance: Option<&Acceptance>,
    ) -> Result<bool, Fault> {
        let was_accepted = acceptance.is_some_and(Acceptance::has_record);
        let now = match self.read(address, engine) {
            // A real undo removes the record of the accepted hooks.
            Ok(Reading::Undone) if was_accepted => {
                Err(health::missing_manifest(address.host, address.scope))
            }
            Ok(Reading::Undone) => return Ok(false),
            Ok(Reading::Unfinished) => return Ok(true),
            Ok(Reading::Hooks(manifest, hooks)) => Ok((*manifest, hooks)),
            Err(fault) => Err(fault),
        };
        let mut hooks = match acceptance {
            None => now?.1,
            Some(acceptance) => {
                if !was_accepted && now.is_ok() {
                    require_registration(address)?;
                }
                let chosen = acceptance.choose(now)?;
                self.manifest = Some(chosen.manifest);
                self.unaccepted = chosen.notice;
                chosen.hooks
            }
        };
        self.hooks = hooks.clone().into();
        self.losses.clear();
        let is_handler = |hook: &Hook| hook.module().is_none() && hook.rule().is_none();
        if hooks.iter().any(is_handler) && !address.is_packed() {
            for mut hook in later_hooks(address).into_iter().filter(is_handler) {
                hook.runs_elsewhere = true;
                hooks.push(hook);
            }
        }
        engine.load(hooks);
        Ok(true)
    }

    fn read(&mut self, address: &Address, engine: &Engine) -> Result<Reading, Fault> {
        self.read_manifest(address)?;
        let (Some(manifest), places) = (&self.manifest, &address.places) else {
            return Ok(Reading::Undone);
        };
        let began = Instant::now();
        let (inventory, emptied) = loop {
            let inventory = Inventory::at_hook_time(places, manifest);
            let searched = || inventory.searched.iter().map(|searched| &searched.path);
            let is_empty = |file: &&String| {
                places.resolve(file).metadata().is_ok_and(|it| it.is_file() && it.len() == 0)
            };
            let present = inventory.searched.iter().filter(|searched| searched.exists);
            let emptied: Vec<_> =
                present.map(|searched| &searched.path).filter(is_empty).cloned().collect();
            let is_odd = !emptied.is_empty() || inventory.hooks.len() < self.hooks.len().max(1);
            let is_saving = || searched().any(|file| was_just_changed(&places.resolve(file)));
            if !(is_odd && began.elapsed() < SAVING && is_saving()) {
                break (inventory, emptied);
            }
            thread::sleep(SAVING / 10);
        };
        self.saw_empty_file = !emptied.is_empty();
        // An empty settings file is probably half written, so keep the previous hooks.
        if emptied.iter().any(|file| self.hooks.iter().any(|hook| hook.origin.file == *file)) {
            return Ok(Reading::Unfinished);
        }
        let loaded = || engine.systems_with_modules();
        let fault = health::source_fault(places, manifest, &inventory, &[])
            .and_then(|_| health::source_fault(places, manifest, &inventory, &loaded()));
        if let Some(fault) = fault {
            return Err(fault);
        }
        let hooks = inventory.hooks.into_iter().map(Found::into_runnable).collect();
        Ok(Reading::Hooks(manifest.clone().into(), hooks))
    }

    /// Leaves no manifest if the bridge was undone, and the last one if it has gone in another way.
    fn read_manifest(&mut self, address: &Address) -> Result<(), Fault> {
        let Address { host, scope, ref places, .. } = *address;
        if address.is_packed() {
            self.manifest = Some(packed::load(&address.manifest, places)?);
            return Ok(());
        }
        let mark = || undo_mark(places, host, scope).filter(|mark| mark.exists());
        let file = manifest::path(host, scope);
        if let Some(manifest) = Manifest::load(places, host, scope)?.filter(Manifest::carries_hooks)
        {
            // A mark from before this bridge says nothing about it.
            if self.manifest.replace(manifest).is_none() {
                mark().map(fs::remove_file);
            }
            self.news = None;
        } else if let Some(borrowed) = accepted::borrowed_manifest(host, scope, places) {
            self.manifest = Some(borrowed);
        } else if mark().is_some() && !health::is_registered(places, host, scope) {
            self.manifest = None;
            self.announce(format!("{file} was undone, so its hooks no longer run."));
        } else if self.manifest.is_some() {
            self.announce(format!(
                "{file} is gone, and this session goes on running its hooks. To end that, run `hookspan migrate --to {host} --scope {scope} --undo`."
            ));
        } else {
            return Err(health::missing_manifest(host, scope));
        }
        Ok(())
    }
}

/// A session goes on calling a bridge that was undone, and must not accept a manifest that the model then writes.
fn require_registration(&Address { host, scope, ref places, .. }: &Address) -> Result<(), Fault> {
    let is_borrowed = scope == Scope::Project
        && git::in_first_checkout(&places.project).is_some()
        && table(host).is_some_and(|table| (table.quirks.calls_first_checkout)(places));
    if is_borrowed || health::is_registered(places, host, scope) {
        return Ok(());
    }
    let cause = format!("this bridge is not registered with {}", host.title());
    let way_out =
        format!("Run `hookspan migrate --to {host} --scope {scope}`, or start a new session.");
    Err(Fault::new(manifest::path(host, scope), cause, way_out))
}

/// Whether a file, or the folder of one that is not there, was changed a moment ago.
fn was_just_changed(file: &Path) -> bool {
    let found = file.ancestors().take(2).find_map(|path| path.metadata().ok());
    found.and_then(|found| found.modified().ok()?.elapsed().ok()).is_some_and(|age| age < SAVING)
}

/// The hooks of this host's narrower bridges. A handler that is in two settings files runs once at
/// home, so it must run in one bridge alone.
fn later_hooks(&Address { host, scope, ref places, .. }: &Address) -> Vec<Hook> {
    let registered = |scope| {
        let files = adapter(host).host.files(scope, places);
        files.first().is_some_and(|file| places.resolve(file).is_file())
    };
    let later = Scope::ALL.iter().filter(|&&other| other > scope && registered(other));
    let hooks_of = |&other: &Scope| {
        // The model must not be able to make a hook seem to be another bridge's.
        if let Some(acceptance) = Acceptance::of(host, other, places, &places.project) {
            match acceptance.accepted() {
                Some((_, hooks)) => return Some(hooks),
                None if !health::is_registered(places, host, other) => return None,
                None => {}
            }
        }
        let manifest = Manifest::load(places, host, other).ok()??;
        let found = Inventory::at_hook_time(places, &manifest).hooks;
        Some(found.into_iter().map(|found| found.hook).collect())
    };
    later.filter_map(hooks_of).flatten().collect()
}
