//! A user's own tests of their project's hooks, as `docs/testing.md` describes them.
//!
//! Each test becomes a [`Case`] that is played in a copy of the project.

mod copy;
mod disarm;
mod failures;
mod play;
mod plugin;
mod starter;

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use hookspan_core::System;
use serde::Deserialize;
use toml::Spanned;

use crate::case::user_test::{Scenario, Test, Texts, Verdict};
use crate::input::{self, TOML_LIMIT};
use crate::{Case, CaseResult, Error, Runner, Status};

/// The newest scenario format that this build reads.
const FORMAT: i64 = 1;

/// The tests of one or more scenario files.
#[derive(Debug)]
pub struct Scenarios {
    tests: Vec<Arc<Scenario>>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct File {
    #[serde(rename = "format")]
    _format: Option<i64>,
    #[serde(default)]
    test: Vec<Spanned<Test>>,
}

impl Scenarios {
    /// The file in a project that holds its tests, unless others are named.
    pub const USUAL_FILE: &str = "hookspan-tests.toml";

    /// Reads scenario files, and the `.toml` files in folders, for the project at `project`.
    pub fn load(project: &Path, paths: &[PathBuf], plugin_dirs: &[String]) -> Result<Self, Error> {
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
                tests.extend(read(project, file, plugin_dirs)?.into_iter().map(Arc::new));
            }
            if tests.len() == known {
                return Err(Error::at(path, "", 0, "there is no `[[test]]` here".into()));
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
        let cases = cases?;
        let mut results = runner.run(&cases, runner.usual_jobs(), progress);
        if runner.dialect() == Some(home) {
            failures::add_from_reference(runner, &cases, &mut results)?;
        }
        Ok(results)
    }

    /// Checks with a harmless command that this agent can be kept from running commands. A test's own
    /// command may be dangerous, since a guard is meant to stop it.
    fn prove_disarmed(runner: &Runner, system: System) -> Result<(), Error> {
        let empty = tempfile::tempdir().map_err(Error::io(std::env::temp_dir()))?;
        let test = Test {
            run: Some("echo it r''an".into()),
            expect: Some(Verdict::Allowed),
            never_sees: Texts::One("it ran".into()),
            ..Test::default()
        };
        let canary = Arc::new(Scenario {
            id: "canary".into(),
            project: empty.path().into(),
            is_plugin: false,
            plugin_dirs: Vec::new(),
            test,
        });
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

fn read(project: &Path, file: &Path, plugin_dirs: &[String]) -> Result<Vec<Scenario>, Error> {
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
    let is_plugin = hookspan_adapters::pack::is_packed(project);
    let scenario = |test: Spanned<Test>| {
        let span = test.span();
        let test = test.into_inner();
        test.check().map_err(|error| malformed(Some(span.clone()), error.to_string()))?;
        Ok(Scenario {
            id: format!(
                "{}:{}",
                shown.display(),
                newlines.partition_point(|&at| at < span.start) + 1
            ),
            project: project.into(),
            is_plugin,
            plugin_dirs: plugin_dirs.into(),
            test,
        })
    };
    toml::from_str::<File>(text).map_err(refuse)?.test.into_iter().map(scenario).collect()
}
