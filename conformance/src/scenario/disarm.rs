//! Keeps an agent from running a test's command once the hooks have let it through.
//!
//! Hooks must see the command as it is written, so each agent's own way to wrap its shell is used.

use std::fs;

use hookspan_core::System;

use crate::error::Fault;
use crate::stage::Stage;

/// The variable that holds what runs in place of the model's commands.
pub(crate) const INSTEAD: &str = "HOOKSPAN_INSTEAD";
const REACHED: &str = "reached";

/// Disarms the shell of a real agent, or with `None` of the simulated one.
pub(super) fn shell(stage: &mut Stage, agent: Option<System>) -> Result<(), Fault> {
    let marker = stage.root.join(REACHED);
    let marker = shlex::try_quote(marker.to_str().unwrap_or_default())
        .map_err(|error| Fault::Broken(error.to_string()))?;
    let instead = format!("echo > {marker}; exit 0\n");
    match agent {
        None => {}
        Some(System::Claude) => {
            let file = stage.root.join("instead.sh");
            fs::write(&file, &instead)?;
            stage.env.push(("CLAUDE_ENV_FILE", file.to_string_lossy().into()));
        }
        Some(System::Omp) => stage.env.push(("PI_SHELL_PREFIX", instead.clone())),
        Some(System::Aru) => {
            let folder = stage.project.join(".aru/plugins");
            fs::create_dir_all(&folder)?;
            // Plugins run in the order of their names, and this one must have the last word.
            fs::write(folder.join("~hookspan_test.py"), include_str!("disarm.py"))?;
        }
        Some(other) => {
            return Err(Fault::Broken(format!("{other} cannot be kept from running a command")));
        }
    }
    stage.env.push((INSTEAD, instead));
    Ok(())
}

/// Whether a command got as far as the shell.
pub(super) fn was_reached(stage: &Stage) -> bool {
    stage.root.join(REACHED).exists()
}
