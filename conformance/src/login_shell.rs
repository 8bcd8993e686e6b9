//! Gives an agent another login shell, through a copy of `/etc/passwd` that no other process sees.

use std::fs;
use std::process::{Command, Stdio};

use hookspan_core::engine::find_programs;

use crate::error::Fault;
use crate::stage::Stage;

/// The copy's name in the stage's folder.
const COPY: &str = "passwd";

/// Mounts the file `$0` over `/etc/passwd`, and runs the arguments.
const BIND: &str = r#"mount --bind "$0" /etc/passwd && exec "$@""#;

/// Writes the copy and sets `SHELL`, if the case names a login shell. `path` is where to look for that.
pub(crate) fn prepare(stage: &mut Stage, path: &str) -> Result<(), Fault> {
    let Some(name) = &stage.case.login_shell else { return Ok(()) };
    let missing = || Fault::Unsupported(format!("{name} is not installed"));
    let shell = find_programs(name.as_ref(), path.as_ref()).next().ok_or_else(missing)?;
    let shell = shell.to_string_lossy().into_owned();
    let user = rustix::process::getuid().as_raw();
    let entry = format!("person:x:{user}:{user}::{}:{shell}\n", stage.home.display());
    // The first entry for a user id is the one that counts.
    fs::write(stage.root.join(COPY), entry + &fs::read_to_string("/etc/passwd")?)?;
    let tried = command(stage, "true").stdin(Stdio::null()).output();
    if !tried.is_ok_and(|output| output.status.success()) {
        let why = "another login shell needs a mount namespace, which cannot be made here";
        return Err(Fault::Unsupported(why.into()));
    }
    stage.env.push(("SHELL", shell));
    Ok(())
}

/// `program`, in a mount namespace of its own if the case names a login shell.
pub(crate) fn command(stage: &Stage, program: &str) -> Command {
    if stage.case.login_shell.is_none() {
        return stage.command(program);
    }
    let mut command = stage.command("unshare");
    command.args(["--mount", "--propagation", "private", "sh", "-c", BIND]);
    command.arg(stage.root.join(COPY)).arg(program);
    command
}
