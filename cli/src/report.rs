//! Shows graded hooks: a table, worst first, and then each loss once.

use std::collections::BTreeSet;

use clap::builder::styling::Style;
use hookspan_adapters::{Row, secrets};
use hookspan_core::{
    Grade, Hook, Loss,
    adapter::{DeadHook, UnbridgedGuard},
};
use serde_json::{Value, json};

use crate::output::{self, BAD, BOLD, DIM, DOUBTFUL, GOOD, PLAIN, clipped, harmless, paint};

/// A file, with a line if there is one.
pub(crate) fn place(file: &str, line: Option<u32>) -> String {
    output::name(&line.map_or_else(|| file.into(), |line| format!("{file}:{line}")))
}

/// An event with its matcher.
pub(crate) fn when(event: &str, hook: &Hook) -> String {
    let matcher = hook.matcher.iter().filter(|matcher| !matcher.is_empty());
    let owner = hook
        .origin
        .owner
        .iter()
        .map(|owner| format!("(in the {} {})", owner.kind.name(), clipped(&owner.name, 24)));
    let parts =
        [output::name(event)].into_iter().chain(matcher.map(|matcher| clipped(matcher, 24)));
    parts.chain(owner).collect::<Vec<_>>().join(" ")
}

/// What a hook runs, unless its place says so already. A long command keeps its script's name.
pub(crate) fn what(hook: &Hook) -> String {
    const WIDTH: usize = 32;
    let summary = secrets::hide(&hook.handler.summary());
    let name = hook.handler.name();
    let head = clipped(&summary, WIDTH);
    let script = summary.find(&name);
    match script.filter(|_| !head.contains(&name)) {
        _ if summary == hook.origin.file => String::new(),
        Some(start) => {
            clipped(&format!("…{}", &summary[start..]), WIDTH.max(name.len().min(WIDTH * 2) + 2))
        }
        None => head,
    }
}

pub(crate) fn style(grade: Grade) -> Style {
    match grade {
        Grade::Exact | Grade::Adapted => GOOD,
        Grade::Stricter | Grade::Unknown => DOUBTFUL,
        _ => BAD,
    }
}

pub(crate) fn rows_text(rows: &[Row]) -> String {
    if rows.is_empty() {
        return String::new();
    }
    let mut losses: Vec<(&Loss, Vec<&str>)> = Vec::new();
    for (loss, detail) in rows.iter().flat_map(|row| &row.losses) {
        if !losses.iter().any(|(known, _)| known.code == loss.code) {
            losses.push((loss, Vec::new()));
        }
        let details = losses
            .iter_mut()
            .filter(|(known, _)| known.code == loss.code)
            .map(|(_, details)| details);
        details
            .filter(|details| !detail.is_empty() && !details.contains(&detail.as_str()))
            .for_each(|details| details.push(detail));
    }
    losses.sort_by_key(|(loss, _)| std::cmp::Reverse(loss.grade));
    let cells = |row: &Row| {
        let numbered = losses
            .iter()
            .zip(1..)
            .filter(|((loss, _), _)| row.losses.iter().any(|(own, _)| own.code == loss.code));
        let notes: Vec<_> = numbered.map(|(_, number)| format!("[{number}]")).collect();
        let gate = match (row.gate, row.accepted) {
            (true, true) => "gate, accepted",
            (true, false) => "gate",
            (false, _) => "",
        };
        [
            (style(row.grade()), row.grade().name().into()),
            (PLAIN, row.target.to_string()),
            (if row.is_finding() { BAD } else { PLAIN }, gate.into()),
            (PLAIN, when(&row.event, &row.hook)),
            (PLAIN, what(&row.hook)),
            (DIM, place(&row.hook.origin.file, row.line)),
            (PLAIN, if row.target == row.hook.system { "at home".into() } else { notes.concat() }),
        ]
    };
    let cells: Vec<_> = rows.iter().map(cells).collect();
    let mut text =
        output::table(["GRADE", "IN", "ROLE", "EVENT", "RUNS", "SOURCE", "NOTES"], &cells);
    for ((loss, details), number) in losses.iter().zip(1..) {
        text += &format!(
            "\n[{number}] {} ({})\n",
            paint(BOLD, loss.code),
            paint(style(loss.grade), loss.grade.name())
        );
        let lines =
            [loss.consequence].into_iter().chain(details.iter().copied()).chain([loss.remedy]);
        text.extend(lines.map(|line| output::wrapped(line, "    ")));
        text += &evidence_text(rows.iter(), loss.code, usize::MAX);
    }
    text
}

/// The evidence that `rows` have for the loss `code`, a line for each piece up to `most`.
pub(crate) fn evidence_text<'a>(
    rows: impl Iterator<Item = &'a Row>,
    code: &str,
    most: usize,
) -> String {
    let all = BTreeSet::from_iter(rows.flat_map(|row| row.evidence_of(code)));
    let mut text: String = all
        .iter()
        .take(most)
        .map(|one| format!("    --> {}\n", output::name(&one.to_string())))
        .collect();
    if all.len() > most {
        text += &format!(
            "    and {} more, which `hookspan migrate --dry-run --verbose` shows\n",
            all.len() - most
        );
    }
    text
}

pub(crate) fn row_json(row: &Row) -> Value {
    let note = |(loss, detail): &(&Loss, String)| {
        let detail = if detail.is_empty() { String::new() } else { format!(" ({detail})") };
        format!("{}{detail}: {} {}", loss.code, loss.consequence, loss.remedy).trim_end().to_owned()
    };
    let loss = |(loss, detail): &(&Loss, String)| json!({"code": loss.code, "grade": loss.grade, "detail": detail, "consequence": loss.consequence, "remedy": loss.remedy, "evidence": row.evidence_of(loss.code)});
    let mut value = hook_json(&row.hook, &row.event, row.line);
    let graded = json!({
        "target": row.target, "grade": row.grade(), "gate": row.gate, "accepted": row.accepted,
        "name": row.hook.handler.name(), "not_read": row.unread,
        "notes": row.losses.iter().map(note).collect::<Vec<_>>(),
        "losses": row.losses.iter().map(loss).collect::<Vec<_>>(),
    });
    merge(&mut value, graded);
    value
}

/// The keys that every report has for a hook.
pub(crate) fn hook_json(hook: &Hook, event: &str, line: Option<u32>) -> Value {
    json!({
        "event": event, "source": hook.origin.file, "line": line, "system": hook.system, "scope": hook.origin.scope,
        "matcher": hook.matcher, "handler": secrets::hide(&hook.handler.summary()), "owner": hook.origin.owner,
    })
}

/// Adds the keys of the object `more` to the object `value`.
pub(crate) fn merge(value: &mut Value, more: Value) {
    if let (Value::Object(value), Value::Object(more)) = (value, more) {
        value.extend(more);
    }
}

pub(crate) fn dead_json(dead: &[DeadHook]) -> Vec<Value> {
    dead.iter().map(|dead| json!({"event": dead.event, "source": dead.origin.file, "line": dead.origin.line, "why": dead.why})).collect()
}

pub(crate) fn dead_text(dead: &[DeadHook]) -> String {
    let lines = dead.iter().map(|dead| {
        format!("  {}: {}\n", place(&dead.origin.file, dead.origin.line), harmless(&dead.why))
    });
    section("Not loaded, at home either:", lines)
}

pub(crate) fn not_loaded_text(sentences: &[String]) -> String {
    section("Not loaded in this folder:", sentences.iter().map(|one| output::wrapped(one, "  ")))
}

/// Lines under a title, or nothing if there are none.
pub(crate) fn section(title: &str, lines: impl Iterator<Item = String>) -> String {
    let lines: String = lines.collect();
    if lines.is_empty() { lines } else { format!("\n{}\n{lines}", paint(BOLD, title)) }
}

/// A line of a section, for a guard that no bridge carries.
pub(crate) fn unbridged_line(one: &UnbridgedGuard) -> String {
    let why = match one.agent_title() {
        Some(agent) => format!("a hook of {agent}, which cannot be migrated yet"),
        None => "not a hook, so it cannot be migrated".into(),
    };
    format!("  {}: {} ({why})\n", place(&one.origin.file, one.origin.line), output::name(&one.what))
}

/// The hooks of agents that hookspan cannot migrate from.
pub(crate) fn unread_json(unbridged: &[UnbridgedGuard]) -> Value {
    let hook = |one: &UnbridgedGuard| {
        Some(
            json!({"system": one.hook_of?, "source": one.origin.file, "line": one.origin.line, "what": one.what}),
        )
    };
    unbridged.iter().filter_map(hook).collect()
}
