//! Timeouts, types and options of a handler that do not do what they seem to.

use super::entry::{Entry, FileReview};
use crate::{rule::rules, syntax::document::Node};

rules! {
    MILLISECONDS: "claude-timeout-in-milliseconds", Warning,
        "A timeout is in seconds, so a hook that hangs holds the session for that long.",
        "Divide it by 1000.";
    WRONG_EVENT: "claude-unsupported-handler", Error,
        "Claude Code skips this type of handler on this event.",
        "Use a command handler.";
    MERGED: "claude-merged-handler", Warning,
        "Claude Code runs equal commands once, with the options of the last.",
        "Remove one of the two, or make the commands differ.";
}

/// `earlier` holds the handlers before this one under the same event.
pub(super) fn check(review: &mut FileReview<'_>, entry: &Entry<'_>, earlier: &[Entry<'_>]) {
    let Entry { row, handler, .. } = entry;
    if let Some(node) = handler.get("timeout")
        && let Some(seconds) = node.scalar().and_then(|value| value.as_f64())
        // Round numbers such as 5000 suggest milliseconds. 1800, 3600 and 86400 are meant as seconds.
        && seconds >= 1000.0
        && seconds % 250.0 == 0.0
    {
        let minutes = (seconds / 60.0).round();
        let message = format!("a timeout of {seconds} is {minutes} minutes");
        review.report(&MILLISECONDS, &node.span, message);
    }
    if let Some(node) = handler.get("type")
        && let Some(kind @ ("http" | "prompt" | "agent")) = node.as_str()
        && row.name == "SessionStart"
    {
        review.report(&WRONG_EVENT, &node.span, format!("SessionStart takes no {kind} handler"));
    }
    let value = |one: &Entry<'_>, key| one.handler.get(key).map(Node::to_value);
    let is_twin = |other: &&Entry<'_>| {
        other.text("command") == entry.text("command")
            && other.matcher() == entry.matcher()
            && ["args", "if"].iter().all(|key| value(other, key) == value(entry, key))
            && ["timeout", "async", "onFailure"]
                .iter()
                .any(|key| value(other, key) != value(entry, key))
    };
    if let Some(node) = handler.get("command")
        && let Some(twin) = earlier.iter().rev().take(100).find(is_twin)
    {
        let line = review.document.line(twin.handler);
        let message = format!("line {line} has this command with other options");
        review.report(&MERGED, &node.span, message);
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use crate::check::{claude::sample::with_key, sample::codes};

    #[test]
    fn a_round_number_of_milliseconds_is_doubted_and_an_hour_is_not() {
        assert_eq!(with_key("Stop", "", "timeout", json!(5000)), "claude-timeout-in-milliseconds");
        assert_eq!(with_key("Stop", "", "timeout", json!(3600)), "");
    }

    #[test]
    fn equal_commands_with_other_options_are_merged() {
        let pair = |second: &str| {
            let hooks = [("a", 1), (second, 2)].map(
                |(command, limit)| json!({"type": "command", "command": command, "timeout": limit}),
            );
            let settings = json!({"hooks": {"Stop": [{"hooks": hooks}]}});
            codes(&[(".claude/settings.json", &settings.to_string())])
        };
        assert_eq!(pair("a"), "claude-merged-handler");
        assert_eq!(pair("b"), "");
    }
}
