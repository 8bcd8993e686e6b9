//! What a call of `edit` does in each of its five modes, and a call of `ast_edit`.
//!
//! The mode is not in the event, and omp passes on fields that the mode ignores. So every reading
//! that an input allows is taken: a guard that sees one file too many is safe.

use hookspan_core::{
    Action, ActionKind,
    adapter::{CallError, Opaque, PathBase},
    patch,
};
use serde_json::Value;

use super::{CHANGES_FILES, TextLimit, hashline, path, sloppy};
use crate::agents::omp::messages::{list, text};

const PATCH_HEADERS: [&str; 4] =
    ["*** Add File:", "*** Update File:", "*** Delete File:", "*** Move to:"];

pub(super) fn actions(input: &Value, at: PathBase<'_>) -> Result<Vec<Action>, Opaque> {
    in_every_mode(input, &mut TextLimit::new(), at).map_err(|why| Opaque::new(CHANGES_FILES, why))
}

fn in_every_mode(
    input: &Value,
    room: &mut TextLimit,
    at: PathBase<'_>,
) -> Result<Vec<Action>, CallError> {
    let mut actions = Vec::new();
    for script in ["input", "_input"].iter().filter_map(|key| input[key].as_str()) {
        actions.extend(scripted(script, room, at)?);
    }
    if let Some(target) = input["path"].as_str().or(input["_path"].as_str()) {
        let target = path::edited(target, at)?;
        for entry in [input].into_iter().chain(list(&input["edits"])) {
            if entry["old_string"].is_string() || entry["new_string"].is_string() {
                actions.push(room.admit(Action::Edit {
                    path: target.clone(),
                    old: text(&entry["old_string"]).into(),
                    new: text(&entry["new_string"]).into(),
                    all: entry["replace_all"] == true,
                })?);
            } else if !std::ptr::eq(entry, input) {
                actions.extend(patch_entry(&target, entry, room, at)?);
            }
        }
    }
    if actions.is_empty() {
        Err(CallError::unclear("it names no file to change"))
    } else {
        Ok(actions)
    }
}

/// The modes `apply_patch`, `sloppy` and `hashline`, whose input is one text.
fn scripted(
    script: &str,
    room: &mut TextLimit,
    at: PathBase<'_>,
) -> Result<Vec<Action>, CallError> {
    let script = script.trim_start_matches('\u{feff}');
    let mut actions = sloppy::actions(script, room, at)?;
    // `*** Update File:` may also open a sloppy edit, which is not a patch.
    let is_sloppy = !actions.is_empty();
    if script.lines().any(|line| patch_header(line).is_some()) {
        let resolved = script.lines().map(|line| match patch_header(line) {
            Some((verb, target)) if !target.is_empty() => {
                let indent = if line.starts_with(' ') { " " } else { "" };
                Ok(format!("{indent}{verb} {}\n", path::edited(target, at)?.display()))
            }
            _ => Ok(format!("{line}\n")),
        });
        match patch::actions(&resolved.collect::<Result<String, CallError>>()?, at) {
            Err(_) if is_sloppy && !script.contains("*** Begin Patch") => {}
            read => actions.extend(read?),
        }
    }
    actions.extend(hashline::actions(script, actions.is_empty(), room, at)?);
    if actions.is_empty() {
        return Err(CallError::unclear(
            "its text has no file header; start each file with `[PATH#TAG]`",
        ));
    }
    Ok(actions)
}

fn patch_header(line: &str) -> Option<(&'static str, &str)> {
    PATCH_HEADERS.iter().find_map(|verb| Some((*verb, line.trim().strip_prefix(verb)?.trim())))
}

/// One entry of the mode `patch`.
fn patch_entry(
    target: &std::path::Path,
    entry: &Value,
    room: &mut TextLimit,
    at: PathBase<'_>,
) -> Result<Vec<Action>, CallError> {
    let mut path = target.to_owned();
    let diff = text(&entry["diff"]);
    match text(&entry["op"]) {
        "delete" => return Ok(vec![room.admit(Action::Delete { path })?]),
        "create" => {
            let marked = diff.lines().all(|line| line.is_empty() || line.starts_with('+'));
            let rows = diff.split_inclusive('\n').map(|row| row.strip_prefix('+').unwrap_or(row));
            let content = if marked { rows.collect() } else { diff.into() };
            return Ok(vec![room.admit(Action::Write { path, content })?]);
        }
        _ => {}
    }
    let mut actions = Vec::new();
    if let Some(to) = entry["rename"].as_str().map(|to| path::edited(to, at)).transpose()? {
        actions
            .push(room.admit(Action::Move { from: std::mem::replace(&mut path, to.clone()), to })?);
    }
    for hunk in format!("\n{diff}").split("\n@@").enumerate().map(|(number, hunk)| {
        hunk.lines().skip(usize::from(number > 0 || hunk.starts_with('\n'))).collect::<Vec<_>>()
    }) {
        let side = |without: char| {
            let rows = hunk.iter().filter(|row| !row.starts_with(without));
            let rows = rows.map(|row| row.strip_prefix(['+', '-', ' ']).unwrap_or(row));
            rows.collect::<Vec<_>>().join("\n")
        };
        if side('+') != side('-') {
            actions.push(room.admit(Action::Edit {
                path: path.clone(),
                old: side('+'),
                new: side('-'),
                all: false,
            })?);
        }
    }
    if actions.is_empty() {
        let (old, new) = Default::default();
        actions.push(room.admit(Action::Edit { path, old, new, all: false })?);
    }
    Ok(actions)
}

/// `ast_edit`, as one edit of each path that it names. The files below a folder or pattern are
/// known only from the preview, and the host gates them before they are written.
pub(super) fn structural(input: &Value, at: PathBase<'_>) -> Result<Vec<Action>, Opaque> {
    let side =
        |key| list(&input["ops"]).iter().map(|op| text(&op[key])).collect::<Vec<_>>().join("\n");
    let old = side("pat");
    let new = side("out");
    let edit = |entry: &String| Action::Edit {
        path: path::file(entry, at),
        old: old.clone(),
        new: new.clone(),
        all: true,
    };
    let opaque = |why| Opaque::new(&[ActionKind::Edit], why);
    let lists = list(&input["paths"]).iter().map(|entry| path::entries(text(entry), at));
    let lists: Vec<_> = lists.collect::<Result<_, _>>().map_err(opaque)?;
    let actions = TextLimit::new().admit_all(lists.iter().flatten().map(edit)).map_err(opaque)?;
    if actions.is_empty() {
        return Err(opaque(CallError::unclear("it has no list of `paths`")));
    }
    Ok(actions)
}
