//! Turns a case's actions into Claude Code's tool calls.

use hookspan_core::System;
use serde_json::json;

use crate::case::{Action, Call, Change, Step};
use crate::model::{Tools, View};
use crate::subject::patch::shell;

pub(crate) struct ClaudeTools;

impl Tools for ClaudeTools {
    fn calls(&self, step: &Step, view: &View<'_>) -> Vec<Call> {
        let (None, Some(action)) = (step.via.get(&System::Claude), &step.action) else {
            return step.via.get(&System::Claude).cloned().into_iter().collect();
        };
        vec![match action {
            Action::Run { command, timeout } => {
                let milliseconds = timeout.map(|seconds| seconds.saturating_mul(1000));
                Call::new("Bash", json!({ "command": command, "timeout": milliseconds }))
            }
            Action::Read(path) => Call::new("Read", json!({ "file_path": path })),
            Action::Change(one) => change(one),
            Action::Patch(changes) => return changes.iter().map(change).collect(),
            Action::Grep { pattern, path } => Call::new(
                "Grep",
                json!({ "pattern": pattern, "path": path, "output_mode": "content" }),
            ),
            Action::Glob(pattern) => Call::new("Glob", json!({ "pattern": pattern })),
            Action::Delegate { task, agent, .. } => {
                let agent = agent.as_deref().unwrap_or("general-purpose");
                let input = json!({ "description": "A task", "prompt": task, "subagent_type": agent, "run_in_background": false });
                Call::new("Agent", input)
            }
            Action::Mcp { server, tool, input } => {
                Call { name: format!("mcp__{server}__{tool}"), input: input.clone() }
            }
            // A module's own tool can reach Claude Code only through an MCP server.
            Action::Tool(call) => {
                let served = view
                    .request
                    .tools
                    .iter()
                    .find(|name| name.ends_with(&format!("__{}", call.name)));
                Call { name: served.unwrap_or(&call.name).clone(), input: call.input.clone() }
            }
        }]
    }
}

fn change(change: &Change) -> Call {
    match change {
        Change::Write { path, content } => {
            Call::new("Write", json!({ "file_path": path, "content": content }))
        }
        Change::Edit { path, old, new } => {
            Call::new("Edit", json!({ "file_path": path, "old_string": old, "new_string": new }))
        }
        Change::Move { path, to } => {
            Call::new("Bash", json!({ "command": shell("mv", &[path, to]) }))
        }
        Change::Delete { path } => Call::new("Bash", json!({ "command": shell("rm", &[path]) })),
    }
}
