//! Gemini CLI's tools.

use std::sync::OnceLock;

use hookspan_core::{Action, ActionKind as Kind, adapter::Workplace};
use serde_json::Value;

use crate::command::{
    toolbox::{Toolbox, lacks},
    tools::{Tool, texts},
};

const READ: Tool = Tool::new("read_file", Kind::Read, &["file_path", "start_line"]);
const WRITE: Tool = Tool::new("write_file", Kind::Write, &["file_path", "content"]);
const EDIT: Tool =
    Tool::new("replace", Kind::Edit, &["file_path", "old_string", "new_string", "allow_multiple"]);
const GREP: Tool =
    Tool::new("grep_search", Kind::Grep, &["pattern", "dir_path", "include_pattern"]);

pub(super) static TOOLS: Toolbox = Toolbox {
    rows: &[
        READ,
        WRITE,
        EDIT,
        GREP,
        Tool::new("run_shell_command", Kind::Run, &["command", "dir_path", "", "is_background"]),
        Tool::new("glob", Kind::Glob, &["pattern", "dir_path"]),
        Tool::new("google_web_search", Kind::WebSearch, &["query"]),
        Tool::new("invoke_agent", Kind::Delegate, &["prompt", "agent_name"]),
        Tool::new("activate_skill", Kind::Skill, &["name"]),
        Tool::new("write_todos", Kind::Todos, &["todos", "description"]),
        Tool::new("ask_user", Kind::Question, &["questions", "question"]),
        Tool::new("enter_plan_mode", Kind::EnterPlan, &[]),
        Tool::new("exit_plan_mode", Kind::ExitPlan, &[]),
    ],
    patches: (&[], &[]),
    special: &[
        (READ.name, &[Kind::Read], |input, at| on_path(&READ, input, at)),
        (WRITE.name, &[Kind::Write], |input, at| on_path(&WRITE, input, at)),
        (EDIT.name, &[Kind::Edit], |input, at| on_path(&EDIT, input, at)),
        (GREP.name, &[Kind::Grep], |input, at| on_path(&GREP, input, at)),
        ("read_many_files", &[Kind::Read], read_many),
        ("list_directory", &[Kind::Glob], |input, at| {
            Ok(vec![Action::Glob {
                pattern: "*".into(),
                path: input["dir_path"].as_str().map(|path| at.absolute(path)),
            }])
        }),
        ("web_fetch", &[Kind::Fetch], |input, _| {
            let text = [texts(&input["url"], ""), texts(&input["prompt"], "")].concat().join(" ");
            let urls = text.split_whitespace().filter(|word| word.contains("://"));
            Some(urls.map(|url| Action::Fetch { url: url.into() }).collect::<Vec<_>>())
                .filter(|all| !all.is_empty())
                .ok_or("it names no URL".into())
        }),
    ],
    others: "update_topic list_background_processes read_background_output get_internal_docs list_mcp_resources \
        read_mcp_resource take_snapshot tracker_add_dependency tracker_create_task tracker_get_task \
        tracker_list_tasks tracker_update_task tracker_visualize complete_task",
    agents: &[("generalist", "general-purpose"), ("codebase_investigator", "Explore")],
    starts_below: false,
    specs: OnceLock::new(),
};

/// Gemini drops a leading `@` and any NUL from a path, and decodes `file://` and `%2e`. For an edit
/// it searches the project for a file that is not where the path says.
fn on_path(tool: &Tool, input: &Value, at: Workplace<'_>) -> Result<Vec<Action>, String> {
    let path = input["file_path"].as_str().or(input["dir_path"].as_str()).unwrap_or_default();
    let is_escape = |three: &[u8]| three[0] == b'%' && three[1..].iter().all(u8::is_ascii_hexdigit);
    let is_sought = tool.kind == Kind::Edit
        && input["old_string"] != ""
        && !path.starts_with('/')
        && !at.cwd.join(path).exists();
    if is_sought
        || path.starts_with('@')
        || path.starts_with("file:")
        || path.contains('\0')
        || path.as_bytes().windows(3).any(is_escape)
    {
        return Err(
            "Gemini may take its path for another. Give the full path, without escapes".into()
        );
    }
    Ok(vec![tool.action(input, at).map_err(lacks)?])
}

fn read_many(input: &Value, at: Workplace<'_>) -> Result<Vec<Action>, String> {
    let paths = texts(&input["include"], "");
    if paths.is_empty() || paths.iter().any(|path| !at.cwd.join(path).is_file()) {
        return Err("it names more than files. Name each file, or use `read_file`".into());
    }
    Ok(paths
        .iter()
        .map(|path| Action::Read { path: at.absolute(path), first_line: None, lines: None })
        .collect())
}
