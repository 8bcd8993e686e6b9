//! The result of one case on one subject.

use std::fmt;
use std::path::{Path, PathBuf};

use hookspan_core::System;
use serde::{Deserialize, Serialize};

use crate::bridge::{Health, Moved};
use crate::case::HookFile;
use crate::{Case, Level, requirement};

/// How a case ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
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
pub struct Mismatch {
    /// The expectation, as the case writes it.
    pub expected: String,
    /// What was there instead.
    pub observed: String,
}

/// The result of one case on one subject.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct CaseResult {
    /// The case's id.
    pub id: String,
    /// The digest of the case as it was played. Older reports have none.
    #[serde(default)]
    pub(crate) digest: Option<String>,
    pub(crate) dialect: System,
    #[doc(hidden)]
    pub subject: String,
    #[serde(default)]
    pub(crate) subject_version: Option<String>,
    #[doc(hidden)]
    pub status: Status,
    pub(crate) level: Level,
    /// False for a case tagged `documented`, which changes neither the score nor the exit code.
    #[doc(hidden)]
    pub scored: bool,
    /// The id of the requirement that the case tests.
    pub(crate) requirement: String,
    #[doc(hidden)]
    pub shows: String,
    #[doc(hidden)]
    pub seconds: f64,
    /// Why it is unsupported, an error or a timeout.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[doc(hidden)]
    pub reason: Option<String>,
    /// The code of the reported loss that makes it unsupported.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) loss: Option<String>,
    /// The code of a reported loss that the case names as an excuse, although it passed.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) stale_excuse: Option<String>,
    /// Whether it is unsupported because only the dialect's own agent has what the case is about.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub(crate) home_only: bool,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[doc(hidden)]
    pub mismatches: Vec<Mismatch>,
    /// For a failure, the files that hold the case's hooks.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(crate) hooks: Vec<HookFile>,
    /// Whether it passed in a start of the agent that it shared with other cases.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub(crate) shared: bool,
    /// The case's folder, if it was kept.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[doc(hidden)]
    pub folder: Option<PathBuf>,
    /// The grades and loss codes that `migrate` gave.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(crate) migration: Vec<Moved>,
    /// What `status` said after the conversation, if the case asks for that.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) health: Option<Health>,
    /// What `hookspan verify` said afterwards, if the case asks for that.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) verified: Option<serde_json::Value>,
}

impl CaseResult {
    /// A result whose status is an error until it is set.
    pub(crate) fn new(case: &Case, subject: &str) -> Self {
        Self {
            id: case.id.clone(),
            digest: Some(case.digest()),
            dialect: case.dialect,
            subject: subject.into(),
            subject_version: None,
            status: Status::Error,
            level: case.level,
            scored: !case.is_documented(),
            requirement: case.requirement.clone(),
            shows: case.shows.clone(),
            seconds: 0.0,
            reason: None,
            loss: None,
            stale_excuse: None,
            home_only: false,
            mismatches: Vec::new(),
            hooks: Vec::new(),
            shared: false,
            folder: None,
            migration: Vec::new(),
            health: None,
            verified: None,
        }
    }

    /// The middle part of the case's id.
    pub(super) fn group(&self) -> &str {
        self.id.rsplit('/').nth(1).unwrap_or_default()
    }

    /// Applies the reported loss `code`, which the case names as an excuse. A crash is never excused.
    pub(crate) fn excuse(&mut self, code: String) {
        match self.status {
            Status::Pass => self.stale_excuse = Some(code),
            Status::Fail | Status::Timeout => {
                self.status = Status::Unsupported;
                self.reason = Some(format!("`migrate` reports the loss {code}"));
                self.loss = Some(code);
            }
            Status::Unsupported | Status::Error => {}
        }
    }

    /// The hooks, the reason, and each expectation that failed, as labelled texts.
    #[doc(hidden)]
    pub fn details(&self) -> Vec<(&'static str, String)> {
        let mut details = Vec::new();
        if self.status.is_failure() {
            let quoted = requirement::quoted(&self.requirement);
            details.extend([("requirement", quoted), ("case", self.shows.clone())]);
            details.extend(
                self.hooks.iter().map(|one| ("hook", format!("{}\n{}", one.path, one.text))),
            );
        }
        details.extend(self.reason.clone().map(|reason| ("reason", reason)));
        if let Some(code) = &self.stale_excuse {
            details
                .push(("stale", format!("the case passes, so it need not be excused by {code}")));
        }
        for mismatch in self.mismatches.iter().filter(|_| self.status.is_failure()) {
            details.extend([
                ("expected", mismatch.expected.clone()),
                ("observed", mismatch.observed.clone()),
            ]);
        }
        details
    }

    /// The shell command that plays this case again and keeps its folder. `cases` is the folder that it came from.
    #[doc(hidden)]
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
    #[doc(hidden)]
    pub fn is_failure(&self) -> bool {
        self.scored && self.status.is_failure()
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

    #[test]
    fn an_excuse_covers_a_failure_is_stale_on_a_pass_and_never_hides_a_crash() {
        let excused = |status| {
            let mut result = result("id", status);
            result.excuse("a-loss".into());
            (result.status, result.loss.is_some(), result.stale_excuse.is_some())
        };
        assert_eq!(excused(Status::Fail), (Status::Unsupported, true, false));
        assert_eq!(excused(Status::Timeout), (Status::Unsupported, true, false));
        assert_eq!(excused(Status::Pass), (Status::Pass, false, true));
        assert_eq!(excused(Status::Error), (Status::Error, false, false));
    }
}
