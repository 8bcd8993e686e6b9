//! `hookspan explain`.

use hookspan_adapters::check::{Explanation, Subject, explanations};

use crate::project::{Project, assert_holds, stderr, stdout};

fn of(kind: Subject) -> impl Iterator<Item = Explanation> {
    explanations().into_iter().filter(move |one| one.kind == kind)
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
