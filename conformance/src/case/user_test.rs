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
    /// The file that its call touches.
    pub(crate) fn target(&self) -> Option<&String> {
        self.read.as_ref().or(self.write.as_ref()).or(self.edit.as_ref())
    }

    pub(crate) fn check(&self) -> Result<(), FormatError> {
        if [&self.run, &self.read, &self.write, &self.edit].into_iter().flatten().count() > 1 {
            return Err("a test has at most one of `run`, `read`, `write` and `edit`".into());
        }
        for (key, given, needs, has) in [
            ("really", self.really, "run", &self.run),
            ("content", self.content.is_some(), "write", &self.write),
            ("old", self.old.is_some(), "edit", &self.edit),
            ("new", self.new.is_some(), "edit", &self.edit),
        ] {
            if given && has.is_none() {
                return Err(FormatError::MissingKey { key, needs });
            }
        }
        let mut paths = self.target().into_iter().chain(self.files.keys()).chain(self.after.keys());
        if let Some(path) = paths.find(|path| !stays_inside(path)) {
            return Err(FormatError::Path {
                path: path.clone(),
                rule: "must be a path inside the project, without `.` or `..`",
            });
        }
        if self.really && self.expect.is_some() {
            return Err(
                "`expect` cannot be told for a command that really runs; use `sees` or `after`"
                    .into(),
            );
        }
        let texts = self.sees.all().len() + self.never_sees.all().len() + self.after.len();
        if self.expect.is_none() && self.continues.is_none() && texts == 0 {
            return Err(
                "the test expects nothing; add `expect = \"denied\"` or `expect = \"allowed\"`"
                    .into(),
            );
        }
        Ok(())
    }
}
