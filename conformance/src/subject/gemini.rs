//! Gemini CLI: headless for one prompt, and otherwise in a terminal, since it runs no tool hook for an editor.

use std::path::PathBuf;
use std::process::Command;
use std::time::{Duration, Instant};

use hookspan_core::System;
use serde_json::{Map, json};

use super::agent::{self, Kind, Session};
use super::patch::shell;
use crate::case::{Action, Call, Change, Part, Permissions, Step, Turn};
use crate::error::Fault;
use crate::model::{Request, Tools, View};
use crate::piped::Piped;
use crate::stage::Stage;
use crate::terminal::{Terminal, pasted};

pub(super) const KIND: Kind = Kind {
    system: System::Gemini,
    starts_afresh: true,
    takes_timeouts: false,
    programs: &[
        ("gemini", "npm install --global @google/gemini-cli"),
        ("node", "your system's package manager"),
    ],
    tools: |_| Box::new(GeminiTools),
    prepare,
    disarm: agent::disarm_bash,
    converse,
};

/// Gemini looks idle for a moment between a call and the next request.
const SETTLED: Duration = Duration::from_millis(1500);

fn prepare(stage: &mut Stage) -> Result<(), Fault> {
    stage.require_no_interrupt()?;
    let settings = json!({
        "security": {
            "auth": { "selectedType": "gemini-api-key" },
            "toolSandboxing": stage.case.sandbox.contains(&System::Gemini),
        },
        "general": { "enableAutoUpdate": false, "enableAutoUpdateNotification": false },
        "privacy": { "usageStatisticsEnabled": false },
        "telemetry": { "enabled": false },
        "ide": { "hasSeenNudge": true },
        "model": { "name": "gemini-2.5-pro", "disableLoopDetection": true },
        "tools": { "shell": { "enableInteractiveShell": false } },
        "mcpServers": stage.mcp_entries(),
    });
    stage.configure(".gemini/settings.json", &settings.to_string())?;
    for name in agent::custom_agents(&stage.case) {
        let text = format!("---\nname: {name}\ndescription: A helper.\n---\nHelp.\n");
        stage.configure(&format!(".gemini/agents/{name}.md"), &text)?;
    }
    let variables = [
        ("GEMINI_API_KEY", "dummy"),
        ("GOOGLE_GEMINI_BASE_URL", &stage.url),
        ("GEMINI_CLI_NO_RELAUNCH", "true"),
        ("NODE_COMPILE_CACHE", &stage.cache.to_string_lossy()),
    ];
    stage.env.extend(variables.map(|(name, value)| (name, value.into())));
    trust(stage)
}

/// Stores the trust that the case lists, as Gemini's dialog does, and otherwise waives the question.
fn trust(stage: &mut Stage) -> Result<(), Fault> {
    if stage.case.trusted.is_none() {
        stage.env.push(("GEMINI_CLI_TRUST_WORKSPACE", "true".into()));
        return Ok(());
    }
    let rule = |folder: &PathBuf| (folder.to_string_lossy().into(), json!("TRUST_FOLDER"));
    let rules: Map<_, _> = stage.trusted_folders().iter().map(rule).collect();
    Ok(stage.configure(".gemini/trustedFolders.json", &json!(rules).to_string())?)
}

fn command(stage: &Stage) -> Command {
    let mut command = agent::command(stage, System::Gemini);
    command.args((stage.case.permissions == Permissions::Granted).then_some("--yolo"));
    command
}

fn converse(kind: &Kind, stage: &Stage) -> Result<(), Fault> {
    // A headless Gemini does not offer the tools that need approval.
    let ([turn @ Turn::Prompt { text, .. }], None, Permissions::Granted) =
        (&stage.case.turns[..], stage.case.dialog, stage.case.permissions)
    else {
        return agent::converse::<Gemini<'_>>(kind, stage);
    };
    stage.model.script().begin(turn);
    let mut command = command(stage);
    command.arg(format!("--prompt={text}"));
    Piped::start(command, stage)?.finish().map(drop)
}

/// Its window's title says what it is doing.
struct Gemini<'a> {
    stage: &'a Stage,
    terminal: Terminal,
}

impl Gemini<'_> {
    fn watch_for(&mut self, time: Duration) -> Result<(), Fault> {
        let start = Instant::now();
        while start.elapsed() < time {
            self.terminal.watch("a moment")?;
        }
        Ok(())
    }

    /// An Enter that comes too soon after other keys counts as pasted.
    fn submit(&mut self, text: &str) -> Result<(), Fault> {
        let start = text.split_whitespace().next().unwrap_or_default();
        self.terminal.screen.forget();
        // Gemini draws its input box before it takes keys, so the line may have to be typed anew.
        while !self.terminal.screen.shows(start) {
            self.terminal.press(&format!("\x15{}", pasted(text)));
            let typed = Instant::now();
            while !self.terminal.screen.shows(start) && typed.elapsed() < SETTLED * 4 {
                self.terminal.watch(&format!("`{start}` on the screen"))?;
            }
        }
        self.watch_for(SETTLED / 2)?;
        self.terminal.press("\r");
        Ok(())
    }

    fn settle(&mut self) -> Result<(), Fault> {
        let mut busy = Instant::now();
        while busy.elapsed() < SETTLED {
            self.terminal.watch("the end of the turn")?;
            if self.terminal.screen.is_titled("Action Required") {
                let approved = self.stage.case.dialog.is_some() && self.stage.answer_dialog()?;
                self.watch_for(SETTLED / 2)?;
                self.terminal.press(if approved { "\r" } else { "\x1b" });
                self.watch_for(SETTLED)?;
                busy = Instant::now();
            } else if !self.terminal.screen.is_titled("Ready") {
                busy = Instant::now();
            }
        }
        Ok(())
    }
}

impl<'a> Session<'a> for Gemini<'a> {
    fn start(_: &Kind, stage: &'a Stage, resume: bool) -> Result<Self, Fault> {
        let mut command = command(stage);
        command.args(["--resume", "latest"].into_iter().filter(|_| resume));
        let mut gemini =
            Self { stage, terminal: Terminal::start(command, stage.deadline, &stage.output)? };
        gemini.terminal.wait_for("Type your message")?;
        gemini.settle().map(|()| gemini)
    }

    fn play(&mut self, turn: &Turn, _next: Option<&Turn>) -> Result<(), Fault> {
        let titles = self.terminal.screen.titles;
        self.submit(match turn {
            Turn::Prompt { text, .. } => text,
            Turn::Compact => "/compress",
            Turn::NewSession => "/clear",
            Turn::Send(_) | Turn::Resume | Turn::SecondSession | Turn::WaitFor(_) => return Ok(()),
        })?;
        // A prompt that comes while Gemini is still starting waits, and the title says "Ready" meanwhile.
        let sent = Instant::now();
        let is_prompt = matches!(turn, Turn::Prompt { .. });
        while is_prompt && self.terminal.screen.titles == titles && sent.elapsed() < SETTLED * 8 {
            self.terminal.watch("the start of the turn")?;
        }
        self.settle()
    }

    fn idle(&mut self, awaited: &str) -> Result<(), Fault> {
        self.terminal.watch(awaited)
    }

    fn quit(mut self) -> Result<(), Fault> {
        self.submit("/quit")?;
        self.terminal.wait_for_exit().map(drop)
    }
}

struct GeminiTools;

impl Tools for GeminiTools {
    fn calls(&self, step: &Step, view: &View<'_>) -> Vec<Call> {
        let (None, Some(action)) = (step.via.get(&System::Gemini), &step.action) else {
            let own = step.via.get(&System::Gemini).cloned();
            return own.map(|call| with_process_id(call, view.request)).into_iter().collect();
        };
        vec![match action {
            Action::Run { command, .. } => run(command),
            Action::Read(path) => Call::new("read_file", json!({ "file_path": path })),
            Action::Change(one) => change(one),
            Action::Patch(changes) => return changes.iter().map(change).collect(),
            Action::Grep { pattern, path } => {
                Call::new("grep_search", json!({ "pattern": pattern, "dir_path": path }))
            }
            Action::Glob(pattern) => Call::new("glob", json!({ "pattern": pattern })),
            Action::Delegate { task, agent, .. } => {
                let agent = match agent.as_deref() {
                    None | Some("general-purpose") => "generalist",
                    Some("Explore") => "codebase_investigator",
                    Some(other) => other,
                };
                Call::new("invoke_agent", json!({ "prompt": task, "agent_name": agent }))
            }
            Action::Mcp { server, tool, input } => {
                Call { name: format!("mcp_{server}_{tool}"), input: input.clone() }
            }
            Action::Tool(call) => call.clone(),
        }]
    }

    fn closing_call(&self, text: &str, request: &Request) -> Option<Call> {
        let tools = request.body["tools"][0]["functionDeclarations"].as_array()?;
        let closing = tools.iter().find(|tool| tool["name"] == "complete_task")?.to_string();
        let result = if closing.contains("\"response\"") {
            json!({ "response": text })
        } else {
            json!(text)
        };
        Some(Call::new("complete_task", json!({ "result": result })))
    }
}

/// Puts the id of the last command that went into the background in place of `{{pid}}`.
fn with_process_id(mut call: Call, request: &Request) -> Call {
    if call.input["pid"] == "{{pid}}" {
        let text = request.text(Some(Part::Messages));
        let rest = text.rsplit("PID: ").next().unwrap_or_default();
        let digits: String = rest.chars().take_while(char::is_ascii_digit).collect();
        call.input["pid"] = json!(digits.parse::<u32>().ok());
    }
    call
}

fn run(command: &str) -> Call {
    Call::new("run_shell_command", json!({ "command": command }))
}

fn change(change: &Change) -> Call {
    match change {
        Change::Write { path, content } => {
            Call::new("write_file", json!({ "file_path": path, "content": content }))
        }
        Change::Edit { path, old, new } => {
            let input = json!({ "file_path": path, "instruction": "Edit it.", "old_string": old, "new_string": new });
            Call::new("replace", input)
        }
        Change::Move { path, to } => run(&shell("mv", &[path, to])),
        Change::Delete { path } => run(&shell("rm", &[path])),
    }
}
