//! Copilot CLI's tools.

use std::{path::PathBuf, sync::OnceLock};

use hookspan_core::{
    Action, ActionKind as Kind,
    adapter::{PathBase, ToolsInfo},
};
use serde_json::Value;

use crate::command::tools::{
    rows::{Actions, Field::*, Tool, texts},
    toolbox::Toolbox,
};

const GREP: Tool = Tool {
    read: Some(grep),
    for_judge: true,
    ..Tool::new("grep", Kind::Grep, &[(Pattern, "pattern"), (Folder, "paths"), (Filter, "glob")])
};

/// A judge runs headless, where Copilot runs only the commands that need no approval.
pub(super) static TOOLS: Toolbox = Toolbox {
    rows: &[
        Tool {
            for_judge: true,
            ..Tool::new("bash", Kind::Run, &[(Command, "command"), (Background, "detach")])
        },
        Tool::new("write_bash", Kind::Run, &[(Command, "input")]),
        Tool { for_judge: true, ..Tool::new("view", Kind::Read, &[(File, "path")]) },
        Tool::new("create", Kind::Write, &[(File, "path"), (Content, "file_text")]),
        Tool::new(
            "edit",
            Kind::Edit,
            &[(File, "path"), (OldText, "old_str"), (NewText, "new_str")],
        ),
        GREP,
        Tool { name: "rg", ..GREP },
        Tool {
            read: Some(glob),
            for_judge: true,
            ..Tool::new("glob", Kind::Glob, &[(Pattern, "pattern"), (Folder, "paths")])
        },
        Tool::new("web_fetch", Kind::Fetch, &[(Text, "url")]),
        Tool::new("web_search", Kind::WebSearch, &[(Text, "query")]),
        Tool::new("task", Kind::Delegate, &[(Text, "prompt"), (AgentType, "agent_type")]),
        Tool::new("skill", Kind::Skill, &[(Text, "skill")]),
        Tool::new("ask_user", Kind::Question, &[(Items, "question")]),
        Tool::new("exit_plan_mode", Kind::ExitPlan, &[(Text, "summary")]),
        Tool::patch("apply_patch", &[(Patch, "input"), (Patch, "patch")]),
    ],
    others: &[
        "read_bash",
        "stop_bash",
        "list_bash",
        "read_agent",
        "list_agents",
        "write_agent",
        "sql",
        "session_store_sql",
        "fetch_copilot_cli_documentation",
        "report_intent",
        "task_complete",
    ],
    agents: &[("explore", "Explore")],
    info: ToolsInfo { starts_below: true, ..ToolsInfo::DEFAULT },
    showing: None,
    tilde_may_be_literal: true,
    verifies_rewrites: true,
    index: OnceLock::new(),
};

fn grep(_: &Tool, input: &Value, at: PathBase<'_>) -> Actions {
    let pattern = input["pattern"].as_str().ok_or_else(|| Tool::lacks("pattern"))?;
    let glob = input["glob"].as_str().map(String::from);
    let action = |path| Action::Grep { pattern: pattern.into(), path, glob: glob.clone() };
    Ok(searched(input, at).into_iter().map(action).collect())
}

fn glob(_: &Tool, input: &Value, at: PathBase<'_>) -> Actions {
    let pattern = input["pattern"].as_str().ok_or_else(|| Tool::lacks("pattern"))?;
    let action = |path| Action::Glob { pattern: pattern.into(), path };
    Ok(searched(input, at).into_iter().map(action).collect())
}

/// Where a search looks; `None` is the session's folder. Copilot offers only `paths`, and takes
/// `path` when that names nothing.
fn searched(input: &Value, at: PathBase<'_>) -> Vec<Option<PathBuf>> {
    for key in ["paths", "path"] {
        let mut entries = texts(&input[key], "");
        entries.retain(|entry| !entry.trim().is_empty());
        if !entries.is_empty() {
            return entries.iter().flat_map(|entry| paths_in(entry, at)).map(Some).collect();
        }
    }
    vec![None]
}

/// Copilot splits an entry at its spaces if the whole is missing and every part is there.
fn paths_in(entry: &str, at: PathBase<'_>) -> Vec<PathBuf> {
    let whole = at.absolute(entry);
    let parts: Vec<_> = entry.split_whitespace().map(|part| at.absolute(part)).collect();
    // `missing/../a` is a path only as text, so the disk is asked about the entry as it is written.
    let is_there = whole.exists() && (!entry.contains("..") || at.cwd.join(entry).exists());
    if is_there || !parts.iter().all(|part| part.exists()) {
        vec![whole]
    } else if whole.exists() && parts.len() > 1 {
        [vec![whole], parts].concat()
    } else {
        parts
    }
}

#[cfg(test)]
mod tests {
    use hookspan_core::{ToolCall, adapter::Tools};
    use serde_json::json;

    use super::*;
    use crate::fixture::Project;

    #[test]
    fn a_search_is_shown_with_every_path_that_copilot_takes() {
        let project =
            Project::with(&[("private/a", ""), ("my/a", ""), ("my dir/a", ""), ("dir/a", "")]);
        for (mut input, expected) in [
            (json!({"path": "private"}), &["private"][..]),
            (json!({"path": ["private"], "paths": [""]}), &["private"]),
            (json!({"path": "private", "paths": "my"}), &["my"]),
            (json!({"paths": ["my private"]}), &["my", "private"]),
            (json!({"paths": "private my/../dir"}), &["dir", "private", "dir"]),
            (json!({"paths": "my dir"}), &["my dir"]),
            (json!({"paths": "private missing"}), &["private missing"]),
        ] {
            input["pattern"] = "x".into();
            for tool in ["grep", "rg", "glob"] {
                let found = TOOLS.analyse(&ToolCall::new(tool, input.clone()), project.at());
                let paths = found.unwrap().actions.into_iter().filter_map(|action| match action {
                    Action::Grep { path, .. } | Action::Glob { path, .. } => path,
                    _ => None,
                });
                let shown: Vec<_> = paths.map(|path| project.places.portable(&path)).collect();
                assert_eq!(shown, expected, "{tool} {input}");
            }
        }
    }
}
