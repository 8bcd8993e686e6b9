//! Stands in for one session of an agent that runs commands. It runs the registered lines, and
//! reads their answers as the real agent was seen to.

use std::{collections::BTreeMap, path::PathBuf, process::Output, time::Duration};

use serde_json::{Value, json};

use crate::project::{Project, settings};

pub(crate) const HOSTS: [&str; 3] = ["codex", "copilot", "gemini"];
pub(crate) const SETTINGS: &str = ".claude/settings.json";
pub(crate) const SCRIPT: &str = ".claude/hooks/guard.sh";
pub(crate) const GUARD: &str =
    "#!/bin/sh\n! grep -q 'touch bad' || { echo 'not that' >&2; exit 2; }\n";

/// A project with a Claude Code guard against `touch bad`.
pub(crate) fn guarded() -> Project {
    let hooks = settings("PreToolUse", "Bash", r#""$CLAUDE_PROJECT_DIR"/.claude/hooks/guard.sh"#);
    Project::with(&[(SETTINGS, &hooks), (SCRIPT, GUARD)])
}

pub(crate) fn migrated(project: Project, host: &str) -> Project {
    project.run(&format!("migrate --to {host} --allow-weaker")).success();
    project
}

#[derive(Clone)]
pub(crate) struct Window<'a> {
    project: &'a Project,
    host: &'static str,
    pub(crate) session: &'static str,
    /// The folder that it is started in, as the user has spelt it.
    pub(crate) folder: PathBuf,
    /// Whether its events spell the folder so too, as after `codex --cd`.
    pub(crate) keeps_links: bool,
    /// The file with the bridge's entries.
    pub(crate) file: String,
    /// An empty value takes a variable away.
    pub(crate) variables: BTreeMap<&'static str, String>,
    /// The shell code of the agent's process, which runs the line in `$1`. With none, the test is that process.
    pub(crate) agent: Option<String>,
}

impl<'a> Window<'a> {
    pub(crate) fn new(project: &'a Project, host: &'static str) -> Self {
        let file = match host {
            "claude" => SETTINGS,
            "codex" => ".codex/hooks.json",
            "copilot" => ".github/hooks/hookspan.json",
            _ => ".gemini/settings.json",
        };
        let own = match host {
            "claude" => vec![("CLAUDE_PROJECT_DIR", project.root.display().to_string())],
            "copilot" => vec![
                ("COPILOT_PROJECT_DIR", project.root.display().to_string()),
                ("COPILOT_CLI", "1".into()),
            ],
            _ => Vec::new(),
        };
        Self {
            project,
            host,
            session: "s",
            folder: project.root.clone(),
            keeps_links: false,
            file: file.into(),
            variables: own.into_iter().collect(),
            agent: None,
        }
    }

    pub(crate) fn with(mut self, name: &'static str, value: impl Into<String>) -> Self {
        self.variables.insert(name, value.into());
        self
    }

    fn cwd(&self) -> PathBuf {
        if self.keeps_links { self.folder.clone() } else { self.folder.canonicalize().unwrap() }
    }

    /// The host's name for one of Claude Code's events.
    fn event_name(&self, event: &'a str) -> &'a str {
        match (self.host, event) {
            ("copilot", "PreToolUse") => "preToolUse",
            ("copilot", "UserPromptSubmit") => "userPromptSubmitted",
            ("copilot", "SessionStart") => "sessionStart",
            ("copilot", "Stop") => "agentStop",
            ("gemini", "PreToolUse") => "BeforeTool",
            ("gemini", "UserPromptSubmit") => "BeforeAgent",
            ("gemini", "Stop") => "AfterAgent",
            _ => event,
        }
    }

    /// Sends an event with these fields beside the host's usual ones.
    pub(crate) fn send(&self, event: &'a str, mut fields: Value) -> Output {
        let name = self.event_name(event);
        let usual = match self.host {
            "copilot" => json!({"sessionId": self.session, "timestamp": 1}),
            "gemini" => {
                json!({"session_id": self.session, "timestamp": "2026-01-01T00:00:00Z", "hook_event_name": name})
            }
            _ => json!({"session_id": self.session, "turn_id": "t", "hook_event_name": name}),
        };
        fields.as_object_mut().unwrap().extend(usual.as_object().unwrap().clone());
        fields["cwd"] = json!(self.cwd());
        self.send_as_it_is(event, &fields)
    }

    pub(crate) fn send_as_it_is(&self, event: &'a str, payload: &Value) -> Output {
        let file: Value = serde_json::from_str(&self.project.read(&self.file)).unwrap();
        let group = file["hooks"][self.event_name(event)].as_array().unwrap().last().unwrap();
        let entry = group.pointer("/hooks/0").unwrap_or(group);
        let line = entry["command"].as_str().unwrap();
        let mut shell =
            self.project.program(if self.host == "claude" { "/bin/sh" } else { "bash" });
        match &self.agent {
            Some(agent) => shell.args(["-c", agent, "agent", line]),
            None => shell.args(["-c", line]),
        };
        shell.current_dir(&self.folder).env("PWD", &self.folder);
        for (name, value) in &self.variables {
            if value.is_empty() {
                shell.env_remove(name)
            } else {
                shell.env(name, value)
            };
        }
        // Gemini fills in `${NAME:-}` from its own variables, which the shell has already.
        let added = entry["env"].as_object().into_iter().flatten();
        let added = added.map(|(name, value)| (name, value.as_str().unwrap()));
        shell.envs(added.filter(|(_, value)| !value.starts_with("${")));
        let mut shell = assert_cmd::Command::from_std(shell);
        shell.write_stdin(payload.to_string()).timeout(Duration::from_secs(120)).output().unwrap()
    }

    pub(crate) fn start(&self, source: &str) -> String {
        said(&self.send("SessionStart", json!({"source": source})))
    }

    pub(crate) fn prompt(&self) -> Output {
        self.send("UserPromptSubmit", json!({"prompt": "go"}))
    }

    pub(crate) fn run(&self, command: &str) -> Output {
        let tool = match self.host {
            "copilot" => "bash",
            "gemini" => "run_shell_command",
            _ => "Bash",
        };
        self.call(tool, json!({"command": command}))
    }

    pub(crate) fn write(&self, path: &str) -> Output {
        let path = self.cwd().join(path).display().to_string();
        match self.host {
            "codex" => {
                let patch = format!("*** Begin Patch\n*** Add File: {path}\n+x\n*** End Patch");
                self.call("apply_patch", json!({"command": patch}))
            }
            "copilot" => self.call("create", json!({"path": path, "file_text": "x"})),
            "gemini" => self.call("write_file", json!({"file_path": path, "content": "x"})),
            _ => self.call("Write", json!({"file_path": path, "content": "x"})),
        }
    }

    fn call(&self, tool: &str, input: Value) -> Output {
        let fields = match self.host {
            "copilot" => json!({"toolName": tool, "toolArgs": input}),
            _ => json!({"tool_name": tool, "tool_input": input, "tool_use_id": "c"}),
        };
        self.send("PreToolUse", fields)
    }

    /// Whether the guard of [`guarded`] refuses its command in its own words, and lets another run.
    pub(crate) fn is_guarded(&self) -> bool {
        let refused = self.run("touch bad");
        is_stopped(&refused)
            && said(&refused).contains("not that")
            && !is_stopped(&self.run("true"))
    }
}

/// The JSON on stdout. No agent finds it among other output, but for Copilot's lines of progress.
pub(crate) fn answer(output: &Output) -> Value {
    let text = String::from_utf8_lossy(&output.stdout);
    let rest: String =
        text.lines().filter(|line| !line.starts_with(r#"{"type":"progress""#)).collect();
    serde_json::from_str(&rest).unwrap_or_default()
}

/// Whether the agent would refuse, or ask the user.
pub(crate) fn is_stopped(output: &Output) -> bool {
    let answer = answer(output);
    let keys = ["/hookSpecificOutput/permissionDecision", "/permissionDecision", "/decision"];
    let mut words = keys.iter().filter_map(|key| answer.pointer(key)?.as_str());
    output.status.code() == Some(2) || words.any(|word| ["deny", "block", "ask"].contains(&word))
}

pub(crate) fn said(output: &Output) -> String {
    String::from_utf8_lossy(&[&output.stdout[..], &output.stderr].concat()).into()
}
