//! The compatibility pages, which are what `migrate` reports for a hook on every event.

use std::{
    collections::{BTreeMap, BTreeSet},
    fs,
};

use anyhow::Result;
use hookspan_adapters::{
    Row, adapter, confirmed_versions,
    migrate::{self, Request, Source},
};
use hookspan_core::{EventKind, Loss, Places, System};
use serde_json::{Value, json};

/// The rows of `migrate`, by home, event and host.
pub(crate) type Cells = BTreeMap<(System, String, System), Row>;

pub(crate) fn events(home: System) -> Vec<&'static str> {
    let mut seen = BTreeSet::new();
    adapter(home).events().iter().map(|spec| spec.name).filter(|name| seen.insert(*name)).collect()
}

/// A command is graded by the answers in its code, so this one has each.
const SCRIPT: &str = r#"#!/bin/sh
echo '{"decision": "allow", "decision": "ask", "decision": "defer", "continue": false}'
echo '{"updatedInput": {}, "updatedToolOutput": "", "additionalContext": ""}'
exit 2
"#;

/// A module's handler of which nothing is ruled out, and one whose code shows that it objects.
const OMP_HANDLERS: [&str; 2] =
    ["(event) => anything(event)", "() => ({ cancel: true, context: [], continue: true })"];
const ARU_HANDLERS: [&str; 2] =
    ["anything(event)", "event.data['x'] = ''; raise PermissionError()"];

/// Migrates a hook on every event, each of which may do all that its event allows.
pub(crate) fn cells() -> Result<Cells> {
    let commands = |home: System| {
        let group = json!([{"hooks": [{"type": "command", "command": format!("./{home}")}]}]);
        json!({"hooks": events(home).into_iter().map(|event| (event, group.clone())).collect::<Value>()}).to_string()
    };
    let each = |home: System, line: fn(&str, &str) -> String, [any, objecting]: [&str; 2]| {
        let needs_evidence = |kind| matches!(kind, EventKind::BeforeCompaction | EventKind::Stop);
        let shown = adapter(home).events().iter().filter(|spec| needs_evidence(spec.kind));
        let all = events(home).into_iter().map(|event| line(event, any));
        all.chain(shown.map(|spec| line(spec.name, objecting))).collect::<String>()
    };
    let omp = each(System::Omp, |event, code| format!("pi.on('{event}', {code});\n"), OMP_HANDLERS);
    let decorated = |event: &str, code: &str| {
        format!("    @hooks.on('{event}')\n    def handler(event): {code}\n")
    };
    let aru = each(System::Aru, decorated, ARU_HANDLERS);
    let folder = tempfile::tempdir()?;
    let places = Places::new(folder.path().join("project"), folder.path().join("home"))
        .with_vars::<&str, &str>([]);
    for (file, text) in [
        (".claude/settings.json", commands(System::Claude)),
        (".codex/hooks.json", commands(System::Codex)),
        ("claude", SCRIPT.into()),
        ("codex", SCRIPT.into()),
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
    let plan = migrate::plan(
        &places,
        &Request {
            from: Source::Systems(Vec::new()),
            to: System::ALL.into(),
            scope: hookspan_core::Scope::Project,
            selection: Default::default(),
            detach: false,
            consent: Default::default(),
            install_hint: None,
            all_events: false,
        },
    )?;
    // The rows come worst first, so the first of an event has its grade.
    let mut cells = Cells::new();
    for row in plan.rows {
        let key = (row.hook.system, row.event.clone(), row.target);
        let losses = &mut cells.entry(key).or_insert_with(|| row.clone()).losses;
        let is_new = |(loss, _): &(&Loss, _)| losses.iter().all(|(known, _)| known != loss);
        losses.extend(Vec::from_iter(row.losses.into_iter().filter(is_new)));
    }
    Ok(cells)
}

const INTRODUCTION: &str = "\
These pages are generated from the adapters' capability tables. Each grade is what `hookspan migrate` reports for a hook
that listens to all of its event, may give any answer, and reads no field that is left out. A narrower hook often fares
better, and `hookspan migrate --dry-run` grades yours.
[Losses](losses.md) explains the codes, and [the results](results.md) show the runs on the real agents. A **gate**
can stop or change what happens.

A **source** is an agent whose hooks can be migrated, and a **host** one that can run them.
";

/// The page that leads to each host's.
pub(crate) fn index() -> String {
    let row = |&host: &System| {
        let source = if System::SOURCES.contains(&host) { "yes" } else { "no" };
        let versions = confirmed_versions(host).join(", ");
        format!("| [{}](compatibility/{host}.md) | {source} | {versions} |\n", host.title())
    };
    let rows: String = System::ALL.iter().map(row).collect();
    format!(
        "# Compatibility\n\n{INTRODUCTION}\n| Host | Is a source too | Confirmed on |\n|---|---|---|\n{rows}"
    )
}

pub(crate) fn page(host: System, cells: &Cells) -> String {
    let title = host.title();
    let table = adapter(host).host.info().capabilities;
    let mut page = format!(
        "# Hooks under {title}\n\nThis page is generated. [How to read it](../compatibility.md), and [what the codes mean](../losses.md).\n\n\
         ## Limits of {title}\n\nThese change no grade.\n\n"
    );
    page.extend(table.caveats.iter().map(|caveat| format!("- {caveat}\n")));
    for &home in System::SOURCES.iter().filter(|&&home| home != host) {
        page += &format!(
            "\n## Hooks of {}\n\n| Event | Gate | Grade | Losses |\n|---|---|---|---|\n",
            home.title()
        );
        let mut lacking = Vec::new();
        let mut dead = Vec::new();
        for event in events(home) {
            let row = &cells[&(home, event.into(), host)];
            let codes: Vec<_> =
                row.losses.iter().map(|(loss, _)| format!("`{}`", loss.code)).collect();
            match &*codes.join(", ") {
                "`no-such-event`" => lacking.push(format!("`{event}`")),
                "`dead-at-home`" => dead.push(format!("`{event}`")),
                codes => {
                    let gate = if row.gate { "yes" } else { "" };
                    page += &format!("| `{event}` | {gate} | {} | {codes} |\n", row.grade().name());
                }
            }
        }
        let gaps = adapter(home).home().into_iter().flat_map(|home| home.info().gaps);
        let gaps = gaps.filter(|gap| gap.unless.is_none_or(|fact| !table.facts.contains(&fact)));
        let fields: BTreeSet<_> = gaps.map(|gap| format!("`{}`", gap.field)).collect();
        let lists = [
            (format!("**Inert**, since {title} has no such event"), lacking),
            ("**Inert** at home too".into(), dead),
            ("**Left out**, on some events or on all, so that a hook whose code decides on one is graded `weaker`".into(), Vec::from_iter(fields)),
        ];
        for (what, names) in lists.iter().filter(|(_, names)| !names.is_empty()) {
            page += &format!("\n{what}: {}.\n", names.join(", "));
        }
    }
    page
}
