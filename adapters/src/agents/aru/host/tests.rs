//! Tests of the answers that the shim gets.

use std::{sync::Arc, time::Duration};

use hookspan_core::{
    Decision, Outcome, ToolResult,
    adapter::{Failure, Link},
};
use serde_json::json;

use super::*;
use crate::fixture::Hooks;

struct Nobody;

impl Link for Nobody {
    fn request(&self, _: Value, _: Duration) -> Result<Value, Failure> {
        Err(Failure::Error("no shim".into()))
    }

    fn notify(&self, _: Value) {}
}

fn check(mut message: Value, outcome: Outcome) -> (Value, Vec<Kind>) {
    message["session"] = json!({"id": "s", "cwd": "/p"});
    let hooks = Hooks::new(move |_| outcome.clone());
    (Shim::new(Arc::new(Nobody)).answer(message, &hooks).unwrap(), hooks.kinds())
}

#[test]
fn no_objection_grants_nothing() {
    let before = json!({"event": "before", "id": "1", "name": "bash", "input": {"command": "ls"}});
    assert_eq!(check(before, Outcome::default()), (json!({}), vec![Kind::BeforeTool]));
}

#[test]
fn a_deferred_call_is_blocked_and_ends_the_turn() {
    let before = json!({"event": "before", "name": "bash", "input": {}});
    let (answer, _) = check(before, Outcome::decided(Decision::Defer, "later"));
    assert_eq!(answer["block"], "later");
    assert!(answer["halt"].is_string());
}

#[test]
fn a_slash_command_is_checked_before_its_prompt() {
    let prompt = json!({"event": "prompt", "prompt": "/ship it", "system_prompt": ""});
    let refused = check(prompt.clone(), Outcome::decided(Decision::Ask, "sure?"));
    assert_eq!(refused, (json!({"block": "sure?"}), vec![Kind::SlashCommand]));
    let (_, raised) = check(prompt, Outcome::default());
    assert_eq!(raised, [Kind::SlashCommand, Kind::SystemPrompt, Kind::PromptSubmit]);
}

#[test]
fn a_redacted_failure_keeps_its_exit_code() {
    let mut outcome = Outcome::default();
    outcome.rewrites.result = Some(ToolResult::new("***", true));
    let call = json!({"name": "bash", "input": {"command": "x"}});
    let after =
        json!({"event": "after", "call": call, "result": "key\nExit code: 3", "raised": false});
    let expected = json!({"result": "***\nExit code: 3", "failed": true});
    assert_eq!(check(after, outcome), (expected, vec![Kind::ToolFailed]));
}

#[test]
fn costly_reports_are_wanted_only_when_a_hook_listens() {
    let request = json!({"event": "request", "session": {"id": "s", "cwd": "/p"}});
    let answer = Shim::new(Arc::new(Nobody)).answer(request, &Hooks::on(Kind::History, |_| {}));
    assert_eq!(answer.unwrap()["wanted"], json!(["history"]));
}

#[test]
fn a_failed_request_is_named_by_its_status() {
    let hooks = Hooks::new(|_| Outcome::default());
    let session = json!({"id": "s", "cwd": "/p"});
    let failed =
        json!({"event": "stop_failed", "error": "Slow down", "status": 429, "session": session});
    Shim::new(Arc::new(Nobody)).answer(failed, &hooks).unwrap();
    let error = "rate_limit: Slow down".into();
    assert_eq!(hooks.seen.take()[0].payload, Payload::Failure { error });
}
