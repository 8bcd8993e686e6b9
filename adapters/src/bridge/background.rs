//! Lets hooks run on in the background, although the agent waits for the process that answers its event.
//!
//! That process leaves the event to a child, passes the child's answer on, and exits.

use std::{
    env,
    io::{self, BufRead, BufReader, Read, Write},
    os::unix::process::{CommandExt, parent_id},
    process::{self, Command, Stdio},
    sync::LazyLock,
};

use hookspan_core::{HandlerKind, Hook, engine::Note};

use super::Bridge;
use crate::{agents, command::source::words::ASYNC_KEY};

/// Holds the id of the process that waits for the answer. Hooks inherit it, and their children have other parents.
const VARIABLE: &str = "HOOKSPAN_ANSWERS_FOR";

/// The note that a hook of the session may go into the background by itself.
const NOTE: &str = "a hook goes into the background";

/// Whether this process answers for another. The first answer stands, since the parent exits before the child.
pub fn is_child() -> bool {
    static IS_CHILD: LazyLock<bool> =
        LazyLock::new(|| env::var(VARIABLE).is_ok_and(|id| id == parent_id().to_string()));
    *IS_CHILD
}

impl Bridge {
    /// Whether the event may leave something running: a hook, or an MCP server that keeps its state.
    pub(super) fn needs_child(&self, is_start: bool) -> bool {
        if self.is_verifying || self.ready() != Ok(true) {
            return false;
        }
        let hooks = self.sources().hooks();
        let stays = |hook: &Hook| {
            hook.options.in_background() || hook.handler.kind() == HandlerKind::McpTool
        };
        // Reading the hooks' code is too slow for every event.
        let shows_it =
            |hook: &Hook| agents::read_any(hook, &self.address.places).words.contains(ASYNC_KEY);
        if is_start && hooks.iter().filter(|hook| hook.module().is_none()).any(shows_it) {
            self.expect_background();
        }
        hooks.iter().any(stays) || self.background_note().is_some_and(|note| note.path().exists())
    }

    /// Makes the session's later events use a child.
    pub(super) fn expect_background(&self) {
        // Without the note, the agent waits for such a hook.
        self.background_note().iter().for_each(|note| drop(note.write("")));
    }

    fn background_note(&self) -> Option<Note> {
        self.state.as_ref()?.note(NOTE).ok()
    }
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
