//! Keeps an agent from really running a test's command, by running a marker in its place.
//!
//! Hooks must see the command as it is written, so each agent's own way to wrap its shell is used.

use crate::error::Fault;
use crate::stage::{INSTEAD, Stage};
use crate::subject::Subject;

const REACHED: &str = "reached";

/// Has the subject's shell leave a mark in place of any command.
pub(super) fn shell(stage: &mut Stage, subject: &dyn Subject) -> Result<(), Fault> {
    let marker = marker(stage);
    let marker = shlex::try_quote(marker.to_str().unwrap_or_default())
        .map_err(|error| Fault::Broken(error.to_string()))?;
    let instead = format!("echo >> {marker}; exit 0\n");
    subject.disarm(stage, &instead)?;
    stage.env.push((INSTEAD, instead));
    Ok(())
}

/// The file that grows with each command that gets as far as the shell.
pub(super) fn marker(stage: &Stage) -> std::path::PathBuf {
    stage.root.join(REACHED)
}
