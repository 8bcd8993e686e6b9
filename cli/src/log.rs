//! `hookspan log`: shows what bridged hooks have done.

use std::{
    collections::{BTreeMap, HashMap, HashSet},
    io::Write,
    process::ExitCode,
    time::{Duration, SystemTime},
};

use hookspan_adapters::log::{Entry, HookRun, Log, Verdict};
use serde_json::json;

use crate::{
    output::{self, BAD, DIM, DOUBTFUL, PLAIN, paint},
    project::Project,
};

const EXAMPLES: &str = "\
Examples:
  hookspan log               What bridged hooks have done in this project
  hookspan log --blocked     What was blocked, by which hook and why
  hookspan log --skipped     Why a hook did not run
  hookspan log --summary     Which hook is slow or failing
  hookspan log --off";

#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub(crate) struct Args {
    /// Only the hooks that blocked, or wanted you asked
    #[arg(long, group = "view")]
    blocked: bool,
    /// Only the hooks that did not run, each with the reason
    #[arg(long, group = "view")]
    skipped: bool,
    /// A line for each hook, slowest first, and when each agent last called
    #[arg(long, group = "view")]
    summary: bool,
    /// How many events to show
    #[arg(short = 'n', long, value_name = "N", default_value = "20")]
    last: usize,
    /// Go on showing events as they come. In JSON each is one line
    #[arg(short, long, conflicts_with_all = ["summary", "on", "off"])]
    follow: bool,
    /// Take in all your projects
    #[arg(long)]
    all: bool,
    /// Stop logging, and remove the log
    #[arg(long, group = "view")]
    off: bool,
    /// Log again
    #[arg(long, group = "view")]
    on: bool,
}

pub(crate) fn run(project: &Project, args: &Args, json: bool) -> anyhow::Result<ExitCode> {
    let log = Log::of(&project.places);
    if args.on || args.off {
        log.switch(args.on)?;
    }
    if args.follow && log.is_on() {
        return follow(&log, project, args, json);
    }
    let (mut entries, unread) = log.read()?;
    if unread > 0 {
        output::warn(&format!(
            "{}: {} left out, as damaged or of a newer hookspan.",
            log.folder().display(),
            output::count(unread, "line")
        ));
    }
    if !args.all {
        keep_own(&mut entries, project);
    }
    let tallies = tallies(&entries);
    let last_calls: BTreeMap<_, _> = entries.iter().map(|one| (one.host, one.time)).collect();
    narrow(&mut entries, args);
    let shown = &entries[entries.len().saturating_sub(args.last)..];
    if json {
        output::print_json(&json!({
            "on": log.is_on(), "folder": log.folder().to_string_lossy(), "entries": shown,
            "hooks": tallies.iter().map(Tally::to_json).collect::<Vec<_>>(), "last_calls": last_calls,
        }))?;
        return Ok(ExitCode::SUCCESS);
    }
    let calls =
        last_calls.iter().map(|(host, &time)| format!("{host} last called {}\n", ago(time)));
    output::print(&if !log.is_on() {
        "The log is off. `hookspan log --on` starts it again.\n".into()
    } else if args.on {
        "The log is on.\n".into()
    } else if last_calls.is_empty() {
        "No agent has called a bridge here. Hooks that run in their own agent are not logged.\n"
            .into()
    } else if args.summary {
        tallies_text(&tallies) + &calls.collect::<String>()
    } else if shown.is_empty() {
        "The log has no such event.\n".into()
    } else {
        shown.iter().map(|entry| entry_text(entry, args.all)).collect()
    })?;
    Ok(ExitCode::SUCCESS)
}

/// Keeps the hooks that are asked for, and the entries that have any.
fn narrow(entries: &mut Vec<Entry>, args: &Args) {
    let is_wanted = |hook: &HookRun| match hook.verdict {
        Verdict::Blocked | Verdict::Asked => !args.skipped,
        Verdict::Skipped => args.skipped,
        _ => !args.skipped && !args.blocked,
    };
    entries.iter_mut().for_each(|entry| entry.hooks.retain(is_wanted));
    entries.retain(|entry| !entry.hooks.is_empty());
}

/// Prints new entries until it is interrupted or its output is closed.
fn follow(log: &Log, project: &Project, args: &Args, json: bool) -> anyhow::Result<ExitCode> {
    let mut known = HashSet::new();
    let mut most = args.last;
    loop {
        let (mut entries, _) = log.read()?;
        if !args.all {
            keep_own(&mut entries, project);
        }
        narrow(&mut entries, args);
        let lines: Vec<_> = entries.iter().map(|entry| format!("{}\n", json!(entry))).collect();
        let new = entries.iter().zip(&lines).skip(entries.len().saturating_sub(most));
        for (entry, line) in new.filter(|(_, line)| !known.contains(*line)) {
            let text = if json { line.clone() } else { entry_text(entry, args.all) };
            if anstream::stdout().write_all(text.as_bytes()).is_err() {
                return Ok(ExitCode::SUCCESS);
            }
        }
        known = lines.into_iter().collect();
        most = usize::MAX;
        std::thread::sleep(Duration::from_secs(1));
    }
}

/// Keeps the entries of this project, which an agent may know by another path.
pub(crate) fn keep_own(entries: &mut Vec<Entry>, project: &Project) {
    let mut known = HashMap::new();
    entries.retain(|entry| {
        let is_own =
            || entry.project.canonicalize().is_ok_and(|real| real == project.places.project);
        *known.entry(entry.project.clone()).or_insert_with(is_own)
    });
}

/// How long ago `time` was, which is in seconds since 1970.
pub(crate) fn ago(time: f64) -> String {
    let now = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_secs_f64();
    match (now - time) as u64 {
        seconds @ 0..120 => format!("{seconds} s ago"),
        seconds @ 120..7200 => format!("{} min ago", seconds / 60),
        seconds @ 7200..172_800 => format!("{} h ago", seconds / 3600),
        seconds => format!("{} days ago", seconds / 86_400),
    }
}

fn entry_text(entry: &Entry, names_project: bool) -> String {
    let event = json!(entry.event).as_str().unwrap_or_default().replace('_', " ");
    let tool = entry.tool.as_ref().map(|tool| format!(" {}", output::name(tool)));
    let project = names_project.then(|| format!(", in {}", entry.project.display()));
    let mut text = format!(
        "{}, {}: {event}{}{}\n",
        ago(entry.time),
        entry.host,
        tool.unwrap_or_default(),
        output::name(&project.unwrap_or_default())
    );
    for hook in &entry.hooks {
        let style = match hook.verdict {
            Verdict::Blocked => BAD,
            Verdict::Asked | Verdict::Failed => DOUBTFUL,
            _ => PLAIN,
        };
        let took = (hook.ms > 0.0).then(|| format!("  {:.0} ms", hook.ms));
        text += &format!(
            "  {}  {}  {}{}\n",
            paint(style, &format!("{:7}", hook.verdict.name())),
            output::name(&hook.name),
            paint(DIM, &output::name(&hook.source)),
            took.unwrap_or_default()
        );
        let loss = hook.loss.as_ref().map(|code| {
            format!("{} cannot carry out this answer in full ({code}).", entry.host.title())
        });
        text.extend(hook.why.iter().chain(&loss).map(|why| output::wrapped(why, "           ")));
    }
    text
}

/// All the runs of one hook.
struct Tally {
    name: String,
    source: String,
    runs: usize,
    /// Of the runs that were waited for, in milliseconds, quickest first.
    times: Vec<f64>,
    blocked: usize,
    failed: usize,
}

impl Tally {
    fn median(&self) -> f64 {
        self.times.get(self.times.len() / 2).copied().unwrap_or_default()
    }

    fn slowest(&self) -> f64 {
        self.times.last().copied().unwrap_or_default()
    }

    fn to_json(&self) -> serde_json::Value {
        json!({
            "name": self.name, "source": self.source, "runs": self.runs, "blocked": self.blocked,
            "failed": self.failed, "median_ms": self.median(), "slowest_ms": self.slowest(),
        })
    }
}

/// The runs of each hook. A hook that was always skipped is listed with no runs.
fn tallies(entries: &[Entry]) -> Vec<Tally> {
    let mut by_hook: BTreeMap<_, Vec<&HookRun>> = BTreeMap::new();
    for hook in entries.iter().flat_map(|entry| &entry.hooks) {
        let runs = by_hook.entry((&hook.name, &hook.source)).or_default();
        runs.extend((hook.verdict != Verdict::Skipped || hook.ran_in_background()).then_some(hook));
    }
    let tally = |((name, source), runs): ((&String, &String), Vec<&HookRun>)| {
        let count = |verdict| runs.iter().filter(|run| run.verdict == verdict).count();
        let blocked = count(Verdict::Blocked);
        let failed = count(Verdict::Failed);
        let mut times: Vec<_> =
            runs.iter().filter(|run| !run.ran_in_background()).map(|run| run.ms).collect();
        times.sort_by(f64::total_cmp);
        Tally {
            name: name.clone(),
            source: source.clone(),
            runs: runs.len(),
            times,
            blocked,
            failed,
        }
    };
    let mut all: Vec<_> = by_hook.into_iter().map(tally).collect();
    all.sort_by(|one, other| other.median().total_cmp(&one.median()));
    all
}

fn tallies_text(tallies: &[Tally]) -> String {
    let row = |one: &Tally| {
        let time = |ms: f64| if one.times.is_empty() { "-".into() } else { format!("{ms:.0} ms") };
        [
            (PLAIN, output::clipped(&one.name, 24)),
            (PLAIN, one.runs.to_string()),
            (PLAIN, one.blocked.to_string()),
            (if one.failed > 0 { BAD } else { PLAIN }, one.failed.to_string()),
            (PLAIN, time(one.median())),
            (PLAIN, time(one.slowest())),
            (DIM, output::name(&one.source)),
        ]
    };
    let rows: Vec<_> = tallies.iter().map(row).collect();
    output::table(["HOOK", "RUNS", "BLOCKED", "FAILED", "MEDIAN", "SLOWEST", "SOURCE"], &rows)
        + "\n"
}
