//! A report as one self-contained HTML page: cases by subjects.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;
use std::{fs, io};

use askama::Template;

use super::Totals;
use crate::{CaseResult, Error, Network, Report, Status, Summary, requirement};

#[derive(Template)]
#[template(path = "report.html")]
struct Page<'a> {
    report: &'a Report,
    cases: Option<&'a Path>,
    subjects: Vec<&'a str>,
    /// For each dialect, the totals of each subject that played it.
    scores: Vec<(&'a str, Vec<Option<&'a Totals>>)>,
    groups: Vec<Group<'a>>,
}

struct Group<'a> {
    dialect: &'a str,
    name: &'a str,
    rows: Vec<Row<'a>>,
}

struct Row<'a> {
    name: &'a str,
    /// Any of its results, for what they say about the case itself.
    case: &'a CaseResult,
    /// In the order of the subjects.
    results: Vec<Option<&'a CaseResult>>,
}

impl Report {
    /// Writes the matrix. `cases` is the folder to name in rerun commands, if the cases were not the built-in ones.
    #[doc(hidden)]
    pub fn write_html(&self, file: &Path, cases: Option<&Path>) -> Result<(), Error> {
        let page = Page::of(self, cases).render().map_err(io::Error::other);
        page.and_then(|page| fs::write(file, page)).map_err(Error::io(file))
    }
}

impl<'a> Page<'a> {
    const STYLE: &'static str = include_str!("../../templates/report.css");
    const SCRIPT: &'static str = include_str!("../../templates/report.js");

    fn of(report: &'a Report, cases: Option<&'a Path>) -> Self {
        let subjects = distinct(report.cases.iter().map(|result| &*result.subject));
        let dialects = distinct(report.cases.iter().map(|result| result.dialect.name()));
        let mut scores = Vec::new();
        let mut groups = Vec::new();
        for dialect in dialects {
            let results = || report.cases.iter().filter(|result| result.dialect.name() == dialect);
            let score = |subject: &&str| {
                let is_own =
                    |one: &&Totals| one.subject == *subject && one.dialect.name() == dialect;
                report.totals.iter().find(is_own)
            };
            scores.push((dialect, subjects.iter().map(score).collect()));
            let mut by_group = BTreeMap::<_, BTreeMap<_, Vec<_>>>::new();
            for result in results() {
                let name = result.id.rsplit('/').next().unwrap_or("");
                by_group.entry(result.group()).or_default().entry(name).or_default().push(result);
            }
            let row = |(name, played): (_, Vec<&'a CaseResult>)| {
                let on =
                    |subject: &&str| played.iter().copied().find(|one| one.subject == *subject);
                Row { name, case: played[0], results: subjects.iter().map(on).collect() }
            };
            groups.extend(by_group.into_iter().map(|(name, rows)| Group {
                dialect,
                name,
                rows: rows.into_iter().map(row).collect(),
            }));
        }
        Self { report, cases, subjects, scores, groups }
    }

    /// The groups of a dialect, each with its totals for each subject.
    fn overview(
        &self,
        dialect: &str,
        totals: &[Option<&'a Totals>],
    ) -> Vec<(&str, Vec<Option<&Summary>>)> {
        let names =
            self.groups.iter().filter(|group| group.dialect == dialect).map(|group| group.name);
        names
            .map(|name| (name, totals.iter().map(|one| (*one)?.groups.get(name)).collect()))
            .collect()
    }

    /// A subject's version, for the head of its column.
    fn version(&self, subject: &str) -> &str {
        let totals = self.report.totals.iter().find(|one| one.subject == subject);
        totals.and_then(|one| one.version.as_deref()).unwrap_or("version unknown")
    }

    fn group_names(&self) -> BTreeSet<&str> {
        self.groups.iter().map(|group| group.name).collect()
    }

    fn open_network(&self) -> Option<&str> {
        match &self.report.network {
            Network::Open { reason } => Some(reason),
            Network::Loopback => None,
        }
    }
}

impl Row<'_> {
    /// The words that the status filter looks for.
    fn statuses(&self) -> String {
        let played = || self.results.iter().flatten();
        let failing = played().any(|result| result.is_failure()).then(|| "failing".to_owned());
        played()
            .map(|result| result.status.to_string())
            .chain(failing)
            .collect::<Vec<_>>()
            .join(" ")
    }

    fn requirement(&self) -> String {
        requirement::text(&self.case.requirement).unwrap_or_default()
    }

    /// The results that have something to explain.
    fn remarkable(&self) -> impl Iterator<Item = &CaseResult> {
        self.results.iter().flatten().copied().filter(|result| result.status != Status::Pass)
    }
}

/// Each item once, in the order of first appearance.
fn distinct<'a>(items: impl Iterator<Item = &'a str>) -> Vec<&'a str> {
    let mut seen = BTreeSet::new();
    items.filter(|item| seen.insert(*item)).collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::report::Mismatch;

    use crate::case::HookFile;
    use crate::report::tests::result;

    #[test]
    fn whatever_a_subject_or_a_case_says_stays_text() {
        let markup = "\"'><mark>`<mark>`";
        let text = || markup.to_owned();
        let failed = CaseResult {
            subject: text(),
            subject_version: Some(text()),
            hooks: vec![HookFile { path: text(), text: text() }],
            shows: text(),
            requirement: text(),
            reason: Some(text()),
            mismatches: vec![Mismatch { expected: text(), observed: text() }],
            ..result(&format!("omp/{markup}/{markup}"), Status::Fail)
        };
        let report = Report::new(vec![failed], Network::Open { reason: text() });
        let page = Page::of(&report, Some(Path::new(markup))).render().unwrap();
        assert!(page.contains("&#34;&#39;&#62;&#60;mark&#62;"), "{page}");
        assert!(!page.contains("<mark") && !page.contains("\"'>"), "{page}");
    }
}
