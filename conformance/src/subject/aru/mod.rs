//! Aru, driven through a pseudo-terminal, because only its full-screen interface loads plugins.

pub(crate) mod input_box;
pub(super) mod tools;

use std::fs;
use std::time::{Duration, Instant, SystemTime};

use hookspan_core::System;
use serde_json::json;

use self::input_box::{EMPTY_BOX, RETYPE};
use super::agent::{self, Kind, Session};
use crate::case::{Permissions, Turn};
use crate::error::Fault;
use crate::stage::Stage;
use crate::terminal::Terminal;

pub(super) const KIND: Kind = Kind {
    system: System::Aru,
    starts_afresh: false,
    takes_timeouts: true,
    programs: &[("aru", "pip install aru-code 'mcp<2'")],
    tools: |_| Box::new(tools::AruTools),
    prepare,
    disarm,
    converse: |kind, stage| agent::converse::<Aru<'_>>(kind, stage),
};

/// The stage's folder for the file that tunes Aru's interpreter.
const TUNING: &str = "python";
const ENTER: &str = "\r";
const ESCAPE: &str = "\x1b";
const CLEAR_CHAT: &str = "\x0c";
const INTERRUPT: &str = "\x03";
const QUIT: &str = "\x11";
const DIALOG: &str = "Choose an option";
const HOOK_CHOICE: &str = "Answer the hook";
const HOOK_INPUT: &str = "Type an answer for the hook";
const END: &str = "\x1b[F";
const FEEDBACK_BOX: &str = "(enter to skip)";
const FAILED: &str = "Turn failed:";
/// `/compact` crashes the interface, so compaction is provoked by reporting a full context.
const FULL_CONTEXT: u64 = 2_000_000;
/// Nothing shows when a dialog takes the focus, or when a local command is done.
const SETTLE: Duration = Duration::from_millis(500);

fn prepare(stage: &mut Stage) -> Result<(), Fault> {
    if stage.case.has_tag("headless") {
        return Err(Fault::Unsupported("Aru loads plugins only when a person is there".into()));
    }
    let fixed =
        [("OPENAI_API_KEY", "dummy"), ("AGNO_TELEMETRY", "false"), ("TEXTUAL_ANIMATIONS", "none")];
    stage.env.extend(fixed.map(|(name, value)| (name, value.into())));
    stage.env.push(("OPENAI_BASE_URL", format!("{}/v1", stage.url)));
    fs::create_dir(stage.root.join(TUNING))?;
    fs::write(stage.root.join(TUNING).join("sitecustomize.py"), include_str!("sitecustomize.py"))?;
    Ok(stage
        .configure(".aru/state.json", &json!({ "recent_models": ["openai/gpt-4o"] }).to_string())?)
}

/// Plugins run in the order of their names, and this one must run last.
fn disarm(stage: &mut Stage, _instead: &str) -> Result<(), Fault> {
    let plugin = stage.project.join(".aru/plugins/~hookspan_test.py");
    Ok(crate::stage::write(&plugin, include_str!("disarm.py"))?)
}

struct Aru<'a> {
    stage: &'a Stage,
    terminal: Terminal,
}

impl Aru<'_> {
    /// When the session was last saved, which is the last step of a turn.
    fn saved(&self) -> Option<SystemTime> {
        let sessions = fs::read_dir(self.stage.start.join(".aru/sessions")).ok()?.flatten();
        let sessions =
            sessions.filter(|file| file.path().extension().is_some_and(|kind| kind == "json"));
        sessions.filter_map(|file| file.metadata().ok()?.modified().ok()).max()
    }

    /// Watches until `done`, for at most `limit`. Returns whether that happened.
    fn watch(
        &mut self,
        limit: Duration,
        awaited: &str,
        done: impl Fn(&Self) -> bool,
    ) -> Result<bool, Fault> {
        let start = Instant::now();
        while !done(self) {
            if start.elapsed() > limit {
                return Ok(false);
            }
            self.terminal.watch(awaited)?;
        }
        Ok(true)
    }

    fn submit(&mut self, text: &str) -> Result<(), Fault> {
        let interrupts = self.stage.interrupt_at().is_some();
        input_box::paste(&mut self.terminal, text)?;
        let mut titles = self.terminal.screen.titles;
        let mut saved = self.saved();
        // Aru sets the window's title as each turn begins.
        let begun = |aru: &Self| aru.terminal.screen.titles > titles;
        loop {
            self.terminal.press(ENTER);
            if self.watch(RETYPE, "the turn to begin", begun)? {
                break;
            }
            if text.starts_with(['/', '!']) {
                input_box::catch_up(&mut self.terminal, titles)?;
                if !begun(self) {
                    return Ok(());
                }
                break;
            }
        }
        titles += 1;
        if let Some(path) = self.stage.case.dialog_after.as_ref().filter(|_| interrupts) {
            self.stage.wait_for(path, || self.terminal.watch(path))?;
            self.terminal.press(INTERRUPT);
            return input_box::catch_up(&mut self.terminal, titles);
        }
        loop {
            let now = self.saved();
            self.terminal.watch("the end of the turn")?;
            if self.terminal.screen.titles > titles {
                // A plugin queued another turn, which ends with a later save.
                titles = self.terminal.screen.titles;
                saved = self.saved();
            } else if now != saved || self.terminal.screen.shows(FAILED) {
                if self.terminal.screen.shows(FAILED) {
                    // A redraw of those words would seem to end the next turn too.
                    self.terminal.press(CLEAR_CHAT);
                }
                input_box::catch_up(&mut self.terminal, titles)?;
                if self.terminal.screen.titles == titles {
                    return Ok(());
                }
            } else if self.terminal.screen.shows(DIALOG) {
                self.answer_dialog(saved)?;
            } else if self.terminal.screen.shows(HOOK_CHOICE)
                || self.terminal.screen.shows(HOOK_INPUT)
            {
                self.answer_hook()?;
            }
        }
    }

    /// Answers a module's own dialog as omp's driver does: with the first or last option, and no text.
    fn answer_hook(&mut self) -> Result<(), Fault> {
        let wants_text = self.terminal.screen.shows(HOOK_INPUT);
        self.watch(SETTLE * 2, "the dialog", |_| false)?;
        if let Some(path) = &self.stage.case.dialog_after {
            self.stage.wait_for(path, || self.terminal.watch(path))?;
        }
        if !wants_text && !self.stage.answer_dialog()? {
            self.terminal.press(END);
            self.watch(SETTLE, "the last option", |_| false)?;
        }
        self.terminal.screen.forget();
        self.terminal.press(if wants_text { ESCAPE } else { ENTER });
        Ok(())
    }

    fn answer_dialog(&mut self, saved: Option<SystemTime>) -> Result<(), Fault> {
        self.watch(SETTLE, "the dialog", |_| false)?;
        if let Some(path) = &self.stage.case.dialog_after {
            self.stage.wait_for(path, || self.terminal.watch(path))?;
        }
        if !self.stage.answer_dialog()? {
            self.terminal.screen.forget();
            self.terminal.press(ESCAPE);
            self.watch(RETYPE * 5, "the feedback box", |aru| {
                aru.terminal.screen.shows(FEEDBACK_BOX)
            })?;
            self.watch(SETTLE, "the feedback box", |_| false)?;
        }
        let asked = self.stage.model.script().requests.len();
        self.terminal.screen.forget();
        self.terminal.press(ENTER);
        let taken =
            |aru: &Self| aru.stage.model.script().requests.len() > asked || aru.saved() != saved;
        if self.watch(RETYPE * 5, "the answer to be taken", taken)? {
            self.terminal.screen.forget();
        }
        Ok(())
    }
}

impl<'a> Session<'a> for Aru<'a> {
    fn start(_: &Kind, stage: &'a Stage, resume: bool) -> Result<Self, Fault> {
        let mut command = agent::command(stage, System::Aru);
        command.args(
            (stage.case.permissions == Permissions::Granted)
                .then_some("--dangerously-skip-permissions"),
        );
        command.args(resume.then_some("--resume"));
        if !stage.case.env.contains_key("PYTHONPATH") {
            command.env("PYTHONPATH", stage.root.join(TUNING));
        }
        let mut aru =
            Self { stage, terminal: Terminal::start(command, stage.deadline, &stage.output)? };
        aru.terminal.wait_for(EMPTY_BOX)?;
        // MCP servers connect in the background.
        aru.watch(Duration::MAX, "the MCP servers", |_| {
            stage.mcp_listed().iter().all(|file| file.exists())
        })?;
        input_box::catch_up(&mut aru.terminal, usize::MAX)?;
        Ok(aru)
    }

    fn play(&mut self, turn: &Turn, next: Option<&Turn>) -> Result<(), Fault> {
        match turn {
            Turn::Prompt { text, .. } => {
                if matches!(next, Some(Turn::Compact)) {
                    self.stage.model.script().tokens = FULL_CONTEXT;
                }
                self.submit(text)
            }
            Turn::Send(_) => Err(Fault::Unsupported("Aru has no control protocol".into())),
            Turn::Compact
            | Turn::NewSession
            | Turn::Resume
            | Turn::SecondSession
            | Turn::WaitFor(_) => Ok(()),
        }
    }

    fn idle(&mut self, awaited: &str) -> Result<(), Fault> {
        self.terminal.watch(awaited)
    }

    fn quit(self) -> Result<(), Fault> {
        self.terminal.quit(QUIT, "aru")
    }
}
