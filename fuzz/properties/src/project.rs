//! A small project on disk, because what omp's paths mean depends on the files that are there.

use std::{fs, io, path::Path};

use hookspan_adapters::adapter;
use hookspan_core::{
    Adapter, Event, Places, Session, System,
    adapter::{Context, EventSpec, Failure, NoAgent, PathBase, Sample, Services},
};
use serde_json::Value;
use tempfile::TempDir;

/// The files of the [shared](Project::shared) project.
pub(crate) const FILES: [&str; 3] = ["a", "b", "sub/c"];

pub(crate) struct Project {
    pub places: Places,
    _folder: TempDir,
}

impl Project {
    pub(crate) fn with(files: &[(&str, &[u8])]) -> Self {
        let folder = tempfile::tempdir().expect("a temporary folder");
        let places = Places::new(folder.path().join("app"), folder.path().join("home"));
        for (file, bytes) in files {
            let path = places.resolve(file);
            fs::create_dir_all(path.with_file_name("")).expect("a folder for the file");
            fs::write(path, bytes).expect("room for the file");
        }
        Self { places, _folder: folder }
    }

    /// Lends a project that nothing changes, and that is therefore made once.
    pub(crate) fn shared(work: impl FnOnce(&Self)) {
        thread_local! {
            static SHARED: Project = Project::with(&FILES.map(|file| (file, &b"one\ntwo\n"[..])));
        }
        SHARED.with(work);
    }

    pub(crate) fn at(&self) -> PathBase<'_> {
        PathBase::new(&self.places.project, &self.places.home)
    }

    /// An event as `home`'s own agent raises it, about the shell tool unless `call` is given.
    pub(crate) fn event(
        &self,
        home: &Adapter,
        spec: &'static EventSpec,
        call: Option<(&str, &Value)>,
    ) -> Event {
        let session = &Session::new("s", &self.places.project);
        let (tool, input) = call.unzip();
        home.home()
            .expect("a source has a home")
            .sample(spec, Sample { session, places: &self.places, tool, input })
    }
}

impl Context for Project {
    fn places(&self) -> &Places {
        &self.places
    }

    fn var(&self, _: &str) -> Option<String> {
        None
    }

    fn agent_pid(&self) -> u32 {
        std::process::id()
    }

    /// Without this folder there is no `CLAUDE_ENV_FILE`, which a shell would be started to read.
    fn scratch(&self) -> io::Result<&Path> {
        Err(io::ErrorKind::Unsupported.into())
    }

    fn shared_folder(&self) -> Option<io::Result<std::path::PathBuf>> {
        None
    }

    fn services(&self) -> &dyn Services {
        &NoAgent
    }

    fn fail(&self, why: Failure) {
        panic!("{why}");
    }

    fn host(&self) -> &Adapter {
        adapter(System::Aru)
    }
}
