//! Guards whose exit status does not stop what they mean to stop.

use std::ops::Range;

use super::program::{AgentFacts, Finding, Use, may_refuse_in_json, serves_other_events};
use crate::{command::table::Objection, syntax::program::Program};

const REFUSALS: &[&str] =
    &["block", "deny", "denied", "refus", "forbid", "not allowed", "protect", "reject", "prohibit"];

/// Words that suggest that the hook exits because it has failed itself. Status 1 is right for that.
const FAILURES: &[&str] = &[
    "command -v",
    "which ",
    "not found",
    "not installed",
    "usage",
    "missing",
    "required",
    "invalid json",
    "parse",
    "cd ",
];

pub(crate) fn check(rules: &AgentFacts, program: &Program, uses: &[Use]) -> Vec<Finding> {
    let Some(event) = uses.first().map(|one| one.row.name) else { return Vec::new() };
    let all = |test: &dyn Fn(Objection) -> bool| {
        uses.iter().all(|one| !one.in_background && test(one.row.objection))
    };
    let mut found = Vec::new();
    let can_stop = |one: &Use| {
        use Objection::*;
        matches!(one.row.objection, BlocksCall | DropsPrompt | Continues | CancelsCompaction)
            && !one.in_background
            && (!one.fails_closed || one.row.objection == Continues)
    };
    if uses.iter().any(can_stop) {
        let has_other_way = program.exits_with(2).next().is_some() || program.computes_status;
        for span in program.exits_with(1) {
            let lead = lead(&program.text, span);
            let mentions = |words: &[&str]| words.iter().any(|word| lead.contains(word));
            // A JSON answer counts whatever the exit status is.
            let is_refusal = match mentions(REFUSALS) {
                true => {
                    !(lead.contains("decision")
                        || may_refuse_in_json(program) && lead.contains("json"))
                }
                false => !has_other_way && !may_refuse_in_json(program) && !mentions(FAILURES),
            };
            if is_refusal {
                found.push((rules.exit_1, span.clone(), "exit status 1 does not block".into()));
            }
        }
    }
    if all(&|objection| matches!(objection, Objection::Ignored | Objection::NeedsJson)) {
        let refuses = |span: &&Range<usize>| {
            let lead = lead(&program.text, span);
            !serves_other_events(program, uses) && !FAILURES.iter().any(|word| lead.contains(word))
        };
        if let Some(span) = program.exits_with(2).find(refuses) {
            found.push((
                rules.cannot_block,
                span.clone(),
                format!("exit status 2 stops nothing on {event}"),
            ));
        }
    } else if all(&|_| true) {
        let finding = |span: &Range<usize>| {
            (rules.reason_on_stdout, span.clone(), "this goes to stdout".into())
        };
        found.extend(program.stdout_before_refusal.iter().map(finding));
    }
    found
}

/// The code that leads up to an exit, in lower case: its line and the two before, back to any
/// other exit.
fn lead(text: &str, exit: &Range<usize>) -> String {
    let lines: Vec<_> = text[..exit.start].rsplit('\n').take(3).collect();
    let before = lines.into_iter().rev().collect::<Vec<_>>().join("\n");
    let own = before.rsplit("exit").next().unwrap_or_default();
    format!("{own}{}", &text[exit.clone()]).to_lowercase()
}
