//! Gives Claude Code a case's managed settings, which no other process on the machine then sees.

use std::fs;
use std::os::unix::fs::symlink;
use std::process::{Command, Stdio};

use crate::error::Fault;
use crate::stage::Stage;

/// Tells hookspan where the managed settings are. Claude Code has no such variable.
const VARIABLE: &str = "HOOKSPAN_CLAUDE_MANAGED_DIR";

/// Mounts the folder `$0` over `/etc`, read-only, and runs the arguments.
const OVERLAY: &str = r#"mount -t overlay overlay -o "lowerdir=$0:/etc" /etc && exec "$@""#;

/// `claude`, in a mount namespace of its own if the case has managed settings.
pub(super) fn wrap(claude: Command, stage: &Stage) -> Result<Command, Fault> {
    let Some(folder) = stage.case.env.get(VARIABLE) else { return Ok(claude) };
    let layer = stage.root.join("etc");
    if !layer.exists() {
        fs::create_dir(&layer)?;
        symlink(folder, layer.join("claude-code"))?;
    }
    let inside = || {
        let mut command = stage.command("unshare");
        command.args(["--mount", "--propagation", "private", "sh", "-c", OVERLAY]).arg(&layer);
        command
    };
    let tried = inside().arg("true").stdin(Stdio::null()).output();
    if !tried.is_ok_and(|output| output.status.success()) {
        let why = "managed settings need a mount namespace, which cannot be made here";
        return Err(Fault::Unsupported(why.into()));
    }
    let mut command = inside();
    command.arg(claude.get_program()).args(claude.get_args());
    Ok(command)
}
