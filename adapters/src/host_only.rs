//! The source and the home of an agent that runs other agents' hooks, and whose own stay behind.

use std::collections::BTreeMap;

use hookspan_core::{
    Event, Fault, Hook, Origin, Payload, Places, Scope, System,
    adapter::{
        Context, EventSpec, Exchange, Files, Home, Reading, Sample, Selection, Source, Unmoved,
    },
};

pub(crate) struct HostOnly {
    pub system: System,
    /// The agent's own hooks at one scope, each with its place and its command or name.
    pub own_hooks: fn(Scope, &Places) -> Vec<(Origin, String)>,
}

/// The refusal to take the hooks of `system`.
pub(crate) fn no_source(system: System) -> Fault {
    let names: Vec<_> = System::SOURCES.iter().map(|system| system.name()).collect();
    let way_out = format!("Take hooks from {}.", names.join(", "));
    Fault::new(system.title(), "its own hooks cannot be migrated yet", way_out)
}

impl Source for HostOnly {
    fn read(&self, places: &Places, _: &Selection) -> Reading {
        let own = Scope::ALL.iter().flat_map(|&scope| (self.own_hooks)(scope, places));
        let mut reading = Reading::default();
        reading.unmoved.extend(own.map(|(origin, what)| Unmoved::hook(self.system, origin, what)));
        reading
    }

    fn locations(&self) -> &'static [&'static str] {
        &[]
    }

    fn write(
        &self,
        _: &[Hook],
        _: &BTreeMap<String, String>,
        _: Scope,
        _: &mut dyn Files,
    ) -> Result<(), Fault> {
        Err(no_source(self.system))
    }
}

impl Home for HostOnly {
    fn events(&self) -> &'static [EventSpec] {
        &[]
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
        Event::new(spec.kind, self.system, sample.session.clone(), Payload::None)
    }
}
