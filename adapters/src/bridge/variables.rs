//! Gives hooks back the variables that their host withholds, as far as they need them.
//!
//! A host withholds variables to keep secrets from programs that have no use for them. So a hook
//! gets those that its code names, and no secret that it does not.

use std::{collections::BTreeMap, env, ffi::OsString};

use hookspan_core::Hook;

use super::Address;
use crate::{
    command::{agent_process, table::HostTable, words},
    project::{
        inventory::{Found, Inventory},
        manifest::Manifest,
    },
};

/// The entries clear it for the shell that starts the bridge, where its file could spoil the answer.
const CLEARED: &str = "BASH_ENV";
/// How the names start of the variables that hookspan reads itself, or that find a hook's runtime.
const ALWAYS: [&str; 14] = [
    CLEARED,
    "CLAUDE_CODE_PLUGIN_",
    "CLAUDE_CONFIG_DIR",
    "CODEX_HOME",
    "HOOKSPAN_",
    "NODE_EXTRA_CA_CERTS",
    "NODE_PATH",
    "OMP_PROFILE",
    "PI_CO",
    "PYTHONPATH",
    "SSL_CERT_FILE",
    "VIRTUAL_ENV",
    "XDG_",
    "LD_LIBRARY_PATH",
];
const PROXIES: [&str; 3] = ["HTTP_PROXY", "HTTPS_PROXY", "NO_PROXY"];
const SECRET_WORDS: [&str; 9] =
    ["AUTH", "CERT", "CRED", "KEY", "PASS", "PRIVATE", "SECRET", "TOKEN", "URL"];

type Variables = BTreeMap<OsString, OsString>;

/// The whole environment for the hooks, if it is more than this process's.
pub(super) fn for_hooks(table: &HostTable, address: &Address) -> Option<Variables> {
    if !table.surroundings.withholds_variables {
        return None;
    }
    let mut withheld = agent_process::environment(agent_process::id(table));
    withheld.retain(|name, _| name == CLEARED || env::var_os(name).is_none());
    let mut own: Variables =
        env::vars_os().filter(|(name, value)| name != CLEARED || !value.is_empty()).collect();
    let is_always = |name: &str| {
        ALWAYS.iter().any(|start| name.starts_with(start))
            || PROXIES.contains(&&*name.to_uppercase())
    };
    own.extend(withheld.extract_if(.., |name, _| is_always(&name.to_string_lossy())));
    if withheld.is_empty() {
        return Some(own);
    }
    let places = address.places.clone().with_vars(&own);
    let manifest = Manifest::load(&places, address.host, address.scope).ok().flatten();
    let found = manifest.into_iter().flat_map(|one| Inventory::at_hook_time(&places, &one).hooks);
    let hooks: Vec<Hook> = found.map(Found::into_runnable).collect();
    let code: Vec<_> = hooks.iter().map(|hook| words::read_any(hook, &places)).collect();
    // A program that cannot be read may need any of them.
    let is_unread = code.iter().any(|code| !code.is_whole);
    let is_needed = |name: &str| {
        code.iter().any(|code| code.words.contains(name))
            || is_unread && !SECRET_WORDS.iter().any(|word| name.to_uppercase().contains(word))
    };
    own.extend(withheld.into_iter().filter(|(name, _)| is_needed(&name.to_string_lossy())));
    Some(own)
}
