//! The entries that make Claude Code call the bridge, and taking them out again.

use std::{collections::BTreeMap, ops::Range};

use hookspan_core::{
    Fault, Places, Scope,
    adapter::{Files, Registration},
};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::launcher::{self, ENTRIES, MARK, handler, manifest_word};
use crate::{
    agents::claude::source::{folders, settings, write},
    syntax::{
        document::Node,
        splice::{Editor, is_blank},
    },
};

/// What each edited file was like, by portable path.
type Receipt = BTreeMap<String, Before>;

#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
struct Before {
    /// The whole text of a file that was there and blank.
    #[serde(skip_serializing_if = "Option::is_none")]
    blank: Option<String>,
    /// The white space in each container that was there and empty, by its path of keys.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    empty: BTreeMap<String, String>,
}

/// Whether a handler is one of hookspan's own.
pub(crate) fn is_own(handler: &Node) -> bool {
    handler.get("command").and_then(Node::as_str).is_some_and(|command| command.contains(MARK))
}

/// The MCP server that offers a scope's tools. Servers of one name would hide each other.
pub(crate) fn server_name(scope: Scope) -> &'static str {
    match scope {
        Scope::User => "hookspan-user",
        Scope::Local => "hookspan-local",
        _ => "hookspan",
    }
}

/// A scope's settings file, and its file of MCP servers.
///
/// Claude Code keeps a project's private servers in the home folder, which is outside the local
/// scope; so that scope's entry, which only names its manifest, joins the project's.
pub(crate) fn files(scope: Scope, places: Option<&Places>) -> [String; 2] {
    match (scope, places) {
        (Scope::User, Some(places)) => {
            [settings::file_at(scope, places), folders::state_file(places)]
        }
        (Scope::User, None) => [settings::file(scope).into(), "~/.claude.json".into()],
        _ => [settings::file(scope).into(), ".mcp.json".into()],
    }
}

pub(crate) fn register(bridge: &Registration<'_>, files: &mut dyn Files) -> Result<Value, Fault> {
    let mut receipt = Receipt::deserialize(bridge.receipt).unwrap_or_default();
    let [file, servers] = &self::files(bridge.scope, bridge.places);
    let text = files.read(file)?;
    let (mut editor, _) =
        write::open_settings_at(file, bridge.scope, text.as_deref().unwrap_or_default())?;
    if own_entry(&editor, bridge, None).is_none() {
        let lists = ENTRIES.iter().map(|(event, _)| vec!["hooks", event]);
        let paths = lists.chain([vec!["hooks"], vec![]]);
        receipt.insert(file.into(), before(&editor, text.as_deref(), paths));
    }
    for &(event, missing) in ENTRIES {
        let handler = handler(bridge, event, missing);
        match own_entry(&editor, bridge, Some(event)) {
            Some(entry) if entry.handler.to_value() == handler => {}
            Some(entry) => editor.replace(entry.handler.span.clone(), &handler)?,
            None => editor.append(&["hooks", event], None, json!({"hooks": [handler]}))?,
        }
    }
    if text.as_ref() != Some(&editor.document.text) {
        files.write(file, editor.document.text);
    }
    if bridge.has_tools {
        add_server(bridge, servers, files, &mut receipt)?;
    } else if let Some(before) = receipt.remove(servers) {
        remove_server(bridge, servers, files, &before)?;
    }
    Ok(json!(receipt))
}

pub(crate) fn unregister(bridge: &Registration<'_>, files: &mut dyn Files) -> Result<(), Fault> {
    let mut receipt = Receipt::deserialize(bridge.receipt).unwrap_or_default();
    let [file, servers] = self::files(bridge.scope, bridge.places);
    // All of a user's profiles share one manifest, so none may keep its entries.
    receipt.retain(|other, _| bridge.scope == Scope::User || [&file, &servers].contains(&other));
    receipt.entry(file).or_default();
    if bridge.receipt.is_null() {
        receipt.entry(servers).or_default();
    }
    for (file, before) in &receipt {
        if file.ends_with(".claude.json") || file == ".mcp.json" {
            remove_server(bridge, file, files, before)?;
        } else {
            remove_entries(bridge, file, files, before)?;
        }
    }
    Ok(())
}

fn remove_entries(
    bridge: &Registration<'_>,
    file: &str,
    files: &mut dyn Files,
    before: &Before,
) -> Result<(), Fault> {
    let Some(text) = files.read(file)? else { return Ok(()) };
    let mut editor = Editor::open(file, &text)?;
    let mut gone = None;
    while let Some(entry) = own_entry(&editor, bridge, None) {
        let (event, span) = (entry.event.to_owned(), entry.removable);
        editor.remove(&span)?;
        gone = Some(prune(&mut editor, &["hooks", &event], before)?);
    }
    if let Some(gone) = gone {
        store(editor, gone, before, files);
    }
    Ok(())
}

struct Entry<'a> {
    event: &'a str,
    handler: &'a Node,
    /// Its group, unless the user has put other handlers there.
    removable: Range<usize>,
}

fn own_entry<'a>(
    editor: &'a Editor,
    bridge: &Registration<'_>,
    event: Option<&str>,
) -> Option<Entry<'a>> {
    let mark = format!("{MARK}{}", manifest_word(bridge));
    let is_ours = |node: &&Node| {
        node.get("command").and_then(Node::as_str).is_some_and(|command| command.contains(&mark))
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

fn before<'a>(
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
fn prune(editor: &mut Editor, path: &[&str], before: &Before) -> Result<bool, Fault> {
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

fn store(editor: Editor, gone: bool, before: &Before, files: &mut dyn Files) {
    let file = editor.document.file;
    match (gone, &before.blank) {
        (false, _) => files.write(&file, editor.document.text),
        (true, Some(blank)) => files.write(&file, blank.clone()),
        (true, None) => files.remove(&file),
    }
}

fn add_server(
    bridge: &Registration<'_>,
    file: &str,
    files: &mut dyn Files,
    receipt: &mut Receipt,
) -> Result<(), Fault> {
    let name = server_name(bridge.scope);
    let text = files.read(file)?;
    let mut editor = Editor::open(file, text.as_deref().unwrap_or_default())?;
    let server = launcher::server(bridge);
    match editor.find(&["mcpServers", name]) {
        Some(node) if node.to_value() == server => {
            receipt.entry(file.into()).or_default();
            return Ok(());
        }
        Some(node) if is_own_server(node) => editor.replace(node.span.clone(), &server)?,
        Some(node) => {
            let place = format!("{file}:{}", editor.document.line(node));
            let cause = format!("an MCP server named `{name}` is there, and is not hookspan's");
            return Err(Fault::new(place, cause, "Rename it, then try again."));
        }
        None => {
            let paths = [vec!["mcpServers"], vec![]];
            receipt.insert(file.into(), before(&editor, text.as_deref(), paths));
            editor.append(&["mcpServers"], Some(name), server)?;
        }
    }
    files.write(file, editor.document.text);
    Ok(())
}

fn remove_server(
    bridge: &Registration<'_>,
    file: &str,
    files: &mut dyn Files,
    before: &Before,
) -> Result<(), Fault> {
    let Some(text) = files.read(file)?.filter(|text| text.contains(MARK)) else { return Ok(()) };
    let mut editor = Editor::open(file, &text)?;
    let server = editor.find(&["mcpServers", server_name(bridge.scope)]);
    if let Some(span) = server.filter(|node| is_own_server(node)).map(|node| node.span.clone()) {
        editor.remove(&span)?;
        let gone = prune(&mut editor, &["mcpServers"], before)?;
        store(editor, gone, before, files);
    }
    Ok(())
}

fn is_own_server(server: &Node) -> bool {
    let args = server.get("args").and_then(Node::items).unwrap_or_default();
    args.iter().filter_map(Node::as_str).any(|arg| arg.contains(MARK))
}

#[cfg(test)]
mod tests;
