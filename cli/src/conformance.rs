//! `hookspan conformance`: runs the suite on a subject and presents the results.

use std::env;
use std::io::{self, Write};
use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Context, bail};
use hookspan_conformance::{
    Baseline, CaseResult, Diff, Level, Network, Report, Runner, Shard, Suite,
};
use hookspan_core::System;
use indicatif::{ProgressBar, ProgressStyle};
use serde_json::{Value, json};

use crate::Format;
use crate::output::{self, harmless};

const EXAMPLES: &str = "\
Examples:
  hookspan conformance                                   All cases, on hookspan's own engine
  hookspan conformance --subject omp --dialect claude    Claude Code's cases, migrated to the real omp
  hookspan conformance --subject 'command:./my-engine' --dialect claude exit-codes
  hookspan conformance --diff old.json new.json --format markdown";

/// The arguments that concern playing cases, and those that concern one set of results.
const PLAYING: [&str; 11] = [
    "filters",
    "subject",
    "dialect",
    "bridged",
    "level",
    "list",
    "keep",
    "jobs",
    "shard",
    "resume",
    "subject_version",
];
const JUDGING: [&str; 7] = ["merge", "cases", "baseline", "min_score", "junit", "html", "badge"];

#[derive(Debug, clap::Args)]
#[command(after_help = EXAMPLES)]
pub(crate) struct Args {
    /// Run only the cases whose id holds one of these texts
    #[arg(value_name = "FILTER")]
    filters: Vec<String>,
    /// What to test: reference, an agent such as claude, profile:FILE, a built-in profile such as gemini, or command:CMD
    #[arg(long, default_value = "reference")]
    subject: String,
    /// Whose cases to run; another system's are migrated to the subject first [default: the subject's own]
    #[arg(long, value_name = "SYSTEM")]
    dialect: Option<System>,
    /// Migrate the cases to an agent that has a profile too, and would otherwise read Claude Code's by itself
    #[arg(long)]
    bridged: bool,
    /// Run only the cases of this level: core or extended
    #[arg(long)]
    level: Option<Level>,
    /// Read the cases from this folder, in place of the built-in ones
    #[arg(long, value_name = "DIR")]
    cases: Option<PathBuf>,
    /// List the cases, and run none
    #[arg(long)]
    list: bool,
    /// Keep each case's folder, with the model's requests and the subject's output
    #[arg(long)]
    keep: bool,
    /// How many cases to run at a time [default: one for each core; more for a simulated agent]
    #[arg(long, value_name = "N")]
    jobs: Option<NonZeroUsize>,
    /// Run only part I of N
    #[arg(long, value_name = "I/N")]
    shard: Option<Shard>,
    /// Accept the failures that this file lists; an entry that no longer holds fails the run
    #[arg(long, value_name = "FILE")]
    baseline: Option<PathBuf>,
    /// Write this run's results into the baseline
    #[arg(long, requires = "baseline")]
    update_baseline: bool,
    /// Judge the run by its score, from 0 to 100, rather than by each failure
    #[arg(long, value_name = "N", value_parser = percentage)]
    min_score: Option<f64>,
    /// Also write the results as JUnit XML
    #[arg(long, value_name = "FILE")]
    junit: Option<PathBuf>,
    /// Also write the results as one HTML page
    #[arg(long, value_name = "FILE")]
    html: Option<PathBuf>,
    /// Also write the score as a badge in SVG
    #[arg(long, value_name = "FILE")]
    badge: Option<PathBuf>,
    /// The subject's version for the report, where the subject cannot tell it
    #[arg(long, value_name = "TEXT")]
    subject_version: Option<String>,
    /// Run nothing, and compare two JSON reports. Exits 1 if a case got worse
    #[arg(long, value_names = ["OLD", "NEW"], num_args = 2, conflicts_with_all = PLAYING, conflicts_with_all = JUDGING)]
    diff: Option<Vec<PathBuf>>,
    /// Run nothing, and take the results from these JSON reports of shards or of several subjects
    #[arg(long, value_name = "REPORT", num_args = 1.., conflicts_with_all = PLAYING)]
    merge: Vec<PathBuf>,
    /// Record each result in this file, and skip the unchanged cases that have passed there
    #[arg(long, value_name = "FILE")]
    resume: Option<PathBuf>,
}

fn percentage(text: &str) -> Result<f64, &'static str> {
    text.parse()
        .ok()
        .filter(|score| (0.0..=100.0).contains(score))
        .ok_or("a score is a number from 0 to 100")
}

pub(crate) fn run(args: Args, format: Format) -> anyhow::Result<ExitCode> {
    let json = format == Format::Json;
    if let Some([old, new]) = args.diff.as_deref() {
        return diff(&Diff::of(old, new)?, format);
    }
    if args.list {
        // Without the flag, these names mean a profile.
        let profiled = [System::Codex, System::Copilot, System::Gemini];
        let own = args.subject.parse().ok().filter(|one| args.bridged || !profiled.contains(one));
        return list(&args.suite(own)?, json);
    }
    let mut baseline = match &args.baseline {
        Some(file) if args.update_baseline && !file.exists() => Some(Baseline::default()),
        file => file.as_deref().map(Baseline::read).transpose()?,
    };
    let (suite, report) = if args.merge.is_empty() {
        play(&args, json)?
    } else {
        (args.suite(None)?, Report::merge(&args.merge)?)
    };
    if let (Some(baseline), Some(file), true) =
        (&mut baseline, &args.baseline, args.update_baseline)
    {
        baseline.update(&report.cases, &suite);
        baseline.write(file)?;
    }
    let mut findings = baseline
        .as_ref()
        .map_or_else(Vec::new, |baseline| baseline.departures(&report.cases, &suite));
    if let Some(least) =
        args.min_score.filter(|least| report.summary.score.is_none_or(|score| score < *least))
    {
        findings.push(format!("the run did not reach a score of {least}%"));
    }
    if json {
        let mut whole = serde_json::to_value(&report)?;
        whole["findings"] = json!(findings);
        writeln!(io::stdout(), "{whole:#}")?;
    } else {
        writeln!(
            io::stdout(),
            "{}",
            harmless(&[&[summary(&report)], &findings[..]].concat().join("\n"))
        )?;
    }
    if let Some(file) = &args.junit {
        report.write_junit(file)?;
    }
    if let Some(file) = &args.html {
        report.write_html(file, args.cases.as_deref())?;
    }
    if let Some(file) = &args.badge {
        report.write_badge(file)?;
    }
    let each_counts = baseline.is_none() && args.min_score.is_none();
    let failed =
        !findings.is_empty() || each_counts && report.cases.iter().any(CaseResult::is_failure);
    Ok(crate::verdict(failed))
}

fn diff(diff: &Diff, format: Format) -> anyhow::Result<ExitCode> {
    match format {
        Format::Json => output::print_json(&json!(diff))?,
        Format::Markdown => output::print(&diff.to_markdown())?,
        _ => output::print(&harmless(&diff.to_text()))?,
    }
    Ok(crate::verdict(diff.is_worse()))
}

fn play(args: &Args, json: bool) -> anyhow::Result<(Suite, Report)> {
    let network = Network::isolate();
    let binary = env::current_exe().context("cannot find hookspan's own binary")?;
    let runner = match args.subject.parse() {
        Ok(system) if args.bridged || args.dialect == Some(system) => {
            Runner::agent(system, &binary)
        }
        Err(cause) if args.bridged => bail!("`--bridged` needs an agent as the subject: {cause}"),
        _ => Runner::new(&args.subject, &binary),
    };
    let mut runner = runner?;
    runner.keep = args.keep;
    if let Some(version) = &args.subject_version {
        runner.version = Some(version.clone()).into();
    }
    if let Some(file) = &args.resume {
        runner = runner.resume(file)?;
    }
    let suite = args.suite(runner.dialect())?;
    let jobs = args.jobs.map_or_else(|| runner.usual_jobs(), NonZeroUsize::get);

    let bar = ProgressBar::new(suite.cases().len() as u64);
    bar.set_style(ProgressStyle::with_template("{bar:30} {pos}/{len} {elapsed} {wide_msg}")?);
    let results = runner.run(suite.cases(), jobs, &|result| {
        bar.set_message(output::name(&result.id));
        bar.inc(1);
        if !json {
            // A closed pipe is reported by the summary's write.
            let _ = bar.suspend(|| io::stdout().write_all(args.describe(result).as_bytes()));
        }
    });
    bar.finish_and_clear();
    Ok((suite, Report::new(results, network)))
}

impl Args {
    pub(crate) fn is_diff(&self) -> bool {
        self.diff.is_some()
    }

    fn suite(&self, own: Option<System>) -> anyhow::Result<Suite> {
        // An agent with no cases of its own plays Claude Code's.
        let own = own.map(|own| if System::SOURCES.contains(&own) { own } else { System::Claude });
        let mut suite = Suite::load(self.cases.as_deref(), self.dialect.or(own), &self.filters)?;
        if let Some(level) = self.level {
            suite = suite.at_level(level)?;
        }
        Ok(match self.shard {
            Some(shard) => suite.shard(shard),
            None => suite,
        })
    }

    /// A line for the result, followed for a failure by the details needed to investigate it.
    fn describe(&self, result: &CaseResult) -> String {
        let unscored = if result.scored { "" } else { ", unscored" };
        let mut text = format!(
            "{:<11} {} ({:.1} s{unscored})\n",
            result.status,
            output::name(&result.id),
            result.seconds
        );
        let last = match &result.folder {
            Some(folder) => Some(("folder", folder.display().to_string())),
            None => {
                result.status.is_failure().then(|| ("rerun", result.rerun(self.cases.as_deref())))
            }
        };
        for (label, value) in result.details().into_iter().chain(last) {
            // The bar keeps a hook's output from being mistaken for a line of the report, or for a
            // workflow command.
            let value = harmless(&value).replace('\n', &format!("\n{:13}| ", ""));
            text += &format!("  {label:>11}: {value}\n");
        }
        text
    }
}

fn list(suite: &Suite, json: bool) -> anyhow::Result<ExitCode> {
    let mut out = io::stdout().lock();
    if json {
        let cases = suite.cases().iter().map(|case| {
            json!({
                "id": case.id, "dialect": case.dialect, "level": case.level, "requirement": case.requirement,
                "shows": case.shows, "tags": case.tags, "confirmed": case.confirmed,
                "digest": case.digest(), "scored": !case.is_documented(), "home_only": case.is_home_only(),
            })
        });
        writeln!(
            out,
            "{:#}",
            json!({ "suite_version": env!("CARGO_PKG_VERSION"), "cases": cases.collect::<Value>() })
        )?;
    } else {
        suite.cases().iter().try_for_each(|case| writeln!(out, "{}", output::name(&case.id)))?;
    }
    Ok(ExitCode::SUCCESS)
}

/// The totals of each group, and then of each subject on each dialect.
fn summary(report: &Report) -> String {
    let mut text = String::new();
    for totals in &report.totals {
        text += &format!("\nCases of {} on {}\n", totals.dialect, output::name(&totals.title()));
        let width = totals.groups.keys().map(|name| name.chars().count()).max().unwrap_or(0);
        for (name, summary) in &totals.groups {
            text += &format!("  {:width$}  {}\n", output::name(name), summary.counts());
        }
        if report.totals.len() > 1 {
            text += &format!("  {}\n", totals.summary);
        }
    }
    text += &format!("\n{}", report.summary);
    if let Network::Open { reason } = &report.network {
        text += &format!("\nnote: the subject could reach the network, because {reason}");
    }
    text
}
