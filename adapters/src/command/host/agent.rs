//! The host for an agent that runs commands and is no source, put together from its table and a few functions.

use std::{
    path::{Path, PathBuf},
    sync::{Arc, OnceLock},
    time::Duration,
};

use hookspan_core::{
    EventKind, Fault, Message, Origin, Outcome, Places, Scope, Session, System,
    adapter::{
        Capabilities, Dispatch, Failure, Files, Host, HostSession, Judgement, Link, Part,
        Registration, Services, Transport,
    },
};
use serde_json::{Value, json};

use super::{
    incoming::{Agent, Incoming},
    judge,
    judge::Inquiry,
    notes,
};
use crate::{
    command::{registration::register, table::HostTable},
    installed,
};

#[derive(Clone, Copy)]
pub(crate) struct CommandHost {
    pub table: &'static HostTable,
    pub capabilities: &'static Capabilities,
    /// Its package on npm.
    pub package: &'static str,
    pub marks: &'static [&'static str],
    /// The setting that switches the bridge's entries off, as a phrase.
    pub switched_off: fn(&Places) -> Option<String>,
    /// Whether the agent trusts the project enough to run hooks of this scope.
    pub is_trusted: fn(Scope, &Places) -> bool,
    pub how_to_trust: &'static str,
    pub loading: Option<Loading>,
    /// Whether it starts the bridges of all scopes at the same time, so that none sees another's answer.
    pub runs_scopes_at_once: bool,
    /// Gives a payload the usual keys, or says why it is not this agent's.
    pub translate: fn(&mut Value) -> Result<(), String>,
    pub answer: fn(&mut Incoming<'_>) -> Result<(), String>,
    /// A transcript's last messages, so many at most, last first.
    pub messages: fn(&Path, &Session, usize) -> Vec<Message>,
    /// Puts a handler's question to the agent's model.
    pub judge: fn(&Inquiry<'_>) -> Result<String, Failure>,
    /// The tools that the model of an `agent` handler may call.
    pub judge_tools: &'static [&'static str],
}

/// For an agent that also loads another's settings, and has a file of its own for the bridge.
#[derive(Clone, Copy)]
pub(crate) struct Loading {
    pub system: System,
    pub hooks: fn(Scope, &Places) -> Vec<Origin>,
    /// Puts the registration in place, or with `false` takes it out.
    pub register: fn(&Registration<'_>, bool, &mut dyn Files) -> Result<(), Fault>,
}

impl Host for CommandHost {
    fn capabilities(&self) -> &'static Capabilities {
        self.capabilities
    }

    fn files(&self, scope: Scope) -> Vec<String> {
        Vec::from_iter((self.table.launching.file)(scope, None))
    }

    fn files_at(&self, scope: Scope, places: &Places) -> Vec<String> {
        Vec::from_iter((self.table.launching.file)(scope, Some(places)))
    }

    fn marks(&self) -> &'static [&'static str] {
        self.marks
    }

    fn also_loads(&self) -> Option<System> {
        self.loading.map(|loading| loading.system)
    }

    fn loaded_hooks(&self, scope: Scope, places: &Places) -> Vec<Origin> {
        self.loading.map(|loading| (loading.hooks)(scope, places)).unwrap_or_default()
    }

    fn confirmed(&self) -> &'static [&'static str] {
        installed::confirmed(self.table.system)
    }

    fn installed_version(&self, places: &Places) -> Option<String> {
        installed::npm_version(places, self.table.system.name(), &[self.package])
    }

    fn register(&self, bridge: &Registration<'_>, files: &mut dyn Files) -> Result<Value, Fault> {
        if let Some(loading) = self.loading {
            return (loading.register)(bridge, true, files).map(|()| Value::Null);
        }
        let mut receipt = register::receipt(bridge);
        register::register(self.table, bridge, files, &mut receipt)?;
        Ok(json!(receipt))
    }

    fn unregister(&self, bridge: &Registration<'_>, files: &mut dyn Files) -> Result<(), Fault> {
        match self.loading {
            Some(loading) => (loading.register)(bridge, false, files),
            None => register::unregister(self.table, bridge, files, |_| false),
        }
    }

    fn ignores(&self, scope: Scope, places: &Places) -> Option<String> {
        if self.files(scope).is_empty() {
            return Some(format!("{} has no settings at {scope} scope", self.table.system.title()));
        }
        (self.switched_off)(places)
    }

    fn registered_events(&self, needed: &[EventKind]) -> Option<Vec<EventKind>> {
        Some(self.table.reach(needed))
    }

    fn how_to_approve(&self) -> Option<&'static str> {
        Some(self.how_to_trust)
    }

    fn unapproved(&self, scope: Scope, places: &Places) -> Option<String> {
        let (folder, title) = (places.project.display(), self.table.system.title());
        (!(self.is_trusted)(scope, places))
            .then(|| format!("{folder}: {title} does not trust this folder"))
    }

    fn transport(&self) -> Transport {
        Transport::PerEvent { pid_variable: self.table.launching.pid_variable }
    }

    fn open(&self, _link: Arc<dyn Link>) -> Arc<dyn HostSession> {
        Arc::new(Process { host: *self, transcript: OnceLock::new() })
    }
}

/// The agent that started this process.
struct Process {
    host: CommandHost,
    transcript: OnceLock<PathBuf>,
}

impl HostSession for Process {
    fn answer(&self, mut message: Value, hooks: &dyn Dispatch) -> Result<Value, String> {
        if !message.is_object() {
            return Err("the event is not a JSON object".into());
        }
        (self.host.translate)(&mut message)?;
        self.transcript
            .get_or_init(|| message["transcript_path"].as_str().unwrap_or_default().into());
        let Some(mut event) = Incoming::open(self.host.table, self, message, hooks)? else {
            return Ok(Value::Null);
        };
        let is_admitted = judge::admit(&mut event, self.host.judge_tools)?;
        if self.host.runs_scopes_at_once && event.row.spec.kind == EventKind::SessionStart {
            event.join_other_scopes()?;
        }
        if is_admitted {
            (self.host.answer)(&mut event)?;
        }
        if event.row.keys.context.is_none() {
            event.keep_context();
        }
        Ok(event.finish())
    }
}

impl Agent for Process {}

impl Services for Process {
    fn judge(
        &self,
        question: &Judgement,
        session: &Session,
        limit: Duration,
    ) -> Result<String, Failure> {
        (self.host.judge)(&Inquiry::new(self.host.table, question, session, limit)?)
    }

    fn history(&self, session: &Session, part: Part) -> Result<Vec<Message>, Failure> {
        let Some(path) = self.transcript.get() else { return Ok(Vec::new()) };
        super::transcript::history(path, part, |count| {
            (self.host.messages)(path, session, count).into_iter().rev().collect()
        })
    }

    /// A hook's process cannot draw in the agent's window.
    fn show_status(&self, _: &Session, _: Option<&str>) {}

    fn deliver(&self, session: &Session, outcome: Outcome) {
        // Nobody is left to tell if this fails.
        notes::keep_late(self.host.table, session, outcome).ok();
    }
}
