//! omp as a home: what its modules are told, and what their answers mean.

use hookspan_core::{
    Event, Payload, System,
    adapter::{Context, EventSpec, Exchange, Home, Sample},
};

pub(super) struct OmpHome;

impl Home for OmpHome {
    fn events(&self) -> &'static [EventSpec] {
        super::events::EVENTS
    }

    fn open<'a>(
        &self,
        _: &'static EventSpec,
        _: &'a Event,
        _: &'a dyn Context,
    ) -> Option<Box<dyn Exchange + 'a>> {
        None
    }

    fn sample(&self, spec: &'static EventSpec, sample: Sample<'_>) -> Event {
        Event::new(spec.kind, System::Omp, sample.session.clone(), Payload::None)
    }
}
