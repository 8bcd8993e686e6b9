//! omp's tools: the table, and what a call of each one does.

mod command;
mod edit;
mod hashline;
mod limit;
mod mcp;
mod namesakes;
mod path;
mod pin;
mod present;
mod rewrite;
mod sloppy;
#[cfg(test)]
mod tests;

use hookspan_core::{
    Action,
    ActionKind::{self, *},
    ToolCall,
    adapter::{Analysis, CallError, Opaque, PathBase, ToolSpec, Tools, ToolsInfo},
    json,
};
use serde_json::Value;

use self::{
    command::{command_in, command_line, script_frame, with_variables},
    limit::TextLimit,
};
pub(super) use self::{
    mcp::spelled_out,
    path::device,
    pin::{pin, unpin},
};
use super::messages::{list, text};

/// The devices that are not tools. A write to one of them raises no nested events.
pub(super) const BARE_DEVICES: [&str; 4] = ["resolve", "reject", "propose", "report_issue"];

/// omp's own subagents, with their names in the core.
const AGENTS: [(&str, &str); 2] = [("task", "general-purpose"), ("scout", "Explore")];

/// The schemes with which `write` reaches a service or another agent instead of a file.
const NO_FILES: [&str; 2] = ["proc", "agent"];

const CHANGES_FILES: &[ActionKind] = &[Edit, Write, Delete, Move];

macro_rules! table {
    ($($($name:literal)|+ => $kinds:expr,)*) => {
        &[$($(ToolSpec { name: $name, kinds: $kinds },)+)*]
    };
}

static TABLE: &[ToolSpec] = table! {
    "bash" | "eval" | "github" | "init_experiment" | "run_experiment" | "log_experiment" => &[Run],
    "hub" | "debug" | "ida" => &[Run, Other],
    "read" => &[Read, Fetch, Skill, Other],
    "write" => &[Write, Edit, Run, ExitPlan, Other],
    "edit" => CHANGES_FILES,
    "ast_edit" => &[Edit],
    "lsp" => &[Edit, Move, Other],
    "manage_skill" => &[Write, Delete],
    "learn" => &[Write, Other],
    "tts" => &[Write],
    "generate_image" => &[Read, Other],
    "glob" => &[Glob],
    "grep" | "ast_grep" | "find" => &[Grep],
    "web_search" => &[WebSearch],
    "task" | "vibe_spawn" => &[Delegate],
    "todo" => &[Todos],
    "ask" => &[Question],
    "checkpoint" | "rewind" | "context_notes" | "new_context" | "security_scan" | "memory_edit"
        | "retain" | "recall" | "reflect" | "yield" | "goal" | "think" | "vibe_send" | "vibe_wait"
        | "vibe_kill" | "vibe_list" | "update_notes" | "wait" | "advise" | "security_publish"
        => &[Other],
};

pub(crate) struct OmpTools;

impl Tools for OmpTools {
    fn info(&self) -> ToolsInfo {
        ToolsInfo::DEFAULT
    }

    fn table(&self) -> &'static [ToolSpec] {
        TABLE
    }

    fn analyse(&self, call: &ToolCall, at: PathBase<'_>) -> Result<Analysis, Opaque> {
        pin::analyse(call, at)
    }

    fn present(&self, action: &Action, at: PathBase<'_>) -> Vec<ToolCall> {
        present::calls(action, at)
    }

    fn shown_as(&self, kind: ActionKind) -> &'static [&'static str] {
        present::names(kind)
    }

    fn rewrite(
        &self,
        call: &ToolCall,
        index: usize,
        new: &Action,
        at: PathBase<'_>,
    ) -> Result<Value, CallError> {
        rewrite::input(call, index, new, at)
    }
}

/// The core's name for one of omp's subagents.
pub(super) fn agent_in_core(name: &str) -> &str {
    AGENTS.iter().find(|(own, _)| *own == name).map_or(name, |(_, core)| core)
}

/// omp's name for a subagent.
pub(super) fn agent_in_omp(name: &str) -> &str {
    AGENTS.iter().find(|(_, core)| *core == name).map_or(name, |(own, _)| own)
}

fn analyse(name: &str, input: &Value, at: PathBase<'_>) -> Result<Analysis, Opaque> {
    let field = |key| text(&input[key]);
    let other = || Action::Other { name: name.into(), input: input.clone() };
    let run = |command| close(vec![command_in(command, input, at)]);
    Ok(match name {
        "bash" => {
            let command = required(input, "command", &[Run])?;
            with_variables(command_in(command.into(), input, at), input, at)
        }
        "eval" => {
            let (opening, closing) = script_frame(input);
            run(format!("{opening}{}{closing}", required(input, "code", &[Run])?))
        }
        "hub" | "debug" | "github" | "ida" | "init_experiment" | "run_experiment"
        | "log_experiment" => match command_line(name, input) {
            Some(line) => close(with_variables(command_in(line, input, at), input, at).actions),
            None => other().into(),
        },
        "read" => {
            let targets = entries(required(input, "path", &[Read])?, &[Read], at)?;
            exact(targets.iter().map(|entry| path::read(entry, input, at)).collect())
        }
        "write" => write(input, at)?,
        "edit" => exact(edit::actions(input, at)?),
        "ast_edit" => close(edit::structural(input, at)?),
        "lsp" if lsp_edits(input) => {
            return Err(Opaque::new(
                &[Edit, Move],
                CallError::unclear(
                    "the language server changes files that the call does not name; preview \
                      with `apply: false`, then use `edit`",
                ),
            ));
        }
        "manage_skill" => close(vec![managed_skill(input, at)]),
        "learn" if input["skill"].is_object() => close(vec![managed_skill(&input["skill"], at)]),
        "tts" => {
            let path = path::file(field("output_path"), at);
            close(vec![Action::Write { path, content: field("text").into() }])
        }
        "generate_image" => {
            let images = list(&input["input"]).iter().filter_map(|image| image["path"].as_str());
            let reads = images.map(|image| path::read(image, &Value::Null, at));
            close(reads.chain([other()]).collect())
        }
        "glob" => exact(searched(input, &[Glob], at, |path, glob| Action::Glob {
            pattern: glob.unwrap_or_else(|| "**/*".into()),
            path,
        })?),
        "grep" | "ast_grep" | "find" => {
            let pattern = match name {
                "grep" => field("pattern"),
                "find" => field("query"),
                _ => field("pat"),
            };
            let grep = |path, glob| Action::Grep { pattern: pattern.into(), path, glob };
            Analysis { actions: searched(input, &[Grep], at, grep)?, approximate: name != "grep" }
        }
        "web_search" => Action::WebSearch { query: field("query").into() }.into(),
        "task" => exact(delegations(input)),
        "vibe_spawn" => close(vec![Action::Delegate { task: field("prompt").into(), agent: None }]),
        "todo" => {
            let phases = list(&input["list"]).iter().chain([input]);
            let items = phases.flat_map(|phase| list(&phase["items"])).chain([&input["task"]]);
            let items = items.filter_map(Value::as_str).map(String::from).collect();
            close(vec![Action::Todos { items }])
        }
        "ask" => {
            let asked: Vec<_> =
                list(&input["questions"]).iter().map(|one| text(&one["question"])).collect();
            close(vec![Action::Question { text: asked.join("\n") }])
        }
        _ => match mcp::names(name, at) {
            Some((server, tool)) => Action::Mcp { server, tool, arguments: input.clone() }.into(),
            None => other().into(),
        },
    })
}

fn exact(actions: Vec<Action>) -> Analysis {
    Analysis { actions, approximate: false }
}

fn close(actions: Vec<Action>) -> Analysis {
    Analysis { actions, approximate: true }
}

fn required<'a>(
    input: &'a Value,
    key: &str,
    kinds: &'static [ActionKind],
) -> Result<&'a str, Opaque> {
    let why = || CallError::unclear(format!("it has no text in `{key}`"));
    input[key].as_str().ok_or_else(|| Opaque::new(kinds, why()))
}

fn entries(
    path: &str,
    kinds: &'static [ActionKind],
    at: PathBase<'_>,
) -> Result<Vec<String>, Opaque> {
    path::entries(path, at).map_err(|why| Opaque::new(kinds, why))
}

fn write(input: &Value, at: PathBase<'_>) -> Result<Analysis, Opaque> {
    let target = required(input, "path", &[Write])?;
    let content = text(&input["content"]);
    match device(target) {
        Some("propose") => Ok(close(vec![Action::ExitPlan { plan: content.into() }])),
        Some(name) if BARE_DEVICES.contains(&name) => {
            Ok(Action::Other { name: name.into(), input: input.clone() }.into())
        }
        Some(name) => {
            let arguments =
                json::parse(content.as_bytes()).unwrap_or_else(|_| Value::from(content));
            if name == "write" && device(text(&arguments["path"])).is_some() {
                let why = CallError::unclear(
                    "it wraps one `xd://` call in another; make the inner one alone",
                );
                return Err(Opaque::new(&[Write, Edit, Delete, Move, Run, Read, Mcp], why));
            }
            analyse(name, &arguments, at)
        }
        None if target.to_lowercase().contains("conflict://") => Err(Opaque::new(
            &[Edit, Write],
            CallError::unclear(
                "`conflict://` does not name the file; resolve the conflict with `edit`",
            ),
        )),
        None => match path::scheme(path::unwrapped(target).trim().trim_start_matches('@')) {
            // `proc://ID/kill` and `/mode` manage a service. All else is typed into it.
            Some((name, rest))
                if name == "proc" && !rest.ends_with("/kill") && !rest.ends_with("/mode") =>
            {
                Ok(close(vec![command_in(content.into(), &Value::Null, at)]))
            }
            Some((name, _)) if NO_FILES.contains(&&*name) => {
                Ok(Action::Other { name, input: input.clone() }.into())
            }
            _ => {
                let (path, whole) =
                    path::written(target, at).map_err(|why| Opaque::new(&[Write], why))?;
                Ok(Analysis {
                    actions: vec![Action::Write { path, content: content.into() }],
                    approximate: !whole,
                })
            }
        },
    }
}

fn lsp_edits(input: &Value) -> bool {
    match text(&input["action"]) {
        "rename" | "rename_file" => input["apply"] != false,
        "code_actions" => input["apply"] == true,
        "request" => !text(&input["query"]).starts_with("textDocument/"),
        _ => false,
    }
}

fn managed_skill(skill: &Value, at: PathBase<'_>) -> Action {
    let path =
        at.absolute(&format!("~/.omp/agent/managed-skills/{}/SKILL.md", text(&skill["name"])));
    match text(&skill["action"]) {
        "delete" => Action::Delete { path },
        _ => Action::Write { path, content: text(&skill["body"]).into() },
    }
}

fn searched(
    input: &Value,
    kinds: &'static [ActionKind],
    at: PathBase<'_>,
    action: impl Fn(Option<std::path::PathBuf>, Option<String>) -> Action,
) -> Result<Vec<Action>, Opaque> {
    let scopes = entries(text(&input["path"]), kinds, at)?;
    let scopes = scopes.iter().map(|entry| path::scope(entry, at));
    TextLimit::new()
        .admit_all(scopes.map(|(path, glob)| action(path, glob)))
        .map_err(|why| Opaque::new(kinds, why))
}

fn delegations(input: &Value) -> Vec<Action> {
    let tasks = match list(&input["tasks"]) {
        [] => std::slice::from_ref(input),
        tasks => tasks,
    };
    let delegate = |one: &Value| Action::Delegate {
        task: text(&one["task"]).into(),
        agent: one["agent"].as_str().or(input["agent"].as_str()).map(|a| agent_in_core(a).into()),
    };
    tasks.iter().map(delegate).collect()
}
