//! JSON answers that Claude Code ignores in part or in whole.

use hookspan_core::Rule;
use serde_json::Value;

use super::guards::CANNOT_BLOCK;
use crate::{
    agents::claude::home::stdout::Output,
    check::script::program::{Finding, Use, serves_other_events, without_computed},
    command::table::{Objection, Row},
    rule::rules,
    syntax::program::{PrintedObject, Program},
};

rules! {
    MISPLACED: "claude-misplaced-decision", Warning,
        "Claude Code ignores the key at this level, so the answer decides nothing.",
        r#"Write {"hookSpecificOutput": {"hookEventName": "PreToolUse", "permissionDecision": "deny"}}; `decision`, `reason` and `continue` go at the top."#;
    VOID: "claude-void-answer", Warning,
        "Claude Code throws the whole answer away, a refusal included, and goes ahead.",
        "Print one JSON object and nothing else, with the exact names and values that the event takes.";
}

/// Keys that count only inside `hookSpecificOutput`.
const INNER: [&str; 6] = [
    "permissionDecision",
    "additionalContext",
    "updatedInput",
    "updatedToolOutput",
    "behavior",
    "block",
];

pub(crate) fn check(program: &Program, uses: &[Use]) -> Vec<Finding> {
    let mut found = Vec::new();
    for PrintedObject { json, span } in &program.answers {
        let inner = &json["hookSpecificOutput"];
        let stray = INNER.iter().find(|key| json.get(key).is_some() && inner.get(key).is_none());
        let is_general = serves_other_events(program, uses);
        let verdicts: Option<Vec<_>> = uses.iter().map(|one| judge(json, one.row)).collect();
        let finding = match stray {
            None if json.is_null() => Some((&VOID, "this is not valid JSON".into())),
            Some(&"block") => Some((&MISPLACED, "an answer has no key `block`".into())),
            Some(key) => Some((&MISPLACED, format!("`{key}` is outside `hookSpecificOutput`"))),
            None if is_general => None,
            None => verdicts.and_then(|all| all.into_iter().next()),
        };
        found.extend(finding.map(|(rule, message)| (rule, span.clone(), message)));
    }
    if !uses.is_empty() {
        let why = "this text is printed before the answer";
        found.extend(program.preambles.iter().map(|span| (&VOID, span.clone(), why.into())));
    }
    found
}

fn judge(json: &Value, row: &Row) -> Option<(&'static Rule, String)> {
    let event = row.name;
    let inner = &json["hookSpecificOutput"];
    if row.objection != Objection::NeedsJson && inner["decision"].is_string() {
        return Some((&MISPLACED, "`decision` is inside `hookSpecificOutput`".into()));
    } else if let Output::Invalid(why) =
        Output::read(&without_computed(json, event).to_string(), row)
    {
        return Some((&VOID, why));
    }
    let blocks = json["decision"] == "block";
    let why = match row.objection {
        Objection::BlocksCall if json["continue"] == false && !blocks && inner.is_null() => {
            "after `continue: false` the tool still runs".into()
        }
        Objection::BlocksCall => return None,
        _ if inner.get("permissionDecision").is_some() => {
            format!("`permissionDecision` means nothing on {event}")
        }
        Objection::Ignored | Objection::NeedsJson if blocks => {
            format!("`decision: \"block\"` stops nothing on {event}")
        }
        _ => return None,
    };
    Some((&CANNOT_BLOCK, why))
}

#[cfg(test)]
mod tests {
    use crate::check::claude::sample::{command, script};

    /// Prints `json` in each way that is understood.
    fn check(event: &str, json: &str, expected: &str) {
        for text in [
            format!("#!/bin/sh\necho '{json}'"),
            format!("#!/bin/sh\ncat <<E\n{json}\nE"),
            format!("#!/bin/sh\njq -n '{json}'"),
            format!(
                "#!/usr/bin/python3\nout = {}\nprint(json.dumps(out))",
                json.replace("false", "False")
            ),
            format!("#!/usr/bin/node\nconsole.log(JSON.stringify({json}))"),
        ] {
            assert_eq!(script(event, "", "a", &text), expected, "{text}");
        }
    }

    const DENY: &str =
        r#"{"hookSpecificOutput": {"hookEventName": "PreToolUse", "permissionDecision": "deny"}}"#;

    #[test]
    fn working_answers_raise_nothing() {
        check("PreToolUse", DENY, "");
        check("Stop", r#"{"decision": "block", "reason": "more"}"#, "");
        assert_eq!(command("Stop", "", r#"printf '{"decision": "%s"}\n' "$a""#), "");
        assert_eq!(command("Stop", "", r#"echo '{"decision": "deny"}' >> log"#), "");
    }

    #[test]
    fn a_key_at_the_wrong_level_decides_nothing() {
        check("PreToolUse", r#"{"permissionDecision": "deny"}"#, "claude-misplaced-decision");
        check(
            "Stop",
            r#"{"hookSpecificOutput": {"decision": "block"}}"#,
            "claude-misplaced-decision",
        );
    }

    #[test]
    fn one_wrong_field_or_a_greeting_voids_an_answer() {
        check("PreToolUse", r#"{"decision": "deny"}"#, "claude-void-answer");
        check(
            "PreToolUse",
            r#"{"hookSpecificOutput": {"permissionDecision": "deny"}}"#,
            "claude-void-answer",
        );
        check("PostToolUse", DENY, "claude-void-answer");
        assert_eq!(command("Stop", "", r#"echo '{"decision": "block",}'"#), "claude-void-answer");
        assert_eq!(
            command("Stop", "", r#"echo hi; echo '{"decision": "block"}'"#),
            "claude-void-answer"
        );
    }

    #[test]
    fn an_answer_needs_an_event_that_heeds_it() {
        check("SessionStart", r#"{"decision": "block"}"#, "claude-cannot-block");
        check("PreToolUse", r#"{"continue": false}"#, "claude-cannot-block");
    }
}
