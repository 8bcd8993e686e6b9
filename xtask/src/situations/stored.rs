//! The last result of each cell, in `fixtures/baselines/situations.json`.

use std::collections::BTreeMap;
use std::fs;

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};

use super::cell::Cell;
use crate::shell::root;

const FILE: &str = "fixtures/baselines/situations.json";

/// Cells by situation, and then by agent.
#[derive(Default, Serialize, Deserialize)]
pub(super) struct Results(BTreeMap<String, BTreeMap<String, Cell>>);

impl Results {
    pub(super) fn read() -> Result<Self> {
        let file = root().join(FILE);
        if !file.exists() {
            return Ok(Self::default());
        }
        serde_json::from_str(&fs::read_to_string(file)?).context(FILE)
    }

    pub(super) fn write(&self) -> Result<()> {
        fs::write(root().join(FILE), serde_json::to_string_pretty(self)? + "\n").context(FILE)
    }

    pub(super) fn get(&self, situation: &str, agent: &str) -> Option<&Cell> {
        self.0.get(situation)?.get(agent)
    }

    pub(super) fn set(&mut self, situation: &str, agent: &str, cell: Cell) {
        self.0.entry(situation.into()).or_default().insert(agent.into(), cell);
    }

    /// Forgets the situations that no longer exist.
    pub(super) fn keep_only(&mut self, exists: impl Fn(&str) -> bool) {
        self.0.retain(|name, _| exists(name));
    }
}
