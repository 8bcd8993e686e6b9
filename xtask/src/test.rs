//! Everything that CI checks.

use std::thread;

use anyhow::Result;

use crate::install::{ACTIONLINT, AGENTS, BUN, CLAUDE, MACOS_RUST, OMP, RIPGREP};
use crate::shell::{self, Failures, cargo};
use crate::suite::{Cell, Suite};
use crate::{browser, lint, matrix, recordings, situations};

/// How many cases of each cell are played. The whole matrix is `cargo xtask matrix`.
const SAMPLE: usize = 4;

/// The linters whose tools are at hand.
fn linters() -> Vec<String> {
    let mut names = vec!["python", "ts", "rust", "licences"];
    let has_micromamba = shell::command("micromamba").arg("--version").output().is_ok();
    for (name, tool) in [("workflows", &ACTIONLINT), ("macos", &MACOS_RUST)] {
        if has_micromamba || tool.is_installed() {
            names.push(name);
        } else {
            shell::say(&format!(
                "`lint {name}` is left out until micromamba is there to install its tools."
            ));
        }
    }
    names.into_iter().map(String::from).collect()
}

pub(crate) fn run(with_agents: bool) -> Result<Failures> {
    let agents = if with_agents { &AGENTS[..] } else { &[] };
    // Downloads wait on the network, so they run beside the linters. If one fails, it is tried
    // again and reported when the suite is built.
    let mut failures = thread::scope(|scope| {
        scope.spawn(|| {
            agents.iter().chain([&&BUN, &&RIPGREP]).try_for_each(|tool| tool.ensure().map(drop))
        });
        lint::run(&linters())
    })?;
    let suite = Suite::build(agents)?;
    let mut tests = cargo();
    tests
        .args(["test", "--workspace", "--locked", "--no-fail-fast", "--"])
        .env("PATH", &suite.path);
    failures.check("cargo test", tests.args(with_agents.then_some("--include-ignored")))?;
    failures.check("reference suite", &mut suite.command())?;
    if !with_agents {
        return Ok(failures);
    }
    if let Err(error) = browser::check_filters(&suite) {
        shell::say(&format!("    FAILED: {error:#}"));
        failures.0.push("HTML report".into());
    }
    failures.0.extend(situations::sample(&suite)?.0);
    // The agents whose own hooks cannot be migrated are slow to start, so they play fewer dialects.
    let is_among = |cell: Cell, dialects: &[&str]| {
        !cell.is_host_only() || dialects.contains(&cell.dialect.name)
    };
    let left_out: Vec<_> =
        Cell::all().filter(|&cell| !is_among(cell, &[CLAUDE.name])).map(Cell::name).collect();
    failures.0.extend(
        recordings::compare_on(&suite, |cell| left_out.iter().all(|other| other != cell))?.0,
    );
    for cell in Cell::all().filter(|&cell| is_among(cell, &[CLAUDE.name, OMP.name])) {
        matrix::sample(&suite, cell, SAMPLE, &mut failures)?;
    }
    Ok(failures)
}
