//! Turns one of an agent's events into a step of the turn, and the step's verdict into the agent's answer.

use std::{collections::BTreeMap, io};

use hookspan_core::{
    Decision, Event, EventKind as Kind, Message, Outcome, Payload, Role, Session, Subagent,
    ToolCall, ToolResult,
    adapter::{Dispatch, EventError, Part},
    engine::Note,
};
use serde_json::Value;

use super::{draft::Draft, notes, transcript::Transcript};
use crate::{
    command::table::{HostTable, Row},
    state,
    turn::{Abilities, Blocked, CheckedCall, End, Extras, Prompt, Stop, Trigger, Turn, Verdict},
};

/// An event, while it is answered.
pub(crate) struct Incoming<'a> {
    pub table: &'static HostTable,
    pub transcript: &'a Transcript,
    pub hooks: &'a dyn Dispatch,
    pub row: &'static Row,
    pub message: Value,
    pub session: Session,
    pub draft: Draft,
}

impl<'a> Incoming<'a> {
    /// `None` is for an event on which no bridge listens.
    pub(crate) fn open(
        table: &'static HostTable,
        transcript: &'a Transcript,
        message: Value,
        hooks: &'a dyn Dispatch,
    ) -> Result<Option<Self>, EventError> {
        let word = |key: &str| message[key].as_str().map(String::from);
        let need = |key: &str| word(key).ok_or_else(|| EventError::MissingKey(key.into()));
        let name = need(table.names.event)?;
        let mut session = Session::new(need(table.names.session)?, need("cwd")?);
        session.model = word("model");
        session.permission_mode = word("permission_mode");
        session.skips_permissions = message["permission_mode"] == "bypassPermissions";
        session.subagent = word("agent_id")
            .map(|id| Subagent { id, name: word("agent_type").unwrap_or_default() });
        let row = table.row(&name).filter(|row| row.is_bridged);
        Ok(row.map(|row| Self {
            table,
            transcript,
            hooks,
            row,
            message,
            session,
            draft: Draft::new(row),
        }))
    }

    /// Runs a step of the turn, and adds its extras to the answer. Only the kinds of event that the
    /// row lists are dispatched, since the agent reports the others by themselves.
    pub(crate) fn step<T>(&mut self, step: impl FnOnce(&mut Turn<'_>) -> T) -> T {
        let dispatch = |event: &Event| match self.row.raises().any(|kind| kind == event.kind) {
            true => self.dispatch_with_other_scopes(event),
            false => Outcome::default(),
        };
        let turn = Turn {
            host: self.table.system,
            session: &self.session,
            hooks: self.hooks,
            dispatch: &dispatch,
            extras: Extras::default(),
        };
        let (verdict, extras) = turn.run(step);
        self.draft.add(extras);
        verdict
    }

    /// What the agent's answer to this event has keys and words for.
    fn abilities(&self) -> Abilities {
        let keys = self.row.keys;
        Abilities {
            ask: keys.word(Decision::Ask).is_some(),
            defer: keys.word(Decision::Defer).is_some(),
            change_input: keys.input.is_some(),
            halt: keys.halt.is_some(),
        }
    }

    /// Answers the events that every agent reports in the same way.
    pub(crate) fn handle(&mut self) -> Result<(), EventError> {
        let kind = self.row.kind;
        let trigger =
            if self.message["trigger"] == "auto" { Trigger::Agent } else { Trigger::User };
        match kind {
            Kind::SessionEnd => {
                let is_replaced = matches!(self.text("reason").as_str(), "clear" | "resume");
                self.step(|turn| {
                    turn.session_ended(if is_replaced { End::Replaced } else { End::Exit });
                });
            }
            Kind::PromptSubmit => self.prompt()?,
            Kind::SlashCommand => self.slash_command(),
            Kind::Stop => self.stop(),
            Kind::SubagentStart | Kind::SubagentStop => self.subagent(kind),
            Kind::BeforeCompaction => {
                let instructions = self.text("custom_instructions");
                let verdict = self.step(|turn| turn.before_compaction(trigger, instructions));
                self.unless_blocked(verdict);
            }
            Kind::AfterCompaction => {
                let summary = self.text("compact_summary");
                self.step(|turn| turn.after_compaction(trigger, summary));
            }
            _ => {
                let payload = self.payload(kind)?;
                self.step(|turn| turn.report(kind, payload));
            }
        }
        Ok(())
    }

    /// The payload of an event that hooks can only watch.
    fn payload(&mut self, kind: Kind) -> Result<Payload, EventError> {
        Ok(match kind {
            Kind::PermissionDenied => Payload::Tool { call: self.call()? },
            Kind::StopFailed => Payload::Failure { error: self.text("error") },
            Kind::Notification => Payload::Notification {
                kind: self.text("notification_type"),
                message: self.text("message"),
            },
            Kind::CwdChanged => Payload::CwdChanged {
                old: self.text("old_cwd").into(),
                new: self.text("new_cwd").into(),
            },
            _ => Payload::None,
        })
    }

    fn unless_blocked<T>(&mut self, verdict: Result<T, Blocked>) -> Option<T> {
        verdict.map_err(|Blocked(reason)| self.draft.block(reason)).ok()
    }

    /// The JSON to print, or null if there is nothing to say.
    pub(crate) fn finish(mut self) -> Value {
        let reaches_model = matches!(self.row.kind, Kind::PromptSubmit | Kind::BeforeTool)
            && self.row.keys.context.is_some()
            && self.draft.answer.decision < Decision::Ask;
        if reaches_model {
            self.show_late();
        }
        if self.row.keys.notice.is_some()
            && let Some(notices) = notes::take_notices(self.table, &self.session)
        {
            self.draft.notify(notices);
        }
        self.draft.finish()
    }

    /// Shows the main agent what hooks have said where no event could.
    pub(crate) fn show_late(&mut self) {
        if self.session.subagent.is_none()
            && let Some(late) = notes::take_late(self.table, &self.session)
        {
            self.draft.show(late);
        }
    }

    /// Keeps the context so far for the next event that can show it to the model.
    pub(crate) fn keep_context(&mut self) {
        let mut late = Outcome::default();
        late.context = self.draft.take_context();
        if let Err(error) = notes::keep_late(self.table, &self.session, late) {
            self.draft.notify(format!("hookspan cannot keep what a hook has said: {error}"));
        }
    }

    /// The note about `topic` in this session.
    pub(crate) fn note(&self, topic: &str) -> io::Result<Note> {
        state::of_session(self.table, &self.session.id).note(topic)
    }

    pub(crate) fn text(&self, key: &str) -> String {
        self.message[key].as_str().unwrap_or_default().into()
    }

    /// Takes the call out of the event. Its input may be large, so it is never copied.
    pub(crate) fn call(&mut self) -> Result<ToolCall, EventError> {
        let call = call_in(self.table, &mut self.message)?;
        let reply = Message::calling(ToolCall::new(&call.name, Value::Null).with_id(&call.id));
        self.transcript.lag().expected = Vec::from_iter((!call.id.is_empty()).then_some(reply));
        Ok(call)
    }

    /// Takes the call's result out of the event.
    pub(crate) fn response(&mut self) -> Value {
        self.message.get_mut(self.table.names.response).map(Value::take).unwrap_or_default()
    }

    /// The last `count` messages, for the bridge's own use. It does without them if they cannot be read.
    pub(crate) fn last_messages(&self, count: usize) -> Vec<Message> {
        self.transcript.history(&self.session, Part::Last(count)).unwrap_or_default()
    }

    /// Returns the variables that hooks set for every later command.
    pub(crate) fn session_start(&mut self) -> BTreeMap<String, String> {
        let source = self.text("source");
        // Where windows share a process, a cleared session may get modules of its own.
        let keeps_modules =
            source == "compact" || source == "clear" && self.table.quirks.shared_switch.is_none();
        self.step(|turn| {
            if !keeps_modules {
                turn.agent_started();
            }
            turn.session_started(&source);
            turn.extras.env.clone()
        })
    }

    fn prompt(&mut self) -> Result<(), EventError> {
        let text = self.message["prompt"]
            .as_str()
            .ok_or_else(|| EventError::MissingKey("prompt".into()))?
            .to_owned();
        let can = self.abilities();
        let verdict =
            self.step(|turn| turn.prompt(&Prompt { text: &text, system_prompt: None }, can));
        let Some(changes) = self.unless_blocked(verdict) else { return Ok(()) };
        changes.system_prompt.into_iter().for_each(|added| self.draft.show(added));
        if changes.text.is_some_and(|new| self.change_prompt("", &text, new)) {
            return Ok(());
        }
        let message = Message::new(Role::User, text);
        self.transcript.lag().unwritten.push(message.clone());
        self.step(|turn| {
            turn.request_started();
            turn.message_ended(message);
        });
        Ok(())
    }

    fn slash_command(&mut self) {
        let name = self.text("command_name");
        let arguments = self.text("command_args");
        let can = self.abilities();
        let verdict = self.step(|turn| turn.slash_command(&name, &arguments, can));
        if let Some(new) = self.unless_blocked(verdict).flatten() {
            self.change_prompt(&format!("/{name} "), &arguments, new);
        }
    }

    /// Decides on a call. One that `is_shell` passes the hooks that set variables too, and `export`
    /// gives those to its command: it gets them and the input, and may return another input.
    pub(crate) fn before_tool(
        &mut self,
        call: ToolCall,
        is_shell: bool,
        export: impl FnOnce(&BTreeMap<String, String>, &Value) -> io::Result<Option<Value>>,
    ) {
        let can = self.abilities();
        let cwd = self.session.cwd.clone();
        let mut checked = self.step(|turn| turn.before_tool(call, can));
        let variables = self.step(|turn| is_shell.then(|| turn.shell_of_call(&mut checked, cwd)));
        self.draft.is_call_changed = checked.new_input.is_some();
        match variables.flatten().map(|variables| export(&variables, checked.input())) {
            Some(Ok(Some(input))) => checked.new_input = Some(input),
            Some(Err(why)) => checked.block(format!(
                "hookspan blocked this because it cannot set your hooks' variables for the command: {why}"
            )),
            Some(Ok(None)) | None => {}
        }
        self.decide(checked);
    }

    /// Decides on a call for which the user is about to be asked.
    pub(crate) fn permission(&mut self, call: ToolCall) {
        let can = self.abilities();
        let checked = self.step(|turn| turn.permission(call, can));
        if !matches!(checked.verdict, Verdict::Ask(_)) {
            self.decide(checked);
        }
    }

    fn decide(&mut self, checked: CheckedCall) {
        self.draft.decide(checked.verdict);
        self.draft.answer.input = checked.new_input;
    }

    /// Shows hooks the result of a call, and returns it if they have changed its text.
    pub(crate) fn tool_ended(&mut self, call: ToolCall, result: ToolResult) -> Option<ToolResult> {
        self.step(|turn| turn.after_tool(call, result, Vec::new())).with_new_text().cloned()
    }

    fn stop(&mut self) {
        let stop = self.stop_of(String::new());
        let reply = Message::new(Role::Assistant, &stop.last_message);
        self.transcript.lag().expected = vec![reply.clone()];
        if self.hooks.listens(Kind::Stop, &self.session) {
            self.session.usage = self.last_messages(1).pop().and_then(|last| last.usage);
        }
        let objection = self.step(|turn| {
            turn.reply_ended(reply, Vec::new());
            turn.stop(stop).inspect(|_| turn.request_started())
        });
        objection.into_iter().for_each(|message| self.draft.block(message));
    }

    fn subagent(&mut self, kind: Kind) {
        // A compaction may end with the stop of a subagent that has no type, and is not a real one.
        if self.session.subagent.as_ref().is_none_or(|subagent| subagent.name.is_empty()) {
            return;
        }
        if kind == Kind::SubagentStart {
            return self.step(|turn| turn.subagent_started(String::new()));
        }
        let first = self.last_messages(usize::MAX).into_iter().next();
        let stop = self.stop_of(first.map(|message| message.text).unwrap_or_default());
        if let Some(message) = self.step(|turn| turn.stop(stop)) {
            self.draft.block(message);
        }
    }

    fn stop_of(&self, task: String) -> Stop {
        let continued = self.message["stop_hook_active"] == true;
        Stop { last_message: self.text("last_assistant_message"), continued, task }
    }
}

/// Takes a call out of the fields of an event, or of one entry in a batch.
pub(crate) fn call_in(table: &HostTable, fields: &mut Value) -> Result<ToolCall, EventError> {
    let names = &table.names;
    let input = fields.get_mut(names.input).map(Value::take).unwrap_or_default();
    let name =
        fields[names.tool].as_str().ok_or_else(|| EventError::MissingKey(names.tool.into()))?;
    Ok(ToolCall::new(name, input).with_id(fields[names.call_id].as_str().unwrap_or_default()))
}
