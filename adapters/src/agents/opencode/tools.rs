//! The tools of both versions of opencode. Version 2 has renamed some, and says `path` for `filePath`.

use std::sync::OnceLock;

use hookspan_core::{
    Action, ActionKind as Kind,
    adapter::{PathBase, Tools, ToolsInfo},
};
use serde_json::Value;

use crate::command::tools::{
    rows::{Actions, Field::*, Tool, mcp_name},
    toolbox::Toolbox,
};

pub(super) static TOOLS: Toolbox = Toolbox {
    rows: &[
        Tool::new(
            "bash",
            Kind::Run,
            &[(Command, "command"), (Folder, "workdir"), (Timeout, "timeout")],
        ),
        Tool::new(
            "shell",
            Kind::Run,
            &[
                (Command, "command"),
                (Folder, "workdir"),
                (Timeout, "timeout"),
                (Background, "background"),
            ],
        ),
        Tool::new(
            "read",
            Kind::Read,
            &[(File, "filePath"), (FirstLine, "offset"), (Lines, "limit")],
        ),
        Tool::new("read", Kind::Read, &[(File, "path"), (FirstLine, "offset"), (Lines, "limit")]),
        Tool::new("write", Kind::Write, &[(File, "filePath"), (Content, "content")]),
        Tool::new("write", Kind::Write, &[(File, "path"), (Content, "content")]),
        Tool::new(
            "edit",
            Kind::Edit,
            &[
                (File, "filePath"),
                (OldText, "oldString"),
                (NewText, "newString"),
                (ReplaceAll, "replaceAll"),
            ],
        ),
        Tool::new(
            "edit",
            Kind::Edit,
            &[
                (File, "path"),
                (OldText, "oldString"),
                (NewText, "newString"),
                (ReplaceAll, "replaceAll"),
            ],
        ),
        Tool::new(
            "grep",
            Kind::Grep,
            &[(Pattern, "pattern"), (Folder, "path"), (Filter, "include")],
        ),
        Tool::new("glob", Kind::Glob, &[(Pattern, "pattern"), (Folder, "path")]),
        Tool::new("webfetch", Kind::Fetch, &[(Text, "url")]),
        Tool::new("websearch", Kind::WebSearch, &[(Text, "query")]),
        Tool::new("task", Kind::Delegate, &[(Text, "prompt"), (AgentType, "subagent_type")]),
        Tool::new("subagent", Kind::Delegate, &[(Text, "prompt"), (AgentType, "agent")]),
        Tool::new("skill", Kind::Skill, &[(Text, "name")]),
        Tool::new("skill", Kind::Skill, &[(Text, "id")]),
        Tool::new("todowrite", Kind::Todos, &[(Items, "todos"), (ItemText, "content")]),
        Tool::new("question", Kind::Question, &[(Items, "questions"), (ItemText, "question")]),
        Tool::new("plan_exit", Kind::ExitPlan, &[]),
        Tool::patch("apply_patch", &[(Patch, "patchText")]),
        Tool::patch("patch", &[(Patch, "patchText")]),
        Tool {
            may_do: &[Kind::Fetch, Kind::Other],
            read: Some(code),
            ..Tool::new(CODE, Kind::Fetch, &[])
        },
    ],
    others: &[
        "lsp",
        "list_mcp_resources",
        "list_mcp_resource_templates",
        "read_mcp_resource",
        "opencode_models",
        "opencode_session_rename",
        "opencode_session_move",
        "opencode_worktree_create",
        "opencode_worktree_list",
        "opencode_worktree_remove",
        "opencode_list_mcp_resources",
        "opencode_read_mcp_resource",
    ],
    agents: &[("general", "general-purpose"), ("explore", "Explore")],
    info: ToolsInfo { starts_below: true, ..ToolsInfo::DEFAULT },
    showing: None,
    tilde_may_be_literal: true,
    verifies_rewrites: true,
    index: OnceLock::new(),
};

/// The tool that runs JavaScript. The tools which that calls are reported one by one, under its id.
pub(super) const CODE: &str = "execute";

/// Beside those tools the code has `fetch`, of which opencode reports nothing.
fn code(_: &Tool, input: &Value, _: PathBase<'_>) -> Actions {
    let text = input["code"].as_str().ok_or_else(|| Tool::lacks("code"))?;
    if may_fetch(text) {
        return Err(Tool::unreadable("its code may fetch pages. Use the `webfetch` tool for that"));
    }
    Ok(vec![Action::Other { name: CODE.into(), input: input.clone() }])
}

/// Whether `code` names `fetch`, other than in the name of a tool or in a sentence.
fn may_fetch(code: &str) -> bool {
    let in_word = |c: char| c.is_alphanumeric() || c == '_';
    code.match_indices("fetch").any(|(start, word)| {
        let before = &code[..start];
        let after = &code[start + word.len()..];
        let chain = before.rsplit(|c| !in_word(c) && c != '.').next().unwrap_or_default();
        let next = after.strip_prefix(' ').and_then(|rest| rest.split(|c| !in_word(c)).next());
        // In code, only a cast puts another word right after a value that is used.
        let is_prose = next.is_some_and(|next| !["", "as", "satisfies"].contains(&next));
        let is_part = before.ends_with(in_word) || after.starts_with(in_word);
        !is_part && !is_prose && !chain.starts_with("tools.")
    })
}

/// The name by which the toolbox knows a tool. opencode joins a server's name and its tool's with `_`.
pub(super) fn full_name(tool: &str, servers: &[String]) -> String {
    let odd = |c: char| !c.is_ascii_alphanumeric() && !"_-".contains(c);
    let parts = servers.iter().filter_map(|server| {
        Some((server, tool.strip_prefix(&server.replace(odd, "_"))?.strip_prefix('_')?))
    });
    match parts.max_by_key(|(server, _)| server.len()) {
        Some((server, own)) if TOOLS.table().iter().all(|spec| spec.name != tool) => {
            mcp_name(server, own)
        }
        _ => tool.into(),
    }
}

#[cfg(test)]
mod tests {
    use std::path::Path;

    use hookspan_core::ToolCall;
    use serde_json::json;

    use super::*;

    #[test]
    fn an_mcp_tool_belongs_to_the_longest_server_that_fits_and_hides_no_built_in_one() {
        let servers = ["my", "my.db", "apply"].map(String::from);
        let names =
            ["my_db_run", "my_run", "apply_patch", "other"].map(|tool| full_name(tool, &servers));
        assert_eq!(names, ["mcp__my.db__run", "mcp__my__run", "apply_patch", "other"]);
    }

    #[test]
    fn code_that_may_fetch_cannot_be_understood() {
        let at = PathBase::new(Path::new("/p"), Path::new("/h"));
        let is_read = |code| TOOLS.analyse(&ToolCall::new(CODE, json!({"code": code})), at).is_ok();
        assert!(is_read("return tools.web.fetch_page({})"));
        assert!(is_read("// First fetch the page.\nreturn tools.fetch.fetch({})"));
        assert!(!is_read("return globalThis.fetch (url)"));
        assert!(!is_read("return (fetch as any)(tools.url)"));
        assert!(!is_read("const get = fetch; return get(url)"));
    }
}
