//! Decides whether a file of the detached copy can be removed.

use hookspan_core::{Hook, System, adapter::Files};
use serde_json::Value;

use crate::{
    agents::adapter,
    migrate::{Plan, remaining},
    own_files::FOLDER,
    project::{
        detached::{self, Digests, Part},
        stored,
    },
    syntax::{document::Document, mentions, text::has_digest},
};

/// What removing a file of the copy would lose.
pub(super) enum CopyState {
    /// Nothing: its original has the same text.
    Spare,
    /// This text, since the original has changed.
    Outdated(String),
    /// The user's edits, the only text of a hook, or a file that a hook at home runs.
    Needed,
}

/// Whether `copy` can be removed. `callers` are the hooks that will remain at home.
pub(super) fn state(copy: &str, part: &Part, callers: &[Hook], plan: &Plan) -> CopyState {
    let text = match stored::read(&plan.places, copy) {
        Ok(Some(text)) => text,
        Ok(None) => return CopyState::Spare,
        Err(_) => return CopyState::Needed,
    };
    let Some(Digests { copy: written, home: copied }) = part.files.get(copy) else {
        return CopyState::Needed;
    };
    let is_called = |hook: &Hook| hook.handler.summary().contains(copy.trim_start_matches("~/"));
    if !has_digest(&text, written) || callers.iter().any(is_called) {
        return CopyState::Needed;
    }
    // The list of hooks is generated and has no single original.
    let Some(copied) = copied else { return CopyState::Spare };
    let Some(home) = part.home_path(copy) else { return CopyState::Needed };
    let Ok(Some(original)) = plan.staged.read(&home) else { return CopyState::Needed };
    if remaining::leads_to(&home, copy, plan) || now_calls(&original, copy, &part.home_text(&text))
    {
        return CopyState::Needed;
    }
    match has_digest(&original, copied) {
        true => CopyState::Spare,
        false if original.contains(FOLDER) => CopyState::Needed,
        false => CopyState::Outdated(text),
    }
}

/// Whether the text of an original names its own `copy`, which its `earlier` text did not.
pub(super) fn now_calls(original: &str, copy: &str, earlier: &str) -> bool {
    let name = copy.rsplit('/').next().unwrap_or(copy);
    let stem = name.rsplit_once('.').map_or(name, |(stem, _)| stem);
    let calls = |text: &str| {
        let mut code = text.lines().filter(|line| !mentions::is_comment(line));
        code.any(|line| line.split_once(FOLDER).is_some_and(|(_, rest)| rest.contains(stem)))
    };
    calls(original) && !calls(earlier)
}

/// Whether the settings in a `list` of hooks, such as `env` or a module's options, are at home too.
pub(super) fn has_settings_at_home(
    system: System,
    list: &str,
    hooks: &[Hook],
    plan: &Plan,
) -> bool {
    let Some(settings) = adapter(system).settings() else {
        let options = |hook: &Hook| hook.module()?.options.clone();
        let at_home = detached::at_home(system, plan.scope, &plan.places);
        let at_home: Vec<_> = at_home.iter().filter_map(options).collect();
        return hooks.iter().filter_map(options).all(|one| at_home.contains(&one));
    };
    let parse = |text: String| Some(Document::parse("", text).ok()?.root.to_value());
    let at_home = settings.write_copy(&[], plan.scope, &plan.places);
    match (parse(list.into()), at_home.ok().and_then(parse)) {
        (Some(Value::Object(listed)), Some(at_home)) => {
            listed.iter().all(|(key, value)| key == "hooks" || at_home[key] == *value)
        }
        _ => false,
    }
}
