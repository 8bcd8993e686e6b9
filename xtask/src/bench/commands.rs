//! `migrate` and `check` of an ordinary project, beside the tools that do the like.

use std::path::Path;

use anyhow::Result;

use super::Bench;
use super::race::{Side, medians};
use super::scene::{SETTINGS, Scene};
use super::table::Row;
use crate::install::{AGNIX, HARNESS_ADAPTER};

macro_rules! clean {
    ($file:literal) => {
        include_str!(concat!("../../../fixtures/projects/clean/dot-claude/", $file))
    };
}

/// Five Claude hooks with a shell and a Python script, since the other tools read no other kind.
pub(super) const PROJECT: [(&str, &str); 3] = [
    (SETTINGS, clean!("settings.json")),
    (".claude/hooks/files.sh", clean!("hooks/files.sh")),
    (".claude/hooks/push.py", clean!("hooks/push.py")),
];

pub(super) const MIGRATE: &str = "migrate --from claude --to omp,aru";

pub(super) fn ordinary_project(bench: &Bench) -> Result<Vec<Row>> {
    let peer = HARNESS_ADAPTER.ensure()?.join(HARNESS_ADAPTER.name);
    let agnix = AGNIX.ensure()?.join(AGNIX.name);
    let [migrate, check, peer, agnix] = medians(
        200,
        [
            afresh(bench, &bench.binary, MIGRATE, "Changed"),
            afresh(bench, &bench.binary, "check", ""),
            afresh(bench, &peer, "install --migrate --force --harness codex,pi", "created"),
            afresh(bench, &agnix, ".", "Validating"),
        ],
    )?;
    let works = [("`migrate` to two agents", migrate), ("`check`", check)];
    let others = [("agent-harness-adapter, migrating to two", peer), ("agnix", agnix)];
    Ok(works.iter().flat_map(|&work| others.map(|other| Row::new(work, other, 1.0))).collect())
}

/// A program in a new copy of the project each time.
fn afresh<'a>(
    bench: &'a Bench,
    program: &'a Path,
    args: &'a str,
    prints: &'static str,
) -> Side<'a> {
    Box::new(move || {
        let scene = Scene::new(bench, &PROJECT)?;
        let mut process = scene.exec(&format!(r#""$PROGRAM" {args}"#), prints);
        process.command.env("PROGRAM", program);
        process.time()
    })
}
