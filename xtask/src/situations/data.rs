//! Reads the situations and the sentinel cases, and lays one over the other.

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;

use anyhow::{Context, Result, ensure};
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::{Map, Value};

use crate::install::{AGENTS, Tool};
use crate::shell::root;

const FOLDER: &str = "fixtures/situations";

/// The situation that changes nothing. What hookspan says there is not about any other.
pub(super) const PLAIN: &str = "plain";

/// Circumstances in which people run an agent.
#[derive(Default, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Situation {
    /// One line for the table of results.
    pub(super) shows: String,
    /// Why it means nothing on an agent, by the agent's name as a system.
    #[serde(default)]
    pub(super) not_applicable: BTreeMap<String, String>,
    /// Why the suite cannot arrange it on an agent.
    #[serde(default)]
    pub(super) not_played: BTreeMap<String, String>,
    /// A report is about this situation only if it has one of these words. Empty means any report.
    #[serde(default)]
    pub(super) reported_with: Vec<String>,
    /// Keys of a case, to lay over each sentinel case.
    case: Map<String, Value>,
}

impl Situation {
    pub(super) fn is_played_on(&self, agent: &Tool) -> bool {
        let system = agent.system();
        !self.not_applicable.contains_key(system) && !self.not_played.contains_key(system)
    }

    /// Objects are merged. The situation's turns, steps and expectations go before the case's.
    /// Any other key replaces the case's.
    pub(super) fn apply(&self, case: &Value) -> Value {
        let mut case = case.clone();
        if let Some(steps) = self.case.get("steps") {
            prepend(&mut case["turns"][0]["steps"], steps);
        }
        for (key, value) in &self.case {
            match (key.as_str(), case.get_mut(key), value) {
                ("steps", ..) => {}
                ("turns" | "expect", Some(own), _) => prepend(own, value),
                (_, Some(Value::Object(own)), Value::Object(more)) => own.extend(more.clone()),
                _ => case[key] = value.clone(),
            }
        }
        case
    }
}

fn prepend(list: &mut Value, first: &Value) {
    let items = [first, list].into_iter().filter_map(Value::as_array).flatten();
    *list = items.cloned().collect();
}

/// Every situation by name, the plain one first.
pub(super) fn situations() -> Result<Vec<(String, Situation)>> {
    let mut all: Vec<(String, Situation)> = read_all(&root().join(FOLDER))?;
    for (name, situation) in &all {
        for system in situation.not_applicable.keys().chain(situation.not_played.keys()) {
            let is_known = AGENTS.iter().any(|agent| agent.system() == system);
            ensure!(is_known, "{FOLDER}/{name}.json: there is no agent `{system}`");
        }
    }
    all.sort_by_key(|(name, _)| name != PLAIN);
    Ok(all)
}

/// Every sentinel case by name.
pub(super) fn sentinel_cases() -> Result<Vec<(String, Value)>> {
    let cases: Vec<(String, Value)> = read_all(&root().join(FOLDER).join("sentinels"))?;
    for (name, case) in &cases {
        ensure!(
            case["turns"][0].is_object(),
            "{FOLDER}/sentinels/{name}.json: give the conversation as `turns`"
        );
        let mut expectations = case["expect"].as_array().into_iter().flatten();
        ensure!(
            expectations.all(|one| one["name"].is_string()),
            "{FOLDER}/sentinels/{name}.json: give each expectation the `name` of its sentinel"
        );
    }
    Ok(cases)
}

/// The names of the sentinels in `cases`, in their order.
pub(super) fn sentinel_names(cases: &[(String, Value)]) -> Vec<&str> {
    let expectations = cases.iter().filter_map(|(_, case)| case["expect"].as_array()).flatten();
    let mut names: Vec<_> = expectations.filter_map(|one| one["name"].as_str()).collect();
    names.dedup();
    names
}

fn read_all<T: DeserializeOwned>(folder: &Path) -> Result<Vec<(String, T)>> {
    let mut all = BTreeMap::new();
    for entry in fs::read_dir(folder).with_context(|| folder.display().to_string())? {
        let path = entry?.path();
        let name = path.file_name().and_then(|name| name.to_str()?.strip_suffix(".json"));
        let Some(name) = name else { continue };
        let read = serde_json::from_str(&fs::read_to_string(&path)?);
        all.insert(name.to_owned(), read.with_context(|| path.display().to_string())?);
    }
    Ok(all.into_iter().collect())
}
