//! Finds out whether the user has turned the bridge off, when Codex's windows share a daemon.
//!
//! The daemon has the variables of the window that started it, and no event says which window it is from.

use std::{ffi::OsStr, fs, os::unix::fs::MetadataExt};

use crate::command::{host::agent_process, table::Switch};

/// A `codex` with one of these arguments is not a window of the daemon.
const NO_WINDOW: [&str; 4] = ["app-server", "exec", "mcp-server", "--no-daemon"];

/// Which of the open windows have `HOOKSPAN_OFF=1`, if the agent's process is the daemon. Without
/// `/proc` none is found.
pub(crate) fn switch(agent: u32) -> Option<Switch> {
    agent_process::arguments(agent).iter().find(|word| *word == "--managed-daemon")?;
    let is_off = |id: &u32| {
        agent_process::environment(*id).get(OsStr::new("HOOKSPAN_OFF")).is_some_and(|is| is == "1")
    };
    let (off, on): (Vec<_>, Vec<_>) = windows().partition(&is_off);
    Some(match (off.is_empty(), on.is_empty()) {
        // No window can be seen, so the daemon's own variable may be this one's.
        (true, true) if is_off(&agent) => Switch::Some,
        (true, _) => Switch::None,
        (false, true) => Switch::All,
        (false, false) => Switch::Some,
    })
}

fn windows() -> impl Iterator<Item = u32> {
    let user = rustix::process::geteuid().as_raw();
    fs::read_dir("/proc").into_iter().flatten().flatten().filter_map(move |entry| {
        let id = entry.file_name().to_str()?.parse().ok()?;
        let is_window = entry.metadata().ok()?.uid() == user
            && fs::read_to_string(entry.path().join("comm")).ok()?.trim_end() == "codex"
            && !agent_process::arguments(id).iter().any(|word| NO_WINDOW.contains(&&**word));
        is_window.then_some(id)
    })
}
