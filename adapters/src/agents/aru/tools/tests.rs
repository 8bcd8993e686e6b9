//! Tests of Aru's tool table, with argument names as the real agent has them.

use super::*;

fn at() -> PathBase<'static> {
    PathBase::new(Path::new("/p"), Path::new("/h"))
}

fn analyse(name: &str, input: Value) -> Result<Vec<Action>, Opaque> {
    Aru.analyse(&ToolCall::new(name, input), at()).map(|found| found.actions)
}

fn edit(path: &str, new: &str, all: bool) -> Action {
    Action::Edit { path: path.into(), old: "x".into(), new: new.into(), all }
}

fn run(command: &str, cwd: Option<&str>, millis: Option<u64>, background: bool) -> Action {
    let cwd = cwd.map(Into::into);
    let timeout = millis.map(Duration::from_millis);
    Action::Run { command: command.into(), cwd, timeout, background }
}

#[test]
fn a_presented_action_is_analysed_as_itself() {
    for action in [
        run("ls", None, None, false),
        run("ls", Some("/p/sub"), Some(1500), true),
        edit("/p/~/a", "y", false),
        edit("/elsewhere/a", "y", true),
        Action::Write { path: "/p/.env".into(), content: "A=1".into() },
        Action::Read { path: "/p/a".into(), first_line: Some(3), lines: Some(2) },
        Action::Grep { pattern: "a".into(), path: Some("/p/src".into()), glob: None },
        Action::Delegate { task: "look".into(), agent: Some("Explore".into()) },
    ] {
        let [call] = &Aru.present(&action, at())[..] else { panic!("not one call") };
        assert_eq!(Aru.shown_as(action.kind()), [&call.name]);
        assert_eq!(Aru.analyse(call, at()).unwrap().actions, [action]);
    }
}

#[test]
fn a_command_is_shown_with_the_defaults_filled_in() {
    let input = json!({"command": "ls", "timeout": 60, "working_directory": ""});
    assert_eq!(Aru.present(&run("ls", None, None, false), at()), [ToolCall::new("bash", input)]);
}

#[test]
fn a_guard_on_writes_sees_both_ends_of_a_move() {
    let calls = Aru.present(&Action::Move { from: "/p/a".into(), to: "/p/.env".into() }, at());
    let seen: Vec<_> = calls.iter().map(|c| (&*c.name, c.input["file_path"].as_str())).collect();
    assert_eq!(seen, [("write_file", Some("a")), ("write_file", Some(".env"))]);
}

#[test]
fn a_number_in_quotes_counts_as_seconds() {
    let found = analyse("bash", json!({"command": "ls", "timeout": "5"}));
    assert_eq!(found.unwrap(), [run("ls", None, Some(5000), false)]);
}

#[test]
fn a_write_that_cannot_be_understood_is_opaque() {
    for (name, input) in [
        ("apply_patch", json!({"patch": "--- a\n+++ b"})),
        ("lsp_rename", json!({"file_path": "a.py", "line": 1, "column": 1, "new_name": "b"})),
        ("edit_files", json!({"edits": [{"file_path": "a", "old_string": "x"}]})),
    ] {
        assert!(analyse(name, input).unwrap_err().kinds.contains(&Kind::Edit), "{name}");
    }
}

#[test]
fn a_rewrite_changes_one_part_of_a_call_and_keeps_the_rest() {
    let part = |path, new| json!({"path": path, "old_string": "x", "new_string": new});
    let call = ToolCall::new("edit_files", json!({"edits": [part("./a", "y"), part("./b", "y")]}));
    let input = Aru.rewrite(&call, 1, &edit("/p/b", "z", false), at()).unwrap();
    assert_eq!(input, json!({"edits": [part("./a", "y"), part("./b", "z")]}));
    assert!(Aru.rewrite(&call, 1, &edit("/p/b", "z", true), at()).is_err());
}

#[test]
fn a_rewrite_that_aru_would_refuse_is_not_made() {
    let call = ToolCall::new("create_task_list", json!({"tasks": ["a"]}));
    let todos = |items: &[&str]| Action::Todos { items: items.iter().map(|&s| s.into()).collect() };
    assert_eq!(Aru.rewrite(&call, 0, &todos(&["b"]), at()).unwrap(), json!({"tasks": ["b"]}));
    assert!(Aru.rewrite(&call, 0, &todos(&[]), at()).is_err());
}

#[test]
fn a_call_without_arguments_can_be_rewritten_whatever_stands_for_them() {
    let new = Action::Glob { pattern: "*".into(), path: Some("/p/sub".into()) };
    for none in [json!({}), json!(null), json!(""), json!([])] {
        let input = Aru.rewrite(&ToolCall::new("list_directory", none), 0, &new, at());
        assert_eq!(input, Ok(json!({"directory": "sub"})));
    }
}

#[test]
fn a_rewritten_command_stays_in_its_directory_and_gets_whole_seconds() {
    let call = ToolCall::new("bash", json!({"command": "ls", "working_directory": "sub"}));
    let input = Aru.rewrite(&call, 0, &run("pwd", None, Some(1200), false), at()).unwrap();
    assert_eq!(input, json!({"command": "pwd", "working_directory": "sub", "timeout": 2}));
}

#[test]
fn a_rewritten_mcp_call_has_the_name_that_aru_knows() {
    let call = ToolCall::new("use_mcp_tool", json!({"tool_name": "my-db__run-it"}));
    let server = "my-db".into();
    let tool = "run-it".into();
    let new = Action::Mcp { server, tool, arguments: json!({"a": 1}) };
    let input = Aru.rewrite(&call, 0, &new, at()).unwrap();
    assert_eq!(input, json!({"tool_name": "my_db__run_it", "arguments": {"a": 1}}));
}
