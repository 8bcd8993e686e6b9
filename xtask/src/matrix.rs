//! Runs every dialect on every real agent, and rewrites the baselines and the results pages.

use std::fs;
use std::io;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Result, bail};

use crate::install::{AGENTS, OPENCODE, PEERS};
use crate::results::{self, Run};
use crate::shell::{self, Failures, root, say};
use crate::situations;
use crate::suite::{Cell, DIRECT_MODEL, Suite, direct_model_baseline, plain_baseline};

const FOLDER: &str = "target/matrix";
/// The cases that have been played in each of their cells. A baseline does not list those that pass.
const COVERED: &str = "fixtures/baselines/covered.txt";

/// The built-in cases that are not among those.
fn uncovered(suite: &Suite) -> Result<Vec<String>> {
    let (covered, all) = (fs::read_to_string(root().join(COVERED))?, list(&mut suite.command())?);
    Ok(all.into_iter().filter(|id| !covered.lines().any(|known| known == id)).collect())
}

fn list(suite: &mut Command) -> Result<Vec<String>> {
    Ok(shell::output(suite.arg("--list"))?.lines().map(String::from).collect())
}

/// `cargo xtask matrix --new`.
pub(crate) fn play_new() -> Result<Failures> {
    let (suite, mut failures) = (Suite::build(&AGENTS)?, Failures::default());
    let new = uncovered(&suite)?;
    let among =
        |cases: Vec<String>| Vec::from_iter(cases.into_iter().filter(|id| new.contains(id)));
    for cell in Cell::all() {
        let ids = among(list(&mut suite.on(cell)?)?);
        if !ids.is_empty() {
            say(&format!("==> {}: {} new", cell.name(), ids.len()));
            play(suite.bridged(cell.dialect.name, cell.agent)?.args(ids), &cell.baseline())?;
            note_failures(&suite, cell, &mut failures)?;
        }
    }
    for peer in PEERS {
        let ids = among(list(&mut suite.plain(peer)?)?);
        if !ids.is_empty() {
            play(suite.plain(peer)?.args(ids), &plain_baseline(peer))?;
        }
    }
    if !among(list(&mut suite.on_direct_model()?)?).is_empty() {
        play_direct_model(&suite, &mut failures)?;
    }
    cover_all(&suite)?;
    write_pages(&suite).map(|()| failures)
}

fn play_direct_model(suite: &Suite, failures: &mut Failures) -> Result<()> {
    say(&format!("==> a sample on codex with {DIRECT_MODEL}"));
    play(&mut suite.on_direct_model()?, &direct_model_baseline())?;
    report(DIRECT_MODEL.into(), &direct_model_run(suite)?, failures);
    Ok(())
}

fn direct_model_run(suite: &Suite) -> Result<Run> {
    Run::read(suite.on_direct_model()?, &direct_model_baseline())
}

fn cover_all(suite: &Suite) -> Result<()> {
    Ok(fs::write(root().join(COVERED), shell::output(suite.command().arg("--list"))?)?)
}

fn note_failures(suite: &Suite, cell: Cell, failures: &mut Failures) -> Result<()> {
    report(cell.name(), &Run::read(suite.on(cell)?, &cell.baseline())?, failures);
    Ok(())
}

fn report(name: String, run: &Run, failures: &mut Failures) {
    say(&format!("    {run}"));
    run.failing.iter().for_each(|(id, status)| say(&format!("    {status} {id}")));
    failures.0.extend(run.failing.keys().next().map(|_| name));
}

/// An interrupted run is taken up where it stopped; after a finished one, only `--resume` keeps the passes.
pub(crate) fn run(args: &[String]) -> Result<Failures> {
    let (resume, names): (Vec<_>, Vec<_>) = args.iter().partition(|arg| *arg == "--resume");
    let is_known = |name: &str| name == DIRECT_MODEL || Cell::all().any(|cell| cell.name() == name);
    if let Some(unknown) = names.iter().find(|name| !is_known(name)) {
        bail!("there is no cell `{unknown}`; a cell reads DIALECT-on-AGENT, such as claude-on-omp");
    }
    let cells: Vec<_> =
        Cell::all().filter(|cell| names.is_empty() || names.contains(&&cell.name())).collect();
    let has_direct_model = names.is_empty() || names.iter().any(|name| *name == DIRECT_MODEL);
    let is_played = |name: &str| {
        cells.iter().any(|cell| cell.agent.name == name) || has_direct_model && name == "codex"
    };
    let agents: Vec<_> = AGENTS.into_iter().filter(|agent| is_played(agent.name)).collect();
    let folder = root().join(FOLDER);
    let suite = Suite::build(&agents)?.copied_to(&folder)?;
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
        let report = play(command.arg("--resume").arg(file(cell, "jsonl")), &cell.baseline())?;
        fs::write(file(cell, "json"), report)?;
        note_failures(&suite, cell, &mut failures)?;
    }
    if has_direct_model {
        play_direct_model(&suite, &mut failures)?;
    }
    if names.is_empty() {
        for peer in PEERS.into_iter().chain([&OPENCODE]) {
            say(&format!("==> {} without hookspan", peer.name));
            let journal = folder.join(format!("{}.jsonl", peer.name));
            play(suite.plain(peer)?.arg("--resume").arg(journal), &plain_baseline(peer))?;
        }
        cover_all(&suite)?;
    }
    fs::remove_file(unfinished)?;
    write_pages(&suite)?;
    Ok(failures)
}

/// Rewrites `baseline` with the results, and gives the report.
fn play(suite: &mut Command, baseline: &Path) -> Result<String> {
    shell::output(suite.args(["--format", "json", "--update-baseline", "--baseline"]).arg(baseline))
}

/// Writes `docs/results.md` from the baselines, and the HTML matrix of the cells with a stored report.
pub(crate) fn write_pages(suite: &Suite) -> Result<()> {
    if let Some(id) = uncovered(suite)?.first() {
        bail!("no baseline covers {id}; run `cargo xtask matrix --new`");
    }
    // A page has one column for each subject, whatever its version.
    let first_versions = Cell::all().filter(|cell| cell.agent.name == cell.agent.system());
    let stored: Vec<_> =
        first_versions.map(|cell| file(cell, "json")).filter(|report| report.exists()).collect();
    if !stored.is_empty() {
        let page = Path::new(FOLDER).join("matrix.html");
        suite.write_html(&stored, &page)?;
        say(&format!("wrote {}", page.display()));
    }
    let bridged = |cell| Ok((cell, Run::read(suite.on(cell)?, &cell.baseline())?));
    let plain = |cell: Cell| {
        Ok((cell.agent, Run::read(suite.plain(cell.agent)?, &plain_baseline(cell.agent))?))
    };
    let runs: Result<Vec<_>> = Cell::all().map(bridged).collect();
    let plain: Result<Vec<_>> =
        Cell::all().filter(|cell| cell.has_plain_run()).map(plain).collect();
    let page = results::page(&runs?, &plain?, &direct_model_run(suite)?);
    Ok(fs::write(root().join("docs/results.md"), page + "\n" + &situations::section()?)?)
}

fn file(cell: Cell, extension: &str) -> PathBuf {
    root().join(FOLDER).join(cell.name()).with_extension(extension)
}

fn remove(file: &Path) -> io::Result<()> {
    fs::remove_file(file)
        .or_else(|error| if error.kind() == io::ErrorKind::NotFound { Ok(()) } else { Err(error) })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_case_has_been_played_in_its_cells() {
        let suite = Suite { binary: crate::suite::build_binary("dev").unwrap(), path: "".into() };
        assert_eq!(uncovered(&suite).unwrap(), [""; 0], "run `cargo xtask matrix --new`");
    }
}
