//! `hookspan check`: reports hooks that cannot fire, and corrects the simple mistakes.

mod excerpt;
mod machine;

use std::{path::PathBuf, process::ExitCode};

use hookspan_adapters::check::{self, Findings, Request};
use hookspan_core::{Diagnostic, Severity};
use serde_json::json;

use crate::{
    Format,
    output::{self, BAD, DOUBTFUL, GOOD},
    project::{Project, Sources},
    report,
};

#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  hookspan check                          this project, for every agent
  hookspan check --fix
  hookspan check hooks/hooks.json guard.ts
  hookspan check --format github          in a GitHub Actions step

Exit status: 0 no errors (there may be warnings), 1 errors, 2 could not run.")]
pub(crate) struct Args {
    /// Settings files, a plugin's hooks.json, modules or folders [default: the project]
    paths: Vec<PathBuf>,
    /// Leave out the findings with this code
    #[arg(long, value_name = "CODE", value_delimiter = ',')]
    ignore: Vec<String>,
    /// Correct the findings that have one right answer, in the project's files
    #[arg(long)]
    fix: bool,
    /// Exit with status 1 for warnings too
    #[arg(long)]
    deny_warnings: bool,
    #[command(flatten)]
    sources: Sources,
}

pub(crate) fn run(project: &Project, args: &Args, format: Format) -> anyhow::Result<ExitCode> {
    let request = Request {
        paths: args.paths.iter().map(|path| project.portable(path)).collect(),
        systems: args.sources.from.clone(),
        selection: project.selection(&args.sources.extras)?,
        ignored: args.ignore.clone(),
        start: Some(project.start.clone()),
    };
    let places = &project.places;
    let (findings, fixed) = match args.fix {
        true => check::fix(places, &request)?,
        false => (check::check(places, &request), Vec::new()),
    };
    match format {
        Format::Text | Format::Markdown => {
            let line = |one: &Diagnostic| {
                let place = report::place(&one.file, Some(one.position.line));
                format!(
                    "{} {place}: {}\n",
                    output::paint(GOOD, "fixed"),
                    output::clipped(&one.message, 70)
                )
            };
            let fixed: String = fixed.iter().map(line).collect();
            output::print(
                &(excerpt::render(&findings.diagnostics, places) + &fixed + &summary(&findings)),
            )
        }
        Format::Json => {
            let entry = |one: &Diagnostic| json!({"code": one.rule.code, "file": one.file, "line": one.position.line});
            let mut report = machine::json(&findings);
            report["fixed"] = fixed.iter().map(entry).collect();
            output::print_json(&report)
        }
        Format::Sarif => output::print_json(&machine::sarif(&findings, places)),
        Format::Github => {
            output::print(&(machine::github(&findings, places) + &summary(&findings)))
        }
    }?;
    findings.faults.iter().for_each(|fault| output::error(&fault.to_string()));
    Ok(match findings.faults.is_empty() {
        true => crate::verdict(
            tally(&findings, Severity::Error) > 0
                || args.deny_warnings && tally(&findings, Severity::Warning) > 0,
        ),
        false => ExitCode::from(2),
    })
}

fn tally(findings: &Findings, severity: Severity) -> usize {
    findings.diagnostics.iter().filter(|one| one.rule.severity == severity).count()
}

fn summary(findings: &Findings) -> String {
    if findings.files.is_empty() {
        let nothing = "No files of hooks were found. Name the project's folder with `-C DIR`.\n";
        return if findings.faults.is_empty() { nothing.into() } else { String::new() };
    }
    let severities =
        [(Severity::Error, BAD), (Severity::Warning, DOUBTFUL), (Severity::Note, GOOD)];
    let mut counts: Vec<_> = severities
        .into_iter()
        .map(|(severity, style)| (tally(findings, severity), severity.name(), style))
        .filter(|(count, ..)| *count > 0)
        .map(|(count, noun, style)| output::paint(style, &output::count(count, noun)))
        .collect();
    let advice = if counts.is_empty() { "" } else { " `hookspan explain CODE` says more." };
    if counts.is_empty() {
        counts.push(output::paint(GOOD, "no findings"));
    }
    if findings.silenced > 0 {
        counts.push(format!("{} silenced", findings.silenced));
    }
    let files = output::count(findings.files.len(), "file");
    format!("Checked {files}: {}.{advice}\n", counts.join(", "))
}
