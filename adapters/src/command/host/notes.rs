//! Keeps what hooks have said during an event that cannot carry it, until a later one can.

use std::io;

use hookspan_core::{Outcome, Session};

use crate::{command::table::HostTable, state};

const FOR_THE_MODEL: &str = "late context";
const FOR_THE_USER: &str = "late notices";

/// Keeps what a background hook has to say until an event can show it to the model.
pub(crate) fn keep_late(table: &HostTable, session: &Session, outcome: Outcome) -> io::Result<()> {
    let texts = outcome.context.into_iter().chain(outcome.keep_going.map(|going| going.message));
    let text: String = texts.map(|text| text + "\n\n").collect();
    if text.is_empty() {
        return Ok(());
    }
    state::of_session(table, &session.id).note(FOR_THE_MODEL)?.append(&text)
}

/// What background hooks have said since this was last asked.
pub(crate) fn take_late(table: &HostTable, session: &Session) -> Option<String> {
    let text = state::of_session(table, &session.id).note(FOR_THE_MODEL).ok()?.take()?;
    Some(text.trim_end().into())
}

/// Keeps a message for the user that this event's answer cannot carry.
pub(crate) fn keep_notice(table: &HostTable, session_id: &str, notice: &str) -> io::Result<()> {
    state::of_session(table, session_id).note(FOR_THE_USER)?.append(&format!("{notice}\n"))
}

/// The messages that earlier events have kept for the user.
pub(crate) fn take_notices(table: &HostTable, session: &Session) -> Option<String> {
    let text = state::of_session(table, &session.id).note(FOR_THE_USER).ok()?.take()?;
    Some(text.trim_end().into())
}
