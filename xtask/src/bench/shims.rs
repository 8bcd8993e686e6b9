//! What an event costs through a shim whose bridge is running.
//!
//! A driver stands in for the agent: it loads the installed shim, and for each line that it reads
//! raises a call of that tool and prints the milliseconds and whether the call was blocked.

use anyhow::{Result, ensure};

use super::Bench;
use super::dialogue::Dialogue;
use super::race::medians;
use super::scene::{SETTINGS, Scene, settings};
use super::table::Row;

const DRIVERS: [(&str, &str, &str, &str); 2] = [
    ("omp", "bun", "driver.ts", include_str!("omp_driver.ts")),
    ("aru", "python3", "driver.py", include_str!("aru_driver.py")),
];

pub(super) fn running(bench: &Bench) -> Result<Vec<Row>> {
    let mut rows = Vec::new();
    for (host, runtime, file, source) in DRIVERS {
        let hooks = settings(50, &[]);
        let scene = Scene::bridged(bench, &[(SETTINGS, &hooks), (file, source)], host)?;
        let mut driver = Dialogue::start(scene.shell(&format!("exec {runtime} {file}")))?;
        ensure!(
            call(&mut driver, "read")?.1,
            "a hook that matches does not block under {host}'s shim"
        );
        let event = Box::new(|| {
            let (time, blocked) = call(&mut driver, "bash")?;
            ensure!(!blocked, "{host}'s shim blocked a call that no hook matches");
            Ok(time)
        });
        let [event, empty] = medians(2000, [event, scene.empty_process().side()])?;
        let work = format!("Through {host}'s running shim: 50 hooks, and none matches");
        rows.push(Row::new((&work, event), ("an empty process", empty), 0.25));
    }
    Ok(rows)
}

fn call(driver: &mut Dialogue, tool: &str) -> Result<(f64, bool)> {
    Ok(serde_json::from_str(&driver.exchange(&format!("{tool}\n"))?)?)
}
