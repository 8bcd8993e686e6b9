//! omp as a home: what its modules are told, and what their answers mean.

mod answer;
mod details;
mod dialog;
pub(crate) mod events;
mod gaps;
mod history;
mod last_dialog;
mod payload;
mod sample;
mod session;
#[cfg(test)]
mod tests;

use hookspan_core::{
    Event,
    adapter::{Context, EventSpec, Exchange, Gap, Home, Sample, WorkerSpec},
};

use self::events::EVENTS;

macro_rules! sources {
    ($($name:literal),*) => { &[$(($name, include_str!(concat!("worker/", $name)))),*] };
}

static WORKER: WorkerSpec = WorkerSpec::new(
    "Bun 1.2 or newer",
    "HOOKSPAN_BUN",
    &["bun"],
    &["--no-install", "main.ts"],
    sources![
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
)
.at_least(1, 2);

pub(super) struct OmpHome;

impl Home for OmpHome {
    fn events(&self) -> &'static [EventSpec] {
        EVENTS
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

    fn gaps(&self) -> &'static [Gap] {
        gaps::GAPS
    }

    fn worker(&self) -> Option<&'static WorkerSpec> {
        Some(&WORKER)
    }
}
