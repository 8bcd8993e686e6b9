//! The short report of a migration: totals for each target, what needs a decision, and the next step.

use std::{cmp::Reverse, collections::BTreeMap};

use hookspan_adapters::{Row, adapter};
use hookspan_core::{Grade, Hook, Loss, System};

use super::Report;
use crate::{
    output::{self, BAD, BOLD, count, paint, wrapped},
    report,
};

/// How many kinds of loss are explained, and how many hooks are named for each.
const MOST_LOSSES: usize = 6;
const MOST_NAMED: usize = 3;
const MOST_EVIDENCE: usize = 5;

/// A line for each target.
pub(crate) fn totals(rows: &[Row]) -> String {
    let mut targets: BTreeMap<System, BTreeMap<Grade, usize>> = BTreeMap::new();
    for row in rows {
        *targets.entry(row.target).or_default().entry(row.grade()).or_default() += 1;
    }
    let line = |(target, grades): (System, BTreeMap<Grade, usize>)| {
        let share = |(&grade, number): (&Grade, &usize)| {
            paint(report::style(grade), &format!("{number} {}", grade.name()))
        };
        let shares: Vec<_> = grades.iter().map(share).collect();
        let of_target = rows.iter().filter(|row| row.target == target);
        let all = hooks_and_rules(of_target.map(|row| &row.hook));
        format!("{}: {all} ({})\n", paint(BOLD, target.title()), shares.join(", "))
    };
    targets.into_iter().map(line).collect()
}

/// Such as "2 hooks and 1 permission rule".
pub(crate) fn hooks_and_rules<'a>(all: impl Iterator<Item = &'a Hook>) -> String {
    let (rules, hooks): (Vec<_>, Vec<_>) = all.partition(|hook| hook.rule().is_some());
    let [of_hooks, of_rules] = [count(hooks.len(), "hook"), count(rules.len(), "permission rule")];
    match (hooks.len(), rules.len()) {
        (_, 0) => of_hooks,
        (0, _) => of_rules,
        _ => format!("{of_hooks} and {of_rules}"),
    }
}

/// The losses for which `is_wanted` holds, each with its hooks, sorted by grade and then by frequency.
pub(crate) fn by_loss(
    rows: &[Row],
    is_wanted: impl Fn(&Row, &Loss) -> bool,
) -> Vec<(&Loss, Vec<&Row>)> {
    let mut by_code: BTreeMap<&str, (&Loss, Vec<&Row>)> = BTreeMap::new();
    for row in rows {
        for (loss, _) in row.losses.iter().filter(|(loss, _)| is_wanted(row, loss)) {
            by_code.entry(loss.code).or_insert((loss, Vec::new())).1.push(row);
        }
    }
    let mut losses: Vec<_> = by_code.into_values().collect();
    losses.sort_by_key(|(loss, rows)| Reverse((loss.grade, rows.len())));
    losses
}

/// The losses of hooks that are not gates, which need no decision. A line for each kind.
pub(crate) fn other_losses(rows: &[Row]) -> String {
    let losses = by_loss(rows, |row, loss| {
        !row.gate && loss.grade.weakens() && !row.unaccepted.contains(loss.code)
    });
    let line = |(loss, rows): &(&Loss, Vec<&Row>)| {
        let targets = listed(rows.iter().map(|row| row.target.to_string()), System::ALL.len());
        let line = format!("{} in {targets} ({}): {}", loss.grade.name(), loss.code, hooks(rows));
        wrapped(&line, "  ") + &report::evidence_text(rows.iter().copied(), loss.code, 1)
    };
    report::section("Also changed, in hooks that cannot refuse anything:", losses.iter().map(line))
}

/// Names the programs that could not be read.
pub(crate) fn not_read(rows: &[Row]) -> String {
    let programs = listed(rows.iter().flat_map(|row| row.unread.iter().cloned()), MOST_LOSSES);
    if programs.is_empty() {
        return programs;
    }
    let sentence = format!(
        "Not read: {programs}. If one gives an answer that its host cannot take, the bridge will say so."
    );
    format!("\n{}", wrapped(&sentence, ""))
}

/// The first few of the rows' hooks, by script and event.
pub(crate) fn hooks(rows: &[&Row]) -> String {
    listed(
        rows.iter().map(|row| format!("{} ({})", row.hook.handler.name(), row.event)),
        MOST_NAMED,
    )
}

/// The losses that still need the user's consent.
pub(crate) fn decisions(rows: &[Row]) -> String {
    let mut losses = by_loss(rows, |row, loss| row.unaccepted.contains(loss.code));
    let others = losses.split_off(MOST_LOSSES.min(losses.len()));
    let codes: Vec<_> = others.iter().map(|(loss, _)| loss.code).collect();
    let more = (!codes.is_empty()).then(|| wrapped(&format!("And: {}", codes.join(", ")), "  "));
    let explained = losses.iter().map(|(loss, rows)| decision(loss, rows));
    report::section("To decide:", explained.chain(more))
}

fn decision(loss: &Loss, rows: &[&Row]) -> String {
    let targets = listed(rows.iter().map(|row| row.target.to_string()), System::ALL.len());
    let own = rows.iter().flat_map(|row| &row.losses).filter(|(one, _)| one.code == loss.code);
    let details = own.filter(|(_, detail)| !detail.is_empty());
    let details = listed(details.map(|(_, detail)| output::clipped(detail, 200)), 1);
    let grade = paint(report::style(loss.grade), loss.grade.name());
    format!("  {grade} in {targets}: {}\n", paint(BOLD, loss.code))
        + &wrapped(&hooks(rows), "    ")
        + &wrapped(&format!("{} {}", loss.consequence, loss.remedy), "    ")
        + &wrapped(&details, "    ")
        + &evidence(loss, rows)
}

/// The lines that show a loss. One that follows from how a hook is set up is shown by that hook's entry.
pub(crate) fn evidence(loss: &Loss, rows: &[&Row]) -> String {
    let lines = report::evidence_text(rows.iter().copied(), loss.code, MOST_EVIDENCE);
    let places =
        listed(rows.iter().map(|row| report::place(&row.hook.origin.file, row.line)), MOST_NAMED);
    if lines.is_empty() { format!("    --> {places}\n") } else { lines }
}

/// The first few different texts, and how many more there are.
fn listed(texts: impl Iterator<Item = String>, most: usize) -> String {
    let mut all: Vec<_> = texts.collect();
    all.sort();
    all.dedup();
    let more = all.split_off(most.min(all.len())).len();
    all.join(", ") + &if more > 0 { format!(" and {more} more") } else { String::new() }
}

/// What is not migrated, and the notes about this migration. General notes about a host are left out.
pub(super) fn remarks(report: &Report) -> String {
    let dead = report.dead.first().map(|first| {
        let all = count(report.dead.len(), "item");
        format!(
            "Not loaded by their own agent either: {all}, such as {}. `hookspan check` says why.",
            first.origin
        )
    });
    let scopes = report.staying.iter().map(|hook| format!("`--scope {}`", hook.origin.scope));
    let staying = (!report.staying.is_empty()).then(|| {
        let all = hooks_and_rules(report.staying.iter());
        format!("Not migrated: {all} of another scope. Migrate with {} too.", listed(scopes, 2))
    });
    let (hooks, protections): (Vec<_>, Vec<_>) =
        report.unbridged.iter().partition(|one| one.hook_of.is_some());
    let files = protections.iter().map(|one| one.origin.file.clone());
    let unbridged = protections.first().map(|first| {
        let all = count(protections.len(), "protection");
        let what = output::clipped(&first.what, 60);
        format!("Not migrated: {all} in {}, such as {what}.", listed(files, MOST_NAMED))
    });
    let foreign = hooks.first().map(|first| {
        let agents = listed(hooks.iter().filter_map(|one| one.agent_title()), System::ALL.len());
        let what = output::clipped(&first.what, 60);
        format!(
            "Not migrated: {} of {agents}, such as {what} ({}).",
            count(hooks.len(), "hook"),
            first.origin
        )
    });
    let notes = report.notes.iter().filter(|note| !is_host_limit(note)).cloned();
    let all = dead.into_iter().chain(staying).chain(unbridged).chain(foreign).chain(notes);
    let text: String = all.map(|remark| wrapped(&remark, "")).collect();
    if text.is_empty() { text } else { format!("\n{text}") }
}

fn is_host_limit(note: &str) -> bool {
    System::ALL.iter().any(|&host| adapter(host).host.info().capabilities.caveats.contains(&note))
}

/// The files that change, from each one's path and what happens to it.
pub(crate) fn files<'a>(
    heading: &str,
    changes: impl Iterator<Item = (&'a str, &'a str)> + Clone,
) -> String {
    let lines = ["create", "update", "remove"].into_iter().filter_map(|done| {
        let changes = changes.clone().filter(|(_, verb)| *verb == done);
        let names: Vec<_> = changes.map(|(path, _)| output::name(path)).collect();
        (!names.is_empty()).then(|| wrapped(&format!("{done} {}", names.join(", ")), "  "))
    });
    report::section(heading, lines)
}

/// The last lines of a report with losses that need the user's consent.
pub(crate) fn findings(rows: &[Row]) -> Option<String> {
    let code = rows.iter().find_map(|row| row.unaccepted.first())?;
    let findings: Vec<_> = rows.iter().filter(|row| row.is_finding()).collect();
    let noun = if findings.iter().all(|row| row.gate) { "gate" } else { "hook" };
    let sentence = format!("{} may be weaker than at home.", count(findings.len(), noun));
    Some(format!(
        "\n{}\nFollow the advice above, or accept a loss by its code: `--allow-weaker={code}`.\n",
        paint(BAD, &sentence),
    ))
}

/// What to do once the files are written.
pub(super) fn next_step(report: &Report) -> String {
    let limits = match report.notes.iter().filter(|note| is_host_limit(note)).count() {
        0 => String::new(),
        limits => format!(", and {} of the agents", count(limits, "limit")),
    };
    format!("Next: run `hookspan verify`. `--verbose` shows each hook's losses{limits}.\n")
}
