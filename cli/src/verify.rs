//! `hookspan verify`: starts each bridged agent here, and says whether the bridge can stop its calls.

use std::{
    path::PathBuf,
    process::{Command, ExitCode, Stdio},
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering},
    },
    time::{Duration, Instant},
};

use anyhow::ensure;
use hookspan_adapters::{bridged_scopes, is_installed, why_not_called};
use hookspan_conformance::{
    Network,
    verify::{Finding, Trial, Verdict},
};
use hookspan_core::{Scope, System};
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
    took: Duration,
}

pub(crate) fn run(project: &Project, args: &Args, json: bool) -> anyhow::Result<ExitCode> {
    let network = Network::isolate_as_user();
    let is_wanted = |host: &System| match args.on.is_empty() {
        true => !bridged_scopes(&project.places, *host).is_empty(),
        false => args.on.contains(host),
    };
    let hosts: Vec<_> = System::ALL.iter().copied().filter(is_wanted).collect();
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
        let report = verify(project, host, &interrupted);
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

fn verify(project: &Project, host: System, interrupted: &AtomicBool) -> Report {
    let started = Instant::now();
    let Project { places, start } = project;
    let (scopes, binaries): (Vec<Scope>, Vec<_>) = bridged_scopes(places, host).into_iter().unzip();
    let (finding, cause) = match obstacle(project, host, &binaries) {
        Some((verdict, seen, way_out)) => (Finding { verdict, scope: None, seen }, Some(way_out)),
        None => {
            let finding = Trial { host, scopes: &scopes, places, folder: start, interrupted }.run();
            let cause = likeliest_cause(project, host, &finding);
            (finding, cause)
        }
    };
    Report { host, finding, cause, took: started.elapsed() }
}

/// Why the agent need not or must not be started: the verdict, the reason and the way out.
/// `binaries` has an entry for each of its bridges.
fn obstacle(
    project: &Project,
    host: System,
    binaries: &[Option<PathBuf>],
) -> Option<(Verdict, String, String)> {
    if !is_installed(&project.places, host) {
        let way_out = "Install it, or put it on PATH.".into();
        return Some((Verdict::Unknown, format!("`{host}` is not on PATH"), way_out));
    }
    if binaries.is_empty() {
        let way_out = format!("Run `hookspan migrate --to {host}`.");
        return Some((Verdict::Unguarded, "it has no bridge here".into(), way_out));
    }
    // A binary without this command would take the trial for a session, and run the hooks.
    let is_older = |binary: &&PathBuf| {
        let mut help = Command::new(binary);
        help.args(["verify", "--help"]).stdin(Stdio::null());
        help.output().is_ok_and(|help| String::from_utf8_lossy(&help.stderr).contains("'verify'"))
    };
    let older = binaries.iter().flatten().find(is_older)?;
    let seen = format!("its bridge would start {}, which is an older hookspan", older.display());
    Some((Verdict::Unknown, seen, "Upgrade that binary.".into()))
}

fn likeliest_cause(project: &Project, host: System, finding: &Finding) -> Option<String> {
    let known = || why_not_called(&project.places, host, finding.scope?, &project.start);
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
