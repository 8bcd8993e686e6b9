//! How each type of handler is started: its process, request or question.

use std::{fmt::Write, fs};

use hookspan_core::{
    EventKind, Handler, Hook, Payload, Role,
    adapter::{Job, Judgement, Launch},
};

use super::{condition::wildcard, env_file, home::Occasion, mcp, plugins};

const ANSWER_FORM: &str = "Your last message must be one JSON object and nothing else: \
    {\"ok\": true, \"reason\": \"…\"} if the condition is met, or \
    {\"ok\": false, \"reason\": \"why not\"} if it is not.";

/// The end of a conversation that a question about stopping shows, in bytes.
const CONVERSATION_LIMIT: usize = 200_000;

pub(super) fn build(occasion: &Occasion<'_>, hook: &Hook, payload: &str) -> Result<Job, String> {
    match &hook.handler {
        Handler::Command { command, args } => {
            process(occasion, hook, command, args.as_deref()).map(Job::Process)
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
pub(super) fn shell(occasion: &Occasion<'_>) -> Launch {
    let (session, places) = (&occasion.event.session, occasion.context.places());
    let cwd = if session.cwd.is_dir() { &session.cwd } else { &places.project };
    let mut launch = Launch::new("/bin/sh", Vec::new(), cwd);
    launch.env.extend(occasion.ambient().env.clone());
    let own = [
        ("CLAUDE_PROJECT_DIR", places.project.to_string_lossy().into_owned()),
        ("CLAUDECODE", "1".into()),
        ("CLAUDE_CODE_SESSION_ID", session.id.clone()),
        ("CLAUDE_CODE_ENTRYPOINT", "cli".into()),
        ("CLAUDE_PID", occasion.context.agent_pid().to_string()),
    ];
    launch.env.extend(own.map(|(name, value)| (name.into(), value)));
    launch
}

/// The folders that a hook may name as `${NAME}` where no shell expands them.
pub(super) fn folders(occasion: &Occasion<'_>, hook: &Hook) -> Vec<(String, String)> {
    let places = occasion.context.places();
    let mut folders = vec![("CLAUDE_PROJECT_DIR", places.project.clone())];
    if let Some(plugin) = &hook.origin.plugin {
        let data = plugins::data_folder(plugin, places);
        // A hook that needs the folder reports its own error, and the others still run.
        fs::create_dir_all(&data).ok();
        folders.push(("CLAUDE_PLUGIN_ROOT", places.resolve(&plugin.root)));
        folders.push(("CLAUDE_PLUGIN_DATA", data));
    }
    folders.into_iter().map(|(name, path)| (name.into(), path.to_string_lossy().into())).collect()
}

/// `text` with each `${…}` replaced that `lookup` has a value for.
pub(super) fn substitute(text: &str, lookup: impl Fn(&str) -> Option<String>) -> String {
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

fn process(
    occasion: &Occasion<'_>,
    hook: &Hook,
    command: &str,
    args: Option<&[String]>,
) -> Result<Launch, String> {
    if hook.origin.plugin.is_none() && hook.handler.summary().contains("${CLAUDE_PLUGIN_ROOT}") {
        return Err("Failed to run: Hook command references ${CLAUDE_PLUGIN_ROOT} but the hook is not associated with a plugin.".into());
    }
    let folders = folders(occasion, hook);
    let fill = |text: &str| {
        substitute(text, |name| folders.iter().find(|one| one.0 == name).map(|one| one.1.clone()))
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
    if let Some(file) = env_file::path(occasion, hook) {
        fs::write(&file, "").map_err(|error| format!("cannot make {}: {error}", file.display()))?;
        launch.env.push(("CLAUDE_ENV_FILE".into(), file.to_string_lossy().into()));
    }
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
