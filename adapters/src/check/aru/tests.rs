//! Tests of the checks on Aru plugins.

use crate::check::sample::codes;

const BEFORE: &str = "tool.execute.before";

fn plugin(hook: &str, body: &str) -> String {
    let body = body.replace('\n', "\n  ");
    format!(
        "from aru.plugins import Hooks\nclass Refusal(PermissionError): pass\nclass Bad(Exception): pass\n\
         def plugin(ctx, options):\n hooks = Hooks()\n @hooks.on('{hook}')\n def handler(event):\n  {body}\n return hooks\n"
    )
}

fn check(hook: &str, bodies: &[&str], expected: &str) {
    for body in bodies {
        assert_eq!(
            codes(&[(".aru/plugins/a.py", &plugin(hook, body))]),
            expected,
            "{hook}: {body}"
        );
    }
}

#[test]
fn a_hook_must_be_one_that_fires() {
    check("tool.before", &["pass"], "aru-unknown-hook");
    check("tool.definition", &["pass"], "aru-dead-hook");
    check("turn.end", &["pass"], "aru-bus-only-hook");
    check("event", &["if event['event_type'] == 'turn.end': a(event['tokens_in'])"], "");
    check("event", &["if event['event_type'] == 'session.end': a()"], "aru-unknown-name");
}

#[test]
fn the_manuals_spellings_do_not_exist() {
    check("config", &["event.config['a'] = 1"], "aru-unknown-field");
    check("chat.params", &["event.params['temperature'] = 0"], "aru-unknown-field");
    check(
        "permission.ask",
        &["a(event.tool)", "event.decision = 'deny'", "a(event.subject)"],
        "aru-unknown-field",
    );
    check(BEFORE, &["a(event['tool_input'])"], "aru-unknown-field");
    check("permission.ask", &["event['allow'] = event.get('subject') == 'a'"], "");
    check(BEFORE, &["a(event.tool_name, event.data['args'])"], "");
}

#[test]
fn tools_and_their_arguments_have_arus_names() {
    check(BEFORE, &["if event.tool_name in ('bash', 'Write'): a()"], "aru-unknown-name");
    let wrong =
        ["a(event.args.get('path'))", "if event.tool_name == 'bash': a(event.args['file_path'])"];
    check(BEFORE, &wrong, "aru-wrong-argument");
    let right = [
        "if event.tool_name == 'write_file': a(event.args['file_path'])",
        "a(event.args.get('file_path') or event.args.get('path'))",
        "for edit in event.args['edits']: a(edit['path'])",
    ];
    check(BEFORE, &right, "");
}

#[test]
fn only_a_permission_error_blocks() {
    check(BEFORE, &["raise ValueError('no')", "raise Bad", "sys.exit(2)"], "aru-wrong-exception");
    check("permission.ask", &["raise PermissionError('no')"], "aru-wrong-exception");
    check(
        BEFORE,
        &["return {'block': True}", "return False", "event.blocked = True"],
        "aru-ignored-answer",
    );
    check("permission.ask", &["event['allow'] = 'deny'"], "aru-ignored-answer");
    let right = [
        "raise PermissionError('no')",
        "raise Refusal()",
        "try: raise Bad\nexcept Bad: pass",
        "return",
    ];
    check(BEFORE, &right, "");
}

#[test]
fn a_coroutine_needs_an_async_handler() {
    let register = |handler: &str| {
        let text = format!(
            "async def guard(event): pass\ndef plugin(a, b):\n hooks = Hooks()\n hooks.on('{BEFORE}')({handler})\n return hooks"
        );
        codes(&[(".aru/plugins/a.py", &text)])
    };
    assert_eq!(register("lambda event: guard(event)"), "aru-unawaited-handler");
    assert_eq!(register("guard"), "");
}

#[test]
fn a_plugin_and_its_siblings_must_be_where_aru_looks() {
    let idle = plugin(BEFORE, "pass");
    let late = plugin(BEFORE, "import _rules");
    assert_eq!(codes(&[(".aru/plugins/deep/a.py", &idle)]), "aru-misplaced-plugin");
    let listed = ("aru.json", r#"{"plugins": ["./.aru/plugins/deep/a.py"]}"#);
    assert_eq!(codes(&[(".aru/plugins/deep/a.py", &idle), listed]), "");
    let lists =
        [("aru.json", r#"{"plugins": []}"#), ("~/.aru/aru.json", r#"{"plugins": ["mine"]}"#)];
    assert_eq!(codes(&lists), "aru-list-replaced");
    let beside = |text: &str| codes(&[(".aru/plugins/a.py", text), (".aru/plugins/_rules.py", "")]);
    assert_eq!(beside(&late), "aru-late-import");
    assert_eq!(beside(&format!("import _rules\n{late}")), "");
}
