//! omp, driven in print mode for a single prompt and over its rpc protocol for anything more.

mod interface;
mod start;
pub(super) mod tools;

use std::time::{Duration, Instant};

use hookspan_core::System;
use serde_json::{Value, json};

use self::start::{command, silent_end};
use super::agent::{self, Kind, Session};
use crate::case::{Permissions, Turn};
use crate::error::Fault;
use crate::piped::Piped;
use crate::stage::{Stage, write};

pub(super) const KIND: Kind = Kind {
    system: System::Omp,
    starts_afresh: true,
    takes_timeouts: true,
    programs: &[
        ("omp", "npm install --global @oh-my-pi/pi-coding-agent"),
        ("bun", "npm install --global bun"),
    ],
    tools: |case| Box::new(tools::OmpTools(case.edit_mode)),
    prepare,
    disarm,
    converse,
};

const STATE_INTERVAL: Duration = Duration::from_millis(250);

/// No rpc command moves in the session tree, so a case that does gets this module's `/go-back`.
const NAVIGATOR: &str = "export default (pi) => pi.registerCommand('go-back', {
  async handler(_, ctx) {
    const prompt = ctx.sessionManager.getBranch().findLast((entry) => entry.message?.role === 'user');
    await ctx.navigateTree(prompt.id);
  },
});";

fn prepare(stage: &mut Stage) -> Result<(), Fault> {
    let model = json!({ "id": "scripted", "contextWindow": 200_000, "maxTokens": 8192, "input": ["text", "image"] });
    let provider = json!({
        "baseUrl": stage.url, "api": "anthropic-messages", "auth": "apiKey", "apiKey": "dummy", "models": [model],
    });
    // omp asks the model without waiting for its MCP servers.
    stage.model.script().awaited = stage.mcp_listed();
    let asks = stage.case.permissions == Permissions::Asked;
    let mut config = json!({
        "tools": { "approvalMode": if asks { "always-ask" } else { "yolo" } },
        "edit": { "mode": stage.case.edit_mode },
        "async": { "enabled": false },
        "compaction": { "keepRecentTokens": 1, "methodOrder": ["soft"] },
        "modelRoles": { "default": "mock/scripted" },
        "startup": { "checkUpdate": false },
    });
    if stage.case.has_tag("default-approvals") {
        config["tools"] = json!({});
    }
    // JSON is YAML.
    let models = json!({ "providers": { "mock": provider } });
    for folder in user_folders(stage) {
        stage.configure(&format!("{folder}/models.yml"), &models.to_string())?;
        if !stage.home.join(&folder).join("config.yaml").exists() {
            stage.configure(&format!("{folder}/config.yml"), &config.to_string())?;
        }
    }
    Ok(())
}

/// Each folder in `HOME` that the case may make omp use: a profile's, or any that is named `agent`.
fn user_folders(stage: &Stage) -> Vec<String> {
    let profile = stage.case.env.get("OMP_PROFILE").map(|name| format!(".omp/profiles/{name}"));
    let named = stage.case.home.0.keys().filter_map(|file| file.split_once("/agent/"));
    let roots = named.map(|(root, _)| root).chain([".omp"]).chain(profile.as_deref());
    roots.map(|root| format!("{root}/agent")).collect()
}

fn disarm(stage: &mut Stage, instead: &str) -> Result<(), Fault> {
    stage.env.push(("PI_SHELL_PREFIX", instead.into()));
    Ok(())
}

fn converse(kind: &Kind, stage: &Stage) -> Result<(), Fault> {
    if stage.case.has_tag("terminal") {
        return agent::converse::<interface::Interface<'_>>(kind, stage);
    }
    let attended = stage.case.dialog.is_some() || stage.interrupt_at().is_some();
    let ([turn @ Turn::Prompt { text, .. }], false) = (&stage.case.turns[..], attended) else {
        return agent::converse::<Rpc<'_>>(kind, stage);
    };
    stage.model.script().begin(turn);
    let mut command = command(stage);
    command.args(["-p", "--", text]);
    let (status, _) = Piped::start(command, stage)?.finish()?;
    // Status 1 is also how omp reports a turn that a hook aborted.
    let has_asked = !stage.model.script().requests.is_empty();
    let aborted = status.code() == Some(1)
        && (has_asked || stage.output.text().contains("Interrupted by user"));
    if status.success() || aborted {
        Ok(())
    } else {
        Err(Fault::Quit(format!("omp crashed ({status})")))
    }
}

struct Rpc<'a> {
    stage: &'a Stage,
    process: Piped<'a>,
    /// Whether omp has announced the end of the current prompt.
    ended: bool,
}

impl Rpc<'_> {
    /// The next message, after answering it if it is a dialog.
    fn next_message(&mut self, awaited: &str) -> Result<Value, Fault> {
        let message = self.process.message(awaited)?;
        match message["type"].as_str() {
            Some("agent_start") => self.ended = false,
            Some("agent_end") => self.ended = message["isTerminal"] != false,
            Some("prompt_result") => self.ended = true,
            Some("extension_ui_request") => self.answer(&message)?,
            _ => {}
        }
        Ok(message)
    }

    fn answer(&mut self, dialog: &Value) -> Result<(), Fault> {
        let (key, value) = match dialog["method"].as_str() {
            Some("confirm") => ("confirmed", json!(self.stage.answer_dialog()?)),
            Some("select") => {
                let options = dialog["options"].as_array().map_or(&[][..], Vec::as_slice);
                (
                    "value",
                    json!(if self.stage.answer_dialog()? {
                        options.first()
                    } else {
                        options.last()
                    }),
                )
            }
            Some("input" | "editor") => ("cancelled", json!(true)),
            _ => return Ok(()),
        };
        self.process
            .send(&json!({ "type": "extension_ui_response", "id": dialog["id"], key: value }));
        Ok(())
    }

    /// Sends a command and gives the data of its response.
    fn ask(&mut self, command: &Value) -> Result<Value, Fault> {
        self.process.send(command);
        loop {
            let mut message = self.next_message(&format!("the response to {}", command["type"]))?;
            if message["type"] == "response" && message["command"] == command["type"] {
                return Ok(message["data"].take());
            }
        }
    }

    fn prompt(&mut self, text: &str) -> Result<(), Fault> {
        let mut interrupt_at = self.stage.interrupt_at();
        self.ended = false;
        self.ask(&json!({ "type": "prompt", "message": text }))?;
        let mut last_busy = Instant::now();
        loop {
            let asked = Instant::now();
            let had_ended = self.ended;
            while asked.elapsed() < STATE_INTERVAL && self.ended == had_ended {
                self.next_message("the end of the turn")?;
            }
            if interrupt_at.take_if(|path| path.exists()).is_some() {
                self.ask(&json!({ "type": "abort" }))?;
            }
            let state = self.ask(&json!({ "type": "get_state" }))?;
            if state["isStreaming"] == true || state["isCompacting"] == true {
                last_busy = Instant::now();
            } else if self.ended || last_busy.elapsed() > silent_end(self.stage) {
                return Ok(());
            }
        }
    }
}

impl<'a> Session<'a> for Rpc<'a> {
    fn start(_: &Kind, stage: &'a Stage, resume: bool) -> Result<Self, Fault> {
        let mut command = command(stage);
        command.args(["--mode", "rpc"]).args(resume.then_some("--continue"));
        if stage.case.turns.iter().any(Turn::navigates_tree) {
            let module = stage.root.join("navigator.ts");
            write(&module, NAVIGATOR)?;
            command.arg("--extension").arg(module);
        }
        let mut rpc = Self { stage, process: Piped::start(command, stage)?, ended: false };
        while rpc.next_message("omp to be ready")?["type"] != "ready" {}
        Ok(rpc)
    }

    fn play(&mut self, turn: &Turn, _next: Option<&Turn>) -> Result<(), Fault> {
        let command = match turn {
            Turn::Prompt { text, .. } => return self.prompt(text),
            Turn::Compact => json!({ "type": "compact" }),
            Turn::NewSession => json!({ "type": "new_session" }),
            // Entry ids are random, so a case cannot name one: it gets the last prompt's.
            Turn::Send(command) if *command == json!({ "type": "branch" }) => {
                let prompts = self.ask(&json!({ "type": "get_branch_messages" }))?;
                let last = prompts["messages"].as_array().and_then(|prompts| prompts.last());
                json!({ "type": "branch", "entryId": last.map(|prompt| &prompt["entryId"]) })
            }
            Turn::Send(_) if turn.navigates_tree() => return self.prompt("/go-back"),
            Turn::Send(command) => command.clone(),
            Turn::Resume | Turn::SecondSession | Turn::WaitFor(_) => return Ok(()),
        };
        self.ask(&command).map(drop)
    }

    fn idle(&mut self, awaited: &str) -> Result<(), Fault> {
        self.next_message(awaited).map(drop)
    }

    fn quit(self) -> Result<(), Fault> {
        let (status, _) = self.process.finish()?;
        if status.success() { Ok(()) } else { Err(Fault::Quit(format!("omp crashed ({status})"))) }
    }
}
