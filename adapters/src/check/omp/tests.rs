//! Tests of the checks on omp modules.

use crate::check::sample::codes;

fn module(event: &str, body: &str) -> String {
    format!("export default (pi) => {{ pi.on('{event}', async (event, ctx) => {{ {body} }}) }}")
}

fn check(event: &str, bodies: &[&str], expected: &str) {
    for body in bodies {
        assert_eq!(
            codes(&[(".omp/hooks/pre/a.ts", &module(event, body))]),
            expected,
            "{event}: {body}"
        );
    }
}

#[test]
fn an_event_must_be_one_that_fires() {
    for event in ["PreToolUse", "tool-call", "resources_discover"] {
        check(event, &[""], "omp-unknown-event");
    }
    check("input", &["return { handled: true }"], "omp-limited-event");
    check("input", &["return { text: 'a' }"], "");
}

#[test]
fn a_tool_must_have_its_omp_name() {
    let wrong = [
        "if (event.toolName === 'Bash') a()",
        "switch (event.toolName) { case 'write_file': a() }",
        "if (['read', 'mcp__a__b'].includes(event.toolName)) a()",
    ];
    check("tool_call", &wrong, "omp-unknown-tool");
    let right = [
        "if (event.toolName === 'mcp__a_b') a()",
        "if (['bash', 'Bash'].includes(event.toolName)) a()",
    ];
    check("tool_call", &right, "");
}

#[test]
fn an_answer_must_be_in_the_events_own_words() {
    let claude =
        ["return { decision: 'block' }", "return a ? { hookSpecificOutput: {} } : undefined"];
    check("tool_call", &claude, "omp-ignored-answer");
    check("tool_call", &["event.input = {}"], "omp-ignored-answer");
    check(
        "tool_result",
        &["return { block: true }", "return { content: 'a' }"],
        "omp-ignored-answer",
    );
    check("session_stop", &["return { continue: true }"], "omp-ignored-answer");
    check("session_stop", &["return { decision: 'block', reason: 'more' }"], "");
    check("tool_call", &["return { block: true }", "a.map(() => ({ decision: 1 }))"], "");
}

#[test]
fn a_guard_must_read_what_the_call_holds() {
    check("tool_call", &["a(event.tool_name)", "a(event.input.file_path)"], "omp-unknown-field");
    check("tool_call", &["a(event.input.path ?? event.input.file_path)"], "");
    let guard = |tool: &str, test: &str| {
        format!("if (event.toolName === '{tool}' && {test}) return {{ block: true }}")
    };
    check("tool_call", &[&guard("edit", "event.input.path === '.env'")], "omp-edit-trusts-path");
    check("tool_call", &[&guard("write", "event.input.path === '.env'")], "");
    check("tool_call", &[&guard("edit", "a(event.input.path, event.input.input)")], "");
}

#[test]
fn some_calls_are_fatal_where_they_stand() {
    check("tool_call", &["process.exit(2)"], "omp-fatal-call");
    check("tool_call", &["pi.sendMessage({})"], "");
    let early = "export default (pi) => { pi.sendMessage({}) }";
    assert_eq!(codes(&[(".omp/hooks/pre/a.ts", early)]), "omp-fatal-call");
}

#[test]
fn a_module_must_be_where_omp_looks() {
    let guard = module("tool_call", "");
    let at = |files: &[&str]| codes(&files.iter().map(|file| (*file, &*guard)).collect::<Vec<_>>());
    assert_eq!(at(&["~/.omp/hooks/pre/a.ts"]), "omp-misplaced-hook");
    assert_eq!(at(&[".omp/hooks/before/a.ts"]), "omp-misplaced-hook");
    assert_eq!(at(&[".omp/hooks/pre/a.sh"]), "omp-skipped-name");
    assert_eq!(at(&[".omp/hooks/pre/a.ts", "~/.omp/agent/hooks/pre/a.ts"]), "omp-hidden-module");
    assert_eq!(at(&[".omp/hooks/pre/a.ts", "~/.omp/agent/hooks/pre/b.ts"]), "");
    let entry = "export { default } from '../lib/a.ts'";
    assert_eq!(codes(&[(".omp/hooks/lib/a.ts", &guard), (".omp/hooks/pre/a.ts", entry)]), "");
}

#[test]
fn only_the_extensions_folder_keeps_an_order() {
    let pair = |first: &str, second: &str, text: &str| codes(&[(first, text), (second, text)]);
    let idle = module("tool_result", "");
    let rewriter = module("tool_result", "return { content: [] }");
    assert_eq!(pair(".omp/hooks/pre/1-a.ts", ".omp/hooks/pre/2-b.ts", &idle), "omp-folder-order");
    assert_eq!(pair(".omp/hooks/post/a.ts", ".omp/hooks/post/b.ts", &rewriter), "omp-folder-order");
    assert_eq!(pair(".omp/hooks/pre/a.ts", ".omp/hooks/pre/b.ts", &idle), "");
    assert_eq!(pair(".omp/extensions/1-a.ts", ".omp/extensions/2-b.ts", &rewriter), "");
}

#[test]
fn omps_own_test_of_the_tool_counts_as_a_comparison() {
    let guard = |tool: &str| {
        format!(
            "if (isToolCallEventType('{tool}', event) && event.input.path) return {{ block: true }}"
        )
    };
    check("tool_call", &[&guard("read")], "");
    check("tool_call", &[&guard("edit")], "omp-edit-trusts-path");
    check("tool_call", &[&guard("Read")], "omp-unknown-tool");
}

#[test]
fn a_module_that_omp_cannot_link_or_start_is_reported() {
    let own = "from '@oh-my-pi/pi-coding-agent'";
    for (code, expected) in [
        (
            format!("import {{ getReadmePath as a }} {own}; export default () => a()"),
            "omp-missing-export",
        ),
        (
            format!(
                "import {{ getAgentDir as a, HookAPI }} {own}; export default (pi: HookAPI) => a()"
            ),
            "",
        ),
        ("import { b } from '../lib/a'; export default () => b()".into(), "omp-missing-export"),
        ("import { a, c } from '../lib/a'; export default () => a(c)".into(), ""),
        (
            "import { V } from '@sinclair/typebox/value'; export default () => V".into(),
            "omp-missing-import",
        ),
        ("import fs from 'fs'; module.exports = () => fs".into(), "omp-module-format"),
        ("import type { A } from 'fs'; module.exports = () => require('fs')".into(), ""),
        ("exports.default = () => {}".into(), "omp-no-default-export"),
        ("const z = require('zod'); module.exports = () => z".into(), "omp-missing-import"),
        ("try { require('zod') } catch {} module.exports = () => {}".into(), ""),
        ("export default (pi) => { pi.getActiveTools() }".into(), "omp-fatal-call"),
        ("export default (pi) => { pi.addHook('a') }".into(), "omp-fatal-call"),
        ("export default (pi) => { pi.addHook?.('a') }".into(), ""),
    ] {
        let library =
            (".omp/hooks/lib/a.ts", "export const a = 1; export { sep as c } from 'path'");
        assert_eq!(codes(&[(".omp/hooks/pre/a.ts", &code), library]), expected, "{code}");
    }
}
