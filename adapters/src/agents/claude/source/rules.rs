//! The findings that reading Claude Code's files can raise.

use hookspan_core::{Rule, Severity::*};

use crate::syntax::document::{Cause, Unparsed};

pub(crate) fn of_unparsed(unparsed: &Unparsed) -> &'static Rule {
    match unparsed.cause {
        Cause::Unreadable => &UNREADABLE,
        Cause::PastALimit => &PAST_A_LIMIT,
        Cause::Syntax if unparsed.file.ends_with(".md") => &INVALID_FRONTMATTER,
        Cause::Syntax => &INVALID_JSON,
    }
}

pub(crate) static UNREADABLE: Rule = Rule {
    code: "claude-file-unreadable",
    severity: Error,
    consequence: "Claude Code loads nothing from this file.",
    fix: "Make it a regular file of JSON that you can read.",
};

pub(crate) static PAST_A_LIMIT: Rule = Rule {
    code: "claude-file-past-a-limit",
    severity: Warning,
    consequence: "hookspan reads nothing from this file, and a bridge that needs it blocks.",
    fix: "Move what is not a setting out of it.",
};

pub(crate) static NOT_READ: Rule = Rule {
    code: "claude-not-read",
    severity: Warning,
    consequence: "hookspan does not know which hooks are there, and a bridge that needs them blocks.",
    fix: "Remove the cause that is named, such as a limit on open files, and try again.",
};

pub(crate) static INVALID_FRONTMATTER: Rule = Rule {
    code: "claude-invalid-frontmatter",
    severity: Error,
    consequence: "Claude Code loads the skill, command or agent without its hooks.",
    fix: "Correct the YAML. A command that holds `: ` or starts with a quote needs quotes around all of it.",
};

pub(crate) static INVALID_JSON: Rule = Rule {
    code: "claude-invalid-json",
    severity: Error,
    consequence: "Claude Code drops the whole file, with all its hooks and permission rules.",
    fix: "Make it plain JSON, without comments or trailing commas.",
};

pub(crate) static INVALID_SETTING: Rule = Rule {
    code: "claude-invalid-setting",
    severity: Error,
    consequence: "Claude Code drops the whole file, with all its hooks and permission rules.",
    fix: "Correct or remove this setting.",
};

pub(crate) static INVALID_GATE: Rule = Rule {
    code: "claude-invalid-gate",
    severity: Error,
    consequence: "One bad entry under PreToolUse or PermissionRequest makes Claude Code drop the whole file.",
    fix: "Correct or remove this entry.",
};

pub(crate) static STRAY_GATE: Rule = Rule {
    code: "claude-stray-gate",
    severity: Error,
    consequence: "PreToolUse or PermissionRequest anywhere but directly under `hooks` makes Claude Code drop the whole file.",
    fix: "Move it there, or out of the file.",
};

pub(crate) static EVENT_MISSING: Rule = Rule {
    code: "claude-event-missing",
    severity: Error,
    consequence: "Claude Code cannot tell whether such a hook is a guard, and drops the whole file.",
    fix: r#"Put each group in a list under its event: "hooks": {"Event": [{"hooks": […]}]}."#,
};

pub(crate) static INVALID_ENTRY: Rule = Rule {
    code: "claude-invalid-entry",
    severity: Error,
    consequence: "Claude Code skips this entry, so its hooks never fire.",
    fix: r#"Write it as "Event": [{"matcher": "…", "hooks": [{"type": "command", "command": "…"}]}]."#,
};

pub(crate) static UNKNOWN_EVENT: Rule = Rule {
    code: "claude-unknown-event",
    severity: Error,
    consequence: "Unless a newer Claude Code has this event, its hooks never fire.",
    fix: "Check the spelling: event names are case-sensitive.",
};

pub(crate) static HOOKS_DISABLED: Rule = Rule {
    code: "claude-hooks-disabled",
    severity: Warning,
    consequence: "Claude Code runs no hook of the user's or the project's.",
    fix: "Remove this setting to turn them back on. In managed settings, that is for your administrator to do.",
};

pub(crate) static PLUGIN_MISSING: Rule = Rule {
    code: "claude-plugin-missing",
    severity: Warning,
    consequence: "None of this plugin's hooks run.",
    fix: "Install it with `claude plugin install`, or correct its path. To do without it, set it to false under `enabledPlugins` in .claude/settings.local.json.",
};

pub(crate) static INVALID_PLUGIN: Rule = Rule {
    code: "claude-invalid-plugin",
    severity: Error,
    consequence: "Claude Code does not load the hooks that this names; a malformed entry costs the whole plugin.",
    fix: r#"In plugin.json, give "hooks" as a path that starts with ./, an object of events, or a list of those."#,
};
