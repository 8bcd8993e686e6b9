//! Tests that each error of `check` has a confirmed case, which shows that such a hook never fires.

use std::collections::BTreeSet;
use std::path::Path;

use hookspan_adapters::check::{Request, check, rules};
use hookspan_core::{Places, Severity};

use crate::stage::lay_out;
use crate::{Case, Suite};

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
    bridge-event-not-registered     codex/dead/bridge-lacks-the-event
    bridge-file-broken              omp/dead/shim-with-conflict-markers
    claude-dead-condition           claude/handlers/if-is-not-a-matcher
    claude-dead-matcher             claude/matchers/names-are-case-sensitive
    claude-duplicate-key            claude/loading/duplicate-key-keeps-the-later
    claude-event-missing            claude/loading/hooks-as-a-list-of-groups-drops-the-file
    claude-file-unreadable          claude/dead/folder-in-place-of-settings
    claude-invalid-entry            claude/loading/bad-handler-is-dropped-alone
    claude-invalid-frontmatter      claude/places/broken-frontmatter-loses-its-hooks
    claude-invalid-gate             claude/faults/matcher-as-a-list-drops-the-file
    claude-invalid-json             claude/loading/comment-drops-the-file
    claude-invalid-plugin           claude/dead/plugin-path-without-a-dot
    claude-invalid-regex            claude/matchers/invalid-regex-matches-nothing
    claude-invalid-rule             claude/rules/invalid-rule-is-skipped-alone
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
    codex-invalid-file              codex/loading/unknown-top-key-drops-the-file
    codex-skipped-hook              codex/loading/prompt-handler-is-skipped-alone
    codex-unknown-event             codex/loading/unknown-event-is-dropped-alone
    omp-bad-config                  omp/dead/config-is-not-yaml
    omp-hidden-module               omp/loading/project-hides-global-namesake
    omp-misplaced-hook              omp/loading/nested-module-is-dead
    omp-missing-export              omp/dead/import-of-a-name-that-is-not-exported
    omp-missing-import              omp/dead/missing-import
    omp-missing-module              omp/dead/listed-module-is-missing
    omp-module-format               omp/dead/commonjs-in-an-es-module
    omp-no-default-export           omp/loading/no-default-export-is-dead
    omp-skipped-name                omp/loading/wrong-suffix-is-dead
    omp-symlinked-hook              omp/loading/symlinked-hook-is-dead
    omp-syntax-error                omp/loading/syntax-error-spares-other-modules
    omp-unknown-event               omp/dead/events-that-never-fire
";

/// The suite, and the cases in which the agent runs no hook at all and that so have no positive control.
const FOLDERS: [&str; 2] = ["../fixtures/cases", "../fixtures/proofs"];

fn proofs() -> impl Iterator<Item = (&'static str, &'static str)> {
    let rows = PROOFS.lines().filter_map(|line| line.trim().split_once(' '));
    rows.map(|(code, id)| (code, id.trim()))
}

/// The codes that `check` finds in a case's files.
fn codes(case: &Case) -> Vec<&'static str> {
    let folder = tempfile::tempdir().unwrap();
    let places = Places::new(folder.path().join("my app"), folder.path().join("home"));
    let text = |path: &Path| path.to_string_lossy().into_owned();
    let filled = [
        ("project", text(&places.project)),
        ("home", text(&places.home)),
        ("url", "http://127.0.0.1".into()),
    ];
    let case = case.resolve(&filled).unwrap();
    lay_out(&case.files, &places.project).unwrap();
    lay_out(&case.home, &places.home).unwrap();
    let mut request = Request::default();
    request.selection.plugin_dirs = case.plugin_dirs;
    check(&places, &request).diagnostics.iter().map(|found| found.rule.code).collect()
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
    let folders = FOLDERS.map(|folder| Path::new(env!("CARGO_MANIFEST_DIR")).join(folder));
    let suites = folders.map(|folder| Suite::load(Some(&folder), None, &[]).unwrap());
    let raises = |(code, id): &(&str, &str)| {
        let case = suites.iter().flat_map(Suite::cases).find(|case| case.id == *id).expect(id);
        codes(case).contains(code)
    };
    assert_eq!(proofs().filter(|proof| !raises(proof)).collect::<Vec<_>>(), []);
}
