//! What each real agent gives a hook, recorded; and its comparison with what the same hook is given
//! under every other host and by `fire`. `docs/contributing.md` has the method.

mod fields;
mod losses;
mod probe;

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};
use serde_json::{Map, Value, json};

use self::fields::{Difference, Varies};
use self::probe::Probe;
use crate::install::{AGENTS, CLAUDE, MEASURED, Tool};
use crate::shell::{Failures, root, say};
use crate::suite::Suite;

/// What a hook was given, by occasion: the event's name, and then words that tell its occasions apart.
type Given = Map<String, Value>;

fn fixture(name: &str) -> PathBuf {
    root().join("fixtures/recordings").join(name)
}

fn read_json(file: &Path) -> Result<Value> {
    let read = || anyhow::Ok(serde_json::from_slice(&fs::read(file)?)?);
    read().with_context(|| format!("cannot read {}", file.display()))
}

/// `cargo xtask record`: rewrites the recordings of the named agents, or of all.
pub(crate) fn record(names: &[String]) -> Result<()> {
    let (suite, names) = suite(names)?;
    for agent in
        MEASURED.into_iter().filter(|agent| names.is_empty() || names.contains(&agent.name))
    {
        say(&format!("==> recording {}", agent.name));
        let mut given = Probe::new(agent.name, &suite, &Given::new())?.play(agent)?;
        Varies::read(agent.name)?.mask(&mut given);
        given.sort_keys();
        let recording = json!({"version": agent.version(), "given": given});
        fs::write(fixture(agent.name).join("given.json"), format!("{recording:#}\n"))?;
    }
    Ok(())
}

/// `cargo xtask compare`: the named cells, such as `claude-on-omp` and `claude-on-fire`, or all.
pub(crate) fn compare(names: &[String]) -> Result<Failures> {
    let (suite, names) = suite(names)?;
    if let Some(unknown) = names.iter().find(|name| cells().iter().all(|(cell, ..)| cell != *name))
    {
        bail!("there is no cell `{unknown}`; a cell reads claude-on-omp or claude-on-fire");
    }
    compare_on(&suite, |cell| names.is_empty() || names.contains(&cell))
}

/// Each cell's name, with its home and its host.
fn cells() -> Vec<(String, &'static Tool, &'static str)> {
    let hosts = AGENTS.into_iter().map(|host| host.name).chain(["fire"]);
    let cells = MEASURED.into_iter().flat_map(|home| hosts.clone().map(move |host| (home, host)));
    let cells = cells.filter(|(home, host)| home.name != *host);
    cells.map(|(home, host)| (format!("{}-on-{host}", home.name), home, host)).collect()
}

pub(crate) fn compare_on(suite: &Suite, is_wanted: impl Fn(&str) -> bool) -> Result<Failures> {
    let mut failures = Failures::default();
    for (cell, home, host) in cells() {
        if is_wanted(&cell) {
            say(&format!("==> what hooks are given, {cell}"));
            let differences = unexplained(suite, home, host)?;
            fields::summary(&differences).iter().for_each(|line| say(&format!("    {line}")));
            failures.0.extend((!differences.is_empty()).then(|| format!("recordings of {cell}")));
        }
    }
    Ok(failures)
}

/// What hooks are given on `other` and not on `pinned`, or the reverse, and whether a field is lost or changed.
/// An agent without a recording of its own is compared through Claude Code's hooks.
pub(crate) fn drift(suite: &Suite, pinned: &Tool, other: &Tool) -> Result<(Vec<String>, bool)> {
    let differences = match MEASURED.iter().any(|one| one.name == pinned.name) {
        true => {
            let recorded = recording(pinned)?;
            let varies = Varies::read(pinned.name)?;
            let given =
                json!(Probe::new(pinned.name, suite, &Given::new())?.play(other)?).to_string();
            let mut given =
                serde_json::from_str(&with_version(&given, other.version(), pinned.version()))?;
            varies.mask(&mut given);
            fields::changes(&recorded, &given)
        }
        false => under_host(suite, &CLAUDE, other)?,
    };
    Ok((fields::summary(&differences), differences.iter().any(Difference::was_at_home)))
}

/// An agent that names its own version has not changed by that. Claude Code spells it with hyphens in `AI_AGENT`.
fn with_version(text: &str, own: &str, pinned: &str) -> String {
    text.replace(own, pinned).replace(&own.replace('.', "-"), &pinned.replace('.', "-"))
}

fn recording(home: &Tool) -> Result<Given> {
    let mut recording = read_json(&fixture(home.name).join("given.json"))?;
    match (recording["given"].take(), recording["version"] == home.version()) {
        (Value::Object(given), true) => Ok(given),
        _ => bail!(
            "the recording of {0} is not of the pinned version; run `cargo xtask record {0}`",
            home.name
        ),
    }
}

/// The fields that are not equal, do not vary by nature, and are named by no loss.
fn unexplained(suite: &Suite, home: &Tool, host: &str) -> Result<Vec<Difference>> {
    match AGENTS.into_iter().find(|agent| agent.name == host) {
        Some(agent) => under_host(suite, home, agent),
        None => under_fire(suite, home),
    }
}

fn under_fire(suite: &Suite, home: &Tool) -> Result<Vec<Difference>> {
    let at_home = recording(home)?;
    let varies = Varies::read(home.name)?;
    let (mut fired, left_out) = Probe::new(home.name, suite, &at_home)?.fire(&at_home)?;
    varies.mask(&mut fired);
    let mut differences = varies.shapes(&at_home, &fired);
    differences.retain(|one| !left_out[&one.occasion].iter().any(|field| one.is_below(field)));
    // A module's worker is the same everywhere, so what a loss names under a host is missing here too.
    let host =
        MEASURED.into_iter().find(|host| host.name != home.name).map_or("", |host| host.name);
    let (members, mut rest): (Vec<_>, _) =
        differences.into_iter().partition(|one| one.is_below("ctx") || one.is_below("pi"));
    rest.extend(losses::unnamed(suite, home.name, host, members)?);
    Ok(rest)
}

fn under_host(suite: &Suite, home: &Tool, agent: &Tool) -> Result<Vec<Difference>> {
    let at_home = recording(home)?;
    let varies = Varies::read(home.name)?.under(agent.system());
    let mut both = [Probe::new(home.name, suite, &at_home)?.play(agent)?, at_home];
    both.iter_mut().for_each(|given| varies.mask(given));
    losses::unnamed(suite, home.name, agent.system(), varies.values(&both[1], &both[0]))
}

/// The suite, with the binary that follows a leading `--binary`, and the other arguments.
fn suite(args: &[String]) -> Result<(Suite, Vec<&str>)> {
    let args: Vec<_> = args.iter().map(String::as_str).collect();
    let ["--binary", binary, rest @ ..] = &args[..] else {
        return Ok((Suite::build(&AGENTS)?, args));
    };
    Ok((Suite::with_binary(Some(std::path::absolute(binary)?), &AGENTS)?, rest.into()))
}

#[cfg(test)]
mod tests {
    #[test]
    fn an_agents_own_version_is_no_change_in_either_spelling() {
        let given = "2.1.350 claude-code_2-1-350_harness 2.1.35";
        let pinned = "2.1.358 claude-code_2-1-358_harness 2.1.35";
        assert_eq!(super::with_version(given, "2.1.350", "2.1.358"), pinned);
    }
}
