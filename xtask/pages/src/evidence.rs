//! Holds the compatibility page to the runs on the real agents.

use std::collections::{BTreeMap, BTreeSet};

use hookspan_adapters::adapter;
use hookspan_core::{Grade, System};
use serde_json::{Value, json};

use crate::compatibility::{cells, events};
use crate::repository;

fn hosts(home: System) -> impl Iterator<Item = System> {
    System::ALL.iter().copied().filter(move |&host| host != home)
}

/// The cases that the last run of a dialect on a host did not pass: the failing and the unsupported.
fn baseline(home: System, host: System) -> [BTreeSet<String>; 2] {
    let named =
        |ending| repository().join(format!("fixtures/baselines/{home}-on-{host}{ending}.json"));
    let file = Some(named("-bridged")).filter(|file| file.exists()).unwrap_or_else(|| named(""));
    // A second version of the agent has a baseline of its own.
    let files = [Some(file), Some(named("2")).filter(|file| file.exists())];
    let read = |file| serde_json::from_slice(&std::fs::read(file).unwrap()).unwrap();
    let baselines: Vec<Value> = files.into_iter().flatten().map(read).collect();
    ["failing", "unsupported"].map(|key| {
        baselines
            .iter()
            .filter_map(|one| one[key].as_object())
            .flat_map(|cases| cases.keys().cloned())
            .collect()
    })
}

/// Whether the last run of a dialect on a host had this case.
fn was_played(home: System, host: System, id: &str) -> bool {
    let sample = || {
        std::fs::read_to_string(repository().join(format!("fixtures/samples/{home}.txt"))).unwrap()
    };
    home == System::Claude
        || System::SOURCES.contains(&host)
        || sample().lines().any(|line| line == id)
}

/// Each case of a dialect by id, with the events that its hooks listen for.
fn cases(home: System) -> BTreeMap<String, Vec<&'static str>> {
    let entries = |folder: std::path::PathBuf| {
        std::fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path())
    };
    let root = repository().join("fixtures/cases");
    let case = |file: std::path::PathBuf| {
        let case: Value = serde_json::from_slice(&std::fs::read(&file).unwrap()).unwrap();
        let hooks = json!([case["hooks"], case["files"], case["home"]])
            .to_string()
            .replace("\\\"", "\"")
            .replace('\'', "\"");
        let listens = |event: &&str| {
            hooks.contains(&format!("\"{event}\":")) && adapter(home).worker().is_none()
                || hooks.contains(&format!("on(\"{event}\""))
        };
        let scored =
            case.get("home_only").is_none() && !case["tags"].to_string().contains("documented");
        let id = file.strip_prefix(&root).unwrap().with_extension("").display().to_string();
        (id, events(home).into_iter().filter(|event| scored && listens(event)).collect())
    };
    entries(root.join(home.name())).flat_map(entries).map(case).collect()
}

/// A bridged case counts as unsupported only for a loss that `migrate` reported, so a failing one
/// is a hook that broke while its grade promised otherwise.
#[test]
fn no_bridged_case_fails_without_a_reported_loss() {
    for (home, host) in
        System::SOURCES.iter().flat_map(|&home| hosts(home).map(move |host| (home, host)))
    {
        assert_eq!(baseline(home, host)[0], BTreeSet::new(), "{home} on {host}");
    }
}

#[test]
fn every_exact_cell_has_a_case_that_passes_on_the_real_host() {
    let cases: BTreeMap<_, _> = System::SOURCES.iter().map(|&home| (home, cases(home))).collect();
    let mut unproven = Vec::new();
    for ((home, event, host), _) in
        cells().unwrap().into_iter().filter(|(_, row)| row.grade() == Grade::Exact)
    {
        let not_passed = baseline(home, host);
        let passed = cases[&home].iter().filter(|(id, _)| {
            was_played(home, host, id) && !not_passed.iter().any(|ids| ids.contains(*id))
        });
        if !passed.flat_map(|(_, events)| events).any(|listened| *listened == event) {
            unproven.push(format!("{event} under {host}"));
        }
    }
    assert!(unproven.is_empty(), "graded exact without a case: {unproven:#?}");
}

#[test]
fn only_a_loss_worse_than_an_adaptation_excuses_a_case() {
    for id in System::SOURCES.iter().flat_map(|&home| cases(home).into_keys()) {
        let case: Value = serde_json::from_slice(
            &std::fs::read(repository().join(format!("fixtures/cases/{id}.json"))).unwrap(),
        )
        .unwrap();
        for code in case["excused_by"].as_array().into_iter().flatten() {
            let grade = hookspan_adapters::check::explain(
                code.as_str().unwrap().rsplit(':').next().unwrap(),
            )
            .unwrap()
            .level;
            assert!(
                ["stricter", "unknown", "weaker", "inert"].contains(&grade),
                "{id}: {code} is {grade}"
            );
        }
    }
}
