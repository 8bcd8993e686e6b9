//! `hookspan verify`: starts each bridged agent here, and says whether the bridge can stop its calls.

use std::{
    collections::BTreeSet,
    process::{Command, ExitCode, Stdio},
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering},
    },
    time::{Duration, Instant},
};

use anyhow::ensure;
use hookspan_adapters::{Status, is_installed, status};
use hookspan_conformance::{
    Network,
    verify::{Finding, Trial, Verdict},
};
use hookspan_core::System;
use indicatif::ProgressBar;
use serde_json::{Value, json};
use signal_hook::consts::{SIGHUP, SIGINT, SIGTERM};

use crate::{
    output::{self, BAD, BOLD, DIM, DOUBTFUL, GOOD, paint, wrapped},
    project::{Project, with_systems},
};

const EXAMPLES: &str = "\
Examples:
  hookspan verify                  Every bridged agent that is installed
  hookspan verify --on codex

Each agent starts in this folder with your own settings, against a scripted model. No account is
needed, none of the bridged hooks runs, and none of your files changes.

Exits 1 if an agent is not guarded here, and 2 if that could not be tried.";

#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub(crate) struct Args {
    #[arg(help = with_systems("Only these agents"))]
    #[arg(long, value_name = "HOST", value_delimiter = ',')]
    on: Vec<System>,
}

/// The result for one agent.
struct Report {
    host: System,
    finding: Finding,
    /// The likeliest cause of a failure, with the way out.
    cause: Option<String>,
    /// How many problems `status` has with its bridges.
    problems: usize,
    took: Duration,
}

pub(crate) fn run(project: &Project, args: &Args, json: bool) -> anyhow::Result<ExitCode> {
    let network = Network::isolate_as_user();
    let bridges = status(&project.places, &args.on);
    let mut hosts = BTreeSet::from_iter(args.on.iter().copied());
    hosts.extend(bridges.iter().map(|bridge| bridge.host));
    ensure!(
        !hosts.is_empty(),
        "nothing is bridged here, so there is nothing to verify. Run `hookspan migrate --to SYSTEM` first."
    );
    // A team bridges to agents that not everybody has.
    let (mut tried, mut skipped): (Vec<_>, Vec<_>) =
        hosts.into_iter().partition(|&host| is_installed(&project.places, host));
    if tried.is_empty() || !args.on.is_empty() {
        tried.append(&mut skipped);
    }
    let interrupted = Arc::new(AtomicBool::new(false));
    for signal in [SIGHUP, SIGINT, SIGTERM] {
        signal_hook::flag::register(signal, Arc::clone(&interrupted))?;
    }
    let mut reports = Vec::new();
    for host in tried {
        let spinner = ProgressBar::new_spinner().with_message(format!("Starting {}", host.title()));
        spinner.enable_steady_tick(Duration::from_millis(120));
        let own: Vec<_> = bridges.iter().filter(|bridge| bridge.host == host).collect();
        let report = verify(project, host, &own, &interrupted);
        spinner.finish_and_clear();
        ensure!(!interrupted.load(Ordering::Relaxed), "could not verify: interrupted.");
        if !json {
            output::print(&report.to_text())?;
        }
        reports.push(report);
    }
    let worst = reports.iter().map(|report| report.finding.verdict).max();
    if json {
        output::print_json(&json!({
            "ok": worst == Some(Verdict::Guarded),
            "hosts": reports.iter().map(Report::to_json).collect::<Vec<_>>(),
            "not_installed": skipped,
            "network": network,
        }))?;
    } else {
        for host in skipped {
            output::print(&(paint(DIM, &format!("{}: not installed", host.title())) + "\n"))?;
        }
    }
    Ok(match worst {
        Some(Verdict::Guarded) => ExitCode::SUCCESS,
        Some(Verdict::Blocked | Verdict::Unguarded) => ExitCode::FAILURE,
        Some(Verdict::Unknown) | None => ExitCode::from(2),
    })
}

fn verify(
    project: &Project,
    host: System,
    bridges: &[&Status],
    interrupted: &AtomicBool,
) -> Report {
    let started = Instant::now();
    let (finding, cause) = match obstacle(project, host, bridges) {
        Some((verdict, seen, way_out)) => (Finding { verdict, scope: None, seen }, Some(way_out)),
        None => {
            let scopes: Vec<_> = bridges.iter().map(|bridge| bridge.scope).collect();
            let Project { places, start, .. } = project;
            let finding = Trial { host, scopes: &scopes, places, folder: start, interrupted }.run();
            let cause = likeliest_cause(project, host, bridges, &finding);
            (finding, cause)
        }
    };
    let problems = bridges.iter().map(|bridge| bridge.problems.len()).sum();
    Report { host, finding, cause, problems, took: started.elapsed() }
}

/// Why the agent need not or must not be started: the verdict, the reason and the way out.
fn obstacle(
    project: &Project,
    host: System,
    bridges: &[&Status],
) -> Option<(Verdict, String, String)> {
    if !is_installed(&project.places, host) {
        let way_out = "Install it, or put it on PATH.".into();
        return Some((Verdict::Unknown, format!("`{host}` is not on PATH"), way_out));
    }
    if bridges.is_empty() {
        let way_out = format!("Run `hookspan migrate --to {host}`.");
        return Some((Verdict::Unguarded, "it has no bridge here".into(), way_out));
    }
    // A binary without this command would take the trial for a session, and run the hooks.
    let is_older = |binary: &&std::path::PathBuf| {
        let mut help = Command::new(binary);
        help.args(["verify", "--help"]).stdin(Stdio::null());
        help.output().is_ok_and(|help| String::from_utf8_lossy(&help.stderr).contains("'verify'"))
    };
    let older = bridges.iter().filter_map(|bridge| bridge.binary.as_ref()).find(is_older)?;
    let seen = format!("its bridge would start {}, which is an older hookspan", older.display());
    Some((Verdict::Unknown, seen, "Upgrade that binary.".into()))
}

fn likeliest_cause(
    project: &Project,
    host: System,
    bridges: &[&Status],
    finding: &Finding,
) -> Option<String> {
    let is_concerned = |bridge: &&&Status| finding.scope.is_none_or(|scope| scope == bridge.scope);
    let known = || {
        bridges.iter().filter(is_concerned).find_map(|bridge| bridge.why_not_called(&project.start))
    };
    let title = host.title();
    match finding.verdict {
        Verdict::Guarded => None,
        Verdict::Unknown => Some(format!(
            "Start `{host}` here yourself, to see whether it works. `hookspan log` then shows whether it has called the bridge."
        )),
        Verdict::Blocked => Some("`hookspan status` shows what the bridge lacks.".into()),
        Verdict::Unguarded => known().or_else(|| {
            Some(format!(
                "{title} does not call the bridge, and its files do not show why. Look for a setting or a policy that switches its hooks off, and for a prompt about trust when you start it here."
            ))
        }),
    }
}

impl Report {
    fn to_text(&self) -> String {
        let verdict = match self.finding.verdict {
            Verdict::Guarded => paint(GOOD, "guarded"),
            Verdict::Unknown => paint(DOUBTFUL, "could not verify"),
            Verdict::Blocked => paint(BAD, "everything is blocked"),
            Verdict::Unguarded => paint(BAD, "not guarded"),
        };
        let title = paint(BOLD, self.host.title());
        let mut text = format!("{title}: {verdict} ({:.1} s)\n", self.took.as_secs_f64());
        if let Some(cause) = &self.cause {
            text += &wrapped(&format!("Seen: {}", self.finding.seen), "  ");
            text += &wrapped(cause, "  ");
        } else if self.problems > 0 {
            let problems = output::count(self.problems, "problem");
            text += &wrapped(
                &format!("`hookspan status` still finds {problems} with its hooks."),
                "  ",
            );
        }
        text
    }

    fn to_json(&self) -> Value {
        let Finding { verdict, scope, seen } = &self.finding;
        json!({
            "target": self.host, "verdict": verdict, "scope": scope, "seen": seen, "cause": self.cause,
            "seconds": self.took.as_secs_f64(),
        })
    }
}
