//! The shell commands that start the bridge, and what they do when it cannot start.

use hookspan_core::{Scope, adapter::Registration};
use serde_json::{Value, json};

/// What every registered command holds, and no other.
pub(super) const MARK: &str = " hook --host claude --manifest ";

/// Seconds. Each handler has its home's own limit, and some homes have none.
const GATE_TIMEOUT: u32 = 86_400;

/// Seconds. Without a limit of its own, a hook gets about 1.5 s at the end of a session.
const END_TIMEOUT: u32 = 30;

const MISSING: &str = "hookspan is missing or broken, so the hooks that it carries cannot run. Put it on \
    PATH or name it in HOOKSPAN_BIN; or set HOOKSPAN_OFF=1, or remove the hookspan entries from \
    your Claude Code settings.";

const WITHHELD: &str = "Result withheld: hookspan is missing or broken.";

/// What an entry does when the binary is missing or fails.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Missing {
    Blocks,
    /// Exit status 2 means nothing at a permission request.
    Refuses,
    Withholds,
    Warns,
    /// An entry that warns has just run, or is about to.
    Passes,
}

pub(super) const ENTRIES: &[(&str, Missing)] = &[
    ("SessionStart", Missing::Warns),
    ("UserPromptSubmit", Missing::Blocks),
    ("UserPromptExpansion", Missing::Blocks),
    ("PreToolUse", Missing::Blocks),
    ("PermissionRequest", Missing::Refuses),
    ("PermissionDenied", Missing::Passes),
    ("PostToolUse", Missing::Withholds),
    ("PostToolUseFailure", Missing::Warns),
    ("PostToolBatch", Missing::Passes),
    ("Notification", Missing::Passes),
    ("SubagentStart", Missing::Passes),
    ("SubagentStop", Missing::Passes),
    ("PreCompact", Missing::Warns),
    ("PostCompact", Missing::Passes),
    ("CwdChanged", Missing::Passes),
    ("Stop", Missing::Warns),
    ("StopFailure", Missing::Passes),
    ("SessionEnd", Missing::Passes),
];

/// The manifest's path as one word for the shell.
pub(super) fn manifest_word(bridge: &Registration<'_>) -> String {
    let (base, rest) = match bridge.manifest.strip_prefix("~/") {
        Some(rest) => (r#""$HOME"/"#, rest),
        None if bridge.manifest.starts_with('/') => ("", bridge.manifest),
        None if bridge.scope == Scope::Local => (r#""$d"/"#, bridge.manifest),
        None => (r#""$CLAUDE_PROJECT_DIR"/"#, bridge.manifest),
    };
    format!("{base}{}", shlex::try_quote(rest).unwrap_or_default())
}

/// The handler that is registered for `event`.
pub(super) fn handler(bridge: &Registration<'_>, event: &str, missing: Missing) -> Value {
    let print = |answer: Value| format!("echo '{answer}'");
    let off = match event {
        "SessionStart" => {
            let notice = "HOOKSPAN_OFF=1: the hooks that hookspan carries are off.";
            format!("{{ {}; exit 0; }}", print(json!({"systemMessage": notice})))
        }
        _ => "exit 0".into(),
    };
    let fallback = match missing {
        Missing::Blocks => format!("echo '{MISSING}' >&2; exit 2"),
        Missing::Refuses => print(json!({"hookSpecificOutput": {
            "hookEventName": event,
            "decision": {"behavior": "deny", "message": MISSING},
        }})),
        // One object has the shapes of Bash, Read and Grep; for any other tool the turn ends.
        Missing::Withholds => print(json!({
            "continue": false,
            "stopReason": MISSING,
            "hookSpecificOutput": {
                "hookEventName": event,
                "updatedToolOutput": {
                    "stdout": WITHHELD, "stderr": "", "interrupted": false,
                    "type": "text",
                    "file": {
                        "filePath": "", "content": WITHHELD,
                        "numLines": 1, "startLine": 1, "totalLines": 1,
                    },
                    "numFiles": 0, "filenames": [],
                },
                "updatedMCPToolOutput": WITHHELD,
            },
        })),
        Missing::Warns => print(json!({"systemMessage": MISSING})),
        Missing::Passes => "exit 0".into(),
    };
    let (search, call) = (search(bridge), call(bridge));
    // The binary's own failure is exit status 2. That is right where it blocks; anywhere else the
    // shell stays to catch it, or it would keep a turn going or cancel a compaction.
    let start = match missing {
        Missing::Blocks => format!(r#"command -v "$b" >/dev/null && exec {call}"#),
        _ => format!("{call} && exit 0"),
    };
    let command = format!(
        r#"[ "$HOOKSPAN_OFF" = 1 ] && {off}; b=${{HOOKSPAN_BIN:-hookspan}}; {search}{start}; {fallback}"#
    );
    let mut handler = json!({"type": "command", "command": command});
    if matches!(missing, Missing::Blocks | Missing::Refuses | Missing::Withholds) {
        handler["timeout"] = GATE_TIMEOUT.into();
        handler["onFailure"] = "block".into();
    } else if matches!(event, "Stop" | "PreCompact") {
        handler["timeout"] = GATE_TIMEOUT.into();
    } else if event == "SessionEnd" {
        handler["timeout"] = END_TIMEOUT.into();
    }
    handler
}

/// The MCP server that offers the modules' own tools.
pub(super) fn server(bridge: &Registration<'_>) -> Value {
    // Claude Code would expand `${…}` here itself, and so paste a path into the shell's code.
    let script = format!(
        r#"b=$HOOKSPAN_BIN; [ -n "$b" ] || b=hookspan; [ -n "$CLAUDE_PROJECT_DIR" ] || CLAUDE_PROJECT_DIR=$PWD; {}exec {} --mcp"#,
        search(bridge),
        call(bridge)
    );
    // Without `alwaysLoad` the model would have to search for tools that it is offered at home.
    json!({"type": "stdio", "command": "/bin/sh", "args": ["-c", script], "alwaysLoad": true})
}

fn call(bridge: &Registration<'_>) -> String {
    format!(r#""$b"{MARK}{} --project "$CLAUDE_PROJECT_DIR""#, manifest_word(bridge))
}

/// Started in a subfolder, Claude Code still loads the local settings of the repository's root.
fn search(bridge: &Registration<'_>) -> String {
    if bridge.scope != Scope::Local {
        return String::new();
    }
    format!(
        r#"d=$CLAUDE_PROJECT_DIR; until [ -f {} ] || [ "$d" = / ] || [ "$d" = . ]; do d=$(dirname "$d") || break; done; "#,
        manifest_word(bridge)
    )
}
