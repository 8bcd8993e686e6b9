//! Starts a subject's processes in sessions of their own, reads their output, and leaves none behind.

use std::collections::HashSet;
use std::ffi::OsString;
use std::fs;
use std::io::{self, BufRead, BufReader, Read, Write};
use std::os::fd::OwnedFd;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::DirEntryExt;
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::{Child, ChildStdin, Command, ExitStatus, Stdio};
use std::sync::mpsc::{Receiver, RecvTimeoutError, sync_channel};
use std::sync::{Arc, Mutex, MutexGuard, OnceLock};
use std::thread;
use std::time::{Duration, Instant};

use rustix::process::{Pid, Signal, kill_process, kill_process_group};
use serde_json::Value;

use crate::error::Fault;
use crate::lock;
use crate::stage::{Stage, TICK};

/// The variable that holds a stage's folder in every process started there.
pub(crate) const MARK: &str = "HOOKSPAN_STAGE";
/// The most that is kept of a subject's output, and the longest line that is read whole.
const OUTPUT_LIMIT: usize = 8 << 20;
/// How long the output of an ended process may stay open in the hands of its children.
const DRAIN: Duration = Duration::from_secs(1);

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
    pub(crate) fn last_words(&self) -> String {
        let text = self.text();
        crate::verdict::excerpt(&text, text.len())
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
pub(crate) struct Group(Child);

impl Group {
    /// `terminal` becomes its controlling terminal.
    pub(crate) fn start(mut command: Command, terminal: Option<OwnedFd>) -> Result<Self, Fault> {
        let detach = move || -> io::Result<()> {
            rustix::process::setsid()?;
            if let Some(terminal) = &terminal {
                rustix::process::ioctl_tiocsctty(terminal)?;
            }
            // In its own session the subject would not hear the Ctrl+C that ends the run.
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

    /// Gives it a group but no session, which spares copying this whole process for a short command.
    pub(crate) fn start_brief(command: &mut Command) -> io::Result<Self> {
        command.process_group(0).spawn().map(Self)
    }

    pub(crate) fn status(&mut self) -> io::Result<Option<ExitStatus>> {
        self.0.try_wait()
    }

    pub(crate) fn wait(&mut self, stage: &Stage) -> Result<ExitStatus, Fault> {
        loop {
            if let Some(status) = self.status()? {
                return Ok(status);
            }
            stage.in_time("the subject to exit")?;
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
pub(crate) fn elders() -> &'static HashSet<(OsString, u64)> {
    static ELDERS: OnceLock<HashSet<(OsString, u64)>> = OnceLock::new();
    let entries = || fs::read_dir("/proc").into_iter().flatten().flatten();
    ELDERS.get_or_init(|| entries().map(|entry| (entry.file_name(), entry.ino())).collect())
}

/// Ends the processes that were started on the stage at `root` and left their group. Needs Linux's `/proc`.
pub(crate) fn end_strays(root: &Path) {
    let mark = [MARK.as_bytes(), b"=", root.as_os_str().as_bytes()].concat();
    for entry in fs::read_dir("/proc").into_iter().flatten().flatten() {
        let Some(pid) =
            entry.file_name().to_str().and_then(|name| Pid::from_raw(name.parse().ok()?))
        else {
            continue;
        };
        if !elders().contains(&(entry.file_name(), entry.ino()))
            && fs::read(entry.path().join("environ"))
                .is_ok_and(|all| all.split(|&byte| byte == 0).any(|one| one == mark))
        {
            let _ = kill_process(pid, Signal::KILL);
        }
    }
}

/// What a process did within one tick.
pub(crate) enum Heard {
    Line(String),
    Nothing,
    Exit(ExitStatus),
}

/// A process that is spoken to in lines. All that it prints also goes to the stage's output.
pub(crate) struct Piped<'a> {
    stage: &'a Stage,
    group: Group,
    input: Option<ChildStdin>,
    lines: Receiver<String>,
    ended: Option<Instant>,
}

impl<'a> Piped<'a> {
    pub(crate) fn start(mut command: Command, stage: &'a Stage) -> Result<Self, Fault> {
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        let mut group = Group::start(command, None)?;
        let (sender, lines) = sync_channel(64);
        if let (Some(stdout), Some(stderr)) = (group.0.stdout.take(), group.0.stderr.take()) {
            // The channel closes only when both streams have, so no last words are missed.
            let open = sender.clone();
            pump(stdout, stage.output.clone(), move |line| sender.send(line).is_ok());
            pump(stderr, stage.output.clone(), move |_| {
                let _held = &open;
                true
            });
        }
        Ok(Self { stage, input: group.0.stdin.take(), group, lines, ended: None })
    }

    /// Sends one line of JSON. If the process is gone, the next read says so.
    pub(crate) fn send(&mut self, message: &Value) {
        if let Some(input) = &mut self.input {
            let _ = input.write_all(format!("{message}\n").as_bytes());
        }
    }

    /// The id of the process, and of its group.
    pub(crate) fn id(&self) -> Pid {
        Pid::from_child(&self.group.0)
    }

    /// The end of all that has been printed on the stage, quoted.
    pub(crate) fn last_words(&self) -> String {
        self.stage.output.last_words()
    }

    pub(crate) fn close_input(&mut self) {
        self.input = None;
    }

    pub(crate) fn listen(&mut self, awaited: &str) -> Result<Heard, Fault> {
        self.stage.in_time(awaited)?;
        match self.lines.recv_timeout(TICK) {
            Ok(line) => Ok(Heard::Line(line)),
            Err(RecvTimeoutError::Disconnected) => self.group.wait(self.stage).map(Heard::Exit),
            Err(RecvTimeoutError::Timeout) => Ok(match self.group.status()? {
                Some(status) if self.ended.get_or_insert_with(Instant::now).elapsed() > DRAIN => {
                    Heard::Exit(status)
                }
                _ => Heard::Nothing,
            }),
        }
    }

    /// The next line as JSON, or null when none came within a tick. An exit is a fault.
    pub(crate) fn message(&mut self, awaited: &str) -> Result<Value, Fault> {
        match self.listen(awaited)? {
            Heard::Line(line) => Ok(serde_json::from_str(&line).unwrap_or_default()),
            Heard::Nothing => Ok(Value::Null),
            Heard::Exit(status) => {
                Err(Fault::Quit(format!("the subject ended ({status}) before {awaited}")))
            }
        }
    }

    /// Closes the input and waits for the exit. Gives the rest of the standard output too.
    pub(crate) fn finish(mut self) -> Result<(ExitStatus, String), Fault> {
        self.close_input();
        let mut rest = String::new();
        loop {
            match self.listen("the subject to exit")? {
                Heard::Line(line) if rest.len() < OUTPUT_LIMIT => rest += &line,
                Heard::Exit(status) => return Ok((status, rest)),
                _ => {}
            }
        }
    }
}

fn pump(
    stream: impl Read + Send + 'static,
    output: Output,
    pass_on: impl Fn(String) -> bool + Send + 'static,
) {
    thread::spawn(move || {
        let mut stream = BufReader::new(stream);
        let mut line = Vec::new();
        while stream
            .by_ref()
            .take(OUTPUT_LIMIT as u64)
            .read_until(b'\n', &mut line)
            .is_ok_and(|read| read > 0)
        {
            output.add(&line);
            if !pass_on(String::from_utf8_lossy(&line).into()) {
                break;
            }
            line.clear();
        }
    });
}
