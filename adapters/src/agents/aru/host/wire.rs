//! The messages that the shim sends, and the answers that it acts on.

use std::{collections::BTreeMap, path::PathBuf};

use hookspan_core::{Fields, Message, Session, ToolCall, ToolDefinition};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::turn::{Blocked, CheckedCall, Extras, Verdict};

/// A message from the shim.
#[derive(Deserialize)]
pub(crate) struct Envelope {
    pub(crate) session: Session,
    /// Aru's version. An old shim that `migrate` has not renewed leaves it out.
    pub(crate) version: Option<String>,
    #[serde(flatten)]
    pub(crate) report: Report,
}

/// What has happened in Aru, or is about to.
#[derive(Deserialize)]
#[serde(tag = "event", rename_all = "snake_case")]
pub(crate) enum Report {
    Load,
    Tool {
        name: String,
        input: Value,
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
    Before(ToolCall),
    Permission(ToolCall),
    Shell {
        command: String,
        cwd: PathBuf,
        env: BTreeMap<String, String>,
    },
    After(Finished),
    Stop {
        task: String,
        last_message: String,
        continued: bool,
    },
    Compacting {
        manual: bool,
    },
    Compacted {
        manual: bool,
        summary: String,
    },
    #[serde(untagged)]
    Notice(Notice),
}

/// A report that needs no verdict.
#[derive(Deserialize)]
#[serde(tag = "event", rename_all = "snake_case")]
pub(crate) enum Notice {
    SessionStart {
        resumed: bool,
    },
    SessionEnd {
        last: bool,
    },
    Message {
        message: Message,
    },
    RequestEnd {
        message: Message,
    },
    Dialog {
        name: String,
    },
    Answered {
        granted: bool,
        #[serde(flatten)]
        call: ToolCall,
    },
    Batch {
        calls: Vec<Finished>,
    },
    SubagentStart {
        task: String,
    },
    /// `status` is the HTTP status of the request that failed.
    StopFailed {
        error: String,
        status: Option<u64>,
    },
    /// The user has cancelled what hooks are being run for.
    Cancel,
    Interrupt,
    Idle,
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
    fn from(ToolDefinition { name, description, schema }: ToolDefinition) -> Self {
        Self { name, description, parameters: schema }
    }
}

impl From<Function> for ToolDefinition {
    fn from(Function { name, description, parameters }: Function) -> Self {
        Self { name, description, schema: parameters }
    }
}

/// What the shim is to do. A rewrite has the key under which the shim sent the value, so that it
/// can show it to the next scope's bridge.
#[derive(Default)]
pub(crate) struct Instructions(Fields);

impl Instructions {
    pub(crate) fn block(Blocked(reason): Blocked) -> Self {
        Self::default().with("block", reason)
    }

    /// The same with `key`, unless the value is null.
    pub(crate) fn with(mut self, key: &str, value: impl Serialize) -> Self {
        let value = serde_json::json!(value);
        if !value.is_null() {
            self.0.insert(key.into(), value);
        }
        self
    }

    /// Aru does not say why a turn has ended, so the reason of a halt is a notice too.
    pub(crate) fn with_extras(self, Extras { context, mut notices, halt, env }: Extras) -> Self {
        notices.extend(halt.clone().filter(|why| !why.is_empty()));
        self.with("halt", halt)
            .with("context", (!context.is_empty()).then_some(context))
            .with("notices", (!notices.is_empty()).then_some(notices))
            .with("session_env", (!env.is_empty()).then_some(env))
    }
}

impl From<CheckedCall> for Instructions {
    fn from(checked: CheckedCall) -> Self {
        let answer = Self::default().with("input", checked.new_input);
        match checked.verdict {
            Verdict::Pass => answer,
            Verdict::Allow => answer.with("allow", true),
            Verdict::Ask(reason) => answer.with("ask", reason),
            Verdict::Defer(reason) | Verdict::Block(reason) => answer.with("block", reason),
        }
    }
}

impl From<Instructions> for Value {
    fn from(answer: Instructions) -> Self {
        answer.0.into()
    }
}

pub(crate) fn functions(tools: Vec<ToolDefinition>) -> Vec<Function> {
    tools.into_iter().map(Into::into).collect()
}
