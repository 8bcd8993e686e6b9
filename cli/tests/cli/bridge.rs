//! Sends events to `hookspan hook` in the form that each host does, without the agents themselves.

use std::{
    io::{BufRead, BufReader, Write},
    process::{Child, Command, Stdio},
};

use serde_json::{Value, json};

use crate::project::{Project, stdout};

/// The bridge of one host in a project that has been migrated to it.
pub(crate) struct Bridge<'a> {
    project: &'a Project,
    host: &'a str,
    /// The process that lasts for the session, under the hosts that have a shim.
    child: Option<Child>,
    /// What a shim says when it is asked for the conversation.
    pub(crate) history: Result<Value, &'a str>,
    calls: usize,
}

impl<'a> Bridge<'a> {
    pub(crate) fn new(project: &'a Project, host: &'a str) -> Self {
        Self { project, host, child: None, history: Ok(json!([])), calls: 0 }
    }

    /// Why a call does not simply run: the reason of a block, or of a question to the user.
    /// `call` has a `name` and an `input`, and `mcp` has its `server` and `tool` if it is an MCP tool's.
    pub(crate) fn objection(&mut self, call: &Value) -> Option<String> {
        self.calls += 1;
        let id = format!("call-{}", self.calls);
        let name = &call["name"];
        let input = &call["input"];
        let mcp = &call["mcp"];
        let agent = json!({"id": "s", "main": "s", "cwd": self.project.root});
        let numbered = json!({"id": id, "name": name, "input": input});
        let usual = json!({"tool_name": name, "tool_input": input, "tool_use_id": id});
        let reason = match self.host {
            "claude" | "codex" => {
                let arguments = json!({"cmd": input["command"], "tty": call["tty"] == true});
                let item = json!({
                    "type": "function_call", "name": "exec_command", "call_id": id,
                    "arguments": arguments.to_string(),
                });
                self.record("~/record.jsonl", json!({"type": "response_item", "payload": item}));
                let answer = self.event("PreToolUse", usual);
                answer["hookSpecificOutput"]["permissionDecisionReason"].clone()
            }
            "copilot" => {
                let request = json!({"name": name, "mcpServerName": mcp["server"], "mcpToolName": mcp["tool"]});
                let reply =
                    json!({"type": "assistant.message", "data": {"toolRequests": [request]}});
                self.record("~/.copilot/session-state/s/events.jsonl", reply);
                let answer = self.event("preToolUse", json!({"toolName": name, "toolArgs": input}));
                answer["permissionDecisionReason"].clone()
            }
            "gemini" => {
                let mut event = usual;
                event["mcp_context"] =
                    json!({"server_name": mcp["server"], "tool_name": mcp["tool"]});
                self.event("BeforeTool", event)["reason"].take()
            }
            "opencode" => {
                let servers = Vec::from_iter(mcp.get("server"));
                let event = json!({"type": "before", "call": numbered, "servers": servers});
                self.message(json!({"agent": agent, "event": event}))["block"].take()
            }
            "omp" => {
                let event = json!({"type": "tool_call", "toolName": name, "toolCallId": id, "input": input});
                self.message(json!({"agent": agent, "event": event}))["result"]["reason"].take()
            }
            _ => {
                let mut message = numbered;
                message["event"] = "before".into();
                message["session"] = agent;
                let answer = self.message(message);
                answer.get("block").unwrap_or(&answer["ask"]).clone()
            }
        };
        reason.as_str().map(String::from)
    }

    /// The answer to an event, under a host that starts a process for each.
    pub(crate) fn event(&self, name: &str, mut event: Value) -> Value {
        event["cwd"] = json!(self.project.root);
        if self.host == "copilot" {
            event["sessionId"] = "s".into();
            event["timestamp"] = 1.into();
        } else {
            event["session_id"] = "s".into();
            event["hook_event_name"] = name.into();
        }
        if self.host == "gemini" {
            event["timestamp"] = "2026-01-01T00:00:00.000Z".into();
        } else if self.host == "codex" {
            event["turn_id"] = "t".into();
        }
        if event["transcript_path"].is_null() {
            event["transcript_path"] = json!(self.project.path("~/record.jsonl"));
        }
        let mut command = assert_cmd::Command::from_std(self.command());
        let ran = command.env("HOOKSPAN_EVENT", name).write_stdin(event.to_string()).assert();
        let printed = stdout(&ran.success());
        printed.lines().last().map_or(Value::Null, |line| serde_json::from_str(line).unwrap())
    }

    /// The answer to a shim's message.
    fn message(&mut self, message: Value) -> Value {
        let mut command = self.command();
        let child = self.child.get_or_insert_with(|| {
            command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap()
        });
        let input = child.stdin.as_mut().unwrap();
        writeln!(input, "{}", json!({"id": self.calls, "message": message})).unwrap();
        for line in BufReader::new(child.stdout.as_mut().unwrap()).lines() {
            let mut line: Value = serde_json::from_str(&line.unwrap()).unwrap();
            if let Some(ask) = line.get("ask") {
                let reply = match &self.history {
                    Ok(messages) => json!({"ask": ask, "reply": messages}),
                    Err(why) => json!({"ask": ask, "error": why}),
                };
                writeln!(input, "{reply}").unwrap();
            } else if line.get("id").is_some() {
                assert_eq!(line["error"], Value::Null, "{message}");
                return line["answer"].take();
            }
        }
        panic!("the bridge has ended without an answer to {message}")
    }

    fn command(&self) -> Command {
        let manifest = format!(".hookspan/{}.json", self.host);
        self.project.command(&["hook", "--host", self.host, "--manifest", &manifest])
    }

    /// Makes `last` the newest line in the agent's record of the session.
    fn record(&self, file: &str, last: Value) {
        self.project.write(file, format!("{last}\n"));
    }
}

impl Drop for Bridge<'_> {
    fn drop(&mut self) {
        if let Some(child) = &mut self.child {
            child.wait().unwrap();
        }
    }
}
