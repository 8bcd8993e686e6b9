//! Copilot CLI's files: the bridge's own, the other hooks, trust, and the Claude settings that it loads too.

use hookspan_core::{
    Fault, Origin, Places, Scope,
    adapter::{Files, Registration},
};
use serde_json::{Value, json};

use super::TABLE;
use crate::{
    command::{
        aside, launcher,
        settings::{self, handlers, setting},
    },
    disk,
    module::shim,
    syntax::{
        document::{Document, Node},
        splice::Editor,
    },
};

pub(super) fn user_folder(places: Option<&Places>) -> String {
    settings::moved_folder(places, "COPILOT_HOME", "").unwrap_or_else(|| "~/.copilot".into())
}

pub(super) fn file(scope: Scope, places: Option<&Places>) -> Option<String> {
    Some(match scope {
        Scope::User => format!("{}/hooks/hookspan.json", user_folder(places)),
        Scope::Local => ".github/hooks/hookspan.local.json".into(),
        _ => ".github/hooks/hookspan.json".into(),
    })
}

/// Copilot's own settings at a scope, and those of Claude Code that it loads.
fn settings_files(scope: Scope, places: Option<&Places>) -> (String, Option<&'static str>) {
    match scope {
        Scope::User => (format!("{}/settings.json", user_folder(places)), None),
        Scope::Local => {
            (".github/copilot/settings.local.json".into(), Some(".claude/settings.local.json"))
        }
        _ => (".github/copilot/settings.json".into(), Some(".claude/settings.json")),
    }
}

pub(super) fn register(
    bridge: &Registration<'_>,
    is_wanted: bool,
    files: &mut dyn Files,
) -> Result<(), Fault> {
    let path = file(bridge.scope, bridge.places).unwrap_or_default();
    let entries = TABLE
        .registered(bridge.events)
        .map(|row| (row.spec.name, json!([launcher::handler(&TABLE, bridge, row)])));
    let wanted = json!({"version": 1, "hooks": entries.collect::<Value>()});
    let present = files.read(&path)?;
    let is_ours = present.as_ref().is_none_or(|text| text.contains(&launcher::mark(TABLE.system)));
    // A team's formatter is left in peace.
    let is_same = present
        .and_then(|text| Document::parse(&path, text).ok())
        .is_some_and(|is| is.root.to_value() == wanted);
    match (is_wanted, is_ours) {
        (true, false) => return Err(shim::not_ours(&path)),
        (true, true) if !is_same => files.write(&path, format!("{wanted:#}\n")),
        (false, true) => files.remove(&path),
        _ => {}
    }
    if let Some(loaded) = settings_files(bridge.scope, None).1 {
        set_aside(loaded, is_wanted && bridge.carries_loaded, files)?;
    }
    let script = launcher::path(bridge);
    if is_wanted {
        shim::install(&script, &launcher::script(&TABLE), files)
    } else {
        shim::remove(&script, files)
    }
}

pub(super) fn loaded_hooks(scope: Scope, places: &Places) -> Vec<Origin> {
    let Some(document) =
        settings_files(scope, None).1.and_then(|file| settings::read(places, file))
    else {
        return Vec::new();
    };
    let running = handlers(&document)
        .filter(|node| aside::key_for(node).is_some() && aside::found_in(node).is_none());
    running.map(|node| settings::origin(scope, &document, node)).collect()
}

pub(super) fn own_hooks(scope: Scope, places: &Places) -> Vec<(Origin, String)> {
    let folder = file(scope, Some(places))
        .filter(|_| scope != Scope::Local)
        .and_then(|own| Some(own.rsplit_once('/')?.0.to_owned()));
    let mut files = folder.map(|folder| disk::entries(places, &folder)).unwrap_or_default();
    files.retain(|file| file.ends_with(".json"));
    files.sort();
    files.push(settings_files(scope, Some(places)).0);
    files.iter().flat_map(|file| settings::commands(scope, places, file)).collect()
}

/// The last file that says so decides.
pub(super) fn switched_off(places: &Places) -> Option<String> {
    let files = Scope::ALL.iter().map(|&scope| settings_files(scope, Some(places)));
    let files = files.flat_map(|(own, loaded)| loaded.map(String::from).into_iter().chain([own]));
    let (file, is_off) = files
        .filter_map(|file| Some((file.clone(), setting(places, &file, "/disableAllHooks")?)))
        .next_back()?;
    (is_off == true).then(|| format!("`disableAllHooks` in {file} switches hooks off"))
}

pub(super) fn is_trusted(scope: Scope, places: &Places) -> bool {
    let trusted = settings::read(places, &format!("{}/config.json", user_folder(Some(places))));
    let folders =
        trusted.iter().filter_map(|config| config.root.get("trustedFolders")?.items()).flatten();
    scope == Scope::User
        || folders.filter_map(Node::as_str).any(|folder| settings::holds(folder, places))
}

/// Makes every handler in `file` step aside, or none.
fn set_aside(file: &str, is_wanted: bool, files: &mut dyn Files) -> Result<(), Fault> {
    // A file that cannot be read and holds no such key must not keep a bridge from being undone.
    let text = match files.read(file) {
        Err(_) if !is_wanted => None,
        text => text?,
    };
    let may_have = |text: &String| text.contains("hookspan runs") || text.contains("timeoutSec");
    let Some(text) = text.filter(|text| is_wanted || may_have(text)) else { return Ok(()) };
    let mut editor = Editor::open(file, &text)?;
    let mut is_changed = false;
    while is_wanted
        && editor.append_where(|document| {
            let keyed = handlers(document).filter_map(|node| Some((node, aside::key_for(node)?)));
            let mut lacking = keyed.filter(|(node, (key, _))| node.get(key).is_none());
            lacking.next().map(|(node, (key, value))| (node, key, value))
        })?
    {
        is_changed = true;
    }
    let first = |editor: &Editor| {
        Some(handlers(&editor.document).find_map(aside::found_in)?.1.span.clone())
    };
    while let Some(span) = first(&editor).filter(|_| !is_wanted) {
        editor.remove(&span)?;
        is_changed = true;
    }
    if is_changed {
        files.write(file, editor.document.text);
    }
    Ok(())
}
