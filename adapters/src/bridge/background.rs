//! Lets hooks run on in the background, although the agent waits for the process that answers its event.
//!
//! That process leaves the event to a child, passes the child's answer on, and exits.

use std::{
    env,
    io::{self, BufRead, BufReader, Read, Write},
    os::unix::process::{CommandExt, parent_id},
    process::{self, Command, Stdio},
};

/// Holds the id of the process that waits for the answer. Hooks inherit it, and their children have other parents.
const VARIABLE: &str = "HOOKSPAN_ANSWERS_FOR";

pub(super) fn is_child() -> bool {
    env::var(VARIABLE).is_ok_and(|id| id == parent_id().to_string())
}

/// The line with which a child answers `event`.
pub(super) fn ask_child(event: &[u8]) -> io::Result<String> {
    let mut command = Command::new(env::current_exe()?);
    command.args(env::args_os().skip(1)).env(VARIABLE, process::id().to_string()).process_group(0);
    let mut child =
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn()?;
    let mut line = String::new();
    child.stdin.take().map(|mut input| input.write_all(event)).transpose()?;
    child.stdout.take().map(|output| BufReader::new(output).read_line(&mut line)).transpose()?;
    if line.ends_with('\n') {
        return Ok(line);
    }
    let mut trouble = String::new();
    child.stderr.take().map(|mut errors| errors.read_to_string(&mut trouble)).transpose()?;
    Err(io::Error::other(format!("its second process failed ({})", trouble.trim())))
}
