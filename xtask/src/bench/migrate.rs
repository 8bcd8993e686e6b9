//! Times `migrate` with 1,000 hooks against 100, where it writes an entry or a copy for each hook.

use anyhow::Result;

use super::Bench;
use super::race::{Side, medians};
use super::scene::{SETTINGS, Scene, settings};
use super::table::Row;

const HOOKS: usize = 100;
const ROUNDS: usize = 15;

pub(super) fn tenfold(bench: &Bench) -> Result<Vec<Row>> {
    let row = |args: &str| {
        let sides = [HOOKS, 10 * HOOKS].map(|hooks| in_new_project(bench, hooks, args));
        let [few, many] = medians(bench.scaled(ROUNDS), sides)?;
        let work = format!("`migrate {args}`: 1,000 hooks");
        Ok(Row::new((&work, many), ("100", few), 12.0))
    };
    ["--to copilot", "--to copilot --detach", "--to omp --detach"].into_iter().map(row).collect()
}

fn in_new_project<'a>(bench: &'a Bench, hooks: usize, args: &str) -> Side<'a> {
    let text = settings(hooks, &[]);
    let args = format!("migrate --from claude --allow-weaker {args}");
    Box::new(move || Scene::new(bench, &[(SETTINGS, &text)])?.hookspan(&args, "Changed").time())
}
