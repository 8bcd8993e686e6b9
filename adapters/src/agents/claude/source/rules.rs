//! The findings that reading Claude Code's files can raise.

use hookspan_core::Rule;

use crate::{
    rule::rules,
    syntax::document::{Cause, Unparsed},
};

pub(crate) fn of_unparsed(unparsed: &Unparsed) -> &'static Rule {
    match unparsed.cause {
        Cause::Unreadable => &UNREADABLE,
        Cause::PastALimit => &PAST_A_LIMIT,
        Cause::Syntax if unparsed.file.ends_with(".md") => &INVALID_FRONTMATTER,
        Cause::Syntax => &INVALID_JSON,
    }
}

rules! {
    UNREADABLE: "claude-file-unreadable", Error,
        "Claude Code loads nothing from this file.",
        "Make it a regular file of JSON that you can read.";
    PAST_A_LIMIT: "claude-file-past-a-limit", Warning,
        "hookspan reads nothing from this file, and a bridge that needs it blocks.",
        "Move what is not a setting out of it.";
    NOT_READ: "claude-not-read", Warning,
        "hookspan does not know which hooks are there, and a bridge that needs them blocks.",
        "Remove the cause that is named, such as a limit on open files, and try again.";
    INVALID_FRONTMATTER: "claude-invalid-frontmatter", Error,
        "Claude Code loads the skill, command or agent without its hooks.",
        "Correct the YAML. A command that holds `: ` or starts with a quote needs quotes around all of it.";
    INVALID_JSON: "claude-invalid-json", Error,
        "Claude Code drops the whole file, with all its hooks and permission rules.",
        "Make it plain JSON, without comments or trailing commas.";
    INVALID_SETTING: "claude-invalid-setting", Error,
        "Claude Code drops the whole file, with all its hooks and permission rules.",
        "Correct or remove this setting.";
    INVALID_GATE: "claude-invalid-gate", Error,
        "One bad entry under PreToolUse or PermissionRequest makes Claude Code drop the whole file.",
        "Correct or remove this entry.";
    STRAY_GATE: "claude-stray-gate", Error,
        "PreToolUse or PermissionRequest anywhere but directly under `hooks` makes Claude Code drop the whole file.",
        "Move it there, or out of the file.";
    EVENT_MISSING: "claude-event-missing", Error,
        "Claude Code cannot tell whether such a hook is a guard, and drops the whole file.",
        r#"Put each group in a list under its event: "hooks": {"Event": [{"hooks": […]}]}."#;
    INVALID_ENTRY: "claude-invalid-entry", Error,
        "Claude Code skips this entry, so its hooks never fire.",
        r#"Write it as "Event": [{"matcher": "…", "hooks": [{"type": "command", "command": "…"}]}]."#;
    INVALID_RULE: "claude-invalid-rule", Error,
        "Claude Code skips this permission rule and keeps the others, and so does a bridge.",
        "Write it as `Tool` or `Tool(pattern)`, such as `Bash(git push *)` or `Read(.env)`.";
    UNKNOWN_EVENT: "claude-unknown-event", Error,
        "Unless a newer Claude Code has this event, its hooks never fire.",
        "Check the spelling: event names are case-sensitive.";
    HOOKS_DISABLED: "claude-hooks-disabled", Warning,
        "Claude Code runs no hook of the user's or the project's.",
        "Remove this setting to turn them back on. In managed settings, that is for your administrator to do.";
    PLUGIN_MISSING: "claude-plugin-missing", Warning,
        "None of this plugin's hooks run.",
        "Install it with `claude plugin install`, or correct its path. To do without it, set it to false under `enabledPlugins` in .claude/settings.local.json.";
    INVALID_PLUGIN: "claude-invalid-plugin", Error,
        "Claude Code does not load the hooks that this names; a malformed entry costs the whole plugin.",
        r#"In plugin.json, give "hooks" as a path that starts with ./, an object of events, or a list of those."#;
}
