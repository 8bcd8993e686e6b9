//! Looks for what the tests miss: inputs that break a parser, and faults in the core that no test sees.

use std::fs;
use std::process::Command;

use anyhow::{Context, Result};

use crate::install::{self, BUN, FUZZ, MUTANTS, Tool};
use crate::shell::{Failures, cargo, root};

/// `cargo xtask fuzz SECONDS [TARGET]...`: each target in turn, starting from its seeds.
pub(crate) fn parsers(seconds: &str, targets: &[String]) -> Result<Failures> {
    let seconds: u32 = seconds.parse().context("give the seconds for each target first")?;
    let mut targets = targets.to_vec();
    if targets.is_empty() {
        let seeds = fs::read_dir(root().join("fuzz/seeds"))?.flatten();
        targets.extend(seeds.map(|seeds| seeds.file_name().to_string_lossy().into_owned()));
        targets.sort();
    }
    let mut failures = Failures::default();
    for target in targets {
        let corpus = format!("fuzz/corpus/{target}");
        fs::create_dir_all(root().join(&corpus))?;
        let mut fuzz = with(&[&FUZZ])?;
        // Sanitizers need a nightly compiler, and the parsers have no unsafe code.
        fuzz.args(["fuzz", "run", "--dev", "--sanitizer", "none", &target, &corpus]);
        fuzz.arg(format!("fuzz/seeds/{target}"));
        fuzz.args(["--", "-dict=fuzz/words.dict", "-timeout=10"]);
        failures.check(&target, fuzz.arg(format!("-max_total_time={seconds}")))?;
    }
    Ok(failures)
}

/// `cargo xtask mutants [ARGS]`: `.cargo/mutants.toml` says which modules.
pub(crate) fn mutants(args: &[String]) -> Result<Failures> {
    let mut failures = Failures::default();
    let mut mutants = with(&[&MUTANTS, &BUN])?;
    failures
        .check("mutants", mutants.args(["mutants", "--package", "hookspan-core"]).args(args))?;
    Ok(failures)
}

fn with(tools: &[&Tool]) -> Result<Command> {
    let mut cargo = cargo();
    cargo.env("PATH", install::path_with(tools)?);
    Ok(cargo)
}
