//! The shim's messages, in the order in which omp 18.2.3 raises them, against scripted outcomes.

use std::{sync::Arc, time::Duration};

use hookspan_core::{
    Decision, EventKind, KeepGoing, Outcome, Payload, Session, ToolDefinition, ToolResult,
    adapter::{Failure, Host, HostSession, Link, Question, UserResponse},
};
use serde_json::{Value, json};

use super::OmpHost;
use crate::fixture::Hooks;

struct Approving;

impl Link for Approving {
    fn request(&self, _: Value, _: Duration) -> Result<Value, Failure> {
        Ok(true.into())
    }

    fn notify(&self, _: Value) {}
}

struct Omp {
    process: Arc<dyn HostSession>,
    agent: Value,
    hooks: Hooks,
}

impl Omp {
    fn new(kind: EventKind, fill: impl FnOnce(&mut Outcome)) -> Self {
        let agent = json!({"id": "s", "main": "s", "cwd": "/p"});
        Self { process: OmpHost.open(Arc::new(Approving)), agent, hooks: Hooks::on(kind, fill) }
    }

    fn send(&self, event: Value) -> Value {
        self.process
            .answer(json!({"agent": self.agent, "event": event, "whole": true}), &self.hooks)
            .unwrap()
    }

    fn call(&self, tool: &str, input: &Value) -> Value {
        self.send(json!({"type": "tool_call", "toolCallId": "1", "toolName": tool, "input": input}))
    }

    fn result(&self, tool: &str, input: &Value, text: &str, details: Value) -> Value {
        let content = json!([{"type": "text", "text": text}]);
        self.send(json!({
            "type": "tool_result", "toolCallId": "1", "toolName": tool, "input": input,
            "content": content, "details": details,
        }))
    }

    fn inputs(&self) -> Vec<Value> {
        self.hooks.seen.borrow().iter().map(|event| event.call().unwrap().input.clone()).collect()
    }
}

#[test]
fn a_hook_sees_a_device_call_once() {
    let omp = Omp::new(EventKind::BeforeTool, |_| {});
    omp.call("write", &json!({"path": "xd://mcp__a_b", "content": "{}"}));
    omp.call("mcp__a_b", &json!({}));
    assert_eq!(omp.inputs(), [json!({})]);
}

#[test]
fn the_files_that_an_ast_edit_finds_are_gated_before_they_are_written() {
    let omp = Omp::new(EventKind::BeforeTool, |_| {});
    let (edit, resolve) = (json!({"paths": ["src"]}), json!({"path": "xd://resolve"}));
    omp.call("ast_edit", &edit);
    assert_eq!(omp.call("write", &resolve)["result"]["block"], true);
    omp.result("ast_edit", &edit, "", json!({"files": ["src/a.ts"]}));
    omp.send(json!({"type": "context"}));
    assert_eq!(omp.call("write", &resolve), json!({}));
    assert_eq!(omp.inputs(), [edit, json!({"paths": ["/p/src/a.ts"]})]);
}

#[test]
fn ask_blocks_unless_somebody_can_approve() {
    let mut omp =
        Omp::new(EventKind::BeforeTool, |it| *it = Outcome::decided(Decision::Ask, "why"));
    assert_eq!(omp.call("todo", &json!({}))["result"], json!({"block": true, "reason": "why"}));
    omp.agent["has_ui"] = true.into();
    assert_eq!(omp.call("todo", &json!({})), json!({}));
}

#[test]
fn a_halt_lets_the_call_run_and_ends_the_turn_before_the_next_request() {
    let omp = Omp::new(EventKind::BeforeTool, |it| it.halt = Some("enough".into()));
    assert_eq!(omp.call("todo", &json!({})), json!({}));
    assert_eq!(omp.send(json!({"type": "context"})), json!({"abort": true, "notices": ["enough"]}));
}

#[test]
fn a_continuation_is_no_prompt() {
    let mut omp = Omp::new(EventKind::Stop, |it| {
        it.keep_going = Some(KeepGoing { message: "more".into(), cap: None });
    });
    assert_eq!(omp.send(json!({"type": "session_stop"}))["result"]["reason"], "more");
    omp.hooks = Hooks::on(EventKind::PromptSubmit, |_| {});
    for prompts in [0, 1] {
        omp.send(json!({"type": "before_agent_start", "prompt": "more"}));
        assert_eq!(omp.hooks.seen.borrow().len(), prompts);
    }
}

#[test]
fn a_prompt_is_changed_before_omp_has_it_and_is_put_to_the_hooks_once() {
    let mut omp =
        Omp::new(EventKind::PromptSubmit, |it| it.rewrites.prompt = Some("Note.\n/fix ***".into()));
    let typed = json!({"type": "submit", "text": "/fix KEY"});
    assert_eq!(omp.send(typed.clone()), json!({"result": {"text": "Note.\n/fix ***"}}));
    omp.agent["commands"] = json!(["fix"]);
    assert_eq!(omp.send(typed), json!({"result": {"text": "/fix ***"}, "context": "Note."}));
    omp.agent["is_admitted"] = true.into();
    omp.send(json!({"type": "before_agent_start", "prompt": "Fix ***"}));
    assert_eq!(omp.hooks.seen.borrow().len(), 2);
}

#[test]
fn a_prompt_that_omp_already_has_can_be_added_to_and_is_blocked_if_text_is_taken_out() {
    let omp =
        Omp::new(EventKind::PromptSubmit, |it| it.rewrites.prompt = Some("use *** Note.".into()));
    let start = |prompt| omp.send(json!({"type": "before_agent_start", "prompt": prompt}));
    assert_eq!(start("use ***")["result"]["message"]["content"], "Note.");
    let blocked = start("use KEY");
    assert_eq!(blocked["abort"], true);
    assert!(blocked["notices"][0].as_str().unwrap().ends_with("instead:\n\nuse *** Note."));
}

#[test]
fn the_output_of_a_job_is_the_result_of_the_call_that_started_it() {
    let omp =
        Omp::new(EventKind::AfterTool, |it| it.rewrites.result = Some(ToolResult::new("x", false)));
    let command = json!({"command": "env", "async": true});
    omp.result("bash", &command, "started", json!({"async": {"jobId": "bg_1"}}));
    let ended = json!({"type": "late_output", "job": {"id": "bg_1"}, "text": "KEY"});
    assert_eq!(omp.send(ended)["result"]["text"], "x");
    let wait = json!({"op": "wait"});
    omp.result("hub", &wait, "KEY", json!({"jobs": [{"id": "bg_1", "resultText": "KEY"}]}));
    assert_eq!(omp.inputs(), [command.clone(), command.clone(), command, wait]);
}

#[test]
fn permission_hooks_hear_once_of_what_omp_runs_unasked_unless_the_user_has_chosen_that() {
    let mut omp = Omp::new(EventKind::PermissionAsked, |_| {});
    let command = json!({"command": "touch a"});
    omp.call("bash", &command);
    omp.agent["has_default_approvals"] = true.into();
    omp.call("read", &json!({"path": "a"}));
    assert_eq!(omp.inputs().len(), 0);
    omp.call("bash", &command);
    omp.send(json!({"type": "tool_approval_requested", "toolCallId": "1", "toolName": "bash"}));
    omp.agent["has_tool_policy"] = true.into();
    omp.call("bash", &command);
    assert_eq!(omp.inputs(), [command]);
}

#[test]
fn a_subagent_has_no_session_events_or_prompts_of_its_own() {
    for kind in [EventKind::SessionStart, EventKind::PromptSubmit, EventKind::SessionEnd] {
        let mut omp = Omp::new(kind, |_| {});
        for subagent in [json!("scout"), Value::Null] {
            omp.agent["subagent"] = subagent;
            for name in ["session_start", "before_agent_start", "session_shutdown"] {
                omp.send(json!({"type": name}));
            }
        }
        assert_eq!(omp.hooks.seen.borrow().len(), 1);
    }
}

#[test]
fn a_rewritten_output_keeps_the_lines_that_omp_adds() {
    let omp =
        Omp::new(EventKind::AfterTool, |it| it.rewrites.result = Some(ToolResult::new("x", false)));
    let answer = omp.result("bash", &json!({}), "hi\n\n\nWall time: 0.06 seconds", json!({}));
    assert_eq!(answer["result"]["content"][0]["text"], "x\n\nWall time: 0.06 seconds");
}

#[test]
fn parameters_are_set_where_the_provider_keeps_them() {
    let omp = Omp::new(EventKind::ModelParams, |it| {
        it.rewrites.params.extend([("top_p".into(), json!(0.5)), ("max_tokens".into(), json!(7))]);
    });
    for (payload, expected) in [
        (json!({"max_output_tokens": 1}), json!({"max_output_tokens": 7, "top_p": 0.5})),
        (json!({"config": {}}), json!({"config": {"topP": 0.5, "maxOutputTokens": 7}})),
    ] {
        let answer = omp.send(json!({"type": "before_provider_request", "payload": payload}));
        assert_eq!(answer["result"], expected);
    }
}

#[test]
fn a_changed_tool_list_keeps_the_providers_form() {
    let tool = ToolDefinition { name: "b".into(), description: "new".into(), schema: json!({}) };
    let omp = Omp::new(EventKind::ToolList, |it| it.rewrites.tools = Some(vec![tool]));
    let wrapped =
        |name, about| json!({"function": {"name": name, "description": about, "parameters": {}}});
    let payload = json!({"tools": [wrapped("a", "old"), wrapped("b", "old")]});
    let answer = omp.send(json!({"type": "before_provider_request", "payload": payload}));
    assert_eq!(answer["result"], json!({"tools": [wrapped("b", "new")]}));
}

#[test]
fn variables_stay_out_of_the_input_where_bash_takes_none() {
    let mut omp =
        Omp::new(EventKind::ShellEnv, |it| it.rewrites.env = [("A".into(), "1".into())].into());
    let command = json!({"command": "x"});
    let env = json!({"A": "1"});
    omp.agent["version"] = "18.2.3".into();
    assert_eq!(omp.call("bash", &command)["assign"]["set"]["env"], env);
    omp.agent["version"] = "18.3.4".into();
    assert_eq!(omp.call("bash", &command), json!({"env": env}));
    assert_eq!(
        omp.call("bash", &json!({"command": "x", "name": "web"}))["assign"]["set"]["env"],
        env
    );
}

#[test]
fn a_hook_is_told_all_that_omp_knows_about_the_session() {
    let mut omp = Omp::new(EventKind::BeforeTool, |_| {});
    omp.agent = json!({
        "id": "s", "main": "s", "cwd": "/p", "version": "19.0.0", "provider": "mock", "built_in": true,
        "approval_mode": "write", "context_window": 9,
        "usage": {"input": 1, "output": 2, "cacheRead": 3, "cacheWrite": 4},
    });
    omp.send(json!({"type": "before_agent_start", "systemPrompt": ["a", "b"]}));
    omp.call("novel", &json!({}));
    let session = &omp.hooks.seen.borrow()[0].session;
    assert_eq!((session.provider.as_deref(), session.context_window), (Some("mock"), Some(9)));
    assert_eq!(session.permission_mode.as_deref(), Some("acceptEdits"));
    assert_eq!(session.usage.map(|usage| usage.cache_write), Some(4));
    assert_eq!(omp.process.system_prompt(session).as_deref(), Some("a\n\nb"));
    assert_eq!(omp.process.agent_version(session).as_deref(), Some("19.0.0"));
    assert_eq!(omp.process.is_built_in("novel", session), Some(true));
}

#[test]
fn a_batch_hook_does_not_make_omp_send_the_whole_conversation() {
    let mut omp = Omp::new(EventKind::ToolBatch, |it| it.context.push("said".into()));
    omp.agent["version"] = "18.2.3".into();
    let light = || {
        omp.process
            .answer(json!({"agent": omp.agent, "event": {"type": "context"}}), &omp.hooks)
            .unwrap()
    };
    assert_eq!(light(), json!({"more": true, "tail": true}));
    let messages = json!([{"role": "assistant"}, {"role": "toolResult", "toolCallId": "1"}]);
    let event = json!({"type": "context", "messages": messages});
    let tail = json!({"agent": omp.agent, "event": event, "whole": true, "tail": true});
    let answer = omp.process.answer(tail, &omp.hooks).unwrap();
    assert_eq!(answer["overlay"]["remarks"]["1"]["content"][0]["text"], "said");
}

#[test]
fn a_failure_is_named_by_its_kind() {
    let omp = Omp::new(EventKind::StopFailed, |_| {});
    let message = json!({"stopReason": "error", "errorStatus": 429, "errorMessage": "slow down"});
    omp.send(json!({"type": "agent_end", "message": message}));
    let expected = Payload::Failure { error: "rate_limit: slow down".into() };
    assert_eq!(omp.hooks.seen.borrow()[0].payload, expected);
}

#[test]
fn a_question_is_put_only_to_somebody_who_is_there() {
    let mut omp = Omp::new(EventKind::BeforeTool, |_| {});
    let question = Question::Confirm { title: "?".into(), text: String::new() };
    for (has_ui, expected) in [(false, UserResponse::NobodyThere), (true, UserResponse::Yes)] {
        omp.agent["has_ui"] = has_ui.into();
        omp.call("todo", &json!({}));
        assert_eq!(omp.process.ask(&question, &Session::new("s", "/p")), Ok(expected));
    }
}
