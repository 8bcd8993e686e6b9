//! A file with one JSON line for each result, so that an interrupted run can skip the cases that passed.

use std::fs::{self, File};
use std::hash::{DefaultHasher, Hasher};
use std::io::{Read, Write};
use std::path::Path;

use serde::{Deserialize, Serialize};

use crate::{Case, CaseResult, Error, Status};

/// A line that cannot be written or read is ignored, since that only means that its case is played again.
pub(crate) struct Journal {
    file: File,
    earlier: Vec<Line>,
    /// Identifies this build of hookspan.
    build: u64,
}

#[derive(Serialize, Deserialize)]
struct Line {
    digest: String,
    result: CaseResult,
}

impl Journal {
    pub(crate) fn open(path: &Path, binary: &Path) -> Result<Self, Error> {
        let mut build = DefaultHasher::new();
        build.write(&fs::read(binary).map_err(Error::io(binary))?);
        let mut file = File::options()
            .read(true)
            .append(true)
            .create(true)
            .open(path)
            .map_err(Error::io(path))?;
        let mut text = Vec::new();
        file.read_to_end(&mut text).map_err(Error::io(path))?;
        if text.last().is_some_and(|&last| last != b'\n') {
            file.write_all(b"\n").map_err(Error::io(path))?;
        }
        let earlier = text
            .split(|&byte| byte == b'\n')
            .filter_map(|line| serde_json::from_slice(line).ok())
            .collect();
        Ok(Self { file, earlier, build: build.finish() })
    }

    /// A result depends on hookspan's build too, unless the case ran on its own agent.
    fn digest(&self, case: &Case, subject: &str) -> String {
        if subject == case.dialect.name() {
            case.digest()
        } else {
            format!("{}-{:x}", case.digest(), self.build)
        }
    }

    pub(crate) fn passed(
        &self,
        case: &Case,
        subject: &str,
        version: Option<&str>,
    ) -> Option<&CaseResult> {
        let same = |line: &&Line| {
            line.result.id == case.id
                && line.result.status == Status::Pass
                && line.result.subject == subject
                && line.result.subject_version.as_deref() == version
                && line.digest == self.digest(case, subject)
        };
        self.earlier.iter().find(same).map(|line| &line.result)
    }

    pub(crate) fn record(&self, case: &Case, result: &CaseResult) {
        let digest = self.digest(case, &result.subject);
        if let Ok(line) = serde_json::to_string(&Line { digest, result: result.clone() }) {
            let _ = (&self.file).write_all((line + "\n").as_bytes());
        }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::case::sample;

    #[test]
    fn only_a_pass_of_the_same_case_on_the_same_subject_is_reused() {
        let mut file = tempfile::NamedTempFile::new().unwrap();
        write!(file, "{{\"torn").unwrap();
        let case = sample(json!({})).unwrap();
        let changed = sample(json!({ "prompt": "other" })).unwrap();
        let journal = Journal::open(file.path(), Path::new("/dev/null")).unwrap();
        journal
            .record(&case, &CaseResult { status: Status::Pass, ..CaseResult::new(&case, "omp") });
        journal
            .record(&case, &CaseResult { status: Status::Fail, ..CaseResult::new(&case, "aru") });
        let journal = Journal::open(file.path(), Path::new("/dev/null")).unwrap();
        assert!(journal.passed(&case, "omp", None).is_some());
        assert!(journal.passed(&case, "omp", Some("2.0")).is_none());
        assert!(journal.passed(&case, "aru", None).is_none());
        assert!(journal.passed(&changed, "omp", None).is_none());
    }

    #[test]
    fn another_build_reuses_only_the_passes_of_a_cases_own_agent() {
        let [file, binary] = [(); 2].map(|()| tempfile::NamedTempFile::new().unwrap());
        let case = sample(json!({})).unwrap();
        let subjects = [case.dialect.name(), "omp", "reference"];
        let open = || Journal::open(file.path(), binary.path()).unwrap();
        for subject in subjects {
            let passed = CaseResult { status: Status::Pass, ..CaseResult::new(&case, subject) };
            open().record(&case, &passed);
        }
        let reused = || subjects.map(|subject| open().passed(&case, subject, None).is_some());
        assert_eq!(reused(), [true; 3]);
        fs::write(&binary, "another build").unwrap();
        assert_eq!(reused(), [true, false, false]);
    }
}
