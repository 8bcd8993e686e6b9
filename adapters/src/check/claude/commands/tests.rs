//! Tests of the checks on a Claude hook's command.

use serde_json::json;

use super::spelt_at;
use crate::check::claude::sample::{command, handler, with_files};

fn check(lines: &[&str], expected: &str) {
    for line in lines {
        let handler = json!({"type": "command", "command": line});
        let found = with_files("PreToolUse", "Bash", handler, &[("a.sh", "#!/bin/sh\nexit 2")]);
        assert_eq!(found, expected, "{line}");
    }
}

#[test]
fn a_script_named_in_full_and_in_quotes_is_fine() {
    check(
        &[
            r#""$CLAUDE_PROJECT_DIR"/a.sh"#,
            r#"sh "${CLAUDE_PROJECT_DIR:-.}/a.sh" one"#,
            r#"cd "$CLAUDE_PROJECT_DIR" && ./a.sh"#,
            r#"d=$CLAUDE_PROJECT_DIR; "$d"/a.sh"#,
            "python3 -m tools/x",
            "npx @scope/name",
        ],
        "",
    );
}

#[test]
fn a_path_must_survive_a_space_and_a_cd() {
    check(&["$CLAUDE_PROJECT_DIR/a.sh", "sh ${CLAUDE_PROJECT_DIR}/a.sh"], "claude-unquoted-path");
    check(&["./a.sh", "bash a.sh"], "claude-relative-path");
}

#[test]
fn a_missing_script_is_an_error_only_where_it_is_certain_to_be_needed() {
    let missing = [r#""$CLAUDE_PROJECT_DIR"/b.sh"#, r#"cd "$CLAUDE_PROJECT_DIR" && uv run b.py"#];
    check(&missing, "claude-missing-script");
    check(&[r#"node "$CLAUDE_PROJECT_DIR/dist/b.js""#, "~/b.sh"], "claude-script-not-installed");
    check(&[r#"[ -x "$CLAUDE_PROJECT_DIR/b" ] && "$CLAUDE_PROJECT_DIR/b""#], "");
    let args =
        json!({"type": "command", "command": "node", "args": ["${CLAUDE_PROJECT_DIR}/b.js"]});
    assert_eq!(handler("Stop", "", args), "claude-missing-script");
}

#[test]
fn a_line_must_parse_and_keep_its_scripts_status() {
    check(&["echo it's", " "], "claude-broken-command");
    check(&["\"${CLAUDE_PLUGIN_ROOT}\"/a.sh"], "claude-plugin-root-in-settings");
    let hidden =
        [r#""$CLAUDE_PROJECT_DIR"/a.sh | tee log"#, r#""$CLAUDE_PROJECT_DIR"/a.sh || true"#];
    check(&hidden, "claude-hidden-status");
    assert_eq!(command("Stop", "", r#"echo "it's $(date "+%F")""#), "");
}

#[test]
fn async_is_for_hooks_that_only_observe() {
    let run = |event, line| {
        handler(event, "", json!({"type": "command", "command": line, "async": true}))
    };
    assert_eq!(run("PreToolUse", "guard"), "claude-async-gate");
    assert_eq!(run("UserPromptSubmit", "exit 2"), "claude-async-gate");
    assert_eq!(run("PreToolUse", "cat >> log"), "");
    assert_eq!(run("PostToolUse", "guard"), "");
}

#[test]
fn a_place_in_a_command_is_found_behind_escapes() {
    let written = r#""\"é\u00e9\ud83d\ude00 x""#;
    assert_eq!(&written[spelt_at(written, "\"éé😀 ".len())..], "x\"");
}
