//! `hookspan check`.

mod excerpt;
mod machine;

use std::{path::PathBuf, process::ExitCode};

use hookspan_adapters::check::{self, Findings, Request};
use hookspan_core::Severity;

use crate::{
    Format,
    output::{self, BAD, DOUBTFUL, GOOD},
    project::{Project, Sources},
};

#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  hookspan check                          this project, for all three agents
  hookspan check hooks/hooks.json guard.ts
  hookspan check --format github          in a GitHub Actions step

Exit status: 0 no errors (there may be warnings), 1 errors, 2 could not run.")]
pub(crate) struct Args {
    /// Settings files, a plugin's hooks.json, modules or folders [default: the project]
    paths: Vec<PathBuf>,
    /// Leave out the findings with this code
    #[arg(long, value_name = "CODE", value_delimiter = ',')]
    ignore: Vec<String>,
    #[command(flatten)]
    sources: Sources,
}

pub(crate) fn run(project: &Project, args: &Args, format: Format) -> anyhow::Result<ExitCode> {
    let mut request = Request::default();
    request.paths = args.paths.iter().map(|path| project.portable(path)).collect();
    request.systems.clone_from(&args.sources.from);
    request.selection = project.selection(&args.sources.extras)?;
    request.ignored.clone_from(&args.ignore);
    let places = &project.places;
    let findings = check::check(places, &request);
    match format {
        Format::Text => {
            output::print(&(excerpt::render(&findings.diagnostics, places) + &summary(&findings)))
        }
        Format::Json => output::print_json(&machine::json(&findings)),
        Format::Sarif => output::print_json(&machine::sarif(&findings, places)),
        Format::Github => {
            output::print(&(machine::github(&findings, places) + &summary(&findings)))
        }
    }?;
    findings.faults.iter().for_each(|fault| output::error(&fault.to_string()));
    Ok(match findings.faults.is_empty() {
        true => crate::verdict(tally(&findings, Severity::Error) > 0),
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
