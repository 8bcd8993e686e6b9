//! Plans the files that make a plugin installable in other agents, and writes them.

mod additions;
mod copy;
mod plan;
mod record;
mod tree;

use std::{collections::BTreeSet, fs::File, path::Path};

use hookspan_core::{
    Fault, Places, System,
    adapter::{DeadHook, UnbridgedGuard},
};

pub use self::plan::plan;
use self::{record::Record, tree::Tree};
pub use crate::{
    agents::PLUGIN_HOME,
    package::{Installation, Part},
};
use crate::{
    agents::packaging,
    own_files::PACK_FOLDER,
    project::{
        grade::{Consent, Row},
        staged::{
            Staged,
            transaction::{Transaction, UNCHANGED},
        },
    },
};

/// What the author asks for. By default, the packages that there are get brought up to date.
#[derive(Clone, Debug, Default)]
pub struct Request {
    /// The agents to add, or with `undo` to remove. To undo none in particular is to undo all.
    pub to: Vec<System>,
    /// Remove packages instead.
    pub undo: bool,
    /// Which of the losses that are reported now to accept.
    pub consent: Consent,
    /// What a user without the binary is to be told. An empty text restores the usual one.
    pub install_hint: Option<String>,
}

/// One agent's package.
#[derive(Clone, Debug)]
pub struct Packed {
    /// The agent.
    pub target: System,
    /// How it is installed.
    pub installation: Installation,
    /// The parts of the plugin that the agent will not load.
    pub not_loaded: Vec<Part>,
}

/// Everything that `pack` will do.
#[derive(Debug)]
pub struct Plan {
    /// The packages that there will be.
    pub packages: Vec<Packed>,
    /// A row for each handler and target, worst first.
    pub rows: Vec<Row>,
    /// Hooks that do not load at home either.
    pub dead: Vec<DeadHook>,
    /// Hooks that only the plugin's home can run.
    pub unbridged: Vec<UnbridgedGuard>,
    /// Problems that the author should correct.
    pub warnings: Vec<String>,
    /// Each file that changes, with `create`, `update` or `remove`. A package's folder counts as one.
    pub changes: Vec<(String, &'static str)>,
    staged: Staged,
    tree: Tree,
    /// Folders that are removed if they end up empty.
    folders: BTreeSet<String>,
    _lock: File,
}

impl Plan {
    /// Writes every change, or none.
    pub fn apply(&self) -> Result<(), Fault> {
        if self.changes.is_empty() {
            return Ok(());
        }
        Transaction::run(|transaction| {
            self.staged.commit(&self.staged.changes()?, &self.folders, transaction)?;
            tree::replace(&self.staged.root().join(PACK_FOLDER), &self.tree).map_err(|error| {
                let way_out = format!("{UNCHANGED} Correct that, then try again.");
                Fault::new(PACK_FOLDER, format!("cannot be written: {error}"), way_out)
            })
        })
    }
}

/// The agents for which a plugin can be packed.
pub fn targets() -> Vec<System> {
    System::ALL.iter().copied().filter(|&system| packaging(system).is_some()).collect()
}

/// Whether `pack` has written packages into the folder `root`.
pub fn is_packed(root: &Path) -> bool {
    Record::load(&places_of(root)).is_ok_and(|record| !record.targets.is_empty())
}

/// The plugin's users have other settings than its author, so it is graded with none.
fn places_of(root: &Path) -> Places {
    Places::new(root, "/nonexistent")
}
