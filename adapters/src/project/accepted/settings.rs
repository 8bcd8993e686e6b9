//! The files in a checkout that decide which hooks load, and how they run.

use std::path::{Path, PathBuf};

use hookspan_core::{Handler, Hook, Places, Scope, System};

use super::stamps::{Stamp, Stamps};
use crate::{
    agents::{ADAPTERS, adapter, table},
    disk, git,
    own_files::{FOLDER, list_path},
    project::elsewhere,
};

const ENDINGS: [&str; 5] = ["json", "jsonc", "toml", "yaml", "yml"];

/// The files and folders at a project's root in which some agent keeps hooks, and hookspan's own.
pub(super) fn marks() -> impl Iterator<Item = &'static str> {
    ADAPTERS.iter().flat_map(|adapter| adapter.locations()).copied().chain([FOLDER])
}

/// The files that list the servers which `mcp_tool` handlers start.
fn server_files() -> impl Iterator<Item = String> {
    ADAPTERS.iter().filter_map(|adapter| adapter.layout()?.server_file).map(String::from)
}

/// The project and the folders above it, up to the root of its checkout.
pub(super) fn levels(project: &Path) -> Vec<PathBuf> {
    let root = git::root(project);
    let above = project.ancestors().position(|folder| Some(folder) == root).unwrap_or(0);
    project.ancestors().take(above + 1).map(Path::to_owned).collect()
}

/// The stamp of every file at these levels that may affect the list of hooks.
pub(super) fn stamps(levels: &[PathBuf]) -> Stamps {
    let is_settings = |path: &PathBuf| {
        path.extension().is_some_and(|ending| ENDINGS.iter().any(|known| ending == *known))
    };
    let layouts = ADAPTERS.iter().filter_map(|adapter| adapter.layout());
    let others = layouts.flat_map(|it| it.variable_files.iter().copied().chain(it.server_file));
    let names: Vec<_> = marks().chain(others).collect();
    let mut files = Vec::new();
    for level in levels {
        for name in &names {
            let path = level.join(name);
            match disk::list(&path) {
                Ok(entries) => files.extend(entries.into_iter().filter(is_settings)),
                Err(_) => files.push(path),
            }
        }
    }
    // Beside a manifest, these hold the real paths of plugins and modules outside the project.
    let own = levels.iter().flat_map(|level| disk::list(&level.join(FOLDER))).flatten();
    files.extend(own.map(|folder| folder.join(elsewhere::PATHS)));
    let stamped = |path: PathBuf| Some((path.clone(), Stamp::of(&path.metadata().ok()?)));
    files.into_iter().filter_map(stamped).collect()
}

/// The files that are read again as a hook runs, such as for `env`. They are always read from the copy.
pub(super) fn read_at_run_time(levels: &[PathBuf]) -> Vec<PathBuf> {
    let homes = System::SOURCES.iter().filter_map(|&system| table(system));
    let own = homes.flat_map(|table| table.settings.hook_files).map(|name| name.to_string());
    let names: Vec<_> = own
        .filter(|name| name.ends_with(".json"))
        .chain(detached_lists())
        .chain(server_files())
        .collect();
    levels.iter().flat_map(|level| names.iter().map(|name| level.join(name))).collect()
}

fn detached_lists() -> impl Iterator<Item = String> {
    let homes = System::SOURCES.iter().filter(|&&system| table(system).is_some());
    homes.flat_map(|&system| [Scope::Project, Scope::Local].map(|scope| list_path(system, scope)))
}

/// Whether `hooks` would run differently with the files of `now` than with those of `accepted`.
pub(super) fn run_differently(hooks: &[&Hook], now: &Places, accepted: &Places) -> bool {
    let relevant_settings = |places: &Places| {
        let systems = System::SOURCES.iter().copied().filter(|&system| {
            hooks.iter().any(|hook| hook.system == system && hook.module().is_none())
        });
        let of_system = |system| {
            let copy = |scope| adapter(system).settings()?.write_copy(&[], scope, places).ok();
            [Scope::Project, Scope::Local].map(copy)
        };
        let starts_servers =
            hooks.iter().any(|hook| matches!(hook.handler, Handler::McpTool { .. }));
        let whole_files = detached_lists().chain(server_files().filter(|_| starts_servers));
        let texts = whole_files.map(|file| Some(disk::start_of_text(&places.resolve(&file))));
        systems.flat_map(of_system).chain(texts).collect::<Vec<_>>()
    };
    relevant_settings(now) != relevant_settings(accepted)
}
