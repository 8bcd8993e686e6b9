//! A tool call under omp, from its gates through approval to its result.

use std::collections::{HashMap, HashSet};

use hookspan_core::{
    Decision, EventKind, Fields, Image, Outcome, Payload, ToolCall, ToolResult,
    adapter::{Answer, Question, Services},
};
use serde_json::{Value, json};

use super::{Visit, numbering, version, wire::Assignment};
use crate::{
    agents::omp::{
        messages::{content_text, list, text, with_text},
        tools::{self, BARE_DEVICES, OmpTools},
    },
    module::approval::is_usually_asked,
};

/// The calls that one session has under way.
#[derive(Default)]
pub(super) struct Calls {
    /// By id and tool, as hooks are to see them afterwards: rewritten, pinned and without the
    /// variables that hooks added.
    running: HashMap<(String, String), ToolCall>,
    /// The ids of those that permission hooks have passed although omp was not going to ask.
    consented: HashSet<String>,
    /// Whether an `ast_edit` has been let through and has not shown its preview yet.
    previewing: bool,
    /// Previews of `ast_edit`, each with the files that it would change and those that its gates
    /// have not seen.
    staged: Vec<(ToolCall, Vec<Value>)>,
    /// How many of them still wait. omp does not say which one a resolution is for.
    unresolved: usize,
}

impl Calls {
    /// Forgets the calls that never ran.
    pub(super) fn end_reply(&mut self) {
        self.running.clear();
        self.consented.clear();
        self.previewing = false;
    }
}

fn key(event: &Value) -> (String, String) {
    (text(&event["toolCallId"]).into(), text(&event["toolName"]).into())
}

fn device(call: &ToolCall) -> Option<&str> {
    tools::device(text(&call.input["path"])).filter(|_| call.name == "write")
}

/// Whether the call only wraps another, which raises its own events.
fn wraps(call: &ToolCall) -> bool {
    device(call).is_some_and(|name| !BARE_DEVICES.contains(&name))
}

fn reason(outcome: &Outcome) -> String {
    outcome.reason.clone().unwrap_or_else(|| "A hook blocked this call.".into())
}

impl Visit<'_> {
    fn call_of(&self, event: &Value, input: Value) -> ToolCall {
        let (id, name) = key(event);
        let name = self.agent.mcp.as_ref().map_or(name, |(s, tool)| tools::spelled_out(s, tool));
        ToolCall::new(name, input).with_id(id)
    }

    fn pinned(&self, call: ToolCall) -> ToolCall {
        let link = Some(&*self.agent.cwd).filter(|cwd| *cwd != self.session.cwd);
        tools::pin(call, self.at(), link, &|kinds| self.hooks.watches(kinds, &self.session))
    }

    fn running(&self, event: &Value) -> Option<ToolCall> {
        self.progress(|own| own.calls.running.get(&key(event)).cloned())
    }

    pub(super) fn before_tool(&mut self, mut event: Value) {
        let input = event["input"].take();
        let call = self.call_of(&event, input);
        let previews = call.name == "ast_edit" || device(&call) == Some("ast_edit");
        let verdict = match device(&call) {
            _ if call.name == "yield" => self.subagent_yields(&call.input),
            Some("resolve") => self.gate_staged(),
            _ if wraps(&call) => Ok(()),
            _ => self.gate_and_rewrite(call, &event),
        };
        match verdict {
            Ok(()) => self.progress(|own| own.calls.previewing |= previews),
            Err(reason) => self.answer.result = Some(json!({"block": true, "reason": reason})),
        }
    }

    fn gate_and_rewrite(&mut self, call: ToolCall, event: &Value) -> Result<(), String> {
        let keys: Vec<_> =
            call.input.as_object().into_iter().flat_map(Fields::keys).cloned().collect();
        let (call, rewritten) = self.gate(self.pinned(call))?;
        let for_shell = match &*call.name {
            "bash" if call.input.is_object() => self.shell_fields(&call.input)?,
            _ => Fields::new(),
        };
        let input = (rewritten || !for_shell.is_empty()).then(|| call.input.clone());
        self.progress(|own| own.calls.running.insert(key(event), call));
        let Some(mut input) = input else { return Ok(()) };
        tools::unpin(&mut input);
        let Value::Object(mut set) = input else {
            return Err("A hook replaced the input with something that is no object.".into());
        };
        set.extend(for_shell);
        // A change in place survives whatever later handlers return, and leaves the model's
        // history alone. But the input of an `edit` event may be a copy.
        if event["toolName"] == "edit" {
            self.answer.result = Some(json!({"input": set}));
        }
        let unset = keys.into_iter().filter(|key| !set.contains_key(key)).collect();
        self.answer.assign = Some(Assignment { target: "input", set, unset });
        Ok(())
    }

    /// The call as its gates leave it and whether they changed it, or why it must not run.
    fn gate(&mut self, call: ToolCall) -> Result<(ToolCall, bool), String> {
        let (mut outcome, event) = self.lend(EventKind::BeforeTool, Payload::Tool { call });
        self.answer.context.append(&mut outcome.context);
        let mut call = event.into_call().unwrap_or_default();
        let rewritten = self.rewrite(&mut call, &mut outcome);
        match outcome.decision {
            Decision::None if self.asks_in_omps_place(&call) => {
                let rewritten_again = self.ask_permission_hooks(&mut call)?;
                Ok((call, rewritten || rewritten_again))
            }
            Decision::None | Decision::Allow => Ok((call, rewritten)),
            Decision::Ask => {
                let rewritten_again = self.ask_user(&mut call, reason(&outcome))?;
                Ok((call, rewritten || rewritten_again))
            }
            Decision::Defer => {
                let why = "A hook deferred this call.".to_owned();
                self.progress(|own| own.turn.halt = Some(why.clone()));
                Err(outcome.reason.unwrap_or(why))
            }
            _ => Err(reason(&outcome)),
        }
    }

    /// Whether omp would run `call` unasked without the user having chosen that: on its defaults, or
    /// in a subagent. A permission hook that refuses the call would then never be heard.
    fn asks_in_omps_place(&self, call: &ToolCall) -> bool {
        let is_exempt_as_subagent = self.session.subagent.is_some()
            && match self.agent.approval_mode.as_deref() {
                Some("always-ask") => true,
                Some("write") => !["write", "edit", "ast_edit"].contains(&&*call.name),
                _ => false,
            };
        (self.agent.has_default_approvals || is_exempt_as_subagent)
            && !self.agent.has_tool_policy
            && self.listens(EventKind::PermissionAsked)
            && is_usually_asked(&OmpTools, call, self.at())
    }

    /// Whether the permission hooks have changed the call, or why they refuse it. No dialog opens.
    fn ask_permission_hooks(&mut self, call: &mut ToolCall) -> Result<bool, String> {
        let mut outcome =
            self.consult(EventKind::PermissionAsked, Payload::Tool { call: call.clone() });
        if outcome.decision > Decision::Ask {
            return Err(reason(&outcome));
        }
        self.progress(|own| own.calls.consented.insert(call.id.clone()));
        Ok(self.rewrite(call, &mut outcome))
    }

    /// Gives the call the outcome's input, and says whether that is another.
    fn rewrite(&self, call: &mut ToolCall, outcome: &mut Outcome) -> bool {
        let Some(input) = outcome.rewrites.input.take() else { return false };
        let new = self.pinned(ToolCall::new(&call.name, input).with_id(&call.id));
        std::mem::replace(call, new) != *call
    }

    /// Whether the approval came with a change to the call, or why there is none.
    fn ask_user(&mut self, call: &mut ToolCall, why: String) -> Result<bool, String> {
        if !self.agent.has_ui {
            return Err(why);
        }
        let mut outcome = self.permission_asked(call);
        match outcome.decision {
            Decision::None | Decision::Ask => {}
            Decision::Allow => return Ok(self.rewrite(call, &mut outcome)),
            _ => return Err(reason(&outcome)),
        }
        let mut shown = call.input.clone();
        tools::unpin(&mut shown);
        let title = format!("A hook asks before `{}` runs", call.name);
        let question = Question::Confirm { title, text: format!("{why}\n\n{shown}") };
        let answer = self.process.ask(&question, &self.session);
        self.permission_answered(call.clone(), answer == Ok(Answer::Yes));
        match answer {
            Ok(Answer::Yes) => Ok(false),
            Ok(_) => Err(format!("The user refused this call: {why}")),
            Err(failure) => Err(format!("The user gave no answer ({failure}): {why}")),
        }
    }

    fn permission_asked(&mut self, call: &ToolCall) -> Outcome {
        let outcome =
            self.consult(EventKind::PermissionAsked, Payload::Tool { call: call.clone() });
        if self.agent.has_ui && outcome.decision == Decision::None {
            let message = format!("omp needs your permission to use {}", call.name);
            let kind = "permission_prompt".into();
            self.tell(EventKind::Notification, Payload::Notification { kind, message });
        }
        outcome
    }

    fn permission_answered(&mut self, call: ToolCall, approved: bool) {
        let kind =
            if approved { EventKind::PermissionGranted } else { EventKind::PermissionDenied };
        self.tell(kind, Payload::Tool { call });
    }

    /// The call that an approval is for. omp asks about a device's wrapper in place of its tool.
    fn awaiting_approval(&self, event: &Value) -> ToolCall {
        self.running(event).unwrap_or_else(|| self.call_of(event, json!({"path": "xd://device"})))
    }

    pub(super) fn approval_requested(&mut self, event: &Value) {
        // On any setting, omp asks about the few commands that it deems dangerous.
        if self.progress(|own| own.calls.consented.contains(text(&event["toolCallId"]))) {
            return;
        }
        let outcome = self.permission_asked(&self.awaiting_approval(event));
        if outcome.decision > Decision::Ask {
            if self.agent.has_ui {
                self.answer.refuse = Some(reason(&outcome));
            } else {
                self.answer.context.push(reason(&outcome));
            }
        }
    }

    pub(super) fn approval_resolved(&mut self, event: &Value) {
        self.permission_answered(self.awaiting_approval(event), event["approved"] == true);
    }

    /// The fields of a `bash` input that change for the shell alone.
    fn shell_fields(&mut self, input: &Value) -> Result<Fields, String> {
        let command = text(&input["command"]).into();
        let cwd = self.at().absolute(text(&input["cwd"]));
        let mut env = self.process.state().env.clone();
        let outcome =
            self.consult(EventKind::ShellEnv, Payload::ShellEnv { command, cwd, env: env.clone() });
        if outcome.decision > Decision::Allow {
            return Err(reason(&outcome));
        }
        let mut fields = Fields::new();
        if let Some(command) = outcome.rewrites.command.filter(|new| input["command"] != *new) {
            fields.insert("command".into(), command.into());
        }
        env.extend(outcome.rewrites.env);
        // A service has an `env` of its own in every version.
        let takes_env = self.agent.version.as_deref().is_none_or(version::bash_takes_env);
        if !takes_env && !input["name"].is_string() {
            self.answer.env = Some(env);
        } else if !env.is_empty() {
            let own = input["env"].as_object().cloned().unwrap_or_default();
            let added = env.into_iter().map(|(name, value)| (name, Value::from(value)));
            fields.insert("env".into(), added.chain(own).collect());
        }
        Ok(fields)
    }

    /// Gates the files that a staged `ast_edit` found below the folders and patterns it named.
    fn gate_staged(&mut self) -> Result<(), String> {
        let (previewing, staged) =
            self.progress(|own| (own.calls.previewing, own.calls.staged.clone()));
        if previewing && self.listens(EventKind::BeforeTool) {
            return Err("Hooks must see the files of an `ast_edit` first: resolve it in a later \
                        reply, once its preview is there."
                .into());
        }
        for (mut call, unseen) in staged.into_iter().filter(|(_, unseen)| !unseen.is_empty()) {
            call.input["paths"] = unseen.into();
            if self.gate(call)?.1 {
                return Err("A hook changed a staged `ast_edit`; use `edit` instead.".into());
            }
        }
        Ok(())
    }

    /// Keeps an `ast_edit` until it is applied, and returns the search that its preview is.
    fn stage(&mut self, mut call: ToolCall, details: &Value) -> ToolCall {
        let absolute = |paths| -> Vec<Value> {
            let paths = list(paths).iter().map(|path| self.at().absolute(text(path)));
            paths.map(|path| path.to_string_lossy().into()).collect()
        };
        let (named, files) = (absolute(&call.input["paths"]), absolute(&details["files"]));
        let scope: Vec<_> = list(&call.input["paths"]).iter().map(text).collect();
        let search = json!({"pat": call.input["ops"][0]["pat"], "path": scope.join(";")});
        let search = ToolCall::new("ast_grep", search).with_id(&call.id);
        if !files.is_empty() && call.input.is_object() {
            let unseen = files.iter().filter(|file| !named.contains(file)).cloned().collect();
            call.input["paths"] = files.into();
            self.progress(|own| {
                own.calls.staged.push((call, unseen));
                own.calls.unresolved += 1;
            });
        }
        search
    }

    /// The staged edits, once none of them waits any more.
    fn resolve(&mut self) -> Vec<ToolCall> {
        self.progress(|own| {
            own.calls.unresolved = own.calls.unresolved.saturating_sub(1);
            let over = own.calls.staged.extract_if(.., |_| own.calls.unresolved == 0);
            over.map(|(call, _)| call).collect()
        })
    }

    pub(super) fn after_tool(&mut self, mut event: Value) {
        let remembered = self.progress(|own| own.calls.running.remove(&key(&event)));
        let input = Some(event["input"].take()).filter(|_| remembered.is_none());
        let call = remembered.unwrap_or_else(|| self.call_of(&event, input.unwrap_or_default()));
        let failed = event["isError"] == true;
        let mut calls = match device(&call) {
            _ if wraps(&call) || call.name == "yield" => return,
            Some("resolve") if !failed => self.resolve(),
            Some("reject") if !failed => return drop(self.resolve()),
            _ if call.name == "ast_edit" && !failed => vec![self.stage(call, &event["details"])],
            _ => vec![call],
        };
        let whole = content_text(&event["content"]);
        let own_calls = calls.len();
        let origins = calls.first().map(|call| self.origins(call, &whole, &event["details"]));
        calls.extend(origins.into_iter().flatten());
        event["content"] = with_text(&event["content"], "");
        let (mut result, trailer) = result_of(text(&event["toolName"]), &whole, &event);
        let trailer = trailer.to_owned();
        let numbered = Some(whole).filter(|_| event["toolName"] == "read");
        let mut changed = false;
        for (index, call) in calls.into_iter().enumerate() {
            let has_failed = failed && index < own_calls;
            let kind = if has_failed { EventKind::ToolFailed } else { EventKind::AfterTool };
            let (mut outcome, raised) = self.lend(kind, Payload::ToolResult { call, result });
            self.answer.context.append(&mut outcome.context);
            let Payload::ToolResult { result: shown, .. } = raised.payload else { return };
            let differs =
                |new: &ToolResult| (&new.text, new.is_error) != (&shown.text, shown.is_error);
            let new = outcome.rewrites.result.filter(differs);
            changed |= new.is_some();
            result = new.unwrap_or(shown);
        }
        if changed {
            let content = if result.is_error == failed {
                let new = match numbered {
                    Some(whole) => numbering::restore(&whole, &result.text),
                    None => result.text,
                };
                with_text(&event["content"], &format!("{new}{trailer}"))
            } else {
                with_text(&Value::Null, &result.text)
            };
            self.answer.result = Some(json!({"content": content, "isError": result.is_error}));
        }
    }

    pub(super) fn own_tool(&mut self, event: &Value) {
        let result = self.hooks.call_tool(text(&event["toolName"]), &event["input"], &self.session);
        let image =
            |it: &Image| json!({"type": "image", "data": it.data, "mimeType": it.media_type});
        let said = (!result.text.is_empty() || result.images.is_empty())
            .then(|| json!({"type": "text", "text": result.text}));
        let content: Value = said.into_iter().chain(result.images.iter().map(image)).collect();
        self.answer.result = Some(json!({"content": content, "isError": result.is_error}));
    }
}

/// A tool's result, and the lines that omp put after a command's output.
pub(super) fn result_of<'a>(tool: &str, whole: &'a str, event: &Value) -> (ToolResult, &'a str) {
    let is_trailer = |start: &usize| {
        let mut lines = whole[*start..].lines().filter(|line| !line.is_empty()).skip(1);
        tool == "bash" && lines.all(|line| line.starts_with("Command exited with code "))
    };
    let end = whole.rfind("\n\nWall time: ").filter(is_trailer).unwrap_or(whole.len());
    let (output, trailer) = whole.split_at(end);
    let silent = tool == "bash" && output == "(no output)";
    let mut result = ToolResult::new(if silent { "" } else { output }, event["isError"] == true);
    let images = list(&event["content"]).iter().filter(|block| block["type"] == "image");
    let image = |it: &Value| Image::new(text(&it["mimeType"]).into(), text(&it["data"]).into());
    result.images = images.map(image).collect();
    if tool == "read" {
        result.text = numbering::strip(output);
    }
    if tool == "bash" {
        let code = event["details"]["exitCode"].as_i64().and_then(|code| code.try_into().ok());
        result.exit_code = code.or((!result.is_error).then_some(0));
    }
    (result, trailer)
}
