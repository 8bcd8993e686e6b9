//! Turns a case's actions into Codex's tool calls.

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

/// Names a model to play in place of Codex's default.
const MODEL_VARIABLE: &str = "HOOKSPAN_CONFORMANCE_CODEX_MODEL";
/// The one model that calls its tools directly, and the tag of the cases that hold on it alone.
const DIRECT_MODEL: &str = "gpt-5.5";
/// The tool through which most models call the others, from JavaScript.
const EXEC: &str = "exec";
/// The namespace of those models' tools for subagents, which a script cannot call.
const COLLABORATION: &str = "collaboration";
const PATIENCE_MS: u32 = 120_000;

/// The line of `config.toml` that chooses the model. It is empty for Codex's default.
pub(super) fn model_setting(case: &Case) -> String {
    let tagged = case.has_tag(DIRECT_MODEL).then(|| DIRECT_MODEL.to_owned());
    let model = tagged.or_else(|| std::env::var(MODEL_VARIABLE).ok());
    model.map(|name| format!("model = {}", json!(name))).unwrap_or_default()
}

/// `call` as a script that makes it and prints its result, if only a script is offered that tool.
fn scripted(call: Call) -> Call {
    let print = match &*call.name {
        "exec_command" | "write_stdin" => {
            "const { output, ...status } = result;\ntext(status);\ntext(output);"
        }
        "apply_patch" | "view_image" => "text(result);",
        name if name.starts_with("mcp__") => {
            "for (const part of result.content) part.type === 'image' ? image(part) : text(part.text);"
        }
        _ => return call,
    };
    let name = call.name.replace('.', "__").replace(|c: char| !c.is_ascii_alphanumeric(), "_");
    let options = json!({ "yield_time_ms": PATIENCE_MS });
    let input = call.input;
    let script =
        format!("// @exec: {options}\nconst result = await tools.{name}({input});\n{print}");
    Call { name: EXEC.into(), input: script.into() }
}

/// The call that starts a subagent, in the form that this request offers.
fn spawn(step: &Step, task: &str, agent: Option<&str>, request: &Request) -> Call {
    let mut input = json!({ "message": task, "agent_type": agent.map(agent_type) });
    if !request.offers(COLLABORATION) {
        return Call::new("multi_agent_v1.spawn_agent", input);
    }
    input["task_name"] = format!("task_{}", step.number.unwrap_or_default()).into();
    input["fork_turns"] = "none".into();
    Call::new("collaboration.spawn_agent", input)
}

/// Whether a subagent that was started through `collaboration` has yet to report.
fn awaits_report(request: &Request) -> bool {
    let started = request.messages.iter().filter_map(|message| {
        let result: Value = serde_json::from_str(message.text.lines().next()?).ok()?;
        let is_result = matches!(message.role, Role::Result { .. });
        result["task_name"].as_str().filter(|_| is_result).map(String::from)
    });
    let heard = request.text(None);
    started.into_iter().any(|name| !heard.contains(&format!("Sender: {name}\n")))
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

    /// The calls for a step, as a model without scripts makes them.
    fn direct_calls(&self, step: &Step, view: &View<'_>) -> Vec<Call> {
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
                self.native(&spawn(step, task, agent.as_deref(), view.request), view)
            }
            Action::Mcp { server, tool, input } => {
                named(format!("mcp__{}.{tool}", server.replace('-', "_")), input)
            }
            // A module's own tool can reach Codex only through an MCP server.
            Action::Tool(call) => named(format!("mcp__hookspan.{}", call.name), &call.input),
        }]
    }
}

impl Tools for CodexTools {
    fn calls(&self, step: &Step, view: &View<'_>) -> Vec<Call> {
        let calls = self.direct_calls(step, view);
        if view.request.offers(EXEC) { calls.into_iter().map(scripted).collect() } else { calls }
    }

    /// A subagent starts in the background, and the model asks for its report.
    fn follow_up(&self, request: &Request) -> Option<Call> {
        if awaits_report(request) {
            let input = json!({ "timeout_ms": PATIENCE_MS });
            return Some(Call::new("collaboration.wait_agent", input));
        }
        let last = request.messages.iter().rfind(|one| matches!(one.role, Role::Result { .. }))?;
        let started: Value = serde_json::from_str(&last.text).ok()?;
        let input = json!({ "targets": [started.get("agent_id")?], "timeout_ms": PATIENCE_MS });
        Some(Call::new("multi_agent_v1.wait_agent", input))
    }
}
