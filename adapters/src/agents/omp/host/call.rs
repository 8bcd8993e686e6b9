//! A tool call under omp, from its gates through approval to its result.

use std::collections::{HashMap, HashSet};

use hookspan_core::{
    EventKind, Fields, Image, ToolCall, ToolResult,
    adapter::{Question, Services, UserResponse},
};
use serde_json::{Value, json};

use super::{ABILITIES, Incoming, numbering, version, wire::Assignment};
use crate::{
    agents::omp::{
        messages::{content_text, list, text, with_text},
        tools,
        tools::{BARE_DEVICES, OmpTools},
    },
    turn::{Abilities, Blocked, CheckedCall, Shell, Verdict, approval::is_usually_asked},
};

const RESOLVE_LATER: &str = "Hooks must see the files of an `ast_edit` first: resolve it in a later reply, once its preview is there.";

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

impl Incoming<'_> {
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
            Err(Blocked(reason)) => {
                self.answer.result = Some(json!({"block": true, "reason": reason}))
            }
        }
    }

    fn gate_and_rewrite(&mut self, call: ToolCall, event: &Value) -> Result<(), Blocked> {
        let keys: Vec<_> =
            call.input.as_object().into_iter().flat_map(Fields::keys).cloned().collect();
        let checked = self.gate(self.pinned(call))?;
        let rewritten = checked.new_input.is_some();
        let call = checked.into_call();
        let for_shell = match &*call.name {
            "bash" if call.input.is_object() => self.shell_fields(&call.input)?,
            _ => Fields::new(),
        };
        let input = (rewritten || !for_shell.is_empty()).then(|| call.input.clone());
        self.progress(|own| own.calls.running.insert(key(event), call));
        let Some(mut input) = input else { return Ok(()) };
        tools::unpin(&mut input);
        let Value::Object(mut set) = input else {
            return Err(Blocked(
                "A hook replaced the input with something that is not an object.".into(),
            ));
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

    /// Puts a call to its hooks, and to the user if they ask for that.
    fn gate(&mut self, call: ToolCall) -> Result<CheckedCall, Blocked> {
        let can = Abilities { ask: self.agent.has_ui, ..ABILITIES };
        let mut checked = self.step(|turn| turn.before_tool(call, can));
        self.pin_new_input(&mut checked);
        let call =
            || ToolCall::new(&checked.call.name, checked.input().clone()).with_id(&checked.call.id);
        let approved_input = match &checked.verdict {
            Verdict::Block(reason) | Verdict::Defer(reason) => return Err(Blocked(reason.clone())),
            Verdict::Ask(reason) => self.ask_user(call(), reason)?,
            Verdict::Pass if self.hears_unasked_calls(&checked.call.name) => {
                self.ask_permission_hooks(call())?
            }
            Verdict::Pass | Verdict::Allow => None,
        };
        if approved_input.is_some() {
            checked.new_input = approved_input;
            self.pin_new_input(&mut checked);
        }
        Ok(checked)
    }

    fn pin_new_input(&self, checked: &mut CheckedCall) {
        let CheckedCall { call, new_input, .. } = checked;
        let pin = |input| self.pinned(ToolCall::new(&call.name, input).with_id(&call.id)).input;
        *new_input = new_input.take().map(pin).filter(|input| *input != call.input);
    }

    /// Whether permission hooks must hear of calls that omp runs unasked although the user has not chosen
    /// that: on its defaults, or in a subagent. A hook that refuses such a call would never be heard.
    fn hears_unasked_calls(&self, tool: &str) -> bool {
        let is_exempt_as_subagent = self.session.subagent.is_some()
            && match self.agent.approval_mode.as_deref() {
                Some("always-ask") => true,
                Some("write") => !["write", "edit", "ast_edit"].contains(&tool),
                _ => false,
            };
        (self.agent.has_default_approvals || is_exempt_as_subagent)
            && !self.agent.has_tool_policy
            && self.listens(EventKind::PermissionAsked)
    }

    /// Returns the input that permission hooks have given the call. No dialog opens.
    fn ask_permission_hooks(&mut self, call: ToolCall) -> Result<Option<Value>, Blocked> {
        if !is_usually_asked(&OmpTools, &call, self.at()) {
            return Ok(None);
        }
        let checked = self.step(|turn| turn.permission(call, ABILITIES));
        if let Verdict::Block(reason) = checked.verdict {
            return Err(Blocked(reason));
        }
        self.progress(|own| own.calls.consented.insert(checked.call.id));
        Ok(checked.new_input)
    }

    /// Returns the input that permission hooks have given the call, if they approve it in the user's place.
    fn ask_user(&mut self, call: ToolCall, why: &str) -> Result<Option<Value>, Blocked> {
        let CheckedCall { call, new_input, verdict } = self.permission(call, ABILITIES);
        match verdict {
            Verdict::Allow => return Ok(new_input),
            Verdict::Block(reason) | Verdict::Defer(reason) => return Err(Blocked(reason)),
            Verdict::Pass | Verdict::Ask(_) => {}
        }
        let mut shown = call.input.clone();
        tools::unpin(&mut shown);
        let title = format!("A hook asks before `{}` runs", call.name);
        let question = Question::Confirm { title, text: format!("{why}\n\n{shown}") };
        let answer = self.process.ask(&question, &self.session);
        self.step(|turn| turn.approval_answered(call, answer == Ok(UserResponse::Yes)));
        match answer {
            Ok(UserResponse::Yes) => Ok(None),
            Ok(_) => Err(Blocked(format!("The user refused this call: {why}"))),
            Err(failure) => Err(Blocked(format!("The user gave no answer ({failure}): {why}"))),
        }
    }

    fn permission(&mut self, call: ToolCall, can: Abilities) -> CheckedCall {
        let checked = self.step(|turn| turn.permission(call, can));
        if self.agent.has_ui && checked.verdict == Verdict::Pass {
            self.step(|turn| turn.waiting_for_approval(&checked.call.name));
        }
        checked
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
        let can = Abilities { change_input: false, ..ABILITIES };
        match self.permission(self.awaiting_approval(event), can).verdict {
            Verdict::Block(reason) if self.agent.has_ui => self.answer.refuse = Some(reason),
            Verdict::Block(reason) => self.answer.context.push(reason),
            _ => {}
        }
    }

    pub(super) fn approval_resolved(&mut self, event: &Value) {
        let call = self.awaiting_approval(event);
        self.step(|turn| turn.approval_answered(call, event["approved"] == true));
    }

    /// The fields of a `bash` input that change for the shell alone.
    fn shell_fields(&mut self, input: &Value) -> Result<Fields, Blocked> {
        let shell = Shell {
            command: text(&input["command"]).into(),
            cwd: self.at().absolute(text(&input["cwd"])),
            env: self.process.state().env.clone(),
        };
        let Shell { command, env, .. } = self.step(|turn| turn.shell(shell))?;
        let mut fields = Fields::new();
        if command != text(&input["command"]) {
            fields.insert("command".into(), command.into());
        }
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
    fn gate_staged(&mut self) -> Result<(), Blocked> {
        let (previewing, staged) =
            self.progress(|own| (own.calls.previewing, own.calls.staged.clone()));
        if previewing && self.listens(EventKind::BeforeTool) {
            return Err(Blocked(RESOLVE_LATER.into()));
        }
        for (mut call, unseen) in staged.into_iter().filter(|(_, unseen)| !unseen.is_empty()) {
            call.input["paths"] = unseen.into();
            if self.gate(call)?.new_input.is_some() {
                return Err(Blocked(
                    "A hook changed a staged `ast_edit`; use `edit` instead.".into(),
                ));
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
        let calls = match device(&call) {
            _ if wraps(&call) || call.name == "yield" => return,
            Some("resolve") if !failed => self.resolve(),
            Some("reject") if !failed => return drop(self.resolve()),
            _ if call.name == "ast_edit" && !failed => vec![self.stage(call, &event["details"])],
            _ => vec![call],
        };
        let whole = content_text(&event["content"]);
        let origins = calls.first().map(|call| self.origins(call, &whole, &event["details"]));
        let mut origins = origins.unwrap_or_default();
        event["content"] = with_text(&event["content"], "");
        let (mut result, trailer) = result_of(text(&event["toolName"]), &whole, &event);
        let trailer = trailer.to_owned();
        let numbered = Some(whole).filter(|_| event["toolName"] == "read");
        let mut changed = false;
        for call in calls {
            let finished =
                self.step(|turn| turn.after_tool(call, result, std::mem::take(&mut origins)));
            changed |= finished.new_result.is_some();
            result = finished.new_result.unwrap_or(finished.result);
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
    let image = |it: &Value| Image {
        media_type: text(&it["mimeType"]).into(),
        data: text(&it["data"]).into(),
    };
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
