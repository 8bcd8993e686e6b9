//! Where a hook was found: its file, and the plugin, skill, command or agent that brought it.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{Scope, json::is_default};

/// Where a hook was found.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Origin {
    /// Whose it is.
    pub scope: Scope,
    /// The file, as a [portable path](crate::Places::resolve).
    pub file: String,
    /// The line in that file, counted from 1.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub line: Option<u32>,
    /// The plugin that brought it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub plugin: Option<Plugin>,
    /// The skill, command or agent in whose frontmatter it stands. It runs only while that is active.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub owner: Option<Owner>,
}

impl Origin {
    /// A whole file.
    pub fn new(scope: Scope, file: impl Into<String>) -> Self {
        Self { scope, file: file.into(), line: None, plugin: None, owner: None }
    }
}

impl std::fmt::Display for Origin {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(&self.file)?;
        self.line.map_or(Ok(()), |line| write!(f, ":{line}"))
    }
}

/// A skill, command or agent that has hooks of its own.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema)]
pub struct Owner {
    /// Which of the three it is.
    pub kind: OwnerKind,
    /// The name by which it is invoked.
    pub name: String,
    /// Its other names.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub aliases: Vec<String>,
    /// Whether the hook rests after its first success, until the owner is invoked again.
    #[serde(default, skip_serializing_if = "is_default")]
    pub once: bool,
}

impl Owner {
    /// An owner.
    pub fn new(kind: OwnerKind, name: impl Into<String>) -> Self {
        Self { kind, name: name.into(), aliases: Vec::new(), once: false }
    }

    #[cfg(feature = "engine")]
    pub(crate) fn is_called(&self, name: &str) -> bool {
        self.name == name || self.aliases.iter().any(|alias| alias == name)
    }
}

/// What an [`Owner`] is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum OwnerKind {
    /// A skill.
    Skill,
    /// A slash command.
    Command,
    /// A subagent.
    Agent,
}

impl OwnerKind {
    /// The word for it in a sentence.
    pub const fn name(self) -> &'static str {
        match self {
            OwnerKind::Skill => "skill",
            OwnerKind::Command => "command",
            OwnerKind::Agent => "agent",
        }
    }
}

/// A package of hooks.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Plugin {
    /// Its name.
    pub name: String,
    /// Its folder, as a [portable path](crate::Places::resolve).
    pub root: String,
}
