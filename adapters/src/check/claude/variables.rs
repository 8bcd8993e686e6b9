//! Hooks that rely on a variable that Claude Code does not set, or on bash where it runs `/bin/sh`.

use crate::{
    agents::claude::source::run_settings::RunSettings,
    check::script::program::{Finding, Use},
    rule::rules,
    syntax::program::{Program, Variable},
};

rules! {
    UNKNOWN: "claude-unknown-variable", Warning,
        "The variable is empty, so the hook acts on nothing.",
        "Read the event from the JSON on stdin, as in `jq -r .tool_input.file_path`.";
    BASH_SYNTAX: "claude-bash-syntax", Warning,
        "Claude Code runs commands with /bin/sh. Where that is not bash (Debian, Ubuntu, Alpine), this fails or means something else.",
        "Write POSIX shell, or move the code to a script that starts with `#!/usr/bin/env bash`.";
}

/// Prefixes of the variables that Claude Code really sets or reads, after `CLAUDE_`.
const REAL: &[&str] =
    &["PROJECT_DIR", "CODE_", "CONFIG_DIR", "EFFORT", "PID", "PLUGIN_", "ENV_FILE"];

/// Prefixes of variables that people expect to hold the event, with or without `CLAUDE_` before them.
const GUESSED: &[&str] = &[
    "TOOL_INPUT",
    "TOOL_NAME",
    "TOOL_OUTPUT",
    "TOOL_RESULT",
    "TOOL_RESPONSE",
    "TOOL_ARGS",
    "TOOL_SUCCESS",
    "STDIN_JSON",
    "USER_PROMPT",
    "NOTIFICATION_MESSAGE",
];

/// More such prefixes, which are too common to count without `CLAUDE_`.
const GUESSED_WITH_PREFIX: &[&str] = &[
    "FILE",
    "TOOL",
    "PROMPT",
    "COMMAND",
    "SESSION_ID",
    "EDITED_FILE",
    "NOTIFICATION",
    "PROJECT_ROOT",
];

const WITH_ENV_FILE: [&str; 4] = ["SessionStart", "Setup", "CwdChanged", "FileChanged"];

pub(crate) fn check(
    program: &Program,
    uses: &[Use],
    run_settings: &RunSettings,
    is_inline: bool,
) -> Vec<Finding> {
    let mut found = Vec::new();
    let mut unset =
        program.variables.iter().filter(|one| !run_settings.env.contains_key(&one.name));
    // A script that also reads stdin probably keeps the variable as a fallback for another agent or version.
    let reads_stdin = !program.reads.is_empty();
    let why = |one: &Variable| Some((one.span.clone(), why_empty(one, uses, is_inline)?));
    let counts = |one: &&Variable| !(one.has_default && (reads_stdin || !is_guessed(&one.name)));
    if let Some((span, message)) = unset.by_ref().filter(counts).find_map(why) {
        found.push((&UNKNOWN, span, message));
    }
    if let Some(span) = program.bash_syntax.clone() {
        found.push((
            &BASH_SYNTAX,
            span.clone(),
            format!("`{}` is bash syntax", &program.text[span]),
        ));
    }
    found
}

fn starts_with_any(name: &str, starts: &[&str]) -> bool {
    starts.iter().any(|start| name.starts_with(start))
}

fn is_guessed(name: &str) -> bool {
    match name.strip_prefix("CLAUDE_") {
        Some(rest) => starts_with_any(rest, GUESSED) || starts_with_any(rest, GUESSED_WITH_PREFIX),
        None => starts_with_any(name, GUESSED),
    }
}

fn why_empty(Variable { name, .. }: &Variable, uses: &[Use], is_inline: bool) -> Option<String> {
    let always = |test: fn(&Use) -> bool| is_inline && !uses.is_empty() && uses.iter().all(test);
    match name.strip_prefix("CLAUDE_") {
        Some("ENV_FILE") if always(|one| !WITH_ENV_FILE.contains(&one.row.name)) => {
            Some(format!("`{name}` is not set on this event; it is on SessionStart"))
        }
        Some("PLUGIN_DATA") if always(|one| !one.in_plugin) => {
            Some(format!("`{name}` is set only for a plugin's hooks"))
        }
        // A script may well have settings of its own with this prefix.
        Some(rest) if is_inline && !starts_with_any(rest, REAL) => {
            Some(format!("Claude Code sets no variable `{name}`"))
        }
        _ => is_guessed(name).then(|| format!("Claude Code sets no variable `{name}`")),
    }
}

#[cfg(test)]
mod tests {
    use crate::check::claude::sample::{command, script};

    #[test]
    fn no_variable_carries_the_event() {
        for line in
            ["fmt $CLAUDE_FILE_PATHS", "echo \"$TOOL_INPUT\"", "echo a >> \"$CLAUDE_ENV_FILE\""]
        {
            assert_eq!(command("PostToolUse", "", line), "claude-unknown-variable", "{line}");
        }
        let python = "#!/usr/bin/env python3\nimport os\nos.environ.get('CLAUDE_TOOL_INPUT', '')";
        assert_eq!(script("PostToolUse", "", "a.py", python), "claude-unknown-variable");
        let node = "#!/usr/bin/env node\nconst a = process.env.CLAUDE_FILE_PATH";
        assert_eq!(script("PostToolUse", "", "a.js", node), "claude-unknown-variable");
    }

    #[test]
    fn real_variables_and_a_scripts_own_are_fine() {
        for line in
            ["TOOL_NAME=a; echo $TOOL_NAME", "echo ${CLAUDE_MINE:-0} '$TOOL_INPUT' $CLAUDE_PID"]
        {
            assert_eq!(command("PostToolUse", "", line), "", "{line}");
        }
        assert_eq!(command("SessionStart", "", "echo a >> \"$CLAUDE_ENV_FILE\""), "");
        assert_eq!(script("Stop", "", "a.sh", "#!/bin/sh\necho $CLAUDE_HOOKS_DEBUG"), "");
    }

    #[test]
    fn bash_syntax_needs_bash() {
        for line in
            ["[[ -f a ]]", "cat <<< a", "a &> b", "source a", "[ a == b ]", "echo ${a//b/c}"]
        {
            assert_eq!(command("Stop", "", line), "claude-bash-syntax", "{line}");
        }
        assert_eq!(script("Stop", "", "a.sh", "#!/bin/sh\n[[ -f a ]]"), "claude-bash-syntax");
        assert_eq!(script("Stop", "", "a.sh", "#!/usr/bin/env bash\n[[ -f a ]]"), "");
        assert_eq!(command("Stop", "", "bash -c '[[ -f a ]]'; grep '[[:space:]]' a 2>&1"), "");
    }
}
