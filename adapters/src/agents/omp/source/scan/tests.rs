//! Modules as people write them, and what their text tells.

use hookspan_core::{Effect, adapter::Scan};

use crate::agents::omp::Project;

fn scan_with(code: &str, others: &[(&str, &str)]) -> Scan {
    let project = Project::with(others);
    project.write("pre/a.ts", code);
    super::scan("pre/a.ts", &project.places)
}

fn in_factory(body: &str) -> Scan {
    scan_with(&format!("export default function (pi) {{ {body} }}"), &[])
}

#[test]
fn every_form_of_default_export_is_followed() {
    let body = "{ api.on(`turn_end`, () => {}) }";
    for code in [
        format!("export default async (api: HookAPI) => {body}"),
        format!("function f(api) {body}\nexport default f satisfies Factory"),
        format!("const f = function (api) {body}; export {{ f as default }}"),
        format!("module.exports = (api) => {body}"),
    ] {
        let scan = scan_with(&code, &[]);
        assert_eq!((&*scan.listeners[0].event, scan.incomplete), ("turn_end", false), "{code}");
    }
}

#[test]
fn a_registration_that_cannot_be_read_makes_the_scan_incomplete() {
    for body in [
        "register(pi)",
        "const all = { pi }",
        "const all = [pi]",
        "const f = () => pi",
        "const { on } = pi",
        "pi.on(name, f)",
        "pi[method]('tool_call', f)",
        "const on = pi.on.bind(this)",
        "pi.registerTool(tool)",
    ] {
        assert!(in_factory(body).incomplete, "{body}");
    }
}

#[test]
fn a_redactor_of_reads_is_graded_for_that_alone() {
    let scan = in_factory(
        "pi.on('tool_result', (event) => {
            if (event.toolName !== 'read' || event.isError) return;
            const content = event.content.map((c) => ({ ...c, text: '' }));
            return { content };
        })",
    );
    let listener = &scan.listeners[0];
    assert_eq!(listener.effects, Some(vec![Effect::Rewrite]));
    assert_eq!((&listener.tools, listener.skips_failures), (&Some(vec!["read".into()]), true));
}

#[test]
fn effects_are_told_only_where_they_are_certain() {
    use Effect::{Ask, Block, Halt, Rewrite};
    for (body, expected) in [
        ("seen.push(e.toolName)", Some(vec![])),
        ("return e.input.x ? { block: true } : undefined", Some(vec![Block])),
        ("throw new Error()", Some(vec![Block])),
        ("const i = e.input; i.command += ' -n'", Some(vec![Rewrite])),
        ("Object.assign(e.input, {})", Some(vec![Rewrite])),
        ("if (!(await c.ui?.confirm('?'))) return { block: true }", Some(vec![Block, Ask])),
        ("c.abort()", Some(vec![Block, Halt])),
        ("return verdict(e)", None),
        ("return { ...verdict }", None),
        ("act(c)", None),
    ] {
        let scan = in_factory(&format!(
            "const seen = []; pi.on('tool_call', async (e, c) => {{ {body} }})"
        ));
        assert_eq!(scan.listeners[0].effects, expected, "{body}");
    }
}

#[test]
fn tools_are_told_only_where_every_other_call_is_left_alone() {
    for (body, expected) in [
        ("if (e.toolName !== 'a' && e.toolName != 'b') { return } f()", Some("a b")),
        ("if (!['a', 'b'].includes(e.toolName)) return; f()", Some("a b")),
        ("if ((e.toolName === 'a' || e.toolName === 'b') && g()) f()", Some("a b")),
        ("if (e.toolName === 'a') return; f()", None),
        ("if (e.toolName === 'a') f(); g()", None),
        ("if (e.toolName !== 'a' && g()) return; f()", None),
        ("if (e.toolName !== 'a') return { block: true }; f()", None),
    ] {
        let scan = in_factory(&format!("pi.on('tool_call', (e) => {{ {body} }})"));
        assert_eq!(
            scan.listeners[0].tools.as_ref().map(|all| all.join(" ")).as_deref(),
            expected,
            "{body}"
        );
    }
}

/// The causes of the module's losses, and then of each handler's.
fn causes(scan: &Scan) -> Vec<String> {
    let all = [&scan.losses].into_iter().chain(scan.listeners.iter().map(|one| &one.losses));
    all.map(|losses| losses.iter().map(|(_, cause)| &**cause).collect::<Vec<_>>().join(" "))
        .collect()
}

#[test]
fn a_loss_falls_on_the_handlers_that_reach_it() {
    let scan = scan_with(
        "import { shrink } from '../lib';
        import { completeSimple } from '@oh-my-pi/pi-ai';
        const jobs = { ask: () => completeSimple() };
        export default (pi) => {
            pi.registerCommand('x', { handler: () => pi.setModel() });
            pi.on('tool_call', (e) => { const run = () => e; run() });
            pi.on('turn_end', (e, c) => { const run = () => shrink(c); run() });
            pi.on('input', () => jobs.ask());
        }",
        &[("lib.ts", "export function shrink(context) { context.compact() }")],
    );
    let asks = "`input` `completeSimple` from @oh-my-pi/pi-ai";
    assert_eq!(causes(&scan), ["`pi.registerCommand`", "", "`ctx.compact`", asks]);
}

#[test]
fn a_loss_at_load_falls_on_the_whole_module() {
    let scan = in_factory(
        "const f = () => pi.setModel(); f(); pi.on('turn_end', f); pi.on('tool_call', () => {})",
    );
    assert_eq!(causes(&scan)[0], "`pi.setModel`");
}

#[test]
fn pi_is_followed_into_the_functions_that_get_it() {
    let scan = scan_with(
        "import { register } from '../lib';
        const branch = (api) => api.exec('git');
        export default (pi) => { register(1, pi); pi.on('tool_call', () => { branch(pi) }) }",
        &[("lib.ts", "export function register(_, p) { p.on('turn_end', () => {}) }")],
    );
    let events: Vec<_> = scan.listeners.iter().map(|one| &*one.event).collect();
    assert_eq!((events, scan.incomplete), (vec!["tool_call", "turn_end"], false));
    assert_eq!(scan.uses, ["pi.exec", "pi.on"]);
    assert!(in_factory("const keep = (api) => { globalThis.p = api }; keep(pi)").incomplete);
}

#[test]
fn a_handlers_words_are_those_of_the_code_that_it_reaches() {
    let scan = in_factory(
        "const rules = []; rules.push((e) => e['details']);
        pi.on('tool_result', (e) => { /* usage */ rules[0](e) });
        pi.on('turn_end', (e) => e.message.usage);
        pi.on('agent_end', (e) => pi.exec('judge', [JSON.stringify(e)]))",
    );
    let has =
        |number: usize, word| scan.listeners[number].words.as_ref().map(|all| all.contains(word));
    assert_eq!([has(0, "details"), has(0, "usage")], [Some(true), Some(false)]);
    assert_eq!(
        [has(1, "details"), has(1, "usage"), has(2, "usage")],
        [Some(false), Some(true), None]
    );
}

#[test]
fn what_the_worker_will_not_find_is_an_obstacle() {
    for (code, expected) in [
        ("import 'zod'; export default () => {}", Some("`zod` cannot be found")),
        (
            "export default (pi) => pi.on('input', () => import('zod'))",
            Some("`zod` cannot be found"),
        ),
        ("export default async () => { try { await import('zod') } catch {} }", None),
        (
            "export default (pi) => { pi.pi.load() }",
            Some("while it loads it uses `pi.pi`, which only omp has"),
        ),
        ("export default (pi) => { if (a) pi.pi.load() }", None),
    ] {
        let project = Project::with(&[("a.ts", code)]);
        let faults = super::obstacles("a.ts", &project.places);
        assert_eq!(faults.first().map(|fault| &*fault.cause), expected, "{code}");
    }
}

#[test]
fn relative_imports_are_followed_to_the_end() {
    let code =
        "import { a } from '../lib/a'; import { T } from 'types'; export default () => a as T";
    let scan = scan_with(
        code,
        &[
            ("lib/a.ts", "export * from './b.js'"),
            ("lib/b.ts", "import './c.json'"),
            ("lib/c.json", "{}"),
        ],
    );
    assert_eq!(scan.imports, ["lib/a.ts", "lib/b.ts", "lib/c.json"]);
    assert_eq!(scan.errors, []);
}

#[test]
fn what_keeps_a_module_from_loading_is_named_with_its_line() {
    for (code, expected) in [
        ("\nexport default (pi) => { ) }", ("omp-syntax-error", 2)),
        ("\n\nimport { z } from 'zod'; export default () => z", ("omp-missing-import", 3)),
        ("import './gone'; export default () => {}", ("omp-missing-import", 1)),
        ("export function hook(pi) {}", ("omp-no-default-export", 1)),
    ] {
        let error = scan_with(code, &[]).errors.remove(0);
        assert_eq!((error.rule.code, error.position.line), expected);
    }
}
