//! omp: TypeScript modules that register handlers with `pi.on`.

mod capabilities;
mod checks;
mod events;
mod home;
mod host;
mod messages;
mod read;
mod register;
mod rules;
mod scan;
mod settings;
mod tools;
mod write;

use std::collections::BTreeMap;

use hookspan_core::{
    Adapter, Fault, Hook, Places, Scope, System,
    adapter::{Checks, Files, Reading, Scan, Selection, Source},
};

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
        read::read(places, selection)
    }

    fn scan(&self, hook: &Hook, places: &Places) -> Scan {
        hook.module().map(|module| scan::scan(&module.path, places)).unwrap_or_default()
    }

    fn checks(&self) -> Option<&'static dyn Checks> {
        Some(&OmpSource)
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

/// A project and a home folder for one test.
#[cfg(test)]
struct Project {
    places: Places,
    _folder: tempfile::TempDir,
}

#[cfg(test)]
impl Project {
    fn with(files: &[(&str, &str)]) -> Self {
        let folder = tempfile::tempdir().unwrap();
        let root = folder.path().canonicalize().unwrap();
        let project =
            Self { places: Places::new(root.join("my app"), root.join("home")), _folder: folder };
        std::fs::create_dir(&project.places.project).unwrap();
        files.iter().for_each(|(file, text)| project.write(file, text));
        project
    }

    fn write(&self, file: &str, text: &str) {
        let path = self.places.resolve(file);
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::write(path, text).unwrap();
    }

    fn at(&self) -> hookspan_core::adapter::Workplace<'_> {
        hookspan_core::adapter::Workplace::new(&self.places.project, &self.places.home)
    }
}
