//! omp's terminal interface, the only place where it raises `input`.

use std::time::Instant;

use super::start::{command, silent_end};
use crate::case::Turn;
use crate::error::Fault;
use crate::stage::Stage;
use crate::subject::agent::{Kind, Session};
use crate::terminal::{Terminal, pasted};

/// The window's title holds this while omp waits for the user, and a spinner while it works.
const IDLE: &str = "π >";
const ENTER: &str = "\r";
const QUIT: &str = "\x04";

pub(super) struct Interface<'a> {
    stage: &'a Stage,
    terminal: Terminal,
}

impl Interface<'_> {
    fn requests(&self) -> usize {
        self.stage.model.script().requests.len()
    }

    fn submit(&mut self, text: &str) -> Result<(), Fault> {
        // Enter would overtake the paste, so it waits for the echo of the last word.
        self.terminal.screen.forget();
        self.terminal.press(&pasted(text));
        self.terminal.wait_for(text.split_whitespace().last().unwrap_or_default())?;
        let before = self.requests();
        self.terminal.press(ENTER);
        let mut last_busy = Instant::now();
        let mut has_worked = false;
        loop {
            self.terminal.watch("the end of the turn")?;
            if !self.terminal.screen.is_titled(IDLE) {
                last_busy = Instant::now();
                has_worked = true;
            } else if has_worked && self.requests() > before
                || last_busy.elapsed() > silent_end(self.stage)
            {
                return Ok(());
            }
        }
    }
}

impl<'a> Session<'a> for Interface<'a> {
    fn start(_: &Kind, stage: &'a Stage, resume: bool) -> Result<Self, Fault> {
        let mut command = command(stage);
        command.env("OMP_SKIP_SETUP", "1").args(resume.then_some("--continue"));
        let mut terminal = Terminal::start(command, stage.deadline, &stage.output)?;
        while !terminal.screen.is_titled(IDLE) {
            terminal.watch("omp to be ready")?;
        }
        Ok(Self { stage, terminal })
    }

    fn play(&mut self, turn: &Turn, _next: Option<&Turn>) -> Result<(), Fault> {
        match turn {
            Turn::Prompt { text, .. } => self.submit(text),
            _ => Err(Fault::Unsupported("the suite types only prompts into omp's terminal".into())),
        }
    }

    fn idle(&mut self, awaited: &str) -> Result<(), Fault> {
        self.terminal.watch(awaited)
    }

    fn quit(self) -> Result<(), Fault> {
        self.terminal.quit(QUIT, "omp")
    }
}
