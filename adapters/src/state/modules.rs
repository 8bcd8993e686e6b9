//! Tells which modules belong to a session, where several windows of an agent share one process.
//!
//! At home each window has modules of its own, which keep their state when the user starts afresh.

use std::{fs, io, path::PathBuf};

use hookspan_core::{Scope, engine::State};

use crate::syntax::text::digest;

/// The open sessions of one bridge in one process. Each has a file that holds the name of its modules.
pub(crate) struct OpenSessions(State);

impl OpenSessions {
    /// `state` is that of any session of the process.
    pub(crate) fn of(state: &State, scope: Scope) -> Self {
        Self(state.sibling(("open sessions", scope)))
    }

    fn file(&self, session_id: &str) -> io::Result<PathBuf> {
        Ok(self.0.path()?.join(format!("open-{}", digest(session_id))))
    }

    /// Opens a session. Nothing says which session a fresh start replaces, so it takes over the
    /// modules of another only if there is just one.
    pub(crate) fn open(&self, session_id: &str, is_fresh_start: bool) -> io::Result<()> {
        let folder = self.0.folder()?;
        let own = self.file(session_id)?;
        let entries = fs::read_dir(folder)?.flatten();
        let open: Vec<_> = entries
            .filter(|one| one.file_name().as_encoded_bytes().starts_with(b"open-"))
            .collect();
        match &open[..] {
            _ if own.exists() => Ok(()),
            [replaced] if is_fresh_start => fs::rename(replaced.path(), own),
            _ => fs::write(own, format!("begun by {session_id}")),
        }
    }

    pub(crate) fn close(&self, session_id: &str) {
        self.file(session_id).and_then(fs::remove_file).ok();
    }

    /// The name of a session's modules.
    pub(crate) fn modules(&self, session_id: &str) -> String {
        self.file(session_id).and_then(fs::read_to_string).unwrap_or_else(|_| session_id.into())
    }

    /// Notes whose modules the next call of a module's own tool is for. The MCP server that takes
    /// the call is not told the session.
    pub(crate) fn announce_call(&self, session_id: &str) -> io::Result<()> {
        self.0.note("caller")?.write(&self.modules(session_id))
    }

    /// The name of the modules for which a call was last announced.
    pub(crate) fn called_modules(&self) -> Option<String> {
        self.0.note("caller").ok()?.read()
    }
}
