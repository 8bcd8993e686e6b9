//! Reads values from the settings of an agent whose own hooks are only listed.

use std::path::{Path, PathBuf};

use hookspan_core::{Origin, Places, Scope, System};
use serde_json::Value;

use crate::{
    command::registration::entry_line,
    disk,
    syntax::document::{Document, Node},
};

/// A settings file as its author meant it, if it is there.
pub(crate) fn read(places: &Places, file: &str) -> Option<Document> {
    let path = places.resolve(file);
    path.is_file().then(|| Document::parse_loosely(file, disk::start_of_text(&path)))?
}

/// The value at a JSON pointer in such a file.
pub(crate) fn setting(places: &Places, file: &str, pointer: &str) -> Option<Value> {
    read(places, file)?.root.to_value().pointer_mut(pointer).map(Value::take)
}

/// The portable path of `below` in the folder that a variable names.
pub(crate) fn moved_folder(places: &Places, variable: &str, below: &str) -> Option<String> {
    let folder =
        Some(PathBuf::from(places.var(variable)?)).filter(|folder| folder.is_absolute())?;
    Some(places.portable(&folder.join(below).components().collect::<PathBuf>()))
}

/// Whether the project is in `folder`, or is that.
pub(crate) fn holds(folder: impl AsRef<Path>, places: &Places) -> bool {
    folder.as_ref().canonicalize().is_ok_and(|folder| places.project.starts_with(folder))
}

/// The phrase for a project that `system` does not trust.
pub(crate) fn untrusted(system: System, places: &Places) -> String {
    format!("{}: {} does not trust this folder", places.project.display(), system.title())
}

pub(crate) fn origin(scope: Scope, document: &Document, node: &Node) -> Origin {
    Origin { line: Some(document.line(node)), ..Origin::new(scope, &document.file) }
}

/// The handlers under `hooks`, in groups or not, except hookspan's own.
pub(crate) fn handlers(document: &Document) -> impl Iterator<Item = &Node> {
    let events = document.root.get("hooks").map(Node::members).unwrap_or_default();
    let entries = events.into_iter().filter_map(|event| event.value.items()).flatten();
    let all = entries.flat_map(|entry| {
        entry.get("hooks").and_then(Node::items).unwrap_or(std::slice::from_ref(entry))
    });
    all.filter(|handler| handler.is_object() && !entry_line::is_own(handler))
}

/// The place of each handler in `file`, with what it runs.
pub(crate) fn commands(scope: Scope, places: &Places, file: &str) -> Vec<(Origin, String)> {
    let Some(document) = read(places, file) else { return Vec::new() };
    let found = handlers(&document).map(|node| {
        let runs = ["bash", "command", "exec", "url", "type"]
            .iter()
            .find_map(|key| node.get(key)?.as_str());
        (origin(scope, &document, node), runs.unwrap_or("a hook").into())
    });
    found.collect()
}
