//! Answers that omp does not act on.

use oxc_span::Span;

use super::facts::Key;
use crate::rule::rules;

rules! {
    IGNORED_ANSWER: "omp-ignored-answer", Warning,
        "omp does not act on this, and goes ahead.",
        "Return what the event reads: `{ block: true, reason }` or `{ input }` from `tool_call`, `{ content: [{ type: \"text\", text }] }` from `tool_result`.";
}

/// The keys that each event reads in what a handler returns. Other events read none.
const ANSWERS: &[(&str, &[&str])] = &[
    ("tool_call", &["block", "input"]),
    ("tool_result", &["content", "details", "isError"]),
    ("context", &["messages"]),
    ("before_agent_start", &["message", "systemPrompt"]),
    ("input", &["text", "images", "handled"]),
    ("session_stop", &["decision", "continue", "additionalContext"]),
    ("session.compacting", &["context", "prompt", "preserveData"]),
    ("session_before_compact", &["cancel", "compaction"]),
    ("session_before_switch", &["cancel"]),
    ("session_before_branch", &["cancel", "skipConversationRestore"]),
    ("session_before_tree", &["cancel", "summary"]),
    ("user_bash", &["result"]),
    ("user_python", &["result"]),
];

/// Keys that show that an answer is meant to decide something.
const DECISIVE: &[&str] = &[
    "block",
    "blocked",
    "deny",
    "cancel",
    "decision",
    "permissionDecision",
    "hookSpecificOutput",
    "additionalContext",
    "updatedInput",
    "continue",
    "systemPrompt",
];

/// The place and reason, if omp ignores the decision in a returned object.
pub(super) fn ignored(event: &str, keys: &[Key]) -> Option<(Span, String)> {
    let heeded = ANSWERS.iter().find(|(name, _)| *name == event).map_or(&[][..], |(_, keys)| keys);
    let key = |name: &str| keys.iter().find(|key| key.name == name);
    match event {
        "before_provider_request" => return None,
        "tool_result" if key("content").is_some_and(|content| content.is_text) => {
            return Some((
                key("content")?.span,
                "`content` must be a list of blocks, not a string".into(),
            ));
        }
        "session_stop" if keys.len() == 1 && key("continue").is_some() => {
            return Some((
                keys[0].span,
                "`continue` does nothing without `additionalContext`".into(),
            ));
        }
        _ if heeded.iter().any(|name| key(name).is_some()) => return None,
        _ => {}
    }
    let stray = DECISIVE.iter().copied().find_map(key)?;
    Some((stray.span, format!("`{event}` does not read `{}`", stray.name)))
}
