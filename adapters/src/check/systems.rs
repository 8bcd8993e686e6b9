//! The list of linters: one for each system whose hooks can be read.

use hookspan_core::System;

use super::{
    aru::AruLinter, claude::ClaudeLinter, codex::CodexLinter, linter::Linter, omp::OmpLinter,
};

/// Where two linters are equally sure of a file, the earlier one checks it.
pub(super) static LINTERS: [(System, &dyn Linter); 4] = [
    (System::Claude, &ClaudeLinter),
    (System::Aru, &AruLinter),
    (System::Omp, &OmpLinter),
    (System::Codex, &CodexLinter),
];

pub(super) fn linter(system: System) -> Option<&'static dyn Linter> {
    LINTERS.iter().find(|(listed, _)| *listed == system).map(|(_, linter)| *linter)
}
