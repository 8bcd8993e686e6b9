//! The model and the features that two versions of Codex use unless they are told otherwise.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::{Context, Result, ensure};
use serde_json::Value;

use super::{Section, tools};
use crate::install::Tool;
use crate::shell;
use crate::suite::Suite;

/// What decides which tools a model gets, and how it calls them.
const MODEL_KEYS: [&str; 4] =
    ["tool_mode", "multi_agent_version", "shell_type", "apply_patch_tool_type"];

/// The value of each default, by its name.
type Defaults = BTreeMap<String, String>;

pub(super) fn compare(title: &str, suites: &[Suite; 2], agents: [&Tool; 2]) -> Result<Section> {
    let old = read(&suites[0], agents[0])?;
    let new = read(&suites[1], agents[1])?;
    Ok(Section::of_lines(title, &changes(&old, &new), false))
}

fn read(suite: &Suite, agent: &Tool) -> Result<Defaults> {
    let requests = tools::requests(suite, agent)?;
    let model = requests.iter().find_map(|body| body["model"].as_str());
    let model = model.context("no request names a model")?;
    let mut defaults = features(&ask(suite, &["features", "list"])?);
    ensure!(!defaults.is_empty(), "`codex features list` names no feature that is on");
    defaults.insert("model".into(), model.into());
    let catalog: Value = serde_json::from_str(&ask(suite, &["debug", "models", "--bundled"])?)?;
    let entry = catalog["models"].as_array().into_iter().flatten().find(|it| it["slug"] == model);
    let entry = entry.with_context(|| format!("`codex debug models` lacks {model}"))?;
    for key in MODEL_KEYS {
        defaults.extend(entry[key].as_str().map(|value| (format!("model's {key}"), value.into())));
    }
    Ok(defaults)
}

/// What Codex prints for a person who has no settings.
fn ask(suite: &Suite, args: &[&str]) -> Result<String> {
    let home = tempfile::tempdir()?;
    let mut codex = shell::command("codex");
    codex.args(args).current_dir(&home).env_clear();
    shell::output(codex.env("PATH", &suite.path).env("HOME", home.path()))
}

/// The features that are on, from lines of a name, a stage and a switch. A removed one does nothing.
fn features(list: &str) -> Defaults {
    let feature = |line: &str| match line.split_whitespace().collect::<Vec<_>>()[..] {
        [name, stage, .., "true"] if stage != "removed" => {
            Some((format!("feature {name}"), "on".into()))
        }
        _ => None,
    };
    list.lines().filter_map(feature).collect()
}

fn changes(old: &Defaults, new: &Defaults) -> Vec<String> {
    let names: BTreeSet<_> = old.keys().chain(new.keys()).collect();
    let change = |name: &String| {
        let [was, is] = [old, new].map(|all| all.get(name).map_or("off", String::as_str));
        (was != is).then(|| format!("{name}: {was}, now {is}"))
    };
    names.into_iter().filter_map(change).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn another_model_and_a_switched_feature_are_changes_and_another_stage_is_not() {
        let mut old = features("a stable true\nb under development false\nc experimental true");
        let mut new = features(
            "a removed true\nb under development true\nc stable true\nd under development false",
        );
        old.insert("model".into(), "one".into());
        new.insert("model".into(), "two".into());
        let expected = ["feature a: on, now off", "feature b: off, now on", "model: one, now two"];
        assert_eq!(changes(&old, &new), expected);
    }
}
