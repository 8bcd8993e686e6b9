//! Stops a session that holds text which must not reach the model: a failed call's result, or a goal.
//!
//! Claude Code would send that text with later requests. So the turn ends before the next
//! request, and prompts and compactions are refused until the conversation is cleared.

use std::{
    io,
    ops::RangeInclusive,
    time::{SystemTime, UNIX_EPOCH},
};

use hookspan_core::{EventKind as Kind, Role};

use super::agent::places;
use crate::{command::host::incoming::Incoming, state::kept::Kept};

const FOR_A_RESULT: &str = "hookspan stopped this conversation. A hook took text out of the result of a failed call, and Claude Code would send the original to the model. It has not been sent. Run /clear before anything else: /btw would send it.";
const FOR_A_GOAL: &str = "hookspan stopped this conversation. Claude Code has kept a goal whose prompt was blocked, and would send it to the model. It has not been sent. Run /clear.";
const FOR_A_FORK: &str = "hookspan stopped this conversation. It is a fork of one that holds text which a hook keeps from the model. Run /clear before anything else: /btw would send it.";
/// How many seconds Claude Code's time of a reply may differ from the transcript's.
const SLACK: u64 = 3;
/// How many messages may follow the last reply.
const MAX_RESULTS: usize = 64;

fn mark(event: &Incoming<'_>) -> Kept {
    Kept::about(&places(), &event.session.id, "stopped")
}

/// When the project's stopped sessions had their last reply. A fork does not name its parent, and
/// is known by that time.
fn last_replies() -> (Kept, Vec<RangeInclusive<u64>>) {
    let places = places();
    let file = Kept::about(&places, &places.project.to_string_lossy(), "stopped at");
    let times = file.read().and_then(|text| serde_json::from_str(&text).ok());
    (file, times.unwrap_or_default())
}

fn now() -> u64 {
    SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default().as_secs()
}

/// Stops the session whose last call has failed with a result that must not be sent.
pub(super) fn after_failure(event: &Incoming<'_>) -> io::Result<()> {
    stop(event, FOR_A_RESULT)
}

fn stop(event: &Incoming<'_>, why: &str) -> io::Result<()> {
    mark(event).write(why)?;
    let messages = event.last_messages(MAX_RESULTS);
    let reply = messages.iter().rfind(|message| message.role == Role::Assistant);
    let time = reply.and_then(|reply| reply.time).map_or_else(now, |millis| millis / 1000);
    let (file, mut times) = last_replies();
    times.push(time.saturating_sub(SLACK)..=time + SLACK);
    file.write(&serde_json::to_string(&times)?)
}

/// Stops the session if the prompt that was just blocked is `/goal`, which has taken effect already.
pub(super) fn after_prompt(event: &mut Incoming<'_>) -> io::Result<()> {
    if event.draft.answer.reason.is_none() || !event.text("prompt").starts_with("/goal ") {
        return Ok(());
    }
    event.draft.notify(FOR_A_GOAL.into());
    stop(event, FOR_A_GOAL)
}

/// At the start of a session, stops it if it is the fork of a stopped one.
pub(super) fn inherit(event: &Incoming<'_>) -> io::Result<()> {
    let is_fork = event.message["source"] == "fork";
    let Some(age) = event.message["seconds_since_last_response"].as_f64().filter(|_| is_fork)
    else {
        return Ok(());
    };
    let last_reply = now().saturating_sub(age as u64);
    let (_, times) = last_replies();
    if times.iter().any(|time| time.contains(&last_reply)) {
        mark(event).write(FOR_A_FORK)
    } else {
        Ok(())
    }
}

/// Refuses an event that leads to a request if the session is stopped, and says whether it did.
pub(super) fn refuse(event: &mut Incoming<'_>) -> bool {
    let leads_to_request =
        matches!(event.row.kind, Kind::ToolBatch | Kind::PromptSubmit | Kind::BeforeCompaction);
    let Some(why) = leads_to_request.then(|| mark(event).read()).flatten() else { return false };
    event.draft.block(why);
    true
}
