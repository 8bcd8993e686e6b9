//! Compares the hooks that `if` rules let run under Claude Code with those that run under hookspan.

use std::collections::BTreeSet;
use std::fs;
use std::path::Path;
use std::process::ExitCode;

use anyhow::{Context, Result, ensure};
use serde_json::Value;

use super::calls::{ANY, FIRST, NOTES, Trial};
use crate::shell::{self, root};
use crate::suite::Suite;

/// `subject` is `reference`, or an agent to which the hooks are migrated.
pub(super) fn compare(
    suite: &Suite,
    subject: &str,
    seeds: impl Iterator<Item = u64>,
) -> Result<ExitCode> {
    let cases = root().join("target/differ/rules");
    let file = cases.join("claude/generated/rules.json");
    fs::create_dir_all(cases.join("claude/generated"))?;
    let mut pairs = 0;
    let mut cautious = 0;
    let mut wrong = 0;
    for seed in seeds {
        let trial = Trial::of(seed);
        super::write(&file, &trial.case())?;
        let home = play(suite, "claude", &cases)?;
        let away = play(suite, subject, &cases)?;
        for (index, call) in trial.calls.iter().enumerate() {
            let ran = |notes: &BTreeSet<String>, rule: &str| {
                notes.contains(&format!("{rule} {}", FIRST + index))
            };
            if !ran(&home, ANY) {
                continue;
            } else if !ran(&away, ANY) {
                wrong += 1;
                shell::say(&format!("seed {seed}: no hook saw {}", call.step));
                continue;
            }
            for (number, rule) in trial.rules.iter().enumerate() {
                pairs += 1;
                let what = match (ran(&home, &number.to_string()), ran(&away, &number.to_string()))
                {
                    (true, false) => "missed",
                    (false, true) if call.is_plain => "also ran for",
                    (at_home, here) => {
                        cautious += usize::from(at_home != here);
                        continue;
                    }
                };
                wrong += 1;
                shell::say(&format!("seed {seed}: {rule} {what} {}", call.step));
            }
        }
    }
    shell::say(&format!(
        "==> {pairs} pairs of a rule and a call on {subject}: {wrong} wrong, and {cautious} ran because the line is intricate"
    ));
    Ok(if wrong == 0 { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

/// What the hooks noted when `subject` played the one case in `cases`.
fn play(suite: &Suite, subject: &str, cases: &Path) -> Result<BTreeSet<String>> {
    let notes = played(suite, subject, cases, &format!("work/my project/{NOTES}"))?;
    Ok(notes.lines().map(String::from).collect())
}

/// Has `subject` play the one case in `cases`, and returns the text of a `file` in the case's folder.
pub(super) fn played(suite: &Suite, subject: &str, cases: &Path, file: &str) -> Result<String> {
    let mut command = suite.command();
    command
        .args([
            "--subject",
            subject,
            "--dialect",
            "claude",
            "--keep",
            "--format",
            "json",
            "--cases",
        ])
        .arg(cases);
    let report: Value = serde_json::from_str(&shell::capture(&mut command)?.1)
        .with_context(|| format!("the run on {subject} gave no report"))?;
    let result = &report["cases"][0];
    let folder = &report["cases"][0]["folder"];
    ensure!(
        result["status"] == "pass",
        "{subject} did not run: {}; see {folder}",
        result["reason"]
    );
    let folder = Path::new(folder.as_str().context("a result lacks its folder")?);
    let text = fs::read_to_string(folder.join(file))?;
    fs::remove_dir_all(folder)?;
    Ok(text)
}
