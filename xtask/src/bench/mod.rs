//! `cargo xtask bench`: speed and memory as ratios, each from sides that take turns in one run.

mod agents;
mod commands;
mod dialogue;
mod events;
mod growth;
mod late;
mod memory;
mod race;
mod scene;
mod shims;
mod table;

use std::ffi::OsString;
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Context, Result, bail};
pub(crate) use memory::report_peak;

use self::table::Row;
use crate::install::{self, AGENTS, BUN};
use crate::shell::{self, say};
use crate::suite;

type Measure = fn(&Bench) -> Result<Vec<Row>>;

const GROUPS: [(&str, Measure); 8] = [
    ("events", events::one_process_each),
    ("shims", shims::running),
    ("modules", events::warm_modules),
    ("agents", agents::fifty_calls),
    ("late", late::calls),
    ("commands", commands::ordinary_project),
    ("growth", growth::tenfold),
    ("memory", memory::peaks),
];

/// What every measurement runs with.
struct Bench {
    binary: PathBuf,
    path: OsString,
}

/// Measures the named groups; with none named, measures all and rewrites the page.
pub(crate) fn run(args: &[String]) -> Result<ExitCode> {
    let (binary, names) = match args {
        [flag, file, rest @ ..] if flag == "--binary" => (Some(file), rest),
        _ => (None, args),
    };
    if let Some(unknown) = names.iter().find(|name| !GROUPS.iter().any(|(own, _)| own == name)) {
        bail!("cannot measure `{unknown}`; choose from {}", GROUPS.map(|(own, _)| own).join(", "));
    }
    let wanted = |group: &str| names.is_empty() || names.iter().any(|name| name == group);
    let agents = if wanted("agents") { &AGENTS[..] } else { &[] };
    let bench = Bench {
        path: install::path_with(&[agents, &[&BUN]].concat())?,
        binary: match binary {
            Some(file) => std::fs::canonicalize(file).with_context(|| file.clone())?,
            None => suite::build_binary("release")?,
        },
    };
    let mut rows = Vec::new();
    for (name, measure) in GROUPS.into_iter().filter(|(name, _)| wanted(name)) {
        say(&format!("==> {name}"));
        let measured = measure(&bench).with_context(|| format!("cannot measure {name}"))?;
        say(&table::lines(&measured));
        rows.extend(measured);
    }
    if args.is_empty() {
        table::write_page(&shell::root().join("docs/performance.md"), &rows)?;
    }
    Ok(u8::from(!rows.iter().all(Row::holds)).into())
}
