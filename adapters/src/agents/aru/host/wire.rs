//! The messages that the shim sends, and the answers that it acts on.

use std::{collections::BTreeMap, path::PathBuf};

use hookspan_core::{Decision, Fields, Message, Outcome, Session, ToolCall, ToolDefinition};
use serde::{Deserialize, Serialize};
use serde_json::Value;

/// A message from the shim.
#[derive(Deserialize)]
pub(crate) struct Envelope {
    pub(crate) session: Session,
    /// Aru's version. The first shims do not tell it.
    pub(crate) version: Option<String>,
    #[serde(flatten)]
    pub(crate) report: Report,
}

/// What happened in Aru.
#[derive(Deserialize)]
#[serde(tag = "event", rename_all = "snake_case")]
pub(crate) enum Report {
    Load,
    Tool {
        name: String,
        input: Value,
    },
    SessionStart {
        resumed: bool,
    },
    SessionEnd {
        last: bool,
    },
    Prompt {
        prompt: String,
        system_prompt: String,
    },
    Request,
    History {
        messages: Vec<Message>,
    },
    Tools {
        tools: Vec<Function>,
    },
    Params {
        params: Fields,
    },
    Message {
        message: Message,
    },
    RequestEnd {
        message: Message,
    },
    Before(ToolCall),
    Permission(ToolCall),
    Dialog {
        name: String,
    },
    Answered {
        granted: bool,
        #[serde(flatten)]
        call: ToolCall,
    },
    Shell {
        command: String,
        cwd: PathBuf,
        env: BTreeMap<String, String>,
    },
    After(Finished),
    Batch {
        calls: Vec<Finished>,
    },
    SubagentStart {
        task: String,
    },
    Stop {
        task: String,
        last_message: String,
        continued: bool,
    },
    StopFailed {
        error: String,
        /// The HTTP status of the request that failed.
        status: Option<u16>,
    },
    /// The user has cancelled what hooks are being run for.
    Cancel,
    Interrupt,
    Idle,
    Compacting {
        manual: bool,
    },
    Compacted {
        manual: bool,
        summary: String,
    },
    Cwd {
        old: PathBuf,
        new: PathBuf,
    },
    Worktree {
        path: PathBuf,
        made: bool,
    },
}

/// A call that is over.
#[derive(Deserialize)]
pub(crate) struct Finished {
    pub(crate) call: ToolCall,
    pub(crate) result: String,
    pub(crate) raised: bool,
}

/// A tool as Aru describes it.
#[derive(Default, Deserialize, Serialize)]
#[serde(default)]
pub(crate) struct Function {
    name: String,
    description: String,
    parameters: Value,
}

impl From<ToolDefinition> for Function {
    fn from(ToolDefinition { name, description, schema, .. }: ToolDefinition) -> Self {
        Self { name, description, parameters: schema }
    }
}

impl From<Function> for ToolDefinition {
    fn from(Function { name, description, parameters }: Function) -> Self {
        Self::new(name, description, parameters)
    }
}

/// What the shim is to do. A rewrite has the key under which the shim sent the value, so that it
/// can show it to the next scope's bridge.
#[derive(Default)]
pub(crate) struct Answer(Fields);

impl Answer {
    /// The same with `key`, unless the value is null or an empty list.
    pub(crate) fn with(mut self, key: &str, value: impl Serialize) -> Self {
        match serde_json::json!(value) {
            Value::Null => {}
            Value::Array(items)
                if items.is_empty() && matches!(key, "context" | "notices" | "images") => {}
            value => drop(self.0.insert(key.into(), value)),
        }
        self
    }
}

impl From<Outcome> for Answer {
    fn from(mut outcome: Outcome) -> Self {
        let reason = |default: &str| outcome.reason.clone().unwrap_or_else(|| default.into());
        let answer = Self::default();
        let answer = match outcome.decision {
            Decision::None => answer,
            Decision::Allow => answer.with("allow", true),
            Decision::Ask => answer.with("ask", reason("A hook asks you to confirm this call.")),
            Decision::Defer => {
                answer.with("block", reason("A hook deferred this call.")).with("halt", "")
            }
            _ => answer.with("block", reason("Blocked by a hook.")),
        };
        outcome.notices.extend(outcome.halt.clone().filter(|why| !why.is_empty()));
        let rewrites = outcome.rewrites;
        answer
            .with("halt", outcome.halt)
            .with("context", outcome.context)
            .with("notices", outcome.notices)
            .with("keep_going", outcome.keep_going.map(|going| going.message))
            .with("input", rewrites.input)
            .with("prompt", rewrites.prompt)
            .with("system_prompt", rewrites.system_prompt)
            .with("messages", rewrites.history)
            .with("tools", rewrites.tools.map(functions))
            .with("command", rewrites.command)
            .with("session_env", Some(rewrites.env).filter(|env| !env.is_empty()))
    }
}

impl From<Answer> for Value {
    fn from(answer: Answer) -> Self {
        answer.0.into()
    }
}

pub(crate) fn functions(tools: Vec<ToolDefinition>) -> Vec<Function> {
    tools.into_iter().map(Into::into).collect()
}
