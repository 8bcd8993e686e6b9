//! The calls that run something, each as the shell command that comes closest.

use std::time::Duration;

use hookspan_core::{
    Action,
    adapter::{Analysis, PathBase},
};
use serde_json::Value;

use super::{close, path};
use crate::agents::omp::messages::{list, text};

/// The program under which each of `eval`'s languages is shown to hooks.
const INTERPRETERS: [(&str, &str); 2] = [("py", "python3"), ("js", "bun")];

pub(super) fn command_in(command: String, input: &Value, at: PathBase<'_>) -> Action {
    let seconds = input["timeout"].as_f64().or(input["timeout_seconds"].as_f64());
    let is_service = input["command"].is_string() && input["name"].is_string();
    Action::Run {
        command,
        cwd: input["cwd"].as_str().map(|cwd| path::file(cwd, at)).filter(|cwd| cwd != at.cwd),
        timeout: seconds.and_then(|seconds| Duration::try_from_secs_f64(seconds).ok()),
        background: input["async"] == true || input["op"] == "start" || is_service,
    }
}

/// A command can hide its words in `env`. They are shown as a command of their own, because a
/// prefix would defeat a guard that is anchored at the start.
pub(super) fn with_variables(command: Action, input: &Value, at: PathBase<'_>) -> Analysis {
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
pub(super) fn script_frame(input: &Value) -> (String, &'static str) {
    let language = input["language"].as_str().unwrap_or("py");
    let known = INTERPRETERS.iter().find(|(name, _)| *name == language);
    (format!("{} - <<'OMP_EVAL'\n", known.map_or(language, |row| row.1)), "\nOMP_EVAL")
}

/// The shell command that comes closest to a call, if the call runs anything.
pub(super) fn command_line(tool: &str, input: &Value) -> Option<String> {
    let field = |key| text(&input[key]);
    let started = |key| {
        let words = [&input[key]].into_iter().chain(list(&input["args"]));
        words.map(|word| quoted(text(word))).collect::<Vec<_>>().join(" ")
    };
    let key = match tool {
        "debug" | "ida" => "action",
        "log_experiment" => "status",
        _ => "op",
    };
    let commit = |message| format!("git add -A && git commit -m {}", quoted(message));
    Some(match (tool, field(key)) {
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
        ("ida", "exec") => {
            let (opening, closing) = script_frame(&Value::Null);
            format!("{opening}{}{closing}", field("code"))
        }
        ("run_experiment", _) => "bash autoresearch.sh".into(),
        ("init_experiment", _) => commit(field("name")),
        ("log_experiment", "keep") => commit(field("description")),
        ("log_experiment", _) => "git reset --hard HEAD && git clean -fd".into(),
        _ => return None,
    })
}
