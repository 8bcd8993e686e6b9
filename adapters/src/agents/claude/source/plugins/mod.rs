//! Finds the plugins that Claude Code loads: those that are named, enabled, or in a folder of skills.

pub(crate) mod about;
mod contents;
mod store;

use std::{
    env,
    path::{Path, PathBuf},
};

use hookspan_core::{
    Diagnostic, Places, Plugin, Position, Scope,
    adapter::{Damage, Problem, Reading, SearchedPath, Selection},
};
use serde_json::Value;

use self::{contents::Contents, store::Store};
pub(crate) use self::{
    contents::{declared, read_hooks_file},
    store::entry,
};
use super::{folders, rules, settings::Layer};
use crate::{
    command::source::entries,
    syntax::{
        document,
        document::{Member, Node},
    },
};

pub(crate) const MANIFEST: &str = ".claude-plugin/plugin.json";

/// The ends of the ids of plugins that no marketplace has.
const NOT_INSTALLED: [&str; 4] = ["@builtin", "@inline", "@skills-dir", "@synced"];

/// Adds the plugins' hooks to `all`.
pub(crate) fn read(places: &Places, selection: &Selection, layers: &[Layer], all: &mut Reading) {
    let mut search = Search { places, layers, all, names: Vec::new() };
    for folder in &selection.plugin_dirs {
        search.named(folder, selection.scope.unwrap_or(Scope::Project));
    }
    if selection.only_named {
        return;
    }
    let listed = places.var("CLAUDE_CODE_PLUGIN_DIRS");
    for folder in listed.iter().flat_map(env::split_paths).filter(|one| one.is_dir()) {
        search.named(&folder.to_string_lossy(), Scope::User);
    }
    search.enabled();
    search.among_skills(&folders::user(places), Scope::User);
    if places.project != places.home {
        search.among_skills(&places.project.join(".claude"), Scope::Project);
    }
}

/// The folder that Claude Code keeps for a plugin's own data.
pub(crate) fn data_folder(plugin: &Plugin, places: &Places) -> PathBuf {
    let suffix = if plugin.name.contains('@') { "" } else { "-inline" };
    let name = plugin.name.replace(|c: char| !c.is_ascii_alphanumeric() && c != '_', "-");
    folders::plugins(places).join("data").join(name + suffix)
}

struct Search<'a> {
    places: &'a Places,
    layers: &'a [Layer],
    all: &'a mut Reading,
    /// The plugins that were named, which hide installed ones.
    names: Vec<String>,
}

impl<'a> Search<'a> {
    fn add(&mut self, scope: Scope, name: &str, root: &Path) {
        let found = Contents { places: self.places, scope, name, root, record: None }.read();
        entries::absorb(self.all, found);
    }

    /// A plugin's folder, or a folder of plugins.
    fn named(&mut self, folder: &str, scope: Scope) {
        let root = self.places.resolve(folder);
        if !root.is_dir() {
            let why = "there is no plugin folder here";
            let diagnostic = Diagnostic::new(&rules::PLUGIN_MISSING, folder, Position::START, why);
            self.all.searched.push(SearchedPath { scope, path: folder.into(), exists: false });
            return self.all.problems.push(Problem {
                scope,
                damage: Damage::Unreadable,
                diagnostic,
            });
        }
        let is_plugin = [MANIFEST, "hooks", "skills"].iter().any(|part| root.join(part).exists());
        let mut roots = Vec::new();
        if !is_plugin {
            roots = folders::list(&root, scope, self.places, self.all);
            roots.retain(|child| child.join(MANIFEST).is_file());
        }
        for root in if roots.is_empty() { vec![root] } else { roots } {
            let (name, _) = describe(&root);
            self.add(scope, &name, &root);
            self.names.push(name);
        }
    }

    fn among_skills(&mut self, folder: &Path, scope: Scope) {
        for root in folders::list(&folder.join("skills"), scope, self.places, self.all) {
            if !root.join(MANIFEST).is_file() {
                continue;
            }
            let (name, by_default) = describe(&root);
            let id = format!("{name}@skills-dir");
            if !self.names.contains(&name) && self.is_on(&id).unwrap_or(by_default) {
                self.add(scope, &id, &root);
            }
        }
    }

    /// Every entry of `enabledPlugins`, weakest first.
    fn switches(&self) -> impl Iterator<Item = (&'a Layer, &'a Member)> + use<'a> {
        self.layers.iter().flat_map(|layer| {
            let members = layer.document.root.get("enabledPlugins").map(Node::members);
            members.unwrap_or_default().into_iter().map(move |member| (layer, member))
        })
    }

    /// What the last file that names a plugin says.
    fn is_on(&self, id: &str) -> Option<bool> {
        let (_, member) = self.switches().filter(|(_, member)| member.key == id).last()?;
        Some(!is_false(&member.value))
    }

    /// A plugin belongs to each scope that enables it, so that the bridge of any carries it.
    fn enabled(&mut self) {
        let places = self.places;
        let mut done = Vec::new();
        let mut store = Store::new(places, self.layers);
        let last: std::collections::HashMap<_, _> =
            self.switches().map(|(_, member)| (&member.key, &member.value)).collect();
        for (Layer { scope, document, .. }, member) in self.switches() {
            let scope = *scope;
            let id = member.key.as_str();
            if is_false(&member.value)
                || is_false(last[&member.key])
                || NOT_INSTALLED.iter().any(|end| id.ends_with(end))
                || self.names.iter().any(|name| id.split('@').next() == Some(name))
                || done.contains(&(scope, id))
            {
                continue;
            }
            done.push((scope, id));
            let read = |listed: store::Listed| {
                let root = &listed.root;
                let record = listed.record.as_deref();
                (listed.is_installed, Contents { places, scope, name: id, root, record }.read())
            };
            let missing = format!("the plugin `{id}` is enabled and not installed");
            let (rule, damage, why) = match store.find(id).map(|listed| listed.map(read)) {
                Ok(Some((true, found))) => {
                    entries::absorb(self.all, found);
                    continue;
                }
                // The marketplace's copy shows that no hook is lost.
                Ok(Some((_, found))) if found.hooks.is_empty() && found.problems.is_empty() => {
                    (&rules::PLUGIN_MISSING, Damage::None, missing)
                }
                // Claude Code skips it, and runs the other hooks.
                Ok(_) => (&rules::PLUGIN_MISSING, Damage::Entry, missing),
                Err(error) => (&rules::NOT_READ, Damage::Unreadable, error.to_string()),
            };
            let diagnostic = document.finding(rule, &member.key_span, why);
            self.all.problems.push(Problem { scope, damage, diagnostic });
        }
    }
}

fn is_false(node: &Node) -> bool {
    node.scalar() == Some(&Value::Bool(false))
}

/// The name of the plugin in a folder, and whether it is on unless the settings say otherwise.
fn describe(root: &Path) -> (String, bool) {
    let manifest = document::load(&root.join(MANIFEST));
    let field = |key| manifest.as_ref()?.root.get(key);
    let name = field("name").and_then(Node::as_str).or_else(|| root.file_name()?.to_str());
    (name.unwrap_or("plugin").into(), !field("defaultEnabled").is_some_and(is_false))
}
