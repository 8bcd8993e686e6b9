//! `hookspan conformance`: runs the suite on a subject and presents the results.

use std::fmt::Write as _;
use std::io::{self, Write as _};
use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::process::ExitCode;
use std::{env, thread};

use anyhow::Context;
use hookspan_conformance::{CaseResult, Dialect, Network, Report, Runner, Shard, Status, Suite};
use indicatif::{ProgressBar, ProgressStyle};
use serde_json::{Value, json};

/// Run the conformance suite on hookspan's engine or on a real agent.
#[derive(Debug, clap::Args)]
pub(crate) struct Args {
    /// Run only the cases whose id holds one of these texts
    #[arg(value_name = "FILTER")]
    filters: Vec<String>,
    /// What to test: reference, claude, aru or omp
    #[arg(long, default_value = "reference")]
    subject: String,
    /// Whose cases to run; another system's are migrated to the subject first [default: the subject's own]
    #[arg(long, value_name = "SYSTEM")]
    dialect: Option<Dialect>,
    /// Read the cases from this folder, in place of the built-in ones
    #[arg(long, value_name = "DIR")]
    cases: Option<PathBuf>,
    /// List the cases, and run none
    #[arg(long)]
    list: bool,
    /// Keep each case's folder, with the model's requests and the subject's output
    #[arg(long)]
    keep: bool,
    /// How many cases to run at a time [default: the number of cores]
    #[arg(long, value_name = "N")]
    jobs: Option<NonZeroUsize>,
    /// Run only part I of N
    #[arg(long, value_name = "I/N")]
    shard: Option<Shard>,
}

pub(crate) fn run(args: Args, json: bool) -> anyhow::Result<ExitCode> {
    if args.list {
        return list(&args.suite(args.subject.parse().ok())?, json);
    }
    let network = Network::isolate();
    let binary = env::current_exe().context("cannot find hookspan's own binary")?;
    let runner = Runner::new(&args.subject, &binary)?.keep(args.keep);
    let suite = args.suite(runner.dialect())?;
    let jobs =
        args.jobs.or_else(|| thread::available_parallelism().ok()).map_or(1, NonZeroUsize::get);

    let bar = ProgressBar::new(suite.cases().len() as u64);
    bar.set_style(ProgressStyle::with_template("{bar:30} {pos}/{len} {elapsed} {wide_msg}")?);
    let results = runner.run(suite.cases(), jobs, &|result| {
        bar.set_message(result.id.clone());
        bar.inc(1);
        if !json {
            // A closed pipe is reported by the summary's write.
            let _ = bar.suspend(|| io::stdout().write_all(args.describe(result).as_bytes()));
        }
    });
    bar.finish_and_clear();

    let report = Report::new(results, network);
    let text = if json { serde_json::to_string_pretty(&report)? } else { summary(&report) };
    writeln!(io::stdout(), "{text}")?;
    Ok(ExitCode::from(u8::from(report.cases.iter().any(CaseResult::is_failure))))
}

impl Args {
    fn suite(&self, own: Option<Dialect>) -> anyhow::Result<Suite> {
        let suite = Suite::load(self.cases.as_deref(), self.dialect.or(own), &self.filters)?;
        Ok(match self.shard {
            Some(shard) => suite.shard(shard),
            None => suite,
        })
    }

    /// A line for the result, and for a failure all that is needed to look into it.
    fn describe(&self, result: &CaseResult) -> String {
        let unscored = if result.scored { "" } else { ", unscored" };
        let mut text =
            format!("{:<11} {} ({:.1} s{unscored})\n", result.status, result.id, result.seconds);
        let mut detail = |label: &str, value: &str| {
            let _ = writeln!(text, "  {label:>11}: {value}");
        };
        if result.status.is_failure() {
            detail("requirement", &format!("{}: {}", result.requirement, result.shows));
        }
        if let Some(reason) = &result.reason {
            detail("reason", reason);
        }
        for mismatch in result.mismatches.iter().filter(|_| result.status == Status::Fail) {
            detail("expected", &mismatch.expected);
            detail("observed", &mismatch.observed);
        }
        match &result.folder {
            Some(folder) => detail("folder", &folder.to_string_lossy()),
            None if result.status.is_failure() => detail("rerun", &self.rerun(result)),
            None => {}
        }
        text
    }

    fn rerun(&self, result: &CaseResult) -> String {
        let folder = self.cases.as_ref().map(|folder| folder.to_string_lossy());
        let mut words = vec![
            "hookspan",
            "conformance",
            "--subject",
            &self.subject,
            "--dialect",
            result.dialect.name(),
        ];
        words.extend(folder.iter().flat_map(|folder| ["--cases", folder]));
        words.extend(["--keep", &result.id]);
        shlex::try_join(words.iter().copied()).unwrap_or_else(|_| words.join(" "))
    }
}

fn list(suite: &Suite, json: bool) -> anyhow::Result<ExitCode> {
    let mut out = io::stdout().lock();
    if json {
        let cases = suite.cases().iter().map(|case| {
            json!({
                "id": case.id, "dialect": case.dialect, "level": case.level, "requirement": case.requirement,
                "shows": case.shows, "tags": case.tags, "confirmed": case.confirmed,
            })
        });
        writeln!(
            out,
            "{:#}",
            json!({ "suite_version": env!("CARGO_PKG_VERSION"), "cases": cases.collect::<Value>() })
        )?;
    } else {
        suite.cases().iter().try_for_each(|case| writeln!(out, "{}", case.id))?;
    }
    Ok(ExitCode::SUCCESS)
}

fn summary(report: &Report) -> String {
    let summary = &report.summary;
    let others = [
        (summary.fail, "failed"),
        (summary.error, "in error"),
        (summary.timeout, "timed out"),
        (summary.unsupported, "unsupported"),
        (summary.unscored, "unscored"),
    ];
    let others: String = others
        .iter()
        .filter(|(count, _)| *count > 0)
        .map(|(count, word)| format!(", {count} {word}"))
        .collect();
    let score = summary.score.map_or_else(|| "no score".into(), |score| format!("score {score}%"));
    let network = match &report.network {
        Network::Open { reason } => {
            format!("\nnote: the subject could reach the network, because {reason}")
        }
        _ => String::new(),
    };
    format!("\n{} of {} passed{others}: {score}{network}", summary.pass, summary.total)
}
