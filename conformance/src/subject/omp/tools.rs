//! Turns a case's actions into omp's tool calls, in each of its edit modes.

use hookspan_core::System;
use serde_json::{Value, json};

use crate::case::{Action, Call, Change, EditMode, Step, rewrite_strings};
use crate::model::{Request, Role, Tools, View};
use crate::subject::patch::{Hunk, envelope, idle_diff, prefixed, shell};

pub(crate) struct OmpTools(pub(crate) EditMode);

impl Tools for OmpTools {
    fn calls(&self, step: &Step, view: &View<'_>) -> Vec<Call> {
        let (None, Some(action)) = (step.via.get(&System::Omp), &step.action) else {
            let mut native = step.via.get(&System::Omp).cloned();
            native.iter_mut().for_each(|call| {
                rewrite_strings(&mut call.input, &|text| fill_tags(text, view.request))
            });
            return native.into_iter().collect();
        };
        vec![match action {
            Action::Run { command, timeout } => {
                Call::new("bash", json!({ "command": command, "timeout": timeout }))
            }
            Action::Read(path) => Call::new("read", json!({ "path": path })),
            Action::Change(Change::Write { path, content }) => write(path, content),
            Action::Change(change) => return self.changes(std::slice::from_ref(change), view),
            Action::Patch(changes) => return self.changes(changes, view),
            Action::Grep { pattern, path } => {
                Call::new("grep", json!({ "pattern": pattern, "path": path }))
            }
            Action::Glob(pattern) => Call::new("glob", json!({ "path": pattern })),
            Action::Delegate { task, agent, .. } => {
                let task = json!({ "task": task, "agent": agent.as_deref().unwrap_or("task") });
                Call::new("task", json!({ "context": "None.", "tasks": [task] }))
            }
            Action::Mcp { server, tool, input } => {
                let name = format!("{server}_{tool}")
                    .to_lowercase()
                    .replace(|c: char| !c.is_ascii_alphanumeric(), "_");
                listed_or_device(&format!("mcp__{name}"), input, view.request)
            }
            Action::Tool(call) => listed_or_device(&call.name, &call.input, view.request),
        }]
    }

    fn closing_call(&self, text: &str, request: &Request) -> Option<Call> {
        request.offers("yield").then(|| Call::new("yield", json!({ "data": text })))
    }
}

impl OmpTools {
    /// As few calls as the mode allows.
    fn changes(&self, changes: &[Change], view: &View<'_>) -> Vec<Call> {
        if self.0 == EditMode::ApplyPatch {
            return vec![Call::new("edit", json!({ "input": envelope(changes, view.project) }))];
        }
        let mut sections = String::new();
        let mut calls = Vec::new();
        for change in changes {
            match self.section(change, view) {
                Some(section) => sections += &section,
                None => calls.push(self.call(change, view)),
            }
        }
        let joined =
            (!sections.is_empty()).then(|| Call::new("edit", json!({ "input": sections })));
        joined.into_iter().chain(calls).collect()
    }

    /// The change as part of an `input` text, in the modes that have one.
    fn section(&self, change: &Change, view: &View<'_>) -> Option<String> {
        let path = change.path();
        let header = || format!("[{path}#{}]\n", tag(path, view.request));
        match (self.0, change) {
            (EditMode::Hashline, Change::Edit { old, new, .. }) => {
                let hunk = Hunk::find(&view.project.join(path), old, new);
                let range = format!("{}.={}", hunk.lines.start, hunk.lines.end - 1);
                Some(match prefixed('+', &hunk.new) {
                    rows if rows.is_empty() => format!("{}CUT {range}\n", header()),
                    rows => format!("{}PUT {range}:\n{rows}", header()),
                })
            }
            (EditMode::Hashline, Change::Move { to, .. }) if to.contains(' ') => {
                Some(format!("{}MV \"{to}\"\n", header()))
            }
            (EditMode::Hashline, Change::Move { to, .. }) => Some(format!("{}MV {to}\n", header())),
            (EditMode::Hashline, Change::Delete { .. }) => Some(format!("{}REM\n", header())),
            (EditMode::Sloppy, Change::Edit { old, new, .. }) => Some(format!(
                "<SM:EDIT path=\"{path}\">\n<SM:FIND>\n{old}\n</SM:FIND>\n<SM:PUT>\n{new}\n</SM:PUT>\n</SM:EDIT>\n"
            )),
            _ => None,
        }
    }

    fn call(&self, change: &Change, view: &View<'_>) -> Call {
        let file = view.project.join(change.path());
        let patch =
            |edit: Value| Call::new("edit", json!({ "path": change.path(), "edits": [edit] }));
        match (self.0, change) {
            (_, Change::Write { path, content }) => write(path, content),
            (EditMode::Patch, Change::Edit { old, new, .. }) => {
                patch(json!({ "op": "update", "diff": Hunk::find(&file, old, new).diff() }))
            }
            (EditMode::Patch, Change::Move { to, .. }) => {
                patch(json!({ "op": "update", "rename": to, "diff": idle_diff(&file) }))
            }
            (EditMode::Patch, Change::Delete { .. }) => patch(json!({ "op": "delete" })),
            (_, Change::Edit { path, old, new }) => {
                Call::new("edit", json!({ "path": path, "old_string": old, "new_string": new }))
            }
            (_, Change::Move { path, to }) => {
                Call::new("bash", json!({ "command": shell("mv", &[path, to]) }))
            }
            (_, Change::Delete { path }) => {
                Call::new("bash", json!({ "command": shell("rm", &[path]) }))
            }
        }
    }
}

fn write(path: &str, content: &str) -> Call {
    Call::new("write", json!({ "path": path, "content": content }))
}

/// omp lists few tools to the model, and mounts the rest as devices that are written to.
fn listed_or_device(name: &str, input: &Value, request: &Request) -> Call {
    if request.offers(name) {
        Call { name: name.into(), input: input.clone() }
    } else {
        write(&format!("xd://{name}"), &input.to_string())
    }
}

/// The newest snapshot tag that a result showed for `path`.
fn tag<'a>(path: &str, request: &'a Request) -> &'a str {
    let name = path.rsplit('/').next().unwrap_or(path);
    let results =
        request.messages.iter().rev().filter(|message| matches!(message.role, Role::Result { .. }));
    let shown = |start: String| {
        results.clone().find_map(|result| {
            result.text.get(result.text.rfind(&start)? + start.len()..)?.get(..4)
        })
    };
    shown(format!("[{path}#")).or_else(|| shown(format!("{name}#"))).unwrap_or("0000")
}

/// Replaces each `{{tag:PATH}}`.
fn fill_tags(text: &str, request: &Request) -> String {
    match text
        .split_once("{{tag:")
        .and_then(|(before, rest)| Some((before, rest.split_once("}}")?)))
    {
        Some((before, (path, after))) => {
            format!("{before}{}{}", tag(path, request), fill_tags(after, request))
        }
        None => text.into(),
    }
}
