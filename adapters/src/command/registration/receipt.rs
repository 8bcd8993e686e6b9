//! Records what a file was like before the bridge was registered, so that an undo restores every byte.

use std::collections::BTreeMap;

use hookspan_core::{
    Fault,
    adapter::{Files, Registration},
};
use serde::{Deserialize, Serialize};

use crate::syntax::splice::{Editor, is_blank};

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
pub(crate) fn of(bridge: &Registration<'_>) -> Receipt {
    Receipt::deserialize(bridge.receipt).unwrap_or_default()
}

/// Records the file's `text` if it is blank, and otherwise the empty containers among `paths`.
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

/// Writes the edited file. If nothing is left of it, it becomes what it was before: blank or absent.
pub(crate) fn store(editor: Editor, gone: bool, before: &Before, files: &mut dyn Files) {
    let file = editor.document.file;
    match (gone, &before.blank) {
        (false, _) => files.write(&file, editor.document.text),
        (true, Some(blank)) => files.write(&file, blank.clone()),
        (true, None) => files.remove(&file),
    }
}
