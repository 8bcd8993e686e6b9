//! Gives hooks back the variables that their host withholds, and takes away those that give it away.
//!
//! At home a hook has the agent's whole environment. Its code need not name what it depends on: a
//! guard that calls `gh` would fail for want of a token, and so let the call through.
//! And a hook that knows several agents would answer in the host's form, which its home does not read.

use std::{collections::BTreeMap, env, ffi::OsString};

use crate::command::{host::agent_process, table::HostTable};

/// The entries clear it for the shell that starts the bridge, where its file could spoil the answer.
const CLEARED: &str = "BASH_ENV";

/// The whole environment for the hooks, if it is not this process's.
pub(super) fn for_hooks(table: &HostTable) -> Option<BTreeMap<OsString, OsString>> {
    let telling = table.quirks.telling_variables;
    let mut all = BTreeMap::new();
    if table.quirks.withholds_variables {
        all.clone_from(agent_process::withheld_environment(table));
    } else if telling.iter().all(|name| env::var_os(name).is_none()) {
        return None;
    }
    all.extend(env::vars_os().filter(|(name, value)| name != CLEARED || !value.is_empty()));
    all.retain(|name, _| telling.iter().all(|telling| name != telling));
    Some(all)
}
