//! Gemini CLI's tools.

use std::sync::OnceLock;

use hookspan_core::{Action, ActionKind as Kind, adapter::PathBase};
use serde_json::Value;

use super::path;
use crate::command::tools::{
    rows::{Tool, texts},
    toolbox::{Toolbox, lacks},
};

const READ: Tool = Tool::new("read_file", Kind::Read, &["file_path", "start_line"]);
const WRITE: Tool = Tool::new("write_file", Kind::Write, &["file_path", "content"]);
const EDIT: Tool =
    Tool::new("replace", Kind::Edit, &["file_path", "old_string", "new_string", "allow_multiple"]);
const GREP: Tool =
    Tool::new("grep_search", Kind::Grep, &["pattern", "dir_path", "include_pattern"]);
/// Gemini takes this name without offering it, and reports the call under it.
const OLD_GREP: Tool = Tool { name: "search_file_content", ..GREP };
const GLOB: Tool = Tool::new("glob", Kind::Glob, &["pattern", "dir_path"]);

pub(super) static TOOLS: Toolbox = Toolbox {
    rows: &[
        READ,
        WRITE,
        EDIT,
        GREP,
        OLD_GREP,
        GLOB,
        Tool::new("run_shell_command", Kind::Run, &["command", "dir_path", "", "is_background"]),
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
        (OLD_GREP.name, &[Kind::Grep], |input, at| on_path(&OLD_GREP, input, at)),
        (GLOB.name, &[Kind::Glob], |input, at| on_path(&GLOB, input, at)),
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

/// What a call of `tool` does, with the path that Gemini makes of the one that it is given.
fn on_path(tool: &Tool, input: &Value, at: PathBase<'_>) -> Result<Vec<Action>, String> {
    let mut action = tool.action(input, at).map_err(lacks)?;
    let given = |key: &str| input[key].as_str().unwrap_or_default();
    match &mut action {
        Action::Read { path, .. } | Action::Write { path, .. } => {
            *path = path::file(given("file_path"), at)?;
        }
        Action::Edit { path, old, .. } => {
            *path = path::edited(given("file_path"), old.is_empty(), at)?;
        }
        Action::Grep { path: Some(path), .. } | Action::Glob { path: Some(path), .. } => {
            *path = path::folder(given("dir_path"), at)?;
        }
        _ => {}
    }
    Ok(vec![action])
}

fn read_many(input: &Value, at: PathBase<'_>) -> Result<Vec<Action>, String> {
    let paths = texts(&input["include"], "");
    if paths.is_empty() || paths.iter().any(|path| !at.cwd.join(path).is_file()) {
        return Err("it names more than files. Name each file, or use `read_file`".into());
    }
    Ok(paths
        .iter()
        .map(|path| Action::Read { path: at.absolute(path), first_line: None, lines: None })
        .collect())
}

#[cfg(test)]
mod tests {
    use hookspan_core::{ToolCall, adapter::Tools};
    use serde_json::json;

    use super::*;
    use crate::fixture::Project;

    /// The path that hooks are shown when `tool` is given `path`, or why the call is blocked.
    fn shown(tool: &str, path: &str) -> String {
        let files = [("@types/g.d.ts", ""), ("100%added.md", ""), ("private/a", "")];
        let project = Project::with(&files);
        let path = path.replace("ROOT", &project.places.project.to_string_lossy());
        let input = json!({
            "file_path": path, "dir_path": path, "pattern": "x", "content": "x",
            "old_string": "x", "new_string": "y",
        });
        match TOOLS.analyse(&ToolCall::new(tool, input), project.at()) {
            Ok(found) => match &found.actions[..] {
                [
                    Action::Read { path, .. }
                    | Action::Write { path, .. }
                    | Action::Edit { path, .. }
                    | Action::Grep { path: Some(path), .. }
                    | Action::Glob { path: Some(path), .. },
                ] => project.places.portable(path),
                other => format!("{other:?}"),
            },
            Err(opaque) => opaque.why,
        }
    }

    #[test]
    fn a_file_is_shown_as_the_one_that_gemini_opens() {
        for tool in ["read_file", "write_file", "replace"] {
            for (given, meant) in [
                ("@types/g.d.ts", "@types/g.d.ts"),
                ("100%added.md", "100%added.md"),
                ("ROOT/100%added.md", "100%added.md"),
                ("@private/a", "private/a"),
                ("@/private/a", "private/a"),
                ("%70rivate/a", "private/a"),
                ("ROOT/x/%2e%2e/private/a", "private/a"),
                ("pri\0vate/a", "private/a"),
            ] {
                assert_eq!(shown(tool, given), meant, "{tool} {given}");
            }
        }
        assert_eq!(shown("write_file", "@types/new.d.ts"), "@types/new.d.ts");
        assert_eq!(shown("write_file", "50% of %61"), "50% of %61");
        assert_eq!(shown("read_file", "ROOT/%/../%70rivate/a"), "private/a");
        assert_eq!(shown("replace", "ROOT/private%2Fx/../a"), "private/a");
    }

    #[test]
    fn a_search_is_shown_under_its_old_name_too_and_with_its_folder_decoded() {
        for tool in ["grep_search", "search_file_content", "glob"] {
            assert_eq!(shown(tool, "%70rivate"), "private");
            assert_eq!(shown(tool, "@types"), "@types");
        }
    }

    #[test]
    fn a_path_that_may_mean_several_files_is_refused() {
        assert!(shown("replace", "a").ends_with("Give the full path"));
        assert!(shown("replace", "%2570rivate/a").ends_with("Give the path without escapes"));
    }
}
