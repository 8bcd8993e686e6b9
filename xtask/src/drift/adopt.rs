//! Adds a version to those on which hookspan is confirmed, so that `status` and sessions stop warning of it.

use std::fs;
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Context, Result, ensure};

use super::{Findings, findings_file};
use crate::install::Tool;
use crate::shell::{root, say};
use crate::suite;

fn list() -> PathBuf {
    root().join("adapters/src/confirmed.txt")
}

fn line(agent: &Tool) -> String {
    format!("{} {}", agent.system(), agent.version())
}

pub(super) fn is_confirmed(agent: &Tool) -> Result<bool> {
    Ok(fs::read_to_string(list())?.lines().any(|one| one == line(agent)))
}

/// New tools and fields are accepted with it. What got worse is not.
pub(super) fn require_sound(findings: &Findings) -> Result<()> {
    ensure!(findings.is_whole, "its last run played only some cases; run it again without filters");
    let worse = findings.sections.iter().filter(|section| section.is_worse);
    let worse: Vec<_> = worse.map(|section| &*section.title).collect();
    ensure!(worse.is_empty(), "it got worse ({}); mend that, and run it again", worse.join("; "));
    Ok(())
}

pub(super) fn run(agent: &Tool) -> Result<ExitCode> {
    let wanted = format!("{}@{}", agent.name, agent.version());
    if !is_confirmed(agent)? {
        let stored =
            fs::read(findings_file(agent)).ok().and_then(|text| serde_json::from_slice(&text).ok());
        let findings =
            stored.with_context(|| format!("run `cargo xtask drift {wanted}` to its end first"))?;
        require_sound(&findings).with_context(|| format!("{wanted} cannot be adopted"))?;
        fs::write(list(), fs::read_to_string(list())? + &line(agent) + "\n")?;
        suite::write_pages()?;
    }
    say(&format!(
        "{wanted} is confirmed, in adapters/src/confirmed.txt and docs/compatibility.md."
    ));
    Ok(ExitCode::SUCCESS)
}

#[cfg(test)]
mod tests {
    #[test]
    fn every_pinned_version_is_confirmed() {
        assert!(crate::install::AGENTS.iter().all(|agent| super::is_confirmed(agent).unwrap()));
    }
}
