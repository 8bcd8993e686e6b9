//! A request to the model, in a form that is the same for every model API.

use serde::Serialize;
use serde_json::Value;

use crate::case::{Part, Thread};

/// Who a message is from.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Role {
    /// The user, or the agent speaking for a hook.
    User,
    Assistant,
    Call {
        id: String,
    },
    /// `error` is absent where the API has no such flag.
    Result {
        id: String,
        error: Option<bool>,
    },
}

#[derive(Clone, Debug, Serialize)]
pub(crate) struct Message {
    pub(crate) role: Role,
    pub(crate) text: String,
}

#[derive(Clone, Debug, Default, Serialize)]
pub(crate) struct Request {
    pub(crate) thread: Thread,
    pub(crate) messages: Vec<Message>,
    pub(crate) tools: Vec<String>,
    pub(crate) system: String,
    pub(crate) body: Value,
}

impl Request {
    pub(crate) fn push(&mut self, role: Role, text: String) {
        self.messages.push(Message { role, text });
    }

    pub(crate) fn offers(&self, tool: &str) -> bool {
        self.tools.iter().any(|offered| offered == tool)
    }

    /// Whether `text` was said before the model first spoke.
    pub(super) fn opens_with(&self, text: &str) -> bool {
        self.messages
            .iter()
            .take_while(|message| message.role == Role::User)
            .any(|message| message.text.contains(text))
    }

    pub(super) fn holds_call(&self, call: &str) -> bool {
        self.messages.iter().any(|message| matches!(&message.role, Role::Call { id } if id == call))
    }

    /// The text of one part. By default, all text that the model did not write, except the tool definitions.
    pub(crate) fn text(&self, part: Option<Part>) -> String {
        let messages = |own: bool| {
            let chosen = self
                .messages
                .iter()
                .filter(|m| own == matches!(m.role, Role::Assistant | Role::Call { .. }));
            chosen.map(|message| &*message.text).collect::<Vec<_>>().join("\n")
        };
        match part {
            None => format!("{}\n{}", self.system, messages(false)),
            Some(Part::System) => self.system.clone(),
            Some(Part::Messages) => messages(false),
            Some(Part::Assistant) => messages(true),
            Some(Part::Tools) => declared_tools(&self.body).cloned().collect::<Value>().to_string(),
        }
    }
}

/// The tools in a request's body. The Responses API also takes them among the messages.
pub(super) fn declared_tools(body: &Value) -> impl Iterator<Item = &Value> {
    let added = items(&body["input"]).iter().filter(|item| item["type"] == "additional_tools");
    [body].into_iter().chain(added).flat_map(|holder| items(&holder["tools"]))
}

/// The items of a list, and none for anything else.
pub(super) fn items(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

/// The text of a string, or of a list of text blocks.
pub(super) fn content_text(content: &Value) -> String {
    let blocks = || {
        items(content)
            .iter()
            .filter_map(|block| block["text"].as_str())
            .collect::<Vec<_>>()
            .join("\n")
    };
    content.as_str().map_or_else(blocks, str::to_owned)
}
