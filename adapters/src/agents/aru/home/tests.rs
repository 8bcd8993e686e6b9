//! Runs plugins in the real worker, and compares with what Aru was measured to do.

use std::fs;

use hookspan_core::{
    Decision, Handler, Module, Origin, Outcome, Places, Scope, Session, System,
    adapter::Dispatch,
    engine::{Engine, Setup},
};
use serde_json::{Value, json};

use super::*;
use crate::agents::aru::ADAPTER;

const BEFORE: &str = "tool.execute.before";

struct Project {
    engine: Engine,
    places: Places,
    _folder: tempfile::TempDir,
}

impl Project {
    fn of(plugins: &[String], as_documented: bool) -> Self {
        let folder = tempfile::tempdir().unwrap();
        let places = Places::new(folder.path(), folder.path().join("home"));
        fs::write(folder.path().join("json.py"), "raise SystemExit").unwrap();
        let hooks = plugins.iter().enumerate().map(|(number, text)| {
            let module = Module { as_documented, ..Module::new(format!("p{number}.py")) };
            fs::write(places.resolve(&module.path), text).unwrap();
            Hook::new(System::Aru, Handler::Python(module), Origin::new(Scope::Project, "aru.json"))
        });
        let engine = Engine::new(Setup::new([ADAPTER], places.clone()));
        engine.load(hooks.collect());
        Self { engine, places, _folder: folder }
    }

    fn fire(&self, name: &str, tool: &str, input: Value) -> Outcome {
        let spec = events::EVENTS.iter().find(|row| row.name == name).unwrap();
        let session = Session::new("s", &self.places.project);
        let input = Some(&input).filter(|input| !input.is_null());
        let sample = Sample { session: &session, places: &self.places, tool: Some(tool), input };
        self.engine.dispatch(&Aru.sample(spec, sample))
    }
}

fn plugin(event: &str, body: &str) -> String {
    format!(
        "import asyncio, sys\nfrom aru.plugins import Hooks\ndef plugin(ctx, options):\n    hooks = Hooks()\n    \
         @hooks.on({event:?})\n    async def handle(e):\n        {body}\n    return hooks\n"
    )
}

/// Fires `event` for a shell call at one plugin for each handler body.
fn chain(event: &str, bodies: &[&str]) -> Outcome {
    let plugins: Vec<_> = bodies.iter().map(|body| plugin(event, body)).collect();
    let project = Project::of(&plugins, false);
    let outcome = project.fire(event, "bash", Value::Null);
    assert!(!project.places.project.join("__pycache__").exists());
    outcome
}

#[test]
fn a_permission_error_blocks_in_arus_words_and_skips_the_rest() {
    let outcome = chain(BEFORE, &["print('noise'); raise PermissionError('why')", "1 / 0"]);
    assert_eq!(
        outcome,
        Outcome::decided(Decision::Deny, "BLOCKED by plugin: why. Do NOT retry this operation.")
    );
}

#[test]
fn another_exception_fails_open_and_its_changes_reach_the_next_handler() {
    let outcome = chain(
        BEFORE,
        &[
            "e.args['command'] = 'a'; e['x']",
            "e.args = {**e.args, 'command': e.args['command'] + 'b'}",
        ],
    );
    assert_eq!(outcome.decision, Decision::None);
    assert_eq!(
        outcome.rewrites.input,
        Some(json!({"command": "ab", "timeout": 60, "working_directory": ""}))
    );
    assert!(outcome.notices[0].contains("p0.py:7: KeyError"), "{outcome:?}");
}

#[test]
fn returns_and_other_fields_are_ignored_before_a_tool() {
    assert_eq!(
        chain(BEFORE, &["e.blocked = True; e.result = 'no'; return False"]),
        Outcome::default()
    );
}

#[test]
fn an_unknown_argument_fails_the_call() {
    let outcome = chain(BEFORE, &["e.args['x'] = 1"]);
    assert_eq!(outcome.reason.unwrap(), "bash() got an unexpected keyword argument 'x'");
}

#[test]
fn exiting_or_cancelling_keeps_the_tool_from_running() {
    for source in [
        plugin(BEFORE, "sys.exit(2)"),
        plugin(BEFORE, "raise asyncio.CancelledError"),
        "exit()".into(),
    ] {
        let outcome = Project::of(&[source], false).fire(BEFORE, "bash", Value::Null);
        assert!(outcome.decision == Decision::Deny && outcome.halt.is_some(), "{outcome:?}");
    }
}

#[test]
fn the_first_handler_to_set_allow_decides_by_truthiness() {
    let ask = |bodies| chain("permission.ask", bodies);
    assert_eq!(
        ask(&["raise PermissionError()", "e['allow'] = 'deny'", "e['allow'] = False"]).decision,
        Decision::Allow
    );
    let advice = "Do NOT retry this operation. Stop and ask the user for new instructions.";
    assert_eq!(
        ask(&["e['allow'] = None"]).reason.unwrap(),
        format!("PERMISSION DENIED by user: echo hello. {advice}")
    );
}

#[test]
fn results_and_variables_become_text_as_in_python() {
    let result = |bodies| chain("tool.execute.after", bodies).rewrites.result.unwrap().text;
    assert_eq!(result(&["e.result = None"]), "None");
    assert_eq!(result(&["raise PermissionError('hidden')", "e.result = 'shown'"]), "hidden");
    let env = chain("shell.env", &["e.env.update(A=True, B=None)"]).rewrites.env;
    assert_eq!(env, [("A".into(), "True".into())].into());
}

#[test]
fn the_history_is_shown_without_the_current_prompt() {
    let body =
        "e.messages = [e.messages[0], {'role': 'assistant', 'content': str(len(e.messages))}]";
    let history = chain("chat.messages.transform", &[body]).rewrites.history.unwrap();
    let texts: Vec<_> = history.iter().map(|message| message.text.as_str()).collect();
    assert_eq!(texts, ["Say hello.", "2", "Again."]);
}

#[test]
fn a_rejected_prompt_can_be_taken_off_the_history() {
    let outcome =
        chain("chat.message", &["raise PermissionError(ctx.session.history.pop()['role'])"]);
    assert_eq!(outcome.reason.unwrap(), "Error: user");
}

#[test]
fn a_plugin_that_fails_to_load_is_named_with_its_line_and_the_others_run() {
    let plugins = ["\n1 / 0".into(), plugin(BEFORE, "raise PermissionError()")];
    let outcome = Project::of(&plugins, false).fire(BEFORE, "bash", Value::Null);
    assert_eq!(outcome.decision, Decision::Deny);
    assert!(outcome.notices[0].contains("p0.py:2: ZeroDivisionError"), "{outcome:?}");
}

#[test]
fn a_part_of_aru_that_the_worker_lacks_blocks_unless_the_plugin_does_without() {
    let reason = chain(BEFORE, &["from aru.runtime import get_ctx; get_ctx()"]).reason.unwrap();
    assert!(reason.contains("`aru.runtime.get_ctx` exists only inside Aru"), "{reason}");
    for event in [BEFORE, "chat.messages.transform"] {
        assert_eq!(chain(event, &["ctx.session.plan_mode"]).decision, Decision::Deny);
    }
    assert_eq!(chain(BEFORE, &["getattr(ctx.session, 'plan_mode', False)"]), Outcome::default());
}

#[test]
fn an_interrupt_ends_a_handler_and_its_worker_only_if_it_does_not_let_go() {
    for (wait, is_lost) in [("await asyncio.sleep(600)", false), ("while True: pass", true)] {
        let body = format!(
            "if e.args['command'] != 'wait': return\n        open('began', 'w')\n        {wait}"
        );
        let project = Project::of(&[plugin(BEFORE, &body)], false);
        std::thread::scope(|scope| {
            let call = scope.spawn(|| project.fire(BEFORE, "bash", json!({"command": "wait"})));
            while !project.places.project.join("began").exists() && !call.is_finished() {
                std::thread::sleep(std::time::Duration::from_millis(5));
            }
            project.engine.cancel();
            assert!(call.join().unwrap().reason.unwrap().ends_with("the turn was interrupted"));
        });
        let next = project.fire(BEFORE, "bash", Value::Null);
        assert_eq!(next.decision, Decision::None);
        assert_eq!(next.notices.concat().contains("p0.py did not stop"), is_lost, "{next:?}");
    }
}

#[test]
fn the_manuals_spellings_work_only_as_documented() {
    let guard = plugin(BEFORE, "if '.env' in e.args.get('path', ''): raise PermissionError()");
    let permit = plugin("permission.ask", "if e.tool == 'bash' and e.target: e.decision = 'allow'");
    let cool = plugin("chat.params", "e.params['temperature'] = 0.2");
    let bare =
        "@hooks.on('command.execute.before')\ndef f(e): e.blocked = e.name == 'review'".into();
    let plugins = [guard, permit, cool, bare];
    for documented in [false, true] {
        let project = Project::of(&plugins, documented);
        let worked = [
            project
                .fire(BEFORE, "write_file", json!({"file_path": ".env", "content": ""}))
                .decision
                == Decision::Deny,
            project.fire("permission.ask", "bash", Value::Null).decision == Decision::Allow,
            project
                .fire("chat.params", "", Value::Null)
                .rewrites
                .params
                .contains_key("temperature"),
            project.fire("command.execute.before", "", Value::Null).decision == Decision::Deny,
        ];
        assert_eq!(worked, [documented; 4]);
    }
}

#[test]
fn every_event_has_a_sample_that_reaches_its_handler() {
    let mut names: Vec<_> = events::EVENTS.iter().map(|row| row.name).collect();
    names.sort_unstable();
    names.dedup();
    let source = format!(
        "for name in {names:?}:\n    hooks.on(name)(lambda e: open('seen', 'a').write(e.hook + '\\n'))"
    );
    let project = Project::of(&[source], true);
    for name in names {
        project.fire(name, "bash", Value::Null);
        let seen = fs::read_to_string(project.places.resolve("seen")).unwrap();
        assert!(seen.lines().any(|line| line == name), "{name}");
    }
}

#[test]
fn a_plugins_tool_is_described_by_its_signature_and_can_be_called() {
    let source = "def repeat(text: str, times: int = 2):\n    'Repeat it.'\n    return text * times\nhooks.tools['repeat'] = repeat";
    let project = Project::of(&[source.into()], true);
    let session = Session::new("s", &project.places.project);
    let tool = project.engine.tools(&session).remove(0);
    assert_eq!((&*tool.name, &*tool.description), ("repeat", "Repeat it."));
    assert_eq!(tool.schema["properties"]["times"], json!({"type": "integer", "default": 2}));
    assert_eq!(project.engine.call_tool("repeat", &json!({"text": "a"}), &session).text, "aa");
}
