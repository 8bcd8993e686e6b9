//! Measures whether a bridge's memory grows over a long session, and the peak memory of a process.

use std::fs;
use std::process::{Command, ExitCode};

use anyhow::{Context, Result, ensure};
use nix::sys::resource::{UsageWho, getrusage};

use super::Bench;
use super::dialogue::Dialogue;
use super::race::Process;
use super::scene::{ARU_GUARD, Call, OMP_GUARD, SETTINGS, Scene};
use super::table::Row;
use crate::shell::{self, say};

const EVENTS: usize = 10_000;
/// Claude hooks that read all of a call and of its result.
const CLAUDE_GUARD: (&str, &str) =
    (SETTINGS, include_str!("../../../fixtures/bench/settings.json"));

pub(super) fn over_a_session(bench: &Bench) -> Result<Vec<Row>> {
    let row = |(host, module)| {
        let scene = Scene::bridged(bench, &[CLAUDE_GUARD, module], host)?;
        growth(&scene, host, bench.scaled(EVENTS))
    };
    [("omp", ARU_GUARD), ("aru", OMP_GUARD)].into_iter().map(row).collect()
}

/// Each call and each result goes to a command and to a module.
fn growth(scene: &Scene<'_>, host: &str, events: usize) -> Result<Row> {
    let mut bridge = Dialogue::start(scene.bridge(host, "").command)?;
    let mut early = 0.0;
    for event in 1..=events {
        let output = event.is_multiple_of(2).then(|| "a.txt".into());
        let call = Call { id: format!("call-{}", event.div_ceil(2)), output, ..Call::of("ls") };
        let answer = bridge.exchange(&scene.message(host, &call))?;
        ensure!(answer.contains(r#""answer""#) && !answer.contains("hookspan"), "{answer}");
        if event == events / 10 {
            early = resident(bridge.id())?;
        }
    }
    let work = format!("`hook` under {host} after 10,000 events");
    let late = resident(bridge.id())?;
    Ok(Row::new((&work, late), ("after 1,000", early), 1.05).in_megabytes())
}

fn resident(process: u32) -> Result<f64> {
    let status =
        fs::read_to_string(format!("/proc/{process}/status")).context("this needs Linux")?;
    let amount = status.lines().find_map(|line| line.strip_prefix("VmRSS:")?.strip_suffix("kB"));
    Ok(amount.context("the process has ended")?.trim().parse::<f64>()? * 1024.0 / 1e6)
}

/// The most megabytes that a process held. A child's count starts at its parent's, and this
/// process holds the payloads, so a fresh copy of this program starts it.
pub(super) fn peak(process: Process) -> Result<f64> {
    let inner = &process.command;
    let mut command = Command::new(std::env::current_exe()?);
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
