//! Every error means a dead hook: a case that passed on the real agent shows it.

use std::{collections::BTreeSet, fs, path::Path};

use assert_cmd::assert::OutputAssertExt;
use hookspan_adapters::check::rules;
use hookspan_conformance::Suite;
use hookspan_core::Severity;
use serde_json::Value;

use crate::project::Project;

/// Each error, and a case in which a hook with that fault does nothing.
const PROOFS: &str = "
    aru-bus-only-hook               aru/dead/names-that-never-fire
    aru-config-unreadable           aru/dead/config-is-not-json
    aru-dead-hook                   aru/dead/names-that-never-fire
    aru-misplaced-plugin            aru/loading/nested-plugin-is-dead
    aru-no-entry-point              aru/loading/no-entry-point-is-dead
    aru-plugin-hidden               aru/loading/home-hides-project-namesake
    aru-plugin-not-found            aru/dead/plugins-that-cannot-load
    aru-plugin-unreadable           aru/dead/plugins-that-cannot-load
    aru-plugins-not-a-list          aru/dead/plugins-is-not-a-list
    aru-postponed-dataclass         aru/loading/dataclass-with-postponed-annotations-is-dead
    aru-relative-import             aru/dead/plugins-that-cannot-load
    aru-syntax-error                aru/loading/syntax-error-spares-other-plugins
    aru-unknown-hook                aru/dead/names-that-never-fire
    aru-wrong-arity                 aru/loading/one-parameter-entry-point-is-dead
    claude-dead-condition           claude/handlers/if-is-not-a-matcher
    claude-dead-matcher             claude/matchers/names-are-case-sensitive
    claude-duplicate-key            claude/loading/duplicate-key-keeps-the-later
    claude-event-missing            claude/loading/hooks-as-a-list-of-groups-drops-the-file
    claude-file-unreadable          claude/dead/folder-in-place-of-settings
    claude-invalid-entry            claude/loading/bad-handler-is-dropped-alone
    claude-invalid-gate             claude/faults/matcher-as-a-list-drops-the-file
    claude-invalid-json             claude/loading/comment-drops-the-file
    claude-invalid-plugin           claude/dead/plugin-path-without-a-dot
    claude-invalid-regex            claude/matchers/invalid-regex-matches-nothing
    claude-invalid-setting          claude/loading/wrong-setting-drops-the-file
    claude-missing-script           claude/dead/missing-script
    claude-missing-wrapper          claude/dead/event-outside-hooks
    claude-permission-matcher       claude/matchers/matcher-does-not-see-the-input
    claude-plugin-root-in-settings  claude/loading/plugin-root-is-refused-in-settings
    claude-script-crlf              claude/faults/crlf-script-does-not-start
    claude-script-not-executable    claude/exit-codes/script-without-execute-bit-does-not-block
    claude-stray-gate               claude/dead/gate-outside-hooks
    claude-unknown-event            claude/loading/unknown-event-is-dropped-alone
    claude-unsupported-handler      claude/handlers/http-is-skipped-at-session-start
    claude-url-not-allowed          claude/handlers/http-url-must-be-allowed
    omp-bad-config                  omp/dead/config-is-not-yaml
    omp-hidden-module               omp/loading/project-hides-global-namesake
    omp-misplaced-hook              omp/loading/nested-module-is-dead
    omp-missing-import              omp/dead/missing-import
    omp-missing-module              omp/dead/listed-module-is-missing
    omp-no-default-export           omp/loading/no-default-export-is-dead
    omp-skipped-name                omp/loading/wrong-suffix-is-dead
    omp-symlinked-hook              omp/loading/symlinked-hook-is-dead
    omp-syntax-error                omp/loading/syntax-error-spares-other-modules
    omp-unknown-event               omp/dead/events-that-never-fire
";

const SUITE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../fixtures/cases");
/// Cases in which the agent runs no hook at all. They have no positive control, so they are not in the suite.
const APART: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../fixtures/proofs");

#[test]
#[ignore = "needs the real agents: run `cargo xtask test`"]
fn the_cases_apart_from_the_suite_hold_on_the_real_agent() {
    Project::new()
        .command(&["conformance", "--subject", "omp", "--cases", APART])
        .assert()
        .success();
}

fn proofs() -> impl Iterator<Item = (&'static str, &'static str)> {
    PROOFS
        .lines()
        .filter_map(|line| line.trim().split_once(' '))
        .map(|(code, id)| (code, id.trim()))
}

#[test]
fn every_error_has_a_case() {
    let errors = rules().into_iter().filter(|rule| rule.severity == Severity::Error);
    assert_eq!(
        errors.map(|rule| rule.code).collect::<BTreeSet<_>>(),
        proofs().map(|(code, _)| code).collect()
    );
}

#[test]
fn each_case_raises_its_error() {
    let raises = |(code, id): &(&str, &str)| {
        let holds = |folder: &&Path| folder.join(format!("{id}.json")).exists();
        let folder = [SUITE, APART].map(Path::new).into_iter().find(holds).unwrap();
        let suite = Suite::load(Some(folder), None, &[id.to_string()]).unwrap();
        let project = Project::new();
        let case = suite.cases().iter().find(|case| case.id == *id).unwrap();
        case.lay_out(&project.root, &project.home).unwrap();
        let written = fs::read(folder.join(format!("{id}.json"))).unwrap();
        let written: Value = serde_json::from_slice(&written).unwrap();
        let mut command = project.command(&["check", "--format", "json"]);
        for plugin in written["plugin_dirs"].as_array().into_iter().flatten() {
            command.args(["--plugin-dir", plugin.as_str().unwrap()]);
        }
        let report: Value = serde_json::from_slice(&command.output().unwrap().stdout).unwrap();
        report["diagnostics"].as_array().unwrap().iter().any(|found| found["code"] == *code)
    };
    assert_eq!(proofs().filter(|proof| !raises(proof)).collect::<Vec<_>>(), []);
}
