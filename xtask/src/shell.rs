//! Runs other programs from the repository's root, and keeps count of the checks that fail.

use std::ffi::OsStr;
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::process::{Command, ExitStatus, Stdio};
use std::time::Instant;

use anyhow::{Context, Result, ensure};

/// The repository's root. Cargo names it at run time, so a copied build folder does not point elsewhere.
pub(crate) fn root() -> PathBuf {
    let package =
        std::env::var_os("CARGO_MANIFEST_DIR").unwrap_or_else(|| env!("CARGO_MANIFEST_DIR").into());
    let package = Path::new(&package);
    package.parent().unwrap_or(package).into()
}

/// Tells the user on stderr, since stdout may be a report.
pub(crate) fn say(text: &str) {
    let _ = writeln!(io::stderr(), "{text}");
}

pub(crate) fn command(program: impl AsRef<OsStr>) -> Command {
    let mut command = Command::new(program);
    command.current_dir(root());
    command
}

pub(crate) fn cargo() -> Command {
    let mut cargo = command(std::env::var_os("CARGO").unwrap_or_else(|| "cargo".into()));
    // These describe xtask itself, and build scripts that watch them would run again.
    let own = |name: &str| name.starts_with("CARGO_PKG_") || name.starts_with("CARGO_MANIFEST_");
    for (name, _) in std::env::vars_os().filter(|(name, _)| name.to_str().is_some_and(own)) {
        cargo.env_remove(name);
    }
    cargo
}

fn cannot_start(command: &Command) -> String {
    format!("cannot start `{}`; is it installed and on PATH?", command.get_program().display())
}

pub(crate) fn status(command: &mut Command) -> Result<ExitStatus> {
    command.status().with_context(|| cannot_start(command))
}

/// The exit status and the standard output. Errors go to the user.
pub(crate) fn capture(command: &mut Command) -> Result<(ExitStatus, String)> {
    let output =
        command.stderr(Stdio::inherit()).output().with_context(|| cannot_start(command))?;
    Ok((output.status, String::from_utf8_lossy(&output.stdout).into()))
}

/// The standard output of a command that must succeed.
pub(crate) fn output(command: &mut Command) -> Result<String> {
    let (status, text) = capture(command)?;
    let args: Vec<_> = command.get_args().map(OsStr::to_string_lossy).collect();
    ensure!(
        status.success(),
        "`{} {}` failed ({status})",
        command.get_program().display(),
        args.join(" ")
    );
    Ok(text)
}

/// The names of the checks that failed. One failure does not hide the next.
#[derive(Default)]
pub(crate) struct Failures(pub(crate) Vec<String>);

impl Failures {
    pub(crate) fn check(&mut self, name: &str, command: &mut Command) -> Result<()> {
        say(&format!("==> {name}"));
        let start = Instant::now();
        let passed = status(command)?.success();
        say(&format!(
            "    {name}: {} in {} s",
            if passed { "ok" } else { "FAILED" },
            start.elapsed().as_secs()
        ));
        self.0.extend((!passed).then(|| name.to_owned()));
        Ok(())
    }
}
