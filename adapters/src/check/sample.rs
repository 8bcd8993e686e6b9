//! Test helpers that run a check.

use hookspan_core::Diagnostic;

use crate::fixture::Project;

/// What `check` finds in a project of these files. One that starts with `#!` is executable.
pub(crate) fn findings(files: &[(&str, &str)]) -> Vec<Diagnostic> {
    super::check(&Project::with(files).places, &super::Request::default()).diagnostics
}

/// The codes of those findings, with spaces between. Samples name programs that do not exist, which is left out.
pub(crate) fn codes(files: &[(&str, &str)]) -> String {
    findings(files)
        .iter()
        .map(|one| one.rule.code)
        .filter(|code| !code.ends_with("-missing-program"))
        .collect::<Vec<_>>()
        .join(" ")
}
