//! The runs that make up the matrix: which cases each plays, on which agent, and what is stored for them.

use std::fs;
use std::path::PathBuf;
use std::process::Command;

use anyhow::Result;
use serde::Deserialize;

use super::stored::{Entry, Stored};
use crate::install::{CLAUDE, CODEX, OPENCODE, PEERS, Tool};
use crate::shell::{self, root};
use crate::suite::{Cell, Suite};

/// A model with which Codex calls its tools directly. With its default model it calls them from JavaScript.
pub(super) const DIRECT_MODEL: &str = "gpt-5.5";

/// One set of cases on one agent.
#[derive(Clone, Copy)]
pub(crate) enum Run {
    /// A dialect's cases, migrated to the agent unless they are its own.
    Cell(Cell),
    /// A sample of Claude Code's cases, migrated to Codex with [`DIRECT_MODEL`].
    DirectModel,
    /// Claude Code's `core` cases on an agent without hookspan.
    Alone(&'static Tool),
}

/// A case, as `conformance --list` describes it.
#[derive(Clone, Deserialize)]
pub(super) struct Case {
    pub(super) id: String,
    pub(super) digest: String,
    pub(super) scored: bool,
    pub(super) home_only: bool,
}

impl Run {
    pub(super) fn all() -> impl Iterator<Item = Self> {
        let alone = PEERS.into_iter().chain([&OPENCODE]).map(Self::Alone);
        Cell::all().map(Self::Cell).chain([Self::DirectModel]).chain(alone)
    }

    pub(super) fn name(self) -> String {
        match self {
            Self::Cell(cell) => cell.name(),
            Self::DirectModel => DIRECT_MODEL.into(),
            Self::Alone(agent) => format!("{}-alone", agent.name),
        }
    }

    pub(super) fn agent(self) -> &'static Tool {
        match self {
            Self::Cell(cell) => cell.agent,
            Self::DirectModel => &CODEX,
            Self::Alone(agent) => agent,
        }
    }

    pub(super) fn dialect(self) -> &'static Tool {
        match self {
            Self::Cell(cell) => cell.dialect,
            Self::DirectModel | Self::Alone(_) => &CLAUDE,
        }
    }

    /// Whether the hooks are migrated first.
    pub(super) fn is_bridged(self) -> bool {
        !matches!(self, Self::Alone(_)) && self.dialect().name != self.agent().name
    }

    /// Where its results are stored.
    pub(crate) fn file(self) -> PathBuf {
        root().join(format!("fixtures/baselines/{}.tsv", self.name()))
    }

    /// The command that plays the cases which further arguments name.
    pub(super) fn command(self, suite: &Suite) -> Result<Command> {
        let Self::Alone(agent) = self else {
            let mut command = suite.bridged(self.dialect().name, self.agent())?;
            if let Self::DirectModel = self {
                command.env("HOOKSPAN_CONFORMANCE_CODEX_MODEL", DIRECT_MODEL);
            }
            return Ok(command);
        };
        let has_built_in_profile = agent.name != OPENCODE.name;
        let subject =
            if has_built_in_profile { agent.name } else { "profile:xtask/src/opencode.toml" };
        let mut command = suite.with_first_on_path(agent)?;
        command.args(["--dialect", CLAUDE.name, "--subject", subject]);
        Ok(command)
    }

    fn cases(self, suite: &Suite) -> Result<Vec<Case>> {
        #[derive(Deserialize)]
        struct List {
            cases: Vec<Case>,
        }
        let mut list = suite.command();
        list.args(["--list", "--format", "json", "--dialect", self.dialect().name]);
        match self {
            Self::Cell(cell) => list.args(cell.filters()?),
            Self::DirectModel => {
                let sample = root().join(format!("fixtures/samples/{DIRECT_MODEL}.txt"));
                list.args(fs::read_to_string(sample)?.lines())
            }
            // opencode does not read Claude Code's hooks at all, so a sample is enough.
            Self::Alone(agent) if agent.name == OPENCODE.name => list
                .args(["--level", "core", "--shard", "1/4"])
                .args(["/exit-codes/", "/first-block/", "/chaining/", "/matchers/"]),
            Self::Alone(_) => list.args(["--level", "core"]),
        };
        Ok(serde_json::from_str::<List>(&shell::output(&mut list)?)?.cases)
    }
}

/// What is known of a case as it is now, on the pinned version of the agent.
pub(super) enum State<'a> {
    Played(&'a Entry),
    /// The case has changed since it was played.
    Edited,
    Unplayed,
}

/// A run's cases, with their stored results.
pub(super) struct Results {
    pub(super) run: Run,
    pub(super) cases: Vec<Case>,
    pub(super) stored: Stored,
}

impl Results {
    /// Leaves out the stored results of cases that the run no longer has.
    pub(super) fn read(run: Run, suite: &Suite) -> Result<Self> {
        let cases = run.cases(suite)?;
        let mut stored = Stored::read(&run.file())?;
        stored.0.retain(|id, _| cases.iter().any(|case| case.id == *id));
        Ok(Self { run, cases, stored })
    }

    pub(super) fn state(&self, case: &Case) -> State<'_> {
        let Some(entry) = self.stored.0.get(&case.id) else { return State::Unplayed };
        if entry.version.as_deref() != Some(self.run.agent().version()) {
            State::Unplayed
        } else if entry.digest.as_ref() != Some(&case.digest) {
            State::Edited
        } else {
            State::Played(entry)
        }
    }

    /// The cases that have an up-to-date result.
    pub(super) fn played(&self) -> impl Iterator<Item = (&Case, &Entry)> {
        self.cases.iter().filter_map(|case| match self.state(case) {
            State::Played(entry) => Some((case, entry)),
            State::Edited | State::Unplayed => None,
        })
    }

    /// Whether the result is one that hookspan must not have. Without hookspan, an agent may fail.
    pub(super) fn is_fault(&self, case: &Case, entry: &Entry) -> bool {
        case.scored && entry.outcome.is_failure() && !matches!(self.run, Run::Alone(_))
    }
}
