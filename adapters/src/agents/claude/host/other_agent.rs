//! Other agents load Claude Code's settings too, and send calls of their own shape to its hooks.

use std::env;

use hookspan_core::{Decision, EventKind, Session, System, adapter::Dispatch};
use serde_json::{Value, json};

use crate::command::{
    answer::{Answer, Keys},
    sender,
};

/// The agent that sent `event`, if it is not Claude Code.
pub(super) fn sender(event: &Value) -> Option<&'static str> {
    let is_claudes = env::var("CLAUDE_CODE_SESSION_ID").is_ok_and(|id| event["session_id"] == id);
    let is_foreign =
        event.get("cursor_version").is_some() || !is_claudes && event.get("timestamp").is_some();
    is_foreign.then(|| sender::guess(event))
}

/// Refuses what a hook might have refused, and says why. No hook is shown a call that it would misread.
/// An agent with a bridge of its own gets its hooks from that.
pub(super) fn answer(agent: &str, event: &Value, hooks: &dyn Dispatch) -> Value {
    let host = System::ALL.iter().find(|system| system.title() == agent);
    let way_out = match host {
        Some(&host) if hooks.is_bridged_to(host) => return Value::Null,
        Some(host) => format!("Run `hookspan migrate --to {host}`"),
        None => "Use Claude Code here".into(),
    };
    let why = format!(
        "These hooks were migrated to Claude Code, and {agent} has loaded them from Claude Code's settings. hookspan cannot read its calls there, so it cannot run the hooks. {way_out}, or start {agent} with HOOKSPAN_OFF=1 in its environment to work without them."
    );
    let name = event["hook_event_name"].as_str().or(event["hookEventName"].as_str());
    let session = Session::new("", event["cwd"].as_str().unwrap_or("/"));
    let listens = |kinds: &[EventKind]| kinds.iter().any(|&kind| hooks.listens(kind, &session));
    let refusal = |name: &str| {
        let reason = Some(why.clone());
        Keys::CALL.write(name, Answer { decision: Decision::Deny, reason, ..Answer::default() })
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
