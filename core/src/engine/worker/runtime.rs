//! Finding the program that runs a worker.

use std::{
    path::{Path, PathBuf},
    process::{Command, Stdio},
};

use crate::{Places, adapter::WorkerSpec, engine::find_programs};

/// The program that would run a worker here, or a sentence that says what to install.
pub fn find_runtime(spec: &WorkerSpec) -> Result<PathBuf, String> {
    let here = std::env::current_dir().unwrap_or_default();
    let places = Places::new(&here, std::env::home_dir().unwrap_or_else(|| here.clone()));
    Ok(candidates(spec, &places)?.swap_remove(0))
}

/// As [`find_runtime`] for the agent at `places`, and the program is asked for its version. A worker
/// whose runtime is too old goes on to a newer one, so the first that is new enough counts.
pub fn check_runtime(spec: &WorkerSpec, places: &Places) -> Result<PathBuf, String> {
    let version = |program: &Path| {
        let mut ask = Command::new(program);
        ask.arg("--version").stdin(Stdio::null());
        let asked = ask
            .current_dir(if spec.in_project { &places.project } else { Path::new("/") })
            .output();
        let printed = String::from_utf8(asked.ok()?.stdout).ok()?;
        let mut numbers =
            printed.split(|c: char| !c.is_ascii_digit()).filter_map(|n| n.parse().ok());
        numbers.next().zip(numbers.next())
    };
    let programs = candidates(spec, places)?;
    if let Some(fit) = programs.iter().find(|one| version(one) >= Some(spec.least_version)) {
        return Ok(fit.clone());
    }
    let found = match version(&programs[0]) {
        Some((major, minor)) => format!("is version {major}.{minor}"),
        None => "does not tell its version".into(),
    };
    let WorkerSpec { runtime, variable, .. } = spec;
    Err(format!("`{}` {found}. Install {runtime}, or name it in {variable}", programs[0].display()))
}

/// The programs that may run the worker, best first. There is at least one.
pub(super) fn candidates(spec: &WorkerSpec, places: &Places) -> Result<Vec<PathBuf>, String> {
    let folders = places.var("PATH").unwrap_or_default();
    // A relative entry of PATH would find a program that came with the project.
    let search = |name: &Path| find_programs(name, &folders).find(|path| path.is_absolute());
    let WorkerSpec { runtime, variable, programs, prefers, .. } = spec;
    if let Some(named) = places.var(variable).map(PathBuf::from) {
        return search(&named).map(|found| vec![found]).ok_or_else(|| {
            format!(
                "{variable} names `{}`, which is not a program. Point it at {runtime}, or unset it",
                named.display()
            )
        });
    }
    let usual = programs.iter().filter_map(|program| search(Path::new(program)));
    let found: Vec<_> =
        prefers.and_then(|prefers| prefers(places)).into_iter().chain(usual).collect();
    Some(found)
        .filter(|found| !found.is_empty())
        .ok_or_else(|| format!("{runtime} is not on PATH. Install it, or name it in {variable}"))
}
