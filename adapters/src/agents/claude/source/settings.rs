//! The settings files: where they are, and which of them Claude Code keeps.

use std::{
    io,
    path::{Path, PathBuf},
};

use hookspan_core::{
    Origin, Places, Scope,
    adapter::{Damage, Reading, UnbridgedGuard},
};
use serde_json::Value;

use super::{folders, misplaced, permissions, rules};
use crate::{
    agents::claude::TABLE,
    command::source::{
        entries::{self, Entries},
        file::{is_kept, read_file},
    },
    syntax::document::{Document, Node},
};

/// The settings for whose wrong type Claude Code drops the whole file.
const TYPES: &[(&str, &[&str])] = &[
    ("a string", &["model", "apiKeyHelper", "outputStyle", "language"]),
    ("a number", &["cleanupPeriodDays"]),
    ("an object", &["env", "permissions", "statusLine", "enabledPlugins", "sandbox"]),
    ("a list", &["enabledMcpjsonServers", "allowedHttpHookUrls", "httpHookAllowedEnvVars"]),
    (
        "true or false",
        &[
            "disableAllHooks",
            "allowManagedHooksOnly",
            "includeCoAuthoredBy",
            "enableAllProjectMcpServers",
            "alwaysThinkingEnabled",
        ],
    ),
];

/// A file in which Claude Code looks for settings.
pub(crate) struct Place {
    pub scope: Scope,
    /// Its portable path.
    pub file: String,
    pub is_managed: bool,
}

/// A settings file that Claude Code keeps.
pub(crate) struct Layer {
    pub scope: Scope,
    pub is_managed: bool,
    pub document: Document,
}

impl Place {
    /// The hooks of the file, and what is wrong with it.
    pub(crate) fn read(&self, document: &Document) -> Reading {
        read_as(document, self.scope, self.is_managed)
    }
}

impl Layer {
    /// The file at `place`, if Claude Code keeps it.
    pub(crate) fn parse(place: &Place, text: String) -> Option<Self> {
        let document = Document::parse(&place.file, text).ok()?;
        let Place { scope, is_managed, .. } = *place;
        is_kept(&place.read(&document)).then_some(Self { scope, is_managed, document })
    }
}

/// All the files, weakest first. The error is a folder that hookspan could not list.
pub(crate) fn files(places: &Places) -> Result<Vec<Place>, (PathBuf, io::Error)> {
    let own = |scope, file| Place { scope, file, is_managed: false };
    let mut all: Vec<_> = Scope::ALL.iter().map(|&one| own(one, file_at(one, places))).collect();
    // Started in the home folder, the project's file is the user's, and loads once.
    if places.resolve(&all[0].file) == places.resolve(&all[1].file) {
        all.remove(0);
    }
    let at_root = folders::above(places).last().map(|root| root.join(file(Scope::Local)));
    let at_root = at_root.filter(|path| path.exists());
    all.extend(at_root.map(|path| own(Scope::Local, places.portable(&path))));

    let managed = folders::managed(places);
    let parts = managed.join("managed-settings.d");
    let parts = folders::try_list(&parts).map_err(|error| (parts, error))?;
    let is_part = |path: &Path| {
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        name.ends_with(".json") && !name.starts_with('.')
    };
    let paths = [managed.join("managed-settings.json")].into_iter().chain(parts);
    for path in paths.filter(|path| is_part(path) && path.exists()) {
        all.push(Place { scope: Scope::User, file: places.portable(&path), is_managed: true });
    }
    Ok(all)
}

/// Adds the hooks of all settings files to `all`, and returns those that Claude Code keeps.
pub(crate) fn load(places: &Places, all: &mut Reading) -> Vec<Layer> {
    let files = files(places).unwrap_or_else(|(folder, error)| {
        // Without the managed settings it is not known which hooks of any scope run.
        let problem = |&scope| folders::unreadable(&folder, &error, scope, places);
        all.problems.extend(Scope::ALL.iter().map(problem));
        Vec::new()
    });
    let layer = |place: &Place| {
        let document =
            read_file(&TABLE, places, place.scope, &place.file, all, |one| place.read(one))?;
        Some(Layer { scope: place.scope, is_managed: place.is_managed, document })
    };
    files.iter().filter_map(layer).collect()
}

/// As [`file`], where the agent's environment may have moved the user's folder.
pub(crate) fn file_at(scope: Scope, places: &Places) -> String {
    match scope {
        Scope::User => folders::in_home(&folders::user(places).join("settings.json"), places),
        other => file(other).into(),
    }
}

/// The usual portable path of a scope's settings.
pub(crate) fn file(scope: Scope) -> &'static str {
    match scope {
        Scope::User => "~/.claude/settings.json",
        Scope::Local => ".claude/settings.local.json",
        _ => ".claude/settings.json",
    }
}

/// The hooks of a settings file, and what is wrong with it.
pub(crate) fn read(document: &Document, scope: Scope) -> Reading {
    read_as(document, scope, false)
}

fn read_as(document: &Document, scope: Scope, is_managed: bool) -> Reading {
    let origin = Origin::new(scope, &document.file);
    let mut entries = Entries::new(&TABLE, document, &origin);
    let root = &document.root;
    let mut typed = vec![("the file".to_owned(), "an object", root)];
    for member in root.members() {
        if let Some((wanted, _)) =
            TYPES.iter().find(|(_, keys)| keys.contains(&member.key.as_str()))
        {
            typed.push((format!("`{}`", member.key), wanted, &member.value));
        }
        if member.key == "hooks" {
            misplaced::read_events(&mut entries, &member.value)
        } else {
            misplaced::read_beside(&mut entries, member)
        }
    }
    for list in ["allow", "deny", "ask"] {
        let rules = root.get("permissions").and_then(|permissions| permissions.get(list));
        typed.extend(rules.map(|node| (format!("`permissions.{list}`"), "a list", node)));
    }
    for (what, wanted, node) in typed {
        // In managed settings a wrong type costs that setting alone.
        if node.type_name() != wanted && !is_managed {
            let message = format!("{what} must be {wanted}, and is {}", node.type_name());
            entries.report(&rules::INVALID_SETTING, Damage::File, &node.span, message);
        }
    }
    let mut found = entries.finish();
    if is_kept(&found) {
        entries::absorb(&mut found, permissions::read(document, &origin));
        found.unbridged = other_guards(document, &origin);
    }
    found
}

/// What restricts the agent in a settings file and is neither a hook nor a permission rule.
fn other_guards(document: &Document, origin: &Origin) -> Vec<UnbridgedGuard> {
    let unbridged = |node: &Node, what: String| {
        let mut origin = origin.clone();
        origin.line = Some(document.line(node));
        UnbridgedGuard { origin, what, hook_of: None }
    };
    let at = |section: &str, key: &str| document.root.get(section)?.get(key);
    let sandbox = at("sandbox", "enabled").filter(|on| on.scalar() == Some(&Value::Bool(true)));
    Vec::from_iter(sandbox.map(|node| unbridged(node, "the sandbox for commands".into())))
}

/// The agent as which the settings have the main conversation run.
pub(crate) fn main_agent(layers: &[Layer]) -> Option<&str> {
    layers.iter().rev().find_map(|layer| layer.document.root.get("agent")?.as_str())
}
