//! omp's command line and idle time, which its terminal and rpc drivers share.

use std::process::Command;
use std::time::Duration;

use hookspan_core::System;

use crate::stage::{BINARY_LINK, Stage};
use crate::subject::agent;

/// A prompt that a module aborts ends with no event at all, so staying idle this long counts as its end.
const SILENT_END: Duration = Duration::from_secs(2);
/// A bridge runs the hooks on a prompt before omp has it, and so omp looks idle meanwhile.
const BRIDGED_SILENT_END: Duration = Duration::from_secs(8);

/// How long omp must stay idle for a prompt to count as ended.
pub(super) fn silent_end(stage: &Stage) -> Duration {
    if stage.root.join(BINARY_LINK).exists() { BRIDGED_SILENT_END } else { SILENT_END }
}

pub(super) fn command(stage: &Stage) -> Command {
    let mut command = agent::command(stage, System::Omp);
    command.args(["--model", "mock/scripted", "--no-lsp"]);
    command.args((!stage.case.watches_all_requests()).then_some("--no-title"));
    command.args(stage.case.hook_paths.iter().flat_map(|path| ["--hook", path]));
    command
}
