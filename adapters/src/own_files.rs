//! The names of hookspan's own files that the agents' adapters need too.

use hookspan_core::{Scope, System};

/// The folder of the bridges' own files, in a project or in the home folder.
pub(crate) const FOLDER: &str = ".hookspan";

/// The folder in a plugin that `hookspan pack` writes.
pub(crate) const PACK_FOLDER: &str = ".hookspan/pack";

/// The name, without an ending, of a package's manifest and of the launcher or shim beside it.
pub(crate) const PLUGIN_STEM: &str = "hookspan.plugin";

/// How to get the binary, unless a project or a plugin says otherwise.
pub(crate) const INSTALL_HINT: &str =
    "Install it with `npm install --global hookspan` or `uv tool install hookspan`.";

/// The portable path of hookspan's folder at `scope`, with a slash at its end.
pub(crate) fn folder(scope: Scope) -> String {
    if scope == Scope::User { format!("~/{FOLDER}/") } else { format!("{FOLDER}/") }
}

/// Whether a portable path is in that folder.
pub(crate) fn is_own(path: &str) -> bool {
    path.trim_start_matches("~/").strip_prefix(FOLDER).is_some_and(|rest| rest.starts_with('/'))
}

/// The portable path, without an ending, of a file that each scope has.
pub(crate) fn stem(name: &str, scope: Scope) -> String {
    match scope {
        Scope::Project => format!("{FOLDER}/{name}"),
        Scope::User => format!("~/{FOLDER}/{name}.user"),
        other => format!("{FOLDER}/{name}.{other}"),
    }
}

/// The file that lists a system's detached hooks.
pub(crate) fn list_path(system: System, scope: Scope) -> String {
    stem(&format!("{system}.hooks"), scope) + ".json"
}
