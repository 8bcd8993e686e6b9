//! One occurrence of an event, with its session and typed payload.

use std::{collections::BTreeMap, path::PathBuf};

use serde::{Deserialize, Serialize};

use crate::{
    EventKind, Fields, Message, Rewrites, System, ToolCall, ToolDefinition, ToolResult, Usage,
};

/// Something that happened, or is about to, in an agent.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Event {
    /// Which event this is.
    pub kind: EventKind,
    /// The system whose vocabulary the tool calls and `fields` are in.
    pub system: System,
    /// Where it happened.
    pub session: Session,
    /// What every system can be told about it.
    pub payload: Payload,
    /// Further payload fields, as `system` spells them. Only that system's hooks get them, and
    /// they override what its wire would fill in.
    pub fields: Fields,
}

impl Event {
    /// An event with no further fields.
    pub fn new(kind: EventKind, system: System, session: Session, payload: Payload) -> Self {
        Self { kind, system, session, payload, fields: Fields::new() }
    }

    /// The one tool call that the event concerns.
    pub fn call(&self) -> Option<&ToolCall> {
        match &self.payload {
            Payload::Tool { call } | Payload::ToolResult { call, .. } => Some(call),
            _ => None,
        }
    }

    /// As [`Event::call`], for a host that needs its call back, which may be large.
    pub fn into_call(self) -> Option<ToolCall> {
        match self.payload {
            Payload::Tool { call } | Payload::ToolResult { call, .. } => Some(call),
            _ => None,
        }
    }

    /// Makes the event what it is after `rewrites`.
    pub fn apply(&mut self, rewrites: &Rewrites) {
        fn replace<T: Clone>(slot: &mut T, new: &Option<T>) {
            if let Some(new) = new {
                slot.clone_from(new);
            }
        }
        match &mut self.payload {
            Payload::Tool { call } => replace(&mut call.input, &rewrites.input),
            Payload::ToolResult { result, .. } => replace(result, &rewrites.result),
            Payload::Prompt { text, system_prompt } => {
                replace(text, &rewrites.prompt);
                if let Some(system_prompt) = system_prompt {
                    replace(system_prompt, &rewrites.system_prompt);
                }
            }
            Payload::SlashCommand { arguments, .. } => replace(arguments, &rewrites.prompt),
            Payload::SystemPrompt { text } => replace(text, &rewrites.system_prompt),
            Payload::History { messages } => replace(messages, &rewrites.history),
            Payload::ToolList { tools } => replace(tools, &rewrites.tools),
            Payload::ModelParams { params } => params.extend(rewrites.params.clone()),
            Payload::ShellEnv { command, env, .. } => {
                replace(command, &rewrites.command);
                env.extend(rewrites.env.clone());
            }
            _ => {}
        }
    }
}

/// The agent's session, as far as hooks can see it.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct Session {
    /// The host's id for the main session; a subagent's events carry it too.
    pub id: String,
    /// The directory that the agent is in now, absolute.
    pub cwd: PathBuf,
    /// The model's name, where the host tells it.
    pub model: Option<String>,
    /// Whether calls run without asking the user, where the host tells it.
    pub skips_permissions: bool,
    /// The subagent in which the event happened.
    pub subagent: Option<Subagent>,
    /// Whether the event comes from an agent handler's own run, where no model-backed handler
    /// may start.
    pub judging: bool,
    /// Who serves the model, where the host tells it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub provider: Option<String>,
    /// `default`, `acceptEdits`, `plan` or `bypassPermissions`, where the host tells it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub permission_mode: Option<String>,
    /// The tokens of the last request, where the host tells them.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub usage: Option<Usage>,
    /// How many tokens the model takes, where the host tells it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub context_window: Option<u64>,
}

impl Session {
    /// A main session.
    pub fn new(id: impl Into<String>, cwd: impl Into<PathBuf>) -> Self {
        Self { id: id.into(), cwd: cwd.into(), ..Self::default() }
    }
}

/// An agent that another agent started.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Subagent {
    /// The host's id for this run.
    pub id: String,
    /// Its type. The default one is `general-purpose` and the read-only one `Explore`, whatever
    /// the host calls them; any other keeps its own name.
    pub name: String,
}

/// What an event carries. [`EventKind`] says which event has which.
///
/// Words such as `source` and `trigger` use one vocabulary under every host, because matchers
/// are tested against them.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each variant's sentence covers its fields")]
pub enum Payload {
    /// Nothing that another system could use.
    None,
    /// `source` is `startup`, `resume`, `fork` or `clear`, or `compact` after a compaction.
    SessionStart { source: String },
    /// `reason` is `clear` when another session follows, and otherwise `other`.
    SessionEnd { reason: String },
    /// The prompt, and the turn's system prompt where the host can show and change it now.
    Prompt { text: String, system_prompt: Option<String> },
    /// The command without its slash, and the rest of the line.
    SlashCommand { name: String, arguments: String },
    /// The system prompt; empty where the host hides it and can only append.
    SystemPrompt { text: String },
    /// The conversation, oldest first.
    History { messages: Vec<Message> },
    /// `model`, `temperature`, `top_p` and `max_tokens`, as far as they are set.
    ModelParams { params: Fields },
    /// The tools on offer.
    ToolList { tools: Vec<ToolDefinition> },
    /// A call that has not run.
    Tool { call: ToolCall },
    /// A call as it ran, and what came of it.
    ToolResult { call: ToolCall, result: ToolResult },
    /// The calls of one model reply.
    ToolBatch { calls: Vec<(ToolCall, ToolResult)> },
    /// The command, where it will run, and the variables that hooks have added so far.
    ShellEnv { command: String, cwd: PathBuf, env: BTreeMap<String, String> },
    /// `continued` is true when a hook has already kept this turn going.
    Stop { continued: bool, last_message: String },
    /// What went wrong.
    Failure { error: String },
    /// The subagent and its task; when it stops, also as for [`Payload::Stop`].
    Subagent { subagent: Subagent, task: String, continued: bool, last_message: String },
    /// `trigger` is `manual` or `auto`. `text` is the user's instructions before, the summary after.
    Compaction { trigger: String, text: String },
    /// `kind` is `permission_prompt` or `idle_prompt`, or a kind that one host alone has.
    Notification { kind: String, message: String },
    /// Both directories, absolute.
    CwdChanged { old: PathBuf, new: PathBuf },
    /// An absolute path, and a word for why: `change`, `project_settings`, `session_start`.
    File { path: PathBuf, cause: String },
    /// One message.
    Message { message: Message },
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::Role;

    fn event(payload: Payload) -> Event {
        Event::new(EventKind::BeforeTool, System::Claude, Session::new("s", "/p"), payload)
    }

    /// Each payload that can be rewritten, with `word` in every part that a rewrite replaces.
    fn payloads(word: &str) -> Vec<Payload> {
        let call = ToolCall::new("t", json!("kept"));
        vec![
            Payload::Tool { call: ToolCall::new("t", json!(word)) },
            Payload::ToolResult { call, result: ToolResult::new(word, false) },
            Payload::Prompt { text: word.into(), system_prompt: Some(format!("{word} system")) },
            Payload::Prompt { text: word.into(), system_prompt: None },
            Payload::SlashCommand { name: "kept".into(), arguments: word.into() },
            Payload::SystemPrompt { text: format!("{word} system") },
            Payload::History { messages: vec![Message::new(Role::User, word)] },
            Payload::ToolList { tools: vec![tool(word)] },
            Payload::ModelParams {
                params: Fields::from_iter([
                    ("kept".into(), json!(1)),
                    ("model".into(), json!(word)),
                ]),
            },
            Payload::ShellEnv {
                command: format!("{word} command"),
                cwd: "/p".into(),
                env: [("KEPT".into(), "1".into()), ("A".into(), word.into())].into(),
            },
        ]
    }

    fn tool(name: &str) -> ToolDefinition {
        ToolDefinition { name: name.into(), ..ToolDefinition::default() }
    }

    #[test]
    fn a_rewrite_replaces_its_own_part_of_each_payload() {
        let rewrites = Rewrites {
            input: Some(json!("new")),
            result: Some(ToolResult::new("new", false)),
            prompt: Some("new".into()),
            system_prompt: Some("new system".into()),
            history: Some(vec![Message::new(Role::User, "new")]),
            tools: Some(vec![tool("new")]),
            command: Some("new command".into()),
            params: Fields::from_iter([("model".into(), json!("new"))]),
            env: [("A".into(), "new".into())].into(),
        };
        for (old, new) in payloads("old").into_iter().zip(payloads("new")) {
            let mut event = event(old.clone());
            event.apply(&Rewrites::default());
            assert_eq!(event.payload, old);
            event.apply(&rewrites);
            assert_eq!(event.payload, new);
        }
    }

    #[test]
    fn only_an_event_about_one_call_has_a_call() {
        let call = ToolCall::new("t", json!(1));
        let result = ToolResult::default();
        for (payload, expected) in [
            (Payload::Tool { call: call.clone() }, Some(&call)),
            (Payload::ToolResult { call: call.clone(), result: result.clone() }, Some(&call)),
            (Payload::ToolBatch { calls: vec![(call.clone(), result)] }, None),
        ] {
            let event = event(payload);
            assert_eq!(event.call(), expected);
            assert_eq!(event.into_call().as_ref(), expected);
        }
    }

    #[test]
    fn a_new_session_is_a_main_one() {
        let Session { id, cwd, subagent, .. } = Session::new("s", "/p");
        assert_eq!((&*id, cwd, subagent), ("s", "/p".into(), None));
    }
}
