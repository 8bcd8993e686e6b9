//! Stores what one event leaves for later ones, by session.
//!
//! Most of it is in the session's [`State`], which goes when the session is closed. What a resumed
//! session needs is [`kept`] for longer.

pub(crate) mod kept;
pub(crate) mod modules;

use std::{
    env,
    path::{Path, PathBuf},
};

use hookspan_core::{
    Places,
    engine::{State, is_usable_base, usual_base},
};

use crate::command::{home::payload::uuid, host::agent_process, table::HostTable};

/// A name for this process's bridge. The bridges of two scopes differ in their arguments alone.
pub(crate) fn bridge_name() -> String {
    uuid(&env::args_os().skip(1).collect::<Vec<_>>())
}

/// The state that this process's bridge has for one session.
pub(crate) fn of_session(table: &HostTable, session_id: &str) -> State {
    State::new(base(table), agent_process::id(table), (bridge_name(), session_id))
}

/// The state that the bridges of all scopes share for one session.
pub(crate) fn shared(table: &HostTable, session_id: &str) -> State {
    State::new(base(table), agent_process::id(table), ("shared", session_id))
}

/// The state holds code that runs outside the agent's sandbox, so it must lie where the model cannot write.
fn base(table: &HostTable) -> PathBuf {
    let places = Places::new("/", env::home_dir().unwrap_or_default());
    let usual = usual_base(&places);
    match &table.quirks.sandbox {
        Some(sandbox) if is_temporary(&usual, &places) => {
            let own = (sandbox.user_folder)(&places);
            if is_usable_base(&own) { own } else { "/var/tmp".into() }
        }
        _ => usual,
    }
}

/// Whether `path` is among the temporary files, which a sandbox lets the model write.
pub(crate) fn is_temporary(path: &Path, places: &Places) -> bool {
    let named = places.var("TMPDIR").map(PathBuf::from);
    let fixed = ["/tmp", "/private/tmp"].map(PathBuf::from);
    named.into_iter().chain(fixed).any(|folder| path.starts_with(folder))
}
