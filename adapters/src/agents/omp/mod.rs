//! omp: TypeScript modules that register handlers with `pi.on`.

pub(crate) mod home;
mod host;
mod messages;
pub(super) mod package;
pub(crate) mod source;
pub(crate) mod tools;

use std::collections::BTreeMap;

use hookspan_core::{
    Adapter, Fault, Hook, Places, Scope, System,
    adapter::{Files, HookForm, Layout, OwnHooks, Reading, Selection, Source},
};

use self::{
    host::capabilities,
    source::{scan, write},
};
#[cfg(test)]
use crate::fixture::Project;

pub(crate) static ADAPTER: Adapter = Adapter {
    system: System::Omp,
    own_hooks: OwnHooks::Portable { source: &OmpSource, home: &home::OmpHome },
    tools: &tools::OmpTools,
    host: &host::OmpHost,
    losses: capabilities::LOSSES,
};

struct OmpSource;

impl Source for OmpSource {
    fn read(&self, places: &Places, selection: &Selection) -> Reading {
        source::read(places, selection)
    }

    fn obstacles(&self, hook: &Hook, places: &Places) -> Vec<Fault> {
        hook.module().map(|module| scan::obstacles(&module.path, places)).unwrap_or_default()
    }

    fn layout(&self) -> Layout {
        Layout {
            locations: &[".omp"],
            variable_files: &[".env", ".env.local"],
            server_file: None,
            form: HookForm::Modules(|module, places| scan::scan(&module.path, places)),
        }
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
