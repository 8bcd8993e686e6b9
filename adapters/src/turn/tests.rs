//! The rules that hold at each step under every host.

use hookspan_core::{
    Decision, EventKind as Kind, KeepGoing, Outcome, Session, System, ToolCall, ToolResult,
};
use serde_json::json;

use super::*;
use crate::fixture::Hooks;

const ANYTHING: Abilities = Abilities { ask: true, defer: true, change_input: true, halt: true };
const ONLY_BLOCKS: Abilities =
    Abilities { ask: false, defer: false, change_input: false, halt: false };
const TYPED: Prompt<'_> = Prompt { text: "typed", system_prompt: None };

fn play<T>(hooks: &Hooks, step: impl FnOnce(&mut Turn<'_>) -> T) -> (T, Extras) {
    run(System::Omp, &Session::new("s", "/p"), hooks, step)
}

fn deciding(decision: Decision, reason: &'static str) -> Hooks {
    Hooks::new(move |_| Outcome::decided(decision, reason))
}

fn call(name: &str) -> ToolCall {
    ToolCall::new(name, json!({"command": "ls"}))
}

#[test]
fn a_host_that_cannot_ask_blocks() {
    let hooks = deciding(Decision::Ask, "why");
    let verdict = |can| play(&hooks, |turn| turn.before_tool(call("bash"), can)).0.verdict;
    assert_eq!(verdict(ANYTHING), Verdict::Ask("why".into()));
    assert_eq!(verdict(ONLY_BLOCKS), Verdict::Block("why".into()));
}

#[test]
fn a_host_that_cannot_defer_blocks_and_ends_the_turn() {
    let hooks = deciding(Decision::Defer, "later");
    let (checked, extras) = play(&hooks, |turn| turn.before_tool(call("bash"), ONLY_BLOCKS));
    assert_eq!(checked.verdict, Verdict::Block("later".into()));
    assert!(extras.halt.is_some());
}

#[test]
fn a_refusal_always_has_a_reason() {
    let hooks = deciding(Decision::Deny, " \n");
    let (checked, _) = play(&hooks, |turn| turn.before_tool(call("bash"), ANYTHING));
    assert_eq!(checked.verdict, Verdict::Block("Blocked by a hook".into()));
}

#[test]
fn a_change_that_an_approval_cannot_take_blocks_the_call() {
    let hooks = Hooks::on(Kind::PermissionAsked, |outcome| {
        outcome.decision = Decision::Allow;
        outcome.rewrites.input = Some(json!({"command": "pwd"}));
    });
    let (taken, _) = play(&hooks, |turn| turn.permission(call("bash"), ANYTHING));
    assert_eq!(taken.input()["command"], "pwd");
    let (refused, _) = play(&hooks, |turn| turn.permission(call("bash"), ONLY_BLOCKS));
    assert!(refused.verdict.is_refusal());
}

#[test]
fn the_system_prompt_comes_before_the_prompt_and_both_may_add_to_it() {
    let hooks = Hooks::new(|event| {
        let mut outcome = Outcome::default();
        outcome.rewrites.system_prompt = Some(format!("\n{}", event.kind.name()));
        outcome
    });
    let (changes, _) = play(&hooks, |turn| turn.prompt(&TYPED, ANYTHING));
    assert_eq!(changes.unwrap().system_prompt.unwrap(), "system_prompt\n\nprompt_submit");
}

#[test]
fn a_host_that_cannot_halt_a_prompt_blocks_it_and_drops_its_context() {
    let hooks = Hooks::on(Kind::PromptSubmit, |outcome| {
        outcome.halt = Some("enough".into());
        outcome.context.push("note".into());
    });
    let blocked = (Err(Blocked("enough".into())), Extras::default());
    assert_eq!(play(&hooks, |turn| turn.prompt(&TYPED, ONLY_BLOCKS)), blocked);
    let (changes, extras) = play(&hooks, |turn| turn.prompt(&TYPED, ANYTHING));
    assert!(changes.is_ok() && extras.halt.is_some());
}

#[test]
fn a_block_around_a_request_ends_the_turn() {
    let hooks = deciding(Decision::Deny, "no");
    let halts = [
        play(&hooks, |turn| turn.history(Vec::new())).1.halt,
        play(&hooks, |turn| turn.model_params(Default::default())).1.halt,
        play(&hooks, |turn| turn.tool_list(Vec::new())).1.halt,
        play(&hooks, |turn| turn.batch_ended(Vec::new())).1.halt,
    ];
    assert!(halts.iter().all(|halt| halt.as_deref() == Some("no")), "{halts:?}");
}

#[test]
fn late_output_is_redacted_as_its_own_call_before_hooks_see_the_call_that_fetched_it() {
    let hooks = Hooks::on(Kind::AfterTool, |outcome| {
        outcome.rewrites.result = Some(ToolResult::new("***", false));
    });
    let hooks = Hooks { listens: Box::new(|_| true), ..hooks };
    let failed = ToolResult::new("key", true);
    let (finished, _) =
        play(&hooks, |turn| turn.after_tool(call("read"), failed, vec![call("bash")]));
    let redacted = ToolResult::new("***", true);
    assert_eq!(finished.new_result.as_ref(), Some(&redacted));
    assert_eq!(hooks.kinds(), [Kind::AfterTool, Kind::ToolFailed]);
    let shown = Payload::ToolResult { call: call("read"), result: redacted };
    assert_eq!(hooks.seen.borrow()[1].payload, shown);
}

#[test]
fn a_wish_to_go_on_is_an_objection_at_a_stop_and_context_elsewhere() {
    let hooks = Hooks::new(|_| {
        let mut outcome = Outcome::default();
        outcome.context.push("note".into());
        outcome.keep_going = Some(KeepGoing { message: "more".into(), cap: None });
        outcome
    });
    let stop = Stop { last_message: String::new(), continued: false, task: String::new() };
    assert_eq!(play(&hooks, |turn| turn.stop(stop)).0.unwrap(), "note\n\nmore");
    assert_eq!(play(&hooks, |turn| turn.session_started("startup")).1.context, ["note", "more"]);
}

#[test]
fn text_may_be_added_anywhere_but_no_word_may_go() {
    for new in ["use KEY now!", "<q>use KEY now</q>", "use KEY (a key)\nnow", "use  KEY now"] {
        assert!(only_adds("use KEY now", new), "{new}");
    }
    for new in ["use [key] now", "use now", "", "use K EY now", "now KEY use"] {
        assert!(!only_adds("use KEY now", new), "{new}");
    }
}
