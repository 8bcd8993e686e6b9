//! omp: TypeScript modules that register handlers with `pi.on`.

pub(crate) mod home;
mod host;
mod messages;
pub(crate) mod source;
pub(crate) mod tools;

use std::collections::BTreeMap;

use hookspan_core::{
    Adapter, Fault, Hook, Places, Scope, System,
    adapter::{Files, Reading, Scan, Selection, Source},
};

use self::{
    host::capabilities,
    source::{scan, write},
};
#[cfg(test)]
use crate::fixture::Project;

pub(crate) static ADAPTER: Adapter = Adapter::new(
    System::Omp,
    &OmpSource,
    &tools::OmpTools,
    &home::OmpHome,
    &host::OmpHost,
    capabilities::LOSSES,
);

struct OmpSource;

impl Source for OmpSource {
    fn read(&self, places: &Places, selection: &Selection) -> Reading {
        source::read(places, selection)
    }

    fn scan(&self, hook: &Hook, places: &Places) -> Scan {
        hook.module().map(|module| scan::scan(&module.path, places)).unwrap_or_default()
    }

    fn obstacles(&self, hook: &Hook, places: &Places) -> Vec<Fault> {
        hook.module().map(|module| scan::obstacles(&module.path, places)).unwrap_or_default()
    }

    fn locations(&self) -> &'static [&'static str] {
        &[".omp"]
    }

    fn write(
        &self,
        hooks: &[Hook],
        modules: &BTreeMap<String, String>,
        scope: Scope,
        files: &mut dyn Files,
    ) -> Result<(), Fault> {
        write::write(hooks, modules, scope, files)
    }
}
