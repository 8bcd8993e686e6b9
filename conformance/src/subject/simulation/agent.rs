//! One run of the simulated agent: it holds the state that its conversations share, and raises events.

use std::collections::BTreeMap;
use std::fs;
use std::path::PathBuf;
use std::sync::Mutex;
use std::sync::atomic::AtomicBool;

use hookspan_core::adapter::{PathBase, Tools};
use hookspan_core::{ActionKind, Decision, Event, EventKind, Outcome, Payload, ToolDefinition};
use serde_json::{Value, json};

use super::Hooks;
use super::conversation::{Conversation, Frame};
use super::dialect::Dialect;
use super::services::HostServices;
use crate::error::Fault;
use crate::lock;
use crate::stage::Stage;

const SYSTEM_PROMPT: &str = "You are a coding agent.";
/// A scripted model that is offered this tool must end by calling it. The simulation does not need that.
const CLOSING_TOOL: &str = "yield";

pub(super) struct Agent<'a> {
    pub(super) stage: &'a Stage,
    pub(super) dialect: &'static Dialect,
    pub(super) hooks: &'a dyn Hooks,
    pub(super) services: &'a HostServices,
    pub(super) arguments: Arguments,
    /// The variables that hooks have set for every later command.
    pub(super) variables: Mutex<BTreeMap<String, String>>,
    /// Whether the user has interrupted a turn that has yet to end.
    pub(super) interrupted: AtomicBool,
    /// The content of each of the dialect's settings files when it was last looked at.
    settings: Mutex<Vec<Option<Vec<u8>>>>,
}

/// The arguments that a case gives to the dialect's own program.
#[derive(Default)]
pub(super) struct Arguments {
    /// Why the project is set up first.
    pub(super) setup: Option<&'static str>,
    pub(super) model: Option<String>,
    settings: Vec<PathBuf>,
}

impl Arguments {
    fn of(stage: &Stage) -> Result<Self, Fault> {
        let mut arguments = Self::default();
        let mut words = stage.case.args.get(&stage.case.dialect).into_iter().flatten();
        while let Some(word) = words.next() {
            match word.as_str() {
                "--model" => arguments.model = words.next().cloned(),
                "--init" => arguments.setup = Some("init"),
                "--maintenance" => arguments.setup = Some("maintenance"),
                "--settings" => {
                    arguments.settings.extend(words.next().map(|file| stage.path(file)))
                }
                _ => return Err(Fault::Unsupported(format!("`{word}` is not simulated"))),
            }
        }
        Ok(arguments)
    }
}

impl<'a> Agent<'a> {
    pub(super) fn start(
        stage: &'a Stage,
        hooks: &'a dyn Hooks,
        services: &'a HostServices,
    ) -> Result<Self, Fault> {
        let dialect = Dialect::of(stage.case.dialect)?;
        let settings =
            dialect.files.settings.iter().map(|(file, _)| fs::read(stage.path(file)).ok());
        Ok(Self {
            stage,
            dialect,
            hooks,
            services,
            arguments: Arguments::of(stage)?,
            variables: Mutex::default(),
            interrupted: AtomicBool::new(false),
            settings: Mutex::new(settings.collect()),
        })
    }

    pub(super) fn load(&self) -> Result<(), Fault> {
        self.hooks.load(&self.arguments.settings.iter().map(PathBuf::as_path).collect::<Vec<_>>())
    }

    /// Raises an event. Its context then waits in the conversation, and the user has seen its notices.
    pub(super) fn raise(
        &self,
        talk: &mut Conversation,
        kind: EventKind,
        payload: Payload,
    ) -> Result<Outcome, Fault> {
        self.raise_with(talk, kind, payload, Value::Null)
    }

    /// The same, with `fields` that only this dialect has.
    pub(super) fn raise_with(
        &self,
        talk: &mut Conversation,
        kind: EventKind,
        payload: Payload,
        fields: Value,
    ) -> Result<Outcome, Fault> {
        let mut event = Event::new(kind, self.dialect.system, talk.session.clone(), payload);
        if let Value::Object(fields) = fields {
            event.fields = fields;
        }
        let raised = self.hooks.raise(&event);
        self.stage.in_time(&format!("the hooks of {}", kind.name()))?;
        let mut outcome = raised?;
        self.apply_outcome(talk, &mut outcome);
        if kind != EventKind::ShellEnv {
            lock(&self.variables).append(&mut outcome.rewrites.env);
        }
        Ok(outcome)
    }

    fn apply_outcome(&self, talk: &mut Conversation, outcome: &mut Outcome) {
        talk.pending.append(&mut outcome.context);
        outcome.notices.drain(..).for_each(|notice| self.tell_user(&notice));
    }

    pub(super) fn tell_user(&self, text: &str) {
        self.stage.output.add(format!("{text}\n").as_bytes());
    }

    /// Applies the answers of background hooks. Returns their number, and whether one wants a turn.
    pub(super) fn collect(&self, talk: &mut Conversation) -> (usize, bool) {
        let delivered = self.services.take_delivered();
        let count = delivered.len();
        let mut wakes = false;
        for mut outcome in delivered {
            self.apply_outcome(talk, &mut outcome);
            wakes |= outcome.keep_going.is_some();
            talk.pending.extend(outcome.keep_going.map(|going| going.message));
        }
        (count, wakes)
    }

    /// Reports each settings file that has changed, and loads the hooks again unless one objects.
    pub(super) fn watch_settings(&self, talk: &mut Conversation) -> Result<(), Fault> {
        for (index, (file, scope)) in self.dialect.files.settings.iter().enumerate() {
            let path = self.stage.path(file);
            let now = fs::read(&path).ok();
            if std::mem::replace(&mut lock(&self.settings)[index], now.clone()) != now {
                let payload = Payload::File { path, cause: (*scope).into() };
                if self.raise(talk, EventKind::ConfigChanged, payload)?.decision != Decision::Deny {
                    self.load()?;
                }
            }
        }
        Ok(())
    }

    /// The dialect's table from tool calls to what they do.
    pub(super) fn tools(&self) -> &'static dyn Tools {
        hookspan_adapters::adapter(self.dialect.system).tools
    }

    pub(super) fn workplace<'t>(&'t self, talk: &'t Conversation) -> PathBase<'t> {
        PathBase::new(&talk.session.cwd, &self.stage.home)
    }

    /// A request's frame before any hook has seen it.
    pub(super) fn frame(&self, talk: &Conversation) -> Frame {
        let offered = self.tools().table().iter().filter(|tool| {
            // A judge starts no subagent.
            let is_withheld = talk.session.judging && tool.kinds.contains(&ActionKind::Delegate);
            tool.name != CLOSING_TOOL && !is_withheld
        });
        let built_in = offered.map(|tool| ToolDefinition {
            name: tool.name.into(),
            description: "A built-in tool.".into(),
            schema: json!({ "type": "object" }),
        });
        let tools = built_in.chain(self.hooks.tools(&talk.session)).collect();
        Frame::new(SYSTEM_PROMPT, talk.session.model.as_deref().unwrap_or_default(), tools)
    }
}
