//! Reads one plugin's hooks: from its manifest, its hook files, its marketplace entry and its skills.

use std::path::{Path, PathBuf};

use hookspan_core::{
    Origin, OwnerKind, Places, Plugin, Scope, absolute,
    adapter::{Damage, Problem, Reading, SearchedPath, UnbridgedGuard},
};
use serde_json::Value;

use super::{MANIFEST, store};
use crate::{
    agents::claude::{
        TABLE,
        source::{frontmatter, misplaced, rules},
    },
    command::source::{entries, entries::Entries, file::read_file},
    syntax::document::{Document, Node},
};

/// A plugin to read.
pub(super) struct Contents<'a> {
    pub places: &'a Places,
    pub scope: Scope,
    pub name: &'a str,
    pub root: &'a Path,
    /// The file that holds its marketplace's entry.
    pub record: Option<&'a Document>,
}

impl Contents<'_> {
    pub(super) fn read(&self) -> Reading {
        let mut found = Reading::default();
        let entry = self.record.and_then(|record| store::entry(record, self.name, self.places));
        let file = self.file(MANIFEST);
        let manifest = read_file(&TABLE, self.places, self.scope, &file, &mut found, |one| {
            self.read_manifest(one)
        });

        let mut files = vec![self.file("hooks/hooks.json")];
        for path in manifest.iter().flat_map(declared).filter_map(Node::as_str) {
            let file = self.file(path);
            if !files.contains(&file) {
                files.push(file);
            }
        }
        for file in files {
            let read = |document: &Document| read_hooks_file(document, &self.origin(document));
            read_file(&TABLE, self.places, self.scope, &file, &mut found, read);
        }
        if let Some((record, entry)) = self.record.zip(entry) {
            self.read_entry(record, entry, manifest.is_some(), &mut found);
        }

        // A fault that would drop a whole settings file drops the whole plugin.
        let fatal = |problem: &&Problem| {
            problem.damage >= Damage::File && *problem.diagnostic.rule != rules::INVALID_ENTRY
        };
        let fatal = found.problems.iter().find(fatal).map(|one| one.diagnostic.file.clone());
        let descriptions: Vec<_> = manifest.iter().map(|one| &one.root).chain(entry).collect();
        self.read_frontmatter(&descriptions, &mut found);
        if let Some(file) = fatal {
            entries::mark_all_dead(&mut found, &format!("the plugin is dropped because of {file}"));
        }
        found
    }

    fn path(&self, relative: &str) -> PathBuf {
        absolute(relative, self.root, &self.places.home)
    }

    fn file(&self, relative: &str) -> String {
        self.places.portable(&self.path(relative))
    }

    fn plugin(&self) -> Plugin {
        Plugin { name: self.name.into(), root: self.places.portable(self.root) }
    }

    fn origin(&self, document: &Document) -> Origin {
        Origin { plugin: Some(self.plugin()), ..Origin::new(self.scope, &document.file) }
    }

    fn read_manifest(&self, document: &Document) -> Reading {
        let origin = self.origin(document);
        let mut entries = Entries::new(&TABLE, document, &origin);
        for form in declared(document) {
            let (damage, why) = match form.as_str() {
                None => {
                    misplaced::read_events(&mut entries, form);
                    continue;
                }
                Some(path) if !path.starts_with("./") => {
                    (Damage::File, format!("`{path}` does not start with ./"))
                }
                Some(path) if !self.root.join(path).exists() => {
                    (Damage::Entry, format!("`{path}` is not there"))
                }
                Some(_) => continue,
            };
            entries.report(&rules::INVALID_PLUGIN, damage, &form.span, why);
        }
        entries.finish()
    }

    /// An entry's hooks replace the plugin's own: event by event, or all if it has no manifest.
    fn read_entry(&self, record: &Document, entry: &Node, has_manifest: bool, found: &mut Reading) {
        let Some(hooks) = entry.get("hooks").filter(|hooks| hooks.is_object()) else { return };
        let why = format!("the plugin's entry in {} replaces it", record.file);
        entries::mark_dead_if(found, &why, |hook| {
            !has_manifest || hook.event.as_ref().is_some_and(|event| hooks.get(event).is_some())
        });
        let origin = self.origin(record);
        let mut entries = Entries::new(&TABLE, record, &origin);
        misplaced::read_events(&mut entries, hooks);
        let is_loose = entry.get("strict").and_then(Node::scalar) == Some(&Value::Bool(false));
        entries::absorb(found, entries.finish());
        found.searched.push(SearchedPath {
            scope: self.scope,
            path: record.file.clone(),
            exists: true,
        });
        if has_manifest && is_loose {
            entries::mark_all_dead(
                found,
                "an entry with `\"strict\": false` conflicts with plugin.json",
            );
        }
    }

    /// `descriptions` are the manifest and the entry, which may name further places.
    fn read_frontmatter(&self, descriptions: &[&Node], found: &mut Reading) {
        let places = self.places;
        let scope = self.scope;
        let paths = |key: &str| {
            let named = descriptions.iter().filter_map(|one| one.get(key));
            let named = named.flat_map(|one| one.items().unwrap_or(std::slice::from_ref(one)));
            let named = named.filter_map(Node::as_str).map(|path| self.path(path));
            [self.root.join(key)].into_iter().chain(named).collect::<Vec<_>>()
        };
        // In a folder of skills, the plugin's own SKILL.md loads as a plain skill.
        let mut all = Vec::from_iter(
            (!self.name.ends_with("@skills-dir")).then(|| frontmatter::skill(self.root, scope)),
        );
        for folder in paths("skills") {
            all.push(frontmatter::skill(&folder, scope));
            all.extend(frontmatter::skills(&folder, scope, places, found));
        }
        for (kind, key) in [(OwnerKind::Command, "commands"), (OwnerKind::Agent, "agents")] {
            for path in paths(key) {
                all.extend(frontmatter::files(kind, &path, scope, places, found));
            }
        }
        all.sort_by(|a, b| a.path.cmp(&b.path));
        all.dedup_by(|a, b| a.path == b.path);
        for mut definition in all {
            definition.plugin = Some(self.plugin());
            let Some((_, mut reading)) = definition.read(places, found) else { continue };
            if definition.kind != OwnerKind::Skill {
                entries::mark_all_dead(
                    &mut reading,
                    "of a plugin's Markdown files, only skills have hooks",
                );
                reading.problems.clear();
            }
            entries::absorb(found, reading);
        }
    }
}

/// What `plugin.json` gives under `hooks`: paths, and objects of events.
pub(crate) fn declared(manifest: &Document) -> &[Node] {
    let Some(hooks) = manifest.root.get("hooks") else { return &[] };
    hooks.items().unwrap_or(std::slice::from_ref(hooks))
}

/// The hooks of a plugin's `hooks.json`, and what is wrong with it.
pub(crate) fn read_hooks_file(document: &Document, origin: &Origin) -> Reading {
    let mut entries = Entries::new(&TABLE, document, origin);
    let modules = document.root.get("modules").and_then(Node::items).unwrap_or_default();
    match document.root.get("hooks") {
        Some(hooks) => misplaced::read_events(&mut entries, hooks),
        None if !modules.is_empty() => {}
        None => {
            let why = "the events must be inside a `hooks` object".into();
            entries.report(&rules::INVALID_ENTRY, Damage::File, &document.root.span, why);
            misplaced::read_events(&mut entries, &document.root);
        }
    }
    let mut found = entries.finish();
    for module in modules {
        let mut origin = origin.clone();
        origin.line = Some(document.line(module));
        let what = format!("the mod {}, which runs inside Claude Code", module.to_value());
        found.unbridged.push(UnbridgedGuard {
            origin,
            what,
            hook_of: Some(hookspan_core::System::Claude.name()),
        });
    }
    found
}
