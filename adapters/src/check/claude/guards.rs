//! The rules for guards whose exit status does not stop what they mean to stop.

use crate::rule::rules;

rules! {
    EXIT_1: "claude-exit-1", Warning,
        "Claude Code treats status 1 as a failed hook and goes ahead, so this guard stops nothing.",
        "Exit with status 2, with the reason on stderr.";
    CANNOT_BLOCK: "claude-cannot-block", Warning,
        "The action that the hook tries to stop goes ahead.",
        "Guard calls on PreToolUse, with exit status 2 or a permissionDecision; on PermissionRequest, answer with a `decision` object.";
    REASON_ON_STDOUT: "claude-reason-on-stdout", Warning,
        "With exit status 2 only stderr is shown, so the model is refused without a reason.",
        "Add `>&2`.";
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use crate::check::claude::sample::{command, handler, script};

    #[test]
    fn a_guard_that_exits_1_stops_nothing() {
        assert_eq!(command("PreToolUse", "Bash", "echo stop >&2; exit 1"), "claude-exit-1");
        assert_eq!(command("PreToolUse", "Bash", "node -e 'process.exit(1)'"), "claude-exit-1");
        for (name, text) in [
            ("a.sh", "#!/bin/sh\na && exit 2\nif b; then\necho Blocked >&2\nexit 1\nfi"),
            (
                "a.py",
                "#!/usr/bin/env python3\nimport sys\ndef main():\n if a: return 1\n return 0\nsys.exit(main())",
            ),
            ("a.py", "#!/usr/bin/env python3\nimport sys\nif a: sys.exit('no')"),
            ("a.js", "#!/usr/bin/env node\nif (a) process.exitCode = 1"),
        ] {
            assert_eq!(script("PreToolUse", "Bash", name, text), "claude-exit-1", "{text}");
        }
    }

    #[test]
    fn status_1_is_right_for_a_failure_and_off_a_gate() {
        for (name, text) in [
            ("a.sh", "#!/bin/sh\ncommand -v jq || exit 1\necho a >> log"),
            ("a.sh", "#!/bin/sh\nb || exit 1\na && exit 2"),
            ("a.py", "#!/usr/bin/env python3\nimport sys\ntry: a()\nexcept OSError: sys.exit(1)"),
            ("a.js", "#!/usr/bin/env node\nmain().catch(() => process.exit(1))"),
        ] {
            assert_eq!(script("PreToolUse", "Bash", name, text), "", "{text}");
        }
        assert_eq!(command("SessionStart", "", "exit 1"), "");
        assert_eq!(command("PreToolUse", "", "node -e 'process.exit(1)' || exit 2"), "");
        let closed = json!({"type": "command", "command": "exit 1", "onFailure": "block"});
        assert_eq!(handler("PreToolUse", "Bash", closed), "");
    }

    #[test]
    fn status_2_needs_an_event_that_heeds_it_and_a_reason_on_stderr() {
        assert_eq!(command("PermissionRequest", "Bash", "exit 2"), "claude-cannot-block");
        assert_eq!(command("PreToolUse", "Bash", "echo no; exit 2"), "claude-reason-on-stdout");
        assert_eq!(command("PreToolUse", "Bash", "echo no >&2; exit 2"), "");
    }
}
