//! Holds a command's output back until the command has ended.
//!
//! Codex shows hooks only what a command prints after the model last looked at it. Held back, all
//! of the output is in that last part. It is held in a pipe, since a sandbox may allow no file.

use hookspan_core::EventKind as Kind;

use super::capabilities::OUTPUT_HELD;
use crate::{command::host::incoming::Incoming, syntax::shell::quoted};

const TOLD: &str = "Hooks filter the output of commands here, so a command shows no output until it has ended. To watch one that keeps running, such as a server, redirect its output to a file and read that with another command.";
/// Marks the end of the output, since a process that the command leaves behind keeps the pipe open.
const END: &str = "hookspan-end-of-output";
/// Far more than Codex keeps of a command's output.
const MAX_BYTES: u32 = 16 << 20;

/// The note by which a bridge tells those of other scopes that it holds output back.
const HELD: &str = "output is held";

fn is_needed_here(event: &Incoming<'_>) -> bool {
    event.hooks.listens(Kind::AfterTool, &event.session) && event.hooks.may_suffer(&OUTPUT_HELD)
}

fn is_announced(event: &Incoming<'_>) -> bool {
    event.shared_note(HELD).is_ok_and(|note| note.read().is_some())
}

/// Tells the bridges of other scopes if this one holds output back. Codex takes the new command of
/// only one bridge, so from then on all of them must hold it.
pub(super) fn announce(event: &Incoming<'_>) {
    if !is_announced(event) && is_needed_here(event) {
        event.shared_note(HELD).and_then(|note| note.write("")).ok();
    }
}

/// Whether a hook of any scope may change the result of a command.
pub(super) fn is_needed(event: &Incoming<'_>) -> bool {
    is_announced(event) || is_needed_here(event)
}

/// Shell code that runs `command`, prints its output at the end, and exits with its status.
pub(super) fn script(command: &str) -> String {
    let command = quoted(command);
    // Descriptor 3 carries the status out of the pipeline, and 4 is the real output.
    format!(
        r#"{{ hookspan_status=$({{
  {{ (set --; eval {command}) 2>&1 3>&- 4>&-; echo "$?" >&3; echo {END}; }} |
    LC_ALL=C command -p sed -n -e '/^{END}$/q' -e '/{END}$/{{s///;p;q;}}' -e p |
    command -p tail -c {MAX_BYTES} >&4
}} 3>&1); }} 4>&1
exit "$hookspan_status"
"#
    )
}

/// Tells each of the session's agents once why a running command shows nothing.
pub(super) fn explain(event: &mut Incoming<'_>) {
    let agent = event.session.subagent.as_ref().map_or("", |subagent| &subagent.id);
    let Ok(note) = event.shared_note(&format!("knows of held output {agent}")) else { return };
    if note.read().is_none() && note.write("").is_ok() {
        event.draft.show(TOLD.into());
    }
}

#[cfg(test)]
mod tests {
    use std::process::Command;

    use super::*;

    #[test]
    fn a_held_command_keeps_its_output_and_its_status() {
        for (command, output, status) in [
            ("echo \"it's\" $#; echo b >&2", "it's 0\nb\n", 0),
            ("printf a; exit 3", "a\n", 3),
            ("set -e; false; echo never", "", 1),
            ("trap 'echo bye' EXIT; cat <<'E'\n$a\nE\n# end", "$a\nbye\n", 0),
            ("exec echo replaced", "replaced\n", 0),
            // It would print `late` if its output were still awaited.
            ("(sleep 5; echo late) & echo started", "started\n", 0),
        ] {
            for shell in ["sh", "bash"] {
                let ran = Command::new(shell).args(["-c", &script(command)]).output().unwrap();
                assert_eq!(String::from_utf8_lossy(&ran.stdout), output, "{shell}: {command}");
                assert_eq!(ran.status.code(), Some(status), "{shell}: {command}");
            }
        }
    }
}
