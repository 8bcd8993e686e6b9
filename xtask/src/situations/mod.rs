//! Plays a few sentinel hooks in the situations in which people work, at home and on every other agent.

mod cell;
mod data;
mod page;
mod play;
mod stored;
#[cfg(test)]
mod tests;

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::time::Instant;

use anyhow::{Context, Result, bail};

use self::cell::{Cell, Verdict};
use self::data::{PLAIN, Situation};
pub(crate) use self::page::section;
use self::play::{Outcome, Player};
use self::stored::Results;
use crate::install::{self, AGENTS, BUN, CLAUDE, RIPGREP, Tool};
use crate::shell::{Failures, root, say};
use crate::suite::Suite;

const FOLDER: &str = "target/situations";

/// The cells that `cargo xtask test` plays. Codex starts fastest, and differs most between situations.
const SAMPLE: [&str; 3] = ["codex", "linked-path", "bash-env-prints"];

#[derive(Default)]
struct Options {
    resume: bool,
    sample: bool,
    binary: Option<PathBuf>,
    /// Arguments that are passed on to the suite.
    flags: Vec<String>,
    /// Names of situations and of agents.
    names: Vec<String>,
}

impl Options {
    fn parse(args: &[String]) -> Result<Self> {
        let mut options = Self::default();
        let mut args = args.iter().cloned();
        while let Some(arg) = args.next() {
            let mut value = || args.next().with_context(|| format!("`{arg}` needs a value"));
            match &*arg {
                "--resume" => options.resume = true,
                "--sample" => options.sample = true,
                "--binary" => options.binary = Some(value()?.into()),
                "--jobs" => options.flags.push(format!("--jobs={}", value()?)),
                "--keep" => options.flags.push(arg),
                _ => options.names.push(arg),
            }
        }
        Ok(options)
    }
}

/// The cells to play. The home agent and the plain situation are always among them, as the yardsticks.
struct Selection<'a> {
    situations: Vec<&'a (String, Situation)>,
    hosts: Vec<&'static Tool>,
}

impl<'a> Selection<'a> {
    fn of(all: &'a [(String, Situation)], names: &[String]) -> Result<Self> {
        let is_agent = |name: &String| AGENTS.iter().any(|agent| agent.name == name);
        let (agents, situations): (Vec<_>, Vec<_>) = names.iter().cloned().partition(is_agent);
        let known: Vec<_> = all.iter().map(|(name, _)| name.as_str()).collect();
        if let Some(unknown) = situations.iter().find(|name| !known.contains(&name.as_str())) {
            bail!("`{unknown}` is neither an agent nor one of these: {}", known.join(", "));
        }
        let is_chosen =
            |name: &str, among: &[String]| among.is_empty() || among.iter().any(|one| one == name);
        let hosts = AGENTS.into_iter().filter(|agent| agent.name != CLAUDE.name);
        Ok(Self {
            situations: all
                .iter()
                .filter(|(name, _)| name == PLAIN || is_chosen(name, &situations))
                .collect(),
            hosts: hosts.filter(|agent| is_chosen(agent.name, &agents)).collect(),
        })
    }

    fn agents(&self) -> Vec<&'static Tool> {
        [&[&CLAUDE], &self.hosts[..]].concat()
    }
}

/// `cargo xtask situations`.
pub(crate) fn run(args: &[String]) -> Result<Failures> {
    let options = Options::parse(args)?;
    let all = data::situations()?;
    let selection = Selection::of(&all, &options.names)?;
    let agents = selection.agents();
    let suite = match options.binary {
        Some(binary) => {
            let path = install::path_with(&[&agents[..], &[&BUN, &RIPGREP]].concat())?;
            Suite { binary: std::path::absolute(binary)?, path }
        }
        None => Suite::build(&agents)?,
    };
    if options.sample {
        return sample(&suite);
    }
    let folder = root().join(FOLDER);
    let suite = suite.copied_to(&folder)?;
    if !options.resume {
        for agent in agents {
            fs::write(journal(&folder, agent), "")?;
        }
    }
    play(&suite, &selection, &folder, &options.flags, &mut |situation, agent, cell| {
        let mut results = Results::read()?;
        results.keep_only(|stored| all.iter().any(|(name, _)| name == stored));
        results.set(situation, agent.name, cell);
        results.write()
    })
}

/// Plays a few cells, and stores nothing.
pub(crate) fn sample(suite: &Suite) -> Result<Failures> {
    let all = data::situations()?;
    let selection = Selection::of(&all, &SAMPLE.map(String::from))?;
    play(suite, &selection, tempfile::tempdir()?.path(), &[], &mut |_, _, _| Ok(()))
}

fn journal(folder: &Path, agent: &Tool) -> PathBuf {
    folder.join(format!("{}.jsonl", agent.name))
}

/// Plays one agent after another, and gives each cell to `store` once its agent is done.
fn play(
    suite: &Suite,
    selection: &Selection<'_>,
    folder: &Path,
    flags: &[String],
    store: &mut dyn FnMut(&str, &Tool, Cell) -> Result<()>,
) -> Result<Failures> {
    let cases = data::sentinel_cases()?;
    let sentinels = data::sentinel_names(&cases);
    let player = Player { suite, cases: &cases, flags };
    let mut failures = Failures::default();
    let mut at_home = BTreeMap::new();
    for agent in selection.agents() {
        say(&format!("==> situations on {}", agent.name));
        let start = Instant::now();
        let outcomes = player.play(agent, &selection.situations, &journal(folder, agent))?;
        if agent.name == CLAUDE.name {
            at_home.clone_from(&outcomes);
        }
        for (name, situation) in &selection.situations {
            let cell = judge(name, situation, agent, &at_home, &outcomes)?;
            let label = page::label(&cell).trim_matches('*');
            say(format!("    {label:<12} {name}  {}", page::detail(&cell, &sentinels)).trim_end());
            if cell.is_failure() {
                failures.0.push(format!("{name} on {}", agent.name));
                let seen = outcomes.get(name).into_iter().flat_map(|outcome| &outcome.missed);
                for (sentinel, seen) in seen.filter(|(one, _)| cell.missed.contains(one)) {
                    say(&format!("{:19}{sentinel}: {seen}", ""));
                }
            }
            store(name, agent, cell)?;
        }
        say(&format!("    done in {} s", start.elapsed().as_secs()));
    }
    Ok(failures)
}

fn judge(
    name: &str,
    situation: &Situation,
    agent: &Tool,
    at_home: &BTreeMap<String, Outcome>,
    on_agent: &BTreeMap<String, Outcome>,
) -> Result<Cell> {
    if let Some(why) = situation.not_applicable.get(agent.system()) {
        return Ok(Cell::with_reason(Verdict::NotApplicable, why));
    }
    if let Some(why) = situation.not_played.get(agent.system()) {
        return Ok(Cell::with_reason(Verdict::NotPlayed, why));
    }
    let missing = || format!("`{name}` has no result to be compared with");
    // Where the home agent does not have the situation, the hooks should work as they always do.
    let home = at_home.get(name).or(at_home.get(PLAIN)).with_context(missing)?;
    if agent.name != CLAUDE.name {
        let plain = on_agent.get(PLAIN).with_context(missing)?;
        let here = on_agent.get(name).with_context(missing)?;
        return Ok(Cell::on_host(situation, home, plain, here));
    }
    let cell = Cell::at_home(home);
    // A sentinel that never holds at home would excuse every host.
    let is_broken = name == PLAIN && !cell.missed.is_empty();
    Ok(if is_broken { Cell { verdict: Verdict::Error, ..cell } } else { cell })
}
