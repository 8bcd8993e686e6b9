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
    /// The real agents to measure.
    hosts: Vec<&'static str>,
}

/// Measures the named groups, where an agent's name stands for its row of `agents`.
/// With none named, measures all and rewrites the page.
pub(crate) fn run(args: &[String]) -> Result<ExitCode> {
    let (binary, names) = match args {
        [flag, file, rest @ ..] if flag == "--binary" => (Some(file), rest),
        _ => (None, args),
    };
    let known = [&GROUPS.map(|(own, _)| own)[..], &agents::HOSTS].concat();
    if let Some(unknown) = names.iter().find(|name| !known.contains(&name.as_str())) {
        bail!("cannot measure `{unknown}`; choose from {}", known.join(", "));
    }
    let is_named = |own: &str| names.is_empty() || names.iter().any(|name| name == own);
    let hosts: Vec<_> =
        agents::HOSTS.into_iter().filter(|host| is_named("agents") || is_named(host)).collect();
    let wanted = |group: &str| is_named(group) || group == "agents" && !hosts.is_empty();
    let agents = AGENTS.into_iter().filter(|agent| hosts.contains(&agent.name));
    let bench = Bench {
        path: install::path_with(&agents.chain([&BUN]).collect::<Vec<_>>())?,
        hosts: hosts.clone(),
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
