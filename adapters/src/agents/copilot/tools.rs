//! Copilot CLI's tools.

use std::{path::PathBuf, sync::OnceLock};

use hookspan_core::{Action, ActionKind as Kind, adapter::PathBase};
use serde_json::Value;

use crate::command::tools::{
    rows::{Tool, texts},
    toolbox::{Toolbox, lacks},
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

fn grep(input: &Value, at: PathBase<'_>) -> Result<Vec<Action>, String> {
    let (pattern, glob) =
        (input["pattern"].as_str().ok_or_else(|| lacks("pattern"))?, input["glob"].as_str());
    Ok(searched(input, at)
        .into_iter()
        .map(|path| Action::Grep { pattern: pattern.into(), path, glob: glob.map(String::from) })
        .collect())
}

fn glob(input: &Value, at: PathBase<'_>) -> Result<Vec<Action>, String> {
    let pattern = input["pattern"].as_str().ok_or_else(|| lacks("pattern"))?;
    Ok(searched(input, at)
        .into_iter()
        .map(|path| Action::Glob { pattern: pattern.into(), path })
        .collect())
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
