//! The shim's messages, in the order in which omp 18.2.3 raises them, against scripted outcomes.

use std::{cell::RefCell, sync::Arc, time::Duration};

use hookspan_core::{
    Decision, Event, EventKind, KeepGoing, Outcome, Session, ToolDefinition, ToolResult,
    adapter::{Dispatch, Failure, Host, HostSession, Link},
};
use serde_json::{Value, json};

use super::OmpHost;

struct Approving;

impl Link for Approving {
    fn request(&self, _: Value, _: Duration) -> Result<Value, Failure> {
        Ok(true.into())
    }

    fn notify(&self, _: Value) {}
}

/// Hooks that give `outcome` to events of `kind`, and record those.
struct Omp {
    process: Arc<dyn HostSession>,
    agent: Value,
    kind: EventKind,
    outcome: Outcome,
    seen: RefCell<Vec<Event>>,
}

impl Dispatch for Omp {
    fn dispatch(&self, event: &Event) -> Outcome {
        if event.kind != self.kind {
            return Outcome::default();
        }
        self.seen.borrow_mut().push(event.clone());
        self.outcome.clone()
    }

    fn listens(&self, kind: EventKind, _: &Session) -> bool {
        kind == self.kind
    }

    fn tools(&self, _: &Session) -> Vec<ToolDefinition> {
        Vec::new()
    }

    fn call_tool(&self, name: &str, _: &Value, _: &Session) -> ToolResult {
        ToolResult::new(name, false)
    }

    fn end_session(&self) {}
}

impl Omp {
    fn new(kind: EventKind, fill: impl FnOnce(&mut Outcome)) -> Self {
        let mut outcome = Outcome::default();
        fill(&mut outcome);
        let agent = json!({"id": "s", "main": "s", "cwd": "/p"});
        Self {
            process: OmpHost.open(Arc::new(Approving)),
            agent,
            kind,
            outcome,
            seen: RefCell::default(),
        }
    }

    fn send(&self, event: Value) -> Value {
        self.process
            .answer(json!({"agent": self.agent, "event": event, "whole": true}), self)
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
        self.seen.borrow().iter().map(|event| event.call().unwrap().input.clone()).collect()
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
        it.keep_going = Some(KeepGoing::new("more".into(), None));
    });
    assert_eq!(omp.send(json!({"type": "session_stop"}))["result"]["reason"], "more");
    omp.kind = EventKind::PromptSubmit;
    omp.seen.take();
    for prompts in [0, 1] {
        omp.send(json!({"type": "before_agent_start", "prompt": "more"}));
        assert_eq!(omp.seen.borrow().len(), prompts);
    }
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
        assert_eq!(omp.seen.borrow().len(), 1);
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
    let tool = ToolDefinition::new("b".into(), "new".into(), json!({}));
    let omp = Omp::new(EventKind::ToolList, |it| it.rewrites.tools = Some(vec![tool]));
    let wrapped =
        |name, about| json!({"function": {"name": name, "description": about, "parameters": {}}});
    let payload = json!({"tools": [wrapped("a", "old"), wrapped("b", "old")]});
    let answer = omp.send(json!({"type": "before_provider_request", "payload": payload}));
    assert_eq!(answer["result"], json!({"tools": [wrapped("b", "new")]}));
}
