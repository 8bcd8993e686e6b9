//! Finds the code that a Claude Code handler runs.

use hookspan_core::{Hook, Places};

use super::frontmatter;
use crate::command::source::{line::Folders, words, words::Code};

/// The folders that a hook's command may name.
pub(crate) fn folders(hook: &Hook, places: &Places) -> Folders {
    let plugin = hook.origin.plugin.as_ref().map(|plugin| places.resolve(&plugin.root));
    let plugin = plugin.or_else(|| frontmatter::skill_folder(&hook.origin.file, places));
    let mut named = Vec::from_iter(plugin.map(|root| ("CLAUDE_PLUGIN_ROOT", root)));
    named.push(("CLAUDE_PROJECT_DIR", places.project.clone()));
    Folders { project: places.project.clone(), home: places.home.clone(), named }
}

pub(crate) fn read(hook: &Hook, places: &Places) -> Code {
    words::read(hook, folders(hook, places))
}
