//! Reads and writes the patches that `apply_patch` takes.

use std::path::{Path, PathBuf};

use hookspan_core::{
    Action,
    adapter::{Opaque, PathBase},
    patch,
};
use serde_json::Value;

use super::rows::{Actions, Field, Tool};

/// A path as a model writes it: from the session's folder, if it is below that.
pub(crate) fn spelt(path: &Path, at: PathBase<'_>) -> String {
    let below = path.strip_prefix(at.cwd).ok().map(Path::to_string_lossy);
    let below = below.filter(|rest| !rest.is_empty() && !rest.starts_with(['-', '~', ' ']));
    below.unwrap_or_else(|| path.to_string_lossy()).into_owned()
}

/// The patch that does `actions`, if they all change files.
pub(crate) fn text(actions: &[Action], at: PathBase<'_>) -> Option<String> {
    let rows = |sign: char, text: &str| {
        text.lines().map(|line| format!("{sign}{line}\n")).collect::<String>()
    };
    let section = |action: &Action| {
        Some(match action {
            Action::Write { path, content } => {
                format!("*** Add File: {}\n{}", spelt(path, at), rows('+', content))
            }
            Action::Edit { path, old, new, .. } => {
                format!(
                    "*** Update File: {}\n@@\n{}{}",
                    spelt(path, at),
                    rows('-', old),
                    rows('+', new)
                )
            }
            Action::Delete { path } => format!("*** Delete File: {}\n", spelt(path, at)),
            Action::Move { from, to } => {
                format!("*** Update File: {}\n*** Move to: {}\n", spelt(from, at), spelt(to, at))
            }
            _ => return None,
        })
    };
    Some(format!(
        "*** Begin Patch\n{}*** End Patch\n",
        actions.iter().map(section).collect::<Option<String>>()?
    ))
}

/// As [`text`], but only if reading it gives `actions` again. A patch ends each file with a line break.
fn exact_text(actions: &[Action], at: PathBase<'_>) -> Option<String> {
    let mut meant = actions.to_vec();
    for action in &mut meant {
        match action {
            Action::Write { content, .. } if !content.is_empty() && !content.ends_with('\n') => {
                content.push('\n')
            }
            // An agent may take no move without a change, and one file's changes only in one section.
            Action::Move { .. } | Action::Edit { .. } if actions.len() > 1 => return None,
            _ => {}
        }
    }
    text(&meant, at).filter(|text| patch::actions(text, at).is_ok_and(|read| read == meant))
}

/// Where the patch in `input` is, as a JSON pointer.
fn pointer(tool: &Tool, input: &Value) -> String {
    let key =
        tool.keys.iter().find(|(field, key)| *field == Field::Patch && input[key].is_string());
    key.map(|(_, key)| format!("/{key}")).unwrap_or_default()
}

/// The folder in which the paths of the patch in `input` start.
fn folder(tool: &Tool, input: &Value, at: PathBase<'_>) -> PathBuf {
    let named = tool.key(Field::Folder).and_then(|key| input[key].as_str());
    named.map_or_else(|| at.cwd.into(), |folder| at.absolute(folder))
}

/// What the patch in a call of `tool` does.
pub(super) fn read(tool: &Tool, input: &Value, at: PathBase<'_>) -> Actions {
    let text = input.pointer(&pointer(tool, input)).and_then(Value::as_str);
    let text = text.ok_or_else(|| Tool::lacks(tool.key(Field::Patch).unwrap_or_default()))?;
    patch::actions(text, PathBase::new(&folder(tool, input, at), at.home))
        .map_err(|why| Opaque::new(&[], why))
}

/// `input` with a patch that does `actions`, if there is one.
pub(super) fn rewrite(
    tool: &Tool,
    input: &Value,
    actions: &[Action],
    at: PathBase<'_>,
) -> Option<Value> {
    let text = exact_text(actions, PathBase::new(&folder(tool, input, at), at.home))?;
    let mut new = input.clone();
    *new.pointer_mut(&pointer(tool, input))? = text.into();
    Some(new)
}
