//! Prepares the process, HTTP request or question that runs each type of handler.

use std::fmt::Write;

use hookspan_core::{
    Effect, EventKind, Handler, Hook, Payload, Role,
    adapter::{Failure, Job, Judgement, Launch, Part},
};

use super::{
    OpenEvent, env_file,
    environment::{folders, shell},
    mcp,
};
use crate::agents::claude::permissions::rule::wildcard;
use crate::{
    agents::claude::source::{
        options::{option, refusal},
        run_settings,
    },
    syntax::text::substitute,
};

const ANSWER_FORM: &str = "Your last message must be one JSON object and nothing else: \
    {\"ok\": true, \"reason\": \"…\"} if the condition is met, or \
    {\"ok\": false, \"reason\": \"why not\"} if it is not.";

/// The end of a conversation that a question about stopping shows, in bytes.
const CONVERSATION_LIMIT: usize = 200_000;

pub(crate) fn build(open: &OpenEvent<'_>, hook: &Hook, payload: &str) -> Job {
    match &hook.handler {
        Handler::Command { command, args } => {
            if let Some((why, _)) = refusal(hook, open.context.places(), open.run_settings()) {
                return Job::Failed(format!("Failed to run: {why}."));
            }
            let launch = process(open, hook, command, args.as_deref());
            launch.map_or_else(|failure| Job::Broken(failure.to_string()), Job::Process)
        }
        Handler::Http { url, headers, allowed_env_vars } => {
            let run_settings = open.run_settings();
            if run_settings
                .http_urls
                .as_ref()
                .is_some_and(|all| !all.iter().any(|one| wildcard(one, url)))
            {
                return Job::Failed("its URL is not in allowedHttpHookUrls".into());
            }
            let lookup = |name: &str| {
                let lists = [Some(allowed_env_vars), run_settings.http_variables.as_ref()];
                let allowed = lists.iter().flatten().all(|list| list.iter().any(|one| one == name));
                open.variable(name).filter(|_| allowed).unwrap_or_default()
            };
            let headers = headers.iter().map(|(name, value)| (name.clone(), header(value, lookup)));
            Job::Http { url: url.clone(), headers: headers.collect() }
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
            if !tools && matches!(open.event.kind, EventKind::Stop | EventKind::SubagentStop) {
                prompt = format!(
                    "<conversation>\n{}</conversation>\n\nJudging by this conversation alone, is the condition for stopping met?\n\nCondition: {prompt}",
                    conversation(open)
                );
            }
            Job::Judge(Judgement { system, prompt, model: model.clone(), tools })
        }
        Handler::McpTool { server, tool, input } => {
            mcp::job(open, hook, server, tool, input.as_ref(), payload)
        }
        _ => Job::Failed("it is not a Claude Code handler".into()),
    }
}

/// An error is hookspan's own failure.
fn process(
    open: &OpenEvent<'_>,
    hook: &Hook,
    command: &str,
    args: Option<&[String]>,
) -> Result<Launch, Failure> {
    let places = open.context.places();
    let run_settings = open.run_settings();
    let folders = folders(open, hook)?;
    let folder = |name: &str| folders.iter().find(|one| one.0 == name).map(|one| one.1.clone());
    let fill = |text: &str| {
        substitute(text, |name| folder(name).or_else(|| option(name, hook, places, run_settings)))
    };
    let mut launch = shell(open);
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
    let options = hook.origin.plugin.iter().flat_map(|plugin| run_settings.options(plugin));
    launch.env.extend(options.map(|(name, value)| (run_settings::option_variable(&name), value)));
    if open.row.can(Effect::SetEnv) {
        let file = env_file::create(open, hook).map_err(|error| {
            Failure::Unavailable(format!("it cannot make CLAUDE_ENV_FILE: {error}"))
        })?;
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

fn conversation(open: &OpenEvent<'_>) -> String {
    let mut session = open.event.session.clone();
    if let Payload::Subagent { subagent, .. } = &open.event.payload {
        session.subagent = Some(subagent.clone());
    }
    let mut text = String::new();
    for message in open.context.history(&session, Part::All) {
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
