//! One conversation with the scripted model.

use hookspan_core::{Fields, Message, Session, ToolDefinition};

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

/// The parts of a request that hooks may change without changing the conversation.
#[derive(Clone, Default)]
pub(super) struct Frame {
    pub(super) system: String,
    pub(super) params: Fields,
    pub(super) tools: Vec<ToolDefinition>,
    /// The messages that are shown in place of the conversation's first `replaced` ones.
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
        self.opening = messages;
        self.replaced = talk.messages.len();
    }
}
