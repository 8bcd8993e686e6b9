//! Passes an event through Aru's plugins, and reads what their changes and exceptions mean.

use super::{attachments::Attachments, events, payload};
use crate::agents::aru::{Aru, host::wire::Function, tools::results};
use hookspan_core::{
    Decision, Effect, Event, EventKind, Fields, Hook, Message, Outcome, Payload, Rewrites, Role,
    ToolCall, ToolResult,
    adapter::{Context, EventSpec, Exchange, Job, Reply, Tools},
};
use serde::Deserialize;
use serde_json::{Value, json};
use std::{
    borrow::Cow,
    collections::{BTreeMap, HashSet},
    time::Duration,
};

const HISTORY_CHANGED: &str = "hookspan cancelled this compaction: a plugin takes text out of the \
    history, and this agent would summarise the original. Start a new session instead.";

/// How a handler ended, as the worker tells it.
#[derive(Clone, Copy, PartialEq, Deserialize)]
#[serde(rename_all = "lowercase")]
enum Ending {
    Returned,
    /// It raised `PermissionError`.
    Refused,
    /// It raised any other exception.
    Raised,
    /// It raised `CancelledError`, which ends Aru's turn.
    Cancelled,
    /// It called `sys.exit`, which ends Aru.
    Exited,
    /// It left data in the event that Aru would fail on.
    Spoiled,
}

#[derive(Deserialize)]
struct PluginAnswer {
    ending: Ending,
    #[serde(default)]
    text: String,
    /// Absent if the handler left it alone.
    data: Option<Fields>,
    /// Python's text for a result that is not a string.
    result: Option<String>,
    #[serde(default)]
    env: BTreeMap<String, String>,
}

/// One event's way through the handlers, each of which sees the data as the last one left it.
pub(super) struct Chain<'a> {
    spec: &'static EventSpec,
    topic: &'static str,
    event: &'a Event,
    context: &'a dyn Context,
    /// The event's `data`, and for some the session's `history`.
    shown: Value,
    attachments: Attachments,
    /// Whether a handler has ended the event by other means than a block.
    over: bool,
}

impl Exchange for Chain<'_> {
    fn why_skipped(&self, _: &Hook) -> Option<String> {
        self.over.then(|| "an earlier handler ended the event".into())
    }

    fn payload(&self) -> Cow<'_, Value> {
        Cow::Borrowed(&self.shown)
    }

    fn subjects(&self) -> Vec<Cow<'_, str>> {
        Vec::new()
    }

    fn job(&self, _: &Hook, _: &str) -> Job {
        Job::Module
    }

    fn environment(&self) -> Vec<(String, String)> {
        Vec::new()
    }

    fn default_timeout(&self, _: &Hook) -> Option<Duration> {
        None
    }

    fn serve(&mut self, _: &Hook, _: Value) -> Value {
        Value::Null
    }

    fn interpret(&mut self, hook: &Hook, reply: Reply) -> Outcome {
        let answer = match reply {
            Reply::Module(answer) => {
                serde_json::from_value(answer).map_err(|error| error.to_string())
            }
            Reply::Failed(failure) => Err(failure.to_string()),
            _ => Err("the reply did not come from a worker".into()),
        };
        let mut answer: PluginAnswer = match answer {
            Ok(answer) => answer,
            Err(cause) => return Outcome::unavailable(self.event.kind, &cause, true),
        };
        let documented = hook.module().is_some_and(|module| module.as_documented);
        let mut outcome = Outcome::default();
        if let Some(data) = answer.data.take() {
            let before = std::mem::replace(&mut self.shown["data"], data.into());
            if self.event.kind == EventKind::BeforeCompaction && !self.keeps_all_of(&before) {
                self.stop(&mut outcome, HISTORY_CHANGED.into());
                return outcome;
            }
            if before != self.shown["data"] && !self.spec.effects.is_empty() {
                outcome.rewrites = self.rewrites(&before, &mut answer, documented);
            }
        }
        let PluginAnswer { ending, text, .. } = answer;
        match ending {
            Ending::Returned if self.topic == "permission.ask" => self.decide(&mut outcome),
            Ending::Refused | Ending::Raised if self.topic == "permission.ask" => {}
            Ending::Returned | Ending::Raised => {
                outcome.failure = (ending == Ending::Raised)
                    .then(|| format!("Plugin error in {}: {text}", self.spec.name));
                if let Some(reason) = self.objection(&outcome.rewrites) {
                    self.stop(&mut outcome, reason);
                }
            }
            Ending::Refused => self.refuse(&mut outcome, text),
            Ending::Spoiled => {
                self.stop(&mut outcome, format!("A plugin spoiled the event: {text}"))
            }
            Ending::Cancelled | Ending::Exited => {
                let reason = format!("A plugin ended the turn: {text}");
                outcome.halt = Some(reason.clone());
                self.stop(&mut outcome, reason);
            }
        }
        outcome
    }
}

impl<'a> Chain<'a> {
    pub(super) fn open(
        spec: &'static EventSpec,
        event: &'a Event,
        context: &'a dyn Context,
    ) -> Option<Self> {
        let topic = events::topic(spec);
        let data = payload::data(topic, event, context)?;
        let mut shown = json!({});
        shown["data"] = data.into();
        if matches!(topic, "chat.message" | "turn.start" | "turn.end") {
            shown["history"] = payload::history(event, context).into();
        }
        let mut attachments = Attachments::default();
        if let ("chat.message", Payload::Prompt { text, .. }) = (topic, &event.payload) {
            attachments = Attachments::of(text, &event.session.cwd);
            shown["data"]["message"] = format!("{}{text}", attachments.text).into();
        }
        Some(Self { spec, topic, event, context, shown, attachments, over: false })
    }

    fn text(&self, key: &str) -> Option<String> {
        self.shown["data"].get(key).map(text_of)
    }

    /// Whether every text of the history in `before` is still in the data.
    fn keeps_all_of(&self, before: &Value) -> bool {
        let now = texts_in(&self.shown["data"]["history"]);
        let known: HashSet<_> = now.iter().collect();
        let is_kept = |old: &&str| known.contains(old) || now.iter().any(|new| new.contains(old));
        texts_in(&before["history"]).iter().all(is_kept)
    }

    /// Ends the event. What was about to happen is blocked, and a result is replaced by `reason`.
    fn stop(&mut self, outcome: &mut Outcome, reason: String) {
        self.over = true;
        if self.spec.effects.contains(&Effect::Block) {
            outcome.decision = Decision::Deny;
            outcome.reason = Some(reason);
        } else if self.topic == "tool.execute.after" {
            outcome.rewrites.result = Some(ToolResult::new(reason, true));
        } else {
            outcome.notices.push(reason);
        }
    }

    /// Acts on a `PermissionError`, in Aru's words.
    fn refuse(&mut self, outcome: &mut Outcome, text: String) {
        let reason = match self.topic {
            "tool.execute.before" => {
                format!("BLOCKED by plugin: {text}. Do NOT retry this operation.")
            }
            "tool.execute.after" | "shell.env" | "session.compact" | "session.compact.before" => {
                text
            }
            _ => format!("Error: {text}"),
        };
        if matches!(self.topic, "tool.called" | "tool.completed") {
            outcome.halt = Some(reason.clone());
        }
        self.stop(outcome, reason);
    }

    /// The first handler to set `allow` decides.
    fn decide(&mut self, outcome: &mut Outcome) {
        let Some(allow) = self.shown["data"].get("allow") else { return };
        if allow == true {
            outcome.decision = Decision::Allow;
            self.over = true;
            return;
        }
        let subject = self.text("subject").unwrap_or_default();
        let verb = match self.text("category").as_deref() {
            Some("delegate_task") => {
                return self.stop(
                    outcome,
                    format!("[DELEGATE] Permission denied for sub-agent: {subject}"),
                );
            }
            Some("write") => "write to ",
            Some("edit") => "edit ",
            _ => "",
        };
        let advice = "Do NOT retry this operation. Stop and ask the user for new instructions.";
        self.stop(outcome, format!("PERMISSION DENIED by user: {verb}{subject}. {advice}"));
    }

    /// Why the data, as the handlers have left it, blocks the event.
    fn objection(&self, rewrites: &Rewrites) -> Option<String> {
        if self.topic == "command.execute.before"
            && self.shown["data"].get("blocked") == Some(&true.into())
        {
            return Some("A plugin blocked this command.".into());
        }
        let call = self.event.call()?;
        let input = rewrites.input.as_ref()?;
        let at = payload::workplace(self.event, self.context);
        let actions = Aru.analyse(call, at).ok()?.actions;
        let full = Aru.present(actions.first()?, at).pop().filter(|full| full.name == call.name)?;
        let known = Aru
            .table()
            .iter()
            .any(|tool| tool.name == call.name && tool.kinds != [hookspan_core::ActionKind::Other]);
        let unknown =
            input.as_object()?.keys().find(|key| known && full.input.get(key).is_none())?;
        Some(format!("{}() got an unexpected keyword argument '{unknown}'", call.name))
    }

    /// The rewrites that follow from the changes to the data since `before`.
    fn rewrites(&self, before: &Value, answer: &mut PluginAnswer, documented: bool) -> Rewrites {
        let changed =
            |key: &str| self.shown["data"].get(key).filter(|&now| before.get(key) != Some(now));
        let mut rewrites = Rewrites::default();
        match (self.topic, &self.event.payload) {
            ("tool.execute.before" | "tool.called", _) => rewrites.input = changed("args").cloned(),
            ("tool.execute.after", Payload::ToolResult { call, result }) => {
                rewrites.result = changed("result").map(|new| {
                    let text = answer.result.take().unwrap_or_else(|| text_of(new));
                    let mut new = results::read(&call.name, &text, false);
                    if call.name == "bash" && new.exit_code != result.exit_code {
                        new.text.clone_from(&text);
                    }
                    new.is_error = result.is_error;
                    new.exit_code = result.exit_code;
                    new.native = Some(text.into());
                    new
                });
            }
            ("chat.message", _) => {
                let message = changed("message").map(text_of);
                rewrites.prompt = message.map(|message| self.attachments.prompt_in(&message));
            }
            ("command.execute.before", _) => rewrites.prompt = changed("command_args").map(text_of),
            ("chat.system.transform", _) => {
                rewrites.system_prompt = changed("system_prompt").map(text_of)
            }
            ("shell.env", _) => {
                rewrites.command = changed("command").map(text_of);
                rewrites.env = std::mem::take(&mut answer.env);
            }
            ("chat.params", Payload::ModelParams { params }) => {
                if let Some(model) = changed("model").and_then(Value::as_str) {
                    // Aru names a model with its provider, which another agent's request does not.
                    let bare = params.get("model").is_some_and(|old| !text_of(old).contains('/'));
                    let name =
                        model.split_once('/').filter(|_| bare).map_or(model, |(_, name)| name);
                    rewrites.params.insert("model".into(), name.into());
                }
                if documented {
                    let own = ["temperature", "max_tokens"].into_iter();
                    rewrites
                        .params
                        .extend(own.filter_map(|key| Some((key.into(), changed(key)?.clone()))));
                    rewrites.params.extend(
                        changed("params").and_then(Value::as_object).cloned().unwrap_or_default(),
                    );
                }
            }
            (_, Payload::History { messages }) => {
                rewrites.history = changed("messages").and_then(Value::as_array).map(|shown| {
                    let earlier = shown.iter().map(|shown| message(shown, messages));
                    earlier
                        .chain(messages[payload::current_turn(messages)..].iter().cloned())
                        .collect()
                });
            }
            (_, Payload::ToolList { .. }) => {
                let tools =
                    changed("tools").and_then(|tools| Vec::<Function>::deserialize(tools).ok());
                rewrites.tools = tools.map(|tools| tools.into_iter().map(Into::into).collect());
            }
            _ => {}
        }
        rewrites
    }
}

fn texts_in(value: &Value) -> Vec<&str> {
    match value {
        Value::String(text) => vec![text],
        Value::Array(items) => items.iter().flat_map(texts_in).collect(),
        Value::Object(fields) => fields.values().flat_map(texts_in).collect(),
        _ => Vec::new(),
    }
}

fn text_of(value: &Value) -> String {
    match value {
        Value::String(text) => text.clone(),
        Value::Null => String::new(),
        Value::Array(blocks) => {
            blocks.iter().map(|block| text_of(block.get("text").unwrap_or(block))).collect()
        }
        other => other.to_string(),
    }
}

/// A message as a plugin left it. Its calls are the host's own, wherever their ids still match.
fn message(shown: &Value, originals: &[Message]) -> Message {
    let index = shown["index"].as_u64().and_then(|index| usize::try_from(index).ok());
    let mut message = index.and_then(|index| originals.get(index)).cloned().unwrap_or_default();
    message.role = Role::deserialize(&shown["role"]).unwrap_or(Role::System);
    message.text = text_of(&shown["content"]);
    message.call_id = shown["tool_call_id"].as_str().map(Into::into);
    let calls = shown["tool_calls"].as_array().into_iter().flatten().map(|call| {
        let own =
            originals.iter().flat_map(|message| &message.calls).find(|own| call["id"] == own.id);
        own.cloned().unwrap_or_else(|| {
            let input =
                hookspan_core::json::parse(text_of(&call["function"]["arguments"]).as_bytes());
            ToolCall::new(text_of(&call["function"]["name"]), input.unwrap_or_default())
                .with_id(text_of(&call["id"]))
        })
    });
    message.calls = calls.collect();
    message
}
