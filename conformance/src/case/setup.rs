//! The user's steps before the agent starts: shell commands, the migration, and installing hookspan.

use serde::Deserialize;

/// The case's `setup`, split at the migration.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(try_from = "Vec<StoredStep>")]
pub(crate) struct Setup {
    pub(crate) before_migration: Vec<String>,
    /// The folder in which `migrate` is run, if the case names one.
    pub(crate) migrate_in: Option<String>,
    pub(crate) after_migration: Vec<String>,
}

#[derive(Deserialize)]
#[serde(untagged, deny_unknown_fields, expecting = "expected a command or {\"migrate\": FOLDER}")]
enum StoredStep {
    Command(String),
    Migrate { migrate: String },
}

impl TryFrom<Vec<StoredStep>> for Setup {
    type Error = &'static str;

    fn try_from(steps: Vec<StoredStep>) -> Result<Self, Self::Error> {
        let mut setup = Self::default();
        for step in steps {
            match (step, &setup.migrate_in) {
                (StoredStep::Command(line), None) => setup.before_migration.push(line),
                (StoredStep::Command(line), Some(_)) => setup.after_migration.push(line),
                (StoredStep::Migrate { migrate }, None) => setup.migrate_in = Some(migrate),
                (StoredStep::Migrate { .. }, Some(_)) => {
                    return Err("`setup` may migrate only once");
                }
            }
        }
        Ok(setup)
    }
}

/// How a bridge finds the `hookspan` binary.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Binary {
    /// `HOOKSPAN_BIN` names it.
    #[default]
    Variable,
    /// A copy is in `~/.local/bin`, which is on `PATH`.
    Path,
}
