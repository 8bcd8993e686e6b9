//! Answers one event, and gives hooks the agent's services, for every agent that runs commands.

use std::{sync::Arc, time::Duration};

use hookspan_core::{
    EventKind, Message, Outcome, Session, ToolDefinition,
    adapter::{
        Dispatch, EventError, Failure, HostSession, Judgement, Part, Question, Services,
        UserResponse,
    },
};
use serde_json::Value;

use super::{
    incoming::Incoming,
    judge::{self, JudgeRun},
    notes, sender,
    transcript::{Reader, Transcript},
};
use crate::command::{
    table::{HostTable, Row},
    tools::rows::mcp_parts,
};

/// The answer to a message, or why it was not understood.
type Answered = Result<Value, EventError>;

type Judge = fn(&JudgeRun<'_>) -> Result<String, Failure>;

/// An agent's own code for its events. The first five run in this order.
pub(crate) struct Handlers {
    /// Answers a message that is not one of the agent's events.
    pub intercept: fn(&Value, &Transcript, &dyn Dispatch) -> Option<Answered>,
    /// Whether a message has the form of the agent's events.
    pub is_own: fn(&Value) -> bool,
    /// Gives a payload the usual keys.
    pub translate: fn(&mut Value) -> Result<(), EventError>,
    /// Completes the event's session, and finds its transcript.
    pub prepare: fn(&mut Incoming<'_>) -> Result<(), EventError>,
    pub answer: fn(&mut Incoming<'_>) -> Result<(), EventError>,
    /// Whether what hooks tell the model on this event must wait for a later one.
    pub delays_context: fn(&Row) -> bool,
    pub messages: Reader,
    /// Puts a handler's question to the agent's model.
    pub judge: Option<Judge>,
    // These four give `None` if the agent does not tell.
    pub is_attended: fn(&Transcript) -> Option<bool>,
    pub system_prompt: fn(&Transcript) -> Option<String>,
    pub offered_tools: fn(&Transcript) -> Option<Vec<ToolDefinition>>,
    pub version: fn(&Transcript) -> Option<String>,
}

impl Handlers {
    /// An agent whose payloads have the usual keys, and that tells nothing else.
    pub(crate) const DEFAULT: Self = Self {
        intercept: |_, _, _| None,
        is_own: |_| true,
        translate: |_| Ok(()),
        prepare: |event| {
            event.transcript.set_path(event.text("transcript_path"));
            Ok(())
        },
        answer: |event| event.handle(),
        delays_context: |row| row.keys.context.is_none(),
        messages: |_, _, _| Vec::new(),
        judge: None,
        is_attended: |_| None,
        system_prompt: |_| None,
        offered_tools: |_| None,
        version: |_| None,
    };
}

pub(crate) fn open(table: &'static HostTable, handlers: &'static Handlers) -> Arc<dyn HostSession> {
    Arc::new(Agent { table, handlers, transcript: Transcript::new(handlers.messages) })
}

/// The agent that started this process.
struct Agent {
    table: &'static HostTable,
    handlers: &'static Handlers,
    transcript: Transcript,
}

impl HostSession for Agent {
    fn answer(&self, mut message: Value, hooks: &dyn Dispatch) -> Answered {
        let Self { table, handlers, transcript } = self;
        if !message.is_object() {
            return Err(EventError::Unexpected("the event is not a JSON object".into()));
        }
        if let Some(answer) = (handlers.intercept)(&message, transcript, hooks) {
            return answer;
        }
        if !(handlers.is_own)(&message) {
            let sender = sender::guess(&message).to_string();
            return Err(EventError::WrongAgent { host: table.system.title(), sender });
        }
        (handlers.translate)(&mut message)?;
        let Some(mut event) = Incoming::open(table, transcript, message, hooks)? else {
            return Ok(Value::Null);
        };
        if let Some(subagent) = &mut event.session.subagent {
            subagent.name = table.tools.core_agent(&subagent.name).into();
        }
        (handlers.prepare)(&mut event)?;
        let is_admitted = handlers.judge.is_none() || judge::admit(&mut event)?;
        if table.quirks.runs_scopes_at_once && event.row.kind == EventKind::SessionStart {
            event.join_other_scopes()?;
        }
        if is_admitted {
            (handlers.answer)(&mut event)?;
        }
        if (handlers.delays_context)(event.row) {
            event.keep_context();
        }
        Ok(event.finish())
    }
}

impl Services for Agent {
    fn judge(
        &self,
        question: &Judgement,
        session: &Session,
        limit: Duration,
    ) -> Result<String, Failure> {
        let no_model = || Failure::Error("there is no model to ask here".into());
        let ask = self.handlers.judge.ok_or_else(no_model)?;
        ask(&JudgeRun::new(self.table, question, session, limit)?)
    }

    fn history(&self, session: &Session, part: Part) -> Result<Vec<Message>, Failure> {
        self.transcript.history(session, part)
    }

    fn is_attended(&self, _: &Session) -> Option<bool> {
        (self.handlers.is_attended)(&self.transcript)
    }

    fn ask(&self, _: &Question, session: &Session) -> Result<UserResponse, Failure> {
        let title = self.table.system.title();
        match self.is_attended(session) {
            Some(false) => Ok(UserResponse::NobodyThere),
            _ => Err(Failure::Error(format!("{title} cannot show a hook's own dialog"))),
        }
    }

    fn system_prompt(&self, _: &Session) -> Option<String> {
        (self.handlers.system_prompt)(&self.transcript)
    }

    fn offered_tools(&self, _: &Session) -> Option<Vec<ToolDefinition>> {
        (self.handlers.offered_tools)(&self.transcript)
    }

    fn agent_version(&self, _: &Session) -> Option<String> {
        (self.handlers.version)(&self.transcript)
    }

    fn is_built_in(&self, tool: &str, _: &Session) -> Option<bool> {
        Some(mcp_parts(tool).is_none())
    }

    /// A hook's process cannot draw in the agent's window.
    fn show_status(&self, _: &Session, _: Option<&str>) {}

    fn deliver(&self, session: &Session, outcome: Outcome) {
        // Nobody is left to tell if this fails.
        notes::keep_late(self.table, session, outcome).ok();
    }
}
