//! Times one event, for which a process is started: against agent-harness-adapter, and with many permission rules.

use anyhow::{Result, ensure};
use serde_json::Value;

use super::Bench;
use super::race::{Process, medians};
use super::scene::{Call, SETTINGS, Scene, settings};
use super::table::Row;
use crate::install::HARNESS_ADAPTER;

const ROUNDS: usize = 600;
/// The bridge's line when nothing objects.
const NO_OBJECTION: &str = r#""answer":{}"#;

/// A project in which both programs find the same Claude Code hooks.
fn project<'a>(bench: &'a Bench, idle: usize, commands: &[String]) -> Result<Scene<'a>> {
    let hooks = settings(idle, commands);
    Scene::bridged(bench, &[(SETTINGS, &hooks), (".agents/hooks.json", &hooks)], "omp")
}

/// hookspan and the peer, each given the same call.
fn both(scene: &Scene<'_>) -> Result<[Process; 2]> {
    let call = Call::of("ls");
    let mut peer = scene.exec(r#""$PEER" hook --hooks .agents/hooks.json codex pre-tool"#, "");
    peer.command.env("PEER", HARNESS_ADAPTER.ensure()?.join(HARNESS_ADAPTER.name));
    peer.input = scene.message("claude", &call);
    Ok([scene.hook("omp", &call, NO_OBJECTION)?, peer])
}

/// Rules of every kind, none of which matches the bench's call.
fn rules(count: usize) -> Vec<String> {
    let forms = [
        "Bash(tool# run *)",
        "Read(./secrets#/**)",
        "Edit(**/*.key#)",
        "Read(/private/file#)",
        "mcp__server#",
    ];
    (0..count).map(|number| forms[number % forms.len()].replace('#', &number.to_string())).collect()
}

/// One event with a hook, with 200 permission rules and with none. The call names a file, so that
/// rules on paths are tested too.
pub(super) fn with_rules(bench: &Bench) -> Result<Vec<Row>> {
    let scene = |count| {
        let mut all: Value = serde_json::from_str(&settings(0, &["true".into()]))?;
        all["permissions"]["deny"] = rules(count).into();
        Scene::bridged(bench, &[(SETTINGS, &format!("{all:#}"))], "omp")
    };
    let (many, none) = (scene(200)?, scene(0)?);
    many.hook("omp", &Call::of("cat private/file198"), "Permission denied")?.time()?;
    let call = Call::of("cat src/main.rs | head");
    let sides = [many.hook("omp", &call, NO_OBJECTION)?, none.hook("omp", &call, NO_OBJECTION)?];
    let [many, none] = medians(bench.scaled(ROUNDS), sides.map(Process::side))?;
    Ok(vec![Row::new(("One event, with 200 permission rules", many), ("with none", none), 1.2)])
}

pub(super) fn beside_the_peer(bench: &Bench) -> Result<Vec<Row>> {
    let control = project(bench, 49, &["touch ran".into()])?;
    for mut process in both(&control)? {
        process.time()?;
        let ran = std::fs::remove_file(control.project.join("ran"));
        ensure!(ran.is_ok(), "{:?} does not run a hook that matches", process.command);
    }
    let row = |work: &str, scene: Scene<'_>| {
        let [ours, peer] = medians(bench.scaled(ROUNDS), both(&scene)?.map(Process::side))?;
        anyhow::Ok(Row::new((work, ours), (HARNESS_ADAPTER.name, peer), 1.0))
    };
    Ok(vec![
        row("One event, with one hook that runs `true`", project(bench, 0, &["true".into()])?)?,
        row("One event, with 50 hooks of which none matches", project(bench, 50, &[])?)?,
    ])
}
