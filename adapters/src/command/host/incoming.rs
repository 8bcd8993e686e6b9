//! One event from an agent, turned into the core's events and answered.

use std::collections::BTreeMap;

use hookspan_core::{
    Decision, Event, EventKind as Kind, Message, Outcome, Payload, Policy, Role, Session, Subagent,
    ToolCall, ToolResult,
    adapter::{Dispatch, Services},
    combine,
};
use serde_json::Value;

use super::{draft::Draft, notes};
use crate::command::table::{HostTable, Row};

/// The agent's process, whose transcript may lag behind its events.
pub(crate) trait Agent: Services {
    /// Notes the messages that the transcript is about to end with.
    fn expect(&self, _messages: Vec<Message>) {}

    /// Notes a message that the transcript gets only once the hooks have answered.
    fn foresee(&self, _message: Message) {}
}

/// An event, while it is answered.
pub(crate) struct Incoming<'a> {
    pub table: &'static HostTable,
    agent: &'a dyn Agent,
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
        agent: &'a dyn Agent,
        message: Value,
        hooks: &'a dyn Dispatch,
    ) -> Result<Option<Self>, String> {
        let word = |key: &str| message[key].as_str().map(String::from);
        let need = |key: &str| word(key).ok_or_else(|| lacks(key));
        let name = need(table.names.event)?;
        let mut session = Session::new(need(table.names.session)?, need("cwd")?);
        (session.model, session.permission_mode) = (word("model"), word("permission_mode"));
        session.skips_permissions = message["permission_mode"] == "bypassPermissions";
        session.subagent =
            word("agent_id").map(|id| Subagent::new(id, word("agent_type").unwrap_or_default()));
        let row = table.row(&name).filter(|row| row.bridge.is_some());
        Ok(row.map(|row| Self {
            table,
            agent,
            hooks,
            row,
            message,
            session,
            draft: Draft::new(row),
        }))
    }

    /// Raises the events that every agent reports in the same way.
    pub(crate) fn handle(&mut self) -> Result<(), String> {
        let kind = self.row.spec.kind;
        match kind {
            Kind::SessionEnd => self.session_end(),
            Kind::PromptSubmit => self.prompt()?,
            Kind::SlashCommand => self.slash_command(),
            Kind::Stop => self.stop(),
            Kind::SubagentStart | Kind::SubagentStop => self.subagent(kind),
            Kind::BeforeCompaction => {
                let (trigger, text) = (self.text("trigger"), self.text("custom_instructions"));
                let mut outcome = self.raise(kind, Payload::Compaction { trigger, text });
                self.draft.decide(&mut outcome);
            }
            _ => {
                let payload = self.observed(kind)?;
                self.raise(kind, payload);
            }
        }
        Ok(())
    }

    fn observed(&mut self, kind: Kind) -> Result<Payload, String> {
        Ok(match kind {
            Kind::PermissionDenied => Payload::Tool { call: self.call()? },
            Kind::StopFailed => Payload::Failure { error: self.text("error") },
            Kind::AfterCompaction => Payload::Compaction {
                trigger: self.text("trigger"),
                text: self.text("compact_summary"),
            },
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

    /// The JSON to print, or null if there is nothing to say.
    pub(crate) fn finish(mut self) -> Value {
        let reaches_model = matches!(self.row.spec.kind, Kind::PromptSubmit | Kind::BeforeTool)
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

    pub(crate) fn text(&self, key: &str) -> String {
        self.message[key].as_str().unwrap_or_default().into()
    }

    /// Takes the call out of the event. Its input may be large, so it is never copied.
    pub(crate) fn call(&mut self) -> Result<ToolCall, String> {
        let call = call_in(self.table, &mut self.message)?;
        let mut reply = Message::new(Role::Assistant, "");
        reply.calls.push(ToolCall::new(&call.name, Value::Null).with_id(&call.id));
        self.agent.expect(Vec::from_iter((!call.id.is_empty()).then_some(reply)));
        Ok(call)
    }

    /// Takes the call's result out of the event.
    pub(crate) fn response(&mut self) -> Value {
        self.message.get_mut(self.table.names.response).map(Value::take).unwrap_or_default()
    }

    /// Dispatches an event, and returns what of its outcome depends on the event.
    pub(crate) fn raise(&mut self, kind: Kind, payload: Payload) -> Outcome {
        self.raise_and_return(kind, payload).0
    }

    /// As [`Incoming::raise`], and gives the payload back. A kind that the row does not list is left out.
    pub(crate) fn raise_and_return(&mut self, kind: Kind, payload: Payload) -> (Outcome, Event) {
        let event = Event::new(kind, self.table.system, self.session.clone(), payload);
        if self.row.raises().all(|listed| listed != kind) {
            return (Outcome::default(), event);
        }
        let mut outcome = self.dispatch_with_other_scopes(&event);
        self.draft.take(&mut outcome);
        if !matches!(kind, Kind::Stop | Kind::SubagentStop)
            && let Some(going) = outcome.keep_going.take()
        {
            self.draft.show(going.message);
        }
        (outcome, event)
    }

    pub(crate) fn message_end(&mut self, message: Message) {
        self.raise(Kind::MessageEnd, Payload::Message { message });
    }

    /// Gives the variables that hooks set for every later command.
    pub(crate) fn session_start(&mut self) -> BTreeMap<String, String> {
        let source = self.text("source");
        if source != "compact" {
            self.raise(Kind::ConfigLoaded, Payload::None);
        }
        self.raise(Kind::SessionStart, Payload::SessionStart { source }).rewrites.env
    }

    fn session_end(&mut self) {
        let reason = match self.text("reason").as_str() {
            "clear" | "resume" => "clear",
            _ => "other",
        };
        self.raise(Kind::SessionEnd, Payload::SessionEnd { reason: reason.into() });
        // At home a module lives as long as the agent's process, through any number of sessions.
        if reason != "clear" {
            self.hooks.end_session();
        }
    }

    fn prompt(&mut self) -> Result<(), String> {
        let text = self.message["prompt"].as_str().ok_or_else(|| lacks("prompt"))?.to_owned();
        let steps = [
            (Kind::SystemPrompt, Payload::SystemPrompt { text: String::new() }),
            (Kind::PromptSubmit, Payload::Prompt { text: text.clone(), system_prompt: None }),
        ];
        for (kind, payload) in steps {
            let mut outcome = self.raise(kind, payload);
            if self.draft.decide(&mut outcome) {
                return Ok(());
            }
            if let Some(appended) = outcome.rewrites.system_prompt {
                self.draft.show(appended.trim().into());
            }
            let Some(new) = outcome.rewrites.prompt else { continue };
            if self.change_prompt("", &text, new) {
                return Ok(());
            }
        }
        self.agent.foresee(Message::new(Role::User, &text));
        self.raise(Kind::RequestStart, Payload::None);
        self.message_end(Message::new(Role::User, text));
        Ok(())
    }

    fn slash_command(&mut self) {
        let (name, arguments) = (self.text("command_name"), self.text("command_args"));
        let command = format!("/{name} ");
        let payload = Payload::SlashCommand { name, arguments: arguments.clone() };
        let mut outcome = self.raise(Kind::SlashCommand, payload);
        if !self.draft.decide(&mut outcome)
            && let Some(new) = outcome.rewrites.prompt
        {
            self.change_prompt(&command, &arguments, new);
        }
    }

    /// Raises an event about a call. The outcome has a new input only if that differs.
    fn gate(&mut self, kind: Kind, call: ToolCall) -> (Outcome, ToolCall) {
        let (mut outcome, event) = self.raise_and_return(kind, Payload::Tool { call });
        let call = event.into_call().unwrap_or_default();
        outcome.rewrites.input.take_if(|new| *new == call.input);
        (outcome, call)
    }

    /// Decides on a call. One that `is_shell` passes the hooks that set variables too, and `export`
    /// gives those to its command: it gets them and the input, and may return another input.
    pub(crate) fn before_tool(
        &mut self,
        call: ToolCall,
        is_shell: bool,
        export: impl FnOnce(&BTreeMap<String, String>, &Value) -> std::io::Result<Option<Value>>,
    ) {
        let (mut outcome, call) = self.gate(Kind::BeforeTool, call);
        let is_changed_at_gate = outcome.rewrites.input.is_some();
        let input = outcome.rewrites.input.as_ref().unwrap_or(&call.input);
        if let Some(command) =
            input["command"].as_str().filter(|_| is_shell && outcome.decision < Decision::Defer)
        {
            let (cwd, env) = (self.session.cwd.clone(), BTreeMap::new());
            let mut shell =
                self.raise(Kind::ShellEnv, Payload::ShellEnv { command: command.into(), cwd, env });
            if shell.decision == Decision::Allow {
                shell.decision = Decision::None;
            }
            if let Some(new) = shell.rewrites.command.take().filter(|new| new != command) {
                shell.rewrites.input.insert(input.clone())["command"] = new.into();
            }
            self.draft.is_call_changed = shell.rewrites.input.is_some();
            match export(&shell.rewrites.env, shell.rewrites.input.as_ref().unwrap_or(input)) {
                Ok(new) => shell.rewrites.input = new.or(shell.rewrites.input),
                Err(why) => {
                    let cause = format!("it cannot set their variables for the command: {why}");
                    shell = Outcome::unavailable(Kind::ShellEnv, &cause, false);
                }
            }
            outcome = combine(&Policy::GROUPS, [outcome, shell]);
        }
        self.draft.is_call_changed |= is_changed_at_gate;
        self.draft.decide(&mut outcome);
        if self.draft.answer.decision < Decision::Defer {
            self.draft.answer.input = outcome.rewrites.input;
        }
    }

    /// Raises the end of a call, and gives its result if the hooks have changed that.
    pub(crate) fn tool_ended(&mut self, call: ToolCall, result: ToolResult) -> Option<ToolResult> {
        let (text, kind) =
            (result.text.clone(), if result.is_error { Kind::ToolFailed } else { Kind::AfterTool });
        self.raise(kind, Payload::ToolResult { call, result })
            .rewrites
            .result
            .filter(|new| new.text != text)
    }

    /// Decides on a call for which the user is about to be asked.
    pub(crate) fn permission(&mut self, call: ToolCall) {
        let (mut outcome, _) = self.gate(Kind::PermissionAsked, call);
        let takes_input = outcome.decision == Decision::Allow && self.row.keys.input.is_some();
        if outcome.rewrites.input.is_some() && !takes_input && outcome.decision < Decision::Defer {
            let title = self.table.system.title();
            self.draft.block(format!(
                "A hook changed this call, which {title} does not take while it asks."
            ));
        } else if outcome.decision != Decision::Ask && !self.draft.decide(&mut outcome) {
            self.draft.answer.input = outcome.rewrites.input;
        }
    }

    fn stop(&mut self) {
        let last_message = self.text("last_assistant_message");
        let message = Message::new(Role::Assistant, &last_message);
        self.agent.expect(vec![message.clone()]);
        if self.hooks.listens(Kind::Stop, &self.session) {
            self.session.usage =
                self.agent.recent(&self.session, 1).pop().and_then(|last| last.usage);
        }
        self.message_end(message.clone());
        self.raise(Kind::RequestEnd, Payload::Message { message });
        let continued = self.message["stop_hook_active"] == true;
        let outcome = self.raise(Kind::Stop, Payload::Stop { continued, last_message });
        if outcome.keep_going.is_some() {
            self.raise(Kind::RequestStart, Payload::None);
        }
        self.keep_going(outcome);
    }

    fn subagent(&mut self, kind: Kind) {
        // A compaction may end with the stop of a subagent that has no type, and is none.
        let Some(subagent) = self.session.subagent.clone().filter(|one| !one.name.is_empty())
        else {
            return;
        };
        let history = (kind == Kind::SubagentStop).then(|| self.agent.history(&self.session, 0));
        let payload = Payload::Subagent {
            subagent,
            task: history.into_iter().flatten().next().map(|first| first.text).unwrap_or_default(),
            continued: self.message["stop_hook_active"] == true,
            last_message: self.text("last_assistant_message"),
        };
        let outcome = self.raise(kind, payload);
        self.keep_going(outcome);
    }

    fn keep_going(&mut self, outcome: Outcome) {
        if let Some(going) = outcome.keep_going {
            let mut texts = self.draft.take_context();
            texts.push(going.message);
            self.draft.block(texts.join("\n\n"));
        }
    }
}

/// Takes a call out of the fields of an event, or of one entry in a batch.
pub(crate) fn call_in(table: &HostTable, fields: &mut Value) -> Result<ToolCall, String> {
    let names = &table.names;
    let input = fields.get_mut(names.input).map(Value::take).unwrap_or_default();
    let name = fields[names.tool].as_str().ok_or_else(|| lacks(names.tool))?;
    Ok(ToolCall::new(name, input).with_id(fields[names.call_id].as_str().unwrap_or_default()))
}

fn lacks(key: &str) -> String {
    format!("the event has no `{key}`")
}
