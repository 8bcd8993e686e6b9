//! Tests of what a plugin's text is taken to show.

use hookspan_core::Effect::{self, AddContext, Block, Rewrite, RewriteSystemPrompt, SetEnv};

use super::*;
use crate::fixture::Project;

fn scan_files(files: &[(&str, &str)], as_documented: bool) -> Scan {
    let module = Module { as_documented, ..Module::new(files[0].0) };
    scan(&module, &Project::with(files).places)
}

fn plugin(head: &str, body: &str) -> Scan {
    let body = body.replace('\n', "\n    ");
    let text = format!(
        "from aru.plugins import Hooks\n{head}\ndef plugin(ctx, options):\n    hooks = Hooks()\n    {body}\n    return hooks\n"
    );
    scan_files(&[("a.py", &text)], false)
}

fn handler(head: &str, event: &str, body: &str) -> Listener {
    let body = body.replace('\n', "\n    ");
    let mut scan = plugin(head, &format!("@hooks.on({event:?})\ndef handle(e):\n    {body}"));
    assert!(scan.errors.is_empty() && !scan.incomplete, "{scan:?}");
    scan.listeners.remove(0)
}

#[test]
fn every_way_to_register_is_found_with_its_line() {
    let scan = plugin(
        "def f(e): pass",
        "@hooks.on('config')\ndef g(e): pass\nhooks.on('event')(f)\nhooks.add_handler('shell.env', f)\nhooks.tools['up'] = f",
    );
    let found: Vec<_> = scan.listeners.iter().map(|one| (&*one.event, one.line)).collect();
    assert_eq!(found, [("config", 5), ("event", 7), ("shell.env", 8)]);
    assert_eq!((scan.tools, scan.incomplete), (vec!["up".to_string()], false));
}

#[test]
fn a_hooks_object_that_escapes_or_a_computed_name_makes_the_scan_incomplete() {
    for body in [
        "setup(hooks)",
        "on = hooks.on",
        "hooks.on(options['name'])(print)",
        "hooks.tools.update(options)",
        "hooks = other()",
    ] {
        assert!(plugin("", body).incomplete, "{body}");
    }
    assert!(scan_files(&[("a.py", "from b import plugin")], false).incomplete);
}

#[test]
fn a_handler_has_only_the_effects_that_its_text_allows() {
    const BEFORE: &str = "tool.execute.before";
    const SYSTEM: &str = "chat.system.transform";
    let cases: &[(&str, &str, &str, Option<&[Effect]>)] = &[
        ("import json", BEFORE, "open('log', 'a').write(json.dumps({'a': e.args}))", Some(&[])),
        (
            "",
            BEFORE,
            "if 'x' in e.args.get('command', ''): raise PermissionError()",
            Some(&[Block]),
        ),
        ("def no(): raise PermissionError()\ndef check(): no()", BEFORE, "check()", Some(&[Block])),
        ("import policy", BEFORE, "policy.check(e.tool_name)", Some(&[Block])),
        ("", BEFORE, "e.args['command'] = 'ls'", Some(&[Rewrite])),
        ("", BEFORE, "args = e.args", Some(&[Rewrite])),
        ("", BEFORE, "print(e.args.pop('command'))", Some(&[Rewrite])),
        ("", BEFORE, "inspect(e)", None),
        ("", BEFORE, "e.data.update(args={})", None),
        ("", SYSTEM, "e.system_prompt += 'x'", Some(&[AddContext])),
        ("", SYSTEM, "e['system_prompt'] = f\"{e.system_prompt} x\"", Some(&[AddContext])),
        ("", SYSTEM, "e.system_prompt = 'x' + e.system_prompt", Some(&[RewriteSystemPrompt])),
        ("import os", "shell.env", "e.env['A'] = os.environ['A']", Some(&[SetEnv])),
        ("", "tool.execute.after", "raise PermissionError()", Some(&[Rewrite])),
    ];
    for (head, event, body, expected) in cases {
        assert_eq!(handler(head, event, body).effects.as_deref(), *expected, "{body}");
    }
}

#[test]
fn tools_are_named_only_when_the_handler_does_nothing_for_others() {
    let tools = |body| handler("", "tool.execute.before", body).tools.map(|tools| tools.join(" "));
    assert_eq!(tools("if e.tool_name != 'bash': return\nprint(1)").unwrap(), "bash");
    assert_eq!(tools("if e.tool_name in ('a', 'b') and x: print(1)").unwrap(), "a b");
    assert_eq!(tools("if e.tool_name == 'a' or x: print(1)"), None);
    assert_eq!(tools("if e.tool_name == 'a': print(1)\nelse: print(2)"), None);
    assert_eq!(tools("print(1)\nif e.tool_name != 'bash': return"), None);
}

#[test]
fn a_bus_handler_that_tests_the_type_is_graded_on_that_event_alone() {
    let kinds = |body| handler("", "event", body).kinds;
    let stop = Some(vec![hookspan_core::EventKind::Stop]);
    assert_eq!(kinds("kind = e['event_type']\nif kind == 'turn.end': print(1)"), stop);
    assert_eq!(kinds("print(e['event_type'])"), None);
}

#[test]
fn what_aru_skips_is_an_error_at_its_line() {
    for (text, code, line) in [
        ("x = 1\ndef plugin(:\n", "aru-syntax-error", 2),
        ("\ndef plugin(ctx): return Hooks()", "aru-wrong-arity", 2),
        ("def plugin(a, b):\n    hooks = Hooks()", "aru-no-entry-point", 1),
        ("\n\n@hooks.on('config')\ndef f(e): pass", "aru-no-entry-point", 3),
        (
            "from __future__ import annotations\n@dataclass\nclass A:\n    x: int\ndef plugin(*a): return Hooks()",
            "aru-postponed-dataclass",
            3,
        ),
    ] {
        let errors = scan_files(&[("a.py", text)], false).errors;
        let found: Vec<_> =
            errors.iter().map(|error| (error.rule.code, error.position.line)).collect();
        assert_eq!(found, [(code, line)], "{text}");
    }
}

#[test]
fn a_bare_snippet_loads_as_documented() {
    let scan = scan_files(&[("a.py", "@hooks.on('config')\ndef f(e): pass")], true);
    assert_eq!((scan.errors.len(), scan.listeners.len(), scan.incomplete), (0, 1, false));
}

#[test]
fn siblings_are_followed_and_aru_internals_are_losses() {
    let plugin = "import _b, json\nfrom aru.plugins import Hooks\ndef plugin(ctx, _):\n    ctx.session.session_id, ctx.session.plan_mode\n    return Hooks()";
    let files = [
        ("a.py", plugin),
        ("_b.py", "from _c import x"),
        ("_c.py", "import _b\nfrom aru.runtime import get_ctx"),
    ];
    let scan = scan_files(&files, false);
    assert_eq!(scan.imports, ["_b.py", "_c.py"]);
    let lost: Vec<_> = scan.losses.iter().map(|(_, member)| member.as_str()).collect();
    assert_eq!(lost, ["ctx.session.plan_mode", "aru.runtime.get_ctx"]);
}

#[test]
fn a_loss_goes_on_the_handler_that_it_touches_and_not_on_its_neighbours() {
    let plugin = "from aru.plugins import Hooks
from aru.runtime import get_ctx as inner
def depth(): return inner().subagent_depth
def plugin(ctx, _):
    hooks = Hooks()
    @hooks.on('shell.env')
    def plain(event): event.env['A'] = '1'
    @hooks.on('session.compact')
    def trim(event): event['history'] = []
    @hooks.on('chat.message')
    def deep(event): depth()
    return hooks";
    let scan = scan_files(&[("a.py", plugin)], false);
    let codes =
        |at: usize| scan.listeners[at].losses.iter().map(|(loss, _)| loss.code).collect::<Vec<_>>();
    assert_eq!(
        [0, 1, 2].map(codes),
        [vec![], vec!["aru-compaction-input"], vec!["aru-member-unsupported"]]
    );
    assert!(scan.losses.is_empty());
}
