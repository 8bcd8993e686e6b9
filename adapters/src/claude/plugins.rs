//! Plugins as a source of hooks: those that are named, and those installed and enabled.

use std::path::{Path, PathBuf};

use hookspan_core::{
    Diagnostic, Origin, Places, Plugin, Position, Scope, absolute,
    adapter::{Damage, Looked, Problem, Reading, Selection},
};
use serde_json::Value;

use super::{
    document::{self, Document, Member, Node},
    entries::{self, Entries},
    read::read_file,
    rules,
};

const STORE: &str = "~/.claude/plugins";
pub(super) const MANIFEST: &str = ".claude-plugin/plugin.json";

/// Adds the plugins' hooks to `all`. `settings` holds the files that load, widest scope first.
pub(super) fn read(
    places: &Places,
    selection: &Selection,
    settings: &[(Scope, Document)],
    all: &mut Reading,
) {
    let scope = selection.scope.unwrap_or(Scope::Project);
    let mut named = Vec::new();
    for folder in &selection.plugin_dirs {
        let root = places.resolve(folder);
        if root.is_dir() {
            let manifest = document::load(&root.join(MANIFEST));
            let declared = manifest.as_ref().and_then(|one| one.root.get("name")?.as_str());
            let name = declared.or_else(|| root.file_name()?.to_str()).unwrap_or("plugin");
            read_plugin(places, scope, name, &root, all);
            named.push(name.to_owned());
        } else {
            let why = "there is no plugin folder here";
            let diagnostic = Diagnostic::new(&rules::PLUGIN_MISSING, folder, Position::START, why);
            all.looked.push(Looked::new(scope, folder.clone(), false));
            all.problems.push(Problem::new(scope, Damage::Unreadable, diagnostic));
        }
    }

    let enabled = enabled(settings);
    if enabled.is_empty() {
        return;
    }
    let store = places.resolve(STORE);
    let installed = document::load(&store.join("installed_plugins.json"));
    for (scope, document, member) in enabled {
        let id = &member.key;
        if named.iter().any(|name| id.split('@').next() == Some(name)) || id.ends_with("@builtin") {
            continue;
        }
        match installed.as_ref().and_then(|list| install_path(&list.root, id, places)) {
            Some(root) => read_plugin(places, scope, id, &root, all),
            None => {
                let why = format!("the plugin `{id}` is enabled and not installed");
                let diagnostic = document.finding(&rules::PLUGIN_MISSING, &member.key_span, why);
                all.problems.push(Problem::new(scope, Damage::None, diagnostic));
            }
        }
    }
}

/// The folder that Claude Code keeps for a plugin's own data.
pub(super) fn data_folder(plugin: &Plugin, places: &Places) -> PathBuf {
    let suffix = if plugin.name.contains('@') { "" } else { "-inline" };
    let name = plugin.name.replace(|c: char| !c.is_ascii_alphanumeric() && c != '_', "-");
    places.resolve(STORE).join("data").join(name + suffix)
}

/// The entries of `enabledPlugins` that are on. The narrowest scope that names a plugin decides.
fn enabled(settings: &[(Scope, Document)]) -> Vec<(Scope, &Document, &Member)> {
    let mut on: Vec<(Scope, &Document, &Member)> = Vec::new();
    for (scope, document) in settings {
        for member in document.root.get("enabledPlugins").map(Node::members).unwrap_or_default() {
            on.retain(|(_, _, earlier)| earlier.key != member.key);
            if member.value.scalar() != Some(&Value::Bool(false)) {
                on.push((*scope, document, member));
            }
        }
    }
    on
}

fn install_path(list: &Node, id: &str, places: &Places) -> Option<PathBuf> {
    let entry = list.get("plugins")?.get(id)?;
    let installs = entry.items().unwrap_or(std::slice::from_ref(entry));
    let distance = |install: &&Node| match install.get("projectPath").and_then(Node::as_str) {
        Some(project) if Path::new(project) == places.project => 0,
        None => 1,
        Some(_) => 2,
    };
    let install = installs.iter().min_by_key(distance)?;
    let cached = || Some(places.resolve(install.get("installPath")?.as_str()?));
    in_place(install, id, places).or_else(cached).filter(|root| root.is_dir())
}

/// A plugin of a marketplace that is a local folder runs from there, and not from its copy.
fn in_place(install: &Node, id: &str, places: &Places) -> Option<PathBuf> {
    let relative = install.get("entryDeclarations")?.get("relativeSource")?.as_str()?;
    let known = document::load(&places.resolve(STORE).join("known_marketplaces.json"))?;
    let source = known.root.get(id.split_once('@')?.1)?.get("source")?;
    let folder = source
        .get("path")
        .filter(|_| source.get("source").and_then(Node::as_str) == Some("directory"))?;
    Some(absolute(relative, &places.resolve(folder.as_str()?), &places.home))
}

fn read_plugin(places: &Places, scope: Scope, name: &str, root: &Path, all: &mut Reading) {
    let file_of = |relative: &str| places.portable(&absolute(relative, root, &places.home));
    let origin_in = |document: &Document| {
        let mut origin = Origin::new(scope, &document.file);
        origin.plugin = Some(Plugin::new(name.into(), places.portable(root)));
        origin
    };
    let mut found = Reading::default();
    let manifest = read_file(places, scope, &file_of(MANIFEST), &mut found, |document| {
        let origin = origin_in(document);
        let mut entries = Entries::new(document, &origin);
        for form in declared(document) {
            let (damage, why) = match form.as_str() {
                None => {
                    entries.read(form);
                    continue;
                }
                Some(path) if !path.starts_with("./") => {
                    (Damage::File, format!("`{path}` does not start with ./"))
                }
                Some(path) if !root.join(path).exists() => {
                    (Damage::Entry, format!("`{path}` is not there"))
                }
                Some(_) => continue,
            };
            entries.report(&rules::INVALID_PLUGIN, damage, &form.span, why);
        }
        entries.finish()
    });

    let mut files = vec![file_of("hooks/hooks.json")];
    for file in manifest.iter().flat_map(declared).filter_map(Node::as_str).map(file_of) {
        if !files.contains(&file) {
            files.push(file);
        }
    }
    for file in files {
        let read = |document: &Document| read_hooks_file(document, &origin_in(document));
        read_file(places, scope, &file, &mut found, read);
    }

    // What costs a settings file all its hooks costs a plugin those of its other files too.
    let fatal = |problem: &&Problem| {
        problem.damage >= Damage::File && *problem.diagnostic.rule != rules::INVALID_ENTRY
    };
    if let Some(file) = found.problems.iter().find(fatal).map(|one| one.diagnostic.file.clone()) {
        entries::kill(&mut found, &format!("the plugin is dropped because of {file}"));
    }
    all.looked.append(&mut found.looked);
    entries::absorb(all, found);
}

/// What `plugin.json` gives under `hooks`: paths, and objects of events.
pub(super) fn declared(manifest: &Document) -> &[Node] {
    let Some(hooks) = manifest.root.get("hooks") else { return &[] };
    hooks.items().unwrap_or(std::slice::from_ref(hooks))
}

/// The hooks of a plugin's `hooks.json`, and what is wrong with it.
pub(super) fn read_hooks_file(document: &Document, origin: &Origin) -> Reading {
    let mut entries = Entries::new(document, origin);
    match document.root.get("hooks") {
        Some(hooks) => entries.read(hooks),
        None => {
            let why = "the events must be inside a `hooks` object".into();
            entries.report(&rules::INVALID_ENTRY, Damage::File, &document.root.span, why);
            entries.read(&document.root);
        }
    }
    entries.finish()
}
