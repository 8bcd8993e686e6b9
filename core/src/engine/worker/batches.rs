//! Remembers which modules a session has loaded. They stay loaded even if their files change, as at home.

use std::{io, sync::Mutex};

use crate::{
    Hook,
    engine::{Note, Setup, lock},
};

/// Batches of modules, oldest first. Each has a worker of its own, so that a new module does not
/// cost the others their state.
#[derive(Default)]
pub(in crate::engine) struct Batches(Mutex<Vec<Vec<Hook>>>);

/// Where the batches are kept when each event has an engine of its own.
fn record(setup: &Setup) -> Option<io::Result<Note>> {
    setup.worker_key.is_some().then(|| setup.module_state().note("batches"))
}

impl Batches {
    /// The batches so far. Without a record the modules are those that are there now, and a private
    /// folder that cannot be used is reported when their worker is to start.
    pub(in crate::engine) fn all(&self, setup: &Setup) -> Vec<Vec<Hook>> {
        let Some(record) = record(setup) else { return lock(&self.0).clone() };
        let text = record.ok().and_then(|note| note.read()).unwrap_or_default();
        serde_json::from_str(&text).unwrap_or_default()
    }

    /// The batches so far, and one more for those of `modules` that are new.
    pub(in crate::engine) fn add(&self, setup: &Setup, mut modules: Vec<Hook>) -> Vec<Vec<Hook>> {
        let mut batches = self.all(setup);
        // One that its home loads twice stays twice.
        for known in batches.iter().flatten() {
            let same = |new: &Hook| (new.system, &new.handler) == (known.system, &known.handler);
            modules.iter().position(same).map(|index| modules.remove(index));
        }
        if !modules.is_empty() {
            batches.push(modules);
            self.keep(setup, &batches);
        }
        batches
    }

    /// Forgets the batches, and all else that is recorded about the modules.
    pub(in crate::engine) fn forget(&self, setup: &Setup) {
        lock(&self.0).clear();
        setup.module_state().clear();
    }

    fn keep(&self, setup: &Setup, batches: &[Vec<Hook>]) {
        let Some(record) = record(setup) else { return *lock(&self.0) = batches.into() };
        let _ = record.and_then(|note| note.write(&serde_json::to_string(batches)?));
    }
}
