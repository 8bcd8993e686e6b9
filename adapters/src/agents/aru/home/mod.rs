//! Aru as a home: the worker that runs its plugins, and the facts about their protocol.

mod attachments;
mod chain;
pub(crate) mod events;
mod payload;
mod sample;

use hookspan_core::{
    Event, Hook, Loss, Places,
    adapter::{Context, EventSpec, Exchange, Fact, Gap, Home, HomeInfo, Sample, WorkerSpec},
};

use self::chain::Chain;
use super::{Aru, source::installation};

macro_rules! worker_files {
    ($($name:literal),*) => {
        &[
            ("__main__.py", include_str!("worker/__main__.py")),
            $((concat!("hookspan_worker/", $name), include_str!(concat!("worker/hookspan_worker/", $name)))),*
        ]
    };
}

pub(super) static WORKER: WorkerSpec = WorkerSpec {
    runtime: "Python 3.11 or later",
    variable: "HOOKSPAN_PYTHON",
    programs: &["python3", "python3.14", "python3.13", "python3.12", "python3.11", "python"],
    args: &["-E", "-B", "-u"],
    files: worker_files!(
        "__init__.py",
        "api.py",
        "documented.py",
        "handlers.py",
        "loader.py",
        "members.json",
        "server.py",
        "tools.py"
    ),
    prefers: Some(installation::python),
    least_version: (3, 11),
    in_project: true,
};

static GAPS: &[Gap] = &[
    Gap::new("model_ref").unless(Fact::Model),
    Gap::new("model_id").unless(Fact::Model),
    Gap::new("system_prompt").on(&["chat.system.transform"]).unless(Fact::SystemPrompt),
    Gap::new("tool_calls").on(BUS).unless(Fact::PastCalls),
    Gap::new("tokens_in").on(BUS),
    Gap::new("tokens_out").on(BUS),
    Gap::new("duration").on(BUS),
    Gap::new("parent_id").on(BUS),
    Gap::new("messages_before").on(BUS),
    Gap::new("messages_after").on(BUS),
    Gap::new("feedback").on(BUS),
    Gap::new("branch").on(BUS),
    Gap::new("task").on(BUS).unless(Fact::SubagentTask),
];
const BUS: &[&str] = &[events::BUS];

impl Home for Aru {
    fn info(&self) -> HomeInfo {
        HomeInfo {
            events: events::EVENTS,
            worker: Some(&WORKER),
            result_words: &[],
            before_quoted_prompt: None,
            gaps: GAPS,
            permissions: None,
        }
    }

    fn losses(&self, _: &Hook, _: &Places) -> Vec<(&'static Loss, String)> {
        Vec::new()
    }

    fn open<'a>(
        &self,
        spec: &'static EventSpec,
        event: &'a Event,
        context: &'a dyn Context,
    ) -> Option<Box<dyn Exchange + 'a>> {
        Some(Box::new(Chain::open(spec, event, context)?))
    }

    fn sample(&self, spec: &'static EventSpec, sample: Sample<'_>) -> Event {
        sample::event(spec, sample)
    }
}

#[cfg(test)]
mod tests;
