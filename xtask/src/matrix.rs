//! Runs every dialect on every real agent, and rewrites the baselines and the results pages.

use std::fs;
use std::io;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};

use crate::install::{AGENTS, Tool};
use crate::results::{self, Report};
use crate::shell::{self, Failures, root, say};
use crate::suite::{Cell, Suite, compared};

const FOLDER: &str = "target/matrix";

/// An interrupted run is taken up where it stopped; after a finished one, only `--resume` keeps the passes.
pub(crate) fn run(args: &[String]) -> Result<Failures> {
    let (resume, names): (Vec<_>, Vec<_>) = args.iter().partition(|arg| *arg == "--resume");
    if let Some(unknown) = names.iter().find(|name| !Cell::all().any(|cell| cell.name() == ***name))
    {
        bail!("there is no cell `{unknown}`; a cell reads DIALECT-on-AGENT, such as claude-on-omp");
    }
    let cells: Vec<_> =
        Cell::all().filter(|cell| names.is_empty() || names.contains(&&cell.name())).collect();
    let agents: Vec<_> = AGENTS
        .into_iter()
        .filter(|agent| cells.iter().any(|cell| cell.agent.name == agent.name))
        .collect();
    let mut suite = Suite::build(&agents)?;

    let folder = root().join(FOLDER);
    fs::create_dir_all(&folder)?;
    fs::create_dir_all(root().join("fixtures/baselines"))?;
    // The run is long, and a build meanwhile must not change what it tests.
    let binary = folder.join("hookspan");
    remove(&binary)?;
    fs::copy(&suite.binary, &binary)?;
    suite.binary = binary;
    let unfinished = folder.join("unfinished");
    if resume.is_empty() && !unfinished.exists() {
        cells.iter().try_for_each(|cell| remove(&file(*cell, "jsonl")))?;
    }
    cells.iter().try_for_each(|cell| remove(&file(*cell, "json")))?;
    fs::write(&unfinished, "")?;

    let mut failures = Failures::default();
    for cell in cells {
        say(&format!("==> {}", cell.name()));
        let mut command = suite.on(cell)?;
        command.args(["--format", "json", "--resume"]).arg(file(cell, "jsonl"));
        let text =
            shell::output(command.args(["--update-baseline", "--baseline"]).arg(cell.baseline()))?;
        let report: Report =
            serde_json::from_str(&text).context("cannot read the suite's report")?;
        fs::write(file(cell, "json"), text)?;
        say(&format!("    {}", report.summary));
        report.failures().for_each(|case| say(&format!("    {} {}", case.status, case.id)));
        failures.0.extend(report.failures().next().map(|_| cell.name()));
    }
    for agent in compared().filter(|agent| agents.iter().any(|one| one.name == agent.name)) {
        say(&format!("==> {} without hookspan", agent.name));
        // Status 1 only says that a case failed.
        let (_, text) = shell::capture(suite.plain(agent).args(["--format", "json"]))?;
        let report: Report =
            serde_json::from_str(&text).context("cannot read the suite's report")?;
        say(&format!("    {}", report.summary));
        fs::write(plain_file(agent), text)?;
    }
    fs::remove_file(unfinished)?;
    write_pages(&suite)?;
    Ok(failures)
}

/// Writes the HTML matrix of the cells that have a stored report, and `docs/results.md` once all have one.
pub(crate) fn write_pages(suite: &Suite) -> Result<()> {
    let stored: Vec<_> =
        // A report does not tell the versions of one agent apart.
        Cell::all().filter(|cell| cell.agent.name == cell.agent.system()).map(|cell| file(cell, "json")).filter(|report| report.exists()).collect();
    ensure!(!stored.is_empty(), "{FOLDER} holds no results; run `cargo xtask matrix` first");
    let page = Path::new(FOLDER).join("matrix.html");
    suite.write_html(&stored, &page)?;
    say(&format!("wrote {}", page.display()));

    let read = |file: PathBuf| serde_json::from_slice(&fs::read(file).ok()?).ok();
    let cells: Option<Vec<_>> =
        Cell::all().map(|cell| Some((cell, read(file(cell, "json"))?))).collect();
    let plain: Option<Vec<_>> =
        compared().map(|agent| Some((agent, read(plain_file(agent))?))).collect();
    match cells.zip(plain) {
        Some((cells, plain)) => {
            fs::write(root().join("docs/results.md"), results::page(&cells, &plain))?
        }
        None => say("docs/results.md is left as it is until every cell has been run"),
    }
    Ok(())
}

fn file(cell: Cell, extension: &str) -> PathBuf {
    root().join(FOLDER).join(cell.name()).with_extension(extension)
}

fn plain_file(agent: &Tool) -> PathBuf {
    root().join(FOLDER).join(format!("{}-plain.json", agent.name))
}

fn remove(file: &Path) -> io::Result<()> {
    fs::remove_file(file)
        .or_else(|error| if error.kind() == io::ErrorKind::NotFound { Ok(()) } else { Err(error) })
}
