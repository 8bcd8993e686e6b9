//! Plays one cell on the other version, and compares it with the cell's stored results.

use std::fs;
use std::path::Path;
use std::process::Command;

use anyhow::{Context, Result, ensure};
use serde_json::{Value, json};

use super::Section;
use crate::install::Tool;
use crate::matrix::{Outcome, Stored};
use crate::shell;
use crate::suite::Suite;

/// `play` gives the command that plays the cell. Its reports are kept under names that start with `place`.
pub(super) fn compare(
    title: &str,
    suite: &Suite,
    play: &dyn Fn() -> Result<Command>,
    baseline: &Path,
    [pinned, other]: [&Tool; 2],
    place: &Path,
) -> Result<Section> {
    let [journal, old, new] =
        ["jsonl", "old.json", "new.json"].map(|ending| place.with_extension(ending));
    let baseline = Stored::read(baseline)?;
    let diff = |format: &str| {
        shell::capture(suite.command().args(["--format", format, "--diff"]).args([&old, &new]))
    };
    let mut is_worse = false;
    // What gets worse is played once more, so that one slow start is not reported. The passes are kept.
    for _ in 0..2 {
        let (_, text) =
            shell::capture(play()?.args(["--format", "json", "--resume"]).arg(&journal))?;
        let report: Value = serde_json::from_str(&text).context("the run gave no report")?;
        let version = &report["totals"][0]["version"];
        ensure!(*version == other.version(), "the agent that ran has the version {version}");
        fs::write(&old, as_pinned(report, &baseline, pinned).to_string())?;
        fs::write(&new, text)?;
        is_worse = !diff("json")?.0.success();
        if !is_worse {
            break;
        }
    }
    let changes =
        serde_json::from_str::<Value>(&diff("json")?.1).context("there is no comparison")?;
    let unchanged = &changes["unchanged"];
    Ok(match changes["changes"] == json!([]) {
        true => Section {
            title: format!("{title}: {unchanged} compared"),
            text: String::new(),
            is_worse,
        },
        false => Section { title: title.into(), text: diff("markdown")?.1, is_worse },
    })
}

/// The report with each case's stored status. A case without one is expected to pass.
fn as_pinned(mut report: Value, baseline: &Stored, pinned: &Tool) -> Value {
    for case in report["cases"].as_array_mut().into_iter().flatten() {
        let entry = baseline.0.get(case["id"].as_str().unwrap_or_default());
        let status = match entry.map(|entry| entry.outcome) {
            None | Some(Outcome::Pass) => "pass",
            Some(outcome) if outcome.is_failure() => "fail",
            Some(_) => "unsupported",
        };
        if case["scored"] == true {
            case["status"] = status.into();
        }
        case["subject_version"] = pinned.version().into();
    }
    report
}
