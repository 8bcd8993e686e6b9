//! What a profile says that its agent has, and so which cases are `unsupported` rather than played.

use std::collections::BTreeSet;
use std::path::Path;

use hookspan_core::System;
use serde::Deserialize;
use serde_json::Value;

use super::format::Profile;
use super::tools::uses;
use crate::Case;
use crate::case::{Entry, Permissions, Turn, text_of};

/// The optional parts of Claude Code's settings, as they are spelled there.
const HANDLER_TYPES: [&str; 4] = ["http", "prompt", "agent", "mcp_tool"];
const HANDLER_KEYS: [&str; 8] =
    ["args", "async", "asyncRewake", "continueOnBlock", "if", "once", "onFailure", "shell"];
const SETTINGS_KEYS: [&str; 5] =
    ["allowedHttpHookUrls", "allowManagedHooksOnly", "disableAllHooks", "env", "permissions"];
/// Files that only Claude Code can be expected to read.
const OWN_FOLDERS: [&str; 4] =
    [".claude/agents/", ".claude/commands/", ".claude/plugins/", ".claude/skills/"];

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Claims {
    events: BTreeSet<Event>,
    #[serde(default)]
    features: BTreeSet<Feature>,
}

/// One of Claude Code's events.
#[derive(Debug, PartialEq, Eq, PartialOrd, Ord, Deserialize)]
#[serde(try_from = "String")]
struct Event(String);

impl TryFrom<String> for Event {
    type Error = String;

    fn try_from(name: String) -> Result<Self, String> {
        let events = hookspan_adapters::adapter(System::Claude).home.events();
        among(name, &events.iter().map(|event| event.name).collect::<Vec<_>>()).map(Self)
    }
}

#[derive(Debug, PartialEq, Eq, PartialOrd, Ord, Deserialize)]
#[serde(try_from = "String")]
struct Feature(String);

impl TryFrom<String> for Feature {
    type Error = String;

    fn try_from(name: String) -> Result<Self, String> {
        among(name, &[&HANDLER_TYPES[..], &HANDLER_KEYS, &SETTINGS_KEYS].concat()).map(Self)
    }
}

fn among(name: String, known: &[&str]) -> Result<String, String> {
    if known.contains(&&*name) {
        Ok(name)
    } else {
        Err(format!("`{name}` cannot be claimed; choose from {}", known.join(", ")))
    }
}

impl Claims {
    /// The first event or feature in `settings` that is not claimed. What Claude Code lacks too needs no claim.
    fn lacked_in(&self, settings: &Value) -> Option<String> {
        let hooks = || settings["hooks"].as_object().into_iter().flatten();
        let mut events = hooks().filter_map(|(name, _)| Event::try_from(name.clone()).ok());
        let groups = hooks().filter_map(|(_, groups)| groups.as_array()).flatten();
        let handlers: Vec<_> =
            groups.filter_map(|group| group["hooks"].as_array()).flatten().collect();
        let used = |test: &dyn Fn(&Value) -> bool| handlers.iter().any(|handler| test(handler));
        let types = HANDLER_TYPES.into_iter().filter(|name| used(&|hook| hook["type"] == *name));
        let keys = HANDLER_KEYS.into_iter().filter(|key| used(&|hook| hook.get(key).is_some()));
        let others = SETTINGS_KEYS.into_iter().filter(|key| settings.get(key).is_some());
        let mut features = types.chain(keys).chain(others).map(|name| Feature(name.into()));
        let event = events.find(|event| !self.events.contains(event)).map(|event| event.0);
        event.or_else(|| features.find(|one| !self.features.contains(one)).map(|one| one.0))
    }
}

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
