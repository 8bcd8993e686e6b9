//! `cargo xtask drift`: what another version of an agent does differently from the pinned one.

mod adopt;
mod cases;
mod defaults;
#[cfg(test)]
mod tests;
mod tools;

use std::fs;
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Context, Result, bail};
use serde::{Deserialize, Serialize};

use crate::install::{AGENTS, SOURCES, Tool};
use crate::matrix::Run;
use crate::recordings;
use crate::shell::{root, say};
use crate::suite::{Cell, Suite};

/// One comparison, as Markdown.
#[derive(Serialize, Deserialize)]
struct Section {
    title: String,
    /// Empty if nothing has changed.
    text: String,
    /// Whether something that worked no longer does. Anything else that has changed is for a person to judge.
    is_worse: bool,
}

/// All comparisons of one version.
#[derive(Serialize, Deserialize)]
struct Findings {
    sections: Vec<Section>,
    /// Whether every case was played.
    is_whole: bool,
}

impl Section {
    /// Lines that come from an agent, which stay text as a block of code.
    fn of_lines(title: &str, lines: &[String], is_worse: bool) -> Self {
        let line = |line: &String| format!("    {}\n", line.replace(char::is_control, " "));
        Self { title: title.into(), text: lines.iter().map(line).collect(), is_worse }
    }

    /// A comparison that could not be made counts as a finding.
    fn or_failure(title: &str, made: Result<Self>) -> Self {
        made.unwrap_or_else(|error| {
            Self::of_lines(title, &[format!("not compared: {error:#}")], true)
        })
    }
}

impl Findings {
    fn has_any(&self) -> bool {
        self.sections.iter().any(|section| !section.text.is_empty())
    }

    fn to_markdown(&self) -> String {
        let section = |Section { title, text, .. }: &Section| {
            format!("\n## {title}\n\n{}", if text.is_empty() { "No change.\n" } else { text })
        };
        let partial =
            if self.is_whole { "" } else { "\nOnly the cases that were named were played.\n" };
        partial.to_owned() + &self.sections.iter().map(section).collect::<String>()
    }
}

/// Exits 0 if nothing has changed, 1 if something has, and 2 if the version does not install.
pub(crate) fn run(wanted: &str, rest: &[String]) -> Result<ExitCode> {
    let (name, named) =
        wanted.split_once('@').map_or((wanted, None), |(name, it)| (name, Some(it)));
    let known = || {
        format!("there is no agent `{name}`; choose from {}", AGENTS.map(|it| it.name).join(", "))
    };
    let pinned = AGENTS.into_iter().find(|agent| agent.name == name).with_context(known)?;
    match (rest, named) {
        ([flag], Some(version)) if flag == "--adopt" => return adopt::run(pinned.at(version)?),
        _ if !rest
            .iter()
            .all(|arg| SOURCES.iter().any(|it| arg.starts_with(&format!("{}/", it.name)))) =>
        {
            bail!(
                "`drift` takes the starts of cases' ids, such as claude/matchers, or `--adopt` after AGENT@VERSION"
            )
        }
        _ => {}
    }
    let installed =
        pinned.resolve(named).and_then(|version| pinned.at(&version)).and_then(|other| {
            let is_news = named.is_some() || !adopt::is_confirmed(other)?;
            is_news.then(|| other.ensure().map(|_| other)).transpose()
        });
    let other = match installed {
        Ok(Some(other)) => other,
        Ok(None) => {
            return print(
                &format!("The newest {name} is confirmed already, so nothing was played.\n"),
                0,
            );
        }
        Err(error) => {
            let Section { text, .. } = Section::of_lines("", &[format!("{error:#}")], true);
            return print(
                &format!("# {name} does not install\n\nNothing was compared.\n\n{text}"),
                2,
            );
        }
    };
    let folder = folder(other);
    let suites = [Suite::build(&[pinned])?, Suite::build(&[other])?.copied_to(&folder)?];
    // The findings of an earlier run must not outlive one that is cut short.
    fs::write(findings_file(other), "")?;
    let findings = compare([pinned, other], &suites, rest, &folder);
    fs::write(findings_file(other), serde_json::to_string(&findings)?)?;
    let title = format!("# {name} {} against the pinned {}\n", other.version(), pinned.version());
    print(&(title + &findings.to_markdown()), findings.has_any().into())
}

fn compare(
    agents: [&'static Tool; 2],
    suites: &[Suite; 2],
    filters: &[String],
    folder: &Path,
) -> Findings {
    let [pinned, other] = agents;
    let suite = &suites[1];
    let mut sections = Vec::new();
    let mut add = |title: &str, compare: &dyn Fn(&str) -> Result<Section>| {
        say(&format!("==> {title}"));
        sections.push(Section::or_failure(title, compare(title)));
    };
    let mut cells: Vec<_> = Cell::all().filter(|cell| cell.agent.name == pinned.name).collect();
    cells.sort_by_key(|cell| !cell.is_native());
    for cell in cells.into_iter().map(|cell| Cell { agent: other, ..cell }) {
        let own = format!("{}/", cell.dialect.name);
        let own: Vec<_> = filters.iter().filter(|filter| filter.starts_with(&own)).collect();
        if own.is_empty() && !filters.is_empty() {
            continue;
        }
        let play = || {
            let mut play = suite.bridged(cell.dialect.name, other)?;
            if own.is_empty() {
                play.args(cell.filters()?);
            }
            play.args(&own);
            Ok(play)
        };
        let title = if cell.is_native() {
            "Cases at home".into()
        } else {
            format!("Cases of {}, bridged", cell.dialect.name)
        };
        let place = folder.join(cell.name());
        add(&title, &|title| {
            cases::compare(title, suite, &play, &Run::Cell(cell).file(), agents, &place)
        });
    }
    add("What hooks are given", &|title| {
        let (lines, is_worse) = recordings::drift(suite, pinned, other)?;
        Ok(Section::of_lines(title, &lines, is_worse))
    });
    add("Tools that the model is offered", &|title| tools::compare(title, suites, agents));
    if pinned.name == "codex" {
        add("The default model and features", &|title| defaults::compare(title, suites, agents));
    }
    Findings { sections, is_whole: filters.is_empty() }
}

fn folder(agent: &Tool) -> PathBuf {
    root().join(format!("target/drift/{}@{}", agent.name, agent.version()))
}

fn findings_file(agent: &Tool) -> PathBuf {
    folder(agent).join("findings.json")
}

fn print(report: &str, status: u8) -> Result<ExitCode> {
    Ok(io::stdout().write_all(report.as_bytes()).map(|()| status.into())?)
}
