//! Puts a call under omp to its guards, and remembers it until it ends.

use std::collections::{HashMap, HashSet};

use hookspan_core::{EventKind, Fields, ToolCall};
use serde_json::{Value, json};

use super::{ABILITIES, Incoming, version, wire::Assignment};
use crate::{
    agents::omp::{
        messages::{list, text},
        tools,
        tools::BARE_DEVICES,
    },
    turn::{Abilities, Blocked, CheckedCall, Shell, Verdict},
};

const RESOLVE_LATER: &str = "Hooks must see the files of an `ast_edit` first: resolve it in a later reply, once its preview is there.";

/// The calls that one session has under way.
#[derive(Default)]
pub(super) struct Calls {
    /// By id and tool, as hooks are to see them afterwards: rewritten, pinned and without the
    /// variables that hooks added.
    pub(super) running: HashMap<(String, String), ToolCall>,
    /// The ids of those that permission hooks have passed although omp was not going to ask.
    pub(super) consented: HashSet<String>,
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

pub(super) fn key(event: &Value) -> (String, String) {
    (text(&event["toolCallId"]).into(), text(&event["toolName"]).into())
}

pub(super) fn device(call: &ToolCall) -> Option<&str> {
    tools::device(text(&call.input["path"])).filter(|_| call.name == "write")
}

/// Whether the call only wraps another, which raises its own events.
pub(super) fn wraps(call: &ToolCall) -> bool {
    device(call).is_some_and(|name| !BARE_DEVICES.contains(&name))
}

impl Incoming<'_> {
    pub(super) fn call_of(&self, event: &Value, input: Value) -> ToolCall {
        let (id, name) = key(event);
        let name = self.agent.mcp.as_ref().map_or(name, |(s, tool)| tools::spelled_out(s, tool));
        ToolCall::new(name, input).with_id(id)
    }

    fn pinned(&self, call: ToolCall) -> ToolCall {
        let link = Some(&*self.agent.cwd).filter(|cwd| *cwd != self.session.cwd);
        tools::pin(call, self.at(), link, &|kinds| self.hooks.watches(kinds, &self.session))
    }

    pub(super) fn running(&self, event: &Value) -> Option<ToolCall> {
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
    pub(super) fn stage(&mut self, mut call: ToolCall, details: &Value) -> ToolCall {
        let absolute = |paths| -> Vec<Value> {
            let paths = list(paths).iter().map(|path| self.at().absolute(text(path)));
            paths.map(|path| path.to_string_lossy().into()).collect()
        };
        let named = absolute(&call.input["paths"]);
        let files = absolute(&details["files"]);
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
    pub(super) fn resolve(&mut self) -> Vec<ToolCall> {
        self.progress(|own| {
            own.calls.unresolved = own.calls.unresolved.saturating_sub(1);
            let over = own.calls.staged.extract_if(.., |_| own.calls.unresolved == 0);
            over.map(|(call, _)| call).collect()
        })
    }
}
