//! Maps a changed action back into the omp call that it came from.
//!
//! Each tool proposes an input, and one check accepts it: analysed again, it must do what was
//! asked and nothing else. So a proposal may be naive without ever being wrong.

use std::path::Path;

use hookspan_core::{
    Action, ToolCall,
    adapter::{CallError, PathBase, Tools},
};
use serde_json::{Value, json};

use super::{OmpTools, agent_in_omp, analyse, path, present, script_frame, unpin};
use crate::agents::omp::messages::{list, text};

/// How much text is analysed in the search for a proposal that fits. In bytes.
const SEARCH_LIMIT: usize = 4 << 20;

/// Proposals are made one at a time, because each is a copy of the whole input.
type Proposals = Box<dyn Iterator<Item = Value>>;

pub(super) fn input(
    call: &ToolCall,
    index: usize,
    new: &Action,
    at: PathBase<'_>,
) -> Result<Value, CallError> {
    let why = format!("omp's `{}` cannot express the change that a hook made", call.name);
    let cannot = || CallError::Inexpressible(why.clone());
    let seen = OmpTools.analyse(call, at)?.actions;
    let old = seen.get(index).ok_or_else(cannot)?;
    let mut input = call.input.clone();
    unpin(&mut input);
    match (old, new) {
        _ if old == new => return Ok(input),
        (Action::Mcp { .. }, Action::Mcp { arguments: changed, .. })
        | (Action::Other { .. }, Action::Other { input: changed, .. })
            if call.name != "write" && seen.len() == 1 =>
        {
            return changed.is_object().then(|| changed.clone()).ok_or_else(cannot);
        }
        _ if !input.is_object() => return Err(cannot()),
        _ => {}
    }
    let mut wanted = analyse(&call.name, &input, at)?.actions;
    *wanted.get_mut(index).ok_or_else(cannot)? = new.clone();
    let by_number = text(&input["input"]).contains("PUT ");
    let essence = |action| essence(action, &input, by_number, at);
    let wanted: Vec<_> = wanted.into_iter().map(essence).collect();
    let does_it = |proposal: &Value| {
        analyse(&call.name, proposal, at).is_ok_and(|analysis| {
            analysis.actions.into_iter().map(essence).eq(wanted.iter().cloned())
        })
    };
    proposals(&call.name, &input, index, old, new, at).find(does_it).ok_or_else(cannot)
}

/// An action in a form that can be compared: one spelling for each value, and nothing that came from the disk.
fn essence(mut action: Action, input: &Value, by_number: bool, at: PathBase<'_>) -> Action {
    match &mut action {
        Action::Edit { old, new, .. } if input["old_string"].is_null() => {
            if by_number {
                old.clear();
            }
            *new = new.trim_end_matches('\n').into();
        }
        Action::Run { command, cwd, timeout, background } => {
            cwd.take_if(|cwd| cwd == at.cwd);
            if input["env"].is_object() && command.starts_with("export ") {
                *cwd = None;
                *timeout = None;
                *background = false;
            }
        }
        Action::Read { first_line, .. } => drop(first_line.take_if(|first| *first <= 1)),
        Action::Delegate { agent, .. } => drop(agent.take_if(|name| name == "general-purpose")),
        Action::Grep { .. } | Action::Glob { .. } => {
            return Action::Other { name: String::new(), input: present::input(&action, at) };
        }
        _ => {}
    }
    action
}

fn proposals(
    tool: &str,
    input: &Value,
    index: usize,
    old: &Action,
    new: &Action,
    at: PathBase<'_>,
) -> Proposals {
    let before = present::input(old, at);
    let after = present::input(new, at);
    let with = |pointer: &str, value: Value| {
        let mut changed = input.clone();
        if let Some(slot) = changed.pointer_mut(pointer) {
            *slot = value;
        }
        changed
    };
    let mut changed = input.clone();
    match (tool, new) {
        ("eval", Action::Run { command, .. }) => {
            let (opening, closing) = script_frame(input);
            let code = command.strip_prefix(&opening).and_then(|rest| rest.strip_suffix(closing));
            changed = with("/code", json!(code));
            carry(&["timeout"], &before, &after, &mut changed);
        }
        ("read" | "grep" | "glob", _) => {
            carry(&["pattern"], &before, &after, &mut changed);
            let mut entries = path::entries(text(&input["path"]), at).unwrap_or_default();
            let moved = ["path", "offset", "limit"].iter().any(|key| before[key] != after[key]);
            if let Some(entry) = entries.get_mut(index).filter(|_| moved) {
                let selector = selector(path::selected(entry, at).1, old, new);
                *entry = format!("{}{selector}", text(&after["path"]));
                changed["path"] = json!(entries.join(";"));
            }
        }
        ("task", Action::Delegate { task, agent }) => {
            let pointer =
                if input["tasks"].is_array() { format!("/tasks/{index}") } else { String::new() };
            if let Some(one) = changed.pointer_mut(&pointer).and_then(Value::as_object_mut) {
                one.insert("task".into(), json!(task));
                one.extend(
                    agent.as_deref().map(|name| ("agent".into(), json!(agent_in_omp(name)))),
                );
            }
        }
        ("edit", _) if input["old_string"].is_null() => return in_script(input, old, new, at),
        ("ast_edit", Action::Edit { old, new, .. }) => {
            changed = with(&format!("/paths/{index}"), after["path"].clone());
            if list(&input["ops"]).len() == 1 {
                changed["ops"] = json!([{"pat": old, "out": new}]);
            }
        }
        _ => {
            let keys = [
                "command",
                "cwd",
                "timeout",
                "async",
                "path",
                "content",
                "old_string",
                "new_string",
                "replace_all",
                "query",
            ];
            carry(&keys, &before, &after, &mut changed);
        }
    }
    Box::new([changed].into_iter())
}

/// Copies into `input` the fields that differ between two presentations.
fn carry(keys: &[&str], before: &Value, after: &Value, input: &mut Value) {
    let Some(fields) = input.as_object_mut() else { return };
    for key in keys.iter().filter(|key| before[**key] != after[**key]) {
        match &after[*key] {
            Value::Null => fields.shift_remove(*key),
            value => fields.insert((*key).into(), value.clone()),
        };
    }
}

fn selector(written: &str, old: &Action, new: &Action) -> String {
    let range = |action: &Action| match action {
        Action::Read { first_line, lines, .. } => Some((*first_line, *lines)),
        _ => None,
    };
    match range(new) {
        Some(same) if Some(same) == range(old) => written.into(),
        Some((first, Some(lines))) => format!(":{}+{lines}", first.unwrap_or(1).max(1)),
        Some((Some(first), None)) => format!(":{}-", first.max(1)),
        _ => String::new(),
    }
}

/// Edits whose paths and texts are inside a longer text: every way to swap the old for the new.
fn in_script(input: &Value, old: &Action, new: &Action, at: PathBase<'_>) -> Proposals {
    let (old_path, old_text) = parts(old);
    let (new_path, new_text) = parts(new);
    let marked =
        |text: &str| text.lines().map(|row| format!("+{row}")).collect::<Vec<_>>().join("\n");
    let tries = (SEARCH_LIMIT / input.to_string().len()).max(8);
    let mut found: Proposals = Box::new([input.clone()].into_iter());
    if let (Some(from), Some(to)) = (old_path, new_path)
        && from != to
    {
        let spellings = [from.to_string_lossy().into_owned(), path::spelled(from, at)];
        let swaps = spellings.map(|from| (from, path::spelled(to, at)));
        found = Box::new(found.flat_map(move |input| swapped(input, &swaps)).take(tries));
    }
    if old_text != new_text {
        // A patch's context rows carry no `+`, so the rows that both texts share are left out too.
        let (from, to) = differing(old_text, new_text);
        let swaps = [
            (marked(old_text), marked(new_text)),
            (marked(&from), marked(&to)),
            (old_text.into(), new_text.into()),
        ];
        found = Box::new(found.flat_map(move |input| swapped(input, &swaps)).take(tries));
    }
    found
}

fn parts(action: &Action) -> (Option<&Path>, &str) {
    match action {
        Action::Edit { path, new: text, .. } | Action::Write { path, content: text } => {
            (Some(path), text)
        }
        Action::Delete { path } | Action::Move { to: path, .. } => (Some(path), ""),
        _ => (None, ""),
    }
}

/// Both texts without the lines that they have in common at the start and at the end.
fn differing(one: &str, other: &str) -> (String, String) {
    let mut one = one.lines().peekable();
    let mut other = other.lines().peekable();
    while one.peek().is_some() && one.peek() == other.peek() {
        one.next();
        other.next();
    }
    let (mut one, mut other): (Vec<_>, Vec<_>) = (one.collect(), other.collect());
    while one.len() > 1 && one.last() == other.last() {
        one.pop();
        other.pop();
    }
    (one.join("\n"), other.join("\n"))
}

/// `input` with one occurrence of a text replaced, in every possible way.
fn swapped(input: Value, swaps: &[(String, String)]) -> impl Iterator<Item = Value> + use<> {
    const OCCURRENCES: usize = 32;
    let entries = (0..list(&input["edits"]).len())
        .flat_map(|n| ["diff", "rename", "new_string"].map(|key| format!("/edits/{n}/{key}")));
    let mut places = Vec::new();
    for pointer in ["/input".into(), "/path".into()].into_iter().chain(entries) {
        let whole = input.pointer(&pointer).map(text).unwrap_or_default();
        for (swap, (from, _)) in swaps.iter().enumerate().filter(|(_, (from, _))| !from.is_empty())
        {
            let starts = whole.match_indices(from).take(OCCURRENCES);
            places.extend(starts.map(|(start, _)| (pointer.clone(), start, swap)));
        }
    }
    let swaps = swaps.to_vec();
    places.into_iter().map(move |(pointer, start, swap)| {
        let (from, to) = &swaps[swap];
        let mut changed = input.clone();
        if let Some(Value::String(whole)) = changed.pointer_mut(&pointer) {
            whole.replace_range(start..start + from.len(), to);
        }
        changed
    })
}
