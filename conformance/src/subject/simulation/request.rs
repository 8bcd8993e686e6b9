//! The requests that a simulated agent makes of the scripted model.

use hookspan_core::{Message, Role, ToolCall, Usage};
use serde_json::json;

use super::agent::Agent;
use super::conversation::{Conversation, Frame};
use crate::model::{self, Request};

impl Agent<'_> {
    pub(super) fn append(&self, talk: &mut Conversation, mut message: Message) {
        message.index = Some(talk.messages.len());
        self.services.record(&talk.session, &message);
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
        self.services.offer(&frame.system, &frame.tools);
        let shown = frame.shown(talk);
        let mut body = frame.params.clone();
        body.retain(|_, value| !value.is_null());
        // The provider's name picks an API, and is not part of the request.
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
        usage.input = answer.tokens;
        usage.output = 1;
        let calls = answer.calls.into_iter();
        reply.calls =
            calls.map(|(id, call)| ToolCall::new(call.name, call.input).with_id(id)).collect();
        Ok(reply)
    }
}
