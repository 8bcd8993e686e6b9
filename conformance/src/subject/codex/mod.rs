//! Codex, driven through its app server, with every hook approved as a user would.

pub(super) mod tools;

use std::fs;
use std::path::PathBuf;

use hookspan_core::System;
use serde_json::{Map, Value, json};

use self::tools::CodexTools;
use super::agent::{self, Kind, Session};
use crate::case::{Permissions, Turn};
use crate::error::Fault;
use crate::piped::Piped;
use crate::stage::{Stage, write};

pub(super) const KIND: Kind = Kind {
    system: System::Codex,
    starts_afresh: true,
    takes_timeouts: false,
    programs: &[
        ("codex", "npm install --global @openai/codex"),
        ("node", "your system's package manager"),
    ],
    tools: |_| Box::new(CodexTools::OfModel),
    prepare,
    disarm,
    converse: |kind, stage| agent::converse::<Codex<'_>>(kind, stage),
};

/// Puts `settings` before those of the case, since they would otherwise end up inside its last table.
fn configure(stage: &Stage, settings: &str) -> Result<(), Fault> {
    let file = stage.home.join(".codex/config.toml");
    Ok(write(&file, format!("{settings}{}", fs::read_to_string(&file).unwrap_or_default()))?)
}

fn prepare(stage: &mut Stage) -> Result<(), Fault> {
    agent::require_person(stage)?;
    stage.require_no_interrupt()?;
    let url = json!(stage.url);
    let model = tools::model_setting(&stage.case);
    let plugins = stage.case.has_tag("plugins");
    let mut settings = format!(
        r#"{model}
model_provider = "scripted"
check_for_update_on_startup = false
analytics.enabled = false
feedback.enabled = false
features = {{ apps = false, plugins = {plugins}, shell_snapshot = false }}
model_providers.scripted = {{ name = "scripted", base_url = {url}, wire_api = "responses", request_max_retries = 0, stream_max_retries = 0 }}
"#
    );
    for folder in stage.trusted_folders() {
        settings += &format!("projects.{}.trust_level = \"trusted\"\n", json!(folder));
    }
    for (name, words) in stage.mcp_servers() {
        let command = json!(words[0]);
        let args = json!(words[1..]);
        settings += &format!(
            "mcp_servers.{} = {{ command = {command}, args = {args}, required = true }}\n",
            json!(name)
        );
    }
    for name in agent::custom_agents(&stage.case) {
        settings += &format!("agents.{}.description = \"A helper.\"\n", json!(name));
    }
    configure(stage, &settings)
}

/// These variables reach the model's commands, and no hook.
fn disarm(stage: &mut Stage, instead: &str) -> Result<(), Fault> {
    let file = stage.root.join("instead/.zshenv");
    write(&file, instead)?;
    let folder = json!(file.parent());
    let file = json!(file);
    configure(
        stage,
        &format!("shell_environment_policy.set = {{ BASH_ENV = {file}, ZDOTDIR = {folder} }}\n"),
    )
}

struct Codex<'a> {
    stage: &'a Stage,
    process: Piped<'a>,
    thread: Value,
    /// Whether the thread's last turn has ended.
    is_idle: bool,
}

impl Codex<'_> {
    /// The next message, after answering it if it asks for approval.
    fn next_message(&mut self, awaited: &str) -> Result<Value, Fault> {
        let message = self.process.message(awaited)?;
        if message["method"].is_string() && !message["id"].is_null() {
            let approved = self.stage.case.dialog.is_some() && self.stage.answer_dialog()?;
            let word = if approved { "accept" } else { "decline" };
            self.process.send(
                &json!({ "id": message["id"], "result": { "decision": word, "action": word } }),
            );
        }
        self.is_idle |=
            message["method"] == "turn/completed" && message["params"]["threadId"] == self.thread;
        Ok(message)
    }

    fn request(&mut self, method: &str, params: Value) -> Result<Value, Fault> {
        self.process.send(&json!({ "id": method, "method": method, "params": params }));
        loop {
            let mut message = self.next_message(method)?;
            match (message["id"] == method, message.get("error")) {
                (true, Some(error)) => {
                    return Err(Fault::Quit(format!("codex refused {method}: {error}")));
                }
                (true, None) => return Ok(message["result"].take()),
                _ => {}
            }
        }
    }

    /// Codex's terminal interface asks the system for its folder, and so gets it without links.
    fn folder(&self) -> Result<PathBuf, Fault> {
        Ok(self.stage.start.canonicalize()?)
    }

    fn approve_hooks(&mut self) -> Result<(), Fault> {
        let listed = self.request("hooks/list", json!({ "cwds": [self.folder()?] }))?;
        let approval = |hook: &Value| {
            Some((hook["key"].as_str()?.into(), json!({ "trusted_hash": hook["currentHash"] })))
        };
        let state: Map<_, _> = listed["data"][0]["hooks"]
            .as_array()
            .into_iter()
            .flatten()
            .filter_map(approval)
            .collect();
        let edit = json!({ "keyPath": "hooks.state", "value": state, "mergeStrategy": "upsert" });
        self.request("config/batchWrite", json!({ "edits": [edit] })).map(drop)
    }

    fn open_thread(&mut self, method: &str, mut params: Value) -> Result<(), Fault> {
        let is_granted = self.stage.case.permissions == Permissions::Granted;
        params["approvalPolicy"] = if is_granted { "never" } else { "untrusted" }.into();
        params["cwd"] = json!(self.folder()?);
        let is_sandboxed = self.stage.case.sandbox.contains(&System::Codex);
        params["sandbox"] =
            if is_sandboxed { "workspace-write" } else { "danger-full-access" }.into();
        self.thread = self.request(method, params)?["thread"]["id"].take();
        Ok(fs::write(self.stage.root.join("thread"), self.thread.as_str().unwrap_or_default())?)
    }

    fn turn(&mut self, method: &str, mut params: Value) -> Result<(), Fault> {
        params["threadId"] = self.thread.clone();
        self.is_idle = false;
        self.request(method, params)?;
        while !self.is_idle {
            self.next_message("the end of the turn")?;
        }
        Ok(())
    }
}

impl<'a> Session<'a> for Codex<'a> {
    fn start(_: &Kind, stage: &'a Stage, resume: bool) -> Result<Self, Fault> {
        let mut command = agent::command(stage, System::Codex);
        command.arg("app-server");
        let mut codex = Self {
            stage,
            process: Piped::start(command, stage)?,
            thread: Value::Null,
            is_idle: true,
        };
        codex.request(
            "initialize",
            json!({ "clientInfo": { "name": "hookspan", "version": "0" } }),
        )?;
        codex.process.send(&json!({ "method": "initialized" }));
        if !stage.case.unapproved {
            codex.approve_hooks()?;
        }
        if resume {
            codex.open_thread(
                "thread/resume",
                json!({ "threadId": fs::read_to_string(stage.root.join("thread"))? }),
            )?;
        } else {
            codex.open_thread("thread/start", json!({}))?;
        }
        Ok(codex)
    }

    fn play(&mut self, turn: &Turn, _next: Option<&Turn>) -> Result<(), Fault> {
        match turn {
            Turn::Prompt { text, .. } => {
                self.turn("turn/start", json!({ "input": [{ "type": "text", "text": text }] }))
            }
            Turn::Compact => self.turn("thread/compact/start", json!({})),
            Turn::NewSession => {
                self.open_thread("thread/start", json!({ "sessionStartSource": "clear" }))
            }
            Turn::Send(_) | Turn::Resume | Turn::SecondSession | Turn::WaitFor(_) => Ok(()),
        }
    }

    fn idle(&mut self, awaited: &str) -> Result<(), Fault> {
        self.next_message(awaited).map(drop)
    }

    /// Codex's windows are threads of one server, and a thread ends when it is archived.
    fn play_beside(&mut self, _: &Kind, stage: &'a Stage, prompt: &Turn) -> Result<(), Fault> {
        let first = self.thread.clone();
        self.open_thread("thread/start", json!({}))?;
        self.play(prompt, None)?;
        self.request("thread/archive", json!({ "threadId": self.thread }))?;
        self.thread = first;
        Ok(fs::write(stage.root.join("thread"), self.thread.as_str().unwrap_or_default())?)
    }

    fn quit(self) -> Result<(), Fault> {
        match self.process.finish()?.0 {
            status if status.success() => Ok(()),
            status => Err(Fault::Quit(format!("codex crashed ({status})"))),
        }
    }
}
