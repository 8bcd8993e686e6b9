//! The steps around one request to the model. No host can refuse a request, so a block ends the turn.

use hookspan_core::{
    EventKind, Fields, Message, Payload, Rewrites, Role, ToolCall, ToolDefinition, ToolResult,
};

use super::{Blocked, Turn};

impl Turn<'_> {
    pub(crate) fn request_started(&mut self) {
        self.report(EventKind::RequestStart, Payload::None);
    }

    /// Returns the conversation to send, if hooks have changed it.
    pub(crate) fn history(&mut self, messages: Vec<Message>) -> Option<Vec<Message>> {
        self.check_request(EventKind::History, Payload::History { messages }).history
    }

    /// Returns the parameters that hooks have changed.
    pub(crate) fn model_params(&mut self, params: Fields) -> Fields {
        self.check_request(EventKind::ModelParams, Payload::ModelParams { params }).params
    }

    /// Returns the tools to offer, if hooks have changed them.
    pub(crate) fn tool_list(&mut self, tools: Vec<ToolDefinition>) -> Option<Vec<ToolDefinition>> {
        self.check_request(EventKind::ToolList, Payload::ToolList { tools }).tools
    }

    /// All the calls of one reply have ended.
    pub(crate) fn batch_ended(&mut self, calls: Vec<(ToolCall, ToolResult)>) {
        self.check_request(EventKind::ToolBatch, Payload::ToolBatch { calls });
    }

    pub(crate) fn message_ended(&mut self, message: Message) {
        self.report(EventKind::MessageEnd, Payload::Message { message });
    }

    pub(crate) fn request_ended(&mut self, reply: Message) {
        self.report(EventKind::RequestEnd, Payload::Message { message: reply });
    }

    /// Reports a reply, its results and the end of its request, for a host that has no event for each.
    pub(crate) fn reply_ended(&mut self, reply: Message, results: Vec<Message>) {
        self.message_ended(reply.clone());
        results.into_iter().for_each(|result| self.message_ended(result));
        self.request_ended(reply);
    }

    fn check_request(&mut self, kind: EventKind, payload: Payload) -> Rewrites {
        let outcome = self.dispatch(kind, payload);
        if let Err(Blocked(reason)) = self.pass_or_block(&outcome) {
            self.extras.halt.get_or_insert(reason);
        }
        outcome.rewrites
    }
}

/// The last reply and its results, if the conversation ends with results.
pub(crate) fn last_reply(mut messages: Vec<Message>) -> Option<(Message, Vec<Message>)> {
    let count = messages.iter().rev().take_while(|message| message.role == Role::Tool).count();
    let results = messages.split_off(messages.len() - count);
    let reply = messages.pop().filter(|reply| reply.role == Role::Assistant && count > 0)?;
    Some((reply, results))
}
