//! Runs a case's set-up commands.

use crate::error::Fault;
use crate::excerpt::excerpt;
use crate::piped::Piped;
use crate::stage::Stage;

/// Lets a command commit in a HOME that has no git settings.
const GIT_IDENTITY: [(&str, &str); 4] = [
    ("GIT_AUTHOR_NAME", "A Person"),
    ("GIT_AUTHOR_EMAIL", "person@example.invalid"),
    ("GIT_COMMITTER_NAME", "A Person"),
    ("GIT_COMMITTER_EMAIL", "person@example.invalid"),
];

/// Runs each line in the project. What they print is not part of the agent's output.
pub(crate) fn run(stage: &Stage, lines: &[String]) -> Result<(), Fault> {
    for line in lines {
        let mut command = stage.command_in("/bin/sh", &stage.project);
        command.args(["-ec", line]).envs(GIT_IDENTITY);
        let (status, _) = Piped::start(command, stage)?.finish()?;
        let printed = stage.output.take();
        if !status.success() {
            let words = excerpt(&printed, printed.len());
            return Err(Fault::Broken(format!(
                "the set-up command `{line}` failed ({status}), after printing {words}"
            )));
        }
    }
    Ok(())
}
