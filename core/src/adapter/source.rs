//! A system's files: finding hooks in them without running any, and writing hooks back.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use crate::{Diagnostic, Effect, EventKind, Fault, Hook, Loss, Origin, Places, Scope, System};

/// Reads and writes one system's own hooks.
pub trait Source: Sync {
    /// The hooks that the agent would load, of every scope, in run order, and without hookspan's
    /// own registration. This runs at hook time too, so it does not parse modules.
    fn read(&self, places: &Places, selection: &Selection) -> Reading;

    /// What can be told about a module without running it.
    fn scan(&self, _hook: &Hook, _places: &Places) -> Scan {
        Scan::default()
    }

    /// What would keep a hook from starting on this machine, found without running it.
    fn obstacles(&self, _hook: &Hook, _places: &Places) -> Vec<Fault> {
        Vec::new()
    }

    /// The names in the code of a hook that is no module, or `None` if not all of it can be read.
    fn words(&self, _hook: &Hook, _places: &Places) -> Option<BTreeSet<String>> {
        None
    }

    /// The system whose hooks the agent's own importer copies into its files.
    fn imports(&self) -> Option<System> {
        None
    }

    /// Takes such copies out of the agent's files, so that the originals can be bridged in their place.
    fn remove(&self, _copies: &[Hook], _files: &mut dyn Files) -> Result<(), Fault> {
        Ok(())
    }

    /// The text of a file for `hooks`, which are no modules, and for the settings of `scope` that bear on
    /// them. It is in this system's form, and is kept where its agent does not look.
    fn write_copy(&self, hooks: &[Hook], _scope: Scope, _places: &Places) -> Result<String, Fault> {
        let place = hooks.first().map(|hook| hook.origin.to_string()).unwrap_or_default();
        Err(Fault::new(place, "these hooks cannot be detached", "Migrate them without `--detach`."))
    }

    /// The hooks of such a file.
    fn read_copy(&self, _file: &str, _scope: Scope, _places: &Places) -> Reading {
        Reading::default()
    }

    /// The files and folders at a project's root in which this system keeps hooks.
    fn locations(&self) -> &'static [&'static str];

    /// Writes hooks of this system where its agent finds them at `scope`, keeping all that is
    /// there. `modules` holds the text of modules and their imports, by the portable paths that
    /// they had at home. A hook that is already there is not added again.
    fn write(
        &self,
        hooks: &[Hook],
        modules: &BTreeMap<String, String>,
        scope: Scope,
        files: &mut dyn Files,
    ) -> Result<(), Fault>;
}

/// The files that a migration is about to change, by [portable path](Places::resolve). Nothing
/// reaches the disk until all of them are ready.
pub trait Files {
    /// The file's text with the changes so far, or `None` if it does not exist.
    fn read(&self, path: &str) -> Result<Option<String>, Fault>;
    /// Creates or replaces the file.
    fn write(&mut self, path: &str, text: String);
    /// Removes the file.
    fn remove(&mut self, path: &str);
    /// Where the agents' folders are, if the environment may have moved them.
    fn places(&self) -> Option<&Places> {
        None
    }
}

/// What is read beside the hooks that an agent finds by itself.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct Selection {
    /// Folders of Claude plugins, as portable paths.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub plugin_dirs: Vec<String>,
    /// omp modules, as portable paths.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub modules: Vec<String>,
    /// Sets [`Module::as_documented`](crate::Module::as_documented).
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub as_documented: bool,
    /// The scope that the plugins and modules named here count as; by default the project's.
    #[serde(skip)]
    pub scope: Option<Scope>,
    /// Whether a bridge is reading between two events, when no tree of folders may be walked.
    #[serde(skip)]
    pub at_hook_time: bool,
}

/// What was found in one system's files.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Reading {
    /// The hooks that load.
    pub hooks: Vec<Hook>,
    /// Handlers and modules that are written down and that the agent does not load.
    pub dead: Vec<Dead>,
    /// What is wrong with the files.
    pub problems: Vec<Problem>,
    /// Every file and folder in which hooks were looked for.
    pub looked: Vec<Looked>,
    /// The guards that no bridge carries.
    pub unmoved: Vec<Unmoved>,
}

/// A guard that no bridge carries: one that is no hook, such as a permission rule, or a hook of an
/// agent that is no source.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Unmoved {
    /// Where it is written.
    pub origin: Origin,
    /// What it is, as a phrase that quotes it.
    pub what: String,
    /// For a hook, the agent that has it. `what` is then its command or its file's name.
    pub hook_of: Option<System>,
}

impl Unmoved {
    /// A guard that stays behind.
    pub fn new(origin: Origin, what: String) -> Self {
        Self { origin, what, hook_of: None }
    }

    /// A hook of an agent that is no source.
    pub fn hook(system: System, origin: Origin, what: String) -> Self {
        Self { origin, what, hook_of: Some(system) }
    }
}

/// A hook that is dead at home.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Dead {
    /// Where it is written.
    pub origin: Origin,
    /// Its event, as written.
    pub event: Option<String>,
    /// Why it does not load, as a phrase.
    pub why: String,
}

impl Dead {
    /// A hook that does not load.
    pub fn new(origin: Origin, event: Option<String>, why: String) -> Self {
        Self { origin, event, why }
    }
}

/// A finding made while reading.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Problem {
    /// Whose file it is in.
    pub scope: Scope,
    /// How much it costs.
    pub damage: Damage,
    /// What and where.
    pub diagnostic: Diagnostic,
}

impl Problem {
    /// A finding.
    pub fn new(scope: Scope, damage: Damage, diagnostic: Diagnostic) -> Self {
        Self { scope, damage, diagnostic }
    }
}

/// How much a [`Problem`] costs. Later variants cost more.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
#[non_exhaustive]
pub enum Damage {
    /// Everything loads.
    None,
    /// One handler, event or module does not load.
    Entry,
    /// The file parses, and the agent drops all its hooks.
    File,
    /// The file cannot be read or parsed, or was named and is not there.
    Unreadable,
}

/// A place where hooks were looked for.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Looked {
    /// Whose it is.
    pub scope: Scope,
    /// The file or folder, as a portable path.
    pub path: String,
    /// Whether it is there.
    pub exists: bool,
}

impl Looked {
    /// A place that was looked in.
    pub fn new(scope: Scope, path: String, exists: bool) -> Self {
        Self { scope, path, exists }
    }
}

/// What a module's text tells about it.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Scan {
    /// The handlers that it registers, in order.
    pub listeners: Vec<Listener>,
    /// Whether it may register others that cannot be told without running it.
    pub incomplete: bool,
    /// The members of its home's API that it uses, such as `pi.exec`.
    pub uses: Vec<String>,
    /// The tools that it registers.
    pub tools: Vec<String>,
    /// The files that it imports by relative path, directly or not, as portable paths.
    pub imports: Vec<String>,
    /// What it loses under any host, each with the member or import that is the cause.
    pub losses: Vec<(&'static Loss, String)>,
    /// What its tools lose, and its handlers do not.
    pub tool_losses: Vec<(&'static Loss, String)>,
    /// Why it does not load: a syntax error, a missing import, no entry point.
    pub errors: Vec<Diagnostic>,
    /// Its files that are past a limit of size or depth. With any, it is `incomplete` and so are `imports`.
    pub unread: Vec<Diagnostic>,
}

/// One handler that a module registers.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Listener {
    /// The event, as its home names it.
    pub event: String,
    /// The line of the registration.
    pub line: u32,
    /// All that it can do, where its text shows that for certain; otherwise all that the event allows.
    pub effects: Option<Vec<Effect>>,
    /// The only tools that it acts on, where its text shows that for certain.
    pub tools: Option<Vec<String>>,
    /// The only kinds of event that it acts on, where its name covers several and its text shows
    /// that for certain.
    pub kinds: Option<Vec<EventKind>>,
    /// Whether its text shows for certain that it leaves failed calls alone.
    pub skips_failures: bool,
    /// What it loses under any host and the module's other handlers do not, each with the cause.
    pub losses: Vec<(&'static Loss, String)>,
    /// The names in its code and in the functions that it reaches, where those can be told.
    pub words: Option<BTreeSet<String>>,
}

impl Listener {
    /// A handler about which nothing more is known.
    pub fn new(event: impl Into<String>, line: u32) -> Self {
        Self { event: event.into(), line, ..Self::default() }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_new_listener_rules_nothing_out() {
        let Listener { event, line, effects, tools, kinds, skips_failures, .. } =
            Listener::new("input", 3);
        assert_eq!((&*event, line), ("input", 3));
        assert_eq!((effects, tools, kinds, skips_failures), (None, None, None, false));
    }
}
