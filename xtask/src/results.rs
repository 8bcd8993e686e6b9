//! The results page, made from the baselines, so that one cell can be run without the others.

use std::collections::BTreeMap;
use std::path::Path;
use std::process::Command;
use std::{fmt, fs};

use anyhow::{Context, Result, bail};
use serde::Deserialize;

use crate::install::{AGENTS, CLAUDE, OPENCODE, SOURCES, Tool};
use crate::shell::{self, root};
use crate::suite::{Cell, DIRECT_MODEL};

/// What the last run of some cases gave.
#[derive(Clone, Deserialize)]
pub(crate) struct Run {
    /// The scored cases. Those that the baseline does not list passed.
    #[serde(skip)]
    cases: Vec<String>,
    pub(crate) failing: BTreeMap<String, String>,
    /// With a loss's code, or a sentence on why the case is for home alone.
    unsupported: BTreeMap<String, String>,
}

impl Run {
    /// `suite` is the command that plays the cases.
    pub(crate) fn read(mut suite: Command, baseline: &Path) -> Result<Self> {
        #[derive(Deserialize)]
        struct List {
            cases: Vec<Case>,
        }
        #[derive(Clone, Deserialize)]
        struct Case {
            id: String,
            tags: Vec<String>,
        }
        let list = shell::output(suite.args(["--list", "--format", "json"]))?;
        let cases = serde_json::from_str::<List>(&list)?.cases.into_iter();
        let all: Vec<_> = cases.clone().map(|case| case.id).collect();
        let scored = cases.filter(|case| !case.tags.iter().any(|tag| tag == "documented"));
        let text = fs::read(root().join(baseline)).with_context(|| {
            format!("cannot read {}; `cargo xtask matrix` writes it", baseline.display())
        })?;
        let run =
            Self { cases: scored.map(|case| case.id).collect(), ..serde_json::from_slice(&text)? };
        if let Some(id) =
            run.failing.keys().chain(run.unsupported.keys()).find(|id| !all.contains(id))
        {
            bail!("{} is of other cases, such as {id}; play the cell again", baseline.display());
        }
        Ok(run)
    }

    fn passes(&self) -> impl Iterator<Item = &String> {
        let listed = |id| self.failing.contains_key(id) || self.unsupported.contains_key(id);
        self.cases.iter().filter(move |id| !listed(*id))
    }

    /// The loss of each case that one covers.
    fn losses(&self) -> impl Iterator<Item = &String> {
        self.unsupported.values().filter(|note| !note.contains(' '))
    }

    /// How many cases are for home alone, and how many each loss covers.
    fn unsupported_row(&self) -> String {
        let mut counts = BTreeMap::<_, usize>::new();
        self.losses().for_each(|code| *counts.entry(code).or_default() += 1);
        let counts: Vec<_> = counts.iter().map(|(code, n)| format!("`{code}` {n}")).collect();
        let home_only = self.unsupported.len() - self.losses().count();
        format!(
            "{home_only} | {}",
            if counts.is_empty() { "none".into() } else { counts.join(", ") }
        )
    }
}

impl fmt::Display for Run {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let passes = self.passes().count();
        let score = share(passes, passes + self.failing.len());
        write!(
            out,
            "{score}; {}% of all {}",
            percentage(passes, self.cases.len()),
            self.cases.len()
        )
    }
}

/// Rounded down, so that 100% means all.
fn percentage(part: usize, all: usize) -> f64 {
    (part * 1000 / all.max(1)) as f64 / 10.0
}

fn share(part: usize, all: usize) -> String {
    format!("{}% ({part} of {all})", percentage(part, all))
}

/// An agent's row in the table of Claude Code's cases with hookspan and without.
fn compared(agent: &Tool, bridged: &Run, plain: Option<&Run>) -> String {
    let passes = bridged.passes().count();
    let lost = bridged.losses().filter(|code| *code != "no-such-event").count();
    let whole = share(passes, passes + bridged.failing.len() + lost);
    let core = plain.map_or("not run | not run".into(), |plain| {
        let with = bridged.passes().filter(|id| plain.cases.contains(id)).count();
        let label = if agent.name == OPENCODE.name { "sample: " } else { "" };
        format!(
            "{label}{with} of {1} | {label}{} of {1}",
            plain.passes().count(),
            plain.cases.len()
        )
    });
    format!("| {} {} | {whole} | {core} |\n", agent.system(), agent.version())
}

/// `runs` holds every cell, in the order of `Cell::all`. `plain` holds the runs without hookspan,
/// and `direct` the sample on the model of Codex's that calls its tools directly.
pub(crate) fn page(runs: &[(Cell, Run)], plain: &[(&Tool, Run)], direct: &Run) -> String {
    let on =
        |agent: &'static Tool| runs.iter().filter(move |(cell, _)| cell.agent.name == agent.name);
    let dialects = SOURCES.map(|dialect| format!("Hooks of {}", dialect.name)).join(" | ");
    let row = |agent: &'static Tool| {
        let score = |(cell, run): &(Cell, Run)| {
            format!("{}{run}", if cell.is_sample() { "sample: " } else { "" })
        };
        let scores: Vec<_> = on(agent).map(score).collect();
        format!("| {} {} | {} |\n", agent.system(), agent.version(), scores.join(" | "))
    };
    let scores: String = AGENTS.into_iter().map(row).collect();
    let beside = |agent: &'static Tool| {
        plain.iter().find(|(other, _)| other.name == agent.system())?;
        let (_, bridged) = on(agent).find(|(cell, _)| cell.dialect.name == CLAUDE.name)?;
        let own = plain.iter().find(|(other, _)| other.name == agent.name);
        Some(compared(agent, bridged, own.map(|(_, run)| run)))
    };
    let beside: String = AGENTS.into_iter().filter_map(beside).collect();
    let unsupported = |(cell, run): &(Cell, Run)| {
        format!("| {} on {} | {} |\n", cell.dialect.name, cell.agent.name, run.unsupported_row())
    };
    let unsupported: String =
        runs.iter().filter(|(cell, _)| !cell.is_native()).map(unsupported).collect();
    let failures = runs.iter().flat_map(|(cell, run)| {
        run.failing.iter().map(|(id, note)| format!("- `{id}` on {}: {note}\n", cell.agent.name))
    });
    let on_model = |(id, note)| format!("- `{id}` on codex with {DIRECT_MODEL}: {note}\n");
    let failures = failures.chain(direct.failing.iter().map(on_model));
    let failures = Some(failures.collect::<String>())
        .filter(|list| !list.is_empty())
        .unwrap_or_else(|| "None.\n".into());
    format!(
        include_str!("results.md.in"),
        dialects = dialects,
        beside = beside,
        scores = scores,
        model = DIRECT_MODEL,
        direct = direct,
        unsupported = unsupported,
        failures = failures
    )
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn the_page_shows_the_share_of_all_cases_beside_each_score_and_names_every_failure() {
        let unsupported = json!({ "c": "a-loss", "d": "it is for home", "e": "no-such-event" });
        let baseline = json!({ "failing": { "b": "timeout" }, "unsupported": unsupported });
        let cases = ["a", "b", "c", "d", "e"].map(String::from).into();
        let run = Run { cases, ..Run::deserialize(baseline).unwrap() };
        let cells: Vec<_> = Cell::all().map(|cell| (cell, run.clone())).collect();
        let page = page(&cells, &[(AGENTS[6], run.clone())], &run);
        assert!(page.contains("scores 50% (1 of 2)") && page.contains("`b` on codex with gpt-5.5"));
        assert_eq!(page.matches("| 50% (1 of 2); 20% of all 5").count(), 20);
        assert_eq!(page.matches("| sample: 50% (1 of 2); 20% of all 5").count(), 12);
        assert_eq!(page.matches("| 1 | `a-loss` 1, `no-such-event` 1 |").count(), 28);
        assert_eq!(page.matches("- `b` on omp: timeout").count(), 4);
        assert!(page.contains("| copilot 1.0.102 | 33.3% (1 of 3) | 1 of 5 | 1 of 5 |"));
    }
}
