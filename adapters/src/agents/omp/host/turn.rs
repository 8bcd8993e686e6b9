//! A turn under omp, from its prompt to its stop, in the main session and in subagents.

use std::time::Duration;

use hookspan_core::{Decision, EventKind, Outcome, Payload, Subagent};
use serde_json::{Value, json};

use super::Visit;
use crate::agents::omp::messages::{self, content_text, list, text};

/// How long omp waits for a prompt before hooks are told that it is idle.
const IDLE_MILLISECONDS: u32 = 60_000;

/// How long an omp that is about to quit waits for hooks that may wake it: less than the shim waits.
const BACKGROUND_LIMIT: Duration = Duration::from_secs(600);

/// What omp puts before a subagent's task.
const TASK_OPENING: &str = "Complete assignment thoroughly:\n\n";

const UNWATCHED: &str = "hookspan cannot watch this version of omp. The hooks of a typed command or \
    skill may not run, no hook sees the request for a title or the output of a job in the background, \
    and Esc does not end a hook. Upgrade hookspan, then run `hookspan migrate --to omp` again.";

const NOT_REWRITTEN: &str =
    "A hook changed this prompt, but omp would have kept the original. Send this instead:";

/// Where one session's turn stands.
#[derive(Default)]
pub(super) struct Turn {
    /// Why it must end before the next request.
    pub(super) halt: Option<String>,
    /// Whether hookspan ended it, which is no interruption by the user.
    aborted: bool,
    /// What hooks have told the model to go on with. omp reports it as if it were a prompt.
    pub(super) resumed_with: Option<String>,
    /// While a stop waits for background hooks, what they want the model to go on with.
    pub(super) awaited: Option<Vec<String>>,
    /// The system prompt that hooks were last given.
    prepared: Option<SystemPrompt>,
    /// A subagent's task, once it has begun.
    task: Option<String>,
    /// Whether hooks have kept a subagent going.
    continued: bool,
    /// Whether hooks have let a subagent stop.
    stopped: bool,
    /// Context from the end of a turn, which waits for the next prompt.
    pub(super) parting: Vec<String>,
}

/// A system prompt before and after its hooks.
#[derive(Clone)]
struct SystemPrompt {
    original: String,
    changed: String,
}

fn system_prompt_of(event: &Value) -> String {
    let parts: Vec<_> = list(&event["systemPrompt"]).iter().map(text).collect();
    parts.join("\n\n")
}

fn objection(outcome: &Outcome) -> Option<String> {
    let blocked = (outcome.decision > Decision::Allow)
        .then(|| outcome.reason.clone().unwrap_or_else(|| "A hook blocked this prompt.".into()));
    blocked.or_else(|| outcome.halt.clone())
}

/// Why a request failed: a word for its kind, where the status tells one, and omp's sentence.
fn failure(message: &Value) -> String {
    let sentence = text(&message["errorMessage"]);
    let kind = match message["errorStatus"].as_u64() {
        Some(401 | 403) => "authentication_failed",
        Some(402) => "billing_error",
        Some(429) => "rate_limit",
        Some(400..500) => "invalid_request",
        Some(500..) => "server_error",
        _ => return sentence.into(),
    };
    format!("{kind}: {sentence}")
}

impl Visit<'_> {
    /// Ends the turn now.
    pub(super) fn abort(&mut self, why: String) {
        self.progress(|own| (own.turn.halt, own.turn.aborted) = (None, true));
        self.answer.notices.push(why);
        self.answer.abort = true;
    }

    /// A line that may invoke a command or a skill, before omp expands it.
    pub(super) fn input(&mut self, line: &str) {
        let Some(command) = line.trim_start().strip_prefix('/') else { return };
        let (name, arguments) = command.split_once(char::is_whitespace).unwrap_or((command, ""));
        if !self.agent.commands.iter().any(|custom| custom == name) {
            return;
        }
        let payload =
            Payload::SlashCommand { name: name.into(), arguments: arguments.trim().into() };
        let outcome = self.consult(EventKind::SlashCommand, payload);
        if let Some(why) = objection(&outcome) {
            self.answer.context.clear();
            self.answer.notices.push(why);
            self.answer.result = Some(json!({"handled": true}));
        } else if let Some(arguments) = outcome.rewrites.prompt {
            self.answer.result = Some(json!({"text": format!("/{name} {arguments}")}));
        }
    }

    /// A prompt as it was typed. omp has not seen it yet, so it stores and sends only what the hooks leave.
    pub(super) fn submit(&mut self, event: &Value) {
        let typed = text(&event["text"]);
        let mut original = system_prompt_of(event);
        // Until the next turn starts, omp reports the system prompt as the hooks left it for the last.
        if let Some(last) = self.progress(|own| own.turn.prepared.clone())
            && last.changed == original
        {
            original = last.original;
        }
        // A turn may be under way, which a hook that refuses this prompt does not end.
        let halt = self.progress(|own| own.turn.halt.take());
        let verdict = self.vet_system_prompt(&original).and_then(|it| self.vet_prompt(typed, it));
        self.progress(|own| own.turn.halt = halt);
        let (changed, new) = match verdict {
            Ok(rewritten) => rewritten,
            Err(why) => {
                self.answer.notices.push(why);
                self.answer.result = Some(json!({"handled": true}));
                return;
            }
        };
        self.progress(|own| own.turn.prepared = Some(SystemPrompt { original, changed }));
        let Some(new) = new else { return };
        // omp knows a command by the first word, and would take words after it for arguments.
        let name = typed.split_whitespace().next().filter(|_| !self.agent.commands.is_empty());
        let line = match (name, new.split_once(typed)) {
            (Some(_), Some((before, after))) => {
                self.add_context(&[before, after]);
                typed
            }
            (Some(name), None) => {
                let (before, line) = new.split_at(new.find(name).unwrap_or(0));
                self.add_context(&[before]);
                line
            }
            (None, _) => &new,
        };
        self.answer.result = Some(json!({"text": line}));
    }

    /// The system prompt as its hooks leave it, or why they end the turn.
    fn vet_system_prompt(&mut self, original: &str) -> Result<String, String> {
        let payload = Payload::SystemPrompt { text: original.into() };
        let outcome = self.consult(EventKind::SystemPrompt, payload);
        match objection(&outcome) {
            Some(why) => Err(why),
            None => Ok(outcome.rewrites.system_prompt.unwrap_or_else(|| original.into())),
        }
    }

    /// The system prompt as the hooks on a prompt leave it and their new prompt, or why they refuse it.
    fn vet_prompt(
        &mut self,
        prompt: &str,
        system_prompt: String,
    ) -> Result<(String, Option<String>), String> {
        self.notice_new_directory();
        let payload =
            Payload::Prompt { text: prompt.into(), system_prompt: Some(system_prompt.clone()) };
        let outcome = self.consult(EventKind::PromptSubmit, payload);
        if let Some(why) = objection(&outcome) {
            self.answer.context.clear();
            return Err(why);
        }
        Ok((outcome.rewrites.system_prompt.unwrap_or(system_prompt), outcome.rewrites.prompt))
    }

    /// Runs the hooks that have not had this turn's prompt yet, and gives its system prompt.
    fn begin_turn(
        &mut self,
        prompt: &str,
        original: &str,
        resumed: bool,
    ) -> Result<String, String> {
        let prepared = self.progress(|own| own.turn.prepared.clone());
        if let Some(prepared) =
            prepared.filter(|it| self.agent.is_admitted && it.original == original)
        {
            return Ok(prepared.changed);
        }
        let system_prompt = self.vet_system_prompt(original)?;
        if let Some(subagent) = self.session.subagent.clone() {
            self.subagent_starts(subagent, prompt);
            return Ok(system_prompt);
        }
        if self.agent.is_admitted || resumed {
            return Ok(system_prompt);
        }
        if self.agent.unwatched {
            self.answer.notices.push(UNWATCHED.into());
        }
        let (system_prompt, new) = self.vet_prompt(prompt, system_prompt)?;
        if let Some(new) = new {
            let Some((before, after)) = new.split_once(prompt) else {
                self.answer.context.clear();
                return Err(format!("{NOT_REWRITTEN}\n\n{new}"));
            };
            self.add_context(&[before, after]);
        }
        Ok(system_prompt)
    }

    fn add_context(&mut self, texts: &[&str]) {
        let texts = texts.iter().map(|text| text.trim()).filter(|text| !text.is_empty());
        self.answer.context.extend(texts.map(String::from));
    }

    /// The start of a turn, by which time omp holds the prompt.
    pub(super) fn prompt(&mut self, event: &Value) {
        let prompt = text(&event["prompt"]);
        let original = system_prompt_of(event);
        let resumed = self.progress(|own| {
            (own.turn.aborted, own.turn.stopped, own.turn.halt) = (false, false, None);
            own.system_prompt = Some(original.clone());
            own.turn.resumed_with.take().is_some_and(|message| message == prompt)
        });
        let system_prompt = match self.begin_turn(prompt, &original, resumed) {
            Ok(system_prompt) => system_prompt,
            Err(why) => return self.abort(why),
        };
        let parting = self.progress(|own| std::mem::take(&mut own.turn.parting));
        self.answer.context.splice(..0, parting);
        let mut result = json!({});
        if system_prompt != original {
            result["systemPrompt"] = json!([system_prompt]);
        }
        self.progress(|own| {
            own.turn.prepared = Some(SystemPrompt { original, changed: system_prompt });
        });
        if !self.answer.context.is_empty() {
            let content = std::mem::take(&mut self.answer.context).join("\n\n");
            result["message"] =
                json!({"customType": "hookspan", "content": content, "display": false});
        }
        self.answer.result = Some(result);
    }

    /// What the model is to go on with, if the hooks want that.
    fn continuation(&mut self, outcome: Outcome) -> Option<String> {
        self.progress(|own| own.turn.halt = None);
        self.answer.notices.extend(outcome.halt);
        let Some(going) = outcome.keep_going else {
            self.progress(|own| own.turn.parting.extend(outcome.context));
            return None;
        };
        let texts: Vec<_> = [going.message].into_iter().chain(outcome.context).collect();
        Some(texts.join("\n\n"))
    }

    pub(super) fn stop(&mut self, event: &Value) {
        let last = &event["last_assistant_message"];
        if matches!(text(&last["stopReason"]), "error" | "aborted") {
            return;
        }
        let continued = event["stop_hook_active"] == true;
        let payload = Payload::Stop { continued, last_message: content_text(&last["content"]) };
        let outcome = self.raise(EventKind::Stop, payload);
        let halts = outcome.halt.is_some();
        let message = self.continuation(outcome);
        // With nobody there, omp quits once the turn is over.
        let quits = message.is_none() && !halts && !self.agent.has_ui;
        if let Some(message) = if quits { self.await_waking() } else { message } {
            self.answer.result = Some(json!({"decision": "block", "reason": message}));
            self.progress(|own| own.turn.resumed_with = Some(message));
        }
    }

    /// What the background hooks that are under way want the model to go on with.
    fn await_waking(&mut self) -> Option<String> {
        self.progress(|own| own.turn.awaited = Some(Vec::new()));
        self.hooks.await_background(BACKGROUND_LIMIT);
        let messages = self.progress(|own| own.turn.awaited.take())?;
        (!messages.is_empty()).then(|| messages.join("\n\n"))
    }

    fn subagent_starts(&mut self, subagent: Subagent, task: &str) {
        let task = task.strip_prefix(TASK_OPENING).unwrap_or(task);
        if self.progress(|own| own.turn.task.replace(task.into())).is_none() {
            let (task, last_message) = (task.into(), String::new());
            let payload = Payload::Subagent { subagent, task, continued: false, last_message };
            self.tell(EventKind::SubagentStart, payload);
        }
    }

    fn subagent_stops(&mut self, last_message: String) -> Option<Outcome> {
        let subagent = self.session.subagent.clone()?;
        let (stopped, task, continued) = self.progress(|own| {
            let stopped = std::mem::replace(&mut own.turn.stopped, true);
            (stopped, own.turn.task.clone().unwrap_or_default(), own.turn.continued)
        });
        let payload = Payload::Subagent { subagent, task, continued, last_message };
        (!stopped).then(|| self.raise(EventKind::SubagentStop, payload))
    }

    /// A subagent gets no `session_stop`. It ends by calling `yield`, and goes on if that is blocked.
    pub(super) fn subagent_yields(&mut self, input: &Value) -> Result<(), String> {
        let is_partial = input["type"].is_array();
        let said = [&input["data"], &input["error"], input].into_iter().find(|v| !v.is_null());
        let said = said.map(|said| said.as_str().map_or_else(|| said.to_string(), String::from));
        let outcome = said.filter(|_| !is_partial).and_then(|said| self.subagent_stops(said));
        let Some(message) = outcome.and_then(|outcome| self.continuation(outcome)) else {
            return Ok(());
        };
        self.progress(|own| (own.turn.stopped, own.turn.continued) = (false, true));
        Err(message)
    }

    /// A subagent that is taken down without having yielded.
    pub(super) fn subagent_ends(&mut self) {
        if self.progress(|own| own.turn.task.is_some()) {
            self.subagent_stops(String::new());
        }
    }

    pub(super) fn turn_over(&mut self, event: &Value) {
        let ours = self.progress(|own| own.turn.aborted);
        if event["willContinue"] == true || self.session.subagent.is_some() {
            return;
        }
        match text(&event["message"]["stopReason"]) {
            "aborted" | "error" if ours => {}
            "aborted" => return self.tell(EventKind::Interrupt, Payload::None),
            "error" => {
                let error = failure(&event["message"]);
                self.tell(EventKind::StopFailed, Payload::Failure { error });
            }
            _ => {}
        }
        if self.agent.has_ui && self.listens(EventKind::Notification) {
            self.answer.idle_after = Some(IDLE_MILLISECONDS);
        }
    }

    pub(super) fn idle(&mut self) {
        let (kind, message) = ("idle_prompt".into(), "omp is waiting for your input".into());
        self.tell(EventKind::Notification, Payload::Notification { kind, message });
    }

    pub(super) fn message_end(&mut self, event: &Value) {
        if event["message"]["role"] != "custom" {
            let message = messages::read(&event["message"], None);
            self.tell(EventKind::MessageEnd, Payload::Message { message });
        }
    }

    pub(super) fn request_end(&mut self, event: &Value) {
        if !self.agent.judging {
            let message = messages::read(&event["message"], None);
            self.tell(EventKind::RequestEnd, Payload::Message { message });
        }
    }
}
