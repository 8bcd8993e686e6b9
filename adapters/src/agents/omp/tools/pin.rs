//! Records what is on disk before a call runs, and stores ("pins") that in the call's input for later events.
//!
//! omp looks for a missing file elsewhere in the workspace, and a hashline edit names lines by
//! number. Neither can be worked out once the call has run.

use std::{
    collections::HashSet,
    path::{Path, PathBuf},
};

use hookspan_core::{
    Action, ActionKind, ToolCall,
    adapter::{Analysis, CallError, Opaque, PathBase},
};
use serde_json::{Value, json};

use super::{
    CHANGES_FILES, hashline,
    namesakes::{self, SEARCH_LIMIT, Search},
    path,
};
use crate::agents::omp::messages::text;

const KEY: &str = "hookspan:found";

/// The tools whose paths are read against omp's directory.
const WITH_PATHS: [&str; 10] =
    ["read", "write", "edit", "ast_edit", "grep", "ast_grep", "glob", "find", "bash", "tts"];

/// `call` with the current state of its files. `link` is omp's name for its directory, if that is a link.
/// `watched` tells whether any hook is shown such actions, since a search takes time.
pub(in crate::agents::omp) fn pin(
    mut call: ToolCall,
    at: PathBase<'_>,
    link: Option<&Path>,
    watched: &dyn Fn(&[ActionKind]) -> bool,
) -> ToolCall {
    unpin(&mut call.input);
    if !call.input.is_object() || !WITH_PATHS.contains(&&*call.name) {
        return call;
    }
    if let Some(link) = link {
        call.input[KEY]["link"] = json!(link.to_string_lossy());
    }
    let search = match &*call.name {
        "read" if watched(&[ActionKind::Read]) => Search::Read,
        "edit" if !watched(CHANGES_FILES) => return call,
        "edit"
            if ["input", "_input"].iter().any(|key| hashline::may_be(text(&call.input[key]))) =>
        {
            Search::Hashline
        }
        "edit" => Search::Edit,
        _ => return call,
    };
    if let Ok(analysis) = analyse(&call, at) {
        call.input[KEY]["actions"] = findings(analysis.actions, search, at).into();
    }
    call
}

/// For each action its old text, and the file that omp opens for it or why that cannot be told.
fn findings(mut actions: Vec<Action>, search: Search, at: PathBase<'_>) -> Vec<Value> {
    let mut findings = vec![json!({}); actions.len()];
    let mut made = HashSet::new();
    let mut missing = Vec::new();
    let mut numbers = Vec::new();
    for (number, action) in actions.iter_mut().enumerate() {
        match action {
            Action::Edit { old, .. } => findings[number]["old"] = json!(old),
            Action::Write { path, .. } | Action::Move { to: path, .. } => {
                made.insert(path.clone());
            }
            _ => {}
        }
        if let Some(file) = source(action).filter(|file| !file.exists() && !made.contains(*file)) {
            missing.push(file.clone());
            numbers.push(number);
        }
    }
    let found = namesakes::find(&missing, search, at.cwd, SEARCH_LIMIT);
    for (index, number) in numbers.into_iter().enumerate() {
        let why = match found.as_ref().map(|found| &*found[index]) {
            Some([]) => continue,
            Some([only]) => {
                findings[number]["path"] = json!(only.to_string_lossy());
                continue;
            }
            Some(_) => "several files have its name",
            None => "there are too many files to look for it",
        };
        let name = path::spelled(&missing[index], at);
        findings[number]["unsure"] =
            json!(format!("`{name}` is not there and {why}; give its path"));
    }
    findings
}

/// Takes out what [`pin`] added, or what a model wrote in its place.
pub(in crate::agents::omp) fn unpin(input: &mut Value) {
    if let Some(fields) = input.as_object_mut() {
        fields.shift_remove(KEY);
    }
}

/// What a call does, given what is pinned in it.
pub(super) fn analyse(call: &ToolCall, at: PathBase<'_>) -> Result<Analysis, Opaque> {
    let pinned = &call.input[KEY];
    // omp works out `..` from the link's own place, and hooks are shown the project's real path.
    let start = pinned["link"].as_str().map_or(at.cwd, Path::new);
    let mut analysis = super::analyse(&call.name, &call.input, PathBase::new(start, at.home))?;
    for (number, action) in analysis.actions.iter_mut().enumerate() {
        for path in paths(action).into_iter().filter(|_| start != at.cwd) {
            if let Ok(below) = path.strip_prefix(start) {
                *path = at.cwd.components().chain(below.components()).collect();
            }
        }
        let found = &pinned["actions"][number];
        if let Some(why) = found["unsure"].as_str() {
            let kinds = if call.name == "read" { &[ActionKind::Read] } else { CHANGES_FILES };
            return Err(Opaque::new(kinds, CallError::unclear(why.to_owned())));
        }
        match (&mut *action, found["old"].as_str()) {
            (Action::Edit { old, .. }, Some(pinned)) => *old = pinned.into(),
            (Action::Other { input, .. }, _) => unpin(input),
            _ => {}
        }
        if let (Some(file), Some(pinned)) = (source(action), found["path"].as_str()) {
            *file = pinned.into();
        }
    }
    Ok(analysis)
}

/// The file that must exist for an action.
fn source(action: &mut Action) -> Option<&mut PathBuf> {
    match action {
        Action::Read { path, .. }
        | Action::Edit { path, .. }
        | Action::Delete { path }
        | Action::Move { from: path, .. } => Some(path),
        _ => None,
    }
}

fn paths(action: &mut Action) -> Vec<&mut PathBuf> {
    match action {
        Action::Move { from, to } => vec![from, to],
        Action::Write { path, .. } => vec![path],
        Action::Run { cwd: path, .. } | Action::Grep { path, .. } | Action::Glob { path, .. } => {
            path.iter_mut().collect()
        }
        other => source(other).into_iter().collect(),
    }
}
