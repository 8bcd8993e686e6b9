//! Finds the code that a Claude Code handler runs.

use hookspan_core::{Hook, Places};

use super::frontmatter;
use crate::command::source::{line::Folders, words, words::Code};

/// The variable that holds the project's folder.
pub(crate) const PROJECT_VARIABLE: &str = "CLAUDE_PROJECT_DIR";

/// The folders that a hook's command may name.
pub(crate) fn folders(hook: &Hook, places: &Places) -> Folders {
    let plugin = hook.origin.plugin.as_ref().map(|plugin| places.resolve(&plugin.root));
    let plugin = plugin.or_else(|| frontmatter::skill_folder(&hook.origin.file, places));
    let mut named = Vec::from_iter(plugin.map(|root| ("CLAUDE_PLUGIN_ROOT", root)));
    named.push((PROJECT_VARIABLE, places.project.clone()));
    Folders { project: places.project.clone(), home: places.home.clone(), named }
}

pub(crate) fn read(hook: &Hook, places: &Places) -> Code {
    words::read(hook, folders(hook, places))
}

/// The folders that the command of any system's hook may name. Hooks that were copied from
/// Claude Code's settings use its variables too.
pub(crate) fn any_folders(hook: &Hook, places: &Places) -> Folders {
    let plugin = hook.origin.plugin.as_ref().map(|plugin| places.resolve(&plugin.root));
    let mut named = Vec::from_iter(plugin.map(|root| ("CLAUDE_PLUGIN_ROOT", root)));
    // A command's output at the start of a path is nearly always the project's root.
    named.extend([PROJECT_VARIABLE, ""].map(|name| (name, places.project.clone())));
    Folders { project: places.project.clone(), home: places.home.clone(), named }
}

/// The code of any system's hook or module, with those folders.
pub(crate) fn read_any(hook: &Hook, places: &Places) -> Code {
    words::read_any(hook, any_folders(hook, places), places)
}
