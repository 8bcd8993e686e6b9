//! Codex's tools, to and from actions.
//!
//! A call that works in another folder than the session's has that as `workdir` in its input. Codex's
//! own hooks are told it as `cwd`.

pub(super) mod script;
mod searches;
pub(super) mod shell;
pub(super) mod shell_patch;

use hookspan_core::{
    Action, ActionKind as Kind, ToolCall,
    adapter::{Analysis, Opaque, PathBase, ToolSpec, Tools, ToolsInfo},
};
use serde_json::{Value, json};

use super::Codex;
use crate::command::tools::{
    patch, rows,
    rows::{Tool, word},
};

pub(super) const WORKDIR: &str = "workdir";
const CHANGES: &[Kind] = &[Kind::Write, Kind::Edit, Kind::Delete, Kind::Move];
const RUN_AND_CHANGES: &[Kind] = &[Kind::Run, Kind::Write, Kind::Edit, Kind::Delete, Kind::Move];
const SHELL: Tool = Tool::new("Bash", Kind::Run, &["command", WORKDIR]);

/// Start a subagent, and give one a further task, on the models that call their tools from a script.
pub(super) const SPAWN: &str = "collaborationspawn_agent";
pub(super) const FOLLOW_UP: &str = "collaborationfollowup_task";
pub(super) const AGENT_TYPE: &str = "agent_type";

/// An action is shown as the first tool of its kind. Those that [`TABLE`] lacks stand for what other
/// agents' tools do.
static MAPPED: &[Tool] = &[
    SHELL,
    Tool::new("view_image", Kind::Read, &["path"]),
    Tool::new("spawn_agent", Kind::Delegate, &["message", AGENT_TYPE]),
    Tool::new(SPAWN, Kind::Delegate, &["message", AGENT_TYPE]),
    Tool::new(FOLLOW_UP, Kind::Delegate, &["message", AGENT_TYPE]),
    Tool::new("web_search", Kind::WebSearch, &["query"]),
    Tool::new("skill", Kind::Skill, &["name", "arguments"]),
    Tool::new("enter_plan", Kind::EnterPlan, &[]),
    Tool::new("exit_plan", Kind::ExitPlan, &["plan"]),
    Tool::new("update_plan", Kind::Todos, &["plan"]),
    Tool::new("request_user_input", Kind::Question, &["questions", "question"]),
    Tool::new("request_user_input_async", Kind::Question, &["questions", "title"]),
];

static TABLE: &[ToolSpec] = &[
    ToolSpec::new("Bash", &[Kind::Run, Kind::Read, Kind::Grep, Kind::Glob, Kind::Fetch]),
    ToolSpec::new("apply_patch", CHANGES),
    ToolSpec::new("view_image", &[Kind::Read]),
    ToolSpec::new("spawn_agent", &[Kind::Delegate]),
    ToolSpec::new(SPAWN, &[Kind::Delegate]),
    ToolSpec::new(FOLLOW_UP, &[Kind::Delegate]),
    ToolSpec::new("request_user_input", &[Kind::Question]),
    ToolSpec::new("request_user_input_async", &[Kind::Question]),
    ToolSpec::new("collaborationinterrupt_agent", &[Kind::Other]),
    ToolSpec::new("collaborationlist_agents", &[Kind::Other]),
    ToolSpec::new("collaborationsend_message", &[Kind::Other]),
    ToolSpec::new("collaborationwait_agent", &[Kind::Other]),
    ToolSpec::new("clockcurr_time", &[Kind::Other]),
    ToolSpec::new("clocksleep", &[Kind::Other]),
    ToolSpec::new("create_goal", &[Kind::Other]),
    ToolSpec::new("get_goal", &[Kind::Other]),
    ToolSpec::new("update_goal", &[Kind::Other]),
    ToolSpec::new("list_mcp_resource_templates", &[Kind::Other]),
    ToolSpec::new("list_mcp_resources", &[Kind::Other]),
    ToolSpec::new("read_mcp_resource", &[Kind::Other]),
    ToolSpec::new("send_message_to_user_async", &[Kind::Other]),
    ToolSpec::new("multi_agent_v1wait_agent", &[Kind::Other]),
    ToolSpec::new("list_agent_models", &[Kind::Other]),
];

/// Codex's names for the types of subagent that have another in the core.
const AGENTS: [(&str, &str); 2] = [("default", "general-purpose"), ("explorer", "Explore")];

pub(super) fn core_agent(name: &str) -> &str {
    AGENTS.iter().find(|(own, _)| *own == name).map_or(name, |(_, core)| core)
}

pub(super) fn own_agent(name: &str) -> &str {
    AGENTS.iter().find(|(_, core)| *core == name).map_or(name, |(own, _)| own)
}

/// The other names by which a matcher selects a tool.
pub(super) fn aliases(tool: &str) -> &'static [&'static str] {
    match tool {
        "apply_patch" => &["Edit", "Write"],
        // Another agent's call is shown as `spawn_agent`, also to a hook written for the default model.
        "spawn_agent" => &["Agent", SPAWN],
        _ => &[],
    }
}

/// Every name that a matcher on a tool event can fit, bar those of MCP tools.
pub(crate) fn names() -> Vec<&'static str> {
    TABLE.iter().flat_map(|tool| [&[tool.name], aliases(tool.name)].concat()).collect()
}

impl Tools for Codex {
    fn info(&self) -> ToolsInfo {
        ToolsInfo { starts_below: true, ..ToolsInfo::DEFAULT }
    }

    fn table(&self) -> &'static [ToolSpec] {
        TABLE
    }

    fn analyse(&self, call: &ToolCall, at: PathBase<'_>) -> Result<Analysis, Opaque> {
        let Some(spec) = TABLE.iter().find(|spec| spec.name == call.name) else {
            return Ok(rows::unlisted(call).into());
        };
        let lacks =
            |key| Opaque::new(spec.kinds, format!("the required parameter `{key}` is missing"));
        let folder = at.absolute(call.input[WORKDIR].as_str().unwrap_or("."));
        let there = PathBase::new(&folder, at.home);
        let mapped = MAPPED.iter().find(|tool| tool.name == call.name);
        let actions =
            match mapped.map(|tool| tool.action(&call.input, at)).transpose().map_err(lacks)? {
                Some(run @ Action::Run { .. }) => {
                    let command = call.input["command"].as_str().unwrap_or_default();
                    let changes = shell_patch::changes(command, there)
                        .map_err(|why| Opaque::new(RUN_AND_CHANGES, why))?;
                    [run].into_iter().chain(shell::reads(command, there)).chain(changes).collect()
                }
                Some(Action::Delegate { task, agent }) => {
                    let agent = core_agent(agent.as_deref().unwrap_or("default"));
                    vec![Action::Delegate { task, agent: Some(agent.into()) }]
                }
                Some(action) => vec![action],
                None if call.name == "apply_patch" => {
                    let text = call.input["command"].as_str().ok_or_else(|| lacks("command"))?;
                    hookspan_core::patch::actions(text, there)
                        .map_err(|why| Opaque::new(CHANGES, why))?
                }
                None => vec![rows::unlisted(call)],
            };
        Ok(Analysis::new(actions, false))
    }

    fn present(&self, action: &Action, at: PathBase<'_>) -> Vec<ToolCall> {
        let path = |path: Option<&std::path::Path>| {
            path.map(|path| format!(" {}", word(&patch::spelt(path, at)))).unwrap_or_default()
        };
        // Codex reads, searches and fetches through the shell.
        let command = match action {
            Action::Read { path: file, .. } => format!("cat{}", path(Some(file))),
            Action::Grep { pattern, path: folder, glob } => {
                let only =
                    glob.as_ref().map(|glob| format!(" -g {}", word(glob))).unwrap_or_default();
                format!("rg{only} -e {}{}", word(pattern), path(folder.as_deref()))
            }
            Action::Glob { pattern, path: folder } => {
                format!("rg --files -g {}{}", word(pattern), path(folder.as_deref()))
            }
            Action::Fetch { url } => format!("curl {}", word(url)),
            _ => return Vec::from_iter(call(action, at)),
        };
        vec![ToolCall::new(SHELL.name, json!({"command": command}))]
    }

    fn shown_as(&self, kind: Kind) -> &'static [&'static str] {
        match kind {
            Kind::Run | Kind::Read | Kind::Grep | Kind::Glob | Kind::Fetch => &["Bash"],
            Kind::Write | Kind::Edit | Kind::Delete | Kind::Move => {
                &["apply_patch", "Edit", "Write"]
            }
            Kind::Delegate => &["spawn_agent", "Agent", SPAWN],
            Kind::Mcp => &["mcp__"],
            _ => MAPPED
                .iter()
                .find(|tool| tool.kind == kind)
                .map_or(&[], |tool| std::slice::from_ref(&tool.name)),
        }
    }

    fn rewrite(
        &self,
        original: &ToolCall,
        index: usize,
        new: &Action,
        at: PathBase<'_>,
    ) -> Result<Value, String> {
        let cannot = || format!("{} cannot do what the hook changed the call to", original.name);
        let mut actions = self.analyse(original, at).map_err(|opaque| opaque.why)?.actions;
        let old = actions.get(index).cloned().ok_or_else(cannot)?;
        let mut input = original.input.clone();
        input["command"] = match (original.name.as_str(), &old, new) {
            _ if old == *new => return Ok(input),
            (
                "Bash",
                Action::Run { cwd: was, .. },
                Action::Run { command, cwd, timeout: None, background: false },
            ) => {
                // Codex takes no other folder from a hook.
                match cwd.as_deref().unwrap_or(at.cwd) {
                    cwd if cwd == was.as_deref().unwrap_or(at.cwd) => command.as_str().into(),
                    cwd => format!("cd {} && {command}", word(&cwd.to_string_lossy())).into(),
                }
            }
            ("Bash", Action::Read { .. }, Action::Read { path, first_line: None, lines: None }) => {
                input["command"]
                    .as_str()
                    .and_then(shlex::split)
                    .filter(|words| words.len() == 2 && words[0] == "cat")
                    .ok_or_else(cannot)?;
                format!("cat {}", word(&path.to_string_lossy())).into()
            }
            ("Bash", ..) => return Err(cannot()),
            ("apply_patch", ..) => {
                actions[index] = new.clone();
                let folder = at.absolute(input[WORKDIR].as_str().unwrap_or("."));
                patch::rewritten(&actions, PathBase::new(&folder, at.home))
                    .ok_or_else(cannot)?
                    .into()
            }
            _ => {
                return rows::rewritten(original, &old, new, |action| call(action, at))
                    .ok_or_else(cannot);
            }
        };
        Ok(input)
    }
}

/// The one call that does `action`.
fn call(action: &Action, at: PathBase<'_>) -> Option<ToolCall> {
    let mapped = MAPPED.iter().find(|tool| tool.kind == action.kind());
    match (action, patch::text(std::slice::from_ref(action), at)) {
        (_, Some(patch)) => Some(ToolCall::new("apply_patch", json!({"command": patch}))),
        (Action::Delegate { task, agent: Some(name) }, _) => Some(mapped?.call(
            &Action::Delegate { task: task.clone(), agent: Some(own_agent(name).into()) },
            at,
        )),
        _ => mapped.map(|tool| tool.call(action, at)).or_else(|| rows::unlisted_call(action)),
    }
}
