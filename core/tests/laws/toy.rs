//! A toy hook system whose handlers are data, so that the real engine runs them without a process.

use std::{
    borrow::Cow,
    collections::BTreeMap,
    sync::{Arc, Mutex},
    time::Duration,
};

use hookspan_core::{
    Action, ActionKind, Adapter, Decision, Event, EventKind, Fault, Handler, Hook, Loss, Message,
    Origin, Outcome, Payload, Places, Policy, Scope, Session, System, ToolCall,
    adapter::{
        Analysis, CallError, Context, Dispatch, EventSpec, Exchange, Failure, Files, Home,
        HomeInfo, Host, HostInfo, HostSession, Job, Judgement, Layout, Link, Opaque, OwnHooks,
        Part, PathBase, Reading, Registration, Reply, Sample, Selection, Services, Source,
        ToolSpec, Tools, ToolsInfo,
    },
    engine::{Engine, Setup},
};
use serde::{Deserialize, Serialize};
use serde_json::Value;

/// What one handler does.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Act {
    pub(crate) decision: Decision,
    pub(crate) fails: bool,
    /// What it adds to the prompt.
    pub(crate) suffix: String,
}

impl Act {
    pub(crate) fn outcome(&self, shown: &str) -> Outcome {
        if self.fails {
            return Outcome::failed("it failed");
        }
        let mut outcome = Outcome::decided(self.decision, "because");
        outcome.rewrites.prompt =
            (!self.suffix.is_empty()).then(|| format!("{shown}{}", self.suffix));
        outcome
    }
}

/// A row of the toy's table of events.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Row {
    Chain,
    ClosedChain,
    Concurrent,
}

static EVENTS: [EventSpec; 3] = [
    EventSpec::new("Chain", EventKind::PromptSubmit, Policy::CHAIN, &[]),
    EventSpec::new("ClosedChain", EventKind::PromptSubmit, Policy::CHAIN.failing_closed(), &[]),
    EventSpec::new("Concurrent", EventKind::PromptSubmit, Policy::CONCURRENT, &[]),
];

/// Runs `acts` as the hooks of `row` on a prompt. Also gives what each that ran was shown.
pub(crate) fn run(row: Row, acts: &[Act], prompt: &str) -> (Outcome, Vec<String>) {
    let system = System::Claude;
    let hook = |(index, act): (usize, &Act)| {
        // The model's name keeps equal acts from being merged.
        let prompt = serde_json::to_string(act).unwrap();
        let model = Some(index.to_string());
        let mut hook = Hook::new(
            system,
            Handler::Prompt { prompt, model },
            Origin::new(Scope::Project, "toy"),
        );
        hook.event = Some(EVENTS[row as usize].name.into());
        hook
    };
    let shown = Arc::new(Shown::default());
    let mut setup = Setup::new(
        [Adapter {
            system,
            own_hooks: OwnHooks::Portable { source: &Toy, home: &Toy },
            tools: &Toy,
            host: &Toy,
            losses: &[],
        }],
        Places::new("/p", "/h"),
    );
    setup.services = shown.clone();
    setup.environment = Some(BTreeMap::new());
    let engine = Engine::new(setup);
    engine.load(acts.iter().enumerate().map(hook).collect());
    let payload = Payload::Prompt { text: prompt.into(), system_prompt: None };
    let event = Event::new(EventKind::PromptSubmit, system, Session::new("s", "/p"), payload);
    let outcome = engine.dispatch(&event);
    let shown = shown.0.lock().unwrap().clone();
    (outcome, shown)
}

/// Runs a handler by noting what it was shown, and giving that back.
#[derive(Default)]
struct Shown(Mutex<Vec<String>>);

impl Services for Shown {
    fn judge(&self, question: &Judgement, _: &Session, _: Duration) -> Result<String, Failure> {
        let text: String = serde_json::from_str(&question.prompt).unwrap();
        self.0.lock().unwrap().push(text.clone());
        Ok(text)
    }

    fn history(&self, _: &Session, _: Part) -> Result<Vec<Message>, Failure> {
        Ok(Vec::new())
    }

    fn show_status(&self, _: &Session, _: Option<&str>) {}

    fn deliver(&self, _: &Session, _: Outcome) {}
}

/// The prompt as the handlers so far have left it.
struct Text(String);

impl Exchange for Text {
    fn payload(&self) -> Cow<'_, Value> {
        Cow::Owned(self.0.as_str().into())
    }

    fn job(&self, _: &Hook, payload: &str) -> Job {
        let prompt = payload.into();
        Job::Judge(Judgement { system: String::new(), prompt, model: None, tools: false })
    }

    fn subjects(&self) -> Vec<Cow<'_, str>> {
        Vec::new()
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
        let (Handler::Prompt { prompt, .. }, Reply::Text(shown)) = (&hook.handler, reply) else {
            unreachable!("the toy has one type of handler")
        };
        let outcome = serde_json::from_str::<Act>(prompt).unwrap().outcome(&shown);
        self.0 = outcome.rewrites.prompt.clone().unwrap_or(shown);
        outcome
    }
}

struct Toy;

/// Methods that the engine has no reason to call on a prompt at home.
macro_rules! unused {
    ($(fn $name:ident($($argument:ty),*) -> $result:ty;)*) => {
        $(fn $name(&self, $(_: $argument),*) -> $result { unreachable!(stringify!($name)) })*
    };
}

impl Home for Toy {
    fn info(&self) -> HomeInfo {
        HomeInfo {
            events: &EVENTS,
            worker: None,
            result_words: &[],
            before_quoted_prompt: None,
            gaps: &[],
            permissions: None,
        }
    }

    fn losses(&self, _: &Hook, _: &Places) -> Vec<(&'static Loss, String)> {
        Vec::new()
    }

    fn open<'a>(
        &self,
        _: &'static EventSpec,
        event: &'a Event,
        _: &'a dyn Context,
    ) -> Option<Box<dyn Exchange + 'a>> {
        let Payload::Prompt { text, .. } = &event.payload else { return None };
        Some(Box::new(Text(text.clone())))
    }

    unused! { fn sample(&'static EventSpec, Sample<'_>) -> Event; }
}

impl Source for Toy {
    unused! {
        fn layout() -> Layout;
        fn obstacles(&Hook, &Places) -> Vec<Fault>;
        fn read(&Places, &Selection) -> Reading;
        fn write(&[Hook], &BTreeMap<String, String>, Scope, &mut dyn Files) -> Result<(), Fault>;
    }
}

impl Tools for Toy {
    fn info(&self) -> ToolsInfo {
        ToolsInfo::DEFAULT
    }

    unused! {
        fn table() -> &'static [ToolSpec];
        fn analyse(&ToolCall, PathBase<'_>) -> Result<Analysis, Opaque>;
        fn present(&Action, PathBase<'_>) -> Vec<ToolCall>;
        fn shown_as(ActionKind) -> &'static [&'static str];
        fn rewrite(&ToolCall, usize, &Action, PathBase<'_>) -> Result<Value, CallError>;
    }
}

impl Host for Toy {
    unused! {
        fn info() -> HostInfo;
        fn files(Scope, &Places) -> Vec<String>;
        fn installed_version(&Places) -> Option<String>;
        fn register(&Registration<'_>, &mut dyn Files) -> Result<Value, Fault>;
        fn unregister(&Registration<'_>, &mut dyn Files) -> Result<(), Fault>;
        fn ignores(Scope, &Places) -> Option<String>;
        fn open(Arc<dyn Link>) -> Arc<dyn HostSession>;
    }
}
