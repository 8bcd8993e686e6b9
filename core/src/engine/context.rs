//! Gives a home adapter access to the engine and the host during an event.

use std::{
    cell::Cell,
    io,
    path::{Path, PathBuf},
};

use super::{Shared, private};
use crate::{
    Adapter, Places,
    adapter::{Context, Failure, Services},
};

/// The engine and the host, as a home sees them.
pub(super) struct HomeContext<'a> {
    shared: &'a Shared,
    host: &'a Adapter,
    /// Why the event has failed, if it has.
    pub(super) failure: Cell<Option<Failure>>,
}

impl<'a> HomeContext<'a> {
    pub(super) fn new(shared: &'a Shared, host: &'a Adapter) -> Self {
        Self { shared, host, failure: Cell::default() }
    }
}

impl Context for HomeContext<'_> {
    fn places(&self) -> &Places {
        &self.shared.setup.places
    }

    fn var(&self, name: &str) -> Option<String> {
        self.shared.setup.var(name)?.into_string().ok()
    }

    fn agent_pid(&self) -> u32 {
        self.shared.setup.agent_pid
    }

    fn scratch(&self) -> io::Result<&Path> {
        let root = || self.shared.setup.session_state().root();
        if let Some(scratch) = self.shared.scratch.get() {
            if !scratch.path().is_dir() {
                root()?;
                private::restore(scratch.path())?;
            }
            return Ok(scratch.path());
        }
        let made = private::scratch(&root()?)?;
        Ok(self.shared.scratch.get_or_init(|| made).path())
    }

    fn shared_folder(&self) -> Option<io::Result<PathBuf>> {
        let setup = &self.shared.setup;
        setup.worker_key.is_some().then(|| setup.session_state().folder())
    }

    fn services(&self) -> &dyn Services {
        self.shared.setup.services.as_ref()
    }

    fn fail(&self, why: Failure) {
        self.failure.set(Some(why));
    }

    fn host(&self) -> &Adapter {
        self.host
    }
}
