//! `hookspan status`: shows what is bridged where, and whether it would work now.

use std::process::ExitCode;

use hookspan_adapters::{Status, find_binary, log::Log, status};
use hookspan_core::Scope;
use serde_json::json;

use crate::{
    log,
    output::{self, BAD, BOLD, DOUBTFUL, GOOD, count, harmless, paint},
    project::Project,
    report,
};

pub(crate) const EXAMPLES: &str = "\
Examples:
  hookspan status                  Exits 1 if a bridge would not work
  hookspan status --format json";

pub(crate) fn run(project: &Project, json: bool) -> anyhow::Result<ExitCode> {
    let bridges = status(&project.places);
    let sound = bridges.iter().all(|bridge| bridge.problems.is_empty());
    let log = Log::of(&project.places);
    // A log that cannot be read says nothing about the bridges, and `hookspan log` names the cause.
    let all = log.read().ok().filter(|_| log.is_on()).map(|(entries, _)| entries);
    let mut own = all.clone().unwrap_or_default();
    log::keep_own(&mut own, project);
    let last_call = |bridge: &Status| {
        let entries = if bridge.scope == Scope::User { all.as_ref()? } else { &own };
        Some(entries.iter().rfind(|one| (one.host, one.scope) == (bridge.host, bridge.scope))?.time)
    };
    if json {
        let bridge = |bridge: &Status| {
            json!({
                "target": bridge.host, "scope": bridge.scope, "manifest": bridge.manifest, "linked": bridge.linked,
                "detached": bridge.detached, "problems": bridge.problems, "warnings": bridge.warnings,
                "last_call": last_call(bridge),
                "hooks": bridge.rows.iter().map(report::row_json).collect::<Vec<_>>(),
            })
        };
        let binary = find_binary().map(|path| path.to_string_lossy().into_owned());
        output::print_json(
            &json!({"ok": sound, "binary": binary, "bridges": bridges.iter().map(bridge).collect::<Vec<_>>()}),
        )?;
    } else if bridges.is_empty() {
        output::print(
            "Nothing is bridged. `hookspan migrate --to SYSTEM` makes the hooks run in another agent.\n",
        )?;
    } else {
        let called = |bridge| match last_call(bridge) {
            Some(time) => format!("  last called {}\n", log::ago(time)),
            None if all.is_some() => "  no call in the log yet\n".into(),
            None => String::new(),
        };
        output::print(&bridges.iter().map(|one| to_text(one) + &called(one)).collect::<String>())?;
    }
    Ok(crate::verdict(!sound))
}

fn to_text(bridge: &Status) -> String {
    let linked = bridge.linked.iter().map(|system| format!("{system} (linked)"));
    let sources: Vec<_> =
        linked.chain(bridge.detached.iter().map(|system| format!("{system} (detached)"))).collect();
    let carried = match sources.is_empty() {
        true => String::new(),
        false => format!(" {} from {}:", count(bridge.rows.len(), "hook"), sources.join(" and ")),
    };
    let state = match bridge.problems.len() {
        0 if bridge.warnings.is_empty() => paint(GOOD, "ok"),
        0 => paint(DOUBTFUL, &count(bridge.warnings.len(), "warning")),
        problems => paint(BAD, &count(problems, "problem")),
    };
    let title = paint(BOLD, &format!("{}, {} scope:", bridge.host, bridge.scope));
    let problems: String = bridge
        .problems
        .iter()
        .map(|problem| format!("  {}\n", harmless(problem)))
        .chain(bridge.warnings.iter().map(|warning| format!("  warning: {}\n", harmless(warning))))
        .collect();
    format!("{title}{carried} {state}\n{problems}")
}
