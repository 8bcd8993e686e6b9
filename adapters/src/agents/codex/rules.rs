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

pub(crate) static INVALID_FILE: Rule = Rule {
    code: "codex-invalid-file",
    severity: Error,
    consequence: "Codex loads no hook from this file, and with a broken config.toml it does not start.",
    fix: "Correct it. hooks.json must be plain JSON in UTF-8, without comments or a byte order mark.",
};

pub(crate) static PAST_A_LIMIT: Rule = Rule {
    code: "codex-file-past-a-limit",
    severity: Warning,
    consequence: "hookspan reads nothing from this file, and a bridge that needs it blocks.",
    fix: "Move what is not a setting out of it.",
};

pub(crate) static SKIPPED: Rule = Rule {
    code: "codex-skipped-hook",
    severity: Error,
    consequence: "Codex skips this entry, so it never fires.",
    fix: "Correct or remove it. Codex runs handlers of the types `command` and `mcp_tool`.",
};

pub(crate) static UNKNOWN_EVENT: Rule = Rule {
    code: "codex-unknown-event",
    severity: Error,
    consequence: "Unless a newer Codex has this event, its hooks never fire.",
    fix: "Check the spelling: event names are case-sensitive.",
};

pub(crate) static HOOKS_DISABLED: Rule = Rule {
    code: "codex-hooks-disabled",
    severity: Warning,
    consequence: "Codex runs no hook.",
    fix: "Remove this setting to turn them back on.",
};

pub(crate) static CANNOT_START: Rule = Rule {
    code: "codex-cannot-start",
    severity: Warning,
    consequence: "The hook fails, and Codex goes ahead without it.",
    fix: "Restore or install what is named, or correct the command.",
};

pub(crate) static UNKNOWN_NAME: Rule = Rule {
    code: "codex-unknown-name",
    severity: Warning,
    consequence: "No built-in tool of Codex fits the matcher, so the hooks never fire for what it means.",
    fix: "Match `Bash` for commands and for reading files, and `apply_patch` for changes to files.",
};

pub(crate) static IGNORED_KEY: Rule = Rule {
    code: "codex-ignored-key",
    severity: Warning,
    consequence: "This key is Claude Code's. Codex passes over it, and runs the command as if it were not there.",
    fix: "Do in the command what the key was meant to do.",
};

pub(crate) static UNKNOWN_FIELD: Rule = Rule {
    code: "codex-unknown-field",
    severity: Warning,
    consequence: "The value is always missing, so a guard that tests it lets everything through.",
    fix: "Use a field that the event has. The files of a change are in the patch, which is `tool_input.command`.",
};

pub(crate) static UNSET_VARIABLE: Rule = Rule {
    code: "codex-unset-variable",
    severity: Warning,
    consequence: "Codex does not set this variable, so a path that starts with it leads nowhere.",
    fix: "Use \"$(git rev-parse --show-toplevel)\".",
};

pub(crate) static VOID_ANSWER: Rule = Rule {
    code: "codex-void-answer",
    severity: Warning,
    consequence: "Codex takes the hook to have failed, drops the whole answer and goes ahead.",
    fix: "Print only the keys and words that the event takes. Before a call, Codex has no `ask`, and `deny` needs a reason.",
};

pub(crate) static EXIT_1: Rule = Rule {
    code: "codex-exit-1",
    severity: Warning,
    consequence: "Codex takes status 1 for a failed hook and goes ahead, so this guard stops nothing.",
    fix: "Exit with status 2, with the reason on stderr.",
};

pub(crate) static CANNOT_BLOCK: Rule = Rule {
    code: "codex-cannot-block",
    severity: Warning,
    consequence: "What the hook means to stop goes ahead.",
    fix: "Guard calls on PreToolUse, and prompts on UserPromptSubmit.",
};

pub(crate) static REASON_ON_STDOUT: Rule = Rule {
    code: "codex-reason-on-stdout",
    severity: Warning,
    consequence: "Without text on stderr, Codex takes exit status 2 for a failed hook and goes ahead.",
    fix: "Add `>&2`.",
};
