//! Claude Code's tools.

mod diff;
pub(super) mod results;
mod shapes;

use std::{path::Path, sync::OnceLock};

use hookspan_core::{
    Action, ActionKind as Kind, Places, ToolCall,
    adapter::{PathBase, ToolsInfo},
};
use serde_json::{Value, json};

use crate::command::tools::{
    rows::{Actions, Field::*, Tool},
    toolbox::{Showing, Toolbox},
};

const SHELL: Tool = Tool {
    result: &shapes::SHELL,
    ..Tool::new(
        "Bash",
        Kind::Run,
        &[(Command, "command"), (Timeout, "timeout"), (Background, "run_in_background")],
    )
};

const ROWS: &[Tool] = &[
    Tool {
        all_keys: &[
            "command",
            "timeout",
            "description",
            "run_in_background",
            "dangerouslyDisableSandbox",
        ],
        sample: |_| json!({"command": "echo hello"}),
        ..SHELL
    },
    Tool {
        read: Some(read_monitor),
        is_approximate: true,
        ..Tool::new("Monitor", Kind::Run, SHELL.keys)
    },
    Tool { name: "PowerShell", is_approximate: true, ..SHELL },
    Tool {
        all_keys: &["file_path", "offset", "limit", "pages", "allow_large"],
        sample: |places| json!({"file_path": example(places, "txt")}),
        result: &shapes::READ,
        ..Tool::new(
            "Read",
            Kind::Read,
            &[(File, "file_path"), (FirstLine, "offset"), (Lines, "limit")],
        )
    },
    Tool {
        also_shown_for: &[Kind::Delete, Kind::Move],
        all_keys: &["file_path", "content"],
        sample: |places| json!({"file_path": example(places, "txt"), "content": "hello\n"}),
        result: &shapes::WRITE,
        ..Tool::new("Write", Kind::Write, &[(File, "file_path"), (Content, "content")])
    },
    Tool {
        also_shown_for: &[Kind::Delete, Kind::Move],
        all_keys: &["file_path", "old_string", "new_string", "replace_all"],
        sample: |places| {
            let file = example(places, "txt");
            json!({"file_path": file, "old_string": "hello", "new_string": "goodbye"})
        },
        result: &shapes::EDIT,
        ..Tool::new(
            "Edit",
            Kind::Edit,
            &[
                (File, "file_path"),
                (OldText, "old_string"),
                (NewText, "new_string"),
                (ReplaceAll, "replace_all"),
            ],
        )
    },
    Tool {
        read: Some(read_cell),
        rewrite: Some(rewrite_cell),
        is_approximate: true,
        all_keys: &["notebook_path", "cell_id", "new_source", "cell_type", "edit_mode"],
        sample: |at| json!({"notebook_path": example(at, "ipynb"), "new_source": "print(1)"}),
        result: &shapes::NOTEBOOK,
        ..Tool::new("NotebookEdit", Kind::Edit, &[(File, "notebook_path")])
    },
    Tool {
        all_keys: &["pattern", "path"],
        sample: |_| json!({"pattern": "*.txt"}),
        result: &shapes::GLOB,
        ..Tool::new("Glob", Kind::Glob, &[(Pattern, "pattern"), (Folder, "path")])
    },
    Tool {
        // Other agents' searches show the lines, which Claude Code's does only when asked.
        complete: |_, input| input["output_mode"] = "content".into(),
        sample: |_| json!({"pattern": "hello"}),
        result: &shapes::GREP,
        ..Tool::new("Grep", Kind::Grep, &[(Pattern, "pattern"), (Folder, "path"), (Filter, "glob")])
    },
    Tool {
        former_name: Some("Task"),
        complete: |_, input| {
            let words = input["prompt"].as_str().unwrap_or_default().split_whitespace();
            input["description"] = words.take(5).collect::<Vec<_>>().join(" ").into();
        },
        sample: |_| json!({"description": "Find the test", "prompt": "Find the failing test."}),
        result: &shapes::AGENT,
        ..Tool::new("Agent", Kind::Delegate, &[(Text, "prompt"), (AgentType, "subagent_type")])
    },
    Tool {
        complete: |_, input| input["prompt"] = "".into(),
        all_keys: &["url", "prompt"],
        sample: |_| json!({"url": "https://example.com/", "prompt": "Summarise this page."}),
        result: &shapes::FETCH,
        ..Tool::new("WebFetch", Kind::Fetch, &[(Text, "url")])
    },
    Tool {
        sample: |_| json!({"query": "hello"}),
        result: &shapes::SEARCH,
        ..Tool::new("WebSearch", Kind::WebSearch, &[(Text, "query")])
    },
    Tool {
        sample: |_| json!({"skill": "review"}),
        ..Tool::new("Skill", Kind::Skill, &[(Text, "skill"), (Arguments, "args")])
    },
    Tool::new("EnterPlanMode", Kind::EnterPlan, &[]),
    Tool::new("ExitPlanMode", Kind::ExitPlan, &[(Text, "plan")]),
    Tool {
        complete: |_, input| {
            for item in input["todos"].as_array_mut().into_iter().flatten() {
                *item = json!({"content": item, "status": "pending", "activeForm": item});
            }
        },
        ..Tool::new("TodoWrite", Kind::Todos, &[(Items, "todos"), (ItemText, "content")])
    },
    Tool {
        complete: |_, input| {
            let text = input["questions"].take();
            input["questions"] =
                json!([{"question": text, "header": "", "options": [], "multiSelect": false}]);
        },
        ..Tool::new(
            "AskUserQuestion",
            Kind::Question,
            &[(Items, "questions"), (ItemText, "question")],
        )
    },
];

pub(crate) static TOOLS: Toolbox = Toolbox {
    rows: ROWS,
    others: &[
        "ToolSearch",
        "Workflow",
        "EnterWorktree",
        "ExitWorktree",
        "CronCreate",
        "CronDelete",
        "CronList",
        "ListAgents",
        "SendMessage",
        "TaskCreate",
        "TaskUpdate",
        "TaskStop",
        "ScheduleWakeup",
        "ReportFindings",
    ],
    agents: &[],
    info: ToolsInfo { cd_lasts: true, reports_originals: true, ..ToolsInfo::DEFAULT },
    showing: Some(Showing { special: as_edit_and_write, invented: &[] }),
    tilde_may_be_literal: false,
    // A command's new folder becomes a `cd` in its text, and so reads back as another command.
    verifies_rewrites: false,
    index: OnceLock::new(),
};

fn example(places: &Places, suffix: &str) -> String {
    text(&places.resolve(&format!("example.{suffix}")))
}

fn text(path: &Path) -> String {
    path.to_string_lossy().into_owned()
}

/// A call's input as hooks are shown it: paths absolute, and defaults filled in.
pub(super) fn normalised(call: &ToolCall, at: PathBase<'_>) -> Value {
    let mut input = call.input.clone();
    let Some((tool, fields)) = TOOLS.row(&call.name).zip(input.as_object_mut()) else {
        return input;
    };
    if let Some(Value::String(path)) = tool.key(File).and_then(|key| fields.get_mut(key)) {
        *path = text(&at.absolute(path));
    }
    if let Some(key) = tool.key(ReplaceAll) {
        fields.entry(key).or_insert(false.into());
    }
    input
}

/// No tool deletes or moves a file, so that is shown to the guards of both tools that change one.
fn as_edit_and_write(action: &Action, _: PathBase<'_>) -> Option<Vec<ToolCall>> {
    let touch = |path: &Path| {
        let edit = json!({"file_path": text(path), "old_string": "", "new_string": "", "replace_all": false});
        let write = json!({"file_path": text(path), "content": ""});
        [ToolCall::new("Edit", edit), ToolCall::new("Write", write)]
    };
    match action {
        Action::Delete { path } => Some(touch(path).into()),
        Action::Move { from, to } => Some([touch(from), touch(to)].concat()),
        _ => None,
    }
}

/// A monitor may also watch something that is not a command.
fn read_monitor(tool: &Tool, input: &Value, _: PathBase<'_>) -> Actions {
    Ok(vec![match input["command"].as_str() {
        Some(command) => {
            Action::Run { command: command.into(), cwd: None, timeout: None, background: true }
        }
        None => Action::Other { name: tool.name.into(), input: input.clone() },
    }])
}

fn read_cell(_: &Tool, input: &Value, at: PathBase<'_>) -> Actions {
    let path = input["notebook_path"].as_str().ok_or_else(|| Tool::lacks("notebook_path"))?;
    let new = input["new_source"].as_str().unwrap_or_default().into();
    Ok(vec![Action::Edit { path: at.absolute(path), old: String::new(), new, all: false }])
}

fn rewrite_cell(call: &ToolCall, _: &Action, new: &Action, _: PathBase<'_>) -> Option<Value> {
    let Action::Edit { path, old, new, .. } = new else { return None };
    let mut input = call.input.clone();
    input["notebook_path"] = text(path).into();
    input["new_source"] = new.as_str().into();
    // The tool replaces a whole cell, and has no key for the old text.
    old.is_empty().then_some(input)
}

#[cfg(test)]
mod tests;
