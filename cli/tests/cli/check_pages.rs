//! `hookspan explain`, and the two reference pages that are made from the same source.

use std::{fmt::Write, fs};

use hookspan_adapters::check::{Explanation, Subject, explanations};
use hookspan_core::System;

use crate::{
    docs,
    project::{Project, assert_holds, stderr, stdout},
};

const MARK: &str = "<!-- The rest is generated";

fn table(title: &str, level: &str, rows: impl Iterator<Item = Explanation>) -> String {
    let mut text = format!(
        "\n## {title}\n\n| Code | {level} | What happens | What to do |\n|---|---|---|---|\n"
    );
    let cell = |text: &str| text.replace('|', "\\|");
    for Explanation { code, level, consequence, fix, .. } in rows {
        writeln!(text, "| `{code}` | {level} | {} | {} |", cell(consequence), cell(fix)).unwrap();
    }
    text
}

fn of(kind: Subject) -> impl Iterator<Item = Explanation> {
    explanations().into_iter().filter(move |one| one.kind == kind)
}

/// The page's head is written by hand, and stays as it is.
fn assert_fresh(page: &str, generated: &str) {
    let file = format!("docs/{page}");
    let stored = fs::read_to_string(docs::repository().join(&file)).unwrap();
    let mark = stored.find(MARK).unwrap();
    let head = &stored[..=mark + stored[mark..].find('\n').unwrap()];
    docs::assert_fresh(&file, &format!("{head}{generated}"));
}

#[test]
fn the_page_of_checks_is_fresh() {
    let section = |(start, title): (&str, &str)| {
        let own = of(Subject::Check).filter(|one| one.code.split('-').next() == Some(start));
        table(title, "Severity", own)
    };
    let systems = System::ALL.iter().map(|system| (system.name(), system.title()));
    let page: String = systems.chain([("bridge", "Bridges")]).map(section).collect();
    assert_eq!(page.matches("\n| `").count(), of(Subject::Check).count());
    assert_fresh("checks.md", &page);
}

#[test]
fn the_page_of_losses_is_fresh() {
    assert_fresh("losses.md", &table("Codes", "Grade", of(Subject::Loss)));
}

#[test]
fn explain_knows_checks_and_losses_and_lists_them_all() {
    let project = Project::new();
    let listed = stdout(&project.run("explain").success());
    assert!(explanations().iter().all(|one| listed.contains(one.code)));
    for one in [Subject::Check, Subject::Loss].map(|kind| of(kind).next().unwrap()) {
        let page = stdout(&project.run(&format!("explain {}", one.code)).success());
        assert_holds(page, &[one.level, one.consequence, one.fix]);
        assert_eq!(project.json(&format!("explain {}", one.code), 0)["fix"], one.fix);
    }
}

#[test]
fn an_unknown_code_is_refused_with_those_near_it() {
    let refused = Project::new().run("explain claude-dead-macher").code(2);
    assert_holds(stderr(&refused), &["claude-dead-macher", "`claude-dead-matcher`"]);
}
