//! Tests that the suite can fail, by playing it on engines that each have one deliberate fault.

mod mutation;
mod table;

use std::path::Path;

use super::simulation::Simulation;
use crate::case::Turn;
use crate::{Case, Runner, Status, Suite};
use mutation::{Mutant, Mutation};
use table::{WRONG, Wrong};

/// How long a case waits for a file that only a hook would make.
const FUTILE_WAIT: u32 = 5;

fn runner(mutations: &'static [Mutation]) -> Runner {
    let subject = Simulation::of(Mutant(mutations)).unwrap();
    Runner::of("wrong", Box::new(subject), Path::new("hookspan"))
}

fn status(runner: &Runner, case: &Case) -> Status {
    runner.run(std::slice::from_ref(case), 1, &|_| {})[0].status
}

/// The first of the engine's cases that it fails, and that the engine without its fault passes.
fn first_failing_case(wrong: &Wrong, sound: &Runner) -> Option<String> {
    let suite = Suite::load(None, None, &[wrong.cases.into()]).unwrap();
    let is_named = |id: &str| id == wrong.cases || id.starts_with(&format!("{}/", wrong.cases));
    let cases = suite.cases().iter().filter(|case| is_named(&case.id) && !case.is_documented());
    let mut cases: Vec<_> = cases.collect();
    // Those whose names are most like the fault's go first, which only saves time.
    let likeness = |case: &Case| {
        let name = case.id.rsplit('/').next().unwrap_or_default();
        name.split('-').filter(|word| wrong.name.split(' ').any(|own| own == *word)).count()
    };
    cases.sort_by_key(|case| std::cmp::Reverse(likeness(case)));
    let mutant = runner(wrong.mutations);
    let catches =
        |case: &&Case| status(&mutant, case) == Status::Fail && status(sound, case) == Status::Pass;
    cases.into_iter().find(catches).map(|case| case.id.clone())
}

#[test]
fn each_wrong_engine_is_caught_by_its_cases() {
    let sound = runner(&[]);
    let missed: Vec<_> = std::thread::scope(|scope| {
        let hunts = WRONG.chunks(WRONG.len().div_ceil(sound.usual_jobs())).map(|part| {
            let missed = part.iter().filter(|wrong| first_failing_case(wrong, &sound).is_none());
            scope.spawn(|| missed.map(|wrong| (wrong.cases, wrong.name)).collect::<Vec<_>>())
        });
        hunts.collect::<Vec<_>>().into_iter().flat_map(|hunt| hunt.join().unwrap()).collect()
    });
    assert!(WRONG.len() >= 25 && missed.is_empty(), "not caught: {missed:#?}");
}

#[test]
fn an_engine_that_runs_no_hooks_passes_no_case() {
    let waits = |case: &Case| {
        case.dialog_after.is_some()
            || case.turns.iter().any(|turn| matches!(turn, Turn::WaitFor(_)))
    };
    let suite = Suite::load(None, None, &[]).unwrap();
    // No engine can play a case for real agents.
    let cases = suite.cases().iter().filter(|case| !case.has_tag("real-agent")).cloned();
    let cases: Vec<_> =
        cases.map(|case| if waits(&case) { case.within(FUTILE_WAIT) } else { case }).collect();
    let runner = runner(&[Mutation::Hooks(Vec::clear)]);
    let results = runner.run(&cases, runner.usual_jobs(), &|_| {});
    let uncaught = results.iter().zip(&cases).filter(|(result, case)| {
        !(result.status == Status::Fail || result.status == Status::Timeout && waits(case))
    });
    let uncaught: Vec<_> = uncaught.map(|(result, _)| (&result.id, result.status)).collect();
    assert!(uncaught.is_empty(), "{uncaught:#?}");
}
