//! Finds the program that runs a worker.

use std::{
    path::{Path, PathBuf},
    process::{Command, Stdio},
};

use crate::{Places, adapter::WorkerSpec, engine::find_programs};

/// Why no program can run a worker.
#[derive(Debug, thiserror::Error)]
#[allow(missing_docs, reason = "the messages say it")]
pub enum RuntimeError {
    #[error("{} is not on PATH. Install it, or name it in {}", .0.runtime, .0.variable)]
    Missing(&'static WorkerSpec),
    #[error("{} names `{}`, which is not a program. Point it at {}, or unset it", .0.variable, .1.display(), .0.runtime)]
    NotAProgram(&'static WorkerSpec, PathBuf),
    #[error("`{}` is version {}.{}. Install {}, or name it in {}", .1.display(), .2.0, .2.1, .0.runtime, .0.variable)]
    TooOld(&'static WorkerSpec, PathBuf, (u32, u32)),
    #[error("`{}` does not tell its version. Install {}, or name it in {}", .1.display(), .0.runtime, .0.variable)]
    NoVersion(&'static WorkerSpec, PathBuf),
}

/// The program that would run a worker. It is not started.
pub fn find_runtime(spec: &'static WorkerSpec, places: &Places) -> Result<PathBuf, RuntimeError> {
    Ok(candidates(spec, places)?.swap_remove(0))
}

/// As [`find_runtime`], and the program is asked for its version. A worker
/// whose runtime is too old goes on to a newer one, so the first that is new enough counts.
pub fn check_runtime(spec: &'static WorkerSpec, places: &Places) -> Result<PathBuf, RuntimeError> {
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
    let first = programs[0].clone();
    Err(match version(&first) {
        Some(found) => RuntimeError::TooOld(spec, first, found),
        None => RuntimeError::NoVersion(spec, first),
    })
}

/// The programs that may run the worker, best first. There is at least one.
fn candidates(spec: &'static WorkerSpec, places: &Places) -> Result<Vec<PathBuf>, RuntimeError> {
    let folders = places.var("PATH").unwrap_or_default();
    // A relative entry of PATH would find a program that came with the project.
    let search = |name: &Path| find_programs(name, &folders).find(|path| path.is_absolute());
    let WorkerSpec { variable, programs, prefers, .. } = spec;
    if let Some(named) = places.var(variable).map(PathBuf::from) {
        return search(&named)
            .map(|found| vec![found])
            .ok_or(RuntimeError::NotAProgram(spec, named));
    }
    let usual = programs.iter().filter_map(|program| search(Path::new(program)));
    let found: Vec<_> =
        prefers.and_then(|prefers| prefers(places)).into_iter().chain(usual).collect();
    if found.is_empty() { Err(RuntimeError::Missing(spec)) } else { Ok(found) }
}
