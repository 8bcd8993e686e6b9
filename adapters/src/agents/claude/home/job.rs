//! How each type of handler is started: its process, request or question.

use std::{fmt::Write, fs, path::PathBuf};

use hookspan_core::{
    Effect, EventKind, Handler, Hook, Payload, Places, Role, Session,
    adapter::{Context, Job, Judgement, Launch},
};

use super::{Occasion, condition::wildcard, env_file, mcp, transcript};
use crate::agents::claude::{
    checks,
    source::{
        ambient::{self, Ambient},
        frontmatter, plugins,
    },
};

const ANSWER_FORM: &str = "Your last message must be one JSON object and nothing else: \
    {\"ok\": true, \"reason\": \"…\"} if the condition is met, or \
    {\"ok\": false, \"reason\": \"why not\"} if it is not.";

/// The end of a conversation that a question about stopping shows, in bytes.
const CONVERSATION_LIMIT: usize = 200_000;

/// The variables that every command gets, with the same value in every session.
const FIXED: [(&str, &str); 5] = [
    ("CLAUDECODE", "1"),
    ("CLAUDE_CODE_CHILD_SESSION", "1"),
    ("CLAUDE_CODE_STARTER_READS_FOLDER_SETTINGS", "0"),
    ("COREPACK_ENABLE_AUTO_PIN", "0"),
    ("NoDefaultCurrentDirectoryInExePath", "1"),
];

fn is_attended(context: &dyn Context, session: &Session) -> bool {
    context.services().is_attended(session) == Some(true)
}

/// How Claude Code would say that it was started.
pub(crate) fn entrypoint(context: &dyn Context, session: &Session) -> &'static str {
    if is_attended(context, session) { "cli" } else { "sdk-cli" }
}

pub(crate) fn build(occasion: &Occasion<'_>, hook: &Hook, payload: &str) -> Result<Job, String> {
    match &hook.handler {
        Handler::Command { command, args } => {
            if let Some((why, _)) = refusal(hook, occasion.context.places(), occasion.ambient()) {
                return Err(format!("Failed to run: {why}."));
            }
            Ok(process(occasion, hook, command, args.as_deref())
                .map_or_else(Job::Broken, Job::Process))
        }
        Handler::Http { url, headers, allowed_env_vars } => {
            let ambient = occasion.ambient();
            if ambient
                .http_urls
                .as_ref()
                .is_some_and(|all| !all.iter().any(|one| wildcard(one, url)))
            {
                return Err("its URL is not in allowedHttpHookUrls".into());
            }
            let lookup = |name: &str| {
                let lists = [Some(allowed_env_vars), ambient.http_variables.as_ref()];
                let allowed = lists.iter().flatten().all(|list| list.iter().any(|one| one == name));
                occasion.variable(name).filter(|_| allowed).unwrap_or_default()
            };
            let headers = headers.iter().map(|(name, value)| (name.clone(), header(value, lookup)));
            Ok(Job::Http { url: url.clone(), headers: headers.collect() })
        }
        Handler::Prompt { prompt, model } | Handler::Agent { prompt, model } => {
            let tools = matches!(hook.handler, Handler::Agent { .. });
            let means = if tools { " Use your tools to find out." } else { "" };
            let system = format!(
                "You judge whether a condition that a user has set for a coding agent is met.{means} {ANSWER_FORM}"
            );
            let mut prompt = if prompt.contains("$ARGUMENTS") {
                prompt.replace("$ARGUMENTS", payload)
            } else {
                format!("{prompt}\n\nARGUMENTS: {payload}")
            };
            if !tools && matches!(occasion.event.kind, EventKind::Stop | EventKind::SubagentStop) {
                prompt = format!(
                    "<conversation>\n{}</conversation>\n\nJudging by this conversation alone, is the condition for stopping met?\n\nCondition: {prompt}",
                    conversation(occasion)
                );
            }
            Ok(Job::Judge(Judgement::new(system, prompt, model.clone(), tools)))
        }
        Handler::McpTool { server, tool, input } => {
            mcp::job(occasion, hook, server, tool, input.as_ref(), payload)
        }
        _ => Err("it is not a Claude Code handler".into()),
    }
}

/// `/bin/sh`, in the directory and with the variables that every command gets.
pub(crate) fn shell(occasion: &Occasion<'_>) -> Launch {
    let (session, places) = (&occasion.event.session, occasion.context.places());
    let cwd = if session.cwd.is_dir() { &session.cwd } else { &places.project };
    let mut launch = Launch::new("/bin/sh", Vec::new(), cwd);
    launch.env.extend(occasion.ambient().env.clone());
    let own = [
        ("CLAUDE_PROJECT_DIR", places.project.to_string_lossy().into_owned()),
        ("CLAUDE_CODE_SESSION_ID", session.id.clone()),
        ("CLAUDE_CODE_ENTRYPOINT", entrypoint(occasion.context, session).into()),
        (
            "CLAUDE_CODE_SESSION_ATTENDED",
            u8::from(is_attended(occasion.context, session)).to_string(),
        ),
        ("AI_AGENT", format!("claude-code_{}_harness", transcript::VERSION.replace('.', "-"))),
        ("CLAUDE_PID", occasion.context.agent_pid().to_string()),
    ];
    launch.env.extend(FIXED.map(|(name, value)| (name.into(), value.into())));
    launch.env.extend(own.map(|(name, value)| (name.into(), value)));
    launch
}

/// The folders that a hook may name as `${NAME}` where no shell expands them. The error is
/// hookspan's own trouble.
pub(crate) fn folders(
    occasion: &Occasion<'_>,
    hook: &Hook,
) -> Result<Vec<(String, String)>, String> {
    let places = occasion.context.places();
    let mut folders = vec![("CLAUDE_PROJECT_DIR", places.project.clone())];
    if let Some(plugin) = &hook.origin.plugin {
        let data = plugins::data_folder(plugin, places);
        if let Err(error) = fs::create_dir_all(&data)
            && checks::words::may_name(hook, places, "CLAUDE_PLUGIN_DATA")
        {
            return Err(format!("it cannot make {}: {error}. Make that folder", data.display()));
        }
        folders.push(("CLAUDE_PLUGIN_ROOT", places.resolve(&plugin.root)));
        folders.push(("CLAUDE_PLUGIN_DATA", data));
    } else if let Some(folder) = frontmatter::skill_folder(&hook.origin.file, places) {
        folders.push(("CLAUDE_PLUGIN_ROOT", folder));
    }
    let spelt = |(name, path): (&str, PathBuf)| (name.into(), path.to_string_lossy().into());
    Ok(folders.into_iter().map(spelt).collect())
}

/// The value of `user_config.NAME`. That of a sensitive option can come from the environment.
pub(crate) fn option(
    name: &str,
    hook: &Hook,
    places: &Places,
    ambient: &Ambient,
) -> Option<String> {
    let name = name.strip_prefix("user_config.")?;
    let variable = ambient::option_variable(name);
    let set = ambient.options(hook.origin.plugin.as_ref()?).remove(name);
    set.or_else(|| ambient.env.get(&variable).cloned())
        .or_else(|| places.var(&variable)?.into_string().ok())
}

/// Why Claude Code refuses to start a command, and the way out.
pub(crate) fn refusal(
    hook: &Hook,
    places: &Places,
    ambient: &Ambient,
) -> Option<(String, &'static str)> {
    let line = hook.handler.summary();
    if hook.origin.plugin.is_none() {
        let has_root = frontmatter::skill_folder(&hook.origin.file, places).is_some();
        let why = "Hook command references ${CLAUDE_PLUGIN_ROOT} but the hook is not associated with a plugin";
        let refused = !has_root && line.contains("${CLAUDE_PLUGIN_ROOT}");
        return refused.then(|| (why.into(), "Use \"$CLAUDE_PROJECT_DIR\"."));
    }
    let names = line.split("${").skip(1).filter_map(|rest| Some(rest.split_once('}')?.0));
    let mut options = names.filter(|name| name.starts_with("user_config."));
    if matches!(hook.handler, Handler::Command { args: None, .. }) {
        let why = format!("`${{{}}}` is not filled in for a shell", options.next()?);
        return Some((why, "Give the command `args`, or read $CLAUDE_PLUGIN_OPTION_NAME."));
    }
    let unset = options.find(|name| option(name, hook, places, ambient).is_none())?;
    let way_out =
        "Set it with `claude plugin configure`, or a sensitive one as CLAUDE_PLUGIN_OPTION_NAME.";
    Some((format!("the plugin's option `{unset}` has no value"), way_out))
}

/// `text` with each `${…}` replaced that `lookup` has a value for.
pub(crate) fn substitute(text: &str, lookup: impl Fn(&str) -> Option<String>) -> String {
    let (mut done, mut rest) = (String::new(), text);
    while let Some((before, after)) = rest.split_once("${") {
        done.push_str(before);
        match after.split_once('}').and_then(|(name, tail)| Some((lookup(name)?, tail))) {
            Some((value, tail)) => (done, rest) = (done + &value, tail),
            None => (done, rest) = (done + "${", after),
        }
    }
    done + rest
}

/// The error is hookspan's own trouble.
fn process(
    occasion: &Occasion<'_>,
    hook: &Hook,
    command: &str,
    args: Option<&[String]>,
) -> Result<Launch, String> {
    let (places, ambient) = (occasion.context.places(), occasion.ambient());
    let folders = folders(occasion, hook)?;
    let folder = |name: &str| folders.iter().find(|one| one.0 == name).map(|one| one.1.clone());
    let fill = |text: &str| {
        substitute(text, |name| folder(name).or_else(|| option(name, hook, places, ambient)))
    };
    let mut launch = shell(occasion);
    match args {
        Some(args) => {
            launch.program = fill(command);
            launch.args = args.iter().map(|arg| fill(arg)).collect();
        }
        None if hook.extra.get("shell").is_some_and(|shell| shell == "powershell") => {
            launch.program = "pwsh".into();
            launch.args =
                ["-NoProfile", "-NonInteractive", "-Command", command].map(Into::into).into();
        }
        None => launch.args = vec!["-c".into(), command.into()],
    }
    launch.env.extend(folders);
    let options = hook.origin.plugin.iter().flat_map(|plugin| ambient.options(plugin));
    launch.env.extend(options.map(|(name, value)| (ambient::option_variable(&name), value)));
    if occasion.row.can(Effect::SetEnv) {
        let file = env_file::create(occasion, hook)
            .map_err(|error| format!("it cannot make CLAUDE_ENV_FILE: {error}"))?;
        launch.env.push(("CLAUDE_ENV_FILE".into(), file.to_string_lossy().into()));
    }
    launch.sockets = true;
    launch.detaches_on = Some("async");
    Ok(launch)
}

/// A header's value with `$NAME` and `${NAME}` expanded, on one line.
fn header(value: &str, lookup: impl Fn(&str) -> String) -> String {
    let in_name = |c: char| c.is_ascii_uppercase() || c.is_ascii_digit() || c == '_';
    let mut parts = value.split('$');
    let mut done = parts.next().unwrap_or_default().to_owned();
    for part in parts {
        let body = part.strip_prefix('{').unwrap_or(part);
        let (name, tail) = body.split_at(body.find(|c| !in_name(c)).unwrap_or(body.len()));
        let tail = if body.len() < part.len() { tail.strip_prefix('}') } else { Some(tail) };
        match tail.filter(|_| name.starts_with(|c: char| !c.is_ascii_digit())) {
            Some(tail) => done.extend([lookup(name).as_str(), tail]),
            None => done.extend(["$", part]),
        }
    }
    done.replace(['\r', '\n', '\0'], "")
}

fn conversation(occasion: &Occasion<'_>) -> String {
    let mut session = occasion.event.session.clone();
    if let Payload::Subagent { subagent, .. } = &occasion.event.payload {
        session.subagent = Some(subagent.clone());
    }
    let mut text = String::new();
    for message in occasion.context.services().history(&session, 0) {
        let speaker = match message.role {
            Role::Assistant => "Assistant",
            Role::Tool => "Tool result",
            Role::User => "User",
            _ => "System",
        };
        writeln!(text, "{speaker}: {}", message.text).ok();
        for call in &message.calls {
            writeln!(text, "Tool call: {} {}", call.name, call.input).ok();
        }
    }
    text.split_off(text.ceil_char_boundary(text.len().saturating_sub(CONVERSATION_LIMIT)))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_header_expands_upper_case_names_alone() {
        let lookup = |name: &str| if name == "A" { "x\r\ny".into() } else { String::new() };
        assert_eq!(header("$A ${A} $B.", lookup), "xy xy .");
        assert_eq!(header("$a ${A:-x} $ $1", lookup), "$a ${A:-x} $ $1");
    }

    #[test]
    fn a_substituted_value_is_not_read_again() {
        let lookup = |name: &str| (name == "A").then(|| "${A}".into());
        assert_eq!(substitute("${A}/$A/${B}/${", lookup), "${A}/$A/${B}/${");
    }
}
