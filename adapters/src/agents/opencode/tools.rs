//! The tools of both versions of opencode. Version 2 has renamed some, and says `path` for `filePath`.

use std::sync::OnceLock;

use hookspan_core::{
    Action, ActionKind as Kind,
    adapter::{PathBase, Tools},
};
use serde_json::Value;

use crate::command::tools::{
    rows::Tool,
    toolbox::{Toolbox, lacks, mcp_name},
};

pub(super) static TOOLS: Toolbox = Toolbox {
    rows: &[
        Tool::new("bash", Kind::Run, &["command", "workdir", "timeout"]),
        Tool::new("shell", Kind::Run, &["command", "workdir", "timeout", "background"]),
        Tool::new("read", Kind::Read, &["filePath", "offset", "limit"]),
        Tool::new("read", Kind::Read, &["path", "offset", "limit"]),
        Tool::new("write", Kind::Write, &["filePath", "content"]),
        Tool::new("write", Kind::Write, &["path", "content"]),
        Tool::new("edit", Kind::Edit, &["filePath", "oldString", "newString", "replaceAll"]),
        Tool::new("edit", Kind::Edit, &["path", "oldString", "newString", "replaceAll"]),
        Tool::new("grep", Kind::Grep, &["pattern", "path", "include"]),
        Tool::new("glob", Kind::Glob, &["pattern", "path"]),
        Tool::new("webfetch", Kind::Fetch, &["url"]),
        Tool::new("websearch", Kind::WebSearch, &["query"]),
        Tool::new("task", Kind::Delegate, &["prompt", "subagent_type"]),
        Tool::new("subagent", Kind::Delegate, &["prompt", "agent"]),
        Tool::new("skill", Kind::Skill, &["name"]),
        Tool::new("skill", Kind::Skill, &["id"]),
        Tool::new("todowrite", Kind::Todos, &["todos", "content"]),
        Tool::new("question", Kind::Question, &["questions", "question"]),
        Tool::new("plan_exit", Kind::ExitPlan, &[]),
    ],
    patches: (&["apply_patch", "patch"], &["patchText"]),
    special: &[(CODE, &[Kind::Fetch, Kind::Other], code)],
    others: "lsp list_mcp_resources list_mcp_resource_templates read_mcp_resource opencode_models \
        opencode_session_rename opencode_session_move opencode_worktree_create opencode_worktree_list \
        opencode_worktree_remove opencode_list_mcp_resources opencode_read_mcp_resource",
    agents: &[("general", "general-purpose"), ("explore", "Explore")],
    starts_below: true,
    specs: OnceLock::new(),
};

/// The tool that runs JavaScript. The tools which that calls are reported one by one, under its id.
pub(super) const CODE: &str = "execute";

/// Beside those tools the code has `fetch`, of which opencode reports nothing.
fn code(input: &Value, _: PathBase<'_>) -> Result<Vec<Action>, String> {
    let text = input["code"].as_str().ok_or_else(|| lacks("code"))?;
    if may_fetch(text) {
        return Err("its code may fetch pages. Use the `webfetch` tool for that".into());
    }
    Ok(vec![Action::Other { name: CODE.into(), input: input.clone() }])
}

/// Whether `code` names `fetch`, other than in the name of a tool or in a sentence.
fn may_fetch(code: &str) -> bool {
    let in_word = |c: char| c.is_alphanumeric() || c == '_';
    code.match_indices("fetch").any(|(start, word)| {
        let (before, after) = (&code[..start], &code[start + word.len()..]);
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
