//! Shows a host's tool call to another system's hooks, action by action, and maps their answers back.

use std::{
    borrow::Cow,
    path::{Path, PathBuf},
};

use serde_json::Value;

use super::{calls::Originals, listeners, round::Round};
use crate::{
    Action, Decision, Event, EventKind, Outcome, Payload, Policy, Session, ToolCall, ToolResult,
    adapter::{Analysis, CallError, PathBase, Tools},
    combine,
};

/// Runs one system's hooks on an event in the host's vocabulary, and answers in that vocabulary.
pub(super) fn run(round: &mut Round<'_>, event: &Event, originals: &Originals) -> Outcome {
    let home = &round.group.adapter;
    if home.system == event.system {
        return round.run_with_rules(event, false);
    } else if !listeners::may_listen(round.group, event.kind) {
        return Outcome::default();
    }
    // Where the agent is always at the project, hooks take paths to start there.
    let mut session = Cow::Borrowed(&event.session);
    let project = &round.shared.setup.places.project;
    let moves = |tools: &dyn Tools| tools.info().cd_lasts || tools.info().starts_below;
    if moves(round.host.tools) && !moves(home.tools) && session.cwd != *project {
        session.to_mut().cwd.clone_from(project);
    }
    match (event.call(), session) {
        (Some(call), session) => run_on_call(round, event, call, &session, originals),
        (None, Cow::Borrowed(_)) if event.fields.is_empty() => round.run(event),
        (None, session) => round.run(&Event::new(
            event.kind,
            event.system,
            session.into_owned(),
            event.payload.clone(),
        )),
    }
}

/// `session` is the event's, as the home's hooks are to see it.
fn run_on_call(
    round: &mut Round<'_>,
    event: &Event,
    call: &ToolCall,
    session: &Session,
    originals: &Originals,
) -> Outcome {
    let host = round.host.tools;
    let home = round.group.adapter;
    let at = PathBase { cwd: &event.session.cwd, home: &round.shared.setup.places.home };
    let at_home = PathBase { cwd: &session.cwd, ..at };
    let moved_to = Some(at.cwd).filter(|cwd| *cwd != at_home.cwd);
    let Analysis { actions, approximate } = match host.analyse(call, at) {
        Ok(analysis) => analysis,
        Err(opaque)
            if event.kind == EventKind::BeforeTool
                && listeners::guards(round.group, opaque.kinds, &event.session) =>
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
    let original = result.as_mut().and_then(|result| result.original.take());
    let is_command = matches!(actions.first(), Some(Action::Run { .. }));
    let mut all_allow = !approximate;
    for (index, mut action) in actions.into_iter().enumerate() {
        let kind = action.kind();
        let is_part_of_command = is_command && follows_from_command(&action);
        let filled_in = moved_to.is_some_and(|cwd| fill_in_folder(&mut action, cwd));
        if let Some(result) = &mut result {
            result.original = original.clone().or_else(|| originals.of(&action));
        }
        let calls = match action {
            Action::Other { name, input } => vec![ToolCall::new(name, input)],
            action => home.tools.present(&action, at_home),
        };
        let whole = calls.len() == 1;
        for shown in calls {
            let shown = shown.with_id(&call.id);
            let payload = match result.take() {
                Some(result) => Payload::ToolResult { call: shown, result },
                None => Payload::Tool { call: shown },
            };
            let view = Event::new(event.kind, home.system, session.clone(), payload);
            let mut outcome = round.run_with_rules(&view, is_part_of_command);
            if let (Some(input), Some(shown)) = (outcome.rewrites.input.take(), view.call())
                && input != shown.input
                && outcome.decision != Decision::Deny
            {
                let current = rewritten.as_ref().unwrap_or(call);
                let mapped =
                    reread(home.tools, shown, input, kind, at_home).and_then(|new| match new {
                        None => Ok(None),
                        Some(mut new) if whole && new.kind() == kind => {
                            if let Some(folder) = folder_of(&mut new).filter(|_| filled_in) {
                                folder.take_if(|folder| folder == at.cwd);
                            }
                            host.rewrite(current, index, &new, at).map(Some)
                        }
                        Some(_) => Err(CallError::Inexpressible(
                            "the hook saw it as a call of another tool, or as several calls".into(),
                        )),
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
                        outcome.decision = Decision::Deny;
                        outcome.reason = Some(reason);
                    }
                }
            }
            // The next action's hooks see the result as these have left it, so no redaction is undone.
            outcome.rewrites.result = outcome.rewrites.result.as_ref().map(foreign);
            if let Payload::ToolResult { result: shown, .. } = view.payload {
                result = Some(outcome.rewrites.result.clone().unwrap_or(shown));
            }
            // Whoever allows a command allows what it looks at.
            all_allow &= outcome.decision == Decision::Allow || is_part_of_command;
            outcomes.push(outcome);
        }
    }
    let mut outcome = combine(&Policy::GROUPS, outcomes);
    if outcome.decision == Decision::Allow && !all_allow {
        outcome.decision = Decision::None;
        outcome.reason = None;
    }
    outcome.rewrites.input = rewritten.map(|call| call.input);
    outcome
}

/// Whether `action`, listed after a command, only spells out what that command looks at.
fn follows_from_command(action: &Action) -> bool {
    matches!(
        action,
        Action::Read { .. } | Action::Grep { .. } | Action::Glob { .. } | Action::Fetch { .. }
    )
}

/// The folder in which an action works, which is the agent's own where it names none.
fn folder_of(action: &mut Action) -> Option<&mut Option<PathBuf>> {
    match action {
        Action::Run { cwd: folder, .. }
        | Action::Grep { path: folder, .. }
        | Action::Glob { path: folder, .. } => Some(folder),
        _ => None,
    }
}

/// Spells out that an action works in `cwd`, and says whether it did.
fn fill_in_folder(action: &mut Action, cwd: &Path) -> bool {
    folder_of(action)
        .filter(|folder| folder.is_none())
        .map(|folder| *folder = Some(cwd.into()))
        .is_some()
}

/// The action that a rewritten call stands for, or `None` if the rewrite changes nothing that it does.
fn reread(
    home: &dyn Tools,
    shown: &ToolCall,
    input: Value,
    kind: crate::ActionKind,
    at: PathBase<'_>,
) -> Result<Option<Action>, CallError> {
    if kind == crate::ActionKind::Other {
        return Ok(Some(Action::Other { name: shown.name.clone(), input }));
    }
    let mut after = home.analyse(&ToolCall::new(&shown.name, input), at)?.actions;
    if home.analyse(shown, at).is_ok_and(|before| before.actions == after) {
        return Ok(None);
    }
    if let [Action::Run { .. }, rest @ ..] = &after[..]
        && rest.iter().all(follows_from_command)
    {
        after.truncate(1);
    }
    match <[Action; 1]>::try_from(after) {
        Ok([action]) => Ok(Some(action)),
        Err(_) => Err(CallError::Inexpressible("it no longer does exactly one thing".into())),
    }
}

/// A result without what only its own system can read.
fn foreign(result: &ToolResult) -> ToolResult {
    ToolResult { native: None, ..result.clone() }
}
