//! How the script tells conversations apart, and that all model APIs read alike.

use std::path::Path;

use serde_json::{Value, json};

use super::{Request, Role, Script, Tools, View, anthropic, gemini, openai, responses};
use crate::case::{Call, Part, Step, Thread, sample};

/// Names each call after its step's number.
struct Numbered;

impl Tools for Numbered {
    fn calls(&self, step: &Step, _: &View<'_>) -> Vec<Call> {
        vec![Call::new(&step.number.unwrap().to_string(), json!({}))]
    }
}

fn script(fields: Value) -> Script {
    let case = sample(fields).unwrap();
    let mut script = Script::new(&case, Box::new(Numbered), Path::new(""));
    script.begin(&case.turns[0]);
    script
}

/// Sends the user's `texts` with a reply between each two, and gives the thread and the text or call in the answer.
fn ask(script: &mut Script, tools: &[&str], texts: &[&str]) -> (Thread, String) {
    let mut request =
        Request { tools: tools.iter().map(|tool| (*tool).into()).collect(), ..Request::default() };
    for text in texts {
        request.push(Role::User, (*text).into());
        request.push(Role::Assistant, String::new());
    }
    let said = match script.answer(request) {
        Ok(answer) => answer.text.unwrap_or_else(|| answer.calls[0].1.name.clone()),
        Err(status) => status.to_string(),
    };
    (script.requests.last().unwrap().thread, said)
}

#[test]
fn subagents_and_errands_do_not_use_up_the_main_replies() {
    let mut script = script(
        json!({ "steps": [{ "delegate": "job", "steps": [{ "run": "a" }] }, { "run": "b" }] }),
    );
    assert_eq!(ask(&mut script, &["t"], &["prompt"]), (Thread::Main, "1".into()));
    assert_eq!(ask(&mut script, &[], &["prompt"]).0, Thread::Side);
    assert_eq!(ask(&mut script, &["t"], &["do the job"]), (Thread::Subagent, "2".into()));
    assert_eq!(ask(&mut script, &["t"], &["do the job"]), (Thread::Subagent, "done".into()));
    assert_eq!(
        ask(&mut script, &["t"], &["prompt", "the job is done"]),
        (Thread::Main, "3".into())
    );
}

#[test]
fn a_marker_quoted_as_feedback_does_not_make_a_request_a_judges() {
    let judges = json!([{ "marker": "J1", "answers": ["one"] }, { "marker": "J2", "answers": ["two", 500] }]);
    let mut script = script(json!({ "judges": judges }));
    assert_eq!(ask(&mut script, &["t"], &["prompt", "[J1]: no"]).0, Thread::Main);
    assert_eq!(ask(&mut script, &[], &["prompt", "[J1]: no", "J2"]), (Thread::Judge, "two".into()));
    assert_eq!(ask(&mut script, &["t"], &["J2"]), (Thread::Judge, "500".into()));
    assert_eq!(ask(&mut script, &[], &["J2"]), (Thread::Judge, "500".into()));
}

#[test]
fn all_apis_keep_the_models_own_words_apart_from_what_it_is_shown() {
    let messages = (anthropic::API.read)(json!({ "system": [{ "text": "rules" }], "messages": [
        { "role": "assistant", "content": [{ "type": "tool_use", "id": "c", "input": { "a": "own" } }] },
        { "role": "user", "content": [{ "type": "tool_result", "tool_use_id": "c", "content": [{ "text": "shown" }] }] },
    ] }));
    let chat = (openai::API.read)(json!({ "messages": [
        { "role": "developer", "content": "rules" },
        { "role": "assistant", "tool_calls": [{ "id": "c", "function": { "arguments": "{\"a\":\"own\"}" } }] },
        { "role": "tool", "tool_call_id": "c", "content": "shown" },
    ] }));
    let responses = (responses::API.read)(json!({ "instructions": "rules", "input": [
        { "type": "function_call", "call_id": "c", "arguments": "{\"a\":\"own\"}" },
        { "type": "function_call_output", "call_id": "c", "output": [{ "text": "shown" }] },
    ] }));
    let gemini = (gemini::API.read)(
        json!({ "systemInstruction": { "parts": [{ "text": "rules" }] }, "contents": [
        { "role": "model", "parts": [{ "functionCall": { "id": "c", "args": { "a": "own" } } }] },
        { "role": "user", "parts": [{ "functionResponse": { "id": "c", "response": { "output": "shown" } } }] },
    ] }),
    );
    for request in [messages, chat, responses, gemini] {
        assert!(request.holds_call("c"));
        assert_eq!(request.text(None), "rules\nshown");
        assert_eq!(request.text(Some(Part::Assistant)).trim(), r#"{"a":"own"}"#);
    }
}
