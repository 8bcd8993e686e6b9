//! omp's tools: the table, and what a call of each one does.

mod edit;
mod hashline;
mod mcp;
mod path;
mod pin;
mod present;
mod rewrite;
mod room;
mod sloppy;
#[cfg(test)]
mod tests;

use std::time::Duration;

use hookspan_core::{
    Action,
    ActionKind::{self, *},
    ToolCall,
    adapter::{Analysis, Opaque, ToolSpec, Tools, Workplace},
    json,
};
use serde_json::Value;

use self::room::Room;
pub(super) use self::{
    mcp::spelled_out,
    path::device,
    pin::{pin, unpin},
};
use super::messages::{list, text};

/// The devices that are no tool, so that a write to them raises no nested events.
pub(super) const BARE_DEVICES: [&str; 4] = ["resolve", "reject", "propose", "report_issue"];

/// omp's own subagents, with their names in the core.
const AGENTS: [(&str, &str); 2] = [("task", "general-purpose"), ("scout", "Explore")];

/// The programs as which `eval` shows its languages.
const INTERPRETERS: [(&str, &str); 2] = [("py", "python3"), ("js", "bun")];

const CHANGES_FILES: &[ActionKind] = &[Edit, Write, Delete, Move];

macro_rules! table {
    ($($($name:literal)|+ => $kinds:expr,)*) => {
        &[$($(ToolSpec::new($name, $kinds),)+)*]
    };
}

static TABLE: &[ToolSpec] = table! {
    "bash" | "eval" | "github" | "run_experiment" => &[Run],
    "hub" | "debug" => &[Run, Other],
    "read" => &[Read, Fetch, Skill, Other],
    "write" => &[Write, Edit, ExitPlan, Other],
    "edit" => CHANGES_FILES,
    "ast_edit" => &[Edit],
    "lsp" => &[Edit, Move, Other],
    "manage_skill" => &[Write, Delete],
    "learn" => &[Write, Other],
    "tts" => &[Write],
    "generate_image" => &[Read, Other],
    "glob" => &[Glob],
    "grep" | "ast_grep" => &[Grep],
    "web_search" => &[WebSearch],
    "task" | "vibe_spawn" => &[Delegate],
    "todo" => &[Todos],
    "ask" => &[Question],
    "checkpoint" | "rewind" | "context_notes" | "new_context" | "security_scan" | "memory_edit"
        | "retain" | "recall" | "reflect" | "yield" | "goal" | "think" | "vibe_send" | "vibe_wait"
        | "vibe_kill" | "vibe_list" | "init_experiment" | "log_experiment" | "update_notes"
        => &[Other],
};

pub(super) struct OmpTools;

impl Tools for OmpTools {
    fn table(&self) -> &'static [ToolSpec] {
        TABLE
    }

    fn analyse(&self, call: &ToolCall, at: Workplace<'_>) -> Result<Analysis, Opaque> {
        pin::apply(&call.input, analyse(&call.name, &call.input, at)?)
    }

    fn present(&self, action: &Action, at: Workplace<'_>) -> Vec<ToolCall> {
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
        at: Workplace<'_>,
    ) -> Result<Value, String> {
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

fn analyse(name: &str, input: &Value, at: Workplace<'_>) -> Result<Analysis, Opaque> {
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
        "hub" | "debug" | "github" | "run_experiment" => match command_line(name, input) {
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
                "the language server changes files that the call does not name; preview \
                      with `apply: false`, then use `edit`"
                    .into(),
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
        "grep" | "ast_grep" => {
            let pattern = field(if name == "grep" { "pattern" } else { "pat" });
            let grep = |path, glob| Action::Grep { pattern: pattern.into(), path, glob };
            Analysis::new(searched(input, &[Grep], at, grep)?, name != "grep")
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
    Analysis::new(actions, false)
}

fn close(actions: Vec<Action>) -> Analysis {
    Analysis::new(actions, true)
}

fn required<'a>(
    input: &'a Value,
    key: &str,
    kinds: &'static [ActionKind],
) -> Result<&'a str, Opaque> {
    input[key].as_str().ok_or_else(|| Opaque::new(kinds, format!("it has no text in `{key}`")))
}

fn entries(
    path: &str,
    kinds: &'static [ActionKind],
    at: Workplace<'_>,
) -> Result<Vec<String>, Opaque> {
    path::entries(path, at).map_err(|why| Opaque::new(kinds, why))
}

fn command_in(command: String, input: &Value, at: Workplace<'_>) -> Action {
    let seconds = input["timeout"].as_f64().or(input["timeout_seconds"].as_f64());
    Action::Run {
        command,
        cwd: input["cwd"].as_str().map(|cwd| path::file(cwd, at)).filter(|cwd| cwd != at.cwd),
        timeout: seconds.and_then(|seconds| Duration::try_from_secs_f64(seconds).ok()),
        background: input["async"] == true || input["op"] == "start",
    }
}

/// A command can hide its words in `env`. They are shown as a command of their own, because a
/// prefix would defeat a guard that is anchored at the start.
fn with_variables(command: Action, input: &Value, at: Workplace<'_>) -> Analysis {
    let Some(env) = input["env"].as_object().filter(|env| !env.is_empty()) else {
        return command.into();
    };
    let pairs: Vec<_> =
        env.iter().map(|(key, value)| format!("{key}={}", quoted(text(value)))).collect();
    close(vec![command, command_in(format!("export {}", pairs.join(" ")), input, at)])
}

fn quoted(word: &str) -> String {
    shlex::try_quote(word).map_or_else(|_| word.into(), Into::into)
}

/// What stands before and after the code of an `eval` call. A here-document leaves the code's own
/// quotes as they are, for guards that search it.
fn script_frame(input: &Value) -> (String, &'static str) {
    let language = input["language"].as_str().unwrap_or("py");
    let known = INTERPRETERS.iter().find(|(name, _)| *name == language);
    (format!("{} - <<'OMP_EVAL'\n", known.map_or(language, |row| row.1)), "\nOMP_EVAL")
}

/// The shell command that comes closest to a call, if the call runs anything.
fn command_line(tool: &str, input: &Value) -> Option<String> {
    let field = |key| text(&input[key]);
    let started = |key| {
        let words = [&input[key]].into_iter().chain(list(&input["args"]));
        words.map(|word| quoted(text(word))).collect::<Vec<_>>().join(" ")
    };
    Some(match (tool, field(if tool == "debug" { "action" } else { "op" })) {
        ("hub", "start") => started("application"),
        ("hub", "restart") => format!("hub restart {}", quoted(field("name"))),
        ("hub", "send") if input["text"].is_string() || input["keys"].is_array() => {
            [&input["text"]].into_iter().chain(list(&input["keys"])).map(text).collect()
        }
        ("debug", "launch") => started("program"),
        ("debug", "evaluate") => field("expression").into(),
        ("debug", "attach" | "write_memory" | "custom_request") => format!("debug {input}"),
        ("debug", _) if input["condition"].is_string() => field("condition").into(),
        ("github", "pr_push") if input["forceWithLease"] == true => {
            "git push --force-with-lease".into()
        }
        ("github", "pr_push") => "git push".into(),
        ("github", op) => {
            let flags =
                input.as_object()?.iter().filter(|(key, _)| !["op", "i"].contains(&&***key));
            let flags = flags.map(|(key, value)| match value {
                Value::Bool(true) => format!(" --{key}"),
                Value::String(word) => format!(" --{key} {}", quoted(word)),
                value => format!(" --{key} {}", quoted(&value.to_string())),
            });
            format!("gh {}{}", op.replace('_', " "), flags.collect::<String>())
        }
        ("run_experiment", _) => "bash autoresearch.sh".into(),
        _ => return None,
    })
}

fn write(input: &Value, at: Workplace<'_>) -> Result<Analysis, Opaque> {
    let (target, content) = (required(input, "path", &[Write])?, text(&input["content"]));
    match device(target) {
        Some("propose") => Ok(close(vec![Action::ExitPlan { plan: content.into() }])),
        Some(name) if BARE_DEVICES.contains(&name) => {
            Ok(Action::Other { name: name.into(), input: input.clone() }.into())
        }
        Some(name) => {
            let arguments =
                json::parse(content.as_bytes()).unwrap_or_else(|_| Value::from(content));
            if name == "write" && device(text(&arguments["path"])).is_some() {
                let why = "it wraps one `xd://` call in another; make the inner one alone".into();
                return Err(Opaque::new(&[Write, Edit, Delete, Move, Run, Read, Mcp], why));
            }
            analyse(name, &arguments, at)
        }
        None if target.to_lowercase().contains("conflict://") => Err(Opaque::new(
            &[Edit, Write],
            "`conflict://` does not name the file; resolve the conflict with `edit`".into(),
        )),
        None => {
            let (path, whole) = path::written(target, at);
            let actions = vec![Action::Write { path, content: content.into() }];
            Ok(Analysis::new(actions, !whole))
        }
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

fn managed_skill(skill: &Value, at: Workplace<'_>) -> Action {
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
    at: Workplace<'_>,
    action: impl Fn(Option<std::path::PathBuf>, Option<String>) -> Action,
) -> Result<Vec<Action>, Opaque> {
    let scopes = entries(text(&input["path"]), kinds, at)?;
    let scopes = scopes.iter().map(|entry| path::scope(entry, at));
    Room::new()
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
