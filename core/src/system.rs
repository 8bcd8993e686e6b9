//! The hook systems, and the scopes at which they are configured.

use std::{fmt, str::FromStr};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// An agent's hook system.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, JsonSchema,
)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum System {
    /// Claude Code: commands in `settings.json`.
    Claude,
    /// Aru: Python plugins.
    Aru,
    /// omp: TypeScript modules.
    Omp,
    /// Codex: commands in `hooks.json` and `config.toml`.
    Codex,
    /// opencode, in versions 1 and 2. It is a host, and no source.
    Opencode,
    /// GitHub's Copilot CLI. It is a host, and no source.
    Copilot,
    /// Gemini CLI. It is a host, and no source.
    Gemini,
}

impl System {
    /// Every system, in the order in which their hooks run.
    pub const ALL: &'static [System] = &[
        System::Claude,
        System::Aru,
        System::Omp,
        System::Codex,
        System::Opencode,
        System::Copilot,
        System::Gemini,
    ];

    /// The systems whose own hooks can be migrated. The others only run these.
    pub const SOURCES: &'static [System] =
        &[System::Claude, System::Aru, System::Omp, System::Codex];

    /// The name on the command line and in stored files.
    pub const fn name(self) -> &'static str {
        match self {
            System::Claude => "claude",
            System::Aru => "aru",
            System::Omp => "omp",
            System::Codex => "codex",
            System::Opencode => "opencode",
            System::Copilot => "copilot",
            System::Gemini => "gemini",
        }
    }

    /// The agent's name in a sentence.
    pub const fn title(self) -> &'static str {
        match self {
            System::Claude => "Claude Code",
            System::Aru => "Aru",
            System::Omp => "omp",
            System::Codex => "Codex",
            System::Opencode => "opencode",
            System::Copilot => "Copilot CLI",
            System::Gemini => "Gemini CLI",
        }
    }
}

/// Whose hooks these are.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, JsonSchema,
)]
#[serde(rename_all = "lowercase")]
pub enum Scope {
    /// One person's, in every project.
    User,
    /// The team's, committed with the project.
    Project,
    /// One person's, in this project alone.
    Local,
}

impl Scope {
    /// Every scope, widest first.
    pub const ALL: &'static [Scope] = &[Scope::User, Scope::Project, Scope::Local];

    /// The name on the command line and in stored files.
    pub const fn name(self) -> &'static str {
        match self {
            Scope::User => "user",
            Scope::Project => "project",
            Scope::Local => "local",
        }
    }
}

/// A text does not name a [`System`] or a [`Scope`].
#[derive(Debug, PartialEq, Eq, thiserror::Error)]
#[error("`{given}` is not a {noun}; use one of {known}")]
pub struct UnknownName {
    given: String,
    noun: &'static str,
    known: String,
}

macro_rules! named {
    ($type:ty, $noun:literal) => {
        impl fmt::Display for $type {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.pad(self.name())
            }
        }

        impl FromStr for $type {
            type Err = UnknownName;

            fn from_str(text: &str) -> Result<Self, UnknownName> {
                Self::ALL.iter().copied().find(|one| one.name() == text).ok_or_else(|| {
                    let names: Vec<_> = Self::ALL.iter().map(|one| one.name()).collect();
                    UnknownName { given: text.into(), noun: $noun, known: names.join(", ") }
                })
            }
        }
    };
}

named!(System, "hook system");
named!(Scope, "scope");

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_is_the_same_on_the_command_line_and_in_stored_files() {
        for &system in System::ALL {
            assert_eq!(serde_json::json!(system), system.to_string());
            assert_eq!(system.name().parse(), Ok(system));
        }
        for &scope in Scope::ALL {
            assert_eq!(serde_json::json!(scope), scope.to_string());
            assert_eq!(scope.name().parse(), Ok(scope));
        }
    }

    #[test]
    fn a_title_is_what_the_agent_calls_itself() {
        let titles: Vec<_> = System::SOURCES.iter().map(|system| system.title()).collect();
        assert_eq!(titles, ["Claude Code", "Aru", "omp", "Codex"]);
    }
}
