//! The rules for faults that are found while Codex's files are read.

use hookspan_core::Rule;

use crate::{
    rule::rules,
    syntax::document::{Cause, Unparsed},
};

pub(crate) fn of_unparsed(unparsed: &Unparsed) -> &'static Rule {
    if unparsed.cause == Cause::PastALimit { &PAST_A_LIMIT } else { &INVALID_FILE }
}

rules! {
    INVALID_FILE: "codex-invalid-file", Error,
        "Codex loads no hook from this file, and with a broken config.toml it does not start.",
        "Correct it. hooks.json must be plain JSON in UTF-8, without comments or a byte order mark.";
    PAST_A_LIMIT: "codex-file-past-a-limit", Warning,
        "hookspan reads nothing from this file, and a bridge that needs it blocks.",
        "Move what is not a setting out of it.";
    SKIPPED: "codex-skipped-hook", Error,
        "Codex skips this entry, so it never fires.",
        "Correct or remove it. Codex runs handlers of the types `command` and `mcp_tool`.";
    UNKNOWN_EVENT: "codex-unknown-event", Error,
        "Unless a newer Codex has this event, its hooks never fire.",
        "Check the spelling: event names are case-sensitive.";
    HOOKS_DISABLED: "codex-hooks-disabled", Warning,
        "Codex runs no hook.",
        "Remove this setting to turn them back on.";
}
