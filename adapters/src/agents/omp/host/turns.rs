//! A turn under omp, from its prompt to its stop, in the main session and in subagents.

use std::time::Duration;

use hookspan_core::{EventKind, Payload};
use serde_json::{Value, json};

use super::{ABILITIES, Incoming};
use crate::{
    agents::omp::messages::{self, content_text, list, text},
    turn::{self, Blocked, Prompt, PromptChanges, Stop},
};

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
pub(super) struct TurnState {
    /// Why it must end before the next request.
    pub(super) halt: Option<String>,
    /// Whether hookspan ended it, as opposed to the user interrupting it.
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

impl Incoming<'_> {
    /// Ends the turn now.
    pub(super) fn abort(&mut self, why: String) {
        self.progress(|own| {
            own.turn.halt = None;
            own.turn.aborted = true;
        });
        self.answer.notices.push(why);
        self.answer.abort = true;
    }

    /// A line that may invoke a command or a skill, before omp expands it.
    pub(super) fn input(&mut self, line: &str) {
        let is_custom = |name: &str| self.agent.commands.iter().any(|custom| custom == name);
        let Some((name, arguments)) = turn::slash_command(line).filter(|(name, _)| is_custom(name))
        else {
            return;
        };
        match self.step(|turn| turn.slash_command(name, arguments, ABILITIES)) {
            Ok(None) => {}
            Ok(Some(new)) => self.answer.result = Some(json!({"text": format!("/{name} {new}")})),
            Err(blocked) => self.drop_prompt(blocked),
        }
    }

    fn drop_prompt(&mut self, Blocked(reason): Blocked) {
        self.answer.notices.push(reason);
        self.answer.result = Some(json!({"handled": true}));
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
        let changes = match self.check_prompt(typed, &original) {
            Ok(changes) => changes,
            Err(blocked) => return self.drop_prompt(blocked),
        };
        let changed = changes.system_prompt.unwrap_or_else(|| original.clone());
        self.progress(|own| own.turn.prepared = Some(SystemPrompt { original, changed }));
        let Some(new) = changes.text else { return };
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

    fn check_prompt(&mut self, text: &str, system_prompt: &str) -> Result<PromptChanges, Blocked> {
        self.notice_new_directory();
        self.step(|turn| {
            turn.prompt(&Prompt { text, system_prompt: Some(system_prompt) }, ABILITIES)
        })
    }

    /// Runs the hooks that have not had this turn's prompt yet. Returns the system prompt if they change it.
    fn begin_turn(
        &mut self,
        prompt: &str,
        original: &str,
        resumed: bool,
    ) -> Result<Option<String>, Blocked> {
        let prepared = self.progress(|own| own.turn.prepared.clone());
        if let Some(prepared) =
            prepared.filter(|it| self.agent.is_admitted && it.original == original)
        {
            return Ok(Some(prepared.changed));
        }
        if self.session.subagent.is_some() || self.agent.is_admitted || resumed {
            let changed = self.step(|turn| turn.system_prompt(Some(original), ABILITIES))?;
            self.start_subagent(prompt);
            return Ok(changed);
        }
        if self.agent.unwatched {
            self.answer.notices.push(UNWATCHED.into());
        }
        let changes = self.check_prompt(prompt, original)?;
        if let Some(new) = changes.text {
            let Some((before, after)) = new.split_once(prompt) else {
                self.answer.context.clear();
                return Err(Blocked(format!("{NOT_REWRITTEN}\n\n{new}")));
            };
            self.add_context(&[before, after]);
        }
        Ok(changes.system_prompt)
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
            own.turn.aborted = false;
            own.turn.stopped = false;
            own.turn.halt = None;
            own.system_prompt = Some(original.clone());
            own.turn.resumed_with.take().is_some_and(|message| message == prompt)
        });
        let system_prompt = match self.begin_turn(prompt, &original, resumed) {
            Ok(changed) => changed.unwrap_or_else(|| original.clone()),
            Err(Blocked(reason)) => return self.abort(reason),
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

    /// Returns what the model is to go on with. If it may stop, the context waits for the next prompt.
    fn check_stop(&mut self, stop: Stop) -> Option<String> {
        let objection = self.step(|turn| turn.stop(stop));
        let mut context = std::mem::take(&mut self.answer.context);
        self.progress(|own| own.turn.parting.append(&mut context));
        objection
    }

    /// The turn is over, so a halt has only its reason left to tell. Returns whether there was one.
    fn report_halt(&mut self) -> bool {
        let halt = self.progress(|own| own.turn.halt.take());
        self.answer.notices.extend(halt.clone());
        halt.is_some()
    }

    pub(super) fn stop(&mut self, event: &Value) {
        let last = &event["last_assistant_message"];
        if matches!(text(&last["stopReason"]), "error" | "aborted") {
            return;
        }
        let mut objection = self.check_stop(Stop {
            last_message: content_text(&last["content"]),
            continued: event["stop_hook_active"] == true,
            task: String::new(),
        });
        // With nobody there, omp quits once the turn is over.
        if !self.report_halt() && objection.is_none() && !self.agent.has_ui {
            objection = self.await_waking();
        }
        if let Some(message) = objection {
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

    /// In a subagent, the first prompt is its task.
    fn start_subagent(&mut self, prompt: &str) {
        let task = prompt.strip_prefix(TASK_OPENING).unwrap_or(prompt);
        if self.session.subagent.is_some()
            && self.progress(|own| own.turn.task.replace(task.into())).is_none()
        {
            self.step(|turn| turn.subagent_started(task.into()));
        }
    }

    /// Returns what the subagent is to go on with. Hooks that have let it stop are not asked again.
    fn stop_subagent(&mut self, last_message: String) -> Option<String> {
        self.session.subagent.as_ref()?;
        let stop = self.progress(|own| {
            let was_stopped = std::mem::replace(&mut own.turn.stopped, true);
            let task = own.turn.task.clone().unwrap_or_default();
            (!was_stopped).then_some(Stop { last_message, continued: own.turn.continued, task })
        })?;
        let objection = self.check_stop(stop);
        self.report_halt();
        objection
    }

    /// A subagent gets no `session_stop`. It ends by calling `yield`, and goes on if that is blocked.
    pub(super) fn subagent_yields(&mut self, input: &Value) -> Result<(), Blocked> {
        let is_partial = input["type"].is_array();
        let said = [&input["data"], &input["error"], input].into_iter().find(|v| !v.is_null());
        let said = said.map(|said| said.as_str().map_or_else(|| said.to_string(), String::from));
        let objection = said.filter(|_| !is_partial).and_then(|said| self.stop_subagent(said));
        let Some(message) = objection else { return Ok(()) };
        self.progress(|own| {
            own.turn.stopped = false;
            own.turn.continued = true;
        });
        Err(Blocked(message))
    }

    /// A subagent that is taken down without having yielded.
    pub(super) fn subagent_ends(&mut self) {
        if self.progress(|own| own.turn.task.is_some()) {
            self.stop_subagent(String::new());
        }
    }

    pub(super) fn turn_over(&mut self, event: &Value) {
        let ours = self.progress(|own| own.turn.aborted);
        if event["willContinue"] == true || self.session.subagent.is_some() {
            return;
        }
        match text(&event["message"]["stopReason"]) {
            "aborted" | "error" if ours => {}
            "aborted" => return self.step(|turn| turn.report(EventKind::Interrupt, Payload::None)),
            "error" => {
                let message = &event["message"];
                self.step(|turn| {
                    turn.failed(text(&message["errorMessage"]), message["errorStatus"].as_u64())
                });
            }
            _ => {}
        }
        if self.agent.has_ui && self.listens(EventKind::Notification) {
            self.answer.idle_after = Some(IDLE_MILLISECONDS);
        }
    }

    pub(super) fn message_end(&mut self, event: &Value) {
        if event["message"]["role"] != "custom" {
            let message = messages::read(&event["message"], None);
            self.step(|turn| turn.message_ended(message));
        }
    }

    pub(super) fn request_end(&mut self, event: &Value) {
        if !self.agent.judging {
            let message = messages::read(&event["message"], None);
            self.step(|turn| turn.request_ended(message));
        }
    }
}
