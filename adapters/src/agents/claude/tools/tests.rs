//! Calls to actions and back.

use hookspan_core::adapter::Tools;

use super::*;

fn at() -> PathBase<'static> {
    PathBase::new(Path::new("/p"), Path::new("/h"))
}

fn only_action(name: &str, input: Value) -> Action {
    TOOLS.analyse(&ToolCall::new(name, input), at()).unwrap().actions.remove(0)
}

#[test]
fn a_call_is_presented_as_it_was_made() {
    for (name, input) in [
        ("Bash", json!({"command": "ls", "timeout": 1500, "run_in_background": true})),
        ("Read", json!({"file_path": "/p/a", "offset": 2, "limit": 3})),
        ("Write", json!({"file_path": "/p/a", "content": "x"})),
        (
            "Edit",
            json!({"file_path": "/p/a", "old_string": "a", "new_string": "b", "replace_all": true}),
        ),
        ("Glob", json!({"pattern": "*.rs"})),
        (
            "Grep",
            json!({"pattern": "a", "path": "/p/src", "glob": "*.rs", "output_mode": "content"}),
        ),
        ("Agent", json!({"description": "look", "prompt": "look", "subagent_type": "Explore"})),
        ("WebFetch", json!({"url": "https://example.com", "prompt": ""})),
        ("Skill", json!({"skill": "review", "args": "x"})),
        ("mcp__srv__do-it", json!({"a": null})),
    ] {
        let action = only_action(name, input.clone());
        assert!(TOOLS.shown_as(action.kind()).iter().any(|shown| name.starts_with(shown)));
        assert_eq!(TOOLS.present(&action, at()), [ToolCall::new(name, input)]);
    }
}

#[test]
fn the_timeout_of_bash_is_in_milliseconds() {
    let action = only_action("Bash", json!({"command": "ls", "timeout": 1500}));
    assert!(
        matches!(action, Action::Run { timeout: Some(limit), .. } if limit.as_millis() == 1500)
    );
}

#[test]
fn a_guard_on_edit_or_on_write_sees_both_paths_of_a_move() {
    let shown = TOOLS.present(&Action::Move { from: "/p/a".into(), to: "/p/.env".into() }, at());
    for tool in ["Edit", "Write"] {
        let calls = shown.iter().filter(|call| call.name == tool);
        let paths: Vec<_> = calls.map(|call| call.input["file_path"].clone()).collect();
        assert_eq!(paths, ["/p/a", "/p/.env"]);
    }
}

#[test]
fn a_notebook_edit_is_an_edit_of_an_absolute_path() {
    let action =
        only_action("NotebookEdit", json!({"notebook_path": "x/../n.ipynb", "new_source": "1"}));
    assert!(matches!(action, Action::Edit { path, .. } if path == Path::new("/p/n.ipynb")));
}

#[test]
fn a_modules_own_tool_keeps_its_name() {
    let expected = Action::Other { name: "greet".into(), input: json!({}) };
    assert_eq!(only_action("mcp__hookspan__greet", json!({})), expected);
}

#[test]
fn a_rewrite_keeps_the_fields_that_no_action_holds() {
    let call = ToolCall::new("Bash", json!({"command": "a", "description": "d", "timeout": 5}));
    let new = Action::Run {
        command: "b".into(),
        cwd: Some("/my dir".into()),
        timeout: None,
        background: false,
    };
    let expected = json!({"command": "cd '/my dir' && b", "description": "d"});
    assert_eq!(TOOLS.rewrite(&call, 0, &new, at()), Ok(expected));
    assert!(TOOLS.rewrite(&call, 0, &Action::Delete { path: "/p/a".into() }, at()).is_err());
}

#[test]
fn a_new_input_that_is_no_object_is_refused() {
    for name in ["mcp__db__run", "Unheard"] {
        let rewritten_to = |input| {
            let new = TOOLS.analyse(&ToolCall::new(name, input), at()).unwrap().actions.remove(0);
            TOOLS.rewrite(&ToolCall::new(name, json!({"a": 1})), 0, &new, at())
        };
        assert_eq!(rewritten_to(json!({})), Ok(json!({})));
        assert!(rewritten_to(json!("")).is_err(), "{name}");
    }
}

#[test]
fn a_command_is_shown_whatever_its_directory_is_called() {
    let cwd = Some("/a\0b".into());
    let run = Action::Run { command: "ls".into(), cwd, timeout: None, background: false };
    assert_eq!(TOOLS.present(&run, at())[0].input["command"], "cd '/a\0b' && ls");
}
