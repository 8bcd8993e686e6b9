//! One conversation with the scripted model, and the requests that are made of it.

use hookspan_core::{Fields, Message, Role, Session, ToolCall, ToolDefinition, Usage};
use serde_json::json;

use super::agent::Agent;
use crate::model::{self, Request};

/// The main agent's messages, a subagent's or a judge's.
pub(super) struct Conversation {
    pub(super) session: Session,
    pub(super) messages: Vec<Message>,
    /// Context from hooks that waits for the next request.
    pub(super) pending: Vec<String>,
}

impl Conversation {
    pub(super) fn new(session: Session) -> Self {
        Self { session, messages: Vec::new(), pending: Vec::new() }
    }
}

/// What hooks may change about requests without changing the conversation.
#[derive(Clone, Default)]
pub(super) struct Frame {
    pub(super) system: String,
    pub(super) params: Fields,
    pub(super) tools: Vec<ToolDefinition>,
    /// What is shown in place of the conversation's first `replaced` messages.
    opening: Vec<Message>,
    replaced: usize,
}

impl Frame {
    pub(super) fn new(system: &str, model: &str, tools: Vec<ToolDefinition>) -> Self {
        let params = Fields::from_iter([("model".into(), model.into())]);
        Self { system: system.into(), params, tools, ..Self::default() }
    }

    /// The messages that the model is shown.
    pub(super) fn shown(&self, talk: &Conversation) -> Vec<Message> {
        self.opening.iter().chain(talk.messages.iter().skip(self.replaced)).cloned().collect()
    }

    /// Shows `messages` in place of the conversation so far.
    pub(super) fn replace(&mut self, talk: &Conversation, messages: Vec<Message>) {
        (self.opening, self.replaced) = (messages, talk.messages.len());
    }
}

impl Agent<'_> {
    pub(super) fn append(&self, talk: &mut Conversation, mut message: Message) {
        message.index = Some(talk.messages.len());
        self.loan.record(&talk.session, &message);
        talk.messages.push(message);
    }

    /// Moves the waiting context into the conversation.
    pub(super) fn flush(&self, talk: &mut Conversation) {
        for text in std::mem::take(&mut talk.pending) {
            self.append(talk, Message::new(Role::User, text));
        }
    }

    /// The model's next message, or the HTTP status with which it fails.
    pub(super) fn ask_model(&self, talk: &Conversation, frame: &Frame) -> Result<Message, u16> {
        self.loan.offer(&frame.system, &frame.tools);
        let shown = frame.shown(talk);
        let mut body = frame.params.clone();
        body.retain(|_, value| !value.is_null());
        // The provider's name picks an API, and is no part of the request.
        if let Some((_, name)) = body.get("model").and_then(|model| model.as_str()?.split_once('/'))
        {
            body.insert("model".into(), name.to_owned().into());
        }
        body.insert("system".into(), json!(frame.system));
        body.insert("messages".into(), json!(shown));
        body.insert("tools".into(), json!(frame.tools));
        let mut request = Request {
            system: frame.system.clone(),
            tools: frame.tools.iter().map(|tool| tool.name.clone()).collect(),
            body: body.into(),
            ..Request::default()
        };
        for message in shown {
            let role = match (message.role, message.call_id) {
                (Role::Tool, Some(id)) => {
                    let error = self.dialect.calls.flags_errors.then_some(message.is_error);
                    model::Role::Result { id, error }
                }
                (Role::Assistant, _) => model::Role::Assistant,
                _ => model::Role::User,
            };
            request.push(role, message.text);
            for call in message.calls {
                request.push(model::Role::Call { id: call.id }, call.input.to_string());
            }
        }
        let answer = self.stage.model.script().answer(request)?;
        let mut reply = Message::new(Role::Assistant, answer.text.unwrap_or_default());
        let usage = reply.usage.insert(Usage::default());
        (usage.input, usage.output) = (answer.tokens, 1);
        let calls = answer.calls.into_iter();
        reply.calls =
            calls.map(|(id, call)| ToolCall::new(call.name, call.input).with_id(id)).collect();
        Ok(reply)
    }
}
