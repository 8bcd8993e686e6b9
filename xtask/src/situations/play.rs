//! Plays the sentinel cases on one agent in several situations, and reads what happened in each.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use serde::Deserialize;
use serde_json::Value;

use super::data::Situation;
use crate::install::{CLAUDE, Tool};
use crate::shell::{self, say};
use crate::suite::Suite;

/// What happened in one situation on one agent.
#[derive(Clone, Default)]
pub(super) struct Outcome {
    /// Why the sentinels could not be judged.
    pub(super) obstacle: Option<Obstacle>,
    /// The sentinels that did not hold, each with what was seen instead.
    pub(super) missed: BTreeMap<String, String>,
    /// The problems that `status` lists, and the losses for which `migrate` grades a hook down.
    pub(super) reports: BTreeSet<String>,
    /// What `hookspan verify` said in the same folder.
    pub(super) verified: Option<Verified>,
}

#[derive(Clone, Deserialize)]
pub(super) struct Verified {
    pub(super) verdict: String,
    pub(super) seen: String,
}

#[derive(Clone)]
pub(super) enum Obstacle {
    /// `migrate` failed, or reported a loss that the case names as an excuse.
    Refused(String),
    /// This machine or this agent cannot play the case.
    Unsupported(String),
    /// The agent crashed, the set-up failed, or the time ran out.
    Error(String),
}

/// The parts of the suite's report that matter here.
#[derive(Deserialize)]
struct Report {
    cases: Vec<CaseResult>,
}

#[derive(Deserialize)]
struct CaseResult {
    id: String,
    status: String,
    reason: Option<String>,
    loss: Option<String>,
    folder: Option<PathBuf>,
    #[serde(default)]
    mismatches: Vec<Mismatch>,
    #[serde(default)]
    migration: Vec<Moved>,
    health: Option<Health>,
    verified: Option<Verified>,
}

#[derive(Deserialize)]
struct Mismatch {
    expected: String,
    observed: String,
}

#[derive(Deserialize)]
struct Moved {
    losses: Vec<Loss>,
}

#[derive(Deserialize)]
struct Loss {
    code: String,
    grade: String,
}

#[derive(Deserialize)]
struct Health {
    problems: Vec<String>,
}

impl Outcome {
    fn add(&mut self, result: CaseResult) {
        let reason = result.reason.unwrap_or_default();
        match &*result.status {
            "pass" | "fail" => {}
            // The case was played, and the loss is judged like any other report.
            _ if result.loss.is_some() && !result.mismatches.is_empty() => {}
            _ if result.loss.is_some() => self.obstacle = Some(Obstacle::Refused(reason)),
            "unsupported" => self.obstacle = Some(Obstacle::Unsupported(reason)),
            _ => self.obstacle = Some(Obstacle::Error(reason)),
        }
        for Mismatch { expected, observed } in result.mismatches {
            let written: Value = serde_json::from_str(&expected).unwrap_or_default();
            match written["name"].as_str() {
                Some(name) => _ = self.missed.entry(name.into()).or_insert(observed),
                None if result.migration.is_empty() && expected.contains("`migrate`") => {
                    self.obstacle = Some(Obstacle::Refused(format!("`migrate` fails: {observed}")));
                }
                None => self.obstacle = Some(Obstacle::Error(format!("expected: {expected}"))),
            }
        }
        self.verified = result.verified.or(self.verified.take());
        let losses = result.migration.into_iter().flat_map(|hook| hook.losses);
        for Loss { code, grade } in losses.filter(|loss| loss.grade != "adapted") {
            self.reports.insert(format!("`migrate` reports the loss {code} ({grade})"));
        }
        self.reports.extend(result.health.into_iter().flat_map(|health| health.problems));
    }
}

/// Plays sentinel cases through the conformance suite.
pub(super) struct Player<'a> {
    pub(super) suite: &'a Suite,
    pub(super) cases: &'a [(String, Value)],
    /// More arguments for the suite.
    pub(super) flags: &'a [String],
}

impl Player<'_> {
    /// The outcome of each situation by name. Passes are noted in `journal`, and taken from there.
    pub(super) fn play(
        &self,
        agent: &Tool,
        situations: &[&(String, Situation)],
        journal: &Path,
    ) -> Result<BTreeMap<String, Outcome>> {
        let folder = tempfile::tempdir()?;
        for (name, situation) in situations.iter().filter(|(_, one)| one.is_played_on(agent)) {
            let group = folder.path().join(CLAUDE.name).join(name);
            fs::create_dir_all(&group)?;
            for (file, case) in self.cases {
                fs::write(group.join(format!("{file}.json")), situation.apply(case).to_string())?;
            }
        }
        let mut command = self.suite.bridged(CLAUDE.name, agent)?;
        command.args(["--format", "json", "--cases"]).arg(folder.path());
        command.arg("--resume").arg(journal).args(self.flags);
        // The exit code only says whether a sentinel was missed, which may be as at home.
        let (_, report) = shell::capture(&mut command)?;
        let report: Report = serde_json::from_str(&report)
            .with_context(|| format!("the suite gave no report on {}", agent.name))?;
        let mut outcomes = BTreeMap::<String, Outcome>::new();
        for result in report.cases {
            let name = result.id.split('/').nth(1).unwrap_or_default().to_owned();
            if let Some(kept) = &result.folder {
                say(&format!("    {name} is kept in {}", kept.display()));
            }
            outcomes.entry(name).or_default().add(result);
        }
        Ok(outcomes)
    }
}
