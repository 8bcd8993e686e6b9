//! Finds out whether the user's login shell prints as it starts.
//!
//! Codex starts every hook with that shell, and ignores an answer that follows other output.

use std::time::Duration;

use hookspan_core::Places;
use nix::unistd::{Uid, User};

use crate::command::host::{incoming::Incoming, run, run::Run};

const TIME_LIMIT: Duration = Duration::from_secs(10);

/// The login shell's path, if it prints something before it runs a command.
fn printing(places: &Places) -> Option<String> {
    let shell = User::from_uid(Uid::current()).ok()??.shell.to_str()?.to_owned();
    let run =
        Run::start(run::command(places, &shell).ok()?.args(["-c", "true"]), TIME_LIMIT).ok()?;
    let mut lines = std::iter::from_fn(|| run.line().ok()?);
    lines.any(|line| !line.trim().is_empty()).then_some(shell)
}

/// How to make `shell` quiet, as a sentence.
fn way_out(shell: &str) -> String {
    format!(
        "Make `{shell} -c true` print nothing, by moving the output from a file such as ~/.zshenv or $BASH_ENV to one for interactive shells."
    )
}

/// The message for `status`, if the login shell prints.
pub(crate) fn complaint(places: &Places) -> Option<String> {
    let shell = printing(places)?;
    Some(format!(
        "{shell} prints as it starts, so Codex ignores all that a hook answers but a refusal: variables and messages are lost, and a call that a hook changes is blocked. {}",
        way_out(&shell)
    ))
}

/// Blocks a call that a hook has changed, if Codex would miss the change and run the original.
pub(super) fn guard_change(event: &mut Incoming<'_>) {
    if !event.draft.is_call_changed || event.draft.answer.input.is_none() {
        return;
    }
    if let Some(shell) = printing(&Places::new(&event.session.cwd, "/")) {
        event.draft.answer.input = None;
        event.draft.block(format!(
            "hookspan blocked this call because it must be changed before it runs, and Codex ignores the change when the login shell prints as it starts. Tell the user: {}",
            way_out(&shell)
        ));
    }
}
