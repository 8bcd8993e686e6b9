//! Claude Code as a host: its hook payloads as events, one process for each.

mod agent;
pub(super) mod capabilities;
mod other_agent;
mod records;
#[cfg(test)]
mod registration_tests;
mod result;
mod servers;
mod shell_env;
pub(super) mod start;

use std::{env, io, path::Path, sync::Arc};

use hookspan_core::{
    EventKind as Kind, Fault, Message, Payload, Places, Role, Scope, ToolResult,
    adapter::{Capabilities, Dispatch, Files, Host, HostSession, Link, Registration, Transport},
};
use serde_json::{Value, json};

use self::{agent::Process, shell_env::Exports};
use super::{Claude, TABLE, source::policy, tools::results};
use crate::command::{
    incoming::{Agent, Incoming, call_in},
    register,
};

fn files(scope: Scope, places: Option<&Places>) -> Vec<String> {
    (TABLE.launching.file)(scope, places)
        .into_iter()
        .chain([servers::file(scope, places)])
        .collect()
}

impl Host for Claude {
    fn capabilities(&self) -> &'static Capabilities {
        &capabilities::CAPABILITIES
    }

    fn files(&self, scope: Scope) -> Vec<String> {
        files(scope, None)
    }

    fn files_at(&self, scope: Scope, places: &Places) -> Vec<String> {
        files(scope, Some(places))
    }

    fn confirmed(&self) -> &'static [&'static str] {
        crate::installed::confirmed(hookspan_core::System::Claude)
    }

    fn installed_version(&self, places: &Places) -> Option<String> {
        agent::installed_version(places)
    }

    fn register(&self, bridge: &Registration<'_>, files: &mut dyn Files) -> Result<Value, Fault> {
        let mut receipt = register::receipt(bridge);
        register::register(&TABLE, bridge, files, &mut receipt)?;
        servers::register(bridge, files, &mut receipt)?;
        Ok(json!(receipt))
    }

    fn unregister(&self, bridge: &Registration<'_>, files: &mut dyn Files) -> Result<(), Fault> {
        register::unregister(&TABLE, bridge, files, servers::is_file)?;
        servers::unregister(bridge, files)
    }

    fn registered_events(&self, needed: &[Kind]) -> Option<Vec<Kind>> {
        Some(TABLE.reach(needed))
    }

    fn ignores(&self, _scope: Scope, places: &Places) -> Option<String> {
        policy::switched_off(places)
    }

    fn transport(&self) -> Transport {
        Transport::PerEvent { pid_variable: TABLE.launching.pid_variable }
    }

    fn open(&self, _link: Arc<dyn Link>) -> Arc<dyn HostSession> {
        Arc::new(Process::default())
    }
}

impl HostSession for Process {
    fn answer(&self, message: Value, hooks: &dyn Dispatch) -> Result<Value, String> {
        if other_agent::is_foreign(&message) {
            return Ok(other_agent::answer(&message, hooks));
        }
        let Some(mut event) = Incoming::open(&TABLE, self, message, hooks)? else {
            return Ok(Value::Null);
        };
        self.join(&event.message, &mut event.session);
        let exports = Exports::of(&event.session.id);
        match event.row.spec.kind {
            Kind::SessionStart => {
                let variables = event.session_start();
                if let Some((file, exports)) = env::var_os("CLAUDE_ENV_FILE").zip(exports)
                    && let Err(error) = exports.install(Path::new(&file), &variables)
                {
                    event.draft.notify(format!("hookspan cannot set variables for Bash: {error}"));
                }
            }
            Kind::SessionEnd => {
                event.handle()?;
                exports.inspect(|exports| exports.remove());
            }
            Kind::BeforeTool => {
                let call = event.call()?;
                let is_shell = matches!(call.name.as_str(), "Bash" | "Monitor");
                event.before_tool(call, is_shell, |variables, _| match exports {
                    Some(exports) => exports.set(variables).map(|()| None),
                    None if variables.is_empty() => Ok(None),
                    None => Err(io::Error::other("HOME is not set")),
                });
            }
            Kind::PermissionAsked => event.call().map(|call| event.permission(call))?,
            Kind::AfterTool => after_tool(&mut event)?,
            Kind::ToolFailed => tool_failed(&mut event)?,
            Kind::ToolBatch => batch(self, &mut event),
            _ => event.handle()?,
        }
        Ok(event.finish())
    }
}

fn after_tool(event: &mut Incoming<'_>) -> Result<(), String> {
    let (call, mut old) = (event.call()?, event.response());
    let result = result::succeeded(&call.name, &event.message, &old);
    results::keep_shape(&call.name, &mut old);
    let (outcome, raised) =
        event.raise_and_return(Kind::AfterTool, Payload::ToolResult { call, result });
    if let Payload::ToolResult { call, result: ToolResult { text, .. } } = raised.payload
        && let Some(new) = outcome.rewrites.result.filter(|new| new.text != text || new.is_error)
    {
        let replacement = results::replacement(&call, &old, &new.text);
        event.draft.answer.result = Some(replacement.response);
        if !replacement.shows_text {
            event.show_rewritten("result", &text, Some(new.text));
        }
    }
    Ok(())
}

fn tool_failed(event: &mut Incoming<'_>) -> Result<(), String> {
    let (call, result) = (event.call()?, result::failed(&event.message));
    let text = &result.text.clone();
    let outcome = event.raise(Kind::ToolFailed, Payload::ToolResult { call, result });
    let new = outcome.rewrites.result.map(|result| result.text);
    if new.as_ref().is_some_and(|new| !new.contains(text.as_str())) {
        event.draft.notify(
            "A hook changed the result of a failed call, which Claude Code does not allow: the model sees the original.".into(),
        );
    }
    event.show_rewritten("result", text, new);
    Ok(())
}

fn batch(agent: &Process, event: &mut Incoming<'_>) {
    let (mut message, mut all) = (Message::new(Role::Assistant, ""), Vec::new());
    for entry in event.message["tool_calls"].as_array_mut().into_iter().flatten() {
        message.calls.extend(call_in(&TABLE, entry));
        let mut result = Message::new(Role::Tool, results::joined(&entry["tool_response"]));
        result.call_id = entry["tool_use_id"].as_str().map(String::from);
        all.push(result);
    }
    all.insert(0, message.clone());
    agent.expect(all.clone());
    all.into_iter().for_each(|one| event.message_end(one));
    event.raise(Kind::RequestEnd, Payload::Message { message });
    event.raise(Kind::RequestStart, Payload::None);
}

#[cfg(test)]
mod tests;
