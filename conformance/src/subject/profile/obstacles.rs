//! Why the agent of a profile cannot play a case, which is then `unsupported`.

use std::path::Path;

use hookspan_core::System;
use serde_json::Value;

use super::format::Profile;
use super::tools::uses;
use crate::Case;
use crate::case::{Entry, Permissions, Turn, text_of};

/// Files that only Claude Code can be expected to read.
const OWN_FOLDERS: [&str; 4] =
    [".claude/agents/", ".claude/commands/", ".claude/plugins/", ".claude/skills/"];

/// Why the agent cannot play `case`, if it cannot.
pub(super) fn obstacle(profile: &Profile, case: &Case) -> Option<String> {
    let first = beyond_any_profile(case).map(|need| format!("the case needs {need}"));
    first.or_else(|| Some(format!("the profile does not claim {}", unclaimed(profile, case)?)))
}

fn beyond_any_profile(case: &Case) -> Option<&'static str> {
    let mut paths = case.files.0.keys().chain(case.home.0.keys());
    let own_files = paths.any(|path| OWN_FOLDERS.iter().any(|folder| path.starts_with(folder)));
    let own_calls = case.calls().into_iter().any(|step| {
        step.via.contains_key(&System::Claude)
            || step.action.as_ref().and_then(|action| uses(action, Path::new(""))).is_none()
    });
    let one_prompt_a_run = case
        .turns
        .split(|turn| matches!(turn, Turn::Resume))
        .all(|run| matches!(run, [Turn::Prompt { .. }]));
    let needs = [
        (case.dialect != System::Claude, "another system's hooks"),
        (case.home_only.is_some(), "Claude Code itself"),
        (case.args.contains_key(&System::Claude), "Claude Code's own arguments"),
        (own_files || !case.plugin_dirs.is_empty(), "Claude Code's plugins, agents or commands"),
        (own_calls, "Claude Code's own tools"),
        (case.dialog.is_some(), "a user who answers dialogs"),
        (!one_prompt_a_run, "a session that outlasts its prompt"),
    ];
    needs.into_iter().find(|(needed, _)| *needed).map(|(_, need)| need)
}

fn unclaimed(profile: &Profile, case: &Case) -> Option<String> {
    for (path, place) in profile.settings.scopes() {
        let entry = match path.strip_prefix("~/") {
            Some(path) => case.home.0.get(path),
            None => case.files.0.get(path),
        };
        let settings = match entry {
            None => continue,
            Some(_) if place.is_none() => return Some(format!("a place for `{path}`")),
            Some(Entry::Json(settings)) => settings.clone(),
            Some(Entry::Text { text, .. }) => serde_json::from_str(text).unwrap_or_default(),
            Some(Entry::Symlink(_)) => Value::Null,
        };
        if let Some(name) = profile.claims.lacked_in(&settings) {
            return Some(format!("`{name}`"));
        }
    }
    // A read that the harness added is left out for an agent that cannot read.
    let actions = case.calls().into_iter().filter(|step| step.number.is_some());
    let used = actions.filter_map(|step| uses(step.action.as_ref()?, Path::new(""))).flatten();
    if let Some(kind) = used.map(|(kind, _)| kind).find(|kind| !profile.tools.contains_key(kind)) {
        return Some(format!("a `{}` tool", text_of(&serde_json::json!(kind))));
    }
    let needs = [
        (!case.mcp.is_empty() && profile.settings.mcp.is_none(), "a place for `.mcp.json`"),
        (case.turns.len() > 1 && profile.start.resume.is_none(), "`resume`"),
        (case.permissions == Permissions::Asked && profile.start.asked.is_none(), "`asked`"),
    ];
    needs.into_iter().find(|(needed, _)| *needed).map(|(_, need)| need.into())
}
