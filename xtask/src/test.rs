//! Everything that CI checks.

use std::thread;

use anyhow::Result;

use crate::install::{AGENTS, BUN, CLAUDE, OMP, RIPGREP, SEMVER};
use crate::shell::{self, Failures, cargo, root};
use crate::suite::{Cell, Suite};
use crate::{browser, lint, recordings};

/// How many cases of each cell are played. The whole matrix is `cargo xtask matrix`.
const SAMPLE: usize = 4;

pub(crate) fn run() -> Result<Failures> {
    // Downloads wait on the network, so they run beside the linters. If one fails, it is tried
    // again and reported when the suite is built.
    let mut failures = thread::scope(|scope| {
        scope.spawn(|| {
            AGENTS.into_iter().chain([&BUN, &RIPGREP]).try_for_each(|tool| tool.ensure().map(drop))
        });
        // Building cargo-semver-checks would take a quarter of a run from cold.
        let has_api_tool = SEMVER.is_installed();
        if !has_api_tool {
            shell::say(
                "The public API is not checked until `cargo xtask lint api` has installed its tool.",
            );
        }
        let names =
            ["python", "ts", "rust", "licences"].into_iter().chain(has_api_tool.then_some("api"));
        lint::run(&names.map(String::from).collect::<Vec<_>>())
    })?;
    let suite = Suite::build(&AGENTS)?;
    let tests = ["test", "--workspace", "--locked", "--no-fail-fast", "--", "--include-ignored"];
    failures.check("cargo test", cargo().args(tests).env("PATH", &suite.path))?;
    failures.check("reference suite", &mut suite.command())?;
    if let Err(error) = browser::check_filters(&suite) {
        shell::say(&format!("    FAILED: {error:#}"));
        failures.0.push("HTML report".into());
    }
    // The agents that are no sources are slow to start, so they play fewer dialects.
    let is_among = |cell: Cell, dialects: &[&str]| {
        !cell.is_host_only() || dialects.contains(&cell.dialect.name)
    };
    let left_out: Vec<_> =
        Cell::all().filter(|&cell| !is_among(cell, &[CLAUDE.name])).map(Cell::name).collect();
    failures.0.extend(
        recordings::compare_on(&suite, |cell| left_out.iter().all(|other| other != cell))?.0,
    );
    for cell in Cell::all().filter(|&cell| is_among(cell, &[CLAUDE.name, OMP.name])) {
        let cases = shell::output(suite.on(cell)?.arg("--list"))?.lines().count();
        let mut sample = suite.on(cell)?;
        sample.args(["--shard", &format!("1/{}", cases.div_ceil(SAMPLE))]);
        // A sample in which nothing was played has no score, so it fails either bar.
        if !cell.is_native() && root().join(cell.baseline()).exists() {
            sample.args(["--min-score", "1", "--baseline"]).arg(cell.baseline());
        } else {
            sample.args(["--min-score", "100"]);
        }
        failures.check(&cell.name(), &mut sample)?;
    }
    Ok(failures)
}
