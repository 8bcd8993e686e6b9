//! Codex as a host: its hook payloads as events, one process for each.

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

use std::{env, sync::Arc};

use hookspan_core::{
    EventKind as Kind,
    adapter::{Dispatch, HostSession},
    engine::Note,
};
use serde_json::Value;

use self::transcript::Transcript;
use super::{TABLE, tools};
use crate::{
    command::host::{incoming::Incoming, judge::admit, sender},
    turn,
};

/// Of one reply, as far as its end is reported.
const MOST_CALLS: usize = 64;

pub(super) fn open() -> Arc<dyn HostSession> {
    Arc::new(Transcript::default())
}

impl HostSession for Transcript {
    fn answer(&self, message: Value, hooks: &dyn Dispatch) -> Result<Value, String> {
        let is_of_session =
            message["hook_event_name"].as_str().is_some_and(|name| name.starts_with("Session"));
        if !(message["turn_id"].is_string() || is_of_session) || message.get("timestamp").is_some()
        {
            return Err(format!(
                "they were migrated to Codex, and this event seems to come from {}",
                sender::guess(&message)
            ));
        }
        let Some(mut event) = Incoming::open(&TABLE, self, message, hooks)? else {
            return Ok(Value::Null);
        };
        // The event's `cwd` is the call's own folder, and Codex starts a hook in the session's.
        event.session.cwd =
            env::current_dir().map_err(|error| format!("the session's folder is gone: {error}"))?;
        if let Some(subagent) = &mut event.session.subagent {
            subagent.name = tools::core_agent(&subagent.name).into();
        }
        self.join(&event.message, &mut event.session);
        let is_admitted = admit(&mut event, judge::TOOLS)?;
        if event.row.kind == Kind::SessionStart {
            event.join_other_scopes()?;
            // Asking leaves a note, from which the bridges of other scopes know before the first command.
            held_output::is_needed(&event);
        }
        if !is_admitted {
            return Ok(event.finish());
        }
        let halt = event.note(&format!("halt {}", event.text("turn_id")));
        match (event.row.kind, halt.as_ref().ok().and_then(Note::read)) {
            (Kind::BeforeTool, Some(why)) => event.draft.block(why),
            (Kind::Stop | Kind::SubagentStop, Some(_)) => {}
            // A subagent's task is not the user's prompt.
            (Kind::PromptSubmit, _) if event.session.subagent.is_some() => {}
            (Kind::SessionStart, _) => {
                event.session_start_sourcing();
            }
            (Kind::BeforeTool, _) => {
                calls::before(self, &mut event)?;
                login_shell::guard_change(&mut event);
            }
            (Kind::PermissionAsked, _) => {
                calls::call(&mut event).map(|call| event.permission(call))?
            }
            (Kind::AfterTool, _) => calls::after(self, &mut event)?,
            (Kind::RequestStart, _) => next_request(&mut event),
            (Kind::AfterCompaction, _) => {
                event.message["compact_summary"] = self.summary().unwrap_or_default();
                event.handle()?;
            }
            _ => event.handle()?,
        }
        // What hooks say there is shown with the next prompt or call.
        if matches!(event.row.kind, Kind::Stop | Kind::RequestStart) {
            event.keep_context();
        }
        if event.row.kind.concerns_tool() {
            event.keep_halt(halt)?;
        }
        Ok(event.finish())
    }
}

/// Reports the last reply with its results, and that another request begins.
fn next_request(event: &mut Incoming<'_>) {
    // Codex's own errands and its subagents make requests too.
    if event.message["kind"] != "sampling"
        || event.message["thread_id"] != event.message["session_id"]
    {
        return;
    }
    let last = turn::last_reply(event.last_messages(MOST_CALLS * 2));
    event.step(|turn| {
        last.into_iter().for_each(|(reply, results)| turn.reply_ended(reply, results));
        turn.request_started();
    });
}
