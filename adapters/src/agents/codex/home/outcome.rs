//! Turns a handler's reply into an outcome, as Codex would on each event.

use hookspan_core::{
    Decision, Effect, Event, EventKind as Kind, Hook, KeepGoing, OnFailure, Outcome, ToolResult,
    adapter::{Failure, Reply},
    json,
};
use serde_json::Value;

use crate::{
    agents::codex::tools::WORKDIR,
    command::{
        answer::{HookAnswer, Keys, Type},
        table::{Objection, Row},
    },
};

pub(super) fn interpret(row: &Row, event: &Event, hook: &Hook, reply: Reply) -> Outcome {
    let name = row.name;
    let mut outcome = Outcome::default();
    let answer = read(row, reply).unwrap_or_else(|why| {
        if hook.options.on_failure != Some(OnFailure::Block) || row.objection == Objection::Ignored
        {
            outcome.failure =
                Some(format!("{name} hook [{}] failed: {why}", hook.handler.summary()));
            return HookAnswer::default();
        }
        refusal(format!(
            "{name} hook failed. This hook is configured to block continuation on failure"
        ))
    });
    outcome.context.extend(answer.context);
    if hook.options.in_background() {
        return outcome;
    }
    outcome.notices.extend(answer.notice);
    let reason = answer
        .reason
        .map(|why| why.trim().to_owned())
        .filter(|_| answer.decision == Decision::Deny);
    match (row.kind, reason, answer.halt) {
        (Kind::BeforeTool, Some(why), _) => {
            outcome.decision = Decision::Deny;
            outcome.reason = Some(format!("Command blocked by PreToolUse hook: {why}"));
        }
        (Kind::BeforeTool, ..) => {
            outcome.rewrites.input = answer.input.map(|mut input| {
                if let Some(folder) = event
                    .call()
                    .filter(|call| !call.name.starts_with("mcp__"))
                    .and_then(|call| call.input.get(WORKDIR))
                {
                    input[WORKDIR] = folder.clone();
                }
                input
            });
        }
        (Kind::PermissionAsked, why, _) => {
            outcome.decision = answer.decision;
            outcome.reason = why;
        }
        (Kind::AfterTool, why, halt) => {
            outcome.rewrites.result = why.or(halt).map(|text| ToolResult::new(text, false))
        }
        (Kind::PromptSubmit | Kind::BeforeCompaction, why, halt)
            if why.is_some() || halt.is_some() =>
        {
            outcome.decision = Decision::Deny;
            outcome.reason = halt.or(why);
        }
        (_, _, Some(why)) if row.can(Effect::Halt) => outcome.halt = Some(why),
        (_, Some(why), _) => outcome.keep_going = Some(KeepGoing { message: why, cap: None }),
        _ => {}
    }
    outcome
}

fn refusal(reason: String) -> HookAnswer {
    HookAnswer { decision: Decision::Deny, reason: Some(reason), ..HookAnswer::default() }
}

/// Why Codex takes a handler to have failed, and drops all that it said.
#[derive(Debug, thiserror::Error)]
pub(crate) enum HookFailure {
    #[error(transparent)]
    NoReply(Failure),
    #[error("its reply is not one that Codex knows")]
    UnknownReply,
    #[error("it exited with status {0}")]
    Exited(i32),
    #[error("it was killed")]
    Killed,
    #[error("its output is not JSON")]
    NotJson,
    #[error("its output is not valid JSON: {0}")]
    InvalidJson(#[from] serde_json::Error),
    #[error("an answer must be an object")]
    NotAnObject,
    #[error("an answer here has no key `{0}`")]
    UnknownKey(String),
    #[error("`{key}` must be {wanted}")]
    WrongType { key: String, wanted: String },
    #[error("{event} does not take {what}")]
    Unsupported { event: &'static str, what: &'static str },
    /// The answer lacks a key that another of its keys needs.
    #[error("{event} does not take {what}")]
    Incomplete { event: &'static str, what: &'static str },
}

/// What a handler said.
fn read(row: &Row, reply: Reply) -> Result<HookAnswer, HookFailure> {
    let (code, stdout, stderr) = match reply {
        Reply::Process { code, stdout, stderr } => (code, stdout, stderr),
        Reply::Failed(failure) => return Err(HookFailure::NoReply(failure)),
        _ => return Err(HookFailure::UnknownReply),
    };
    match (code, stdout.trim()) {
        (Some(2), _) if row.objection != Objection::Ignored && !stderr.trim().is_empty() => {
            Ok(refusal(stderr))
        }
        (Some(0), "") => Ok(HookAnswer::default()),
        (Some(0), text) if text.starts_with(['{', '[']) => {
            answer(row, &json::parse(text.as_bytes())?)
        }
        (Some(0), _) if row.objection == Objection::Continues => Err(HookFailure::NotJson),
        (Some(0), text) => Ok(HookAnswer {
            context: row.shows_stdout.then(|| text.into()),
            ..HookAnswer::default()
        }),
        (Some(code), _) => Err(HookFailure::Exited(code)),
        (None, _) => Err(HookFailure::Killed),
    }
}

/// What a JSON answer says.
pub(crate) fn answer(row: &Row, json: &Value) -> Result<HookAnswer, HookFailure> {
    let kind = row.kind;
    // The older form at the top counts before a tool too.
    let top =
        if kind == Kind::BeforeTool || kind == Kind::AfterTool { Keys::BLOCK } else { Keys::PLAIN };
    let mut types = [row.keys.types(), top.types(), vec![("/suppressOutput", Type::Flag)]].concat();
    if types.iter().any(|(key, _)| key.starts_with("/hookSpecificOutput/")) {
        types.push(("/hookSpecificOutput/hookEventName", Type::Text));
    }
    require_known(json, "", &types)?;
    let mut own = row.keys.read(json);
    let top = top.read(json);
    let allows =
        row.keys.decision.and_then(|key| json.pointer(key)).is_some_and(|word| word == "allow");
    let unsupported = |what| Err(HookFailure::Unsupported { event: row.name, what });
    let incomplete = |what| Err(HookFailure::Incomplete { event: row.name, what });
    match kind {
        Kind::BeforeTool | Kind::PermissionAsked
            if top.halt.is_some() || json["stopReason"].is_string() =>
        {
            return unsupported("`continue: false` or `stopReason`");
        }
        _ if kind.concerns_tool() && json["suppressOutput"] == true => {
            return unsupported("`suppressOutput`");
        }
        Kind::BeforeTool if allows != own.input.is_some() => {
            return incomplete("`allow` or `updatedInput` without the other");
        }
        Kind::BeforeTool if !allows && own.decision == Decision::None => {
            own.decision = top.decision;
            own.reason = top.reason;
        }
        Kind::PermissionAsked => {
            own.reason =
                own.reason.or_else(|| Some("PermissionRequest hook denied approval".into()))
        }
        _ => {
            own.halt = top.halt.map(|why| {
                if why.is_empty() { format!("{} hook stopped execution", row.name) } else { why }
            })
        }
    }
    if own.decision == Decision::Deny
        && own.halt.is_none()
        && own.reason.as_ref().is_none_or(|why| why.trim().is_empty())
    {
        return incomplete("a refusal without a reason");
    }
    Ok(own)
}

/// Refuses a key that is not among `types`, and a value of another type. Null is as good as absent.
fn require_known(value: &Value, pointer: &str, types: &[(&str, Type)]) -> Result<(), HookFailure> {
    let name = || pointer.trim_start_matches('/').replace('/', ".");
    let holds_keys = types
        .iter()
        .any(|(key, _)| key.strip_prefix(pointer).is_some_and(|rest| rest.starts_with('/')));
    let wanted = match (types.iter().find(|(key, _)| *key == pointer), value) {
        (None, _) if !holds_keys => return Err(HookFailure::UnknownKey(name())),
        (_, Value::Null) => None,
        (Some((_, wanted)), _) => wanted.wanted_for(value),
        (None, Value::Object(members)) => {
            return members.iter().try_for_each(|(key, value)| {
                require_known(value, &format!("{pointer}/{key}"), types)
            });
        }
        (None, _) => return Err(HookFailure::NotAnObject),
    };
    wanted.map_or(Ok(()), |wanted| {
        Err(HookFailure::WrongType { key: name(), wanted: wanted.to_string() })
    })
}
