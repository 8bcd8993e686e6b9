//! Calls as omp 18.2.3 accepts them, and the actions that they are.

use std::time::Duration;

use hookspan_core::{
    Action, ActionKind, ToolCall,
    adapter::{PathBase, Tools},
};
use serde_json::{Value, json};

use super::OmpTools;
use crate::agents::omp::Project;

fn pin(call: ToolCall, at: PathBase<'_>) -> ToolCall {
    super::pin(call, at, None, &|_| true)
}

fn project() -> Project {
    Project::with(&[("a", "one\ntwo\nthree\n"), ("b", "b\n"), ("odd:5", ""), ("sub/deep.key", "")])
}

fn actions(project: &Project, tool: &str, input: Value) -> Vec<Action> {
    let call = pin(ToolCall::new(tool, input), project.at());
    OmpTools.analyse(&call, project.at()).unwrap().actions
}

/// Each action's kind and files, as `Edit a` or `Move a b`.
fn check(tool: &str, input: Value, expected: &[&str]) {
    let project = project();
    let touched = actions(&project, tool, input.clone()).into_iter().map(|action| {
        let kind = format!("{:?}", action.kind());
        let paths = match action {
            Action::Read { path, .. }
            | Action::Write { path, .. }
            | Action::Edit { path, .. }
            | Action::Delete { path } => vec![path],
            Action::Move { from, to } => vec![from, to],
            _ => Vec::new(),
        };
        let paths = paths.iter().map(|path| project.places.portable(path));
        [kind].into_iter().chain(paths).collect::<Vec<_>>().join(" ")
    });
    assert_eq!(touched.collect::<Vec<_>>(), expected, "{input}");
}

fn script(text: &str, expected: &[&str]) {
    check("edit", json!({"input": text}), expected);
}

#[test]
fn a_hashline_header_is_found_however_omp_lets_it_be_spelled() {
    for header in
        ["[a#ABCD]", "[a#ABCD] ", "  [a#abcd]", "[a]", "[*** Update File: a#ABCD]", "[\"a\"#ABCD]"]
    {
        script(&format!("{header}\r\nPUT 1.=1:\r\n+x"), &["Edit a"]);
    }
}

#[test]
fn hashline_moves_and_removals_name_every_file() {
    script("[a#ABCD]\n  MV  \".env\" \n[b#ABCD]\nREM", &["Move a .env", "Delete b"]);
    script("[a#ABCD]\nPUT 1.=1:\n+[b#ABCD]\n+REM", &["Edit a"]);
}

#[test]
fn a_stray_field_cannot_hide_the_file_that_is_edited() {
    check("edit", json!({"path": "b", "input": "[a#ABCD]\nCUT 1.=1"}), &["Edit a"]);
    let both = json!({"path": "b", "old_string": "b", "new_string": "c", "input": "[a#ABCD]\nREM"});
    check("edit", both, &["Delete a", "Edit b"]);
}

#[test]
fn a_hashline_edit_keeps_the_old_text_that_it_had_before_it_ran() {
    let project = project();
    let call = ToolCall::new("edit", json!({"input": "[a#ABCD]\nPUT 2.=3:\n+x\n+y"}));
    let call = pin(call, project.at());
    project.write("a", "one\nx\ny\n");
    let path = project.places.resolve("a");
    let old = "two\nthree".into();
    let new = "x\ny".into();
    let expected = Action::Edit { path, old, new, all: false };
    assert_eq!(OmpTools.analyse(&call, project.at()).unwrap().actions, [expected]);
}

#[test]
fn the_other_four_edit_modes_name_their_files() {
    check("edit", json!({"path": "a", "old_string": "one", "new_string": "1"}), &["Edit a"]);
    let edits = json!([{"op": "update", "rename": "c", "diff": "@@\n-one\n+1"}, {"op": "delete"}]);
    check("edit", json!({"path": "a", "edits": edits}), &["Move a c", "Edit c", "Delete a"]);
    script(
        "*** Begin Patch\n*** Update File: a\n@@\n [ini]\n-x\n+y\n*** Add File: ~x\n+z",
        &["Edit a", "Write ~/x"],
    );
    let body = "\n<SM:FIND>\no\n</SM:FIND>\n<SM:PUT>n</SM:PUT>\n";
    script(&format!("<sm:edit PATH=a>{body}<SM:EDIT all file = 'b'>{body}"), &["Edit a", "Edit b"]);
}

#[test]
fn a_change_that_names_no_file_is_opaque() {
    for (tool, input) in [
        ("edit", json!({"input": "PUT 1.=1:\n+x", "path": "a"})),
        ("lsp", json!({"action": "rename", "file": "a"})),
        ("write", json!({"path": "conflict://1", "content": ""})),
    ] {
        let opaque = OmpTools.analyse(&ToolCall::new(tool, input), project().at()).unwrap_err();
        assert!(opaque.kinds.contains(&ActionKind::Edit));
    }
}

#[test]
fn a_read_is_of_the_file_behind_its_selector() {
    for path in ["a:2-2", "a:raw", "a:raw:1-5,9-12", "a:-20", "\"a\"", ":./a", "a:table:key"] {
        check("read", json!({"path": path}), &["Read a"]);
    }
    for path in ["a;b", "a:1-2,b", "a b"] {
        check("read", json!({"path": path}), &["Read a", "Read b"]);
    }
    check("read", json!({"path": "odd:5"}), &["Read odd:5"]);
    check("read", json!({"path": "file:///etc/%68osts"}), &["Read /etc/hosts"]);
    check("read", json!({"path": "https://example.com/a:5"}), &["Fetch"]);
}

#[test]
fn a_missing_file_is_the_one_that_omp_would_find() {
    check("read", json!({"path": "deep.key"}), &["Read sub/deep.key"]);
    script("[deep.key#ABCD]\nREM", &["Delete sub/deep.key"]);
}

#[test]
fn brackets_are_part_of_an_edited_name_if_there_is_no_file_without_them() {
    let project = Project::with(&[
        ("a", ""),
        ("[a]", ""),
        ("sub/[slug]", ""),
        ("[d#ABCD]", ""),
        ("sub/[e/f#12ab]", ""),
    ]);
    for (path, file) in [
        ("[a]", "a"),
        ("[slug]", "sub/[slug]"),
        ("[d#ABCD]", "[d#ABCD]"),
        ("[e/f#12ab]", "sub/[e/f#12ab]"),
    ] {
        let edits = actions(&project, "edit", json!({"path": path, "old_string": "x"}));
        let expected = project.places.resolve(file);
        assert!(
            matches!(&edits[..], [Action::Edit { path, .. }] if *path == expected),
            "{edits:?}"
        );
    }
}

#[test]
fn a_write_is_of_the_file_or_the_tool_behind_its_path() {
    let write = |path, expected| {
        check("write", json!({"path": path, "content": "{\"paths\":[\"a\"]}"}), expected)
    };
    write("[.env#ABCD]", &["Write .env"]);
    write("x.zip:member", &["Write x.zip"]);
    write("XD://ast_edit", &["Edit a"]);
    write("xd://mcp__srv_do", &["Mcp"]);
}

#[test]
fn whatever_runs_code_is_a_command() {
    let project = project();
    for (tool, input, expected) in [
        (
            "eval",
            json!({"language": "py", "code": "f('a')"}),
            "python3 - <<'OMP_EVAL'\nf('a')\nOMP_EVAL",
        ),
        ("hub", json!({"op": "start", "application": "touch", "args": ["a b"]}), "touch 'a b'"),
        ("debug", json!({"action": "launch", "program": "./x"}), "./x"),
        ("github", json!({"op": "pr_create", "draft": true}), "gh pr create --draft"),
        ("bash", json!({"command": "$X", "env": {"X": "touch a"}}), "export X='touch a'"),
    ] {
        let analysis = OmpTools.analyse(&ToolCall::new(tool, input), project.at()).unwrap();
        assert!(analysis.approximate);
        assert!(
            matches!(analysis.actions.last(), Some(Action::Run { command, .. }) if command == expected)
        );
    }
}

#[test]
fn an_mcp_server_gets_its_configured_name_back() {
    let project =
        Project::with(&[(".omp/mcp.json", r#"{"mcpServers": {"My": {}, "My-Srv": {}}}"#)]);
    let server = "My-Srv".into();
    let tool = "getthing_2".into();
    let expected = Action::Mcp { server, tool, arguments: json!({}) };
    assert_eq!(actions(&project, "mcp__my_srv_getthing_2", json!({})), [expected]);
    assert_eq!(super::mcp::minted("My-Srv", "getThing-2"), "mcp__my_srv_getthing_2");
}

#[test]
fn a_presented_action_is_analysed_as_itself() {
    let project = project();
    let path = || project.places.resolve("./~odd");
    let sub = Some(project.places.resolve("sub"));
    let timeout = Some(Duration::from_millis(1500));
    for action in [
        Action::Run { command: "ls".into(), cwd: sub.clone(), timeout, background: true },
        Action::Read { path: path(), first_line: Some(2), lines: Some(3) },
        Action::Write { path: path(), content: "x".into() },
        Action::Edit { path: path(), old: "a".into(), new: "b".into(), all: true },
        Action::Delete { path: path() },
        Action::Grep { pattern: "x".into(), path: sub.clone(), glob: Some("*.rs".into()) },
        Action::Glob { pattern: "**/*.rs".into(), path: sub },
        Action::Fetch { url: "https://example.com".into() },
        Action::Delegate { task: "t".into(), agent: Some("Explore".into()) },
    ] {
        let [call] = &*OmpTools.present(&action, project.at()) else { panic!("{action:?}") };
        assert_eq!(OmpTools.shown_as(action.kind()), [&call.name]);
        assert_eq!(OmpTools.analyse(call, project.at()).unwrap().actions, [action]);
    }
}

#[test]
fn a_new_input_that_is_no_object_is_refused() {
    let project = project();
    for name in ["mcp__db_run", "unheard"] {
        let rewritten_to = |input| {
            let new = actions(&project, name, input).remove(0);
            OmpTools.rewrite(&ToolCall::new(name, json!({"a": 1})), 0, &new, project.at())
        };
        assert_eq!(rewritten_to(json!({})), Ok(json!({})));
        assert!(rewritten_to(json!("")).is_err(), "{name}");
    }
}

#[test]
fn a_rewrite_changes_its_own_action_and_nothing_else() {
    let project = project();
    let rewrite = |tool: &str, input: Value, index: usize, change: &dyn Fn(&mut Action)| {
        let mut action = actions(&project, tool, input.clone()).remove(index);
        change(&mut action);
        OmpTools.rewrite(
            &pin(ToolCall::new(tool, input), project.at()),
            index,
            &action,
            project.at(),
        )
    };
    let text = |action: &mut Action| match action {
        Action::Edit { new: text, .. } | Action::Run { command: text, .. } => *text = "z".into(),
        Action::Read { path, .. } => *path = project.places.resolve("b"),
        _ => {}
    };
    let bash = rewrite("bash", json!({"command": "x", "timeout": 5, "pty": true}), 0, &text);
    assert_eq!(bash, Ok(json!({"command": "z", "timeout": 5, "pty": true})));
    assert_eq!(rewrite("read", json!({"path": "a:raw"}), 0, &text), Ok(json!({"path": "b:raw"})));
    let twice =
        |last| json!({"input": format!("[a#ABCD]\nPUT 1.=1:\n+x\n[b#ABCD]\nPUT 1.=1:\n+{last}")});
    assert_eq!(rewrite("edit", twice("x"), 1, &text), Ok(twice("z")));
    assert!(rewrite("eval", json!({"language": "py", "code": "x"}), 0, &text).is_err());
    assert!(rewrite("hub", json!({"op": "start", "application": "x"}), 0, &text).is_err());
}

#[test]
fn a_list_is_split_wherever_omp_splits_it() {
    for path in ["a,", "a ,", ";a", "a;", "\u{feff}a"] {
        check("read", json!({"path": path}), &["Read a"]);
    }
    for path in ["a\rb", "a\u{a0}b", "\u{a0}[\"a\", \"b\"]"] {
        check("read", json!({"path": path}), &["Read a", "Read b"]);
    }
    check("read", json!({"path": r"\{;a"}), &[r"Read \{", "Read a"]);
    check("read", json!({"path": "}{;}{};a"}), &["Read }{;}{}", "Read a"]);
}

#[test]
fn half_a_surrogate_pair_does_not_hide_the_json_inside_a_field() {
    check("read", json!({"path": r#"["\ud83d", "a"]"#}), &["Read \u{fffd}", "Read a"]);
    let content = r#"{"op": "start", "application": "touch", "name": "\ud83d"}"#;
    check("write", json!({"path": "xd://hub", "content": content}), &["Run"]);
}

fn refusal(tool: &str, input: Value) -> String {
    let analysis = OmpTools.analyse(&ToolCall::new(tool, input), project().at());
    analysis.map(|analysis| analysis.actions.len()).unwrap_err().why.to_string()
}

#[test]
fn nesting_that_could_exhaust_the_stack_is_refused() {
    let path = (0..9).fold("a".to_owned(), |inner, _| json!([inner]).to_string());
    assert!(refusal("read", json!({"path": path})).contains("lists inside lists"));
    let wrapped = |inner: Value| json!({"path": "xd://write", "content": inner.to_string()});
    let once = wrapped(json!({"path": "a"}));
    check("write", once.clone(), &["Write a"]);
    assert!(refusal("write", wrapped(once)).contains("`xd://`"));
}

#[test]
fn a_call_whose_parts_multiply_beyond_the_limit_is_refused() {
    let long = "x".repeat(1 << 18);
    let many = 1100;
    let puts = "<SM:PUT>y</SM:PUT>\n".repeat(many);
    for (tool, input) in [
        ("edit", json!({"input": format!("<SM:EDIT path=a>\n<SM:FIND>\n{long}\n{puts}")})),
        ("edit", json!({"input": format!("[{long}#ABCD]\n{}", "CUT 1.=1\n".repeat(many))})),
        ("edit", json!({"path": long, "edits": vec![json!({"op": "delete"}); many]})),
        ("ast_edit", json!({"paths": vec!["a"; many], "ops": [{"pat": long}]})),
        ("grep", json!({"path": "a;".repeat(many), "pattern": long})),
    ] {
        assert!(refusal(tool, input).contains("256 MiB"), "{tool}");
    }
}

/// Work that grows with the square of these sizes would take minutes.
#[test]
fn thousands_of_parts_are_all_read() {
    let project = project();
    project.write("long", "line\n".repeat(50_000));
    let count = |tool, input| actions(&project, tool, input).len();
    let section = |n| format!("<SM:EDIT path=f{n}>\n<SM:PUT>y</SM:PUT>\n");
    let sloppy: String = (0..20_000).map(section).collect();
    assert_eq!(count("edit", json!({"input": sloppy})), 20_000);
    let hashline = "[long#ABCD]\nCUT 50000.=50000\n".repeat(10_000);
    assert_eq!(count("edit", json!({"input": hashline})), 10_000);
    for tool in ["read", "write"] {
        assert_eq!(count(tool, json!({"path": format!("a{}", ":1".repeat(100_000))})), 1);
    }
}

#[test]
fn context_that_looks_like_a_header_is_not_taken_for_one() {
    let input = json!({"input": "*** Update File: a\n *** Delete File: b\n+x"});
    assert!(refusal("edit", input).contains("context"));
}

#[test]
fn an_ignored_namesake_does_not_hide_the_file_that_omp_finds() {
    let project = Project::with(&[
        (".gitignore", "copy"),
        ("copy/secrets/prod.json", ""),
        ("secrets/prod.json", ""),
        ("secrets/x.zip", ""),
        ("secrets/cafe\u{301}", ""),
        ("node_modules/p/own.js", ""),
    ]);
    for (tool, path, expected) in [
        ("read", "prod.json", "secrets/prod.json"),
        ("read", "prod.json?q=what", "secrets/prod.json"),
        ("read", r"secrets\prod.json", "secrets/prod.json"),
        ("read", "x.zip:member", "secrets/x.zip"),
        ("read", "secrets/caf\u{e9}", "secrets/cafe\u{301}"),
        ("read", "own.js", "own.js"),
        ("edit", "own.js", "node_modules/p/own.js"),
        ("edit", "file://secrets/prod.json", "secrets/prod.json"),
    ] {
        let found = actions(&project, tool, json!({"path": path, "old_string": "a"})).remove(0);
        let (Action::Read { path, .. } | Action::Edit { path, .. }) = found else {
            panic!("{path}")
        };
        assert_eq!(project.places.portable(&path), expected);
    }
}

#[test]
fn a_file_that_cannot_be_told_is_never_guessed() {
    let project = Project::with(&[("a/x", ""), ("b/x", "")]);
    std::os::unix::fs::symlink("a", project.places.resolve("link")).unwrap();
    let up = format!("{}/link/../x", project.places.project.display());
    for (tool, path) in [("read", "x"), ("edit", "x"), ("read", &up), ("write", &up), ("edit", &up)]
    {
        let call = pin(ToolCall::new(tool, json!({"path": path, "old_string": "a"})), project.at());
        assert!(OmpTools.analyse(&call, project.at()).is_err(), "{tool} {path}");
    }
}

#[test]
fn no_file_is_looked_for_that_no_hook_is_shown() {
    let project = project();
    let call = ToolCall::new("read", json!({"path": "deep.key"}));
    assert_eq!(super::pin(call.clone(), project.at(), None, &|_| false), call);
}

#[test]
fn a_project_behind_a_link_is_shown_by_its_real_path() {
    let project = project();
    let link = project.places.resolve("~/link");
    for (path, expected) in [("x", "x"), ("~/link/x", "x"), ("../x", "~/x")] {
        let call = ToolCall::new("write", json!({"path": path}));
        let call = super::pin(call, project.at(), Some(&link), &|_| true);
        let write =
            Action::Write { path: project.places.resolve(expected), content: String::new() };
        assert_eq!(OmpTools.analyse(&call, project.at()).unwrap().actions, [write]);
    }
}

#[test]
fn only_write_takes_a_colon_for_the_start_of_a_member() {
    check("edit", json!({"path": "x.db:y", "old_string": "a"}), &["Edit x.db:y"]);
    script("*** Add File: x.zip:y\n+z", &["Write x.zip:y"]);
    check("write", json!({"path": "x.db:y"}), &["Write x.db"]);
    check("write", json!({"path": "[a#b]"}), &["Write [a#b]"]);
    let project = Project::with(&[("x.db", "no database")]);
    let write = Action::Write { path: project.places.resolve("x.db:y"), content: String::new() };
    assert_eq!(actions(&project, "write", json!({"path": "x.db:y"})), [write]);
}

#[test]
fn the_newer_sloppy_headers_give_each_file_and_text() {
    let project = project();
    let edit = |file, new: &str, all| Action::Edit {
        path: project.places.resolve(file),
        old: "o".into(),
        new: new.into(),
        all,
    };
    for (file, find, put, after) in [
        ("Edit File:", "Find", "Replace", "Insert After"),
        ("SM:EDIT", "SM:FIND", "sm:put", "SM:AFTER"),
    ] {
        let input = format!(
            "*** {file} a all\n*** {find}\no\n*** {put}\nn\n*** {file} \"b all\"\n*** {find}\no\n\
             *** {after}\nn\n*** {file}\n*** {find}\no\n*** {put}\n"
        );
        let expected =
            [edit("a", "n", true), edit("b all", "o\nn", false), edit("b all", "", false)];
        assert_eq!(actions(&project, "edit", json!({"input": input})), expected);
    }
}

#[test]
fn the_marks_of_one_sloppy_form_hide_no_text_in_another() {
    let input = "<SM:EDIT path=a>\n<SM:PUT>\n*** Find\nkey\n</SM:PUT>";
    let edits = actions(&project(), "edit", json!({"input": input}));
    assert!(matches!(&*edits, [Action::Edit { new, .. }] if new == "*** Find\nkey"));
}

#[test]
fn typing_into_a_service_and_resetting_the_work_tree_are_commands() {
    let project = project();
    for (tool, input, expected) in [
        ("write", json!({"path": "[PROC://sh]", "content": "touch a"}), "touch a"),
        ("ida", json!({"action": "exec", "code": "f()"}), "python3 - <<'OMP_EVAL'\nf()\nOMP_EVAL"),
        ("log_experiment", json!({"status": "crash"}), "git reset --hard HEAD && git clean -fd"),
        ("init_experiment", json!({"name": "n"}), "git add -A && git commit -m n"),
    ] {
        let [Action::Run { command, .. }] = &*actions(&project, tool, input) else {
            panic!("{tool}")
        };
        assert_eq!(command, expected);
    }
    check("write", json!({"path": "proc://sh/kill"}), &["Other"]);
    check("write", json!({"path": "agent://all", "content": "hi"}), &["Other"]);
    check("find", json!({"query": "keys", "path": "sub"}), &["Grep"]);
}
