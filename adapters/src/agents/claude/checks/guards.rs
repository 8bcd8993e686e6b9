//! Guards whose exit status does not stop what they mean to stop.

use std::ops::Range;

use hookspan_core::{Rule, Severity::Warning};

use crate::{
    agents::claude::home::events::Objection,
    syntax::program::{Finding, Program, Use},
};

pub(crate) static RULES: &[&Rule] = &[&EXIT_1, &CANNOT_BLOCK, &REASON_ON_STDOUT];

static EXIT_1: Rule = Rule::new(
    "claude-exit-1",
    Warning,
    "Claude Code takes status 1 for a failed hook and goes ahead, so this guard stops nothing.",
    "Exit with status 2, with the reason on stderr.",
);

pub(crate) static CANNOT_BLOCK: Rule = Rule::new(
    "claude-cannot-block",
    Warning,
    "What the hook means to stop goes ahead.",
    "Guard calls on PreToolUse, with exit status 2 or a permissionDecision; on PermissionRequest, answer with a `decision` object.",
);

static REASON_ON_STDOUT: Rule = Rule::new(
    "claude-reason-on-stdout",
    Warning,
    "With exit status 2 only stderr is shown, so the model is refused without a reason.",
    "Add `>&2`.",
);

const REFUSALS: &[&str] =
    &["block", "deny", "denied", "refus", "forbid", "not allowed", "protect", "reject", "prohibit"];

/// Signs that an exit is the hook's own failure, for which status 1 is right.
const FAILURES: &[&str] = &[
    "command -v",
    "which ",
    "not found",
    "not installed",
    "usage",
    "missing",
    "required",
    "invalid json",
    "parse",
    "cd ",
];

pub(crate) fn check(program: &Program, uses: &[Use]) -> Vec<Finding> {
    let Some(event) = uses.first().map(|one| one.row.spec.name) else { return Vec::new() };
    let all = |test: &dyn Fn(Objection) -> bool| {
        uses.iter().all(|one| !one.in_background && test(one.row.objection))
    };
    let mut found = Vec::new();
    let can_stop = |one: &Use| {
        use Objection::*;
        matches!(one.row.objection, BlocksCall | DropsPrompt | Continues | CancelsCompaction)
            && !one.in_background
            && (!one.fails_closed || one.row.objection == Continues)
    };
    if uses.iter().any(can_stop) {
        let has_other_way = program.exits_with(2).next().is_some() || program.computes_status;
        for span in program.exits_with(1) {
            let lead = lead(&program.text, span);
            let mentions = |words: &[&str]| words.iter().any(|word| lead.contains(word));
            // An answer holds whatever the status.
            let is_refusal = match mentions(REFUSALS) {
                true => {
                    !(lead.contains("decision")
                        || program.may_refuse_in_json() && lead.contains("json"))
                }
                false => !has_other_way && !program.may_refuse_in_json() && !mentions(FAILURES),
            };
            if is_refusal {
                found.push((&EXIT_1, span.clone(), "exit status 1 does not block".into()));
            }
        }
    }
    if all(&|objection| matches!(objection, Objection::Ignored | Objection::NeedsJson)) {
        let refuses = |span: &&Range<usize>| {
            let lead = lead(&program.text, span);
            !program.serves_other_events(uses) && !FAILURES.iter().any(|word| lead.contains(word))
        };
        if let Some(span) = program.exits_with(2).find(refuses) {
            found.push((
                &CANNOT_BLOCK,
                span.clone(),
                format!("exit status 2 stops nothing on {event}"),
            ));
        }
    } else if all(&|_| true) {
        let finding =
            |span: &Range<usize>| (&REASON_ON_STDOUT, span.clone(), "this goes to stdout".into());
        found.extend(program.parting_words.iter().map(finding));
    }
    found
}

/// The code that leads up to an exit, in lower case: its line and the two before, back to any
/// other exit.
fn lead(text: &str, exit: &Range<usize>) -> String {
    let lines: Vec<_> = text[..exit.start].rsplit('\n').take(3).collect();
    let before = lines.into_iter().rev().collect::<Vec<_>>().join("\n");
    let own = before.rsplit("exit").next().unwrap_or_default();
    format!("{own}{}", &text[exit.clone()]).to_lowercase()
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use crate::agents::claude::checks::sample::{command, handler, script};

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
