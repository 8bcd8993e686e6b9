//! Any hook engine as a subject: a program that speaks the JSON Lines of `docs/protocol.md`.

mod needs;
mod wire;

use std::path::Path;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};
use std::{env, iter};

use hookspan_core::adapter::{Context, Part, Services};
use hookspan_core::{Decision, Event, Outcome, Payload, Policy, combine};
use rustix::process::{Pid, Signal, kill_process_group};
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use self::needs::Offer;
use self::wire::{EngineAnswer, PayloadContext};
use super::hook_files::read_hooks;
use super::simulation::{Hooks, Implementation};
use crate::error::Fault;
use crate::excerpt::excerpt;
use crate::piped::{Piped, Received};
use crate::stage::Stage;

/// The version of the protocol that this build speaks.
const PROTOCOL: u64 = 1;
/// A program that has not said hello by then speaks another protocol, so the case fails early.
const HELLO_LIMIT: Duration = Duration::from_secs(20);
/// How long an engine may take to exit once its input has closed.
const EXIT_LIMIT: Duration = Duration::from_secs(2);

/// The shell command that starts an engine.
pub(crate) struct Program(pub(crate) String);

impl Implementation for Program {
    fn is_original(&self) -> bool {
        false
    }

    fn start<'a>(
        &'a self,
        stage: &'a Stage,
        services: Arc<dyn Services>,
    ) -> Result<Box<dyn Hooks + 'a>, Fault> {
        // The command means what it would in the user's own shell.
        let mut command = stage.command("/bin/sh");
        let paths =
            stage.env.iter().filter(|(name, _)| *name == "PATH").map(|(_, path)| path.into());
        let path = paths.chain(env::var_os("PATH")).collect::<Vec<_>>().join(":".as_ref());
        command.args(["-c", &self.0]).current_dir(env::current_dir()?).env("PATH", path);
        let process = Piped::start(command, stage)?;
        let group = process.id();
        let mut line = Line { process, sent: 0 };
        let hello: Value = line.ask(json!({ "op": "hello", "protocol": PROTOCOL }), HELLO_LIMIT)?;
        if hello["protocol"] != PROTOCOL {
            return Err(Fault::Broken(format!(
                "the engine speaks protocol {}, and this hookspan speaks protocol {PROTOCOL}",
                hello["protocol"]
            )));
        }
        let offer = read(hello, "hello")?;
        let context = PayloadContext::new(stage, services);
        Ok(Box::new(Remote { stage, offer, context, group, line: Mutex::new(line) }))
    }
}

/// An engine's standard input and output.
struct Line<'a> {
    process: Piped<'a>,
    sent: u64,
}

impl Line<'_> {
    fn ask<T: DeserializeOwned>(
        &mut self,
        mut request: Value,
        limit: Duration,
    ) -> Result<T, Fault> {
        self.sent += 1;
        request["id"] = self.sent.into();
        let what = request["name"].as_str().or(request["op"].as_str()).unwrap_or_default();
        let awaited = format!("the engine's answer to `{what}`");
        let asked = Instant::now();
        self.process.send(&request);
        let text = loop {
            match self.process.listen(&awaited)? {
                Received::Line(text) => break text,
                Received::Nothing if asked.elapsed() < limit => {}
                Received::Nothing => return Err(Fault::Timeout(awaited)),
                // No case lets an engine quit: `may_quit` is about the agent around it.
                Received::Exit(status) => {
                    return Err(Fault::Broken(format!(
                        "the engine ended ({status}) before it answered `{what}`, after printing {}",
                        self.process.output_tail()
                    )));
                }
            }
        };
        let mut answer: Value = serde_json::from_str(&text).unwrap_or_default();
        if answer.as_object_mut().and_then(|fields| fields.remove("id")) != Some(self.sent.into()) {
            return Err(Fault::Broken(format!(
                "{awaited} is not a JSON object with the id {}: {}",
                self.sent,
                excerpt(&text, 0)
            )));
        }
        match (answer["error"].as_str(), answer["unsupported"].as_str()) {
            (Some(error), _) => {
                Err(Fault::Broken(format!("the engine failed at `{what}`: {error}")))
            }
            (_, Some(why)) => Err(Fault::Unsupported(why.into())),
            _ => read(answer, what),
        }
    }
}

fn read<T: DeserializeOwned>(answer: Value, what: &str) -> Result<T, Fault> {
    serde_json::from_value(answer).map_err(|error| {
        Fault::Broken(format!("the engine's answer to `{what}` is wrong: {error}"))
    })
}

/// A running engine.
struct Remote<'a> {
    stage: &'a Stage,
    offer: Offer,
    context: PayloadContext,
    group: Pid,
    line: Mutex<Line<'a>>,
}

impl Remote<'_> {
    fn ask<T: DeserializeOwned>(&self, request: Value) -> Result<T, Fault> {
        crate::lock(&self.line).ask(request, Duration::MAX)
    }
}

impl Hooks for Remote<'_> {
    fn load(&self, settings: &[&Path]) -> Result<(), Fault> {
        let stage = self.stage;
        let case = &self.stage.case;
        stage.require_no_interrupt()?;
        self.offer.covers(case, &read_hooks(stage, settings)?, !settings.is_empty())?;
        let paths =
            |written: &[String]| written.iter().map(|path| stage.path(path)).collect::<Vec<_>>();
        self.ask::<Value>(json!({
            "op": "load", "dialect": case.dialect, "project": stage.project, "home": stage.home,
            "model_url": stage.url, "settings": settings,
            "plugin_dirs": paths(&case.plugin_dirs), "modules": paths(&case.hook_paths),
        }))
        .map(drop)
    }

    fn raise(&self, event: &Event) -> Result<Outcome, Fault> {
        let home = hookspan_adapters::adapter(event.system);
        let mut event = event.clone();
        let mut outcomes = Vec::<Outcome>::new();
        let kind = event.kind;
        let documented = self.stage.case.is_documented();
        for spec in
            home.events().iter().filter(|spec| spec.kind == kind && (documented || !spec.dead))
        {
            let blocked = outcomes.iter().any(|outcome| outcome.decision == Decision::Deny);
            if blocked && !spec.effects.is_empty() || !self.offer.supports_event(spec.name) {
                continue;
            }
            let Some(payload) = self.context.payload(spec, &event) else { continue };
            let history = match &event.payload {
                Payload::History { messages } => messages.clone(),
                _ => self.context.history(&event.session, Part::All),
            };
            let request =
                json!({ "op": "event", "name": spec.name, "payload": payload, "history": history });
            let outcome = Outcome::from(self.ask::<EngineAnswer>(request)?);
            event.apply(&outcome.rewrites);
            outcomes.push(outcome);
        }
        Ok(combine(&Policy::GROUPS, outcomes))
    }

    fn stop(&self) {
        if let Ok(mut line) = self.line.try_lock() {
            line.process.close_input();
            let closed = Instant::now();
            let received = iter::repeat_with(|| line.process.listen("the engine to exit"));
            if received
                .take_while(|received| received.is_ok() && closed.elapsed() < EXIT_LIMIT)
                .any(|received| matches!(received, Ok(Received::Exit(_))))
            {
                return;
            }
        }
        // This also frees a thread that is writing to an engine which does not read.
        let _ = kill_process_group(self.group, Signal::KILL);
    }
}
