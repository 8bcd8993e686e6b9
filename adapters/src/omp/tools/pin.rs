//! What the disk says about a call before it runs, kept with the call.
//!
//! omp looks for a missing file elsewhere in the workspace, and a hashline edit names lines by
//! number. Neither can be worked out once the call has run.

use std::{
    cell::LazyCell,
    collections::{HashMap, HashSet},
    ffi::OsString,
    path::{Path, PathBuf},
};

use hookspan_core::{
    Action, ToolCall,
    adapter::{Analysis, Opaque, Workplace},
};
use serde_json::{Value, json};

use super::{CHANGES_FILES, path};
use crate::omp::messages::list;

const KEY: &str = "hookspan:found";

/// How many files are looked at for one that is missing.
const SEARCH_LIMIT: usize = 200_000;

/// The files and folders below the agent's directory, by name.
type Workspace = HashMap<OsString, Vec<PathBuf>>;

/// `call` with what the disk says now.
pub(in crate::omp) fn pin(mut call: ToolCall, at: Workplace<'_>) -> ToolCall {
    unpin(&mut call.input);
    if !["read", "edit"].contains(&&*call.name) {
        return call;
    }
    let Ok(Analysis { mut actions, .. }) = super::analyse(&call.name, &call.input, at) else {
        return call;
    };
    let mut made = HashSet::new();
    let workspace = LazyCell::new(|| walk(at.cwd));
    let found = actions.iter_mut().map(|action| {
        let mut found = json!({});
        match action {
            Action::Edit { old, .. } => found["old"] = json!(old),
            Action::Write { path, .. } | Action::Move { to: path, .. } => {
                made.insert(path.clone());
            }
            _ => {}
        }
        if let Some(file) = source(action).filter(|f| !path::exists(f) && !made.contains(*f))
            && let Ok(ending) = file.strip_prefix(at.cwd)
        {
            match (&*namesakes(ending, call.name == "edit", &workspace), &*call.name) {
                ([only], _) => found["path"] = json!(only.to_string_lossy()),
                ([_, _, ..], "edit") => found["ambiguous"] = json!(path::spelled(file, at)),
                _ => {}
            }
        }
        found
    });
    call.input[KEY] = found.collect();
    call
}

/// Takes out what [`pin`] added, or what a model wrote in its place.
pub(in crate::omp) fn unpin(input: &mut Value) {
    if let Some(fields) = input.as_object_mut() {
        fields.shift_remove(KEY);
    }
}

/// `analysis` with what is pinned in `input`.
pub(super) fn apply(input: &Value, mut analysis: Analysis) -> Result<Analysis, Opaque> {
    for (action, found) in analysis.actions.iter_mut().zip(list(&input[KEY])) {
        if let Some(name) = found["ambiguous"].as_str() {
            let why =
                format!("`{name}` is not there and several files have its name; give its path");
            return Err(Opaque::new(CHANGES_FILES, why));
        }
        if let (Action::Edit { old, .. }, Some(pinned)) = (&mut *action, found["old"].as_str()) {
            *old = pinned.into();
        }
        if let (Some(file), Some(pinned)) = (source(action), found["path"].as_str()) {
            *file = pinned.into();
        }
    }
    Ok(analysis)
}

/// The file that must exist for an action.
pub(super) fn source(action: &mut Action) -> Option<&mut PathBuf> {
    match action {
        Action::Read { path, .. }
        | Action::Edit { path, .. }
        | Action::Delete { path }
        | Action::Move { from: path, .. } => Some(path),
        _ => None,
    }
}

/// The files that omp may take for a missing one: those whose path ends as its does, and for an
/// edit, failing that, those of its name.
fn namesakes<'a>(ending: &Path, by_name: bool, workspace: &'a Workspace) -> Vec<&'a PathBuf> {
    let files = ending.file_name().and_then(|name| workspace.get(name)).into_iter().flatten();
    let (ending_alike, others): (Vec<_>, Vec<_>) = files.partition(|file| file.ends_with(ending));
    if ending_alike.is_empty() && by_name { others } else { ending_alike }
}

fn walk(folder: &Path) -> Workspace {
    let mut walk = ignore::WalkBuilder::new(folder);
    walk.standard_filters(false);
    walk.filter_entry(|entry| entry.file_name() != ".git" && entry.file_name() != "node_modules");
    let mut workspace = Workspace::new();
    for entry in walk.build().take(SEARCH_LIMIT).flatten() {
        workspace.entry(entry.file_name().into()).or_default().push(entry.into_path());
    }
    workspace
}
