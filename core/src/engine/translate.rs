//! Shows a host's tool call to another system's hooks, action by action, and maps their answers back.

use serde_json::Value;

use super::round::{self, Round};
use crate::{
    Action, Decision, Event, EventKind, Outcome, Payload, Policy, ToolCall, ToolResult,
    adapter::{Analysis, Tools, Workplace},
    combine,
};

/// Runs one system's hooks on an event in the host's vocabulary, and answers in that vocabulary.
pub(super) fn run(round: &mut Round<'_>, event: &Event) -> Outcome {
    let home = &round.group.adapter;
    if home.system == event.system {
        return round.run(event);
    }
    match event.call() {
        _ if !round::may_listen(round.group, event.kind) => Outcome::default(),
        Some(call) => run_on_call(round, event, call),
        None if event.fields.is_empty() => round.run(event),
        None => round.run(&Event::new(
            event.kind,
            event.system,
            event.session.clone(),
            event.payload.clone(),
        )),
    }
}

fn run_on_call(round: &mut Round<'_>, event: &Event, call: &ToolCall) -> Outcome {
    let (host, home) = (round.host.tools, round.group.adapter);
    let at = Workplace { cwd: &event.session.cwd, home: &round.shared.setup.places.home };
    let Analysis { actions, approximate } = match host.analyse(call, at) {
        Ok(analysis) => analysis,
        Err(opaque)
            if event.kind == EventKind::BeforeTool
                && round::guards(round.group, opaque.kinds, &event.session) =>
        {
            let reason = format!(
                "hookspan blocked this `{}` call because it cannot show it to your hooks: {}",
                call.name, opaque.why
            );
            return Outcome::decided(Decision::Deny, reason);
        }
        Err(_) => {
            let unknown = Action::Other { name: call.name.clone(), input: call.input.clone() };
            Analysis { actions: vec![unknown], approximate: true }
        }
    };
    let mut result = match &event.payload {
        Payload::ToolResult { result, .. } => Some(foreign(result)),
        _ => None,
    };
    let mut rewritten: Option<ToolCall> = None;
    let mut outcomes = Vec::new();
    for (index, action) in actions.into_iter().enumerate() {
        let kind = action.kind();
        let calls = match action {
            Action::Other { name, input } => vec![ToolCall::new(name, input)],
            action => home.tools.present(&action, at),
        };
        let whole = calls.len() == 1;
        for shown in calls {
            let shown = shown.with_id(&call.id);
            let payload = match result.take() {
                Some(result) => Payload::ToolResult { call: shown, result },
                None => Payload::Tool { call: shown },
            };
            let view = Event::new(event.kind, home.system, event.session.clone(), payload);
            let mut outcome = round.run(&view);
            if let (Some(input), Some(shown)) = (outcome.rewrites.input.take(), view.call())
                && input != shown.input
                && outcome.decision != Decision::Deny
            {
                let current = rewritten.as_ref().unwrap_or(call);
                let mapped = reread(home.tools, shown, input, kind, at).and_then(|new| match new {
                    None => Ok(None),
                    Some(new) if whole && new.kind() == kind => {
                        host.rewrite(current, index, &new, at).map(Some)
                    }
                    Some(_) => Err("the hook was shown only a likeness of it".into()),
                });
                match mapped {
                    Ok(None) => {}
                    Ok(Some(input)) => {
                        rewritten = Some(ToolCall::new(&call.name, input).with_id(&call.id))
                    }
                    Err(why) => {
                        let reason = format!(
                            "hookspan blocked this `{}` call because a hook rewrote it in a way that cannot be carried over: {why}",
                            call.name
                        );
                        (outcome.decision, outcome.reason) = (Decision::Deny, Some(reason));
                    }
                }
            }
            // The next action's hooks see the result as these have left it, so no redaction is undone.
            outcome.rewrites.result = outcome.rewrites.result.as_ref().map(foreign);
            if let Payload::ToolResult { result: shown, .. } = view.payload {
                result = Some(outcome.rewrites.result.clone().unwrap_or(shown));
            }
            outcomes.push(outcome);
        }
    }
    let all_allow =
        !approximate && outcomes.iter().all(|outcome| outcome.decision == Decision::Allow);
    let mut outcome = combine(&Policy::GROUPS, outcomes);
    if outcome.decision == Decision::Allow && !all_allow {
        (outcome.decision, outcome.reason) = (Decision::None, None);
    }
    outcome.rewrites.input = rewritten.map(|call| call.input);
    outcome
}

/// The action that a rewritten call stands for, or `None` if the rewrite changes nothing that it does.
fn reread(
    home: &dyn Tools,
    shown: &ToolCall,
    input: Value,
    kind: crate::ActionKind,
    at: Workplace<'_>,
) -> Result<Option<Action>, String> {
    if kind == crate::ActionKind::Other {
        return Ok(Some(Action::Other { name: shown.name.clone(), input }));
    }
    let after =
        home.analyse(&ToolCall::new(&shown.name, input), at).map_err(|opaque| opaque.why)?.actions;
    if home.analyse(shown, at).is_ok_and(|before| before.actions == after) {
        return Ok(None);
    }
    match <[Action; 1]>::try_from(after) {
        Ok([action]) => Ok(Some(action)),
        Err(_) => Err("it no longer does exactly one thing".into()),
    }
}

/// A result without what only its own system can read.
fn foreign(result: &ToolResult) -> ToolResult {
    ToolResult { native: None, ..result.clone() }
}
