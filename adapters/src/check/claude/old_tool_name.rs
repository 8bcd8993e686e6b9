//! Code that tests for the tool `Task`, which Claude Code now calls `Agent`.

use std::ops::Range;

use crate::{
    check::script::program::{Finding, Use, in_code},
    rule::rules,
    syntax::program::Program,
};

rules! {
    OLD_NAME: "claude-old-tool-name", Warning,
        "A matcher still accepts `Task`, but `tool_name` is `Agent`, so this test is never true.",
        "Test for `Agent`.";
}

pub(super) fn check(program: &Program, uses: &[Use]) -> Option<Finding> {
    let on_tools = uses.iter().any(|one| one.row.subject == Some("tool_name"));
    let span = on_tools.then(|| old_name(&program.text))??;
    Some((&OLD_NAME, span, "no call is named `Task`".into()))
}

/// Finds a comparison of the tool's name with `Task`, in code that never compares it with `Agent`.
fn old_name(text: &str) -> Option<Range<usize>> {
    let tests = |name| {
        in_code(text, name).filter(|span| {
            let before = &text[..span.start];
            let after = &text[span.end..];
            let is_quoted = before.ends_with(['"', '\'']) && after.starts_with(['"', '\'']);
            let lead = before.trim_end_matches(['"', '\'', ' ']);
            let is_pattern = after.starts_with([')', '|']) && lead.ends_with(['\n', '\t', '|']);
            is_pattern || is_quoted || lead.ends_with(" =") || lead.ends_with("==")
        })
    };
    let compares = |span: &Range<usize>| {
        let line = text[..span.start].rsplit('\n').next().unwrap_or_default().to_lowercase();
        let is_test = ["==", "!=", " in ", "[ "].iter().any(|sign| line.contains(sign));
        is_test && line.contains("tool") || text[span.end..].starts_with([')', '|'])
    };
    let is_whole = |span: &Range<usize>| !text[span.end..].starts_with(char::is_alphanumeric);
    let knows_both = tests("Agent").any(|span| is_whole(&span));
    tests("Task")
        .filter(is_whole)
        .find(compares)
        .filter(|_| text.contains("tool_name") && !knows_both)
}

#[cfg(test)]
mod tests {
    use crate::check::claude::sample::script;

    #[test]
    fn a_script_must_know_the_agent_tool_by_its_new_name() {
        let python = |test: &str| {
            let text = format!("#!/usr/bin/env python3\nif d['tool_name'] {test}: pass");
            script("PreToolUse", "Task", "a.py", &text)
        };
        assert_eq!(python("== 'Task'"), "claude-old-tool-name");
        assert_eq!(python("in ('Task', 'Agent')"), "");
        assert_eq!(python("== 'TaskCreate'"), "");
        let shell = "#!/bin/sh\ncase $(jq -r .tool_name) in\n  Task) : ;;\nesac";
        assert_eq!(script("PreToolUse", "Task", "a.sh", shell), "claude-old-tool-name");
    }
}
