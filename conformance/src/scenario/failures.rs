//! Fails a user's test in which a hook has crashed or timed out. Such a hook lets everything through, which proves nothing.

use std::collections::BTreeMap;
use std::fs;

use serde::Deserialize;

use crate::case::user_test::Test;
use crate::excerpt::excerpt;
use crate::report::Mismatch;
use crate::stage::Stage;
use crate::{Case, CaseResult, Error, Runner, Status};

/// The file on the stage to which hookspan's engine writes each hook's result.
pub(super) const LOG: &str = "hookspan.log";
/// How the expectation of each mismatch here ends.
const ENDINGS: [&str; 2] = [" runs without failing", " crashes or times out"];

#[derive(Deserialize)]
struct Line {
    hooks: Vec<Run>,
}

#[derive(Deserialize)]
struct Run {
    name: String,
    source: String,
    failure: Option<String>,
}

/// The hooks that have failed and should not have, and the reverse.
pub(super) fn mismatches(test: &Test, stage: &Stage) -> Vec<Mismatch> {
    let log = fs::read_to_string(stage.root.join(LOG)).unwrap_or_default();
    let runs = log
        .lines()
        .filter_map(|line| serde_json::from_str::<Line>(line).ok())
        .flat_map(|line| line.hooks);
    let failed: BTreeMap<_, _> =
        runs.filter_map(|run| Some(((run.name, run.source), run.failure?))).collect();
    let expected = test.fails.all();
    let unexpected = failed.iter().filter(|((name, _), _)| !expected.contains(name));
    let unexpected = unexpected.map(|((name, source), how)| Mismatch {
        expected: format!("{name} ({source}){}", ENDINGS[0]),
        observed: format!(
            "{}. If that is right, add `fails = {name:?}` to the test",
            excerpt(how, 0)
        ),
    });
    let missing = expected.iter().filter(|name| failed.keys().all(|(failed, _)| failed != *name));
    let missing = missing.map(|name| Mismatch {
        expected: format!("{name}{}", ENDINGS[1]),
        observed: "it did not".into(),
    });
    unexpected.chain(missing).collect()
}

/// An agent does not report the failures of its own hooks in a form that can be relied on. So the
/// tests are also played on hookspan's engine, which does.
pub(super) fn add_from_reference(
    runner: &Runner,
    cases: &[Case],
    results: &mut [CaseResult],
) -> Result<(), Error> {
    let reference = Runner::new("reference", runner.binary())?;
    for (result, played) in
        results.iter_mut().zip(reference.run(cases, reference.usual_jobs(), &|_| {}))
    {
        let is_about_failure =
            |one: &Mismatch| ENDINGS.iter().any(|ending| one.expected.ends_with(ending));
        if matches!(result.status, Status::Pass | Status::Fail) {
            result.mismatches.retain(|one| !is_about_failure(one));
            result.mismatches.extend(played.mismatches.into_iter().filter(is_about_failure));
            result.status = if result.mismatches.is_empty() { Status::Pass } else { Status::Fail };
        }
    }
    Ok(())
}
