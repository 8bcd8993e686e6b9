//! Turns a case's actions into Aru's tool calls.

use hookspan_core::System;
use serde_json::json;

use crate::case::{Action, Call, Change, Step};
use crate::model::{Tools, View};
use crate::subject::patch::envelope;

pub(crate) struct AruTools;

impl Tools for AruTools {
    fn calls(&self, step: &Step, view: &View<'_>) -> Vec<Call> {
        let (None, Some(action)) = (step.via.get(&System::Aru), &step.action) else {
            return step.via.get(&System::Aru).cloned().into_iter().collect();
        };
        let patch =
            |changes| Call::new("apply_patch", json!({ "patch": envelope(changes, view.project) }));
        vec![match action {
            Action::Run { command, timeout } => {
                Call::new("bash", json!({ "command": command, "timeout": timeout }))
            }
            Action::Read(path) => Call::new("read_file", json!({ "file_path": path })),
            Action::Change(Change::Write { path, content }) => {
                Call::new("write_file", json!({ "file_path": path, "content": content }))
            }
            Action::Change(Change::Edit { path, old, new }) => Call::new(
                "edit_file",
                json!({ "file_path": path, "old_string": old, "new_string": new }),
            ),
            Action::Change(change) => patch(std::slice::from_ref(change)),
            Action::Patch(changes) => patch(changes),
            Action::Grep { pattern, path } => {
                Call::new("grep_search", json!({ "pattern": pattern, "directory": path }))
            }
            Action::Glob(pattern) => Call::new("glob_search", json!({ "pattern": pattern })),
            Action::Delegate { task, agent, .. } => {
                Call::new("delegate_task", json!({ "task": task, "agent_name": agent }))
            }
            Action::Mcp { server, tool, input } => {
                let name = format!("{server}__{tool}").replace('-', "_");
                Call::new("use_mcp_tool", json!({ "tool_name": name, "arguments": input }))
            }
            Action::Tool(call) => call.clone(),
        }]
    }
}
