//! Copilot CLI's tools.

use std::sync::OnceLock;

use hookspan_core::{Action, ActionKind as Kind, adapter::Workplace};
use serde_json::Value;

use crate::command::{
    toolbox::{Toolbox, lacks, searched},
    tools::Tool,
};

pub(super) static TOOLS: Toolbox = Toolbox {
    rows: &[
        Tool::new("bash", Kind::Run, &["command", "", "", "detach"]),
        Tool::new("write_bash", Kind::Run, &["input"]),
        Tool::new("view", Kind::Read, &["path"]),
        Tool::new("create", Kind::Write, &["path", "file_text"]),
        Tool::new("edit", Kind::Edit, &["path", "old_str", "new_str"]),
        Tool::new("grep", Kind::Grep, &["pattern", "paths", "glob"]),
        Tool::new("rg", Kind::Grep, &["pattern", "paths", "glob"]),
        Tool::new("glob", Kind::Glob, &["pattern", "paths"]),
        Tool::new("web_fetch", Kind::Fetch, &["url"]),
        Tool::new("web_search", Kind::WebSearch, &["query"]),
        Tool::new("task", Kind::Delegate, &["prompt", "agent_type"]),
        Tool::new("skill", Kind::Skill, &["skill"]),
        Tool::new("ask_user", Kind::Question, &["question"]),
        Tool::new("exit_plan_mode", Kind::ExitPlan, &["summary"]),
    ],
    patches: (&["apply_patch"], &["input", "patch"]),
    special: &[
        ("grep", &[Kind::Grep], grep),
        ("rg", &[Kind::Grep], grep),
        ("glob", &[Kind::Glob], glob),
    ],
    others: "read_bash stop_bash list_bash read_agent list_agents write_agent sql session_store_sql \
        fetch_copilot_cli_documentation report_intent task_complete",
    agents: &[("explore", "Explore")],
    starts_below: true,
    specs: OnceLock::new(),
};

fn grep(input: &Value, at: Workplace<'_>) -> Result<Vec<Action>, String> {
    let (pattern, glob) =
        (input["pattern"].as_str().ok_or_else(|| lacks("pattern"))?, input["glob"].as_str());
    Ok(searched(&input["paths"], at)
        .map(|path| Action::Grep { pattern: pattern.into(), path, glob: glob.map(String::from) })
        .collect())
}

fn glob(input: &Value, at: Workplace<'_>) -> Result<Vec<Action>, String> {
    let pattern = input["pattern"].as_str().ok_or_else(|| lacks("pattern"))?;
    Ok(searched(&input["paths"], at)
        .map(|path| Action::Glob { pattern: pattern.into(), path })
        .collect())
}
