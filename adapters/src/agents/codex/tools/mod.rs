//! Codex's tools.
//!
//! A call that works in another folder than the session's has that as `workdir` in its input. Codex's
//! own hooks are told it as `cwd`.

pub(super) mod script;
pub(super) mod shell;
pub(super) mod shell_patch;

use std::{path::Path, sync::OnceLock};

use hookspan_core::{
    Action, ActionKind as Kind, ToolCall,
    adapter::{Opaque, PathBase, ToolsInfo},
};
use serde_json::{Value, json};

use crate::command::tools::{
    patch,
    reads::reads,
    rows::{Actions, Field::*, ResultShape, Tool, word},
    shell_patch::changes,
    toolbox::{Showing, Toolbox},
};

pub(super) const WORKDIR: &str = "workdir";
pub(super) const AGENT_TYPE: &str = "agent_type";
/// Starts a subagent, on the models that call their tools from a script.
pub(super) const SPAWN: &str = "collaborationspawn_agent";
/// Gives such a subagent a further task.
pub(super) const FOLLOW_UP: &str = "collaborationfollowup_task";

/// Codex reads, searches and fetches through the shell, and so does its judge.
const SHELL: Tool = Tool {
    may_do: &[Kind::Run, Kind::Read, Kind::Grep, Kind::Glob, Kind::Fetch],
    read: Some(read_command),
    rewrite: Some(rewrite_command),
    for_judge: true,
    all_keys: &["command", "description"],
    sample: |_| json!({"command": "echo hello"}),
    ..Tool::new("Bash", Kind::Run, &[(Command, "command"), (Folder, WORKDIR)])
};
const PATCH: Tool = Tool {
    aliases: &["Edit", "Write"],
    all_keys: &["command"],
    sample: |_| json!({"command": "*** Begin Patch\n*** Add File: example.txt\n+hello\n*** End Patch\n"}),
    result: &ResultShape { build: patch_report, ..ResultShape::TEXT },
    ..Tool::patch("apply_patch", &[(Patch, "command"), (Folder, WORKDIR)])
};
const DELEGATE: Tool = Tool {
    read: Some(read_task),
    ..Tool::new("spawn_agent", Kind::Delegate, &[(Text, "message"), (AgentType, AGENT_TYPE)])
};

pub(crate) static TOOLS: Toolbox = Toolbox {
    rows: &[
        SHELL,
        PATCH,
        Tool::new("view_image", Kind::Read, &[(File, "path")]),
        Tool {
            // Another agent's call is shown as this one, also to a hook written for the default model.
            aliases: &["Agent", SPAWN],
            sample: |_| json!({"message": "Find the failing test."}),
            ..DELEGATE
        },
        Tool { name: SPAWN, ..DELEGATE },
        Tool { name: FOLLOW_UP, ..DELEGATE },
        Tool::new(
            "request_user_input",
            Kind::Question,
            &[(Items, "questions"), (ItemText, "question")],
        ),
        Tool::new(
            "request_user_input_async",
            Kind::Question,
            &[(Items, "questions"), (ItemText, "title")],
        ),
    ],
    others: &[
        "collaborationinterrupt_agent",
        "collaborationlist_agents",
        "collaborationsend_message",
        "collaborationwait_agent",
        "clockcurr_time",
        "clocksleep",
        "create_goal",
        "get_goal",
        "update_goal",
        "list_mcp_resource_templates",
        "list_mcp_resources",
        "read_mcp_resource",
        "send_message_to_user_async",
        "multi_agent_v1wait_agent",
        "list_agent_models",
    ],
    agents: &[("default", "general-purpose"), ("explorer", "Explore")],
    info: ToolsInfo { starts_below: true, ..ToolsInfo::DEFAULT },
    showing: Some(Showing {
        special: as_command_or_patch,
        invented: &[
            Tool::new("web_search", Kind::WebSearch, &[(Text, "query")]),
            Tool::new("skill", Kind::Skill, &[(Text, "name"), (Arguments, "arguments")]),
            Tool::new("enter_plan", Kind::EnterPlan, &[]),
            Tool::new("exit_plan", Kind::ExitPlan, &[(Text, "plan")]),
            Tool::new("update_plan", Kind::Todos, &[(Items, "plan")]),
        ],
    }),
    tilde_may_be_literal: false,
    // A subagent without a type reads back as one of the default type.
    verifies_rewrites: false,
    index: OnceLock::new(),
};

fn read_command(tool: &Tool, input: &Value, at: PathBase<'_>) -> Actions {
    let run = tool.action(input, at)?;
    let command = input["command"].as_str().unwrap_or_default();
    let folder = at.absolute(input[WORKDIR].as_str().unwrap_or("."));
    let there = PathBase::new(&folder, at.home);
    let mut actions = [vec![run], reads(command, there)].concat();
    // Codex reports a patch that it applies itself as a call of its own.
    if !shell_patch::is_patch(command) {
        let kinds = &[Kind::Run, Kind::Write, Kind::Edit, Kind::Delete, Kind::Move];
        actions.extend(changes(command, there).map_err(|why| Opaque::new(kinds, why))?);
    }
    Ok(actions)
}

fn read_task(tool: &Tool, input: &Value, at: PathBase<'_>) -> Actions {
    let mut action = tool.action(input, at)?;
    if let Action::Delegate { agent, .. } = &mut action {
        agent.get_or_insert_with(|| "default".into());
    }
    Ok(vec![action])
}

fn rewrite_command(call: &ToolCall, old: &Action, new: &Action, at: PathBase<'_>) -> Option<Value> {
    let command = match (old, new) {
        (
            Action::Run { cwd: was, .. },
            Action::Run { command, cwd, timeout: None, background: false },
        ) => {
            // Codex takes no other folder from a hook.
            match cwd.as_deref().unwrap_or(at.cwd) {
                cwd if cwd == was.as_deref().unwrap_or(at.cwd) => command.clone(),
                cwd => format!("cd {} && {command}", word(&cwd.to_string_lossy())),
            }
        }
        (Action::Read { .. }, Action::Read { path, first_line: None, lines: None }) => {
            let words = shlex::split(call.input["command"].as_str()?)?;
            let is_plain_read = words.len() == 2 && words[0] == "cat";
            is_plain_read.then(|| format!("cat {}", word(&path.to_string_lossy())))?
        }
        _ => return None,
    };
    let mut input = call.input.clone();
    input["command"] = command.into();
    Some(input)
}

fn as_command_or_patch(action: &Action, at: PathBase<'_>) -> Option<Vec<ToolCall>> {
    let call = |tool: &Tool, text| vec![ToolCall::new(tool.name, json!({"command": text}))];
    let path = |path: Option<&Path>| {
        path.map(|path| format!(" {}", word(&patch::spelt(path, at)))).unwrap_or_default()
    };
    let command = match action {
        Action::Read { path: file, .. } => format!("cat{}", path(Some(file))),
        Action::Grep { pattern, path: folder, glob } => {
            let only = glob.as_ref().map(|glob| format!(" -g {}", word(glob))).unwrap_or_default();
            format!("rg{only} -e {}{}", word(pattern), path(folder.as_deref()))
        }
        Action::Glob { pattern, path: folder } => {
            format!("rg --files -g {}{}", word(pattern), path(folder.as_deref()))
        }
        Action::Fetch { url } => format!("curl {}", word(url)),
        _ => return Some(call(&PATCH, patch::text(std::slice::from_ref(action), at)?)),
    };
    Some(call(&SHELL, command))
}

/// What Codex answers to a patch that has succeeded.
fn patch_report(call: &ToolCall, _: &str) -> Value {
    let verbs = [("*** Add File:", 'A'), ("*** Update File:", 'M'), ("*** Delete File:", 'D')];
    let file = |line: &str| {
        verbs
            .iter()
            .find_map(|(words, sign)| Some(format!("{sign}{}\n", line.strip_prefix(words)?)))
    };
    let files: String =
        call.input["command"].as_str().unwrap_or_default().lines().filter_map(file).collect();
    json!(format!(
        "Exit code: 0\nWall time: 0 seconds\nOutput:\nSuccess. Updated the following files:\n{files}"
    ))
}
