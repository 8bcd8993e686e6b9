//! Runs permission hooks before the call and not at its dialog, so that their refusal always holds.
//!
//! Claude Code opens its dialog while those hooks run, and the first answer counts. It does not say
//! beforehand whether it will ask, so that is predicted. Where it asks unexpectedly, the hooks run then.

use std::{io, path::Path};

use hookspan_core::{
    Decision, EventKind as Kind, Places, ToolCall,
    adapter::{EventError, PathBase},
    engine::Note,
};
use serde_json::{Value, json};

use super::{agent::places, capabilities::ASKED_EARLY};
use crate::{
    agents::claude::{TABLE, home::condition, source::settings},
    command::{
        home::payload::uuid,
        host::{agent_process, incoming::Incoming},
    },
    syntax::{document, shell::Script},
};

/// Commands that Claude Code runs without asking.
const READ_ONLY: [&str; 16] = [
    "cat",
    "cd",
    "diff",
    "echo",
    "find",
    "git diff",
    "git log",
    "git show",
    "git status",
    "grep",
    "head",
    "ls",
    "pwd",
    "tail",
    "true",
    "wc",
];

fn early_answer(event: &Incoming<'_>, call: &ToolCall) -> io::Result<Note> {
    event.note(&format!("approval {} {}", call.name, uuid(&call.input)))
}

/// Whether a hook might refuse an approval.
pub(super) fn is_guarded(event: &Incoming<'_>) -> bool {
    event.hooks.listens(Kind::PermissionAsked, &event.session)
        && event.hooks.may_suffer(&ASKED_EARLY)
}

/// Blocks `call` if Claude Code may ask for it and a hook refuses. Any other answer is kept for the dialog:
/// an approval now would pass over Claude Code's own hooks there.
pub(super) fn decide_early(event: &mut Incoming<'_>, call: &ToolCall) -> Result<(), EventError> {
    match event.draft.answer.decision {
        Decision::Ask => {}
        Decision::None if may_ask(event, call) => {}
        _ => return Ok(()),
    }
    let mut message = event.message.clone();
    message["hook_event_name"] = "PermissionRequest".into();
    let Some(mut request) = Incoming::open(&TABLE, event.transcript, message, event.hooks)? else {
        return Ok(());
    };
    request.session = event.session.clone();
    request.permission(call.clone());
    let keys = request.row.keys;
    let answer = request.finish();
    let said = keys.read(&answer);
    if said.decision == Decision::Deny {
        event.draft.block(said.reason.unwrap_or_default());
        event.draft.answer.input = None;
        event.draft.answer.halt = said.halt;
        said.notice.into_iter().for_each(|notice| event.draft.notify(notice));
    } else {
        // Without the note, the hooks run again at the dialog.
        early_answer(event, call).and_then(|note| note.write(&answer.to_string())).ok();
    }
    Ok(())
}

/// Gives the answer that the hooks gave before the call, and says whether they were asked then.
pub(super) fn replay(event: &mut Incoming<'_>, call: &ToolCall) -> bool {
    let kept = early_answer(event, call).ok().and_then(|note| note.take());
    let Some(answer) = kept.and_then(|text| serde_json::from_str(&text).ok()) else { return false };
    let mut said = event.row.keys.read(&answer);
    said.notice.take().into_iter().for_each(|notice| event.draft.notify(notice));
    event.draft.answer = said;
    true
}

fn may_ask(event: &Incoming<'_>, call: &ToolCall) -> bool {
    let places = places();
    let mut rules = Rules::load(&places);
    rules.allow.extend(allowed_by_arguments(&agent_process::own_arguments(&TABLE)));
    let mode = event.session.permission_mode.as_deref().unwrap_or_default();
    rules.may_ask(call, mode, PathBase::new(&event.session.cwd, &places.home), &places.project)
}

/// The rules that follow `--allowedTools`.
fn allowed_by_arguments(arguments: &[String]) -> Vec<String> {
    let mut rules = Vec::new();
    let mut is_listing = false;
    for argument in arguments {
        let mut list = argument.as_str();
        if argument.starts_with('-') {
            let (flag, value) = argument.split_once('=').unwrap_or((argument, ""));
            is_listing = matches!(flag, "--allowedTools" | "--allowed-tools");
            list = value;
        }
        let mut is_in_brackets = false;
        let separates = |c: char| {
            is_in_brackets = c == '(' || is_in_brackets && c != ')';
            !is_in_brackets && matches!(c, ',' | ' ')
        };
        if is_listing {
            rules.extend(list.split(separates).filter(|rule| !rule.is_empty()).map(String::from));
        }
    }
    rules
}

/// The user's permission rules.
#[derive(Default)]
struct Rules {
    allow: Vec<String>,
    ask: Vec<String>,
}

impl Rules {
    fn load(places: &Places) -> Self {
        let mut rules = Self::default();
        for place in settings::files(places).unwrap_or_default() {
            let document = document::load(&places.resolve(&place.file));
            let found = document.and_then(|one| Some(one.root.get("permissions")?.to_value()));
            let permissions = found.unwrap_or_default();
            for (key, all) in [("allow", &mut rules.allow), ("ask", &mut rules.ask)] {
                let listed = permissions[key].as_array().into_iter().flatten();
                all.extend(listed.filter_map(Value::as_str).map(String::from));
            }
        }
        rules
    }

    fn may_ask(&self, call: &ToolCall, mode: &str, at: PathBase<'_>, project: &Path) -> bool {
        let any_fits = |rules: &[String], call: &ToolCall| {
            rules.iter().any(|rule| {
                let server = format!("{}__", rule.trim_end_matches("__*"));
                call.name.starts_with(&server) || condition::matches(rule, call, at, project)
            })
        };
        if any_fits(&self.ask, call) {
            return true;
        }
        if matches!(mode, "bypassPermissions" | "dontAsk") {
            return false;
        }
        let is_allowed = |call: &ToolCall| any_fits(&self.allow, call);
        let named = ["file_path", "notebook_path", "path"].map(|key| call.input[key].as_str());
        let path = at.absolute(named.into_iter().flatten().next().unwrap_or("."));
        let is_inside = path.starts_with(project);
        match call.name.as_str() {
            "Bash" | "Monitor" => {
                let script = Script::parse(call.input["command"].as_str().unwrap_or_default());
                script.commands.iter().any(|command| {
                    let words: Vec<_> = command.words.iter().map(|word| &*word.text).collect();
                    let line = words.join(" ");
                    let starts_with = |known| format!("{line} ").starts_with(&format!("{known} "));
                    let only_reads =
                        command.redirections.is_empty() && READ_ONLY.iter().any(starts_with);
                    !only_reads && !is_allowed(&ToolCall::new("Bash", json!({"command": line})))
                })
            }
            "Write" | "Edit" | "NotebookEdit" => {
                // A rule on `Edit` covers every tool that changes a file.
                let edit = ToolCall::new("Edit", json!({"file_path": path}));
                !(mode == "acceptEdits" && is_inside || is_allowed(call) || is_allowed(&edit))
            }
            "Read" | "Grep" | "Glob" => !is_inside && !is_allowed(call),
            "WebFetch" | "WebSearch" | "PowerShell" => !is_allowed(call),
            name => name.starts_with("mcp__") && !is_allowed(call),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_call_may_be_asked_for_unless_all_of_it_is_allowed_or_only_reads() {
        let arguments = ["-p", "--allowedTools", "Bash(git add *),mcp__a", "Edit(*.md)", "-c", "x"];
        let allow = allowed_by_arguments(&arguments.map(String::from));
        let rules = Rules { allow, ask: vec!["Bash(ls secret)".into()] };
        let at = PathBase::new(Path::new("/p"), Path::new("/h"));
        for (mode, tool, text, is_asked) in [
            ("default", "Bash", "git add a && ls", false),
            ("default", "Bash", "git add a && touch b", true),
            ("default", "Bash", "echo a > b", true),
            ("default", "Bash", "ls secret", true),
            ("bypassPermissions", "Bash", "touch b", false),
            ("default", "Write", "/p/a.md", false),
            ("default", "Write", "/p/a.txt", true),
            ("acceptEdits", "Write", "/p/a.txt", false),
            ("acceptEdits", "Write", "/h/a.txt", true),
            ("default", "Read", "/p/a", false),
            ("default", "Read", "/h/a", true),
            ("default", "mcp__a__do", "", false),
            ("default", "mcp__ab__do", "", true),
        ] {
            let call = ToolCall::new(tool, json!({"command": text, "file_path": text}));
            assert_eq!(rules.may_ask(&call, mode, at, at.cwd), is_asked, "{mode} {tool} {text}");
        }
    }
}
