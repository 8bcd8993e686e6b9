//! Answers one event, for a host that starts a process for each.

use std::{
    env,
    io::{self, Read, Write},
    path::Path,
    sync::Arc,
};

use hookspan_core::{EventKind, Scope, System, engine::State};
use serde_json::{Value, json};

use super::{
    Address, Bridge, MESSAGE_LIMIT, NoLink, SessionSetup, linger, read_message, real_paths,
    variables,
};
use crate::{
    agents::adapter,
    command::{
        answer::printed,
        host::reply::Reply,
        table::{HostTable, Switch},
    },
    git,
    project::manifest,
    state,
    state::{kept::Kept, modules::OpenSessions},
};

/// How the process ends.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Ending {
    /// With status 0.
    Answered,
    /// With status 2, which the agent takes for the refusal that the answer holds too.
    Refused,
}

pub(super) fn serve(
    address: Address,
    table: &'static HostTable,
    is_framed: bool,
) -> io::Result<Ending> {
    let mut bytes = Vec::new();
    io::stdin().take(MESSAGE_LIMIT + 1).read_to_end(&mut bytes)?;
    let mut message = read_message(&bytes).map_err(io::Error::other)?;
    real_paths::resolve_link(&mut message, &address.places.project);
    let event = Heading::of(table, &message);
    let send = |answer: &Value| match linger::is_child() {
        true => writeln!(io::stdout(), "{answer}").map(|()| Ending::Answered),
        false if is_framed => send_framed(table, &event, answer),
        false => io::stdout().write_all(printed(answer).as_bytes()).map(|()| Ending::Answered),
    };
    if let Some(agent) = (table.quirks.other_sender)(&message) {
        return send(&for_other_agent(&address, agent, &event));
    }
    let state = state::of_session(table, &event.session_id);
    if is_for_another_package(table, &address, &event, &state) {
        return send(&Value::Null);
    }
    let sessions = table.quirks.shared_switch.map(|_| address.open_sessions(&state));
    if let Some(sessions) = &sessions {
        event.record_in(sessions, &message)?;
    }
    let bridge = open_bridge(address, table, &event, state, sessions.as_ref());
    if !linger::is_child() && bridge.ready() == Ok(true) && bridge.sources().has_background {
        return send(&serde_json::from_str(&linger::ask_child(&bytes)?)?);
    }
    drop(bytes);
    let answer = bridge.answer(message).map_err(io::Error::other)?;
    bridge.check_after_run().map_err(io::Error::other)?;
    let ending = send(&answer)?;
    if linger::is_child() {
        bridge.engine.await_all();
        // The answer has gone, and the next event sees a change of code.
        bridge.check_after_run().ok();
    }
    if let Some(sessions) = sessions.filter(|_| event.kind(table) == Some(EventKind::SessionEnd)) {
        sessions.close(&event.session_id);
    }
    Ok(ending)
}

/// What must be known of an event before its bridge is set up.
struct Heading {
    name: String,
    session_id: String,
    cwd: String,
    /// Whether it starts or resumes a session.
    is_start: bool,
}

impl Heading {
    fn of(table: &HostTable, message: &Value) -> Self {
        let text = |key: &str| message[key].as_str().map(String::from);
        let named = table.launching.event_variable.and_then(|name| env::var(name).ok());
        let name = named.or_else(|| text(table.names.event)).unwrap_or_default();
        // A subagent of Copilot's has an id of its own, and names its session as the parent.
        let keys = [table.names.session, "parentAgentId", "sessionId", "conversation_id"];
        let starts = table.row(&name).is_some_and(|row| row.kind == EventKind::SessionStart);
        Self {
            session_id: keys.into_iter().find_map(text).unwrap_or_default(),
            cwd: text("cwd").unwrap_or_default(),
            is_start: starts && message["source"] != "compact",
            name,
        }
    }

    fn kind(&self, table: &HostTable) -> Option<EventKind> {
        table.row(&self.name).map(|row| row.kind)
    }

    fn record_in(&self, sessions: &OpenSessions, message: &Value) -> io::Result<()> {
        if self.is_start {
            sessions.open(&self.session_id, message["source"] == "clear")?;
        }
        if message["tool_name"].as_str().is_some_and(|name| name.starts_with("mcp__hookspan")) {
            sessions.announce_call(&self.session_id)?;
        }
        Ok(())
    }
}

fn open_bridge(
    address: Address,
    table: &HostTable,
    event: &Heading,
    state: State,
    sessions: Option<&OpenSessions>,
) -> Bridge {
    let agent = adapter(address.host).host.open(Arc::new(NoLink));
    let session = SessionSetup {
        switch: shared_switch(table, event, &state),
        modules: sessions.map(|all| all.modules(&event.session_id)).unwrap_or_default(),
        environment: variables::for_hooks(table),
        state,
    };
    Bridge::for_event(address, &agent, session)
}

/// What `HOOKSPAN_OFF` says for this session, if its agent's process has other windows too.
///
/// No event names its window. So a session is off if all windows were when it began, and only for
/// as long as some window is.
fn shared_switch(table: &HostTable, event: &Heading, state: &State) -> Option<Switch> {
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

/// Whether the bridge is a package's, and its host has called it from elsewhere in the repository.
/// At home, hooks load only in their own project.
fn is_for_another_package(
    table: &HostTable,
    address: &Address,
    event: &Heading,
    state: &State,
) -> bool {
    let project = &address.places.project;
    if !table.quirks.loads_at_root
        || address.scope == Scope::User
        || git::below_root(project).is_none()
    {
        return false;
    }
    let Ok(cwd) = Path::new(&event.cwd).canonicalize() else { return false };
    let Ok(note) = state.note("was in the package") else { return false };
    // A session that has been here stays guarded when it moves.
    let was_here = note.read().is_some();
    let is_here = cwd.starts_with(project);
    if is_here && !was_here {
        note.write("").ok();
    }
    !is_here && !was_here
}

/// Lets an agent that nobody migrated to work as before, and tells it once that the hooks do not run.
fn for_other_agent(address: &Address, agent: &str, event: &Heading) -> Value {
    let system = System::ALL.iter().copied().find(|system| system.title() == agent);
    let has_bridge = |host| address.places.resolve(&manifest::path(host, address.scope)).is_file();
    let told = Kept::about(&address.places, &event.session_id, "stranger");
    if system.is_some_and(has_bridge) || told.read().is_some() {
        return Value::Null;
    }
    // If that cannot be recorded, it is told again.
    told.write("").ok();
    let way_out =
        system.map(|host| format!(" To carry them there, run `hookspan migrate --to {host}`."));
    let notice = format!(
        "hookspan: the hooks that were migrated to {} do not run in {agent}.{}",
        address.host.title(),
        way_out.unwrap_or_default()
    );
    match system {
        Some(System::Copilot) => json!({"type": "progress", "message": notice}),
        _ => json!({"systemMessage": notice}),
    }
}

fn send_framed(table: &HostTable, event: &Heading, answer: &Value) -> io::Result<Ending> {
    let reply = Reply::new(table, table.row(&event.name), &event.session_id, answer);
    io::stdout().write_all(reply.framed.as_bytes())?;
    io::stdout().flush()?;
    match reply.refusal {
        Some(reason) => io::stderr().write_all(reason.as_bytes()).map(|()| Ending::Refused),
        None => Ok(Ending::Answered),
    }
}
