//! The compatibility page, which is what `migrate` reports for a hook on every event.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;

use anyhow::Result;
use hookspan_adapters::migrate::{self, Request, Source};
use hookspan_adapters::{Row, adapter};
use hookspan_core::{Places, System};
use serde_json::{Value, json};

/// The rows of `migrate`, by home, event and host.
pub(crate) type Cells = BTreeMap<(System, String, System), Row>;

pub(crate) fn events(home: System) -> Vec<&'static str> {
    let mut seen = BTreeSet::new();
    adapter(home)
        .home
        .events()
        .iter()
        .map(|spec| spec.name)
        .filter(|name| seen.insert(*name))
        .collect()
}

pub(crate) fn hosts(home: System) -> impl Iterator<Item = System> {
    System::ALL.iter().copied().filter(move |&host| host != home)
}

/// Migrates a hook on every event, each of which may do all that its event allows.
pub(crate) fn cells() -> Result<Cells> {
    let commands = |home: System| {
        let group = json!([{"hooks": [{"type": "command", "command": format!("./{home}")}]}]);
        json!({"hooks": events(home).into_iter().map(|event| (event, group.clone())).collect::<Value>()}).to_string()
    };
    let each =
        |home, line: fn(&str) -> String| events(home).into_iter().map(line).collect::<String>();
    let omp = each(System::Omp, |event| format!("pi.on('{event}', (event) => anything(event));\n"));
    let aru = each(System::Aru, |event| {
        format!("    @hooks.on('{event}')\n    def handler(event): anything(event)\n")
    });
    let folder = tempfile::tempdir()?;
    let places = Places::new(folder.path().join("project"), folder.path().join("home"))
        .with_vars::<&str, &str>([]);
    for (file, text) in [
        (".claude/settings.json", commands(System::Claude)),
        (".codex/hooks.json", commands(System::Codex)),
        ("claude", "#!/bin/sh\ncat > /dev/null\n".into()),
        ("codex", "#!/bin/sh\ncat > /dev/null\n".into()),
        (".omp/hooks/pre/all.ts", format!("export default function (pi) {{\n{omp}}}")),
        (
            ".aru/plugins/all.py",
            format!(
                "from aru.plugins import Hooks\ndef plugin(ctx, options):\n    hooks = Hooks()\n{aru}    return hooks\n"
            ),
        ),
    ] {
        let path = places.resolve(file);
        fs::create_dir_all(path.parent().unwrap_or(&path))?;
        fs::write(path, text)?;
    }
    let plan =
        migrate::plan(&places, &Request::new(Source::Systems(Vec::new()), System::ALL.into()))?;
    Ok(plan
        .rows
        .iter()
        .map(|row| ((row.hook.system, row.event.clone(), row.target), row.clone()))
        .collect())
}

pub(crate) fn page(cells: &Cells) -> String {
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
            "\n## Hooks of {}\n\n| Event | Gate | {} |\n|---|---|{}\n",
            home.title(),
            titles.join(" | "),
            "---|".repeat(titles.len())
        );
        for event in events(home) {
            let rows: Vec<_> =
                hosts(home).map(|host| &cells[&(home, event.into(), host)]).collect();
            let cell = |row: &&Row| {
                let codes: Vec<_> =
                    row.losses.iter().map(|(loss, _)| format!(" `{}`", loss.code)).collect();
                format!("**{}**{}", row.grade().name(), codes.join(","))
            };
            let gate = if rows[0].gate { "yes" } else { "" };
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
    page
}
