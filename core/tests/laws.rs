//! Laws that hold for any hooks: how answers combine, how a chain runs, and what a matcher matches.
#![allow(clippy::unwrap_used)]

#[path = "laws/toy.rs"]
mod toy;

use std::io::Write;
use std::process::{Command, Stdio};

use hookspan_core::{Decision, Matcher, Outcome, Policy, combine};
use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::select;
use proptest::strategy::ValueTree;
use proptest::test_runner::{RngSeed, TestRunner};
use serde_json::json;
use toy::{Act, Row};

const DECISIONS: &[Decision] =
    &[Decision::None, Decision::Allow, Decision::Ask, Decision::Defer, Decision::Deny];

fn seeded() -> ProptestConfig {
    ProptestConfig {
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    }
}

/// A handler that makes one of `decisions` or fails, and may add to the text that it is shown.
fn act(decisions: &'static [Decision]) -> impl Strategy<Value = Act> {
    (select(decisions), prop::bool::weighted(0.15), "[a-c]{0,2}")
        .prop_map(|(decision, fails, suffix)| Act { decision, fails, suffix })
}

fn policy() -> impl Strategy<Value = Policy> {
    let base = select(&[Policy::CONCURRENT, Policy::CHAIN, Policy::GROUPS][..]);
    (base, any::<[bool; 2]>()).prop_map(|(mut policy, [closed, ends])| {
        policy.failure_blocks = closed;
        policy.block_ends = ends;
        policy
    })
}

fn outcomes(acts: &[Act]) -> impl Iterator<Item = Outcome> {
    acts.iter().map(|act| act.outcome(""))
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn deny_outranks_everything_in_any_finishing_order(
        policy in policy(),
        acts in vec(act(DECISIONS), 0..6).prop_flat_map(|mut acts| {
            acts.push(Act { decision: Decision::Deny, fails: false, suffix: String::new() });
            Just(acts).prop_shuffle()
        }),
    ) {
        prop_assert_eq!(combine(&policy, outcomes(&acts)).decision, Decision::Deny);
    }

    #[test]
    fn the_decision_does_not_depend_on_the_finishing_order(
        policy in policy(),
        (acts, shuffled) in vec(act(DECISIONS), 0..6)
            .prop_flat_map(|acts| (Just(acts.clone()), Just(acts).prop_shuffle())),
    ) {
        let decision = |acts| combine(&policy, outcomes(acts)).decision;
        prop_assert_eq!(decision(&acts), decision(&shuffled));
    }

    #[test]
    fn nothing_runs_after_the_first_block(acts in vec(act(DECISIONS), 0..8), closed: bool) {
        let blocks = |act: &Act| if act.fails { closed } else { act.decision == Decision::Deny };
        let first = acts.iter().position(blocks);
        let (outcome, shown) = toy::run(if closed { Row::ClosedChain } else { Row::Chain }, &acts, "");
        prop_assert_eq!(shown.len(), first.map_or(acts.len(), |first| first + 1));
        prop_assert_eq!(outcome.decision == Decision::Deny, first.is_some());
    }

    #[test]
    fn a_chain_equals_the_fold_of_its_handlers(acts in vec(act(&DECISIONS[..4]), 0..8), start in "[x-z]{0,3}") {
        let (outcome, shown) = toy::run(Row::Chain, &acts, &start);
        let mut text = start.clone();
        for (act, shown) in acts.iter().zip(&shown) {
            prop_assert_eq!(shown, &text);
            text += if act.fails { "" } else { &act.suffix };
        }
        prop_assert_eq!(shown.len(), acts.len());
        prop_assert_eq!(outcome.rewrites.prompt.unwrap_or(start), text);
    }

    #[test]
    fn concurrent_handlers_all_run_on_the_original(acts in vec(act(DECISIONS), 0..5)) {
        prop_assert_eq!(toy::run(Row::Concurrent, &acts, "x").1, vec!["x"; acts.len()]);
    }

    #[test]
    fn no_objection_never_becomes_allow(
        policy in policy(),
        row in select(&[Row::Chain, Row::ClosedChain, Row::Concurrent][..]),
        acts in vec(act(&[Decision::None]), 0..5),
    ) {
        let failed = acts.iter().any(|act| act.fails);
        let wanted = |closed| if closed && failed { Decision::Deny } else { Decision::None };
        prop_assert_eq!(combine(&policy, outcomes(&acts)).decision, wanted(policy.failure_blocks));
        prop_assert_eq!(toy::run(row, &acts, "").0.decision, wanted(row == Row::ClosedChain));
    }
}

const NAMES: [&str; 9] =
    ["Bash", "Edit", "Write", "NotebookEdit", "edit", "mcp__srv__do-it", "Edit Write", "a{1}", ""];

#[rustfmt::skip]
const PIECES: &[&str] = &[
    "Bash", "Edit", "Write", "Notebook", "mcp__", "srv", "do-it", "e", "t", "a", "1", " ", ",", "-", "_",
    "|", "|", ".", ".*", "*", "+", "?", "*?", "^", "$", "(", ")", "(", ")", "[", "]", "{", "}", "{1}", "{2,}", "{2,1}",
    "(?:", "(?=", "(?!", "(?<=", "(?<!", "(?<n>", "(?i:", "(?i)", "(Edit|Write)", "(?!Bash)", "(?<=k)", "(?i:EDIT)",
    "[a-z]", "[^B]", "[z-a]", r"[\w-]", r"\w", r"\W", r"\d", r"\s", r"\b", r"\B", r"\1", r"\k<n>", r"\p{L}", r"\x45",
    r"\u0045", r"\-", r"\", "/",
];

#[test]
fn matchers_agree_with_a_javascript_engine() {
    let mut runner = TestRunner::new(seeded());
    let pattern = vec(select(PIECES), 0..6);
    let patterns: Vec<_> =
        (0..5000).map(|_| pattern.new_tree(&mut runner).unwrap().current().concat()).collect();
    let mut bun = Command::new("bun")
        .arg(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/laws/matcher.ts"))
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .spawn()
        .expect("`bun` must be on PATH; `cargo xtask test` installs it");
    let question = json!({ "matchers": patterns, "names": NAMES }).to_string();
    bun.stdin.take().unwrap().write_all(question.as_bytes()).unwrap();
    let theirs: Vec<Vec<String>> =
        serde_json::from_slice(&bun.wait_with_output().unwrap().stdout).unwrap();
    assert_eq!(theirs.len(), patterns.len());
    assert!(
        theirs.iter().filter(|names| !names.is_empty()).count() > 200,
        "too few match anything"
    );

    let differences = patterns.iter().zip(&theirs).filter_map(|(pattern, theirs)| {
        let matcher = Matcher::new(Some(pattern));
        let ours: Vec<_> = NAMES.into_iter().filter(|name| matcher.matches(name)).collect();
        (ours != *theirs).then(|| format!("{pattern}  ours {ours:?}, JavaScript's {theirs:?}"))
    });
    let differences: Vec<_> = differences.collect();
    assert!(differences.is_empty(), "{}", differences.join("\n"));
}
