//! Runs Claude Code's hooks under other agents.

pub(crate) mod condition;
mod env_file;
mod environment;
pub(super) mod gaps;
pub(super) mod job;
pub(super) mod mcp;
pub(super) mod obstacles;
mod outcome;
pub(super) mod payload;
mod sample;
pub(crate) mod stdout;
pub(super) mod transcript;

use std::{
    borrow::Cow,
    cell::OnceCell,
    io,
    sync::atomic::{AtomicU64, Ordering},
    time::Duration,
};

use hookspan_core::{
    Effect, Event, EventKind, Handler, Hook, Matcher, Outcome, Payload, Role,
    adapter::{Context, Exchange, Failure, HomeInfo, Job, PathBase, Reply},
};
use serde_json::Value;

use super::{
    events,
    permissions::ClaudePermissions,
    source::{code, run_settings::RunSettings},
    tools::TOOLS,
};
use crate::command::{
    home::payload::uuid,
    table::{Row, Running},
};

/// How many prompts this process has seen, which gives each turn a `prompt_id` of its own.
static PROMPTS: AtomicU64 = AtomicU64::new(0);

pub(super) const RUNNING: Running = Running {
    info: HomeInfo {
        events: &events::SPECS,
        worker: None,
        result_words: &["updatedToolOutput", "updatedMCPToolOutput"],
        before_quoted_prompt: Some(outcome::BEFORE_QUOTED_PROMPT),
        gaps: gaps::GAPS,
        permissions: Some(&ClaudePermissions),
    },
    open,
    matcher: Matcher::new,
    losses: gaps::losses,
    sample_call_id: "toolu_01",
    complete_sample: sample::complete,
};

fn open<'a>(
    row: &'static Row,
    event: &'a Event,
    context: &'a dyn Context,
) -> Option<Box<dyn Exchange + 'a>> {
    if let Payload::Message { message } = &event.payload
        && (message.role != Role::Assistant || message.text.is_empty())
    {
        return None;
    }
    if event.kind == EventKind::PromptSubmit {
        PROMPTS.fetch_add(1, Ordering::Relaxed);
    }
    Some(Box::new(OpenEvent {
        row,
        event,
        context,
        prompt: PROMPTS.load(Ordering::Relaxed),
        run_settings: OnceCell::new(),
        transcribed: OnceCell::new(),
    }))
}

/// One occurrence of an event.
pub(super) struct OpenEvent<'a> {
    pub row: &'static Row,
    pub event: &'a Event,
    pub context: &'a dyn Context,
    prompt: u64,
    run_settings: OnceCell<RunSettings>,
    transcribed: OnceCell<io::Result<u64>>,
}

impl OpenEvent<'_> {
    pub(super) fn run_settings(&self) -> &RunSettings {
        self.run_settings.get_or_init(|| RunSettings::load(self.context.places()))
    }

    /// A variable as a handler would see it.
    pub(super) fn variable(&self, name: &str) -> Option<String> {
        self.run_settings().env.get(name).cloned().or_else(|| self.context.var(name))
    }

    pub(super) fn workplace(&self) -> PathBase<'_> {
        PathBase::new(&self.event.session.cwd, &self.context.places().home)
    }

    /// Gives the number of prompts so far.
    fn transcribe(&self) -> &io::Result<u64> {
        self.transcribed.get_or_init(|| {
            let mut session = self.event.session.clone();
            session.subagent = None;
            let prompts = transcript::extend(self.context, self.event, &session)?;
            if let Payload::Subagent { subagent, .. } = &self.event.payload {
                session.subagent = Some(subagent.clone());
                transcript::extend(self.context, self.event, &session)?;
            }
            Ok(prompts)
        })
    }
}

impl Exchange for OpenEvent<'_> {
    fn subjects(&self) -> Vec<Cow<'_, str>> {
        let subject = payload::subject(self.row, self.event).unwrap_or_default();
        let names =
            if self.event.kind.concerns_tool() { TOOLS.names_of(subject) } else { vec![subject] };
        names.into_iter().map(Cow::from).collect()
    }

    fn why_skipped(&self, hook: &Hook) -> Option<String> {
        let asks_model = matches!(hook.handler, Handler::Prompt { .. } | Handler::Agent { .. });
        let at_start = matches!(self.event.kind, EventKind::SessionStart | EventKind::Setup);
        if at_start && (asks_model || matches!(hook.handler, Handler::Http { .. })) {
            return Some(format!("{} does not run this type of handler", self.row.name));
        }
        let rule = hook.options.condition.as_ref().filter(|rule| !rule.is_empty())?;
        let project = &self.context.places().project;
        match self.event.call() {
            Some(call) if condition::matches(rule, call, self.workplace(), project) => None,
            Some(_) => Some(format!("the call does not match `if: {rule}`")),
            None => Some("a handler with `if` runs on tool events alone".into()),
        }
    }

    fn payload(&self) -> Cow<'_, Value> {
        // Prompts come by here only if a hook listens for them.
        let counted = || self.transcribe().as_ref().copied().unwrap_or_default();
        let prompt = if self.prompt > 0 { self.prompt } else { counted() };
        let prompt_id = uuid(&(&self.event.session.id, prompt, std::process::id()));
        Cow::Owned(payload::build(self, &prompt_id))
    }

    fn job(&self, hook: &Hook, payload: &str) -> Job {
        if let Some(cause) = &self.run_settings().trouble {
            return Job::Broken(cause.clone());
        }
        let reads = |word| code::read(hook, self.context.places()).may_name(word);
        if !matches!(hook.handler, Handler::Prompt { .. })
            && let Err(error) = self.transcribe()
            && (reads("transcript_path") || reads("agent_transcript_path"))
        {
            let is_agents_fault = error.get_ref().is_some_and(|cause| cause.is::<Failure>());
            let way_out = if is_agents_fault {
                "Try again"
            } else {
                "Make room in the folder for temporary files, or set TMPDIR to another"
            };
            return Job::Broken(format!("it cannot write the transcript: {error}. {way_out}"));
        }
        job::build(self, hook, payload)
    }

    fn environment(&self) -> Vec<(String, String)> {
        self.run_settings().env.clone().into_iter().collect()
    }

    fn default_timeout(&self, hook: &Hook) -> Option<Duration> {
        match hook.handler {
            Handler::Prompt { .. } => Some(Duration::from_secs(30)),
            Handler::Agent { .. } => Some(Duration::from_secs(60)),
            _ => None,
        }
    }

    fn serve(&mut self, _: &Hook, _: Value) -> Value {
        Value::Null
    }

    fn interpret(&mut self, hook: &Hook, reply: Reply) -> Outcome {
        let mut outcome = outcome::interpret(self, hook, reply);
        if self.row.can(Effect::SetEnv) && matches!(hook.handler, Handler::Command { .. }) {
            match env_file::read_variables(self, hook) {
                // The command was refused before it got a file.
                Err(error) if error.kind() == io::ErrorKind::NotFound => {}
                Ok(env) => outcome.rewrites.env = env,
                Err(error) => {
                    outcome.notices.push(format!("CLAUDE_ENV_FILE was not read: {error}"))
                }
            }
        }
        outcome
    }
}

#[cfg(test)]
mod tests;
