//! Answers Codex's events, for other agents' hooks.

mod calls;
pub(super) mod capabilities;
mod held_output;
mod history;
mod judge;
pub(super) mod login_shell;
pub(super) mod program;
pub(super) mod start;
mod terminal;
mod transcript;
mod web_search;
pub(super) mod windows;
pub(super) mod worktrees;

use std::env;

use hookspan_core::{EventKind as Kind, adapter::EventError};
use serde_json::Value;

use self::transcript::about_session;
use crate::{
    command::host::{agent::Handlers, incoming::Incoming},
    turn,
};

/// How many calls of one reply are reported at its end.
const MAX_CALLS: usize = 64;

pub(super) static HANDLERS: Handlers = Handlers {
    is_own,
    prepare,
    answer: |event| event.unless_halted(&format!("halt {}", event.text("turn_id")), answer),
    delays_context: |row| matches!(row.kind, Kind::Stop | Kind::RequestStart),
    messages: transcript::messages,
    judge: Some(judge::ask),
    is_attended: |file| Some(about_session(file, "/originator")? != "codex_exec"),
    system_prompt: |file| about_session(file, "/base_instructions/text"),
    version: |file| about_session(file, "/cli_version"),
    ..Handlers::DEFAULT
};

fn is_own(event: &Value) -> bool {
    let name = event["hook_event_name"].as_str().unwrap_or_default();
    (event["turn_id"].is_string() || name.starts_with("Session"))
        && event.get("timestamp").is_none()
}

fn prepare(event: &mut Incoming<'_>) -> Result<(), EventError> {
    // The event's `cwd` is the call's own folder, and Codex starts a hook in the session's.
    event.session.cwd = env::current_dir().map_err(|error| {
        EventError::Unexpected(format!("the session's folder is gone: {error}"))
    })?;
    let of_subagent = event.message["agent_transcript_path"].as_str().map(String::from);
    event.transcript.set_path(of_subagent.unwrap_or_else(|| event.text("transcript_path")));
    event.session.provider = about_session(event.transcript, "/model_provider");
    event.session.context_window = transcript::context_window(event.transcript);
    Ok(())
}

fn answer(event: &mut Incoming<'_>) -> Result<(), EventError> {
    match event.row.kind {
        // A subagent's task is not the user's prompt.
        Kind::PromptSubmit if event.session.subagent.is_some() => {}
        Kind::SessionStart => {
            held_output::announce(event);
            event.session_start_sourcing();
        }
        Kind::BeforeTool => {
            calls::before(event)?;
            login_shell::guard_change(event);
        }
        Kind::PermissionAsked => calls::call(event).map(|call| event.permission(call))?,
        Kind::AfterTool => calls::after(event)?,
        Kind::RequestStart => next_request(event),
        Kind::AfterCompaction => {
            event.message["compact_summary"] =
                transcript::summary(event.transcript).unwrap_or_default();
            event.handle()?;
        }
        _ => event.handle()?,
    }
    Ok(())
}

/// Reports the last reply with its results, and that another request begins.
fn next_request(event: &mut Incoming<'_>) {
    // Codex's own background tasks and its subagents make requests too.
    if event.message["kind"] != "sampling"
        || event.message["thread_id"] != event.message["session_id"]
    {
        return;
    }
    let last = turn::last_reply(event.last_messages(MAX_CALLS * 2));
    event.step(|turn| {
        last.into_iter().for_each(|(reply, results)| turn.reply_ended(reply, results));
        turn.request_started();
    });
}
