//! An agent that is driven over the Agent Client Protocol, as an editor drives it.

use std::fs;
use std::thread::sleep;
use std::time::{Duration, Instant};

use hookspan_core::System;
use serde_json::{Value, json};

use super::agent::{self, Kind, Session};
use crate::case::Turn;
use crate::error::Fault;
use crate::model::await_files;
use crate::piped::Piped;
use crate::process::{TICK, stage_processes};
use crate::stage::Stage;

const EXIT_WAIT: Duration = Duration::from_secs(5);
/// How long a dialog stays open with nobody there. An agent may ask its hooks meanwhile.
const UNATTENDED: Duration = Duration::from_secs(3);

pub(super) struct Acp<'a> {
    stage: &'a Stage,
    process: Piped<'a>,
    session: Value,
}

impl<'a> Acp<'a> {
    fn open(&mut self, last: Option<String>) -> Result<(), Fault> {
        let mut params = json!({ "cwd": self.stage.start, "mcpServers": [] });
        let method = if last.is_some() { "session/load" } else { "session/new" };
        last.iter().for_each(|id| params["sessionId"] = json!(id));
        let reply = self.request(method, params)?;
        if let Some(error) = reply.get("error") {
            return Err(Fault::Quit(format!("the subject refused {method}: {error}")));
        }
        let id =
            last.or(reply["result"]["sessionId"].as_str().map(String::from)).unwrap_or_default();
        self.session = json!(id);
        Ok(fs::write(self.stage.root.join("session"), id)?)
    }

    /// The next message, after answering it if it asks for approval.
    fn next_message(&mut self, awaited: &str) -> Result<Value, Fault> {
        let message = self.process.message(awaited)?;
        if message["method"] == "session/request_permission" {
            let is_attended = self.stage.case.dialog.is_some();
            if !is_attended {
                sleep(UNATTENDED);
            }
            let approved = is_attended && self.stage.answer_dialog()?;
            let kind = if approved { "allow_once" } else { "reject_once" };
            let mut options = message["params"]["options"].as_array().into_iter().flatten();
            let option = options.find(|one| one["kind"] == kind).map(|one| &one["optionId"]);
            let outcome = json!({ "outcome": { "outcome": "selected", "optionId": option } });
            self.process.send(&json!({ "jsonrpc": "2.0", "id": message["id"], "result": outcome }));
        }
        Ok(message)
    }

    /// The whole reply, since a turn that ends in an error has still been played.
    fn request(&mut self, method: &str, params: Value) -> Result<Value, Fault> {
        self.process
            .send(&json!({ "jsonrpc": "2.0", "id": method, "method": method, "params": params }));
        loop {
            let message = self.next_message(method)?;
            if message["id"] == method {
                return Ok(message);
            }
        }
    }
}

impl<'a> Session<'a> for Acp<'a> {
    fn start(kind: &Kind, stage: &'a Stage, resume: bool) -> Result<Self, Fault> {
        let mut command = agent::command(stage, kind.system);
        command.args(&stage.args);
        let mut agent =
            Self { stage, process: Piped::start(command, stage)?, session: Value::Null };
        agent.request("initialize", json!({ "protocolVersion": 1, "clientCapabilities": {} }))?;
        let last = resume.then(|| fs::read_to_string(stage.root.join("session"))).transpose()?;
        agent.open(last)?;
        if kind.system == System::Opencode {
            // Version 2 settles which tools exist when it asks the model, and does not wait for its MCP servers.
            await_files(&stage.mcp_listed());
        }
        Ok(agent)
    }

    fn idle(&mut self, awaited: &str) -> Result<(), Fault> {
        self.next_message(awaited).map(drop)
    }

    fn play(&mut self, turn: &Turn, _next: Option<&Turn>) -> Result<(), Fault> {
        let text = match turn {
            Turn::Prompt { text, .. } => text,
            Turn::Compact => "/compact",
            Turn::NewSession => return self.open(None),
            Turn::Send(_) | Turn::Resume | Turn::SecondSession | Turn::WaitFor(_) => return Ok(()),
        };
        let params =
            json!({ "sessionId": self.session, "prompt": [{ "type": "text", "text": text }] });
        self.request("session/prompt", params).map(drop)
    }

    /// An agent may exit before the hooks on the session's end are done.
    fn quit(mut self) -> Result<(), Fault> {
        self.process.wait()?;
        let left = Instant::now();
        while left.elapsed() < EXIT_WAIT && stage_processes(&self.stage.root).next().is_some() {
            sleep(TICK);
        }
        Ok(())
    }
}
