//! Writes `docs/results.md` from the stored results. Only a result of the case as it is now counts as played.

use std::collections::BTreeMap;
use std::fmt;

use super::run::{DIRECT_MODEL, Results, Run, State};
use super::stored::Outcome;
use crate::install::{AGENTS, CLAUDE, SOURCES, Tool};

/// A run's scored cases, each in one of these counts.
#[derive(Default)]
pub(super) struct Counts {
    pass: usize,
    loss: usize,
    fail: usize,
    edited: usize,
    unplayed: usize,
    home_only: usize,
    unplayable: usize,
}

impl Counts {
    pub(super) fn of(results: &Results) -> Self {
        let mut counts = Self::default();
        for case in results.cases.iter().filter(|case| case.scored) {
            let count = match results.state(case) {
                // The case itself says so, whether or not it was played.
                _ if case.home_only && results.run.is_bridged() => &mut counts.home_only,
                State::Edited => &mut counts.edited,
                State::Unplayed => &mut counts.unplayed,
                State::Played(entry) => match entry.outcome {
                    Outcome::Pass => &mut counts.pass,
                    Outcome::Loss => &mut counts.loss,
                    Outcome::HomeOnly => &mut counts.home_only,
                    Outcome::Unplayable => &mut counts.unplayable,
                    Outcome::Fail | Outcome::Error | Outcome::Timeout => &mut counts.fail,
                },
            };
            *count += 1;
        }
        counts
    }

    /// The cases that the passes are measured against.
    fn total(&self) -> usize {
        self.pass + self.loss + self.fail + self.edited + self.unplayed
    }

    fn is_unplayed(&self) -> bool {
        self.unplayed == self.total()
    }
}

impl fmt::Display for Counts {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.is_unplayed() {
            return write!(out, "{} not played", self.unplayed);
        }
        write!(out, "{} of {}", self.pass, self.total())?;
        let others = [(self.fail, "fail"), (self.edited, "edited"), (self.unplayed, "not played")];
        for (count, label) in others.into_iter().filter(|(count, _)| *count > 0) {
            write!(out, ", {count} {label}")?;
        }
        Ok(())
    }
}

fn title(agent: &Tool) -> String {
    let name = match agent.system() {
        "claude" => "Claude Code",
        "aru" => "Aru",
        "codex" => "Codex",
        "copilot" => "Copilot CLI",
        "gemini" => "Gemini CLI",
        same => same,
    };
    format!("{name} {}", agent.version())
}

/// The sentences that open the page, for Claude Code's cases on one other agent.
fn headline(results: &Results) -> String {
    let counts = Counts::of(results);
    let agent = title(results.run.agent());
    if counts.is_unplayed() {
        return format!("- Claude Code's cases have not been played on {agent}.");
    }
    let mut text = format!(
        "- After migration, **{} of {}** Claude Code cases pass on {agent}.",
        counts.pass,
        counts.total()
    );
    if counts.loss > 0 && counts.pass + counts.loss == counts.total() {
        return format!("{text} `migrate` warns of the other {}.", counts.loss);
    }
    let others = [
        (counts.loss, "Failing, with a warning from `migrate`"),
        (counts.fail, "Failing, without a warning"),
        (counts.edited, "Edited since they were played"),
        (counts.unplayed, "Not played"),
    ];
    for (count, label) in others.into_iter().filter(|(count, _)| *count > 0) {
        text += &format!(" {label}: {count}.");
    }
    text
}

fn cell<'a>(all: &'a [Results], dialect: &Tool, agent: &Tool) -> Option<&'a Results> {
    all.iter().find(|results| {
        matches!(results.run, Run::Cell(cell) if cell.dialect.name == dialect.name && cell.agent.name == agent.name)
    })
}

fn agent_row(all: &[Results], agent: &Tool) -> String {
    let figure = |results: &Results| match results.run {
        Run::Cell(cell) if cell.is_sample() => format!("sample: {}", Counts::of(results)),
        _ => Counts::of(results).to_string(),
    };
    let cells = SOURCES.into_iter().filter_map(|dialect| cell(all, dialect, agent));
    format!("| {} | {} |", title(agent), Vec::from_iter(cells.map(figure)).join(" | "))
}

/// Compares a run without hookspan with the same cases after migration. Every one of them counts on both sides.
fn comparison_row(all: &[Results], alone: &Results) -> Option<String> {
    let Run::Alone(agent) = alone.run else { return None };
    let cases: Vec<_> = alone.cases.iter().filter(|case| case.scored).collect();
    let figure = |results: &Results| {
        let played = results.played().filter(|(case, _)| cases.iter().any(|it| it.id == case.id));
        let outcomes: Vec<_> = played.map(|(_, entry)| entry.outcome).collect();
        let passes = outcomes.iter().filter(|outcome| **outcome == Outcome::Pass).count();
        match cases.len() - outcomes.len() {
            0 => format!("{passes} of {}", cases.len()),
            due if outcomes.is_empty() => format!("{due} not played"),
            due => format!("{passes} of {}, {due} edited or not played", cases.len()),
        }
    };
    let bridged = cell(all, &CLAUDE, agent)?;
    Some(format!("| {} | {} | {} |", title(agent), figure(bridged), figure(alone)))
}

/// How often each note occurs among the results with this outcome.
fn notes(results: &Results, outcome: Outcome) -> BTreeMap<&str, usize> {
    let mut counts = BTreeMap::new();
    for (_, entry) in results.played().filter(|(case, it)| case.scored && it.outcome == outcome) {
        *counts.entry(entry.note.as_deref().unwrap_or_default()).or_default() += 1;
    }
    counts
}

fn breakdown_row(results: &Results) -> String {
    let counts = Counts::of(results);
    let losses = notes(results, Outcome::Loss).into_iter();
    let losses: Vec<_> = losses.map(|(code, count)| format!("`{code}` {count}")).collect();
    format!(
        "| {} | {} | {} | {} | {} |",
        results.run.name(),
        counts.home_only,
        counts.unplayable,
        counts.edited + counts.unplayed,
        losses.join(", ")
    )
}

/// The reasons for which the harness could not play a case, each with its count over all runs.
fn harness_limits(all: &[Results]) -> Vec<String> {
    let mut counts = BTreeMap::<_, usize>::new();
    let with_hookspan = all.iter().filter(|results| !matches!(results.run, Run::Alone(_)));
    for (reason, count) in with_hookspan.flat_map(|results| notes(results, Outcome::Unplayable)) {
        *counts.entry(reason).or_default() += count;
    }
    counts.iter().map(|(reason, count)| format!("- {reason}: {count}")).collect()
}

/// A line for each case that fails, or whose result is worse than it was.
pub(super) fn faults(results: &Results) -> Vec<String> {
    let mut lines = Vec::new();
    for (case, entry) in results.played() {
        let line = format!("- `{}` in {}: {}", case.id, results.run.name(), entry.outcome.name());
        match entry.was {
            Some(was) => lines.push(format!("{line}, was {}", was.name())),
            None if results.is_fault(case, entry) => lines.push(line),
            None => {}
        }
    }
    lines
}

/// A line for each case that passed although it names a loss that `migrate` reported.
pub(super) fn stale_excuses(results: &Results) -> Vec<String> {
    let passes = results.played().filter(|(_, entry)| entry.outcome == Outcome::Pass);
    let stale = passes.filter_map(|(case, entry)| Some((&case.id, entry.note.as_ref()?)));
    let run = results.run.name();
    stale
        .map(|(id, code)| format!("- `{id}` in {run}: passes, but is excused by `{code}`"))
        .collect()
}

fn lines(lines: impl IntoIterator<Item = String>) -> String {
    let lines = Vec::from_iter(lines);
    if lines.is_empty() {
        "None among the cases that were played.".into()
    } else {
        lines.join("\n")
    }
}

pub(super) fn text(all: &[Results]) -> String {
    let bridged = || all.iter().filter(|results| results.run.is_bridged());
    let of_claude = AGENTS.into_iter().filter_map(|agent| cell(all, &CLAUDE, agent));
    let direct = all.iter().find(|results| matches!(results.run, Run::DirectModel));
    format!(
        include_str!("page.md.in"),
        headlines = lines(of_claude.filter(|results| results.run.is_bridged()).map(headline)),
        dialects = SOURCES.map(|dialect| format!("Hooks of {}", title(dialect))).join(" | "),
        agents = lines(AGENTS.map(|agent| agent_row(all, agent))),
        model = DIRECT_MODEL,
        direct = direct.map(Counts::of).unwrap_or_default(),
        comparisons = lines(all.iter().filter_map(|alone| comparison_row(all, alone))),
        breakdown = lines(bridged().map(breakdown_row)),
        limits = lines(harness_limits(all)),
        faults = lines(all.iter().flat_map(faults)),
        stale = lines(all.iter().flat_map(stale_excuses)),
    )
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::install::CODEX;
    use crate::matrix::run::Case;
    use crate::matrix::stored::tests::stored;
    use crate::suite::Cell;

    /// Each case's id is one letter, and its digest is `now`. `V` stands for the pinned version.
    fn page(ids: &str, lines: &[&str]) -> String {
        let case = |id: char| Case {
            id: id.into(),
            digest: "now".into(),
            scored: true,
            home_only: id == 'h',
        };
        let lines = Vec::from_iter(lines.iter().map(|line| line.replace('V', CODEX.version())));
        let results = Results {
            run: Run::Cell(Cell { dialect: &CLAUDE, agent: &CODEX }),
            cases: ids.chars().map(case).collect(),
            stored: stored(&Vec::from_iter(lines.iter().map(String::as_str))),
        };
        text(&[results]).replace(CODEX.version(), "V")
    }

    #[test]
    fn a_loss_counts_against_hookspan_and_a_limit_of_the_harness_is_apart_from_home_only() {
        let lines = [
            "a\tpass\tnow\tV\t\tneedless",
            "b\tloss\tnow\tV\t\ta-loss",
            "c\tunplayable\tnow\tV\t\tno interrupts",
            "d\tunplayable\tnow\tV\t\tno interrupts",
        ];
        let page = page("abcdh", &lines);
        for wanted in [
            "**1 of 2** Claude Code cases pass on Codex V. `migrate` warns of the other 1.",
            "| claude-on-codex | 1 | 2 | 0 | `a-loss` 1 |",
            "- no interrupts: 2",
            "`a` in claude-on-codex: passes, but is excused by `needless`",
        ] {
            assert!(page.contains(wanted), "{wanted}\n{page}");
        }
    }

    #[test]
    fn a_pass_counts_only_for_the_present_case_on_the_pinned_version() {
        let lines = [
            "a\tpass\tnow\tV",
            "b\tpass\tolder\tV",
            "c\tpass\tnow\t0.1",
            "d\tpass",
            "e\tfail\tnow\tV\tpass",
        ];
        let partly = page("abcdef", &lines);
        assert!(
            partly.contains("| Codex V | 1 of 6, 1 fail, 1 edited, 3 not played |"),
            "{partly}"
        );
        assert!(partly.contains("`e` in claude-on-codex: fail, was pass"), "{partly}");
        assert!(page("d", &lines).contains("have not been played on Codex V"));
    }
}
