//! The compatibility page, which is what `migrate` reports for a hook on every event, and its tie to real runs.

use std::collections::{BTreeMap, BTreeSet};

use hookspan_adapters::adapter;
use hookspan_core::System;
use serde_json::{Value, json};

use crate::{
    docs::{assert_fresh, repository},
    project::Project,
};

/// The rows of `migrate`, by home, event and host.
type Cells = BTreeMap<(System, String, System), Value>;

fn events(home: System) -> Vec<&'static str> {
    let mut seen = BTreeSet::new();
    adapter(home)
        .home
        .events()
        .iter()
        .map(|spec| spec.name)
        .filter(|name| seen.insert(*name))
        .collect()
}

fn hosts(home: System) -> impl Iterator<Item = System> {
    System::ALL.iter().copied().filter(move |&host| host != home)
}

/// Migrates a hook on every event, each of which may do all that its event allows.
fn cells() -> Cells {
    let claude = events(System::Claude)
        .into_iter()
        .map(|event| (event, json!([{"hooks": [{"type": "command", "command": "./hook"}]}])));
    let omp: String = events(System::Omp)
        .iter()
        .map(|event| format!("pi.on('{event}', (event) => anything(event));\n"))
        .collect();
    let aru = events(System::Aru).into_iter().map(|event| {
        format!("    @hooks.on('{event}')\n    def handler(event): anything(event)\n")
    });
    let aru: String = aru.collect();
    let project = Project::with(&[
        (".claude/settings.json", &json!({"hooks": claude.collect::<Value>()}).to_string()),
        ("hook", "#!/bin/sh\ncat > /dev/null\n"),
        (".omp/hooks/pre/all.ts", &format!("export default function (pi) {{\n{omp}}}")),
        (
            ".aru/plugins/all.py",
            &format!(
                "from aru.plugins import Hooks\ndef plugin(ctx, options):\n    hooks = Hooks()\n{aru}    return hooks\n"
            ),
        ),
    ]);
    let report = project.json("migrate --to claude,aru,omp --dry-run --allow-weaker", 0);
    let system = |name: &Value| name.as_str().unwrap().parse().unwrap();
    let rows = report["hooks"].as_array().unwrap().iter();
    rows.map(|row| {
        (
            (system(&row["system"]), row["event"].as_str().unwrap().into(), system(&row["target"])),
            row.clone(),
        )
    })
    .collect()
}

#[test]
fn the_compatibility_page_is_fresh() {
    let cells = cells();
    let mut page = String::from(
        "# Compatibility\n\n\
         This page is generated from the adapters' capability tables. Each cell is what `hookspan migrate` reports for a hook\n\
         that may do all that its event allows, opens no dialog and reads no [field that is left out](#fields-that-are-left-out);\n\
         a narrower hook often fares better. [Losses](losses.md) explains the codes,\n\
         and [the results](results.md) show the runs on the real agents. A **gate** can stop or change what happens.\n",
    );
    for &home in System::ALL {
        let titles: Vec<_> = hosts(home).map(|host| format!("Under {}", host.title())).collect();
        page += &format!(
            "\n## Hooks of {}\n\n| Event | Gate | {} |\n|---|---|---|---|\n",
            home.title(),
            titles.join(" | ")
        );
        for event in events(home) {
            let rows: Vec<_> =
                hosts(home).map(|host| &cells[&(home, event.into(), host)]).collect();
            let cell = |row: &&Value| {
                let codes: Vec<_> = row["losses"]
                    .as_array()
                    .unwrap()
                    .iter()
                    .map(|loss| format!(" `{}`", loss["code"].as_str().unwrap()))
                    .collect();
                format!("**{}**{}", row["grade"].as_str().unwrap(), codes.join(","))
            };
            let gate = if rows[0]["gate"] == true { "yes" } else { "" };
            page += &format!(
                "| `{event}` | {gate} | {} |\n",
                rows.iter().map(cell).collect::<Vec<_>>().join(" | ")
            );
        }
    }
    page += "\n## Fields that are left out\n\nOn some events or on all. A hook whose code names one is graded `weaker`.\n\n| Hooks of | Under | Fields |\n|---|---|---|\n";
    for &home in System::ALL {
        let mut rows = BTreeMap::<Vec<_>, BTreeSet<_>>::new();
        for gap in adapter(home).home.gaps() {
            let lacks = |&host: &System| {
                gap.unless
                    .is_none_or(|fact| !adapter(host).host.capabilities().facts.contains(&fact))
            };
            rows.entry(hosts(home).filter(lacks).map(System::title).collect())
                .or_default()
                .insert(format!("`{}`", gap.field));
        }
        for (under, fields) in rows.into_iter().filter(|(under, _)| !under.is_empty()) {
            page += &format!(
                "| {} | {} | {} |\n",
                home.title(),
                under.join(", "),
                Vec::from_iter(fields).join(", ")
            );
        }
    }
    page += "\n## Limits of each agent\n\nThese hit the agent's own hooks alike, so they change no grade.\n\n";
    let caveats = System::ALL.iter().flat_map(|&host| adapter(host).host.capabilities().caveats);
    page.extend(caveats.map(|caveat| format!("- {caveat}\n")));
    assert_fresh("docs/compatibility.md", &page);
}

/// The cases that the last run of a dialect on a host did not pass: the failing and the unsupported.
fn baseline(home: System, host: System) -> [BTreeSet<String>; 2] {
    let file = repository().join(format!("fixtures/baselines/{home}-on-{host}.json"));
    let baseline: Value = serde_json::from_slice(&std::fs::read(file).unwrap()).unwrap();
    ["failing", "unsupported"].map(|key| {
        baseline[key].as_object().into_iter().flat_map(|cases| cases.keys().cloned()).collect()
    })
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
            hooks.contains(&format!("\"{event}\":")) && home == System::Claude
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
        System::ALL.iter().flat_map(|&home| hosts(home).map(move |host| (home, host)))
    {
        assert_eq!(baseline(home, host)[0], BTreeSet::new(), "{home} on {host}");
    }
}

#[test]
fn every_exact_cell_has_a_case_that_passes_on_the_real_host() {
    let cases: BTreeMap<_, _> = System::ALL.iter().map(|&home| (home, cases(home))).collect();
    let mut unproven = Vec::new();
    for ((home, event, host), _) in cells().into_iter().filter(|(_, row)| row["grade"] == "exact") {
        let not_passed = baseline(home, host);
        let passed =
            cases[&home].iter().filter(|(id, _)| !not_passed.iter().any(|ids| ids.contains(*id)));
        if !passed.flat_map(|(_, events)| events).any(|listened| *listened == event) {
            unproven.push(format!("{event} under {host}"));
        }
    }
    assert!(unproven.is_empty(), "graded exact without a case: {unproven:#?}");
}

#[test]
fn only_a_loss_worse_than_an_adaptation_excuses_a_case() {
    for id in System::ALL.iter().flat_map(|&home| cases(home).into_keys()) {
        let case: Value = serde_json::from_slice(
            &std::fs::read(repository().join(format!("fixtures/cases/{id}.json"))).unwrap(),
        )
        .unwrap();
        for code in case["excused_by"].as_array().into_iter().flatten() {
            let grade = hookspan_adapters::check::explain(code.as_str().unwrap()).unwrap().level;
            assert!(
                ["stricter", "unknown", "weaker", "inert"].contains(&grade),
                "{id}: {code} is {grade}"
            );
        }
    }
}
