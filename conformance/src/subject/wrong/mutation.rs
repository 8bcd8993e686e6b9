//! Puts a fault into the real engine from outside, by wrapping an adapter's home and changing the hooks.

use std::{borrow::Cow, fs, path::Path, sync::Arc, time::Duration};

use hookspan_core::{
    Event, Hook, Loss, Outcome, Places, Policy, Session, ToolDefinition, ToolResult,
    adapter::{
        Context, EventSpec, Exchange, Home, HomeInfo, Job, OwnHooks, Reply, Sample, Services,
    },
};
use serde_json::Value;

use crate::error::Fault;
use crate::stage::Stage;
use crate::subject::hook_files::{Variables, read_hooks_with, variables};
use crate::subject::reference::InProcess;
use crate::subject::simulation::{Hooks, Implementation};

/// A deliberate fault in the engine. A string names the event that it applies to.
pub(super) enum Mutation {
    /// Changes the case's files: the engine reads the first text as the second.
    Misreads(&'static str, &'static str),
    /// Hides this environment variable from the engine.
    Ignores(&'static str),
    /// The hooks are read again before each event.
    Reloads,
    /// An interrupt ends no hook.
    NeverCancels,
    /// Changes the list of hooks that were read.
    Hooks(fn(&mut Vec<Hook>)),
    /// Changes each hook.
    Hook(fn(&mut Hook)),
    /// Changes each matcher.
    Matcher(fn(&str) -> String),
    /// Changes the name that matchers are tested against.
    Subject(fn(&str) -> String),
    Policy(&'static str, fn(&mut Policy)),
    /// Changes an event before any hook sees it.
    Event(fn(&mut Event)),
    /// A further test for a hook's `if`, given the rule and the tool's input.
    Condition(fn(&str, &Value) -> bool),
    /// Changes how a hook is run, given its payload.
    Job(fn(&mut Job, &Value)),
    /// A module gets no answer to a request with this key.
    Withholds(&'static str),
    /// Changes the result of a module's own tool.
    Tool(fn(&mut ToolResult)),
    /// Changes a hook's payload, given the last input that an earlier hook rewrote.
    Payload(&'static str, fn(&mut Value, Option<&Value>)),
    /// Changes a command's exit status, stdout and stderr.
    Exit(fn(&mut Option<i32>, &mut String, &mut String)),
    /// Changes the outcome of one hook.
    Outcome(&'static str, fn(&mut Outcome)),
    /// Changes the combined outcome of an event.
    Combined(fn(&Event, &mut Outcome)),
}

/// The engine with these changes.
pub(super) struct Mutant(pub(super) &'static [Mutation]);

impl Implementation for Mutant {
    fn start<'a>(
        &'a self,
        stage: &'a Stage,
        services: Arc<dyn Services>,
    ) -> Result<Box<dyn Hooks + 'a>, Fault> {
        let mut adapter = *hookspan_adapters::adapter(stage.case.dialect);
        let mutations = self.0;
        let OwnHooks::Portable { home, .. } = &mut adapter.own_hooks else {
            unreachable!("every dialect can be run")
        };
        let mut events = home.info().events.to_vec();
        for (spec, mutation) in
            (0..events.len()).flat_map(|row| mutations.iter().map(move |one| (row, one)))
        {
            match mutation {
                Mutation::Policy(name, change) if *name == events[spec].name => {
                    change(&mut events[spec].policy);
                }
                _ => {}
            }
        }
        // Adapters are static, and a test can spare the memory.
        *home = Box::leak(Box::new(MutantHome { sound: *home, events: events.leak(), mutations }));
        let mut variables = variables(stage);
        for mutation in mutations {
            match mutation {
                Mutation::Misreads(from, to) => replace_in_files(stage, from, to)?,
                Mutation::Ignores(name) => variables.retain(|own, _| own != name),
                _ => {}
            }
        }
        let sound = InProcess::new(stage, vec![adapter], services, variables.clone());
        Ok(Box::new(Running { stage, mutations, variables, sound }))
    }
}

fn replace_in_files(stage: &Stage, from: &str, to: &str) -> Result<(), Fault> {
    let of_project = stage.case.files.0.keys().map(|file| stage.project.join(file));
    for path in of_project.chain(stage.case.home.0.keys().map(|file| stage.home.join(file))) {
        if let Ok(text) = fs::read_to_string(&path) {
            fs::write(path, text.replace(from, to))?;
        }
    }
    Ok(())
}

struct Running<'a> {
    stage: &'a Stage,
    mutations: &'static [Mutation],
    variables: Variables,
    sound: InProcess<'a>,
}

impl Hooks for Running<'_> {
    fn load(&self, settings: &[&Path]) -> Result<(), Fault> {
        let mut hooks = read_hooks_with(self.stage, settings, self.variables.clone())?;
        for mutation in self.mutations {
            match mutation {
                Mutation::Hooks(change) => change(&mut hooks),
                Mutation::Hook(change) => hooks.iter_mut().for_each(change),
                Mutation::Matcher(change) => {
                    let matchers = hooks.iter_mut().filter_map(|hook| hook.matcher.as_mut());
                    matchers.for_each(|matcher| *matcher = change(matcher));
                }
                _ => {}
            }
        }
        self.sound.engine.load(hooks);
        Ok(())
    }

    fn raise(&self, event: &Event) -> Result<Outcome, Fault> {
        let event = &mut event.clone();
        for mutation in self.mutations {
            match mutation {
                Mutation::Reloads => self.load(&[])?,
                Mutation::Event(change) => change(event),
                _ => {}
            }
        }
        let mut outcome = self.sound.raise(event)?;
        for mutation in self.mutations {
            if let Mutation::Combined(change) = mutation {
                change(event, &mut outcome);
            }
        }
        Ok(outcome)
    }

    fn tools(&self, session: &Session) -> Vec<ToolDefinition> {
        self.sound.tools(session)
    }

    fn call_tool(&self, name: &str, input: &Value, session: &Session) -> ToolResult {
        let mut result = self.sound.call_tool(name, input, session);
        for mutation in self.mutations {
            if let Mutation::Tool(change) = mutation {
                change(&mut result);
            }
        }
        result
    }

    fn cancel(&self) {
        if !self.mutations.iter().any(|mutation| matches!(mutation, Mutation::NeverCancels)) {
            self.sound.cancel();
        }
    }

    fn await_background(&self, limit: Duration) {
        self.sound.await_background(limit);
    }

    fn stop(&self) {
        self.sound.stop();
    }
}

struct MutantHome {
    sound: &'static dyn Home,
    events: &'static [EventSpec],
    mutations: &'static [Mutation],
}

impl Home for MutantHome {
    fn info(&self) -> HomeInfo {
        HomeInfo { events: self.events, ..self.sound.info() }
    }

    fn open<'a>(
        &self,
        spec: &'static EventSpec,
        event: &'a Event,
        context: &'a dyn Context,
    ) -> Option<Box<dyn Exchange + 'a>> {
        // A home may know its rows by their address.
        let row = self.events.iter().position(|row| std::ptr::eq(row, spec))?;
        let sound = self.sound.open(&self.sound.info().events[row], event, context)?;
        Some(Box::new(MutantExchange {
            sound,
            name: spec.name,
            mutations: self.mutations,
            input: None,
        }))
    }

    fn matcher(&self, written: Option<&str>) -> hookspan_core::Matcher {
        self.sound.matcher(written)
    }

    fn sample(&self, spec: &'static EventSpec, sample: Sample<'_>) -> Event {
        self.sound.sample(spec, sample)
    }

    fn losses(&self, hook: &Hook, places: &Places) -> Vec<(&'static Loss, String)> {
        self.sound.losses(hook, places)
    }
}

struct MutantExchange<'a> {
    sound: Box<dyn Exchange + 'a>,
    name: &'static str,
    mutations: &'static [Mutation],
    input: Option<Value>,
}

impl Exchange for MutantExchange<'_> {
    fn subjects(&self) -> Vec<Cow<'_, str>> {
        let mut subjects = self.sound.subjects();
        for mutation in self.mutations {
            if let Mutation::Subject(change) = mutation {
                subjects.iter_mut().for_each(|subject| *subject = change(subject).into());
            }
        }
        subjects
    }

    fn why_skipped(&self, hook: &Hook) -> Option<String> {
        for mutation in self.mutations {
            if let (Mutation::Condition(holds), Some(rule)) = (mutation, &hook.options.condition)
                && !holds(rule, &self.payload()["tool_input"])
            {
                return Some("its `if` does not match".into());
            }
        }
        self.sound.why_skipped(hook)
    }

    fn payload(&self) -> Cow<'_, Value> {
        let mut payload = self.sound.payload();
        for mutation in self.mutations {
            match mutation {
                Mutation::Payload(name, change) if *name == self.name => {
                    change(payload.to_mut(), self.input.as_ref());
                }
                _ => {}
            }
        }
        payload
    }

    fn job(&self, hook: &Hook, payload: &str) -> Job {
        let mut job = self.sound.job(hook, payload);
        for mutation in self.mutations {
            if let Mutation::Job(change) = mutation {
                change(&mut job, &self.payload());
            }
        }
        job
    }

    fn environment(&self) -> Vec<(String, String)> {
        self.sound.environment()
    }

    fn serve(&mut self, hook: &Hook, request: Value) -> Value {
        let withholds = |mutation: &Mutation| matches!(mutation, Mutation::Withholds(key) if request.get(key).is_some());
        if self.mutations.iter().any(withholds) {
            Value::Null
        } else {
            self.sound.serve(hook, request)
        }
    }

    fn default_timeout(&self, hook: &Hook) -> Option<Duration> {
        self.sound.default_timeout(hook)
    }

    fn interpret(&mut self, hook: &Hook, mut reply: Reply) -> Outcome {
        for mutation in self.mutations {
            if let (Mutation::Exit(change), Reply::Process { code, stdout, stderr }) =
                (mutation, &mut reply)
            {
                change(code, stdout, stderr);
            }
        }
        let mut outcome = self.sound.interpret(hook, reply);
        for mutation in self.mutations {
            match mutation {
                Mutation::Outcome(name, change) if *name == self.name => change(&mut outcome),
                _ => {}
            }
        }
        self.input = outcome.rewrites.input.clone().or(self.input.take());
        outcome
    }
}
