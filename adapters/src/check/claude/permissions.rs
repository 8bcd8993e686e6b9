//! A `deny` or `ask` rule that no call can match.

use super::{entry::FileReview, matchers};
use crate::{
    agents::claude::{
        permissions::rule::{self, Rule},
        source::permissions,
    },
    rule::rules,
};

rules! {
    DEAD_RULE: "claude-dead-rule", Warning,
        "No call can match this permission rule, so it protects nothing.",
        "Correct it or remove it. `hookspan fire PreToolUse` tries the rules on a call.";
}

pub(super) fn check(review: &mut FileReview<'_>) {
    for (_, node) in permissions::entries(review.document) {
        let valid = node.as_str().filter(|written| rule::flaw(written).is_none());
        if let Some(why) = valid.and_then(|it| rule::why_dead(it).or_else(|| unknown_tool(it))) {
            review.report(&DEAD_RULE, &node.span, why);
        }
    }
}

fn unknown_tool(written: &str) -> Option<String> {
    let tool = Rule::read(written)?.tool;
    let is_one_tool = !tool.starts_with("mcp__") && !tool.contains('*');
    matchers::judge_tool(tool).filter(|miss| is_one_tool && miss.certain).map(|miss| miss.why)
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use crate::check::sample::codes;

    #[test]
    fn a_rule_that_cannot_match_or_be_parsed_is_reported() {
        let of = |rule: &str| {
            let settings = json!({"permissions": {"deny": [rule]}}).to_string();
            codes(&[(".claude/settings.json", &settings)])
        };
        for rule in ["Write(.env)", "Grep(src/**)", "Read(../a)", "Agent(a*)", "Bsah(rm *)"] {
            assert_eq!(of(rule), "claude-dead-rule", "{rule}");
        }
        assert_eq!(of("Bash(rm *"), "claude-invalid-rule");
        for rule in ["Edit(.env)", "mcp__srv", "B*h", "Grep(pattern:key*)", "Task(Explore)"] {
            assert_eq!(of(rule), "", "{rule}");
        }
    }
}
