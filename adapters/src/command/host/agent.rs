//! Answers one event of an agent.

use std::{
    path::{Path, PathBuf},
    sync::{Arc, OnceLock},
    time::Duration,
};

use hookspan_core::{
    EventKind, Message, Outcome, Session,
    adapter::{Dispatch, Failure, HostSession, Judgement, Part, Services},
};
use serde_json::Value;

use super::{
    incoming::{Agent, Incoming},
    judge::{self, Inquiry},
    notes,
};
use crate::command::table::HostTable;

#[derive(Clone, Copy)]
pub(crate) struct CommandHost {
    pub table: &'static HostTable,
    /// Whether it starts the bridges of all scopes at the same time, so that none sees another's answer.
    pub runs_scopes_at_once: bool,
    /// Gives a payload the usual keys, or says why it is not this agent's.
    pub translate: fn(&mut Value) -> Result<(), String>,
    pub answer: fn(&mut Incoming<'_>) -> Result<(), String>,
    /// A transcript's last messages, so many at most, last first.
    pub messages: fn(&Path, &Session, usize) -> Vec<Message>,
    /// Puts a handler's question to the agent's model.
    pub judge: fn(&Inquiry<'_>) -> Result<String, Failure>,
    /// The tools that the model of an `agent` handler may call.
    pub judge_tools: &'static [&'static str],
}

pub(crate) fn open(host: &CommandHost) -> Arc<dyn HostSession> {
    Arc::new(Process { host: *host, transcript: OnceLock::new() })
}

/// The agent that started this process.
struct Process {
    host: CommandHost,
    transcript: OnceLock<PathBuf>,
}

impl HostSession for Process {
    fn answer(&self, mut message: Value, hooks: &dyn Dispatch) -> Result<Value, String> {
        if !message.is_object() {
            return Err("the event is not a JSON object".into());
        }
        (self.host.translate)(&mut message)?;
        self.transcript
            .get_or_init(|| message["transcript_path"].as_str().unwrap_or_default().into());
        let Some(mut event) = Incoming::open(self.host.table, self, message, hooks)? else {
            return Ok(Value::Null);
        };
        let is_admitted = judge::admit(&mut event, self.host.judge_tools)?;
        if self.host.runs_scopes_at_once && event.row.kind == EventKind::SessionStart {
            event.join_other_scopes()?;
        }
        if is_admitted {
            (self.host.answer)(&mut event)?;
        }
        if event.row.keys.context.is_none() {
            event.keep_context();
        }
        Ok(event.finish())
    }
}

impl Agent for Process {}

impl Services for Process {
    fn judge(
        &self,
        question: &Judgement,
        session: &Session,
        limit: Duration,
    ) -> Result<String, Failure> {
        (self.host.judge)(&Inquiry::new(self.host.table, question, session, limit)?)
    }

    fn history(&self, session: &Session, part: Part) -> Result<Vec<Message>, Failure> {
        let Some(path) = self.transcript.get() else { return Ok(Vec::new()) };
        super::transcript::history(path, part, |count| {
            (self.host.messages)(path, session, count).into_iter().rev().collect()
        })
    }

    /// A hook's process cannot draw in the agent's window.
    fn show_status(&self, _: &Session, _: Option<&str>) {}

    fn deliver(&self, session: &Session, outcome: Outcome) {
        // Nobody is left to tell if this fails.
        notes::keep_late(self.host.table, session, outcome).ok();
    }
}
