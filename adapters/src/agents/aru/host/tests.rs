//! Tests of the answers that the shim gets.

use std::{cell::RefCell, sync::Arc, time::Duration};

use hookspan_core::{
    ToolDefinition, ToolResult,
    adapter::{Failure, Link, Services},
};
use serde_json::json;

use super::*;

struct Nobody;

impl Link for Nobody {
    fn request(&self, _: Value, _: Duration) -> Result<Value, Failure> {
        Err(Failure::Error("no shim".into()))
    }

    fn notify(&self, _: Value) {}
}

struct Fixed(Outcome, RefCell<Vec<Event>>);

impl Dispatch for Fixed {
    fn dispatch(&self, event: &Event) -> Outcome {
        self.1.borrow_mut().push(event.clone());
        self.0.clone()
    }

    fn listens(&self, kind: Kind, _: &Session) -> bool {
        kind == Kind::History
    }

    fn tools(&self, _: &Session) -> Vec<ToolDefinition> {
        Vec::new()
    }

    fn call_tool(&self, name: &str, _: &Value, _: &Session) -> ToolResult {
        ToolResult::new(name, true)
    }

    fn end_session(&self) {}
}

fn check(mut message: Value, outcome: Outcome) -> (Value, Vec<Kind>) {
    message["session"] = json!({"id": "s", "cwd": "/p"});
    let hooks = Fixed(outcome, RefCell::default());
    let answer = Shim::new(Arc::new(Nobody)).answer(message, &hooks).unwrap();
    (answer, hooks.1.take().iter().map(|event| event.kind).collect())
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
    assert_eq!(answer, json!({"block": "later", "halt": ""}));
}

#[test]
fn a_question_about_a_prompt_blocks_it_before_its_command_is_raised() {
    let prompt = json!({"event": "prompt", "prompt": "/ship it", "system_prompt": ""});
    let refused = check(prompt.clone(), Outcome::decided(Decision::Ask, "sure?"));
    assert_eq!(refused, (json!({"block": "sure?"}), vec![Kind::PromptSubmit]));
    let (_, raised) = check(prompt, Outcome::default());
    assert_eq!(raised, [Kind::PromptSubmit, Kind::SlashCommand, Kind::SystemPrompt]);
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
    assert_eq!(
        check(json!({"event": "request"}), Outcome::default()).0["wanted"],
        json!(["history"])
    );
}

#[test]
fn a_failed_request_is_named_by_its_status() {
    let hooks = Fixed(Outcome::default(), RefCell::default());
    let session = json!({"id": "s", "cwd": "/p"});
    let failed =
        json!({"event": "stop_failed", "error": "Slow down", "status": 429, "session": session});
    Shim::new(Arc::new(Nobody)).answer(failed, &hooks).unwrap();
    assert_eq!(
        hooks.1.take()[0].payload,
        Payload::Failure { error: "rate_limit: Slow down".into() }
    );
}

#[test]
fn a_guard_that_was_not_given_the_conversation_lets_nothing_through() {
    struct Reads<'a>(&'a Shim);

    impl Dispatch for Reads<'_> {
        fn dispatch(&self, event: &Event) -> Outcome {
            assert_eq!(self.0.history(&event.session, 0), []);
            Outcome::default()
        }

        fn listens(&self, _: Kind, _: &Session) -> bool {
            true
        }

        fn tools(&self, _: &Session) -> Vec<ToolDefinition> {
            Vec::new()
        }

        fn call_tool(&self, name: &str, _: &Value, _: &Session) -> ToolResult {
            ToolResult::new(name, true)
        }

        fn end_session(&self) {}
    }

    let shim = Shim::new(Arc::new(Nobody));
    let before = json!({"event": "before", "name": "bash", "session": {"id": "s", "cwd": "/p"}});
    assert!(shim.answer(before, &Reads(&shim)).unwrap_err().contains("the conversation"));
}
