//! Answers other agents that load Claude Code's settings, and so call the bridge with payloads of their own.

use hookspan_core::{Decision, EventKind, Session, adapter::Dispatch};
use serde_json::{Value, json};

use crate::command::{
    answer::{HookAnswer, Keys},
    host::sender,
};

/// Whether `event` names the session of the Claude Code that started this process.
fn is_of_own_session(event: &Value) -> bool {
    std::env::var("CLAUDE_CODE_SESSION_ID").is_ok_and(|id| event["session_id"] == id)
}

/// The agent that sent `event`, if that is certainly another one, and one that hookspan knows.
pub(crate) fn known_sender(event: &Value) -> Option<&'static str> {
    let is_foreign = sender::is_timed_and_named(event) && !is_of_own_session(event);
    let guess = is_foreign.then(|| sender::guess(event)).filter(|name| *name != sender::UNKNOWN);
    sender::cursor(event).or(guess)
}

/// Whether `event` is not Claude Code's. An agent that hookspan knows has been answered before this.
pub(super) fn is_foreign(event: &Value) -> bool {
    event.get("cursor_version").is_some()
        || !is_of_own_session(event) && event.get("timestamp").is_some()
}

/// Refuses what a hook might have refused, and says why. No hook is shown a call that it would misread.
pub(super) fn answer(event: &Value, hooks: &dyn Dispatch) -> Value {
    let why = "These hooks were migrated to Claude Code, and another agent has loaded them from Claude Code's settings. hookspan cannot read its calls, so it cannot run the hooks. Use Claude Code here, or start that agent with HOOKSPAN_OFF=1 in its environment to work without them.".to_owned();
    let name = event["hook_event_name"].as_str().or(event["hookEventName"].as_str());
    let session = Session::new("", event["cwd"].as_str().unwrap_or("/"));
    let listens = |kinds: &[EventKind]| kinds.iter().any(|&kind| hooks.listens(kind, &session));
    let refusal = |name: &str| {
        let reason = Some(why.clone());
        Keys::CALL
            .write(name, HookAnswer { decision: Decision::Deny, reason, ..HookAnswer::default() })
    };
    // A result cannot be withheld in their shapes, so a hook that may redact one stops the call.
    let about_calls = [
        EventKind::BeforeTool,
        EventKind::ShellEnv,
        EventKind::PermissionAsked,
        EventKind::AfterTool,
    ];
    match name.unwrap_or_default().to_ascii_lowercase().as_str() {
        "pretooluse" if listens(&about_calls) => refusal("PreToolUse"),
        "userpromptsubmit" | "beforesubmitprompt" if listens(&[EventKind::PromptSubmit]) => {
            json!({"decision": "block", "reason": why, "continue": false, "stopReason": why})
        }
        "sessionstart" => json!({"systemMessage": why}),
        _ => Value::Null,
    }
}
