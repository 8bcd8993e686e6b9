//! A report as JUnit XML, for CI systems.

use std::collections::BTreeMap;
use std::path::Path;
use std::time::Duration;
use std::{fs, io};

use quick_junit::{NonSuccessKind, TestCase, TestCaseStatus, TestSuite};

use crate::{CaseResult, Error, Report, Status};

impl Report {
    /// Writes one test suite per group of cases.
    #[doc(hidden)]
    pub fn write_junit(&self, file: &Path) -> Result<(), Error> {
        let mut groups = BTreeMap::<_, Vec<_>>::new();
        for result in &self.cases {
            let (group, name) = result.id.rsplit_once('/').unwrap_or(("", &result.id));
            let mut case = TestCase::new(name, status(result));
            case.set_classname(group)
                .set_time(Duration::try_from_secs_f64(result.seconds).unwrap_or_default());
            groups.entry(group).or_default().push(case);
        }
        let mut report = quick_junit::Report::new("hookspan conformance");
        for (group, cases) in groups {
            let mut suite = TestSuite::new(group);
            suite.add_test_cases(cases);
            report.add_test_suite(suite);
        }
        report
            .to_string()
            .map_err(io::Error::other)
            .and_then(|xml| fs::write(file, xml))
            .map_err(Error::io(file))
    }
}

fn status(result: &CaseResult) -> TestCaseStatus {
    let mut status = match result.status {
        Status::Pass => return TestCaseStatus::success(),
        _ if !result.is_failure() => TestCaseStatus::skipped(),
        Status::Fail => TestCaseStatus::non_success(NonSuccessKind::Failure),
        _ => TestCaseStatus::non_success(NonSuccessKind::Error),
    };
    let details: String =
        result.details().iter().map(|(label, text)| format!("{label}: {text}\n")).collect();
    // XML has no spelling for these two, and quick-junit removes only control characters.
    let details = details.replace(['\u{fffe}', '\u{ffff}'], "\u{fffd}");
    status.set_message(result.status.to_string()).set_description(details);
    status
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Network;
    use crate::report::tests::result;

    #[test]
    fn a_subjects_output_stays_text() {
        let crashed = CaseResult {
            reason: Some("</error>]]>\0&\u{ffff}".into()),
            ..result("omp/a/crash", Status::Error)
        };
        let results = vec![
            crashed,
            result("omp/a/wrong", Status::Fail),
            result("omp/b/other", Status::Unsupported),
        ];
        let file = tempfile::NamedTempFile::new().unwrap();
        Report::new(results, Network::Loopback).write_junit(file.path()).unwrap();
        let xml = fs::read_to_string(file.path()).unwrap();
        assert!(xml.contains("&lt;/error&gt;]]&gt;&amp;\u{fffd}"), "{xml}");
        assert!(
            xml.contains(r#"tests="3" failures="1" errors="1""#) && xml.contains("<skipped"),
            "{xml}"
        );
    }
}
