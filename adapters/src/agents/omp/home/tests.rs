//! Tests that handlers' reports have the same effect as under omp 18.2.3.

use std::{io, path::Path};

use hookspan_core::{
    Adapter, Decision, Handler, Hook, Module, Origin, Outcome, Places, Scope, Session, System,
    adapter::{Context, Failure, Home, NoAgent, Reply, Sample, Services},
    combine,
};
use serde_json::{Value, json};

use super::{EVENTS, OmpHome};

struct AtHome(Places);

impl Context for AtHome {
    fn places(&self) -> &Places {
        &self.0
    }

    fn var(&self, _: &str) -> Option<String> {
        None
    }

    fn agent_pid(&self) -> u32 {
        1
    }

    fn scratch(&self) -> io::Result<&Path> {
        Err(io::ErrorKind::Unsupported.into())
    }

    fn shared_folder(&self) -> Option<io::Result<std::path::PathBuf>> {
        None
    }

    fn services(&self) -> &dyn Services {
        &NoAgent
    }

    fn fail(&self, why: Failure) {
        panic!("{why}");
    }

    fn host(&self) -> &Adapter {
        &crate::agents::omp::ADAPTER
    }
}

/// The outcome of a sample event whose handlers report as given, and what one more would see.
fn run(name: &str, reports: &[Value]) -> (Outcome, Value) {
    let context = AtHome(Places::new("/p", "/h"));
    let session = Session::new("s", "/p");
    let spec = EVENTS.iter().find(|spec| spec.name == name).unwrap();
    let event = OmpHome
        .sample(spec, Sample { session: &session, places: &context.0, tool: None, input: None });
    let handler = Handler::TypeScript(Module::new("a.ts"));
    let hook = Hook::new(System::Omp, handler, Origin::new(Scope::Project, "a.ts"));
    let mut exchange = OmpHome.open(spec, &event, &context).unwrap();
    let outcomes =
        reports.iter().map(|report| exchange.interpret(&hook, Reply::Module(report.clone())));
    (combine(&spec.policy, outcomes), exchange.payload().into_owned())
}

#[test]
fn the_sample_of_every_event_raises_it() {
    for spec in EVENTS {
        assert_eq!(run(spec.name, &[]).1["type"], spec.name);
    }
}

#[test]
fn a_blocked_call_gets_omps_own_words() {
    for (report, words) in [
        (json!({"returned": {"block": true}}), "Tool execution was blocked by an extension"),
        (json!({"error": "boom"}), "Extension /p/a.ts failed: boom"),
        (json!({"timed_out": true}), "Extension /p/a.ts timed out after 30000ms"),
    ] {
        assert_eq!(run("tool_call", &[report]).0, Outcome::decided(Decision::Deny, words));
    }
}

#[test]
fn input_that_is_returned_mutated_or_assigned_fares_differently() {
    let old = json!({"command": "echo hello"});
    let new = json!({"command": "new"});
    let returned = json!({"returned": {"input": new}});
    for (reports, runs, seen) in [
        (vec![returned.clone(), json!({})], &new, &old),
        (vec![returned, json!({"returned": {}})], &old, &old),
        (vec![json!({"mutated": new}), json!({"returned": {}})], &new, &new),
        (vec![json!({"assigned": {}}), json!({"mutated": new})], &old, &new),
    ] {
        let (outcome, next) = run("tool_call", &reports);
        assert_eq!((&outcome.rewrites.input.unwrap(), &next["input"]), (runs, seen), "{reports:?}");
    }
}

#[test]
fn a_result_that_a_redactor_could_not_see_stays_withheld_from_later_handlers() {
    let reports = [json!({"lacks": "ctx.memory exists only in omp"}), json!({"returned": {}})];
    let (outcome, next) = run("tool_result", &reports);
    assert!(outcome.rewrites.result.unwrap().text.starts_with("hookspan withheld"));
    assert!(!next.to_string().contains("It worked."));
}

#[test]
fn a_lacking_member_blocks_a_prompt_unless_the_handler_only_watches() {
    let reports = [json!({"lacks": "ctx.memory exists only in omp"})];
    assert_eq!(run("before_agent_start", &reports).0.decision, Decision::Deny);
    let watched = run("agent_start", &reports).0;
    assert_eq!((watched.decision, watched.notices.len()), (Decision::None, 1));
}

#[test]
fn a_report_that_cannot_be_read_withholds_the_result() {
    let result = run("tool_result", &[json!({"said": 1})]).0.rewrites.result;
    assert!(result.unwrap().text.starts_with("hookspan withheld"));
}

#[test]
fn results_chain_field_by_field_past_a_handler_that_throws() {
    let content = json!({"returned": {"content": [{"type": "text", "text": "x"}]}});
    let reports = [content, json!({"error": "boom"}), json!({"returned": {"isError": true}})];
    let result = run("tool_result", &reports).0.rewrites.result.unwrap();
    assert_eq!((&*result.text, result.is_error), ("x", true));
    assert_eq!(run("tool_result", &[json!({"assigned": []})]).0.rewrites.result, None);
}

#[test]
fn at_a_stop_a_block_has_no_cap_and_outranks_continue() {
    let wish = |returns: &[Value]| {
        let reports: Vec<_> = returns.iter().map(|one| json!({"returned": one})).collect();
        run("session_stop", &reports).0.keep_going.map(|going| (going.message, going.cap))
    };
    let more = json!({"continue": true, "additionalContext": "a"});
    assert_eq!(wish(&[json!({"continue": true})]), None);
    assert_eq!(wish(std::slice::from_ref(&more)), Some(("a".into(), Some(8))));
    assert_eq!(
        wish(&[more, json!({"decision": "block", "reason": "b"})]),
        Some(("b".into(), None))
    );
}
