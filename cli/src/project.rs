//! The project that a command works on, and the arguments that choose its hooks.

use std::path::{Path, PathBuf};

use anyhow::{Context, bail};
use hookspan_adapters::{Inventory, find_project, migrate};
use hookspan_core::{
    Places, System, absolute,
    adapter::{Damage, Selection},
};

use crate::output::{self, Masking};

// Hooks that an agent would not find by itself.
#[derive(clap::Args)]
pub(crate) struct Extras {
    /// Add a Claude Code plugin's folder
    #[arg(long = "plugin-dir", value_name = "DIR")]
    plugin_dirs: Vec<PathBuf>,
    /// Add an omp module
    #[arg(long = "hook", value_name = "PATH")]
    modules: Vec<PathBuf>,
    /// Make the spellings and events work that Aru's manual promises and Aru lacks
    #[arg(long)]
    as_documented: bool,
}

// Which hooks to read.
#[derive(clap::Args)]
pub(crate) struct Sources {
    #[arg(help = with_sources("The agents whose hooks to take [default: all]"))]
    #[arg(long, value_name = "SYSTEM", value_delimiter = ',')]
    pub(crate) from: Vec<System>,
    #[command(flatten)]
    pub(crate) extras: Extras,
}

pub(crate) struct Project {
    pub(crate) places: Places,
    /// The folder that the user named, or else is in.
    pub(crate) start: PathBuf,
}

/// A line of help that ends in the names of all systems.
pub(crate) fn with_systems(help: &str) -> String {
    let names: Vec<_> = System::ALL.iter().map(|system| system.name()).collect();
    format!("{help}: {}", names.join(", "))
}

/// The same for the systems whose hooks can be taken.
fn with_sources(help: &str) -> String {
    let names: Vec<_> = System::SOURCES.iter().map(|system| system.name()).collect();
    format!("{help}: {}", names.join(", "))
}

/// The user's home folder. Without one there are no user hooks, so it returns a path that never exists.
pub(crate) fn home() -> PathBuf {
    std::env::home_dir().filter(|home| home.is_absolute()).unwrap_or_else(|| "/nonexistent".into())
}

impl Project {
    pub(crate) fn open(directory: Option<&Path>) -> anyhow::Result<Self> {
        let named = directory.unwrap_or(Path::new("."));
        let project = named.canonicalize().ok().filter(|project| project.is_dir());
        let project = project.with_context(|| {
            format!(
                "{}: there is no such folder. Name the project's with `-C DIR`.",
                named.display()
            )
        })?;
        let home = home();
        let home = home.canonicalize().unwrap_or(home);
        let root = if directory.is_some() { &project } else { find_project(&project, &home) };
        let places = Places::new(root, home);
        migrate::clear_leftovers(&places);
        output::mask(Masking::ByPattern);
        Ok(Self { places, start: project })
    }

    /// The portable form of a path from the command line. As with `git -C` it is relative to the named
    /// folder, unless it exists only relative to the current one.
    pub(crate) fn portable(&self, path: &Path) -> String {
        let Places { project, home, .. } = &self.places;
        let from = |base: &Path| absolute(&path.to_string_lossy(), base, home);
        let here =
            std::env::current_dir().ok().map(|here| from(&here)).filter(|here| here.exists());
        let path = Some(from(&self.start))
            .filter(|path| path.exists())
            .or(here)
            .unwrap_or_else(|| from(&self.start));
        // The project's path has its links resolved, so a path into it by another name needs the same.
        let real = || {
            Some(path.parent()?.canonicalize().ok()?.join(path.file_name()?))
                .filter(|real| real.starts_with(project))
        };
        self.places.portable(&if path.starts_with(project) {
            path.clone()
        } else {
            real().unwrap_or_else(|| path.clone())
        })
    }

    /// The portable form of the `paths` that were given after `flag`, all of which must exist.
    pub(crate) fn existing(&self, paths: &[PathBuf], flag: &str) -> anyhow::Result<Vec<String>> {
        let paths: Vec<_> = paths.iter().map(|path| self.portable(path)).collect();
        if let Some(missing) = paths.iter().find(|path| !self.places.resolve(path).exists()) {
            bail!("{missing}: there is no such file or folder. Correct the path after `{flag}`.");
        }
        Ok(paths)
    }

    pub(crate) fn selection(&self, extras: &Extras) -> anyhow::Result<Selection> {
        let mut selection = Selection::default();
        selection.plugin_dirs = self.existing(&extras.plugin_dirs, "--plugin-dir")?;
        selection.modules = self.existing(&extras.modules, "--hook")?;
        selection.as_documented = extras.as_documented;
        Ok(selection)
    }

    /// A sentence for each agent that would not load the project's hooks in the user's current folder.
    pub(crate) fn not_loaded_here(&self, inventory: &Inventory) -> Vec<String> {
        let found = inventory.not_loaded_in(&self.start, &self.places).into_iter();
        found.map(|(origin, why)| format!("{}: {why}.", origin.file)).collect()
    }

    /// The chosen hooks. An unreadable file is an error, and an entry that an agent would drop is a warning.
    pub(crate) fn inventory(&self, sources: &Sources) -> anyhow::Result<Inventory> {
        let systems = if sources.from.is_empty() { System::ALL } else { &sources.from };
        let inventory = Inventory::read(&self.places, systems, &self.selection(&sources.extras)?)?;
        if let Some(fault) = inventory.fault(Damage::Unreadable, None) {
            return Err(fault.into());
        }
        inventory.problems.iter().for_each(|problem| output::warn(&problem.diagnostic.to_string()));
        Ok(inventory)
    }
}

/// The sentence for an inventory without hooks.
pub(crate) fn nothing_found(inventory: &Inventory) -> String {
    let searched: Vec<_> =
        inventory.searched.iter().map(|searched| searched.path.as_str()).collect();
    match inventory.unbridged.iter().find_map(|one| Some((one, one.agent_title()?))) {
        Some((one, agent)) => {
            format!("{} has a hook of {agent} that hookspan cannot run: {}.", one.origin, one.what)
        }
        None => format!("No hooks were found. Looked in {}.", searched.join(", ")),
    }
}
