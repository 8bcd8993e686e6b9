//! Keeps a bridge's engine in step with its manifest and sources, through edits, checkouts and an undo.

use std::{
    fs,
    path::Path,
    thread,
    time::{Duration, Instant},
};

use hookspan_core::{Fault, Hook, Scope, engine::Engine};

use super::Address;
use crate::{
    agents::adapter,
    project::{
        health,
        inventory::{Found, Inventory},
        manifest::{self, Manifest, undo_mark},
    },
};

/// How long a reading is trusted, so that edits take effect in a running session.
const FRESH_FOR: Duration = Duration::from_secs(1);
/// How long an editor may take between emptying or removing a file and writing it again.
const SAVING: Duration = Duration::from_millis(300);

#[derive(Default)]
pub(super) struct Sources {
    /// When the hooks were read, and whether there are any to run or why that cannot be known.
    last: Option<(Instant, Result<bool, String>)>,
    /// The last manifest that could be read.
    manifest: Option<Manifest>,
    /// The file of each hook in the engine.
    files: Vec<String>,
    /// Whether any of them runs in the background.
    pub(super) has_background: bool,
    /// What has become of the manifest, and whether the user is yet to be told.
    news: Option<(String, bool)>,
}

impl Sources {
    /// Reads the hooks if they are stale, and says whether there are any to run.
    pub(super) fn refresh(&mut self, address: &Address, engine: &Engine) -> Result<bool, String> {
        if let Some((_, state)) = self.last.as_ref().filter(|(at, _)| at.elapsed() <= FRESH_FOR) {
            return state.clone();
        }
        let mut lasts = true;
        let state = self.read(address, engine, &mut lasts).map_err(|fault| fault.to_string());
        self.last = (lasts && state.is_ok()).then(|| (Instant::now(), state.clone()));
        state
    }

    pub(super) fn expire(&mut self) {
        self.last = None;
    }

    pub(super) fn manifest(&self) -> Option<&Manifest> {
        self.manifest.as_ref()
    }

    pub(super) fn may_have_modules(&self) -> bool {
        self.manifest.as_ref().is_none_or(|manifest| {
            manifest.systems().any(|one| adapter(one).home.worker().is_some())
        })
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

    /// Clears `lasts` where a file seems to be half written, so that the next event reads again.
    fn read(
        &mut self,
        address: &Address,
        engine: &Engine,
        lasts: &mut bool,
    ) -> Result<bool, Fault> {
        self.read_manifest(address)?;
        let (Some(manifest), places) = (&self.manifest, &address.places) else { return Ok(false) };
        let began = Instant::now();
        let (inventory, emptied) = loop {
            let inventory = Inventory::at_hook_time(places, manifest);
            let looked = || inventory.looked.iter().map(|looked| &looked.path);
            let is_empty = |file: &&String| {
                places.resolve(file).metadata().is_ok_and(|it| it.is_file() && it.len() == 0)
            };
            let present = inventory.looked.iter().filter(|looked| looked.exists);
            let emptied: Vec<_> =
                present.map(|looked| &looked.path).filter(is_empty).cloned().collect();
            let is_odd = !emptied.is_empty() || inventory.hooks.len() < self.files.len().max(1);
            let is_saving = || looked().any(|file| was_just_changed(&places.resolve(file)));
            if !(is_odd && began.elapsed() < SAVING && is_saving()) {
                break (inventory, emptied);
            }
            thread::sleep(SAVING / 10);
        };
        *lasts = emptied.is_empty();
        // Nobody means an empty file, so its hooks stay until it has something in it.
        if emptied.iter().any(|file| self.files.contains(file)) {
            return Ok(true);
        }
        let lasting = || engine.lasting_systems();
        let fault = health::source_fault(places, manifest, &inventory, &[])
            .and_then(|_| health::source_fault(places, manifest, &inventory, &lasting()));
        if let Some(fault) = fault {
            return Err(fault);
        }
        let hooks: Vec<_> = inventory.hooks.into_iter().map(Found::into_runnable).collect();
        self.files = hooks.iter().map(|hook| hook.origin.file.clone()).collect();
        self.has_background = hooks.iter().any(|hook| hook.options.in_background());
        let has_configured = hooks.iter().any(|hook| hook.module().is_none());
        engine.load_beside(hooks, if has_configured { later_hooks(address) } else { Vec::new() });
        Ok(true)
    }

    /// Leaves no manifest if the bridge was undone, and the last one if it has gone in another way.
    fn read_manifest(&mut self, address: &Address) -> Result<(), Fault> {
        let Address { host, scope, ref places } = *address;
        let mark = || undo_mark(places, host, scope).filter(|mark| mark.exists());
        let file = manifest::path(host, scope);
        if let Some(manifest) = Manifest::load(places, host, scope)?.filter(Manifest::carries_hooks)
        {
            // A mark from before this bridge says nothing about it.
            if self.manifest.replace(manifest).is_none() {
                mark().map(fs::remove_file);
            }
            self.news = None;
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

/// Whether a file, or the folder of one that is not there, was changed a moment ago.
fn was_just_changed(file: &Path) -> bool {
    let found = file.ancestors().take(2).find_map(|path| path.metadata().ok());
    found.and_then(|found| found.modified().ok()?.elapsed().ok()).is_some_and(|age| age < SAVING)
}

/// The hooks of this host's narrower bridges. A handler that is in two settings files runs once at
/// home, so it must run in one bridge alone.
fn later_hooks(&Address { host, scope, ref places }: &Address) -> Vec<Hook> {
    let registered = |scope| {
        let files = adapter(host).host.files_at(scope, places);
        files.first().is_some_and(|file| places.resolve(file).is_file())
    };
    let later = Scope::ALL.iter().filter(|&&other| other > scope && registered(other));
    let manifests = later.filter_map(|&other| Manifest::load(places, host, other).ok()?);
    manifests
        .flat_map(|manifest| Inventory::at_hook_time(places, &manifest).hooks)
        .map(|found| found.hook)
        .collect()
}
