//! One turn of a simulated conversation: its prompt, the rounds with the model, and its end.

use std::sync::atomic::Ordering;

use hookspan_core::adapter::{Failure, Judgement};
use hookspan_core::{
    Decision, EventKind, Message, Outcome, Payload, Role, Session, Subagent, System, ToolCall,
    ToolResult,
};
use serde_json::json;

use super::agent::Agent;
use super::conversation::{Conversation, Frame};
use crate::error::Fault;

/// How the rounds with the model ended.
enum End {
    /// The model ended with this text.
    Said(String),
    /// A hook ended the turn.
    Halted,
    /// The model answered with this HTTP status.
    Failed(u16),
}

impl Agent<'_> {
    /// Plays one prompt. With `overflows`, the context is full when the model is done.
    pub(super) fn prompt(
        &self,
        talk: &mut Conversation,
        text: &str,
        overflows: bool,
    ) -> Result<(), Fault> {
        self.watch_settings(talk)?;
        if self.switch_model(talk, text)? {
            return Ok(());
        }
        let Some(text) = self.take_input(talk, text)? else { return Ok(()) };
        match self.open_turn(talk, self.dialect.order.prompt, &text)? {
            Some(frame) => self.work(talk, frame, overflows),
            None => Ok(()),
        }
    }

    /// The prompt that `typed` becomes in omp's terminal interface, or none if a hook has handled it.
    fn take_input(&self, talk: &mut Conversation, typed: &str) -> Result<Option<String>, Fault> {
        if self.dialect.system != System::Omp || !self.stage.case.has_tag("terminal") {
            return Ok(Some(typed.into()));
        }
        let payload = Payload::Prompt { text: typed.into(), system_prompt: None };
        let outcome =
            self.raise_with(talk, EventKind::PromptSubmit, payload, json!({ "type": "input" }))?;
        let text = outcome.rewrites.prompt.unwrap_or_else(|| typed.into());
        Ok((outcome.decision != Decision::Deny).then_some(text))
    }

    /// Raises `events` and adds the prompt. Gives the turn's frame, unless a hook refused.
    fn open_turn(
        &self,
        talk: &mut Conversation,
        events: &[EventKind],
        typed: &str,
    ) -> Result<Option<Frame>, Fault> {
        self.flush(talk);
        let mut frame = self.frame(talk);
        let mut text = typed.to_owned();
        if !self.shape(talk, events, &mut frame, &mut text)? {
            talk.pending.clear();
            if self.dialect.keeps_refused_prompt {
                self.append(talk, Message::new(Role::User, typed));
            }
            return Ok(None);
        }
        let kept = Message::new(Role::User, self.expand(talk, typed)?);
        self.append(talk, kept.clone());
        if text != typed {
            let mut shown = frame.shown(talk);
            shown.last_mut().into_iter().for_each(|last| last.text.clone_from(&text));
            frame.replace(talk, shown);
        }
        self.raise(talk, EventKind::MessageEnd, Payload::Message { message: kept })?;
        Ok(self.shape(talk, self.dialect.order.turn, &mut frame, &mut text)?.then_some(frame))
    }

    /// Lets the hooks of `events` change the frame and the prompt. Says whether the turn goes on.
    fn shape(
        &self,
        talk: &mut Conversation,
        events: &[EventKind],
        frame: &mut Frame,
        prompt: &mut String,
    ) -> Result<bool, Fault> {
        for &kind in events {
            let Some(payload) = self.payload(talk, kind, frame, prompt) else { continue };
            let command = slash_command(prompt).filter(|_| kind == EventKind::SlashCommand);
            let prefix = command.map(|(name, _)| format!("/{name} ")).unwrap_or_default();
            let Outcome { decision, reason, halt, rewrites, .. } =
                self.raise(talk, kind, payload)?;
            if decision == Decision::Deny || halt.is_some() {
                self.tell_user(&reason.or(halt).unwrap_or_default());
                return Ok(false);
            }
            if let Some(text) = rewrites.prompt {
                *prompt = prefix + &text;
            }
            if let Some(system) = rewrites.system_prompt {
                frame.system = system;
            }
            if let Some(tools) = rewrites.tools {
                frame.tools = tools;
            }
            if let Some(messages) = rewrites.history {
                frame.replace(talk, messages);
            }
            frame.params.extend(rewrites.params);
        }
        Ok(true)
    }

    /// The payload of an event before a request, or `None` if this prompt does not raise it.
    fn payload(
        &self,
        talk: &mut Conversation,
        kind: EventKind,
        frame: &Frame,
        prompt: &str,
    ) -> Option<Payload> {
        Some(match kind {
            EventKind::PromptSubmit => {
                Payload::Prompt { text: prompt.into(), system_prompt: Some(frame.system.clone()) }
            }
            EventKind::SlashCommand => {
                let counts =
                    self.dialect.files.commands.is_none() || self.custom_command(prompt).is_some();
                let (name, arguments) = slash_command(prompt).filter(|_| counts)?;
                Payload::SlashCommand { name: name.into(), arguments: arguments.into() }
            }
            EventKind::SystemPrompt => Payload::SystemPrompt { text: frame.system.clone() },
            EventKind::ModelParams => Payload::ModelParams { params: frame.params.clone() },
            EventKind::ToolList => Payload::ToolList { tools: frame.tools.clone() },
            EventKind::History => {
                self.flush(talk);
                Payload::History { messages: frame.shown(talk) }
            }
            EventKind::SessionStart => Payload::SessionStart { source: "startup".into() },
            EventKind::SubagentStart => Payload::Subagent {
                subagent: talk.session.subagent.clone()?,
                task: prompt.into(),
                continued: false,
                last_message: String::new(),
            },
            _ => Payload::None,
        })
    }

    /// Has the main agent work until no hook keeps it going.
    pub(super) fn work(
        &self,
        talk: &mut Conversation,
        mut frame: Frame,
        mut overflows: bool,
    ) -> Result<(), Fault> {
        let mut continued = false;
        loop {
            let last_message = match self.rounds(talk, &frame)? {
                End::Said(text) => text,
                End::Halted => return Ok(()),
                End::Failed(status) => {
                    let error = format!("API Error: {status}");
                    return self
                        .raise(talk, EventKind::StopFailed, Payload::Failure { error })
                        .map(drop);
                }
            };
            self.tell_user(&last_message);
            if std::mem::take(&mut overflows) {
                self.compact(talk, "auto")?;
            }
            let outcome =
                self.raise(talk, EventKind::Stop, Payload::Stop { continued, last_message })?;
            let Some(going) = outcome.keep_going else {
                talk.pending.extend(outcome.halt);
                return Ok(());
            };
            continued = true;
            if self.dialect.continues_by_prompt {
                let opened = self.open_turn(talk, self.dialect.order.prompt, &going.message)?;
                let Some(next) = opened else { return Ok(()) };
                frame = next;
            } else {
                talk.pending.push(going.message);
            }
        }
    }

    /// Asks the model and runs its calls until it makes none.
    fn rounds(&self, talk: &mut Conversation, frame: &Frame) -> Result<End, Fault> {
        loop {
            if talk.session.subagent.is_none() && !talk.session.judging {
                self.collect(talk);
            }
            let mut frame = frame.clone();
            if !self.shape(talk, self.dialect.order.request, &mut frame, &mut String::new())? {
                return Ok(End::Halted);
            }
            self.flush(talk);
            let message = match self.ask_model(talk, &frame) {
                Ok(message) => message,
                Err(status) => return Ok(End::Failed(status)),
            };
            let response = json!({ "status": 200, "headers": {} });
            self.raise_with(talk, EventKind::ProviderResponse, Payload::None, response)?;
            self.append(talk, message.clone());
            if !talk.session.judging {
                self.raise(
                    talk,
                    EventKind::MessageEnd,
                    Payload::Message { message: message.clone() },
                )?;
            }
            let goes_on = self.run_calls(talk, &message.calls)?;
            self.raise(talk, EventKind::RequestEnd, Payload::Message { message: message.clone() })?;
            if self.interrupted.swap(false, Ordering::SeqCst) || !goes_on {
                return Ok(End::Halted);
            } else if message.calls.is_empty() {
                return Ok(End::Said(message.text));
            }
        }
    }

    /// Runs a subagent on `task`, and returns its final reply.
    pub(super) fn delegate(
        &self,
        parent: &Conversation,
        call: &ToolCall,
        task: &str,
        name: Option<&str>,
    ) -> Result<ToolResult, Fault> {
        let name = name.filter(|name| !name.is_empty()).unwrap_or("general-purpose").into();
        let subagent = Subagent { id: format!("agent-{}", call.id), name };
        let talk = &mut Conversation::new(parent.session.clone());
        talk.session.subagent = Some(subagent.clone());
        let stopped = || Ok(ToolResult::new("The subagent was stopped.", false));
        let Some(frame) = self.open_turn(talk, self.dialect.order.subagent, task)? else {
            return stopped();
        };
        let mut continued = false;
        loop {
            let End::Said(said) = self.rounds(talk, &frame)? else { return stopped() };
            let subagent = subagent.clone();
            let last_message = said.clone();
            let payload =
                Payload::Subagent { subagent, task: task.into(), continued, last_message };
            match self.raise(talk, EventKind::SubagentStop, payload)?.keep_going {
                Some(going) => talk.pending.push(going.message),
                None => return Ok(ToolResult::new(said, false)),
            }
            continued = true;
        }
    }

    /// Puts a prompt or agent handler's question to the model.
    pub(super) fn judge(
        &self,
        question: &Judgement,
        mut session: Session,
    ) -> Result<String, Failure> {
        session.judging = true;
        let talk = &mut Conversation::new(session);
        let tools = if question.tools { self.frame(talk).tools } else { Vec::new() };
        let model = question.model.as_deref().unwrap_or(self.dialect.model);
        self.append(talk, Message::new(Role::User, &question.prompt));
        match self.rounds(talk, &Frame::new(&question.system, model, tools)) {
            Ok(End::Said(text)) => Ok(text),
            Ok(End::Halted) => Err(Failure::Error("a hook ended the judge's turn".into())),
            Ok(End::Failed(status)) => Err(Failure::Error(format!("the model answered {status}"))),
            Err(fault) => Err(Failure::Error(fault.to_string())),
        }
    }
}

/// The name and the arguments of a prompt that starts with a slash.
pub(super) fn slash_command(prompt: &str) -> Option<(&str, &str)> {
    let line = prompt.strip_prefix('/')?;
    Some(line.split_once(' ').unwrap_or((line, "")))
}
