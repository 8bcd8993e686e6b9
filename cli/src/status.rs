//! `hookspan status`: shows what is bridged where, and whether it would work now.

use std::process::ExitCode;

use hookspan_adapters::{Row, Status, find_binary, log::Log, status};
use hookspan_core::{Loss, Scope, System};
use serde_json::json;

use crate::{
    log,
    migrate::summary,
    output::{self, BAD, BOLD, DOUBTFUL, GOOD, count, harmless, paint},
    project::{Project, with_systems},
    report,
};

const EXAMPLES: &str = "\
Examples:
  hookspan status                  Exits 1 if a bridge would not work
  hookspan status --on codex --format json

This reads files. `hookspan verify` starts the agents, and so also finds what files do not show.";

#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub(crate) struct Args {
    #[arg(help = with_systems("Only these agents"))]
    #[arg(long, value_name = "HOST", value_delimiter = ',')]
    on: Vec<System>,
}

pub(crate) fn run(project: &Project, args: &Args, json: bool) -> anyhow::Result<ExitCode> {
    let bridges = status(&project.places, &args.on);
    let unbridged: Vec<_> =
        args.on.iter().filter(|&&host| bridges.iter().all(|one| one.host != host)).collect();
    let sound = unbridged.is_empty() && bridges.iter().all(|bridge| bridge.problems.is_empty());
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
                "last_call": last_call(bridge), "unused": bridge.is_unused,
                "hooks": bridge.rows.iter().map(report::row_json).collect::<Vec<_>>(),
            })
        };
        let binary = find_binary().map(|path| path.to_string_lossy().into_owned());
        output::print_json(
            &json!({"ok": sound, "binary": binary, "not_bridged": unbridged, "bridges": bridges.iter().map(bridge).collect::<Vec<_>>()}),
        )?;
    } else if bridges.is_empty() && unbridged.is_empty() {
        output::print(
            "Nothing is bridged. `hookspan migrate --to SYSTEM` makes the hooks run in another agent.\n",
        )?;
    } else {
        let called = |bridge: &Status| match last_call(bridge) {
            Some(time) => format!(", last called {}\n", log::ago(time)),
            None if bridge.is_unused => ", not installed here\n".into(),
            None if all.is_some() => ", no call in the log yet\n".into(),
            None => "\n".into(),
        };
        let mut text: String = bridges.iter().map(|one| headline(one) + &called(one)).collect();
        for host in unbridged {
            text += &format!("{} {}\n", paint(BOLD, &format!("{host}:")), paint(BAD, "no bridge"));
        }
        text.extend(bridges.iter().map(details));
        output::print(&text)?;
    }
    Ok(crate::verdict(!sound))
}

/// One line for a bridge, without its end.
fn headline(bridge: &Status) -> String {
    let linked = bridge.linked.iter().map(|system| format!("{system} (linked)"));
    let sources: Vec<_> =
        linked.chain(bridge.detached.iter().map(|system| format!("{system} (detached)"))).collect();
    let all = summary::hooks_and_rules(bridge.rows.iter().map(|row| &row.hook));
    let carried = match sources.is_empty() {
        true => String::new(),
        false => format!(" {all} from {}:", sources.join(" and ")),
    };
    let state = match bridge.problems.len() {
        0 if bridge.warnings.is_empty() => paint(GOOD, "ok"),
        0 => paint(DOUBTFUL, &count(bridge.warnings.len(), "warning")),
        problems => paint(BAD, &count(problems, "problem")),
    };
    let title = paint(BOLD, &format!("{}, {} scope:", bridge.host, bridge.scope));
    format!("{title}{carried} {state}")
}

/// A bridge's problems and warnings. A loss is named once, however many hooks have it.
fn details(bridge: &Status) -> String {
    let problems =
        bridge.other_problems().into_iter().map(|problem| format!("  {}\n", harmless(problem)));
    let is_seen =
        |row: &Row, loss: &Loss| row.evidence_of(loss.code).iter().any(|one| one.seen.is_some());
    let losses = summary::by_loss(&bridge.rows, |row, loss| {
        row.unaccepted.contains(loss.code)
            || is_seen(row, loss) && !(row.gate && loss.grade.weakens())
    });
    let loss = |(loss, rows): &(&Loss, Vec<&Row>)| {
        let code = loss.code;
        let own = rows
            .iter()
            .flat_map(|row| &row.losses)
            .find(|(one, detail)| one == loss && !detail.is_empty());
        let detail = own.map(|(_, detail)| format!(": {detail}")).unwrap_or_default();
        let way_out = match rows.iter().any(|row| row.unaccepted.contains(code)) {
            true => format!(
                "See `hookspan explain {code}`; `hookspan migrate --allow-weaker={code}` accepts it."
            ),
            false => loss.consequence.into(),
        };
        let line = format!(
            "{} is {} ({code}){detail}. {way_out}",
            summary::hooks(rows),
            loss.grade.name()
        );
        format!("  {}\n{}", harmless(&line), summary::evidence(loss, rows))
    };
    let warnings =
        bridge.warnings.iter().map(|warning| format!("  warning: {}\n", harmless(warning)));
    let title = format!("{}, {} scope:", bridge.host, bridge.scope);
    report::section(&title, problems.chain(losses.iter().map(loss)).chain(warnings))
}
