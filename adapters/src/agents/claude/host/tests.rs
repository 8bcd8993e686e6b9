//! Answers to payloads that Claude Code 2.1.358 sent.

use hookspan_core::{Decision, Event, KeepGoing, Outcome, Payload};
use serde_json::json;

use super::*;
use crate::fixture::Hooks;

fn answer(
    name: &str,
    mut message: Value,
    change: impl Fn(&Event, &mut Outcome) + 'static,
) -> Value {
    message["hook_event_name"] = name.into();
    message["prompt"] = "hi".into();
    message["session_id"] = "no-such-session".into();
    message["cwd"] = "/p".into();
    let hooks = Hooks::new(move |event| {
        assert!(capabilities::CAPABILITIES.event(event.kind).is_some(), "{:?}", event.kind);
        let mut outcome = Outcome::default();
        change(event, &mut outcome);
        outcome
    });
    (TABLE.open)().answer(message, &hooks).unwrap()
}

fn bash() -> Value {
    json!({"tool_name": "Bash", "tool_input": {"command": "ls"}, "tool_use_id": "t"})
}

#[test]
fn no_objection_says_nothing() {
    for spec in &crate::agents::claude::events::SPECS {
        assert_eq!(answer(spec.name, bash(), |_, _| {}), Value::Null, "{}", spec.name);
    }
}

#[test]
fn a_rewrite_grants_nothing() {
    let said = answer("PreToolUse", bash(), |event, outcome| match &event.payload {
        Payload::ShellEnv { command, .. } => {
            outcome.rewrites.command = Some(format!("{command} -a"))
        }
        _ => outcome.rewrites.input = Some(json!({"command": "ls -l"})),
    });
    let expected = json!({"hookEventName": "PreToolUse", "updatedInput": {"command": "ls -l -a"}});
    assert_eq!(said, json!({"hookSpecificOutput": expected}));
}

#[test]
fn a_refusal_without_a_reason_is_still_well_typed() {
    let deny = |_: &Event, outcome: &mut Outcome| outcome.decision = Decision::Deny;
    let said = ["PreToolUse", "PermissionRequest", "UserPromptSubmit", "PreCompact"]
        .map(|name| answer(name, bash(), deny).to_string());
    insta::assert_snapshot!(said.join("\n"), @r#"
    {"hookSpecificOutput":{"hookEventName":"PreToolUse","permissionDecision":"deny","permissionDecisionReason":"Blocked by a hook"}}
    {"hookSpecificOutput":{"hookEventName":"PermissionRequest","decision":{"behavior":"deny","message":"Blocked by a hook"}}}
    {"decision":"block","reason":"Blocked by a hook"}
    {"decision":"block","reason":"Blocked by a hook"}
    "#);
}

#[test]
fn context_at_a_stop_forces_no_round_unless_a_hook_asks_for_one() {
    let say = |going: bool| {
        answer("Stop", json!({}), move |event, outcome| {
            if event.kind == Kind::Stop {
                outcome.context.push("note".into());
                outcome.keep_going = going.then(|| KeepGoing { message: "more".into(), cap: None });
            }
        })
    };
    assert_eq!(say(false), json!({"systemMessage": "note"}));
    assert_eq!(say(true), json!({"decision": "block", "reason": "note\n\nmore"}));
}

#[test]
fn a_redacted_secret_is_in_no_field_of_the_answer() {
    let cell = json!({"cellType": "code", "source": "SECRET", "cell_id": "c1"});
    for (tool, response) in [
        ("Bash", json!({"stdout": "a", "stderr": "SECRET", "interrupted": false})),
        ("Read", json!({"type": "text", "file": {"filePath": "a", "content": "SECRET"}})),
        ("Read", json!({"type": "notebook", "file": {"filePath": "a", "cells": [cell]}})),
        ("Grep", json!({"mode": "content", "filenames": [], "content": "a:1:SECRET"})),
        ("Glob", json!({"filenames": ["SECRET"]})),
        (
            "Agent",
            json!({"status": "completed", "prompt": "SECRET", "content": [{"type": "text", "text": "SECRET"}]}),
        ),
        ("NotebookEdit", json!({"new_source": "SECRET", "updated_file": "SECRET"})),
        ("mcp__srv__do", json!([{"type": "text", "text": "SECRET"}])),
        ("Newer", json!({"deep": [{"note": "SECRET"}]})),
    ] {
        let message = json!({"tool_name": tool, "tool_input": {"file_path": "/p/a"}, "tool_response": response});
        let said = answer("PostToolUse", message, |event, outcome| {
            if let Payload::ToolResult { result, .. } = &event.payload {
                let text = result.text.replace("SECRET", "[hidden]");
                outcome.rewrites.result = Some(ToolResult::new(text, false));
            }
        });
        let new = &said["hookSpecificOutput"]["updatedToolOutput"];
        assert!(results::fits(tool, new) && new.to_string().contains("[hidden]"), "{tool}: {said}");
        assert!(!said.to_string().contains("SECRET"), "{tool}: {said}");
    }
}
