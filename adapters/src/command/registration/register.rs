//! Writes the entries that make an agent call the bridge, and takes them out again.

use std::{ops::Range, sync::Arc};

use hookspan_core::{
    Fault, Places, Scope,
    adapter::{Files, Host, HostInfo, HostSession, Link, Registration},
};
use serde_json::{Value, json};

use super::{
    entry_line, launcher,
    receipt::{self, Before, Receipt, before, prune, store},
};
use crate::{
    command::table::{EntryForm, HostTable},
    module::shim,
    syntax::{document::Node, splice::Editor},
};

impl Host for HostTable {
    fn info(&self) -> HostInfo {
        self.info
    }

    fn files(&self, scope: Scope, places: &Places) -> Vec<String> {
        let servers = self.settings.servers.as_ref().and_then(|file| (file.path)(scope, places));
        (self.settings.file)(scope, places).into_iter().chain(servers).collect()
    }

    fn installed_version(&self, places: &Places) -> Option<String> {
        (self.installed_version)(places)
    }

    fn register(&self, bridge: &Registration<'_>, files: &mut dyn Files) -> Result<Value, Fault> {
        let open = match self.settings.form {
            EntryForm::Groups(open) => open,
            EntryForm::Custom(write) => return write(bridge, true, files).map(|()| Value::Null),
        };
        let mut receipt = receipt::of(bridge);
        add_entries(self, open, bridge, files, &mut receipt)?;
        if let Some(servers) = &self.settings.servers {
            (servers.register)(bridge, files, &mut receipt)?;
        }
        Ok(json!(receipt))
    }

    fn unregister(&self, bridge: &Registration<'_>, files: &mut dyn Files) -> Result<(), Fault> {
        if let EntryForm::Custom(write) = self.settings.form {
            return write(bridge, false, files);
        }
        remove_entries(self, bridge, files)?;
        self.settings.servers.as_ref().map_or(Ok(()), |servers| (servers.unregister)(bridge, files))
    }

    fn ignores(&self, scope: Scope, places: &Places) -> Option<String> {
        if (self.settings.file)(scope, places).is_none() {
            return Some(format!("{} has no settings at {scope} scope", self.system.title()));
        }
        (self.settings.switched_off)(scope, places)
    }

    fn open(&self, _: Arc<dyn Link>) -> Arc<dyn HostSession> {
        (self.open)()
    }
}

/// Writes the launcher, and an entry for each event that the bridge needs and for no other.
fn add_entries(
    table: &HostTable,
    open: fn(&str, Scope, &str) -> Result<Editor, Fault>,
    bridge: &Registration<'_>,
    files: &mut dyn Files,
    receipt: &mut Receipt,
) -> Result<(), Fault> {
    let Some(file) = &(table.settings.file)(bridge.scope, bridge.places) else { return Ok(()) };
    let text = files.read(file)?;
    let mut editor = open(file, bridge.scope, text.as_deref().unwrap_or_default())?;
    let all = || table.registered(None).map(|row| row.name);
    if own_entry(table, &editor, bridge, None).is_none() {
        let paths = all().map(|event| vec!["hooks", event]).chain([vec!["hooks"], vec![]]);
        receipt.insert(file.into(), before(&editor, text.as_deref(), paths));
    }
    for row in table.registered(bridge.events) {
        let event = row.name;
        let handler = entry_line::handler(table, bridge, row);
        match own_entry(table, &editor, bridge, Some(event)) {
            Some(entry) if entry.handler.to_value() == handler => {}
            Some(entry) => editor.replace(entry.handler.span.clone(), &handler)?,
            None => editor.append(&["hooks", event], None, json!({"hooks": [handler]}))?,
        }
    }
    let was = receipt.get(file).cloned().unwrap_or_default();
    for event in all().filter(|event| table.registered(bridge.events).all(|row| row.name != *event))
    {
        remove_from(table, &mut editor, bridge, Some(event), &was)?;
    }
    if text.as_ref() != Some(&editor.document.text) {
        files.write(file, editor.document.text);
    }
    let script = launcher::path(table, bridge);
    if script != launcher::beside_manifest(bridge) {
        shim::remove(&launcher::beside_manifest(bridge), files)?;
    }
    shim::install(&script, &launcher::of_bridge(table, bridge), files)
}

/// Removes the launcher and the entries.
fn remove_entries(
    table: &HostTable,
    bridge: &Registration<'_>,
    files: &mut dyn Files,
) -> Result<(), Fault> {
    let Some(own) = (table.settings.file)(bridge.scope, bridge.places) else { return Ok(()) };
    let is_other = |file: &str| table.settings.servers.as_ref().is_some_and(|it| (it.is_one)(file));
    let mut receipt = receipt::of(bridge);
    // All of a user's profiles share one manifest, so none may keep its entries.
    receipt.retain(|file, _| !is_other(file) && (bridge.scope == Scope::User || *file == own));
    receipt.entry(own).or_default();
    for (file, before) in &receipt {
        let Some(text) = files.read(file)? else { continue };
        let mut editor = Editor::open_with_comments(file, &text)?;
        if let Some(gone) = remove_from(table, &mut editor, bridge, None, before)? {
            store(editor, gone, before, files);
        }
    }
    shim::remove(&launcher::beside_manifest(bridge), files)?;
    shim::remove(&launcher::path(table, bridge), files)
}

/// Removes the entries of one event or of all. If there were any, says whether nothing is left of the file.
fn remove_from(
    table: &HostTable,
    editor: &mut Editor,
    bridge: &Registration<'_>,
    event: Option<&str>,
    before: &Before,
) -> Result<Option<bool>, Fault> {
    let mut gone = None;
    while let Some(entry) = own_entry(table, editor, bridge, event) {
        let event = entry.event.to_owned();
        let span = entry.removable;
        editor.remove(&span)?;
        gone = Some(prune(editor, &["hooks", &event], before)?);
    }
    Ok(gone)
}

struct Entry<'a> {
    event: &'a str,
    handler: &'a Node,
    /// Its group, unless the user has put other handlers there.
    removable: Range<usize>,
}

fn own_entry<'a>(
    table: &HostTable,
    editor: &'a Editor,
    bridge: &Registration<'_>,
    event: Option<&str>,
) -> Option<Entry<'a>> {
    // In the home folder, the user's and the project's bridge share a file.
    let marks = [&entry_line::mark(table.system), bridge.manifest.rsplit('/').next()?];
    let is_ours = |node: &&Node| {
        let command = node.get("command").and_then(Node::as_str).unwrap_or_default();
        marks.iter().all(|mark| command.contains(mark))
    };
    let members = editor.find(&["hooks"])?.members().into_iter();
    members.filter(|member| event.is_none_or(|event| member.key == event)).find_map(|member| {
        member.value.items()?.iter().find_map(|group| {
            let handlers = group.get("hooks")?.items()?;
            let handler = handlers.iter().find(is_ours)?;
            let removable = if handlers.len() == 1 { group } else { handler }.span.clone();
            Some(Entry { event: &member.key, handler, removable })
        })
    })
}
