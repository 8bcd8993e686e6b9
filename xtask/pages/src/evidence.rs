//! Tests the compatibility pages against the stored results of the real agents.

use std::collections::BTreeMap;

use hookspan_adapters::adapter;
use hookspan_core::{Grade, System};
use serde_json::{Value, json};

use crate::compatibility::{cells, events};
use crate::repository;

fn hosts(home: System) -> impl Iterator<Item = System> {
    System::ALL.iter().copied().filter(move |&host| host != home)
}

/// The last result of each case of a dialect on a host, as id and result, for each version of that host.
fn results(home: System, host: System) -> Vec<(String, String)> {
    let file =
        |version| repository().join(format!("fixtures/baselines/{home}-on-{host}{version}.tsv"));
    let files = [Some(file("")), Some(file("2")).filter(|file| file.exists())];
    let mut results = Vec::new();
    for file in files.into_iter().flatten() {
        for line in std::fs::read_to_string(file).unwrap().lines().skip(1) {
            let fields: Vec<_> = line.split('\t').collect();
            results.push((fields[0].into(), fields[1].into()));
        }
    }
    results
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

fn read_case(id: &str) -> Value {
    let file = repository().join(format!("fixtures/cases/{id}.json"));
    serde_json::from_slice(&std::fs::read(file).unwrap()).unwrap()
}

fn is_documented(id: &str) -> bool {
    read_case(id)["tags"].to_string().contains("documented")
}

/// A bridged case counts as unsupported only for a loss that `migrate` reported, so a failing one
/// is a hook that broke while its grade promised otherwise.
#[test]
fn no_bridged_case_fails_without_a_reported_loss() {
    for (home, host) in
        System::SOURCES.iter().flat_map(|&home| hosts(home).map(move |host| (home, host)))
    {
        let mut failing = results(home, host);
        failing.retain(|(id, result)| {
            ["fail", "error", "timeout"].contains(&&**result) && !is_documented(id)
        });
        assert_eq!(failing, [], "{home} on {host}");
    }
}

#[test]
fn every_exact_cell_has_a_case_that_passes_on_the_real_host() {
    let cases: BTreeMap<_, _> = System::SOURCES.iter().map(|&home| (home, cases(home))).collect();
    let mut unproven = Vec::new();
    for ((home, event, host), _) in
        cells().unwrap().into_iter().filter(|(_, row)| row.grade() == Grade::Exact)
    {
        let results = results(home, host);
        let passed = cases[&home].iter().filter(|(id, _)| {
            let mut own = results.iter().filter(|(other, _)| other == *id).peekable();
            own.peek().is_some() && own.all(|(_, result)| result == "pass")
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
        let case = read_case(&id);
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
