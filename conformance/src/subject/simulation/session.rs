//! The user's side of a simulated case: starting and quitting the agent, and each turn between.

use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::mpsc::{Receiver, RecvTimeoutError};
use std::thread::{self, Scope};
use std::time::{Duration, Instant};

use hookspan_core::{Decision, EventKind, Message, Payload, Role, Session, Subagent};
use serde_json::json;

use super::Implementation;
use super::agent::Agent;
use super::conversation::{Conversation, Frame};
use super::dialect::Dialect;
use super::services::{HostServices, Question};
use crate::case::{Permissions, Turn};
use crate::error::Fault;
use crate::process::TICK;
use crate::stage::Stage;

const DEADLINE_CHECK: Duration = Duration::from_millis(200);
/// How long to wait for a background hook's answer after it has made the file that a case waits for.
const LATE_ANSWER_WAIT: Duration = Duration::from_secs(1);
const SUMMARY_PROMPT: &str = "Summarise the conversation so far.";

/// Plays the case's turns, in as many runs of the agent's process as they take.
pub(super) fn play(stage: &Stage, engine: &dyn Implementation) -> Result<(), Fault> {
    let dialect = Dialect::of(stage.case.dialect)?;
    let attended = stage.case.dialog.is_some() || stage.case.has_tag("terminal");
    let services = Arc::new(HostServices::new(attended));
    let mut talk = Conversation::new(new_session(stage, dialect));
    let mut turns = &stage.case.turns[..];
    let mut source = "startup";
    loop {
        let restarts = |turn: &Turn| {
            matches!(turn, Turn::Resume) || dialect.restarts && matches!(turn, Turn::NewSession)
        };
        let (now, later) = turns.split_at(turns.iter().position(restarts).unwrap_or(turns.len()));
        let hooks = engine.start(stage, services.clone())?;
        let agent = Agent::start(stage, &*hooks, &services)?;
        talk.session.model = agent.arguments.model.clone().or(talk.session.model);
        let watched = agent.watched_files()?;
        let session = talk.session.clone();
        thread::scope(|scope| {
            let agent = &agent;
            let questions = services.open();
            scope.spawn(move || agent.stand_by(scope, &questions));
            scope.spawn(move || agent.watch_files(session, watched));
            if let Some(path) = stage.interrupt_at() {
                scope.spawn(move || agent.interrupt_at(&path));
            }
            let played = agent.run(&mut talk, source, now);
            hooks.stop();
            services.close();
            played
        })?;
        let Some((restart, rest)) = later.split_first() else { return Ok(()) };
        turns = rest;
        source = "resume";
        talk.session.cwd.clone_from(&stage.project);
        if matches!(restart, Turn::NewSession) {
            talk = Conversation::new(new_session(stage, dialect));
            source = "startup";
        }
    }
}

fn new_session(stage: &Stage, dialect: &Dialect) -> Session {
    static SESSIONS: AtomicU64 = AtomicU64::new(1);
    let number = SESSIONS.fetch_add(1, Ordering::Relaxed);
    let id = format!("{:08x}-0000-4000-8000-{number:012x}", std::process::id());
    let mut session = Session::new(id, &stage.project);
    session.model = Some(dialect.model.into());
    session.provider = Some("scripted".into());
    session.context_window = Some(200_000);
    session.skips_permissions =
        dialect.approval.skipped && stage.case.permissions == Permissions::Granted;
    session
}

fn last_prompt(talk: &Conversation) -> usize {
    talk.messages.iter().rposition(|message| message.role == Role::User).unwrap_or(0)
}

impl<'a> Agent<'a> {
    /// Answers handlers' questions while the main thread waits for them, and stops the engine at the deadline.
    fn stand_by<'s>(&'s self, scope: &'s Scope<'s, '_>, questions: &Receiver<Question>) {
        while self.stage.in_time("").is_ok() {
            match questions.recv_timeout(DEADLINE_CHECK) {
                Ok(Question::ForModel { judgement, session, answer }) => {
                    scope.spawn(move || answer.send(self.judge(&judgement, *session)).is_ok());
                }
                Ok(Question::ForUser(answer)) => {
                    scope.spawn(move || {
                        self.stage.answer_dialog().map(|yes| answer.send(yes).is_ok())
                    });
                }
                Err(RecvTimeoutError::Timeout) => {}
                Err(RecvTimeoutError::Disconnected) => return,
            }
        }
        self.hooks.stop();
    }

    /// Interrupts the turn once `path` exists, unless the agent quits first.
    fn interrupt_at(&self, path: &Path) {
        while self.services.is_open() {
            if path.exists() {
                self.interrupted.store(true, Ordering::SeqCst);
                return self.hooks.cancel();
            }
            thread::sleep(TICK);
        }
    }

    fn run(&self, talk: &mut Conversation, source: &str, turns: &[Turn]) -> Result<(), Fault> {
        self.load()?;
        self.raise(talk, EventKind::ConfigLoaded, Payload::None)?;
        if let Some(trigger) = self.arguments.setup {
            self.raise_with(talk, EventKind::Setup, Payload::None, json!({ "trigger": trigger }))?;
        }
        self.begin_session(talk, source)?;
        for (index, turn) in turns.iter().enumerate() {
            self.stage.model.script().begin(turn);
            let by_itself = self.dialect.compacts_by_itself;
            match turn {
                Turn::Prompt { text, .. } => {
                    let overflows =
                        by_itself && matches!(turns.get(index + 1), Some(Turn::Compact));
                    self.prompt(talk, text, overflows)?;
                }
                Turn::Compact if !by_itself => self.compact(talk, "manual")?,
                Turn::NewSession => self.start_afresh(talk)?,
                Turn::WaitFor(path) => self.wait_for(talk, path, index + 1 < turns.len())?,
                Turn::Send(message) if *message == json!({ "type": "branch" }) => {
                    self.branch(talk)?
                }
                Turn::Send(_) if turn.navigates_tree() => self.navigate_tree(talk)?,
                Turn::Send(message) => {
                    return Err(Fault::Unsupported(format!("{message} is not simulated")));
                }
                Turn::Compact | Turn::Resume | Turn::SecondSession => {}
            }
        }
        if self.stage.case.has_tag("headless") {
            self.hooks.await_background(Duration::from_secs(self.stage.case.timeout.into()));
        }
        self.raise(talk, EventKind::SessionEnd, Payload::SessionEnd { reason: "other".into() })?;
        Ok(())
    }

    fn begin_session(&self, talk: &mut Conversation, source: &str) -> Result<(), Fault> {
        self.raise(talk, EventKind::SessionStart, Payload::SessionStart { source: source.into() })?;
        let files = self.dialect.files.instructions.iter().map(|file| self.stage.path(file));
        for path in files.filter(|path| path.is_file()) {
            let payload = Payload::File { path, cause: "session_start".into() };
            self.raise(talk, EventKind::InstructionsLoaded, payload)?;
        }
        Ok(())
    }

    fn start_afresh(&self, talk: &mut Conversation) -> Result<(), Fault> {
        let reason = json!({ "reason": "new" });
        if self.refusal(talk, EventKind::BeforeSwitch, reason)?.is_some() {
            return Ok(());
        }
        self.raise(talk, EventKind::SessionEnd, Payload::SessionEnd { reason: "clear".into() })?;
        *talk = Conversation::new(new_session(self.stage, self.dialect));
        self.begin_session(talk, "clear")
    }

    /// Goes back to just before the last prompt.
    fn branch(&self, talk: &mut Conversation) -> Result<(), Fault> {
        let last = last_prompt(talk);
        let entry = json!({ "entryId": last.to_string() });
        if self.refusal(talk, EventKind::BeforeBranch, entry)?.is_none() {
            talk.messages.truncate(last);
            self.raise(talk, EventKind::Branched, Payload::None)?;
        }
        Ok(())
    }

    /// As [`Agent::branch`], but within the same session.
    fn navigate_tree(&self, talk: &mut Conversation) -> Result<(), Fault> {
        let last = last_prompt(talk);
        let plan = json!({ "targetId": last.to_string(), "userWantsSummary": false });
        if self.refusal(talk, EventKind::BeforeTree, json!({ "preparation": plan }))?.is_none() {
            talk.messages.truncate(last);
            self.raise(talk, EventKind::TreeNavigated, Payload::None)?;
        }
        Ok(())
    }

    /// Stays idle until `path` exists. `goes_on` says whether a later turn could show a late answer.
    fn wait_for(&self, talk: &mut Conversation, path: &str, goes_on: bool) -> Result<(), Fault> {
        let mut answers = 0;
        self.stage.wait_for(path, || self.idle(talk).map(|count| answers += count))?;
        let found = Instant::now();
        while goes_on && answers == 0 && found.elapsed() < LATE_ANSWER_WAIT {
            answers += self.idle(talk)?;
        }
        Ok(())
    }

    /// Passes a tick between turns. Gives the number of background hooks that have answered.
    fn idle(&self, talk: &mut Conversation) -> Result<usize, Fault> {
        thread::sleep(TICK);
        self.watch_settings(talk)?;
        let (answers, wakes) = self.collect(talk);
        if wakes {
            self.work(talk, self.frame(talk), false)?;
        }
        Ok(answers)
    }

    pub(super) fn compact(&self, talk: &mut Conversation, trigger: &str) -> Result<(), Fault> {
        let about = |text: &str| Payload::Compaction { trigger: trigger.into(), text: text.into() };
        self.flush(talk);
        let asked = self.raise(talk, EventKind::BeforeCompaction, about(""))?;
        let instructions = std::mem::take(&mut talk.pending);
        if asked.decision == Decision::Deny {
            self.tell_user(&asked.reason.unwrap_or_default());
            return Ok(());
        }
        let mut frame = Frame::new("", self.dialect.model, Vec::new());
        let request = [vec![SUMMARY_PROMPT.into()], instructions].concat().join("\n\n");
        frame.replace(talk, [frame.shown(talk), vec![Message::new(Role::User, request)]].concat());
        let Ok(Message { text: summary, .. }) = self.ask_model(talk, &frame) else { return Ok(()) };
        talk.messages.clear();
        self.append(talk, Message::new(self.dialect.summary_role, &summary));
        for &kind in self.dialect.order.summary {
            let payload = match kind {
                EventKind::SubagentStop => Payload::Subagent {
                    subagent: Subagent { id: "summary".into(), name: String::new() },
                    task: SUMMARY_PROMPT.into(),
                    continued: false,
                    last_message: summary.clone(),
                },
                _ => Payload::SessionStart { source: "compact".into() },
            };
            self.raise(talk, kind, payload)?;
        }
        self.raise(talk, EventKind::AfterCompaction, about(&summary)).map(drop)
    }
}
