//! Answers one event, for a host that starts a process for each.

use std::{
    io::{
        Read, Write, {self},
    },
    path::Path,
    sync::Arc,
};

use hookspan_core::{EventKind, Scope, System, engine::State};
use serde_json::Value;

use super::{
    Address, Bridge, MESSAGE_LIMIT, NoLink, SessionSetup, background, read_message, real_paths,
    variables,
};
use crate::{
    agents::{adapter, table},
    command::{
        answer::{HookAnswer, Keys, printed},
        host::{
            heading::{Heading, shared_switch},
            reply::Reply,
        },
        table::HostTable,
    },
    git,
    project::manifest,
    state,
    state::{kept::Kept, modules::OpenSessions},
};

/// How the process ends.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Exit {
    /// With status 0.
    Answered,
    /// With status 2, which the agent takes for the refusal that the answer holds too.
    Refused,
}

pub(super) fn serve(
    address: Address,
    table: &'static HostTable,
    is_framed: bool,
) -> io::Result<Exit> {
    let mut bytes = Vec::new();
    io::stdin().take(MESSAGE_LIMIT + 1).read_to_end(&mut bytes)?;
    let mut message = read_message(&bytes).map_err(io::Error::other)?;
    real_paths::resolve_link(&mut message, &address.places.project);
    let event = Heading::of(table, &message);
    let send = |answer: &Value| match background::is_child() {
        true => writeln!(io::stdout(), "{answer}").map(|()| Exit::Answered),
        false if is_framed => send_framed(table, &event, answer),
        false => io::stdout().write_all(printed(answer).as_bytes()).map(|()| Exit::Answered),
    };
    if let Some(agent) = (table.quirks.other_sender)(&message) {
        return send(&for_other_agent(&address, agent, &event));
    }
    let state = state::of_session(table, &event.session_id);
    if is_for_another_package(table, &address, &event, &state) {
        return send(&Value::Null);
    }
    // They tell whose modules are whose, and a plugin has none.
    let is_shared = table.quirks.shared_switch.is_some() && !address.is_packed();
    let sessions = is_shared.then(|| address.open_sessions(&state));
    if let Some(sessions) = &sessions {
        event.record_in(table, sessions, &message)?;
    }
    let bridge = open_bridge(address, table, &event, state, sessions.as_ref());
    let is_start = event.kind(table) == Some(EventKind::SessionStart);
    if !background::is_child() && bridge.needs_child(is_start) {
        return send(&serde_json::from_str(&background::ask_child(&bytes)?)?);
    }
    drop(bytes);
    let answer = bridge.answer(message).map_err(io::Error::other)?;
    bridge.check_after_run().map_err(io::Error::other)?;
    if !background::is_child() && bridge.engine.is_busy() {
        // A hook has gone into the background, which its code did not show. Exiting would end it.
        bridge.expect_background();
        bridge.engine.await_all();
    }
    let exit = send(&answer)?;
    if background::is_child() {
        bridge.engine.await_all();
        // The answer has gone, and the next event sees a change of code.
        bridge.check_after_run().ok();
    }
    if let Some(sessions) = sessions.filter(|_| event.kind(table) == Some(EventKind::SessionEnd)) {
        sessions.close(&event.session_id);
    }
    Ok(exit)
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
        modules: Some(sessions.map(|all| all.modules(&event.session_id)).unwrap_or_default()),
        environment: variables::for_hooks(table),
        state,
    };
    Bridge::new(address, &agent, Some(session))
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
    let told = Kept::about(&address.places, &event.session_id, "told that the hooks do not run");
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
    let start = system.and_then(table).and_then(|table| table.rows.first());
    let keys = start.map_or(&Keys::PLAIN, |row| row.keys);
    keys.write("", HookAnswer { notice: Some(notice), ..HookAnswer::default() })
}

fn send_framed(table: &HostTable, event: &Heading, answer: &Value) -> io::Result<Exit> {
    let reply = Reply::new(table, table.row(&event.name), &event.session_id, answer);
    io::stdout().write_all(reply.framed.as_bytes())?;
    io::stdout().flush()?;
    match reply.refusal {
        Some(reason) => io::stderr().write_all(reason.as_bytes()).map(|()| Exit::Refused),
        None => Ok(Exit::Answered),
    }
}
