//! Finds where Aru is installed. That decides what a plugin can import, and which packages bring plugins.

use std::{
    collections::BTreeSet,
    path::{Path, PathBuf},
    process::{Command, Stdio},
};

use hookspan_core::{
    Fault, Module, Places,
    adapter::WorkerSpec,
    engine::{check_runtime, find_programs, is_executable},
};

use super::scan;
use crate::disk;

/// Where the usual installers put Aru. These are tried if it is not on `PATH`.
const USUAL: [&str; 4] = [
    "~/.local/share/uv/tools/aru-code",
    "~/.local/share/pipx/venvs/aru-code",
    "~/.local/pipx/venvs/aru-code",
    "~/.local",
];

/// Prints those of its arguments that cannot be imported. Looking for a top-level name imports nothing.
const FIND_MISSING: &str = "import importlib.util, os, sys
sys.path[:0] = [folder for folder in os.environ.get('PYTHONPATH', '').split(os.pathsep) if folder]
print(*[name for name in sys.argv[1:] if not importlib.util.find_spec(name)])";

/// The installation prefix of the `aru` on `PATH`: the folder above its `bin`.
fn on_path(places: &Places) -> Option<PathBuf> {
    let program =
        find_programs("aru".as_ref(), &places.var("PATH")?).find(|it| it.is_absolute())?;
    Some(program.canonicalize().ok()?.ancestors().nth(2)?.into())
}

/// The folder of packages below `prefix` that holds Aru.
fn site_below(prefix: &Path) -> Option<PathBuf> {
    let mut pythons = disk::list(&prefix.join("lib")).ok()?;
    pythons.sort();
    let sites = pythons
        .iter()
        .flat_map(|lib| ["site-packages", "dist-packages"].map(|name| lib.join(name)));
    sites.into_iter().find(|site| site.join("aru/plugins").is_dir())
}

/// The package folders from which Aru may load plugins. The user may start either the Aru on `PATH` or
/// the one in the project's `.venv`, so both count.
pub(crate) fn sites(places: &Places) -> Vec<PathBuf> {
    let started = on_path(places)
        .into_iter()
        .chain(USUAL.map(|prefix| places.resolve(prefix)))
        .find_map(|prefix| site_below(&prefix));
    let mut own: Vec<_> = site_below(&places.resolve(".venv")).into_iter().chain(started).collect();
    own.dedup();
    let added = places.var("PYTHONPATH").unwrap_or_default();
    std::env::split_paths(&added).filter(|folder| folder.is_absolute()).chain(own).collect()
}

/// The Python of an installed Aru. A project's `.venv` counts only if it is on `PATH`, since a cloned
/// repository can supply one.
pub(crate) fn python(places: &Places) -> Option<PathBuf> {
    on_path(places).into_iter().chain(USUAL.map(|prefix| places.resolve(prefix))).find_map(
        |prefix| {
            let name = site_below(&prefix)?.parent()?.file_name()?.to_owned();
            let beside =
                [name.as_os_str(), "python3".as_ref()].map(|name| prefix.join("bin").join(name));
            // `pip install --user` leaves the interpreter where it was.
            let elsewhere =
                || find_programs(name.as_ref(), &places.var("PATH")?).find(|it| it.is_absolute());
            beside.into_iter().find(|python| is_executable(python)).or_else(elsewhere)
        },
    )
}

/// A fault for each package that `module` always imports and that the worker's Python lacks.
pub(crate) fn missing_imports(
    module: &Module,
    worker: &'static WorkerSpec,
    places: &Places,
) -> Vec<Fault> {
    let needed: BTreeSet<_> = scan::packages(module, places);
    // A missing or outdated Python is reported elsewhere.
    let Some(python) = Some(&needed)
        .filter(|all| !all.is_empty())
        .and_then(|_| check_runtime(worker, places).ok())
    else {
        return Vec::new();
    };
    let mut ask = Command::new(&python);
    ask.args(["-E", "-P", "-B", "-c", FIND_MISSING]).args(&needed).current_dir(&places.project);
    let printed = ask.stdin(Stdio::null()).output().map(|output| output.stdout).unwrap_or_default();
    let fault = |name| {
        let cause = format!("it imports `{name}`, which {} does not have", python.display());
        let way_out = "Install it there, or name Aru's own Python in HOOKSPAN_PYTHON.";
        Fault::new(&module.path, cause, way_out)
    };
    String::from_utf8_lossy(&printed).split_whitespace().map(fault).collect()
}
