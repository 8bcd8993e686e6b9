//! A handler's `if` that no call can satisfy.

use hookspan_core::Matcher;

use super::{
    entry::{Entry, FileReview},
    matchers,
};
use crate::{agents::claude::home::condition::WITHOUT_PATTERNS, rule::rules};

rules! {
    DEAD_CONDITION: "claude-dead-condition", Error,
        "No call can satisfy this `if`, so the hook never fires.",
        "Give one permission rule, such as `Bash(git *)`, for a tool that the matcher lets through.";
}

pub(super) fn check(review: &mut FileReview<'_>, entry: &Entry<'_>) {
    if let Some(node) = entry.handler.get("if")
        && let Some(why) = node.as_str().and_then(|rule| dead_condition(rule, entry))
    {
        review.report(&DEAD_CONDITION, &node.span, why);
    }
}

fn dead_condition(rule: &str, entry: &Entry<'_>) -> Option<String> {
    let event = entry.row.name;
    if rule.is_empty() || matches!(event, "PreSkillShellCommand" | "PostToolBatch") {
        return None;
    } else if entry.row.subject != Some("tool_name") {
        return Some(format!("{event} has no tool call for `if` to test"));
    }
    let (tool, rest) = rule.split_once('(').unwrap_or((rule, ")"));
    if !rest.ends_with(')') || tool.contains(['|', ',', '*', ' ']) {
        return Some(format!("`{rule}` is not one permission rule"));
    } else if let Some(miss) = matchers::judge_tool(tool) {
        return miss.certain.then(|| format!("`{tool}` is not the full name of a tool"));
    }
    if WITHOUT_PATTERNS.contains(&tool) && !matches!(rest, ")" | "*)") {
        return Some(format!("a pattern never matches a call of {tool}; write `{tool}` alone"));
    }
    let matcher = Matcher::new(entry.matcher());
    let is_agent = |name| matches!(name, "Task" | "Agent");
    let passes = matcher.matches(tool)
        || is_agent(tool) && (matcher.matches("Task") || matcher.matches("Agent"));
    // A matcher that matches no tool at all is reported by another rule.
    let lives = matchers::tool_names().iter().any(|name| matcher.matches(name));
    (!passes && lives)
        .then(|| format!("`if` is about {tool}, which the matcher does not let through"))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use crate::check::claude::sample::with_key;

    #[test]
    fn a_condition_must_be_one_rule_for_a_tool_that_gets_there() {
        for rule in ["Bash|Write", "Bash(", "bash(git *)", "mcp__srv", "Write(*.md)"] {
            assert_eq!(
                with_key("PreToolUse", "Bash", "if", json!(rule)),
                "claude-dead-condition",
                "{rule}"
            );
        }
        assert_eq!(with_key("Stop", "", "if", json!("Bash")), "claude-dead-condition");
        assert_eq!(with_key("PreToolUse", "Bash|Edit", "if", json!("Bash(git commit *)")), "");
    }
}
