//! `hookspan list`: shows every hook that the project's agents would load.

use std::process::ExitCode;

use hookspan_adapters::Found;
use hookspan_core::adapter::Scan;
use serde_json::json;

use crate::{
    output::{self, DIM, PLAIN},
    project::{self, Project, Sources},
    report,
};

#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  hookspan list\n  hookspan list --from omp --format json    omp's own hooks, and those bridged to it"
)]
pub(crate) struct Args {
    #[command(flatten)]
    sources: Sources,
}

pub(crate) fn run(project: &Project, args: &Args, json: bool) -> anyhow::Result<ExitCode> {
    let mut inventory = project.inventory(&args.sources)?;
    let not_loaded = project.not_loaded_here(&inventory);
    for found in &mut inventory.hooks {
        let loads = |agent: &_| !found.is_passed_over(*agent, &project.start, &project.places);
        found.loaded_by = found.loaded_by.iter().copied().filter(loads).collect();
    }
    let scanned: Vec<_> =
        inventory.hooks.iter().map(|found| (found, found.scan(&project.places))).collect();
    scanned
        .iter()
        .flat_map(|(_, scan)| scan.errors.iter().chain(&scan.unread))
        .for_each(|error| output::warn(&error.to_string()));
    let handlers = scanned.iter().flat_map(|(found, scan)| {
        events(found, scan).into_iter().map(move |(event, line)| (*found, scan, event, line))
    });
    if json {
        let hooks = handlers.map(|(found, scan, event, line)| {
            let mut hook = report::hook_json(&found.hook, &event, line);
            report::merge(&mut hook, json!({"loaded_by": found.loaded_by, "uses": scan.uses}));
            hook
        });
        let searched: Vec<_> = inventory.searched.iter().map(|searched| &searched.path).collect();
        output::print_json(
            &json!({"hooks": hooks.collect::<Vec<_>>(), "dead": report::dead_json(&inventory.dead), "not_sources": report::unread_json(&inventory.unbridged), "looked": searched, "not_loaded_here": not_loaded}),
        )?;
        return Ok(ExitCode::SUCCESS);
    }
    let rows: Vec<_> = handlers
        .map(|(Found { hook, loaded_by, .. }, _, event, line)| {
            let agents: Vec<_> = loaded_by.iter().map(|agent| agent.name()).collect();
            [
                (PLAIN, hook.system.to_string()),
                (PLAIN, report::when(&event, hook)),
                (PLAIN, report::what(hook)),
                (DIM, report::place(&hook.origin.file, line)),
                (PLAIN, agents.join(", ")),
            ]
        })
        .collect();
    let listed = match rows.is_empty() {
        true => output::harmless(&project::nothing_found(&inventory)) + "\n",
        false => output::table(["HOME", "EVENT", "RUNS", "SOURCE", "LOADED BY"], &rows),
    };
    let unread =
        inventory.unbridged.iter().filter(|one| one.hook_of.is_some()).map(report::unbridged_line);
    let unread = report::section("Cannot be migrated:", unread);
    output::print(
        &(listed
            + &report::dead_text(&inventory.dead)
            + &unread
            + &report::not_loaded_text(&not_loaded)),
    )?;
    Ok(ExitCode::SUCCESS)
}

/// The event and line of each of a hook's handlers. `*` stands for handlers whose event is unknown.
fn events(found: &Found, scan: &Scan) -> Vec<(String, Option<u32>)> {
    if let Some(event) = &found.hook.event {
        return vec![(event.clone(), found.hook.origin.line)];
    }
    if !scan.errors.is_empty() {
        return Vec::new();
    }
    let mut events: Vec<_> = scan
        .listeners
        .iter()
        .map(|listener| (listener.event.clone(), Some(listener.line)))
        .collect();
    events.extend(scan.tools.iter().map(|tool| (format!("tool:{tool}"), None)));
    if scan.incomplete || events.is_empty() {
        events.push(("*".into(), None));
    }
    events
}
