//! The doc test of `hookspan-core`, as it was released.

use hookspan_core::{Decision, Matcher, Outcome, Policy, combine};

#[test]
fn the_released_doc_test_still_runs() {
    let matcher = Matcher::new(Some("Edit|Write"));
    assert!(matcher.matches("Write") && !matcher.matches("NotebookEdit"));

    let answers = [
        Outcome::decided(Decision::Deny, ".env holds secrets"),
        Outcome::decided(Decision::Allow, "it is a small file"),
    ];
    let outcome = combine(&Policy::CONCURRENT, answers);
    assert_eq!(outcome.decision, Decision::Deny);
    assert_eq!(outcome.reason.as_deref(), Some(".env holds secrets"));
}
