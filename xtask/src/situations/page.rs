//! Writes the stored results as a section of `docs/results.md`.

use std::collections::BTreeMap;
use std::fmt::Write;

use anyhow::Result;

use super::cell::{Cell, Verdict};
use super::data::{self, Situation};
use super::stored::Results;
use crate::install::AGENTS;

const METHOD: &str = include_str!("method.md.in");

/// The table of situations by agent, with its method and the reasons for the cells that differ.
pub(crate) fn section() -> Result<String> {
    let cases = data::sentinel_cases()?;
    let sentinels = data::sentinel_names(&cases);
    let situations = data::situations()?;
    let results = Results::read()?;
    let mut text = METHOD.replace("{sentinels}", &sentinels.join(", "));
    text += &table(&situations, &results)?;
    text += "\n| Situation | What is arranged |\n|---|---|\n";
    for (name, situation) in &situations {
        writeln!(text, "| `{name}` | {} |", situation.shows)?;
    }
    text += "\n| Situation | On | Detail |\n|---|---|---|\n";
    for (name, _) in &situations {
        let mut agents_by_detail = BTreeMap::<String, Vec<&str>>::new();
        for agent in AGENTS {
            let detail = results.get(name, agent.name).map(|cell| detail(cell, &sentinels));
            if let Some(detail) = detail.filter(|detail| !detail.is_empty()) {
                agents_by_detail.entry(detail).or_default().push(agent.name);
            }
        }
        for (detail, agents) in agents_by_detail {
            let detail = detail.replace('|', "\\|").replace('\n', " ");
            writeln!(text, "| `{name}` | {} | {detail} |", agents.join(", "))?;
        }
    }
    Ok(text)
}

fn table(situations: &[(String, Situation)], results: &Results) -> Result<String> {
    let names = AGENTS.map(|agent| agent.name);
    let mut text = format!("| Situation | {} |\n", names.join(" | "));
    writeln!(text, "|---|{}", "---|".repeat(names.len()))?;
    for (name, _) in situations {
        let cells = names.map(|agent| results.get(name, agent).map_or("not played", label));
        writeln!(text, "| `{name}` | {} |", cells.join(" | "))?;
    }
    Ok(text)
}

pub(super) fn label(cell: &Cell) -> &'static str {
    match cell.verdict {
        Verdict::Home if cell.missed.is_empty() => "all hold",
        Verdict::Home => "some missed",
        Verdict::AsAtHome => "as at home",
        Verdict::StillGuards => "still guards",
        Verdict::Reported => "reported",
        Verdict::Silent => "**silent**",
        Verdict::NotApplicable => "n/a",
        Verdict::NotPlayed => "not played",
        Verdict::Misjudged => "**misjudged**",
        Verdict::Error => "**error**",
    }
}

/// Which of `sentinels` are missed, and the notes.
pub(super) fn detail(cell: &Cell, sentinels: &[&str]) -> String {
    let is_missed = |name: &&str| cell.missed.iter().any(|missed| missed == name);
    let missed = match cell.missed[..] {
        [] => None,
        _ if sentinels.iter().all(is_missed) => Some("Missed: every sentinel.".to_owned()),
        _ => Some(format!("Missed: {}.", cell.missed.join(", "))),
    };
    Vec::from_iter(missed.into_iter().chain(cell.notes.iter().cloned())).join(" ")
}
