//! `cargo xtask bench`: measures speed and memory as ratios, whose two sides take turns in one run.

mod agents;
mod dialogue;
mod events;
mod growth;
mod late;
mod memory;
mod migrate;
mod race;
mod scene;
mod table;

use std::ffi::OsString;
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Context, Result, ensure};
pub(crate) use memory::report_peak;

use self::table::Row;
use crate::install::{self, AGENTS, BUN, Tool};
use crate::shell::{self, say};
use crate::suite;

const HOSTS: [&str; 7] = ["claude", "aru", "omp", "codex", "opencode", "copilot", "gemini"];

/// A part of the table.
struct Group {
    name: &'static str,
    measure: Measure,
}

enum Measure {
    Once(fn(&Bench) -> Result<Vec<Row>>),
    /// `GROUP:HOST` selects one of these rows.
    ForEachHost(fn(&Bench, &'static str) -> Result<Row>),
}

const GROUPS: [Group; 7] = [
    Group { name: "agents", measure: Measure::ForEachHost(agents::fifty_calls) },
    Group { name: "events", measure: Measure::Once(events::beside_the_peer) },
    Group { name: "rules", measure: Measure::Once(events::with_rules) },
    Group { name: "late", measure: Measure::ForEachHost(late::call) },
    Group { name: "migrate", measure: Measure::Once(migrate::tenfold) },
    Group { name: "growth", measure: Measure::Once(growth::tenfold) },
    Group { name: "memory", measure: Measure::Once(memory::over_a_session) },
];

/// What every measurement runs with.
struct Bench {
    binary: PathBuf,
    path: OsString,
    /// Whether to use few rounds and small sizes, which give no figures worth keeping.
    is_quick: bool,
}

impl Bench {
    /// A number of rounds or a size, which a quick run cuts to a fiftieth.
    fn scaled(&self, full: usize) -> usize {
        if self.is_quick { full.div_ceil(50) } else { full }
    }
}

fn require_known(name: &str) -> Result<()> {
    let is_known = GROUPS.iter().any(|group| match (name.split_once(':'), &group.measure) {
        (None, _) => name == group.name,
        (Some((own, host)), Measure::ForEachHost(_)) => own == group.name && HOSTS.contains(&host),
        (Some(_), Measure::Once(_)) => false,
    });
    let groups = GROUPS.map(|group| group.name).join(", ");
    ensure!(is_known, "cannot measure `{name}`; choose from {groups}, agents:HOST and late:HOST");
    Ok(())
}

/// Measures the named rows. If none is named, measures all and rewrites the page.
pub(crate) fn run(args: &[String]) -> Result<ExitCode> {
    let mut binary = None;
    let mut is_quick = false;
    let mut names = Vec::new();
    let mut args = args.iter();
    while let Some(arg) = args.next() {
        match arg.as_str() {
            "--binary" => {
                let file = args.next().context("`--binary` needs a file")?;
                binary = Some(std::fs::canonicalize(file).with_context(|| file.clone())?);
            }
            "--quick" => is_quick = true,
            host if HOSTS.contains(&host) => names.push(format!("agents:{host}")),
            name => {
                require_known(name)?;
                names.push(name.to_owned());
            }
        }
    }
    let is_wanted = |name: &str| names.is_empty() || names.iter().any(|named| named == name);
    let is_wanted_on =
        |group: &str, host: &str| is_wanted(group) || is_wanted(&format!("{group}:{host}"));
    let is_played =
        |agent: &&Tool| HOSTS.contains(&agent.name) && is_wanted_on("agents", agent.name);
    let tools: Vec<_> = AGENTS.into_iter().filter(is_played).chain([&BUN]).collect();
    let bench = Bench {
        path: install::path_with(&tools)?,
        binary: binary.map_or_else(|| suite::build_binary("release"), Ok)?,
        is_quick,
    };
    let mut rows = Vec::new();
    let mut add = |name: &str, measured: Result<Vec<Row>>| {
        let measured = measured.with_context(|| format!("cannot measure {name}"))?;
        say(table::lines(&measured).trim_end());
        rows.extend(measured);
        anyhow::Ok(())
    };
    for Group { name, measure } in GROUPS {
        match measure {
            Measure::Once(measure) if is_wanted(name) => add(name, measure(&bench))?,
            Measure::Once(_) => {}
            Measure::ForEachHost(measure) => {
                for host in HOSTS.into_iter().filter(|host| is_wanted_on(name, host)) {
                    add(&format!("{name}:{host}"), measure(&bench, host).map(|row| vec![row]))?;
                }
            }
        }
    }
    if names.is_empty() && !is_quick {
        table::write_page(&shell::root().join("docs/performance.md"), &rows)?;
    }
    Ok(u8::from(!is_quick && !rows.iter().all(Row::holds)).into())
}
