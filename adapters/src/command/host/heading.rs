//! Reads the few fields of an event that are needed to set its bridge up.

use std::{env, io};

use hookspan_core::{EventKind, engine::State};
use serde_json::Value;

use crate::{
    command::table::{HostTable, Switch},
    state::modules::OpenSessions,
};

/// The event may come from any agent that loads the registration. A subagent may have an id of its
/// own, and then names its session as the parent.
const SESSION_KEYS: [&str; 4] = ["session_id", "parentAgentId", "sessionId", "conversation_id"];

pub(crate) struct Heading {
    pub name: String,
    pub session_id: String,
    pub cwd: String,
    /// Whether it starts or resumes a session.
    is_start: bool,
}

impl Heading {
    pub(crate) fn of(table: &HostTable, message: &Value) -> Self {
        let text = |key: &str| message[key].as_str().map(String::from);
        let named = table.launching.event_variable.and_then(|name| env::var(name).ok());
        let name = named.or_else(|| text(table.names.event)).unwrap_or_default();
        let starts = table.row(&name).is_some_and(|row| row.kind == EventKind::SessionStart);
        Self {
            session_id: SESSION_KEYS.into_iter().find_map(text).unwrap_or_default(),
            cwd: text("cwd").unwrap_or_default(),
            is_start: starts && message["source"] != "compact",
            name,
        }
    }

    pub(crate) fn kind(&self, table: &HostTable) -> Option<EventKind> {
        table.row(&self.name).map(|row| row.kind)
    }

    pub(crate) fn record_in(
        &self,
        table: &HostTable,
        sessions: &OpenSessions,
        message: &Value,
    ) -> io::Result<()> {
        if self.is_start {
            sessions.open(&self.session_id, message["source"] == "clear")?;
        }
        if message[table.names.tool].as_str().is_some_and(|name| name.starts_with("mcp__hookspan"))
        {
            sessions.announce_call(&self.session_id)?;
        }
        Ok(())
    }
}

/// What `HOOKSPAN_OFF` says for this session, if its agent's process has other windows too.
///
/// No event names its window. So a session is off if all windows were when it began, and only for
/// as long as some window is.
pub(crate) fn shared_switch(table: &HostTable, event: &Heading, state: &State) -> Option<Switch> {
    let look = table.quirks.shared_switch?;
    let note = state.note("off").ok();
    let began_off = !event.is_start && note.as_ref().is_some_and(|note| note.read().is_some());
    let is_inherited = env::var_os("HOOKSPAN_OFF").is_some_and(|value| value == "1");
    if !event.is_start && !began_off && !is_inherited {
        return None;
    }
    let windows = look()?;
    let is_off = match windows {
        Switch::None => false,
        Switch::Some => began_off,
        Switch::All => began_off || event.is_start,
    };
    match (note, is_off) {
        // Without the note, the session is guarded from its next event on.
        (Some(note), true) => drop(note.write("")),
        (Some(note), false) => drop(note.take()),
        (None, _) => {}
    }
    Some(match (is_off, windows) {
        (true, _) => Switch::All,
        (false, Switch::None) => Switch::None,
        (false, _) => Switch::Some,
    })
}
