//! Finding the program that runs a worker.

use std::{
    path::{Path, PathBuf},
    process::{Command, Stdio},
};

use crate::{Places, adapter::WorkerSpec, engine::find_programs};

/// The program that would run a worker here, or a sentence that says what to install.
pub fn find_runtime(spec: &WorkerSpec) -> Result<PathBuf, String> {
    let here = std::env::current_dir().unwrap_or_default();
    find(spec, &Places::new(&here, std::env::home_dir().unwrap_or_else(|| here.clone())))
}

/// As [`find_runtime`] for the agent at `places`, and the program is asked for its version.
pub fn check_runtime(spec: &WorkerSpec, places: &Places) -> Result<PathBuf, String> {
    let program = find(spec, places)?;
    let asked = Command::new(&program).arg("--version").stdin(Stdio::null()).output();
    let printed = asked.map(|output| output.stdout).unwrap_or_default();
    let printed = String::from_utf8_lossy(&printed);
    let mut numbers = printed.split(|c: char| !c.is_ascii_digit()).filter_map(|n| n.parse().ok());
    let found = match numbers.next().zip(numbers.next()) {
        Some(version) if version >= spec.least_version => return Ok(program),
        Some((major, minor)) => format!("is version {major}.{minor}"),
        None => "does not tell its version".into(),
    };
    let WorkerSpec { runtime, variable, .. } = spec;
    Err(format!("`{}` {found}. Install {runtime}, or name it in {variable}", program.display()))
}

pub(super) fn find(spec: &WorkerSpec, places: &Places) -> Result<PathBuf, String> {
    let folders = places.var("PATH").unwrap_or_default();
    // A relative entry of PATH would find a program that came with the project.
    let search = |name: &Path| find_programs(name, &folders).find(|path| path.is_absolute());
    let WorkerSpec { runtime, variable, programs, prefers, .. } = spec;
    match places.var(variable).map(PathBuf::from) {
        Some(named) => search(&named).ok_or_else(|| {
            format!(
                "{variable} names `{}`, which is not a program. Point it at {runtime}, or unset it",
                named.display()
            )
        }),
        None => (prefers.and_then(|prefers| prefers(places)))
            .or_else(|| programs.iter().find_map(|program| search(Path::new(program))))
            .ok_or_else(|| {
                format!("{runtime} is not on PATH. Install it, or name it in {variable}")
            }),
    }
}
