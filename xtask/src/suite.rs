//! Builds hookspan and starts its conformance suite, with the programs that the subject needs.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode};

use anyhow::{Context, Result, ensure};
use serde_json::Value;

use crate::install::{self, AGENTS, BUN, CLAUDE, PEERS, RIPGREP, SOURCES, Tool};
use crate::shell::{self, cargo, command, root};

/// A built binary, and the `PATH` to run it with.
pub(crate) struct Suite {
    pub(crate) binary: PathBuf,
    pub(crate) path: OsString,
}

impl Suite {
    /// Builds hookspan, and installs `agents`.
    pub(crate) fn build(agents: &[&Tool]) -> Result<Self> {
        Self::with_binary(None, agents)
    }

    /// The same, but builds nothing if there is a `binary`.
    pub(crate) fn with_binary(binary: Option<PathBuf>, agents: &[&Tool]) -> Result<Self> {
        // Every subject needs Bun and Python, since hooks of any dialect may run on it.
        install::require_python()?;
        let path = install::path_with(&[agents, &[&BUN, &RIPGREP]].concat())?;
        Ok(Self { binary: binary.map_or_else(|| build_binary("dev"), Ok)?, path })
    }

    /// The same with a copy of the binary in `folder`, so that a build cannot change what a long run tests.
    pub(crate) fn copied_to(self, folder: &Path) -> Result<Self> {
        let binary = folder.join("hookspan");
        std::fs::create_dir_all(folder)?;
        // One that is still running cannot be written over.
        std::fs::remove_file(&binary).ok();
        std::fs::copy(&self.binary, &binary)?;
        Ok(Self { binary, ..self })
    }

    pub(crate) fn command(&self) -> Command {
        let mut command = command(&self.binary);
        command.arg("conformance").env("PATH", &self.path);
        command
    }

    /// Writes the stored JSON `reports` as one page.
    pub(crate) fn write_html(&self, reports: &[PathBuf], page: &Path) -> Result<()> {
        let (status, _) =
            shell::capture(self.command().arg("--html").arg(page).arg("--merge").args(reports))?;
        // Status 1 only says that a case failed.
        ensure!(matches!(status.code(), Some(0 | 1)), "cannot write {}", page.display());
        Ok(())
    }

    /// The suite's command, for which this version of `agent` is installed and comes first on `PATH`.
    pub(crate) fn with_first_on_path(&self, agent: &Tool) -> Result<Command> {
        let folders = [agent.ensure()?].into_iter().chain(std::env::split_paths(&self.path));
        let mut command = self.command();
        command.env("PATH", std::env::join_paths(folders)?);
        Ok(command)
    }

    /// The suite on a real agent, to which the cases of `dialect` are migrated.
    pub(crate) fn bridged(&self, dialect: &str, agent: &Tool) -> Result<Command> {
        let is_second_version = agent.name != agent.system();
        let mut command =
            if is_second_version { self.with_first_on_path(agent)? } else { self.command() };
        command.args(["--subject", agent.system(), "--dialect", dialect, "--bridged"]);
        Ok(command)
    }
}

/// Builds `hookspan` in a profile of cargo's, and gives its path.
pub(crate) fn build_binary(profile: &str) -> Result<PathBuf> {
    build("hookspan", profile)
}

fn build(binary: &str, profile: &str) -> Result<PathBuf> {
    let mut build = cargo();
    build.args(["build", "--locked", "--bin", binary, "--profile", profile]);
    // With an example, cargo picks the features that the tests use, which saves a second build.
    let like_the_tests = ["--workspace", "--example", "embed"];
    build.args(if profile == "dev" { &like_the_tests[..] } else { &["--package", "hookspan"] });
    let messages = shell::output(build.arg("--message-format=json-render-diagnostics"))?;
    let executable = |line| {
        let built = serde_json::from_str::<Value>(line).ok()?;
        built["executable"].as_str().filter(|_| built["target"]["name"] == binary).map(Into::into)
    };
    messages
        .lines()
        .rev()
        .find_map(executable)
        .with_context(|| format!("cargo built no `{binary}`"))
}

/// `cargo xtask pages`. The generators are a package of their own, so that xtask starts without the product.
pub(crate) fn write_pages() -> Result<()> {
    build("pages", "dev").and_then(|pages| shell::output(&mut command(pages))).map(drop)
}

/// One dialect's cases on one real agent.
#[derive(Clone, Copy)]
pub(crate) struct Cell {
    pub(crate) dialect: &'static Tool,
    pub(crate) agent: &'static Tool,
}

impl Cell {
    pub(crate) fn all() -> impl Iterator<Item = Self> {
        SOURCES.into_iter().flat_map(|dialect| AGENTS.map(|agent| Self { dialect, agent }))
    }

    pub(crate) fn name(self) -> String {
        format!("{}-on-{}", self.dialect.name, self.agent.name)
    }

    pub(crate) fn is_native(self) -> bool {
        self.dialect.name == self.agent.name
    }

    /// Whether the agent's own hooks cannot be migrated.
    pub(crate) fn is_host_only(self) -> bool {
        SOURCES.iter().all(|source| source.name != self.agent.name)
    }

    /// Every dialect on every agent grows with the square, so these cells play a fixed sample.
    pub(crate) fn is_sample(self) -> bool {
        self.is_host_only() && self.dialect.name != CLAUDE.name
    }

    /// The filters that select its cases. Unless it is a sample, there are none.
    pub(crate) fn filters(self) -> Result<Vec<String>> {
        if !self.is_sample() {
            return Ok(Vec::new());
        }
        let file = root().join(format!("fixtures/samples/{}.txt", self.dialect.name));
        Ok(std::fs::read_to_string(file)?.lines().map(String::from).collect())
    }
}

/// `cargo xtask conformance`: passes the arguments on, and the exit code back.
pub(crate) fn conformance(args: &[String]) -> Result<ExitCode> {
    let runs = !args.iter().any(|arg| ["--list", "--help", "-h"].contains(&&**arg));
    let agents: Vec<_> = AGENTS
        .into_iter()
        .chain(PEERS)
        .filter(|agent| runs && subject(args) == Some(agent.name))
        .collect();
    // `opencode2` is the subject `opencode`, with that version on `PATH`.
    let args = args.iter().map(|arg| {
        agents.iter().fold(arg.clone(), |arg, agent| match arg.strip_suffix(agent.name) {
            Some(start @ ("" | "--subject=")) => format!("{start}{}", agent.system()),
            _ => arg,
        })
    });
    let status = shell::status(
        Suite::build(&agents)?.command().current_dir(std::env::current_dir()?).args(args),
    )?;
    Ok(status.code().and_then(|code| u8::try_from(code).ok()).unwrap_or(2).into())
}

fn subject(args: &[String]) -> Option<&str> {
    let apart = args.windows(2).find(|pair| pair[0] == "--subject").map(|pair| &*pair[1]);
    apart.or_else(|| args.iter().find_map(|arg| arg.strip_prefix("--subject=")))
}

#[cfg(test)]
mod tests {
    use super::subject;

    #[test]
    fn the_subject_is_found_in_both_spellings_and_never_in_a_filter() {
        let args = |line: &str| line.split(' ').map(String::from).collect::<Vec<_>>();
        assert_eq!(subject(&args("--keep --subject omp claude")), Some("omp"));
        assert_eq!(subject(&args("--subject=aru")), Some("aru"));
        assert_eq!(subject(&args("--dialect omp claude")), None);
    }
}
