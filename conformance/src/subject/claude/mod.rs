//! Claude Code, driven headless over its stream of JSON lines.

mod managed;
pub(super) mod tools;

use hookspan_core::System;
use serde_json::{Value, json};

use super::agent::{self, Kind, Session};
use crate::case::{Permissions, Turn};
use crate::error::Fault;
use crate::piped::Piped;
use crate::stage::Stage;

pub(super) const KIND: Kind = Kind {
    system: System::Claude,
    starts_afresh: true,
    takes_timeouts: true,
    programs: &[("claude", "npm install --global @anthropic-ai/claude-code")],
    tools: |_| Box::new(tools::ClaudeTools),
    prepare,
    disarm,
    converse: |kind, stage| agent::converse::<Claude<'_>>(kind, stage),
};

/// Glob and Grep are offered only when they are named, and never ask.
const SEARCH_TOOLS: [&str; 2] = ["Glob", "Grep"];
const USUAL_TOOLS: [&str; 6] = ["Bash", "Read", "Write", "Edit", "Agent", "mcp__hookspan"];

fn prepare(stage: &mut Stage) -> Result<(), Fault> {
    let fixed = [
        ("ANTHROPIC_API_KEY", "dummy"),
        ("CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC", "1"),
        ("DISABLE_AUTOUPDATER", "1"),
        ("DISABLE_TELEMETRY", "1"),
    ];
    stage.env.extend(fixed.map(|(name, value)| (name, value.into())));
    stage.env.push(("ANTHROPIC_BASE_URL", stage.url.clone()));
    Ok(())
}

fn disarm(stage: &mut Stage, instead: &str) -> Result<(), Fault> {
    let file = stage.root.join("instead.sh");
    std::fs::write(&file, instead)?;
    stage.env.push(("CLAUDE_ENV_FILE", file.to_string_lossy().into()));
    Ok(())
}

/// The tools to approve by name, because Claude Code refuses to skip permissions for root.
fn allowed_tools(stage: &Stage) -> String {
    let mut allowed = SEARCH_TOOLS.map(String::from).to_vec();
    if stage.case.permissions == Permissions::Granted {
        allowed.extend(USUAL_TOOLS.map(String::from));
        allowed.extend(stage.case.mcp.keys().map(|server| format!("mcp__{server}")));
        let native =
            stage.case.calls().into_iter().filter_map(|step| step.via.get(&System::Claude));
        allowed.extend(native.map(|call| call.name.clone()));
    }
    allowed.join(",")
}

fn control(request: &Value) -> Value {
    json!({ "type": "control_request", "request_id": "case", "request": request })
}

struct Claude<'a> {
    stage: &'a Stage,
    process: Piped<'a>,
}

impl Claude<'_> {
    /// The next message, after answering it if it asks for permission.
    fn next_message(&mut self, awaited: &str) -> Result<Value, Fault> {
        let message = self.process.message(awaited)?;
        if message["type"] == "control_request" {
            let request = &message["request"];
            let answer = match (request["subtype"] == "can_use_tool", self.stage.answer_dialog()?) {
                (true, true) => json!({ "behavior": "allow", "updatedInput": request["input"] }),
                (true, false) => json!({ "behavior": "deny", "message": "The user refused." }),
                (false, approved) => {
                    json!({ "action": if approved { "accept" } else { "decline" } })
                }
            };
            let response = json!({ "subtype": "success", "request_id": message["request_id"], "response": answer });
            self.process.send(&json!({ "type": "control_response", "response": response }));
        }
        Ok(message)
    }

    fn exchange(&mut self, message: &Value, closing: &str) -> Result<(), Fault> {
        let mut interrupt_at = self.stage.interrupt_at();
        self.process.send(message);
        while self.next_message("the end of the turn")?["type"] != closing {
            if interrupt_at.take_if(|path| path.exists()).is_some() {
                self.process.send(&control(&json!({ "subtype": "interrupt" })));
            }
        }
        Ok(())
    }

    fn say(&mut self, text: &str) -> Result<(), Fault> {
        self.exchange(
            &json!({ "type": "user", "message": { "role": "user", "content": text } }),
            "result",
        )
    }
}

impl<'a> Session<'a> for Claude<'a> {
    fn start(_: &Kind, stage: &'a Stage, resume: bool) -> Result<Self, Fault> {
        let mut command = agent::command(stage, System::Claude);
        command.args([
            "-p",
            "--verbose",
            "--input-format",
            "stream-json",
            "--output-format",
            "stream-json",
        ]);
        if !command.get_args().any(|arg| arg == "--permission-mode") {
            command.args(["--permission-mode", "default"]);
        }
        command.args(["--allowedTools", &allowed_tools(stage)]);
        if stage.case.sandbox.contains(&System::Claude) {
            let settings = json!({ "sandbox": { "enabled": true, "failIfUnavailable": true } });
            command.args(["--settings", &settings.to_string()]);
        }
        if stage.case.dialog.is_some() {
            command.args(["--permission-prompt-tool", "stdio"]);
        }
        command.args(stage.case.plugin_dirs.iter().flat_map(|folder| ["--plugin-dir", folder]));
        command.args(resume.then_some("--continue"));
        Ok(Self { stage, process: Piped::start(managed::wrap(command, stage)?, stage)? })
    }

    fn play(&mut self, turn: &Turn, _next: Option<&Turn>) -> Result<(), Fault> {
        match turn {
            Turn::Prompt { text, .. } => self.say(text),
            Turn::Compact => self.say("/compact"),
            Turn::NewSession => self.say("/clear"),
            Turn::Send(request) => self.exchange(&control(request), "control_response"),
            Turn::Resume | Turn::SecondSession | Turn::WaitFor(_) => Ok(()),
        }
    }

    fn idle(&mut self, awaited: &str) -> Result<(), Fault> {
        self.next_message(awaited).map(drop)
    }

    fn quit(self) -> Result<(), Fault> {
        // Status 1 only says that the last turn ended in an error, as a hook may well cause.
        match self.process.finish()?.0 {
            status if matches!(status.code(), Some(0 | 1)) => Ok(()),
            status => Err(Fault::Quit(format!("claude crashed ({status})"))),
        }
    }
}
