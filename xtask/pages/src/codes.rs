//! The tables of rules and of losses, from the same source as `hookspan explain`.

use hookspan_adapters::check::{Explanation, Subject, explanations};
use hookspan_core::System;

fn table(title: &str, level: &str, rows: impl Iterator<Item = Explanation>) -> String {
    let cell = |text: &str| text.replace('|', "\\|");
    let row = |one: Explanation| {
        format!(
            "| `{}` | {} | {} | {} |\n",
            one.code,
            one.level,
            cell(one.consequence),
            cell(one.fix)
        )
    };
    let rows: String = rows.map(row).collect();
    format!(
        "\n## {title}\n\n| Code | {level} | What happens | What to do |\n|---|---|---|---|\n{rows}"
    )
}

fn of(kind: Subject) -> impl Iterator<Item = Explanation> {
    explanations().into_iter().filter(move |one| one.kind == kind)
}

pub(crate) fn checks() -> String {
    let agent_of = |code: &str| {
        System::SOURCES.iter().find(|system| code.split('-').next() == Some(system.name()))
    };
    let section = |agent: Option<&System>| {
        let own = of(Subject::Check).filter(|one| agent_of(one.code) == agent);
        table(agent.map_or("Bridges and teams", |agent| agent.title()), "Severity", own)
    };
    System::SOURCES.iter().map(Some).chain([None]).map(section).collect()
}

pub(crate) fn losses() -> String {
    table("Codes", "Grade", of(Subject::Loss))
}

#[test]
fn every_rule_is_in_a_section() {
    assert_eq!(checks().matches("\n| `").count(), of(Subject::Check).count());
}
