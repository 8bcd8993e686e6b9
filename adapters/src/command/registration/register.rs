//! The entries that make an agent call the bridge, and taking them out again.

use std::{collections::BTreeMap, ops::Range};

use hookspan_core::{
    Fault, Scope,
    adapter::{Files, Registration},
};
use serde::{Deserialize, Serialize};
use serde_json::json;

use super::{entry_line, launcher};
use crate::{
    command::table::HostTable,
    module::shim,
    syntax::{
        document::Node,
        splice::{Editor, is_blank},
    },
};

/// What each edited file was like, by portable path.
pub(crate) type Receipt = BTreeMap<String, Before>;

#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Before {
    /// The whole text of a file that was there and blank.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub blank: Option<String>,
    /// The white space in each container that was there and empty, by its path of keys.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    empty: BTreeMap<String, String>,
}

/// The receipt of the registration that is in place.
pub(crate) fn receipt(bridge: &Registration<'_>) -> Receipt {
    Receipt::deserialize(bridge.receipt).unwrap_or_default()
}

/// Writes the launcher, and an entry for each event that the bridge needs and for no other.
pub(crate) fn register(
    table: &HostTable,
    bridge: &Registration<'_>,
    files: &mut dyn Files,
    receipt: &mut Receipt,
) -> Result<(), Fault> {
    let Some(file) = &(table.launching.file)(bridge.scope, bridge.places) else { return Ok(()) };
    let text = files.read(file)?;
    let mut editor =
        (table.launching.open)(file, bridge.scope, text.as_deref().unwrap_or_default())?;
    let all = || table.registered(None).map(|row| row.spec.name);
    if own_entry(table, &editor, bridge, None).is_none() {
        let paths = all().map(|event| vec!["hooks", event]).chain([vec!["hooks"], vec![]]);
        receipt.insert(file.into(), before(&editor, text.as_deref(), paths));
    }
    for row in table.registered(bridge.events) {
        let (event, handler) = (row.spec.name, entry_line::handler(table, bridge, row));
        match own_entry(table, &editor, bridge, Some(event)) {
            Some(entry) if entry.handler.to_value() == handler => {}
            Some(entry) => editor.replace(entry.handler.span.clone(), &handler)?,
            None => editor.append(&["hooks", event], None, json!({"hooks": [handler]}))?,
        }
    }
    let was = receipt.get(file).cloned().unwrap_or_default();
    for event in
        all().filter(|event| table.registered(bridge.events).all(|row| row.spec.name != *event))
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
    shim::install(&script, &launcher::script(table), files)
}

/// Removes the launcher and the entries. `is_other` tells the receipt's files that hold no entries.
pub(crate) fn unregister(
    table: &HostTable,
    bridge: &Registration<'_>,
    files: &mut dyn Files,
    is_other: impl Fn(&str) -> bool,
) -> Result<(), Fault> {
    let Some(own) = (table.launching.file)(bridge.scope, bridge.places) else { return Ok(()) };
    let mut receipt = receipt(bridge);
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
        let (event, span) = (entry.event.to_owned(), entry.removable);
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

pub(crate) fn before<'a>(
    editor: &Editor,
    text: Option<&str>,
    paths: impl IntoIterator<Item = Vec<&'a str>>,
) -> Before {
    match text {
        Some(text) if !is_blank(text) => {
            let blank = |path: Vec<&str>| Some((path.join("/"), editor.blank(&path)?.to_owned()));
            Before { blank: None, empty: paths.into_iter().filter_map(blank).collect() }
        }
        _ => Before { blank: text.map(String::from), empty: BTreeMap::new() },
    }
}

/// Takes away the containers along `path` that are empty and were not there before. Returns
/// whether that leaves nothing of the file.
pub(crate) fn prune(editor: &mut Editor, path: &[&str], before: &Before) -> Result<bool, Fault> {
    for depth in (0..=path.len()).rev() {
        let path = &path[..depth];
        let Some(node) = editor.find(path).filter(|_| editor.blank(path).is_some()) else { break };
        match before.empty.get(&path.join("/")) {
            Some(blank) => return editor.set_blank(path, blank).map(|()| false),
            None if depth == 0 => return Ok(true),
            None => editor.remove(&node.span.clone())?,
        }
    }
    Ok(false)
}

pub(crate) fn store(editor: Editor, gone: bool, before: &Before, files: &mut dyn Files) {
    let file = editor.document.file;
    match (gone, &before.blank) {
        (false, _) => files.write(&file, editor.document.text),
        (true, Some(blank)) => files.write(&file, blank.clone()),
        (true, None) => files.remove(&file),
    }
}
