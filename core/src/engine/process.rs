//! The one place where a handler's process is started, fed, drained and ended.

use std::{
    fs::File,
    io::{self, ErrorKind, Read, Write},
    os::{
        fd::{AsFd, OwnedFd},
        unix::net::UnixStream,
    },
    process::Command,
    sync::Arc,
    time::{Duration, Instant},
};

use rustix::{
    event::{PollFd, PollFlags, Timespec, poll},
    io::Errno,
    process::Signal,
};
use serde_json::Value;

use super::{
    Setup, Shared,
    group::Group,
    running::{GRACE, INTERRUPTED, POLL_INTERVAL},
};
use crate::adapter::{Failure, Launch, Reply};

/// The most that a handler may answer. Its decision could be anywhere in more, so more is refused.
pub(super) const ANSWER_LIMIT: usize = 128 << 20;
/// How much of each end of stderr is kept.
const STDERR_END: usize = 512 << 10;
/// The janitor starts once a handler has run for this long, so that quick handlers do not pay for it.
const LINGERING: Duration = Duration::from_millis(20);
/// How often an exit is looked for where the system cannot report it.
const TICK: Duration = Duration::from_millis(2);

/// A command with the agent's environment.
pub(super) fn command(setup: &Setup, launch: &Launch) -> Command {
    let mut command = Command::new(&launch.program);
    if let Some(environment) = &setup.environment {
        command.env_clear().envs(environment);
    }
    // A directory that a tool has removed must not keep guards from starting.
    let cwd = if launch.cwd.is_dir() { &launch.cwd } else { &setup.places.project };
    command.args(&launch.args).envs(launch.env.iter().cloned()).current_dir(cwd);
    command
}

/// Whether the system is short of something, which says nothing about the handler.
pub(super) fn is_shortage(error: &io::Error) -> bool {
    let short = [Errno::MFILE, Errno::NFILE, Errno::AGAIN, Errno::NOMEM, Errno::NOBUFS];
    Errno::from_io_error(error).is_some_and(|errno| short.contains(&errno))
}

/// Whether `error` lies with the program that the hook names, and so would happen at home too.
pub(super) fn is_hooks_own(setup: &Setup, launch: &Launch, error: &io::Error) -> bool {
    let own = [Errno::NOENT, Errno::NOTDIR, Errno::ACCESS, Errno::NOEXEC, Errno::LOOP];
    Errno::from_io_error(error).is_some_and(|errno| own.contains(&errno))
        && launch.program != "/bin/sh"
        && (launch.cwd.is_dir() || setup.places.project.is_dir())
}

/// The end to read and the end to write.
fn channel(sockets: bool) -> io::Result<(OwnedFd, OwnedFd)> {
    if sockets {
        UnixStream::pair().map(|(read, write)| (read.into(), write.into()))
    } else {
        io::pipe().map(|(read, write)| (read.into(), write.into()))
    }
}

/// A handler's process. Dropping it before it has exited ends its whole group.
pub(super) struct Running {
    shared: Arc<Shared>,
    group: Group,
    /// Becomes readable when the child exits, where the system has such a thing.
    exit_fd: Option<OwnedFd>,
    exited: Option<(Option<i32>, Instant)>,
    killed: bool,
    /// The count of interruptions when it began, while an event waits for it.
    awaited_since: Option<u64>,
    stdin: Option<File>,
    payload: Arc<String>,
    sent: usize,
    stdout: (Option<File>, Vec<u8>),
    stderr: (Option<File>, Vec<u8>),
    detaches_on: Option<&'static str>,
    timeout: Duration,
    deadline: Instant,
}

impl Running {
    pub(super) fn start(
        shared: &Arc<Shared>,
        launch: &Launch,
        payload: Arc<String>,
        timeout: Duration,
        awaited_since: Option<u64>,
    ) -> io::Result<Self> {
        let sockets = launch.sockets;
        let input = channel(sockets)?;
        let output = channel(sockets)?;
        let errors = channel(sockets)?;
        let group = Group::start(
            command(&shared.setup, launch).stdin(input.0).stdout(output.1).stderr(errors.1),
        )?;
        let pid = group.id();
        shared.processes.began(pid);
        #[cfg(target_os = "linux")]
        let exit_fd = rustix::process::pidfd_open(pid, rustix::process::PidfdFlags::empty()).ok();
        #[cfg(not(target_os = "linux"))]
        let exit_fd = None;
        let running = Self {
            shared: Arc::clone(shared),
            exit_fd,
            exited: None,
            killed: false,
            awaited_since,
            stdin: Some(input.1.into()),
            payload,
            sent: 0,
            stdout: (Some(output.0.into()), Vec::new()),
            stderr: (Some(errors.0.into()), Vec::new()),
            detaches_on: launch.detaches_on,
            timeout,
            deadline: Instant::now() + timeout,
            group,
        };
        if let Some(stdin) = &running.stdin {
            rustix::io::ioctl_fionbio(stdin, true)?;
        }
        Ok(running)
    }

    /// Runs until there is a reply, or with `None` until the process asks not to be waited for.
    pub(super) fn drive(&mut self) -> io::Result<Option<Reply>> {
        self.feed();
        let mut lingers_at = Some(Instant::now() + LINGERING);
        loop {
            let now = Instant::now();
            let until = self.exited.map_or(self.deadline, |(_, at)| at + GRACE);
            let drained = self.stdout.0.is_none() && self.stderr.0.is_none();
            match self.exited {
                Some(_) if self.shared.processes.are_ending() => {
                    return Err(io::Error::other("it was shut down while a hook ran"));
                }
                Some((code, _)) if drained || now >= until => {
                    let text = |bytes: &mut Vec<u8>| {
                        String::from_utf8(std::mem::take(bytes)).unwrap_or_else(|bad| {
                            String::from_utf8_lossy(bad.as_bytes()).into_owned()
                        })
                    };
                    return Ok(Some(Reply::Process {
                        code,
                        stdout: text(&mut self.stdout.1),
                        stderr: text(&mut self.stderr.1),
                    }));
                }
                None if self.is_interrupted() => return Err(io::Error::other(INTERRUPTED)),
                None if now >= until => {
                    self.end();
                    return Ok(Some(Reply::Failed(Failure::Timeout(self.timeout))));
                }
                None if lingers_at.take_if(|at| now >= *at).is_some() => {
                    self.shared.processes.start_janitor();
                }
                None => self.pump(lingers_at.unwrap_or(now + POLL_INTERVAL).min(until) - now)?,
                Some(_) => self.pump(until - now)?,
            }
            if self.stdout.1.len() > ANSWER_LIMIT {
                return Err(io::Error::other(format!(
                    "a hook printed more than {} MiB. Make it print less",
                    ANSWER_LIMIT >> 20
                )));
            }
            if self.asks_to_detach() {
                self.awaited_since = None;
                return Ok(None);
            }
        }
    }

    fn is_interrupted(&self) -> bool {
        self.awaited_since.is_some_and(|count| count != self.shared.processes.interruptions())
    }

    /// Waits up to `limit` for any pipe or the exit, and serves what is ready.
    fn pump(&mut self, limit: Duration) -> io::Result<()> {
        let waiting = self.exited.is_none();
        let sources = [
            self.stdin.as_ref().map(|pipe| (pipe.as_fd(), PollFlags::OUT)),
            self.stdout.0.as_ref().map(|pipe| (pipe.as_fd(), PollFlags::IN)),
            self.stderr.0.as_ref().map(|pipe| (pipe.as_fd(), PollFlags::IN)),
            self.exit_fd.as_ref().filter(|_| waiting).map(|fd| (fd.as_fd(), PollFlags::IN)),
        ];
        let mut fds: Vec<_> = sources
            .iter()
            .flatten()
            .map(|&(fd, flags)| PollFd::from_borrowed_fd(fd, flags))
            .collect();
        let limit = if waiting && self.exit_fd.is_none() { limit.min(TICK) } else { limit };
        match poll(&mut fds, Timespec::try_from(limit).ok().as_ref()) {
            Ok(_) | Err(Errno::INTR) => {}
            Err(error) => return Err(error.into()),
        }
        let mut polled = fds.iter().map(|fd| !fd.revents().is_empty());
        let [writable, out, err, _] =
            sources.map(|source| source.is_some() && polled.next() == Some(true));
        if writable {
            self.feed();
        }
        if out {
            drain(&mut self.stdout);
        }
        if err {
            drain(&mut self.stderr);
            let kept = &mut self.stderr.1;
            if kept.len() > 4 * STDERR_END {
                kept.drain(STDERR_END..kept.len() - STDERR_END);
            }
        }
        if waiting {
            self.exited = self.group.exit()?.map(|code| (code, Instant::now()));
        }
        Ok(())
    }

    /// Writes as much of the payload and its newline as the pipe takes.
    fn feed(&mut self) {
        while let Some(stdin) = &mut self.stdin {
            let rest = self.payload.as_bytes().get(self.sent..).unwrap_or_default();
            match stdin.write_vectored(&[io::IoSlice::new(rest), io::IoSlice::new(b"\n")]) {
                Ok(written) if written <= rest.len() => self.sent += written,
                Err(error)
                    if matches!(error.kind(), ErrorKind::WouldBlock | ErrorKind::Interrupted) =>
                {
                    return;
                }
                // All is sent, or the hook does not read its input, which is not a failure.
                _ => self.stdin = None,
            }
        }
    }

    fn asks_to_detach(&mut self) -> bool {
        let Some(key) = self.detaches_on else { return false };
        let printed = &mut self.stdout.1;
        let Some(end) = printed.iter().take(4096).position(|&byte| byte == b'\n') else {
            return false;
        };
        self.detaches_on = None;
        let asks = crate::json::parse::<Value>(&printed[..end]).is_ok_and(|line| line[key] == true);
        if asks {
            printed.drain(..=end);
        }
        asks
    }

    /// Ends the group with SIGTERM, and then with SIGKILL.
    fn end(&mut self) {
        self.group.signal(Signal::TERM);
        let until = Instant::now() + GRACE;
        // A shell dies at once, and the script that it started may still be cleaning up.
        while let Some(limit) = until
            .checked_duration_since(Instant::now())
            .filter(|_| self.exited.is_none() || self.stdout.0.is_some() || self.stderr.0.is_some())
        {
            self.stdout.1.clear();
            if self.pump(limit).is_err() {
                break;
            }
        }
        self.group.signal(Signal::KILL);
        self.killed = true;
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        if self.exited.is_none() && !self.killed {
            self.end();
        }
        self.shared.processes.ended(self.group.id());
        if self.killed {
            let _ = self.group.0.wait();
        }
    }
}

/// Reads once from a stream that is ready, and closes it at its end.
fn drain((stream, kept): &mut (Option<File>, Vec<u8>)) {
    let mut chunk = [0; 1 << 14];
    match stream.as_mut().map(|open| open.read(&mut chunk)) {
        Some(Ok(count)) if count > 0 => kept.extend_from_slice(&chunk[..count]),
        Some(Err(error)) if error.kind() == ErrorKind::Interrupted => {}
        _ => *stream = None,
    }
}
