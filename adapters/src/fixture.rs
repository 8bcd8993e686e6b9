//! Test fixtures: a temporary project on disk, files in memory, and scripted hooks.

use std::{
    cell::RefCell, collections::BTreeMap, fs, os::unix::fs::PermissionsExt, sync::LazyLock,
    time::Duration,
};

use hookspan_core::{
    ActionKind, Event, EventKind, Fault, Loss, Outcome, Places, Session, ToolDefinition,
    ToolResult,
    adapter::{Dispatch, Files, PathBase},
};
use serde_json::Value;

/// A project and a home folder for one test.
pub(crate) struct Project {
    pub(crate) places: Places,
    _folder: tempfile::TempDir,
}

impl Project {
    pub(crate) fn with(files: &[(&str, &str)]) -> Self {
        let folder = tempfile::tempdir().unwrap();
        let root = folder.path().canonicalize().unwrap();
        let project = Self {
            places: Places::new(root.join("my app"), root.join("home"))
                .with_vars(std::env::var_os("PATH").map(|path| ("PATH", path))),
            _folder: folder,
        };
        fs::create_dir(&project.places.project).unwrap();
        files.iter().for_each(|(file, text)| project.write(file, text));
        project
    }

    /// Writes a file; one that starts with `#!` is executable.
    pub(crate) fn write(&self, file: &str, text: impl AsRef<[u8]>) {
        let path = self.places.resolve(file);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(&path, &text).unwrap();
        if text.as_ref().starts_with(b"#!") {
            fs::set_permissions(path, fs::Permissions::from_mode(0o755)).unwrap();
        }
    }

    pub(crate) fn at(&self) -> PathBase<'_> {
        PathBase::new(&self.places.project, &self.places.home)
    }
}

/// Hooks that answer with a function, listen for the kinds that `listens` accepts, and record each event.
pub(crate) struct Hooks {
    pub(crate) answer: Box<dyn Fn(&Event) -> Outcome>,
    pub(crate) listens: Box<dyn Fn(EventKind) -> bool>,
    pub(crate) seen: RefCell<Vec<Event>>,
}

impl Hooks {
    pub(crate) fn new(answer: impl Fn(&Event) -> Outcome + 'static) -> Self {
        Self { answer: Box::new(answer), listens: Box::new(|_| true), seen: RefCell::default() }
    }

    /// Hooks on one kind of event alone, which give the outcome that `fill` makes.
    pub(crate) fn on(kind: EventKind, fill: impl FnOnce(&mut Outcome)) -> Self {
        let mut outcome = Outcome::default();
        fill(&mut outcome);
        let answer = move |event: &Event| {
            if event.kind == kind { outcome.clone() } else { Outcome::default() }
        };
        Self { listens: Box::new(move |other| other == kind), ..Self::new(answer) }
    }

    pub(crate) fn kinds(&self) -> Vec<EventKind> {
        self.seen.borrow().iter().map(|event| event.kind).collect()
    }
}

impl Dispatch for Hooks {
    fn dispatch(&self, event: &Event) -> Outcome {
        if (self.listens)(event.kind) {
            self.seen.borrow_mut().push(event.clone());
        }
        (self.answer)(event)
    }

    fn listens(&self, kind: EventKind, _: &Session) -> bool {
        (self.listens)(kind)
    }

    fn watches(&self, _: &[ActionKind], _: &Session) -> bool {
        true
    }

    fn may_suffer(&self, _: &Loss) -> bool {
        true
    }

    fn tools(&self, _: &Session) -> Vec<ToolDefinition> {
        Vec::new()
    }

    fn call_tool(&self, name: &str, _: &Value, _: &Session) -> ToolResult {
        ToolResult::new(name, true)
    }

    fn end_session(&self) {}

    fn cancel(&self) {}

    fn await_background(&self, _: Duration) {}
}

/// Files by portable path.
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Memory(pub(crate) BTreeMap<String, String>);

impl Files for Memory {
    fn read(&self, path: &str) -> Result<Option<String>, Fault> {
        Ok(self.0.get(path).cloned())
    }

    fn write(&mut self, path: &str, text: String) {
        self.0.insert(path.into(), text);
    }

    fn remove(&mut self, path: &str) {
        self.0.remove(path);
    }

    fn places(&self) -> &Places {
        static NOWHERE: LazyLock<Places> = LazyLock::new(|| Places::new("/project", "/home/me"));
        &NOWHERE
    }
}
