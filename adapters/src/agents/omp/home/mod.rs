//! omp as a home: what its modules are told, and what their answers mean.

mod answer;
mod details;
mod dialog;
pub(crate) mod events;
mod gaps;
mod history;
mod last_dialog;
mod payload;
mod report;
mod sample;
mod session;
#[cfg(test)]
mod tests;

use hookspan_core::{
    Event, Hook, Loss, Places,
    adapter::{Context, EventSpec, Exchange, Home, HomeInfo, Sample, WorkerSpec},
};

use self::events::EVENTS;

macro_rules! sources {
    ($($name:literal),*) => { &[$(($name, include_str!(concat!("worker/", $name)))),*] };
}

static WORKER: WorkerSpec = WorkerSpec {
    runtime: "Bun 1.2 or newer",
    variable: "HOOKSPAN_BUN",
    programs: &["bun"],
    args: &["--no-install", "main.ts"],
    files: sources![
        "main.ts",
        "api.ts",
        "call.ts",
        "deeds.ts",
        "dialogs.ts",
        "entries.ts",
        "line.ts",
        "members.json",
        "members.ts",
        "packages.ts",
        "schema.ts",
        "state.ts"
    ],
    prefers: None,
    least_version: (1, 2),
    in_project: false,
};

pub(super) struct OmpHome;

impl Home for OmpHome {
    fn info(&self) -> HomeInfo {
        HomeInfo {
            events: EVENTS,
            worker: Some(&WORKER),
            result_words: &[],
            before_quoted_prompt: None,
            gaps: gaps::GAPS,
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
        let shown = payload::of(spec, event, context)?;
        Some(Box::new(answer::Chain::new(spec, event, context, shown)))
    }

    fn sample(&self, spec: &'static EventSpec, sample: Sample<'_>) -> Event {
        sample::event(spec, sample)
    }
}
