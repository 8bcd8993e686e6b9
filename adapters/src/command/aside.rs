//! The keys that make a handler step aside under a host which loads another agent's settings by itself.
//!
//! The handler's own agent passes over them. `docs/migrating.md` has the reasons for this way.

use hookspan_core::{Fault, adapter::Files};
use serde_json::{Value, json};

use super::settings::handlers;
use crate::syntax::{document::Node, splice::Editor};

/// The key and the value for a handler of its type, if the host would run that.
pub(crate) fn key_for(handler: &Node) -> Option<(&'static str, Value)> {
    match handler.get("type")?.as_str()? {
        // The host runs this in place of `command`.
        "command" => Some(("bash", json!(": hookspan runs this hook"))),
        // The host gives up before it sends anything, and goes on.
        "http" => Some(("timeoutSec", json!(1e-9))),
        _ => None,
    }
}

/// That key and its node, if the handler has it.
pub(crate) fn found_in(handler: &Node) -> Option<(&'static str, &Node)> {
    let (key, value) = key_for(handler)?;
    Some((key, handler.get(key).filter(|node| node.to_value() == value)?))
}

/// Makes every handler in `file` step aside, or none.
pub(crate) fn set(file: &str, is_wanted: bool, files: &mut dyn Files) -> Result<(), Fault> {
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
            let keyed = handlers(document).filter_map(|node| Some((node, key_for(node)?)));
            let mut lacking = keyed.filter(|(node, (key, _))| node.get(key).is_none());
            lacking.next().map(|(node, (key, value))| (node, key, value))
        })?
    {
        is_changed = true;
    }
    let first =
        |editor: &Editor| Some(handlers(&editor.document).find_map(found_in)?.1.span.clone());
    while let Some(span) = first(&editor).filter(|_| !is_wanted) {
        editor.remove(&span)?;
        is_changed = true;
    }
    if is_changed {
        files.write(file, editor.document.text);
    }
    Ok(())
}
