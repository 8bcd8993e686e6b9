//! Gives hooks back the variables that their host withholds.
//!
//! At home a hook has the agent's whole environment. Its code need not name what it depends on: a
//! guard that calls `gh` would fail for want of a token, and so let the call through.

use std::{collections::BTreeMap, env, ffi::OsString};

use crate::command::{host::agent_process, table::HostTable};

/// The entries clear it for the shell that starts the bridge, where its file could spoil the answer.
const CLEARED: &str = "BASH_ENV";

/// The whole environment for the hooks, if it is more than this process's.
pub(super) fn for_hooks(table: &HostTable) -> Option<BTreeMap<OsString, OsString>> {
    if !table.quirks.withholds_variables {
        return None;
    }
    let mut all = agent_process::withheld_environment(table).clone();
    all.extend(env::vars_os().filter(|(name, value)| name != CLEARED || !value.is_empty()));
    Some(all)
}
