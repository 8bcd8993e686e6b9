//! Starts the installed agent to ask it something.

use std::{
    io::{self, BufRead, BufReader, Write},
    os::unix::process::CommandExt,
    process::{Child, Command, Stdio},
    sync::mpsc::{self, Receiver, RecvTimeoutError},
    thread,
    time::{Duration, Instant},
};

use hookspan_core::{
    Places, Session,
    adapter::{Failure, Judgement},
};
use rustix::process::{Pid, Signal, kill_process_group};

use crate::installed;

/// A run of an agent. Dropping it ends its process group.
pub(crate) struct Run {
    child: Child,
    lines: Receiver<String>,
    deadline: Instant,
}

impl Run {
    /// The first of `words` is the program.
    pub(crate) fn start(
        places: &Places,
        words: &[&str],
        input: &str,
        limit: Duration,
    ) -> io::Result<Self> {
        let missing = || io::Error::other(format!("`{}` is not on PATH", words[0]));
        let mut command = Command::new(installed::program(places, words[0]).ok_or_else(missing)?);
        // The hook that asks must not run again in there.
        command
            .args(&words[1..])
            .env("HOOKSPAN_OFF", "1")
            .current_dir(&places.project)
            .process_group(0);
        let mut child =
            command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null()).spawn()?;
        let (output, (sender, lines)) = (child.stdout.take().map(BufReader::new), mpsc::channel());
        let mut run = Self { child, lines, deadline: Instant::now() + limit };
        let pass_on = move || {
            output
                .into_iter()
                .flat_map(BufRead::lines)
                .map_while(Result::ok)
                .try_for_each(|line| sender.send(line))
        };
        thread::Builder::new().spawn(pass_on)?;
        run.child.stdin.as_mut().map(|stdin| stdin.write_all(input.as_bytes())).transpose()?;
        Ok(run)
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

/// What the command `words` prints when it reads a hook's question.
pub(crate) fn judge(
    words: &[&str],
    question: &Judgement,
    session: &Session,
    limit: Duration,
) -> Result<String, Failure> {
    let ask = || {
        let input = format!("{}\n\n{}", question.system, question.prompt);
        let mut run = Run::start(&Places::new(&session.cwd, "/"), words, &input, limit)?;
        run.child.stdin = None;
        std::iter::from_fn(|| run.line().transpose()).collect::<io::Result<Vec<_>>>()
    };
    match ask() {
        Ok(lines) if lines.is_empty() => {
            Err(Failure::Error(format!("`{}` gave no answer", words[0])))
        }
        Ok(lines) => Ok(lines.join("\n")),
        Err(error) if error.kind() == io::ErrorKind::TimedOut => Err(Failure::Timeout(limit)),
        Err(error) => Err(Failure::Error(error.to_string())),
    }
}
