//! The findings that Codex's files can raise.

use hookspan_core::{Rule, Severity::*};

use crate::syntax::document::{Cause, Unparsed};

pub(crate) fn of_unparsed(unparsed: &Unparsed) -> &'static Rule {
    if unparsed.cause == Cause::PastALimit { &PAST_A_LIMIT } else { &INVALID_FILE }
}

pub(crate) static ALL: &[&Rule] = &[
    &INVALID_FILE,
    &PAST_A_LIMIT,
    &SKIPPED,
    &UNKNOWN_EVENT,
    &HOOKS_DISABLED,
    &CANNOT_START,
    &UNKNOWN_NAME,
    &IGNORED_KEY,
    &UNKNOWN_FIELD,
    &UNSET_VARIABLE,
    &VOID_ANSWER,
    &EXIT_1,
    &CANNOT_BLOCK,
    &REASON_ON_STDOUT,
];

pub(crate) static INVALID_FILE: Rule = Rule::new(
    "codex-invalid-file",
    Error,
    "Codex loads no hook from this file, and with a broken config.toml it does not start.",
    "Correct it. hooks.json must be plain JSON in UTF-8, without comments or a byte order mark.",
);

pub(crate) static PAST_A_LIMIT: Rule = Rule::new(
    "codex-file-past-a-limit",
    Warning,
    "hookspan reads nothing from this file, and a bridge that needs it blocks.",
    "Move what is not a setting out of it.",
);

pub(crate) static SKIPPED: Rule = Rule::new(
    "codex-skipped-hook",
    Error,
    "Codex skips this entry, so it never fires.",
    "Correct or remove it. Codex runs handlers of the types `command` and `mcp_tool`.",
);

pub(crate) static UNKNOWN_EVENT: Rule = Rule::new(
    "codex-unknown-event",
    Error,
    "Unless a newer Codex has this event, its hooks never fire.",
    "Check the spelling: event names are case-sensitive.",
);

pub(crate) static HOOKS_DISABLED: Rule = Rule::new(
    "codex-hooks-disabled",
    Warning,
    "Codex runs no hook.",
    "Remove this setting to turn them back on.",
);

pub(crate) static CANNOT_START: Rule = Rule::new(
    "codex-cannot-start",
    Warning,
    "The hook fails, and Codex goes ahead without it.",
    "Restore or install what is named, or correct the command.",
);

pub(crate) static UNKNOWN_NAME: Rule = Rule::new(
    "codex-unknown-name",
    Warning,
    "No built-in tool of Codex fits the matcher, so the hooks never fire for what it means.",
    "Match `Bash` for commands and for reading files, and `apply_patch` for changes to files.",
);

pub(crate) static IGNORED_KEY: Rule = Rule::new(
    "codex-ignored-key",
    Warning,
    "This key is Claude Code's. Codex passes over it, and runs the command as if it were not there.",
    "Do in the command what the key was meant to do.",
);

pub(crate) static UNKNOWN_FIELD: Rule = Rule::new(
    "codex-unknown-field",
    Warning,
    "The value is always missing, so a guard that tests it lets everything through.",
    "Use a field that the event has. The files of a change are in the patch, which is `tool_input.command`.",
);

pub(crate) static UNSET_VARIABLE: Rule = Rule::new(
    "codex-unset-variable",
    Warning,
    "Codex does not set this variable, so a path that starts with it leads nowhere.",
    "Use \"$(git rev-parse --show-toplevel)\".",
);

pub(crate) static VOID_ANSWER: Rule = Rule::new(
    "codex-void-answer",
    Warning,
    "Codex takes the hook to have failed, drops the whole answer and goes ahead.",
    "Print only the keys and words that the event takes. Before a call, Codex has no `ask`, and `deny` needs a reason.",
);

pub(crate) static EXIT_1: Rule = Rule::new(
    "codex-exit-1",
    Warning,
    "Codex takes status 1 for a failed hook and goes ahead, so this guard stops nothing.",
    "Exit with status 2, with the reason on stderr.",
);

pub(crate) static CANNOT_BLOCK: Rule = Rule::new(
    "codex-cannot-block",
    Warning,
    "What the hook means to stop goes ahead.",
    "Guard calls on PreToolUse, and prompts on UserPromptSubmit.",
);

pub(crate) static REASON_ON_STDOUT: Rule = Rule::new(
    "codex-reason-on-stdout",
    Warning,
    "Without text on stderr, Codex takes exit status 2 for a failed hook and goes ahead.",
    "Add `>&2`.",
);
