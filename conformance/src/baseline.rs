//! The failures that a subject is known to have. A baseline changes a run's exit code, never its score.

use std::collections::BTreeMap;
use std::fs;
use std::io::Write;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use serde::{Deserialize, Serialize};

use crate::input::{self, JSON_LIMIT};
use crate::{CaseResult, Error, Status, Suite};

const FORMAT: u64 = 1;

/// Case ids, each with a note for the reader.
type Entries = BTreeMap<String, String>;

/// The cases that are expected not to pass.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Baseline {
    format: u64,
    #[serde(default)]
    failing: Entries,
    /// Kept apart from the failures, so that a case cannot go from passing to unsupported unnoticed.
    #[serde(default)]
    unsupported: Entries,
}

impl Default for Baseline {
    fn default() -> Self {
        Self { format: FORMAT, failing: Entries::new(), unsupported: Entries::new() }
    }
}

impl Baseline {
    /// Reads a baseline.
    pub fn read(file: &Path) -> Result<Self, Error> {
        let text = input::text(file, JSON_LIMIT)?;
        input::versioned(file, &text, "baseline", FORMAT)?;
        serde_json::from_str(&text).map_err(|error| Error::json(file, &error))
    }

    /// Replaces `file` in one step.
    pub fn write(&self, file: &Path) -> Result<(), Error> {
        let replace = || {
            let file = file.canonicalize().or_else(|_| std::path::absolute(file))?;
            let mode =
                file.metadata().map_or(fs::Permissions::from_mode(0o644), |old| old.permissions());
            let mut draft = tempfile::Builder::new()
                .permissions(mode)
                .tempfile_in(file.parent().unwrap_or(&file))?;
            writeln!(draft, "{}", serde_json::to_string_pretty(self)?)?;
            draft.persist(file).map(drop).map_err(|refused| refused.error)
        };
        replace().map_err(Error::io(file))
    }

    /// A sentence for each result that the baseline does not expect, and for each entry that no longer holds.
    ///
    /// Entries for cases that exist but were not run are left alone.
    pub fn departures(&self, results: &[CaseResult], suite: &Suite) -> Vec<String> {
        let mut departures = Vec::new();
        for CaseResult { id, status, .. } in results.iter().filter(|result| result.scored) {
            let lists = [
                ("failing", &self.failing, status.is_failure()),
                ("unsupported", &self.unsupported, *status == Status::Unsupported),
            ];
            departures.extend(lists.into_iter().filter_map(|(name, list, belongs)| {
                match (list.contains_key(id), belongs) {
                    (false, true) => {
                        Some(format!("{id}: {status}, and the baseline does not list it as {name}"))
                    }
                    (true, false) => {
                        Some(format!("{id}: {status}, so remove its stale entry under `{name}`"))
                    }
                    _ => None,
                }
            }));
        }
        let gone = self.failing.keys().chain(self.unsupported.keys()).filter(|id| !suite.knows(id));
        departures.extend(
            gone.map(|id| format!("{id}: there is no such case, so remove its stale entry")),
        );
        departures
    }

    /// Makes the baseline agree with `results`. The note on a case that still fails is kept.
    pub fn update(&mut self, results: &[CaseResult], suite: &Suite) {
        for result in results {
            let id = result.id.clone();
            let note = self.failing.remove(&result.id);
            self.unsupported.remove(&id);
            if result.is_failure() {
                self.failing.insert(id, note.unwrap_or_else(|| result.status.to_string()));
            } else if result.scored && result.status == Status::Unsupported {
                self.unsupported.insert(
                    id,
                    result.loss.clone().or_else(|| result.reason.clone()).unwrap_or_default(),
                );
            }
        }
        self.failing.retain(|id, _| suite.knows(id));
        self.unsupported.retain(|id, _| suite.knows(id));
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::report::tests::result;

    fn suite() -> (Suite, String) {
        let suite = Suite::load(None, None, &["aru/first-block".into()]).unwrap();
        let id = suite.cases()[0].id.clone();
        (suite, id)
    }

    #[test]
    fn a_baseline_accepts_exactly_the_kind_of_result_that_it_lists() {
        let (suite, id) = suite();
        let accepted = |baseline| {
            let baseline: Baseline = serde_json::from_value(baseline).unwrap();
            let statuses =
                [Status::Pass, Status::Fail, Status::Timeout, Status::Unsupported].into_iter();
            statuses
                .filter(|status| baseline.departures(&[result(&id, *status)], &suite).is_empty())
                .collect::<Vec<_>>()
        };
        assert_eq!(accepted(json!({ "format": 1 })), [Status::Pass]);
        assert_eq!(
            accepted(json!({ "format": 1, "failing": { &id: "" } })),
            [Status::Fail, Status::Timeout]
        );
        assert_eq!(
            accepted(json!({ "format": 1, "unsupported": { &id: "" } })),
            [Status::Unsupported]
        );
    }

    #[test]
    fn an_entry_is_stale_when_its_case_is_gone_but_not_when_it_was_filtered_out() {
        let (suite, id) = suite();
        let mut baseline: Baseline = serde_json::from_value(
            json!({ "format": 1, "failing": { &id: "a note", "a/b/gone": "" } }),
        )
        .unwrap();
        assert_eq!(
            baseline.departures(&[], &suite),
            ["a/b/gone: there is no such case, so remove its stale entry"]
        );
        baseline.update(&[result(&id, Status::Error)], &suite);
        assert_eq!(baseline.failing, Entries::from([(id, "a note".into())]));
    }

    #[test]
    fn a_newer_format_is_refused_by_name_and_line() {
        let file = tempfile::NamedTempFile::new().unwrap();
        Baseline::default().write(file.path()).unwrap();
        Baseline::read(file.path()).unwrap();
        fs::write(file.path(), "{\"new\": 1,\n\"format\": 2}").unwrap();
        let refusal = Baseline::read(file.path()).unwrap_err().to_string();
        assert!(refusal.contains(":2:") && refusal.contains("baseline format 2"), "{refusal}");
    }
}
