//! The totals of a run, which every form of a report takes from here.

use std::collections::BTreeMap;
use std::fmt;

use hookspan_core::System;
use serde::Serialize;

use super::{CaseResult, Status};

/// The counts of a run. Cases tagged `documented` are in `total` and `unscored` alone.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub struct Summary {
    pub(crate) total: usize,
    pub(crate) pass: usize,
    pub(crate) fail: usize,
    pub(crate) unsupported: usize,
    pub(crate) error: usize,
    pub(crate) timeout: usize,
    pub(crate) unscored: usize,
    /// The percentage of passes among the scored, supported cases, if there are any.
    pub score: Option<f64>,
    /// The percentage of passes among all scored cases, supported or not.
    pub(crate) share: Option<f64>,
}

/// The totals of one subject on one dialect's cases.
#[derive(Clone, Debug, Serialize)]
pub struct Totals {
    pub(crate) subject: String,
    pub(crate) version: Option<String>,
    /// Whose cases it played.
    pub dialect: System,
    /// Of all of them.
    pub summary: Summary,
    /// Of each group.
    pub groups: BTreeMap<String, Summary>,
}

/// Rounded down, so that a failure can never show as 100.
fn percentage(part: usize, all: usize) -> Option<f64> {
    (part * 1000).checked_div(all).map(|permille| permille as f64 / 10.0)
}

impl Summary {
    pub(crate) fn of<'a>(results: impl IntoIterator<Item = &'a CaseResult>) -> Self {
        let mut summary = Self::default();
        for result in results {
            summary.total += 1;
            *match result.status {
                _ if !result.scored => &mut summary.unscored,
                Status::Pass => &mut summary.pass,
                Status::Fail => &mut summary.fail,
                Status::Unsupported => &mut summary.unsupported,
                Status::Error => &mut summary.error,
                Status::Timeout => &mut summary.timeout,
            } += 1;
        }
        summary.score = percentage(summary.pass, summary.supported());
        summary.share = percentage(summary.pass, summary.scored());
        summary
    }

    pub(super) fn scored(&self) -> usize {
        self.total - self.unscored
    }

    pub(super) fn supported(&self) -> usize {
        self.scored() - self.unsupported
    }

    pub(super) fn failing(&self) -> usize {
        self.supported() - self.pass
    }

    /// The counts in short, such as `4 of 6, 2 unsupported`.
    #[doc(hidden)]
    pub fn counts(&self) -> String {
        let unsupported =
            (self.unsupported > 0).then(|| format!(", {} unsupported", self.unsupported));
        format!("{} of {}{}", self.pass, self.supported(), unsupported.unwrap_or_default())
    }

    /// The score, and beside it the share of all cases.
    pub(super) fn headline(&self) -> String {
        let score = self.score.map_or_else(|| "no score".into(), |score| format!("score {score}%"));
        format!("{score} ({}% of all {})", self.share.unwrap_or_default(), self.scored())
    }

    /// All the counts, as a phrase.
    pub(super) fn tally(&self) -> String {
        let others = [
            (self.fail, "failed"),
            (self.error, "in error"),
            (self.timeout, "timed out"),
            (self.unsupported, "unsupported"),
            (self.unscored, "unscored"),
        ];
        let others = others.iter().filter(|(count, _)| *count > 0);
        let others: String = others.map(|(count, word)| format!(", {count} {word}")).collect();
        format!("{} of {} passed{others}", self.pass, self.supported())
    }
}

impl fmt::Display for Summary {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "{}: {}", self.tally(), self.headline())
    }
}

impl Totals {
    /// One for each subject and dialect, in the order in which they first appear.
    pub(super) fn of(results: &[CaseResult]) -> Vec<Self> {
        let mut all: Vec<Self> = Vec::new();
        for CaseResult { subject, dialect, subject_version, .. } in results {
            if all.iter().any(|one| (&one.subject, &one.dialect) == (subject, dialect)) {
                continue;
            }
            let own =
                || results.iter().filter(|one| (&one.subject, &one.dialect) == (subject, dialect));
            let mut groups = BTreeMap::<_, Vec<_>>::new();
            own().for_each(|one| groups.entry(one.group().to_owned()).or_default().push(one));
            all.push(Self {
                subject: subject.clone(),
                // Results of several versions have no one version.
                version: subject_version
                    .clone()
                    .filter(|_| own().all(|one| one.subject_version == *subject_version)),
                dialect: *dialect,
                summary: Summary::of(own()),
                groups: groups.into_iter().map(|(name, all)| (name, Summary::of(all))).collect(),
            });
        }
        all
    }

    /// The subject's name with its version.
    pub fn title(&self) -> String {
        format!("{} {}", self.subject, self.version.as_deref().unwrap_or("(version unknown)"))
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::case::sample;
    use crate::report::tests::result;

    fn summary(statuses: &[Status]) -> Summary {
        Summary::of(&statuses.iter().map(|status| result("id", *status)).collect::<Vec<_>>())
    }

    #[test]
    fn crashes_and_timeouts_lower_the_score_and_unsupported_cases_only_the_share() {
        let failing = summary(&[Status::Pass, Status::Fail, Status::Error, Status::Timeout]);
        assert_eq!(failing.score, Some(25.0));
        assert_eq!(
            summary(&[Status::Pass, Status::Unsupported]).to_string(),
            "1 of 1 passed, 1 unsupported: score 100% (50% of all 2)"
        );
        assert_eq!(summary(&[Status::Unsupported]).score, None);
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
        assert_eq!((summary.score, summary.share), (Some(100.0), Some(100.0)));
        assert_eq!((summary.unscored, summary.error), (1, 0));
    }
}
