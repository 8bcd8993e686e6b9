//! Copilot CLI's files: the bridge's own, the other hooks, trust, and the Claude settings that it loads too.

use std::path::Path;

use hookspan_core::{
    Fault, Origin, Places, Scope,
    adapter::{Files, Registration},
};

use super::{TABLE, own_file};
use crate::{
    command::{
        registration::{entry_line, launcher},
        source::{
            settings,
            settings::{handlers, setting},
            skip_keys,
        },
        table::ProjectFolder,
        tools::rows::word,
    },
    disk, git,
    module::shim,
    syntax::{document::Node, splice::Editor},
};

pub(super) fn user_folder(places: &Places) -> String {
    settings::moved_folder(places, "COPILOT_HOME", "").unwrap_or_else(|| "~/.copilot".into())
}

/// The way from the repository's root down to the project, if that is a package in it. Copilot
/// loads hooks and settings at the root alone.
fn package(places: &Places) -> Option<&Path> {
    git::below_root(&places.project)
}

/// The portable path of `file` at the repository's root.
fn at_root(file: &str, places: &Places) -> String {
    "../".repeat(package(places).map_or(0, |below| below.iter().count())) + file
}

/// The file of hooks that holds the bridge's entries.
pub(super) fn file(scope: Scope, places: &Places) -> String {
    if scope == Scope::User {
        return format!("{}/hooks/hookspan.json", user_folder(places));
    }
    // Each package has a file of its own, which is named after it.
    let part = |below: &Path| format!("-{}", below.to_string_lossy().replace('/', "+"));
    at_root(&in_project(scope, &package(places).map(part).unwrap_or_default()), places)
}

fn in_project(scope: Scope, package: &str) -> String {
    let suffix = if scope == Scope::Local { "local.json" } else { "json" };
    format!(".github/hooks/hookspan{package}.{suffix}")
}

/// VS Code runs the line too, without Copilot's variable.
pub(super) fn project(bridge: &Registration<'_>) -> ProjectFolder {
    let down = package(bridge.places).map(|below| format!("/{}", word(&below.to_string_lossy())));
    let word = format!(r#""${{COPILOT_PROJECT_DIR:-$PWD}}"{}"#, down.unwrap_or_default());
    ProjectFolder { setup: String::new(), word }
}

/// Copilot's own settings at a scope.
fn own_settings(scope: Scope, places: &Places) -> String {
    match scope {
        Scope::User => format!("{}/settings.json", user_folder(places)),
        Scope::Local => at_root(".github/copilot/settings.local.json", places),
        _ => at_root(".github/copilot/settings.json", places),
    }
}

/// The settings of Claude Code at a scope, which Copilot loads too if they are at the repository's root.
fn claude_settings(scope: Scope) -> Option<&'static str> {
    match scope {
        Scope::User => None,
        Scope::Local => Some(".claude/settings.local.json"),
        _ => Some(".claude/settings.json"),
    }
}

pub(super) fn register(
    bridge: &Registration<'_>,
    is_wanted: bool,
    files: &mut dyn Files,
) -> Result<(), Fault> {
    let path = file(bridge.scope, bridge.places);
    let mut entries = Vec::new();
    for row in TABLE.registered(bridge.events).filter(|_| is_wanted) {
        entries.push((row.name, entry_line::handler(&TABLE, bridge, row)));
    }
    own_file::set_entries(&path, &entries, files)?;
    let is_package = bridge.scope != Scope::User && package(bridge.places).is_some();
    // An earlier release wrote a package's file into the package, where Copilot never looks.
    if is_package {
        own_file::set_entries(&in_project(bridge.scope, ""), &[], files)?;
    }
    if let Some(loaded) = claude_settings(bridge.scope) {
        set_skip_keys(loaded, is_wanted && bridge.carries_loaded && !is_package, files)?;
    }
    let script = launcher::path(&TABLE, bridge);
    if is_wanted {
        shim::install(&script, &launcher::of_bridge(&TABLE, bridge), files)
    } else {
        shim::remove(&script, files)
    }
}

pub(super) fn loaded_hooks(scope: Scope, places: &Places) -> Vec<Origin> {
    let loaded = claude_settings(scope).filter(|_| package(places).is_none());
    let Some(document) = loaded.and_then(|file| settings::read(places, file)) else {
        return Vec::new();
    };
    let running = handlers(&document)
        .filter(|node| skip_keys::key_for(node).is_some() && skip_keys::found_in(node).is_none());
    running.map(|node| settings::origin(scope, &document, node)).collect()
}

pub(super) fn own_hooks(scope: Scope, places: &Places) -> Vec<(Origin, String)> {
    let own = file(scope, places);
    let folder = own.rsplit_once('/').filter(|_| scope != Scope::Local);
    let mut files = folder.map(|(folder, _)| disk::entries(places, folder)).unwrap_or_default();
    files.retain(|file| file.ends_with(".json"));
    files.sort();
    files.push(own_settings(scope, places));
    files.iter().flat_map(|file| settings::commands(scope, places, file)).collect()
}

/// The last file that says so decides.
pub(super) fn switched_off(places: &Places) -> Option<String> {
    let files = Scope::ALL.iter().flat_map(|&scope| {
        let loaded = claude_settings(scope).map(|file| at_root(file, places));
        loaded.into_iter().chain([own_settings(scope, places)])
    });
    let (file, is_off) = files
        .filter_map(|file| Some((file.clone(), setting(places, &file, "/disableAllHooks")?)))
        .next_back()?;
    (is_off == true).then(|| format!("`disableAllHooks` in {file} switches hooks off"))
}

/// Copilot's sandbox holds its hooks too, and shows them the folders on `PATH` but not where a link there leads.
pub(super) fn hidden_by_sandbox(places: &Places, binary: &Path) -> Option<String> {
    let said = |&scope: &Scope| setting(places, &own_settings(scope, places), "/sandbox/enabled");
    Scope::ALL.iter().filter_map(said).next_back().filter(|is_on| *is_on == true)?;
    let real = binary.canonicalize().ok()?;
    let path = places.var("PATH").unwrap_or_default();
    let mut shown = std::env::split_paths(&path).chain([places.project.clone()]);
    let is_shown =
        shown.any(|folder| folder.canonicalize().is_ok_and(|folder| real.starts_with(folder)));
    (!is_shown).then(|| {
        format!(
            "Copilot CLI's sandbox hides {}, so it blocks every prompt. Add the folder of that file to PATH.",
            real.display()
        )
    })
}

/// Says so if Copilot does not trust the project. The user's own hooks need no trust.
pub(super) fn untrusted(scope: Scope, places: &Places) -> Option<String> {
    let trusted = settings::read(places, &format!("{}/config.json", user_folder(places)));
    let folders =
        trusted.iter().filter_map(|config| config.root.get("trustedFolders")?.items()).flatten();
    let is_trusted = folders.filter_map(Node::as_str).any(|folder| settings::holds(folder, places));
    (scope != Scope::User && !is_trusted).then(|| settings::untrusted(TABLE.system, places))
}

/// Makes Copilot skip every handler in `file`, or none.
fn set_skip_keys(file: &str, is_wanted: bool, files: &mut dyn Files) -> Result<(), Fault> {
    // A file that cannot be read and holds no such key must not keep a bridge from being undone.
    let text = match files.read(file) {
        Err(_) if !is_wanted => None,
        text => text?,
    };
    let may_have = |text: &String| text.contains("hookspan runs") || text.contains("timeoutSec");
    let Some(text) = text.filter(|text| is_wanted || may_have(text)) else { return Ok(()) };
    let mut editor = Editor::open(file, &text)?;
    let edit = |handler: &Node| {
        if !is_wanted {
            return editor.removal_edit(handler, &skip_keys::found_in(handler)?.1.span);
        }
        let (key, value) = skip_keys::key_for(handler)?;
        handler.get(key).is_none().then(|| editor.member_edit(handler, key, &value))
    };
    let edits: Vec<_> = handlers(&editor.document).filter_map(edit).collect();
    if !edits.is_empty() {
        editor.apply(edits)?;
        files.write(file, editor.document.text);
    }
    Ok(())
}
