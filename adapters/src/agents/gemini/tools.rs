//! Gemini CLI's tools.

use std::sync::OnceLock;

use hookspan_core::{
    Action, ActionKind as Kind,
    adapter::{PathBase, ToolsInfo},
};
use serde_json::Value;

use super::path;
use crate::command::tools::{
    rows::{Actions, Field::*, Tool, texts},
    toolbox::Toolbox,
};

const GREP: Tool = Tool {
    read: Some(on_path),
    ..Tool::new(
        "grep_search",
        Kind::Grep,
        &[(Pattern, "pattern"), (Folder, "dir_path"), (Filter, "include_pattern")],
    )
};

/// A judge runs headless, where Gemini offers the shell only for commands that the user's policies allow.
pub(super) static TOOLS: Toolbox = Toolbox {
    rows: &[
        Tool {
            read: Some(on_path),
            for_judge: true,
            ..Tool::new("read_file", Kind::Read, &[(File, "file_path"), (FirstLine, "start_line")])
        },
        Tool {
            read: Some(on_path),
            ..Tool::new("write_file", Kind::Write, &[(File, "file_path"), (Content, "content")])
        },
        Tool {
            read: Some(on_path),
            ..Tool::new(
                "replace",
                Kind::Edit,
                &[
                    (File, "file_path"),
                    (OldText, "old_string"),
                    (NewText, "new_string"),
                    (ReplaceAll, "allow_multiple"),
                ],
            )
        },
        Tool { for_judge: true, ..GREP },
        // Gemini takes this name without offering it, and reports the call under it.
        Tool { name: "search_file_content", ..GREP },
        Tool {
            read: Some(on_path),
            for_judge: true,
            ..Tool::new("glob", Kind::Glob, &[(Pattern, "pattern"), (Folder, "dir_path")])
        },
        Tool { read: Some(read_many), ..Tool::new("read_many_files", Kind::Read, &[]) },
        Tool { read: Some(list), for_judge: true, ..Tool::new("list_directory", Kind::Glob, &[]) },
        Tool { read: Some(fetch), ..Tool::new("web_fetch", Kind::Fetch, &[]) },
        Tool {
            for_judge: true,
            ..Tool::new(
                "run_shell_command",
                Kind::Run,
                &[(Command, "command"), (Folder, "dir_path"), (Background, "is_background")],
            )
        },
        Tool::new("google_web_search", Kind::WebSearch, &[(Text, "query")]),
        Tool::new("invoke_agent", Kind::Delegate, &[(Text, "prompt"), (AgentType, "agent_name")]),
        Tool::new("activate_skill", Kind::Skill, &[(Text, "name")]),
        Tool::new("write_todos", Kind::Todos, &[(Items, "todos"), (ItemText, "description")]),
        Tool::new("ask_user", Kind::Question, &[(Items, "questions"), (ItemText, "question")]),
        Tool::new("enter_plan_mode", Kind::EnterPlan, &[]),
        Tool::new("exit_plan_mode", Kind::ExitPlan, &[]),
    ],
    others: &[
        "update_topic",
        "list_background_processes",
        "read_background_output",
        "get_internal_docs",
        "list_mcp_resources",
        "read_mcp_resource",
        "take_snapshot",
        "tracker_add_dependency",
        "tracker_create_task",
        "tracker_get_task",
        "tracker_list_tasks",
        "tracker_update_task",
        "tracker_visualize",
        "complete_task",
    ],
    agents: &[("generalist", "general-purpose"), ("codebase_investigator", "Explore")],
    info: ToolsInfo::DEFAULT,
    showing: None,
    tilde_may_be_literal: true,
    verifies_rewrites: true,
    index: OnceLock::new(),
};

/// What a call of `tool` does, with the path that Gemini makes of the one that it is given.
fn on_path(tool: &Tool, input: &Value, at: PathBase<'_>) -> Actions {
    let mut action = tool.action(input, at)?;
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

fn read_many(_: &Tool, input: &Value, at: PathBase<'_>) -> Actions {
    let paths = texts(&input["include"], "");
    if paths.is_empty() || paths.iter().any(|path| !at.cwd.join(path).is_file()) {
        let why = "it names more than files. Name each file, or use `read_file`";
        return Err(Tool::unreadable(why));
    }
    let read =
        |path: &String| Action::Read { path: at.absolute(path), first_line: None, lines: None };
    Ok(paths.iter().map(read).collect())
}

fn list(_: &Tool, input: &Value, at: PathBase<'_>) -> Actions {
    let path = input["dir_path"].as_str().map(|path| at.absolute(path));
    Ok(vec![Action::Glob { pattern: "*".into(), path }])
}

fn fetch(_: &Tool, input: &Value, _: PathBase<'_>) -> Actions {
    let text = [texts(&input["url"], ""), texts(&input["prompt"], "")].concat().join(" ");
    let urls = text.split_whitespace().filter(|word| word.contains("://"));
    let actions: Vec<_> = urls.map(|url| Action::Fetch { url: url.into() }).collect();
    if actions.is_empty() { Err(Tool::unreadable("it names no URL")) } else { Ok(actions) }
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
            Err(opaque) => opaque.why.to_string(),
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
