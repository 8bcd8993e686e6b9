//! Runs Codex's hooks under other agents.

pub(crate) mod outcome;
mod payload;

use std::{borrow::Cow, path::Path, time::Duration};

use hookspan_core::{
    Event, EventKind, Handler, Hook, Loss, Matcher, OnFailure, Outcome, Places,
    adapter::{Context, Exchange, Fact, Gap, HomeInfo, Job, Launch, Reply},
    engine::is_executable,
};
use serde_json::Value;

use super::{events, host::capabilities, source::code, tools::TOOLS};
use crate::command::{
    home::payload::subject,
    table::{Row, Running},
};

const REQUESTS: &[&str] = &["PreModelRequest", "PostModelRequest"];

const GAPS: &[Gap] = &[
    Gap::new("transcript_path"),
    Gap::new("agent_transcript_path").on(&["SubagentStop"]),
    Gap::new("turn_id"),
    Gap::new("model").unless(Fact::Model),
    Gap::new("permission_mode").unless(Fact::PermissionMode),
    Gap::new("attempt_number").on(REQUESTS),
    Gap::new("kind").on(REQUESTS),
    Gap::new("request_id").on(REQUESTS),
    Gap::new("thread_id").on(REQUESTS),
    Gap::new("response_id").on(&["PostModelRequest"]),
    Gap::new("status").on(&["PostModelRequest"]),
    Gap::new("token_usage").on(&["PostModelRequest"]),
];

pub(super) const RUNNING: Running = Running {
    info: HomeInfo {
        events: &events::SPECS,
        worker: None,
        result_words: &["2", "block", "continue"],
        before_quoted_prompt: None,
        gaps: GAPS,
        permissions: None,
    },
    open: |row, event, context| {
        if event.kind == EventKind::ToolFailed && event.call()?.name != "Bash" {
            return None;
        }
        Some(Box::new(OpenEvent { row, event, context, feedback: Vec::new() }))
    },
    matcher,
    losses,
    sample_call_id: "call_01",
    complete_sample: |event, given| {
        event.session.model.get_or_insert_with(|| "gpt-5.5".into());
        event.fields.entry("turn_id").or_insert_with(|| given.session.id.clone().into());
    },
};

/// Codex reads anything but a list of names as a regex in Rust's syntax.
fn matcher(written: Option<&str>) -> Matcher {
    let in_list = |c: char| c.is_ascii_alphanumeric() || "_|".contains(c);
    let Some(pattern) = written.filter(|text| *text != "*" && !text.chars().all(in_list)) else {
        return Matcher::new(written);
    };
    let regex = regex::Regex::new(pattern).map_err(|error| {
        let message = error.to_string();
        message.lines().last().unwrap_or_default().trim_start_matches("error: ").into()
    });
    Matcher::of_pattern(pattern, regex.map(|regex| move |subject: &str| regex.is_match(subject)))
}

fn losses(hook: &Hook, places: &Places) -> Vec<(&'static Loss, String)> {
    let may_halt = || {
        let code = code::read(hook, places);
        hook.options.on_failure == Some(OnFailure::Block)
            || code.may_name("continue") && (code.may_name("false") || code.may_name("False"))
    };
    match &hook.handler {
        Handler::McpTool { server, .. } => vec![(&capabilities::MCP_HANDLER, server.clone())],
        _ if hook.event.as_deref() == Some("SessionStart") && may_halt() => {
            vec![(&capabilities::START_NOT_STOPPED, String::new())]
        }
        _ => Vec::new(),
    }
}

/// One occurrence of an event.
struct OpenEvent<'a> {
    row: &'static Row,
    event: &'a Event,
    context: &'a dyn Context,
    /// What hooks have put in the place of a tool's result so far.
    feedback: Vec<String>,
}

impl Exchange for OpenEvent<'_> {
    fn subjects(&self) -> Vec<Cow<'_, str>> {
        let name = subject(self.event).unwrap_or_default();
        match self.row.subject {
            Some("tool_name") => TOOLS.names_of(name).into_iter().map(Cow::from).collect(),
            Some("agent_type") => vec![TOOLS.own_agent(name).into()],
            _ => vec![name.into()],
        }
    }

    fn payload(&self) -> Cow<'_, Value> {
        Cow::Owned(payload::build(self.row, self.event))
    }

    fn job(&self, hook: &Hook, _: &str) -> Job {
        let Handler::Command { command, .. } = &hook.handler else {
            let cause = format!(
                "{}: hookspan calls no MCP tool for a Codex hook. Use a command that calls the server",
                hook.origin
            );
            return Job::out_of_reach(self.event.kind, cause);
        };
        // Codex takes the user's own shell, and starts it in the session's folder.
        let shells = self.context.var("SHELL").into_iter().chain(["/bin/bash".into()]);
        let shell = { shells }
            .find(|shell| is_executable(Path::new(shell)))
            .unwrap_or_else(|| "/bin/sh".into());
        let at_home = self.context.host().tools.info().starts_below;
        let cwd = if at_home { &self.event.session.cwd } else { &self.context.places().project };
        Job::Process(Launch::new(shell, vec!["-c".into(), command.clone()], cwd))
    }

    fn why_skipped(&self, _: &Hook) -> Option<String> {
        None
    }

    fn environment(&self) -> Vec<(String, String)> {
        Vec::new()
    }

    fn default_timeout(&self, _: &Hook) -> Option<Duration> {
        None
    }

    fn serve(&mut self, _: &Hook, _: Value) -> Value {
        Value::Null
    }

    fn interpret(&mut self, hook: &Hook, reply: Reply) -> Outcome {
        let mut outcome = outcome::interpret(self.row, self.event, hook, reply);
        if let Some(result) = &mut outcome.rewrites.result {
            self.feedback.push(std::mem::take(&mut result.text));
            result.text = self.feedback.join("\n\n");
        }
        outcome
    }
}
