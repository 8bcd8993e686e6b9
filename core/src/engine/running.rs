//! Tracks the running handlers, so that they end when the engine ends or is killed.

use std::{
    collections::HashSet,
    io::Write,
    os::unix::process::CommandExt,
    process::{Child, Command, Stdio},
    sync::{Arc, Condvar, Mutex},
    time::Duration,
};

use rustix::process::{Pid, Signal};

use super::{Shared, group::signal_held, lock};

/// How long a child that a hook left behind may hold the pipes, and how long SIGTERM is given.
pub(super) const GRACE: Duration = Duration::from_millis(500);

/// The handlers of one engine that are still running.
#[derive(Default)]
pub(super) struct Processes {
    state: Mutex<State>,
    changed: Condvar,
}

#[derive(Default)]
struct State {
    /// Each is taken out before its child is collected.
    groups: HashSet<Pid>,
    /// Handlers in the background, and those of them that may start a turn.
    in_background: usize,
    waking: usize,
    /// How often the user has interrupted.
    interruptions: u64,
    /// Whether `end_all` has signalled anything, so that an exit status is not a hook's answer.
    ending: bool,
    /// Runs `janitor.sh`.
    janitor: Option<Child>,
}

impl State {
    /// A janitor that has gone cannot help, and must not keep hooks from running.
    fn tell(&self, change: char, group: Pid) {
        if let Some(mut input) = self.janitor.as_ref().and_then(|janitor| janitor.stdin.as_ref()) {
            let _ = input.write_all(format!("{change} {}\n", group.as_raw_nonzero()).as_bytes());
        }
    }
}

impl Processes {
    pub(super) fn began(&self, group: Pid) {
        self.change(|state| state.groups.insert(group).then(|| state.tell('+', group)));
    }

    pub(super) fn ended(&self, group: Pid) {
        self.change(|state| state.groups.remove(&group).then(|| state.tell('-', group)));
    }

    pub(super) fn are_ending(&self) -> bool {
        lock(&self.state).ending
    }

    /// A number that changes when the user interrupts, which ends the handlers that are waited for.
    pub(super) fn interruptions(&self) -> u64 {
        lock(&self.state).interruptions
    }

    pub(super) fn interrupt(&self) {
        self.change(|state| state.interruptions += 1);
    }

    /// Waits up to `limit` for the handlers in the background that may start a turn.
    pub(super) fn await_waking(&self, limit: Duration) {
        drop(self.changed.wait_timeout_while(lock(&self.state), limit, |state| state.waking > 0));
    }

    pub(super) fn has_background(&self) -> bool {
        lock(&self.state).in_background > 0
    }

    /// Waits for all the handlers in the background.
    pub(super) fn await_background(&self) {
        drop(self.changed.wait_while(lock(&self.state), |state| state.in_background > 0));
    }

    /// From now on, handlers end even if this process is killed.
    pub(super) fn start_janitor(&self) {
        let mut state = lock(&self.state);
        if state.janitor.is_none() {
            let mut janitor = Command::new("/bin/sh");
            janitor.args(["-c", include_str!("janitor.sh"), "hookspan-janitor"]);
            janitor.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null());
            state.janitor = janitor.current_dir("/").process_group(0).spawn().ok();
            state.groups.iter().for_each(|&group| state.tell('+', group));
        }
    }

    /// Waits up to `grace` for all handlers, and ends those that are left.
    pub(super) fn end_all(&self, grace: Duration) {
        for (limit, signal) in [(grace, Signal::TERM), (GRACE, Signal::KILL)] {
            let busy = |state: &mut State| !state.groups.is_empty() || state.in_background > 0;
            if let Ok((mut state, _)) =
                self.changed.wait_timeout_while(lock(&self.state), limit, busy)
            {
                state.ending |= !state.groups.is_empty();
                state.groups.iter().for_each(|&group| signal_held(group, signal));
            }
        }
        if let Some(mut janitor) = lock(&self.state).janitor.take() {
            let _ = janitor.kill().and_then(|()| janitor.wait());
        }
    }

    fn change<T>(&self, change: impl FnOnce(&mut State) -> T) {
        change(&mut lock(&self.state));
        self.changed.notify_all();
    }
}

/// Background work that [`Processes::end_all`] waits for while this lives.
pub(super) struct BackgroundJob {
    shared: Arc<Shared>,
    wakes: bool,
}

impl BackgroundJob {
    pub(super) fn new(shared: &Arc<Shared>, wakes: bool) -> Self {
        shared.processes.change(|state| {
            state.in_background += 1;
            state.waking += usize::from(wakes);
        });
        Self { shared: Arc::clone(shared), wakes }
    }
}

impl Drop for BackgroundJob {
    fn drop(&mut self) {
        self.shared.processes.change(|state| {
            state.in_background -= 1;
            state.waking -= usize::from(self.wakes);
        });
    }
}

/// How often to look whether the user has interrupted.
pub(super) const POLL_INTERVAL: Duration = Duration::from_millis(100);

/// Why a handler was ended, when the user has interrupted the turn.
pub(super) const INTERRUPTED: &str = "the turn was interrupted";
