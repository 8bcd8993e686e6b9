//! `cargo xtask differ`: plays generated scenarios on a real agent, and checks that the reference subject does the same.
//!
//! With `--rules` it compares Claude Code's `if` rules at home with the same under hookspan: in the
//! reference, or migrated to the agent that is named. `--permissions` does the same for `deny` and `ask` rules.

mod calls;
mod observe;
mod permissions;
mod rules;
mod scenario;

use std::fs;
use std::path::Path;
use std::process::ExitCode;

use anyhow::{Context, Result, bail, ensure};
use serde_json::Value;

use crate::install::MEASURED;
use crate::shell::{self, root};
use crate::suite::Suite;
use scenario::Parts;

const USAGE: &str = "usage: cargo xtask differ --subject claude|aru|omp [--rules|--permissions] [--seed N] [--count N]";

pub(crate) fn run(args: &[String]) -> Result<ExitCode> {
    let (flags, args): (Vec<_>, Vec<_>) =
        args.iter().cloned().partition(|arg| arg == "--rules" || arg == "--permissions");
    let mode = flags.first().map(String::as_str);
    let mut subject = None;
    let mut first = 1_u64;
    let mut count = if mode == Some("--rules") { 5 } else { 20 };
    for pair in args.chunks(2) {
        match pair {
            [flag, name] if flag == "--subject" => {
                subject = MEASURED.into_iter().find(|agent| agent.name == name);
            }
            [flag, number] if flag == "--seed" => first = number.parse().context(USAGE)?,
            [flag, number] if flag == "--count" => count = number.parse().context(USAGE)?,
            _ => bail!(USAGE),
        }
    }
    let agent = subject.context(USAGE)?;
    if let Some(mode) = mode {
        let claude = MEASURED.into_iter().find(|agent| agent.name == "claude").context(USAGE)?;
        let subject = if agent.name == claude.name { "reference" } else { agent.name };
        let compare = if mode == "--rules" { rules::compare } else { permissions::compare };
        return compare(&Suite::build(&[claude, agent])?, subject, (first..).take(count));
    }
    let parts = Parts::read(&root().join(format!("fixtures/scenarios/{}.json", agent.name)))?;
    let suite = Suite::build(&[agent])?;

    let cases = root().join("target/differ").join(agent.name);
    let group = cases.join(agent.name).join("generated");
    if cases.exists() {
        fs::remove_dir_all(&cases)?;
    }
    fs::create_dir_all(&group)?;
    for seed in (first..).take(count) {
        write(&group.join(format!("seed-{seed}.json")), &parts.scenario(seed))?;
    }

    shell::say(&format!("==> {count} scenarios on {}", agent.name));
    let mut real = suite.command();
    real.args(["--subject", agent.name, "--jobs", "1", "--keep", "--format", "json", "--cases"]);
    let report: Value = serde_json::from_str(&shell::capture(real.arg(&cases))?.1)
        .context("the real agent's run gave no report")?;
    for result in report["cases"].as_array().into_iter().flatten() {
        let id = &result["id"];
        let folder = &result["folder"];
        ensure!(result["status"] == "pass", "{id} did not run: {}; see {folder}", result["reason"]);
        let (id, folder) = id.as_str().zip(folder.as_str()).context("a result lacks its folder")?;
        let file = cases.join(format!("{id}.json"));
        let mut case: Value = serde_json::from_slice(&fs::read(&file)?)?;
        case["expect"] = observe::expectations(&case, Path::new(folder), parts.ordered)?.into();
        write(&file, &case)?;
        fs::remove_dir_all(folder)?;
    }

    shell::say(&format!(
        "==> the same on the reference; they are cases now, in {}",
        group.display()
    ));
    let agreed = shell::status(suite.command().arg("--cases").arg(&cases))?.success();
    Ok(if agreed { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

fn write(file: &Path, case: &Value) -> Result<()> {
    fs::write(file, format!("{case:#}\n"))
        .with_context(|| format!("cannot write {}", file.display()))
}
