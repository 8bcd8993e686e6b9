//! Claude Code as a host: its hook payloads as events, one process for each.

mod agent;
mod answer;
pub(super) mod capabilities;
mod launcher;
mod other_agent;
mod records;
pub(super) mod register;
mod result;
mod shell_env;

use std::{collections::BTreeMap, env, path::Path, sync::Arc};

use hookspan_core::{
    Decision, Event, EventKind as Kind, Fault, Message, Outcome, Payload, Places, Policy, Role,
    Scope, Session, System, ToolCall, ToolResult,
    adapter::{
        Capabilities, Dispatch, Files, Host, HostSession, Link, Registration, Services, Transport,
    },
    combine,
};
use serde_json::{Value, json};

use self::{
    agent::Agent,
    answer::{Answer, reason},
    shell_env::Exports,
};
use super::{Claude, source::policy, tools::response};

impl Host for Claude {
    fn capabilities(&self) -> &'static Capabilities {
        &capabilities::CAPABILITIES
    }

    fn files(&self, scope: Scope) -> Vec<String> {
        register::files(scope, None).into()
    }

    fn files_at(&self, scope: Scope, places: &Places) -> Vec<String> {
        register::files(scope, Some(places)).into()
    }

    fn confirmed(&self) -> &'static [&'static str] {
        &["2.1.358"]
    }

    fn installed_version(&self, places: &Places) -> Option<String> {
        agent::installed_version(places)
    }

    fn register(&self, bridge: &Registration<'_>, files: &mut dyn Files) -> Result<Value, Fault> {
        register::register(bridge, files)
    }

    fn unregister(&self, bridge: &Registration<'_>, files: &mut dyn Files) -> Result<(), Fault> {
        register::unregister(bridge, files)
    }

    fn ignores(&self, _scope: Scope, places: &Places) -> Option<String> {
        policy::switched_off(places)
    }

    fn transport(&self) -> Transport {
        Transport::PerEvent { pid_variable: "CLAUDE_PID" }
    }

    fn open(&self, _link: Arc<dyn Link>) -> Arc<dyn HostSession> {
        Arc::new(Agent::default())
    }
}

impl HostSession for Agent {
    fn answer(&self, mut message: Value, hooks: &dyn Dispatch) -> Result<Value, String> {
        if let Some(sender) = other_agent::sender(&message) {
            return Ok(other_agent::answer(sender, &message, hooks));
        }
        // These two may be large, so they are moved and never copied.
        let [input, response] = ["tool_input", "tool_response"]
            .map(|key| message.get_mut(key).map(Value::take).unwrap_or_default());
        let name =
            message["hook_event_name"].as_str().ok_or("the event has no `hook_event_name`")?;
        let session = self.join(&message)?;
        let answer = Answer::new(name);
        let mut turn = Occurrence { agent: self, message: &message, session, hooks, answer };
        turn.handle(name, input, response)?;
        Ok(turn.answer.finish())
    }
}

/// One of Claude Code's events, while it is answered.
struct Occurrence<'a> {
    agent: &'a Agent,
    message: &'a Value,
    session: Session,
    hooks: &'a dyn Dispatch,
    answer: Answer<'a>,
}

impl Occurrence<'_> {
    fn handle(&mut self, name: &str, input: Value, response: Value) -> Result<(), String> {
        let call = call_in(self.message, input);
        if let Ok(ToolCall { id, name, .. }) = &call {
            let mut reply = Message::new(Role::Assistant, "");
            reply.calls.push(ToolCall::new(name, Value::Null).with_id(id));
            self.agent.expect(Vec::from_iter((!id.is_empty()).then_some(reply)));
        }
        match name {
            "SessionStart" => self.session_start(),
            "SessionEnd" => self.session_end(),
            "UserPromptSubmit" if !self.message["prompt"].is_string() => {
                return Err("the event has no `prompt`".into());
            }
            "UserPromptSubmit" => self.prompt(),
            "UserPromptExpansion" => self.slash_command(),
            "PreToolUse" => self.before_tool(call?),
            "PermissionRequest" => self.permission(call?),
            "PermissionDenied" => {
                self.raise(Kind::PermissionDenied, Payload::Tool { call: call? });
            }
            "PostToolUse" => self.after_tool(call?, response),
            "PostToolUseFailure" => self.tool_failed(call?),
            "PostToolBatch" => self.batch(),
            "Stop" => self.stop(),
            "StopFailure" => {
                self.raise(Kind::StopFailed, Payload::Failure { error: self.text("error") });
            }
            "SubagentStart" => self.subagent(Kind::SubagentStart),
            "SubagentStop" => self.subagent(Kind::SubagentStop),
            "PreCompact" => {
                let (trigger, text) = (self.text("trigger"), self.text("custom_instructions"));
                let mut outcome =
                    self.raise(Kind::BeforeCompaction, Payload::Compaction { trigger, text });
                self.answer.block_if_refused(&mut outcome);
            }
            "PostCompact" => {
                let (trigger, text) = (self.text("trigger"), self.text("compact_summary"));
                self.raise(Kind::AfterCompaction, Payload::Compaction { trigger, text });
            }
            "Notification" => {
                let (kind, message) = (self.text("notification_type"), self.text("message"));
                self.raise(Kind::Notification, Payload::Notification { kind, message });
            }
            "CwdChanged" => {
                let (old, new) = (self.text("old_cwd").into(), self.text("new_cwd").into());
                self.raise(Kind::CwdChanged, Payload::CwdChanged { old, new });
            }
            _ => {}
        }
        Ok(())
    }

    fn text(&self, key: &str) -> String {
        self.message[key].as_str().unwrap_or_default().into()
    }

    /// Dispatches an event, and returns what of its outcome depends on the event.
    fn raise(&mut self, kind: Kind, payload: Payload) -> Outcome {
        self.lend(kind, payload).0
    }

    /// As [`Occurrence::raise`], and gives the payload back.
    fn lend(&mut self, kind: Kind, payload: Payload) -> (Outcome, Event) {
        let event = Event::new(kind, System::Claude, self.session.clone(), payload);
        let mut outcome = self.hooks.dispatch(&event);
        self.answer.take(&mut outcome);
        if !matches!(kind, Kind::Stop | Kind::SubagentStop)
            && let Some(going) = outcome.keep_going.take()
        {
            self.answer.show(going.message);
        }
        (outcome, event)
    }

    fn message_end(&mut self, message: Message) {
        self.raise(Kind::MessageEnd, Payload::Message { message });
    }

    fn session_start(&mut self) {
        let source = self.text("source");
        if source != "compact" {
            self.raise(Kind::ConfigLoaded, Payload::None);
        }
        let outcome = self.raise(Kind::SessionStart, Payload::SessionStart { source });
        if let (Some(file), Some(exports)) =
            (env::var_os("CLAUDE_ENV_FILE"), Exports::of(&self.session.id))
            && let Err(error) = exports.install(Path::new(&file), &outcome.rewrites.env)
        {
            self.answer.notify(format!("hookspan cannot set variables for Bash: {error}"));
        }
    }

    fn session_end(&mut self) {
        let reason = match self.text("reason").as_str() {
            "clear" | "resume" => "clear",
            _ => "other",
        };
        self.raise(Kind::SessionEnd, Payload::SessionEnd { reason: reason.into() });
        Exports::of(&self.session.id).inspect(|exports| exports.remove());
        // At home a module lives as long as the agent's process, through any number of sessions.
        if reason != "clear" {
            self.hooks.end_session();
        }
    }

    fn prompt(&mut self) {
        let text = self.text("prompt");
        let steps = [
            (Kind::SystemPrompt, Payload::SystemPrompt { text: String::new() }),
            (Kind::PromptSubmit, Payload::Prompt { text: text.clone(), system_prompt: None }),
        ];
        for (kind, payload) in steps {
            let mut outcome = self.raise(kind, payload);
            if self.answer.block_if_refused(&mut outcome) {
                return;
            }
            if let Some(appended) = outcome.rewrites.system_prompt {
                self.answer.show(appended.trim().into());
            }
            self.show_rewritten("prompt", &text, outcome.rewrites.prompt);
        }
        self.agent.foresee(Message::new(Role::User, &text));
        self.raise(Kind::RequestStart, Payload::None);
        self.message_end(Message::new(Role::User, text));
    }

    fn slash_command(&mut self) {
        let (name, arguments) = (self.text("command_name"), self.text("command_args"));
        let payload = Payload::SlashCommand { name, arguments: arguments.clone() };
        let mut outcome = self.raise(Kind::SlashCommand, payload);
        if !self.answer.block_if_refused(&mut outcome) {
            self.show_rewritten("command's arguments", &arguments, outcome.rewrites.prompt);
        }
    }

    /// Shows the model a change that Claude Code cannot make.
    fn show_rewritten(&mut self, what: &str, old: &str, new: Option<String>) {
        let Some(new) = new else { return };
        self.answer.show(match new.strip_prefix(old) {
            Some(added) => added.trim().into(),
            None => format!("A hook changed the {what} to this:\n{new}"),
        });
    }

    /// Raises an event about a call. The outcome has a new input only if that differs.
    fn gate(&mut self, kind: Kind, call: ToolCall) -> (Outcome, ToolCall) {
        let (mut outcome, event) = self.lend(kind, Payload::Tool { call });
        let call = event.into_call().unwrap_or_default();
        outcome.rewrites.input.take_if(|new| *new == call.input);
        (outcome, call)
    }

    fn before_tool(&mut self, call: ToolCall) {
        let (mut outcome, call) = self.gate(Kind::BeforeTool, call);
        if outcome.decision < Decision::Defer && matches!(call.name.as_str(), "Bash" | "Monitor") {
            let shell = self.shell_env(outcome.rewrites.input.as_ref().unwrap_or(&call.input));
            outcome = combine(&Policy::GROUPS, [outcome, shell]);
        }
        if outcome.decision != Decision::None {
            self.answer.set("permissionDecision", outcome.decision.name());
        }
        if outcome.decision > Decision::Allow {
            self.answer.set("permissionDecisionReason", reason(&mut outcome));
        }
        if let Some(input) = outcome.rewrites.input.filter(|_| outcome.decision < Decision::Defer) {
            self.answer.set("updatedInput", input);
        }
    }

    fn shell_env(&mut self, input: &Value) -> Outcome {
        let Some(command) = input["command"].as_str().map(String::from) else {
            return Outcome::default();
        };
        let payload =
            Payload::ShellEnv { command, cwd: self.session.cwd.clone(), env: BTreeMap::new() };
        let mut outcome = self.raise(Kind::ShellEnv, payload);
        if outcome.decision == Decision::Allow {
            outcome.decision = Decision::None;
        }
        if let Some(command) =
            outcome.rewrites.command.take().filter(|new| input["command"] != *new)
        {
            outcome.rewrites.input.insert(input.clone())["command"] = command.into();
        }
        let variables = &outcome.rewrites.env;
        let set = match Exports::of(&self.session.id) {
            Some(exports) => exports.set(variables).map_err(|error| error.to_string()),
            None if variables.is_empty() => Ok(()),
            None => Err("HOME is not set".into()),
        };
        match set {
            Ok(()) => outcome,
            Err(why) => {
                let cause = format!("it cannot set their variables for the command: {why}");
                Outcome::unavailable(Kind::ShellEnv, &cause, false)
            }
        }
    }

    fn permission(&mut self, call: ToolCall) {
        let (mut outcome, _) = self.gate(Kind::PermissionAsked, call);
        let input = outcome.rewrites.input.take();
        let deny = |message: String| json!({"behavior": "deny", "message": message});
        let decision = match (outcome.decision, input) {
            (Decision::None | Decision::Ask, None) => return,
            (Decision::None | Decision::Ask, Some(_)) => deny(
                "A hook changed this call, which Claude Code takes only with an approval.".into(),
            ),
            (Decision::Allow, None) => json!({"behavior": "allow"}),
            (Decision::Allow, Some(input)) => json!({"behavior": "allow", "updatedInput": input}),
            _ => deny(reason(&mut outcome)),
        };
        self.answer.set("decision", decision);
    }

    fn after_tool(&mut self, call: ToolCall, mut old: Value) {
        let result = result::succeeded(&call.name, self.message, &old);
        response::keep_shape(&call.name, &mut old);
        let (outcome, event) = self.lend(Kind::AfterTool, Payload::ToolResult { call, result });
        let Payload::ToolResult { call, result: ToolResult { text, .. } } = event.payload else {
            return;
        };
        if let Some(new) = outcome.rewrites.result.filter(|new| new.text != text || new.is_error) {
            let replacement = response::replacement(&call, &old, &new.text);
            self.answer.set("updatedToolOutput", replacement.response);
            if !replacement.shows_text {
                self.show_rewritten("result", &text, Some(new.text));
            }
        }
    }

    fn tool_failed(&mut self, call: ToolCall) {
        let result = result::failed(self.message);
        let text = &result.text.clone();
        let outcome = self.raise(Kind::ToolFailed, Payload::ToolResult { call, result });
        let new = outcome.rewrites.result.map(|result| result.text);
        if new.as_ref().is_some_and(|new| !new.contains(text.as_str())) {
            self.answer.notify(
                "A hook changed the result of a failed call, which Claude Code does not allow: the model sees the original.".into(),
            );
        }
        self.show_rewritten("result", text, new);
    }

    fn batch(&mut self) {
        let entries = self.message["tool_calls"].as_array().map(Vec::as_slice).unwrap_or_default();
        let mut message = Message::new(Role::Assistant, "");
        message.calls = entries
            .iter()
            .filter_map(|entry| call_in(entry, entry["tool_input"].clone()).ok())
            .collect();
        let results = entries.iter().map(|entry| {
            let mut result = Message::new(Role::Tool, response::joined(&entry["tool_response"]));
            result.call_id = entry["tool_use_id"].as_str().map(String::from);
            result
        });
        let all: Vec<_> = [message.clone()].into_iter().chain(results).collect();
        self.agent.expect(all.clone());
        all.into_iter().for_each(|one| self.message_end(one));
        self.raise(Kind::RequestEnd, Payload::Message { message });
        self.raise(Kind::RequestStart, Payload::None);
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
        // Compaction ends with a SubagentStop that has no type, and is no subagent.
        let Some(subagent) = self.session.subagent.clone().filter(|one| !one.name.is_empty())
        else {
            return;
        };
        let history = if kind == Kind::SubagentStop {
            self.agent.history(&self.session, 0)
        } else {
            Vec::new()
        };
        let payload = Payload::Subagent {
            subagent,
            task: history.into_iter().next().map(|first| first.text).unwrap_or_default(),
            continued: self.message["stop_hook_active"] == true,
            last_message: self.text("last_assistant_message"),
        };
        let outcome = self.raise(kind, payload);
        self.keep_going(outcome);
    }

    fn keep_going(&mut self, outcome: Outcome) {
        if let Some(going) = outcome.keep_going {
            let mut texts = self.answer.take_context();
            texts.push(going.message);
            self.answer.block(texts.join("\n\n"));
        }
    }
}

fn call_in(fields: &Value, input: Value) -> Result<ToolCall, String> {
    let name = fields["tool_name"].as_str().ok_or("the event has no `tool_name`")?;
    let id = fields["tool_use_id"].as_str().unwrap_or_default();
    Ok(ToolCall::new(name, input).with_id(id))
}

#[cfg(test)]
mod tests;
