//! Handlers that cannot start, matchers that fit no tool, and keys that Codex ignores.

use hookspan_core::{Hook, Rule, adapter::Home};

use crate::{
    agents::codex::{TABLE, rules},
    rule::rules,
};

rules! {
    CANNOT_START: "codex-cannot-start", Warning,
        "The hook fails, and Codex goes ahead without it.",
        "Restore or install what is named, or correct the command.";
    UNKNOWN_NAME: "codex-unknown-name", Warning,
        "No built-in tool of Codex fits the matcher, so the hooks never fire for what it means.",
        "Match `Bash` for commands and for reading files, and `apply_patch` for changes to files.";
    IGNORED_KEY: "codex-ignored-key", Warning,
        "This key is Claude Code's. Codex passes over it, and runs the command as if it were not there.",
        "Do in the command what the key was meant to do.";
}

pub(super) fn check(hook: &Hook) -> Vec<(&'static Rule, String)> {
    let keys = ["if", "args", "asyncRewake", "once"]
        .into_iter()
        .filter(|key| hook.extra.contains_key(*key));
    let mut found: Vec<_> =
        keys.map(|key| (&IGNORED_KEY, format!("Codex has no `{key}`"))).collect();
    let (matcher, written) =
        (TABLE.matcher(hook.matcher.as_deref()), hook.matcher.as_deref().unwrap_or_default());
    let fits =
        written.contains("mcp") || TABLE.tools.names().iter().any(|name| matcher.matches(name));
    match (hook.event.as_deref().and_then(|event| TABLE.row(event)?.subject), matcher.error()) {
        (Some(_), Some(why)) => {
            found.push((&rules::SKIPPED, format!("`{written}` is not a valid regex ({why})")))
        }
        (Some("tool_name"), _) if !fits => {
            found.push((&UNKNOWN_NAME, format!("`{written}` fits no tool")))
        }
        _ => {}
    }
    found
}
