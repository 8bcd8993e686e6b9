//! `cargo xtask matrix`: plays every dialect on every real agent, and stores each result as it comes.

mod page;
mod run;
mod stored;

use std::fs::{self, File};
use std::io::{BufRead, BufReader};
use std::path::{Path, PathBuf};
use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail, ensure};
use serde::Deserialize;
use serde_json::Value;

pub(crate) use self::run::Run;
use self::run::{Case, Results, State};
use self::stored::Entry;
pub(crate) use self::stored::{Outcome, Stored};
use crate::install::{AGENTS, Tool};
use crate::shell::{Failures, root, say};
use crate::situations;
use crate::suite::{Cell, Suite};

const FOLDER: &str = "target/matrix";
const PAGE: &str = "docs/results.md";
/// How often new results are stored. An interruption loses at most this much work.
const STORE_INTERVAL: Duration = Duration::from_secs(2);

#[derive(Clone, Copy, PartialEq)]
enum Mode {
    /// Marks every case as unplayed, and then plays it.
    All,
    /// Plays the cases that are edited or unplayed.
    New,
    /// Plays the cases that failed or got worse.
    Failed,
    /// Plays nothing.
    Stored,
    /// Plays nothing, and takes the present results as the ones to compare with.
    Accept,
}

struct Options {
    mode: Mode,
    jobs: Option<String>,
    binary: Option<PathBuf>,
    /// None means all.
    runs: Vec<String>,
}

impl Options {
    fn parse(args: &[String]) -> Result<Self> {
        let mut options = Self { mode: Mode::All, jobs: None, binary: None, runs: Vec::new() };
        let mut args = args.iter();
        while let Some(arg) = args.next() {
            let mut value = || args.next().with_context(|| format!("`{arg}` needs a value"));
            match arg.as_str() {
                "--new" | "--resume" => options.mode = Mode::New,
                "--failed" => options.mode = Mode::Failed,
                "--stored" => options.mode = Mode::Stored,
                "--accept" => options.mode = Mode::Accept,
                "--jobs" => options.jobs = Some(value()?.clone()),
                "--binary" => options.binary = Some(std::path::absolute(value()?)?),
                name if Run::all().any(|run| run.name() == name) => options.runs.push(name.into()),
                _ => bail!(
                    "there is no run `{arg}`; each file in fixtures/baselines is named after one"
                ),
            }
        }
        Ok(options)
    }

    fn selects(&self, run: Run) -> bool {
        self.runs.is_empty() || self.runs.contains(&run.name())
    }

    fn plays(&self, results: &Results, case: &Case) -> bool {
        match (self.mode, results.state(case)) {
            (Mode::All | Mode::New, State::Edited | State::Unplayed) => true,
            (Mode::Failed, State::Played(entry)) => {
                entry.was.is_some() || results.is_fault(case, entry)
            }
            _ => false,
        }
    }
}

pub(crate) fn run(args: &[String]) -> Result<Failures> {
    let options = Options::parse(args)?;
    let plays = !matches!(options.mode, Mode::Stored | Mode::Accept);
    let is_needed = |agent: &&Tool| {
        plays && Run::all().any(|run| options.selects(run) && run.agent().name == agent.name)
    };
    let agents: Vec<_> = AGENTS.into_iter().filter(is_needed).collect();
    let mut suite = Suite::with_binary(options.binary.clone(), &agents)?;
    if plays {
        suite = suite.copied_to(&root().join(FOLDER))?;
    }
    let mut all = read_all(&suite)?;
    for results in all.iter_mut().filter(|results| options.selects(results.run)) {
        for entry in results.stored.0.values_mut() {
            if options.mode == Mode::All {
                entry.digest = None;
                entry.version = None;
            } else if options.mode == Mode::Accept {
                entry.was = None;
            }
        }
        results.stored.write(&results.run.file())?;
    }
    write_page(&all)?;
    for index in 0..all.len() {
        if options.selects(all[index].run) {
            play(&mut all, index, &suite, &options)?;
        }
    }
    write_html(&suite)?;
    Ok(report(all.iter().filter(|results| options.selects(results.run))))
}

fn read_all(suite: &Suite) -> Result<Vec<Results>> {
    Run::all().map(|run| Results::read(run, suite)).collect()
}

/// Plays the cases of `all[index]` that are due, and keeps its file and the page up to date meanwhile.
fn play(all: &mut [Results], index: usize, suite: &Suite, options: &Options) -> Result<()> {
    let results = &all[index];
    let run = results.run;
    let due = results.cases.iter().filter(|case| options.plays(results, case));
    let paths: Vec<_> = due.map(|case| format!("{}.json", case.id)).collect();
    if paths.is_empty() {
        return Ok(());
    }
    say(&format!("==> {}: {} cases", run.name(), paths.len()));
    let is_whole = paths.len() == results.cases.len();
    let journal = scratch_file(run, "jsonl");
    let report = scratch_file(run, "last.json");
    File::create(&journal)?;
    let mut lines = BufReader::new(File::open(&journal)?);
    let mut command = run.command(suite)?;
    command.args(["--format", "json", "--resume"]).arg(&journal).args(paths);
    command.args(options.jobs.iter().flat_map(|jobs| ["--jobs", jobs]));
    let start = Instant::now();
    let mut child = command.stdout(File::create(&report)?).spawn()?;
    let mut line = Vec::new();
    let status = loop {
        thread::sleep(STORE_INTERVAL);
        let status = child.try_wait()?;
        // A line that is still being written stays in `line`, and is completed next time.
        while lines.read_until(b'\n', &mut line)? > 0 && line.ends_with(b"\n") {
            record(&mut all[index], serde_json::from_slice::<JournalLine>(&line)?.result)?;
            line.clear();
        }
        all[index].stored.write(&run.file())?;
        write_page(all)?;
        if let Some(status) = status {
            break status;
        }
    };
    // Status 1 only says that a case failed.
    ensure!(matches!(status.code(), Some(0 | 1)), "{} did not finish ({status})", run.name());
    say(&format!("    {} ({} s)", page::Counts::of(&all[index]), start.elapsed().as_secs()));
    // The HTML page takes only reports that are both whole and the latest.
    let whole_report = scratch_file(run, "json");
    if is_whole {
        fs::rename(report, whole_report)?;
    } else if whole_report.exists() {
        fs::remove_file(whole_report)?;
    }
    Ok(())
}

/// A line of the file that `conformance --resume` writes.
#[derive(Deserialize)]
struct JournalLine {
    result: Played,
}

#[derive(Deserialize)]
struct Played {
    id: String,
    digest: String,
    subject_version: Option<String>,
    status: String,
    reason: Option<String>,
    loss: Option<String>,
    stale_excuse: Option<String>,
    #[serde(default)]
    home_only: bool,
    #[serde(default)]
    mismatches: Vec<Value>,
}

fn record(results: &mut Results, played: Played) -> Result<()> {
    let outcome = match played.status.as_str() {
        "unsupported" if played.home_only => Outcome::HomeOnly,
        "unsupported" if played.loss.is_some() => Outcome::Loss,
        "unsupported" => Outcome::Unplayable,
        status => Outcome::named(status)?,
    };
    let note = match outcome {
        Outcome::Pass => played.stale_excuse,
        Outcome::Loss => played.loss,
        Outcome::Unplayable => played.reason.clone(),
        _ => None,
    };
    let digest = Some(played.digest);
    let entry = Entry { outcome, digest, version: played.subject_version, was: None, note };
    results.stored.record(played.id.clone(), entry);
    if results.stored.0[&played.id].was.is_some() {
        let first_mismatch = played.mismatches.first().map(Value::to_string);
        let why = played.reason.or(first_mismatch).unwrap_or_default();
        say(&format!("    worse: {} {}: {why}", outcome.name(), played.id));
    }
    Ok(())
}

/// Lists what needs attention, whenever it was played. A run fails if a case in it fails or got worse.
fn report<'a>(all: impl Iterator<Item = &'a Results>) -> Failures {
    let mut failures = Failures::default();
    let mut due = 0;
    for results in all {
        let faults = page::faults(results);
        for line in faults.iter().chain(&page::stale_excuses(results)) {
            say(line);
        }
        if !faults.is_empty() {
            failures.0.push(results.run.name());
        }
        due += results.cases.len() - results.played().count();
    }
    if due > 0 {
        say(&format!("{due} cases are edited or unplayed. `cargo xtask matrix --new` plays them."));
    }
    failures
}

fn page_text(all: &[Results]) -> Result<String> {
    Ok(format!("{}\n{}", page::text(all), situations::section()?))
}

fn write_page(all: &[Results]) -> Result<()> {
    stored::replace(&root().join(PAGE), &page_text(all)?)
}

/// Writes one HTML page of the cells whose reports are on this machine.
fn write_html(suite: &Suite) -> Result<()> {
    // The page has one column for each subject, whatever its version.
    let cells = Cell::all().filter(|cell| cell.agent.name == cell.agent.system());
    let reports = cells.map(|cell| scratch_file(Run::Cell(cell), "json"));
    let reports: Vec<_> = reports.filter(|report| report.exists()).collect();
    if !reports.is_empty() {
        let page = Path::new(FOLDER).join("matrix.html");
        suite.write_html(&reports, &page)?;
        say(&format!("wrote {}", page.display()));
    }
    Ok(())
}

fn scratch_file(run: Run, extension: &str) -> PathBuf {
    root().join(FOLDER).join(format!("{}.{extension}", run.name()))
}

/// Plays `count` cases of `cell` that passed last time, spread over its groups. Each must pass again.
pub(crate) fn sample(
    suite: &Suite,
    cell: Cell,
    count: usize,
    failures: &mut Failures,
) -> Result<()> {
    let results = Results::read(Run::Cell(cell), suite)?;
    // A pass with a note had an excuse ready. It may have passed only by the luck of timing.
    let is_plain_pass = |entry: &Entry| entry.outcome == Outcome::Pass && entry.note.is_none();
    let has_passed =
        |case: &&Case| case.scored && results.stored.0.get(&case.id).is_some_and(is_plain_pass);
    let passes: Vec<_> = results.cases.iter().filter(has_passed).collect();
    ensure!(!passes.is_empty(), "no case has passed; run `cargo xtask matrix {}`", cell.name());
    let chosen = passes.iter().step_by(passes.len().div_ceil(count));
    // Under an empty baseline, an unsupported case fails the run too.
    let baseline = tempfile::NamedTempFile::new()?;
    fs::write(&baseline, r#"{"format": 1}"#)?;
    let mut command = results.run.command(suite)?;
    command.arg("--baseline").arg(baseline.path());
    failures.check(&cell.name(), command.args(chosen.map(|case| format!("{}.json", case.id))))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_page_shows_the_stored_results_of_the_cases_as_they_are_now() {
        let suite = Suite { binary: crate::suite::build_binary("dev").unwrap(), path: "".into() };
        let fresh = page_text(&read_all(&suite).unwrap()).unwrap();
        let is_fresh = fs::read_to_string(root().join(PAGE)).unwrap() == fresh;
        assert!(is_fresh, "{PAGE} is stale; run `cargo xtask matrix --new`, or `--stored`");
    }
}
