//! The part of a table that says where the bridge is registered, and what keeps it from running.

use hookspan_core::{
    Fault, Origin, Places, Scope, System,
    adapter::{Files, Registration},
};

use crate::{command::registration::receipt::Receipt, syntax::splice::Editor};

/// The agent's settings files.
pub(crate) struct Settings {
    /// The portable path of the file that holds the bridge's entries, if the agent has that scope.
    pub file: fn(Scope, &Places) -> Option<String>,
    pub form: EntryForm,
    /// How an entry finds the project.
    pub project: fn(&Registration<'_>) -> ProjectFolder,
    /// The files and folders that decide which hooks run, below a project or the home folder.
    pub hook_files: &'static [&'static str],
    /// The setting that keeps the entries of a scope from running, as a phrase.
    pub switched_off: fn(Scope, &Places) -> Option<String>,
    pub servers: Option<ServerFile>,
    pub approval: Option<Approval>,
    pub also_loads: Option<LoadedHooks>,
}

/// How the bridge's entries are kept.
pub(crate) enum EntryForm {
    /// In groups under `hooks`, beside the user's own. The function opens the file from its path,
    /// scope and text, and fails if the agent would drop that file.
    Groups(fn(&str, Scope, &str) -> Result<Editor, Fault>),
    /// In a form of the agent's own. The function writes the registration, or with `false` removes it.
    Custom(fn(&Registration<'_>, bool, &mut dyn Files) -> Result<(), Fault>),
}

/// The project's folder, as shell code.
#[derive(Default)]
pub(crate) struct ProjectFolder {
    /// The code that must run first.
    pub setup: String,
    /// The folder, as one word.
    pub word: String,
}

/// A second file, in which hookspan registers the MCP server that offers the modules' tools.
pub(crate) struct ServerFile {
    pub path: fn(Scope, &Places) -> Option<String>,
    /// Whether a path in a receipt is such a file.
    pub is_one: fn(&str) -> bool,
    pub register: fn(&Registration<'_>, &mut dyn Files, &mut Receipt) -> Result<(), Fault>,
    pub unregister: fn(&Registration<'_>, &mut dyn Files) -> Result<(), Fault>,
}

/// For an agent that runs a hook only after the user has approved it or trusted its folder.
#[derive(Clone, Copy)]
pub(crate) struct Approval {
    /// What the user must do, as sentences.
    pub how: &'static str,
    /// Why the entries of a scope are not known to be approved, as a phrase. This may start the agent.
    pub missing: fn(Scope, &Places) -> Option<String>,
}

/// For an agent that also runs another agent's hooks by itself, with payloads that they do not expect.
#[derive(Clone, Copy)]
pub(crate) struct LoadedHooks {
    pub system: System,
    /// The hooks of a scope that it runs that way, because no bridge has told it to skip them.
    pub hooks: fn(Scope, &Places) -> Vec<Origin>,
}
