//! Actions as Codex's tool calls.

use hookspan_core::System;
use serde_json::{Value, json};

use crate::case::{Action, Call, Case, Step};
use crate::model::{Request, Role, Tools, View};
use crate::subject::patch::{envelope, shell};

/// Codex shows its hooks other names and keys than its model uses.
pub(crate) enum CodexTools {
    OfModel,
    OfHooks,
}

/// The line of `config.toml` that chooses the model for a case.
pub(super) fn model_setting(_case: &Case) -> String {
    r#"model = "gpt-5.5""#.into()
}

/// Codex's name for a type of subagent.
pub(super) fn agent_type(name: &str) -> &str {
    match name {
        "general-purpose" => "default",
        "Explore" => "explorer",
        other => other,
    }
}

impl CodexTools {
    fn run(&self, command: &str) -> Call {
        match self {
            Self::OfModel => Call::new(
                "exec_command",
                json!({ "cmd": command, "login": false, "yield_time_ms": 30_000 }),
            ),
            Self::OfHooks => Call::new("Bash", json!({ "command": command })),
        }
    }

    fn patch(&self, text: String) -> Call {
        let input =
            if matches!(self, Self::OfModel) { json!(text) } else { json!({ "command": text }) };
        Call { name: "apply_patch".into(), input }
    }

    /// A call in the model's terms, as this side sees it.
    fn native(&self, call: &Call, view: &View<'_>) -> Call {
        match (self, call.name.split_once('.')) {
            (Self::OfModel, _) => call.clone(),
            (_, None) if call.name == "exec_command" => {
                let folder = call.input["workdir"].as_str().map(|folder| view.project.join(folder));
                Call::new("Bash", json!({ "command": call.input["cmd"], "workdir": folder }))
            }
            (_, Some((server, tool))) if server.starts_with("mcp__") => {
                Call { name: format!("{server}__{tool}"), input: call.input.clone() }
            }
            (_, name) => Call {
                name: name.map_or(&*call.name, |(_, tool)| tool).into(),
                input: call.input.clone(),
            },
        }
    }
}

impl Tools for CodexTools {
    fn calls(&self, step: &Step, view: &View<'_>) -> Vec<Call> {
        let (None, Some(action)) = (step.via.get(&System::Codex), &step.action) else {
            return step
                .via
                .get(&System::Codex)
                .map(|call| self.native(call, view))
                .into_iter()
                .collect();
        };
        let named =
            |name: String, input: &Value| self.native(&Call { name, input: input.clone() }, view);
        vec![match action {
            Action::Run { command, .. } => self.run(command),
            Action::Read(path) => self.run(&shell("cat", &[path])),
            Action::Change(one) => self.patch(envelope(std::slice::from_ref(one), view.project)),
            Action::Patch(changes) => self.patch(envelope(changes, view.project)),
            Action::Grep { pattern, path } => {
                self.run(&shell("grep", &["-rn", pattern, path.as_deref().unwrap_or(".")]))
            }
            Action::Glob(pattern) => self.run(&shell(
                "find",
                &[".", "-name", pattern.rsplit('/').next().unwrap_or(pattern)],
            )),
            Action::Delegate { task, agent, .. } => {
                let agent = agent.as_deref().map(agent_type);
                self.native(
                    &Call::new(
                        "multi_agent_v1.spawn_agent",
                        json!({ "message": task, "agent_type": agent }),
                    ),
                    view,
                )
            }
            Action::Mcp { server, tool, input } => {
                named(format!("mcp__{}.{tool}", server.replace('-', "_")), input)
            }
            // A module's own tool can reach Codex only through an MCP server.
            Action::Tool(call) => named(format!("mcp__hookspan.{}", call.name), &call.input),
        }]
    }

    /// A subagent starts in the background, and the model asks for its report.
    fn follow_up(&self, request: &Request) -> Option<Call> {
        let last = request.messages.iter().rfind(|one| matches!(one.role, Role::Result { .. }))?;
        let started: Value = serde_json::from_str(&last.text).ok()?;
        let input = json!({ "targets": [started.get("agent_id")?], "timeout_ms": 120_000 });
        Some(Call::new("multi_agent_v1.wait_agent", input))
    }
}
