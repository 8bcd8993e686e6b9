//! A handler's options: those that keep it from running, and those that mean something else.

use hookspan_core::{
    Matcher, Rule,
    Severity::{Error, Warning},
};

use super::{Entry, FileReview, matchers};
use crate::{
    agents::claude::home::condition::{WITHOUT_PATTERNS, wildcard},
    syntax::document::Node,
};

pub(super) static RULES: &[&Rule] =
    &[&MILLISECONDS, &DEAD_CONDITION, &WRONG_EVENT, &URL_NOT_ALLOWED, &UNEXPANDED, &MERGED];

static MILLISECONDS: Rule = Rule {
    code: "claude-timeout-in-milliseconds",
    severity: Warning,
    consequence: "A timeout is in seconds, so a hook that hangs holds the session for that long.",
    fix: "Divide it by 1000.",
};

static DEAD_CONDITION: Rule = Rule {
    code: "claude-dead-condition",
    severity: Error,
    consequence: "No call can satisfy this `if`, so the hook never fires.",
    fix: "Give one permission rule, such as `Bash(git *)`, for a tool that the matcher lets through.",
};

static WRONG_EVENT: Rule = Rule {
    code: "claude-unsupported-handler",
    severity: Error,
    consequence: "Claude Code skips this type of handler on this event.",
    fix: "Use a command handler.",
};

static URL_NOT_ALLOWED: Rule = Rule {
    code: "claude-url-not-allowed",
    severity: Error,
    consequence: "Claude Code sends nothing to a URL that allowedHttpHookUrls does not list.",
    fix: "Add the URL to that list.",
};

static UNEXPANDED: Rule = Rule {
    code: "claude-unexpanded-variable",
    severity: Warning,
    consequence: "The variable's value is not filled in.",
    fix: "In `args` write ${CLAUDE_PROJECT_DIR} with braces; list a header's variables in allowedEnvVars; write a URL out.",
};

static MERGED: Rule = Rule {
    code: "claude-merged-handler",
    severity: Warning,
    consequence: "Claude Code runs equal commands once, with the options of the last.",
    fix: "Remove one of the two, or make the commands differ.",
};

/// `earlier` holds the handlers before this one under the same event.
pub(super) fn check(review: &mut FileReview<'_>, entry: &Entry<'_>, earlier: &[Entry<'_>]) {
    let Entry { row, handler, .. } = entry;
    if let Some(node) = handler.get("timeout")
        && let Some(seconds) = node.scalar().and_then(|value| value.as_f64())
        // Half an hour, an hour and a day are meant as seconds.
        && seconds >= 1000.0
        && seconds % 250.0 == 0.0
    {
        let minutes = (seconds / 60.0).round();
        review.report(
            &MILLISECONDS,
            &node.span,
            format!("a timeout of {seconds} is {minutes} minutes"),
        );
    }
    if let Some(node) = handler.get("if")
        && let Some(why) = node.as_str().and_then(|rule| dead_condition(rule, entry))
    {
        review.report(&DEAD_CONDITION, &node.span, why);
    }
    if let Some(node) = handler.get("type")
        && let Some(kind @ ("http" | "prompt" | "agent")) = node.as_str()
        && row.name == "SessionStart"
    {
        review.report(&WRONG_EVENT, &node.span, format!("SessionStart takes no {kind} handler"));
    }
    if entry.text("type") == Some("http") {
        check_http(review, entry);
    }
    check_arguments(review, entry);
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
        review.report(
            &MERGED,
            &node.span,
            format!("line {line} has this command with other options"),
        );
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
    // A matcher that is dead by itself has its own finding.
    let lives = matchers::tool_names().iter().any(|name| matcher.matches(name));
    (!passes && lives)
        .then(|| format!("`if` is about {tool}, which the matcher does not let through"))
}

/// The names after each `$` of `text`, and whether each is in braces.
fn variables(text: &str) -> impl Iterator<Item = (&str, bool)> {
    text.split('$').skip(1).filter_map(|rest| {
        let inner = rest.strip_prefix('{');
        let mut names =
            inner.unwrap_or(rest).split(|c: char| !c.is_ascii_alphanumeric() && c != '_');
        let name =
            names.next().filter(|name| name.starts_with(|c: char| c.is_ascii_uppercase()))?;
        Some((name, inner.is_some()))
    })
}

fn check_http(review: &mut FileReview<'_>, entry: &Entry<'_>) {
    let Some((node, url)) = entry.handler.get("url").zip(entry.text("url")) else { return };
    if let Some((name, _)) = variables(url).next() {
        review.report(&UNEXPANDED, &node.span, format!("`${name}` stays as it is in a URL"));
    }
    let allowed = review.run_settings.http_urls.as_ref();
    if allowed.is_some_and(|all| !all.iter().any(|pattern| wildcard(pattern, url))) {
        review.report(&URL_NOT_ALLOWED, &node.span, "this URL is not in allowedHttpHookUrls");
    }
    let listed = entry.handler.get("allowedEnvVars").and_then(Node::items).unwrap_or_default();
    for header in entry.handler.get("headers").map(Node::members).unwrap_or_default() {
        for (name, _) in variables(header.value.as_str().unwrap_or_default()) {
            if !listed.iter().any(|one| one.as_str() == Some(name)) {
                let why = format!("`{name}` is not in allowedEnvVars, so it is sent as empty");
                review.report(&UNEXPANDED, &header.key_span, why);
            }
        }
    }
}

fn check_arguments(review: &mut FileReview<'_>, entry: &Entry<'_>) {
    let Some(args) = entry.handler.get("args").and_then(Node::items) else { return };
    // What follows `-c` is for a shell, which expands it.
    let plain = args.iter().take_while(|arg| !matches!(arg.as_str(), Some("-c" | "-lc" | "-e")));
    for node in entry.handler.get("command").into_iter().chain(plain) {
        let mut names = variables(node.as_str().unwrap_or_default());
        if let Some((name, _)) =
            names.find(|(name, braced)| !(*braced && name.starts_with("CLAUDE_")))
        {
            let why = format!("with `args` there is no shell to expand `${name}`");
            review.report(&UNEXPANDED, &node.span, why);
        }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use crate::check::{
        claude::sample::{handler, with_files},
        sample::codes,
    };

    fn with(event: &str, matcher: &str, key: &str, value: Value) -> String {
        handler(event, matcher, json!({"type": "command", "command": "true", key: value}))
    }

    #[test]
    fn a_round_number_of_milliseconds_is_doubted_and_an_hour_is_not() {
        assert_eq!(with("Stop", "", "timeout", json!(5000)), "claude-timeout-in-milliseconds");
        assert_eq!(with("Stop", "", "timeout", json!(3600)), "");
    }

    #[test]
    fn a_condition_must_be_one_rule_for_a_tool_that_gets_there() {
        for rule in ["Bash|Write", "Bash(", "bash(git *)", "mcp__srv", "Write(*.md)"] {
            assert_eq!(
                with("PreToolUse", "Bash", "if", json!(rule)),
                "claude-dead-condition",
                "{rule}"
            );
        }
        assert_eq!(with("Stop", "", "if", json!("Bash")), "claude-dead-condition");
        assert_eq!(with("PreToolUse", "Bash|Edit", "if", json!("Bash(git commit *)")), "");
    }

    #[test]
    fn an_http_handler_needs_its_event_its_url_and_its_variables() {
        let mut http = json!({"type": "http", "url": "http://localhost/a"});
        assert_eq!(handler("SessionStart", "", http.clone()), "claude-unsupported-handler");
        let allowing =
            |list| with_files("Stop", "", http.clone(), &[("~/.claude/settings.json", list)]);
        assert_eq!(allowing(r#"{"allowedHttpHookUrls": []}"#), "claude-url-not-allowed");
        assert_eq!(allowing(r#"{"allowedHttpHookUrls": ["http://localhost/*"]}"#), "");
        http["headers"] = json!({"Authorization": "Bearer $TOKEN"});
        assert_eq!(handler("Stop", "", http.clone()), "claude-unexpanded-variable");
        http["allowedEnvVars"] = json!(["TOKEN"]);
        assert_eq!(handler("Stop", "", http), "");
    }

    #[test]
    fn arguments_expand_only_claudes_folders_in_braces() {
        assert_eq!(with("Stop", "", "args", json!(["$HOME/a"])), "claude-unexpanded-variable");
        assert_eq!(with("Stop", "", "args", json!(["${CLAUDE_PROJECT_DIR}/a"])), "");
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
