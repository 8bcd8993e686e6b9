//! Handlers that look for attributes, keys, tools and arguments that their event never has.

use hookspan_core::adapter::Tools;
use ruff_python_ast::Expr;
use ruff_text_size::Ranged;

use super::{Handler, Plugin};
use crate::{
    agents::aru::{
        Aru,
        home::events,
        source::scan::{effects::field, filter, syntax},
    },
    rule::rules,
    syntax::spelling,
};

rules! {
    UNKNOWN_FIELD: "aru-unknown-field", Warning,
        "Reading it gives nothing or raises an error that Aru ignores, and writing it changes nothing.",
        "Use the form that the message names. `migrate --as-documented` makes the manual's spellings work under other agents.";
    UNKNOWN_NAME: "aru-unknown-name", Warning,
        "No event has this name, so what depends on the comparison never happens.",
        "Use Aru's names: bash, read_file, write_file, edit_file. Custom and MCP tools reach only the bus event `tool.called`.";
    WRONG_ARGUMENT: "aru-wrong-argument", Warning,
        "The value is always missing, so a guard that tests it lets everything through.",
        "Use the tool's own argument: a file is in `file_path`, a command in `command`.";
}

/// The members that every event object has, even if its data lacks the matching key.
const MEMBERS: &[&str] = &["data", "get", "hook"];
const SHORTCUTS: &[&str] = &[
    "args",
    "result",
    "env",
    "message",
    "messages",
    "system_prompt",
    "params",
    "blocked",
    "tool_name",
    "command",
    "command_args",
];

const KEYS: &[(&str, &[&str])] = &[
    (
        "config",
        &[
            "default_model",
            "model_aliases",
            "permissions",
            "plugin_specs",
            "disabled_tools",
            "plan_reviewer",
            "directory",
            "model_ref",
        ],
    ),
    ("chat.system.transform", &["system_prompt", "agent"]),
    ("chat.params", &["model", "temperature"]),
    ("chat.message", &["message", "session_id"]),
    ("chat.messages.transform", &["messages", "session_id"]),
    ("tool.execute.before", &["tool_name", "args"]),
    ("tool.execute.after", &["tool_name", "args", "result"]),
    ("permission.ask", &["category", "subject", "allow"]),
    ("shell.env", &["cwd", "command", "env"]),
    ("session.compact", &["history"]),
    ("session.compact.before", &["history"]),
];

/// Fields that Aru's manual names and Aru lacks, each with what works instead.
const MANUAL: &[(&str, &str, &str)] = &[
    ("config", "config", "nothing can change the configuration"),
    ("chat.params", "params", r#"only event["model"] can be changed"#),
    ("permission.ask", "tool", r#"it is event["category"]"#),
    ("permission.ask", "target", r#"it is event["subject"]"#),
    ("permission.ask", "decision", r#"set event["allow"] to True or False"#),
];

const ARGUMENTS: &[(&str, &[&str])] = &[
    ("bash", &["command", "timeout", "working_directory"]),
    ("write_file", &["file_path", "content"]),
    ("edit_file", &["file_path", "old_string", "new_string"]),
    ("edit_files", &["edits"]),
    ("apply_patch", &["patch"]),
    ("read_file", &["file_path", "start_line", "end_line", "max_size"]),
    ("read_files", &["paths", "max_size"]),
    ("grep_search", &["pattern", "directory", "file_glob", "context_lines"]),
    ("glob_search", &["pattern", "directory"]),
    ("list_directory", &["directory"]),
    ("web_fetch", &["url", "max_chars"]),
    ("web_search", &["query", "max_results"]),
    (
        "delegate_task",
        &["task", "context", "agent_name", "task_id", "run_in_background", "worktree"],
    ),
];

/// Argument names that people guess, each with the real one.
const GUESSES: &[(&str, &str)] = &[
    ("path", "file_path"),
    ("file", "file_path"),
    ("filename", "file_path"),
    ("filePath", "file_path"),
    ("filepath", "file_path"),
    ("cmd", "command"),
];

pub(super) fn check(plugin: &mut Plugin<'_>, handler: &Handler<'_>) {
    check_fields(plugin, handler);
    if handler.hook == events::BUS {
        for (place, name) in compared(handler, "event_type") {
            if !events::on_bus(name) {
                plugin.report(&UNKNOWN_NAME, place.range(), format!("`{name}` is not a bus event"));
            }
        }
    } else if handler.hook.starts_with("tool.execute.") {
        let tools = compared(handler, "tool_name");
        let names = || Aru.table().iter().map(|tool| tool.name);
        for (place, name) in tools.iter().filter(|(_, name)| !names().any(|tool| tool == *name)) {
            let meant = spelling::nearest(name, names())
                .or_else(|| spelling::nearest(&format!("{name}_file"), names()));
            if !tools.iter().any(|(_, other)| Some(*other) == meant) {
                let hint = meant.map(|name| format!("; `{name}` is")).unwrap_or_default();
                let message = format!("`{name}` is not a built-in tool{hint}");
                plugin.report(&UNKNOWN_NAME, place.range(), message);
            }
        }
        check_arguments(plugin, handler, &tools);
    }
}

fn check_fields(plugin: &mut Plugin<'_>, handler: &Handler<'_>) {
    let hook = handler.hook;
    let event = handler.event;
    let keys = KEYS.iter().find(|(name, _)| *name == hook).map(|(_, keys)| *keys);
    // A function that is registered for several hooks may read the keys of any of them.
    let is_shared = handler.function.decorator_list.len() > 1;
    let mut seen = Vec::new();
    for expression in &handler.body.expressions {
        let attribute = syntax::member_of(expression, event);
        let Some(name) = attribute.or_else(|| field(expression, event)) else { continue };
        let is_key = keys.is_none_or(|keys| is_shared || keys.contains(&name));
        let manual = MANUAL.iter().find(|row| (row.0, row.1) == (hook, name));
        let advice = match manual {
            Some(_) if plugin.module.as_documented => continue,
            Some((.., advice)) => (*advice).into(),
            // Setting `blocked` or `result` too early has a finding of its own.
            None if MEMBERS.contains(&name) || name == "blocked" || name == "result" => continue,
            None if is_key && (attribute.is_none() || SHORTCUTS.contains(&name)) => continue,
            None if is_key => format!("write {event}[\"{name}\"]"),
            None => format!("its keys are {}", keys.unwrap_or_default().join(", ")),
        };
        if !seen.contains(&name) {
            seen.push(name);
            let what = if attribute.is_some() {
                format!("attribute `{name}`")
            } else {
                format!("key `{name}`")
            };
            let message = format!("the event of `{hook}` has no {what}; {advice}");
            plugin.report(&UNKNOWN_FIELD, expression.range(), message);
        }
    }
}

/// The literals that the event's `key` is compared with.
fn compared<'a>(handler: &Handler<'a>, key: &str) -> Vec<(&'a Expr, &'a str)> {
    let tests = handler.body.expressions.iter().filter_map(|one| one.as_compare_expr());
    let tests = tests.filter(|test| filter::means(&handler.body, &test.left, handler.event, key));
    let values = tests
        .flat_map(|test| &test.comparators)
        .flat_map(|value| syntax::items(value).unwrap_or(std::slice::from_ref(value)));
    values.filter_map(|value| Some((value, syntax::literal(value)?))).collect()
}

fn check_arguments<'a>(plugin: &mut Plugin<'_>, handler: &Handler<'a>, tools: &[(&Expr, &str)]) {
    let lookup = |expression: &&'a Expr| {
        let (owner, key) = match *expression {
            Expr::Subscript(item) => (&*item.value, &*item.slice),
            Expr::Call(call) => {
                let method =
                    call.func.as_attribute_expr().filter(|method| &method.attr == "get")?;
                (&*method.value, call.arguments.args.first()?)
            }
            _ => return None,
        };
        Some((
            key,
            syntax::literal(key)
                .filter(|_| filter::means(&handler.body, owner, handler.event, "args"))?,
        ))
    };
    let read: Vec<_> = handler.body.expressions.iter().filter_map(lookup).collect();
    // Unless the handler clearly limits itself to the compared tools, it may be reading any tool's argument.
    let only = filter::only(handler.function, "tool_name").unwrap_or_default();
    let of_tool =
        |tool: &&str| ARGUMENTS.iter().find(|(name, _)| name == tool).map(|(_, keys)| *keys);
    let known: Option<Vec<_>> = only.iter().map(of_tool).collect();
    let known = known.filter(|known| !known.is_empty() && !tools.is_empty());
    for (place, key) in &read {
        let meant = GUESSES.iter().find(|(guess, _)| guess == key).map(|(_, meant)| *meant);
        let why = match (meant, &known) {
            (Some(meant), _) if read.iter().any(|(_, other)| *other == meant) => continue,
            (Some(meant), _) => format!("no tool has the argument `{key}`; it is `{meant}`"),
            (None, Some(known)) if !known.iter().any(|keys| keys.contains(key)) => {
                format!("`{key}` is not an argument of {}", only.join(" or "))
            }
            _ => continue,
        };
        plugin.report(&WRONG_ARGUMENT, place.range(), why);
    }
}
