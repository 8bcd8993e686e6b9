//! Starts the installed agent to ask it something.

use std::{
    io::{self, BufRead, BufReader, Write},
    os::unix::process::CommandExt,
    process::{Child, Command, Stdio},
    sync::mpsc::{self, Receiver, RecvTimeoutError},
    thread,
    time::{Duration, Instant},
};

use hookspan_core::Places;
use rustix::process::{Pid, Signal, kill_process_group};

use crate::installed;

/// A run of an agent. Dropping it ends its process group.
pub(crate) struct Run {
    child: Child,
    lines: Receiver<String>,
    deadline: Instant,
}

/// The command that starts the installed `program` in the project.
pub(crate) fn command(places: &Places, program: &str) -> io::Result<Command> {
    let missing = || io::Error::other(format!("`{program}` is not on PATH"));
    let mut command = Command::new(installed::program(places, program).ok_or_else(missing)?);
    command.current_dir(&places.project);
    Ok(command)
}

impl Run {
    pub(crate) fn start(command: &mut Command, limit: Duration) -> io::Result<Self> {
        command.process_group(0);
        let mut child =
            command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null()).spawn()?;
        let output = child.stdout.take().map(BufReader::new);
        let (sender, lines) = mpsc::channel();
        let run = Self { child, lines, deadline: Instant::now() + limit };
        let pass_on = move || {
            output
                .into_iter()
                .flat_map(BufRead::lines)
                .map_while(Result::ok)
                .try_for_each(|line| sender.send(line))
        };
        thread::Builder::new().spawn(pass_on)?;
        Ok(run)
    }

    pub(crate) fn send(&mut self, text: &str) -> io::Result<()> {
        self.child.stdin.as_mut().ok_or(io::ErrorKind::BrokenPipe)?.write_all(text.as_bytes())
    }

    pub(crate) fn close_input(&mut self) {
        self.child.stdin = None;
    }

    /// Gives it this much time from now.
    pub(crate) fn allow(&mut self, limit: Duration) {
        self.deadline = Instant::now() + limit;
    }

    /// The next line, or `None` at the end.
    pub(crate) fn line(&self) -> io::Result<Option<String>> {
        match self.lines.recv_timeout(self.deadline.saturating_duration_since(Instant::now())) {
            Err(RecvTimeoutError::Timeout) => Err(io::ErrorKind::TimedOut.into()),
            line => Ok(line.ok()),
        }
    }
}

impl Drop for Run {
    fn drop(&mut self) {
        // The child has not been collected, so its id is still its own.
        kill_process_group(Pid::from_child(&self.child), Signal::KILL).ok();
        self.child.wait().ok();
    }
}
