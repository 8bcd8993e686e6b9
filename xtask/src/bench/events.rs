//! What an event costs when a process is started for it.

use anyhow::{Result, ensure};

use super::Bench;
use super::race::{Process, medians};
use super::scene::{ARU_GUARD, Call, OMP_GUARD, SETTINGS, Scene, copies, settings};
use super::table::Row;
use crate::install::HARNESS_ADAPTER;
use crate::shell::{self, command};

const ROUNDS: usize = 600;
const EMPTY: &str = "an empty process";
const PEER: &str = "agent-harness-adapter";
/// The bridge's line when nothing objects.
const NO_OBJECTION: &str = r#""answer":{}"#;

/// One set of Claude hooks, as each program runs it.
struct Contest<'a>(Scene<'a>);

impl<'a> Contest<'a> {
    fn new(bench: &'a Bench, idle: usize, commands: &[String]) -> Result<Self> {
        let hooks = settings(idle, commands);
        let files = [(SETTINGS, &*hooks), (".agents/hooks.json", &hooks)];
        Ok(Self(Scene::bridged(bench, &files, "omp")?))
    }

    /// `hook`, `fire` and the peer.
    fn processes(&self) -> Result<[Process; 3]> {
        let (scene, call) = (&self.0, Call::of("ls"));
        let program = HARNESS_ADAPTER.ensure()?.join(PEER);
        let mut peer = scene.exec(r#""$PEER" hook --hooks .agents/hooks.json codex pre-tool"#, "");
        peer.command.env("PEER", program);
        peer.input = scene.message("claude", &call);
        Ok([scene.hook("omp", &call, NO_OBJECTION)?, scene.fire(&call, "decision: none"), peer])
    }
}

pub(super) fn one_process_each(bench: &Bench) -> Result<Vec<Row>> {
    let control = Contest::new(bench, 49, &["touch ran".into()])?;
    for mut process in control.processes()? {
        process.time()?;
        let ran = std::fs::remove_file(control.0.project.join("ran"));
        ensure!(ran.is_ok(), "{:?} does not run a hook that matches", process.command);
    }
    let mut rows = Vec::new();

    let contest = Contest::new(bench, 50, &[])?;
    let [hook, fire, peer] = medians(ROUNDS, contest.processes()?.map(Process::side))?;
    for (name, time) in [("hook", hook), ("fire", fire)] {
        let work = (&*format!("`{name}`: 50 hooks, and none matches"), time);
        rows.push(Row::new(work, (PEER, peer), 1.0));
    }

    let contest = Contest::new(bench, 0, &["true".into()])?;
    let ([hook, fire, peer], empty) = (contest.processes()?, contest.0.empty_process());
    let shell = Process { command: contest.0.shell("true"), input: String::new(), prints: "" };
    let [hook, fire, peer, empty, shell] =
        medians(ROUNDS, [hook, fire, peer, empty, shell].map(Process::side))?;
    for (name, time) in [("hook", hook), ("fire", fire)] {
        let work = (&*format!("`{name}`: one hook that runs `true`"), time);
        let floor = ("an empty process plus `sh -c true`", empty + shell);
        rows.extend([Row::new(work, floor, 1.6), Row::new(work, (PEER, peer), 0.5)]);
    }

    let ten = Contest::new(bench, 0, &copies(10, "sleep 0.05"))?;
    let [hook, fire, _] = ten.processes()?;
    let alone = Process { command: ten.0.shell("sleep 0.05"), input: String::new(), prints: "" };
    let [hook, fire, alone] = medians(30, [hook, fire, alone].map(Process::side))?;
    for (name, time) in [("hook", hook), ("fire", fire)] {
        let work = (&*format!("`{name}`: ten Claude hooks of 50 ms"), time);
        rows.push(Row::new(work, ("one of them, without hookspan", alone), 1.3));
    }
    Ok(rows)
}

pub(super) fn warm_modules(bench: &Bench) -> Result<Vec<Row>> {
    // A version manager's wrapper around Python would flatter the comparison.
    let python =
        shell::output(command("python3").args(["-c", "import sys; print(sys.executable)"]))?;
    let mut rows = Vec::new();
    for (language, guard, runtime, start) in [
        ("TypeScript", OMP_GUARD, "starting Bun", "bun -e 0"),
        ("Python", ARU_GUARD, "starting Python", r#""$PYTHON" -S -c pass"#),
    ] {
        let scene = Scene::bridged(bench, &[guard], "claude")?;
        let (forbidden, objects) = (Call::of("echo forbidden"), "the guard objects");
        scene.hook("claude", &forbidden, objects)?.time()?;
        scene.bridge_once("claude", &forbidden, objects).time()?;
        let mut start = scene.exec(start, "");
        start.command.env("PYTHON", python.trim());
        let call = Call::of("ls");
        let (bare, registered) =
            (scene.bridge_once("claude", &call, ""), scene.hook("claude", &call, "")?);
        let sides = [bare, registered, scene.empty_process(), start];
        let [bare, registered, empty, start] = medians(ROUNDS, sides.map(Process::side))?;
        let work = (&*format!("A warm {language} module under Claude Code"), bare);
        rows.extend([Row::new(work, (EMPTY, empty), 2.0), Row::new(work, (runtime, start), 1.0)]);
        let work = ("The same, with the registered shell line around it", registered);
        rows.push(Row::new(work, (EMPTY, empty), 2.0));
    }
    Ok(rows)
}
