//! A throwaway project with hooks, and the processes that agents would start in it.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::PathBuf;
use std::process::Command;

use anyhow::{Context, Result};
use serde_json::{Value, json};

use super::Bench;
use super::race::Process;

pub(super) const SETTINGS: &str = ".claude/settings.json";

/// The same guard as a command, an omp module and an Aru plugin: it blocks `forbidden`.
pub(super) const CLAUDE_GUARD: &str =
    "read -r call; case $call in *forbidden*) echo no >&2; exit 2; esac";
pub(super) const OMP_GUARD: (&str, &str) =
    (".omp/hooks/pre/guard.ts", include_str!("../../../fixtures/bench/guard.ts"));
pub(super) const ARU_GUARD: (&str, &str) =
    (".aru/plugins/guard.py", include_str!("../../../fixtures/bench/guard.py"));

/// Settings with `idle` hooks that a shell call does not match, and then `commands`, which it does.
/// One in five of the former has a regex.
pub(super) fn settings(idle: usize, commands: &[String]) -> String {
    let group = |matcher: &str, command: &str| json!({"matcher": matcher, "hooks": [{"type": "command", "command": command}]});
    let matchers = ["Edit|Write", "Read", "WebFetch", "Glob|Grep"];
    let idle = (0..idle).map(|number| {
        let regex = format!("mcp__server{number}__.*");
        group(matchers.get(number % 5).unwrap_or(&regex.as_str()), &format!("exit 2 # {number}"))
    });
    let groups: Vec<_> = idle.chain(commands.iter().map(|one| group("Bash", one))).collect();
    format!("{:#}\n", json!({"hooks": {"PreToolUse": groups}}))
}

/// `count` commands that do the same. Equal ones would run once.
pub(super) fn copies(count: usize, command: &str) -> Vec<String> {
    (0..count).map(|number| format!("{command} # {number}")).collect()
}

pub(super) struct Scene<'a> {
    bench: &'a Bench,
    base: tempfile::TempDir,
    /// `$XDG_RUNTIME_DIR`, which is in memory on a Linux desktop or server.
    runtime: tempfile::TempDir,
    pub(super) project: PathBuf,
}

impl<'a> Scene<'a> {
    pub(super) fn new(bench: &'a Bench, files: &[(&str, &str)]) -> Result<Self> {
        let base = tempfile::tempdir()?;
        let project = base.path().canonicalize()?.join("project");
        fs::create_dir(base.path().join("home"))?;
        fs::create_dir(&project)?;
        for (name, text) in files {
            let path = project.join(name);
            fs::create_dir_all(path.parent().unwrap_or(&project))?;
            fs::write(&path, text)?;
            if text.starts_with("#!") {
                fs::set_permissions(path, fs::Permissions::from_mode(0o755))?;
            }
        }
        let runtime = tempfile::tempdir_in("/dev/shm").or_else(|_| tempfile::tempdir())?;
        Ok(Self { bench, base, runtime, project })
    }

    /// A project whose hooks are bridged to `hosts`.
    pub(super) fn bridged(bench: &'a Bench, files: &[(&str, &str)], hosts: &str) -> Result<Self> {
        let scene = Self::new(bench, files)?;
        scene.hookspan(&format!("migrate --to {hosts} --allow-weaker"), "Changed").time()?;
        Ok(scene)
    }

    pub(super) fn home(&self) -> PathBuf {
        self.base.path().join("home")
    }

    /// A line for `sh -c`, with the environment that Claude Code would give it. Workers take
    /// this process for their agent.
    pub(super) fn shell(&self, line: &str) -> Command {
        let mut command = Command::new("/bin/sh");
        command.args(["-c", line]).current_dir(&self.project).env_clear();
        command.env("PATH", &self.bench.path).env("HOME", self.home());
        command.env("HOOKSPAN_BIN", &self.bench.binary).env("XDG_RUNTIME_DIR", self.runtime.path());
        command.env("CLAUDE_PROJECT_DIR", &self.project);
        command.envs(
            ["CLAUDE_PID", "HOOKSPAN_AGENT_PID"].map(|name| (name, std::process::id().to_string())),
        );
        command
    }

    /// A program with its arguments, started through `sh -c exec`.
    pub(super) fn exec(&self, words: &str, prints: &'static str) -> Process {
        Process { command: self.shell(&format!("exec {words}")), input: String::new(), prints }
    }

    pub(super) fn hookspan(&self, args: &str, prints: &'static str) -> Process {
        self.exec(&format!(r#""$HOOKSPAN_BIN" {args}"#), prints)
    }

    /// A host's bridge, before it has been sent anything.
    pub(super) fn bridge(&self, host: &str, prints: &'static str) -> Process {
        self.hookspan(&format!("hook --host {host} --manifest .hookspan/{host}.json"), prints)
    }

    /// A host's bridge with one call to answer. It prints `prints`.
    fn bridge_once(&self, host: &str, call: &Call, prints: &'static str) -> Process {
        Process { input: self.message(host, call), ..self.bridge(host, prints) }
    }

    /// The same, but under Claude Code through the shell line that is registered there.
    pub(super) fn hook(&self, host: &str, call: &Call, prints: &'static str) -> Result<Process> {
        let mut process = self.bridge_once(host, call, prints);
        if host == "claude" {
            process.command = self.registered(call.event())?;
        }
        Ok(process)
    }

    pub(super) fn fire(&self, call: &Call, prints: &'static str) -> Process {
        let mut process = self.hookspan("fire PreToolUse --tool Bash --input -", prints);
        process.input = json!({"command": call.command}).to_string();
        process
    }

    /// The command that `migrate` has registered with Claude Code.
    fn registered(&self, event: &str) -> Result<Command> {
        let settings: Value = serde_json::from_slice(&fs::read(self.project.join(SETTINGS))?)?;
        let line = settings["hooks"][event][0]["hooks"][0]["command"].as_str();
        Ok(self.shell(line.with_context(|| format!("nothing is registered for {event}"))?))
    }

    /// The line in which `host`, or its shim, tells of a call.
    pub(super) fn message(&self, host: &str, call: &Call) -> String {
        let cwd = &self.project;
        let input = json!({"command": call.command});
        let message = match (host, &call.output) {
            ("claude", output) => json!({
                "session_id": "s", "transcript_path": "/dev/null", "cwd": cwd,
                "permission_mode": "default", "hook_event_name": call.event(),
                "tool_name": "Bash", "tool_input": input, "tool_use_id": call.id,
                "tool_response": output.as_ref().map(|text| json!({"stdout": text, "stderr": ""})),
            }),
            ("omp", output) => json!({"id": 1, "message": {
                "agent": {"id": "s", "main": "s", "cwd": cwd},
                "event": {
                    "type": if output.is_some() { "tool_result" } else { "tool_call" },
                    "toolName": "bash", "toolCallId": call.id, "input": input,
                    "content": output.as_ref().map(|text| json!([{"type": "text", "text": text}])),
                },
            }}),
            (_, None) => json!({"id": 1, "message": {
                "event": "before", "session": {"id": "s", "cwd": cwd},
                "id": call.id, "name": "bash", "input": input,
            }}),
            (_, Some(output)) => json!({"id": 1, "message": {
                "event": "after", "session": {"id": "s", "cwd": cwd}, "result": output, "raised": false,
                "call": {"id": call.id, "name": "bash", "input": input},
            }}),
        };
        format!("{message}\n")
    }
}

/// Workers end when their folder has gone, but a second later, in the next measurement's time.
impl Drop for Scene<'_> {
    fn drop(&mut self) {
        if let Ok(command) = self.registered("SessionEnd") {
            let end =
                json!({"session_id": "s", "cwd": self.project, "hook_event_name": "SessionEnd"});
            let _ = Process { command, input: end.to_string(), prints: "" }.time();
        }
    }
}

/// A call of the shell tool, before it runs or with its output.
pub(super) struct Call {
    pub(super) id: String,
    pub(super) command: String,
    pub(super) output: Option<String>,
}

impl Call {
    pub(super) fn of(command: impl Into<String>) -> Self {
        Self { id: "call".into(), command: command.into(), output: None }
    }

    /// Lines of text that fill about this many megabytes as JSON, and end in `forbidden`.
    pub(super) fn text(megabytes: usize) -> String {
        let line = "echo \"the same line of a long script, again\"\n";
        line.repeat(megabytes * 1_000_000 / (line.len() + 3)) + "echo forbidden"
    }

    fn event(&self) -> &'static str {
        if self.output.is_some() { "PostToolUse" } else { "PreToolUse" }
    }
}
