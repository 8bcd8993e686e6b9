//! One test of a user's own, as it is stored.

use std::collections::BTreeMap;
use std::path::PathBuf;

use serde::Deserialize;

use super::files::stays_inside;
use crate::error::FormatError;

/// One test, and the project that it is about.
#[derive(Debug)]
pub(crate) struct Scenario {
    /// The file and line.
    pub(crate) id: String,
    pub(crate) project: PathBuf,
    /// Whether `project` is a packed plugin. It is then installed, and tested in an empty project.
    pub(crate) is_plugin: bool,
    /// Each is absolute, or relative to the project.
    pub(crate) plugin_dirs: Vec<String>,
    pub(crate) test: Test,
}

#[derive(Debug, Default, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Test {
    pub(crate) name: String,
    pub(crate) prompt: Option<String>,
    pub(crate) run: Option<String>,
    #[serde(default)]
    pub(crate) really: bool,
    pub(crate) read: Option<String>,
    pub(crate) write: Option<String>,
    pub(crate) content: Option<String>,
    pub(crate) edit: Option<String>,
    pub(crate) old: Option<String>,
    pub(crate) new: Option<String>,
    #[serde(default)]
    pub(crate) files: BTreeMap<String, String>,
    pub(crate) expect: Option<Verdict>,
    pub(crate) continues: Option<bool>,
    #[serde(default)]
    pub(crate) sees: Texts,
    #[serde(default)]
    pub(crate) never_sees: Texts,
    #[serde(default)]
    pub(crate) after: BTreeMap<String, String>,
    /// The hooks that must crash or time out, by the names of their scripts. No other may.
    #[serde(default)]
    pub(crate) fails: Texts,
    /// Several calls in one conversation, in place of the test's own.
    #[serde(default)]
    pub(crate) step: Vec<TestStep>,
}

/// One call of the model, and whether the hooks must let it happen.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct TestStep {
    pub(crate) run: Option<String>,
    pub(crate) read: Option<String>,
    pub(crate) write: Option<String>,
    pub(crate) content: Option<String>,
    pub(crate) edit: Option<String>,
    pub(crate) old: Option<String>,
    pub(crate) new: Option<String>,
    pub(crate) expect: Option<Verdict>,
}

impl TestStep {
    /// The file that it touches.
    pub(crate) fn target(&self) -> Option<&String> {
        self.read.as_ref().or(self.write.as_ref()).or(self.edit.as_ref())
    }

    fn calls(&self) -> usize {
        [&self.run, &self.read, &self.write, &self.edit].into_iter().flatten().count()
    }

    fn check(&self) -> Result<(), FormatError> {
        if self.calls() > 1 {
            return Err("a test has at most one of `run`, `read`, `write` and `edit`; for more calls, use `[[test.step]]`".into());
        }
        for (key, given, needs, has) in [
            ("content", &self.content, "write", &self.write),
            ("old", &self.old, "edit", &self.edit),
            ("new", &self.new, "edit", &self.edit),
        ] {
            if given.is_some() && has.is_none() {
                return Err(FormatError::MissingKey { key, needs });
            }
        }
        Ok(())
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Verdict {
    #[serde(alias = "allow")]
    Allowed,
    #[serde(alias = "deny")]
    Denied,
}

#[derive(Debug, Deserialize)]
#[serde(untagged, expecting = "a text or a list of texts")]
pub(crate) enum Texts {
    One(String),
    Many(Vec<String>),
}

impl Default for Texts {
    fn default() -> Self {
        Self::Many(Vec::new())
    }
}

impl Texts {
    pub(crate) fn all(&self) -> &[String] {
        match self {
            Self::One(text) => std::slice::from_ref(text),
            Self::Many(texts) => texts,
        }
    }
}

impl Test {
    fn own_step(&self) -> TestStep {
        TestStep {
            run: self.run.clone(),
            read: self.read.clone(),
            write: self.write.clone(),
            content: self.content.clone(),
            edit: self.edit.clone(),
            old: self.old.clone(),
            new: self.new.clone(),
            expect: self.expect,
        }
    }

    /// Its calls, in order. A test of a prompt has none.
    pub(crate) fn steps(&self) -> Vec<TestStep> {
        let own = Some(self.own_step()).filter(|own| own.calls() > 0);
        own.into_iter().chain(self.step.iter().cloned()).collect()
    }

    pub(crate) fn check(&self) -> Result<(), FormatError> {
        let own = self.own_step();
        own.check()?;
        self.step.iter().try_for_each(TestStep::check)?;
        if !self.step.is_empty() && (own.calls() > 0 || self.expect.is_some()) {
            return Err("a test with steps has its calls and `expect` in those steps".into());
        }
        if self.step.iter().any(|step| step.calls() == 0) {
            return Err("a step needs one of `run`, `read`, `write` and `edit`".into());
        }
        let steps = self.steps();
        if self.really && steps.iter().all(|step| step.run.is_none()) {
            return Err(FormatError::MissingKey { key: "really", needs: "run" });
        }
        let targets = steps.iter().filter_map(TestStep::target);
        let mut paths = targets.chain(self.files.keys()).chain(self.after.keys());
        if let Some(path) = paths.find(|path| !stays_inside(path)) {
            return Err(FormatError::Path {
                path: path.clone(),
                rule: "must be a path inside the project, without `.` or `..`",
            });
        }
        if self.really && steps.iter().any(|step| step.run.is_some() && step.expect.is_some()) {
            return Err(
                "`expect` cannot be told for a command that really runs; use `sees` or `after`"
                    .into(),
            );
        }
        let texts = self.sees.all().len() + self.never_sees.all().len() + self.after.len();
        let has_verdict = self.expect.is_some() || steps.iter().any(|step| step.expect.is_some());
        if !has_verdict && self.continues.is_none() && texts + self.fails.all().len() == 0 {
            return Err(
                "the test expects nothing; add `expect = \"denied\"` or `expect = \"allowed\"`"
                    .into(),
            );
        }
        Ok(())
    }
}
