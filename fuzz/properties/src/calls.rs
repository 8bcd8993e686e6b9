//! Every system's tool calls: analysed, presented to the others, and rewritten.

use std::path::{Component, Path};

use hookspan_adapters::adapter;
use hookspan_core::{Action, ActionKind, Adapter, System, ToolCall, adapter::PathBase};
use serde_json::json;

use crate::{
    input::{first_line, overlaid, pick},
    project::Project,
};

/// Every action reaches every system's hooks, and a rewrite does what was asked and nothing else.
///
/// The input is a line each for the host, the hook's home and the tool, the call's fields, a line
/// `--`, and the fields that a hook changes in the call that it is shown.
pub fn calls(data: &[u8]) {
    let text = String::from_utf8_lossy(data);
    let (host, rest) = first_line(&text);
    let (home, rest) = first_line(rest);
    let (tool, rest) = first_line(rest);
    let (fields, changes) = rest.split_once("\n--\n").unwrap_or((rest, ""));
    let named = |name, systems: &[System]| adapter(*pick(name, systems, |one| one.name()));
    let host = named(host, System::ALL);
    let home = named(home, System::SOURCES);
    let known = pick(tool, host.tools.table(), |spec| spec.name).name;
    let tool = if tool.starts_with("mcp__") { tool } else { known };
    let call = ToolCall::new(tool, overlaid(json!({}), fields));
    Project::shared(|project| {
        let at = project.at();
        let actions = analysed(host, &call, at).unwrap_or_default();
        for action in actions.iter().filter(|action| action.kind() != ActionKind::Other) {
            let shown = home.tools.present(action, at);
            let names = home.tools.shown_as(action.kind());
            assert!(!shown.is_empty(), "{} is not shown {action:?}", home.system);
            for shown in shown {
                assert!(names.iter().any(|name| shown.name.starts_with(name)), "{shown:?}");
            }
        }
        let index = changes.len() % actions.len().max(1);
        let Some(old) = actions.get(index) else { return };
        let Ok([mut shown]) = <[_; 1]>::try_from(home.tools.present(old, at)) else { return };
        shown.input = overlaid(shown.input, changes);
        if let Some([new]) = analysed(home, &shown, at).as_deref()
            && new.kind() == old.kind()
        {
            assert_rewritten(host, &call, &actions, index, new, at);
        }
    });
}

/// What a call does, if it is understood. Either way, a gate must get its chance.
pub(crate) fn analysed(host: &Adapter, call: &ToolCall, at: PathBase<'_>) -> Option<Vec<Action>> {
    match host.tools.analyse(call, at) {
        Ok(analysis) => {
            assert_sound(&analysis.actions);
            Some(analysis.actions)
        }
        Err(opaque) => {
            assert!(!opaque.kinds.is_empty(), "no gate would block {call:?}");
            None
        }
    }
}

/// There is an action, and paths are absolute and normalised.
pub(crate) fn assert_sound(actions: &[Action]) {
    assert!(!actions.is_empty(), "no hook would run");
    for file in actions.iter().flat_map(files) {
        let climbs = file.components().any(|part| part == Component::ParentDir);
        assert!(file.is_absolute() && !climbs, "{file:?}");
    }
}

/// If the host agrees to make `call` do `new` in place of `actions[index]`, the result does so.
pub(crate) fn assert_rewritten(
    host: &Adapter,
    call: &ToolCall,
    actions: &[Action],
    index: usize,
    new: &Action,
    at: PathBase<'_>,
) {
    let Ok(input) = host.tools.rewrite(call, index, new, at) else { return };
    assert!(input.is_object() || input == call.input, "no agent takes {input} for {new:?}");
    if matches!(new, Action::Other { .. }) {
        return;
    }
    let rewritten = ToolCall::new(&call.name, input);
    let done = analysed(host, &rewritten, at).unwrap_or_default();
    assert_eq!(done.len(), actions.len(), "{rewritten:?} for {new:?}");
    for (place, (done, old)) in done.iter().zip(actions).enumerate() {
        let wanted = if place == index { new } else { old };
        assert!(does(done, wanted), "{rewritten:?} does {done:?}, not {wanted:?}");
    }
}

/// Whether two actions agree in what a guard rewrites. Limits and ranges are rounded by some hosts.
fn does(done: &Action, wanted: &Action) -> bool {
    let same_text = match (done, wanted) {
        // A tool without a field for the directory gets a `cd`.
        (Action::Run { command: done, .. }, Action::Run { command, cwd, .. }) => {
            done == command || (cwd.is_some() && done.ends_with(&format!(" && {command}")))
        }
        // Formats that are made of rows cannot say how the last one ends.
        (Action::Edit { new: done, .. }, Action::Edit { new, .. }) => {
            done.trim_end_matches('\n') == new.trim_end_matches('\n')
        }
        (Action::Grep { pattern: done, .. }, Action::Grep { pattern: text, .. })
        | (Action::Delegate { task: done, .. }, Action::Delegate { task: text, .. }) => {
            done == text
        }
        (Action::Mcp { arguments: done, .. }, Action::Mcp { arguments, .. }) => done == arguments,
        (Action::Read { .. } | Action::Glob { .. }, _) => done.kind() == wanted.kind(),
        _ => done == wanted,
    };
    same_text && files(done) == files(wanted)
}

/// The files that an action reads or changes.
pub(crate) fn files(action: &Action) -> Vec<&Path> {
    match action {
        Action::Read { path, .. }
        | Action::Write { path, .. }
        | Action::Edit { path, .. }
        | Action::Delete { path } => vec![path],
        Action::Move { from, to } => vec![from, to],
        _ => Vec::new(),
    }
}
