//! The bridge's memory: its peak on one large event, and its drift over many small ones.

use std::fs;
use std::process::{Command, ExitCode};

use anyhow::{Context, Result, ensure};
use nix::sys::resource::{UsageWho, getrusage};

use super::Bench;
use super::dialogue::Dialogue;
use super::race::Process;
use super::scene::{ARU_GUARD, Call, OMP_GUARD, SETTINGS, Scene};
use super::table::Row;
use crate::install::MEASURED;
use crate::shell::{self, say};

const MEGABYTES: usize = 50;
const EVENTS: usize = 10_000;
/// Claude hooks that read all of a call and of its result.
const CLAUDE_GUARD: (&str, &str) =
    (SETTINGS, include_str!("../../../fixtures/bench/settings.json"));
const GUARDS: [(&str, (&str, &str)); 3] =
    [("claude", CLAUDE_GUARD), ("aru", ARU_GUARD), ("omp", OMP_GUARD)];

pub(super) fn peaks(bench: &Bench) -> Result<Vec<Row>> {
    let large = Call::text(MEGABYTES);
    let events = [
        ("a small call", Call::of("echo forbidden")),
        ("a call of 50 MB", Call::of(&large)),
        ("a result of 50 MB", Call { output: Some(large), ..Call::of("ls") }),
    ];
    let mut rows = Vec::new();
    for (what, call) in &events {
        let mut each = Vec::new();
        for host in MEASURED.map(|agent| agent.name) {
            for (home, guard) in GUARDS.into_iter().filter(|(home, _)| *home != host) {
                let scene = Scene::bridged(bench, &[guard], host)?;
                let process = scene.hook(host, call, "the guard objects")?;
                let limit = 10.0 + 4.0 * process.input.len() as f64 / 1e6;
                let used = if host == "claude" { peak(process) } else { peak_of_stream(process) }?;
                say(&format!("    {what}, {home} on {host}: {used:.1} MB"));
                let work = format!("Peak of `hook` on {what}, in the worst of six directions");
                each.push(
                    Row::new((&work, used), ("10 MB + 4 payloads", limit), 1.0).in_megabytes(),
                );
            }
        }
        rows.extend(each.into_iter().max_by(|a, b| a.ratio().total_cmp(&b.ratio())));
    }
    for (host, module) in [("omp", ARU_GUARD), ("aru", OMP_GUARD)] {
        rows.push(drift(&Scene::bridged(bench, &[CLAUDE_GUARD, module], host)?, host)?);
    }
    Ok(rows)
}

/// Each call and each result goes to a command and to a module.
fn drift(scene: &Scene<'_>, host: &str) -> Result<Row> {
    let mut bridge = Dialogue::start(scene.bridge(host, "").command)?;
    let mut early = 0.0;
    for event in 1..=EVENTS {
        let output = event.is_multiple_of(2).then(|| "a.txt".into());
        let call = Call { id: format!("call-{}", event.div_ceil(2)), output, ..Call::of("ls") };
        let answer = bridge.exchange(&scene.message(host, &call))?;
        ensure!(answer.contains(r#""answer""#) && !answer.contains("hookspan"), "{answer}");
        if event == EVENTS / 10 {
            early = resident(bridge.id(), "VmRSS:")?;
        }
    }
    let work = format!("`hook` under {host} after 10,000 events");
    let late = resident(bridge.id(), "VmRSS:")?;
    Ok(Row::new((&work, late), ("after 1,000", early), 1.05).in_megabytes())
}

/// A bridge collects its workers when it ends, which would add their peak to its own. So it is asked while it runs.
fn peak_of_stream(process: Process) -> Result<f64> {
    let mut bridge = Dialogue::start(process.command)?;
    let answer = bridge.exchange(&process.input)?;
    ensure!(answer.contains(process.prints), "the guard did not object: {answer:.2000}");
    resident(bridge.id(), "VmHWM:")
}

fn resident(process: u32, key: &str) -> Result<f64> {
    let status =
        fs::read_to_string(format!("/proc/{process}/status")).context("this needs Linux")?;
    let amount = status.lines().find_map(|line| line.strip_prefix(key)?.strip_suffix("kB"));
    Ok(amount.context("the process has ended")?.trim().parse::<f64>()? * 1024.0 / 1e6)
}

/// The most megabytes that a process held. A child's count starts at its parent's, and this
/// process holds the payloads, so a fresh copy of this program starts it.
pub(super) fn peak(process: Process) -> Result<f64> {
    let (inner, mut command) = (&process.command, Command::new(std::env::current_exe()?));
    command.arg("peak").arg(inner.get_program()).args(inner.get_args()).env_clear();
    command.envs(inner.get_envs().filter_map(|(name, value)| Some((name, value?))));
    command.current_dir(inner.get_current_dir().context("no folder")?);
    let (_, printed) = Process { command, ..process }.output()?;
    Ok(printed.lines().last().unwrap_or_default().parse::<f64>()? * 1024.0 / 1e6)
}

/// `xtask peak PROGRAM ARGS`: runs it, and ends stderr with its peak in KiB.
pub(crate) fn report_peak(program: &str, args: &[String]) -> Result<ExitCode> {
    let status = shell::status(Command::new(program).args(args))?;
    say(&format!("\n{}", getrusage(UsageWho::RUSAGE_CHILDREN)?.max_rss()));
    Ok(u8::from(!status.success()).into())
}
