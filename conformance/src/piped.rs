//! A child process whose input and output are lines of text.

use std::io::{BufRead, BufReader, Read, Write};
use std::process::{ChildStdin, Command, ExitStatus, Stdio};
use std::sync::mpsc::{Receiver, RecvTimeoutError, sync_channel};
use std::thread;
use std::time::{Duration, Instant};

use rustix::process::Pid;
use serde_json::Value;

use crate::error::Fault;
use crate::process::{Group, OUTPUT_LIMIT, Output, TICK};
use crate::stage::Stage;

/// A running process. All that it prints also goes to the stage's output.
pub(crate) struct Piped<'a> {
    stage: &'a Stage,
    group: Group,
    input: Option<ChildStdin>,
    lines: Receiver<String>,
    ended: Option<Instant>,
}

/// The result of reading from a process for one tick.
pub(crate) enum Received {
    Line(String),
    Nothing,
    Exit(ExitStatus),
}

impl<'a> Piped<'a> {
    pub(crate) fn start(mut command: Command, stage: &'a Stage) -> Result<Self, Fault> {
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        let mut group = Group::start(command, None)?;
        let (sender, lines) = sync_channel(64);
        if let (Some(stdout), Some(stderr)) = (group.0.stdout.take(), group.0.stderr.take()) {
            // The channel closes only when both streams have, so no final output is missed.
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
    pub(crate) fn output_tail(&self) -> String {
        self.stage.output.output_tail()
    }

    pub(crate) fn close_input(&mut self) {
        self.input = None;
    }

    pub(crate) fn listen(&mut self, awaited: &str) -> Result<Received, Fault> {
        self.stage.in_time(awaited)?;
        match self.lines.recv_timeout(TICK) {
            Ok(line) => Ok(Received::Line(line)),
            Err(RecvTimeoutError::Disconnected) => {
                self.group.wait(|what| self.stage.in_time(what)).map(Received::Exit)
            }
            Err(RecvTimeoutError::Timeout) => Ok(match self.group.status()? {
                Some(status) if self.ended.get_or_insert_with(Instant::now).elapsed() > DRAIN => {
                    Received::Exit(status)
                }
                _ => Received::Nothing,
            }),
        }
    }

    /// The next line as JSON, or null when none came within a tick. An exit is a fault.
    pub(crate) fn message(&mut self, awaited: &str) -> Result<Value, Fault> {
        match self.listen(awaited)? {
            Received::Line(line) => Ok(serde_json::from_str(&line).unwrap_or_default()),
            Received::Nothing => Ok(Value::Null),
            Received::Exit(status) => {
                Err(Fault::Quit(format!("the subject ended ({status}) before {awaited}")))
            }
        }
    }

    /// Closes the input and waits for the exit. Gives the rest of the standard output too.
    pub(crate) fn finish(mut self) -> Result<(ExitStatus, String), Fault> {
        self.wait()
    }

    /// As [`Piped::finish`], but the other processes in its group keep running until this is dropped.
    pub(crate) fn wait(&mut self) -> Result<(ExitStatus, String), Fault> {
        self.close_input();
        let mut rest = String::new();
        loop {
            match self.listen("the subject to exit")? {
                Received::Line(line) if rest.len() < OUTPUT_LIMIT => rest += &line,
                Received::Exit(status) => return Ok((status, rest)),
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

/// How long to wait for an exited process's children to close its output.
const DRAIN: Duration = Duration::from_secs(1);
