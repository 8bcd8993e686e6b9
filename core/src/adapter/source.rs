//! A system's files: finding hooks in them without running any, and writing hooks back.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use crate::{
    Diagnostic, Effect, EventKind, Fault, Hook, Loss, Module, Origin, Places, Scope, System,
};

/// Reads and writes one system's own hooks.
pub trait Source: Sync {
    /// Where and how its hooks are written down.
    fn layout(&self) -> Layout;

    /// The hooks that the agent would load, of every scope, in run order, and without hookspan's
    /// own registration. This runs at hook time too, so it does not parse modules.
    fn read(&self, places: &Places, selection: &Selection) -> Reading;

    /// What would keep a hook from starting on this machine, found without running it.
    fn obstacles(&self, hook: &Hook, places: &Places) -> Vec<Fault>;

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

/// Where and how a system's hooks are written down. Paths start at a project's root.
#[derive(Clone, Copy)]
pub struct Layout {
    /// The files and folders that hold hooks.
    pub locations: &'static [&'static str],
    /// The files with environment variables that affect which hooks load.
    pub variable_files: &'static [&'static str],
    /// The file that lists the MCP servers which its hooks can call.
    pub server_file: Option<&'static str>,
    /// Whether the hooks are modules or entries in settings files.
    pub form: HookForm,
}

/// The two ways to write a hook down.
#[derive(Clone, Copy)]
pub enum HookForm {
    /// As modules of code. The function reads one without running it.
    Modules(fn(&Module, &Places) -> Scan),
    /// As entries in settings files.
    Settings(&'static dyn SettingsSource),
}

/// The operations that only apply to hooks in settings files.
pub trait SettingsSource: Sync {
    /// The names in the code that a hook runs, or `None` if some of that code cannot be read.
    fn words(&self, hook: &Hook, places: &Places) -> Option<BTreeSet<String>>;

    /// Which of those names show what a hook may answer.
    fn answer_words(&self) -> &'static AnswerWords;

    /// The system whose hooks the agent's own importer copies into its files.
    fn imports(&self) -> Option<System>;

    /// Removes hooks from the agent's files.
    fn remove(&self, hooks: &[Hook], files: &mut dyn Files) -> Result<(), Fault>;

    /// The text of a detached copy of `hooks`, with the settings of `scope` that affect them.
    fn write_copy(&self, hooks: &[Hook], scope: Scope, places: &Places) -> Result<String, Fault>;

    /// The hooks in a detached copy.
    fn read_copy(&self, file: &str, scope: Scope, places: &Places) -> Reading;
}

/// For each kind of answer, the words of which a hook's code needs at least one to give it.
pub struct AnswerWords {
    /// Refusing a call or a prompt.
    pub refuse: &'static [&'static str],
    /// Changing a call's input.
    pub rewrite_input: &'static [&'static str],
    /// Keeping a tool's result from the model.
    pub hide_result: &'static [&'static str],
    /// Adding context for the model, or variables for its commands.
    pub add_context: &'static [&'static str],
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
    /// Where the project and the agents' folders are.
    fn places(&self) -> &Places;
}

/// Plugins and modules to read in addition to those that an agent finds by itself.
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
    /// Whether to read the plugins named here alone, whatever the agent's settings say.
    #[doc(hidden)]
    #[serde(skip)]
    pub only_named: bool,
}

/// What was found in one system's files.
#[derive(Clone, Debug, Default)]
pub struct Reading {
    /// The hooks that load.
    pub hooks: Vec<Hook>,
    /// Handlers and modules that are written down and that the agent does not load.
    pub dead: Vec<DeadHook>,
    /// What is wrong with the files.
    pub problems: Vec<Problem>,
    /// Every file and folder in which hooks were looked for.
    pub searched: Vec<SearchedPath>,
    /// The protections that no bridge carries.
    pub unbridged: Vec<UnbridgedGuard>,
}

/// A protection that no bridge carries: a sandbox or the like, or a hook of an agent whose
/// hooks cannot be migrated.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct UnbridgedGuard {
    /// Where it is written.
    pub origin: Origin,
    /// What it is, as a phrase that quotes it.
    pub what: String,
    /// For a hook, the name of the agent that has it. `what` is then its command or its file's name.
    pub hook_of: Option<&'static str>,
}

impl UnbridgedGuard {
    /// For a hook, the name of its agent as it is written in a sentence.
    pub fn agent_title(&self) -> Option<String> {
        let name = self.hook_of?;
        let capitalised = || name[..1].to_uppercase() + &name[1..];
        Some(name.parse::<System>().map_or_else(|_| capitalised(), |system| system.title().into()))
    }
}

/// A hook that its own agent does not load.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct DeadHook {
    /// Where it is written.
    pub origin: Origin,
    /// Its event, as written.
    pub event: Option<String>,
    /// Why it does not load, as a phrase.
    pub why: String,
}

/// A finding made while reading.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Problem {
    /// Whose file it is in.
    pub scope: Scope,
    /// How much it costs.
    pub damage: Damage,
    /// What and where.
    pub diagnostic: Diagnostic,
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
pub struct SearchedPath {
    /// Whose it is.
    pub scope: Scope,
    /// The file or folder, as a portable path.
    pub path: String,
    /// Whether it is there.
    pub exists: bool,
}

/// What a module's text tells about it.
#[derive(Clone, Debug, Default)]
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

/// One handler that a module registers. By default, nothing about it is ruled out.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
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
