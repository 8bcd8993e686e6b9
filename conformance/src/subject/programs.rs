//! The `PATH` that subjects get: the programs that they need, and the system's tools.

use std::env;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};
use std::process::Command;

use hookspan_core::engine::find_programs;
use tempfile::TempDir;

use crate::Error;

const SYSTEM_PATH: &str = "/usr/local/bin:/usr/bin:/bin";

/// A folder of links to programs, which lasts for the run.
pub(super) struct Programs(TempDir);

impl Programs {
    /// Links Python, Bun and ripgrep, where they are installed.
    pub(super) fn new() -> Result<Self, Error> {
        let folder = tempfile::Builder::new()
            .prefix("hookspan-bin-")
            .tempdir()
            .map_err(Error::io(env::temp_dir()))?;
        let programs = Self(folder);
        for (name, found) in [("python3", python()), ("bun", find("bun")), ("rg", find("rg"))] {
            found.map_or(Ok(()), |target| programs.link(name, &target))?;
        }
        Ok(programs)
    }

    /// Links `name`, or says how to install it.
    pub(super) fn require(&self, name: &str, install: &str) -> Result<(), Error> {
        if self.folder().join(name).exists() {
            return Ok(());
        }
        let missing = || Error::MissingProgram { program: name.into(), install: install.into() };
        self.link(name, &find(name).ok_or_else(missing)?)
    }

    pub(super) fn folder(&self) -> &Path {
        self.0.path()
    }

    pub(super) fn path(&self) -> String {
        format!("{}:{SYSTEM_PATH}", self.folder().display())
    }

    fn link(&self, name: &str, target: &Path) -> Result<(), Error> {
        symlink(target, self.folder().join(name)).map_err(Error::io(self.folder()))
    }
}

fn find(name: &str) -> Option<PathBuf> {
    let found = find_programs(name.as_ref(), &env::var_os("PATH")?).next()?;
    std::path::absolute(found).ok()
}

/// The interpreter itself: a version manager's launcher is slow, and needs the real HOME.
fn python() -> Option<PathBuf> {
    let asked = Command::new(find("python3")?)
        .args(["-I", "-S", "-c", "import sys; print(sys.executable)"])
        .output()
        .ok()?;
    Path::new(String::from_utf8(asked.stdout).ok()?.trim_end()).canonicalize().ok()
}
