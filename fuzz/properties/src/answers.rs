//! What hooks answer: a Claude handler's output, and the reports of omp's and Aru's workers.

use hookspan_adapters::adapter;
use hookspan_core::{
    Decision, Effect, EventKind, Handler, Hook, Module, Origin, Outcome, Scope, System,
    adapter::{EventSpec, Reply},
    combine, json,
};
use serde_json::Value;

use crate::{
    input::{first_line, overlaid, pick},
    project::Project,
};

/// A refusal always holds, nothing is allowed unasked, and a Claude handler does no more than its
/// event's row says, from which grades derive.
///
/// The input is a line each for the home and the event, and the answer: as fields, or as it is if
/// it has none.
pub fn answers(data: &[u8]) {
    let text = String::from_utf8_lossy(data);
    let (home, rest) = first_line(&text);
    let (name, rest) = first_line(rest);
    let home = adapter(*pick(home, System::SOURCES, |one| one.name()));
    let spec = pick(name, home.events(), |spec| spec.name);
    let fields = overlaid(Value::Null, rest);
    let printed = if fields.is_null() { rest.into() } else { fields.to_string() };
    Project::shared(|project| {
        let event = project.event(home, spec, None);
        let Some(mut exchange) =
            home.home().expect("a source has a home").open(spec, &event, project)
        else {
            return;
        };
        let mut outcome = |handler: Handler, reply: Reply| {
            let hook = Hook::new(home.system, handler, Origin::new(Scope::Project, "f"));
            let outcome = combine(&spec.policy, [exchange.interpret(&hook, reply)]);
            assert!(outcome.decision != Decision::Deny || outcome.reason.is_some(), "{outcome:?}");
            outcome
        };
        if home.system == System::Claude {
            return claude(spec, &printed, outcome);
        }
        let refuses = match spec.name {
            "tool_call" => fields["returned"]["block"] == true || !fields["error"].is_null(),
            "tool.execute.before" => fields["ending"] == "refused",
            _ => false,
        };
        // The second handler sees what the first has left.
        for _ in 0..2 {
            let outcome = outcome(Handler::Python(Module::new("m")), Reply::Module(fields.clone()));
            assert!(!refuses || outcome.decision >= Decision::Ask, "{outcome:?}");
            assert!(outcome.decision != Decision::Allow || fields["data"]["allow"] == true);
        }
    });
}

fn claude(spec: &EventSpec, printed: &str, mut outcome: impl FnMut(Handler, Reply) -> Outcome) {
    let trimmed = printed.trim_matches(|c: char| c.is_whitespace() || c == '\u{feff}');
    let said: Value = json::parse(trimmed.as_bytes()).unwrap_or_default();
    let specific = &said["hookSpecificOutput"];
    let refuses = said["decision"] == "block" || specific["permissionDecision"] == "deny";
    let grants = match spec.kind {
        EventKind::PermissionAsked => specific["decision"]["behavior"] == "allow",
        _ => {
            !refuses && (said["decision"] == "approve" || specific["permissionDecision"] == "allow")
        }
    };
    for code in [Some(0), Some(1), Some(2), None] {
        let reply = Reply::Process { code, stdout: printed.into(), stderr: printed.into() };
        let outcome = outcome(Handler::Command { command: "true".into(), args: None }, reply);
        assert_within(spec, &outcome);
        assert!(outcome.decision != Decision::Allow || grants, "{outcome:?}");
        // A permission request is refused by its own `decision` object alone.
        if code == Some(2) && spec.kind != EventKind::PermissionAsked {
            assert_eq!(outcome.decision == Decision::Deny, spec.effects.contains(&Effect::Block));
        }
        // An ill-typed answer is void, as it is at home, but never in silence.
        if refuses && spec.kind == EventKind::BeforeTool {
            assert!(outcome.decision == Decision::Deny || !outcome.notices.is_empty());
        }
    }
    let prompt = String::new();
    let model = None;
    let judged = outcome(Handler::Agent { prompt, model }, Reply::Text(printed.into()));
    assert!(judged.decision != Decision::Allow, "a model can only object");
    assert_within(spec, &judged);
}

fn assert_within(spec: &EventSpec, outcome: &Outcome) {
    let rewrites = outcome.rewrites.input.is_some() || outcome.rewrites.result.is_some();
    for (effect, is_used) in [
        (Effect::Block, outcome.decision == Decision::Deny),
        (Effect::Ask, outcome.decision == Decision::Ask),
        (Effect::Allow, outcome.decision == Decision::Allow),
        (Effect::Defer, outcome.decision == Decision::Defer),
        (Effect::Rewrite, rewrites),
        (Effect::KeepGoing, outcome.keep_going.is_some()),
        (Effect::Halt, outcome.halt.is_some()),
    ] {
        assert!(!is_used || spec.effects.contains(&effect), "{effect:?} on {}", spec.name);
    }
}
