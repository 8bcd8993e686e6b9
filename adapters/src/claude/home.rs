//! Claude Code as a home: one event's dealings with its hooks.

use std::{
    borrow::Cow,
    cell::OnceCell,
    path::PathBuf,
    sync::atomic::{AtomicU64, Ordering},
    time::Duration,
};

use hookspan_core::{
    Event, EventKind, Handler, Hook, Loss, Outcome, Payload, Places, Role,
    adapter::{Context, EventSpec, Exchange, Home, Job, Reply, Sample, Workplace},
};
use serde_json::Value;

use super::{
    Claude, capabilities, condition, env_file,
    events::{self, Row},
    job, mcp, payload, reply, sample,
    settings::Ambient,
    transcript,
};

/// How many prompts this process has seen, which gives each turn a `prompt_id` of its own.
static PROMPTS: AtomicU64 = AtomicU64::new(0);

/// What only a running Claude Code can give to a command.
const PRIVATE_VARIABLES: &[&str] = &["CLAUDE_EFFORT", "CLAUDE_CODE_MESSAGING_"];
const PLUGIN_OPTIONS: &[&str] = &["${user_config.", "CLAUDE_PLUGIN_OPTION_"];

impl Home for Claude {
    fn events(&self) -> &'static [EventSpec] {
        &events::SPECS
    }

    fn open<'a>(
        &self,
        spec: &'static EventSpec,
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
        Some(Box::new(Occasion {
            row: events::named(spec.name)?,
            event,
            context,
            prompt: PROMPTS.load(Ordering::Relaxed),
            ambient: OnceCell::new(),
            transcribed: OnceCell::new(),
            env_files: Vec::new(),
        }))
    }

    fn sample(&self, spec: &'static EventSpec, given: Sample<'_>) -> Event {
        sample::event(spec, given)
    }

    fn losses(&self, hook: &Hook, places: &Places) -> Vec<(&'static Loss, String)> {
        let mut losses = Vec::new();
        match &hook.handler {
            Handler::Command { .. } => {
                let line = hook.handler.summary();
                for (loss, names) in [
                    (&capabilities::PRIVATE_VARIABLE, PRIVATE_VARIABLES),
                    (&capabilities::PLUGIN_OPTION, PLUGIN_OPTIONS),
                ] {
                    let named = names.iter().find(|name| line.contains(*name));
                    losses.extend(named.map(|name| (loss, (*name).into())));
                }
            }
            Handler::McpTool { server, .. } => {
                if let Err(why) = mcp::find(server, hook, places) {
                    losses.push((&capabilities::MCP_SERVER_OUT_OF_REACH, why));
                }
            }
            _ => {}
        }
        losses
    }
}

/// One occurrence of an event.
pub(super) struct Occasion<'a> {
    pub row: &'static Row,
    pub event: &'a Event,
    pub context: &'a dyn Context,
    prompt: u64,
    ambient: OnceCell<Ambient>,
    transcribed: OnceCell<()>,
    /// The files to which hooks have written variables so far.
    env_files: Vec<PathBuf>,
}

impl Occasion<'_> {
    pub(super) fn ambient(&self) -> &Ambient {
        self.ambient.get_or_init(|| Ambient::load(self.context.places()))
    }

    /// A variable as a handler would see it.
    pub(super) fn variable(&self, name: &str) -> Option<String> {
        self.ambient().env.get(name).cloned().or_else(|| self.context.var(name))
    }

    pub(super) fn workplace(&self) -> Workplace<'_> {
        Workplace::new(&self.event.session.cwd, &self.context.places().home)
    }

    /// A hook must still run when its transcript cannot be written: it may be a guard.
    fn transcribe(&self) {
        self.transcribed.get_or_init(|| {
            let mut session = self.event.session.clone();
            session.subagent = None;
            transcript::extend(self.context, &session).ok();
            if let Payload::Subagent { subagent, .. } = &self.event.payload {
                session.subagent = Some(subagent.clone());
                transcript::extend(self.context, &session).ok();
            }
        });
    }
}

impl Exchange for Occasion<'_> {
    fn subjects(&self) -> Vec<Cow<'_, str>> {
        match payload::subject(self.row, self.event).unwrap_or_default() {
            "Agent" if self.event.kind.concerns_tool() => vec!["Agent".into(), "Task".into()],
            subject => vec![subject.into()],
        }
    }

    fn admits(&self, hook: &Hook) -> Result<(), String> {
        let asks_model = matches!(hook.handler, Handler::Prompt { .. } | Handler::Agent { .. });
        let at_start = matches!(self.event.kind, EventKind::SessionStart | EventKind::Setup);
        if at_start && (asks_model || matches!(hook.handler, Handler::Http { .. })) {
            return Err(format!("{} does not run this type of handler", self.row.spec.name));
        }
        let Some(rule) = hook.options.condition.as_ref().filter(|rule| !rule.is_empty()) else {
            return Ok(());
        };
        let project = &self.context.places().project;
        match self.event.call() {
            Some(call) if condition::matches(rule, call, self.workplace(), project) => Ok(()),
            Some(_) => Err(format!("the call does not match `if: {rule}`")),
            None => Err("a handler with `if` runs on tool events alone".into()),
        }
    }

    fn payload(&self) -> Cow<'_, Value> {
        let prompt_id =
            transcript::uuid(&(&self.event.session.id, self.prompt, std::process::id()));
        Cow::Owned(payload::build(self.row, self.event, self.context, &prompt_id))
    }

    fn job(&self, hook: &Hook, payload: &str) -> Result<Job, String> {
        if !matches!(hook.handler, Handler::Prompt { .. }) {
            self.transcribe();
        }
        job::build(self, hook, payload)
    }

    fn default_timeout(&self, hook: &Hook) -> Option<Duration> {
        match hook.handler {
            Handler::Prompt { .. } => Some(Duration::from_secs(30)),
            Handler::Agent { .. } => Some(Duration::from_secs(60)),
            _ => None,
        }
    }

    fn interpret(&mut self, hook: &Hook, reply: Reply) -> Outcome {
        let mut outcome = reply::interpret(self, hook, reply);
        let written = |file: &PathBuf| file.metadata().is_ok_and(|about| about.len() > 0);
        if let Some(file) = env_file::path(self, hook).filter(written) {
            self.env_files.push(file);
            match env_file::evaluate(self, &self.env_files) {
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
