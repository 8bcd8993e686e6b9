//! The results of a run, and the score that they add up to.

use std::collections::BTreeMap;
use std::fmt;
use std::path::{Path, PathBuf};

use hookspan_core::System;
use serde::{Deserialize, Serialize};

use crate::bridge::Moved;
use crate::input::{self, JSON_LIMIT};
use crate::{Case, Error, Level, Network, requirement};

/// How a case ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Status {
    /// Every expectation held.
    Pass,
    /// An expectation did not hold.
    Fail,
    /// The subject cannot play the case, and said so.
    Unsupported,
    /// The subject crashed, or the case could not be set up.
    Error,
    /// The deadline passed.
    Timeout,
}

impl Status {
    /// Whether this counts against the subject.
    pub fn is_failure(self) -> bool {
        !matches!(self, Self::Pass | Self::Unsupported)
    }
}

impl fmt::Display for Status {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.pad(match self {
            Self::Pass => "pass",
            Self::Fail => "fail",
            Self::Unsupported => "unsupported",
            Self::Error => "error",
            Self::Timeout => "timeout",
        })
    }
}

/// An expectation that did not hold.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Mismatch {
    /// The expectation, as the case writes it.
    pub expected: String,
    /// What was there instead.
    pub observed: String,
}

/// The result of one case on one subject.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[non_exhaustive]
pub struct CaseResult {
    /// The case's id.
    pub id: String,
    /// The case's dialect.
    pub dialect: System,
    /// The subject's name.
    pub subject: String,
    /// How it ended.
    pub status: Status,
    /// The case's level.
    pub level: Level,
    /// False for a case tagged `documented`, which changes neither the score nor the exit code.
    pub scored: bool,
    /// The id of the requirement that the case tests.
    pub requirement: String,
    /// What the case shows.
    pub shows: String,
    /// How long it took.
    pub seconds: f64,
    /// Why it is unsupported, an error or a timeout.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reason: Option<String>,
    /// The code of the reported loss that makes it unsupported.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub loss: Option<String>,
    /// The expectations that did not hold.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub mismatches: Vec<Mismatch>,
    /// The case's folder, if it was kept.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub folder: Option<PathBuf>,
    /// The grades and loss codes that `migrate` gave.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(crate) migration: Vec<Moved>,
}

impl CaseResult {
    /// A result that is an error until something shows otherwise.
    pub(crate) fn new(case: &Case, subject: &str) -> Self {
        Self {
            id: case.id.clone(),
            dialect: case.dialect,
            subject: subject.into(),
            status: Status::Error,
            level: case.level,
            scored: !case.is_documented(),
            requirement: case.requirement.clone(),
            shows: case.shows.clone(),
            seconds: 0.0,
            reason: None,
            loss: None,
            mismatches: Vec::new(),
            folder: None,
            migration: Vec::new(),
        }
    }

    pub(crate) fn excuse(&mut self, code: String) {
        self.status = Status::Unsupported;
        self.reason = Some(format!("`migrate` reports the loss {code}"));
        self.loss = Some(code);
    }

    /// The reason, and each expectation that failed, as labelled lines.
    pub fn details(&self) -> Vec<(&'static str, String)> {
        let mut details = Vec::new();
        if self.status.is_failure() {
            let id = &self.requirement;
            let quoted =
                requirement::text(id).map_or_else(|| id.clone(), |text| format!("{id}: {text}"));
            details.extend([("requirement", quoted), ("case", self.shows.clone())]);
        }
        details.extend(self.reason.clone().map(|reason| ("reason", reason)));
        for mismatch in self.mismatches.iter().filter(|_| self.status.is_failure()) {
            details.extend([
                ("expected", mismatch.expected.clone()),
                ("observed", mismatch.observed.clone()),
            ]);
        }
        details
    }

    /// The shell command that plays this case again and keeps its folder. `cases` is the folder that it came from.
    pub fn rerun(&self, cases: Option<&Path>) -> String {
        let folder = cases.map(Path::to_string_lossy);
        let mut words = vec!["hookspan", "conformance", "--subject", &self.subject];
        words.extend(["--dialect", self.dialect.name()]);
        // Without the flag, that name means the agent's profile.
        let is_bridged = crate::subject::is_profile(&self.subject) && !self.migration.is_empty();
        words.extend(is_bridged.then_some("--bridged"));
        words.extend(folder.iter().flat_map(|folder| ["--cases", folder]));
        words.extend(["--keep", &self.id]);
        shlex::try_join(words.iter().copied()).unwrap_or_else(|_| words.join(" "))
    }

    /// Whether this result counts against the subject.
    pub fn is_failure(&self) -> bool {
        self.scored && self.status.is_failure()
    }
}

/// The counts of a run. Cases tagged `documented` are in `total` and `unscored` alone.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Summary {
    /// All cases that were selected.
    pub total: usize,
    /// Cases that passed.
    pub pass: usize,
    /// Cases in which an expectation did not hold.
    pub fail: usize,
    /// Cases that the subject cannot play.
    pub unsupported: usize,
    /// Cases that ended in an error.
    pub error: usize,
    /// Cases that ran out of time.
    pub timeout: usize,
    /// Cases that stay out of the score.
    pub unscored: usize,
    /// The percentage of passes among the scored, supported cases, if there are any.
    pub score: Option<f64>,
}

impl Summary {
    pub(crate) fn of(results: &[CaseResult]) -> Self {
        let mut summary = Self { total: results.len(), ..Self::default() };
        for result in results {
            *match result.status {
                _ if !result.scored => &mut summary.unscored,
                Status::Pass => &mut summary.pass,
                Status::Fail => &mut summary.fail,
                Status::Unsupported => &mut summary.unsupported,
                Status::Error => &mut summary.error,
                Status::Timeout => &mut summary.timeout,
            } += 1;
        }
        let judged = summary.total - summary.unscored - summary.unsupported;
        // Rounded down, so that a failure can never show as 100.
        summary.score =
            (summary.pass * 1000).checked_div(judged).map(|permille| permille as f64 / 10.0);
        summary
    }
}

/// A whole run, in the form that `--format json` prints.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Report {
    /// The version of hookspan, which the suite is part of.
    pub suite_version: &'static str,
    /// What the subject could reach.
    pub network: Network,
    /// The counts and the score.
    pub summary: Summary,
    /// Each case's result.
    pub cases: Vec<CaseResult>,
}

impl Report {
    /// Adds up `cases`.
    pub fn new(cases: Vec<CaseResult>, network: Network) -> Self {
        Self {
            suite_version: env!("CARGO_PKG_VERSION"),
            network,
            summary: Summary::of(&cases),
            cases,
        }
    }

    /// Adds up the JSON reports of several shards or subjects. A later result replaces one of the same case and subject.
    pub fn merge(files: &[PathBuf]) -> Result<Self, Error> {
        #[derive(Deserialize)]
        struct Stored {
            #[serde(rename = "suite_version")]
            _version: ThisVersion,
            network: Network,
            cases: Vec<CaseResult>,
        }
        let (mut cases, mut places, mut network) = (Vec::new(), BTreeMap::new(), Network::Loopback);
        for file in files {
            let stored: Stored = serde_json::from_str(&input::text(file, JSON_LIMIT)?)
                .map_err(|error| Error::json(file, &error))?;
            if stored.network != Network::Loopback {
                network = stored.network;
            }
            for result in stored.cases {
                let key = (result.id.clone(), result.subject.clone());
                let place = *places.entry(key).or_insert(cases.len());
                match cases.get_mut(place) {
                    Some(earlier) => *earlier = result,
                    None => cases.push(result),
                }
            }
        }
        Ok(Self::new(cases, network))
    }
}

/// The results of another version's cases cannot be added to these.
#[derive(Deserialize)]
#[serde(try_from = "String")]
struct ThisVersion;

impl TryFrom<String> for ThisVersion {
    type Error = String;

    fn try_from(version: String) -> Result<Self, String> {
        let own = env!("CARGO_PKG_VERSION");
        let other =
            || format!("this report is of suite {version}, and this hookspan has suite {own}");
        (version == own).then_some(Self).ok_or_else(other)
    }
}

#[cfg(test)]
pub(crate) mod tests {
    use serde_json::json;

    use super::*;
    use crate::case::sample;

    pub(crate) fn result(id: &str, status: Status) -> CaseResult {
        CaseResult {
            id: id.into(),
            status,
            ..CaseResult::new(&sample(json!({})).unwrap(), "subject")
        }
    }

    fn score(statuses: &[Status]) -> Option<f64> {
        Summary::of(&statuses.iter().map(|status| result("id", *status)).collect::<Vec<_>>()).score
    }

    #[test]
    fn crashes_and_timeouts_lower_the_score_and_unsupported_cases_do_not() {
        assert_eq!(
            score(&[Status::Pass, Status::Fail, Status::Error, Status::Timeout]),
            Some(25.0)
        );
        assert_eq!(score(&[Status::Pass, Status::Unsupported]), Some(100.0));
        assert_eq!(score(&[Status::Unsupported]), None);
    }

    #[test]
    fn one_failure_among_many_never_rounds_up_to_100() {
        let mut results = vec![result("id", Status::Pass); 9999];
        results.push(result("id", Status::Fail));
        assert_eq!(Summary::of(&results).score, Some(99.9));
    }

    #[test]
    fn documented_cases_stay_out_of_the_score() {
        let documented =
            CaseResult::new(&sample(json!({ "tags": ["documented"] })).unwrap(), "subject");
        let summary = Summary::of(&[documented, result("id", Status::Pass)]);
        assert_eq!((summary.score, summary.unscored, summary.error), (Some(100.0), 1, 0));
    }
}
