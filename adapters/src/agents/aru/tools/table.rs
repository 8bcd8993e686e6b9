//! Aru's tools, one row each, with what a call of the tool does.

use std::{path::PathBuf, sync::LazyLock, time::Duration};

use hookspan_core::{
    Action,
    ActionKind::{self, *},
    adapter::{CallError, PathBase, ToolSpec},
    patch,
};
use serde_json::{Value, json};

/// The seconds that `bash` is given when the model names none.
pub(super) const SHELL_SECONDS: u64 = 60;
/// What a call does.
type Actions = Result<Vec<Action>, CallError>;

struct Tool {
    spec: ToolSpec,
    read: fn(Arguments<'_>) -> Actions,
}

const fn tool(
    name: &'static str,
    kinds: &'static [ActionKind],
    read: fn(Arguments<'_>) -> Actions,
) -> Tool {
    Tool { spec: ToolSpec { name, kinds }, read }
}

/// Plugins are shown an action as a call of the first tool that does only that kind.
static TOOLS: &[Tool] = &[
    tool("bash", &[Run], |args| {
        Ok(vec![Action::Run {
            command: args.text("command")?,
            cwd: args.folder("working_directory"),
            timeout: args.seconds("timeout").filter(|&t| t != Duration::from_secs(SHELL_SECONDS)),
            background: args.input["run_in_background"] == true,
        }])
    }),
    tool("write_file", &[Write], |args| {
        Ok(vec![Action::Write { path: args.path("file_path")?, content: args.text("content")? }])
    }),
    tool("edit_file", &[Edit], |args| Ok(vec![args.edit("file_path")?])),
    tool("edit_files", &[Edit], |args| args.each("edits", |edit| edit.edit("path"))),
    tool("apply_patch", &[Write, Edit, Delete, Move], |args| {
        patch::actions(&args.text("patch")?, args.at)
    }),
    tool("lsp_rename", &[Edit], |_| {
        Err(CallError::unclear("a rename changes files that it does not name; use edit_files"))
    }),
    tool("read_file", &[Read], |args| {
        let first_line = args.line("start_line");
        let before = first_line.map_or(0, |line| line - 1);
        let lines = args.line("end_line").map(|last| last.saturating_sub(before));
        Ok(vec![Action::Read { path: args.path("file_path")?, first_line, lines }])
    }),
    tool("read_files", &[Read], |args| {
        args.each("paths", |path| Ok(whole_file(args.at.absolute(&path.own_text()?))))
    }),
    tool("lsp_definition", &[Read], reads_its_file),
    tool("lsp_hover", &[Read], reads_its_file),
    tool("lsp_references", &[Read], reads_its_file),
    tool("lsp_diagnostics", &[Read], reads_its_file),
    tool("grep_search", &[Grep], |args| {
        Ok(vec![Action::Grep {
            pattern: args.text("pattern")?,
            path: args.folder("directory"),
            glob: args.optional("file_glob"),
        }])
    }),
    tool("glob_search", &[Glob], |args| {
        Ok(vec![Action::Glob { pattern: args.text("pattern")?, path: args.folder("directory") }])
    }),
    tool("list_directory", &[Glob], |args| {
        Ok(vec![Action::Glob { pattern: "*".into(), path: args.folder("directory") }])
    }),
    tool("web_fetch", &[Fetch], |args| Ok(vec![Action::Fetch { url: args.text("url")? }])),
    tool("web_search", &[WebSearch], |args| {
        Ok(vec![Action::WebSearch { query: args.text("query")? }])
    }),
    tool("delegate_task", &[Delegate], |args| {
        let agent = shared_agent_name(&args.text("agent_name").unwrap_or_default());
        Ok(vec![Action::Delegate { task: args.text("task")?, agent: Some(agent) }])
    }),
    tool("use_mcp_tool", &[Mcp], |args| {
        let name = args.text("tool_name")?;
        let Some((server, tool)) = name.split_once("__") else { return other(args) };
        let arguments = match &args.input["arguments"] {
            Value::Null => json!({}),
            arguments => arguments.clone(),
        };
        Ok(vec![Action::Mcp { server: server.into(), tool: tool.into(), arguments }])
    }),
    tool("invoke_skill", &[Skill], |args| {
        let arguments = args.optional("arguments").unwrap_or_default();
        Ok(vec![Action::Skill { name: args.text("name")?, arguments }])
    }),
    tool("enter_plan_mode", &[EnterPlan], |_| Ok(vec![Action::EnterPlan])),
    tool("exit_plan_mode", &[ExitPlan], |args| {
        Ok(vec![Action::ExitPlan { plan: args.text("plan")? }])
    }),
    tool("create_task_list", &[Todos], |args| {
        Ok(vec![Action::Todos { items: args.each("tasks", |task| task.own_text())? }])
    }),
    tool("update_task", &[Other], other),
    tool("update_plan_step", &[Other], other),
    tool("worktree_info", &[Other], other),
    tool("memory_search", &[Other], other),
    tool("memory_write", &[Other], other),
    tool("rank_files", &[Other], other),
];

pub(super) static SPECS: LazyLock<Vec<ToolSpec>> =
    LazyLock::new(|| TOOLS.iter().map(|tool| tool.spec).collect());

/// The name under which plugins are shown a kind of action, as a list of one or none.
pub(super) fn shown_as(kind: ActionKind) -> &'static [&'static str] {
    match kind {
        Delete | Move => shown_as(Write),
        Question => &["ask_user"],
        Other => &[],
        _ => {
            let first = SPECS.iter().find(|tool| tool.kinds == [kind]);
            first.map_or(&[], |tool| std::slice::from_ref(&tool.name))
        }
    }
}

pub(super) fn actions(name: &str, input: &Value, at: PathBase<'_>) -> Actions {
    let read = TOOLS.iter().find(|tool| tool.spec.name == name).map(|tool| tool.read);
    read.unwrap_or(other)(Arguments { name, input, at })
}

fn other(args: Arguments<'_>) -> Actions {
    Ok(vec![Action::Other { name: args.name.into(), input: args.input.clone() }])
}

fn reads_its_file(args: Arguments<'_>) -> Actions {
    Ok(vec![whole_file(args.path("file_path")?)])
}

/// The name that every system knows a subagent by.
pub(in crate::agents::aru) fn shared_agent_name(name: &str) -> String {
    match name.trim() {
        "" => "general-purpose".into(),
        name if name.eq_ignore_ascii_case("explorer") => "Explore".into(),
        name => name.into(),
    }
}

/// What `delegate_task` calls a subagent.
pub(in crate::agents::aru) fn own_agent_name(name: &str) -> &str {
    match name {
        "general-purpose" => "",
        "Explore" => "explorer",
        name => name,
    }
}

/// A call's arguments, read as leniently as Aru's validation reads them.
#[derive(Clone, Copy)]
struct Arguments<'a> {
    /// The tool's name.
    name: &'a str,
    input: &'a Value,
    at: PathBase<'a>,
}

impl Arguments<'_> {
    fn text(self, key: &str) -> Result<String, CallError> {
        let text = self.input[key].as_str();
        text.map(Into::into)
            .ok_or_else(|| CallError::unclear(format!("`{key}` is missing or is not a string")))
    }

    fn optional(self, key: &str) -> Option<String> {
        self.text(key).ok().filter(|text| !text.is_empty())
    }

    fn path(self, key: &str) -> Result<PathBuf, CallError> {
        self.text(key).map(|path| self.at.absolute(&path))
    }

    fn folder(self, key: &str) -> Option<PathBuf> {
        self.path(key).ok().filter(|path| path != self.at.cwd)
    }

    fn seconds(self, key: &str) -> Option<Duration> {
        let value = &self.input[key];
        let number = value.as_f64().or_else(|| value.as_str()?.trim().parse().ok())?;
        Duration::try_from_secs_f64(number).ok()
    }

    fn line(self, key: &str) -> Option<u64> {
        let value = &self.input[key];
        value.as_u64().or_else(|| value.as_str()?.trim().parse().ok()).filter(|&line| line > 0)
    }

    fn each<T>(
        self,
        key: &str,
        read: impl Fn(Arguments<'_>) -> Result<T, CallError>,
    ) -> Result<Vec<T>, CallError> {
        let items = self.input[key].as_array().filter(|items| !items.is_empty());
        let items = items
            .ok_or_else(|| CallError::unclear(format!("`{key}` is empty or is not a list")))?;
        items.iter().map(|input| read(Arguments { input, ..self })).collect()
    }

    fn own_text(self) -> Result<String, CallError> {
        self.input
            .as_str()
            .map(Into::into)
            .ok_or_else(|| CallError::unclear("an item is not a string"))
    }

    fn edit(self, path_key: &str) -> Result<Action, CallError> {
        Ok(Action::Edit {
            path: self.path(path_key)?,
            old: self.text("old_string")?,
            new: self.text("new_string").unwrap_or_default(),
            all: self.input["replace_all"] == true,
        })
    }
}

fn whole_file(path: PathBuf) -> Action {
    Action::Read { path, first_line: None, lines: None }
}
