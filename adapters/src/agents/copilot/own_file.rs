//! Edits the bridge's file in Copilot CLI's folder of hooks, in which the user may have entries too.

use std::ops::Range;

use hookspan_core::{Fault, System, adapter::Files};
use serde_json::{Value, json};

use crate::{
    command::registration::entry_line,
    module::shim,
    syntax::{document::Node, splice::Editor},
};

/// Makes `entries`, each under its event, the only ones of hookspan's in the file.
pub(super) fn set_entries(
    path: &str,
    entries: &[(&str, Value)],
    files: &mut dyn Files,
) -> Result<(), Fault> {
    let present = files.read(path)?;
    let has_own =
        present.as_ref().is_some_and(|text| text.contains(&entry_line::mark(System::Copilot)));
    if entries.is_empty() && !has_own {
        return Ok(());
    }
    let empty = json!({"version": 1, "hooks": {}});
    let opened = present.as_ref().and_then(|text| Editor::open(path, text).ok());
    let mut editor = match opened.filter(|it| it.find(&["hooks"]).is_some_and(Node::is_object)) {
        Some(editor) => editor,
        None if present.is_some() && !has_own => return Err(shim::not_ours(path)),
        // A file that a merge has broken is written anew, and the migration keeps its text.
        None => Editor::open(path, &format!("{empty:#}\n"))?,
    };
    while let Some(span) = unwanted(&editor, entries) {
        editor.remove(&span)?;
    }
    for (event, entry) in entries {
        let handlers = editor.find(&["hooks", event]).and_then(Node::items).unwrap_or_default();
        match handlers.iter().find(|handler| entry_line::is_own(handler)) {
            // An entry that a formatter has only laid out differently is kept.
            Some(own) if own.to_value() == *entry => {}
            Some(own) => editor.replace(own.span.clone(), entry)?,
            None => editor.append(&["hooks", event], None, entry.clone())?,
        }
    }
    if editor.document.root.to_value() == empty {
        files.remove(path);
    } else {
        files.write(path, editor.document.text);
    }
    Ok(())
}

/// The bytes of an entry of hookspan's that is not wanted, with its list if it is alone there.
fn unwanted(editor: &Editor, entries: &[(&str, Value)]) -> Option<Range<usize>> {
    editor.find(&["hooks"])?.members().into_iter().find_map(|member| {
        let wanted = entries.iter().filter(|(event, _)| *event == member.key).count();
        let handlers = member.value.items()?;
        let surplus = handlers.iter().filter(|handler| entry_line::is_own(handler)).nth(wanted)?;
        Some(if handlers.len() == 1 { &member.value } else { surplus }.span.clone())
    })
}
