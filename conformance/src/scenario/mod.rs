//! A user's own tests of their project's hooks, as `docs/testing.md` describes them.
//!
//! Each test becomes a [`Case`] that is played in a copy of the project.

mod copy;
mod disarm;
mod play;
mod starter;

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use hookspan_core::System;
use serde::Deserialize;
use toml::Spanned;

pub(crate) use self::disarm::INSTEAD;
use crate::case::stays_inside;
use crate::input::{self, TOML_LIMIT};
use crate::{Case, CaseResult, Error, Runner, Status};

/// The newest scenario format that this build reads.
const FORMAT: i64 = 1;

/// The tests of one or more scenario files.
#[derive(Debug)]
pub struct Scenarios {
    tests: Vec<Arc<Scenario>>,
}

/// One test, and the project that it is about.
#[derive(Debug)]
pub(crate) struct Scenario {
    /// The file and line.
    id: String,
    project: PathBuf,
    test: Test,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct File {
    #[serde(rename = "format")]
    _format: Option<i64>,
    #[serde(default)]
    test: Vec<Spanned<Test>>,
}

#[derive(Debug, Default, Deserialize)]
#[serde(deny_unknown_fields)]
struct Test {
    name: String,
    prompt: Option<String>,
    run: Option<String>,
    #[serde(default)]
    really: bool,
    read: Option<String>,
    write: Option<String>,
    content: Option<String>,
    edit: Option<String>,
    old: Option<String>,
    new: Option<String>,
    #[serde(default)]
    files: BTreeMap<String, String>,
    expect: Option<Verdict>,
    continues: Option<bool>,
    #[serde(default)]
    sees: Texts,
    #[serde(default)]
    never_sees: Texts,
    #[serde(default)]
    after: BTreeMap<String, String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
enum Verdict {
    #[serde(alias = "allow")]
    Allowed,
    #[serde(alias = "deny")]
    Denied,
}

#[derive(Debug, Deserialize)]
#[serde(untagged, expecting = "a text or a list of texts")]
enum Texts {
    One(String),
    Many(Vec<String>),
}

impl Default for Texts {
    fn default() -> Self {
        Self::Many(Vec::new())
    }
}

impl Texts {
    fn all(&self) -> &[String] {
        match self {
            Self::One(text) => std::slice::from_ref(text),
            Self::Many(texts) => texts,
        }
    }
}

impl Test {
    /// The file that its call touches.
    fn target(&self) -> Option<&String> {
        self.read.as_ref().or(self.write.as_ref()).or(self.edit.as_ref())
    }

    fn check(&self) -> Result<(), String> {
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
                return Err(format!("`{key}` has no meaning without `{needs}`"));
            }
        }
        let mut paths = self.target().into_iter().chain(self.files.keys()).chain(self.after.keys());
        if let Some(path) = paths.find(|path| !stays_inside(path)) {
            return Err(format!("`{path}` must be a path inside the project, without `.` or `..`"));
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

impl Scenarios {
    /// The file in a project that holds its tests, unless others are named.
    pub const USUAL_FILE: &str = "hookspan-tests.toml";

    /// Reads scenario files, and the `.toml` files in folders, for the project at `project`.
    pub fn load(project: &Path, paths: &[PathBuf]) -> Result<Self, Error> {
        let mut tests = Vec::new();
        for path in paths {
            let mut files = vec![path.clone()];
            if path.is_dir() {
                files = fs::read_dir(path)
                    .map_err(Error::io(path))?
                    .flatten()
                    .map(|entry| entry.path())
                    .collect();
                files.retain(|file| file.extension().is_some_and(|ending| ending == "toml"));
                files.sort();
            }
            let known = tests.len();
            for file in &files {
                tests.extend(read(project, file)?.into_iter().map(Arc::new));
            }
            if tests.len() == known {
                return Err(Error::Malformed {
                    file: path.clone(),
                    line: 1,
                    column: 1,
                    message: "there is no `[[test]]` here".into(),
                });
            }
        }
        Ok(Self { tests })
    }

    /// The text of a first scenario file for these hooks.
    pub fn starter(
        inventory: &hookspan_adapters::Inventory,
        places: &hookspan_core::Places,
    ) -> String {
        starter::text(inventory, places)
    }

    /// Plays every test on the runner's subject. `reference` is simulated as the agent of `home`.
    pub fn run(
        &self,
        runner: &Runner,
        home: System,
        progress: &(dyn Fn(&CaseResult) + Sync),
    ) -> Result<Vec<CaseResult>, Error> {
        let system = runner.dialect().unwrap_or(home);
        if self.tests.iter().any(|scenario| scenario.is_disarmed()) {
            Self::prove_disarmed(runner, system)?;
        }
        let cases: Result<Vec<Case>, _> =
            self.tests.iter().map(|scenario| scenario.case(system)).collect();
        Ok(runner.run(&cases?, runner.usual_jobs(), progress))
    }

    /// A test's command may be dangerous, since a guard is meant to stop it. So before any is
    /// offered to an agent, a harmless one shows that this agent can be kept from running it.
    fn prove_disarmed(runner: &Runner, system: System) -> Result<(), Error> {
        let empty = tempfile::tempdir().map_err(Error::io(std::env::temp_dir()))?;
        let test = Test {
            run: Some("echo it r''an".into()),
            expect: Some(Verdict::Allowed),
            never_sees: Texts::One("it ran".into()),
            ..Test::default()
        };
        let canary = Arc::new(Scenario { id: "canary".into(), project: empty.path().into(), test });
        match runner.run(&[canary.case(system)?], 1, &|_| {}).pop() {
            Some(result) if result.status == Status::Pass => Ok(()),
            result => Err(Error::Armed(
                result
                    .and_then(|result| result.reason)
                    .unwrap_or_else(|| "a trial command ran".into()),
            )),
        }
    }
}

fn read(project: &Path, file: &Path) -> Result<Vec<Scenario>, Error> {
    let text = input::text(file, TOML_LIMIT)?;
    let text = text.trim_start_matches('\u{feff}');
    let shown = file.strip_prefix(project).unwrap_or(file);
    let malformed = |span: Option<std::ops::Range<usize>>, message: String| {
        Error::at(shown, text, span.unwrap_or_default().start, message)
    };
    let refuse = |error: toml::de::Error| malformed(error.span(), error.message().into());
    let format = text
        .parse::<toml::Table>()
        .map_err(refuse)?
        .get("format")
        .and_then(toml::Value::as_integer);
    if let Some(format) = format.filter(|&format| format > FORMAT) {
        return Err(malformed(
            None,
            format!(
                "this is scenario format {format}, and this hookspan reads up to format {FORMAT}; upgrade it"
            ),
        ));
    }
    let newlines: Vec<_> = text.match_indices('\n').map(|(at, _)| at).collect();
    let scenario = |test: Spanned<Test>| {
        let (span, test) = (test.span(), test.into_inner());
        test.check().map_err(|message| malformed(Some(span.clone()), message))?;
        Ok(Scenario {
            id: format!(
                "{}:{}",
                shown.display(),
                newlines.partition_point(|&at| at < span.start) + 1
            ),
            project: project.into(),
            test,
        })
    };
    toml::from_str::<File>(text).map_err(refuse)?.test.into_iter().map(scenario).collect()
}
