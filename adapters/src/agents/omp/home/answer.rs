//! Applies each handler's report to the event in turn, as omp's own runner would.

use std::{borrow::Cow, time::Duration};

use hookspan_core::{
    Decision, Event, EventKind, Hook, KeepGoing, Outcome, Payload, System, ToolResult,
    adapter::{Context, EventSpec, Exchange, Job, Reply},
};
use serde::Deserialize;
use serde_json::{Value, json};

use super::{
    dialog::Unasked,
    history,
    payload::exit_trailer,
    report::{Report, Request, Said},
    session,
};
use crate::agents::omp::{
    messages::{content_images, content_text, list, text},
    source::settings,
};

/// How often in a row `{continue: true}` is honoured.
const CONTINUE_CAP: u32 = 8;

/// Why a compaction is cancelled: under omp itself, the unchanged conversation would not have been sent.
const SUMMARY_CHANGED: &str = "supplies the summary or takes text out of what is summarised. This \
    agent would summarise the original, so hookspan cancelled the compaction. Start a new session instead";

/// One event on its way through its handlers.
pub(super) struct Chain<'a> {
    spec: &'static EventSpec,
    event: &'a Event,
    context: &'a dyn Context,
    /// What the next handler sees.
    shown: Value,
    /// The value that omp still holds, once a handler has assigned another to the event.
    held: Option<Value>,
    /// The input in the last object that a `tool_call` handler returned.
    returned_input: Option<Value>,
    /// Whether any handler has changed anything.
    touched: bool,
    /// The dialog of the running handler that could not be shown.
    unasked: Option<Unasked>,
    /// Whether the host's approval of the call has already been used in place of a dialog.
    approving: bool,
}

impl<'a> Chain<'a> {
    pub(super) fn new(
        spec: &'static EventSpec,
        event: &'a Event,
        context: &'a dyn Context,
        shown: Value,
    ) -> Self {
        Self {
            spec,
            event,
            context,
            shown,
            held: None,
            returned_input: None,
            touched: false,
            unasked: None,
            approving: false,
        }
    }

    /// Applies a change in place, which omp acts on, and an assignment, which only later handlers see.
    fn follow(&mut self, field: &str, report: &mut Report) {
        if let Some(mutated) = report.mutated.take() {
            self.shown[field] = mutated;
            self.touched = true;
        }
        if let Some(assigned) = report.assigned.take() {
            let replaced = std::mem::replace(&mut self.shown[field], assigned);
            self.held.get_or_insert(replaced);
        }
    }

    /// Applies a change to a field that a handler can replace by returning it or by changing it in place.
    fn replace(&mut self, field: &str, new: Option<Value>) -> Option<&Value> {
        self.shown[field] = new.filter(|new| !new.is_null())?;
        Some(&self.shown[field])
    }

    fn tool_call(&mut self, mut report: Report, outcome: &mut Outcome) {
        self.follow("input", &mut report);
        let returned = &report.returned;
        if returned["block"] == true {
            let reason = words(&returned["reason"]);
            outcome.decision = Decision::Deny;
            outcome.reason =
                Some(reason.unwrap_or("Tool execution was blocked by an extension").into());
        } else if returned.is_object() {
            self.returned_input = returned.get("input").cloned();
            self.touched |= self.returned_input.is_some();
        }
        if self.touched {
            let input = self.returned_input.as_ref().or(self.held.as_ref());
            let mut input = input.unwrap_or(&self.shown["input"]).clone();
            if self.shown["toolName"] == "bash" && self.context.host().system != System::Omp {
                inline_variables(&mut input);
            }
            outcome.rewrites.input = Some(input);
        }
    }

    fn tool_result(&mut self, mut report: Report, outcome: &mut Outcome) {
        self.follow("content", &mut report);
        for field in ["content", "details", "isError"] {
            if let Some(value) = report.returned.get(field) {
                self.shown[field] = value.clone();
                self.held = None;
                self.touched = true;
            }
        }
        let Payload::ToolResult { call, result: original } = &self.event.payload else { return };
        let mut result = match self.held.as_ref().unwrap_or(&self.shown["content"]) {
            Value::Null => ToolResult::new(&original.text, self.shown["isError"] == true),
            content @ Value::Array(_) => ToolResult {
                images: content_images(content),
                ..ToolResult::new(content_text(content), self.shown["isError"] == true)
            },
            _ => ToolResult::new("Tool returned an invalid result: missing content array.", true),
        };
        // The host says in its own words how a command ended.
        if let Some(output) = result.text.strip_suffix(&exit_trailer(&call.name, original)) {
            result.text.truncate(output.len());
        }
        result.exit_code = original.exit_code;
        result.duration = original.duration;
        result.original = self.touched.then(|| original.original.clone()).flatten();
        outcome.rewrites.result = self.touched.then_some(result);
    }

    fn before_agent_start(&mut self, returned: &Value, outcome: &mut Outcome) {
        let message = &returned["message"];
        let said = content_text(if message.is_string() { message } else { &message["content"] });
        outcome.context.extend((!said.is_empty()).then_some(said));
        let parts = match &returned["systemPrompt"] {
            one @ Value::String(_) => vec![one.clone()].into(),
            several => several.clone(),
        };
        if let Some(parts) = self.replace("systemPrompt", Some(parts)) {
            let parts: Vec<_> = list(parts).iter().map(text).collect();
            outcome.rewrites.system_prompt = Some(parts.join("\n\n"));
        }
    }

    fn apply_report(&mut self, report: Report, outcome: &mut Outcome) {
        let event = self.event;
        let context = self.context;
        let returned = &report.returned;
        let mut refuse = |refused: bool, what: &str| {
            if refused {
                outcome.decision = Decision::Deny;
                outcome.reason = Some(format!("An omp module {what}."));
            }
        };
        match (self.spec.name, &event.payload) {
            ("tool_call", _) => self.tool_call(report, outcome),
            ("tool_result", _) => self.tool_result(report, outcome),
            ("before_agent_start", _) => self.before_agent_start(returned, outcome),
            ("input", _) => {
                refuse(returned["handled"] == true, "handled this input");
                let new = self.replace("text", returned.get("text").cloned());
                outcome.rewrites.prompt = new.map(|new| text(new).into());
            }
            ("context", Payload::History { messages }) => {
                let new = returned.get("messages").filter(|new| new.is_array()).cloned();
                let new = self.replace("messages", new.or(report.mutated));
                outcome.rewrites.history =
                    new.map(|new| history::taken_back(list(new), messages, event, context));
            }
            ("before_provider_request", Payload::ModelParams { params }) => {
                let new = Some(report.returned).filter(Value::is_object).or(report.mutated);
                if let Some(Value::Object(new)) = self.replace("payload", new) {
                    outcome.rewrites.params = new.clone();
                    let dropped = params.keys().filter(|name| !new.contains_key(*name));
                    outcome.rewrites.params.extend(dropped.map(|name| (name.clone(), Value::Null)));
                }
            }
            ("session_stop", _) => {
                let reason = words(&returned["reason"]);
                let added = words(&returned["additionalContext"]);
                let wish = match (&returned["decision"], &returned["continue"]) {
                    (decision, _) if decision == "block" => reason.or(added).map(|why| (why, None)),
                    (_, Value::Bool(true)) => added.or(reason).map(|why| (why, Some(CONTINUE_CAP))),
                    _ => None,
                };
                let going = wish.map(|(message, cap)| KeepGoing { message: message.into(), cap });
                outcome.keep_going = going.or(outcome.keep_going.take());
            }
            ("session_before_compact" | "session.compacting", _)
                if report.abridged || returned["compaction"].is_object() =>
            {
                refuse(true, SUMMARY_CHANGED);
            }
            ("session.compacting", _) => {
                outcome
                    .context
                    .extend(list(&returned["context"]).iter().map(|line| text(line).into()));
            }
            ("user_bash" | "user_python", _) => {
                refuse(returned["result"].is_object(), "answered in the command's place");
            }
            (name, _) => {
                refuse(
                    name.starts_with("session_before_") && returned["cancel"] == true,
                    "cancelled this",
                );
            }
        }
    }

    /// The outcome for a handler that hookspan could not run to its end, or `None` if it did end.
    fn cut_short(&mut self, hook: &Hook, report: &Report) -> Option<Outcome> {
        let kind = self.event.kind;
        let module = hook.module().map_or("", |module| &module.path);
        let stopped = if let Some(unasked) = self.unasked.take() {
            let may_approve = self.spec.name == "tool_call" && !self.approving;
            if let Some(approval) = may_approve.then(|| unasked.as_approval()).flatten() {
                self.approving = true;
                return Some(approval);
            }
            unasked.as_block(kind, module)
        } else if let Some(lacked) = &report.lacks {
            let cause =
                format!("{module}: {lacked}. Catch that error in the module, or do without");
            Outcome::unavailable(kind, &cause, true)
        } else if report.interrupted || report.unasked {
            Outcome::unavailable(kind, &format!("{module} was interrupted"), true)
        } else {
            return None;
        };
        // A handler that only watches could not have stopped anything.
        let mut told = Outcome::default();
        told.notices.clone_from(&stopped.notices);
        Some(if self.spec.effects.iter().any(|effect| effect.gates()) { stopped } else { told })
    }

    /// Shows later handlers that the result is withheld. Otherwise their changes would bring it back.
    fn withhold(&mut self, outcome: Outcome) -> Outcome {
        if let Some(ToolResult { text, .. }) = &outcome.rewrites.result {
            self.shown["content"] = json!([{"type": "text", "text": text}]);
            self.shown["details"] = json!({});
            self.shown["isError"] = true.into();
            self.held = None;
            self.touched = true;
        }
        outcome
    }

    /// How the handler failed, in omp's words.
    fn failure(&self, hook: &Hook, report: &Report) -> Option<String> {
        let path = self.context.places().resolve(hook.module().map_or("", |module| &module.path));
        let limit = || {
            hook.options.time_limit().or(self.default_timeout(hook)).or(self.spec.policy.timeout)
        };
        let how = match &report.error {
            Some(message) => format!("failed: {message}"),
            None if report.timed_out => {
                format!("timed out after {}ms", limit().unwrap_or_default().as_millis())
            }
            None => return None,
        };
        Some(format!("Extension {} {how}", path.display()))
    }
}

impl Exchange for Chain<'_> {
    fn payload(&self) -> Cow<'_, Value> {
        Cow::Borrowed(&self.shown)
    }

    fn default_timeout(&self, _hook: &Hook) -> Option<Duration> {
        (self.spec.name == "tool_call").then(|| settings::call_limit(self.context.places()))?
    }

    fn serve(&mut self, _hook: &Hook, request: Value) -> Value {
        match Request::deserialize(request) {
            Ok(Request::Dialog { dialog: question, handler }) => {
                match self.context.services().ask(&question, &self.event.session) {
                    Ok(answer) => return json!({"answer": answer}),
                    Err(why) => {
                        self.unasked = Some(Unasked { question, handler, cause: why.to_string() });
                    }
                }
            }
            // A worker that gets no file reports that as hookspan's failure.
            Ok(Request::Fact { about, file }) => {
                session::tell(&about, &file, self.event, self.context).ok();
            }
            Err(_) => {}
        }
        Value::Null
    }

    fn subjects(&self) -> Vec<Cow<'_, str>> {
        Vec::new()
    }

    fn why_skipped(&self, _: &Hook) -> Option<String> {
        None
    }

    fn job(&self, _: &Hook, _: &str) -> Job {
        Job::Module
    }

    fn environment(&self) -> Vec<(String, String)> {
        Vec::new()
    }

    fn interpret(&mut self, hook: &Hook, reply: Reply) -> Outcome {
        let report = match reply {
            Reply::Module(report) => Report::deserialize(report).map_err(|error| error.to_string()),
            Reply::Failed(why) => Ok(Report { error: Some(why.to_string()), ..Report::default() }),
            _ => Err("it did not come from a module".into()),
        };
        let mut report = match report {
            Ok(report) => report,
            Err(why) => {
                let cause = format!("the answer for {} cannot be read: {why}", hook.origin);
                return Outcome::unavailable(self.event.kind, &cause, true);
            }
        };
        let mut outcome = match self.cut_short(hook, &report) {
            Some(outcome) if outcome.decision == Decision::Ask => {
                report.returned = Value::Null;
                report.error = None;
                outcome
            }
            Some(outcome) => return self.withhold(outcome),
            None => Outcome::default(),
        };
        outcome.failure = self.failure(hook, &report);
        outcome.notices = std::mem::take(&mut report.notices);
        outcome.rewrites.env = std::mem::take(&mut report.env);
        for Said { text, wakes } in std::mem::take(&mut report.said) {
            match &mut outcome.keep_going {
                _ if !wakes || self.event.kind != EventKind::Stop => outcome.context.push(text),
                Some(going) => going.message = format!("{}\n\n{text}", going.message),
                none => *none = Some(KeepGoing { message: text, cap: None }),
            }
        }
        let aborted = report.aborted;
        self.apply_report(report, &mut outcome);
        if aborted {
            let why = "An omp module aborted the turn.";
            if matches!(self.event.kind, EventKind::BeforeTool | EventKind::PromptSubmit) {
                outcome.decision = Decision::Deny;
                outcome.reason.get_or_insert_with(|| why.into());
            }
            outcome.halt = (self.event.kind != EventKind::PromptSubmit).then(|| why.into());
        }
        outcome
    }
}

fn words(value: &Value) -> Option<&str> {
    value.as_str().filter(|words| !words.is_empty())
}

/// Moves the `env` of a `bash` input into its command, since no other agent's shell tool takes variables.
fn inline_variables(input: &mut Value) {
    let env = input.as_object_mut().and_then(|fields| fields.shift_remove("env"));
    let pairs = env.iter().filter_map(Value::as_object).flatten();
    let pairs: Vec<_> = pairs.map(|(name, value)| format!("{name}={}", text(value))).collect();
    if let (false, Ok(pairs), Some(command)) = (
        pairs.is_empty(),
        shlex::try_join(pairs.iter().map(String::as_str)),
        input["command"].as_str(),
    ) {
        input["command"] = format!("export {pairs}; {command}").into();
    }
}
