//! Lets a plugin's hooks run once, where it is both installed as a package and carried by a migrated bridge.
//!
//! Neither side can tell from files whether the agent really calls the other. So the first that
//! meets a hook of the plugin in a session claims the plugin for that session.

use std::{
    fs, io,
    os::unix::{fs::symlink, process::parent_id},
    path::{Path, PathBuf},
};

use hookspan_core::{
    Hook, Session,
    engine::{State, usual_base},
};

use super::Address;
use crate::{agents::table, project::packed, state};

/// Why this bridge leaves `hook` to another, if it does.
pub(super) fn why_elsewhere(address: &Address, hook: &Hook, session: &Session) -> Option<String> {
    let plugin = hook.origin.plugin.as_ref()?;
    let name = plugin.name.split('@').next()?;
    let shared = match table(address.host) {
        Some(table) => state::shared(table, &session.id),
        None => State::new(usual_base(&address.places), parent_id(), ("shared", &session.id)),
    };
    // If the claim cannot be made, it is safer to run a guard twice than not at all.
    let owner = claim(&shared, name, &address.manifest).ok()?;
    (packed::is_manifest(&owner) != address.is_packed() && owner.exists())
        .then(|| format!("the bridge of {} runs this plugin", owner.display()))
}

/// The manifest of the bridge that was first.
fn claim(shared: &State, plugin: &str, own: &Path) -> io::Result<PathBuf> {
    let note = shared.note(("plugin", plugin))?;
    fs::read_link(note.path()).or_else(|_| {
        shared.folder()?;
        // Making a link fails if there is one, so of two bridges that start together only one succeeds.
        symlink(own, note.path()).ok();
        fs::read_link(note.path())
    })
}
