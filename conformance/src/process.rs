//! Starts a subject's processes in sessions of their own, reads their output, and leaves none behind.

use std::collections::HashSet;
use std::ffi::OsString;
use std::io::{self};
use std::os::fd::OwnedFd;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::DirEntryExt;
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::{Child, Command, ExitStatus};
use std::sync::{Arc, Mutex, MutexGuard, OnceLock};
use std::time::{Duration, Instant};
use std::{fs, thread};

use rustix::process::{Pid, Signal, kill_process, kill_process_group};

use crate::error::Fault;
use crate::lock;

/// The variable that holds a stage's folder in every process started there.
pub(crate) const MARK: &str = "HOOKSPAN_STAGE";
/// The most that is kept of a subject's output, and the longest line that is read whole.
pub(crate) const OUTPUT_LIMIT: usize = 8 << 20;
/// A subject's output, up to a limit.
#[derive(Clone, Default)]
pub(crate) struct Output(Arc<Mutex<Vec<u8>>>);

impl Output {
    pub(crate) fn add(&self, bytes: &[u8]) {
        let mut kept = lock(&self.0);
        let room = OUTPUT_LIMIT.saturating_sub(kept.len());
        kept.extend(bytes.iter().take(room));
    }

    /// The text so far, which is then forgotten.
    pub(crate) fn take(&self) -> String {
        String::from_utf8_lossy(&std::mem::take(&mut *lock(&self.0))).into()
    }

    /// The end of the text so far, quoted.
    pub(crate) fn output_tail(&self) -> String {
        let text = self.text();
        crate::excerpt::excerpt(&text, text.len())
    }

    pub(crate) fn text(&self) -> String {
        String::from_utf8_lossy(&lock(&self.0)).into()
    }
}

/// Keeps other threads from starting a process.
pub(crate) fn hold_forks() -> MutexGuard<'static, ()> {
    static FORKS: Mutex<()> = Mutex::new(());
    lock(&FORKS)
}

/// A process that leads its own session. Dropping it ends its whole group.
pub(crate) struct Group(pub(crate) Child);

impl Group {
    /// `terminal` becomes its controlling terminal.
    pub(crate) fn start(mut command: Command, terminal: Option<OwnedFd>) -> Result<Self, Fault> {
        let detach = move || -> io::Result<()> {
            rustix::process::setsid()?;
            if let Some(terminal) = &terminal {
                rustix::process::ioctl_tiocsctty(terminal)?;
            }
            // In its own session the subject would not get the Ctrl+C that ends the run.
            #[cfg(target_os = "linux")]
            rustix::process::set_parent_process_death_signal(Some(Signal::KILL))?;
            Ok(())
        };
        // SAFETY: the closure makes plain system calls, and neither allocates nor locks.
        #[allow(unsafe_code)]
        unsafe {
            command.pre_exec(detach);
        }
        let _no_forks = hold_forks();
        let started = command.spawn().map(Self);
        started.map_err(|error| {
            Fault::Broken(format!("cannot start {}: {error}", command.get_program().display()))
        })
    }

    /// Starts it in a new group but not a new session, which avoids forking this whole process for a
    /// short command.
    pub(crate) fn start_brief(command: &mut Command) -> io::Result<Self> {
        command.process_group(0).spawn().map(Self)
    }

    pub(crate) fn status(&mut self) -> io::Result<Option<ExitStatus>> {
        self.0.try_wait()
    }

    pub(crate) fn wait(
        &mut self,
        in_time: impl Fn(&str) -> Result<(), Fault>,
    ) -> Result<ExitStatus, Fault> {
        loop {
            if let Some(status) = self.status()? {
                return Ok(status);
            }
            in_time("the subject to exit")?;
            thread::sleep(TICK);
        }
    }
}

impl Drop for Group {
    fn drop(&mut self) {
        // Both fail only when nothing is left to end.
        let _ = kill_process_group(Pid::from_child(&self.0), Signal::KILL);
        let _ = self.0.wait();
    }
}

/// The entries of `/proc` that were there at the first call, which must come before any stage starts a process.
/// An id that is used again has another inode.
pub(crate) fn earlier_processes() -> &'static HashSet<(OsString, u64)> {
    static EARLIER: OnceLock<HashSet<(OsString, u64)>> = OnceLock::new();
    let entries = || fs::read_dir("/proc").into_iter().flatten().flatten();
    EARLIER.get_or_init(|| entries().map(|entry| (entry.file_name(), entry.ino())).collect())
}

/// The processes that were started on the stage at `root`, in any group. Needs Linux's `/proc`.
pub(crate) fn stage_processes(root: &Path) -> impl Iterator<Item = Pid> {
    let mark = [MARK.as_bytes(), b"=", root.as_os_str().as_bytes()].concat();
    fs::read_dir("/proc").into_iter().flatten().flatten().filter_map(move |entry| {
        let pid = Pid::from_raw(entry.file_name().to_str()?.parse().ok()?)?;
        let is_ours = !earlier_processes().contains(&(entry.file_name(), entry.ino()))
            && fs::read(entry.path().join("environ"))
                .is_ok_and(|all| all.split(|&byte| byte == 0).any(|one| one == mark));
        is_ours.then_some(pid)
    })
}

/// Ends the processes that were started on the stage at `root` and left their group.
pub(crate) fn end_stage_processes(root: &Path) {
    for pid in stage_processes(root) {
        let _ = kill_process(pid, Signal::KILL);
    }
}

/// Fails once `deadline` has passed. `awaited` says what did not come in time.
pub(crate) fn in_time(deadline: Instant, awaited: &str) -> Result<(), Fault> {
    if Instant::now() < deadline { Ok(()) } else { Err(Fault::Timeout(awaited.into())) }
}

/// The interval for polling.
pub(crate) const TICK: Duration = Duration::from_millis(15);
