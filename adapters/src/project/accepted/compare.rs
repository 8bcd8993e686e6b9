//! Compares the hooks that a checkout has now with the accepted ones, and tells who can have changed them.

use std::{
    collections::BTreeSet,
    path::{Path, PathBuf},
};

use hookspan_core::{Hook, Places};

use super::{
    record::Record,
    settings,
    stamps::{self, Stamps},
};
use crate::{command::source::skip_keys, state::is_temporary};

/// How the checkout's current hooks compare with the accepted ones.
pub(super) enum Comparison {
    /// They are the same, although settings files may have been rewritten.
    Same,
    /// They differ by something that the model cannot have done, such as a plugin's update.
    ChangedElsewhere,
    /// Some are switched off from outside the checkout. They stay accepted, for when they are switched on again.
    SwitchedOffElsewhere,
    /// They differ because of these files.
    Unaccepted(Vec<PathBuf>),
}

/// A checkout's current state, with its record.
pub(super) struct Checkout<'a> {
    pub(super) record: &'a Record,
    pub(super) places: &'a Places,
    /// The places from which the accepted settings are read.
    pub(super) accepted_places: Places,
    pub(super) changed_scripts: &'a [PathBuf],
    pub(super) settings: &'a Stamps,
}

impl Checkout<'_> {
    /// `now` is `None` if the checkout's hooks cannot be read.
    pub(super) fn compare(&self, now: Option<&[Hook]>) -> Comparison {
        let touched: Vec<_> = stamps::differing(&self.record.settings, self.settings).collect();
        let before: Vec<_> = self.record.hooks.iter().map(|one| &one.hook).collect();
        let Some(now) = now else { return self.unaccepted(touched) };
        let old: Vec<_> = before.iter().map(|hook| normalized(hook)).collect();
        let new: Vec<_> = now.iter().map(normalized).collect();
        let run_differently = !touched.is_empty()
            && settings::run_differently(&before, self.places, &self.accepted_places);
        if old == new && !run_differently {
            return self.unaccepted(Vec::new());
        }
        if touched.is_empty()
            && self.changed_scripts.is_empty()
            && self.are_switched_off(&old, &new)
        {
            return Comparison::SwitchedOffElsewhere;
        }
        let removed = old.iter().filter(|hook| !new.contains(hook));
        let differing: Vec<_> =
            removed.chain(new.iter().filter(|hook| !old.contains(hook))).collect();
        let files: Vec<_> = differing.iter().map(|hook| self.file_of(hook)).collect();
        let exposed: Vec<_> =
            files.iter().map(PathBuf::as_path).filter(|file| self.is_writable(file)).collect();
        // A changed settings file may have switched off any hook, but cannot have updated a plugin.
        let is_update = |hook: &&Hook| has_plugin_of(hook, &old) && has_plugin_of(hook, &new);
        let is_by_others = !differing.is_empty()
            && exposed.is_empty()
            && (touched.is_empty() || differing.iter().all(is_update));
        if is_by_others && !run_differently && self.changed_scripts.is_empty() {
            return Comparison::ChangedElsewhere;
        }
        // It is still a change if no file can be named, as when only the order differs.
        Comparison::Unaccepted(self.with_scripts([exposed, touched].concat()))
    }

    /// Whether `new` is `old` minus some hooks that are still in their unchanged files.
    fn are_switched_off(&self, old: &[Hook], new: &[Hook]) -> bool {
        let (kept, removed): (Vec<_>, Vec<_>) = old.iter().partition(|hook| new.contains(hook));
        kept.into_iter().eq(new)
            && removed.iter().all(|hook| self.settings.contains_key(&self.file_of(hook)))
    }

    /// The hooks are the same unless a script or one of `files` has changed.
    fn unaccepted(&self, files: Vec<&Path>) -> Comparison {
        let all = self.with_scripts(files);
        if all.is_empty() { Comparison::Same } else { Comparison::Unaccepted(all) }
    }

    fn with_scripts(&self, files: Vec<&Path>) -> Vec<PathBuf> {
        let all = self.changed_scripts.iter().cloned().chain(files.into_iter().map(Path::to_owned));
        BTreeSet::from_iter(all).into_iter().collect()
    }

    fn file_of(&self, hook: &Hook) -> PathBuf {
        self.places.resolve(hook.module().map_or(&hook.origin.file, |module| &module.path))
    }

    /// Whether the sandbox of a session in this checkout lets the model write `path`.
    fn is_writable(&self, path: &Path) -> bool {
        let is_open = |path: &Path| {
            self.record.levels.iter().any(|level| path.starts_with(level))
                || is_temporary(path, self.places) && !path.starts_with(&self.places.home)
        };
        is_open(path) || path.canonicalize().is_ok_and(|real| is_open(&real))
    }
}

/// Whether `hook` is a plugin's, and one of `hooks` is that plugin's too.
fn has_plugin_of(hook: &Hook, hooks: &[Hook]) -> bool {
    let mut plugins = hooks.iter().filter_map(|other| other.origin.plugin.as_ref());
    hook.origin.plugin.as_ref().is_some_and(|own| plugins.any(|other| other.name == own.name))
}

/// A hook without the parts that change when its file is reformatted or gains another bridge.
fn normalized(hook: &Hook) -> Hook {
    let mut hook = hook.clone();
    hook.origin.line = None;
    hook.extra.retain(|key, _| !skip_keys::KEYS.contains(&key.as_str()));
    hook
}
