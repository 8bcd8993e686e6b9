//! Implements [`Home`] from an agent's table.

use hookspan_core::{
    Event, Hook, Loss, Matcher, Places,
    adapter::{Context, EventSpec, Exchange, Home, HomeInfo, Sample},
};

use super::sample;
use crate::command::table::Table;

impl Home for Table {
    fn info(&self) -> HomeInfo {
        self.running.info
    }

    fn open<'a>(
        &self,
        spec: &'static EventSpec,
        event: &'a Event,
        context: &'a dyn Context,
    ) -> Option<Box<dyn Exchange + 'a>> {
        (self.running.open)(self.row(spec.name)?, event, context)
    }

    fn sample(&self, spec: &'static EventSpec, given: Sample<'_>) -> Event {
        let mut event = sample::event(self, spec.kind, given);
        (self.running.complete_sample)(&mut event, given);
        event
    }

    fn matcher(&self, written: Option<&str>) -> Matcher {
        (self.running.matcher)(written)
    }

    fn losses(&self, hook: &Hook, places: &Places) -> Vec<(&'static Loss, String)> {
        (self.running.losses)(hook, places)
    }
}
