//! How a situation is laid over a case, and how a cell is judged.

use serde_json::json;

use super::play::Obstacle;
use super::*;

fn outcome(missed: &[&str], reports: &[&str]) -> Outcome {
    Outcome {
        obstacle: None,
        verified: None,
        missed: missed.iter().map(|name| (name.to_string(), String::new())).collect(),
        reports: reports.iter().map(|report| report.to_string()).collect(),
    }
}

fn verdict(home: &[&str], here: &Outcome) -> Verdict {
    let situation = json!({ "shows": "", "reported_with": ["worktree"], "case": {} });
    let plain = outcome(&[], &["a loss in every worktree and elsewhere"]);
    Cell::on_host(&serde_json::from_value(situation).unwrap(), &outcome(home, &[]), &plain, here)
        .verdict
}

#[test]
fn a_host_is_held_only_to_the_sentinels_that_hold_at_home() {
    assert_eq!(verdict(&[], &outcome(&[], &[])), Verdict::AsAtHome);
    assert_eq!(verdict(&["guard"], &outcome(&["guard"], &[])), Verdict::AsAtHome);
    assert_eq!(verdict(&["guard"], &outcome(&[], &[])), Verdict::StillGuards);
    assert_eq!(verdict(&["guard"], &outcome(&["allowed"], &[])), Verdict::Silent);
}

#[test]
fn only_a_report_about_the_situation_excuses_a_missed_sentinel() {
    let with = |report| verdict(&[], &outcome(&["guard"], &[report]));
    assert_eq!(with("this worktree has no bridge"), Verdict::Reported);
    assert_eq!(with("a loss in every worktree and elsewhere"), Verdict::Silent);
    assert_eq!(with("the hooks are not approved"), Verdict::Silent);
}

#[test]
fn a_cell_fails_if_verify_disagrees_with_the_agent() {
    let with = |missed, said: &str| {
        let verified = Some(super::play::Verified { verdict: said.into(), seen: String::new() });
        verdict(missed, &Outcome { verified, ..outcome(missed, &[]) })
    };
    assert_eq!(with(&[], "guarded"), Verdict::AsAtHome);
    assert_eq!(with(&["refused command"], "unguarded"), Verdict::AsAtHome);
    assert_eq!(with(&["refused command"], "guarded"), Verdict::Misjudged);
    assert_eq!(with(&[], "unknown"), Verdict::Misjudged);
}

#[test]
fn a_conversation_that_did_not_end_fails_the_run() {
    let crashed =
        Outcome { obstacle: Some(Obstacle::Error("crashed".into())), ..outcome(&[], &[]) };
    assert_eq!(verdict(&[], &crashed), Verdict::Error);
    assert!(Cell::at_home(&crashed).is_failure());
}

#[test]
fn a_migration_that_fails_is_a_report_unless_it_fails_in_the_plain_situation_too() {
    let fine = outcome(&[], &[]);
    let refused = Outcome { obstacle: Some(Obstacle::Refused("no".into())), ..fine.clone() };
    let beside = |plain| Cell::on_host(&Situation::default(), &fine, plain, &refused).verdict;
    assert_eq!(beside(&fine), Verdict::Reported);
    assert_eq!(beside(&refused), Verdict::Error);
}

#[test]
fn a_sentinel_that_is_missed_at_home_in_the_plain_situation_fails_the_run() {
    let at_home = BTreeMap::from([(PLAIN.to_owned(), outcome(&["guard"], &[]))]);
    let cell = judge(PLAIN, &Situation::default(), &CLAUDE, &at_home, &at_home).unwrap();
    assert!(cell.is_failure());
}

#[test]
fn a_situation_adds_to_the_conversation_and_to_objects_and_replaces_the_rest() {
    let case = json!({
        "setup": ["own"], "env": { "A": "own" }, "turns": [{ "steps": ["own"] }], "expect": ["own"],
    });
    let situation = json!({ "shows": "", "case": {
        "setup": ["new"], "env": { "B": "new" }, "start": "new",
        "turns": [{ "control": "resume" }], "steps": ["new"], "expect": ["new"],
    }});
    let wanted = json!({
        "setup": ["new"], "env": { "A": "own", "B": "new" }, "start": "new",
        "turns": [{ "control": "resume" }, { "steps": ["new", "own"] }], "expect": ["new", "own"],
    });
    assert_eq!(serde_json::from_value::<Situation>(situation).unwrap().apply(&case), wanted);
}

#[test]
fn every_situation_has_a_stored_result_on_every_agent() {
    let results = Results::read().unwrap();
    for (name, _) in data::situations().unwrap() {
        let is_stored = AGENTS.iter().all(|agent| results.get(&name, agent.name).is_some());
        assert!(is_stored, "run `cargo xtask situations {name}`");
    }
}

#[test]
fn the_table_has_a_row_for_each_situation_and_a_column_for_each_agent() {
    let section = section().unwrap();
    for (name, _) in data::situations().unwrap() {
        let row = section.lines().find(|line| line.starts_with(&format!("| `{name}` |"))).unwrap();
        assert_eq!(row.matches(" | ").count(), AGENTS.len(), "{row}");
    }
}
