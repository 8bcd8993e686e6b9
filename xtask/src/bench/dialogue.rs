//! A child process that answers each line with a line, and ends when its stdin closes.

use std::io::{BufRead, BufReader, Write};
use std::process::{Child, ChildStdout, Command, Stdio};

use anyhow::{Context, Result, ensure};
use serde_json::{Value, json};

pub(super) struct Dialogue {
    child: Child,
    answers: BufReader<ChildStdout>,
}

impl Dialogue {
    pub(super) fn start(mut command: Command) -> Result<Self> {
        let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn()?;
        let answers = BufReader::new(child.stdout.take().context("no stdout")?);
        Ok(Self { child, answers })
    }

    pub(super) fn id(&self) -> u32 {
        self.child.id()
    }

    /// The answer to `line`. A bridge that asks for the conversation is told that it is empty.
    pub(super) fn exchange(&mut self, line: &str) -> Result<String> {
        self.child.stdin.as_mut().context("no stdin")?.write_all(line.as_bytes())?;
        let mut answer = String::new();
        ensure!(self.answers.read_line(&mut answer)? > 0, "it ended without an answer");
        if !answer.starts_with(r#"{"ask""#) {
            return Ok(answer);
        }
        let ask = serde_json::from_str::<Value>(&answer)?["ask"].take();
        self.exchange(&format!("{}\n", json!({"ask": ask, "reply": []})))
    }
}

impl Drop for Dialogue {
    fn drop(&mut self) {
        let _ = self.child.wait();
    }
}
