//! Describes whether a file of hooks belongs to a project, a plugin or a skill, which decides how it is read.

use std::path::PathBuf;

use hookspan_core::{Origin, Places, Scope, adapter::Reading};

use crate::{
    agents::claude::{
        TABLE,
        source::{frontmatter, misplaced, plugins, settings},
    },
    command::source::entries::Entries,
    syntax::document::{Document, Node},
};

/// The context of a file of hooks.
pub(super) struct Site {
    pub scope: Scope,
    /// The value of `$CLAUDE_PROJECT_DIR`.
    pub project: Option<PathBuf>,
    /// The value of `$CLAUDE_PLUGIN_ROOT`, if the file belongs to a plugin.
    pub plugin: Option<PathBuf>,
    /// The value of `$CLAUDE_PLUGIN_ROOT`, if the file belongs to a skill outside a plugin.
    pub skill: Option<PathBuf>,
    /// The plugin whose entry is meant, if the file is a list of plugins.
    pub entry: Option<String>,
    /// Whether the file is in its project or plugin, so that its scripts must be there too.
    pub whole: bool,
}

impl Site {
    /// The site of a file that no project loads.
    pub(super) fn alone() -> Self {
        Self {
            scope: Scope::Project,
            project: None,
            plugin: None,
            skill: None,
            entry: None,
            whole: false,
        }
    }

    /// Reads a file as Claude Code does.
    pub(super) fn load(&self, document: &Document) -> Reading {
        let origin = Origin::new(self.scope, &document.file);
        if document.is_frontmatter() {
            return frontmatter::hooks_of(document, &origin);
        } else if self.plugin.is_none() {
            return settings::read(document, self.scope);
        } else if !document.file.ends_with("plugin.json") {
            return plugins::read_hooks_file(document, &origin);
        }
        let mut entries = Entries::new(&TABLE, document, &origin);
        event_tables(document)
            .into_iter()
            .for_each(|table| misplaced::read_events(&mut entries, table));
        entries.finish()
    }
}

/// The objects of events in a file.
pub(super) fn event_tables(document: &Document) -> Vec<&Node> {
    match document.root.get("hooks") {
        Some(_) if document.file.ends_with("plugin.json") => {
            plugins::declared(document).iter().filter(|form| form.as_str().is_none()).collect()
        }
        Some(hooks) => vec![hooks],
        None if document.file.ends_with("hooks.json") => vec![&document.root],
        None => Vec::new(),
    }
}

/// The hooks of `file`, dead or not.
pub(super) fn origins<'a>(file: &'a str, reading: &'a Reading) -> impl Iterator<Item = &'a Origin> {
    let hooks = reading.hooks.iter().map(|hook| &hook.origin);
    hooks.chain(reading.dead.iter().map(|dead| &dead.origin)).filter(move |one| one.file == file)
}

/// The folder of the plugin that `file` is part of.
pub(super) fn plugin_root(file: &str, reading: &Reading, places: &Places) -> PathBuf {
    if let Some(plugin) = origins(file, reading).find_map(|one| one.plugin.as_ref()) {
        return places.resolve(&plugin.root);
    }
    let mut folder = places.resolve(file);
    folder.pop();
    if folder.ends_with("hooks") || folder.ends_with(".claude-plugin") {
        folder.pop();
    }
    folder
}
