//! The results page, made from the suite's JSON reports.

use std::collections::BTreeMap;
use std::fmt;

use serde::Deserialize;

use crate::install::{AGENTS, CLAUDE, SOURCES, Tool};
use crate::suite::Cell;

#[derive(Deserialize)]
pub(crate) struct Report {
    suite_version: String,
    pub(crate) summary: Summary,
    cases: Vec<CaseResult>,
}

#[derive(Deserialize)]
pub(crate) struct Summary {
    total: usize,
    pass: usize,
    unsupported: usize,
    unscored: usize,
    score: Option<f64>,
}

#[derive(Deserialize)]
pub(crate) struct CaseResult {
    pub(crate) id: String,
    pub(crate) status: String,
    scored: bool,
    loss: Option<String>,
}

impl Report {
    pub(crate) fn failures(&self) -> impl Iterator<Item = &CaseResult> {
        self.cases
            .iter()
            .filter(|case| case.scored && !["pass", "unsupported"].contains(&&*case.status))
    }

    /// The unsupported cases, counted by loss code and then all the others.
    fn unsupported(&self) -> (String, usize) {
        let mut counts = BTreeMap::<_, usize>::new();
        for case in self.cases.iter().filter(|case| case.scored && case.status == "unsupported") {
            *counts.entry(case.loss.as_deref()).or_default() += 1;
        }
        let home_only = counts.remove(&None).unwrap_or(0);
        let losses: Vec<_> = counts
            .iter()
            .filter_map(|(code, count)| Some(format!("`{}` {count}", (*code)?)))
            .collect();
        (if losses.is_empty() { "none".into() } else { losses.join(", ") }, home_only)
    }
}

impl fmt::Display for Summary {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let played = self.total - self.unscored - self.unsupported;
        let score = self.score.map_or_else(|| "no score".into(), |score| format!("{score}%"));
        write!(out, "{score} ({} of {played}), {} unsupported", self.pass, self.unsupported)
    }
}

/// An agent's row in the table of Claude Code's cases with hookspan and without.
fn compared(agent: &Tool, bridged: &Report, plain: Option<&Report>) -> String {
    let count = |test: &dyn Fn(&CaseResult) -> bool| {
        bridged.cases.iter().filter(|case| case.scored && test(case)).count()
    };
    let passes = count(&|case| case.status == "pass");
    let all = count(&|case| {
        case.status != "unsupported"
            || case.loss.as_ref().is_some_and(|loss| loss != "no-such-event")
    });
    let sample = plain.map_or("not run | not run".into(), |plain| {
        let with =
            count(&|case| case.status == "pass" && plain.cases.iter().any(|one| one.id == case.id));
        format!("{with} of {1} | {} of {1}", plain.summary.pass, plain.summary.total)
    });
    let share = (passes * 1000 / all.max(1)) as f64 / 10.0;
    format!(
        "| {} {} | {share}% ({passes} of {all}) | {sample} |\n",
        agent.system(),
        agent.version()
    )
}

/// `reports` holds every cell, in the order of `Cell::all`. `plain` holds the runs without hookspan.
pub(crate) fn page(reports: &[(Cell, Report)], plain: &[(&Tool, Report)]) -> String {
    let version = reports.first().map_or("", |(_, report)| &report.suite_version);
    let on = |agent: &'static Tool| {
        reports.iter().filter(move |(cell, _)| cell.agent.name == agent.name)
    };
    let dialects = SOURCES.map(|dialect| format!("Hooks of {}", dialect.name)).join(" | ");
    let row = |agent: &'static Tool| {
        let score = |(cell, report): &(Cell, Report)| {
            format!("{}{}", if cell.is_sample() { "sample: " } else { "" }, report.summary)
        };
        let scores: Vec<_> = on(agent).map(score).collect();
        format!("| {} {} | {} |\n", agent.system(), agent.version(), scores.join(" | "))
    };
    let scores: String = AGENTS.into_iter().map(row).collect();
    let beside = |agent: &'static Tool| {
        plain.iter().find(|(other, _)| other.name == agent.system())?;
        let (_, bridged) = on(agent).find(|(cell, _)| cell.dialect.name == CLAUDE.name)?;
        let own = plain.iter().find(|(other, _)| other.name == agent.name);
        Some(compared(agent, bridged, own.map(|(_, report)| report)))
    };
    let beside: String = AGENTS.into_iter().filter_map(beside).collect();
    let unsupported = |(cell, report): &(Cell, Report)| {
        let (losses, home_only) = report.unsupported();
        format!("| {} on {} | {home_only} | {losses} |\n", cell.dialect.name, cell.agent.name)
    };
    let unsupported: String =
        reports.iter().filter(|(cell, _)| !cell.is_native()).map(unsupported).collect();
    let failures = reports.iter().flat_map(|(cell, report)| {
        report
            .failures()
            .map(|case| format!("- `{}` on {}: {}\n", case.id, cell.agent.name, case.status))
    });
    let failures = Some(failures.collect::<String>())
        .filter(|list| !list.is_empty())
        .unwrap_or_else(|| "None.\n".into());
    format!(
        include_str!("results.md.in"),
        version = version,
        dialects = dialects,
        beside = beside,
        scores = scores,
        unsupported = unsupported,
        failures = failures
    )
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn the_page_shows_unsupported_cases_beside_each_score_and_names_every_failure() {
        let case = |id, status, loss: Option<&str>| json!({ "id": id, "status": status, "scored": true, "loss": loss });
        let cases = [
            case("a", "pass", None),
            case("b", "timeout", None),
            case("c", "unsupported", Some("L1")),
            case("d", "unsupported", None),
        ];
        let summary =
            json!({ "total": 4, "pass": 1, "unsupported": 2, "unscored": 0, "score": 50.0 });
        let report = json!({ "suite_version": "1", "summary": summary, "cases": cases });
        let report = || Report::deserialize(&report).unwrap();
        let cells: Vec<_> = Cell::all().map(|cell| (cell, report())).collect();
        let page = page(&cells, &[(AGENTS[6], report())]);
        assert_eq!(page.matches("| 50% (1 of 2), 2 unsupported").count(), 20);
        assert_eq!(page.matches("| sample: 50% (1 of 2), 2 unsupported").count(), 12);
        assert_eq!(page.matches("| 1 | `L1` 1 |").count(), 28);
        assert_eq!(page.matches("- `b` on omp: timeout").count(), 4);
        assert!(page.contains("| copilot 1.0.102 | 33.3% (1 of 3) | 1 of 4 | 1 of 4 |"));
    }
}
