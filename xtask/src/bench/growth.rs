//! Measures how time and memory grow with ten times the hooks, and with ten times the payload.

use anyhow::Result;

use super::Bench;
use super::memory::peak;
use super::race::{Process, medians};
use super::scene::{Call, OMP_GUARD, SETTINGS, Scene, copies, settings};
use super::table::Row;

/// Sizes at which a process's start no longer hides how the work grows.
const HOOKS: usize = 500;
const RUNNING: usize = 10;
const MEGABYTES: usize = 5;

pub(super) fn tenfold(bench: &Bench) -> Result<Vec<Row>> {
    let with = |hooks: String| Scene::bridged(bench, &[(SETTINGS, &hooks)], "omp");
    let call = Call::of("ls");
    let mut rows = Vec::new();

    let scenes = [with(settings(HOOKS, &[]))?, with(settings(10 * HOOKS, &[]))?];
    let size = ("5,000 hooks", "500");
    rows.extend(compare(bench, "hook", size, |at| scenes[at].hook("omp", &call, "answer"))?);
    rows.extend(compare(bench, "fire", size, |at| Ok(scenes[at].fire(&call, "decision: none")))?);
    for (name, args) in
        [("migrate", "migrate --from claude --to aru --dry-run"), ("check", "check")]
    {
        rows.extend(compare(bench, name, size, |at| Ok(scenes[at].hookspan(args, "")))?);
    }

    let running = |count| with(settings(0, &copies(count, "true")));
    let scenes = [running(RUNNING)?, running(10 * RUNNING)?];
    let size = ("100 hooks that all run", "10");
    rows.extend(compare(bench, "hook", size, |at| scenes[at].hook("omp", &call, "answer"))?);

    let calls = [MEGABYTES, 10 * MEGABYTES].map(|size| Call::of(Call::text(bench.scaled(size))));
    // On one long line, grep alone takes time with the square of its length.
    let scene = with(settings(0, &["! tail -c 2000 | grep -q forbidden || exit 2".into()]))?;
    let size = ("a call of 50 MB to a command", "5 MB");
    rows.extend(compare(bench, "hook", size, |at| {
        scene.hook("omp", &calls[at], r#""block":true"#)
    })?);
    rows.extend(compare(bench, "fire", size, |at| Ok(scene.fire(&calls[at], "decision: deny")))?);
    let scene = Scene::bridged(bench, &[OMP_GUARD], "claude")?;
    let size = ("a call of 50 MB to a module", "5 MB");
    rows.extend(compare(bench, "hook", size, |at| scene.hook("claude", &calls[at], "deny"))?);
    Ok(rows)
}

/// `process(1)` has ten times the work of `process(0)`.
fn compare(
    bench: &Bench,
    name: &str,
    (large, small): (&str, &str),
    process: impl Fn(usize) -> Result<Process>,
) -> Result<[Row; 2]> {
    let work = format!("`{name}`: {large}");
    let row = |[less, more]: [f64; 2]| Row::new((&work, more), (small, less), 12.0);
    let times = medians(bench.scaled(15), [process(0)?.side(), process(1)?.side()])?;
    Ok([row(times), row([peak(process(0)?)?, peak(process(1)?)?]).in_megabytes()])
}
